"""Users: inviting them, their passwords, and their tokens for the API."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Final
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from madang._server.core import audit, tokens
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Forbidden, Invalid, NotFound, TooMany
from madang._server.core.fields import Line, Model, UserName
from madang._server.core.rights import Caller
from madang._server.core.server import Server
from madang._server.tables import people
from madang._server.tables.people import sign_in_attempts, users

SESSION_SECONDS, INVITATION_SECONDS = 7 * tokens.DAY, 3 * tokens.DAY
MIN_PASSWORD, _MAX_PASSWORD = 12, 1000
_GUESS_SECONDS: Final = 15 * 60
# Failures in that time: of one name from one address, from one address, and of one name. The last is wide, since
# anyone can use it to keep a user out.
_GUESSES: Final = (5, 30, 100)
_HASHER: Final = PasswordHasher()
_HASHING: Final = threading.Semaphore(4)  # Each takes 64 MiB.


class NewUser(Model):
    name: UserName
    is_administrator: bool = False
    is_program: bool = Field(
        default=False, description="A program gets no invitation, and an administrator makes its tokens."
    )


class UserChange(Model):
    is_administrator: bool | None = None
    is_disabled: bool | None = None


class NewToken(Model):
    description: Line = ""
    days: Annotated[int, Field(ge=1, le=3650)] = 90


def user_named(connection: Connection, name: str) -> Row[Any]:
    if (row := connection.execute(select(users).where(users.c.name == name.strip().lower())).first()) is None:
        raise NotFound("There is no such user.")
    return row


def add_user(server: Server, actor: str, new: NewUser) -> str | None:
    """Gives the link of the invitation."""
    with server.database.writing() as connection:
        if connection.scalar(select(users.c.id).where(users.c.name == new.name)):
            raise Conflict(f'There is a user "{new.name}" already.')
        connection.execute(insert(users).values(name=new.name, is_administrator=new.is_administrator))
        audit.record(connection, actor, "user.added", "", new.name + ", an administrator" * new.is_administrator)
    return None if new.is_program else invite(server, actor, new.name)


def invite(server: Server, actor: str, name: str) -> str:
    """A link with which the user chooses a password, once. It replaces any earlier one."""
    with server.database.writing() as connection:
        user = user_named(connection, name)
        _hold(connection, user)
        _revoke(connection, user.id, tokens.INVITATION)
        audit.record(connection, actor, "user.invited", "", user.name)
        return server.link(
            f"/welcome/{tokens.issue(connection, tokens.INVITATION, INVITATION_SECONDS, user_id=user.id)}"
        )


def first_invitation(server: Server) -> str | None:
    """The link for the first administrator, for as long as nobody has a password."""
    with server.database.writing() as connection:
        if connection.scalar(select(users.c.id).where(users.c.password_digest.is_not(None)).limit(1)):
            return None
        if not connection.scalar(select(users.c.id).where(users.c.name == "admin")):
            connection.execute(insert(users).values(name="admin", is_administrator=True))
    return invite(server, "server", "admin")


def change_user(server: Server, actor: str, name: str, change: UserChange) -> None:
    if not (values := change.model_dump(exclude_none=True)):
        return
    with server.database.writing() as connection:
        is_in_charge = users.c.is_administrator & ~users.c.is_disabled & users.c.password_digest.is_not(None)
        connection.execute(select(users.c.id).where(is_in_charge).order_by(users.c.id).with_for_update(key_share=True))
        user = user_named(connection, name)
        connection.execute(update(users).where(users.c.id == user.id).values(values))
        if not connection.scalar(select(func.count()).where(is_in_charge)):
            raise Conflict("The server needs one administrator who can sign in.")
        if change.is_disabled:
            _revoke(connection, user.id, tokens.API, tokens.SESSION, tokens.INVITATION)
        audit.record(connection, actor, "user.changed", "", f"{user.name}: {values}")


def _revoke(connection: Connection, user_id: int, *kinds: str) -> None:
    connection.execute(delete(people.tokens).where(people.tokens.c.user_id == user_id, people.tokens.c.kind.in_(kinds)))


def _digest_of(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= _MAX_PASSWORD:
        raise Invalid(f"A password has from {MIN_PASSWORD} to {_MAX_PASSWORD} characters.")
    with _HASHING:
        return _HASHER.hash(normalize("NFKC", password))  # Keyboards differ in how they send an accent.


def _set_password(connection: Connection, user_id: int, name: str, digest: str) -> str:
    """Ends the user's sessions, and gives a new one."""
    connection.execute(update(users).where(users.c.id == user_id).values(password_digest=digest))
    connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.user_name == name))
    _revoke(connection, user_id, tokens.SESSION, tokens.INVITATION)
    audit.record(connection, name, "password.set")
    return tokens.issue(connection, tokens.SESSION, SESSION_SECONDS, user_id=user_id)


def invitation(server: Server, token: str) -> Row[Any]:
    with server.database.reading() as connection:
        if found := tokens.find(connection, token, tokens.INVITATION):
            return found
    raise NotFound("This link has been used, or has expired. Ask an administrator for another.")


def accept_invitation(server: Server, token: str, password: str) -> str:
    found = invitation(server, token)
    digest = _digest_of(password)
    with server.database.writing() as connection:
        user = locked_row(connection, users, found.user_id)
        if not connection.execute(delete(people.tokens).where(people.tokens.c.id == found.id)).rowcount:
            raise NotFound("This link has just been used.")
        if user and not user.password_digest:  # Any token so far was made by an administrator, who has seen it.
            _revoke(connection, user.id, tokens.API)
        return _set_password(connection, found.user_id, found.name, digest)


def change_password(server: Server, name: str, old: str, new: str, address: str) -> str:
    user = _checked(server, name, old, address)
    digest = _digest_of(new)
    with server.database.writing() as connection:
        _hold(connection, user)
        return _set_password(connection, user.id, user.name, digest)


def sign_in(server: Server, name: str, password: str, address: str) -> str:
    """Gives a session."""
    user = _checked(server, name, password, address)
    with server.database.writing() as connection:
        _hold(connection, user)
        audit.record(connection, user.name, "signed in", "", f"from {address}")
        return tokens.issue(connection, tokens.SESSION, SESSION_SECONDS, user_id=user.id)


def _hold(connection: Connection, user: Row[Any]) -> None:
    """Lock a user before giving them a token, which would otherwise escape a revocation that is under way."""
    now = locked_row(connection, users, user.id)
    if now is None or now.is_disabled:
        raise Conflict("The user is disabled.")
    if now.password_digest != user.password_digest:
        raise Forbidden("The password has just been changed. Try again.")


@cache
def _nobodys_digest() -> str:
    return _HASHER.hash("nobody")


def _checked(server: Server, name: str, password: str, address: str) -> Row[Any]:
    """The user, if the password is theirs. The answer and its time are the same whether or not the name exists."""
    name, column = name.strip().lower().replace("\0", "?")[:100], sign_in_attempts.c
    with server.database.writing() as connection:
        if not server.database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE sign_in_attempts")
        user = connection.execute(select(users).where(users.c.name == name)).first()
        # What was typed for a name may be a password.
        typed = name if user else server.key.digest(name.encode())
        same_name, same_address = column.user_name == typed, column.address == address
        for condition, most in zip((same_name & same_address, same_address, same_name), _GUESSES, strict=True):
            recent = select(func.count()).where(condition, column.created > time.time() - _GUESS_SECONDS)
            if (connection.scalar(recent) or 0) >= most:
                raise TooMany("Too many wrong passwords. Try again in 15 minutes.")
        # It is counted first, so that guesses made at once are too.
        connection.execute(insert(sign_in_attempts).values(user_name=typed, address=address))
    is_right, password = False, normalize("NFKC", password[: _MAX_PASSWORD + 1])
    with _HASHING, suppress(VerificationError):
        is_right = _HASHER.verify((user and user.password_digest) or _nobodys_digest(), password)
    with server.database.writing() as connection:
        if is_right and user and user.password_digest and not user.is_disabled:
            connection.execute(delete(sign_in_attempts).where(same_name, same_address))
            return user
        audit.record(connection, name if user else "unknown", "sign-in.failed", "", f"from {address}")
    raise Forbidden("The name or the password is wrong.")


def add_token(server: Server, caller: Caller, name: str, new: NewToken) -> str:
    """One that a token makes for its own user ends when that does, or a leaked one could renew itself for ever."""
    with server.database.writing() as connection:
        user, seconds = user_named(connection, name), float(new.days * tokens.DAY)
        _hold(connection, user)
        if user.name != caller.name and user.password_digest:
            raise Forbidden("A person makes their own tokens.")
        if maker := next((row for row in tokens_of(connection, user.name) if row.id == caller.token_id), None):
            seconds = min(seconds, maker.expires - time.time())
        audit.record(connection, caller.name, "token.made", "", f"for {user.name}: {new.description}")
        return tokens.issue(connection, tokens.API, seconds, user_id=user.id, description=new.description)


def tokens_of(connection: Connection, name: str | None) -> list[Row[Any]]:
    """A user's tokens for the API, or with None everyone's."""
    table = people.tokens
    query = select(table.c.id, table.c.created, table.c.expires, table.c.description, users.c.name).join(users)
    query = query.where(table.c.kind == tokens.API, table.c.expires > time.time()).order_by(table.c.id.desc())
    return list(connection.execute(query if name is None else query.where(users.c.name == name)))


def revoke_token(server: Server, actor: str, owner: str | None, token_id: int) -> None:
    with server.database.writing() as connection:
        if not (found := next((row for row in tokens_of(connection, owner) if row.id == token_id), None)):
            raise NotFound("There is no such token.")
        connection.execute(delete(people.tokens).where(people.tokens.c.id == token_id))
        audit.record(connection, actor, "token.revoked", "", f"of {found.name}: {found.description}")


def sign_out(server: Server, token_id: int) -> None:
    with server.database.writing() as connection:
        connection.execute(
            delete(people.tokens).where(people.tokens.c.id == token_id, people.tokens.c.kind == tokens.SESSION)
        )
