"""Runs as the API and the pages show them."""

from __future__ import annotations

from typing import Any, Final

from sqlalchemy import Connection, Row, select

from madang._server.runs import statuses
from madang._server.runs.conclusions import overridable
from madang._server.runs.results import read_file
from madang._server.tables.runs import run_files, runs
from madang._server.web.guards import WorkspaceCall
from madang._server.web.rendering import timestamp

_SHOWN: Final = (
    *("id", "kind", "status", "trigger", "author", "commit", "message", "summary", "problem", "digest"),
    *("approver", "overridden", "stopped_by", "released_by", "holds_queue", "follows"),
)
_LISTED: Final = select(*runs.c[(*_SHOWN, "created", "ended")]).order_by(runs.c.id.desc())


def listed(
    connection: Connection, workspace_id: int, before: int | None, limit: int, status: str = ""
) -> list[Row[Any]]:
    query = _LISTED.where(runs.c.workspace_id == workspace_id).limit(limit)
    query = query.where(runs.c.status == status) if status else query
    return list(connection.execute(query if before is None else query.where(runs.c.id < before)))


def outline(run: Row[Any]) -> dict[str, Any]:
    times = {"created": timestamp(run.created), "ended": timestamp(run.ended)}
    return {name: getattr(run, name) for name in _SHOWN} | times


def holding_queue(connection: Connection, workspace_id: int) -> int | None:
    """The interrupted run that keeps others from changing the workspace."""
    held = (runs.c.workspace_id == workspace_id, runs.c.status == statuses.INTERRUPTED, runs.c.holds_queue)
    found: int | None = connection.scalar(select(runs.c.id).where(*held).limit(1))
    return found


def details(call: WorkspaceCall, connection: Connection, run: Row[Any]) -> dict[str, Any]:
    """What its plan has found, and what its interruption has left."""
    report = read_file(call.server, connection, run.id, "report") or {}
    left = read_file(call.server, connection, run.id, "left") if run.status == statuses.INTERRUPTED else None
    later = (runs.c.workspace_id == run.workspace_id, runs.c.id > run.id, runs.c.follows == run.id)
    has_follower = run.status == statuses.APPLIED and report.get("remaining")
    page = select(run_files.c.id).where(run_files.c.run_id == run.id, run_files.c.name == "page")
    pending = left["pending"] if left else report.get("pending", ())
    return {
        "has_plan": bool(connection.scalar(page)),
        "policies": report.get("policies", []),
        "needs_override": overridable(report) if run.status == statuses.AWAITING_APPROVAL else [],
        "later_units": report.get("remaining", []),
        "followed_by": connection.scalar(select(runs.c.id).where(*later).limit(1)) if has_follower else None,
        "states_without_unit": report.get("strays", []),
        "changed_backends": report.get("moved", []),
        "goes_back_from": report.get("goes_back_from", ""),
        "drift": report.get("drift", []),
        "may_exist": [
            {"number": number, "unit": it["unit"], "text": it["text"], "is_acknowledged": it.get("is_known", False)}
            for number, it in enumerate(pending)
        ],
        "locks": left["locks"] if left and run.holds_queue else [],
        "is_inspected": left["is_whole"] if left else None,
    }
