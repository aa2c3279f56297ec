"""One run of `watch`. Each reads the folder afresh, and holds the lock and the providers only while it lasts."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Final

from madang._base.records import dataclass, replace
from madang._language.config.inputs import Assignment
from madang._language.values.model import Value
from madang._operations.perform import perform
from madang._operations.requests import ApplyRequest, OperationSettings, PlanRequest
from madang._operations.results import ApplyDeclined, PlanReady
from madang._operations.services import AutoApprover, OperationEvent, Services
from madang._plans.model import Plan, PlanOptions

SERVICES_VARIABLE: Final = "services"


@dataclass(slots=True)
class Runs:
    settings: OperationSettings
    options: PlanOptions
    open_services: Callable[[], AbstractContextManager[Services]]  # shows how the run ends, and stops any exception
    say: Callable[[str], None]
    found_drift: bool = False

    def run(self, instances: Value | None, applies: bool) -> bool:
        """Plan with these instances of the services, and apply if asked. Says whether all went well."""
        given = () if instances is None else (Assignment(SERVICES_VARIABLE, instances, parsed=True),)
        settings = replace(self.settings, input_sources=(*self.settings.input_sources, *given), via="watch")
        request = (ApplyRequest if applies else PlanRequest)(settings=settings, options=self.options)
        with self.open_services() as services:
            quiet = _QuietWithoutChanges(services)
            perform(request, replace(services, emit=quiet.emit, approver=quiet, prompts=None))
            if quiet.is_idle:
                self.say("No changes.")
            elif not applies and not services.diagnostics.has_errors:
                self.found_drift = True
                self.say("What exists differs from the configuration. With -repair, these changes would be made.")
        return not services.diagnostics.has_errors


class _QuietWithoutChanges(AutoApprover):
    """A first plan with nothing in it is neither shown nor applied."""

    def __init__(self, services: Services) -> None:
        self.is_idle: bool | None = None
        self._services = services

    def emit(self, event: OperationEvent) -> None:
        if isinstance(event, PlanReady) and self.is_idle is None:
            self.is_idle = not event.planned.plan.has_changes and not self._services.diagnostics.has_errors
        if not (self.is_idle and isinstance(event, PlanReady | ApplyDeclined)):
            self._services.emit(event)

    def approves(self, plan: Plan) -> bool:
        return not self.is_idle
