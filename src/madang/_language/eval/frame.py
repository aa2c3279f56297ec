"""The state of one evaluation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import dataclass
from madang._language.eval.scope import Scope
from madang._language.hcl.expressions import Expression
from madang._language.values.conversion import convert
from madang._language.values.model import UNKNOWN, Value, is_null, type_of
from madang._language.values.paths import PathError
from madang._language.values.types import Type, describe_type

Rules: TypeAlias = Mapping[type, Callable[[Any, "Frame"], Value]]


@dataclass(frozen=True, slots=True)
class Problem:
    """An error that evaluation has recorded, with what is needed to explain it."""

    error: DiagnosticError
    expression: Expression  # whose references explain the error
    frame: Frame


class Frame:
    """The scope, loop variables and problems of one evaluation.

    A rule never raises: it records its problem and gives an unknown value of the best type it can.

    That type counts. An error in an untaken branch is dropped, but the branch still shapes the result.
    """

    __slots__ = ("item", "locals", "problems", "rules", "scope", "secret")

    def __init__(
        self,
        rules: Rules,
        scope: Scope | None,
        problems: list[Problem],
        locals_: dict[str, Value],
        secret: bool,
    ) -> None:
        self.rules = rules
        self.scope = scope
        self.problems = problems
        self.locals = locals_  # of the enclosing for expressions
        self.secret = secret  # whether they came out of a marked collection, though they carry no mark
        self.item: Value = UNKNOWN  # what the innermost splat is looking at

    def value(self, expression: Expression) -> Value:
        """Evaluate an expression, recording its problems."""
        return self.rules[type(expression)](expression, self)

    def attempt(self, expression: Expression) -> tuple[Value, list[Problem]]:
        """Evaluate, and hand the problems to the caller instead of recording them."""
        count = len(self.problems)
        value = self.rules[type(expression)](expression, self)
        found = self.problems[count:]
        del self.problems[count:]
        return value, found

    def child(self, locals_: dict[str, Value], secret: bool) -> Frame:
        """A frame with more loop variables."""
        return Frame(self.rules, self.scope, self.problems, self.locals | locals_, self.secret or secret)

    def record(self, error: DiagnosticError, expression: Expression) -> Value:
        """Record the error, and give the unknown value that takes the result's place."""
        # A traceback would keep the evaluation's frames alive, in a cycle that only the collector frees.
        self.problems.append(Problem(error.with_traceback(None), expression, self))
        return UNKNOWN

    def fail(self, summary: str, detail: str, expression: Expression) -> Value:
        return self.record(failure(summary, detail, expression.range), expression)

    def require(self, value: Value, type_: Type, summary: str, expression: Expression) -> Value | None:
        """The value as a primitive that is not null; or None, with the problem recorded."""
        if not is_null(value):
            try:
                return convert(value, type_)
            except PathError:
                pass
        self.fail(summary, f"A {describe_type(type_)} is needed here, but {_describe(value)}.", expression)
        return None


def _describe(value: Value) -> str:
    if is_null(value):
        return "the value is null"
    return f"this {describe_type(type_of(value))} cannot be converted to one"
