"""Users, tokens and the audit log, for programs."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Row, select

from madang._server.core import audit
from madang._server.core.fields import Id
from madang._server.people import accounts
from madang._server.tables.people import users
from madang._server.web.guards import AsAdministrator, SignedIn
from madang._server.web.rendering import timestamp

router = APIRouter(prefix="/api/v1", tags=["People"])


def _token(row: Row[Any]) -> dict[str, Any]:
    times = {"created": timestamp(row.created), "expires": timestamp(row.expires)}
    return {"id": row.id, "user": row.name, "description": row.description, **times}


@router.get("/me")
async def show_caller(call: SignedIn) -> Any:
    return {"name": call.caller.name, "is_administrator": call.caller.is_administrator}


@router.get("/tokens")
def list_tokens(call: SignedIn) -> Any:
    """Your tokens. An administrator sees everyone's."""
    with call.server.database.reading() as connection:
        return list(
            map(_token, accounts.tokens_of(connection, None if call.caller.is_administrator else call.caller.name))
        )


@router.post("/tokens", status_code=201)
def make_token(call: SignedIn, new: accounts.NewToken) -> Any:
    """The token is shown only in this answer."""
    return {"token": accounts.add_token(call.server, call.caller, call.caller.name, new)}


@router.delete("/tokens/{token}", status_code=204)
def revoke_token(call: SignedIn, token: Id) -> None:
    accounts.revoke_token(
        call.server, call.caller.name, None if call.caller.is_administrator else call.caller.name, token
    )


@router.get("/users")
def list_users(call: AsAdministrator) -> Any:
    with call.server.database.reading() as connection:
        query = select(users.c.name, users.c.is_administrator, users.c.is_disabled).order_by(users.c.name)
        return [row._asdict() for row in connection.execute(query)]


@router.post("/users", status_code=201)
def add_user(call: AsAdministrator, new: accounts.NewUser) -> Any:
    """Answers with the link at which the user chooses a password."""
    return {"name": new.name, "invitation": accounts.add_user(call.server, call.caller.name, new)}


@router.patch("/users/{user}", status_code=204)
def change_user(call: AsAdministrator, user: str, change: accounts.UserChange) -> None:
    """Disabling a user revokes their tokens and sessions."""
    accounts.change_user(call.server, call.caller.name, user, change)


@router.post("/users/{user}/invitation", status_code=201)
def invite_again(call: AsAdministrator, user: str) -> Any:
    return {"invitation": accounts.invite(call.server, call.caller.name, user)}


@router.post("/users/{user}/tokens", status_code=201)
def make_token_for_program(call: AsAdministrator, user: str, new: accounts.NewToken) -> Any:
    return {"token": accounts.add_token(call.server, call.caller, user, new)}


@router.get("/audit")
def read_audit_log(
    call: AsAdministrator,
    workspace: str = "",
    before: Id | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Any:
    """The newest entries first. `before` is the id of the last one that you have."""
    with call.server.database.reading() as connection:
        return [
            row._asdict() | {"created": timestamp(row.created)}
            for row in audit.entries(connection, workspace, before, limit)
        ]
