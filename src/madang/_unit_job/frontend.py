"""The command line's front end for a unit, which also sends what the library's would have been told."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from madang._base.diagnostics import Diagnostic, DiagnosticError
from madang._base.records import dataclass, field, replace
from madang._cli.unit_frontend import UnitFrontend
from madang._flags.parsing import Options
from madang._library.results import public_events
from madang._operations.requests import OperationSettings
from madang._operations.results import PlanSaved
from madang._operations.services import OperationEvent, Services
from madang._stacks.run.frontend import EngineCall, OutputKind
from madang._stacks.unit_names import place_name


@dataclass(kw_only=True)
class JobFrontend(UnitFrontend):
    send: Callable[..., None]
    before_command: Callable[[EngineCall], None]  # raises DiagnosticError to refuse it
    saved_as: str | None  # where the client is going to put the plan
    warnings: list[Diagnostic] = field(default_factory=list)  # with no secret

    @contextmanager
    def serving(self, call: EngineCall, options: Options, settings: OperationSettings) -> Iterator[Services]:
        with UnitFrontend.serving(self, call, options, settings) as services:

            def emit(event: OperationEvent) -> None:
                if not isinstance(event, PlanSaved):
                    services.emit(event)
                elif self.saved_as:
                    services.emit(PlanSaved(event.plan, self.saved_as))
                for told in public_events(event, self._name(call.unit)):
                    self.send("event", told.action, told.stage, told.address, told.message, told.unit)

            try:
                self.before_command(call)
            except DiagnosticError as problem:
                services.diagnostics.add(*problem.diagnostics)
            yield replace(services, emit=emit)
        self.warnings += call.base.services.redactor.diagnostics(it for it in call.base.diagnostics if not it.is_error)

    def show(self, unit: Path | None, text: str, stream: OutputKind) -> None:
        UnitFrontend.show(self, unit, text, stream)
        self.send("event", "message", None, None, text, unit and self._name(unit))

    def report(self, unit: Path | None, diagnostics: Iterable[Diagnostic]) -> None:
        UnitFrontend.report(self, unit, found := list(diagnostics))
        self.warnings += self.redactor.diagnostics(item for item in found if not item.is_error)

    def _name(self, unit: Path) -> str:
        return place_name(unit, self.root or unit)
