"""The field "madang_change" of a stored state: who wrote it, when, and with which command.

Terraform and OpenTofu drop the field when they write. An editor or a script keeps it, so it has a digest of the
state that it was written with, and counts for no other.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Final

from madang._base.records import dataclass
from madang._language.values.json_codec import format_json

FIELD: Final = "madang_change"
RECORD_VERSION: Final = 1
_COVERED: Final = ("lineage", "serial", "outputs", "resources")
_TYPES: Final[dict[str, Any]] = {
    **dict.fromkeys(("id", "time", "user", "host", "command", "status", "madang_version"), str),
    **dict.fromkeys(("via", "git_commit", "plan_digest"), str | None),
    "write": int,
    "git_clean": bool | None,
    "restored_serial": int | None,
    "overridden_policies": list,
    "counts": dict,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeRecord:
    """One write of a state. Its field names are those in the file."""

    id: str  # shared by the writes of one apply
    write: int  # which of those this is, from 1
    time: str
    user: str
    host: str
    command: str
    via: str | None
    status: str  # a WriteStatus
    git_commit: str | None
    git_clean: bool | None
    plan_digest: str | None
    overridden_policies: list[str]
    counts: Mapping[str, int]
    restored_serial: int | None
    madang_version: str


def with_record(document: dict[str, Any], record: ChangeRecord) -> dict[str, Any]:
    """A state's JSON with the field added."""
    facts = {name: fact for name in sorted(_TYPES) if (fact := getattr(record, name)) is not None}
    return document | {FIELD: {"version": RECORD_VERSION, **facts, "state_digest": content_digest(document)}}


def record_in(document: Mapping[str, Any]) -> ChangeRecord | None:
    """The record in a state's JSON. None also if it is damaged, of a later version, or for other content."""
    written = document.get(FIELD)
    if not isinstance(written, dict) or written.get("version") != RECORD_VERSION:
        return None
    facts: dict[str, Any] = {name: written.get(name) for name in _TYPES}
    is_whole = (
        all(isinstance(facts[name], kind) for name, kind in _TYPES.items())
        and all(isinstance(name, str) for name in facts["overridden_policies"])
        and all(isinstance(number, int) for number in facts["counts"].values())
        and _is_time(facts["time"])
    )
    return ChangeRecord(**facts) if is_whole and written.get("state_digest") == content_digest(document) else None


def _is_time(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def content_digest(document: Mapping[str, Any]) -> str:
    return hashlib.sha256(format_json([document.get(name) for name in _COVERED]).encode()).hexdigest()
