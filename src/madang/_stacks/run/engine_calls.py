"""Running an engine command in a unit: its words become a request, and the front end only shows the events."""

from __future__ import annotations

from madang._base.diagnostics import DiagnosticError
from madang._flags import HELP_FLAGS
from madang._flags.requests import CHANGES_PRESENT, exit_status, request_for, settings_with
from madang._flags.tables import SYNTAX
from madang._operations.context import OperationContext
from madang._operations.perform import perform
from madang._stacks.run.error_rules import StepFailed
from madang._stacks.run.frontend import EngineCall, Frontend
from madang._stacks.run.results import UnitRunResult


def run_checked(call: EngineCall, frontend: Frontend, result: UnitRunResult) -> None:
    """Run a command, and raise StepFailed if it fails. Its status is the unit's, unless its output is captured."""
    status = _call_engine(call, frontend, result)
    if status and (status, call.words[0]) != (CHANGES_PRESENT, "plan"):
        raise StepFailed([item for item in call.base.diagnostics if item.is_error], status)
    if call.capture is None:
        result.status = status


def _call_engine(call: EngineCall, frontend: Frontend, result: UnitRunResult) -> int:
    """Run a command, and give its exit status. The diagnostics are in the call's services, and have been shown."""
    name, base, status = call.words[0], call.base, 1
    if name not in SYNTAX or HELP_FLAGS.intersection(call.words):
        return frontend.run_printing_command(call)
    try:
        options = SYNTAX[name].parse(name, call.words[1:], base.environment, anywhere=True)
        settings = settings_with(options, base.settings)
    except DiagnosticError as problem:
        base.diagnostics.add(*problem.diagnostics)
        frontend.report(call.unit, problem.diagnostics)
        return status
    with frontend.serving(call, options, settings) as services:
        base.diagnostics.raise_errors()
        call.check_first(OperationContext(settings, services))
        request = request_for(name, options, settings)
        done = perform(services.amend_request(request) if services.amend_request else request, services)
        status, result.plan_of_files = exit_status(options, done), done.plan_of_files
    return 1 if base.diagnostics.has_errors else status
