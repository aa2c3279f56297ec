"""Plans that rest on other units' planned outputs, by way of terraform_remote_state."""

from __future__ import annotations

from collections.abc import Mapping

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._language.values.equality import raw_equal
from madang._language.values.json_codec import from_json
from madang._language.values.model import NULL, is_wholly_known, mapping_items
from madang._operations.storage import Storage
from madang._plans.model import Plan, PresumedInputs
from madang._providers.builtin import remote_state
from madang._state.borrowed_secrets import is_remote_state
from madang._state.planned_states import KnownStates, PlannedState


def with_planned_states(
    presumed: PresumedInputs, given: Mapping[str, PlannedState], known: KnownStates
) -> PresumedInputs:
    """Record the planned states that a plan was given, which are by the address of the data source."""
    reasons = dict(presumed.mocked_inputs)
    for address, state in given.items():
        outputs = state.outputs
        if isinstance(outputs, dict) and known.used_outputs is not None:
            outputs = {name: outputs[name] for name in known.used_outputs & outputs.keys()}
        if not is_wholly_known(outputs):
            reasons[address] = f'outputs of "{state.unit}" that are known only after apply'
    return replace(presumed, mocked_inputs=reasons, planned_states=frozenset(given))


def check_remote_states(storage: Storage, plan: Plan) -> None:
    """Raise if a saved plan was made from outputs that the other states do not have now."""
    known = storage.context.settings.unit.remote_states
    for address, stored in plan.prior.objects.items():
        is_presumed = str(address) in plan.presumed.planned_states
        if is_remote_state(address, stored) and (is_presumed or known.rechecks):
            config = from_json(stored.attributes, remote_state.SCHEMA.type)
            assert isinstance(config, dict)
            now = remote_state.read(config, storage.remote_state_context(str(address)), str(address))
            then, current = (mapping_items(item["outputs"]) or {} for item in (config, now))
            names = then.keys() if known.used_outputs is None else known.used_outputs & then.keys()
            if not all(raw_equal(then[name], current.get(name, NULL)) for name in names):
                what = "were not applied" if is_presumed else "have changed"
                detail = f"{address} does not have the outputs that the plan was made with. Plan again."
                raise failure(f"Saved plan was made from outputs that {what}", detail)
