"""A state's history, for people and for programs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from madang._render.style import BOLD, GREY, Style
from madang._state.history.entries import Entry
from madang._state.history.record import ChangeRecord

_HEADINGS: Final = ("SERIAL", "TIME (UTC)", "USER", "COMMAND", "COMMIT", "CHANGES")
_RECORDED: Final = (
    *("user", "host", "command", "via", "status", "git_commit", "git_clean", "plan_digest"),
    *("overridden_policies", "counts", "restored_serial", "madang_version"),
)
_COUNTED: Final = {
    "import": "imported",
    "add": "added",
    "change": "changed",
    "remove": "removed",
    "forget": "forgotten",
    "action_invocation": "invoked",
}
_STATUSES: Final = {"failed": "failed part way", "unfinished": "still running, or killed"}


def entry_json(entry: Entry) -> dict[str, Any]:
    """Every entry has every key. What only a record tells is null without one."""
    return {
        "serial": entry.serial,
        "time": entry.time,
        **{name: getattr(entry.record, name) if entry.record else None for name in _RECORDED},
        "reference": entry.reference,
        "lineage": entry.lineage,
        "current": entry.is_current,
        "problem": entry.problem,
    }


def render_history(entries: Sequence[Entry], style: Style) -> str:
    """A table, with what few entries have on lines of their own. It does not end its last line."""
    rows = [tuple(map(_printable, _row(entry))) for entry in entries]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        return "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()

    lines, lineage = [style.paint(line(_HEADINGS), BOLD)], None
    for entry, row in zip(entries, rows, strict=True):
        if lineage and entry.lineage and entry.lineage != lineage:
            lines.append(style.paint(_printable(f"Before that, another lineage: {entry.lineage}"), GREY))
        lineage = entry.lineage or lineage
        lines += [line(row), *(" " * (widths[0] + 2) + _printable(note) for note in _notes(entry))]
    return "\n".join(lines)


def _row(entry: Entry) -> tuple[str, ...]:
    serial = (entry.reference or "?") + (" *" if entry.is_current else "")
    time, record = (entry.time or "-").replace("T", " ").removesuffix("Z"), entry.record
    if record is None:
        return serial, time, "-", "-", "-", "unreadable" if entry.problem else "no record: another tool, or an edit"
    command = record.command + (f" ({record.via})" if record.via else "")
    tree = {True: "", False: " dirty", None: " ?"}[record.git_clean]
    return serial, time, record.user, command, record.git_commit[:8] + tree if record.git_commit else "-", _what(record)


def _what(record: ChangeRecord) -> str:
    counts = ", ".join(f"{record.counts[name]} {word}" for name, word in _COUNTED.items() if record.counts.get(name))
    restored = "" if record.restored_serial is None else f"back to {record.restored_serial}"
    return "; ".join(filter(None, (_STATUSES.get(record.status), restored, counts or "no object")))


def _notes(entry: Entry) -> Iterator[str]:
    if entry.problem:
        yield entry.problem
    if entry.record and entry.record.overridden_policies:
        yield f"Overridden policies: {', '.join(entry.record.overridden_policies)}"


def _printable(text: str) -> str:
    """Whoever can write the state chooses these texts, which must not steer the terminal or forge a line."""
    return "".join(char if char.isprintable() else "?" for char in text)
