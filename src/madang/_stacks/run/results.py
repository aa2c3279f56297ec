"""What became of each unit in a run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from enum import StrEnum
from pathlib import Path

from madang._base.diagnostics import Diagnostic, Range
from madang._base.records import dataclass, field
from madang._plans.model import Plan, PlanWithSchemas


class UnitStatus(StrEnum):
    SUCCEEDED = "succeeded"
    DEFERRED = "deferred"
    FAILED = "failed"
    SKIPPED = "skipped"
    EXCLUDED = "excluded"
    # Only on workers.
    INTERRUPTED = "interrupted"
    PLANNED = "planned"
    WAITING = "waiting"


_NOT_DONE = (UnitStatus.FAILED, UnitStatus.SKIPPED, UnitStatus.INTERRUPTED)


@dataclass(slots=True)
class UnitRunResult:
    config: Path
    outcome: UnitStatus = UnitStatus.SUCCEEDED
    status: int = 0
    reason: str = ""  # a word or two, from the list that Terragrunt's reports have
    cause: str = ""
    started: float = 0.0  # seconds since the epoch
    ended: float = 0.0
    planned: PlanWithSchemas | None = field(default=None, repr=False)  # the last plan
    plan_of_files: Plan | None = field(default=None, repr=False)  # what it would be with nothing changed outside
    errors: list[Diagnostic] = field(default_factory=list)
    inputs: Collection[str] = ()
    own_inputs: Mapping[str, Range] = field(default_factory=dict)
    state_in_cache: Path | None = None


def has_failures(results: Collection[UnitRunResult]) -> bool:
    return any(result.outcome in _NOT_DONE for result in results)


def exit_status(results: Collection[UnitRunResult]) -> int:
    """The exit status of a whole run. 2 stands for changes, so any failure goes before it."""
    failures = [max(result.status, 1) for result in results if result.outcome in _NOT_DONE]
    return max(failures or (result.status for result in results), default=0)
