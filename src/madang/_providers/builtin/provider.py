"""The built-in provider behind the Provider protocol. It keeps no state, so it is its own factory."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property

from madang._base.diagnostics import error, failure
from madang._base.records import replace
from madang._language.addresses import Mode, ProviderSource
from madang._language.config.model import ModuleTree
from madang._language.eval.functions.definition import FunctionError
from madang._language.schema.model import BlockSchema, FunctionSchema, ParameterSchema, ProviderSchema, ResourceSchema
from madang._language.schema.objects import empty_object
from madang._language.values.model import NULL, Null, Value, mapping_items
from madang._language.values.redaction import Redactor
from madang._language.values.types import DYNAMIC, STRING
from madang._providers.builtin import data, remote_state
from madang._providers.protocol import (
    Answer,
    FunctionResult,
    Provider,
    ProviderDiagnostic,
    ProviderDiagnostics,
    RemoteObject,
    StoredObject,
)
from madang._state.backends.context import BackendContext
from madang._state.planned_states import PlannedState

_SCHEMA = ProviderSchema(
    data_sources={"terraform_remote_state": ResourceSchema(remote_state.SCHEMA)},
    functions={
        "decode_tfvars": FunctionSchema((ParameterSchema("content", STRING),), None, DYNAMIC, "Read a .tfvars text."),
        "encode_tfvars": FunctionSchema(
            (ParameterSchema("input", DYNAMIC, True),), None, STRING, "Write a .tfvars text."
        ),
        "encode_expr": FunctionSchema((ParameterSchema("input", DYNAMIC, True),), None, STRING, "Write an expression."),
    },
    moves_state=True,
)


class BuiltinProvider(Provider):
    """The provider terraform.io/builtin/terraform."""

    def __init__(
        self,
        context_of: Callable[[str], BackendContext],
        redactor: Redactor,
        root: ModuleTree,
        planned: Sequence[PlannedState] = (),
    ) -> None:
        self.given_planned: dict[str, PlannedState] = {}  # by the address of the data source that got it
        self._planned = planned
        self._root = root
        self._context_of = context_of
        self._redactor = redactor

    @cached_property
    def _data(self) -> BlockSchema:
        return data.schema_for(self._root)

    async def schema(self) -> ProviderSchema:
        return replace(_SCHEMA, resources={"terraform_data": ResourceSchema(self._data)})

    def create(self) -> BuiltinProvider:
        return self

    async def validate(self, mode: Mode, type_name: str, config: Value) -> ProviderDiagnostics:
        assert isinstance(config, dict)
        self._redactor.learn_settings(mapping_items(config.get("config", NULL)) or {})
        found = [
            ProviderDiagnostic(error("Invalid argument", f'"{name}" is computed, and cannot be set.'), (name,))
            for name, attribute in (remote_state.SCHEMA if mode is Mode.DATA else self._data).attributes.items()
            if attribute.computed and not isinstance(config[name], Null)
        ]
        return [*found, *(remote_state.validate(config) if mode is Mode.DATA else ())]

    async def upgrade(self, type_name: str, stored: StoredObject) -> Answer:
        return Answer(RemoteObject(data.decode(stored.json or b"null", self._data.type), stored.private))

    async def read(self, type_name: str, current: RemoteObject, meta: Value | None) -> Answer:
        return Answer(current)

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value, meta: Value | None
    ) -> Answer:
        return data.plan(prior.value, proposed)

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value, meta: Value | None
    ) -> Answer:
        return Answer(RemoteObject(data.apply(planned.value, config)))

    async def read_data(self, type_name: str, config: Value, meta: Value | None) -> Answer:
        assert isinstance(config, dict)
        address = str(meta)
        context = self._context_of(address)
        if planned := await asyncio.to_thread(remote_state.planned_for, config, context, self._planned):
            self.given_planned[address] = planned
        return Answer(RemoteObject(await asyncio.to_thread(remote_state.read, config, context, address, planned)))

    async def import_object(
        self, type_name: str, id_: str | None, identity: Value | None
    ) -> tuple[Sequence[tuple[str, RemoteObject]], ProviderDiagnostics]:
        return [(type_name, RemoteObject(empty_object(self._data) | {"id": id_ or ""}))], ()

    async def move(self, source: ProviderSource, source_type: str, stored: StoredObject, type_name: str) -> Answer:
        if source_type != "null_resource" or stored.json is None:
            raise failure("Unsupported move", f"Only a null_resource can become a {type_name}.")
        return Answer(RemoteObject(data.from_null_resource(stored.json, self._data)))

    def call_function(self, name: str, arguments: Sequence[Value]) -> FunctionResult:
        from madang._language.eval.functions import tfvars

        try:
            return FunctionResult(getattr(tfvars, name)(*arguments))
        except FunctionError as problem:
            return FunctionResult(NULL, ": ".join(filter(None, (problem.reason, problem.detail))), problem.argument)

    async def validate_config(self, config: Value) -> ProviderDiagnostics:
        return ()

    async def configure(self, config: Value) -> ProviderDiagnostics:
        return ()

    def prestart(self) -> None:
        pass

    async def ready(self) -> None:
        pass

    async def stop(self) -> None:
        pass

    async def close(self) -> None:
        pass
