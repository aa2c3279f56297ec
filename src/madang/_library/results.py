"""What the library's calls return, and tell a callback."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from madang._base.diagnostics import DiagnosticError
from madang._engine.walk import events
from madang._language.config.inputs import InputSource
from madang._language.values.json_codec import format_json
from madang._library.errors import Diagnostic, Error, public
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.saved_plans import save_plan
from madang._operations.services import OperationEvent
from madang._plans.model import PlanWithSchemas
from madang._plans.policy_results import PolicyResult
from madang._policy.views import objects
from madang._policy.views.objects import Change, Resource
from madang._policy.views.plan_view import PlanView
from madang._render.json.plan import plan_json
from madang._render.style import Style
from madang._render.text.plan import render_plan
from madang._render.text.progress import progress_line


class Plan(objects.Plan):
    """What an apply would do. Editing it changes nothing of that."""

    def __init__(self, planned: PlanWithSchemas, context: OperationContext) -> None:
        """Private: plans come from `Project.plan` and `Project.load_plan`."""
        super().__init__(**PlanView(planned).arguments())
        self.has_changes: bool = planned.plan.has_changes
        self.policies: list[PolicyResult] = list(planned.plan.policies)
        self.deferred: list[str] = [item.address for item in planned.plan.round.deferred]
        self.pending_creates: list[str] = [str(item.address) for item in planned.plan.prior.pending_creates]
        self.likely_moves: dict[str, str] = {str(old): str(new) for old, new in planned.plan.likely_moves.pairs}
        self.warnings: list[Diagnostic] = public(
            (item for item in context.diagnostics if not item.is_error), context.services.redactor
        )
        self._planned = planned
        self._context = context

    def __str__(self) -> str:
        """The plan as `madang show` prints it."""
        return render_plan(self._planned.plan, self._planned.schemas, Style()).strip("\n")

    def to_json(self) -> str:
        """The plan as `madang show -json` prints it, sensitive values included."""
        return format_json(plan_json(self._planned.plan, self._planned.root, self._planned.schemas))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan to a file, for `Project.load_plan` or `madang apply`."""
        try:
            save_plan(Configuration.of_folder(self._context).storage, self._planned.plan, os.path.abspath(path))
        except DiagnosticError as problem:
            raise Error(public(problem.diagnostics, self._context.services.redactor)) from None

    def _ephemeral_sources(self) -> Sequence[InputSource]:
        """The variables to give the apply.

        A plan does not hold the values of ephemeral variables, so they are given again.
        """
        return self._context.settings.input_sources if self._planned.plan.ephemeral_variables else ()


@dataclass(frozen=True, slots=True)
class ApplyResult:
    """What an apply did. `changes` are as they were planned, over all rounds."""

    outputs: dict[str, Any]
    changes: list[Change] = field(repr=False)
    policies: list[PolicyResult] = field(repr=False)
    warnings: list[Diagnostic] = field(repr=False)


@dataclass(frozen=True, slots=True)
class State:
    """A stored state. `resources` is by address, and has data sources too."""

    resources: dict[str, Resource]
    outputs: dict[str, Any]
    serial: int
    lineage: str


@dataclass(frozen=True, slots=True)
class FoundObject:
    """An existing object that the list block at `address` has found. `values` is None unless it was fetched whole."""

    address: str
    name: str
    identity: dict[str, Any]
    values: dict[str, Any] | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class UnitResult:
    """What became of one unit.

    `status` is succeeded, deferred, failed, skipped or excluded, and on workers also interrupted or waiting.
    `outputs` are those after an apply.
    """

    status: str
    plan: Plan | None
    outputs: dict[str, Any]
    diagnostics: list[Diagnostic]


class PolicyError(Error):
    """A mandatory policy did not pass. `plan.policies` has the results."""

    def __init__(self, diagnostics: Iterable[Diagnostic], plan: Plan) -> None:
        super().__init__(diagnostics)
        self.plan = plan


class StackError(Error):
    """A unit failed. `units` has the result of each, also of those that succeeded."""

    def __init__(self, diagnostics: Iterable[Diagnostic], units: Mapping[str, UnitResult]) -> None:
        super().__init__(diagnostics)
        self.units = dict(units)

    def __str__(self) -> str:
        found = ((name, item) for name, unit in self.units.items() for item in unit.diagnostics)
        return "\n".join(f"[{name}] {item}" for name, item in found if item.severity == "error") or super().__str__()


@dataclass(frozen=True, slots=True)
class Event:
    """A step of one object, or with the action "message" a line of text. It holds no sensitive value."""

    action: str
    stage: str | None  # started, running, finished or failed
    address: str | None
    message: str
    unit: str | None = None

    def __str__(self) -> str:
        return self.message


def public_events(event: OperationEvent, unit: str | None = None) -> Iterable[Event]:
    if not isinstance(event, events.Event):
        return  # What the other events say is in a call's result.
    line = progress_line(event, Style())
    if isinstance(event, events.Progress):
        message = line or f"{event.address}: {event.step} {event.stage}"
        yield Event(event.step.value, event.stage.value, str(event.address), message, unit)
    elif isinstance(event, events.ActionProgress):
        yield Event("invoke", event.stage.value, str(event.action), line or "", unit)
    elif line and line.strip():
        address = str(event.address) if isinstance(event, events.ProvisionerLine) else None
        yield Event("message", None, address, line.strip("\n"), unit)
