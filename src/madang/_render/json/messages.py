"""The messages that `-json` prints, one to a line."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Final

from madang._base.diagnostics import Diagnostic
from madang._base.product import Product
from madang._base.version import VERSION
from madang._engine.walk.events import ActionProgress, Event, Notice, Progress, ProvisionerLine, Stage, Step
from madang._language.addresses import InstanceAddress, format_module
from madang._language.values.borrowed import BorrowedSecrets
from madang._plans.model import Action, ActionInvocation, Change, Plan, Reason
from madang._render.json_values import Json, event_name, non_empty
from madang._render.resource_values import with_names_hidden
from madang._render.summary import count_changes, reported_changes, reported_drift
from madang._render.text.diagnostics import diagnostic_json
from madang._render.text.no_changes import MINIMAL_REFRESH_NOTE
from madang._render.text.policy_results import policy_json, verdict
from madang._render.text.progress import ACTION_WORDS, CHANGE_STEPS, STEP_WORDS, duration, label_suffix, output_lines
from madang._render.text.values import outputs_json
from madang._state.borrowed_secrets import with_keys_hidden
from madang._state.model import StateOutput

_ACTIONS: Final = {
    Action.NO_OP: "noop",
    Action.DELETE_THEN_CREATE: "replace",
    Action.CREATE_THEN_DELETE: "replace",
    Action.FORGET_THEN_CREATE: "replace",
    Action.FORGET: "remove",
}
_REASONS: Final[dict[Reason | None, str]] = {
    Reason.TAINTED: "tainted",
    Reason.CANNOT_UPDATE: "cannot_update",
    Reason.REQUESTED: "requested",
    Reason.TRIGGERED: "replace_triggered_by",
}
_STAGES: Final = {
    Stage.STARTED: "start",
    Stage.RUNNING: "progress",
    Stage.FINISHED: "complete",
    Stage.FAILED: "errored",
}


def typed_message(type_: str, text: str, level: str = "info", **fields: Any) -> Json:
    """One message, with the fields that all have."""
    now = datetime.now().astimezone().isoformat(timespec="microseconds").replace("+00:00", "Z")
    head = {"@level": level, "@message": text, "@module": "tofu.ui", "@timestamp": now}
    return head | dict(sorted((fields | {"type": type_}).items()))


def version_message(product: Product) -> Json:
    level: Json = {"terraform" if product is Product.TERRAFORM else "tofu": product.level}
    return typed_message("version", f"madang {VERSION}", madang=VERSION, ui="1.2", **level)


def log_message(text: str) -> Json:
    return typed_message("log", text)


def diagnostic_message(diagnostic: Diagnostic) -> Json:
    text = f"{diagnostic.severity.capitalize()}: {diagnostic.summary}"
    level = "error" if diagnostic.is_error else "warn"
    return typed_message("diagnostic", text, level, diagnostic=diagnostic_json(diagnostic))


def _resource(address: InstanceAddress) -> Json:
    return {
        "addr": str(address),
        "module": format_module(address.module),
        "resource": str(address._replace(module=())),
        "implied_provider": address.resource.type.partition("_")[0],
        "resource_type": address.resource.type,
        "resource_name": address.resource.name,
        "resource_key": address.key,
    }


def _hook(type_: str, event: Progress | ProvisionerLine, text: str, **fields: Any) -> Json:
    address = event.address.instance
    return typed_message(type_, f"{address}: {text}", hook={"resource": _resource(address), **fields})


def event_messages(event: Event) -> list[Json]:
    if isinstance(event, Notice):
        return [log_message(event.text)]
    if isinstance(event, ActionProgress):
        return [_action_message(event)]
    if isinstance(event, ProvisionerLine):
        name = event.provisioner
        return [
            _hook("provision_progress", event, f"({name}): {line}", provisioner=name, output=line)
            for line in output_lines(event)
        ]
    if event.step in CHANGE_STEPS:
        return [_apply_message(event)]
    message = None if event.stage is Stage.RUNNING else _other_step_message(event)
    return [message] if message else []


def _action(address: InstanceAddress) -> Json:
    return {name.replace("resource", "action"): item for name, item in _resource(address).items()}


def _action_message(event: ActionProgress) -> Json:
    why, hook = event.triggering, {"action": _action(event.action)}
    if why and why.event:
        hook["lifecycle"] = {
            "resource": _resource(why.caller),
            "trigger_index": why.trigger_index,
            "actions_index": why.action_index,
            "trigger_event": event_name(why.event),
        }
    else:
        hook["invoke"] = {}
    if event.stage is Stage.RUNNING:
        return typed_message("action_progress", f"{event.action}: {event.text}", hook=hook | {"message": event.text})
    text, cause = f"Action {ACTION_WORDS[event.stage]}: {event.action}", non_empty(error=event.text)
    return typed_message(f"action_{_STAGES[event.stage]}", text, hook=hook | cause)


def _invocation_message(item: ActionInvocation, borrowed: BorrowedSecrets) -> Json:
    why, action = item.triggering, with_keys_hidden(item.action, borrowed)
    trigger: Json = {"invoke_trigger": {}}
    if why and why.event:
        trigger = {
            "lifecycle_trigger": {
                "triggering_resource": _resource(with_keys_hidden(why.caller, borrowed)),
                "triggering_event": event_name(why.event),
                "action_trigger_block_index": why.trigger_index,
                "actions_list_index": why.action_index,
            }
        }
    invocation = {"action_addr": _action(action), **trigger}
    return typed_message("planned_action_invocation", f"planned action invocation: {action}", invocation=invocation)


def _label(event: Progress) -> Json:
    return non_empty(id_key=event.label[0], id_value=event.label[1]) if event.label else {}


def _apply_message(event: Progress) -> Json:
    doing, done = ("Refreshing", "Refresh") if event.step is Step.READ else STEP_WORDS[event.step]
    took, elapsed = duration(event.seconds), {"elapsed_seconds": round(event.seconds)}
    text, fields = {
        Stage.STARTED: (f"{doing}...{label_suffix(event)}", _label(event)),
        Stage.RUNNING: (f"Still {doing.lower()}... [{took} elapsed]", elapsed),
        Stage.FINISHED: (f"{done} complete after {took}{label_suffix(event)}", _label(event) | elapsed),
        Stage.FAILED: (f"{done} errored after {took}", elapsed),
    }[event.stage]
    return _hook(f"apply_{_STAGES[event.stage]}", event, text, action=event.step.value, **fields)


def _other_step_message(event: Progress) -> Json | None:
    """The message for a step around a change, such as a refresh. Imports and forgetting have none."""
    stage, started, name = _STAGES[event.stage], event.stage is Stage.STARTED, event.provisioner
    if event.step is Step.PROVISION:
        text = f"Provisioning with '{name}'..." if started else f"({name}) Provisioning {stage}"
        return _hook(f"provision_{stage}", event, text, provisioner=name)
    if event.stage is Stage.FAILED or event.step not in (Step.REFRESH, Step.OPEN, Step.RENEW, Step.CLOSE):
        return None
    doing, done = STEP_WORDS[event.step]
    text = f"{doing}..." if started else f"{done} complete"
    if event.step is Step.REFRESH:
        return _hook(f"refresh_{stage}", event, text + label_suffix(event), **_label(event))
    return _hook(f"ephemeral_action_{'started' if started else stage}", event, text, Msg=text)


def _change(change: Change) -> Json:
    action = _ACTIONS.get(change.action, change.action.value)
    if change.action is Action.NO_OP:
        action = "move" if change.moved_from else "import" if change.importing else action
    return {
        "resource": _resource(change.address.instance),
        **non_empty(previous_resource=change.moved_from and _resource(change.moved_from)),
        "action": action,
        **non_empty(reason=_REASONS.get(change.reason, change.reason)),
        **({"importing": non_empty(id=change.importing.id)} if change.importing else {}),
        **non_empty(generated_config=change.generated_config),
    }


def plan_messages(plan: Plan) -> list[Json]:
    messages, borrowed = [], BorrowedSecrets(plan.hidden)
    for type_, wording, changes in (
        ("resource_drift", "{}: Drift detected ({})", reported_drift(plan)),
        ("planned_change", "{}: Plan to {}", [*reported_changes(plan), *plan.opened]),
    ):
        for data in (_change(with_names_hidden(change, borrowed)) for change in changes):
            text = wording.format(data["resource"]["addr"], data["action"])
            messages.append(typed_message(type_, text, change=data))
    messages += [_invocation_message(item, borrowed) for item in plan.invocations]
    counts = count_changes(plan)
    summary = counts.json() | {"operation": "plan"}
    messages.append(typed_message("change_summary", f"Plan: {counts.planned()}", changes=summary))
    if plan.options.refreshes_minimally:
        messages.append(typed_message("log", MINIMAL_REFRESH_NOTE))
    for result in plan.policies:
        level = "info" if result.passed else "error" if result.blocks else "warn"
        text = f"Policy {result.name}: {verdict(result)}"
        messages.append(typed_message("policy_result", text, level, policy=policy_json(result)))
    outputs = {
        output.name: {
            "sensitive": output.sensitive,
            "action": _ACTIONS.get(output.action, output.action.value),
        }
        for output in plan.outputs
    }
    return [*messages, _outputs(outputs)] if outputs else messages


def applied_messages(plan: Plan, outputs: Mapping[str, StateOutput], *, destroy_command: bool = False) -> list[Json]:
    counts = count_changes(plan)
    summary = counts.json() | {"operation": "destroy" if destroy_command else "apply"}
    message = typed_message("change_summary", counts.applied(destroy_command), changes=summary)
    return [message] if destroy_command else [message, outputs_message(outputs)]


def outputs_message(outputs: Mapping[str, StateOutput]) -> Json:
    described = outputs_json(outputs)
    for name, output in described.items():
        if outputs[name].is_secret:
            output["sensitive"] = True  # which is how a reader knows that there is no value
            del output["value"]
    return _outputs(described)


def _outputs(outputs: Json) -> Json:
    return typed_message("outputs", f"Outputs: {len(outputs)}", outputs=outputs)
