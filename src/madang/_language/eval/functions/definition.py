"""What a function is, and the one dispatcher that checks and prepares every call."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from madang._base.diagnostics import DiagnosticError
from madang._base.records import dataclass, replace
from madang._language.values.conversion import convert
from madang._language.values.marks import NO_MARKS, contains_marks, unmark, unmark_deep, with_marks
from madang._language.values.model import SCALAR_TYPES, UNKNOWN, Marked, Null, Unknown, Value, make_string
from madang._language.values.paths import PathError
from madang._language.values.types import DYNAMIC, Type, without_optional
from madang._language.values.unknowns import refine

Thunk = Callable[[], Value | DiagnosticError]  # the error is returned: most are dropped, and raising is slow


class FunctionError(Exception):
    """A call failed. `argument` is the position of the one at fault, counted from zero.

    `detail` is for text that may quote an argument: the dispatcher appends it to the reason only when
    no argument is marked.
    """

    def __init__(self, reason: str, argument: int | None = None, *, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.argument = argument
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Parameter:
    """A function's parameter, and how the dispatcher prepares its argument."""

    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False  # otherwise an unknown argument gives an unknown result, with no call
    allow_marked: bool = False  # otherwise marks come off at every depth and go on the result
    allow_dynamic: bool = True  # otherwise an argument of no type gives an unknown of no type
    lift_marks: bool = False  # with allow_marked: only the outermost marks come off and go on the result


@dataclass(frozen=True, slots=True)
class Function:
    """A function that expressions can call.

    `implementation` takes the converted arguments by position, and raises FunctionError.
    So does a callable `return_type`, which is asked only when an unknown argument prevents the call.
    """

    parameters: Sequence[Parameter]
    return_type: Type | Callable[..., Type]
    implementation: Callable[..., Value]
    variadic: Parameter | None = None
    never_null: bool = False  # refines an unknown result
    errors_are_public: bool = False  # they quote no argument, so they are shown even for a marked one
    lazy: bool = False

    def call(self, arguments: Sequence[Value]) -> Value:
        """Check and convert the arguments, call the implementation, and mark the result."""
        self._check_count(len(arguments))
        try:
            return self._dispatch(arguments)
        except FunctionError as error:
            if error.detail and not any(map(contains_marks, arguments)):
                raise FunctionError(f"{error.reason}: {error.detail}", error.argument) from None
            raise FunctionError(error.reason, error.argument) from None

    def call_lazy(self, thunks: Sequence[Thunk]) -> Value:
        """Call a function, such as `try`, that evaluates its own arguments."""
        self._check_count(len(thunks))
        return self.implementation(*thunks)

    def parameter_at(self, position: int) -> Parameter | None:
        return self.parameters[position] if position < len(self.parameters) else self.variadic

    def _check_count(self, given: int) -> None:
        wanted = len(self.parameters)
        if given < wanted:
            raise FunctionError(f'the argument "{self.parameters[given].name}" is missing')
        if given > wanted and self.variadic is None:
            raise FunctionError(f"too many arguments: it takes {wanted}, not {given}", wanted)

    def _dispatch(self, arguments: Sequence[Value]) -> Value:
        prepared: list[Value] = []
        marks = lifted = NO_MARKS
        unknown = untyped = False
        for position, argument in enumerate(arguments):
            parameter = self.parameter_at(position)
            assert parameter is not None
            if SCALAR_TYPES.get(type(argument)) is parameter.type:
                prepared.append(argument)
                continue
            try:
                argument = convert(argument, parameter.type)
            except PathError as error:
                raise FunctionError(str(error), position) from None
            if not parameter.allow_marked and contains_marks(argument):
                argument, found = unmark_deep(argument)
                marks |= found
            elif parameter.lift_marks and isinstance(argument, Marked):
                lifted |= argument.marks
                argument = argument.value
            bare = argument.value if isinstance(argument, Marked) else argument
            if isinstance(bare, (Null, Unknown)):
                if isinstance(bare, Null) and not parameter.allow_null and not untyped:
                    raise FunctionError("it must not be null", position)
                untyped |= bare.type is DYNAMIC and not parameter.allow_dynamic
                unknown |= isinstance(bare, Unknown) and not parameter.allow_unknown
            prepared.append(argument)

        if untyped:
            return with_marks(UNKNOWN, marks)
        try:
            result = self._unknown_result(prepared) if unknown else self.implementation(*prepared)
        except FunctionError as error:
            if self.errors_are_public or not any(map(contains_marks, arguments)):
                raise
            hidden = "the reason is hidden because an argument is sensitive or ephemeral"
            raise FunctionError(hidden, error.argument) from None
        if type(result) is str and not marks and not lifted:
            return make_string(result)
        result, own_marks = unmark(result)
        if isinstance(result, str):
            result = make_string(result)
        elif isinstance(result, Unknown) and self.never_null:
            result = refine(result.type, replace(result.refinement, not_null=True))
        # Terraform and OpenTofu leave lifted marks off a result that was unknown without a call.
        return with_marks(result, marks | own_marks | (NO_MARKS if unknown else lifted))

    def _unknown_result(self, arguments: list[Value]) -> Value:
        declared = self.return_type
        return Unknown(without_optional(declared(*arguments) if callable(declared) else declared))
