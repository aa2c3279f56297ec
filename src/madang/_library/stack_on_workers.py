"""A call of `Stack` that runs on workers."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any, Final, TypeVar

from madang._base.diagnostics import Diagnostic, Diagnostics, error, failure
from madang._base.files import write_atomically
from madang._base.records import replace
from madang._install.os_errors import os_errors_as
from madang._library.errors import public
from madang._library.folder_client import raising
from madang._library.results import Event, Plan, UnitResult
from madang._operations.context import OperationContext
from madang._operations.requests import OperationSettings
from madang._plans.model import PlanWithSchemas
from madang._policy.views.values import outputs_to_python
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.run.handover import Handover
from madang._stacks.run.results import UnitStatus
from madang._stacks.run.run_warnings import warnings_after_run
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import choose_units
from madang._stacks.unit_names import unit_name
from madang._state.backends.extras import needing_extra
from madang._workers import run_state as states
from madang._workers.settings import WorkersSettings, with_variables

with needing_extra("workers", "Running on workers", "Extra not installed"):
    from temporalio.service import RPCError

    from madang._workers.artifacts import Artifacts
    from madang._workers.client.following import Follower
    from madang._workers.client.results import RemoteResult, interruption_report, results_of
    from madang._workers.client.runs import RunsClient
    from madang._workers.client.submission import Submission, check_run, prepare_run
    from madang._workers.connection import refusal

T = TypeVar("T")
_POLL_SECONDS: Final = 0.1


class _WorkerPlan(Plan):
    """It is saved as its worker saved it, since only that one has the keys to encrypt it."""

    def __init__(self, planned: PlanWithSchemas, context: OperationContext, saved: Callable[[], bytes] | None) -> None:
        super().__init__(planned, context)
        self._saved = saved

    def save(self, path: str | os.PathLike[str]) -> None:
        with raising(found := Diagnostics()), os_errors_as("Plan not saved"):
            if self._saved:
                write_atomically(Path(path), self._saved())
            else:
                found.add(error("Plan not saved", "It has been applied on a worker, which kept no file of it."))


def run_on_workers(
    runner: StackRunner, selection: UnitSelection, workers: WorkersSettings, tell: Callable[[Iterable[Event]], None]
) -> dict[str, UnitResult]:
    context, workers = runner.context, with_variables(workers, runner.context.environment)
    check_run(runner, workers)
    tree = choose_units(runner, selection)
    if not tree.needs:
        return {
            unit_name(it.config, context.folder): UnitResult(it.outcome.value, None, {}, []) for it in tree.left_out
        }
    submission = prepare_run(runner, tree, workers)
    submission.spec.saves_plans = context.arguments[0] == "plan"
    try:
        run, artifacts = asyncio.run(_until_second_stop(runner, submission, _run(runner, submission, workers, tell)))
    except RPCError as problem:
        raise refusal(problem) from None
    found = results_of(run, submission.spec, artifacts, context.folder)
    late = warnings_after_run([it.result for it in found], context.folder, is_whole_tree=not selection.filters)
    general = [*context.diagnostics, *late]
    return {unit_name(it.result.config, context.folder): _unit_result(it, run, artifacts, general) for it in found}


async def _until_second_stop(runner: StackRunner, submission: Submission, work: Coroutine[Any, Any, T]) -> T:
    """The first stop cancels the run, which needs Temporal and a worker. The second waits for neither."""
    stops, task = 0, asyncio.create_task(work)

    def take_stop() -> bool:
        nonlocal stops
        stops += 1
        return True

    with runner.cancellation.handled_by(take_stop):
        while not task.done():
            if stops > 1 or (runner.cancellation.is_cancelled and not submission.run.spec):
                sequel = f"{submission.run.id} may still be going" if submission.run.spec else "was not started"
                raise failure("Interrupted", f"The run {sequel}.")
            await asyncio.wait([task], timeout=_POLL_SECONDS)
    return task.result()


async def _run(
    runner: StackRunner, submission: Submission, workers: WorkersSettings, tell: Callable[[Iterable[Event]], None]
) -> tuple[states.Run, Artifacts]:
    def say(text: str, unit: str | None = None) -> None:
        tell([Event("message", None, None, text, unit)])

    def listen(unit: str, entry: Sequence[Any]) -> None:
        if entry[0] == "event":
            tell([Event(*entry[1:])])
        elif entry[0] == "note":
            say(entry[1], unit)

    runs = await RunsClient.connect(workers.cluster, runner.context.folder, runner.context.environment, say)
    follower = Follower(runs, await runs.start(submission, lambda: runner.cancellation.is_cancelled), listen)
    say(f"Run {follower.run.id} has started.")
    following = asyncio.create_task(follower.follow())
    while not following.done() and not runner.cancellation.is_cancelled:
        await asyncio.wait([following], timeout=_POLL_SECONDS)
    if not following.done():
        await runs.cancel(follower.run.id)
    return await following, runs.artifacts(follower.run)


def _unit_result(
    item: RemoteResult, run: states.Run, artifacts: Artifacts, general: Sequence[Diagnostic]
) -> UnitResult:
    result, outcome, errors = item.result, item.unit.outcome, list(item.result.errors)
    if result.outcome is UnitStatus.INTERRUPTED:
        report = interruption_report(item)
        errors.append(replace(report, detail=f"{report.detail}\nTo go on: madang runs resume {run.id}"))
    elif result.outcome is UnitStatus.FAILED and not errors:
        errors.append(error("Unit failed", result.cause))
    folder = result.config.parent
    context = OperationContext(OperationSettings(folder=folder, launch_folder=folder, environment={}))
    context.diagnostics.add(*item.warnings)
    plan, outputs = None, {}
    if result.planned and outcome and not result.planned.plan.errored:
        plan = _WorkerPlan(result.planned, context, (lambda: artifacts.get(outcome.plan)) if outcome.plan else None)
    if run.command in ("apply", "output") and result.outcome is UnitStatus.SUCCEEDED and outcome and outcome.handover:
        outputs = outputs_to_python(Handover.from_data(artifacts.get(outcome.handover)).stored or {})
    return UnitResult(
        result.outcome.value, plan, outputs, public([*errors, *item.warnings, *general], context.services.redactor)
    )
