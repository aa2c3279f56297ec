"""A saved plan: a zip archive with one JSON document, in a versioned format of our own.

Values are stored with their types, so reading a plan needs no provider schema.
"""

from __future__ import annotations

import hashlib
import io
import zipfile
import zlib
from base64 import b64decode, b64encode
from typing import Any

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.version import VERSION
from madang._language.addresses import (
    InstanceAddress,
    Mode,
    ObjectAddress,
    ProviderAddress,
    ProviderSource,
    ResourceName,
)
from madang._language.config.model import OnFailure, TriggerEvent
from madang._language.config.sources import ConfigSources
from madang._language.eval.address_syntax import parse_instance, parse_target
from madang._language.eval.target_patterns import parse_selector
from madang._language.values.json_codec import format_json, parse_json
from madang._language.values.marks import mark_sensitive, paths_with, unmark_paths
from madang._language.values.model import Mark, Value
from madang._language.values.msgpack_codec import pack, unpack
from madang._language.values.paths import PathError
from madang._language.values.types import DYNAMIC
from madang._plans.model import (
    Action,
    ActionInvocation,
    Change,
    Deferral,
    Importing,
    ObjectWarning,
    OutputChange,
    Plan,
    PlanMode,
    PlanOptions,
    PresumedInputs,
    Reason,
    Round,
    StateLocation,
    Triggering,
)
from madang._plans.policy_results import decode_result, encode_result
from madang._state.attribute_paths import decode_path, decode_paths, encode_path, encode_paths
from madang._state.decoding import decode_checks, snapshot_from_json
from madang._state.encoding import encode_checks, snapshot_to_json
from madang._state.model import Snapshot

PLAN_FORMAT = 2  # it can hold pending creates, actions, target patterns and warnings, which format 1 has no place for
_MEMBER = "madang-plan.json"
_TERRAFORM_MEMBER = "tfplan"


def looks_like_plan(data: bytes) -> bool:
    return data.startswith(b"PK")


def encode_plan(plan: Plan) -> bytes:
    """The bytes of a saved plan."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MEMBER, text := _text_of(plan))
        archive.comment = _digest(text)
    return buffer.getvalue()


def plan_digest(plan: Plan) -> str:
    """The SHA-256 that the plan would have as its comment, if it were saved."""
    return _digest(_text_of(plan)).decode()


def _text_of(plan: Plan) -> bytes:
    options, sources, location = plan.options, plan.sources, plan.location
    document = {
        "format": PLAN_FORMAT,
        "madang_version": VERSION,
        "mode": options.mode.value,
        "refresh": options.refresh,
        "targets": [str(target) for target in options.targets],
        "excludes": [str(target) for target in options.excludes],
        "replace": [str(address) for address in options.replace],
        "changes": [_encode_change(change) for change in plan.changes],
        "invoke": options.invoke and str(options.invoke),
        "invocations": list(map(_encode_invocation, plan.invocations)),
        "opened": [_encode_change(change) for change in plan.opened],
        "outputs": [_encode_output(output) for output in plan.outputs],
        "drift": [_encode_change(change) for change in plan.drift],
        "relevant": [[_encode_instance(at), encode_path(path)] for at, path in plan.relevant_attributes],
        "checks": encode_checks(plan.checks),
        "previous": snapshot_to_json(plan.previous),
        "prior": snapshot_to_json(Snapshot(plan.prior)),
        "module_instances": [[list(step) for step in module] for module in plan.module_instances],
        "variables": {name: encode_value(value) for name, value in plan.variables.items()},
        "ephemeral_variables": sorted(plan.ephemeral_variables),
        "sources": {"default_host": sources.default_host, "folders": sources.folders, "files": sources.files},
        "provider_versions": dict(plan.provider_versions),
        "location": {"backend": location.backend, "settings": dict(location.settings), "workspace": location.workspace},
        "timestamp": plan.timestamp,
        "errored": plan.errored,
        "hidden": sorted(plan.hidden),
        "defer": options.defer,
        "minimal_refresh": options.minimal_refresh,
        "deferred": [list(item) for item in plan.round.deferred],
        "held": sorted(plan.round.unevaluated),
        "remaining": sorted(plan.round.remaining),
        "kept": sorted(map(str, plan.round.kept_deposed)),
        "stand_ins": dict(plan.presumed.mocked_inputs),
        "from_plans": sorted(plan.presumed.from_plans),
        "planned_states": sorted(plan.presumed.planned_states),
        "undeclared_creates": sorted(map(str, plan.undeclared_creates)),
        "warnings": None if plan.warnings is None else list(map(list, plan.warnings)),
        "policies": list(map(encode_result, plan.policies)),
    }
    return format_json(document).encode()


def decode_plan(data: bytes, name: str) -> Plan:
    """Read a saved plan. Raises DiagnosticError, naming it `name`, if it is damaged, edited or not ours."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if _TERRAFORM_MEMBER in archive.namelist():
                raise _unreadable(name, "was saved by OpenTofu or Terraform, whose plan format is their own")
            document = parse_json(text := archive.read(_MEMBER))
        if document["format"] not in (1, PLAN_FORMAT):
            raise _unreadable(name, f"has format {document['format']}, which needs a newer madang")
        # The parts of a plan rest on each other, so an edited one could do what none of them says.
        if archive.comment != _digest(text):
            raise _unreadable(name, "has been edited since it was saved")
        return _plan(document)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        LookupError,
        TypeError,
        AttributeError,
        ValueError,
        PathError,
    ):
        raise _unreadable(name, "is damaged, or is not a saved plan") from None


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest().encode()


def _unreadable(name: str, reason: str) -> DiagnosticError:
    return failure("Unreadable plan file", f'{name} {reason}. Save a new one with "madang plan -out=FILE".')


def _plan(document: Any) -> Plan:
    warnings = document.get("warnings")
    return Plan(
        options=PlanOptions(
            PlanMode(document["mode"]),
            document["refresh"],
            tuple(map(parse_selector, document["targets"])),
            tuple(map(parse_selector, document["excludes"])),
            tuple(map(parse_instance, document["replace"])),
            document.get("defer", False),
            parse_target(document["invoke"]) if document.get("invoke") else None,
            minimal_refresh=document.get("minimal_refresh", False),
        ),
        changes=tuple(map(_decode_change, document["changes"])),
        invocations=tuple(map(_decode_invocation, document.get("invocations", ()))),
        opened=tuple(map(_decode_change, document["opened"])),
        outputs=tuple(map(_decode_output, document["outputs"])),
        drift=tuple(map(_decode_change, document["drift"])),
        relevant_attributes=tuple((_decode_instance(at), decode_path(path)) for at, path in document["relevant"]),
        checks=decode_checks(document["checks"]),
        previous=snapshot_from_json(document["previous"]),
        prior=snapshot_from_json(document["prior"]).state,
        module_instances=tuple(tuple(map(tuple, module)) for module in document["module_instances"]),
        variables={name: decode_value(value) for name, value in document["variables"].items()},
        ephemeral_variables=frozenset(document["ephemeral_variables"]),
        sources=ConfigSources(**document["sources"]),
        provider_versions=document["provider_versions"],
        location=StateLocation(**document["location"]),
        timestamp=document["timestamp"],
        errored=document["errored"],
        hidden=frozenset(document.get("hidden", ())),
        round=Round(
            tuple(Deferral(*item) for item in document.get("deferred", ())),
            frozenset(document.get("held", ())),
            frozenset(document.get("remaining", ())),
            frozenset(map(parse_instance, document.get("kept", ()))),
        ),
        presumed=PresumedInputs(
            dict(document.get("stand_ins", {})),
            frozenset(document.get("from_plans", ())),
            frozenset(document.get("planned_states", ())),
        ),
        undeclared_creates=frozenset(map(parse_instance, document.get("undeclared_creates", ()))),
        warnings=None if warnings is None else tuple(ObjectWarning(*item) for item in warnings),
        policies=tuple(map(decode_result, document.get("policies", ()))),
    )


def encode_value(value: Value) -> dict[str, Any]:
    """A value as JSON data, with its type, its unknowns and its sensitive paths."""
    plain, marks = unmark_paths(value)
    return {
        "msgpack": b64encode(pack(plain, DYNAMIC)).decode(),
        "sensitive": encode_paths(paths_with(Mark.SENSITIVE, marks)),
    }


def decode_value(record: Any) -> Value:
    return mark_sensitive(unpack(b64decode(record["msgpack"]), DYNAMIC), decode_paths(record["sensitive"]))


def _encode_instance(address: InstanceAddress) -> list[Any]:
    mode, type_name, name = address.resource
    return [[list(step) for step in address.module], mode.value, type_name, name, address.key]


def _decode_instance(record: Any) -> InstanceAddress:
    module, mode, type_name, name, key = record
    return InstanceAddress(tuple(map(tuple, module)), ResourceName(Mode(mode), type_name, name), key)


def _encode_provider(provider: ProviderAddress) -> list[Any]:
    return [list(provider.module), list(provider.source), provider.alias, provider.key]


def _decode_provider(record: Any) -> ProviderAddress:
    module, source, alias, key = record
    return ProviderAddress(tuple(module), ProviderSource(*source), alias, key)


def _encode_invocation(item: ActionInvocation) -> dict[str, Any]:
    why = item.triggering
    return {
        "action": _encode_instance(item.action),
        "provider": _encode_provider(item.provider),
        "config": encode_value(item.config),
        "triggering": why and [_encode_instance(why.caller), why.event and why.event.value, *why[2:]],
        "on_failure": item.on_failure.value,
    }


def _decode_invocation(record: Any) -> ActionInvocation:
    why = record["triggering"]
    return ActionInvocation(
        _decode_instance(record["action"]),
        _decode_provider(record["provider"]),
        decode_value(record["config"]),
        why and Triggering(_decode_instance(why[0]), why[1] and TriggerEvent(why[1]), *why[2:]),
        OnFailure(record["on_failure"]),
    )


def _encode_change(change: Change) -> dict[str, Any]:
    importing = change.importing
    return {
        "instance": _encode_instance(change.address.instance),
        "deposed": change.address.deposed,
        "provider": _encode_provider(change.provider),
        "action": change.action.value,
        "before": encode_value(change.before),
        "after": None if change.after is change.before else encode_value(change.after),
        "reason": change.reason and change.reason.value,
        "moved_from": change.moved_from and _encode_instance(change.moved_from),
        "replace_paths": [encode_path(path) for path in change.replace_paths],
        "private": b64encode(change.private).decode(),
        "importing": importing
        and [importing.id, None if importing.identity is None else encode_value(importing.identity)],
        "generated_config": change.generated_config,
    }


def _decode_change(record: Any) -> Change:
    before, importing = decode_value(record["before"]), record["importing"]
    return Change(
        address=ObjectAddress(_decode_instance(record["instance"]), record["deposed"]),
        provider=_decode_provider(record["provider"]),
        action=Action(record["action"]),
        before=before,
        after=before if record["after"] is None else decode_value(record["after"]),
        reason=record["reason"] and Reason(record["reason"]),
        moved_from=record["moved_from"] and _decode_instance(record["moved_from"]),
        replace_paths=tuple(map(decode_path, record["replace_paths"])),
        private=b64decode(record["private"]),
        importing=importing and Importing(importing[0], importing[1] and decode_value(importing[1])),
        generated_config=record["generated_config"],
    )


def _encode_output(output: OutputChange) -> list[Any]:
    before, after = encode_value(output.before), encode_value(output.after)
    return [output.name, output.action.value, before, after, output.sensitive]


def _decode_output(record: Any) -> OutputChange:
    name, action, before, after, sensitive = record
    return OutputChange(name, Action(action), decode_value(before), decode_value(after), sensitive)
