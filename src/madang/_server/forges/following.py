"""The chore that looks at each branch and pull request that a webhook has named, and tries again if the forge fails."""

from __future__ import annotations

import time
from typing import Any, Final

from sqlalchemy import Row, case, select, update

from madang._server.core.background import describe
from madang._server.core.server import Server
from madang._server.forges.connections import open_forge
from madang._server.forges.pull_requests import follow_pull_request
from madang._server.forges.pushes import follow_branch
from madang._server.forges.reporting import report
from madang._server.tables.forges import forge_subjects, forges

_LEASE_SECONDS: Final = 120
_ATTEMPTS: Final = 15  # over about nine hours


def follow_forges(server: Server) -> None:
    column = forge_subjects.c
    with server.database.reading() as connection:
        due = connection.scalars(
            select(column.id).where(column.due <= time.time(), column.lease < time.time()).order_by(column.due)
        ).all()
    for id_ in due:
        with server.database.writing() as connection:
            claim = update(forge_subjects).where(
                column.id == id_, column.lease < time.time(), column.due <= time.time()
            )
            subject = connection.execute(
                claim.values(lease=time.time() + _LEASE_SECONDS).returning(forge_subjects)
            ).first()
            forge = subject and connection.execute(select(forges).where(forges.c.id == subject.forge_id)).one()
        if subject is not None and forge is not None:
            values = _look_at(server, forge, subject)
            # A webhook that came meanwhile keeps it due.
            values["due"] = case((column.hints != subject.hints, column.due), else_=values["due"])
            with server.database.writing() as connection:
                connection.execute(update(forge_subjects).where(column.id == id_).values(lease=0, **values))


def _look_at(server: Server, forge_row: Row[Any], subject: Row[Any]) -> dict[str, Any]:
    """Gives the subject's new columns."""
    try:
        forge = open_forge(server, forge_row, subject.repository)
        if subject.hints != subject.seen_hints:
            (follow_pull_request if subject.number else follow_branch)(server, forge_row, forge, subject)
        is_done = not subject.number or report(server, forge, subject.id)
    except Exception as problem:
        again = time.time() + 2**subject.attempts if subject.attempts < _ATTEMPTS else None
        return {"due": again, "attempts": subject.attempts + 1, "problem": describe(problem).replace("\0", "")[:500]}
    return {"due": None if is_done else time.time() + 1, "attempts": 0, "problem": "", "seen_hints": subject.hints}
