"""The field "madang" of a state file: what madang records beyond version 4.

Terraform and OpenTofu pass over the field when they read a state, and drop it when they write one. It is left out
while it has nothing to say.
"""

from __future__ import annotations

from typing import Any, Final

from madang._base.records import replace
from madang._language.addresses import ObjectAddress
from madang._language.eval.address_syntax import parse_instance
from madang._state.borrowed_secrets import encode_hidden, with_hidden
from madang._state.model import PendingCreate, ReplaceCause, State

FIELD: Final = "madang"
EXTENSION_VERSION: Final = 1
# Only while the state records a move between two roots: a madang that would pass over that must not open the state.
TRANSFER_VERSION: Final = 2


def encode_extension(state: State) -> dict[str, Any]:
    """The field under its name, or nothing."""
    replacements = {
        str(address): stored.pending_replacement.value
        for address, stored in state.objects.items()
        if stored.pending_replacement and not address.deposed
    }
    parts = {
        "pending_creates": [encode_pending_create(item) for item in state.pending_creates],
        "interrupted_runs": list(state.interrupted_runs),
        "pending_replacements": dict(sorted(replacements.items())),
        "hidden": encode_hidden(state),
    }
    present = {name: part for name, part in parts.items() if part}
    if state.transfer:
        from madang._state.transfer_record import encode_transfer

        return {FIELD: {"version": TRANSFER_VERSION, **present, "transfer": encode_transfer(state.transfer)}}
    return {FIELD: {"version": EXTENSION_VERSION, **present}} if present else {}


def with_extension(state: State, written: Any) -> State:
    """`state` with what the field says. Raises ValueError."""
    if written is None:
        return state
    if not isinstance(written, dict) or type(written.get("version")) is not int:
        raise _damaged()
    if written["version"] not in (EXTENSION_VERSION, TRANSFER_VERSION):
        raise ValueError(f'its "{FIELD}" field has version {written["version"]}, which needs a newer madang')
    creates, runs = _part(written, "pending_creates", list), _part(written, "interrupted_runs", list)
    if not all(isinstance(run, str) for run in runs):
        raise _damaged()
    state = with_hidden(state, _part(written, "hidden", dict))
    if "transfer" in written:
        from madang._state.transfer_record import decode_transfer

        state = replace(state, transfer=decode_transfer(written["transfer"]))
    objects = dict(state.objects)
    for text, cause in _part(written, "pending_replacements", dict).items():
        if cause not in list(ReplaceCause):
            raise _damaged()
        # A state that was edited by hand may have lost the object.
        if stored := objects.get(address := ObjectAddress(parse_instance(text))):
            objects[address] = replace(stored, pending_replacement=ReplaceCause(cause))
    pending = tuple(map(decode_pending_create, creates))
    return replace(state, objects=objects, pending_creates=pending, interrupted_runs=tuple(runs))


def encode_pending_create(item: PendingCreate) -> dict[str, Any]:
    origin = item.moved_from and str(item.moved_from)
    details = {"time": item.time, "label": item.label and list(item.label), "moved_from": origin, "owed": item.is_owed}
    return {"address": str(item.address), "run": item.run, **{name: it for name, it in details.items() if it}}


def decode_pending_create(written: Any) -> PendingCreate:
    """Read one pending create. Raises ValueError."""
    match (
        {"time": "", "label": None, "moved_from": None, "owed": False} | written if isinstance(written, dict) else None
    ):
        case {
            "address": str(address),
            "run": str(run),
            "time": str(time),
            "label": None | [str(), str()] as label,
            "moved_from": None | str() as origin,
            "owed": bool(is_owed),
        }:
            return PendingCreate(
                parse_instance(address),
                run,
                time,
                (label[0], label[1]) if label else None,
                parse_instance(origin) if origin else None,
                is_owed,
            )
    raise _damaged()


def _part(written: dict[str, Any], name: str, kind: type) -> Any:
    part = written.get(name, kind())
    if not isinstance(part, kind):
        raise _damaged()
    return part


def _damaged() -> ValueError:
    return ValueError(f'its "{FIELD}" field is damaged')
