"""What a provider says its configuration, resources and functions look like."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property

from madang._base.records import dataclass, field
from madang._language.addresses import Mode
from madang._language.values.types import DYNAMIC, ListType, MapType, ObjectType, SetType, Type, has_dynamic


class Nesting(StrEnum):
    """How the objects of a nested block or attribute are collected."""

    SINGLE = "single"
    GROUP = "group"  # like SINGLE, but never null; for blocks only
    LIST = "list"
    SET = "set"
    MAP = "map"

    def wrap(self, element: Type) -> Type:
        """The type of such a collection of `element`."""
        if self is Nesting.LIST:
            return ListType(element)
        if self is Nesting.SET:
            return SetType(element)
        return MapType(element) if self is Nesting.MAP else element


@dataclass(frozen=True, eq=False)
class AttributeSchema:
    """One attribute of a block."""

    type: Type  # with `nested`, its implied type
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    nested: NestedSchema | None = None  # protocol 6's nested attributes; its block has no blocks
    description: str = ""
    markdown: bool = False  # whether the description is Markdown
    closed: bool = False  # whether a key that its objects do not have is an error, not a warning
    deprecation: str = ""  # the provider's advice
    also_block: bool = False  # whether its nested objects may be written as blocks too


@dataclass(frozen=True, eq=False)
class NestedSchema:
    """A nested block type, or the shape of a nested attribute."""

    block: BlockSchema
    nesting: Nesting
    min_items: int = 0
    max_items: int = 0  # 0 for no limit

    @cached_property
    def is_single(self) -> bool:
        """Whether its value is one object, and not a collection of them."""
        return self.nesting in (Nesting.SINGLE, Nesting.GROUP)

    @cached_property
    def block_type(self) -> Type:
        """Its type as a block. Items that may differ in type make a tuple or object, not a list or map."""
        element = self.block.type
        if self.nesting in (Nesting.LIST, Nesting.MAP) and has_dynamic(element):
            return DYNAMIC
        return self.nesting.wrap(element)

    @cached_property
    def attribute_type(self) -> Type:
        return self.nesting.wrap(self.block.type)


@dataclass(frozen=True, eq=False)
class BlockSchema:
    """The attributes and nested blocks of a block."""

    attributes: Mapping[str, AttributeSchema] = field(default_factory=dict)
    blocks: Mapping[str, NestedSchema] = field(default_factory=dict)
    deprecated: bool = False
    description: str = ""
    markdown: bool = False
    computed: bool = False  # of a nested block: where none is written, the provider chooses
    deprecation: str = ""  # the provider's advice
    aliases: Mapping[str, str] = field(default_factory=dict)  # from another name for an argument, to the argument
    unsupported: Mapping[str, str] = field(default_factory=dict)  # from a form that it refuses, to what to write
    is_exact: bool = False  # whether null is always "not set", and an empty or JSON string is just that text

    @cached_property
    def type(self) -> ObjectType:
        types = {name: attribute.type for name, attribute in self.attributes.items()}
        return ObjectType(types | {name: nested.block_type for name, nested in self.blocks.items()})

    @cached_property
    def nested(self) -> Mapping[str, NestedSchema]:
        """Nested blocks and nested attributes alike."""
        inner = {name: item.nested for name, item in self.attributes.items() if item.nested}
        return {**inner, **self.blocks}

    @cached_property
    def has_deprecated(self) -> bool:
        """Whether an attribute or a block inside it is deprecated."""
        inner = (item.block.deprecated or item.block.has_deprecated for item in self.nested.values())
        return any(item.deprecated for item in self.attributes.values()) or any(inner)

    @cached_property
    def has_sensitive(self) -> bool:
        own = any(attribute.sensitive for attribute in self.attributes.values())
        return own or any(nested.block.has_sensitive for nested in self.nested.values())

    @cached_property
    def has_write_only(self) -> bool:
        own = any(attribute.write_only for attribute in self.attributes.values())
        return own or any(nested.block.has_write_only for nested in self.nested.values())


@dataclass(frozen=True, eq=False)
class IdentitySchema:
    """The attributes that identify a resource's remote object."""

    version: int
    block: BlockSchema  # `required` and `optional` say what an import must give


@dataclass(frozen=True, eq=False)
class ResourceSchema:
    """The schema of a resource type, data source or ephemeral resource."""

    block: BlockSchema
    version: int = 0
    identity: IdentitySchema | None = None
    reads_any_state: bool = False  # whether the provider is given stored objects as they are, of any version


@dataclass(frozen=True, slots=True)
class ParameterSchema:
    """A parameter of a provider's function."""

    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False
    description: str = ""


@dataclass(frozen=True, slots=True)
class FunctionSchema:
    """The signature of a provider's function."""

    parameters: tuple[ParameterSchema, ...]
    variadic: ParameterSchema | None
    returns: Type
    summary: str = ""
    description: str = ""
    deprecation: str = ""


@dataclass(frozen=True, eq=False)
class ProviderSchema:
    """All the schemas of one provider.

    The mappings may decode an entry on first use, so look up what you need and do not copy them.
    """

    provider: BlockSchema = field(default_factory=BlockSchema)
    provider_meta: BlockSchema | None = None
    resources: Mapping[str, ResourceSchema] = field(default_factory=dict)
    data_sources: Mapping[str, ResourceSchema] = field(default_factory=dict)
    ephemerals: Mapping[str, ResourceSchema] = field(default_factory=dict)
    functions: Mapping[str, FunctionSchema] = field(default_factory=dict)
    plans_destroy: bool = False
    moves_state: bool = False
    actions: Mapping[str, ResourceSchema] = field(default_factory=dict)
    lists: Mapping[str, ResourceSchema] = field(default_factory=dict)  # of the config block in a list block
    generates_config: bool = False

    def of_mode(self, mode: Mode) -> Mapping[str, ResourceSchema]:
        if mode is Mode.MANAGED:
            return self.resources
        others = {Mode.DATA: self.data_sources, Mode.ACTION: self.actions, Mode.LIST: self.lists}
        return others.get(mode, self.ephemerals)
