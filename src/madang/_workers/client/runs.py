"""A client's view of the runs in Temporal: starting one, finding one, and giving a user's word on it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeVar

from temporalio.api.common.v1 import Payloads, WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.version import VERSION
from madang._state.history.recorder import user_of
from madang._workers import run_state as states
from madang._workers.artifacts import Artifacts
from madang._workers.client.submission import Submission
from madang._workers.connection import connect, lack_in, patiently, runs_queue
from madang._workers.keys import SharedKey, WrongKey, load_key
from madang._workers.run_state import Decision, Run
from madang._workers.settings import Cluster
from madang._workers.spec import RunSpec
from madang._workers.stores import Store, open_store
from madang._workers.workflow import WORKFLOW

T = TypeVar("T")
_WORKER_SECONDS: Final = 5  # for workers that were started together with the client
_TELL_SECONDS: Final = 60
_TASK_SECONDS: Final = 10  # Temporal's default for one turn of a workflow
_NEXT: Final = (states.PLANNED, states.INTERRUPTED)


class ListedRun(NamedTuple):
    id: str
    state: str
    command: str
    folder: str
    user: str
    changed: datetime


@dataclass
class Execution:
    """One stretch of a run in Temporal, with the run as it was at its start."""

    id: str
    run: Run


class RunsClient:
    """Its methods raise DiagnosticError, and RPCError for what Temporal refuses. They wait out a server's restart."""

    def __init__(
        self,
        client: Client,
        key: SharedKey,
        cluster: Cluster,
        folder: Path,
        environment: Mapping[str, str],
        say: Callable[[str], None],
    ) -> None:
        self.client, self.key, self.say = client, key, say
        self._cluster, self._folder, self._environment = cluster, folder, environment
        self._stores: dict[str | None, Store] = {}
        self._told_at = -float(_TELL_SECONDS)

    @classmethod
    async def connect(
        cls, cluster: Cluster, folder: Path, environment: Mapping[str, str], say: Callable[[str], None]
    ) -> RunsClient:
        key = load_key(cluster.key_file, environment, say)
        return cls(await connect(cluster.address, key, environment), key, cluster, folder, environment, say)

    def artifacts(self, run: Run) -> Artifacts:
        """A run's artifacts. Unless the user names the store, it is where the run's first client found it."""
        if (location := self._cluster.artifacts or run.store or None) not in self._stores:
            self._stores[location] = open_store(location, self._folder, self._environment)
        return Artifacts(self._stores[location], self.key, run.expiry)

    def spec(self, run: Run) -> RunSpec:
        return RunSpec(**self.artifacts(run).get(run.spec))

    async def patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        return await patiently(call, self._tell_of_outage)

    def _tell_of_outage(self) -> None:
        if time.monotonic() - self._told_at > _TELL_SECONDS:
            self._told_at = time.monotonic()
            self.say("Temporal does not answer. Waiting for it; the run is not lost.")

    async def lacks(self, pools: Collection[str], version: str = VERSION) -> list[str]:
        """Why steps for these pools would find no worker."""
        asks = [partial(lack_in, self.client, pool, self.key.id, version) for pool in sorted(pools)]
        found = [await self.patiently(ask) for ask in asks]
        return list(filter(None, found))

    async def require_workers(self, pools: Collection[str]) -> None:
        deadline = time.monotonic() + _WORKER_SECONDS
        while lacks := await self.lacks(pools):
            if time.monotonic() > deadline:
                raise failure("No worker can take the run", "\n".join(lacks))
            await asyncio.sleep(0.25)

    async def start(self, submission: Submission, is_cancelled: Callable[[], bool] = lambda: False) -> Execution:
        run = submission.run
        await self.require_workers({unit.pool for unit in run.units})
        if location := self._cluster.artifacts:
            run.store = location if "://" in location else str(self._folder / location)
        await asyncio.to_thread(submission.store, self.artifacts(run))
        if is_cancelled():
            raise failure("Interrupted", "The run was not started.")

        async def request() -> str:
            try:
                handle = await self.client.start_workflow(
                    WORKFLOW,
                    run,
                    id=run.id,
                    task_queue=runs_queue(self.key.id),
                    memo=run.memo(),
                    task_timeout=timedelta(seconds=min(run.worker_timeout, _TASK_SECONDS)),
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )
            except WorkflowAlreadyStartedError as earlier:  # by a request whose answer was lost
                return earlier.run_id or ""
            return handle.result_run_id or ""

        return Execution(await self.patiently(request), run)

    async def find(self, run_id: str) -> Execution:
        """A run's latest execution."""
        try:
            found = await self.patiently(self.client.get_workflow_handle(run_id).describe)
        except RPCError as problem:
            if problem.status not in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT):
                raise
            found = None
        if found is None or found.workflow_type != WORKFLOW:
            raise failure("No such run", f'Temporal has no run "{run_id}". "madang runs list" shows those that it has.')
        started = await anext(self.events(run_id, found.run_id, waits=False))
        return Execution(found.run_id, await self.run_in(started.workflow_execution_started_event_attributes.input))

    async def decode(self, payloads: Payloads, kind: type[T]) -> T:
        found: list[T] = await self.client.data_converter.decode(payloads.payloads, [kind])
        if not found or found[0] is None:
            raise failure("Unsigned data refused", "A message of this run was not written by madang, with a key.")
        return found[0]

    async def run_in(self, payloads: Payloads) -> Run:
        if (run := await self.decode(payloads, Run)).format > states.RUN_FORMAT:
            raise failure("Run is too new", f"madang {run.version} has started it, and this is {VERSION}.")
        return run

    async def events(self, run_id: str, execution: str, *, waits: bool) -> AsyncIterator[HistoryEvent]:
        """An execution's history. With `waits`, up to its end, whenever that comes."""
        request = GetWorkflowExecutionHistoryRequest(
            namespace=self.client.namespace,
            execution=WorkflowExecution(workflow_id=run_id, run_id=execution),
            wait_new_event=waits,
        )
        while True:
            page = await self.patiently(lambda: self.client.workflow_service.get_workflow_execution_history(request))
            for event in page.history.events:
                yield event
            if not page.next_page_token:
                return
            request.next_page_token = page.next_page_token

    async def decide(self, execution: Execution, word: str, **more: Any) -> None:
        """Give the user's word on a run that waits. It reaches only the wait that the user has seen."""
        run = execution.run
        await self.require_workers({unit.pool for unit in run.units if unit.status in _NEXT})
        decision = Decision(user_of(self._environment), VERSION, run.digest, **more)
        if not await self._signal(run.id, execution.id, word, decision):
            raise failure("The run has moved on", "Someone else has just decided on it, or it has expired.")

    async def cancel(self, run_id: str) -> bool:
        """False if the run has ended."""
        return await self._signal(run_id, None, "cancel", Decision(user_of(self._environment), VERSION, run_id))

    async def _signal(self, run_id: str, execution: str | None, word: str, decision: Decision) -> bool:
        handle = self.client.get_workflow_handle(run_id, run_id=execution)
        try:
            await self.patiently(lambda: handle.signal(word, decision))
        except RPCError as problem:
            if problem.status != RPCStatusCode.NOT_FOUND:
                raise
            return False
        return True

    async def listed(self, limit: int) -> list[ListedRun]:
        """The newest runs. Those that have not ended are always among them."""
        found: dict[str, ListedRun] = {}
        for status, most in (("= 'Running'", None), ("NOT IN ('Running', 'ContinuedAsNew')", limit)):
            query = f"WorkflowType = '{WORKFLOW}' AND ExecutionStatus {status}"
            async for item in self.client.list_workflows(query, limit=most):
                facts = ["unreadable", "", "", ""]
                with suppress(DiagnosticError):
                    try:
                        facts = await item.memo_value("run", facts) or facts
                    except WrongKey:
                        facts[0] = "under another key"
                if item.status and item.status not in (
                    WorkflowExecutionStatus.RUNNING,
                    WorkflowExecutionStatus.COMPLETED,
                ):
                    facts[0] = item.status.name.lower().replace("_", " ")
                found[item.id] = ListedRun(
                    item.id, facts[0], facts[1], facts[2], facts[3], item.close_time or item.start_time
                )
        return sorted(found.values(), reverse=True)
