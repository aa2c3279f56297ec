"""Functions on errors, marks and types: try, sensitive, tolist and their kin."""

from __future__ import annotations

from functools import partial

from madang._base.diagnostics import DiagnosticError
from madang._base.records import replace
from madang._language.eval.functions.declaration import FunctionGroup, converted, param
from madang._language.eval.functions.definition import FunctionError, Thunk
from madang._language.values.marks import EPHEMERAL, SENSITIVE, unmark, with_marks
from madang._language.values.model import (
    UNKNOWN,
    ListValue,
    MapValue,
    Null,
    Unknown,
    Value,
    is_known,
    is_wholly_known,
    type_of,
)
from madang._language.values.types import BOOL, DYNAMIC, NUMBER, STRING, ListType, MapType, SetType, Type

FUNCTIONS = FunctionGroup()
_ANYTHING = param("value", null=True, unknown=True, untyped=True, marks="none")


@FUNCTIONS.define("try", param("expression"), variadic=param("fallbacks"), returns=DYNAMIC, lazy=True)
def _try(*thunks: Thunk) -> Value:
    failures: list[DiagnosticError] = []
    for thunk in thunks:
        value = thunk()
        if not isinstance(value, DiagnosticError):
            # It might still fail once everything in it is known.
            return value if is_wholly_known(value) else UNKNOWN
        failures.append(value)
    raise FunctionError("every expression failed:" + "".join(f"\n- {problem}" for problem in failures))


@FUNCTIONS.define("can", param("expression"), returns=BOOL, lazy=True)
def _can(thunk: Thunk) -> Value:
    value = thunk()
    return False if isinstance(value, DiagnosticError) else is_wholly_known(value) or Unknown(BOOL)


@FUNCTIONS.define("sensitive", _ANYTHING, returns=type_of, never_null=False)
def _sensitive(value: Value) -> Value:
    return with_marks(value, SENSITIVE)


@FUNCTIONS.define("nonsensitive", _ANYTHING, returns=type_of, never_null=False)
def _nonsensitive(value: Value) -> Value:
    value, marks = unmark(value)
    return with_marks(value, marks - SENSITIVE)


@FUNCTIONS.define("issensitive", _ANYTHING, returns=BOOL)
def _issensitive(value: Value) -> Value:
    return unmark(value)[1] >= SENSITIVE if is_known(value) else Unknown(BOOL)


@FUNCTIONS.define("ephemeralasnull", _ANYTHING, returns=type_of, never_null=False)
def _ephemeralasnull(value: Value) -> Value:
    value, marks = unmark(value)
    if isinstance(value, Unknown):
        value = Unknown(value.type)
    elif marks >= EPHEMERAL:
        value = Null(type_of(value))
    elif isinstance(value, dict):
        value = {name: _ephemeralasnull(item) for name, item in value.items()}
    elif isinstance(value, tuple):
        value = tuple(map(_ephemeralasnull, value))
    elif isinstance(value, MapValue):
        value = MapValue(value.element_type, {key: _ephemeralasnull(x) for key, x in value.items.items()})
    elif isinstance(value, ListValue):
        value = ListValue(value.element_type, tuple(map(_ephemeralasnull, value.items)))
    return with_marks(value, marks - EPHEMERAL)


def _convert_to(target: Type, value: Value) -> Value:
    return converted(value, target, 0)


def _checked_target(target: Type, unknown: Value) -> Type:
    converted(unknown, target, 0)
    return target


_TARGETS: dict[str, Type] = {
    "tobool": BOOL,
    "tonumber": NUMBER,
    "tostring": STRING,
    "tolist": ListType(DYNAMIC),
    "tomap": MapType(DYNAMIC),
    "toset": SetType(DYNAMIC),
}
for _name, _target in _TARGETS.items():
    FUNCTIONS.define(
        _name,
        replace(_ANYTHING, allow_unknown=False),
        returns=partial(_checked_target, _target),
        never_null=False,
    )(partial(_convert_to, _target))
