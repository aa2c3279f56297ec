"""terraform_remote_state: the root outputs of another state."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from madang._base.diagnostics import DiagnosticError, error, failure, suggestion
from madang._language.schema.model import AttributeSchema, BlockSchema
from madang._language.schema.objects import empty_object, written_type
from madang._language.values.conversion import convert
from madang._language.values.equality import raw_equal
from madang._language.values.json_codec import to_json
from madang._language.values.model import Null, Unknown, Value, is_wholly_known, mapping_items
from madang._language.values.paths import PathError
from madang._language.values.types import DYNAMIC, STRING, ObjectType
from madang._providers.protocol import ProviderDiagnostic
from madang._state.backends.context import BackendContext
from madang._state.backends.kinds import backend_schema, open_backend
from madang._state.backends.protocol import DEFAULT_WORKSPACE, Backend
from madang._state.borrowed_secrets import borrow_outputs
from madang._state.model import StateOutput
from madang._state.planned_states import PlannedState

SCHEMA = BlockSchema(
    {
        "backend": AttributeSchema(STRING, required=True, description="The kind of backend that holds the state."),
        "config": AttributeSchema(DYNAMIC, optional=True, description="Its settings, as in a backend block."),
        "defaults": AttributeSchema(DYNAMIC, optional=True, description="Values for outputs that the state lacks."),
        "outputs": AttributeSchema(DYNAMIC, computed=True, description="The root outputs of the state."),
        "workspace": AttributeSchema(STRING, optional=True, description="The workspace, if not the default."),
    }
)


def validate(config: dict[str, Value]) -> Iterator[ProviderDiagnostic]:
    for name in ("config", "defaults"):
        if not isinstance(config[name], Null | Unknown) and mapping_items(config[name]) is None:
            yield ProviderDiagnostic(error(f"Invalid {name} argument", "It must be an object."), (name,))
    if is_wholly_known(config["backend"]) and is_wholly_known(config["config"]):
        try:
            _settings(
                config["backend"] if isinstance(config["backend"], str) else "", mapping_items(config["config"]) or {}
            )
        except DiagnosticError as problem:
            yield from (ProviderDiagnostic(item, ("config",)) for item in problem.diagnostics)


def read(
    config: dict[str, Value], context: BackendContext, address: str, planned: PlannedState | None = None
) -> dict[str, Value]:
    """The data source's value. With `planned`, its outputs may be unknown."""
    defaults, later = mapping_items(config["defaults"]) or {}, planned.outputs if planned else {}
    if planned and not planned.only_adds:
        context.redactor.borrowed.sources.add(address)
        return config | {"outputs": defaults | later if isinstance(later, dict) else later}
    outputs = {name: output.value for name, output in read_outputs(config, context, address).items()}
    return config | {"outputs": (mapping_items(later) or {}) | defaults | outputs}


def planned_for(
    config: dict[str, Value], context: BackendContext, planned: Sequence[PlannedState]
) -> PlannedState | None:
    """The one among the planned states that the data source names."""
    if not planned:
        return None
    from madang._state.backends.state_address import ANY, state_address

    kind, workspace = str(config["backend"]), config["workspace"] if isinstance(config["workspace"], str) else ""
    settings = _settings(kind, mapping_items(config["config"]) or {})
    address = state_address(kind, settings, workspace or DEFAULT_WORKSPACE, context.folder, context.environment)
    found = address.likeliest((state.address, state) for state in planned if ANY not in state.address.key)
    if len(found) != 1:
        return None
    if found[0].address.service == address.service:
        return found[0]
    # That is another name for the same server only if it holds what the owner's state does.
    snapshot = open_backend(kind, settings, context).store(workspace or DEFAULT_WORKSPACE).read()
    outputs = {name: output.value for name, output in snapshot.state.outputs.items()} if snapshot else {}
    return found[0] if raw_equal(outputs, found[0].stored) else None


def read_outputs(config: dict[str, Value], context: BackendContext, address: str) -> Mapping[str, StateOutput]:
    """Read the root outputs of the other state. The run's redactor learns the sensitive ones as borrowed secrets."""
    workspace = config["workspace"] if isinstance(config["workspace"], str) else ""
    backend = open_remote_backend(str(config["backend"]), mapping_items(config["config"]) or {}, context)
    store = backend.store(workspace or DEFAULT_WORKSPACE)
    snapshot = store.read()
    if snapshot is None:
        raise failure("Unable to find remote state", f"There is no state at {store.name}. Has it been applied?")
    borrow_outputs(context.redactor, snapshot.state.outputs)
    context.redactor.borrowed.sources.add(address)
    return snapshot.state.outputs


def open_remote_backend(kind: str, settings: dict[str, Value], context: BackendContext) -> Backend:
    return open_backend(kind, _settings(kind, settings), context)


def _written_type(schema: BlockSchema) -> ObjectType:
    """The type of a backend's settings as written here: blocks are objects, which may leave out what is optional."""
    types = {name: written_type(item) for name, item in schema.attributes.items()}
    types |= {name: item.nesting.wrap(_written_type(item.block)) for name, item in schema.blocks.items()}
    return ObjectType(types, frozenset(types) - {name for name, item in schema.attributes.items() if item.required})


def _settings(kind: str, given: dict[str, Value]) -> Any:
    schema = backend_schema(kind)
    for name in sorted(given.keys() - schema.type.attributes.keys()):
        detail = f'The backend has no setting "{name}".{suggestion(name, schema.type.attributes)}'
        raise failure("Invalid config argument", detail)
    for name, attribute in schema.attributes.items():
        if attribute.required and (name not in given or isinstance(given[name], Null)):
            raise failure("Invalid config argument", f'The backend needs the setting "{name}".')
    try:
        return to_json(convert(empty_object(schema) | given, _written_type(schema)), schema.type)
    except PathError as problem:
        raise failure("Invalid config argument", f"The value does not fit: {problem}.") from None
