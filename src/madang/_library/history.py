"""What the library says of a state's earlier versions. None of it holds a secret."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from madang._library.arguments import invalid
from madang._render.state_diff import StateComparison, comparison_json
from madang._render.state_history import entry_json
from madang._state.history.entries import Entry


@dataclass(frozen=True, slots=True)
class StateVersion:
    """One entry of `madang state history`. If another tool wrote it, all from `user` on are None."""

    serial: int | None
    reference: str | None
    lineage: str | None
    time: datetime | None
    current: bool
    problem: str | None
    user: str | None
    host: str | None
    command: str | None
    via: str | None
    status: str | None
    git_commit: str | None
    git_clean: bool | None
    plan_digest: str | None
    overridden_policies: list[str] | None
    counts: dict[str, int] | None
    restored_serial: int | None
    madang_version: str | None


@dataclass(frozen=True, slots=True)
class StateDiff:
    """The addresses at which two versions of a state differ. `str` gives the text that the command prints."""

    added: list[str]
    removed: list[str]
    replaced: list[str]
    changed: dict[str, list[str]]
    moved: dict[str, str]
    outputs: list[str]
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


def public_version(entry: Entry) -> StateVersion:
    facts = entry_json(entry)
    facts["time"] = datetime.fromisoformat(entry.time) if entry.time else None
    return StateVersion(**facts)


def public_diff(comparison: StateComparison, text: str) -> StateDiff:
    objects = comparison_json(comparison)["objects"]
    added, removed, replaced = (
        [item["address"] for item in objects if item["change"] == kind] for kind in ("added", "removed", "replaced")
    )
    changed = {item["address"]: item["attributes"] for item in objects if item["change"] == "changed"}
    moved = {item["previous_address"]: item["address"] for item in objects if item["change"] == "moved"}
    return StateDiff(added, removed, replaced, changed, moved, [item.name for item in comparison.outputs], text)


def reference_of(serial: int | str | StateVersion) -> str:
    if isinstance(serial, StateVersion) and serial.reference:
        return serial.reference
    if isinstance(serial, bool) or not isinstance(serial, int | str):
        raise invalid("A serial is a number, or an entry of state_history that has one.")
    return str(serial)
