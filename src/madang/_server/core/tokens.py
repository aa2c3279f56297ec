"""Tokens: for the API, for a browser's session, for an invitation and for a run. Only their digests are stored."""

from __future__ import annotations

import hashlib
import secrets
import time
from typing import Any, Final

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from madang._server.core.server import Server
from madang._server.tables.people import sign_in_attempts, tokens, users

API, SESSION, INVITATION, RUN = "api", "session", "invitation", "run"
DAY: Final = 86400
_FIND: Final = (
    select(tokens, users.c.name, users.c.is_administrator, users.c.is_disabled)
    .outerjoin(users)
    .where(tokens.c.digest == bindparam("digest"))
)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(connection: Connection, kind: str, seconds: float | None, **columns: Any) -> str:
    token, expires = f"madang_{secrets.token_hex(24)}", seconds and time.time() + seconds
    connection.execute(insert(tokens).values(digest=_digest(token), kind=kind, expires=expires, **columns))
    return token


def find(connection: Connection, token: str, *kinds: str) -> Row[Any] | None:
    """A token that is in force, with its user."""
    row = connection.execute(_FIND, {"digest": _digest(token)}).first()
    is_valid = row and row.kind in kinds and not row.is_disabled and (row.expires is None or row.expires > time.time())
    return row if is_valid else None


def forget_expired(server: Server) -> None:
    with server.database.writing() as connection:
        connection.execute(delete(tokens).where(tokens.c.expires < time.time()))
        connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.created < time.time() - DAY))
