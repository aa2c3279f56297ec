"""Function calls: finding the function, expanding `...`, and placing its errors."""

from __future__ import annotations

from functools import partial

from madang._base.diagnostics import DiagnosticError, failure
from madang._language.eval.explanation import error_from_problems
from madang._language.eval.frame import Frame
from madang._language.eval.functions.definition import Function, FunctionError, Thunk
from madang._language.eval.scope import functions_not_allowed
from madang._language.hcl.expressions import Expression, FunctionCall
from madang._language.hcl.walk import CONVERT_NAMES, takes_type
from madang._language.values.marks import unmark, with_marks
from madang._language.values.model import UNKNOWN, Null, Unknown, Value, sequence_items
from madang._language.values.paths import PathError
from madang._language.values.types import DYNAMIC, ListType, SetType, TupleType


def call(node: FunctionCall, frame: Frame) -> Value:
    if frame.scope is None:
        return frame.record(functions_not_allowed(node.range), node)
    if takes_type(node):
        return _convert(node, frame)
    if node.name in CONVERT_NAMES:
        return frame.fail("Invalid function argument", "convert() takes two arguments: a value and a type.", node)
    try:
        function = frame.scope.function(node.name, node.name_range)
    except DiagnosticError as problem:
        return frame.record(problem, node)
    count = len(frame.problems)
    written = node.arguments[:-1] if node.expand_last else node.arguments
    expanded = _expand(node.arguments[-1], frame) if node.expand_last else []
    if expanded is None or len(frame.problems) > count:
        return UNKNOWN
    try:
        if function.lazy:
            thunks: list[Thunk] = [partial(_force, argument, frame) for argument in written]
            if expanded:
                thunks += [partial(_identity, value) for value in expanded]
            return function.call_lazy(thunks)
        arguments = [frame.value(argument) for argument in written]
        return function.call(arguments + expanded) if len(frame.problems) == count else UNKNOWN
    except FunctionError as problem:
        return _report(problem, node, function, frame)
    except DiagnosticError as problem:
        return frame.record(problem, node)


def _convert(node: FunctionCall, frame: Frame) -> Value:
    # A type's defaults are expressions, so its parser needs the evaluator.
    from madang._language.eval.constraints import parse_constraint

    try:
        return parse_constraint(node.arguments[1]).apply(frame.value(node.arguments[0]))
    except DiagnosticError as problem:
        return frame.record(problem, node)
    except PathError as problem:
        return frame.fail("Invalid function argument", f"convert() failed: {problem.reason}.", node.arguments[0])


def _identity(value: Value) -> Value:
    return value


def _force(argument: Expression, frame: Frame) -> Value | DiagnosticError:
    value, problems = frame.attempt(argument)
    return error_from_problems(problems) if problems else value


def _expand(argument: Expression, frame: Frame) -> list[Value] | None:
    """The arguments that `argument...` stands for. None if it is unknown or invalid."""
    value, marks = unmark(frame.value(argument))
    items = sequence_items(value)
    if items is not None:
        return [with_marks(item, marks) for item in items]
    if isinstance(value, Unknown) and (value.type is DYNAMIC or isinstance(value.type, ListType | SetType | TupleType)):
        return None
    need = "must not be null" if isinstance(value, Null) else "must be a list, set or tuple"
    frame.fail("Invalid expanding argument", f'The value before "..." {need}.', argument)
    return None


def _report(problem: FunctionError, node: FunctionCall, function: Function, frame: Frame) -> Value:
    reason = problem.reason.rstrip(".")
    if frame.secret:
        reason = "the reason is hidden because the loop goes through a sensitive or ephemeral value"
    position = problem.argument
    if position is None or not node.arguments:
        return frame.fail("Error in function call", f"{node.name}() failed: {reason}.", node)
    parameter = function.parameter_at(position)
    what = f'value for "{parameter.name}" in' if parameter else "call to"
    argument = node.arguments[min(position, len(node.arguments) - 1)]
    error = failure("Invalid function argument", f"Invalid {what} {node.name}(): {reason}.", argument.range)
    return frame.record(error, argument)
