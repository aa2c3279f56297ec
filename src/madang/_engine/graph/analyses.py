"""What follows from the static graph: stored dependencies, replacement order, deferred reads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from madang._engine.graph.model import Graph, Node, NodeKind
from madang._engine.graph.ordering import reach
from madang._language.addresses import BlockAddress, Mode

Upstream: TypeAlias = Mapping[Node, frozenset[BlockAddress]]


def upstream_blocks(graph: Graph) -> Upstream:
    """For each node, every resource block that it needs, however indirectly."""
    found: dict[Node, frozenset[BlockAddress]] = {}
    for node in graph.order:
        needs = graph.needs[node]
        direct = frozenset(graph.resources[other].address for other in needs if other in graph.resources)
        *smaller, largest = sorted({frozenset(), *(found[other] for other in needs)}, key=len)
        more = direct.union(*smaller)
        # Shared where nothing is added, since thousands of nodes may need the same thousands of blocks.
        found[node] = largest if more <= largest else largest | more
    return found


def created_before_destroyed(graph: Graph, planned: Collection[Node]) -> set[Node]:
    """The nodes that have create_before_destroy, or inherit it.

    The flag spreads to all that a block needs: the old object must outlive its old dependents.
    """
    declared = [node for node in planned if graph.resources[node].block.lifecycle.create_before_destroy]
    return reach(graph.needs, declared)


def blocks_deferring(graph: Graph, upstream: Upstream, node: Node) -> set[BlockAddress]:
    """The blocks whose pending changes make a data source or an ephemeral resource wait for apply."""
    info = graph.resources[node]
    if info.block.lifecycle.has_conditions:
        blocks = set(upstream[node])
    else:
        direct = (graph.resources[other].address for other in graph.needs[node] if other in graph.resources)
        blocks = {block for block in direct if block.resource.mode is Mode.MANAGED}
        calls = [Node(node.module[:depth], NodeKind.EXPAND, name) for depth, name in enumerate(node.module)]
        for waiter in (node, *calls):
            for other in graph.depends_on.get(waiter, ()):
                blocks.update([graph.resources[other].address] if other in graph.resources else upstream[other])
    return {block for block in blocks if block.resource.mode is not info.address.resource.mode}


def needs_from_state(graph: Graph, ends: Iterable[Node], live: Collection[Node]) -> dict[Node, list[Node]]:
    """The part of the graph that `ends` need when resources come from state, and so need only their module.

    Those in `live` do not come from state.
    """

    def needs_of(node: Node) -> list[Node]:
        if node not in graph.resources or node in live:
            return list(graph.needs[node])
        return [Node(node.module[:-1], NodeKind.EXPAND, node.module[-1])] if node.module else []

    needs = {node: needs_of(node) for node in graph.order}
    walked = reach(needs, ends)
    return {node: others for node, others in needs.items() if node in walked}
