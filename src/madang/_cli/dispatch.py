"""Running one command, and turning whatever ends it into a message and an exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, diagnostics_of, error
from madang._base.log import Log, LogOutlet
from madang._base.product import Product
from madang._base.records import replace
from madang._base.version import VERSION
from madang._cli.command_table import load_command
from madang._cli.invocation import Invocation
from madang._cli.terminal.approval import PromptApprover
from madang._cli.terminal.console import Console, Terminal
from madang._cli.terminal.json_file import open_json_file
from madang._cli.terminal.milestones import show_milestone
from madang._cli.terminal.signals import handle_interrupts
from madang._cli.terminal.view import View
from madang._engine.walk.events import Event, Progress
from madang._flags.common import JSON_LINES
from madang._flags.parsing import Options
from madang._flags.requests import is_input_off, settings_with
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._operations.services import AutoApprover, InUnit, OperationEvent, Services, ignore
from madang._plans.model import PlanWithSchemas


def dispatch(
    name: str,
    words: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    product: Product,
    *,
    wants_help: bool,
    in_unit: Callable[[Terminal], InUnit],
) -> int:
    console, status = Console(), 0
    services = Services(in_unit=lambda *given: in_unit(console)(*given))
    try:
        if wants_help:
            console.out(load_command(name).help(name))
        else:
            settings = OperationSettings(
                folder=Path(folder).resolve(), launch_folder=Path.cwd(), environment=environment
            )
            handle_interrupts(services.cancellation.cancel)
            with console.taking_prints(services.redactor.text):
                status = run_command(name, words, OperationContext(settings, services), console, product=product)
    finally:
        status = finish(console, status)
    return status


def finish(console: Console, status: int) -> int:
    handle_interrupts(lambda: False)  # The work is done, so a signal only ends the wait for a reader.
    return console.finish(status)


def run_command(
    name: str,
    words: Sequence[str],
    base: OperationContext,
    terminal: Terminal,
    *,
    product: Product = Product.MADANG,
    flags_anywhere: bool = False,
    check_first: Callable[[OperationContext], None] = ignore,
    take_report: Callable[[PlanWithSchemas], None] | None = None,
) -> int:
    """Run a command with its flags laid over `base`, whose diagnostics it fills and shows. Gives the exit status."""
    command, status = load_command(name), 1
    try:
        options = command.syntax.parse(name, words, base.environment, anywhere=flags_anywhere)
    except DiagnosticError as problem:
        base.diagnostics.add(*problem.diagnostics)
        view = View(terminal, Options((), ()), base.environment, base.services.redactor, json_lines=False)
        view.diagnostics(base.diagnostics)
        return status
    with open_frontend(name, options, base, terminal, product) as (view, services):
        base.diagnostics.raise_errors()
        context = OperationContext(settings_with(options, base.settings), services)
        check_first(context)
        status = command.run(Invocation(options, view, context, take_report))
    return 1 if base.diagnostics.has_errors else status


@contextmanager
def open_frontend(
    name: str, options: Options, base: OperationContext, terminal: Terminal, product: Product = Product.MADANG
) -> Iterator[tuple[View, Services]]:
    """A view for the command, and services that show and ask through it.

    Whatever ends the enclosed work becomes a diagnostic, and those not yet shown are shown then. If the view cannot
    be set up, the diagnostics have an error from the start, and the caller must do no work.
    """
    is_document = name == "workspace list" and product is Product.TERRAFORM  # where OpenTofu has messages
    has_messages = options.has(JSON_LINES) and not is_document
    json_lines = has_messages and options.switch("json")
    view, diagnostics = (
        View(terminal, options, base.environment, base.services.redactor, json_lines=json_lines, product=product),
        base.diagnostics,
    )
    prompts = (
        terminal if options.switch("input", True) and not json_lines and not is_input_off(base.environment) else None
    )
    asking = PromptApprover(prompts, base.services.redactor.borrowed)
    files = ExitStack()
    if into := options.text("json-into"):
        try:
            file = files.enter_context(open_json_file(into, options, base.folder, diagnostics))
        except DiagnosticError as problem:
            diagnostics.add(*problem.diagnostics)
        else:
            view.write_json_into(file, json_lines=has_messages)
    try:
        yield (
            view,
            replace(
                base.services,
                emit=_listener(name, view, base),
                show_log=view.log,
                prompts=prompts,
                approver=AutoApprover() if options.switch("auto-approve") else asking,
            ),
        )
    except KeyboardInterrupt:
        diagnostics.add(error("Interrupted"))
    except Exception as problem:
        diagnostics.add(*diagnostics_of(problem))
    finally:
        view.follow(None)
        with files:
            view.diagnostics(diagnostics, beside_data=True)
        view.diagnostics(diagnostics, beside_data=True)


def _listener(command: str, view: View, base: OperationContext) -> Callable[[OperationEvent], None]:
    log = Log(base.folder, base.environment, LogOutlet(view.redactor.text, view.log))
    # The flags are left out, since -var can hold a secret.
    log.note("INFO", f"madang {VERSION} on Python {sys.version.split()[0]}: {command} in {base.folder}")

    def emit(event: OperationEvent) -> None:
        if log.is_on and isinstance(event, Progress):
            log.note("DEBUG", f"{event.address}: {event.step} {event.stage} after {event.seconds:.3f} s")
        if isinstance(event, Event):
            view.event(event)
        else:
            show_milestone(view, event, base.diagnostics)

    return emit
