"""From a command's flags to the runner of its units."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._cli.long_flags import LongOptions
from madang._cli.run_flags import AUTHENTICATING, BUCKETS, RUNNING, settings_of
from madang._cli.stack_call import GLOBAL, READING, StackCall
from madang._cli.terminal.console import Terminal
from madang._cli.terminal.view import View
from madang._cli.unit_frontend import UnitFrontend
from madang._flags.requests import is_input_off
from madang._operations.requests import OperationSettings
from madang._operations.services import InUnit, Services
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.run.arguments import has_flag
from madang._stacks.run.credentials import from_command
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.results import UnitStatus
from madang._stacks.run.runner import StackRunner
from madang._stacks.terragrunt.context import CONFIG_NAME, JSON_CONFIG_NAME

_PRINT_DATA = ("output", "state", "version", "console", "graph")
_POLL_SECONDS = 0.05
_OF_ONE_UNIT = ("config", "source", "out-dir", "json-out-dir")


@contextmanager
def open_runner(
    call: StackCall,
    words: Sequence[str],
    in_tree: bool,
    implied: tuple[str, ...] = (),
    *,
    is_watching: bool = False,
    only_reads: bool = False,
    instead: Callable[[OperationSettings], None] | None = None,
) -> Iterator[StackRunner]:
    """A runner for units, which shows their output on the terminal. `implied` has the words that were not typed.

    For `watch`, nobody is asked, a failed unit keeps no other from being checked, and plans are not shown.
    With `only_reads` the units run elsewhere, and get their credentials there.
    """
    options = call.options
    form, level = options.text("log-format"), options.text("log-level")
    # --non-interactive=false asks for the questions about the tree, whatever TF_INPUT says.
    may_ask = not is_watching and (bool(options.all("non-interactive")) or not is_input_off(call.environment))
    is_check = is_watching and words[0] == "plan"
    frontend = UnitFrontend(
        terminal=call.view.console,
        redactor=call.view.redactor,
        environment={**call.environment, **({"NO_COLOR": "1"} if has_flag(words, "no-color") else {})},
        root=None if options.switch("log-show-abs-paths") else call.folder,
        names_lines=in_tree and form != "bare" and not options.switch("log-disable"),
        stdout_is_data=prints_data(words) or options.switch("tf-forward-stdout"),
        as_json=form == "json",
        notes=not options.switch("log-disable") and level not in ("stderr", "stdout", "error", "warn"),
        assume_yes=options.switch("non-interactive"),
        may_ask=may_ask,
        shows_stdout=not is_check,
        instead=instead,
    )
    settings = settings_of(options, call.folder, in_tree=in_tree)
    # One unit's missing plan must not keep the others off the page.
    settings = replace(settings, ignore_errors=settings.ignore_errors or is_report(words) or is_check, may_ask=may_ask)
    context = replace(
        call.context(words),
        implied_flags=implied,
        environment=from_command(None if only_reads else settings.auth_command, call.folder, call.environment),
        say=lambda unit, line: frontend.show(unit, line, OutputKind.ERR),
    )
    runner = StackRunner(context, settings, frontend, call.cancellation)
    frontend.in_unit = _taking_turns(unit_opener(call.view.console, call), runner, frontend)
    # While other threads are at work, an interruption must never end the command by itself.
    with closing(runner), call.cancellation.handled_by(lambda: runner.has_threads):
        yield runner


def unit_opener(terminal: Terminal, outer: StackCall | None = None) -> InUnit:
    """A way into a second unit, for a move between two roots. `outer` is the call that runs the first, if one does.

    The unit is made ready as for `state list`, with its hooks and its init.
    """

    def in_unit(unit: OperationSettings, services: Services, work: Callable[[OperationSettings], None]) -> None:
        flags = (*RUNNING, *BUCKETS, *AUTHENTICATING, *READING, *GLOBAL)
        options = LongOptions(flags, (), unit.environment, forwarding=False)
        options.given = [pair for pair in (outer.options if outer else options).given if pair[0] not in _OF_ONE_UNIT]
        view = View(terminal, options, unit.environment, services.redactor, json_lines=False)
        call = StackCall(options, view, unit.folder, unit.environment, services.diagnostics, services.cancellation)
        config, start = own_config(call), outer.folder if outer else unit.folder
        with open_runner(replace(call, folder=start), ["state", "list"], False, instead=work) as runner:
            result = runner.run_unit(config)
        if result.outcome is UnitStatus.FAILED:
            raise failure("Unit not ready", f"{config} failed: {result.cause}.")

    return in_unit


def _taking_turns(in_unit: InUnit, runner: StackRunner, frontend: UnitFrontend) -> InUnit:
    """A way into a second unit that leaves its working copy alone while this run uses it.

    A unit whose own command has begun is ready as it is. To wait for it could be for ever: it may want this one.
    """

    def enter(unit: OperationSettings, services: Services, work: Callable[[OperationSettings], None]) -> None:
        configs = (unit.folder / name for name in (JSON_CONFIG_NAME, CONFIG_NAME))
        lock = runner.outputs.lock_of(next(filter(Path.is_file, configs)))
        while not lock.acquire(timeout=_POLL_SECONDS):
            if ready := frontend.running.get(unit.folder):
                return work(ready)
            if services.cancellation.is_cancelled:
                raise failure("Interrupted")
        try:
            return in_unit(unit, services, work)
        finally:
            lock.release()

    return enter


def prints_data(words: Sequence[str]) -> bool:
    return words[0] in _PRINT_DATA or has_flag(words, "json") or is_report(words)


def is_report(words: Sequence[str]) -> bool:
    return words[0] == "show" and (has_flag(words, "html") or has_flag(words, "markdown"))


def own_config(call: StackCall, runner: StackRunner | None = None) -> Path:
    """The unit in the working folder. With `runner`, that may be a plain root."""
    chosen = call.options.text("config")
    names = [chosen] if chosen else [JSON_CONFIG_NAME, CONFIG_NAME]
    paths = [Path(os.path.normpath(call.folder / name)) for name in names]
    if found := next(filter(Path.is_file, paths), None):
        return found
    roots = UnitTree(runner.reader, finds_roots=True).roots if runner and not chosen else None
    if roots and (units := roots.at(call.folder)):
        if units[1:]:
            raise failure("Root has several workspaces", "Choose one with TF_WORKSPACE, or add --all.")
        from madang._stacks.roots.run_checks import refuse_sharing

        refuse_sharing(roots, units)
        return units[0]
    raise failure("Not a unit", f"There is no {paths[-1]}. For the units below a folder, add --all.")
