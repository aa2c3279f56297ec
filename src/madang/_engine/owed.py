"""Replacements that rounds have put off. No state records them, so a command that ends early must name them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from madang._addresses import InstanceAddress, ModuleInstance, ObjectAddress, Resource
from madang._config.model import ModuleTree
from madang._engine.triggers import would_be_triggered
from madang._graph.model import resource_node
from madang._plans.model import Change, Plan
from madang._state.model import State


def owed_replacements(root: ModuleTree, first: Plan, made: Collection[Change]) -> list[InstanceAddress]:
    """The objects that the first round deferred, and that -replace or one of the changes `made` would replace."""
    settled = {change.address for change in (*first.changes, *made)}
    by_module: dict[ModuleInstance, dict[Resource, list[Change]]] = {}
    for change in made:
        module, resource, _ = change.address.instance
        by_module.setdefault(module, {}).setdefault(resource, []).append(change)

    def is_owed(address: InstanceAddress) -> bool:
        tree = root.find(address.block.module)
        block = tree.module.resources.get(address.resource) if tree else None
        if block is None or str(resource_node(*address.block)) not in first.round.remaining:
            return False
        changes = by_module.get(address.module, {})
        return address in first.options.replace or would_be_triggered(block.lifecycle, address, changes)

    # State does record that a tainted object is to be replaced.
    waiting = (at for at, stored in first.prior.objects.items() if not (at in settled or at.deposed or stored.tainted))
    return [at.instance for at in sorted(waiting, key=ObjectAddress.order) if is_owed(at.instance)]


def changes_made(plan: Plan, state: State) -> Iterator[Change]:
    """Those that show in the state after an apply that failed, or was refused before it saved anything."""
    for change in plan.changes:
        origin = change.address._replace(instance=change.moved_from or change.address.instance)
        before = [plan.prior.objects.get(change.address), plan.previous.state.objects.get(origin)]
        now = state.objects.get(change.address)
        if (now and now.attributes) not in [stored and stored.attributes for stored in before]:
            yield change
