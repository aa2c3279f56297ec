"""What a caller lends an operation: all that cannot be sent to another process."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeAlias

from madang._base.diagnostics import Diagnostics
from madang._base.log import to_standard_error
from madang._base.records import dataclass, field
from madang._engine.walk.events import Event
from madang._language.addresses import InstanceAddress
from madang._language.values.redaction import Redactor
from madang._operations.cancellation import Cancellation
from madang._operations.provider_budget import ProviderBudget
from madang._operations.requests import OperationSettings, Request
from madang._operations.results import Milestone
from madang._plans.model import Plan, PlanWithSchemas
from madang._state.backends.protocol import StateStore

if TYPE_CHECKING:
    from madang._engine.walk.timings import Timings

OperationEvent: TypeAlias = Event | Milestone
# Makes the Terragrunt unit in a folder ready, and calls a function with the settings that a command there would have.
InUnit: TypeAlias = Callable[[OperationSettings, "Services", Callable[[OperationSettings], None]], None]


class Prompts(Protocol):
    def ask(self, question: str, description: str, *, secret: bool = False) -> str:
        """Put a question to the user. Raises DiagnosticError if no answer can be had."""


class Approver(Protocol):
    def approves(self, plan: Plan) -> bool:
        """Whether to apply a plan, of any round, that has just been made."""

    def acknowledges(self, address: InstanceAddress) -> bool | None:
        """Whether a pending create made nothing. False declines the plan; None leaves the apply to refuse it."""


class AutoApprover:
    def approves(self, plan: Plan) -> bool:
        return True

    def acknowledges(self, address: InstanceAddress) -> bool | None:
        return None


def ignore(*_: object) -> None:
    """The listener of a caller that wants no events."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Services:
    """The listener, the prompts, the approver and the cancellation token of one operation."""

    emit: Callable[[OperationEvent], None] = ignore
    prompts: Prompts | None = None  # None where nobody can be asked
    approver: Approver = AutoApprover()
    cancellation: Cancellation = field(default_factory=Cancellation)
    # Warnings, and the errors of work that went on after them, as they are found.
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    redactor: Redactor = field(default_factory=Redactor)
    show_log: Callable[[str], None] = to_standard_error
    timings: Timings | None = None  # lent by `perform` itself, if they are asked for
    budget: ProviderBudget | None = None
    # Sees each plan first, with the state that it is for, and raises DiagnosticError to refuse it.
    check_plan: Callable[[PlanWithSchemas, StateStore], None] = ignore
    failed_attempts: set[str] = field(default_factory=set)  # this command's applies that left pending creates, by id
    in_unit: InUnit | None = None  # None where no other unit can be opened
    # Has the last word on a unit's request, after all flags.
    amend_request: Callable[[Request], Request] | None = None
