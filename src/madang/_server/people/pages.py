"""Signing in, one's own account, and the administrators' pages of users and of the audit log."""

from __future__ import annotations

import re
from typing import Final

from fastapi import APIRouter, Response
from sqlalchemy import select

from madang._server.core import audit
from madang._server.core.errors import Forbidden, Invalid, TooMany
from madang._server.core.fields import Id
from madang._server.core.server import Server
from madang._server.people import accounts
from madang._server.tables.operating import outbox
from madang._server.tables.people import users
from madang._server.web.guards import SESSION_COOKIE, AsAdministrator, Call, Form, Open, SignedIn, address_of
from madang._server.web.rendering import go_to, page

router = APIRouter(include_in_schema=False)
_AUDIT_ROWS: Final = 100


def _in_session(server: Server, session: str, path: str) -> Response:
    # Only to a page of ours: a browser takes //host and /\host for other sites.
    response = go_to(path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/")
    is_secure = server.settings.url.startswith("https:")
    response.set_cookie(SESSION_COOKIE, session, accounts.SESSION_SECONDS, secure=is_secure, httponly=True)
    return response


@router.get("/sign-in")
def sign_in_page(call: Open, next: str = "/") -> Response:
    return page(call, "people/sign_in.html", next=next, name="", problem="")


@router.post("/sign-in")
def sign_in(call: Open, form: Form) -> Response:
    name, back = form.get("name", ""), form.get("next", "/")
    try:
        session = accounts.sign_in(call.server, name, form.get("password", ""), address_of(call.request))
    except (Forbidden, TooMany) as problem:
        return page(call, "people/sign_in.html", problem.status, next=back, name=name, problem=str(problem))
    return _in_session(call.server, session, back)


@router.get("/welcome/{token}")
def welcome_page(call: Open, token: str) -> Response:
    return page(call, "people/welcome.html", name=accounts.invitation(call.server, token).name, problem="")


@router.post("/welcome/{token}")
def accept_invitation(call: Open, token: str, form: Form) -> Response:
    try:
        return _in_session(call.server, accounts.accept_invitation(call.server, token, form.get("password", "")), "/")
    except Invalid as problem:
        name = accounts.invitation(call.server, token).name
        return page(call, "people/welcome.html", problem.status, name=name, problem=str(problem))


@router.post("/sign-out")
def sign_out(call: SignedIn) -> Response:
    accounts.sign_out(call.server, call.caller.token_id)
    (response := go_to("/sign-in")).delete_cookie(SESSION_COOKIE)
    return response


def _account(call: Call, token: str = "", notice: str = "") -> Response:
    with call.server.database.reading() as connection:
        return page(
            call,
            "people/account.html",
            tokens=accounts.tokens_of(connection, call.caller.name),
            token=token,
            notice=notice,
        )


@router.get("/account")
def account_page(call: SignedIn, changed: bool = False) -> Response:
    return _account(call, notice="Your password is changed, and your other sessions have ended." * changed)


@router.post("/account/tokens")
def make_token(call: SignedIn, form: Form) -> Response:
    name = call.caller.name
    return _account(call, accounts.add_token(call.server, call.caller, name, accounts.NewToken.model_validate(form)))


@router.post("/account/tokens/{token}/revoke")
def revoke_token(call: SignedIn, token: Id) -> Response:
    accounts.revoke_token(call.server, call.caller.name, call.caller.name, token)
    return go_to("/account")


@router.post("/account/password")
def change_password(call: SignedIn, form: Form) -> Response:
    old, new = form.get("old", ""), form.get("new", "")
    session = accounts.change_password(call.server, call.caller.name, old, new, address_of(call.request))
    return _in_session(call.server, session, "/account?changed=true")


def _users(call: Call, secret: str | None = None, about: str = "") -> Response:
    with call.server.database.reading() as connection:
        has_password = users.c.password_digest.is_not(None).label("has_password")
        found = connection.execute(
            select(users.c.name, users.c.is_administrator, users.c.is_disabled, has_password).order_by(users.c.name)
        )
        return page(
            call,
            "people/users.html",
            users=found.all(),
            tokens=accounts.tokens_of(connection, None),
            secret=secret,
            about=about,
        )


@router.get("/settings/users")
def users_page(call: AsAdministrator) -> Response:
    return _users(call)


@router.post("/settings/users")
def add_user(call: AsAdministrator, form: Form) -> Response:
    new = accounts.NewUser.model_validate(form)
    return _users(
        call,
        accounts.add_user(call.server, call.caller.name, new),
        f"Send this link to {new.name}. It works once, within three days.",
    )


@router.post("/settings/users/{user}")
def change_user(call: AsAdministrator, user: str, form: Form) -> Response:
    accounts.change_user(call.server, call.caller.name, user, accounts.UserChange.model_validate(form))
    return go_to("/settings/users")


@router.post("/settings/users/{user}/invitation")
def invite_again(call: AsAdministrator, user: str) -> Response:
    return _users(
        call, accounts.invite(call.server, call.caller.name, user), f"With this link, {user} chooses a new password."
    )


@router.post("/settings/users/{user}/tokens")
def make_token_for_program(call: AsAdministrator, user: str) -> Response:
    token = accounts.add_token(call.server, call.caller, user, accounts.NewToken(days=365))
    return _users(call, token, f"This is the token of {user}, for a year. It is not shown again.")


@router.post("/settings/tokens/{token}/revoke")
def revoke_any_token(call: AsAdministrator, token: Id) -> Response:
    accounts.revoke_token(call.server, call.caller.name, None, token)
    return go_to("/settings/users")


@router.get("/settings/audit")
def audit_page(call: AsAdministrator, workspace: str = "", before: Id | None = None) -> Response:
    with call.server.database.reading() as connection:
        entries = audit.entries(connection, workspace.strip(), before, _AUDIT_ROWS)
        failing = connection.execute(
            select(outbox.c.subject, outbox.c.problem, outbox.c.due).where(outbox.c.problem != "").limit(20)
        )
        return page(
            call,
            "people/audit.html",
            entries=entries,
            chosen=workspace,
            has_more=len(entries) == _AUDIT_ROWS,
            failing=failing.all(),
        )
