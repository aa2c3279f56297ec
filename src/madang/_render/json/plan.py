"""A plan as `show -json` gives it."""

from __future__ import annotations

from typing import Any

from madang._base.records import replace
from madang._base.version import OPENTOFU_LEVEL
from madang._language.addresses import format_module
from madang._language.config.model import ModuleTree
from madang._language.values.marks import unmark_deep
from madang._language.values.model import Value, is_known, is_wholly_known
from madang._language.values.paths import Path, step_key
from madang._language.values.unknowns import unknown_as_null
from madang._plans.model import Action, ActionInvocation, Change, Importing, OutputChange, Plan
from madang._render.json.checks import checks_json
from madang._render.json.config import config_json
from madang._render.json.state import instance_json, state_json
from madang._render.json_values import Json, by_name, event_name, non_empty, plain, sensitive_mask, unknown_mask
from madang._render.module_groups import group_by_module, module_json
from madang._render.resource_values import Schemas, change_values, resource_schema
from madang._render.summary import is_dropped_data, listed_changes, reported_drift
from madang._render.text.policy_results import policy_json
from madang._render.text.values import output_json
from madang._state.model import PendingCreate, Snapshot, StateOutput


def plan_json(plan: Plan, root: ModuleTree, schemas: Schemas) -> Json:
    defaults = {name: item.default for name, item in root.module.variables.items() if item.default is not None}
    prior = state_json(Snapshot(replace(plan.prior, checks=())), schemas)
    relevant = [{"resource": str(address), "attribute": _path(path)} for address, path in plan.relevant_attributes]
    return {
        "format_version": "1.2",
        "terraform_version": OPENTOFU_LEVEL,
        **non_empty(variables=by_name({**defaults, **plan.variables}, lambda value: {"value": plain(value)})),
        "planned_values": _planned_values(plan, schemas),
        **non_empty(
            resource_drift=[_change(item, schemas) for item in reported_drift(plan) if not is_dropped_data(item)],
            resource_changes=[_change(item, schemas) for item in listed_changes(plan)],
            action_invocations=list(map(_invocation, plan.invocations)),
            output_changes={output.name: _output_change(output) for output in plan.outputs},
            prior_state="values" in prior and prior,
            configuration=config_json(root, schemas),
            relevant_attributes=sorted(relevant, key=lambda entry: entry["resource"]),
            checks=checks_json(plan.checks),
            timestamp=plan.timestamp,
            deferred=[item._asdict() for item in plan.round.deferred],
            pending_creates=[_pending_create(item) for item in plan.prior.pending_creates],
            minimal_refresh=plan.options.refreshes_minimally or None,
            policies=[policy_json(result) for result in plan.policies],
        ),
        "errored": plan.errored,
    }


def _invocation(item: ActionInvocation) -> Json:
    why = item.triggering
    trigger: Json = {"invoke_action_trigger": non_empty(calling_resource_address=why and str(why.caller))}
    if why and why.event:
        trigger = {
            "lifecycle_action_trigger": {
                "triggering_resource_address": str(why.caller),
                "action_trigger_event": event_name(why.event),
                "action_trigger_block_index": why.trigger_index,
                "actions_list_index": why.action_index,
            }
        }
    return {
        "address": str(item.action),
        "type": item.action.resource.type,
        "name": item.action.resource.name,
        # Unlike a resource's, these keep an unknown argument, as null.
        "config_values": plain(unknown_as_null(unmark_deep(item.config)[0])),
        "config_sensitive": sensitive_mask(item.config),
        "config_unknown": unknown_mask(item.config),
        "provider_name": str(item.provider.source),
        **trigger,
    }


def _pending_create(item: PendingCreate) -> Json:
    label = {"id_key": item.label[0], "id_value": item.label[1]} if item.label else {}
    return {"address": str(item.address), **label, **non_empty(time=item.time, owed=item.is_owed or None)}


def _path(path: Path) -> list[int | str]:
    return [step_key(step) for step in path]


def _transition(action: Action, before: Value, after: Value, all_known: Any) -> Json:
    return {
        "actions": action.split("-then-"),
        "before": plain(before),
        **({"after": plain(after)} if is_known(after) else {}),
        "after_unknown": all_known if is_wholly_known(after) else unknown_mask(after),
    }


def _change(change: Change, schemas: Schemas) -> Json:
    _, before, after = change_values(change, schemas)
    address = change.address
    return {
        "address": str(address.instance),
        **non_empty(
            previous_address=change.moved_from and str(change.moved_from),
            module_address=format_module(address.instance.module),
        ),
        **instance_json(address.instance, change.provider),
        **non_empty(deposed=address.deposed),
        "change": {
            **_transition(change.action, before, after, all_known={}),
            "before_sensitive": sensitive_mask(before),
            "after_sensitive": sensitive_mask(after),
            **non_empty(replace_paths=[_path(path) for path in change.replace_paths]),
            **({"importing": _importing(change.importing)} if change.importing else {}),
            **non_empty(generated_config=change.generated_config),
        },
        **non_empty(action_reason=change.reason and change.reason.value),
    }


def _importing(importing: Importing) -> Json:
    return non_empty(id=importing.id) if importing.identity is None else {"identity": plain(importing.identity)}


def _output_change(output: OutputChange) -> Json:
    secrecy = {"before_sensitive": output.sensitive, "after_sensitive": output.sensitive}
    return _transition(output.action, output.before, output.after, all_known=False) | secrecy


def _planned_values(plan: Plan, schemas: Schemas) -> Json:
    remaining = [item for item in listed_changes(plan) if item.action is not Action.DELETE and not item.address.deposed]
    remaining.sort(key=lambda change: str(change.address))
    root = group_by_module((item.address.instance.module, _planned(item, schemas)) for item in remaining)
    outputs = {item.name: _planned_output(item) for item in plan.outputs if item.action is not Action.DELETE}
    return {**non_empty(outputs=outputs), "root_module": module_json(root)}


def _planned(change: Change, schemas: Schemas) -> Json:
    schema = resource_schema(schemas, change.provider.source, change.address.instance.resource)
    return {
        **instance_json(change.address.instance, change.provider),
        "schema_version": schema.version,
        **non_empty(values=plain(change.after)),
        "sensitive_values": sensitive_mask(change.after),
    }


def _planned_output(output: OutputChange) -> Json:
    if is_wholly_known(output.after):
        return output_json(StateOutput(output.after, output.sensitive))
    return {"sensitive": output.sensitive}
