"""`plan` and `refresh`."""

from __future__ import annotations

from madang._operations.context import OperationContext
from madang._operations.requests import PlanRequest, RefreshRequest
from madang._operations.results import PlanReady, PlanSaved, Refreshed, Result
from madang._operations.services import Services
from madang._operations.session import open_folder_session
from madang._operations.undecided_checks import undecided_checks


def plan(request: PlanRequest, services: Services) -> Result:
    """Make a plan, and save it if asked. Neither the objects nor the state are changed."""
    context, planned, of_files = OperationContext(request.settings, services), None, None
    with services.diagnostics.collecting():
        with open_folder_session(context, "OperationTypePlan") as session:
            if request.generate_moves_out:
                from madang._operations.generate_moves import write_moves

                write_moves(session, request.options, request.generate_moves_out)
            if request.generate_config_out:
                from madang._operations.generate_config import plan_generating

                made = plan_generating(session, request.options, request.generate_config_out)
            else:
                made = session.plan(request.options)
            planned = session.with_schemas(made)
            services.diagnostics.add(*undecided_checks(made, planned.root))
            if request.out:
                from madang._operations.saved_plans import save_plan

                save_plan(session.configuration.storage, made, request.out)
            services.emit(PlanReady(planned))
            services.diagnostics.raise_errors()
            if request.settings.unit.explains_drift:
                from madang._operations.drift import plan_of_files_alone

                of_files = plan_of_files_alone(session, made)
        if request.out:
            services.emit(PlanSaved(made, request.out))
    return Result(diagnostics=tuple(services.diagnostics), planned=planned, plan_of_files=of_files)


def refresh(request: RefreshRequest, services: Services) -> Result:
    """Store what exists, without asking."""
    state = None
    with services.diagnostics.collecting():
        with open_folder_session(OperationContext(request.settings, services), "OperationTypeRefresh") as session:
            state = session.refresh(request.options)
        services.emit(Refreshed(state))
    return Result(diagnostics=tuple(services.diagnostics), state=state)
