"""Applying a plan, and then in further rounds whatever it deferred."""

from __future__ import annotations

from collections.abc import Callable, Collection

from madang._api.session import Session
from madang._diagnostics import failure, warning
from madang._plans.model import Action, Applied, Change, Plan
from madang._records import replace


def apply_in_rounds(session: Session, plan: Plan, review: Callable[[Plan], bool] | None) -> Applied | None:
    """`review` shows each later plan and says whether to apply it; without one there is just one round.

    None if a round was turned down. The result's plan has the changes of every round.
    """
    if not plan.round.deferred:
        return session.apply(plan)
    rounds = _Rounds(session, plan)
    try:
        return rounds.run(review)
    finally:
        rounds.warn_of_what_is_owed()


class _Rounds:
    def __init__(self, session: Session, first: Plan) -> None:
        self._session = session
        self._project = session.configuration.project
        self._first = first
        self._made: list[Change] = []

    def run(self, review: Callable[[Plan], bool] | None) -> Applied | None:
        plan = self._first
        applied, seen, kept = self._apply(plan), [plan.round.deferred], plan.round.kept
        while plan.round.deferred and review:
            self._project.notify(f"\nRound {len(seen) + 1}: planning what was deferred.")
            plan = self._session.plan(plan.options, after=applied.plan)
            if plan.round.deferred in seen and not plan.errored:
                detail = "This round gains nothing on the last. What was applied so far is in the state."
                raise failure("Cannot converge", f"{detail}\n{_listed(plan)}")
            seen.append(plan.round.deferred)
            if not review(plan):
                return None
            latest, kept = self._apply(plan), kept | plan.round.kept
            earlier = (it for it in applied.plan.changes if it.action is not Action.NO_OP or it.importing)
            applied = Applied(replace(latest.plan, changes=(*earlier, *latest.plan.changes)), latest.state)
        if plan.round.deferred:
            detail = f'"madang apply -converge" goes on with it.\n{_listed(plan)}'
            self._project.diagnostics.add(warning("Some work is still deferred", detail))
        # An old object that was kept counts where it is destroyed, as a deposed one.
        made = (replace(it, action=Action.CREATE) if str(it.address) in kept else it for it in applied.plan.changes)
        return Applied(replace(applied.plan, changes=tuple(made)), applied.state)

    def warn_of_what_is_owed(self) -> None:
        if flags := self._owed(self._made):
            detail = f"They were put off to a later round, and the next plan will not know of them. Give it:\n{flags}"
            self._project.diagnostics.add(warning("Replacements still owed", detail))

    def _apply(self, plan: Plan) -> Applied:
        from madang._engine.owed import changes_made

        # Beforehand, since a process that is killed says nothing.
        if flags := self._owed([*self._made, *plan.changes]):
            self._project.notify(f"Some replacements wait for a later round. If it never comes, plan with:\n{flags}")
        try:
            applied = self._session.apply(plan)
        except BaseException:
            self._made += changes_made(plan, self._session.history.current.state)
            raise
        self._made += applied.plan.changes
        return applied

    def _owed(self, made: Collection[Change]) -> str:
        from shlex import quote

        from madang._engine.owed import owed_replacements

        addresses = owed_replacements(self._session.configuration.root, self._first, made)
        return "\n".join(f"  {quote(f'-replace={address}')}" for address in addresses)


def _listed(plan: Plan) -> str:
    return "\n".join(f"  {item.address}: {item.reason}" for item in plan.round.deferred)
