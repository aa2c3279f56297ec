"""Walking the graph for a plan: which instances each block has, and which stored objects are orphans."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeAlias

from madang._base.diagnostics import Diagnostics
from madang._engine.graph.analyses import blocks_deferring
from madang._engine.graph.model import Node, NodeKind, provider_node, resource_node
from madang._engine.graph.ordering import reach
from madang._engine.plan.data_reads import plan_read
from madang._engine.plan.deferrals import Deferrals
from madang._engine.plan.draft import Draft
from madang._engine.plan.imports import Imports
from madang._engine.plan.managed_resources import ResourcePlanner
from madang._engine.plan.modes import MODE_RULES, PlanScope
from madang._engine.plan.refresh_ahead import ReadsOf, RefreshAhead
from madang._engine.plan.rounds import EarlierRound
from madang._engine.walk.ephemerals import Ephemerals
from madang._engine.walk.from_state import StoredValues
from madang._engine.walk.instances import Instance, instances_of, working_on
from madang._engine.walk.provider_setup import ProviderSetup
from madang._engine.walk.removals import delete_reason, provider_for
from madang._engine.walk.run import Job
from madang._engine.walk.stored_objects import stored_value
from madang._engine.walk.walker import Walk
from madang._language.addresses import BlockAddress, InstanceAddress, Mode, ObjectAddress

# A node of the graph, a stored block that the configuration lacks, or the start of a block's reads.
_Vertex: TypeAlias = Node | BlockAddress | ReadsOf


class Planner:
    """Visits each node once, and hands each object to `ResourcePlanner` or `plan_read`, which fill the draft."""

    def __init__(self, walk: Walk, draft: Draft, scope: PlanScope) -> None:
        self.declared: set[InstanceAddress] = set()
        self.expanded: set[BlockAddress] = set()  # those whose instances are in `declared`, even if they have none
        self.imports = Imports(walk)
        self._walk = walk
        self._draft = draft
        self._upstream = scope.upstream
        self._targeting = scope.targeting
        self._rules = MODE_RULES[scope.options.mode]
        self._setup = ProviderSetup(walk)
        self.deferrals = Deferrals(walk, self._setup, draft, scope.options)
        self._earlier = EarlierRound(scope.earlier)
        self._resources = ResourcePlanner(walk, draft, scope, self.imports, self.deferrals, self._earlier)
        self._options = scope.options
        self._ephemerals = Ephemerals(walk.run)
        self._from_state = StoredValues(draft.objects)
        self._stored: dict[BlockAddress, list[ObjectAddress]] = {}
        for address in draft.objects:
            self._stored.setdefault(address.instance.block, []).append(address)
        self._ahead = RefreshAhead(walk, draft, scope, self._stored)

    async def walk(self) -> bool:
        """Plan all that is selected, and say whether every node was reached. Errors go to the run."""
        graph = self._walk.graph
        removed = {
            block: self._providers_of(block) for block in self._stored if resource_node(*block) not in graph.resources
        }
        walked = reach(graph.needs, [*self._targeting.walked, *(node for nodes in removed.values() for node in nodes)])
        needs: dict[_Vertex, list[_Vertex]] = {node: list(graph.needs[node]) for node in graph.order if node in walked}
        needs.update((block, list(providers)) for block, providers in removed.items())
        for reads, others in self._ahead.vertices().items():
            needs[reads] = list(others)
            needs[reads.node].append(reads)
        self._draft.read_ahead = self._ahead.refreshed
        await self._walk.start_function_providers()
        try:
            finished = await self._walk.run.run_graph(needs, partial(self._visit, needs))
            await self._ahead.finish()
            self.deferrals.keep_what_is_in_use()
            if graph.actions or self._options.invoke:
                finished = finished and await self._walk.run.attempt(self._plan_actions)
        finally:
            self._ahead.abandon()
            self._draft.read_ahead = None
            self._draft.opened = self._ephemerals.opened
            await self._ephemerals.close_all()
        return await self._setup.join() and finished

    async def _plan_actions(self) -> None:
        """Plan the actions, now that no change will be added or put off."""
        from madang._engine.plan.actions import ActionPlanner

        actions, options = ActionPlanner(self._walk, self._draft), self._options
        if options.invoke:
            await actions.plan_invoked(options.invoke, options.targets[1:])
        elif self._rules.runs_triggers:
            await actions.plan_triggered(self.deferrals.is_held)

    def _orphans_of(self, removed: BlockAddress) -> list[ObjectAddress]:
        return [at for at in self._stored[removed] if self._targeting.includes_undeclared(at.instance)]

    def _providers_of(self, removed: BlockAddress) -> set[Node]:
        managed = self._orphans_of(removed) if removed.resource.mode is Mode.MANAGED else []
        return {provider_node(provider_for(self._walk.graph, at.instance, self._draft.objects[at])) for at in managed}

    def _visit(self, needs: dict[_Vertex, list[_Vertex]], node: _Vertex) -> Job | None:
        if isinstance(node, ReadsOf):
            self._ahead.start(node.node)
            return None
        if self.deferrals.holds(node, (other for other in needs[node] if not isinstance(other, ReadsOf))):
            return None
        if isinstance(node, BlockAddress):
            return partial(self._walk.run.run_all, self._drop_or_plan_removals(self._orphans_of(node)))
        if node.kind is NodeKind.PROVIDER:
            return partial(self._setup.configure, node)
        if node in self._targeting.planned or self._walk.graph.is_ephemeral(node):
            return partial(self._walk.run.run_all, self._resource_jobs(node))
        if node.kind is NodeKind.RESOURCE:
            for namespace in self._walk.namespaces_of(node):
                self._from_state.publish(self._walk.graph.resources[node], namespace)
        elif node.kind is NodeKind.IMPORT:
            if self._rules.runs_imports:
                self.imports.evaluate(node)
        elif node.kind is not NodeKind.CHECK or self._rules.runs_checks:
            self._walk.evaluate_everywhere(node)
        return None

    def _resource_jobs(self, node: Node) -> list[Job]:
        """A job for each instance and orphan of a block.

        Raises if any expansion fails, so that a failure is never taken for "no instances".
        """
        info, problems = self._walk.graph.resources[node], Diagnostics()
        instances: list[Instance] = []
        for namespace in self._walk.namespaces_of(node):
            with problems.collecting():
                instances += instances_of(self._walk, node, namespace)
        problems.raise_errors()
        self.expanded.add(info.address)
        plan: Callable[[Instance], Awaitable[None]] = self._resources.plan_instance
        if info.address.resource.mode is not Mode.MANAGED:
            plan = partial(self._plan_read, blocks_deferring(self._walk.graph, self._upstream, node))
        jobs: list[Job] = []
        for instance in instances:
            self.declared.add(instance.address)
            if self._targeting.includes(instance.address) and self._earlier.left_instance(instance):
                jobs.append(partial(_at_instance, plan, instance))
            elif stored := self._draft.objects.get(ObjectAddress(instance.address)):
                instance.publish(stored_value(stored, info.schema))
        stored_here = self._stored.get(info.address, ()) if self._earlier.left(node) else ()
        return jobs + self._drop_or_plan_removals(list(filter(self._is_leftover, stored_here)))

    def _is_leftover(self, address: ObjectAddress) -> bool:
        if address.deposed:
            # A target needs the current objects of what it refers to, not their deposed ones.
            return self._earlier.deposed(address.instance) or self._targeting.includes_undeclared(address.instance)
        return address.instance not in self.declared and self._targeting.includes(address.instance)

    def _drop_or_plan_removals(self, addresses: list[ObjectAddress]) -> list[Job]:
        """A job for each managed object. A data source just leaves the draft."""
        jobs: list[Job] = []
        for address in addresses:
            if address.instance.resource.mode is not Mode.MANAGED:
                del self._draft.objects[address]
                continue
            has_moved = address.instance in self._draft.origins
            reason = None if address.deposed else delete_reason(self._walk, address.instance, has_moved)
            jobs.append(partial(self._resources.plan_removal, address, reason))
        return jobs

    async def _plan_read(self, waits_for: set[BlockAddress], instance: Instance) -> None:
        waits = any(self._draft.is_pending(other, instance.address) for other in waits_for)
        if instance.info.block.resource.mode is Mode.EPHEMERAL:
            await self._ephemerals.open(instance, deferred=waits)
        else:
            await plan_read(self._draft, self.deferrals, instance, waits=waits, plans_changes=self._rules.plans_changes)


async def _at_instance(work: Callable[[Instance], Awaitable[None]], instance: Instance) -> None:
    with working_on(instance.address, instance.info.block.range):
        await work(instance)
