"""Running the operation that a request is for."""

from __future__ import annotations

from madang._operations.requests import ApplyRequest, InitRequest, PlanRequest, RefreshRequest, Request, asks_for_traces
from madang._operations.results import Result
from madang._operations.services import Services


def perform(request: Request, services: Services) -> Result:
    """Run the operation that a request is for.

    A user's mistake is among the result's diagnostics. Only the operation that is needed is imported.
    """
    is_timed = request.settings.shows_timings or asks_for_traces(request.settings.environment)
    if is_timed and not isinstance(request, InitRequest):
        from madang._operations.timed_operations import perform_timed

        return perform_timed(request, services, _perform)
    return _perform(request, services)


def _perform(request: Request, services: Services) -> Result:
    match request:
        case InitRequest():
            from madang._operations.init import init

            return init(request, services)
        case PlanRequest():
            from madang._operations.plan import plan

            return plan(request, services)
        case RefreshRequest():
            from madang._operations.plan import refresh

            return refresh(request, services)
        case ApplyRequest():
            from madang._operations.apply import apply

            return apply(request, services)
