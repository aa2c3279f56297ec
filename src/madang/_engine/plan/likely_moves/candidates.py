"""Which of a plan's deleted objects could stand for a created one."""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Final, TypeAlias

from madang._base.diagnostics import DiagnosticError
from madang._engine.graph.model import Graph, resource_node
from madang._engine.plan.draft import Draft
from madang._engine.plan.likely_moves.facts import Fact, FactIndex, wanted_of
from madang._engine.walk.decide import decide
from madang._engine.walk.instances import Instance
from madang._engine.walk.removals import removed_block
from madang._engine.walk.stored_objects import stored_identity
from madang._language.addresses import InstanceAddress, Mode, ObjectAddress, ProviderAddress
from madang._language.config.provider_bindings import find_provider
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark_deep
from madang._language.values.model import Value, mapping_items
from madang._plans.model import Action, Change
from madang._providers.protocol import RemoteObject
from madang._state.model import StateObject

Addresses: TypeAlias = frozenset[InstanceAddress]

_MOST_ASKED: Final = 10  # objects that the provider is asked about for one configuration


class Candidates:
    """The deleted objects, and for each created one those that a moved block would leave with no change.

    An index narrows them down, and the provider has the last word: only it knows which differences count.
    """

    def __init__(self, graph: Graph, draft: Draft, stored: Mapping[ObjectAddress, StateObject]) -> None:
        self.deleted = {
            at.instance: draft.changes[at]
            for at in sorted(draft.changes, key=ObjectAddress.order)
            if _could_move(graph, draft.changes[at], stored.get(at))
        }
        self._draft = draft
        kinds: dict[tuple[str, ProviderAddress], dict[InstanceAddress, Value]] = {}
        for address, change in self.deleted.items():
            kinds.setdefault(_kind(change), {})[address] = change.before
        pending = {item.address for item in draft.pending_creates}  # These may have an object of their own.
        self.created = {
            at.instance: change
            for at, change in draft.changes.items()
            if (change.action is Action.CREATE or change.importing)
            and _kind(change) in kinds
            and at.instance not in pending
        }
        self._indexes = {kind: FactIndex(kinds[kind]) for kind in set(map(_kind, self.created.values()))}
        self._found: dict[Hashable, asyncio.Future[Addresses]] = {}

    def is_tainted(self, address: InstanceAddress) -> bool:
        return self._draft.objects[ObjectAddress(address)].tainted

    def index_for(self, created: InstanceAddress) -> FactIndex:
        return self._indexes[_kind(self.created[created])]

    async def of(self, instance: Instance) -> tuple[Addresses, bool]:
        """The candidates for a created object, and whether it has anything to be recognised by."""
        change, lifecycle = self.created[instance.address], instance.info.block.lifecycle
        if change.importing:
            return self._imported_again(change), True
        config = instance.config()
        wanted = wanted_of(instance.info.schema.block, lifecycle, config, change.after)
        if not wanted.is_known:
            return frozenset(), False
        ignored = (lifecycle.ignore_all, *(path for path, _ in lifecycle.ignore_changes))
        # What ignore_changes covers is compared first, since it may be all that tells twins apart.
        for facts in (wanted.planned, wanted.configured):
            # Twins share one search, so a thousand of them cost no more than one.
            if (key := (_kind(change), ignored, facts, wanted.shape)) not in self._found:
                self._found[key] = asyncio.ensure_future(self._search(instance, config, facts))
            if found := await self._found[key]:
                break
        return found, wanted.has_arguments

    def _imported_again(self, change: Change) -> Addresses:
        imported = unmark_deep(change.before)[0]
        id_ = (mapping_items(imported) or {}).get("id")
        found = self.index_for(change.address.instance).having([(("id",), id_)]) if isinstance(id_, str) else []
        return frozenset(found)

    async def _search(self, instance: Instance, config: Value, facts: frozenset[Fact]) -> Addresses:
        alike, confirmed = self.index_for(instance.address).having(facts), []
        for address in alike[:_MOST_ASKED]:
            before = self.deleted[address].before
            after = await self.planned_in_place(instance, config, address, before)
            if after is not None and raw_equal(unmark_deep(before)[0], unmark_deep(after)[0]):
                confirmed.append(address)
        # The rest are not ruled out, so the match is ambiguous.
        return frozenset(confirmed and [*confirmed, *alike[_MOST_ASKED:]])

    async def planned_in_place(
        self, instance: Instance, config: Value, address: InstanceAddress, before: Value
    ) -> Value | None:
        """What the object at `address` would become as this instance. None if it would be replaced, or refused."""
        stored = self._draft.objects[ObjectAddress(address)]
        prior = RemoteObject(before, stored.private, stored_identity(stored, instance.info.schema))
        with suppress(DiagnosticError):
            decision = await decide(instance.client(), instance.info.block.lifecycle, prior, config)
            if not decision.action.is_replace:
                return decision.planned.value
        return None


def _kind(change: Change) -> tuple[str, ProviderAddress]:
    return change.address.instance.resource.type, change.provider


def _could_move(graph: Graph, change: Change, stored: StateObject | None) -> bool:
    """Whether the change deletes a current object, by the provider that made it, and no removed block asks for that."""
    instance, deposed = change.address
    if change.action is not Action.DELETE or deposed or stored is None or instance.resource.mode is not Mode.MANAGED:
        return False
    if resource_node(*instance.block) not in graph.resources and removed_block(graph.root, instance.block):
        return False
    tree = graph.trees.get(stored.provider.module)
    binding = find_provider(tree, stored.provider.source, stored.provider.alias) if tree else None
    return binding is not None and binding.address._replace(key=stored.provider.key) == change.provider
