"""Taking a webhook. It only notes what to look at, so it is quick, and a repeated one does no harm."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from sqlalchemy import Connection, insert, select, update

from madang._server.core.database import locked_row
from madang._server.core.errors import Invalid, NotSignedIn
from madang._server.core.server import Server
from madang._server.forges.connections import KINDS, webhook_secret, workspaces_of
from madang._server.forges.forge import Hint
from madang._server.tables.forges import forge_subjects, forges


def note_hint(connection: Connection, subject_id: int, **columns: Any) -> None:
    values = {"hints": forge_subjects.c.hints + 1, "due": time.time(), "attempts": 0, **columns}
    connection.execute(update(forge_subjects).where(forge_subjects.c.id == subject_id).values(values))


def take_webhook(server: Server, name: str, headers: Mapping[str, str], body: bytes) -> str:
    """Says what became of it, for the forge's page of deliveries."""
    with server.database.reading() as connection:
        forge = connection.execute(select(forges).where(forges.c.name == name)).first()
        if forge is None or not KINDS[forge.kind].is_genuine(webhook_secret(server, forge), headers, body):
            raise NotSignedIn("There is no forge of this name, or this is not signed with its secret.")
        if (hint := _hint(forge.kind, body)) is None:
            return "It is about neither a branch nor a pull request."
        if not any(hint.number or it.branch == hint.branch for it in workspaces_of(connection, forge, hint.repository)):
            return "No workspace has that repository and branch."
    subject = {"forge_id": forge.id, "repository": hint.repository, "number": hint.number, "branch": hint.branch}
    with server.database.writing() as connection:
        locked_row(connection, forges, forge.id)
        if known := connection.scalar(select(forge_subjects.c.id).filter_by(**subject)):
            note_hint(connection, known, **({} if hint.number else {"author": hint.author}))
        else:
            connection.execute(insert(forge_subjects).values(**subject, author=hint.author, due=time.time()))
    return "Noted."


def _hint(kind: str, body: bytes) -> Hint | None:
    try:
        # GitHub's default is to send it as a form.
        hint = KINDS[kind].hint_in(json.loads(parse_qs(body)[b"payload"][0] if body.startswith(b"payload=") else body))
        if hint is None or (
            re.fullmatch(r"(?!.*(^|/)\.\.?(/|$))[\w./-]{3,500}", hint.repository, re.ASCII)
            and hint.number in range(2**31)
            and (hint.branch + hint.author).isprintable()
        ):
            return hint
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise Invalid(f"This is no webhook of {kind}.")
