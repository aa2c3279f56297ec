"""Running an operation with its timings recorded, for -timings and for OpenTelemetry."""

from __future__ import annotations

from collections.abc import Callable

from madang._base.records import replace
from madang._engine.walk.timings import Timings
from madang._operations.requests import Request, asks_for_traces
from madang._operations.results import Result, TimingsReady
from madang._operations.services import Services


def perform_timed(request: Request, services: Services, perform: Callable[[Request, Services], Result]) -> Result:
    timings, settings, redactor = Timings(), request.settings, services.redactor
    result = perform(request, replace(services, timings=timings))

    def hide(text: str) -> str:
        return redactor.text(redactor.borrowed.hide_keys(text))

    if settings.shows_timings and timings.phases:
        from madang._render.timings import timings_json

        services.emit(TimingsReady(timings_json(timings.phases, hide)))
    if asks_for_traces(settings.environment):
        from madang._operations.traces import send_trace

        command = type(request).__name__.removesuffix("Request").lower()
        services.diagnostics.add(*send_trace(command, settings, timings, hide, succeeded=result.succeeded))
    return replace(result, diagnostics=tuple(services.diagnostics))
