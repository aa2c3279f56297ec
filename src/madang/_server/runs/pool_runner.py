"""Running jobs on workers. Each is a run of one unit in Temporal, so it goes on while no server is there."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from typing import Any, TypeVar

from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from madang._base.diagnostics import DiagnosticError
from madang._base.version import VERSION
from madang._server.core.background import describe
from madang._server.core.server import Server
from madang._server.runs.jobs import TICK_SECONDS, Job, Left, Owner
from madang._workers import run_state
from madang._workers.artifacts import Artifacts
from madang._workers.client.following import Follower
from madang._workers.client.runs import Execution, RunsClient
from madang._workers.client.submission import Submission
from madang._workers.connection import connect, refusal
from madang._workers.keys import load_key
from madang._workers.run_state import Outcome, Run, Unit, step_tag
from madang._workers.settings import Cluster
from madang._workers.step_records import StepRecords
from madang._workers.stores import open_store

T = TypeVar("T")


class PoolRunner:
    place = "workers"

    def __init__(self, server: Server, cluster: Cluster) -> None:
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)
        self._settings, self._cluster = server.settings, cluster
        self._key = load_key(cluster.key_file, server.settings.environment, server.say)
        self._store = open_store(cluster.artifacts, server.settings.data_dir, server.settings.environment)
        self._client: Client | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True).start()

    def artifacts(self, job: Job) -> Artifacts:
        return Artifacts(self._store, self._key, job.expiry)

    def tidy(self) -> None:
        """The workers delete what has expired."""

    def run(self, job: Job, owner: Owner, *, is_new: bool) -> Outcome:
        execution = None
        try:
            runs = self._wait(owner, self._connected(owner))
            if not is_new and (execution := self._wait(owner, self._found(runs, job))):
                owner.note("Another process of the server now follows the run.")
            elif not is_new and (outcome := self._outcome_without_workflow(job)):
                return outcome
            elif owner.is_cancelled:
                return Outcome(run_state.UNSTARTED)
            else:
                is_new, (spec, files) = True, owner.description()
                execution = self._wait(owner, runs.start(Submission(self._run_of(job), spec, files, {})))
            return self._wait(owner, self._followed(runs, execution, owner))
        except (DiagnosticError, RPCError) as problem:
            told = refusal(problem) if isinstance(problem, RPCError) else problem
            if is_new and execution is None:
                return Outcome(run_state.FAILED, error=describe(told))
            raise told from None  # It may be running.

    def _outcome_without_workflow(self, job: Job) -> Outcome | None:
        """None if it has never started."""
        records = StepRecords(self.artifacts(job), step_tag(job.id, 0, 1))
        if job.place == self.place and records.pulse() is None:
            return None
        return records.outcome() or Outcome(run_state.LOST, error="Temporal has no record of it.")

    def _run_of(self, job: Job) -> Run:
        return Run(
            id=job.id,
            version=VERSION,
            spec="",
            expiry=job.expiry,
            units=[Unit("workspace", job.pool, [])],
            command="apply" if job.is_apply else "plan",
            folder=job.checkout,
            user="server",
            changes_state=job.is_apply,
            worker_timeout=self._settings.worker_timeout,
        )

    def _wait(self, owner: Owner, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        while not wait([future], 2 * TICK_SECONDS).done:
            owner.tick()
            if owner.must_leave:
                future.cancel()
                raise Left
        return future.result()

    async def _connected(self, owner: Owner) -> RunsClient:
        environment = self._settings.environment
        self._client = self._client or await connect(self._cluster.address, self._key, environment)
        return RunsClient(self._client, self._key, self._cluster, self._settings.data_dir, environment, owner.note)

    async def _found(self, runs: RunsClient, job: Job) -> Execution | None:
        try:
            await runs.patiently(runs.client.get_workflow_handle(job.id).describe)
        except RPCError as problem:
            if problem.status != RPCStatusCode.NOT_FOUND:
                raise
            return None
        return await runs.find(job.id)

    async def _followed(self, runs: RunsClient, execution: Execution, owner: Owner) -> Outcome:
        id_ = execution.run.id
        cancelling = asyncio.create_task(_cancel_when(lambda: owner.is_cancelled, runs, id_))
        try:
            run = await Follower(runs, execution, lambda *_: None).follow()
        except DiagnosticError as problem:
            return Outcome(run_state.LOST, error=describe(problem))
        finally:
            cancelling.cancel()
        if run.is_waiting:  # for "runs resume", whose place the run's page takes
            await runs.cancel(id_)
        return run.units[0].outcome or Outcome(run_state.UNSTARTED)


async def _cancel_when(is_cancelled: Callable[[], bool], runs: RunsClient, run_id: str) -> None:
    while not is_cancelled():
        await asyncio.sleep(TICK_SECONDS)
    await runs.cancel(run_id)
