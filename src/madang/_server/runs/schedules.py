"""Starting the runs and the checks for drift that workspaces have every so many minutes."""

from __future__ import annotations

import time
from typing import Final

from sqlalchemy import select, update

from madang._server.core.server import Server
from madang._server.runs import statuses
from madang._server.runs.queue import start_run
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces

_SCHEDULES: Final = (
    (statuses.APPLY, workspaces.c.run_minutes, workspaces.c.scheduled_run_at),
    (statuses.DRIFT, workspaces.c.drift_minutes, workspaces.c.scheduled_drift_at),
)
_AT_ONCE: Final = 20


def start_scheduled_runs(server: Server) -> None:
    for kind, minutes, last in _SCHEDULES:
        is_due = (minutes > 0) & (last + minutes * 60 <= time.time()) & (workspaces.c.repository != "")
        with server.database.reading() as connection:
            due = connection.scalars(select(workspaces.c.id).where(is_due).order_by(last).limit(_AT_ONCE)).all()
        for id_ in due:
            with server.database.writing() as connection:
                # Of several processes, only one finds it still due.
                claim = update(workspaces).where(workspaces.c.id == id_, is_due).values({last: time.time()})
                workspace = connection.execute(claim.returning(workspaces)).first()
                own = (runs.c.workspace_id == id_, runs.c.kind == kind, runs.c.trigger == "schedule")
                earlier = select(runs.c.id).where(*own, runs.c.status.in_(statuses.STEPS)).limit(1)
                if workspace and not connection.scalar(earlier):
                    start_run(connection, workspace, kind=kind, trigger="schedule", author="schedule")
