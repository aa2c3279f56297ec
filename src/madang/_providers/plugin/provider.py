"""The Provider protocol over a plugin's gRPC methods."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Final

from google.protobuf.message import Message

from madang._base.diagnostics import DiagnosticError, error, failure
from madang._base.records import replace
from madang._base.version import OPENTOFU_LEVEL
from madang._language.addresses import Mode, ProviderSource
from madang._language.schema.model import ResourceSchema
from madang._language.values.json_codec import from_json, parse_json
from madang._language.values.model import Null, Value
from madang._language.values.msgpack_codec import pack
from madang._language.values.paths import PathError
from madang._language.values.types import BOOL, NUMBER, Type
from madang._providers.plugin import messages_pb2 as pb
from madang._providers.plugin.call_memory import ReleasingCalls, can_release
from madang._providers.plugin.connection import PluginConnection
from madang._providers.plugin.reply_decoding import (
    Reply,
    has_errors,
    read_diagnostics,
    read_path,
    read_reply,
    read_value,
)
from madang._providers.plugin.schema_loader import LoadedSchema
from madang._providers.protocol import (
    Answer,
    FunctionResult,
    Lease,
    ListedObject,
    Provider,
    ProviderDiagnostic,
    ProviderDiagnostics,
    RemoteObject,
    StoredObject,
)

_ABILITIES: Final = pb.ClientAbilities(write_only=True, keeps_planned_private=True, computed_blocks=True)
_NULL: Final = pb.Packed(msgpack=b"\xc0")
_VALIDATE: Final = {
    Mode.MANAGED: "ValidateResourceConfig",
    Mode.DATA: "ValidateDataResourceConfig",
    Mode.EPHEMERAL: "ValidateEphemeralResourceConfig",
    Mode.ACTION: "ValidateActionConfig",
    Mode.LIST: "ValidateListResourceConfig",
}
_ObjectReply = pb.ReadReply | pb.PlanReply | pb.ApplyReply | pb.MoveReply | pb.Imported


class PluginProvider(Provider):
    """One provider configuration, served by a plugin process."""

    _loaded: LoadedSchema  # set once `ready` has returned

    def __init__(self, connection: PluginConnection, load_schema: Callable[[], Awaitable[LoadedSchema]]) -> None:
        self._connection = connection
        self._calls: PluginConnection | ReleasingCalls = connection
        self._source = connection.launch.source
        self._load_schema = load_schema
        self._starting = asyncio.Lock()
        self._started = False
        self._configuration: bytes | None = None

    async def ready(self) -> None:
        if self._started:
            return
        async with self._starting:
            if not self._started:
                await self._connection.open()
                self._loaded = await self._load_schema()
                if not (self._loaded.schema_call_optional or self._connection.schema_requested):
                    # Such a provider sets itself up in this call.
                    await self._connection.call("GetProviderSchema", b"")
                if can_release(self._connection.launch, self._loaded):
                    self._calls = ReleasingCalls(self._connection)
                self._started = True

    async def validate_config(self, config: Value) -> ProviderDiagnostics:
        loaded = await self._load_schema()
        packed = self._pack(config, loaded.schema.provider.type)
        may_remember = not self._connection.launch.redactor.holds_secret(config)
        if may_remember and loaded.cache.is_valid(packed.msgpack):
            return ()
        await self.ready()
        request = pb.ValidateProviderRequest(config=packed)
        reply = await self._call("ValidateProviderConfig", request, pb.ValidateProviderReply)
        if may_remember and not reply.problems:
            loaded.cache.keep_valid(packed.msgpack)
        return read_diagnostics(reply.problems)

    async def configure(self, config: Value) -> ProviderDiagnostics:
        await self.ready()
        packed = self._pack(config, self._loaded.schema.provider.type)
        request = pb.ConfigureRequest(engine_version=OPENTOFU_LEVEL, config=packed, abilities=_ABILITIES)
        reply = await self._call("ConfigureProvider", request, pb.ProblemsReply)
        self._configuration = hashlib.sha256(packed.msgpack).digest()
        return read_diagnostics(reply.problems)

    async def validate(self, mode: Mode, type_name: str, config: Value) -> ProviderDiagnostics:
        packed = self._pack(config, (await self._schema(type_name, mode)).block.type)
        validations = self._loaded.validations
        # A configured provider may check more than one that is not, or than one configured otherwise.
        key = (self._configuration, mode, type_name, packed.msgpack)
        while (earlier := validations.get(key)) is not None:
            known = earlier.result() if earlier.done() else await asyncio.shield(earlier)
            if known is not None:
                return known
        outcome = validations[key] = asyncio.get_running_loop().create_future()
        abilities = _ABILITIES if mode is Mode.MANAGED else None
        request: pb.ConfigRequest | pb.ValidateListRequest
        if mode is Mode.LIST:
            request = pb.ValidateListRequest(type_name=type_name, config=packed, include_object=_NULL, limit=_NULL)
        else:
            request = pb.ConfigRequest(type_name=type_name, config=packed, abilities=abilities)
        provider_diagnostics = None
        try:
            reply = await self._call(_VALIDATE[mode], request, pb.ProblemsReply)
            provider_diagnostics = read_diagnostics(reply.problems)
            return provider_diagnostics
        finally:
            outcome.set_result(provider_diagnostics)
            if provider_diagnostics is None:
                del validations[key]

    async def upgrade(self, type_name: str, stored: StoredObject) -> Answer:
        schema = await self._schema(type_name)
        request = pb.UpgradeRequest(type_name=type_name, version=stored.schema_version, stored=_raw(stored))
        reply = await self._call("UpgradeResourceState", request, pb.ValueReply)
        value, provider_diagnostics = self._outcome(reply, schema.block.type)
        identity = None
        if not has_errors(provider_diagnostics):
            identity, more = await self._upgrade_identity(type_name, schema, stored)
            provider_diagnostics = (*provider_diagnostics, *more)
        return Answer(RemoteObject(value, stored.private, identity), provider_diagnostics)

    async def _upgrade_identity(
        self, type_name: str, schema: ResourceSchema, stored: StoredObject
    ) -> tuple[Value | None, ProviderDiagnostics]:
        if schema.identity is None or not stored.identity_json:
            return None, ()
        if stored.identity_version > schema.identity.version:
            detail = (
                f"The identity of this {type_name} was stored by a newer version of {self._source.short}. "
                "Upgrade the provider with `madang init -upgrade`."
            )
            return None, [ProviderDiagnostic(error("The state is newer than the provider", detail))]
        if stored.identity_version == schema.identity.version:
            with suppress(ValueError, PathError):
                return _unless_null(from_json(parse_json(stored.identity_json), schema.identity.block.type)), ()
        raw = pb.Stored(json=stored.identity_json)
        request = pb.UpgradeRequest(type_name=type_name, version=stored.identity_version, stored=raw)
        reply = await self._call("UpgradeResourceIdentity", request, pb.IdentityReply)
        return self._read_identity(reply.identity, schema), read_diagnostics(reply.problems)

    async def read(self, type_name: str, current: RemoteObject, meta: Value | None) -> Answer:
        schema = await self._schema(type_name)
        request = pb.ReadRequest(
            type_name=type_name,
            current=self._pack(current.value, schema.block.type),
            private=current.private,
            meta=self._pack_meta(meta),
            abilities=_ABILITIES,
            identity=self._pack_identity(current.identity, schema),
        )
        reply = await self._call("ReadResource", request, pb.ReadReply)
        return Answer(*self._object(reply, reply.problems, schema))

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> Answer:
        schema = await self._schema(type_name)
        request = self._plan_request(type_name, schema, prior, proposed, config, meta)
        reply = await self._call("PlanResourceChange", request, pb.PlanReply)
        planned, provider_diagnostics = self._object(reply, reply.problems, schema)
        paths = tuple(map(read_path, reply.requires_replace))
        return Answer(planned, provider_diagnostics, paths, reply.legacy_type_system)

    async def would_defer(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> bool:
        request = self._plan_request(type_name, await self._schema(type_name), prior, proposed, config, meta)
        request.abilities.deferral = True
        return (await self._call("PlanResourceChange", request, pb.PlanReply)).HasField("deferred")

    def _plan_request(
        self,
        type_name: str,
        schema: ResourceSchema,
        prior: RemoteObject,
        proposed: Value,
        config: Value,
        meta: Value | None,
    ) -> pb.PlanRequest:
        return pb.PlanRequest(
            type_name=type_name,
            prior=self._pack(prior.value, schema.block.type),
            proposed=self._pack(proposed, schema.block.type),
            config=self._pack(config, schema.block.type),
            private=prior.private,
            planned_private=prior.planned_private,
            meta=self._pack_meta(meta),
            abilities=_ABILITIES,
            identity=self._pack_identity(prior.identity, schema),
        )

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value, meta: Value | None
    ) -> Answer:
        schema = await self._schema(type_name)
        request = pb.ApplyRequest(
            type_name=type_name,
            prior=self._pack(prior, schema.block.type),
            planned=self._pack(planned.value, schema.block.type),
            config=self._pack(config, schema.block.type),
            private=planned.private,
            meta=self._pack_meta(meta),
            identity=self._pack_identity(planned.identity, schema),
        )
        reply = await self._call("ApplyResourceChange", request, pb.ApplyReply)
        new, provider_diagnostics = self._object(reply, reply.problems, schema)
        return Answer(new, provider_diagnostics, legacy_type_system=reply.legacy_type_system)

    async def read_data(self, type_name: str, config: Value, meta: Value | None) -> Answer:
        type_ = (await self._schema(type_name, Mode.DATA)).block.type
        request = pb.ReadDataRequest(
            type_name=type_name,
            config=self._pack(config, type_),
            meta=self._pack_meta(meta),
            abilities=_ABILITIES,
        )
        value, provider_diagnostics = self._outcome(await self._call("ReadDataSource", request, pb.ValueReply), type_)
        return Answer(RemoteObject(value), provider_diagnostics)

    async def import_object(
        self, type_name: str, id_: str | None, identity: Value | None
    ) -> tuple[Sequence[tuple[str, RemoteObject]], ProviderDiagnostics]:
        packed = self._pack_identity(identity, await self._schema(type_name))
        request = pb.ImportRequest(type_name=type_name, id=id_, abilities=_ABILITIES, identity=packed)
        reply = await self._call("ImportResourceState", request, pb.ImportReply)
        found = []
        for item in reply.objects:
            name = item.type_name or type_name
            found.append((name, self._object(item, reply.problems, await self._schema(name))[0]))
        return found, read_diagnostics(reply.problems)

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type_name: str) -> Answer:
        schema = await self._schema(type_name)
        request = pb.MoveRequest(
            source_provider=str(source),
            source_type=source_type,
            version=stored.schema_version,
            stored=_raw(stored),
            type_name=type_name,
            private=stored.private,
            identity=pb.Stored(json=stored.identity_json) if stored.identity_json else None,
            identity_version=stored.identity_version,
        )
        reply = await self._call("MoveResourceState", request, pb.MoveReply)
        return Answer(*self._object(reply, reply.problems, schema))

    async def open_ephemeral(self, type_name: str, config: Value) -> Lease:
        type_ = (await self._schema(type_name, Mode.EPHEMERAL)).block.type
        request = pb.ConfigRequest(type_name=type_name, config=self._pack(config, type_), abilities=_ABILITIES)
        reply = await self._call("OpenEphemeralResource", request, pb.OpenReply)
        value, provider_diagnostics = self._outcome(reply, type_)
        return Lease(RemoteObject(value, reply.private), provider_diagnostics, _renew_at(reply))

    async def renew_ephemeral(self, type_name: str, lease: Lease) -> Lease:
        await self.ready()
        request = pb.LeaseRequest(type_name=type_name, private=lease.object.private)
        reply = await self._call("RenewEphemeralResource", request, pb.RenewReply)
        renewed = replace(lease.object, private=reply.private or lease.object.private)
        return Lease(renewed, read_diagnostics(reply.problems), _renew_at(reply))

    async def close_ephemeral(self, type_name: str, lease: Lease) -> ProviderDiagnostics:
        await self.ready()
        request = pb.LeaseRequest(type_name=type_name, private=lease.object.private)
        return read_diagnostics((await self._call("CloseEphemeralResource", request, pb.ProblemsReply)).problems)

    async def plan_action(self, type_name: str, config: Value) -> ProviderDiagnostics:
        request = await self._action_request(type_name, config)
        return read_diagnostics((await self._call("PlanAction", request, pb.ProblemsReply)).problems)

    async def invoke_action(self, type_name: str, config: Value, say: Callable[[str], None]) -> ProviderDiagnostics:
        request, endings = await self._action_request(type_name, config), list[pb.ProblemsReply]()

        def take(data: bytes) -> None:
            # This runs inside the connection, which an exception would end. A lost ending is refused below.
            with suppress(DiagnosticError):
                event = read_reply(self._source, pb.ActionEvent, data)
                if event.HasField("completed"):
                    endings.append(event.completed)
                else:
                    say(event.progress.text)

        await self._connection.call("InvokeAction", request.SerializeToString(), take)
        if not endings:
            detail = f"{self._source.short} was stopped, or gave up, before it said how the action ended."
            raise failure("Action did not finish", detail)
        return read_diagnostics(problem for ending in endings for problem in ending.problems)

    async def _action_request(self, type_name: str, config: Value) -> pb.ConfigRequest:
        type_ = (await self._schema(type_name, Mode.ACTION)).block.type
        return pb.ConfigRequest(type_name=type_name, config=self._pack(config, type_))

    async def list_objects(
        self, type_name: str, config: Value, *, include_object: bool, limit: int
    ) -> tuple[Sequence[ListedObject], ProviderDiagnostics]:
        schema, replies = await self._schema(type_name), list[bytes]()
        packed = self._pack(config, (await self._schema(type_name, Mode.LIST)).block.type)
        include, most = self._pack(include_object, BOOL), self._pack(limit, NUMBER)
        checking = pb.ValidateListRequest(type_name=type_name, config=packed, include_object=include, limit=most)
        problems = (await self._call("ValidateListResourceConfig", checking, pb.ProblemsReply)).problems
        if has_errors(read_diagnostics(problems)):
            return (), read_diagnostics(problems)
        request = pb.ListRequest(type_name=type_name, config=packed, include_object=include_object, limit=limit)
        await self._connection.call("ListResource", request.SerializeToString(), replies.append)
        events = [read_reply(self._source, pb.ListEvent, data) for data in replies]
        found = [
            ListedObject(event.display_name, read_value(self._source, event.value, schema.block.type), identity)
            for event in events
            if (identity := self._read_identity(event.identity, schema)) is not None
        ]
        return found[:limit], read_diagnostics([*problems, *(item for event in events for item in event.problems)])

    async def generate_config(self, type_name: str, value: Value) -> Answer:
        type_ = (await self._schema(type_name)).block.type
        request = pb.GenerateRequest(type_name=type_name, value=self._pack(value, type_))
        config, found = self._outcome(await self._call("GenerateResourceConfig", request, pb.ValueReply), type_)
        return Answer(RemoteObject(config), found)

    def call_function(self, name: str, arguments: Sequence[Value]) -> FunctionResult:
        assert self._started, "await ready() first"
        function = self._loaded.schema.functions[name]
        types = [parameter.type for parameter in function.parameters]
        if function.variadic:
            types += [function.variadic.type] * (len(arguments) - len(types))
        packed = [self._pack(*pair) for pair in zip(arguments, types, strict=True)]
        request = pb.CallRequest(name=name, arguments=packed).SerializeToString()
        reply = read_reply(self._source, pb.CallReply, self._connection.call_blocking("CallFunction", request))
        if reply.HasField("failure"):
            argument = reply.failure.argument if reply.failure.HasField("argument") else None
            return FunctionResult(Null(function.returns), reply.failure.text, argument)
        return FunctionResult(read_value(self._source, reply.value, function.returns))

    async def stop(self) -> None:
        if self._started:
            # If the provider has gone, the calls in flight say so.
            with suppress(DiagnosticError):
                await self._connection.call("StopProvider", b"")

    async def close(self) -> None:
        await self._connection.close()

    async def _call(self, method: str, request: Message, kind: type[Reply]) -> Reply:
        return read_reply(self._source, kind, await self._calls.call(method, request.SerializeToString()))

    async def _schema(self, type_name: str, mode: Mode = Mode.MANAGED) -> ResourceSchema:
        await self.ready()
        schema = self._loaded.schema.of_mode(mode).get(type_name)
        if schema is None:
            raise failure("Unknown resource type", f"{self._source.short} has no {mode} type {type_name}.")
        return schema

    def _pack(self, value: Value, type_: Type) -> pb.Packed:
        try:
            return pb.Packed(msgpack=pack(value, type_))
        except PathError as problem:
            detail = f"A value does not fit the schema of {self._source.short}: {problem}."
            raise failure("Cannot send a value to the provider", detail) from None

    def _pack_meta(self, meta: Value | None) -> pb.Packed | None:
        schema = self._loaded.schema.provider_meta
        if schema is None:
            return None
        return _NULL if meta is None else self._pack(meta, schema.type)

    def _pack_identity(self, identity: Value | None, schema: ResourceSchema) -> pb.Identity | None:
        if identity is None or isinstance(identity, Null) or schema.identity is None:
            return None
        return pb.Identity(value=self._pack(identity, schema.identity.block.type))

    def _read_identity(self, identity: pb.Identity, schema: ResourceSchema) -> Value | None:
        if schema.identity is None:
            return None
        return _unless_null(read_value(self._source, identity.value, schema.identity.block.type))

    def _outcome(self, reply: pb.ValueReply | pb.OpenReply, type_: Type) -> tuple[Value, ProviderDiagnostics]:
        provider_diagnostics = read_diagnostics(reply.problems)
        return self._read_value(reply.value, type_, provider_diagnostics), provider_diagnostics

    def _object(
        self, reply: _ObjectReply, problems: Sequence[pb.Problem], schema: ResourceSchema
    ) -> tuple[RemoteObject, ProviderDiagnostics]:
        provider_diagnostics = read_diagnostics(problems)
        value = self._read_value(reply.value, schema.block.type, provider_diagnostics)
        try:
            identity = self._read_identity(reply.identity, schema) if schema.identity else None
        except DiagnosticError as problem:
            # The object exists all the same, and must reach the state.
            identity, provider_diagnostics = (
                None,
                (*provider_diagnostics, *map(ProviderDiagnostic, problem.diagnostics)),
            )
        return RemoteObject(value, reply.private, identity), provider_diagnostics

    def _read_value(self, packed: pb.Packed, type_: Type, provider_diagnostics: ProviderDiagnostics) -> Value:
        try:
            return read_value(self._source, packed, type_)
        except DiagnosticError as problem:
            raise DiagnosticError(*(item.diagnostic for item in provider_diagnostics), *problem.diagnostics) from None


def _raw(stored: StoredObject) -> pb.Stored:
    return pb.Stored(json=stored.json, flatmap=stored.flatmap)


def _unless_null(value: Value) -> Value | None:
    return None if isinstance(value, Null) else value


def _renew_at(reply: pb.OpenReply | pb.RenewReply) -> float | None:
    return reply.renew_at.seconds + reply.renew_at.nanoseconds / 1e9 if reply.HasField("renew_at") else None
