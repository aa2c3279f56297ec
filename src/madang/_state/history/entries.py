"""A state's history as people think of it: one entry for each change, however often that wrote to the store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import dataclass, field, replace
from madang._language.values.json_codec import parse_json
from madang._state.cipher import Cipher
from madang._state.decoding import decode_snapshot
from madang._state.history.record import ChangeRecord, record_in
from madang._state.history.recorder import timestamp
from madang._state.history.versions import StoredVersion
from madang._state.model import Snapshot


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One version of a state."""

    serial: int | None  # None if not even that can be read
    lineage: str | None
    stored_at: str | None
    is_current: bool
    record: ChangeRecord | None  # None if something else wrote it
    problem: str | None  # why it cannot be read
    data: bytes = field(repr=False)  # decrypted, unless that is the problem
    repeat: int = 0  # how many newer entries have its serial

    @property
    def reference(self) -> str | None:
        """What names it in a command: its serial, or as in "7~1" if that has been used again since."""
        return None if self.serial is None else f"{self.serial}~{self.repeat}" if self.repeat else str(self.serial)

    @property
    def time(self) -> str | None:
        return self.record.time if self.record else self.stored_at

    def snapshot(self) -> Snapshot:
        if self.problem:
            raise failure("Unreadable state", f"Serial {self.reference} cannot be used. {self.problem}")
        return decode_snapshot(self.data, f"Serial {self.reference}")


def entries_of(versions: Sequence[StoredVersion], cipher: Cipher) -> Iterator[Entry]:
    """The entries, newest first. A version is fetched only when the entry before it is asked for."""
    seen: Counter[int | None] = Counter()
    for entry, older in pairwise(chain(_changes(versions, cipher), [None])):
        assert entry
        record = None if older and _was_put_back(entry, older) else entry.record
        yield replace(entry, record=record, repeat=seen[entry.serial])
        seen[entry.serial] += 1


def _changes(versions: Sequence[StoredVersion], cipher: Cipher) -> Iterator[Entry]:
    """The versions without repeats, and with only the last snapshot of each apply."""
    held, position = None, 0
    while position < len(versions):
        found = _read(versions[position], cipher)
        position += 1
        if found is None:
            continue
        if held and found.data == held.data:
            held = replace(held, stored_at=found.stored_at)
        elif held and found.record and _is_step_of(found, held):
            # A long apply leaves hundreds. If its first is where it should be, all before that one are its own.
            first = position + found.record.write - 2
            start = _read(versions[first], cipher) if position < first < len(versions) else None
            if start and start.record and start.record.write == 1 and _is_step_of(start, held):
                position = first + 1
        else:
            yield from [held] if held else []
            held = found
    yield from [held] if held else []


def _is_step_of(entry: Entry, later: Entry) -> bool:
    step, last = entry.record, later.record
    return bool(step and last and step.id == last.id and step.write < last.write)


def _was_put_back(entry: Entry, older: Entry) -> bool:
    """Whether something copied an old version, record and all, over a later one."""
    if entry.record is None or entry.serial is None or older.serial is None:
        return False
    if older.record and older.record.time < entry.record.time:
        return False  # as when -state-out writes the same file again
    if entry.lineage != older.lineage:
        return bool(older.record and older.record.time > entry.record.time)
    # "state push" may store the same content under the same serial.
    return entry.serial < older.serial or (entry.serial == older.serial and entry.record.command != "state push")


def _read(version: StoredVersion, cipher: Cipher) -> Entry | None:
    """None for a version that is gone or empty. A service that fails raises, since the list would have a gap."""
    data, problem = version.fetch(), None
    if not data or not data.strip():
        return None
    try:
        data = cipher.unseal(data, "It")
    except DiagnosticError as refusal:
        problem = refusal.diagnostics[0].detail.removesuffix(" Nothing was changed.")
    document = _document(data)  # An envelope shows its serial and lineage too.
    serial, lineage = document.get("serial"), document.get("lineage")
    return Entry(
        serial=serial if type(serial) is int else None,
        lineage=lineage if isinstance(lineage, str) else None,
        stored_at=timestamp(version.time) if version.time else None,
        is_current=version.is_current,
        record=None if problem else record_in(document),
        problem=problem or (None if type(serial) is int else "It is damaged."),
        data=data,
    )


def _document(data: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(document := parse_json(data), dict):
            return document
    return {}
