"""A worker: it runs the steps of its pools, and the workflows of all runs that have its key."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any, Final, TypeVar

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.version import VERSION
from madang._workers import run_state as states
from madang._workers.artifacts import delete_expired
from madang._workers.connection import KnownWorker, connect, refusal, roll_queue, runs_queue, workers_of
from madang._workers.run_state import Outcome, Step, pool_queue
from madang._workers.step_records import StepRecords
from madang._workers.stores import StoreUnreachable
from madang._workers.worker.step_runner import StepRunner, WorkerResources
from madang._workers.workflow import RUN_STEP, SETTLE_STEP, RunWorkflow

T = TypeVar("T")
_BEAT: Final = timedelta(seconds=0.5)
_TIDY_SECONDS, _EXPIRE_SECONDS = 30, 3600
_SETTLE_TRIES: Final = 3  # for a worker with the right store to get it
_FOR_EVER: Final = timedelta(days=365)


class PoolWorker:
    def __init__(self, resources: WorkerResources, pool: str, slots: int, say: Callable[[str], None]) -> None:
        self._resources, self._pool, self._slots, self._say = resources, pool, slots, say
        self._threads = ThreadPoolExecutor(slots, "step")
        self._running: set[StepRunner] = set()
        self._draining = asyncio.Event()

    async def serve(self, address: str | None) -> None:
        """Work until a signal comes, and then until the running steps have ended."""
        # What it logs can quote a payload, and every failure that matters reaches the run's client.
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)
        resources = self._resources
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)
        await asyncio.to_thread(resources.store.folders)
        client = await connect(address, resources.key, resources.environment)
        try:
            await self._warn_of_strangers(client)
        except RPCError as problem:
            raise refusal(problem) from None
        runs, *of_pool = workers = self._workers(client)
        tasks = [asyncio.create_task(work) for work in (*(worker.run() for worker in workers), self._keep_tidy())]
        self._say(
            f'Serving the pool "{self._pool}" with {self._slots} slots: madang {VERSION}, '
            f"key {resources.key.id}, artifacts in {resources.store}"
        )
        await asyncio.wait([*tasks, asyncio.create_task(self._draining.wait())], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*(worker.shutdown() for worker in of_pool))
        await runs.shutdown()
        tasks.pop().cancel()
        for ended in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(ended, Exception):
                raise failure("The worker has stopped", f"{ended.__cause__ or ended}")

    async def _warn_of_strangers(self, client: Client) -> None:
        ours = self._resources.key.id
        if theirs := {worker.key_id for worker in await workers_of(client, self._pool)} - {ours}:
            self._say(f"Warning: other workers of this pool have the key {', '.join(sorted(theirs))}, not {ours}.")

    def _workers(self, client: Client) -> Sequence[Worker]:
        key_id = self._resources.key.id
        common: dict[str, Any] = {
            "identity": KnownWorker(VERSION, key_id, f"{os.uname().nodename}:{os.getpid()}").identity(),
            "max_heartbeat_throttle_interval": _BEAT,
            "default_heartbeat_throttle_interval": _BEAT,
            "build_id": VERSION,  # or the SDK hashes every module
            # Each open request of a worker that hangs swallows one task, which then has to time out.
            "activity_task_poller_behavior": PollerBehaviorSimpleMaximum(1),
            "workflow_task_poller_behavior": PollerBehaviorSimpleMaximum(2),
        }
        return [
            Worker(
                client,
                task_queue=runs_queue(key_id),
                workflows=[RunWorkflow],
                activities=[self.settle],
                sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
                **common,
            ),
            Worker(
                client,
                task_queue=pool_queue(self._pool, key_id, VERSION),
                activities=[self.run_step],
                max_concurrent_activities=self._slots,
                graceful_shutdown_timeout=_FOR_EVER,
                **common,
            ),
            Worker(
                client,
                task_queue=roll_queue(self._pool),
                activities=[_answer_roll],
                **common,
            ),
        ]

    def _on_signal(self) -> None:
        if self._draining.is_set():
            self._say("Interrupting the running steps.")
            for runner in self._running:
                runner.interrupt(again=True)
        else:
            self._say(f"Draining: {len(self._running)} steps are running. Another signal interrupts them.")
            self._draining.set()

    async def _keep_tidy(self) -> None:
        resources, expired_at = self._resources, 0.0
        while True:
            try:
                await asyncio.to_thread(resources.tidy)
                if time.time() - expired_at > _EXPIRE_SECONDS:
                    expired_at = time.time()
                    for store in (resources.folder.cache, resources.folder.outbox, resources.store):
                        await asyncio.to_thread(delete_expired, store, expired_at)
            except (DiagnosticError, OSError) as problem:
                self._say(f"Warning: could not tidy up. {problem}")
            await asyncio.sleep(_TIDY_SECONDS)

    @activity.defn(name=RUN_STEP)
    async def run_step(self, step: Step) -> Outcome:
        # Without the key, someone could still hand a recorded step to a workflow of their own.
        if activity.info().workflow_id != step.run_id:
            return Outcome(states.FAILED, error="The step belongs to another run.")
        self._running.add(runner := StepRunner(self._resources, step))
        self._say(f"{step.tag()}: {step.kind} started")
        work, is_given_up = asyncio.wrap_future(self._threads.submit(runner.run)), False
        try:
            while not work.done():
                activity.heartbeat()
                try:
                    await asyncio.wait([work], timeout=_BEAT.total_seconds())
                    is_silent = time.monotonic() - runner.last_contact > step.worker_timeout
                    if is_silent and (is_given_up or not await _answers(activity.client())):
                        runner.interrupt()  # It is cut off, and others will take it for dead.
                except asyncio.CancelledError:
                    # If Temporal has only lost track of it, it goes on. The artifact store shows that it lives.
                    is_given_up, details = True, activity.cancellation_details()
                    if details is None or details.cancel_requested:
                        runner.interrupt()
        finally:
            self._running.remove(runner)
        self._say(f"{step.tag()}: {work.result().status}")
        return work.result()

    @activity.defn(name=SETTLE_STEP)
    async def settle(self, step: Step) -> Outcome:
        """Wait for a step's outcome for as long as it shows signs of life."""
        records = StepRecords(artifacts := self._resources.artifacts(step.expiry), step.tag())
        try:
            await _beating(lambda: artifacts.get(step.spec))
        except DiagnosticError as problem:
            # In another store than the run's, an apply would seem never to have started, and be tried again.
            if isinstance(problem, StoreUnreachable) or activity.info().attempt < _SETTLE_TRIES:
                raise
            return Outcome(states.LOST, error=f"Its worker has stopped answering. {problem.diagnostics[0].detail}")
        pulse, since = None, time.monotonic()
        if step.is_cancelled:
            await _beating(records.stop)
        while not (outcome := await _beating(records.outcome)):
            if (now := await _beating(records.pulse)) != pulse:
                pulse, since = now, time.monotonic()
            elif pulse is None or time.monotonic() - since > step.worker_timeout:
                await _beating(records.stop)
                if await _beating(records.pulse) == pulse:
                    return await _beating(records.outcome) or Outcome(
                        states.UNSTARTED if pulse is None else states.LOST
                    )
            await asyncio.sleep(_BEAT.total_seconds())
        return outcome


async def _beating(call: Callable[[], T]) -> T:
    work = asyncio.create_task(asyncio.to_thread(call))
    while not work.done():
        activity.heartbeat()
        await asyncio.wait([work], timeout=_BEAT.total_seconds())
    return work.result()


async def _answers(client: Client) -> bool:
    with suppress(RPCError):
        return await client.service_client.check_health(timeout=_BEAT * 2)
    return False


@activity.defn(name="madang.roll")
async def _answer_roll() -> None:
    """Never called. A worker must offer some activity to poll a queue."""
