"""Reading stored objects before their turn to be planned. A read needs only the object's provider."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple

from madang._base.diagnostics import DiagnosticError, Diagnostics
from madang._engine.graph.model import Graph, Node, NodeKind, provider_node, resource_node
from madang._engine.plan.draft import Draft, Fetched
from madang._engine.plan.modes import PlanScope
from madang._engine.walk.events import Event, EventSink
from madang._engine.walk.instances import object_client
from madang._engine.walk.walker import Walk
from madang._language.addresses import BlockAddress, Mode, ObjectAddress, ProviderAddress


class ReadsOf(NamedTuple):
    """A vertex of the plan's walk: the stored objects of this block can be read."""

    node: Node


class _Read:
    """One object's read. Its events and warnings are kept until its turn, when the secrets in them are known."""

    def __init__(self, address: ObjectAddress, provider: ProviderAddress) -> None:
        self.address = address
        self.provider = provider
        self.done = asyncio.Event()
        self.outcome: Fetched | Exception | None = None  # None if it was left to the planner
        self.diagnostics = Diagnostics()
        self._events: list[Event] = []
        self._listener: EventSink | None = None

    @property
    def is_wanted(self) -> bool:
        return self._listener is not None

    def emit(self, event: Event) -> None:
        (self._listener or self._events.append)(event)

    def tell(self, listener: EventSink) -> None:
        self._listener = listener
        for event in self._events:
            listener(event)


class RefreshAhead:
    """Reads what the plan is sure to read, within the run's parallelism, and those that most others wait for first."""

    def __init__(
        self, walk: Walk, draft: Draft, scope: PlanScope, stored: Mapping[BlockAddress, Sequence[ObjectAddress]]
    ) -> None:
        self._walk = walk
        self._draft = draft
        self._scope = scope
        self._stored = stored
        self._reads: dict[ObjectAddress, _Read] = {}
        self._queue: list[tuple[int, int, int, _Read]] = []
        self._workers: set[asyncio.Task[None]] = set()
        self._working = 0
        self._ranks: dict[Node, tuple[int, int]] = {}

    def vertices(self) -> dict[ReadsOf, list[Node]]:
        """The blocks to read ahead, each with what its reads wait for. None where no read would gain."""
        graph, scope = self._walk.graph, self._scope
        # What a round defers, and what a minimal refresh reads, shows only as the walk goes.
        options, is_mocked = scope.options, self._walk.run.test_overrides is not None
        if not options.refresh or options.refreshes_minimally or options.defer or scope.earlier or is_mocked:
            return {}
        nodes = [node for node in graph.order if self._is_certain(node)]
        needing: Counter[frozenset[BlockAddress]] = Counter()
        for node in scope.targeting.planned if nodes else ():
            needing[scope.upstream[node]] += len(self._stored.get(graph.resources[node].address, ())) or 1
        waiting: Counter[BlockAddress] = Counter()
        for blocks, objects in needing.items():
            waiting.update(dict.fromkeys(blocks, objects))
        if not waiting:
            return {}
        self._ranks = {node: (-waiting[graph.resources[node].address], place) for place, node in enumerate(nodes)}
        gates = _gates(graph)
        return {
            ReadsOf(node): [
                provider_node(graph.resources[node].binding.address),
                *(resource_node(*block) for block in gates & scope.upstream[node]),
            ]
            for node in nodes
        }

    def start(self, node: Node) -> None:
        info, run, targeting = self._walk.graph.resources[node], self._walk.run, self._scope.targeting
        if run.providers.has_unknown_settings(info.binding.address):
            return
        for place, address in enumerate(self._stored[info.address]):
            if (targeting.includes_undeclared if address.deposed else targeting.includes)(address.instance):
                self._reads[address] = _Read(address, info.binding.address)
                heappush(self._queue, (*self._ranks[node], place, self._reads[address]))
        while self._working < min(run.parallelism, self._working + len(self._queue)):
            self._working += 1
            self._workers.add(task := asyncio.create_task(self._work()))
            task.add_done_callback(self._workers.discard)

    async def refreshed(self, address: ObjectAddress) -> Fetched | None:
        """What the object's read gives, or None if it is not read ahead. For a job that holds a slot of the run."""
        read, run = self._reads.pop(address, None), self._walk.run
        if read is None:
            return None
        read.tell(run.emit)
        if not read.done.is_set():
            await run.wait_without_slot(read.done)
        run.diagnostics.add(*read.diagnostics)
        if isinstance(read.outcome, Exception):
            raise read.outcome
        if read.outcome is None and run.stopping.is_set():
            raise DiagnosticError
        return read.outcome

    async def finish(self) -> None:
        """Start no further read, and wait for those in flight."""
        self._queue.clear()
        await asyncio.gather(*self._workers)

    def abandon(self) -> None:
        for task in self._workers:
            task.cancel()

    def _is_certain(self, node: Node) -> bool:
        """Whether the provider of the block's objects, and that they are read, can be told without evaluating it."""
        info = self._walk.graph.resources.get(node)
        if info is None or node not in self._scope.targeting.planned or info.address not in self._stored:
            return False
        is_imported = any(other.kind is NodeKind.IMPORT for other in self._walk.graph.needs[node])
        return info.address.resource.mode is Mode.MANAGED and info.binding.key is None and not is_imported

    async def _work(self) -> None:
        run = self._walk.run
        while self._queue:
            async with run.slots:
                if self._queue:
                    read = heappop(self._queue)[-1]
                    # After an error, the walk may never come to it.
                    if not run.stopping.is_set() and (read.is_wanted or not run.diagnostics.has_errors):
                        await self._read(read)
                    read.done.set()
        self._working -= 1

    async def _read(self, read: _Read) -> None:
        try:
            client = object_client(self._walk, read.address, read.provider, read)
            read.outcome = await self._draft.fetch(client, refresh=True)
        except Exception as problem:
            read.outcome = problem


def _gates(graph: Graph) -> frozenset[BlockAddress]:
    """The blocks that their dependents' reads must still wait for.

    An ephemeral resource, a program, or a data source that is named in depends_on, may open the way to the objects, as
    a tunnel does. To name a module is to name all in it. A remote state tells which texts are secrets.
    """
    named = {other for others in graph.depends_on.values() for other in others}
    calls = {(*node.module, node.name) for node in named if node.kind is NodeKind.COMPLETE}
    named.update(node for node in graph.resources if not calls.isdisjoint(accumulate((name,) for name in node.module)))
    return frozenset(
        info.address
        for node, info in graph.resources.items()
        if graph.is_ephemeral(node)
        or (
            info.address.resource.mode is Mode.DATA
            and (node in named or info.address.resource.type in ("external", "terraform_remote_state"))
        )
    )
