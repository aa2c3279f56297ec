"""Running one command, and turning whatever ends it into a message and an exit status."""

from __future__ import annotations

import shlex
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from madang._api.project import Project
from madang._cli.catalogue import load_command
from madang._cli.command import Command
from madang._cli.console import Console
from madang._cli.flags import Options, usage_error
from madang._cli.invocation import Invocation, describe_project
from madang._cli.view import View
from madang._diagnostics import Diagnostics, diagnostics_of, error
from madang._engine.events import Event, Progress
from madang._log import Log
from madang._version import VERSION


def dispatch(name: str, words: Sequence[str], folder: str, environment: Mapping[str, str], *, wants_help: bool) -> int:
    command, console = load_command(name), Console()
    view, diagnostics = View(console, Options((), ()), environment, json_lines=False), Diagnostics()
    status = 1
    try:
        if wants_help:
            console.out(command.help(name))
            return 0
        options = _options(name, command, words, environment)
        view = View(console, options, environment, json_lines=command.speaks_json_lines and options.switch("json"))
        project = describe_project(options, view, Path(folder).resolve(), Path.cwd(), environment)
        diagnostics = project.diagnostics
        _start_log(project, name)
        _handle_interrupts(project)
        status = command.run(Invocation(options, view, project))
    except KeyboardInterrupt:
        diagnostics.add(error("Interrupted"))
    except Exception as problem:
        diagnostics.add(*diagnostics_of(problem))
    finally:
        view.diagnostics(diagnostics, beside_data=True)
        console.flush()
    return 1 if diagnostics.has_errors else status


def _options(name: str, command: Command, words: Sequence[str], environment: Mapping[str, str]) -> Options:
    preset = []
    for variable in ("TF_CLI_ARGS_" + name.replace(" ", "_").replace("-", "_"), "TF_CLI_ARGS"):
        try:
            preset += shlex.split(environment.get(variable, ""))
        except ValueError as problem:
            raise usage_error(f"{variable} cannot be split into words: {problem}.") from None
    options = Options(command.all_flags, [*preset, *words])
    if not command.accepts(len(options.arguments)):
        misplaced = " Flags go before arguments." if any(word.startswith("-") for word in options.arguments) else ""
        raise usage_error(f"The number of arguments is wrong.{misplaced}\n  {command.usage(name)}")
    return options


def _start_log(project: Project, command: str) -> None:
    log, show = Log(project.folder, project.environment), project.emit
    if not log.is_on:
        return
    # The flags are left out, since -var can hold a secret.
    log.note("INFO", f"madang {VERSION} on Python {sys.version.split()[0]}: {command} in {project.folder}")

    def emit(event: Event) -> None:
        if isinstance(event, Progress):
            log.note("DEBUG", f"{event.address}: {event.step} {event.stage} after {event.seconds:.3f} s")
        show(event)

    project.emit = emit


def _handle_interrupts(project: Project) -> None:
    def interrupt(*_: object) -> None:
        if not project.interrupt():
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # nohup has asked for a lost terminal to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)
