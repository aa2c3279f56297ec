"""States, their objects, outputs and versions, for programs."""

from __future__ import annotations

from typing import Annotated, Any, Final

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from sqlalchemy import Row

from madang._server.core.errors import Conflict
from madang._server.core.fields import Id, Line, Model
from madang._server.states import index, restoring, versions
from madang._server.states.diffs import diff_of
from madang._server.states.locks import locks_in, release_lock
from madang._server.states.outputs import outputs_of
from madang._server.states.places import unit_named
from madang._server.web.guards import SignedIn, ToLockState, ToRead, ToReadState, ToWriteState
from madang._server.web.rendering import timestamp

router = APIRouter(prefix="/api/v1", tags=["States"])
Limit = Annotated[int, Query(ge=1, le=1000)]
_SHOWN: Final = (
    *("id", "unit", "serial", "lineage", "author", "run_id", "command", "status", "summary", "problem"),
    *("object_count", "pending_count", "size"),
)


class Restore(Model):
    replaces: Id | None = Field(default=None, description="Refuse unless this version is still the current one.")
    force: bool = Field(default=False, description="Also if the current state is unreadable or of another lineage.")


class LockToBreak(Model):
    id: Line
    unit: Line = ""


def _version(row: Row[Any]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in _SHOWN} | {"time": timestamp(row.created)}


def _objects(rows: list[Row[Any]]) -> Response:
    names = ("workspace", "unit", "address", "type", "id", "status")
    return JSONResponse([dict(zip(names, row, strict=True)) for row in rows])


@router.get("/search")
def search_states(call: SignedIn, q: Line = "", type: Line = "", skip: Id = 0, limit: Limit = 100) -> Any:
    """The objects, in all workspaces that you may read, with each word of `q` in their address or id."""
    with call.server.database.reading() as connection:
        return _objects(index.search(connection, call.caller, q, type_=type, skip=skip, limit=limit))


@router.get("/workspaces/{workspace}/resources")
def list_resources(call: ToRead, q: Line = "", type: Line = "", skip: Id = 0, limit: Limit = 100) -> Any:
    """The objects in its states, and those that may exist. An id that holds a sensitive value is empty."""
    with call.server.database.reading() as connection:
        return _objects(index.search(connection, call.workspace.id, q, type_=type, skip=skip, limit=limit))


@router.get("/workspaces/{workspace}/outputs")
def list_outputs(call: ToRead) -> Any:
    """A sensitive output's value is null."""
    with call.server.database.reading() as connection:
        units = outputs_of(call.server, connection, call.workspace.id, with_secrets=False)
    return [{"unit": unit, "name": name, **it._asdict()} for unit, found in units.items() for name, it in found.items()]


@router.get("/workspaces/{workspace}/states")
def list_states(call: ToRead) -> Any:
    """The current version of its state, or of each unit's."""
    with call.server.database.reading() as connection:
        return JSONResponse([_version(row) for row in connection.execute(versions.current_versions(call.workspace.id))])


@router.get("/workspaces/{workspace}/versions")
def list_versions(call: ToRead, unit: Line | None = None, before: Id | None = None, limit: Limit = 50) -> Any:
    """The newest first. `before` is the last id that you have."""
    with call.server.database.reading() as connection:
        rows = versions.history(connection, call.workspace.id, unit, before, limit)
    return JSONResponse([_version(row) | {"is_current": bool(row.is_current)} for row in rows])


@router.get("/workspaces/{workspace}/versions/{version}/diff")
def compare_versions(call: ToRead, version: Id, since: Id | None = None) -> Any:
    """What changed since the version before it, or since another. Values take the right to read the raw state."""
    with call.server.database.reading() as connection:
        pair = versions.pair_to_compare(connection, call.workspace.id, since, version)
    return JSONResponse(diff_of(call, *pair))


@router.get("/workspaces/{workspace}/versions/{version}/download")
def download_version(call: ToReadState, version: Id) -> Any:
    """The state file, with its secrets."""
    return restoring.download(call, version)


@router.post("/workspaces/{workspace}/versions/{version}/restore")
def restore_version(call: ToWriteState, version: Id, options: Restore | None = None) -> Any:
    """Store its objects and outputs under a new serial. It changes no infrastructure. Refused while locked."""
    options = options or Restore()
    return {"id": restoring.restore(call, version, replaces=options.replaces, is_forced=options.force)}


@router.get("/workspaces/{workspace}/locks")
def list_locks(call: ToRead) -> Any:
    with call.server.database.reading() as connection:
        return [
            {"id": it.info.id, "unit": it.unit, "holder": it.holder, "run_id": it.run_id, "since": timestamp(it.since)}
            for it in locks_in(connection, call.workspace.id)
        ]


@router.post("/workspaces/{workspace}/force-unlock", status_code=204)
def force_unlock(call: ToLockState, lock: LockToBreak) -> None:
    """Its holder's further writes are refused. To break someone else's lock takes the right to write the state."""
    if not release_lock(call, unit_named(lock.unit), lock.id, is_forced=True):
        raise Conflict("The state is not locked.")
