"""Showing a plan, and what came of an operation."""

from __future__ import annotations

from madang._base.diagnostics import Diagnostics
from madang._base.records import replace
from madang._cli.terminal.view import View
from madang._operations.results import (
    ApplyDeclined,
    ApplyFinished,
    ApplyStarted,
    Initialized,
    Milestone,
    PlanReady,
    PlanSaved,
    Refreshed,
    TimingsReady,
)
from madang._plans.model import Action, PlanMode
from madang._render.text.no_changes import has_nothing_to_show, no_changes_text
from madang._state.model import State


def show_milestone(view: View, milestone: Milestone, diagnostics: Diagnostics) -> None:
    """Print a plan, or the closing line of an operation.

    `diagnostics` are the operation's so far. Warnings come after a plan, and before a closing line.
    """
    view.follow(milestone.plan if isinstance(milestone, ApplyStarted) else None)
    if isinstance(milestone, Initialized | ApplyFinished | Refreshed):
        view.diagnostics(diagnostics)
    match milestone:
        case Initialized(has_configuration=True):
            view.text(f"\n{view.style.product} has been successfully initialized!")
        case Initialized():
            view.text("This folder has no configuration files yet, so there is nothing to do.")
        case PlanReady():
            _show_plan(view, milestone)
            # With an error the operation ends, and all are shown then.
            if not diagnostics.has_errors and (not view.has_text or not milestone.is_saved):
                view.diagnostics(diagnostics)
        case PlanSaved(plan, name) if plan.has_changes:
            if view.style.product.is_link:
                view.for_people(f"\n{view.style.rule()}")  # where programs end the plan
            view.for_people(f'\nSaved the plan to: {name}\nTo make exactly these changes, run: madang apply "{name}"')
        case TimingsReady(summary):
            from madang._render.timings import timings_text

            view.diagnostics(diagnostics)
            view.message("timings", "Timings", timings=summary)
            view.for_people(timings_text(summary, view.style))
        case ApplyDeclined(mode):
            view.text("Destroy cancelled." if mode is PlanMode.DESTROY else "Apply cancelled.")
        case ApplyFinished():
            _show_applied(view, milestone)
        case Refreshed(state):
            if view.json_lines:
                from madang._render.json.messages import outputs_message

                view.documents([outputs_message(state.outputs)])
            _show_outputs(view, state)


def _show_plan(view: View, ready: PlanReady) -> None:
    plan = ready.planned.plan
    if view.json_lines:
        from madang._render.json.messages import plan_messages

        repeated = ("planned_change", "planned_action_invocation", "policy_result")
        if ready.is_saved:
            plan = replace(plan, changes=tuple(it for it in plan.changes if it.action is not Action.NO_OP), opened=())
        view.documents(item for item in plan_messages(plan) if not ready.is_saved or item["type"] in repeated)
    if not view.has_text:
        return
    if not ready.is_saved and has_nothing_to_show(plan):
        view.console.out(f"\n{no_changes_text(plan.options, view.style)}")
    elif not ready.is_saved:
        from madang._render.text.plan import render_plan

        view.console.out(render_plan(plan, ready.planned.schemas, view.style, show_sensitive=view.shows_sensitive), "")
    elif plan.policies:
        from madang._render.text.policy_results import render_policies

        view.for_people(render_policies(plan.policies, view.style) + "\n")


def _show_applied(view: View, finished: ApplyFinished) -> None:
    is_destroy = finished.requested_mode is PlanMode.DESTROY
    if view.json_lines:
        from madang._render.json.messages import applied_messages

        view.documents(applied_messages(finished.plan, finished.state.outputs, destroy_command=is_destroy))
    if view.has_text:
        from madang._render.summary import applied_line

        view.for_people("\n" + applied_line(finished.plan, view.style, destroy_command=is_destroy))
        _show_outputs(view, finished.state)


def _show_outputs(view: View, state: State) -> None:
    if state.outputs and view.has_text:
        from madang._render.text.values import render_outputs

        view.console.out(f"\nOutputs:\n\n{render_outputs(state.outputs, show_sensitive=view.shows_sensitive)}", "")
