"""Who may use a route. Each route takes one of these as a parameter, and the server does not start if one lacks it."""

from __future__ import annotations

import base64
import binascii
import hmac
from typing import Annotated, Any, Final, NamedTuple

from fastapi import Depends, Request
from sqlalchemy import Connection, Row, bindparam, select
from starlette.concurrency import run_in_threadpool

from madang._server.core import tokens
from madang._server.core.errors import Forbidden, NotFound, NotSignedIn, TooMany
from madang._server.core.rights import Caller, Right, rights_in
from madang._server.core.server import Server
from madang._server.tables.workspaces import workspaces

SESSION_COOKIE: Final = "madang_session"
_CHANGE_NOTHING: Final = ("GET", "HEAD")
_BY_NAME: Final = select(workspaces).where(workspaces.c.name == bindparam("name"))


class Call(NamedTuple):
    server: Server
    request: Request
    caller: Caller


class WorkspaceCall(NamedTuple):
    server: Server
    request: Request
    caller: Caller
    workspace: Row[Any]
    rights: frozenset[Right]


class OpenCall(NamedTuple):
    server: Server
    request: Request


class Guard:
    """Lets through a user who has a token or a session. A session's changes need its CSRF token."""

    takes_runs = False

    async def __call__(self, request: Request) -> Any:
        is_form = request.method not in _CHANGE_NOTHING and SESSION_COOKIE in request.cookies and _is_form(request)
        proof = (await request.form()).get("csrf_token") if is_form else request.headers.get("x-csrf-token")
        return await run_in_threadpool(self._check, request, proof if isinstance(proof, str) else "")

    def _check(self, request: Request, proof: str) -> Any:
        server: Server = request.app.state.server
        with server.database.reading() as connection:
            caller = request.state.caller = _caller(server, connection, request)
            _count(request, f"{caller.user_id or caller.name}" if caller else address_of(request))
            if caller is None:
                raise NotSignedIn("Sign in, or send a valid token.")
            is_change = caller.csrf_token and request.method not in _CHANGE_NOTHING
            if is_change and not hmac.compare_digest(proof.encode(errors="replace"), caller.csrf_token.encode()):
                raise Forbidden("This form is out of date, or came from another site. Load its page again.")
            if caller.user_id is None and not self.takes_runs:
                raise Forbidden("A run's token opens only the states of its workspace.")
            return self.admit(Call(server, request, caller), connection)

    def admit(self, call: Call, connection: Connection) -> Any:
        return call


class Administrators(Guard):
    def admit(self, call: Call, connection: Connection) -> Call:
        if not call.caller.is_administrator:
            raise Forbidden("Only an administrator of the server may do this.")
        return call


class Needs(Guard):
    """Lets through those who have a right in the workspace that the path names as {workspace}."""

    takes_runs = True

    def __init__(self, right: Right) -> None:
        self.right = right

    def workspace_of(self, request: Request, connection: Connection) -> Row[Any] | None:
        return connection.execute(_BY_NAME, {"name": request.path_params["workspace"]}).first()

    def admit(self, call: Call, connection: Connection) -> WorkspaceCall:
        workspace = self.workspace_of(call.request, connection)
        if workspace is None or not (rights := rights_in(connection, call.caller, workspace.id)):
            raise NotFound("There is no such workspace, or you have no role in it.")
        if self.right not in rights:
            raise Forbidden(f'You lack the right to {self.right} in the workspace "{workspace.name}".')
        return WorkspaceCall(*call, workspace, rights)


class Anyone(Guard):
    """For signing in, the health check, and webhooks, which check their own signatures."""

    async def __call__(self, request: Request) -> OpenCall:
        _count(request, address_of(request))
        # A browser says so itself, also before there is a session to hold a CSRF token.
        if request.method not in _CHANGE_NOTHING and request.headers.get("sec-fetch-site", "none") not in (
            "none",
            "same-origin",
        ):
            raise Forbidden("This form came from another site.")
        return OpenCall(request.app.state.server, request)


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")


def _count(request: Request, who: str) -> None:
    if not request.app.state.rates.allows(who):
        raise TooMany("Too many requests. Wait a moment.")


def _caller(server: Server, connection: Connection, request: Request) -> Caller | None:
    if header := request.headers.get("authorization"):
        row, csrf = tokens.find(connection, _token_in(header), tokens.API, tokens.RUN), ""
    else:
        row = tokens.find(connection, session := request.cookies.get(SESSION_COOKIE, ""), tokens.SESSION)
        csrf = server.key.digest(f"csrf {session}".encode(errors="replace"))
    if row is None:
        return None
    return Caller(
        name=row.name or f"run {row.run_id}",
        user_id=row.user_id,
        token_id=row.id,
        is_administrator=bool(row.is_administrator),
        csrf_token=csrf,
        run_id=row.run_id,
        run_workspace_id=row.workspace_id,
        writes_state=row.writes_state,
    )


def _token_in(header: str) -> str:
    """A bearer's token, or the password, as which the http backend sends one."""
    scheme, _, text = header.partition(" ")
    try:
        return base64.b64decode(text).decode().partition(":")[2] if scheme.lower() == "basic" else text.strip()
    except (binascii.Error, ValueError):
        return ""


async def _form(request: Request) -> dict[str, str]:
    fields = (await request.form()).items() if _is_form(request) else ()
    # A browser sends each line break of a text area as CR LF.
    return {name: str(text).replace("\r\n", "\n") for name, text in fields if name != "csrf_token"}


Open = Annotated[OpenCall, Depends(Anyone())]
SignedIn = Annotated[Call, Depends(Guard())]
AsAdministrator = Annotated[Call, Depends(Administrators())]
ToRead = Annotated[WorkspaceCall, Depends(Needs(Right.READ))]
ToPlan = Annotated[WorkspaceCall, Depends(Needs(Right.PLAN))]
ToApprove = Annotated[WorkspaceCall, Depends(Needs(Right.APPROVE))]
ToAdminister = Annotated[WorkspaceCall, Depends(Needs(Right.ADMINISTER))]
ToReadState = Annotated[WorkspaceCall, Depends(Needs(Right.READ_STATE))]
ToLockState = Annotated[WorkspaceCall, Depends(Needs(Right.LOCK_STATE))]
ToWriteState = Annotated[WorkspaceCall, Depends(Needs(Right.WRITE_STATE))]
Form = Annotated[dict[str, str], Depends(_form)]
