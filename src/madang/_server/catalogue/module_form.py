"""A module's variables as a form, and checking what a requester gives for them."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, NamedTuple

from madang._base.diagnostics import DiagnosticError, Range, suggestion
from madang._language.addresses import OPENTOFU_REGISTRY
from madang._language.config.inputs import final_value
from madang._language.config.model import Condition, Module, Variable
from madang._language.config.sources import ConfigSources
from madang._language.eval.evaluator import evaluate
from madang._language.eval.functions.definition import Function
from madang._language.eval.functions.table import FunctionContext, FunctionTable, group_of
from madang._language.hcl.expressions import Traversal
from madang._language.values.json_codec import format_json, implied_value, parse_json, to_json
from madang._language.values.marks import unmark_deep
from madang._language.values.model import UNKNOWN, Value, is_null, type_of
from madang._language.values.paths import PathError
from madang._language.values.types import BOOL, NUMBER, STRING, ListType, MapType, SetType, describe_type
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings

# The server checks a form in its own process, so no function here may read a file or work for long.
_QUICK_GROUPS: Final = ("control", "formatting", "lists", "maps", "network", "numeric", "queries", "regexes", "strings")
_QUICK: Final = ("jsondecode", "jsonencode", "setintersection", "setsubtract", "setunion", "timeadd", "timecmp")
_SLOW: Final = ("indent",)


class FormField(NamedTuple):
    name: str
    type: str
    control: str  # text, number, switch, lines, pairs or json
    description: str
    is_required: bool
    is_secret: bool
    default: Any  # None also for a secret's
    rules: list[str]  # the messages of its validations, where they are plain text

    @property
    def default_text(self) -> str:
        if self.default is None:
            return ""
        if self.control == "lines":
            return "\n".join(map(_as_text, self.default))
        if self.control == "pairs":
            return "\n".join(f"{key} = {_as_text(item)}" for key, item in self.default.items())
        return format_json(self.default, 2) if self.control == "json" else _as_text(self.default)


def _as_text(item: Any) -> str:
    return item if isinstance(item, str) else format_json(item)


@lru_cache(maxsize=64)
def module_in(files: str) -> Module:
    """`files` is JSON, with each file's text by its name. They are parsed, and nothing in them is run."""
    context = OperationContext(OperationSettings(folder=Path("/"), launch_folder=Path("/"), environment={}))
    sources = ConfigSources(OPENTOFU_REGISTRY, {"": "."}, {".": json.loads(files)})
    return Configuration.of_sources(context, sources, {}, quiet=True).root.module


class _LeftToPlan(Exception):
    """A validation needs more than the form has. It is no DiagnosticError, which `can` would swallow."""


class _FormScope:
    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values, self._functions = dict(values), FunctionTable(FunctionContext(Path("/"), {}, pure_only=True))

    def resolve(self, traversal: Traversal) -> tuple[Value, int]:
        if traversal.root != "var":
            raise _LeftToPlan
        return self._values, 0

    def function(self, name: str, where: Range) -> Function:
        is_quick = name in _QUICK or (group_of(name) in _QUICK_GROUPS and name not in _SLOW)
        if not is_quick or (found := self._functions.get(name)) is None:
            raise _LeftToPlan
        return found


class ModuleForm:
    """`preset` names the variables that the offer sets itself, and that a requester neither sees nor gives."""

    def __init__(self, files: str, preset: Collection[str]) -> None:
        self._declared = module_in(files).variables
        self.variables = {name: variable for name, variable in self._declared.items() if name not in preset}
        self.fields = list(map(_field, self.variables.values()))

    def read(self, texts: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
        """What was typed as JSON data, and what is wrong with it. An empty field takes its default."""
        given, problems = {}, {}
        for field in self.fields:
            text = texts.get(field.name, "")
            if text.strip() and text != field.default_text:
                try:
                    given[field.name] = _typed(field, text)
                except ValueError as problem:
                    problems[field.name] = str(problem)
        return given, problems

    def check(self, given: Mapping[str, Any]) -> tuple[dict[str, Value], dict[str, str]]:
        """The given values in their variables' types, and a message for each variable that is wrong."""
        problems = {
            name: f"The module takes no such variable.{suggestion(name, self.variables)}"
            for name in given.keys() - self.variables.keys()
        }
        values: dict[str, Value] = dict.fromkeys(self._declared, UNKNOWN)
        for name, variable in self.variables.items():
            try:
                values[name] = _value(variable, given)
            except ValueError as problem:
                problems[name] = str(problem)
        scope = _FormScope(values)
        for name, variable in self.variables.items():
            if name not in problems and (
                said := list(filter(None, (_failure(it, scope) for it in variable.validations)))
            ):
                problems[name] = " ".join(said)
        return {name: unmark_deep(values[name])[0] for name in given if name not in problems}, problems


def _field(variable: Variable) -> FormField:
    type_, simple = variable.constraint.type, (STRING, NUMBER, BOOL)
    if type_ in simple or not variable.typed:
        control = "number" if type_ is NUMBER else "switch" if type_ is BOOL else "text"
    elif isinstance(type_, ListType | SetType | MapType) and type_.element in simple:
        control = "pairs" if isinstance(type_, MapType) else "lines"
    else:
        control = "json"
    default = variable.default
    data = None if default is None or variable.is_secret else to_json(default, type_of(default))
    if control == "text" and not isinstance(data, str | None):
        control = "json"
    rules = list(filter(None, (_message(item, _FormScope({})) for item in variable.validations)))
    is_required = default is None
    return FormField(
        variable.name, describe_type(type_), control, variable.description, is_required, variable.is_secret, data, rules
    )


def _typed(field: FormField, text: str) -> Any:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if field.control == "json":
        try:
            return parse_json(text)
        except ValueError:
            raise ValueError("This is not valid JSON.") from None
    if field.control == "pairs":
        pairs = [line.partition("=") for line in lines]
        found = {key.strip(): item.strip() for key, equals, item in pairs if equals and key.strip()}
        if len(found) < len(pairs):
            raise ValueError("Write NAME = VALUE on each line, and each name once.")
        return found
    return lines if field.control == "lines" else text if field.is_secret else text.strip()


def _value(variable: Variable, given: Mapping[str, Any]) -> Value:
    value = implied_value(given[variable.name]) if variable.name in given else None
    if variable.default is None and (value is None or (is_null(value) and not variable.nullable)):
        raise ValueError("This is required.")
    try:
        if value is not None:
            variable.constraint.apply(value)
    except PathError as problem:
        raise ValueError(f"This does not fit: {problem.reason if variable.is_secret else problem}.") from None
    final = final_value(variable, value, None)
    try:
        to_json(plain := unmark_deep(final)[0], type_of(plain))
    except PathError:
        raise ValueError("This does not fit: a number must be finite.") from None
    return final


def _failure(condition: Condition, scope: _FormScope) -> str | None:
    with suppress(_LeftToPlan, DiagnosticError):  # The plan checks each again.
        if unmark_deep(evaluate(condition.test, scope))[0] is False:
            return _message(condition, scope) or "This does not pass the module's validation."
    return None


def _message(condition: Condition, scope: _FormScope) -> str | None:
    """None also if it would quote a secret, as it is then marked."""
    with suppress(_LeftToPlan, DiagnosticError):
        if isinstance(text := evaluate(condition.message, scope), str):
            return text.strip()
    return None
