"""The routes of the http backend: GET, POST, LOCK and UNLOCK at /state/WORKSPACE, or at /state/WORKSPACE/UNIT."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable
from typing import Annotated, Final

from fastapi import APIRouter, Depends, Query, Request, Response
from sqlalchemy import Connection

from madang._base.records import replace
from madang._server.core.errors import Forbidden, NotFound, Refused
from madang._server.core.rights import Right
from madang._server.states.locks import Locked, read_lock_info, release_lock, take_lock
from madang._server.states.places import unit_named
from madang._server.states.versions import current_data
from madang._server.states.writing import Write, write_state
from madang._server.web.guards import Call, Needs, WorkspaceCall

router = APIRouter(include_in_schema=False)
JSON: Final = "application/json"


class _NeverMissing(Needs):
    """The http backend takes 404 for an empty state, and would plan to create everything again."""

    def admit(self, call: Call, connection: Connection) -> WorkspaceCall:
        try:
            return super().admit(call, connection)
        except NotFound as problem:
            raise Forbidden(str(problem)) from None


def content_md5(data: bytes) -> str:
    return base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()


async def _body(request: Request) -> bytes:
    data = await request.body()
    if (claimed := request.headers.get("content-md5")) and claimed != content_md5(data):
        raise Refused("The request does not match its Content-MD5, so it was damaged on the way.")
    return data


# It comes after the guard in a route's parameters, so that a stranger's body is not read.
Body = Annotated[bytes, Depends(_body)]
_ToRead = Annotated[WorkspaceCall, Depends(_NeverMissing(Right.READ_STATE))]
_ToLock = Annotated[WorkspaceCall, Depends(_NeverMissing(Right.LOCK_STATE))]
_ToWrite = Annotated[WorkspaceCall, Depends(_NeverMissing(Right.WRITE_STATE))]


def _route(method: str) -> Callable[[Callable[..., Response]], Callable[..., Response]]:
    def add(answer: Callable[..., Response]) -> Callable[..., Response]:
        for path in ("/state/{workspace}", "/state/{workspace}/{unit:path}"):
            router.add_api_route(path, answer, methods=[method])
        return answer

    return add


def _unit(call: WorkspaceCall) -> str:
    return unit_named(call.request.path_params.get("unit", ""))


@_route("GET")
def read_state(call: _ToRead) -> Response:
    with call.server.database.reading() as connection:
        found = current_data(call.server, connection, call.workspace.id, _unit(call))
    if found is None:
        return Response(status_code=204)
    version, data = found
    return Response(data, headers={"ETag": f'"{version.id}"', "Content-MD5": content_md5(data)}, media_type=JSON)


@_route("POST")
def store_state(
    call: _ToWrite, data: Body, lock_id: Annotated[str, Query(alias="ID")] = "", force: bool = False
) -> Response:
    version_id = write_state(call, Write(_unit(call), data, lock_id, force, _version_to_replace(call.request)))
    return Response(headers={"ETag": f'"{version_id}"'})


def _version_to_replace(request: Request) -> int | None:
    if (tag := request.headers.get("if-match", "*")) != "*":
        return int(match[1]) if (match := re.fullmatch(r'"([1-9][0-9]{0,18})"', tag)) else -1
    return 0 if request.headers.get("if-none-match") == "*" else None


@_route("LOCK")
def lock_state(call: _ToLock, data: Body) -> Response:
    try:
        take_lock(call, _unit(call), read_lock_info(data))
    except Locked as refusal:
        return _held(refusal)
    return Response()


@_route("UNLOCK")
def unlock_state(call: _ToLock, data: Body) -> Response:
    info = read_lock_info(data) if data else None  # Terraform's force-unlock sends nothing, not even the ID.
    is_forced = info is None or info.operation in ("", "force-unlock")
    try:
        release_lock(call, _unit(call), info.id if info else None, is_forced=is_forced)
    except Locked as refusal:
        return _held(refusal)
    return Response()


def _held(refusal: Locked) -> Response:
    lock = refusal.lock
    # A run's process has the server's login and host, which tell nobody anything.
    return Response((replace(lock.info, who=lock.holder) if lock.run_id else lock.info).encode(), 423, media_type=JSON)
