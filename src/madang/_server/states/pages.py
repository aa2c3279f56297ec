"""A workspace's resources, outputs and history, and the search of all states."""

from __future__ import annotations

import json
from typing import Any, Final

from fastapi import APIRouter, Response

from madang._server.core.errors import Conflict
from madang._server.core.fields import Id, Line
from madang._server.states import index, restoring, versions
from madang._server.states.api import LockToBreak, Restore
from madang._server.states.diffs import diff_of
from madang._server.states.locks import locks_in, release_lock
from madang._server.states.outputs import outputs_of
from madang._server.states.places import unit_named
from madang._server.web.guards import Form, SignedIn, ToLockState, ToRead, ToReadState, ToWriteState
from madang._server.web.rendering import go_to, page

router = APIRouter(include_in_schema=False)
_OBJECTS, _VERSIONS = 100, 50
_LONGEST_OUTPUT: Final = 5000


def _listing(found: list[Any], q: str, skip: int) -> dict[str, Any]:
    return {"found": found[:_OBJECTS], "q": q, "next_skip": skip + _OBJECTS if len(found) > _OBJECTS else None}


@router.get("/search")
def search_page(call: SignedIn, q: Line = "", skip: Id = 0) -> Response:
    with call.server.database.reading() as connection:
        found = index.search(connection, call.caller, q, skip=skip, limit=_OBJECTS + 1) if q else []
    return page(call, "states/search.html", **_listing(found, q, skip))


@router.get("/workspaces/{workspace}/resources")
def resources_page(call: ToRead, q: Line = "", skip: Id = 0) -> Response:
    with call.server.database.reading() as connection:
        found = index.search(connection, call.workspace.id, q, skip=skip, limit=_OBJECTS + 1)
        current = connection.execute(versions.current_versions(call.workspace.id)).all()
        locks = locks_in(connection, call.workspace.id)
    return page(call, "states/resources.html", current=current, locks=locks, **_listing(found, q, skip))


@router.get("/workspaces/{workspace}/outputs")
def outputs_page(call: ToRead) -> Response:
    with call.server.database.reading() as connection:
        units = outputs_of(call.server, connection, call.workspace.id, with_secrets=False)
        current = connection.execute(versions.current_versions(call.workspace.id)).all()
    shown = {
        unit: {name: None if item.is_sensitive else _text(item.value) for name, item in outputs.items()}
        for unit, outputs in units.items()
        if outputs
    }
    return page(call, "states/outputs.html", units=shown, current=current)


def _text(value: Any) -> str:
    text = value if isinstance(value, str) and value else json.dumps(value, indent=2, ensure_ascii=False)
    return text if len(text) <= _LONGEST_OUTPUT else f"{text[:_LONGEST_OUTPUT]}\n… The API has the rest."


@router.get("/workspaces/{workspace}/history")
def history_page(call: ToRead, unit: Line | None = None, before: Id | None = None) -> Response:
    with call.server.database.reading() as connection:
        found = versions.history(connection, call.workspace.id, unit, before, _VERSIONS + 1)
        locks = locks_in(connection, call.workspace.id)
    has_more = len(found) > _VERSIONS
    return page(call, "states/history.html", found=found[:_VERSIONS], has_more=has_more, unit=unit, locks=locks)


@router.get("/workspaces/{workspace}/history/{version}")
def version_page(call: ToRead, version: Id, since: Id | None = None) -> Response:
    with call.server.database.reading() as connection:
        before, after = versions.pair_to_compare(connection, call.workspace.id, since, version)
        others = [it for it in versions.history(connection, call.workspace.id, after.unit, None, 100) if it != after]
    problem = after.problem or (before.problem if before else "")
    diff = None if problem else diff_of(call, before, after)
    return page(call, "states/version.html", version=after, before=before, others=others, diff=diff, problem=problem)


@router.get("/workspaces/{workspace}/history/{version}/download")
def download_version(call: ToReadState, version: Id) -> Response:
    return restoring.download(call, version)


@router.get("/workspaces/{workspace}/history/{version}/restore")
def restore_page(call: ToWriteState, version: Id) -> Response:
    with call.server.database.reading() as connection:
        wanted = versions.version_numbered(connection, call.workspace.id, version)
        current = versions.current_version(connection, call.workspace.id, wanted.unit)
    assert current
    restoring.check_restorable(current, wanted)
    diff = None if current.problem else diff_of(call, current, wanted)
    reason = restoring.why_force_is_needed(current, wanted)
    return page(call, "states/restore.html", version=wanted, current=current, diff=diff, reason=reason)


@router.post("/workspaces/{workspace}/history/{version}/restore")
def restore_version(call: ToWriteState, version: Id, form: Form) -> Response:
    options = Restore.model_validate(form)
    restoring.restore(call, version, replaces=options.replaces, is_forced=options.force)
    return go_to(f"/workspaces/{call.workspace.name}/history")


@router.post("/workspaces/{workspace}/force-unlock")
def force_unlock(call: ToLockState, form: Form) -> Response:
    lock = LockToBreak.model_validate(form)
    if not release_lock(call, unit_named(lock.unit), lock.id, is_forced=True):
        raise Conflict("That lock has been released meanwhile.")
    return go_to(f"/workspaces/{call.workspace.name}/history")
