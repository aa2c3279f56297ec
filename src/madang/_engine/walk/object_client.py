"""Provider calls for one object. Marks come off and go back on here, and answers are held to the contract."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Protocol

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, failure
from madang._base.records import dataclass, replace
from madang._engine.contract.consistency import inconsistencies
from madang._engine.contract.normalising import with_empty_blocks, without_removed_attributes
from madang._engine.contract.plan_validity import plan_problems
from madang._engine.contract.proposed_state import propose
from madang._engine.contract.requires_replace import forcing_paths
from madang._engine.graph.model import ResourceInfo
from madang._engine.walk.derived_secrets import echoed_secrets
from madang._engine.walk.events import EventSink, Notice, Step
from madang._engine.walk.progress import Reporting
from madang._engine.walk.provider_diagnostics import MAX_FAULTS, provider_faults, report
from madang._engine.walk.run import Run
from madang._engine.walk.stored_objects import stored_secrets
from madang._language.addresses import BUILTIN_PROVIDER, ObjectAddress, ProviderAddress
from madang._language.schema.model import ResourceSchema
from madang._language.schema.objects import secret_parts, with_schema_marks
from madang._language.values.json_codec import format_json
from madang._language.values.marks import mark_sensitive, paths_with, unmark_paths
from madang._language.values.model import NULL, Mark, Null, Value, is_wholly_known
from madang._language.values.paths import Path, PathError, value_at
from madang._language.values.unknowns import unknown_as_null
from madang._providers.protocol import Answer, CallContext, Provider, ProviderDiagnostics, RemoteObject, StoredObject
from madang._state.model import StateObject


@dataclass(frozen=True, slots=True)
class PlannedObject:
    object: RemoteObject
    forcing: tuple[Path, ...]
    legacy: bool


class Outlet(Protocol):
    """Where events and warnings go."""

    @property
    def diagnostics(self) -> Diagnostics: ...

    @property
    def emit(self) -> EventSink: ...


@dataclass(frozen=True, slots=True)
class ObjectClient:
    """Calls a provider about one object.

    Values in and out carry their marks. Errors are raised, and warnings go to the run.
    """

    run: Run
    address: ObjectAddress
    provider_address: ProviderAddress
    provider: Provider
    schema: ResourceSchema
    info: ResourceInfo | None  # None once the block is gone
    meta: Value | None
    outlet: Outlet  # the run, unless what the calls have to tell is held back

    @property
    def type_name(self) -> str:
        return self.address.instance.resource.type

    @property
    def absent(self) -> RemoteObject:
        return RemoteObject(Null(self.schema.block.type))

    def split(self, value: Value) -> tuple[Value, frozenset[Path]]:
        """The value as a provider gets it, and where it was sensitive. The redactor learns its secrets on the way.

        An ephemeral mark does not come back: it can only be on a write-only attribute, which comes back null.
        """
        plain, marks = unmark_paths(value)
        for path in marks:
            self.run.redactor.learn_all(value_at(plain, path))
        self._learn(plain)
        return plain, paths_with(Mark.SENSITIVE, marks)

    def _learn(self, value: Value) -> None:
        block = self.schema.block
        if block.has_sensitive or block.has_write_only:
            for part in secret_parts(block, value):
                self.run.redactor.learn_all(part)

    def report(self, provider_diagnostics: ProviderDiagnostics, answer: Value = NULL) -> None:
        self._learn(answer)
        if provider_diagnostics:
            where, body = (self.info.block.range, self.info.body) if self.info else (None, None)
            report(provider_diagnostics, self.outlet.diagnostics, str(self.address), where, body)

    def provider_in_context(self) -> Provider:
        """The provider, told which object the next call is about."""
        changes = partial(self.run.applying, self.provider_address) if self.run.applying else tuple
        ignored: list[Path] = []
        if self.info:
            lifecycle = self.info.block.lifecycle
            ignored = [()] if lifecycle.ignore_all else [path for path, _ in lifecycle.ignore_changes]
        return self.provider.with_context(CallContext(str(self.address), self._say, changes, ignored))

    def _say(self, text: str) -> None:
        self.outlet.emit(Notice(f"{self.address}: {text}"))

    def reporting(self, step: Step, value: Value | None = None) -> Reporting:
        return Reporting(self.outlet.emit, step, self.address, self.absent.value if value is None else value)

    async def validate(self, config: Value) -> None:
        mode = self.address.instance.resource.mode
        self.report(await self.provider.validate(mode, self.type_name, self.split(config)[0]))

    async def upgrade(self, stored: StateObject, moved_from_type: str | None = None) -> RemoteObject:
        """The stored object under today's schema, or under this type if it was stored under another."""
        if stored.sensitive_paths or self.schema.block.has_sensitive:
            self.run.redactor.learn_all(stored_secrets(stored, self.schema))
        if moved_from_type:
            answer = await self._move(stored, moved_from_type)
        elif self.schema.reads_any_state:
            answer = await self.provider.upgrade(self.type_name, _raw(stored, stored.attributes))
        elif stored.schema_version > self.schema.version:
            detail = f"A newer version of {self.provider_address.source.short} stored it. Upgrade the provider."
            raise failure("Object from a newer provider", detail)
        else:
            attributes = stored.attributes
            if stored.schema_version == self.schema.version:
                attributes = without_removed_attributes(attributes, self.schema.block.type)
            answer = await self.provider.upgrade(self.type_name, _raw(stored, attributes))
        value = answer.object.value
        self.report(answer.provider_diagnostics, value)
        if not isinstance(value, dict) or not is_wholly_known(value):
            self._blame("Provider produced invalid object", [PathError("is null or unknown after its upgrade")])
        return replace(answer.object, value=mark_sensitive(value, stored.sensitive_paths))

    async def _move(self, stored: StateObject, from_type: str) -> Answer:
        source = self.provider_address.source
        if not self.run.providers.schemas[source].moves_state:
            raise failure("Unsupported move", f"{source.short} cannot take over a {from_type} as a {self.type_name}.")
        return await self.provider.move(
            stored.provider.source, from_type, _raw(stored, stored.attributes), self.type_name
        )

    async def read(self, current: RemoteObject) -> RemoteObject:
        plain, sensitive = self.split(current.value)
        with self.reporting(Step.REFRESH, with_schema_marks(self.schema.block, current.value)) as step:
            answer = await self.provider_in_context().read(self.type_name, replace(current, value=plain), self.meta)
            self.report(answer.provider_diagnostics, answer.object.value)
            step.value = self._marked(with_empty_blocks(self.schema.block, answer.object.value), sensitive)
        if not is_wholly_known(answer.object.value):
            self._blame("Provider produced invalid object", [PathError("has unknown parts after it was read")])
        return replace(answer.object, value=step.value)

    async def plan(self, prior: RemoteObject, config: Value) -> PlannedObject:
        block, before = self.schema.block, self.split(prior.value)[0]
        wanted, sensitive = self.split(config)
        proposed = propose(block, before, wanted)
        provider = self.provider_in_context()
        answer = await provider.plan(self.type_name, replace(prior, value=before), proposed, wanted, self.meta)
        self.report(answer.provider_diagnostics, answer.object.value)
        value = answer.object.value
        # Even the old SDK's looseness does not stretch to a missing object.
        if not answer.legacy_type_system or not isinstance(value, dict):
            self._blame("Provider produced invalid plan", plan_problems(block, before, wanted, value))
        forcing = () if isinstance(before, Null) else self.forcing(before, value, answer.requires_replace)
        self._follow_echoes(wanted, sensitive, value)
        planned = replace(answer.object, value=self._marked(value, sensitive))
        return PlannedObject(planned, forcing, answer.legacy_type_system)

    async def would_defer(self, prior: RemoteObject, config: Value) -> bool:
        before, wanted = replace(prior, value=self.split(prior.value)[0]), self.split(config)[0]
        proposed = propose(self.schema.block, before.value, wanted)
        return await self.provider.would_defer(self.type_name, before, proposed, wanted, self.meta)

    def forcing(self, prior: Value, planned: Value, named: Sequence[Path]) -> tuple[Path, ...]:
        try:
            return (
                forcing_paths(self.schema.block, self.split(prior)[0], self.split(planned)[0], named) if named else ()
            )
        except PathError as problem:
            faults = provider_faults("Provider produced invalid plan", [problem], self.provider_address)
            raise DiagnosticError(*faults) from None

    async def plan_delete(self, prior: RemoteObject) -> bytes:
        """Plan a delete with the provider, if it wants that, and give the private bytes for the apply."""
        if not self.run.providers.schemas[self.provider_address.source].plans_destroy:
            return prior.private
        nothing, before = self.absent.value, replace(prior, value=self.split(prior.value)[0])
        answer = await self.provider.plan(self.type_name, before, nothing, nothing, self.meta)
        self.report(answer.provider_diagnostics)
        if not isinstance(answer.object.value, Null):
            self._blame("Provider produced invalid plan", [PathError("is still there in the plan of its deletion")])
        return answer.object.private

    async def apply(
        self, before: Value, planned: RemoteObject, config: Value
    ) -> tuple[RemoteObject, list[Diagnostic], list[Diagnostic]]:
        """Apply a change. Gives what exists afterwards, all errors, and those that the provider gave itself.

        They are not raised, since the object must be recorded first.
        """
        block, (wanted, sensitive) = self.schema.block, self.split(planned.value)
        given = self.split(config)
        answer = await self.provider_in_context().apply(
            self.type_name, self.split(before)[0], replace(planned, value=wanted), given[0], self.meta
        )
        errors: list[Diagnostic] = []
        try:
            self.report(answer.provider_diagnostics, answer.object.value)
        except DiagnosticError as problem:
            errors += problem.diagnostics
        value, problems = answer.object.value, []
        if not is_wholly_known(value):
            value = unknown_as_null(value)
            problems.append(PathError("still has unknown parts after apply; they are stored as null"))
        elif not errors and (not answer.legacy_type_system or isinstance(value, Null) or isinstance(wanted, Null)):
            problems += inconsistencies(block, wanted, value)
            if isinstance(wanted, Null) and not isinstance(value, Null):
                problems = [PathError("is still there after its deletion")]
        faults = provider_faults("Provider produced inconsistent result after apply", problems, self.provider_address)
        self._follow_echoes(*given, value)
        sensitive = self.split(before)[1] if isinstance(wanted, Null) else sensitive
        return replace(answer.object, value=self._marked(value, sensitive)), [*errors, *faults], errors

    async def read_data(self, config: Value) -> Value:
        """Read a data source. With the marks of its configuration only, which is how state keeps a data source."""
        plain, sensitive = self.split(config)
        with self.reporting(Step.READ) as step:
            await self.validate(config)
            answer = await self.provider_in_context().read_data(self.type_name, plain, self.meta)
            self.report(answer.provider_diagnostics, answer.object.value)
            # In a stack, terraform_remote_state can give another unit's planned outputs.
            is_usable = self.provider_address.source == BUILTIN_PROVIDER or is_wholly_known(answer.object.value)
            if not isinstance(answer.object.value, dict) or not is_usable:
                self._blame("Provider produced invalid object", [PathError("is null or unknown after it was read")])
            self._follow_echoes(plain, sensitive, answer.object.value)
            step.value = self._marked(answer.object.value, sensitive)
        return mark_sensitive(answer.object.value, sensitive)

    def _follow_echoes(self, config: Value, sensitive: frozenset[Path], answer: Value) -> None:
        if echoed := echoed_secrets(self.schema.block, config, sensitive, answer):
            self.run.redactor.borrow(echoed)

    def _marked(self, value: Value, sensitive: Iterable[Path]) -> Value:
        return (
            value if isinstance(value, Null) else with_schema_marks(self.schema.block, mark_sensitive(value, sensitive))
        )

    def _blame(self, title: str, problems: Iterable[PathError]) -> None:
        if found := list(islice(problems, MAX_FAULTS)):
            raise DiagnosticError(*provider_faults(title, found, self.provider_address))


def _raw(stored: StateObject, attributes: object) -> StoredObject:
    return StoredObject(
        stored.schema_version,
        None if attributes is None else format_json(attributes).encode(),
        stored.flat_attributes,
        stored.private,
        None if stored.identity is None else format_json(stored.identity).encode(),
        stored.identity_version,
    )
