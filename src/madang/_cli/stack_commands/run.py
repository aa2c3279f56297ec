"""run, run-all and stack run."""

from __future__ import annotations

import os
from functools import partial

from madang._base.diagnostics import warning
from madang._cli.run_ending import RunEnding
from madang._cli.run_flags import ALL, AUTHENTICATING, BUCKETS, REPORTING, RUNNING
from madang._cli.selection_flags import SELECTING, selection_of
from madang._cli.stack_call import READING, StackCall, StackCommand
from madang._cli.unit_runner import is_report, open_runner, own_config
from madang._cli.worker_flags import CLUSTER, ON_WORKERS
from madang._flags.parsing import usage_error
from madang._stacks.discovery.queue import queue_of
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.run.arguments import has_flag, with_flags
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.results import exit_status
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
    if options.all("temporal"):
        from madang._cli.worker_commands.run import run_on_workers

        return run_on_workers(call, with_flags(words, implied), in_tree, implied, _may_destroy)
    # Left to run here, it would apply with no approval, or with this machine's credentials.
    if misplaced := next((name for name in ("pool", "wait-for-approval", "detach") if options.all(name)), None):
        raise usage_error(f"--{misplaced} goes with --temporal.")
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
        ending = RunEnding(call, runner.frontend, words, in_tree, is_whole_tree, runner.settings.planned_outputs)
        ending.show_warnings(results)
        if in_tree and is_report(words):
            from madang._operations.reports import render_report
            from madang._stacks.run.unit_reports import unit_reports

            call.view.text(
                render_report(unit_reports(runner.reader, results), call.folder, as_html=has_flag(words, "html"))
            )
        ending.show_results(results)
    ending.write_reports(results)
    return exit_status(results)


def _may_destroy(runner: StackRunner) -> bool:
    folder = runner.context.folder
    root = str(UnitTree(runner.reader).repository or folder.parent)
    selection = UnitSelection(graph=True, graph_root=root, filters_file=None, excludes_file=None)
    others = [config.parent for config in queue_of(runner.reader, selection).needs if config.parent != folder]
    names = "".join(f"\n  {os.path.relpath(other, folder)}" for other in others)
    if others:
        runner.frontend.report(None, [warning("Other units depend on this one", names.lstrip("\n"))])
    return not others or runner.frontend.confirm("Destroy it all the same?")


_RUN_FLAGS = (ALL, *RUNNING, *BUCKETS, *AUTHENTICATING, *REPORTING, *SELECTING, *READING, *CLUSTER, *ON_WORKERS)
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
