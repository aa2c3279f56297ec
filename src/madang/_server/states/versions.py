"""Reading the stored versions of states."""

from __future__ import annotations

import zlib
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from madang._server.core.errors import Invalid, NotFound
from madang._server.core.server import Server
from madang._server.tables.states import state_contents, state_versions, states


def versions_in(workspace_id: int) -> Select[Any]:
    """The query for a workspace's versions, the newest first, each with its `unit` and whether it `is_current`."""
    is_current = (states.c.version_id == state_versions.c.id).label("is_current")
    query = select(state_versions, states.c.unit, is_current).join(states, states.c.id == state_versions.c.state_id)
    return query.where(state_versions.c.workspace_id == workspace_id).order_by(state_versions.c.id.desc())


def history(
    connection: Connection, workspace_id: int, unit: str | None, before: int | None, limit: int
) -> list[Row[Any]]:
    """One page of the versions of one unit, or of all."""
    query = versions_in(workspace_id).limit(limit)
    if unit is not None:
        query = query.where(states.c.unit == unit)
    return list(connection.execute(query if before is None else query.where(state_versions.c.id < before)))


def current_versions(workspace_id: int) -> Select[Any]:
    query = select(state_versions, states.c.unit).join(states, states.c.version_id == state_versions.c.id)
    return query.where(states.c.workspace_id == workspace_id).order_by(states.c.unit)


def current_version(connection: Connection, workspace_id: int, unit: str) -> Row[Any] | None:
    return connection.execute(current_versions(workspace_id).where(states.c.unit == unit)).first()


def version_numbered(connection: Connection, workspace_id: int, id_: int) -> Row[Any]:
    if version := connection.execute(versions_in(workspace_id).where(state_versions.c.id == id_)).first():
        return version
    raise NotFound("The workspace has no such version. A later snapshot of the same apply may have replaced it.")


def version_before(connection: Connection, version: Row[Any]) -> Row[Any] | None:
    earlier = (state_versions.c.state_id == version.state_id) & (state_versions.c.id < version.id)
    return connection.execute(versions_in(version.workspace_id).where(earlier).limit(1)).first()


def pair_to_compare(
    connection: Connection, workspace_id: int, since: int | None, version_id: int
) -> tuple[Row[Any] | None, Row[Any]]:
    """Two versions of one state. Without `since`, the first is the one before the second, if that is kept."""
    after = version_numbered(connection, workspace_id, version_id)
    before = version_before(connection, after) if since is None else version_numbered(connection, workspace_id, since)
    if before and before.state_id != after.state_id:
        raise Invalid("Those are versions of two different units.")
    return before, after


def seal_data(server: Server, workspace_id: int, unit: str, digest: str, data: bytes) -> bytes:
    return server.key.seal(zlib.compress(data, 1), f"state {workspace_id} {unit} {digest}")


def data_of(server: Server, connection: Connection, version: Row[Any]) -> bytes:
    """Raises NotFound if the version has been replaced since its row was read."""
    sealed = connection.scalar(select(state_contents.c.sealed_data).where(state_contents.c.version_id == version.id))
    if sealed is None:
        raise NotFound("A later snapshot of the same apply has just replaced this version.")
    return _opened(server, version, sealed)


def current_data(server: Server, connection: Connection, workspace_id: int, unit: str) -> tuple[Row[Any], bytes] | None:
    """The current version with its bytes. It is one statement, so a write cannot come between the two."""
    query = current_versions(workspace_id).where(states.c.unit == unit).add_columns(state_contents.c.sealed_data)
    row = connection.execute(query.join(state_contents, state_contents.c.version_id == state_versions.c.id)).first()
    return None if row is None else (row, _opened(server, row, row.sealed_data))


def _opened(server: Server, version: Row[Any], sealed: bytes) -> bytes:
    return zlib.decompress(server.key.open(sealed, f"state {version.workspace_id} {version.unit} {version.digest}"))
