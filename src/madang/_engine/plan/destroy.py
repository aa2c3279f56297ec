"""Planning a destroy: which objects go, against a state that stands still."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from madang._engine.graph.analyses import Upstream
from madang._engine.graph.model import Graph, Node, provider_node, resource_node, trigger_node
from madang._engine.plan.draft import Draft
from madang._engine.plan.related_modules import RelatedModules
from madang._engine.walk.ephemerals import Ephemerals
from madang._engine.walk.from_state import walk_from_state
from madang._engine.walk.removals import provider_for
from madang._engine.walk.walker import Walk
from madang._language.addresses import BlockAddress, Mode, ModuleInstance, ObjectAddress
from madang._language.eval.selector_index import SelectorIndex
from madang._language.values.model import NULL
from madang._plans.model import Action, Change, OutputChange, PlanOptions
from madang._state.model import StateObject


async def plan_destroy(walk: Walk, draft: Draft, options: PlanOptions, upstream: Upstream) -> bool:
    """Add a delete to the draft for each object that goes, and say whether all were planned."""
    graph = walk.graph
    targets = _destroy_targets(draft.objects, options, upstream)
    managed = [address for address in targets if address.instance.resource.mode is Mode.MANAGED]
    providers = {provider_node(provider_for(graph, at.instance, draft.objects[at])) for at in managed}
    nodes = {resource_node(*address.instance.block) for address in managed}
    # The block's own node brings its module's instances.
    guards = [other for node in nodes & graph.guard_needs.keys() for other in (node, *graph.guard_needs[node])]
    triggers = [trigger_node(node) for node in nodes if _has_destroy_actions(graph, node)]
    ephemerals = Ephemerals(walk.run)
    removals = [partial(draft.plan_removal, walk, address, None, refresh=False) for address in managed]
    try:
        finished = await walk_from_state(walk, draft.objects, [*providers, *guards, *triggers], ephemerals)
        finished = finished and await walk.run.attempt(partial(walk.run.run_all, removals))
        if finished and triggers:
            from madang._engine.plan.actions import ActionPlanner

            finished = await walk.run.attempt(ActionPlanner(walk, draft).plan_triggered)
    finally:
        draft.opened = ephemerals.opened
        await ephemerals.close_all()
    for address in targets.difference(managed):
        provider = draft.objects[address].provider
        draft.add(Change(address=address, provider=provider, action=Action.DELETE, before=NULL, after=NULL))
    if not options.targets and not options.excludes:
        for name, output in draft.outputs.items():
            draft.output_changes[name] = OutputChange(name, Action.DELETE, output.value, NULL, output.sensitive)
    return finished


def _has_destroy_actions(graph: Graph, node: Node) -> bool:
    triggers = graph.resources[node].block.lifecycle.action_triggers if node in graph.resources else ()
    return any(event.is_destroy for trigger in triggers for event in trigger.events)


def _destroy_targets(
    objects: Mapping[ObjectAddress, StateObject], options: PlanOptions, upstream: Upstream
) -> set[ObjectAddress]:
    """The objects that go. A target takes its dependents with it; an excluded object keeps what it depends on."""
    named = SelectorIndex(options.targets or options.excludes)
    if not named:
        return set(objects)
    chosen = {address for address in objects if named.containing(address.instance)}
    needs = {
        at: stored.dependencies | upstream.get(resource_node(*at.instance.block), frozenset())
        for at, stored in objects.items()
    }
    added = chosen
    while added:
        linked: dict[BlockAddress, set[ModuleInstance]] = {}
        for address in added:
            for block in [address.instance.block] if options.targets else needs[address]:
                linked.setdefault(block, set()).add(address.instance.module)
        related = {block: RelatedModules(modules) for block, modules in linked.items()}
        added = {
            address
            for address in objects.keys() - chosen
            for block in (needs[address] if options.targets else [address.instance.block])
            if block in related and related[block].has_any(address.instance.module)
        }
        chosen = chosen | added
    return chosen if options.targets else objects.keys() - chosen
