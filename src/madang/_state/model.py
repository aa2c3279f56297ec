"""What is remembered between runs: objects, root outputs, the results of checks, and creates that may have happened."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from madang._base.records import dataclass, field, replace
from madang._language.addresses import BlockAddress, InstanceAddress, Mode, ObjectAddress, ProviderAddress
from madang._language.values.model import Value
from madang._language.values.paths import Path

if TYPE_CHECKING:
    from madang._state.history.record import ChangeRecord
    from madang._state.transfer_record import Transfer

_SETTLED_RUNS_KEPT = 50


class ReplaceCause(StrEnum):
    REQUESTED = "requested"  # by -replace
    TRIGGERED = "triggered"  # by replace_triggered_by


@dataclass(frozen=True, slots=True, kw_only=True)
class StateObject:
    """One object. Its attributes stay JSON data, because only its provider can read an older schema."""

    provider: ProviderAddress
    attributes: Any = field(repr=False)  # None only beside `flat_attributes`
    schema_version: int = 0
    flat_attributes: Mapping[str, str] | None = field(default=None, repr=False)
    sensitive_paths: frozenset[Path] = frozenset()
    private: bytes = field(default=b"", repr=False)
    identity: Any = None
    identity_version: int = 0
    dependencies: frozenset[BlockAddress] = frozenset()
    create_before_destroy: bool = False
    skip_destroy: bool = False  # applied with destroy = false, so it is forgotten instead
    tainted: bool = False
    pending_replacement: ReplaceCause | None = None  # one that -converge put off to a later round
    hidden: frozenset[str] | None = field(default=None, repr=False)  # the borrowed secrets in it, if that is known
    # Fields that a newer engine wrote, kept so that taking turns loses nothing.
    foreign: Mapping[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class StateOutput:
    value: Value = field(repr=False)  # known and unmarked
    sensitive: bool = False
    deprecated: str = ""
    hidden: frozenset[str] = field(default=frozenset(), repr=False)  # the borrowed secrets in it

    @property
    def is_secret(self) -> bool:
        """Whether a list of outputs leaves out its value."""
        return self.sensitive or bool(self.hidden)


class CheckKind(StrEnum):
    RESOURCE = "resource"
    OUTPUT = "output"
    CHECK = "check"
    VARIABLE = "var"


class CheckStatus(StrEnum):
    """The outcome of a condition. Ordered so that the status of a group is the last one that any member has."""

    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class CheckedObject:
    address: str
    status: CheckStatus
    messages: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The conditions of one block, over all of its instances."""

    kind: CheckKind
    address: str
    status: CheckStatus
    objects: tuple[CheckedObject, ...] = ()


@dataclass(frozen=True, slots=True)
class PendingCreate:
    """A create whose outcome nobody recorded, so that its object may exist. Or an action, which may have run."""

    address: InstanceAddress
    run: str  # the id of the apply that asked for it
    time: str = ""
    label: tuple[str, str] | None = None  # a name or id to look for; never sensitive
    moved_from: InstanceAddress | None = None  # the address that its run's journal knows it by
    is_owed: bool = False  # an action that was due after a change, and has yet to succeed

    @property
    def is_action(self) -> bool:
        return self.address.resource.mode is Mode.ACTION

    @property
    def origin(self) -> InstanceAddress:
        return self.moved_from or self.address

    def moved_to(self, address: InstanceAddress) -> PendingCreate:
        return replace(self, address=address, moved_from=None if address == self.origin else self.origin)


@dataclass(frozen=True, slots=True)
class State:
    objects: Mapping[ObjectAddress, StateObject] = field(default_factory=dict)
    outputs: Mapping[str, StateOutput] = field(default_factory=dict)
    checks: tuple[CheckResult, ...] = ()
    pending_creates: tuple[PendingCreate, ...] = ()
    # The applies that this state speaks for: a create of theirs that is not pending here has been settled.
    # That tells a settled create from one that another engine dropped when it wrote the state.
    interrupted_runs: tuple[str, ...] = ()
    transfer: Transfer | None = None  # a move to or from another root that has not ended

    @property
    def has_managed_objects(self) -> bool:
        """Whether it has a managed object. One that may exist counts."""
        may_exist = any(not item.is_action for item in self.pending_creates)
        return may_exist or any(at.instance.resource.mode is Mode.MANAGED for at in self.objects)

    def with_pending_creates(self, creates: Iterable[PendingCreate]) -> State:
        """The state with these pending creates in place of its own. It speaks for their runs from now on."""
        pending = tuple(sorted(creates, key=lambda item: item.address.order()))
        unsettled = dict.fromkeys(item.run for item in pending)
        settled = [run for run in self.interrupted_runs if run not in unsettled]
        return replace(self, pending_creates=pending, interrupted_runs=(*settled[-_SETTLED_RUNS_KEPT:], *unsettled))

    def without_settled_run(self, run: str) -> State:
        """Forget a run that has no pending create. That is safe once its journal is about to go."""
        if any(item.run == run for item in self.pending_creates):
            return self
        return replace(self, interrupted_runs=tuple(other for other in self.interrupted_runs if other != run))

    def inheriting(self, creates: Iterable[PendingCreate]) -> State:
        """The state with those of the creates added whose runs it knows nothing of."""
        added = [item for item in creates if item.run not in self.interrupted_runs]
        return self.with_pending_creates([*self.pending_creates, *added]) if added else self


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A state at one point of its history. The lineage is empty until it is first stored."""

    state: State = field(default_factory=State)
    lineage: str = ""
    serial: int = 0
    written_by: str = ""  # the language level of the engine that stored it
    record: ChangeRecord | None = None  # only on its way into a store, so that no later write can repeat it
