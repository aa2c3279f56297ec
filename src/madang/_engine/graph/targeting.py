"""The part of the graph that -target and -exclude leave."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from madang._base.records import dataclass, field, replace
from madang._engine.graph.analyses import Upstream
from madang._engine.graph.model import Graph, Node, NodeKind, trigger_node
from madang._engine.graph.ordering import inverted, reach
from madang._language.addresses import BlockAddress, InstanceAddress, InstanceKey, Mode, ObjectAddress
from madang._language.config.model import Repetition
from madang._language.eval.selector_index import SelectorIndex
from madang._language.eval.target_patterns import Selector, TargetPattern


@dataclass(frozen=True, slots=True)
class Targeting:
    """The nodes that a plan evaluates, and the resources among them that it plans."""

    walked: set[Node]  # a resource that is walked but not planned gives its stored value
    planned: set[Node]
    targets: SelectorIndex = field(default_factory=SelectorIndex)
    excludes: SelectorIndex = field(default_factory=SelectorIndex)
    unfit: Collection[tuple[Selector, BlockAddress]] = ()  # a pattern, and a block that has no key of its kind

    def includes(self, address: InstanceAddress) -> bool:
        """Whether an instance of a planned block is planned. A block that a target merely needs is planned whole."""
        if not self.targets and not self.excludes:
            return True
        block = address.block
        if any((target, block) not in self.unfit for target in self.targets.overlapping(block)):
            return any((target, block) not in self.unfit for target in self.targets.containing(address))
        return not self.excludes.containing(address)

    def includes_undeclared(self, address: InstanceAddress) -> bool:
        """Whether an object that the configuration lacks is planned."""
        if self.targets:
            return bool(self.targets.containing(address))
        return self.includes(address)

    def without(self, held: Collection[str]) -> Targeting:
        """Leave out the nodes at these addresses, which a round defers."""
        if not held:
            return self
        walked = {node for node in self.walked if node.address not in held}
        planned = {node for node in self.planned if node.address not in held}
        return replace(self, walked=walked, planned=planned)


def apply_targets(
    graph: Graph,
    upstream: Upstream,
    targets: Sequence[Selector],
    excludes: Sequence[Selector],
    stored: Iterable[ObjectAddress],
) -> Targeting:
    """Find what -target and -exclude leave of the graph. `stored` are the objects of the state, after their moves."""
    if not targets and not excludes:
        return Targeting(set(graph.needs), set(graph.resources))
    unfit = _unfit(graph, [*targets, *excludes], stored)
    targeted, excluded = SelectorIndex(targets), SelectorIndex(excludes)

    def overlapped(selectors: SelectorIndex) -> set[Node]:
        return {
            node
            for node, info in graph.resources.items()
            if any((item, info.address) not in unfit for item in selectors.overlapping(info.address))
        }

    if targets:
        invoked = [node for node, info in graph.actions.items() if targeted.overlapping(info.address)]
        callers = (node for action in graph.uses_caller.intersection(invoked) for node in graph.callers_of(action))
        # What a resource's actions refer to must exist too.
        needs = {node: [*others, *_triggers(graph, [node])] for node, others in graph.needs.items()}
        planned = reach(needs, [*overlapped(targeted), *invoked, *callers]) & graph.resources.keys()
    else:
        invoked, needed_by = [], inverted(graph.needs)
        dependents = reach(needed_by, (other for node in overlapped(excluded) for other in needed_by[node]))
        whole = overlapped(SelectorIndex(exclude for exclude in excludes if not exclude.has_keys))
        planned = graph.resources.keys() - dependents - whole
        planned -= _triggering(graph, needed_by, overlapped(excluded))
    blocks = {graph.resources[node].address for node in planned}
    ends = [node for node in graph.order if node.kind is NodeKind.OUTPUT and not node.module]
    # An output is brought up to date only if all that it comes from is.
    kept = [node for node in ends if upstream[node] and upstream[node] <= blocks]
    return Targeting(
        reach(graph.needs, [*planned, *kept, *invoked, *_triggers(graph, planned)]), planned, targeted, excluded, unfit
    )


def _triggering(graph: Graph, needed_by: Mapping[Node, list[Node]], excluded: set[Node]) -> set[Node]:
    """The other resources whose actions need one of `excluded`, and all that needs those."""
    onward = {node: list(others) for node, others in needed_by.items()}
    for node in graph.resources:
        for trigger in _triggers(graph, [node]):
            onward[trigger].append(node)
    return reach(onward, excluded) - excluded


def _triggers(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    return [trigger_node(node) for node in nodes if node in graph.resources and trigger_node(node) in graph.needs]


def _unfit(
    graph: Graph, selectors: Sequence[Selector], stored: Iterable[ObjectAddress]
) -> set[tuple[Selector, BlockAddress]]:
    """The blocks whose names fit a pattern with keys, but that can have no such key, and had none.

    `*.*[~"gpu-*"]` does not name a block with no for_each, which is then planned if and only if a target needs it.
    """
    patterns = [item for item in selectors if isinstance(item, TargetPattern) and item.has_keys]
    managed = [at.instance for at in stored if at.instance.resource.mode is Mode.MANAGED] if patterns else []
    found: set[tuple[Selector, BlockAddress]] = set()
    members = SelectorIndex(patterns).members(managed)
    for pattern in patterns:
        matched = {address.block for address in members.get(pattern, ())}
        for info in graph.resources.values():
            if info.address not in matched and pattern.overlaps(info.address):
                path = info.address.module
                calls = [graph.trees[path[:depth]].module.calls[name].repetition for depth, name in enumerate(path)]
                pairs = zip(pattern.steps, [*calls, info.block.repetition], strict=False)
                if not all(_can_have(repetition, step.key) for step, repetition in pairs):
                    found.add((pattern, info.address))
    return found


def _can_have(repetition: Repetition, key: InstanceKey) -> bool:
    return key is None or (repetition.for_each if isinstance(key, str) else repetition.count) is not None
