"""Telling the changes that come from the files from those that come from outside."""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from madang._base.diagnostics import DiagnosticError, Diagnostics
from madang._base.records import replace
from madang._engine.plan.make_plan import make_plan
from madang._language.addresses import Mode
from madang._operations.services import ignore
from madang._operations.session import Session
from madang._plans.model import Plan, PlanMode


def plan_of_files_alone(session: Session, plan: Plan) -> Plan | None:
    """The plan that the files would give if nothing had changed outside. None if there can be none.

    It takes objects and data sources from the state, so it reads only a data source that is new or has new arguments.
    """
    before, after = plan.previous.state.objects, plan.prior.objects
    data = (at for at in before.keys() & after.keys() if at.instance.resource.mode is Mode.DATA)
    is_same = not plan.drift and all(before[at].attributes == after[at].attributes for at in data)
    if is_same or not plan.has_changes or plan.options.mode is not PlanMode.NORMAL:
        return plan
    run = copy(session.runtime.run)
    run.diagnostics, run.emit, run.ask, run.reuses_data = Diagnostics(), ignore, None, True
    with suppress(DiagnosticError), session.configuration.context.phase("drift report"):
        inputs = session.plan_inputs(replace(plan.options, refresh=False, minimal_refresh=False))
        alone, _ = session.runtime.wait(make_plan(run, inputs))
        return None if alone.errored else alone
    return None
