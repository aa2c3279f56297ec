"""Following a run as it goes: Temporal's history tells which steps there are, and the artifact store has their logs."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

from temporalio.api.enums.v1 import PendingActivityState, TimeoutType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.service import RPCError

from madang._base.diagnostics import DiagnosticError, failure
from madang._workers import run_state as states
from madang._workers.client.runs import Execution, RunsClient
from madang._workers.run_state import Decision, Outcome, Run, Step, step_tag
from madang._workers.step_records import StepRecords
from madang._workers.stores import StoreUnreachable

_TICK_SECONDS: Final = 0.5
_LACK_SECONDS: Final = 5
_STORE_TRIES: Final = 5
_ENDINGS: Final = ("terminated", "failed", "timed_out", "canceled")

# Takes a unit's name, and an entry of its log: out, err, note or event, and what goes with that.
Listener = Callable[[str, Sequence[Any]], None]


@dataclass
class _Log:
    unit: int
    records: StepRecords
    parts: int = 0


class Follower:
    """`execution` is the latest that it has seen. Its run has what is known of each unit by now."""

    def __init__(self, runs: RunsClient, execution: Execution, listener: Listener) -> None:
        self.execution = execution
        self.open_steps: dict[str, Step] = {}
        self._runs, self._listener = runs, listener
        self._artifacts = runs.artifacts(execution.run)
        self._activities: dict[int, Step] = {}  # by the event that scheduled them
        self._settles: set[int] = set()  # those among them that only look for a step's outcome
        self._logs: dict[str, _Log] = {}
        self._reading = asyncio.Lock()
        self._told: set[str] = set()

    @property
    def run(self) -> Run:
        return self.execution.run

    async def show_past(self, statuses: Sequence[str] = ()) -> None:
        """Pass on the logs of the steps before this execution: of the units with these statuses, or of all."""
        for at, unit in enumerate(self.run.units):
            if unit.shown and (not statuses or unit.status in statuses):
                await self._read(self._log_of(at, unit.shown), is_last=True)

    async def look(self) -> Run:
        """The run as it is now. No log is read."""
        cancelled: Decision | None = None
        async for event in self._runs.events(self.run.id, self.execution.id, waits=False):
            await self._take(event, reads_logs=False)
            signal = event.workflow_execution_signaled_event_attributes
            if signal.signal_name == "cancel" and self.run.is_waiting:
                with suppress(DiagnosticError):  # The workflow ignores it too.
                    cancelled = await self._runs.decode(signal.input, Decision)
        if cancelled and self.run.is_waiting:  # and no worker has told Temporal so yet
            self.run.state = states.CANCELLED
            self.run.decisions.append(f"cancelled by {cancelled.user}")
        return self.run

    async def started_steps(self) -> set[str]:
        handle = self._runs.client.get_workflow_handle(self.run.id, run_id=self.execution.id)
        pending = (await self._runs.patiently(handle.describe)).raw_description.pending_activities
        waiting = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
        return {
            it.activity_id.partition(".settle")[0]
            for it in pending
            if it.state != waiting or "settle" in it.activity_id
        }

    async def follow(self, *, has_decided: bool = False) -> Run:
        """Pass the logs on until the run ends or waits for a user. With `has_decided`, the present wait is over."""
        watching = asyncio.create_task(self._watch())
        try:
            while True:
                current = self.execution
                waits = has_decided or not self.run.is_waiting
                async for event in self._runs.events(self.run.id, current.id, waits=waits):
                    await self._take(event, reads_logs=True)
                if self.execution is current or self.run.has_ended:
                    return self.run
                has_decided = False
        finally:
            watching.cancel()

    async def _take(self, event: HistoryEvent, *, reads_logs: bool) -> None:
        name = event.WhichOneof("attributes") or ""
        kind, facts = name.removesuffix("_event_attributes"), getattr(event, name, None)
        if facts is None:
            return
        if kind == "activity_task_scheduled":
            step = self._activities[event.event_id] = await self._runs.decode(facts.input, Step)
            if step.kind != "inspect":
                self.open_steps[step.id] = step
                self._logs.setdefault(step.id, self._log_of(step.unit, step.number))
            if ".settle" in facts.activity_id:
                self._settles.add(event.event_id)
        elif kind == "activity_task_canceled" and facts.scheduled_event_id in self._settles:
            pass  # Another takes its place, and the step goes on.
        elif kind in ("activity_task_completed", "activity_task_canceled"):
            is_completed = kind == "activity_task_completed"
            outcome = await self._runs.decode(facts.result, Outcome) if is_completed else Outcome(states.UNSTARTED)
            await self._end(self._activities[facts.scheduled_event_id], outcome, reads_logs)
        elif kind == "activity_task_timed_out" and reads_logs:
            step, timeout = self._activities[facts.scheduled_event_id], facts.failure.timeout_failure_info.timeout_type
            if timeout == TimeoutType.TIMEOUT_TYPE_HEARTBEAT and step.id in self.open_steps:
                self._note(step, "Temporal has lost touch with its worker. Looking for signs of life.")
        elif kind == "workflow_execution_continued_as_new":
            self.execution = Execution(facts.new_execution_run_id, await self._runs.run_in(facts.input))
            self.open_steps.clear()
            self._settles.clear()
        elif kind == "workflow_execution_completed":
            self.execution = Execution(self.execution.id, await self._runs.run_in(facts.result))
        elif kind.removeprefix("workflow_execution_") in _ENDINGS:
            detail = f"Temporal says that it was {kind.removeprefix('workflow_execution_').replace('_', ' ')}."
            raise failure("The run was ended from outside", f"{detail} Units that were running may have left locks.")

    async def _end(self, step: Step, outcome: Outcome, reads_logs: bool) -> None:
        if step.kind == "inspect":
            return
        unit = self.run.units[step.unit]
        if self.open_steps.pop(step.id, None) and outcome.status not in (states.UNSTARTED, states.LOST):
            is_planned = step.kind == "plan" and outcome.status != states.FAILED
            unit.status, unit.outcome = states.PLANNED if is_planned else outcome.status, outcome
        if reads_logs and (log := self._logs.pop(step.id, None)):
            await self._read(log, is_last=True)
            if outcome.status == states.LOST:
                sequel = "It is not tried again unasked." if step.changes_state else "It changed nothing."
                self._note(step, f"{outcome.error or 'Its worker has stopped answering.'} {sequel}")

    def _note(self, step: Step, text: str) -> None:
        self._listener(self.run.units[step.unit].name, ["note", text])

    def _log_of(self, unit: int, number: int) -> _Log:
        return _Log(unit, StepRecords(self._artifacts, step_tag(self.run.id, unit, number)))

    async def _read(self, log: _Log, *, is_last: bool = False) -> None:
        name = self.run.units[log.unit].name
        for tries_left in reversed(range(_STORE_TRIES if is_last else 1)):
            try:
                async with self._reading:
                    parts = await asyncio.to_thread(lambda: list(log.records.log_parts(log.parts)))
                    log.parts += len(parts)
                    for entry in (entry for part in parts for entry in part):
                        self._listener(name, entry)
                return
            except DiagnosticError as problem:
                if tries_left and isinstance(problem, StoreUnreachable):
                    await asyncio.sleep(1)
                elif is_last:
                    self._listener(name, ["note", f"Its log cannot be read. {problem.diagnostics[0].detail}"])
                    return

    async def _watch(self) -> None:
        """Pass on the logs of the steps that are running, and tell of those that no worker can take."""
        checked_at = time.monotonic()
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            with suppress(RPCError):
                started = await self.started_steps()
                for log in [log for step, log in self._logs.items() if step in started]:
                    await self._read(log)
                if time.monotonic() - checked_at > _LACK_SECONDS:
                    checked_at = time.monotonic()
                    await self._tell_of_lacks(started)

    async def _tell_of_lacks(self, started: set[str]) -> None:
        queued = [self.run.units[step.unit] for step in self.open_steps.values() if step.id not in started]
        # With no step at all, it is the workflow itself that waits for a worker.
        waiting = queued if self.open_steps else [unit for unit in self.run.units if not unit.is_done]
        lacks = await self._runs.lacks({unit.pool for unit in waiting}, self.run.version)
        for lack in (lack for lack in lacks if lack not in self._told):
            self._runs.say(f"{lack} The run waits.")
        self._told = set(lacks)
