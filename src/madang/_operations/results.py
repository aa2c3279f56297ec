"""What operations tell on their way, besides the engine's progress, and what they return. Nothing here is text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from madang._base.diagnostics import Diagnostic
from madang._base.records import dataclass
from madang._plans.model import Plan, PlanMode, PlanWithSchemas
from madang._state.model import State


@dataclass(frozen=True, slots=True)
class Initialized:
    has_configuration: bool


@dataclass(frozen=True, slots=True)
class PlanReady:
    """A plan has met its policies. If it is errored, or a policy blocks it, the operation ends next."""

    planned: PlanWithSchemas
    is_saved: bool = False  # it was made, and seen, earlier


@dataclass(frozen=True, slots=True)
class PlanSaved:
    plan: Plan
    name: str


@dataclass(frozen=True, slots=True)
class ApplyStarted:
    """An apply begins. It comes once for each round."""

    plan: Plan


@dataclass(frozen=True, slots=True)
class ApplyDeclined:
    mode: PlanMode


@dataclass(frozen=True, slots=True)
class ApplyFinished:
    plan: Plan  # with the changes of every round
    state: State
    requested_mode: PlanMode  # NORMAL for a saved plan that the request says no more of


@dataclass(frozen=True, slots=True)
class Refreshed:
    state: State


@dataclass(frozen=True, slots=True)
class TimingsReady:
    summary: Mapping[str, Any]  # JSON data, with no secret


Milestone: TypeAlias = (
    TimingsReady | Initialized | PlanReady | PlanSaved | ApplyStarted | ApplyDeclined | ApplyFinished | Refreshed
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    diagnostics: tuple[Diagnostic, ...]  # not yet redacted
    planned: PlanWithSchemas | None = None  # the last plan; after an apply that succeeded, the changes of every round
    state: State | None = None  # after an apply or a refresh that succeeded
    was_declined: bool = False
    plan_of_files: Plan | None = None  # if a unit asks for it: the plan with nothing changed outside

    @property
    def succeeded(self) -> bool:
        return not self.was_declined and not any(item.is_error for item in self.diagnostics)
