"""The record of who did what."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Row, insert, select

from madang._server.tables.operating import audit


def record(connection: Connection, actor: str, action: str, workspace: str = "", detail: str = "") -> None:
    """Call it in the transaction that does the thing, so that neither is stored without the other."""
    connection.execute(insert(audit), {"actor": actor, "action": action, "workspace": workspace, "detail": detail})


def entries(connection: Connection, workspace: str | None, before: int | None, limit: int) -> list[Row[Any]]:
    """The newest first."""
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    if workspace:
        query = query.where(audit.c.workspace == workspace)
    return list(connection.execute(query if before is None else query.where(audit.c.id < before)))
