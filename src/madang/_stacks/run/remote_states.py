"""What terraform_remote_state gives a unit in a plan, when the state's owner has been planned but not applied."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from madang._base.diagnostics import Diagnostic
from madang._base.records import dataclass
from madang._language.values.equality import raw_equal
from madang._language.values.model import NULL, Value
from madang._language.values.redaction import Redactor
from madang._stacks.roots.output_uses import output_uses
from madang._stacks.roots.repository_roots import roots_of
from madang._stacks.run.evaluation import PlannedOutputs, about_to_change
from madang._stacks.run.resources import RunResources
from madang._stacks.unit_names import is_root, unit_name
from madang._state.planned_states import KnownStates, PlannedState


@dataclass(frozen=True, slots=True)
class RemoteStates:
    redactor: Redactor  # which has borrowed the secrets among the planned outputs
    known: KnownStates = KnownStates()
    warnings: tuple[Diagnostic, ...] = ()


def remote_states_of(
    shared: RunResources, config: Path, planned_outputs: PlannedOutputs, redactor: Redactor, *, is_saved_apply: bool
) -> RemoteStates:
    """The planned outputs that the unit is to see.

    Unless --planned-outputs asks for them, they stand in only where the plan would otherwise fail.
    """
    roots = roots_of(shared.reader)
    edges = [edge for edge in roots.edges(config) if not edge.only_orders]
    uses = cache(lambda: output_uses(roots.static_parts(config)))
    # A root may have more edges than are seen now: the variables that it was planned with are only in its plan.
    if is_saved_apply and (edges or is_root(config)):
        return RemoteStates(redactor, KnownStates(rechecks=True, used_outputs=uses().exact))
    plans = {edge: planned_outputs(edge.config) for edge in edges if shared.is_planning}
    states, warnings = [], []
    for edge, planned in plans.items():
        if planned is None or (address := roots.state_of(edge.config)) is None:
            continue
        name, stored = unit_name(edge.config, shared.context.folder), shared.outputs.stored(edge.config)
        before: dict[str, Value] = {key: output.value for key, output in stored.items()}
        is_new = not shared.outputs.has_state(edge.config)
        if not is_new and raw_equal(planned, before):
            continue
        shared.outputs.lend(edge.config, redactor)
        after = planned if isinstance(planned, dict) else {}
        changing = {
            key for key in before.keys() | after.keys() if not raw_equal(before.get(key, NULL), after.get(key, NULL))
        }
        used = changing if uses().exact is None else changing.intersection(uses().exact or ())
        if is_new or (shared.settings.planned_outputs and (used or not isinstance(planned, dict))):
            states.append(PlannedState(address, name, planned, before))
            continue
        if missing := {key: after[key] for key in after.keys() - before.keys() if key in uses().required}:
            states.append(PlannedState(address, name, missing, before, only_adds=True))
        if not used.isdisjoint(before):
            warnings.append(about_to_change(name, edge.where))
    return RemoteStates(
        redactor, KnownStates(tuple(states), used_outputs=uses().exact if states else None), tuple(warnings)
    )
