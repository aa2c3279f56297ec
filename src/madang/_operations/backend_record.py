"""The backend that `init` settled on, kept as Terraform and OpenTofu keep it in DATA_DIR/terraform.tfstate."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from madang._base.diagnostics import failure
from madang._base.files import write_atomically
from madang._base.records import dataclass, replace
from madang._language.addresses import TERRAFORM_REGISTRY
from madang._language.config.model import BackendBlock
from madang._language.hcl.body import Body
from madang._language.schema.bodies import match_body
from madang._language.schema.decoding import decode_body
from madang._language.schema.model import BlockSchema
from madang._language.values.json_codec import format_json, parse_json, to_json
from madang._language.values.marks import contains_marks
from madang._language.values.model import NULL, Null, Value, children
from madang._language.values.sets import fingerprint
from madang._operations.configuration import Configuration, host_of
from madang._operations.context import OperationContext
from madang._operations.selected_workspace import check_named_workspace, check_selected_workspace
from madang._operations.storage import Storage
from madang._plans.model import StateLocation
from madang._state.backends.kinds import (
    as_recorded,
    backend_schema,
    one_sided_settings,
    open_backend,
    single_in_terraform,
    without_nulls,
)
from madang._state.backends.lock_info import new_id
from madang._state.backends.protocol import StateStore
from madang._state.backends.settings import unquoted_settings

_RECORD_FILE = "terraform.tfstate"
_RECORD_VERSION = 3


@dataclass(frozen=True, slots=True)
class BackendRecord:
    type: str
    settings: dict[str, Any]  # JSON data, with what -backend-config added
    block_hash: int  # of the block alone, to notice an edit

    def same_place(self, other: BackendRecord) -> bool:
        ours, theirs = (_stated(as_recorded(it.type, it.settings, by_terraform=False)) for it in (self, other))
        return (self.type, ours) == (other.type, theirs)


IMPLIED = BackendRecord("local", {}, 0)


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings in a form that can be compared.

    Engines differ in which settings they know, and in whether a block is in a list.
    """
    stated = without_nulls(settings).items()
    return {name: [item] if isinstance(item, dict) else item for name, item in stated if item != []}


def read_record(context: OperationContext) -> BackendRecord | None:
    path = context.settings.data_dir / _RECORD_FILE
    try:
        _refuse_legacy(path, document := parse_json(path.read_bytes() or b"{}"))
        match document:
            case {"backend": {"type": str(kind), "config": dict(settings), "hash": int(block_hash)}} if kind:
                return BackendRecord(kind, settings, block_hash)
            case {"backend": {"type": str(kind)} as backend} if kind:
                settings = backend.get("config")
                return BackendRecord(kind, settings if isinstance(settings, dict) else {}, 0)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError):
        raise failure("Unreadable backend record", f'{path} is damaged. Run "madang init -reconfigure".') from None
    return None


def refuse_legacy_record(context: OperationContext) -> None:
    """Raise if the record is from before Terraform 0.9. It is for those who replace a record unread."""
    path = context.settings.data_dir / _RECORD_FILE
    with suppress(OSError, ValueError):
        _refuse_legacy(path, parse_json(path.read_bytes()))


def _refuse_legacy(path: Path, document: Any) -> None:
    match document:
        case {"remote": {"type": str(kind)}} if kind:
            detail = (
                f'{path} says that the state is kept in "{kind}", as Terraform before 0.9 recorded it. To go on would '
                "start from an empty state. Write a backend block with the settings in that file, then delete the "
                'file and run "madang init".'
            )
            raise failure("Legacy remote state is not supported", detail)


def write_record(context: OperationContext, record: BackendRecord | None) -> None:
    path = context.settings.data_dir / _RECORD_FILE
    if record is None:
        path.unlink(missing_ok=True)
        return
    # Another engine takes a missing setting for null, but rejects one that it does not know.
    backend = {"type": record.type, "config": without_nulls(record.settings), "hash": record.block_hash}
    document = {"version": _RECORD_VERSION, "serial": 1, "lineage": new_id(), "backend": backend}
    context.settings.data_dir.mkdir(parents=True, exist_ok=True)
    write_atomically(path, (format_json(document, 4) + "\n").encode())


def record_of(block: BackendBlock, configuration: Configuration, extended: Body | None = None) -> BackendRecord:
    """The record that `init` would write for a backend block.

    `extended` is the block's body with -backend-config laid over it. Required settings may still be missing.
    """
    own = _decoded(block, block.body, configuration)
    whole = _decoded(block, extended, configuration) if extended else own
    # The hash depends on the schema, so it can suit only one engine: the one whose providers the folder uses.
    is_terraform = host_of(configuration.context) == TERRAFORM_REGISTRY
    settings = to_json(whole, backend_schema(block.type).type)
    if is_terraform:
        own, settings = _as_terraform(block.type, own, NULL), _as_terraform(block.type, settings, None)
    block_hash = _hash(block.type, _without(own, one_sided_settings(block.type)[is_terraform]))
    return BackendRecord(block.type, as_recorded(block.type, settings, by_terraform=is_terraform), block_hash)


def is_unedited(block: BackendBlock, configuration: Configuration, recorded: BackendRecord) -> bool:
    """Whether the record was made from this very block, by any engine."""
    if block.type != recorded.type:
        return False
    own = _decoded(block, block.body, configuration)
    forms = (own, _as_terraform(block.type, own, NULL))
    views = [_without(form, unknown) for form, unknown in zip(forms, one_sided_settings(block.type), strict=True)]
    views += [_shaped(form, recorded.settings) for form in forms]
    return any(_hash(block.type, view) == recorded.block_hash for view in views)


def _as_terraform(kind: str, settings: dict[str, Any], null: Null | None) -> dict[str, Any]:
    """The settings as Terraform records them.

    For values and for JSON data, which differ in their lists and their null.
    """
    lists = {name: settings[name] for name in single_in_terraform(kind)}
    return settings | {name: next(iter(at if null is None else children(at)), null) for name, at in lists.items()}


def _decoded(block: BackendBlock, body: Body, configuration: Configuration) -> dict[str, Value]:
    schema = backend_schema(block.type, block.range)
    lenient = {name: replace(item, required=False, optional=True) for name, item in schema.attributes.items()}
    with unquoted_settings():
        shaped = match_body(body, BlockSchema(lenient, schema.blocks))
    with unquoted_settings(conceal=body is not block.body):
        value = decode_body(shaped, configuration.early_scope(), configuration.context.diagnostics)
    if contains_marks(value):
        detail = "Its settings are stored in the data folder and in plans, so they cannot be sensitive or ephemeral."
        raise failure("Invalid backend block", detail, block.range)
    return value


def _hash(kind: str, value: Value) -> int:
    return zlib.crc32(fingerprint((kind, value)).encode())


def _without(value: Value, unknown: Collection[str], prefix: str = "") -> Value:
    if not isinstance(value, dict):
        return value
    return {
        name: _without(item, unknown, f"{prefix}{name}.")
        for name, item in value.items()
        if prefix + name not in unknown or not isinstance(item, Null)
    }


def _shaped(value: Value, settings: Any) -> Value:
    """The value with the attribute names that a record has.

    Another engine's record names every setting of its schema, whatever its version.
    """
    if not isinstance(value, dict) or not isinstance(settings, dict):
        return value
    names = settings.keys() | {name for name, item in value.items() if not isinstance(item, Null)}
    return {name: _shaped(value.get(name, NULL), settings.get(name)) for name in names}


def check_plan_location(storage: Storage, location: StateLocation) -> None:
    """Raise if the folder now uses another state than a saved plan did.

    A plan made before a change of backend would write to a state that nobody reads any more.
    """
    context = storage.context
    if context.settings.scratch_state and location.settings == context.settings.scratch_state.settings:
        return
    planned, current = BackendRecord(location.backend, dict(location.settings), 0), read_record(context) or IMPLIED
    if planned.same_place(current):
        selected_location(storage, current)  # Taking the lock would bring a deleted workspace back, empty.
        return
    # Settings may differ in their credentials alone.
    then, now = (
        open_backend(record.type, record.settings, storage.backend_context).store(location.workspace).name
        for record in (planned, current)
    )
    if then != now:
        detail = f"It was made against {then}, and this folder is now set up for {now}. Run init, or plan again."
        raise failure("Saved plan is for another backend", detail)


def current_store(context: OperationContext) -> StateStore:
    configuration = Configuration.of_folder(context, quiet=True)
    return configuration.storage.store_at(state_location(configuration))


def state_location(configuration: Configuration) -> StateLocation:
    """Where the state is. Refuses if the configuration has moved on since `init`, or the workspace is gone."""
    context = configuration.context
    if context.settings.scratch_state:
        return replace(context.settings.scratch_state, workspace=context.settings.workspace)
    return selected_location(configuration.storage, current_record(configuration))


def location_to_plan_in(configuration: Configuration) -> StateLocation:
    """As `state_location`, but it also refuses a TF_WORKSPACE that is likely to be a mistake."""
    context, location = configuration.context, state_location(configuration)
    if not (context.settings.scratch_state or context.settings.state_paths.state):
        kind, settings = location.backend, dict(location.settings)
        check_named_workspace(
            context, kind, lambda: open_backend(kind, settings, configuration.storage.backend_context).workspaces()
        )
    return location


def selected_location(storage: Storage, record: BackendRecord) -> StateLocation:
    context = storage.context
    if not context.settings.state_paths.state:
        check_selected_workspace(
            context, lambda: open_backend(record.type, record.settings, storage.backend_context).workspaces()
        )
    return StateLocation(record.type, record.settings, context.settings.workspace)


def current_record(configuration: Configuration) -> BackendRecord:
    context, block = configuration.context, configuration.root.module.backend
    recorded = read_record(context)
    if block and recorded:
        is_current = is_unedited(block, configuration, recorded) or record_of(block, configuration).same_place(recorded)
    else:
        is_current = block is None and recorded is None
        if block:
            _decoded(block, block.body, configuration)  # A mistake in it is the more useful error.
    if not is_current:
        what = "has changed since the last init" if recorded else "has not been set up yet"
        raise failure(
            "Backend initialization required",
            f'The backend {what}. Run "madang init".',
            block.range if block else None,
        )
    return recorded or IMPLIED
