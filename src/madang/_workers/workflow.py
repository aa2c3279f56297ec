"""The workflow of a run. It does no I/O, and must do the same again when Temporal replays a history.

Each execution is one pass over the units, or one wait for a user. It then continues as a new one, with the whole
state of the run as its input. So no history grows long, and a client can read a waiting run with no worker.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Final

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError, TimeoutError, TimeoutType

from madang._stacks.run.unit_queue import UnitQueue
from madang._workers import run_state as states
from madang._workers.run_state import Decision, Outcome, Run, Step, Unit, pool_queue

WORKFLOW: Final = "madang.run"
RUN_STEP, SETTLE_STEP = "madang.step", "madang.settle"
_ATTEMPTS: Final = 3  # of a step that changes nothing
_ONCE: Final = RetryPolicy(maximum_attempts=1)
_UNTIL_DONE: Final = RetryPolicy(maximum_interval=timedelta(seconds=10))
_NEVER_PROVIDED: Final = "Its plan rests on mock or unknown outputs, which no unit of this run provides."


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RunWorkflow:
    @workflow.init
    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_cancelled = False
        self._was_waiting = run.is_waiting  # A signal may end the wait before it has begun.

    @workflow.signal
    def cancel(self, decision: Decision | None = None) -> None:
        if decision and not self._is_cancelled and decision.digest == self._run.id:
            self._run.decisions.append(f"cancelled by {decision.user}")
            self._is_cancelled = True

    @workflow.signal
    def approve(self, decision: Decision | None = None) -> None:
        run = self._run
        if decision and self._awaits(states.AWAITING_APPROVAL, decision):
            run.decisions.append(f"{decision.digest} approved by {decision.user}")
            run.version = decision.version
            self._start_applying()

    @workflow.signal
    def resume(self, decision: Decision | None = None) -> None:
        run = self._run
        if decision and self._awaits(states.INTERRUPTED, decision):
            run.decisions.append(f"resumed by {decision.user}")
            run.version, run.state = decision.version, states.PLANNING if run.needs_approval else states.RUNNING
            for unit in (unit for unit in run.units if unit.status == states.INTERRUPTED):
                unit.status, unit.is_resumed = states.WAITING, True
                unit.acknowledged = decision.acknowledged.get(unit.name, [])

    def _awaits(self, state: str, decision: Decision) -> bool:
        run = self._run
        return self._was_waiting and not self._is_cancelled and (run.state, run.digest) == (state, decision.digest)

    @workflow.run
    async def run(self, run: Run) -> Run:
        run = self._run
        work = asyncio.create_task(self._wait() if self._was_waiting else self._advance())
        while not work.done():
            try:
                await asyncio.shield(work)
            except asyncio.CancelledError:  # as from Temporal's own tools
                self._is_cancelled = True
        if self._is_cancelled and run.state not in (states.SUCCEEDED, states.FAILED):
            run.state = states.CANCELLED
        if run.state in (states.PLANNING, states.RUNNING) or run.is_waiting:
            workflow.continue_as_new(run, memo=run.memo())
        for unit in run.units:
            if unit.status in (states.WAITING, states.PLANNED, states.APPROVED):
                unit.status = states.SKIPPED
        workflow.upsert_memo(run.memo())
        return run

    def _time_left(self) -> timedelta:
        return timedelta(seconds=max(self._run.expiry - workflow.time(), 1))

    async def _wait(self) -> None:
        try:
            await workflow.wait_condition(
                lambda: self._is_cancelled or not self._run.is_waiting, timeout=self._time_left()
            )
        except asyncio.TimeoutError:  # noqa: UP041 - the plain name is Temporal's here
            self._run.state = states.EXPIRED
        # Others may have applied those units meanwhile, so their outputs are read again.
        for unit in self._run.units:
            if unit.outcome and unit.is_done:
                unit.outcome.handover = ""

    async def _advance(self) -> None:
        """Make one pass over the units, or as much of it as fits a history, and set the state that follows."""
        run = self._run
        if not await self._pass():
            return
        statuses = {unit.status for unit in run.units}
        if run.state == states.PLANNING and not self._is_cancelled:
            self._conclude_planning()
        elif states.INTERRUPTED in statuses:
            run.state = states.INTERRUPTED
        elif run.needs_approval and not statuses.isdisjoint((states.WAITING, states.APPROVED)):
            run.state = states.PLANNING
        elif not self._is_cancelled or all(unit.is_done for unit in run.units):
            self._end()
        if run.state in (states.INTERRUPTED, states.PLANNING):
            # What they need has changed since they were planned.
            for unit in (unit for unit in run.units if unit.status == states.APPROVED):
                unit.status = states.WAITING

    def _end(self) -> None:
        self._run.state = states.SUCCEEDED if all(unit.is_done for unit in self._run.units) else states.FAILED

    def _conclude_planning(self) -> None:
        """Keep for a later round each plan that rests on outputs which are still to come, and those after it."""
        run = self._run
        for unit in (unit for unit in run.units if unit.status == states.PLANNED and unit.outcome):
            before = [run.units[at] for at in unit.needs]
            is_provisional = unit.outcome is None or unit.outcome.is_provisional
            if is_provisional and all(other.is_done or other.status == states.FAILED for other in before):
                unit.status, unit.plan, unit.outcome = states.FAILED, "", Outcome(states.FAILED, error=_NEVER_PROVIDED)
            elif is_provisional or any(other.status in (states.WAITING, states.INTERRUPTED) for other in before):
                unit.status = states.WAITING
        planned = [unit for unit in run.units if unit.status == states.PLANNED]
        has_new_failure = any(unit.status == states.FAILED and not unit.plan for unit in run.units)
        if not planned and any(unit.status == states.INTERRUPTED for unit in run.units):
            run.state = states.INTERRUPTED
        elif not planned or (has_new_failure and not run.ignore_errors):
            self._end()
        elif any(unit.outcome and unit.outcome.has_changes for unit in planned):
            run.state = states.AWAITING_APPROVAL
        else:
            self._start_applying()

    def _start_applying(self) -> None:
        self._run.state = states.RUNNING
        for unit in (unit for unit in self._run.units if unit.status == states.PLANNED):
            unit.status = states.APPROVED

    async def _pass(self) -> bool:
        """Run each unit whose turn comes. False if that was broken off, to go on with a fresh history."""
        run = self._run
        queue = UnitQueue(
            {at: unit.needs for at, unit in enumerate(run.units)},
            ignore_errors=run.ignore_errors,
            fail_fast=run.fail_fast,
        )
        due = states.APPROVED if run.needs_approval and run.state == states.RUNNING else states.WAITING
        failed = next((at for at, unit in enumerate(run.units) if run.fail_fast and unit.status == states.FAILED), None)
        tasks: dict[int, asyncio.Task[None]] = {}
        while True:
            while queue.ready and len(tasks) < run.parallelism and not self._is_cancelled and not self._is_long():
                unit = run.units[at := queue.ready.popleft()]
                # After a wait, or in a fresh history, the queue may not have come to an earlier failure yet.
                blocker = next((it for it in (queue.blocker_of(at), failed) if it is not None), None)
                # A resumed unit has a lock to release, whatever has failed.
                if unit.status in (due, states.WAITING) and blocker is not None and not unit.is_resumed:
                    unit.status, unit.blocker = states.SKIPPED, blocker
                if unit.status == due:
                    tasks[at] = asyncio.create_task(self._run_unit(at, unit))
                else:
                    _note(queue, at, unit)
            if not tasks:
                return self._is_cancelled or not queue.ready
            await workflow.wait_condition(lambda: any(task.done() for task in tasks.values()))
            for at in [at for at, task in tasks.items() if task.done()]:
                tasks.pop(at).result()
                _note(queue, at, run.units[at])

    def _is_long(self) -> bool:
        return workflow.info().get_current_history_length() > self._run.events_per_execution

    async def _run_unit(self, at: int, unit: Unit) -> None:
        run = self._run
        kind = "plan" if run.state == states.PLANNING else "apply" if run.needs_approval else "run"
        changes_state = run.changes_state and kind != "plan"
        for _ in range(_ATTEMPTS):
            step = self._next_step(at, kind, changes_state)
            unit.shown, unit.outcome = step.number, (outcome := await self._perform(step))
            if outcome.status == states.LOST:
                unit.lost.append(step.number)
            may_repeat = outcome.status == states.UNSTARTED or (outcome.status == states.LOST and not changes_state)
            if self._is_cancelled or not may_repeat:
                break
        if changes_state and outcome.status != states.UNSTARTED:
            unit.acknowledged = []  # They were about the step before.
        if (changes_state and outcome.status == states.LOST) or (unit.is_resumed and outcome.status == states.FAILED):
            unit.status = states.INTERRUPTED
            for _ in range(_ATTEMPTS):  # The worker that has gone may swallow it.
                found = await self._perform(self._next_step(at, "inspect", changes_state=False))
                if found.status != states.LOST:
                    break
            unit.outcome = replace(outcome, report=found.report or outcome.report, error=outcome.error)
        elif outcome.status in (states.LOST, states.UNSTARTED):
            unit.status = states.SKIPPED if self._is_cancelled else states.FAILED
            outcome.error = outcome.error or "Its workers stopped answering."
        elif kind == "plan":
            is_planned = outcome.status in (states.SUCCEEDED, states.DEFERRED)
            unit.status, unit.plan = (states.PLANNED, outcome.plan) if is_planned else (outcome.status, "")
        else:
            has_next_round = kind == "apply" and outcome.status == states.SUCCEEDED and outcome.leaves_work
            unit.status = states.WAITING if has_next_round else outcome.status
            unit.is_resumed = False
            if outcome.status == states.SUCCEEDED:
                unit.lost = []  # A journal that is replayed again would name objects that the state has by now.

    def _next_step(self, at: int, kind: str, changes_state: bool) -> Step:
        run, unit = self._run, self._run.units[at]
        unit.steps += 1
        before = [(other, run.units[other].outcome) for other in unit.needs if run.passes_outputs]
        return Step(
            run.id,
            at,
            unit.steps,
            kind,
            run.spec,
            run.expiry,
            run.worker_timeout,
            changes_state,
            handovers=[(other, outcome.handover) for other, outcome in before if outcome and outcome.handover],
            plan="" if kind == "plan" else unit.plan,
            lost=list(unit.lost),
            acknowledged=list(unit.acknowledged),
        )

    async def _perform(self, step: Step) -> Outcome:
        unit, is_inspection = self._run.units[step.unit], step.kind == "inspect"
        timeout = timedelta(seconds=step.worker_timeout)
        handle = workflow.start_activity(
            RUN_STEP,
            step,
            result_type=Outcome,
            activity_id=step.id,
            summary=f"{step.kind} {unit.name}",
            task_queue=pool_queue(unit.pool, workflow.info().task_queue.rpartition("/")[2], self._run.version),
            # The report of an interruption must not wait long for a pool whose only worker is the one that has gone.
            schedule_to_start_timeout=2 * timeout if is_inspection else self._time_left(),
            start_to_close_timeout=self._time_left(),
            heartbeat_timeout=timeout,
            retry_policy=_ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        await workflow.wait_condition(lambda: handle.done() or (self._is_cancelled and not is_inspection))
        handle.cancel()
        try:
            outcome: Outcome = await handle
        except ActivityError as problem:
            cause = problem.cause
            if isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START:
                return Outcome(states.FAILED, error=f'No worker of the pool "{unit.pool}" took it in time.')
            if isinstance(cause, CancelledError):
                return Outcome(states.UNSTARTED)
            return Outcome(states.LOST) if is_inspection else await self._settle(step)
        except asyncio.CancelledError:  # It was never scheduled, or the SDK has dropped its result for the cancel.
            return await self._settle(step)
        return outcome

    async def _settle(self, step: Step) -> Outcome:
        """Learn from the artifact store what became of a step. Its worker may be well, and Temporal was not."""
        while True:
            step.is_cancelled = self._is_cancelled
            handle = workflow.start_activity(
                SETTLE_STEP,
                step,
                result_type=Outcome,
                activity_id=f"{step.id}.settle{'.cancelled' * step.is_cancelled}",
                start_to_close_timeout=self._time_left(),
                heartbeat_timeout=timedelta(seconds=step.worker_timeout),
                retry_policy=_UNTIL_DONE,
            )
            await workflow.wait_condition(lambda: handle.done() or self._is_cancelled != step.is_cancelled)  # noqa: B023
            handle.cancel()
            with suppress(ActivityError, asyncio.CancelledError):
                outcome: Outcome = await handle
                return outcome
            if self._is_cancelled == step.is_cancelled:
                return Outcome(states.LOST)


def _note(queue: UnitQueue[int], at: int, unit: Unit) -> None:
    """Let the units after this one go on, unless it has more to do."""
    if unit.status not in (states.WAITING, states.INTERRUPTED):
        queue.finish(at, has_failed=unit.status == states.FAILED, is_skipped=unit.status == states.SKIPPED)
