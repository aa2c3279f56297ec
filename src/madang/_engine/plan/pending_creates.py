"""Pending creates in a plan: they follow moves, an import settles them, and they hold back creates."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from secrets import token_hex

from madang._base.diagnostics import Diagnostics
from madang._base.records import replace
from madang._engine.plan.moves import apply_moves
from madang._language.addresses import (
    BUILTIN_PROVIDER,
    BlockAddress,
    InstanceAddress,
    Mode,
    ObjectAddress,
    ProviderAddress,
    Target,
)
from madang._language.config.model import ModuleTree
from madang._language.eval.target_patterns import Selector
from madang._plans.model import Plan, PlanMode
from madang._state.model import PendingCreate, StateObject
from madang._state.pending_creates import settled_by


def follow_moves(root: ModuleTree, creates: Sequence[PendingCreate]) -> list[PendingCreate]:
    """Move them as moved blocks, and an added or removed count, would move their objects."""
    if not creates:
        return []
    placeholder = StateObject(provider=ProviderAddress((), BUILTIN_PROVIDER), attributes=None)
    origins = apply_moves(root, {ObjectAddress(item.address): placeholder for item in creates}, Diagnostics()).origins
    destinations = {old: new for new, old in origins.items()}
    return [item.moved_to(destinations.get(item.address, item.address)) for item in creates]


def undeclared_addresses(
    root: ModuleTree,
    creates: Iterable[PendingCreate],
    expanded: Collection[BlockAddress],
    declared: Collection[InstanceAddress],
) -> frozenset[InstanceAddress]:
    """The addresses of the creates whose block is gone, or lacks their instance.

    `declared` has the instances of `expanded`.
    """

    def is_undeclared(address: InstanceAddress) -> bool:
        tree = root.find(address.block.module)
        has_block = tree is not None and address.resource in tree.module.resources
        return not has_block or (address.block in expanded and address not in declared)

    return frozenset(item.address for item in creates if not item.is_action and is_undeclared(item.address))


def with_pending_creates(
    root: ModuleTree,
    plan: Plan,
    moved: Iterable[PendingCreate],
    expanded: Collection[BlockAddress],
    declared: Collection[InstanceAddress],
) -> Plan:
    """Give the plan's prior state the pending creates, less those that its imports settle."""
    stored, creates = plan.previous.state, list(moved)
    undeclared = undeclared_addresses(root, creates, expanded, declared)
    for change in plan.changes:
        if creates and change.importing:
            imported = plan.prior.objects[change.address]
            if settled := settled_by(change.address.instance, imported, creates, undeclared):
                creates.remove(settled)
    prior = replace(plan.prior, interrupted_runs=stored.interrupted_runs).with_pending_creates(creates)
    return replace(plan, prior=prior, undeclared_creates=undeclared)


def deposed_address(address: InstanceAddress, objects: Mapping[ObjectAddress, StateObject]) -> ObjectAddress:
    """An unused deposed address, for an object that a new one pushes aside."""
    while (aside := ObjectAddress(address, token_hex(4))) in objects:
        pass
    return aside


def blocking_creates(plan: Plan) -> list[PendingCreate]:
    """The pending creates whose objects the plan might make a second time, and the actions that it might repeat.

    One whose address has left the configuration may have been renamed, so any create of its type counts.
    """
    if not plan.prior.pending_creates:
        return []
    created = {change.address.instance for change in plan.changes if change.action.creates}
    created |= {invocation.action for invocation in plan.invocations}
    types = {address.resource.type for address in created if address.resource.mode is Mode.MANAGED}
    return [
        item
        for item in plan.prior.pending_creates
        if not item.is_owed
        if item.address in created or (item.address in plan.undeclared_creates and item.address.resource.type in types)
    ]


def outlasting_destroy(plan: Plan) -> list[PendingCreate]:
    """The pending creates whose objects a destroy would have had to take."""
    options = plan.options
    return [
        item
        for item in (plan.prior.pending_creates if options.mode is PlanMode.DESTROY else ())
        if not item.is_action
        and (not options.targets or _is_within(options.targets, item.address))
        and not _is_within(options.excludes, item.address)
    ]


def creates_named(plan: Plan, target: Target | None) -> list[PendingCreate]:
    """The pending creates that an acknowledgement means. None stands for all.

    The advice gives a create's present address, so its other names count only where no create has that one.
    """
    creates = plan.prior.pending_creates
    if target is None:
        return list(creates)
    there = [item for item in creates if target.contains(item.address)]
    return there or [item for item in creates if _is_other_name(target, item, plan)]


def _is_other_name(target: Target, item: PendingCreate, plan: Plan) -> bool:
    """Its address before a move or, if its block has gained for_each, any of the new ones."""
    has_gained_keys = item.address.key is None and item.address in plan.undeclared_creates
    return target.contains(item.origin) or (has_gained_keys and target._replace(key=None).contains(item.address))


def _is_within(targets: Iterable[Selector], address: InstanceAddress) -> bool:
    return any(target.contains(address) for target in targets)
