"""Carrying a saved plan over an upgrade of madang, which also changes the providers that come with it.

The saved values have the old providers' shape, and have not passed the new ones' checks. So the plan is made again.
"""

from __future__ import annotations

from collections.abc import Iterable

from madang._base.records import replace
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark_deep
from madang._language.values.model import Null, Unknown, Value, sequence_items
from madang._operations.session import Session
from madang._plans.model import Action, Change, Plan, PlanMode


def planned_again(session: Session, saved: Plan) -> Plan | None:
    """The plan by today's providers, from the saved files, variables and options. None if it does anything else."""
    # The caller runs the policies.
    planner = Session(session.configuration, session.runtime, session.state_manager, session.location, session.previous)
    fresh = planner.plan(saved.options)
    session.runtime.run.diagnostics.raise_errors()
    before, after = _effects(saved), _effects(fresh)
    if saved.round != fresh.round or before.keys() != after.keys():
        return None
    if not all(_is_kept(unmark_deep(value)[0], unmark_deep(after[key])[0]) for key, value in before.items()):
        return None
    return replace(fresh, policies=saved.policies, presumed=saved.presumed)


def _effects(plan: Plan) -> dict[object, Value]:
    """The values of all that the plan does, each under a key that says what is done to what."""
    drift = plan.drift if plan.options.mode is PlanMode.REFRESH_ONLY else ()
    return {
        **_change_effects("change", plan.changes),
        **_change_effects("drift", drift),
        **{(it.name, it.sensitive): it.after for it in plan.outputs},
        **{(index, it.action, it.triggering): it.config for index, it in enumerate(plan.invocations)},
    }


def _change_effects(kind: str, changes: Iterable[Change]) -> dict[object, Value]:
    return {
        (kind, it.address, it.provider, it.action, it.moved_from): {"before": it.before, "after": it.after}
        for it in changes
        if it.action is not Action.NO_OP or it.moved_from or it.importing
    }


def _is_kept(saved: Value, fresh: Value) -> bool:
    """Whether each value that was known is the same. Objects may have gained attributes."""
    if isinstance(saved, Unknown) or (isinstance(saved, Null) and isinstance(fresh, Null)):
        return True
    if isinstance(saved, dict) and isinstance(fresh, dict):
        return all(name in fresh and _is_kept(item, fresh[name]) for name, item in saved.items())
    old, new = sequence_items(saved), sequence_items(fresh)
    if old is not None and new is not None:
        return len(old) == len(new) and all(map(_is_kept, old, new))
    return raw_equal(saved, fresh)
