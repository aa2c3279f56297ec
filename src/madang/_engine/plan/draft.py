"""A plan in the making: the prior state as it is refreshed, and the changes so far."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from madang._base.records import replace
from madang._engine.plan.destroy_guards import check_deletable, reason_to_forget
from madang._engine.plan.moves import MovedObjects
from madang._engine.walk.instances import object_client, working_on
from madang._engine.walk.object_client import ObjectClient
from madang._engine.walk.removals import provider_for, removed_block
from madang._engine.walk.stored_objects import to_stored
from madang._engine.walk.walker import Walk
from madang._language.addresses import BlockAddress, InstanceAddress, Mode, ModuleInstance, ObjectAddress
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark_deep
from madang._language.values.model import Null
from madang._plans.model import Action, ActionInvocation, Change, OutputChange, Reason
from madang._providers.protocol import RemoteObject
from madang._state.model import PendingCreate, StateOutput


class Fetched(NamedTuple):
    """An object as it was stored, under today's schema, and as it was read, if it was."""

    previous: RemoteObject
    current: RemoteObject | None


class Draft:
    """What the planner has found so far. `make_plan` turns it into a Plan."""

    def __init__(self, moved: MovedObjects, outputs: Mapping[str, StateOutput]) -> None:
        self.objects = dict(moved.objects)
        self.outputs = dict(outputs)
        self.origins = moved.origins
        self.blocked_moves = moved.blocked
        self.pending_creates: list[PendingCreate] = []
        self.changes: dict[ObjectAddress, Change] = {}
        self.invocations: list[ActionInvocation] = []
        self.opened: dict[ObjectAddress, Change] = {}
        self.output_changes: dict[str, OutputChange] = {}
        self.drift: dict[ObjectAddress, Change] = {}
        self.read_ahead: Callable[[ObjectAddress], Awaitable[Fetched | None]] | None = None
        self._pending: dict[BlockAddress, set[ModuleInstance]] = {}
        self._upgraded: set[ObjectAddress] = set()

    def add(self, change: Change) -> None:
        instance = change.address.instance
        origin = self.origins.get(instance)
        self.changes[change.address] = replace(change, moved_from=origin) if origin else change
        if change.action is not Action.NO_OP:
            self._pending.setdefault(instance.block, set()).add(instance.module)

    def discard_changes(self) -> None:
        self.changes, self.opened, self.output_changes, self._pending = {}, {}, {}, {}

    def is_pending(self, block: BlockAddress, seen_from: InstanceAddress) -> bool:
        """Whether the block has a change. Changes in another instance of the same module do not count."""
        modules = self._pending.get(block, set())
        return seen_from.module in modules if block.module == seen_from.block.module else bool(modules)

    def unconverted(self) -> list[ObjectAddress]:
        """The objects that moved to another type, and that its provider has not yet taken over."""
        return [
            address
            for address in self.objects.keys() - self._upgraded
            if address.instance.resource.mode is Mode.MANAGED
            and self.origins.get(address.instance, address.instance).resource.type != address.instance.resource.type
        ]

    async def load(self, client: ObjectClient, *, refresh: bool) -> RemoteObject:
        """The object at the client's address, which the prior state then holds as it is now."""
        if client.address not in self.objects:
            return client.absent
        found = await self.read_ahead(client.address) if self.read_ahead else None
        return self.take(client, found or await self.fetch(client, refresh=refresh))

    async def fetch(self, client: ObjectClient, *, refresh: bool) -> Fetched:
        """Upgrade a stored object, and perhaps read it. The draft stays as it is."""
        previous = await client.upgrade(self.objects[client.address], self._old_type(client))
        return Fetched(previous, await client.read(previous) if refresh else None)

    def needs_upgrade(self, client: ObjectClient) -> bool:
        """Whether a stored object is of another type than the client's, or of an older version of its schema."""
        return bool(self._old_type(client)) or self.objects[client.address].schema_version != client.schema.version

    def _old_type(self, client: ObjectClient) -> str | None:
        origin = self.origins.get(client.address.instance)
        is_pending = origin and origin.resource.type != client.type_name and client.address not in self._upgraded
        return origin.resource.type if origin and is_pending else None

    def take(self, client: ObjectClient, found: Fetched) -> RemoteObject:
        """Put what was fetched into the prior state, and note any drift."""
        address, stored, current = client.address, self.objects[client.address], found.current or found.previous
        if found.current and not address.deposed and not self._old_type(client):
            self._note_drift(client, found.previous, current, self.origins.get(address.instance))
        self._upgraded.add(address)
        if isinstance(current.value, Null):
            del self.objects[address]
            return client.absent
        self.objects[address] = to_stored(current, client.schema, client.provider_address, stored)
        return current

    def _note_drift(
        self,
        client: ObjectClient,
        previous: RemoteObject,
        current: RemoteObject,
        origin: InstanceAddress | None,
    ) -> None:
        same = raw_equal(unmark_deep(previous.value)[0], unmark_deep(current.value)[0])
        if origin or not same:
            self.drift[client.address] = Change(
                address=client.address,
                provider=client.provider_address,
                action=Action.NO_OP if same else Action.DELETE if isinstance(current.value, Null) else Action.UPDATE,
                before=previous.value,
                after=current.value,
                moved_from=origin,
            )

    async def plan_removal(
        self, walk: Walk, address: ObjectAddress, reason: Reason | None, *, refresh: bool, change: bool = True
    ) -> None:
        """Delete or forget a managed object. Without `change` it is only refreshed."""
        with working_on(address, None):
            client = object_client(walk, address, provider_for(walk.graph, address.instance, self.objects[address]))
            current = await self.load(client, refresh=refresh)
            if isinstance(current.value, Null) or not change:
                return
            removed = None if client.info else removed_block(walk.graph.root, address.instance.block)
            forget = removed is not None and not removed.destroy
            lifecycle = client.info.block.lifecycle if client.info else None
            if removed is None and (why := reason_to_forget(lifecycle, self.objects[address])):
                forget, reason = True, why
            self.add(
                Change(
                    address=address,
                    provider=client.provider_address,
                    action=Action.FORGET if forget else Action.DELETE,
                    before=current.value,
                    after=client.absent.value,
                    reason=reason,
                    private=b"" if forget else await client.plan_delete(current),
                )
            )
            if not forget:
                check_deletable(walk, client, self.objects[address], deposed=address.deposed is not None)
