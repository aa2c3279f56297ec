"""What `state mv`, `state rm` and their like do to a state. Each gives a new state, or refuses as a whole."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from madang._base.diagnostics import DiagnosticError, failure, suggestion
from madang._base.records import dataclass, replace
from madang._language.addresses import (
    BlockAddress,
    InstanceAddress,
    ModuleInstance,
    ObjectAddress,
    ProviderSource,
    ResourceAddress,
    Target,
    module_order,
)
from madang._language.eval.selector_index import SelectorIndex
from madang._state.model import State, StateObject


@dataclass(frozen=True, slots=True)
class Move:
    pairs: list[tuple[Target, Target]]  # as the user is told of it: an instance, a resource, or each module
    instances: Mapping[InstanceAddress, InstanceAddress]


def instances_in(state: State) -> set[InstanceAddress]:
    return {address.instance for address in state.objects}


def nothing_at(address: object, state: State) -> DiagnosticError:
    hint = suggestion(str(address), {str(instance) for instance in instances_in(state)} - {str(address)})
    return failure("No such object", f"The state has nothing at {address}.{hint}")


def plan_move(source: Target, destination: Target, origin: State, target: State) -> Move:
    """Work out which instances a `state mv` moves.

    `origin` and `target` are the same state, unless the move is from one file to another.
    """
    present, taken = instances_in(origin) | {item.address for item in origin.pending_creates}, instances_in(target)
    if (source.resource is None) != (destination.resource is None):
        raise _refused(source, destination, "a module can move only to a module, and a resource to a resource")
    move = (_resource_move if source.resource else _module_move)(source, destination, present, taken)
    if not move.instances:
        raise nothing_at(source, origin)
    return move


def _module_move(
    source: Target, destination: Target, present: Collection[InstanceAddress], taken: Collection[InstanceAddress]
) -> Move:
    depth = len(source.module)
    renamed: dict[ModuleInstance, ModuleInstance] = {
        address.module: destination.module + address.module[depth:]
        for address in present
        if address.module[:depth] == source.module
    }
    if occupied := set(renamed.values()) & {address.module for address in taken}:
        raise _refused(source, destination, f"the state already has {Target(min(occupied, key=module_order))}")
    return Move(
        [(Target(module), Target(renamed[module])) for module in sorted(renamed, key=module_order)],
        {address: address._replace(module=renamed[address.module]) for address in present if address.module in renamed},
    )


def _resource_move(
    source: Target, destination: Target, present: Collection[InstanceAddress], taken: Collection[InstanceAddress]
) -> Move:
    assert source.resource and destination.resource
    old = InstanceAddress(source.module, source.resource, source.key)
    new = InstanceAddress(destination.module, destination.resource, destination.key)
    if (old.resource.mode, old.resource.type) != (new.resource.mode, new.resource.type):
        raise _refused(source, destination, "an object keeps its type, and stays a resource or a data source")
    # A pending create can still have the address that its resource had before it gained keys.
    has_keys = any(address.containing == old.containing and address.key is not None for address in present)
    if old in present and not (old.key is None and new.key is None and has_keys):
        instances, is_taken = {old: new}, new in taken
    else:
        instances = {address: new._replace(key=address.key) for address in present if source.contains(address)}
        is_taken = any(address.containing == new.containing for address in taken)
        if instances and new.key is not None:
            raise _refused(source, destination, "the instances of a whole resource keep their keys, so give none")
    if instances and is_taken:
        raise _refused(source, destination, "the state already has something there")
    return Move([(source, destination)], instances)


def _refused(source: Target, destination: Target, reason: str) -> DiagnosticError:
    return failure("Invalid move", f"{source} cannot move to {destination}: {reason}.")


def with_moved(target: State, origin: State, move: Move) -> State:
    """`target` with the moved objects of `origin` at their new addresses, deposed ones and pending creates too."""
    # A state file names one provider for all instances of a resource, unless the provider has for_each.
    providers = {at.instance.containing: stored.provider for at, stored in target.objects.items()}
    arrived = {}
    for (instance, deposed), stored in origin.objects.items():
        if new := move.instances.get(instance):
            provider = providers.get(new.containing, stored.provider)
            if provider.block != stored.provider.block:
                stored = replace(stored, provider=provider)
            arrived[ObjectAddress(new, deposed)] = stored
    pending = [it.moved_to(move.instances[it.address]) for it in origin.pending_creates if it.address in move.instances]
    if target is not origin:
        state = replace(target, objects={**target.objects, **_with_renamed_dependencies(arrived, target, move)})
    else:
        state = without_moved(target, move)
        state = replace(state, objects=_with_renamed_dependencies({**state.objects, **arrived}, target, move))
    return state.with_pending_creates([*state.pending_creates, *pending])


def without_moved(origin: State, move: Move) -> State:
    staying = (item for item in origin.pending_creates if item.address not in move.instances)
    return without(origin, move.instances).with_pending_creates(staying)


def _with_renamed_dependencies(
    objects: Mapping[ObjectAddress, StateObject], before: State, move: Move
) -> dict[ObjectAddress, StateObject]:
    """The objects with their stored dependencies renamed.

    Dependents follow a block to a new name. Joining two blocks could close a cycle, so that adds no link.
    """
    existing = {address.instance.block for address in before.objects}
    remaining = {address.instance.block for address in objects}
    names: dict[BlockAddress, set[BlockAddress]] = {}
    for old, new in move.instances.items():
        names.setdefault(old.block, {old.block} & remaining).update({new.block} - existing)
    return {
        address: replace(
            stored, dependencies=frozenset(name for block in stored.dependencies for name in names.get(block, [block]))
        )
        for address, stored in objects.items()
    }


def matching(state: State, targets: Collection[Target]) -> list[InstanceAddress]:
    members = SelectorIndex(targets).members(sorted(instances_in(state), key=InstanceAddress.order))
    return list({address: None for target in targets for address in members.get(target, ())})


def without(state: State, instances: Iterable[InstanceAddress]) -> State:
    gone = set(instances)
    return replace(state, objects={at: stored for at, stored in state.objects.items() if at.instance not in gone})


def resources_of(state: State, source: ProviderSource) -> list[ResourceAddress]:
    ordered = sorted(state.objects, key=ObjectAddress.order)
    return list({at.instance.containing: None for at in ordered if state.objects[at].provider.source == source})


def with_provider(state: State, old: ProviderSource, new: ProviderSource) -> State:
    changed = {
        address: replace(stored, provider=stored.provider._replace(source=new))
        for address, stored in state.objects.items()
        if stored.provider.source == old
    }
    return replace(state, objects={**state.objects, **changed})


def current_object(state: State, address: InstanceAddress) -> StateObject:
    if ObjectAddress(address) in state.objects:
        return state.objects[ObjectAddress(address)]
    if address in instances_in(state):
        detail = f"{address} has only a deposed object, left by a replacement. The next apply destroys it."
        raise failure("No current object", detail)
    raise nothing_at(address, state)


def with_object(state: State, address: InstanceAddress, stored: StateObject) -> State:
    return replace(state, objects={**state.objects, ObjectAddress(address): stored})
