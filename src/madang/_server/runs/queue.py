"""Putting a run in the queue, and taking one out."""

from __future__ import annotations

from typing import Any, Final

from sqlalchemy import Connection, Row, func, insert, select, update

from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.runs import statuses
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces

MOST_QUEUED: Final = 100  # in one workspace


def start_run(
    connection: Connection,
    workspace: Row[Any],
    *,
    kind: str,
    trigger: str,
    author: str,
    author_id: int | None = None,
    commit: str = "",
    ref: str = "",
    message: str = "",
    **columns: Any,
) -> int:
    """Queue a run, and give its id. With no commit, it takes the head of the ref or the branch when it starts.

    A run that can apply fails unless its commit is on the workspace's branch.
    """
    # The lock makes the order of the ids that in which other processes come to see them.
    if (now := locked_row(connection, workspaces, workspace.id)) is None:
        raise NotFound("The workspace has just been deleted.")
    if not now.repository:
        raise Conflict("The workspace has no repository, so it only keeps a state.")
    if ref and kind != statuses.PLAN:
        raise Invalid("Only a plan that is never applied can be made from another ref than the workspace's branch.")
    queued = select(func.count()).where(runs.c.status == statuses.QUEUED, runs.c.workspace_id == now.id)
    is_asked = trigger in ("page", "api") and "follows" not in columns
    if is_asked and (connection.scalar(queued) or 0) >= MOST_QUEUED:
        raise Conflict(f"The workspace has {MOST_QUEUED} queued runs. Discard some, or let them run.")
    columns |= {"kind": kind, "trigger": trigger, "author": author, "author_id": author_id, "commit": commit}
    columns |= {"workspace_id": now.id, "status": statuses.QUEUED, "ref": ref, "message": message}
    id_: int = connection.execute(insert(runs).values(columns).returning(runs.c.id)).scalar_one()
    if kind in statuses.CHANGING:
        connection.execute(update(workspaces).where(workspaces.c.id == now.id).values(latest_run_id=id_))
    audit.record(connection, author, "run.started", now.name, f"run {id_}: {kind} ({trigger}) {commit}".strip())
    return id_


def stop_run(connection: Connection, run_id: int, actor: str) -> bool:
    """Discard a run that waits, or have one that is running cancelled in good order. False if it has ended."""
    if (run := locked_row(connection, runs, run_id)) is None or run.ended:
        return False
    if is_waiting := run.status in (statuses.QUEUED, statuses.AWAITING_APPROVAL):
        statuses.move(connection, run, statuses.DISCARDED, stopped_by=actor)
    elif run.stopped_by:
        return True
    else:
        connection.execute(update(runs).where(runs.c.id == run_id).values(stopped_by=actor))
    name = connection.execute(select(workspaces.c.name).where(workspaces.c.id == run.workspace_id)).scalar_one()
    audit.record(connection, actor, "run.discarded" if is_waiting else "run.cancelled", name, f"run {run_id}")
    return True
