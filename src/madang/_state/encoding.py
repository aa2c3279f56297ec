"""Writing a version 4 state file, in the other engines' layout."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from madang._base.version import OPENTOFU_LEVEL
from madang._language.addresses import ObjectAddress, ResourceAddress, format_module, key_order
from madang._language.values.json_codec import format_json, to_json
from madang._language.values.model import type_of
from madang._language.values.types import type_to_json
from madang._state.attribute_paths import encode_paths
from madang._state.cipher import Cipher
from madang._state.decoding import STATE_VERSION
from madang._state.extension import encode_extension
from madang._state.model import CheckResult, Snapshot, State, StateObject, StateOutput


def encode_snapshot(snapshot: Snapshot, indent: int | None = None) -> bytes:
    return (format_json(snapshot_to_json(snapshot), indent) + "\n").encode()


def seal_snapshot(snapshot: Snapshot, cipher: Cipher) -> bytes:
    """A state's bytes as they are stored: encoded with its record, and encrypted if the cipher says so."""
    document = snapshot_to_json(snapshot)
    if snapshot.record:
        from madang._state.history.record import with_record

        document = with_record(document, snapshot.record)
    data = (format_json(document, indent=2) + "\n").encode()
    return cipher.seal(data, {"serial": snapshot.serial, "lineage": snapshot.lineage})


def snapshot_to_json(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "version": STATE_VERSION,
        "terraform_version": OPENTOFU_LEVEL,
        "serial": snapshot.serial,
        "lineage": snapshot.lineage,
        **_content(snapshot.state),
    }


def same_content(first: State, second: State) -> bool:
    if first.objects.keys() != second.objects.keys() or first.pending_creates != second.pending_creates:
        return False
    # Compared as text, because Python takes true for 1.
    return first is second or format_json(_content(first)) == format_json(_content(second))


def _content(state: State) -> dict[str, Any]:
    by_resource: dict[ResourceAddress, list[tuple[ObjectAddress, StateObject]]] = {}
    for address, stored in state.objects.items():
        by_resource.setdefault(address.instance.containing, []).append((address, stored))
    ordered = sorted(by_resource, key=lambda address: (format_module(address.module), address.resource))
    return {
        "outputs": {name: _output(state.outputs[name]) for name in sorted(state.outputs)},
        "resources": [_resource(address, by_resource[address]) for address in ordered],
        "check_results": encode_checks(state.checks) or None,
        **encode_extension(state),
    }


def _output(output: StateOutput) -> dict[str, Any]:
    type_ = type_of(output.value)
    record = {"value": to_json(output.value, type_), "type": type_to_json(type_)}
    return record | _present(sensitive=output.sensitive, deprecated=output.deprecated)


def _resource(address: ResourceAddress, objects: list[tuple[ObjectAddress, StateObject]]) -> dict[str, Any]:
    objects.sort(key=lambda pair: (key_order(pair[0].instance.key), pair[0].deposed or ""))
    # With for_each on the provider, each object names its own.
    shared = all(stored.provider.key is None for _, stored in objects)
    current = next((stored for at, stored in objects if not at.deposed), objects[0][1])
    return {
        **_present(module=format_module(address.module)),
        "mode": address.resource.mode.value,
        "type": address.resource.type,
        "name": address.resource.name,
        **({"provider": str(current.provider)} if shared else {}),
        "instances": [_object(at, stored, shared) for at, stored in objects],
    }


def _object(address: ObjectAddress, stored: StateObject, shared_provider: bool) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if address.instance.key is not None:
        record["index_key"] = address.instance.key
    if stored.tainted:
        record["status"] = "tainted"
    if address.deposed:
        record["deposed"] = address.deposed
    if not shared_provider:
        record["provider"] = str(stored.provider)
    record["schema_version"] = stored.schema_version
    if stored.flat_attributes is None:
        record["attributes"] = stored.attributes
    else:
        record["attributes_flat"] = dict(stored.flat_attributes)
    record["sensitive_attributes"] = encode_paths(stored.sensitive_paths)
    if stored.identity is not None:
        record["identity_schema_version"] = stored.identity_version
        record["identity"] = stored.identity
    if stored.private:
        record["private"] = b64encode(stored.private).decode()
    if stored.dependencies:
        record["dependencies"] = sorted(map(str, stored.dependencies))
    if stored.create_before_destroy:
        record["create_before_destroy"] = True
    if stored.skip_destroy:
        record["skip_destroy"] = True
    record.update(stored.foreign or {})
    return record


def encode_checks(results: Iterable[CheckResult]) -> list[Any]:
    return [
        {
            "object_kind": result.kind.value,
            "config_addr": result.address,
            "status": result.status.value,
            "objects": [
                {"object_addr": item.address, "status": item.status.value}
                | _present(failure_messages=list(item.messages))
                for item in result.objects
            ]
            or None,
        }
        for result in sorted(results, key=lambda result: result.address)
    ]


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
