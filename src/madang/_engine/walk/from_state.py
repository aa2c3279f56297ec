"""Resources as state has them, for the walks that plan nothing for them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from functools import partial

from madang._base.limits import MAX_INSTANCES
from madang._engine.graph.analyses import needs_from_state
from madang._engine.graph.model import Graph, Node, NodeKind, ResourceInfo
from madang._engine.walk.ephemerals import Ephemerals
from madang._engine.walk.expansion import SINGLE, UNKNOWN_EXPANSION, Expansion
from madang._engine.walk.instances import Instance, instances_of
from madang._engine.walk.namespaces import Namespace, ResourceValues
from madang._engine.walk.provider_setup import ProviderSetup
from madang._engine.walk.run import Job
from madang._engine.walk.stored_objects import stored_value
from madang._engine.walk.walker import Walk
from madang._language.addresses import InstanceKey, Mode, ObjectAddress, ResourceAddress
from madang._language.config.model import Repetition
from madang._language.values.model import NULL, Null, Value
from madang._state.model import StateObject


class StoredValues:
    """Gives expressions the stored values of resources. `planned` has values that take their place, or Null."""

    def __init__(
        self, objects: Mapping[ObjectAddress, StateObject], planned: Mapping[ObjectAddress, Value] | None = None
    ) -> None:
        self._by_resource: dict[ResourceAddress, dict[InstanceKey, StateObject | Value]] = {}
        merged: dict[ObjectAddress, StateObject | Value] = {**objects, **(planned or {})}
        for (instance, deposed), item in merged.items():
            if not deposed and not isinstance(item, Null):
                self._by_resource.setdefault(instance.containing, {})[instance.key] = item

    def publish(self, info: ResourceInfo, namespace: Namespace) -> None:
        block = info.block
        stored = self._by_resource.get(ResourceAddress(namespace.instance, block.resource), {})
        values = ResourceValues(block.repetition, _expansion(block.repetition, stored), info.schema.block.type)
        for key, item in stored.items():
            values.set(key, stored_value(item, info.schema) if isinstance(item, StateObject) else item)
        namespace.resources[block.resource] = values


def publish_unreached(graph: Graph, root: Namespace, objects: Mapping[ObjectAddress, StateObject]) -> None:
    """Show the root module's resources that a target left out as state has them."""
    frozen = StoredValues(objects)
    for node, info in graph.resources.items():
        block = info.block
        if node.module or block.resource in root.resources or graph.is_ephemeral(node):
            continue
        frozen.publish(info, root)
        if block.repetition.is_keyed and not root.resources[block.resource].expansion.known:
            root.resources[block.resource] = ResourceValues(block.repetition, Expansion({}), info.schema.block.type)


def _expansion(repetition: Repetition, stored: Collection[InstanceKey]) -> Expansion:
    keys: list[InstanceKey] = []
    if repetition.count:
        keys += range(max((key + 1 for key in stored if isinstance(key, int) and key < MAX_INSTANCES), default=0))
    elif repetition.for_each:
        keys += sorted(key for key in stored if isinstance(key, str))
    elif None in stored or not repetition.enabled:
        return SINGLE
    # State cannot tell a block with no instances from one that was never applied.
    return Expansion(dict.fromkeys(keys, NULL)) if keys else UNKNOWN_EXPANSION


async def walk_from_state(
    walk: Walk,
    objects: Mapping[ObjectAddress, StateObject],
    ends: Iterable[Node],
    ephemerals: Ephemerals | None,
    readers: Mapping[Mode, Callable[[Instance], Awaitable[None]]] | None = None,
) -> bool:
    """Evaluate `ends` and all that they need, configuring providers on the way.

    Resources come from state, except those of a mode for which `readers` publishes the instances.
    """
    live = {**(readers or {}), **({Mode.EPHEMERAL: ephemerals.open} if ephemerals else {})}
    graph, frozen, setup = walk.graph, StoredValues(objects), ProviderSetup(walk)

    def visit(node: Node) -> Job | None:
        if node.kind is NodeKind.PROVIDER:
            return partial(setup.configure, node)
        if node.kind is not NodeKind.RESOURCE:
            walk.evaluate_everywhere(node)
        elif read := live.get(graph.resources[node].address.resource.mode):
            instances = [item for namespace in walk.namespaces_of(node) for item in instances_of(walk, node, namespace)]
            return partial(walk.run.run_all, [partial(read, instance) for instance in instances])
        else:
            for namespace in walk.namespaces_of(node):
                frozen.publish(graph.resources[node], namespace)
        return None

    await walk.start_function_providers()
    needs = needs_from_state(
        graph, ends, {node for node, info in graph.resources.items() if info.address.resource.mode in live}
    )
    finished = await walk.run.run_graph(needs, visit)
    return await setup.join() and finished
