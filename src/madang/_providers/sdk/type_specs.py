"""An author's annotations, read once into the specs that conversion and planning go by."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field
from enum import Enum
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any, Final, Literal, Union, cast, get_args, get_origin, get_type_hints

from madang._base.records import replace
from madang._language.schema.model import AttributeSchema, BlockSchema, NestedSchema, Nesting
from madang._language.values.types import BOOL, DYNAMIC, NUMBER, STRING, ListType, MapType, SetType, Type
from madang._providers.sdk.authoring import DataSource, Object, Provider, Resource
from madang._providers.sdk.errors import DefinitionError
from madang._providers.sdk.fields import FieldOptions

_SCALARS: Final[dict[Any, Type]] = {str: STRING, bool: BOOL, int: NUMBER, float: NUMBER}
_NESTINGS: Final[dict[Any, Nesting]] = {list: Nesting.LIST, dict: Nesting.MAP}
_NAME: Final = re.compile(r"[a-z][a-z0-9_]*")
_META_ARGUMENTS: Final = {"count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection"}
_RESERVED: Final = {Resource: _META_ARGUMENTS, DataSource: _META_ARGUMENTS, Provider: {"alias", "version", "for_each"}}


@dataclass(frozen=True, slots=True)
class TypeSpec:
    """A Python annotation, with the language's type that it stands for."""

    python: Any  # a scalar type, an Enum, list, set, dict, an Object class, or Any
    type: Type
    nullable: bool = False
    choices: tuple[Any, ...] = ()
    element: TypeSpec | None = None
    members: Mapping[str, Member] = field(default_factory=dict)  # by their names in the configuration
    block: BlockSchema | None = None  # of an Object


@dataclass(frozen=True, slots=True)
class Member:
    """One attribute or block of an sdk.Object."""

    python_name: str
    spec: TypeSpec
    options: FieldOptions
    default: Callable[[], Any] | None  # None if it has none, or if that is None
    required: bool

    @property
    def inner(self) -> TypeSpec | None:
        """The Object that it is, or is a list or map of."""
        spec = self.spec.element or self.spec
        return spec if spec.block else None


def description_of(thing: object) -> str:
    """The docstring of a class or function, as its description in the schema."""
    text = thing.__doc__ or ""
    # A dataclass with no docstring is given its signature as one.
    return "" if isinstance(thing, type) and text.startswith(f"{thing.__name__}(") else inspect.cleandoc(text)


def spec_of(annotation: Any, enclosing: tuple[type, ...] = (), *, output: bool = False) -> TypeSpec:
    """Read an annotation. With `output`, it is inside an attribute that only the provider sets."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        (other,) = (item for item in arguments if item is not NoneType)
        return dataclasses.replace(spec_of(other, enclosing, output=output), nullable=True)
    if origin is Literal:
        return _choice(None, arguments)
    if origin in (list, set) or (origin is dict and arguments[0] is str):
        return _collection(origin, spec_of(arguments[-1], enclosing, output=output))
    if annotation is Any and len(enclosing) < 2:
        return TypeSpec(Any, DYNAMIC, nullable=True)
    if isinstance(annotation, type):
        if annotation in _SCALARS:
            return TypeSpec(annotation, _SCALARS[annotation])
        if issubclass(annotation, Enum):
            return _choice(annotation, tuple(item.value for item in annotation))
        if issubclass(annotation, Object):
            return _object(cast(Any, annotation), enclosing, output)
    raise DefinitionError(
        f"{inspect.formatannotation(annotation)} has no equal in the language. Use str, int, float, bool, a Literal, "
        "an Enum, an sdk.Object, list[X], set[X], dict[str, X] or X | None"
    )


def _choice(enum: type[Enum] | None, choices: tuple[Any, ...]) -> TypeSpec:
    kinds = {type(choice) for choice in choices}
    if kinds not in ({str}, {int}):
        raise DefinitionError("choices must be all strings or all whole numbers")
    return TypeSpec(enum or type(choices[0]), _SCALARS[kinds.pop()], choices=choices)


def _collection(kind: type, element: TypeSpec) -> TypeSpec:
    if element.type is DYNAMIC:
        raise DefinitionError("a collection cannot hold Any. Use Any for the whole of it")
    if element.element and element.element.block:
        raise DefinitionError("a collection of collections cannot hold objects. Put an sdk.Object between the two")
    if kind is set and (element.block or element.element):
        raise DefinitionError("a set holds only strings, numbers and bools. Use a list or a dict")
    type_ = ListType(element.type) if kind is list else SetType(element.type) if kind is set else MapType(element.type)
    return TypeSpec(kind, type_, element=element)


@lru_cache(maxsize=256)  # One class may be the type of dozens of blocks, as with the slots of a disk bus.
def _object(cls: Any, enclosing: tuple[type, ...], output: bool) -> TypeSpec:
    if cls in enclosing:
        raise DefinitionError(f"{cls.__name__} contains itself")
    try:
        hints = get_type_hints(cls)
    except NameError as problem:
        raise DefinitionError(f"{cls.__name__}: {problem}") from None
    members: dict[str, Member] = {}
    for item in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        try:
            member = _member(item, hints[item.name], (*enclosing, cls), output)
            name = member.options.name or item.name
            _check_name(cls, name, item.name, members)
        except DefinitionError as problem:
            raise DefinitionError(f"{cls.__name__}.{item.name}: {problem}") from None
        members[name] = member
    is_setting = issubclass((*enclosing, cls)[0], Provider)
    block = BlockSchema(
        {name: _attribute(item, output, is_setting) for name, item in members.items() if not item.options.block},
        {name: _nested(item) for name, item in members.items() if item.options.block},
        description=description_of(cls),
        aliases={item.options.alias: name for name, item in members.items() if item.options.alias},
        unsupported=cls._unsupported,
        is_exact=True,
    )
    if taken := block.aliases.keys() & block.attributes.keys():
        raise DefinitionError(f'{cls.__name__}: the alias "{min(taken)}" is the name of an argument')
    return TypeSpec(cls, block.type, members=members, block=block)


def _check_name(cls: type, name: str, python_name: str, taken: Mapping[str, Member]) -> None:
    if not _NAME.fullmatch(name) or name in taken:
        raise DefinitionError(f'"{name}" must be unique, and made of lower-case letters, digits and underscores')
    for base, reserved in _RESERVED.items():
        if issubclass(cls, base) and name in reserved:
            raise DefinitionError(f'the language keeps the name "{name}" for itself')
        if issubclass(cls, base) and hasattr(base, python_name):
            raise DefinitionError(f'it hides a method. Rename it, and give it field(name="{name}")')


def _member(item: dataclasses.Field[Any], annotation: Any, enclosing: tuple[type, ...], output: bool) -> Member:
    options: FieldOptions = item.metadata.get(FieldOptions, FieldOptions())
    spec = spec_of(annotation, enclosing, output=output or not options.settable)
    default: Callable[[], Any] | None = None
    if item.default_factory is not MISSING:
        default = item.default_factory
    elif item.default is not MISSING and item.default is not None:
        default = lambda: item.default  # noqa: E731
    member = Member(item.name, spec, options, default, default is None and item.default is MISSING)
    if options.env and not (len(enclosing) == 1 and issubclass(enclosing[0], Provider) and not member.inner):
        raise DefinitionError("env is only for a provider's plain settings")
    if options.block and (member.inner is None or spec.python is dict or options.sensitive or options.same):
        raise DefinitionError("a block is an sdk.Object or a list of them, and takes neither sensitive nor same")
    if options.also_block and (options.block or member.inner is None or spec.python is dict):
        raise DefinitionError("also_block is for an argument that is an sdk.Object or a list of them")
    if options.alias and options.block:
        raise DefinitionError("a block takes no alias")
    if options.block and default and default() != []:
        raise DefinitionError("the default of a block is None, or an empty list")
    if member.inner and member.inner.block and member.inner.block.blocks and not options.block:
        raise DefinitionError("only a block can contain blocks")
    return member


def _nested(member: Member) -> NestedSchema:
    assert member.inner and member.inner.block
    nesting = _NESTINGS.get(member.spec.python, Nesting.SINGLE)
    least = int(member.required and member.options.block)
    block = replace(member.inner.block, computed=member.options.fill and member.options.block)
    return NestedSchema(block, nesting, least, least if nesting is Nesting.SINGLE else 0)


def _attribute(member: Member, output: bool, is_setting: bool) -> AttributeSchema:
    options = member.options
    settable = options.settable and not output
    required = settable and member.required and not options.env
    return AttributeSchema(
        member.spec.type,
        required=required,
        optional=settable and not required,
        # The protocol has no defaults: a provider may only fill in what it calls computed.
        computed=output or options.computed or options.fill or (member.default is not None and not is_setting),
        sensitive=options.sensitive,
        deprecated=bool(options.deprecated),
        deprecation=options.deprecated,
        nested=_nested(member) if member.inner else None,
        description=options.description,
        closed=True,
        also_block=options.also_block,
    )
