"""run --temporal."""

from __future__ import annotations

import itertools
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Sequence

from madang._cli.run_ending import RunEnding
from madang._cli.selection_flags import selection_of
from madang._cli.stack_call import StackCall
from madang._cli.unit_frontend import UnitFrontend
from madang._cli.unit_runner import open_runner, own_config
from madang._cli.worker_cluster import cluster_of
from madang._cli.worker_commands.session import RunView, with_runs
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.run.arguments import is_auto_approved
from madang._stacks.run.frontend import OutputKind
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import TreeRun, choose_units, is_confirmed
from madang._stacks.terragrunt.context import is_destroying
from madang._workers import settings as defaults
from madang._workers.client.runs import RunsClient
from madang._workers.client.submission import Submission, check_run, prepare_run
from madang._workers.settings import WorkersSettings

_DISPLAY = ("names_lines", "stdout_is_data", "as_json", "notes")


def run_on_workers(
    call: StackCall,
    words: Sequence[str],
    in_tree: bool,
    implied: tuple[str, ...],
    may_destroy: Callable[[StackRunner], bool],
) -> int:
    options, selection = call.options, selection_of(call.options)
    workers = _settings(call, words, in_tree)
    with open_runner(call, words, in_tree, implied, only_reads=True) as runner:
        check_run(runner, workers)
        if in_tree:
            generate, validate = not options.switch("no-stack-generate"), not options.switch("no-stack-validate")
            tree = choose_units(runner, selection, generate=generate, validate=validate)
        else:
            tree = TreeRun({own_config(call, runner): []}, [], is_destroying(words))
        if not tree.needs:
            ending = RunEnding(call, runner.frontend, words, in_tree, False, False)
            ending.show_results(tree.left_out)
            ending.write_reports(tree.left_out)
            return 0
        submission = prepare_run(runner, tree, workers)
        runner.frontend.report(None, call.view.unshown(call.diagnostics))
        if in_tree:
            goes_ahead = workers.needs_approval or is_confirmed(runner, tree)
        else:
            goes_ahead = not (tree.is_destroy and options.switch("destroy-dependencies-check")) or may_destroy(runner)
        if not goes_ahead:
            runner.frontend.show(None, "Cancelled.", OutputKind.ERR)
            return 1
    frontend = runner.frontend
    assert isinstance(frontend, UnitFrontend)
    has_colour = sys.stdout.isatty() and not frontend.environment.get("NO_COLOR")
    submission.spec.display = {name: getattr(frontend, name) for name in _DISPLAY}
    submission.spec.columns = shutil.get_terminal_size().columns if has_colour else 0
    submission.spec.is_whole_tree = in_tree and selection == UnitSelection()
    return with_runs(call, lambda runs: _start(call, runs, submission))


async def _start(call: StackCall, runs: RunsClient, submission: Submission) -> int:
    def takes_interrupt() -> bool:
        """Once the run may exist, the first one waits to cancel it."""
        if submission.run.spec and next(interrupts):
            call.view.console.err(f'The run {submission.run.id} may have started. "madang runs list" tells.')
            return False
        return bool(submission.run.spec)

    interrupts = itertools.count()
    with call.cancellation.handled_by(takes_interrupt):
        view = RunView(call, runs, await runs.start(submission, lambda: call.cancellation.is_cancelled))
    counts = Counter(unit.pool for unit in view.run.units)
    pools = ", ".join(f"{count} in the pool {pool}" for pool, count in sorted(counts.items()))
    view.frontend.show(None, f"Run {view.run.id} has started, with its units: {pools}.", OutputKind.NOTE)
    if call.cancellation.is_cancelled:
        await runs.cancel(view.run.id)
    if call.options.switch("detach"):
        call.view.console.out(view.run.id)
    return await view.follow(owns_run=True)


def _settings(call: StackCall, words: Sequence[str], in_tree: bool) -> WorkersSettings:
    options = call.options
    # One unit's apply asks about its plan, and on workers that is an approval.
    asks = not in_tree and words[0] in ("apply", "destroy") and not options.text("out-dir")
    return WorkersSettings(
        cluster=cluster_of(call),
        pools=[text.rpartition("=")[::2] for text in options.all("pool")],
        environment=options.all("env"),
        send=options.all("send"),
        omit=options.all("omit"),
        needs_approval=options.switch("wait-for-approval") or (asks and not is_auto_approved(words, call.environment)),
        parallelism=options.count("parallelism", 0) or None,
        worker_timeout=options.count("worker-timeout", defaults.DEFAULT_WORKER_TIMEOUT),
        keep_days=options.count("keep-days", defaults.DEFAULT_KEEP_DAYS),
    )
