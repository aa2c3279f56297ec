"""The built-in functions as `metadata functions -json` gives them."""

from __future__ import annotations

from pathlib import Path

from madang._lang.functions.definition import Function, Parameter
from madang._lang.functions.table import FunctionContext, FunctionTable
from madang._render.plain_forms import Json, present
from madang._values.types import DYNAMIC, type_to_json


def functions_json() -> Json:
    table, signatures = FunctionTable(FunctionContext(Path(), {})), {}
    for name in table.names():
        function = table.get(name)
        assert function is not None
        signatures[name] = signatures[f"core::{name}"] = _signature(function)
    return {"format_version": "1.0", "function_signatures": dict(sorted(signatures.items()))}


def _signature(function: Function) -> Json:
    return present(
        return_type=type_to_json(DYNAMIC if callable(function.return_type) else function.return_type),
        parameters=[_parameter(parameter) for parameter in function.parameters],
        variadic_parameter=function.variadic and _parameter(function.variadic),
    )


def _parameter(parameter: Parameter) -> Json:
    return present(name=parameter.name, is_nullable=parameter.allow_null, type=type_to_json(parameter.type))
