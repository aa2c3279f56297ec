"""An author's classes behind the Provider protocol."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from madang._base.diagnostics import Diagnostic, error, warning
from madang._language.addresses import Mode, ProviderSource
from madang._language.values.json_codec import parse_json
from madang._language.values.model import NULL, Null, Value
from madang._language.values.paths import PathError
from madang._language.values.unknowns import unknown_as_null
from madang._providers.protocol import (
    Answer,
    CallContext,
    FunctionResult,
    ListedObject,
    PlannedChange,
    Provider,
    ProviderDiagnostic,
    ProviderDiagnostics,
    RemoteObject,
    StoredObject,
)
from madang._providers.sdk import planning
from madang._providers.sdk.authoring import Found, Gone, overrides
from madang._providers.sdk.call import AuthorCall
from madang._providers.sdk.configured_provider import ConfiguredProvider
from madang._providers.sdk.definition import ProviderDefinition
from madang._providers.sdk.errors import Error
from madang._providers.sdk.stored import blank, from_stored
from madang._providers.sdk.threads import invoke
from madang._providers.sdk.type_specs import TypeSpec
from madang._providers.sdk.validation import check

_PLAN_PUT_OFF = warning("Check put off", "The rest of its check of this object is made while applying.")
_REVIEW_CUT_SHORT = warning("Review cut short", "The rest of its check of the whole plan was not made.")
_NOT_REFRESHED = warning("Object not refreshed", "This plan takes the object to be as the state says.")


@dataclass(frozen=True)
class PythonProvider(Provider):
    """One configuration of a provider that is written in Python."""

    definition: ProviderDefinition
    provider_config: ConfiguredProvider
    call_context: CallContext = CallContext()

    @property
    def is_planned_before_destroy(self) -> bool:
        """An author's checks of a change that the destroy drops must not stand in its way."""
        return False

    def with_context(self, context: CallContext) -> PythonProvider:
        return replace(self, call_context=context)

    def _call(self, spec: TypeSpec) -> AuthorCall:
        return AuthorCall(self.definition, self.provider_config, self.call_context, spec)

    def _managed(self, type_name: str) -> AuthorCall:
        return self._call(self.definition.types[Mode.MANAGED][type_name])

    async def validate_config(self, config: Value) -> ProviderDiagnostics:
        settings, provider_diagnostics = self.provider_config.completed(config)
        # A required setting may be in the environment only by the time of the plan.
        if self.provider_config.missing(settings):
            return provider_diagnostics
        return await self._validate(self.provider_config.spec, settings, provider_diagnostics)

    async def configure(self, config: Value) -> ProviderDiagnostics:
        settings, provider_diagnostics = self.provider_config.completed(config)
        errors = [
            item
            for item in (*provider_diagnostics, *self.provider_config.missing(settings))
            if item.diagnostic.is_error
        ]
        if not errors:
            self.provider_config.settings = settings
        return errors

    async def validate(self, mode: Mode, type_name: str, config: Value) -> ProviderDiagnostics:
        spec = self.definition.types[mode][type_name]
        return await self._validate(spec, config, list(check(spec, config)))

    async def _validate(self, spec: TypeSpec, config: Value, found: list[ProviderDiagnostic]) -> ProviderDiagnostics:
        if not overrides(spec.python, "validate") or any(item.diagnostic.is_error for item in found):
            return found
        call = self._call(spec)
        call.may_connect, call.config = False, config
        # It is asked again as values become known, last of all just before the change is made.
        with call.guarded(quietly=True):
            await call.hook(call.object_of(planning.with_defaults(spec, config)), "validate")
        return [*found, *call.provider_diagnostics]

    async def upgrade(self, type_name: str, stored: StoredObject) -> Answer:
        call = self._managed(type_name)
        cls, version = call.spec.python, stored.schema_version
        value: Value = Null(call.spec.type)
        with call.guarded():
            if version > cls._version and version not in cls._foreign_versions:
                detail = f"It has version {version} of its schema, and this provider knows {cls._version}. Upgrade it."
                raise Error("Object from a newer provider", detail)
            if stored.json is None:
                raise Error("Unreadable state", "The object is in the flat form of Terraform 0.11 and before.")
            try:
                data = parse_json(stored.json)
                if overrides(cls, "upgrade"):
                    # Only for its secrets, which an exception could quote.
                    call.prior = {name: item for name, item in data.items() if isinstance(item, str)}
                    data = await invoke(cls.upgrade, json.loads(stored.json), version)
                if not isinstance(data, dict):
                    raise PathError("upgrade must return a dict")
                value = from_stored(call.spec, data)
            except PathError as problem:
                raise Error("Unreadable state", f"The stored object does not fit {type_name}: {problem}.") from None
        return Answer(RemoteObject(value), call.provider_diagnostics)

    async def read(self, type_name: str, current: RemoteObject, meta: Value | None) -> Answer:
        call = self._managed(type_name)
        value = call.prior = current.value
        if isinstance(value, Null) or not overrides(call.spec.python, "read"):
            return Answer(current)
        with call.guarded(_NOT_REFRESHED):
            found = await call.hook(call.object_of(value), "read")
            if isinstance(found, Gone):
                value = Null(call.spec.type)
            elif isinstance(found, call.spec.python):
                value = call.existing(found, value)
            else:
                call.note(_bug(f"{call.spec.python.__name__}.read must return the object, or sdk.Gone()."))
        return Answer(current if call.failed else RemoteObject(value), call.provider_diagnostics)

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> Answer:
        if isinstance(proposed, Null):
            return Answer(RemoteObject(proposed))
        call = self._managed(type_name)
        spec, before, exists = call.spec, prior.value, not isinstance(prior.value, Null)
        call.prior, call.config, call.planned = before, config, proposed
        with call.guarded():
            call.planned = planning.proposal(spec, config, before)
        planned = call.planned
        forced = list(planning.replace_paths(spec, before, planned)) if exists else []
        # A replacement is planned again as a new object, and the checks of an update do not concern it.
        if overrides(spec.python, "plan") and not forced and not call.failed:
            subject = call.object_of(planned)
            with call.guarded(_PLAN_PUT_OFF):
                await call.hook(subject, "plan", call.object_of(before))
            planned = call.value_of(subject, planned)
        is_unchanged = exists and not planning.differs(before, planned)
        if exists and not is_unchanged:
            asked = call.forcing if overrides(spec.python, "update") else [(name,) for name in spec.members]
            forced += [path for path in asked if planning.differs(before, planned, path)]
            planned = planning.with_unstable_unknown(spec, planned, config, before)
        # An object that stays as it is need not have the configuration's blocks, which only this flag allows.
        return Answer(RemoteObject(planned), call.provider_diagnostics, forced, legacy_type_system=is_unchanged)

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value, meta: Value | None
    ) -> Answer:
        call = self._managed(type_name)
        call.prior, call.planned, call.config = prior, planned.value, config
        result: Value | None = None
        with call.guarded():
            if isinstance(planned.value, Null):
                await call.hook(call.object_of(prior), "delete")
                result = None if call.failed else planned.value
            else:
                subject = call.object_of(unknown_as_null(planned.value))
                if isinstance(prior, Null):
                    await call.hook(subject, "create")
                else:
                    await call.hook(subject, "update", call.object_of(prior))
                # A create that returns has made its object, whatever errors it noted on the way.
                if isinstance(prior, Null) or not call.failed:
                    result = call.existing(subject, planned.value)
        if result is None:
            result = prior if call.recorded is None else call.recorded
        return Answer(RemoteObject(result), call.provider_diagnostics)

    async def read_data(self, type_name: str, config: Value, meta: Value | None) -> Answer:
        call = self._call(self.definition.types[Mode.DATA][type_name])
        value = call.planned = planning.with_defaults(call.spec, config)
        call.config = config
        with call.guarded():
            subject = call.object_of(value)
            await call.hook(subject, "read")
            value = call.value_of(subject, value)
        return Answer(RemoteObject(value), call.provider_diagnostics)

    async def invoke_action(self, type_name: str, config: Value, say: Callable[[str], None]) -> ProviderDiagnostics:
        call = self.with_context(CallContext(self.call_context.address, say))._call(
            self.definition.types[Mode.ACTION][type_name]
        )
        call.config, call.planned = config, planning.with_defaults(call.spec, config)
        with call.guarded():
            await call.hook(call.object_of(call.planned), "invoke")
        # Its last progress message may still be waiting for the loop.
        await asyncio.sleep(0)
        return call.provider_diagnostics

    async def list_objects(
        self, type_name: str, config: Value, *, include_object: bool, limit: int
    ) -> tuple[Sequence[ListedObject], ProviderDiagnostics]:
        checked, found = await self.validate(Mode.LIST, type_name, config), list[ListedObject]()
        if any(item.diagnostic.is_error for item in checked):
            return found, checked
        call = self._call(self.definition.types[Mode.LIST][type_name])
        call.config, call.planned = config, planning.with_defaults(call.spec, config)
        with call.guarded():
            results = await call.hook(call.object_of(call.planned), "find")
            # A generator's body blocks too, so it runs in a thread.
            for item in await invoke(lambda: list(islice(results, limit))):
                if not isinstance(item, Found):
                    raise TypeError("find must give sdk.Found objects")
                found.append(ListedObject(call.redacted(item.name), NULL, id=str(item.id)))
        return found, [*checked, *call.provider_diagnostics]

    async def import_object(
        self, type_name: str, id_: str | None, identity: Value | None
    ) -> tuple[Sequence[tuple[str, RemoteObject]], ProviderDiagnostics]:
        call = self._managed(type_name)
        value = blank(call.spec)
        with call.guarded():
            if not overrides(call.spec.python, "import_id"):
                raise Error("Import not supported", f"The provider cannot import a {type_name}.")
            if not call.is_configured:
                raise Error("Not known yet", "An import needs all of the provider's settings while planning.")
            subject = call.object_of(value)
            await call.hook(subject, "import_id", id_ or "")
            value = call.value_of(subject, value)
        return [] if call.failed else [(type_name, RemoteObject(value))], call.provider_diagnostics

    async def essential_arguments(self, type_name: str, value: Value) -> Answer:
        call = self._managed(type_name)
        call.prior = value
        with call.guarded():
            subject = call.object_of(value)
            await call.hook(subject, "generate_config")
            value = call.value_of(subject, value)
        return Answer(RemoteObject(planning.without_defaults(call.spec, value)), call.provider_diagnostics)

    @property
    def reviews_plans(self) -> bool:
        return overrides(self.provider_config.spec.python, "review")

    async def review(
        self, changes: Sequence[PlannedChange], others: Sequence[PlannedChange]
    ) -> Sequence[tuple[int | None, ProviderDiagnostic]]:
        call = self._call(self.provider_config.spec)
        shown, call.others = call.changes_of(changes), others
        with call.guarded(_REVIEW_CUT_SHORT):
            await call.hook(self.provider_config.provider(), "review", shown)
        places = {change: index for index, change in enumerate(shown)}
        return [
            (places.get(about) if about else None, reported)
            for (about, _), reported in zip(call.notes, call.provider_diagnostics, strict=True)
        ]

    def call_function(self, name: str, arguments: Sequence[Value]) -> FunctionResult:
        return self.definition.functions[name].call(arguments, self.provider_config.folder)

    async def stop(self) -> None:
        self.provider_config.stopping.set()

    async def close(self) -> None:
        call = self._call(self.provider_config.spec)
        with call.guarded():
            await self.provider_config.close()
        # All work is done and stored by now, so this is no reason to fail.
        for reported in call.provider_diagnostics:
            self.call_context.say(f"The provider could not disconnect. {reported.diagnostic.detail}")

    async def ready(self) -> None:
        pass

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type_name: str) -> Answer:
        raise AssertionError("the schema does not offer moves")


def _bug(detail: str) -> Diagnostic:
    return error("Provider produced invalid object", f"{detail} This is a bug in the provider.")
