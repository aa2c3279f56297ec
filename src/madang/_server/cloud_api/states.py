"""A workspace's lock, state versions and outputs. They are those of its root, and never of a unit."""

from __future__ import annotations

import base64
import binascii
import hashlib
import json
from typing import Any, Final

from fastapi import APIRouter, Response
from pydantic import Field
from sqlalchemy import Row

from madang._server.cloud_api.documents import Entry, One, Part, answer, entry, listing
from madang._server.cloud_api.workspaces import BY_ID, described
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.core.fields import Line
from madang._server.states import versions
from madang._server.states.http_backend import JSON, Body
from madang._server.states.locks import Lock, lock_of, read_lock_info, release_lock, take_lock
from madang._server.states.outputs import Output, outputs_of
from madang._server.states.places import find_state
from madang._server.states.writing import Write, write_state
from madang._server.web.guards import ToLockState, ToRead, ToReadState, ToWriteState, WorkspaceCall
from madang._server.web.limits import LARGEST_STATE
from madang._server.web.rendering import timestamp
from madang._state.backends.lock_info import new_id

router = APIRouter(prefix="/api/v2", include_in_schema=False)
_OURS: Final = "cloud-"  # starts the ID of a lock that was taken through this API, whose requests name none


class _Reason(Part):
    reason: Line | None = None


class _LockRequest(_Reason):
    """The manual has the reason at the top, and the engines send it as an attribute."""

    data: Entry[_Reason] | None = None


class _NewVersion(Part):
    md5: str
    state: str | None = Field(default=None, repr=False)
    force: bool = False


def _lock(call: WorkspaceCall) -> Lock | None:
    with call.server.database.reading() as connection:
        return lock_of(find_state(connection, call.workspace.id, ""))


def _own_lock(call: WorkspaceCall) -> Lock:
    if (lock := _lock(call)) is None:
        raise Conflict("The workspace is not locked. Its lock was broken, or -lock=false left it out.")
    if lock.token_id != call.caller.token_id or not lock.info.id.startswith(_OURS):
        # Clients look for these words.
        raise Conflict(f"The workspace is locked by {'Run' if lock.run_id else 'User'} {lock.run_id or lock.holder}.")
    return lock


@router.post(BY_ID + "/actions/lock")
def lock_workspace(call: ToLockState, body: Body) -> Response:
    given = _LockRequest.model_validate_json(body or b"{}")
    reason = (given.data.attributes if given.data else given).reason or ""
    record = {"ID": _OURS + new_id(), "Info": reason, "Who": call.caller.name, "Path": call.workspace.name}
    take_lock(call, "", read_lock_info(json.dumps(record).encode()))
    return described(call)


@router.post(BY_ID + "/actions/unlock")
def unlock_workspace(call: ToLockState) -> Response:
    release_lock(call, "", _own_lock(call).info.id)
    return described(call)


@router.post(BY_ID + "/actions/force-unlock")
def force_unlock_workspace(call: ToLockState) -> Response:
    if not release_lock(call, "", None, is_forced=True):
        raise Conflict("The workspace is not locked.")
    return described(call)


def _version(call: WorkspaceCall, row: Row[Any], status: int = 200) -> Response:
    # Clients send their token there, so it is at the address by which they came, whatever the server calls itself.
    link = f"/api/v2/workspaces/ws-{call.workspace.name}/current-state-version/download"
    attributes = {"serial": row.serial, "size": row.size, "created-at": timestamp(row.created), "status": "finalized"}
    attributes |= {"resources-processed": True, "hosted-state-download-url": link}
    return answer(entry("state-versions", f"sv-{row.id}", attributes), status)


@router.get(BY_ID + "/current-state-version")
def show_current_version(call: ToReadState) -> Response:
    with call.server.database.reading() as connection:
        if (current := versions.current_version(connection, call.workspace.id, "")) is None:
            raise NotFound("The workspace has no state.")
    return _version(call, current)


@router.get(BY_ID + "/current-state-version/download")
def download_state(call: ToReadState) -> Response:
    """Not a link to one version, which a running apply may have replaced by the time that the client follows it."""
    with call.server.database.reading() as connection:
        if (found := versions.current_data(call.server, connection, call.workspace.id, "")) is None:
            raise NotFound("The workspace has no state.")
    return Response(found[1], media_type=JSON)


@router.post(BY_ID + "/state-versions")
def make_version(call: ToWriteState, body: Body) -> Response:
    given = One[Entry[_NewVersion]].model_validate_json(body).data.attributes
    if given.state is None:
        # An upload link would have to work without a token. On just these words, clients send the state itself.
        raise Invalid("param is missing or the value is empty: state")
    try:
        data = base64.b64decode(given.state)
    except (binascii.Error, ValueError):
        raise Invalid("The state is not in base64.") from None
    if len(data) > LARGEST_STATE << 20:
        raise Invalid(f"A state has at most {LARGEST_STATE} MiB.")
    if hashlib.md5(data, usedforsecurity=False).hexdigest() != given.md5.lower():
        raise Invalid("The state does not match its MD5, so it was damaged on the way.")
    version_id = write_state(call, Write("", data, _own_lock(call).info.id, given.force))
    with call.server.database.reading() as connection:
        return _version(call, versions.version_numbered(connection, call.workspace.id, version_id), 201)


@router.get(BY_ID + "/current-state-version-outputs")
def list_outputs(call: ToRead) -> Response:
    """They have no "detailed-type", so the engines read the state itself, where numbers are exact."""
    with call.server.database.reading() as connection:
        outputs = outputs_of(call.server, connection, call.workspace.id, with_secrets=False).get("", {})
        current = versions.current_version(connection, call.workspace.id, "")
    if current and current.problem:  # An empty list would pass for a state with no outputs.
        outputs = {"(encrypted)": Output(None, is_sensitive=True)}
    found = ({"name": name, "sensitive": it.is_sensitive, "value": it.value} for name, it in outputs.items())
    return listing([entry("state-version-outputs", f"wsout-{number}", item) for number, item in enumerate(found)])
