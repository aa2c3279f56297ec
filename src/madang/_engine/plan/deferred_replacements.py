"""Replacements that -converge puts off to a later round. The state records them, in case that round never comes."""

from __future__ import annotations

from collections.abc import Iterator

from madang._base.records import replace
from madang._engine.graph.model import resource_node
from madang._language.addresses import ObjectAddress
from madang._plans.model import Plan
from madang._state.model import ReplaceCause, State, StateObject


def with_requested_replacements(plan: Plan) -> State:
    """The first round's prior state, in which the deferred objects that -replace names are marked."""
    requested = set(plan.options.replace)
    marked = {
        address: replace(stored, pending_replacement=ReplaceCause.REQUESTED)
        for address, stored in deferred_objects(plan)
        if address.instance in requested
    }
    return replace(plan.prior, objects={**plan.prior.objects, **marked})


def deferred_objects(plan: Plan) -> Iterator[tuple[ObjectAddress, StateObject]]:
    """The stored objects that the plan defers, less those that the state already says are to be replaced."""
    planned = {change.address for change in plan.changes}
    for address, stored in plan.prior.objects.items():
        is_due = stored.tainted or stored.pending_replacement or address.deposed or address in planned
        if not is_due and resource_node(*address.instance.block).address in plan.round.remaining:
            yield address, stored
