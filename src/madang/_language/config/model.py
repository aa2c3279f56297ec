"""A module's blocks, checked for shape but not yet evaluated."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from madang._base.diagnostics import Range
from madang._base.records import dataclass, field
from madang._base.versions import Constraints
from madang._language.addresses import ModulePath, ProviderSource, ResourceName, Target
from madang._language.eval.address_syntax import implied_source
from madang._language.eval.constraints import Constraint
from madang._language.eval.scope import Scope
from madang._language.hcl.body import Attribute, Body
from madang._language.hcl.expressions import Expression, Traversal
from madang._language.values.model import Value
from madang._language.values.paths import Path


@dataclass(frozen=True, slots=True, eq=False)
class Condition:
    """A validation, precondition, postcondition or assert block."""

    test: Expression
    message: Expression
    range: Range


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Variable:
    """A variable block."""

    name: str
    range: Range
    constraint: Constraint
    typed: bool  # whether it has a `type` argument
    default: Value | None = field(repr=False)  # converted; None for a required variable
    description: str
    sensitive: bool
    ephemeral: bool
    nullable: bool
    allows_early_use: bool = True  # false only with const = false
    deprecated: str
    validations: tuple[Condition, ...]

    @property
    def is_secret(self) -> bool:
        """Whether messages must leave out its value, and the keys in it."""
        return self.sensitive or self.ephemeral


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Output:
    """An output block."""

    name: str
    range: Range
    value: Expression
    constraint: Constraint | None
    description: str
    sensitive: bool
    ephemeral: bool
    deprecated: str
    depends_on: tuple[Traversal, ...]
    preconditions: tuple[Condition, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Repetition:
    """A block's count, for_each or enabled. At most one is set."""

    count: Expression | None = None
    for_each: Expression | None = None
    enabled: Expression | None = None

    @property
    def expression(self) -> Expression | None:
        return self.count or self.for_each or self.enabled

    @property
    def is_keyed(self) -> bool:
        return self.count is not None or self.for_each is not None


class ProviderName(NamedTuple):
    """A provider configuration as one module names it."""

    name: str
    alias: str | None = None

    def __str__(self) -> str:
        return f"{self.name}.{self.alias}" if self.alias else self.name


@dataclass(frozen=True, slots=True, eq=False)
class ProviderUse:
    """A reference to a provider configuration, as in `provider = aws.west`."""

    name: ProviderName
    range: Range
    key: Expression | None = None  # picks an instance of a configuration that has for_each


@dataclass(frozen=True, slots=True, eq=False)
class ProviderBlock:
    """A provider block."""

    name: ProviderName
    range: Range
    body: Body
    repetition: Repetition
    version: Constraints | None  # the old place for a version constraint
    scope: Scope | None = None  # what its expressions see, if it was written outside the module
    mocked: bool = False  # never configured: a test stands in for it


@dataclass(frozen=True, slots=True, eq=False)
class Requirement:
    """An entry of required_providers."""

    source: ProviderSource
    constraints: Constraints
    aliases: frozenset[str]  # configuration_aliases
    range: Range


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Provisioner:
    """A provisioner block."""

    type: str
    range: Range
    body: Body
    at_destroy: bool
    continue_on_failure: bool
    connection: Body | None


class TriggerEvent(StrEnum):
    """A moment in an object's life at which actions can run."""

    BEFORE_CREATE = "before_create"
    AFTER_CREATE = "after_create"
    BEFORE_UPDATE = "before_update"
    AFTER_UPDATE = "after_update"
    BEFORE_DESTROY = "before_destroy"
    AFTER_DESTROY = "after_destroy"

    @property
    def is_before(self) -> bool:
        return self.startswith("before")

    @property
    def is_destroy(self) -> bool:
        return self.endswith("destroy")


class OnFailure(StrEnum):
    """What follows when a triggered action fails."""

    HALT = "halt"
    TAINT = "taint"
    CONTINUE = "continue"


@dataclass(frozen=True, slots=True, eq=False)
class ActionUse:
    """A reference to an action, as in `actions = [action.local_command.note[each.key]]`."""

    action: ResourceName
    key: Expression | None
    range: Range


@dataclass(frozen=True, slots=True, eq=False)
class ActionTrigger:
    """An action_trigger block."""

    events: tuple[TriggerEvent, ...]
    actions: tuple[ActionUse, ...]
    condition: Expression | None
    on_failure: OnFailure


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Lifecycle:
    """The settings of a resource's lifecycle block."""

    create_before_destroy: bool = False
    prevent_destroy: bool | Expression = False
    skip_destroy: bool = False  # destroy = false
    ignore_all: bool = False
    ignore_changes: tuple[tuple[Path, Range], ...] = ()
    replace_triggered_by: tuple[Expression, ...] = ()
    preconditions: tuple[Condition, ...] = ()
    postconditions: tuple[Condition, ...] = ()
    action_triggers: tuple[ActionTrigger, ...] = ()

    @property
    def has_conditions(self) -> bool:
        return bool(self.preconditions or self.postconditions)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ResourceBlock:
    """A resource, data, ephemeral, action or list block."""

    resource: ResourceName
    range: Range
    body: Body  # what is left for the provider's schema
    provider: ProviderUse
    repetition: Repetition = Repetition()
    depends_on: tuple[Traversal, ...] = ()
    lifecycle: Lifecycle = Lifecycle()
    provisioners: tuple[Provisioner, ...] = ()
    connection: Body | None = None
    check: str | None = None  # the check block that a data source is scoped to
    limit: Expression | None = None  # of a list block
    include_resource: Expression | None = None  # of a list block


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ModuleCall:
    """A module block."""

    name: str
    range: Range
    source: Expression
    version: Expression | None
    arguments: Mapping[str, Attribute]
    repetition: Repetition
    depends_on: tuple[Traversal, ...]
    providers: Mapping[ProviderName, ProviderUse]  # by the name that the child uses


@dataclass(frozen=True, slots=True, eq=False)
class Check:
    """A check block."""

    name: str
    range: Range
    assertions: tuple[Condition, ...]
    data: ResourceBlock | None


@dataclass(frozen=True, slots=True, eq=False)
class Moved:
    """A moved block."""

    source: Target
    destination: Target
    range: Range


@dataclass(frozen=True, slots=True, eq=False)
class Removed:
    """A removed block."""

    source: Target
    destroy: bool
    provisioners: tuple[Provisioner, ...]
    connection: Body | None
    range: Range


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Import:
    """An import block."""

    range: Range
    to: tuple[tuple[str, Expression | None], ...]  # each name of the address, with its key
    module: ModulePath  # of the resource that `to` names
    resource: ResourceName
    id: Expression | None
    identity: Expression | None
    repetition: Repetition
    provider: ProviderUse | None
    if_exists: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class BackendBlock:
    """A backend block, not yet evaluated. A cloud block is one of the type "cloud"."""

    type: str
    body: Body
    range: Range


@dataclass(slots=True, eq=False)
class Module:
    """The blocks of one folder. It is filled in while the files are read, and not changed afterwards."""

    default_host: str
    requirements: dict[str, Requirement] = field(default_factory=dict)
    computed_requirements: dict[str, Attribute] = field(default_factory=dict)  # those that need variables
    backend: BackendBlock | None = None
    encryption: list[Body] = field(default_factory=list)  # later ones override
    provider_metas: dict[str, Body] = field(default_factory=dict)
    providers: dict[ProviderName, ProviderBlock] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    locals: dict[str, Attribute] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    resources: dict[ResourceName, ResourceBlock] = field(default_factory=dict)
    actions: dict[ResourceName, ResourceBlock] = field(default_factory=dict)
    calls: dict[str, ModuleCall] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)
    moved: list[Moved] = field(default_factory=list)
    removed: dict[Target, list[Removed]] = field(default_factory=dict)  # by what they name
    imports: list[Import] = field(default_factory=list)

    def source_of(self, provider_name: str) -> ProviderSource:
        """The source address that a provider's local name stands for."""
        requirement = self.requirements.get(provider_name)
        return requirement.source if requirement else implied_source(provider_name, self.default_host)


@dataclass(slots=True, eq=False)
class ModuleTree:
    """A module at one place in the configuration. One Module can stand at several."""

    path: ModulePath
    module: Module
    folder: str  # relative to the root module, as path.module gives it
    parent: ModuleTree | None = None
    call: ModuleCall | None = None
    source: str = ""  # the call's source and version arguments, evaluated
    version: str = ""
    children: dict[str, ModuleTree] = field(default_factory=dict)

    def walk(self) -> Iterator[ModuleTree]:
        """This module and all below it, parents first."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def find(self, path: ModulePath) -> ModuleTree | None:
        """The module at this path below, or None."""
        tree = self
        for name in path:
            if name not in tree.children:
                return None
            tree = tree.children[name]
        return tree
