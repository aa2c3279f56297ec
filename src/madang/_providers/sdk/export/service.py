"""Protocol 6's calls, answered by a provider in this process."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from google.protobuf.message import Message

from madang._language.addresses import Mode
from madang._language.schema.model import ProviderSchema
from madang._language.values.model import Null, Value
from madang._language.values.msgpack_codec import pack, unpack
from madang._language.values.paths import Path
from madang._language.values.types import Type
from madang._providers.plugin import messages_pb2 as pb
from madang._providers.protocol import Provider, ProviderDiagnostics, RemoteObject, StoredObject
from madang._providers.sdk.export.schema_encoding import encode_schema

Method = Callable[[bytes, Any], Awaitable[bytes]]


class ProviderService:
    """Decodes protocol 6 requests, calls the provider, and encodes its answers."""

    def __init__(self, schema: ProviderSchema, provider: Provider) -> None:
        self._schema = schema
        self._provider = provider

    def methods(self) -> dict[str, Method]:
        return {
            "GetProviderSchema": _method(pb.Empty, self._get_schema),
            "ValidateProviderConfig": _method(pb.ValidateProviderRequest, self._validate_config),
            "ConfigureProvider": _method(pb.ConfigureRequest, self._configure),
            "ValidateResourceConfig": _method(pb.ConfigRequest, partial(self._validate, Mode.MANAGED)),
            "ValidateDataResourceConfig": _method(pb.ConfigRequest, partial(self._validate, Mode.DATA)),
            "UpgradeResourceState": _method(pb.UpgradeRequest, self._upgrade),
            "ReadResource": _method(pb.ReadRequest, self._read),
            "PlanResourceChange": _method(pb.PlanRequest, self._plan),
            "ApplyResourceChange": _method(pb.ApplyRequest, self._apply),
            "ImportResourceState": _method(pb.ImportRequest, self._import),
            "ReadDataSource": _method(pb.ReadDataRequest, self._read_data),
            "CallFunction": _method(pb.CallRequest, self._call_function),
            "StopProvider": _method(pb.Empty, self._stop),
        }

    def _type(self, name: str, mode: Mode = Mode.MANAGED) -> Type:
        return self._schema.of_mode(mode)[name].block.type

    async def _get_schema(self, request: pb.Empty) -> Message:
        return encode_schema(self._schema)

    async def _validate_config(self, request: pb.ValidateProviderRequest) -> Message:
        provider_diagnostics = await self._provider.validate_config(_value(request.config, self._schema.provider.type))
        return pb.ValidateProviderReply(problems=_problems(provider_diagnostics))

    async def _configure(self, request: pb.ConfigureRequest) -> Message:
        provider_diagnostics = await self._provider.configure(_value(request.config, self._schema.provider.type))
        return pb.ProblemsReply(problems=_problems(provider_diagnostics))

    async def _validate(self, mode: Mode, request: pb.ConfigRequest) -> Message:
        config = _value(request.config, self._type(request.type_name, mode))
        return pb.ProblemsReply(problems=_problems(await self._provider.validate(mode, request.type_name, config)))

    async def _upgrade(self, request: pb.UpgradeRequest) -> Message:
        name = request.type_name
        answer = await self._provider.upgrade(name, StoredObject(request.version, request.stored.json or None))
        return pb.ValueReply(
            value=_packed(answer.object.value, self._type(name)), problems=_problems(answer.provider_diagnostics)
        )

    async def _read(self, request: pb.ReadRequest) -> Message:
        type_ = self._type(request.type_name)
        answer = await self._provider.read(request.type_name, RemoteObject(_value(request.current, type_)), None)
        return pb.ReadReply(value=_packed(answer.object.value, type_), problems=_problems(answer.provider_diagnostics))

    async def _plan(self, request: pb.PlanRequest) -> Message:
        type_ = self._type(request.type_name)
        prior, proposed, config = (_value(item, type_) for item in (request.prior, request.proposed, request.config))
        answer = await self._provider.plan(request.type_name, RemoteObject(prior), proposed, config, None)
        return pb.PlanReply(
            value=_packed(answer.object.value, type_),
            requires_replace=map(_path, answer.requires_replace),
            legacy_type_system=answer.legacy_type_system,
            problems=_problems(answer.provider_diagnostics),
        )

    async def _apply(self, request: pb.ApplyRequest) -> Message:
        type_ = self._type(request.type_name)
        prior, planned, config = (_value(item, type_) for item in (request.prior, request.planned, request.config))
        answer = await self._provider.apply(request.type_name, prior, RemoteObject(planned), config, None)
        return pb.ApplyReply(value=_packed(answer.object.value, type_), problems=_problems(answer.provider_diagnostics))

    async def _import(self, request: pb.ImportRequest) -> Message:
        found, provider_diagnostics = await self._provider.import_object(request.type_name, request.id, None)
        objects = [pb.Imported(type_name=name, value=_packed(item.value, self._type(name))) for name, item in found]
        return pb.ImportReply(objects=objects, problems=_problems(provider_diagnostics))

    async def _read_data(self, request: pb.ReadDataRequest) -> Message:
        type_ = self._type(request.type_name, Mode.DATA)
        answer = await self._provider.read_data(request.type_name, _value(request.config, type_), None)
        return pb.ValueReply(value=_packed(answer.object.value, type_), problems=_problems(answer.provider_diagnostics))

    async def _call_function(self, request: pb.CallRequest) -> Message:
        function = self._schema.functions[request.name]
        types = [item.type for item in function.parameters]
        types += [function.variadic.type] * len(request.arguments) if function.variadic else []
        arguments = list(map(_value, request.arguments, types))
        result = await asyncio.to_thread(self._provider.call_function, request.name, arguments)
        if result.error is not None:
            return pb.CallReply(failure=pb.CallFailure(text=result.error, argument=result.argument))
        return pb.CallReply(value=_packed(result.value, function.returns))

    async def _stop(self, request: pb.Empty) -> Message:
        await self._provider.stop()
        return pb.Empty()


def _method(kind: type[Message], answer: Callable[[Any], Awaitable[Message]]) -> Method:
    async def run(request: bytes, context: Any) -> bytes:
        return (await answer(kind.FromString(request))).SerializeToString()

    return run


def _value(packed: pb.Packed, type_: Type) -> Value:
    return unpack(packed.msgpack, type_) if packed.msgpack else Null(type_)


def _packed(value: Value, type_: Type) -> pb.Packed:
    return pb.Packed(msgpack=pack(value, type_))


def _path(path: Path) -> pb.Path:
    encoded = pb.Path()
    for step in path:
        if isinstance(step, str):
            encoded.steps.add(attribute=step)
        elif isinstance(step.key, str):
            encoded.steps.add(key=step.key)
        else:
            encoded.steps.add(index=step.key)
    return encoded


def _problems(provider_diagnostics: ProviderDiagnostics) -> list[pb.Problem]:
    return [
        pb.Problem(
            severity=1 if item.diagnostic.is_error else 2,
            summary=item.diagnostic.summary,
            detail=item.diagnostic.detail,
            path=_path(item.path) if item.path else None,
        )
        for item in provider_diagnostics
    ]
