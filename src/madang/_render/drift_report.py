"""One report of a tree's drift. It has addresses and the names of attributes, and no value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, Final, NamedTuple

from madang._language.addresses import ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark_deep
from madang._language.values.model import mapping_items
from madang._plans.model import Action, Change, Plan, PlanMode
from madang._render.style import BOLD, Style
from madang._render.summary import kind_of, reported_changes, reported_drift
from madang._render.text.columns import cells, padded
from madang._state.borrowed_secrets import with_keys_hidden

DRIFT_REPORT_FORMAT: Final = 1
_LISTED: Final = 20  # for each unit under one heading


class Cause(StrEnum):
    OUTSIDE = "outside"
    FOLLOWS = "follows"
    FILES = "files"
    UNKNOWN = "unknown"


_HEADINGS: Final = {
    Cause.OUTSIDE: "Changed outside",
    Cause.FOLLOWS: "Follows from a change outside, or from a data source that now gives something else",
    Cause.FILES: "Changed in the files or variables",
    Cause.UNKNOWN: "Either follows from a change outside, or changed in the files",
}


class Finding(NamedTuple):
    cause: Cause
    address: str
    action: str | None  # what the plan does about it
    is_deleted: bool = False  # outside
    attributes: Sequence[str] = ()  # that changed outside


def findings_of(plan: Plan, of_files: Plan | None) -> list[Finding]:
    """What has changed in one unit. `of_files` is its plan with nothing changed outside, if there is one.

    An object that has changed in both ways is listed twice.
    """
    planned, written = _actions(plan), _actions(of_files) if of_files else {}
    outside = [
        Finding(Cause.OUTSIDE, name, planned.get(name), change.action is Action.DELETE, _differing(change))
        for change in reported_drift(plan)
        if change.action is not Action.NO_OP and (name := _shown(change.address, plan))
    ]
    drifted, rest = {item.address for item in outside}, Cause.FOLLOWS if of_files else Cause.UNKNOWN
    if plan.options.mode is PlanMode.REFRESH_ONLY:
        return outside
    return outside + [
        Finding(Cause.FILES if name in written else rest, name, action)
        for name, action in planned.items()
        if name in written or name not in drifted
    ]


def drift_text(units: Mapping[str, Sequence[Finding] | None], style: Style) -> str:
    """The report for people. A unit that has no plan has None."""
    lines = ["", style.paint("Drift report", BOLD)]
    for cause, heading in _HEADINGS.items():
        rows = [
            row for unit, found in units.items() for row in _rows(unit, [it for it in found or () if it.cause is cause])
        ]
        widths = [max((cells(row[column]) for row in rows), default=0) for column in (0, 1)]
        lines += ["", f"{heading}:"] if rows else []
        lines += [
            f"  {padded(unit, widths[0])}  {padded(address, widths[1])}  {note}".rstrip()
            for unit, address, note in rows
        ]
    if unchecked := [unit for unit, found in units.items() if found is None]:
        lines += ["", f"Not checked, or not wholly: {', '.join(unchecked)}"]
    counts = {cause: sum(it.cause is cause for found in units.values() for it in found or ()) for cause in Cause}
    total = f"{counts[Cause.OUTSIDE]} changed outside, {counts[Cause.FILES]} in the files"
    others = counts[Cause.FOLLOWS] + counts[Cause.UNKNOWN]
    return "\n".join([*lines, "", f"Drift: {total}{f', {others} besides' * bool(others)}."])


def drift_json(units: Mapping[str, Sequence[Finding] | None]) -> dict[str, Any]:
    def entry(item: Finding) -> dict[str, Any]:
        outside = {"deleted": item.is_deleted, "attributes": list(item.attributes)}
        return {"address": item.address, "cause": item.cause.value, "action": item.action} | (
            outside if item.cause is Cause.OUTSIDE else {}
        )

    listed = [
        {"path": unit, "checked": found is not None, "changes": list(map(entry, found or ()))}
        for unit, found in units.items()
    ]
    return {"format_version": DRIFT_REPORT_FORMAT, "units": listed}


def _rows(unit: str, found: Sequence[Finding]) -> Iterator[tuple[str, str, str]]:
    for item in found[:_LISTED]:
        note = f"to {item.action}" if item.action else "the plan leaves it so"
        if item.cause is Cause.OUTSIDE:
            note = f"{'deleted' if item.is_deleted else ', '.join(item.attributes) or 'changed'}; {note}"
        yield unit, item.address, note
    if found[_LISTED:]:
        yield unit, f"and {len(found) - _LISTED} more", ""


def _actions(plan: Plan) -> dict[str, str]:
    changes = (change for change in reported_changes(plan) if change.action is not Action.READ)
    outputs = {f"output.{item.name}": item.action.value for item in plan.outputs if item.action is not Action.NO_OP}
    return {_shown(change.address, plan): kind_of(change) for change in changes} | outputs


def _shown(address: ObjectAddress, plan: Plan) -> str:
    if not plan.hidden:
        return str(address)
    return str(address._replace(instance=with_keys_hidden(address.instance, BorrowedSecrets(plan.hidden))))


def _differing(change: Change) -> list[str]:
    before, after = (mapping_items(unmark_deep(side)[0]) or {} for side in (change.before, change.after))
    return sorted(name for name in before.keys() & after.keys() if not raw_equal(before[name], after[name]))
