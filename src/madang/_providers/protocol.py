"""What the engine asks of a provider, whether a plugin binary or Python code.

Values here carry no marks and conform to the schema. A provider's own diagnostics come back in the
result, because an error can arrive together with a partial object. A crash, a lost connection or an
undecodable answer raises DiagnosticError.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Protocol, TypeAlias

from madang._base.diagnostics import Diagnostic
from madang._base.records import dataclass
from madang._language.addresses import Mode, ProviderSource
from madang._language.schema.model import ProviderSchema
from madang._language.values.model import Value
from madang._language.values.paths import Path


@dataclass(frozen=True, slots=True)
class ProviderDiagnostic:
    """A provider's diagnostic. The engine turns `path` into a place in the source."""

    diagnostic: Diagnostic
    path: Path = ()


ProviderDiagnostics = Sequence[ProviderDiagnostic]


@dataclass(frozen=True, slots=True)
class RemoteObject:
    value: Value  # Null for an object that does not exist
    private: bytes = b""
    identity: Value | None = None
    planned_private: bytes = b""  # when its change is planned again, what the first plan gave


@dataclass(frozen=True, slots=True)
class Answer:
    object: RemoteObject
    provider_diagnostics: ProviderDiagnostics = ()
    requires_replace: Sequence[Path] = ()
    legacy_type_system: bool = False


@dataclass(frozen=True, slots=True)
class StoredObject:
    """An object as state holds it, possibly under an older schema."""

    schema_version: int
    json: bytes | None
    flatmap: Mapping[str, str] | None = None
    private: bytes = b""
    identity_json: bytes | None = None
    identity_version: int = 0


@dataclass(frozen=True, slots=True)
class Lease:
    """An open ephemeral resource."""

    object: RemoteObject
    provider_diagnostics: ProviderDiagnostics = ()
    renew_at: float | None = None  # seconds since the epoch


@dataclass(frozen=True, slots=True)
class ListedObject:
    """An existing object that a list block has found, with the identity or else the id that imports it."""

    display_name: str
    value: Value  # Null unless it was asked for
    identity: Value | None = None
    id: str | None = None


@dataclass(frozen=True, slots=True)
class FunctionResult:
    value: Value
    error: str | None = None
    argument: int | None = None  # the argument that the error is about


ActionName: TypeAlias = Literal["create", "update", "replace", "delete", "forget", "no-op"]


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """One change of a plan, as a provider is shown it."""

    address: str
    type_name: str
    action: ActionName
    before: Value
    after: Value


@dataclass(frozen=True, slots=True)
class CallContext:
    """What the engine knows about a call, beyond the arguments that the plugin protocol has."""

    address: str | None = None
    say: Callable[[str], None] = lambda _: None  # shows the user a line; only for the loop's thread
    changes: Callable[[], Sequence[PlannedChange]] = tuple  # of this configuration, in the plan being applied
    ignored: Sequence[Path] = ()  # what ignore_changes names; the empty path stands for all


class Provider(Protocol):
    """One provider configuration. `meta` is the module's provider_meta value, if it has one.

    Subclass it to get the defaults, which are those of a provider without the optional features.
    """

    @property
    def reviews_plans(self) -> bool:
        """Whether `review` has anything to say."""
        return False

    @property
    def is_planned_before_destroy(self) -> bool:
        """Whether a destroy's refresh also plans the existing objects, so that what refers to them sees changes."""
        return True

    def with_context(self, context: CallContext) -> Provider:
        """The same provider, for the calls about one object."""
        return self

    async def review(
        self, changes: Sequence[PlannedChange], others: Sequence[PlannedChange]
    ) -> Sequence[tuple[int | None, ProviderDiagnostic]]:
        """Check this configuration's part of a whole plan. Each diagnostic comes with its change's index, if any."""
        return ()

    async def would_defer(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> bool:
        """Whether a plan that failed is only too early, as for a custom resource whose definition is still to come."""
        return False

    async def validate_config(self, config: Value) -> ProviderDiagnostics: ...

    async def configure(self, config: Value) -> ProviderDiagnostics: ...

    async def validate(self, mode: Mode, type_name: str, config: Value) -> ProviderDiagnostics: ...

    async def upgrade(self, type_name: str, stored: StoredObject) -> Answer:
        """Decode a stored object and its identity under today's schemas. Private bytes are kept."""

    async def read(self, type_name: str, current: RemoteObject, meta: Value | None) -> Answer: ...

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> Answer: ...

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value, meta: Value | None
    ) -> Answer: ...

    async def read_data(self, type_name: str, config: Value, meta: Value | None) -> Answer: ...

    async def import_object(
        self, type_name: str, id_: str | None, identity: Value | None
    ) -> tuple[Sequence[tuple[str, RemoteObject]], ProviderDiagnostics]:
        """The objects found, each with its resource type."""

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type_name: str) -> Answer: ...

    async def open_ephemeral(self, type_name: str, config: Value) -> Lease:
        raise AssertionError("the schema has no ephemeral resources")

    async def renew_ephemeral(self, type_name: str, lease: Lease) -> Lease:
        return lease

    async def close_ephemeral(self, type_name: str, lease: Lease) -> ProviderDiagnostics:
        return ()

    async def plan_action(self, type_name: str, config: Value) -> ProviderDiagnostics:
        return ()

    async def invoke_action(self, type_name: str, config: Value, say: Callable[[str], None]) -> ProviderDiagnostics:
        """Run an action to its end. `say` takes its progress messages, on the loop's thread."""
        raise AssertionError("the schema has no actions")

    async def list_objects(
        self, type_name: str, config: Value, *, include_object: bool, limit: int
    ) -> tuple[Sequence[ListedObject], ProviderDiagnostics]:
        """Validate a list block's configuration, and find existing objects of the type, at most `limit`."""
        raise AssertionError("the schema has no list resources")

    async def essential_arguments(self, type_name: str, value: Value) -> Answer:
        """An existing object, with null for each argument that a generated block can do without."""
        return Answer(RemoteObject(value))

    async def generate_config(self, type_name: str, value: Value) -> Answer:
        """The arguments that describe an existing object. Asked only if the schema has `generates_config`."""
        raise AssertionError("the schema does not offer that")

    async def ready(self) -> None:
        """Wait until `call_function` can be used."""

    def call_function(self, name: str, arguments: Sequence[Value]) -> FunctionResult:
        """Call one of the provider's functions. It blocks, because it is called in the middle of an expression."""

    async def stop(self) -> None:
        """Ask calls in flight to end early. They still answer."""

    async def close(self) -> None: ...


class ProviderFactory(Protocol):
    """One installed provider, for the length of one command."""

    async def schema(self) -> ProviderSchema: ...

    def prestart(self) -> None:
        """Begin any slow start-up now, for the first `create` to take over."""

    def create(self) -> Provider:
        """A provider for one configuration. It starts on its first call."""

    async def close(self) -> None:
        """End every provider that came from here."""
