"""Bringing an earlier version of a state back, and handing one out."""

from __future__ import annotations

from typing import Any

from fastapi import Response
from sqlalchemy import Row, func, select

from madang._operations.state_restore import restored_state
from madang._server.core import audit
from madang._server.core.errors import Conflict
from madang._server.states.contents import ENCRYPTED, read_contents
from madang._server.states.versions import current_data, data_of, version_numbered
from madang._server.states.writing import PreconditionFailed, Write, write_state
from madang._server.tables.states import state_versions
from madang._server.web.guards import WorkspaceCall
from madang._state.cipher import PLAIN
from madang._state.encoding import same_content, seal_snapshot
from madang._state.model import Snapshot


def why_force_is_needed(current: Row[Any], wanted: Row[Any]) -> str:
    if current.problem:
        return "The current state cannot be read, so nobody can tell which objects would be forgotten."
    if current.lineage != wanted.lineage and not current.is_blank:
        return "That version has another lineage than the current state, so one was not made from the other."
    return ""


def check_restorable(current: Row[Any], wanted: Row[Any]) -> None:
    if problem := wanted.problem or (current.problem if current.problem == ENCRYPTED else ""):
        advice = 'Download the version, and store it with "state push -force".'
        raise Conflict(f"The server cannot look inside this state, and so cannot restore it. {problem} {advice}")


def restore(call: WorkspaceCall, version_id: int, *, replaces: int | None, is_forced: bool) -> int:
    """Store a version's objects and outputs under a new serial, and give the id of the version that is then current.

    The pending creates of both stay pending. `replaces` is the version that the caller takes for the current one.
    """
    with call.server.database.reading() as connection:
        wanted = version_numbered(connection, call.workspace.id, version_id)
        found = current_data(call.server, connection, call.workspace.id, wanted.unit)
        assert found
        current, current_bytes = found
        wanted_bytes = data_of(call.server, connection, wanted)
        own = state_versions.c.state_id == wanted.state_id
        highest = connection.scalar(select(func.max(state_versions.c.serial)).where(own))
    if replaces not in (None, current.id):
        raise PreconditionFailed("The state has been written since you looked. Compare the two again.")
    check_restorable(current, wanted)
    if not is_forced and (reason := why_force_is_needed(current, wanted)):
        raise Conflict(f"{reason} To restore it anyway, force it.")
    present, earlier = read_contents(current_bytes).state, read_contents(wanted_bytes).state
    if present.transfer:
        raise Conflict("Objects are being moved to or from this state. Run madang in its folder to finish that.")
    state = restored_state(present, earlier)
    if current.lineage == wanted.lineage and not current.problem and same_content(present, state):
        return int(current.id)
    # One lineage never gives a serial to two contents, or a saved plan could not tell that it is stale.
    data = seal_snapshot(Snapshot(state, wanted.lineage, highest + 1), PLAIN)
    return write_state(call, Write(wanted.unit, data, is_forced=True, replaces=current.id, restores=wanted))


def download(call: WorkspaceCall, version_id: int) -> Response:
    with call.server.database.reading() as connection:
        version = version_numbered(connection, call.workspace.id, version_id)
        data = data_of(call.server, connection, version)
    with call.server.database.writing() as connection:
        detail = f"{version.unit}: " * bool(version.unit) + f"serial {version.serial}"
        audit.record(connection, call.caller.name, "state.downloaded", call.workspace.name, detail)
    headers = {"Content-Disposition": f'attachment; filename="{call.workspace.name}-{version.serial}.tfstate"'}
    return Response(data, headers=headers, media_type="application/json")
