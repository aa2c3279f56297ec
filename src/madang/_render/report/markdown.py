"""The summary of a plan for a pull request. Users' text stands only in code, where it cannot be markup or a mention."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from madang._render.report.model import (
    DESTRUCTIVE,
    PENDING_TITLE,
    ChangeEntry,
    UnitReport,
    destructive_first,
    headline,
    policies_worst_first,
)
from madang._render.text.policy_results import verdict

# GitHub refuses a comment of over 65,536 characters, so each part has a share.
_LIST_CHARACTERS: Final = 5_000
_DIFF_CHARACTERS: Final = 22_000
_SYMBOL: Final = re.compile(r"^( +)([-+~])(?= )", re.MULTILINE)


def render_markdown(units: Sequence[UnitReport]) -> str:
    entries = destructive_first(units)
    destructive = [pair for pair in entries if pair[1].kind in DESTRUCTIVE]
    lists = {
        "Not ready to apply": (f"- {_unit(unit)}{as_code(note)}" for unit in units for note in unit.notes),
        PENDING_TITLE: (f"- {_unit(unit)}{as_code(text)}" for unit in units for text in unit.pending_creates),
        "Deletions and replacements": (_item(*pair) for pair in destructive),
        "Policies": _policies(units),
        "Units": (f"- {as_code(unit.name)}: {headline([unit])}" for unit in units if len(units) > 1),
        "Other changes" if destructive else "Changes": (_item(*pair) for pair in entries[len(destructive) :]),
        "Deferred": (
            f"- {_unit(at)}{as_code(item.address)}: {as_code(item.reason)}" for at in units for item in at.deferred
        ),
    }
    parts = [f"### Plan: {headline(units)}"]
    for title, items in lists.items():
        if text := _within(items, _LIST_CHARACTERS, "\n", "- and {:,} more"):
            parts.append(f"**{title}**\n\n{text}")
    diffs = [
        *((unit, entry.diff) for unit, entry in entries),
        *((unit, unit.outputs) for unit in units if unit.outputs),
    ]
    named = (f"# {unit.name}\n{diff}" if unit.name else diff for unit, diff in diffs)
    if text := _within(named, _DIFF_CHARACTERS, "\n\n", "# and {:,} more"):
        # Only a sign in the first column is coloured.
        text, fence = _SYMBOL.sub(lambda match: match[2].replace("~", "!") + match[1], text), _fence(text, 3)
        parts.append(f"<details><summary>Details</summary>\n\n{fence}diff\n{text}\n{fence}\n\n</details>")
    return "\n\n".join(parts)


def _within(items: Iterable[str], room: int, separator: str, more: str) -> str:
    """Join as many items as fit in `room` characters, and say how many `more` there are."""
    kept, left_out = [], 0
    for item in items:
        room -= len(item) + len(separator)
        if room >= 0:
            kept.append(item)
        else:
            left_out += 1
    return separator.join([*kept, *([more.format(left_out)] if left_out else [])])


def _policies(units: Sequence[UnitReport]) -> Iterator[str]:
    for unit, result in policies_worst_first(units):
        yield f"- {_unit(unit)}{as_code(result.name)} ({result.level}): **{verdict(result)}**"
        yield from (f"  - {as_code(str(violation))}" for violation in result.violations)


def _item(unit: UnitReport, entry: ChangeEntry) -> str:
    return f"- {entry.kind} {_unit(unit)}{as_code(entry.address)}" + (f": {as_code(entry.why)}" if entry.why else "")


def _unit(unit: UnitReport) -> str:
    return f"{as_code(unit.name)} " if unit.name else ""


def as_code(text: str) -> str:
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{' '.join(text.splitlines())}{pad}{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
