"""What a state's history says of the plan that was applied."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from madang._plans.model import Plan, PlanMode
from madang._render.summary import count_changes
from madang._state.authors import PlanFacts


class SavedPlan(NamedTuple):
    """A plan as it was handed in, before today's policies judged it."""

    digest: Callable[[], str]
    file: Path | None = None


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def plan_facts(plan: Plan, saved: SavedPlan | None) -> PlanFacts:
    return PlanFacts(
        destroys=plan.options.mode is PlanMode.DESTROY,
        digest=saved.digest if saved else partial(_digest_of, plan),
        overridden_policies=tuple(result.name for result in plan.policies if result.overridden),
        counts=None if plan.options.mode is PlanMode.REFRESH_ONLY else count_changes(plan).json(),
        file=saved.file if saved else None,
    )


def _digest_of(plan: Plan) -> str:
    from madang._plans.plan_file import plan_digest

    return plan_digest(plan)
