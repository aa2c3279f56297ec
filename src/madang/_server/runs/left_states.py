"""Noticing that a plan leaves a state behind, and so would make its objects again.

A fresh checkout has no record of its backends, so each run's report hands on where the units' objects are.
"""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Row, or_, select

from madang._server.core.server import Server
from madang._server.runs import statuses
from madang._server.runs.results import read_file
from madang._server.tables.runs import runs
from madang._server.tables.states import states


def note_left_states(server: Server, connection: Connection, workspace: Row[Any], report: dict[str, Any]) -> None:
    """Give a plan's report its `strays`, whose unit has gone, and its `moved`, whose unit has another backend."""
    known, now, before = set(report.pop("states")), report["places"], _earlier_places(server, connection, workspace)
    filled = select(states.c.unit).where(states.c.workspace_id == workspace.id, states.c.object_count != 0)
    present = {*now, *(state or "." for state in known)}
    gone = {unit: place for unit, place in before.items() if unit not in present}
    # Of its own states, the server knows whether they still have objects.
    elsewhere = {unit for unit, place in gone.items() if not f"{place}/".startswith(f"/state/{workspace.name}/")}
    elsewhere -= {unit for unit in elsewhere if gone[unit] in now.values()}
    report["strays"] = sorted(set(connection.scalars(filled)) - known | elsewhere)
    moved = (unit for unit in report.pop("empty") if before.get(unit, now[unit]) != now[unit])
    report["moved"] = [{"unit": unit, "before": before[unit], "now": now[unit]} for unit in moved]
    forgotten = (gone.keys() - elsewhere).union(report.pop("vacant"))
    report["places"] = {unit: place for unit, place in (before | now).items() if unit not in forgotten}


def _earlier_places(server: Server, connection: Connection, workspace: Row[Any]) -> dict[str, str]:
    """An apply that has failed counts too, since it may have made objects."""
    query = select(runs).where(runs.c.workspace_id == workspace.id, runs.c.kind.in_(statuses.CHANGING))
    query = query.where(or_(runs.c.applied_at.is_not(None), runs.c.status == statuses.NO_CHANGES))
    last = connection.execute(query.order_by(runs.c.id.desc()).limit(1)).first()
    if last is None or not (report := read_file(server, connection, last.id, "report")):
        return {}
    settled = set(report.get("strays", ()) if last.approver else ())
    if (last.kind, last.status) == (statuses.DESTROY, statuses.APPLIED):
        settled.update(report["ready"])
    return {unit: place for unit, place in report.get("places", {}).items() if unit not in settled}
