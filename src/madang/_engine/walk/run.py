"""What all parts of one command share, and the bounded ways in which they work side by side."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from madang._base.diagnostics import DiagnosticError, Diagnostics, diagnostics_of
from madang._base.records import dataclass, field
from madang._engine.graph.ordering import inverted
from madang._engine.walk.events import EventSink
from madang._engine.walk.namespaces import Namespace
from madang._engine.walk.provider_pool import ProviderPool
from madang._engine.walk.test_overrides import TestOverrides
from madang._language.addresses import ProviderAddress
from madang._language.config.deprecations import Deprecations
from madang._language.config.working_context import WorkingContext
from madang._language.eval.functions.remembered import RememberedResults
from madang._language.values.model import Value
from madang._language.values.redaction import Redactor
from madang._providers.protocol import PlannedChange

if TYPE_CHECKING:
    from madang._engine.walk.timings import Timings

V = TypeVar("V", bound=Hashable)
Job: TypeAlias = Callable[[], Awaitable[None]]


@dataclass(slots=True)
class Run:
    """What validate, plan and apply share in one command: providers, diagnostics, events and the stop signal."""

    working_context: WorkingContext
    providers: ProviderPool
    diagnostics: Diagnostics
    emit: EventSink
    redactor: Redactor
    parallelism: int = 10
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    is_test: bool = False  # then the root module may have ephemeral outputs, as it may when it is called
    reuses_data: bool = False  # a data source with the same arguments is taken from the state, and not read
    test_overrides: TestOverrides | None = None
    deprecations: Deprecations = Deprecations.ALL
    ask: Callable[..., str] | None = None  # puts a question to the user, if there is one
    answers: dict[ProviderAddress, dict[str, Value]] = field(default_factory=dict, repr=False)
    applying: Callable[[ProviderAddress], Sequence[PlannedChange]] | None = None  # a provider's part of the plan
    root_values: Namespace | None = None  # as the latest plan or apply left them, for the assertions of a test
    timings: Timings | None = None
    remembered: RememberedResults = field(default_factory=RememberedResults, repr=False)
    slots: asyncio.Semaphore = field(init=False)

    def __post_init__(self) -> None:
        self.slots = asyncio.Semaphore(self.parallelism)

    async def attempt(self, job: Job) -> bool:
        """Run a job, and say whether it succeeded.

        A failure is a result, never an exception: other work is in flight and must finish.
        """
        try:
            await job()
        except Exception as problem:
            self.diagnostics.add(*diagnostics_of(problem))
            return False
        return True

    async def run_all(self, jobs: Iterable[Job]) -> None:
        """Share the run's slots among the jobs. Raises an empty DiagnosticError unless all succeeded."""
        pending = deque(jobs)
        failed = False

        async def work() -> None:
            nonlocal failed
            while pending and not self.stopping.is_set():
                job = pending.popleft()
                async with self.slots:
                    succeeded = not self.stopping.is_set() and await self.attempt(job)
                failed |= not succeeded

        await asyncio.gather(*(work() for _ in range(min(self.parallelism, len(pending)))))
        if failed or pending:
            raise DiagnosticError

    async def wait_without_slot(self, event: asyncio.Event) -> None:
        """Let other jobs have this one's slot until the event is set."""
        self.slots.release()
        await event.wait()
        await self.slots.acquire()

    async def run_graph(
        self,
        needs: Mapping[V, Collection[V]],
        visit: Callable[[V], Job | None],
        limit: int | None = None,
        urgency: Mapping[V, float] | None = None,
    ) -> bool:
        """Visit each vertex once all that it needs has succeeded; say whether every one did.

        `visit` does quick work itself, and returns a job for slow work. At most `limit` jobs run at once:
        the most urgent first, and otherwise in the order in which they became ready.
        """
        waiting = {vertex: len(others) for vertex, others in needs.items()}
        needed_by = inverted(needs)
        ready = deque(vertex for vertex, left in waiting.items() if not left)
        queued: list[tuple[float, int, V, Job]] = []
        places = count()
        running: dict[asyncio.Task[bool], V] = {}
        finished: asyncio.Queue[asyncio.Task[bool]] = asyncio.Queue()

        times = self.timings.follow_walk() if self.timings else None

        def succeed(vertex: V) -> None:
            del waiting[vertex]
            if times:
                times.ended(vertex)
            for dependent in needed_by[vertex]:
                waiting[dependent] -= 1
                if not waiting[dependent]:
                    ready.append(dependent)
                    if times:
                        times.released(dependent, vertex)

        def start_all() -> None:
            while ready:
                vertex = ready.popleft()
                try:
                    job = visit(vertex)
                except Exception as problem:
                    self.diagnostics.add(*diagnostics_of(problem))
                    continue
                if job is None:
                    succeed(vertex)
                else:
                    heappush(queued, (-urgency[vertex] if urgency else 0, next(places), vertex, job))
            while queued and (limit is None or len(running) < limit):
                *_, vertex, job = heappop(queued)
                task = asyncio.create_task(self.attempt(job))
                task.add_done_callback(finished.put_nowait)
                running[task] = vertex
                if times:
                    times.started(vertex)

        try:
            while True:
                if not self.stopping.is_set():
                    start_all()
                if not running:
                    return not waiting
                task = await finished.get()
                done = running.pop(task)
                if task.result():
                    succeed(done)
                elif times:
                    times.ended(done)
        finally:
            if times:
                times.finish()
            for task in running:
                task.cancel()
