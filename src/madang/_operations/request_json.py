"""A request as JSON, to send to another process. It holds the environment and the variables, secrets included.

Each part that JSON has no form for is an object with one field, whose name says what it is.
"""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, Final, get_args

from madang._base.diagnostics import failure
from madang._language.addresses import InstanceAddress, Mode, ResourceName, Target
from madang._language.config.deprecations import Deprecations
from madang._language.config.inputs import Assignment, VariableFile
from madang._language.eval.target_patterns import NamePattern, TargetPattern
from madang._language.values.paths import PathError
from madang._operations.requests import BackendOptions, Locking, OperationSettings, Request, UnitSettings
from madang._plans.model import Plan, PlanMode, PlanOptions, PresumedInputs, StateLocation
from madang._plans.plan_file import decode_plan, decode_value, encode_plan, encode_value
from madang._policy.settings import PolicySettings
from madang._state.backends.context import StatePaths
from madang._state.backends.state_address import StateAddress
from madang._state.planned_states import KnownStates, PlannedState

REQUEST_FORMAT: Final = 1
_CLASSES: Final[dict[str, Any]] = {
    kind.__name__: kind
    for kind in (
        *get_args(Request),
        *(OperationSettings, UnitSettings, Locking, StatePaths, StateLocation, PolicySettings, BackendOptions),
        *(Assignment, VariableFile, PresumedInputs, PlanOptions, Target, InstanceAddress, ResourceName),
        *(KnownStates, PlannedState, StateAddress),
        *(TargetPattern, NamePattern),
        *(Deprecations, PlanMode, Mode),
    )
}


def request_to_json(request: Request) -> str:
    return json.dumps({"format": REQUEST_FORMAT, "request": _encode(request)})


def request_from_json(text: str) -> Request:
    try:
        document = json.loads(text)
        if document["format"] != REQUEST_FORMAT:
            raise failure("Unreadable request", f"It has format {document['format']}, which needs another madang.")
        if isinstance(request := _decode(document["request"]), Request):
            return request
    except (ValueError, LookupError, TypeError, AttributeError, PathError):
        pass
    raise failure("Unreadable request", "It is damaged.")


def _encode(item: Any) -> Any:
    name = type(item).__name__
    if name in _CLASSES:
        if isinstance(item, Enum):
            return {name: item.value}
        return {
            name: {field: _encode(getattr(item, field)) for field in getattr(item, "_fields", ()) or item.__fields__}
        }
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, Mapping):
        return {"dict": {key: _encode(inner) for key, inner in item.items()}}
    if isinstance(item, list | tuple | frozenset):
        return {name: [_encode(inner) for inner in item]}
    if isinstance(item, Path):
        return {"path": str(item)}
    if isinstance(item, Plan):
        return {"plan": b64encode(encode_plan(item)).decode()}
    return {"value": encode_value(item)}


def _decode(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    ((name, content),) = data.items()
    match name:
        case "dict":
            return {key: _decode(inner) for key, inner in content.items()}
        case "list" | "tuple" | "frozenset":
            return {"list": list, "tuple": tuple, "frozenset": frozenset}[name](map(_decode, content))
        case "path":
            return Path(content)
        case "plan":
            return decode_plan(b64decode(content), "The request's plan")
        case "value":
            return decode_value(content)
    kind = _CLASSES[name]
    return kind(content) if issubclass(kind, Enum) else kind(**{key: _decode(inner) for key, inner in content.items()})
