"""The drift that a plan of a tree has found."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from madang._plans.model import Plan
from madang._render.drift_report import Finding, findings_of
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.unit_names import unit_name


def drift_of(results: Sequence[UnitRunResult], folder: Path) -> dict[str, list[Finding] | None]:
    """The findings of each unit that was to be planned, or None if it has no whole plan."""
    return {
        unit_name(result.config, folder): (
            findings_of(result.planned.plan, result.plan_of_files)
            if result.planned and _is_whole(result.planned.plan) and result.outcome is not UnitStatus.SKIPPED
            else None
        )
        for result in results
        if result.outcome is not UnitStatus.EXCLUDED
    }


def _is_whole(plan: Plan) -> bool:
    return plan.options.refresh and not (plan.errored or plan.options.refreshes_minimally)
