"""The text of a plan that changes nothing. It stands apart, so that such a plan need not load the diff's code."""

from __future__ import annotations

from typing import Final

from madang._plans.model import Plan, PlanMode, PlanOptions
from madang._render.style import BOLD, GREEN, Style

MINIMAL_REFRESH_NOTE: Final = (
    "With -minimal-refresh, only the objects that would change were read. This plan did not look for drift elsewhere."
)
_NO_CHANGES: Final = {
    PlanMode.NORMAL: (
        "Your infrastructure matches the configuration.",
        "madang found nothing to add, change or destroy, so no changes are needed.",
    ),
    PlanMode.DESTROY: (
        "No objects need to be destroyed.",
        "The state holds no object that this plan covers and that still exists.",
    ),
    PlanMode.REFRESH_ONLY: (
        "Your infrastructure still matches the configuration.",
        "madang read the objects again, and each is as the state records it.",
    ),
}


def has_nothing_to_show(plan: Plan) -> bool:
    return not (plan.has_changes or plan.drift or plan.errored or plan.policies)


def no_changes_text(options: PlanOptions, style: Style) -> str:
    verdict, explanation = _NO_CHANGES[options.mode]
    explanation = MINIMAL_REFRESH_NOTE if options.refreshes_minimally else explanation
    return f"{style.paint('No changes.', BOLD + GREEN)} {style.paint(verdict, BOLD)}\n\n{style.wrap(explanation)}"
