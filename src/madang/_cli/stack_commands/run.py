"""run, run-all and stack run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from madang._base.diagnostics import warning
from madang._base.files import write_atomically
from madang._cli.run_flags import ALL, AUTHENTICATING, BUCKETS, REPORTING, RUNNING
from madang._cli.selection_flags import SELECTING, selection_of
from madang._cli.stack_call import READING, StackCall, StackCommand
from madang._cli.unit_runner import is_report, open_runner, own_config, prints_data
from madang._flags.parsing import usage_error
from madang._language.values.json_codec import format_json
from madang._render.style import Style
from madang._stacks.discovery.queue import queue_of
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.run.arguments import has_flag, with_flags
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.reports import report_file, report_schema, result_table
from madang._stacks.run.results import UnitRunResult, exit_status
from madang._stacks.run.run_warnings import warnings_after_run
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import run_tree
from madang._stacks.terragrunt.context import is_destroying


def _run(call: StackCall, *, whole_tree: bool = False) -> int:
    options, words, selection = call.options, call.options.arguments, selection_of(call.options)
    if not words:
        raise usage_error('Say which command to run, as in "madang run --all -- plan".')
    if options.switch("all") and selection.graph:
        raise usage_error("--all and --graph cannot be used together.")
    if options.switch("planned-outputs") and (words[0] != "plan" or is_destroying(words)):
        raise usage_error("--planned-outputs goes with plan.")
    in_tree = (
        whole_tree or options.switch("all") or selection.graph or bool(options.all("filter")) or selection.affected
    )
    implied = ("-no-color",) if options.switch("no-color") and "-no-color" not in words else ()
    is_check = words[0] == "watch" or (words[0] == "plan" and not is_destroying(words))
    if options.text("drift-report") and not (in_tree and is_check):
        raise usage_error("--drift-report goes with a plan or a watch of a tree.")
    if in_tree and words[0] == "watch" and not has_flag(words, "service"):
        from madang._cli.stack_commands.watch import watch_tree

        return watch_tree(call, with_flags(words, implied))
    with open_runner(call, with_flags(words, implied), in_tree, implied) as runner:
        if in_tree:
            results = run_tree(
                runner,
                selection,
                generate=not options.switch("no-stack-generate"),
                validate=not options.switch("no-stack-validate"),
            )
        elif is_destroying(words) and options.switch("destroy-dependencies-check") and not _may_destroy(runner):
            results = None
        else:
            results = [runner.run_unit(own_config(call, runner))]
        if results is None:
            runner.frontend.show(None, "Cancelled.", OutputKind.ERR)
            return 1
        is_whole_tree = in_tree and selection == UnitSelection()
        runner.frontend.report(
            None,
            [
                *call.view.unshown(call.diagnostics),
                *warnings_after_run(results, call.folder, is_whole_tree=is_whole_tree),
            ],
        )
        if in_tree and is_report(words):
            from madang._operations.reports import render_report
            from madang._stacks.run.unit_reports import unit_reports

            call.view.text(
                render_report(unit_reports(runner.reader, results), call.folder, as_html=has_flag(words, "html"))
            )
        if runner.explains_drift:
            _report_drift(call, runner, results)
        if in_tree and not results:
            runner.frontend.report(None, [warning("No units", "The filters choose none, so nothing was run.")])
        elif in_tree and not options.switch("summary-disable"):
            table = result_table(results, call.folder, Style() if has_flag(words, "no-color") else call.view.style)
            runner.frontend.show(None, table, OutputKind.NOTE if prints_data(words) else OutputKind.OUT)
    _write_reports(call, results)
    return exit_status(results)


def _report_drift(call: StackCall, runner: StackRunner, results: Sequence[UnitRunResult]) -> None:
    """Show the drift report if anything has changed outside, and write it if that is asked for."""
    plans = [(result.planned.plan, result.plan_of_files) for result in results if result.planned]
    if not call.options.text("drift-report") and all(plan is of_files and not plan.drift for plan, of_files in plans):
        return
    from madang._cli.stack_commands.drift import write_drift_report
    from madang._render.drift_report import Cause, drift_text
    from madang._stacks.run.drift import drift_of

    words, units = runner.context.arguments, drift_of(results, call.folder)
    write_drift_report(call, units)
    causes = {item.cause for found in units.values() for item in found or ()}
    # With planned outputs, what follows from another unit's files also comes by way of a data source.
    if Cause.OUTSIDE in causes or (causes - {Cause.FILES} and not runner.settings.planned_outputs):
        text = drift_text(units, Style() if has_flag(words, "no-color") else call.view.style)
        runner.frontend.show(None, text, OutputKind.NOTE if prints_data(words) else OutputKind.OUT)


def _may_destroy(runner: StackRunner) -> bool:
    folder = runner.context.folder
    root = str(UnitTree(runner.reader).repository or folder.parent)
    selection = UnitSelection(graph=True, graph_root=root, filters_file=None, excludes_file=None)
    others = [config.parent for config in queue_of(runner.reader, selection).needs if config.parent != folder]
    names = "".join(f"\n  {os.path.relpath(other, folder)}" for other in others)
    if others:
        runner.frontend.report(None, [warning("Other units depend on this one", names.lstrip("\n"))])
    return not others or runner.frontend.confirm("Destroy it all the same?")


def _write_reports(call: StackCall, results: Sequence[UnitRunResult]) -> None:
    if name := call.options.text("report-file"):
        form = call.options.text("report-format") or ("json" if name.endswith(".json") else "csv")
        text = report_file(results, call.folder, call.options.arguments, form)
        (call.folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(call.folder / name, text.encode(errors="replace"), mode=0o644)
    if name := call.options.text("report-schema-file"):
        write_atomically(call.folder / name, format_json(report_schema(), 2).encode(), mode=0o644)


_RUN_FLAGS = (ALL, *RUNNING, *BUCKETS, *AUTHENTICATING, *REPORTING, *SELECTING, *READING)
_COMMAND = "-- COMMAND [FLAGS]"
RUN = StackCommand(
    _run,
    "Run one of the engine's commands in the unit in this folder or, with --all, in every unit below it. "
    'In a folder with terragrunt.hcl, "madang plan" is short for "madang run -- plan".',
    _RUN_FLAGS,
    _COMMAND,
    forwarding=True,
)
RUN_ALL = StackCommand(
    partial(_run, whole_tree=True), 'The same as "run --all".', _RUN_FLAGS, _COMMAND, forwarding=True
)
