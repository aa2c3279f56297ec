"""The results of a run: as a table for people, and in the two forms of Terragrunt's report files."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from madang._language.values.json_codec import format_json
from madang._render.style import BOLD, GREEN, RED, YELLOW, Style
from madang._render.summary import count_changes
from madang._render.text.columns import cells, padded
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.terragrunt.context import command_of
from madang._stacks.unit_names import place_of, unit_name

_COLOURS = {UnitStatus.SUCCEEDED: GREEN, UnitStatus.FAILED: RED, UnitStatus.INTERRUPTED: RED}
_IN_REPORTS = {
    **dict.fromkeys((UnitStatus.SKIPPED, UnitStatus.WAITING, UnitStatus.PLANNED), "early exit"),
    UnitStatus.DEFERRED: "succeeded",
    UnitStatus.INTERRUPTED: "failed",
}
_COLUMNS = ("Name", "Started", "Ended", "Result", "Reason", "Cause", "Ref", "Cmd", "Args")
_REQUIRED = _COLUMNS[:4]


def result_table(results: Sequence[UnitRunResult], folder: Path, style: Style) -> str:
    names = [unit_name(result.config, folder) for result in results]
    width = max(map(cells, ["Unit", *names]))
    room = max(len(outcome) for outcome in (UnitStatus.SUCCEEDED, *(result.outcome for result in results)))
    lines = ["", style.paint(f"{'Unit':{width}}  {'Result':{room}}  {'Time':>7}  Details", BOLD)]
    for name, result in zip(names, results, strict=True):
        outcome = style.paint(f"{result.outcome:{room}}", _COLOURS.get(result.outcome, YELLOW))
        lines.append(
            f"{padded(name, width)}  {outcome}  {result.ended - result.started:6.1f}s  {_details(result)}".rstrip()
        )
    counts = Counter(result.outcome for result in results)
    totals = ", ".join(f"{counts[outcome]} {outcome}" for outcome in UnitStatus if counts[outcome])
    return "\n".join([*lines, "", f"Units: {totals}."])


def _details(result: UnitRunResult) -> str:
    if result.outcome is UnitStatus.SKIPPED and result.reason:
        return f"{result.cause} did not succeed"
    if result.outcome not in (UnitStatus.SUCCEEDED, UnitStatus.DEFERRED, UnitStatus.PLANNED):
        return result.cause
    parts = [f"{result.reason} ({result.cause})"] if result.reason else []
    if result.planned:
        plan = result.planned.plan
        counts = count_changes(plan)
        parts.insert(0, f"+{counts.add} ~{counts.change} -{counts.remove}" if plan.has_changes else "unchanged")
        parts += [f"{len(plan.round.deferred)} deferred"] if plan.round.deferred else []
        parts += ["from mock or unknown outputs"] if plan.presumed.mocked_inputs else []
    elif result.outcome is UnitStatus.DEFERRED:
        parts.append("needs outputs that are unknown yet")
    return ", ".join(parts)


def report_file(results: Sequence[UnitRunResult], folder: Path, arguments: Sequence[str], form: str) -> str:
    rows = [_row(result, folder, command_of(arguments)) for result in results]
    if form == "json":
        return format_json([{name: value for name, value in row.items() if value} for row in rows], 2) + "\n"
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def report_schema() -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in _COLUMNS}
    item = {"type": "object", "properties": properties, "required": list(_REQUIRED)}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "array", "items": item}


def _row(result: UnitRunResult, folder: Path, command: str) -> dict[str, str]:
    """A unit's row in a report. The flags are left out, since -var can hold a secret."""
    started, ended = (datetime.fromtimestamp(at).astimezone().isoformat() for at in (result.started, result.ended))
    place, outcome = place_of(result.config), _IN_REPORTS.get(result.outcome, result.outcome.value)
    name = (
        place.name
        if result.config.parent == folder
        else str(place.relative_to(folder) if folder in place.parents else place)
    )
    return dict(
        zip(_COLUMNS, (name, started, ended, outcome, result.reason, result.cause, "", command, ""), strict=True)
    )
