"""Turning the problems of an evaluation into diagnostics that show the values involved."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Final

from madang._base.diagnostics import Diagnostic, DiagnosticError
from madang._base.records import replace
from madang._language.eval.frame import Frame, Problem
from madang._language.eval.references import traversals
from madang._language.hcl.expressions import Expression
from madang._language.values.model import Mark, Marked, Null, Unknown, Value, mapping_items, sequence_items, type_of
from madang._language.values.numbers import format_number
from madang._language.values.types import DYNAMIC, describe_type

_MAX_TEXT: Final = 80
_MAX_REFERENCES: Final = 10


def error_from_problems(problems: Sequence[Problem]) -> DiagnosticError:
    """One error for the problems, whose diagnostics show the values of the references involved."""
    return LazyError(lambda: _diagnostics(problems))


def _describe(value: Value) -> str:
    """The predicate of a sentence about the value, which reveals nothing marked."""
    if isinstance(value, Marked):
        return "has a sensitive value" if Mark.SENSITIVE in value.marks else "has an ephemeral value"
    if isinstance(value, Null):
        return "is null"
    if isinstance(value, Unknown):
        type_ = "" if value.type is DYNAMIC else f"of type {describe_type(value.type)}, "
        return f"is {type_}known only after apply"
    if isinstance(value, bool):
        return f"is {json.dumps(value)}"
    if isinstance(value, str):
        return f"is {_shorten(json.dumps(value[: _MAX_TEXT + 1], ensure_ascii=False))}"
    if isinstance(value, int | Fraction | float):
        return f"is {_shorten(format_number(value))}"
    size = len(mapping_items(value) or sequence_items(value) or ())
    plural = "" if size == 1 else "s"
    if isinstance(value, dict):
        return f"is an object with {size} attribute{plural}"
    kind = "tuple" if isinstance(value, tuple) else describe_type(type_of(value))
    return f"is a {kind} with {size} element{plural}"


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "..."


def _diagnostics(problems: Sequence[Problem]) -> Iterator[Diagnostic]:
    """A diagnostic for each problem. A loop can repeat one for every element, so only the first is reported."""
    reported: set[Expression] = set()
    for problem in problems:
        if (expression := problem.expression) not in reported:
            reported.add(expression)
            values = values_in(expression, problem.frame)
            for diagnostic in problem.error.diagnostics:
                yield replace(diagnostic.located(expression.range), values=diagnostic.values or values)


def values_in(expression: Expression, frame: Frame) -> tuple[tuple[str, str], ...]:
    """Each reference in the expression, with a phrase that describes its value."""
    quiet = Frame(frame.rules, frame.scope, [], frame.locals, frame.secret)
    values: dict[str, str] = {}
    for traversal in traversals(expression)[:_MAX_REFERENCES]:
        if frame.secret and traversal.root in frame.locals:
            continue
        value, problems = quiet.attempt(traversal)
        # Where the reference itself is at fault, show the longest part of it that works.
        while problems and 0 < len(traversal.steps) <= _MAX_REFERENCES:
            where = traversal.range._replace(end=traversal.steps[-1].range.start)
            traversal = replace(traversal, steps=traversal.steps[:-1], range=where)
            value, problems = quiet.attempt(traversal)
        if not problems:
            values[traversal.range.text.strip()] = _describe(value)
    return tuple(sorted(values.items()))


class LazyError(DiagnosticError):
    """An error whose diagnostics are built only if someone reads them.

    `try` and untaken branches discard most errors, and a suggestion costs a scan of all keys.
    """

    __slots__ = ("_build",)

    def __init__(self, build: Callable[[], Iterable[Diagnostic]]) -> None:
        self._build = build

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:  # type: ignore[override]
        return tuple(self._build())
