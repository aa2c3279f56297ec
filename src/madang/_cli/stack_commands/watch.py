"""`watch` over a tree: one plan of all its units at each interval, and one report."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from madang._base.diagnostics import Diagnostics, diagnostics_of
from madang._base.records import replace
from madang._cli.commands.watch import DRIFT_FOUND, WATCH, schedule_of
from madang._cli.selection_flags import selection_of
from madang._cli.stack_call import StackCall
from madang._cli.stack_commands.drift import write_drift_report
from madang._cli.unit_runner import open_runner
from madang._flags.parsing import Options, usage_error
from madang._language.values.model import Value
from madang._render.drift_report import drift_text
from madang._render.style import Style
from madang._stacks.run.drift import drift_of
from madang._stacks.run.reports import result_table
from madang._stacks.run.results import UnitRunResult, has_failures
from madang._stacks.run.scheduling import run_tree
from madang._watch.watcher import Watcher

# What the plans and applies get of watch's flags is all but these.
_OWN_FLAGS = ("service", "consul-address", "debounce", "every", "repair", "auto-approve", "once", "converge")


def watch_tree(call: StackCall, words: Sequence[str]) -> int:
    options = WATCH.syntax.parse("watch", words[1:], call.environment, anywhere=True)
    schedule = schedule_of(options)
    if options.switch("json") or options.text("json-into"):
        raise usage_error("For the drift of a tree as JSON, give --drift-report=FILE.")
    runs = _TreeRuns(call, options)
    watcher = Watcher(schedule, runs.run, runs.say)
    with call.cancellation.handled_by(watcher.stop):
        succeeded = watcher.watch(None)
    return 1 if not succeeded else DRIFT_FOUND if schedule.once and runs.found_drift else 0


class _TreeRuns:
    """Each run searches the tree afresh."""

    def __init__(self, call: StackCall, options: Options) -> None:
        self.found_drift = False
        self._call = call
        self._style = Style() if options.switch("no-color") else call.view.style
        self._flags = [f"-{name}={value}" for name, value in options.given if name not in _OWN_FLAGS]
        self._flags += ["-converge"] * options.switch("converge")

    def say(self, text: str) -> None:
        self._call.view.text(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")

    def run(self, _: Value | None, repairs: bool) -> bool:
        call = replace(self._call, diagnostics=Diagnostics())
        try:
            succeeded = self._check(call, repairs)
        except Exception as problem:
            call.diagnostics.add(*diagnostics_of(problem))
            succeeded = False
        call.view.diagnostics(call.diagnostics)
        call.view.forget_diagnostics()
        return succeeded

    def _check(self, call: StackCall, repairs: bool) -> bool:
        results = self._run_tree(call, ["plan"])
        units = drift_of(results, call.folder)
        write_drift_report(call, units)
        has_changes = any(result.planned and result.planned.plan.has_changes for result in results)
        if has_changes or any(found != [] for found in units.values()):
            call.view.text(drift_text(units, self._style))
        else:
            self.say("No changes.")
        if has_failures(results):
            return False
        if has_changes and repairs:
            results = self._run_tree(call, ["apply", "-auto-approve"])
            call.view.text(result_table(results, call.folder, self._style))
        elif has_changes:
            self.found_drift = True
            self.say("What exists differs from the configuration. With -repair, these changes would be made.")
        return not has_failures(results)

    def _run_tree(self, call: StackCall, words: Sequence[str]) -> list[UnitRunResult]:
        with open_runner(call, [*words, *self._flags], in_tree=True, is_watching=True) as runner:
            return run_tree(runner, selection_of(call.options)) or []
