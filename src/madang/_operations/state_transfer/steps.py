"""The five writes of a move, and taking them up from wherever they stopped.

1. The source gets the record.
2. The destination gets the objects and the record.
3. The source loses the objects.
4. The destination loses the record.
5. The source loses the record.

So an object is always in at least one state, and while it is in both, both have the record. Another engine drops the
record from a state that it writes. Either record is enough to finish, since the objects show what is left to do.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._language.addresses import BlockAddress, InstanceAddress, Mode, ObjectAddress
from madang._language.values.json_codec import format_json
from madang._operations.state_edits import instances_in, without
from madang._state.manager import StateManager
from madang._state.model import State, StateObject
from madang._state.transfer_record import Transfer


def begin(transfer: Transfer, source: StateManager) -> None:
    source.save(replace(source.current.state, transfer=replace(transfer, is_outgoing=True)))


def complete(transfer: Transfer, source: StateManager, destination: StateManager) -> None:
    """Make the writes that are still to be made. Call it under both locks."""
    origin, target = source.current.state, destination.current.state
    for state, name in ((origin, "source"), (target, "destination")):
        if state.transfer and state.transfer.id != transfer.id:
            detail = f'The {name} has since begun a move with a third root. Run "madang state finish-mv" there first.'
            raise failure("Another move is unfinished", detail)
    if origin.transfer is None:
        leaving = _left_behind(transfer, origin, target)
    else:
        leaving = instances_in(origin) & transfer.instances.keys()
        if target.transfer is None and leaving:
            is_untouched = destination.current.serial == transfer.destination.serial
            missing = leaving if is_untouched else _not_arrived(transfer, origin, target, leaving)
            objects = {**target.objects, **_as_arrived(transfer, origin, missing)}
            destination.save(replace(target, objects=objects, transfer=replace(transfer, is_outgoing=False)))
    source.save(without(origin, leaving))
    drop_record(destination)
    drop_record(source)


def drop_record(state_manager: StateManager) -> None:
    state_manager.save(replace(state_manager.current.state, transfer=None))


def _as_arrived(
    transfer: Transfer, origin: State, instances: Collection[InstanceAddress]
) -> dict[ObjectAddress, StateObject]:
    """The objects as the destination is to have them.

    A dependency on a block that stays behind is dropped: in the destination, that name would mean another block.
    """
    blocks: dict[BlockAddress, BlockAddress] = {old.block: new.address.block for old, new in transfer.instances.items()}
    arrived = {}
    for (instance, deposed), stored in origin.objects.items():
        if instance in instances:
            new = transfer.instances[instance]
            dependencies = frozenset(blocks[block] for block in stored.dependencies if block in blocks)
            arrived[ObjectAddress(new.address, deposed)] = replace(
                stored, provider=new.provider, dependencies=dependencies
            )
    return arrived


def _not_arrived(
    transfer: Transfer, origin: State, target: State, leaving: Collection[InstanceAddress]
) -> set[InstanceAddress]:
    """What the destination lacks. It was written by a run that knew nothing of the move, before or after step 2."""
    theirs, taken = _places(target), instances_in(target) | {item.address for item in target.pending_creates}
    wanted = {new.address for new in transfer.instances.values()}
    missing = {old for old in leaving if transfer.instances[old].address not in taken}
    for address, identity in _identities(origin):
        if address.instance in leaving:
            new, found = transfer.instances[address.instance].address, theirs.get(identity, set())
            if new in taken and new not in found:
                raise failure("Destination is taken", f"The destination now has another object at {new}.")
            if new not in taken and (others := found - wanted):
                detail = f"The destination has what looks like {address.instance} at {_first(others)}, not at {new}."
                raise failure("Object is in both states", detail)
    return missing


def _left_behind(transfer: Transfer, origin: State, target: State) -> set[InstanceAddress]:
    """What the source must still lose. Another engine has written it since step 2, before or after step 3."""
    ours, came_from = _places(origin), {new.address: old for old, new in transfer.instances.items()}
    delivered = {(came_from[at.instance], identity) for at, identity in _identities(target) if at.instance in came_from}
    for old, identity in delivered:
        if others := ours.get(identity, set()) - transfer.instances.keys():
            raise failure("Object is in both states", f"The source has what looks like {old} at {_first(others)}.")
    for address, identity in _identities(origin):
        if address.instance in transfer.instances and (address.instance, identity) not in delivered:
            raise failure("Source has changed", f"The source now has another object at {address.instance}.")
    return instances_in(origin) & transfer.instances.keys()


def _identities(state: State) -> Iterator[tuple[ObjectAddress, tuple[str, str]]]:
    """What tells each managed object from others. One with no id is known by all of its attributes."""
    for address, stored in state.objects.items():
        if address.instance.resource.mode is Mode.MANAGED:
            attributes = stored.attributes or dict(stored.flat_attributes or {})
            yield address, (address.instance.resource.type, format_json(attributes.get("id") or attributes))


def _places(state: State) -> dict[tuple[str, str], set[InstanceAddress]]:
    places: dict[tuple[str, str], set[InstanceAddress]] = {}
    for address, identity in _identities(state):
        places.setdefault(identity, set()).add(address.instance)
    return places


def _first(addresses: Collection[InstanceAddress]) -> InstanceAddress:
    return min(addresses, key=InstanceAddress.order)
