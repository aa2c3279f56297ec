"""Values for input variables: where the root module's come from, and how any is made final."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import TypeAlias

from madang._base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    Source,
    error,
    failure,
    suggestion,
)
from madang._base.records import dataclass, field
from madang._language.config.model import Variable
from madang._language.eval.evaluator import evaluate
from madang._language.hcl.files import parse_expression, parse_file, parse_json_file, read_source
from madang._language.values.marks import EPHEMERAL, SENSITIVE, contains_marks, has_mark, with_marks
from madang._language.values.model import UNKNOWN, Mark, Unknown, Value, is_null, make_string
from madang._language.values.paths import PathError
from madang._language.values.redaction import without_quotations
from madang._language.values.types import BOOL, NUMBER, STRING

_FIXED_FILES = ("terraform.tfvars", "terraform.tfvars.json")
_WORD = re.compile(r"[\w-]+")
_ASSIGNED = re.compile(r'^(?:[ \t]*")?([\w-]+)"?[ \t]*[=:]', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Assignment:
    """A value for one variable: text as typed after -var, or with `parsed` a ready value."""

    name: str
    value: Value = field(repr=False)
    parsed: bool = False


@dataclass(frozen=True, slots=True)
class VariableFile:
    """A file of variables, as named after -var-file."""

    path: str
    is_implied: bool = False  # read as terraform.tfvars is, so that a saved plan need not agree with it


InputSource: TypeAlias = Assignment | VariableFile


class InputKind(Enum):
    """How a value was given."""

    ENVIRONMENT = auto()  # in TF_VAR_*, as a unit's inputs are
    EXPLICIT = auto()  # by -var, -var-file or a program
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class Input:
    """The value given for a root module's variable, and where it came from."""

    value: Value = field(repr=False)
    origin: str  # for messages: "-var", "TF_VAR_x" or a file's name
    where: Range | None = None
    kind: InputKind = InputKind.OTHER
    parse_error: DiagnosticError | None = None  # to be raised by whoever needs the value


def gather_inputs(
    variables: Mapping[str, Variable],
    sources: Sequence[InputSource],
    folder: Path,
    environment: Mapping[str, str],
    diagnostics: Diagnostics,
    pending: Mapping[str, Value] | None = None,
    *,
    keep_parse_errors: bool = False,
) -> dict[str, Input]:
    """The winning value of each variable that has one: the environment, files by convention, `sources`.

    `pending` has the values that would be in the environment, if they were known yet.
    """
    # Text is parsed only once it has won, so that a value that is overridden cannot fail the run.
    texts = {
        name: (environment[key], key, InputKind.ENVIRONMENT)
        for name in variables
        if (key := f"TF_VAR_{name}") in environment
    }
    inputs = {
        name: Input(
            Unknown(STRING) if _takes_text(variables[name]) else value, f"TF_VAR_{name}", kind=InputKind.ENVIRONMENT
        )
        for name, value in (pending or {}).items()
        if name in variables
    }
    problems = Diagnostics()
    automatic = [VariableFile(name, is_implied=True) for name in automatic_files(folder)]
    for source in [*automatic, *sources]:
        with problems.collecting():
            if isinstance(source, VariableFile):
                found = dict(_read_file(source.path, folder, variables, not source.is_implied, diagnostics))
            elif source.name not in variables:
                raise DiagnosticError(_undeclared(source.name, variables, Severity.ERROR, None))
            elif source.parsed:
                found = {source.name: Input(source.value, "the variables given", kind=InputKind.EXPLICIT)}
            else:
                texts[source.name], found = (str(source.value), "-var", InputKind.EXPLICIT), {}
            inputs |= found
            texts = {name: text for name, text in texts.items() if name not in found}
    for name, (text, origin, kind) in texts.items():
        try:
            inputs[name] = Input(parse_input(variables[name], text, origin), origin, kind=kind)
        except DiagnosticError as problem:
            inputs[name] = Input(UNKNOWN, origin, kind=kind, parse_error=problem)
            problems.add(*(() if keep_parse_errors else problem.diagnostics))
    problems.raise_errors()
    return inputs


def automatic_files(folder: Path) -> list[str]:
    """The variable files that are read without being named, from lowest to highest precedence."""
    fixed = [name for name in _FIXED_FILES if (folder / name).exists()]
    names = os.listdir(folder) if folder.is_dir() else ()
    return fixed + sorted(name for name in names if is_automatic(name) and name not in _FIXED_FILES)


def is_automatic(name: str) -> bool:
    return name in _FIXED_FILES or name.endswith((".auto.tfvars", ".auto.tfvars.json"))


def parse_input(variable: Variable, text: str, origin: str) -> Value:
    """Read a value given as text. That is the value itself for a simple or undeclared type, or else an expression."""
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise failure("Invalid variable value", f"The value of var.{variable.name} from {origin} is not UTF-8 text.")
    if _takes_text(variable):
        return make_string(text)
    try:
        return evaluate(parse_expression(Source(f"<value of var.{variable.name} from {origin}>", text)), None)
    except DiagnosticError as problem:
        raise DiagnosticError(*_without_secrets(problem.diagnostics, [variable])) from None


def _takes_text(variable: Variable) -> bool:
    return not variable.typed or variable.constraint.type in (STRING, NUMBER, BOOL)


def _read_file(
    path: str, folder: Path, variables: Mapping[str, Variable], explicit: bool, diagnostics: Diagnostics
) -> Iterator[tuple[str, Input]]:
    try:
        source = read_source(folder / path, path)
        # A name such as a pipe's does not tell the syntax, and no native file starts with a brace.
        is_json = not path.endswith(".tfvars") and source.text.lstrip().startswith("{")
        attributes = (parse_json_file(source) if is_json else parse_file(source)).attributes()
    except DiagnosticError as problem:
        raise DiagnosticError(*_without_secrets(problem.diagnostics, variables.values())) from None
    for name, attribute in attributes.items():
        if name not in variables:
            diagnostics.add(_undeclared(name, variables, Severity.WARNING, attribute.name_range))
            continue
        try:
            value = evaluate(attribute.expression, None)
        except DiagnosticError as problem:
            raise DiagnosticError(*_without_secrets(problem.diagnostics, [variables[name]])) from None
        yield name, Input(value, path, attribute.expression.range, InputKind.EXPLICIT if explicit else InputKind.OTHER)


def _without_secrets(found: Iterable[Diagnostic], variables: Collection[Variable]) -> list[Diagnostic]:
    return [without_quotations(item) if _may_reveal(item.subject, variables) else item for item in found]


def _may_reveal(where: Range | None, variables: Collection[Variable]) -> bool:
    """Whether the lines at a mistake could be part of the value of a secret variable."""
    secret = {variable.name for variable in variables if variable.is_secret}
    if where is None or len(secret) in (0, len(variables)):
        return bool(secret)
    text, declared = where.source.text, {variable.name for variable in variables}
    start, end = text.rfind("\n", 0, where.start) + 1, text.find("\n", where.end)
    here = [name for name in _WORD.findall(text, start, len(text) if end < 0 else end) if name in declared]
    before = [name for name in _ASSIGNED.findall(text, 0, start) if name in declared]
    starts_here = (match := _ASSIGNED.match(text, start)) is not None and match[1] in declared
    return not secret.isdisjoint(here + ([] if starts_here else before[-1:]))


def _undeclared(name: str, variables: Iterable[str], severity: Severity, where: Range | None) -> Diagnostic:
    # After a slip such as NAME:VALUE, what stands before the first equals sign is most of the value.
    named = f'"{name}"' if _WORD.fullmatch(name) else "of that name. Write NAME=VALUE"
    detail = f"The root module declares no variable {named}.{suggestion(name, variables)}"
    # Nothing says whether the value beside the name is a secret.
    return Diagnostic(severity, "Value for an undeclared variable", detail, where, show_excerpt=False)


def final_value(variable: Variable, given: Value | None, where: Range | None, origin: str = "") -> Value:
    """What var.NAME holds: the given value or the default, converted and marked."""
    if given is not None and is_null(given) and not variable.nullable:
        if variable.default is None:
            raise _unsuitable(variable, "it is null, and the variable has nullable = false", where, origin)
        given = None
    if given is None:
        if variable.default is None:
            detail = (
                f"var.{variable.name} has no default. Set it with -var, in a .tfvars file or as TF_VAR_{variable.name}."
            )
            raise failure("No value for a required variable", detail, where or variable.range)
        return marked_as_declared(variable, variable.default)
    if not variable.ephemeral and has_mark(given, Mark.EPHEMERAL):
        raise _unsuitable(variable, "it is ephemeral, and the variable is not declared so", where, origin)
    try:
        return marked_as_declared(variable, variable.constraint.apply(given))
    except PathError as problem:
        # A path can hold the keys of a map.
        secret = variable.is_secret or contains_marks(given)
        raise _unsuitable(variable, problem.reason if secret else str(problem), where, origin) from None


def marked_as_declared(variable: Variable, value: Value) -> Value:
    value = with_marks(value, SENSITIVE) if variable.sensitive else value
    return with_marks(value, EPHEMERAL) if variable.ephemeral else value


def _unsuitable(variable: Variable, reason: str, where: Range | None, origin: str) -> DiagnosticError:
    source = f" from {origin}" if origin else ""
    detail = f"The value{source} does not fit var.{variable.name}, declared at {variable.range}: {reason}."
    hidden = where is not None and variable.is_secret
    found = error("Invalid variable value", detail, where or variable.range)
    return DiagnosticError(found.without_excerpt() if hidden else found)
