"""A plan: everything needed to show it, and to apply it without the folder's configuration."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from madang._base.records import dataclass, field, replace
from madang._language.addresses import (
    InstanceAddress,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
    ProviderSource,
    Target,
)
from madang._language.config.model import OnFailure, TriggerEvent
from madang._language.config.sources import ConfigSources
from madang._language.eval.target_patterns import Selector
from madang._language.values.model import Value
from madang._language.values.paths import Path
from madang._state.model import CheckResult, Snapshot, State

if TYPE_CHECKING:
    from madang._language.config.model import ModuleTree
    from madang._language.schema.model import ProviderSchema
    from madang._plans.policy_results import PolicyResult


class PlanMode(StrEnum):
    """What a plan is for: changes, -destroy or -refresh-only."""

    NORMAL = "normal"
    DESTROY = "destroy"
    REFRESH_ONLY = "refresh-only"


class Action(StrEnum):
    """What a plan does to one object or output."""

    NO_OP = "no-op"
    CREATE = "create"
    READ = "read"
    UPDATE = "update"
    DELETE_THEN_CREATE = "delete-then-create"
    CREATE_THEN_DELETE = "create-then-delete"
    FORGET_THEN_CREATE = "forget-then-create"  # the new object takes the old one's place in the state
    DELETE = "delete"
    FORGET = "forget"
    OPEN = "open"  # only in `Plan.opened`

    @property
    def is_replace(self) -> bool:
        return self in (Action.DELETE_THEN_CREATE, Action.CREATE_THEN_DELETE, Action.FORGET_THEN_CREATE)

    @property
    def destroys(self) -> bool:
        return self in (Action.DELETE, Action.DELETE_THEN_CREATE, Action.CREATE_THEN_DELETE)

    @property
    def creates(self) -> bool:
        return self is Action.CREATE or self.is_replace

    @property
    def writes(self) -> bool:
        """Whether the action gives the object a new value."""
        return self not in (Action.NO_OP, Action.DELETE, Action.FORGET)

    @property
    def removes(self) -> bool:
        """Whether it has a step that takes an object out of the state."""
        return self.destroys or self is Action.FORGET


class Reason(StrEnum):
    """Why an action was chosen. The values are those of `action_reason` in a plan's JSON."""

    TAINTED = "replace_because_tainted"
    CANNOT_UPDATE = "replace_because_cannot_update"
    REQUESTED = "replace_by_request"
    TRIGGERED = "replace_by_triggers"
    NO_RESOURCE_CONFIG = "delete_because_no_resource_config"
    WRONG_REPETITION = "delete_because_wrong_repetition"
    COUNT_INDEX = "delete_because_count_index"
    EACH_KEY = "delete_because_each_key"
    DISABLED = "delete_because_enabled_false"
    NO_MODULE = "delete_because_no_module"
    NO_MOVE_TARGET = "delete_because_no_move_target"
    FORGET_IN_CONFIG = "forgot_because_lifecycle_destroy_in_config"
    FORGET_IN_STATE = "forgot_because_lifecycle_destroy_in_state"
    CONFIG_UNKNOWN = "read_because_config_unknown"
    DEPENDENCY_PENDING = "read_because_dependency_pending"
    CHECK_NESTED = "read_because_check_nested"


@dataclass(frozen=True, slots=True)
class Importing:
    """The id or identity by which a change imports its object."""

    id: str | None = None
    identity: Value | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """The planned change to one object.

    `before` and `after` are Null where there is no object, and carry their sensitive marks.
    """

    address: ObjectAddress
    provider: ProviderAddress
    action: Action
    before: Value
    after: Value
    reason: Reason | None = None
    moved_from: InstanceAddress | None = None
    replace_paths: tuple[Path, ...] = ()
    private: bytes = field(default=b"", repr=False)
    importing: Importing | None = None
    generated_config: str = ""

    @property
    def skips_destroy(self) -> bool:
        """Whether destroy = false has turned a delete into forgetting."""
        return self.reason in (Reason.FORGET_IN_CONFIG, Reason.FORGET_IN_STATE)


class Triggering(NamedTuple):
    """Why an action runs: the object, its event, and where in its lifecycle block the action is named."""

    caller: InstanceAddress
    event: TriggerEvent | None = None  # None with -invoke
    trigger_index: int = 0
    action_index: int = 0
    deposed: str | None = None

    @property
    def address(self) -> ObjectAddress:
        """The address of the change that triggers it."""
        return ObjectAddress(self.caller, self.deposed)


@dataclass(frozen=True, slots=True)
class ActionInvocation:
    """One planned run of an action. `config` carries its sensitive marks, and has null for what is write-only."""

    action: InstanceAddress
    provider: ProviderAddress
    config: Value
    triggering: Triggering | None = None
    on_failure: OnFailure = OnFailure.HALT

    @property
    def event(self) -> TriggerEvent | None:
        return self.triggering.event if self.triggering else None

    @property
    def cause(self) -> str:
        return str(self.triggering.caller) if self.triggering else "CLI"


@dataclass(frozen=True, slots=True)
class OutputChange:
    """The planned change to a root output. The values carry no marks: `sensitive` covers both."""

    name: str
    action: Action
    before: Value = field(repr=False)
    after: Value = field(repr=False)
    sensitive: bool


@dataclass(frozen=True, slots=True)
class PlanOptions:
    """The flags that decide what is planned."""

    mode: PlanMode = PlanMode.NORMAL
    refresh: bool = True
    targets: tuple[Selector, ...] = ()
    excludes: tuple[Selector, ...] = ()
    replace: tuple[InstanceAddress, ...] = ()
    defer: bool = False  # leave to a later round what cannot be planned yet, in place of failing
    invoke: Target | None = None  # see `invoking`
    minimal_refresh: bool = False  # read only the objects that a plan against the stored state would change

    def invoking(self, action: Target) -> PlanOptions:
        """The options for -invoke: only refresh, and only what the action needs. Other targets name its callers."""
        return replace(self, mode=PlanMode.REFRESH_ONLY, invoke=action, targets=(action, *self.targets))

    @property
    def refreshes_minimally(self) -> bool:
        """Whether -minimal-refresh has an effect. A destroy changes every object, so it reads them all."""
        return self.minimal_refresh and self.mode is PlanMode.NORMAL

    @property
    def conflict(self) -> str | None:
        """Why the options do not go together, or None."""
        named = (item.resource for item in (*self.targets[bool(self.invoke) :], *self.excludes) if item.resource)
        if any(resource.mode is Mode.ACTION for resource in named):
            return "An action cannot be targeted or excluded. To run one by itself, use -invoke."
        if self.invoke and (self.invoke.resource is None or self.invoke.resource.mode is not Mode.ACTION):
            return "-invoke takes the address of an action, such as action.local_command.restart."
        if self.invoke and (self.excludes or self.replace or self.defer):
            return "-invoke cannot be used with -exclude, -replace or -converge."
        if self.mode is PlanMode.REFRESH_ONLY and not self.refresh and not self.invoke:
            return "-refresh-only with -refresh=false would do nothing."
        if self.minimal_refresh and (not self.refresh or self.mode is PlanMode.REFRESH_ONLY):
            return "-minimal-refresh cannot be used with -refresh=false, -refresh-only or -invoke."
        if self.targets and self.excludes:
            return "-target and -exclude cannot be used together."
        if any(self.mode is not PlanMode.NORMAL or at.resource.mode is not Mode.MANAGED for at in self.replace):
            return "-replace takes a managed resource, and cannot be used in destroying or refreshing only."
        return None


class Deferral(NamedTuple):
    """A block that is left to a later round, and why."""

    address: str
    reason: str


@dataclass(frozen=True, slots=True)
class Round:
    """A plan's place among the rounds of `apply -converge`. `held` and `remaining` have addresses of graph nodes."""

    deferred: tuple[Deferral, ...] = ()
    unevaluated: frozenset[str] = frozenset()  # left out of this round
    remaining: frozenset[str] = frozenset()  # for the next round to plan
    kept_deposed: frozenset[InstanceAddress] = frozenset()  # replaced; the old object stays until a later round

    @property
    def outstanding(self) -> tuple[object, ...]:
        """What is left to do. If two rounds agree on it, the later one has gained nothing."""
        return self.unevaluated, [item.address for item in self.deferred]

    def keeps(self, change: Change) -> bool:
        """Whether the change is a replacement whose old object outlives this round."""
        return change.action is Action.CREATE_THEN_DELETE and change.address.instance in self.kept_deposed


class ObjectWarning(NamedTuple):
    """A warning that planning gave about one object, without secrets."""

    address: str
    summary: str
    detail: str


class UnclearMove(NamedTuple):
    """Deleted and created objects that look alike, and why no moved block is offered for them."""

    deleted: tuple[InstanceAddress, ...]
    created: tuple[InstanceAddress, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class LikelyMoves:
    """The objects that a plan deletes, only to create the same again at other addresses."""

    pairs: tuple[tuple[InstanceAddress, InstanceAddress], ...] = ()  # each deleted object, and the created one
    blocks: tuple[tuple[Target, Target], ...] = ()  # the `from` and `to` that would keep all of `pairs`
    unclear: tuple[UnclearMove, ...] = ()


@dataclass(frozen=True, slots=True)
class PresumedInputs:
    """The inputs of a stack's unit that came from mocks or other units' plans, and not from their states."""

    # By variable, or "" for another use: why its value is no real one.
    mocked_inputs: Mapping[str, str] = field(default_factory=dict)
    from_plans: frozenset[str] = frozenset()  # the variables that come from another unit's plan
    planned_states: frozenset[str] = frozenset()  # the addresses of each terraform_remote_state that does


@dataclass(frozen=True, slots=True)
class StateLocation:
    """Which state a plan was made against."""

    backend: str = "local"
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)  # JSON data
    workspace: str = "default"


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """The changes to make, with the state and configuration that they were computed from."""

    options: PlanOptions
    # In address order, no-ops included. A data source that was read while planning has no change.
    changes: tuple[Change, ...]
    opened: tuple[Change, ...]  # the ephemeral resources, which change nothing; never with a value
    outputs: tuple[OutputChange, ...]  # by name, no-ops included
    drift: tuple[Change, ...]  # what differs between `previous` and `prior`, and what moved
    # The attributes that the changes were computed from, and so whose drift is worth showing.
    relevant_attributes: tuple[tuple[InstanceAddress, Path], ...]
    checks: tuple[CheckResult, ...]
    previous: Snapshot  # as it was stored
    prior: State  # after moves, upgrades, imports and refresh; `before` values come from here
    module_instances: tuple[ModuleInstance, ...]
    # The root variables that were given, as given; never an ephemeral one.
    variables: Mapping[str, Value] = field(repr=False)
    ephemeral_variables: frozenset[str]  # those given at plan time, which apply needs again
    sources: ConfigSources = field(repr=False)
    provider_versions: Mapping[str, str]
    location: StateLocation
    timestamp: str
    invocations: tuple[ActionInvocation, ...] = ()  # those of one caller in the order in which they run
    round: Round = Round()
    presumed: PresumedInputs = PresumedInputs()
    # The addresses of those pending creates of `prior` that the configuration no longer has.
    undeclared_creates: frozenset[InstanceAddress] = frozenset()
    policies: tuple[PolicyResult, ...] = ()  # if one of them blocks, it can be shown but not applied
    hidden: frozenset[str] = field(default=frozenset(), repr=False)  # the borrowed secrets in it
    likely_moves: LikelyMoves = LikelyMoves()  # advice, which is not saved with the plan
    warnings: tuple[ObjectWarning, ...] | None = ()  # None if it was saved in format 1, which has none
    # Without marks. They hold credentials, so they are not saved with the plan.
    provider_configs: Mapping[ProviderAddress, Value] | None = field(default=None, repr=False)
    errored: bool = False  # planning failed part way; it can be shown but never applied

    @property
    def managed_providers(self) -> set[ProviderAddress]:
        """The graph must have these even if no block uses them any more, to delete their objects."""
        return {change.provider for change in self.changes if change.address.instance.resource.mode is Mode.MANAGED}

    @property
    def has_changes(self) -> bool:
        if self.options.mode is PlanMode.REFRESH_ONLY and any(item.action is not Action.NO_OP for item in self.drift):
            return True
        if self.round.deferred or self.invocations:
            return True
        return any(output.action is not Action.NO_OP for output in self.outputs) or any(
            change.action is not Action.NO_OP or change.moved_from or change.importing for change in self.changes
        )


@dataclass(frozen=True, slots=True)
class AppliedPlan:
    """A plan that has been carried out, and the state that resulted."""

    plan: Plan  # less the updates that turned out to change nothing
    state: State


@dataclass(frozen=True, slots=True, repr=False)
class PlanWithSchemas:
    """A plan with the configuration and provider schemas that it takes to show it."""

    plan: Plan
    root: ModuleTree
    schemas: Mapping[ProviderSource, ProviderSchema]
