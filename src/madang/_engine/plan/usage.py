"""Whether one stored object uses another.

A state records dependencies between blocks only, so among a block's instances the attributes have to tell. Where they
cannot, the answer is yes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Any

from madang._engine.graph.analyses import Upstream
from madang._engine.graph.model import Graph, Node, NodeKind, resource_node
from madang._engine.plan.related_modules import RelatedModules, are_related
from madang._language.addresses import BlockAddress, Mode, ModuleInstance, ObjectAddress
from madang._state.model import StateObject

_SHORTEST_PART = 6  # a shorter string is found inside another by chance
_FEW_GOING = 16  # up to here, asking about each is quicker than an index of their texts


class ObjectUsage:
    def __init__(
        self,
        graph: Graph,
        upstream: Upstream,
        objects: Mapping[ObjectAddress, StateObject],
        going: Collection[ObjectAddress],
    ) -> None:
        """Index the stored objects. `going` are the objects that will be asked about."""
        self._graph = graph
        self._upstream = upstream
        self._objects = objects
        self._going = going
        self._by_block: dict[BlockAddress, list[ObjectAddress]] = {}
        for address in objects:
            self._by_block.setdefault(address.instance.block, []).append(address)
        self._going_of: dict[BlockAddress, list[ObjectAddress]] = {}
        for address in sorted(going, key=ObjectAddress.order):
            self._going_of.setdefault(address.instance.block, []).append(address)
        self._index = cache(self._index_of)
        self._ids = cache(lambda block: frozenset(map(self._id, self._by_block[block])))
        self._strings = cache(lambda at: frozenset(_strings_in(objects[at].attributes or objects[at].flat_attributes)))
        self._text = cache(lambda at: "\0".join(self._strings(at)))
        self._holders = cache(self._count_holders)
        self._referred = cache(self._find_referred)
        self._passed_through = cache(self._find_passed_through)

    def needs(self, user: ObjectAddress) -> frozenset[BlockAddress]:
        """The blocks that an object depends on. One that was only just imported has them from the configuration."""
        return self._objects[user].dependencies or self._upstream.get(resource_node(*user.instance.block), frozenset())

    def candidates(self, user: ObjectAddress, block: BlockAddress, *, may_be_orphan: bool) -> list[ObjectAddress]:
        """The going objects of a block that are worth asking `uses` about, in order. It is false for all others."""
        going = self._going_of.get(block, [])
        if len(going) <= _FEW_GOING:
            return going
        index, staying = self._index(block), self._holders(block, staying_only=True)
        held, node = index.held_by(self._strings(user)), resource_node(*user.instance.block)
        found = {at for text in held if not staying[text] for at in index.holders[text]}
        if block in self._referred(node, with_waits=may_be_orphan) or block not in self._upstream.get(node, ()):
            # Without a text of its own, an object counts as used only if it has all that the user has of the block.
            telling = [index.holders[text] for text in held if text in self._strings(user) or text in self._ids(block)]
            fewest = min(telling, key=len, default=None)
            found.update(index.related_to(user.instance.module) if fewest is None else fewest)
        return sorted(found, key=ObjectAddress.order)

    def uses(self, user: ObjectAddress, used: ObjectAddress, *, is_orphan: bool) -> bool:
        """Whether `user` uses an object of a block that it needs.

        An orphan is no longer declared, and waits to be destroyed.
        """
        block, node = used.instance.block, resource_node(*user.instance.block)
        staying = self._holders(block, staying_only=True)
        own = {text for text in self._strings(used) if not staying[text]}
        if self._holds_any(user, own & {self._id(used)}):
            return True
        if not are_related(user.instance.module, used.instance.module):
            return False
        is_referred = block in self._referred(node, with_waits=is_orphan)
        if not is_referred and block in self._upstream.get(node, ()):
            return False  # It is needed through another object, which answers for itself, or only for the order.
        if self._holds_any(user, own):
            return True
        if not is_referred and block in self._passed_through(user):
            return False
        holders = self._holders(block, staying_only=False)
        of_siblings = {text for text in self._strings(user) - self._strings(used) if holders[text]}
        return not of_siblings and not self._holds_any(user, self._ids(block) - self._strings(used))

    def _index_of(self, block: BlockAddress) -> _BlockIndex:
        going = {at: self._strings(at) for at in self._going_of[block]}
        return _BlockIndex(self._holders(block, staying_only=False), going)

    def _id(self, address: ObjectAddress) -> str:
        stored = self._objects[address]
        return str((stored.attributes or stored.flat_attributes or {}).get("id") or "")

    def _holds_any(self, user: ObjectAddress, texts: Collection[str]) -> bool:
        whole, joined = self._strings(user), self._text(user)
        return any(text in whole or (len(text) >= _SHORTEST_PART and text in joined) for text in texts)

    def _count_holders(self, block: BlockAddress, *, staying_only: bool) -> Counter[str]:
        members = (at for at in self._by_block[block] if not (staying_only and at in self._going))
        return Counter(text for at in members for text in self._strings(at))

    def _find_referred(self, start: Node, *, with_waits: bool) -> set[BlockAddress]:
        """The resource blocks that the configuration refers to with no other in between."""
        graph = self._graph
        if start not in graph.resources:
            return set()

        def needs_of(node: Node) -> list[Node]:
            info = graph.resources.get(node)
            if info and node != start and info.address.resource.mode is Mode.MANAGED:
                return []
            if with_waits:
                return list(graph.needs[node])
            if node.kind is NodeKind.COMPLETE:
                return [other for other in graph.needs[node] if other.kind is NodeKind.OUTPUT]
            return [other for other in graph.needs[node] if other not in graph.only_waits_for.get(node, ())]

        found, pending = {start}, [start]
        for node in pending:
            pending += (fresh := set(needs_of(node)) - found)
            found |= fresh
        return {graph.resources[node].address for node in found if node in graph.resources}

    def _find_passed_through(self, user: ObjectAddress) -> set[BlockAddress]:
        """The stored dependencies that another of them accounts for."""
        between = (at for block in self._objects[user].dependencies for at in self._by_block.get(block, ())[:1])
        return {block for at in between for block in self._objects[at].dependencies}


class _BlockIndex:
    """The texts of a block's objects, and its going objects by their texts and their modules."""

    def __init__(self, texts: Collection[str], going: Mapping[ObjectAddress, Collection[str]]) -> None:
        self.holders: dict[str, list[ObjectAddress]] = {text: [] for text in texts}
        self._by_module: dict[ModuleInstance, list[ObjectAddress]] = {}
        for address, own in going.items():
            self._by_module.setdefault(address.instance.module, []).append(address)
            for text in own:
                self.holders[text].append(address)
        self._modules = RelatedModules(self._by_module)
        self._lengths: dict[str, set[int]] = {}  # of the texts that start with each head
        for text in texts:
            if len(text) >= _SHORTEST_PART:
                self._lengths.setdefault(text[:_SHORTEST_PART], set()).add(len(text))

    def held_by(self, strings: Collection[str]) -> set[str]:
        """The block's texts that are among these strings, or inside them."""
        joined = "\0".join(strings)
        parts = (
            joined[start : start + length]
            for start in range(len(joined))
            for length in self._lengths.get(joined[start : start + _SHORTEST_PART], ())
        )
        return set(filter(self.holders.__contains__, chain(strings, parts)))

    def related_to(self, module: ModuleInstance) -> list[ObjectAddress]:
        return [address for other in self._modules.to(module) for address in self._by_module[other]]


def _strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield from filter(None, [data])
    elif isinstance(data, Mapping | list):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from _strings_in(item)
