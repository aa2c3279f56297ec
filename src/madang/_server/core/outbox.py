"""Signed calls to other systems. Each is stored with the change that it tells of, and repeated until it is taken."""

from __future__ import annotations

import hmac
import json
import time
import uuid
from collections.abc import Mapping
from typing import Any, Final

import httpx
from sqlalchemy import Connection, delete, insert, select, update

from madang._base.http import HttpClient, HttpError, Retries
from madang._server.core import audit
from madang._server.core.server import Server
from madang._server.tables.operating import outbox

_ATTEMPTS: Final = 15  # over about a day
_LONGEST_CALL: Final = 120


def enqueue(
    server: Server, connection: Connection, subject: str, url: str, secret: str, body: Mapping[str, Any]
) -> None:
    """`url` must be one that an administrator has set."""
    call = json.dumps([url, secret, uuid.uuid4().hex, json.dumps(body)])
    connection.execute(insert(outbox).values(subject=subject, sealed_call=server.seal(call, "outbox"), due=time.time()))


def send_due(server: Server) -> None:
    with server.database.reading() as connection:
        due = connection.execute(
            select(outbox).where(outbox.c.due <= time.time()).order_by(outbox.c.id).limit(20)
        ).all()
    for row in due:
        this = (outbox.c.id == row.id) & (outbox.c.attempts == row.attempts)
        with server.database.writing() as connection:
            claim = update(outbox).where(this).values(attempts=row.attempts + 1, due=time.time() + _LONGEST_CALL)
            if not connection.execute(claim).rowcount:
                continue
        problem = _call(server, *json.loads(server.unseal(row.sealed_call, "outbox")))
        with server.database.writing() as connection:
            if problem and row.attempts + 1 < _ATTEMPTS:
                again = time.time() + 1 + 5 * (2**row.attempts - 1)
                connection.execute(update(outbox).where(outbox.c.id == row.id).values(due=again, problem=problem))
            else:
                connection.execute(delete(outbox).where(outbox.c.id == row.id))
                audit.record(
                    connection,
                    "server",
                    "call.gave up" if problem else "call.sent",
                    "",
                    f"{row.subject} {problem}".strip(),
                )


def _call(server: Server, url: str, secret: str, delivery: str, body: str) -> str:
    """What went wrong, if anything did. It does not quote the address, which may hold a secret."""
    now = str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{now}.{body}".encode(), "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "Madang-Delivery": delivery, "Madang-Timestamp": now}
    headers |= {"Madang-Signature": f"sha256={signature}"} if secret else {}
    try:
        client = HttpClient(server.settings.environment, httpx.Timeout(10))
        # Only its status counts, so the answer's body is not read.
        response = client.send("POST", url, body=body.encode(), headers=headers, retries=Retries(0), receive=id)
    except HttpError as problem:
        return f"({problem})"
    return "" if response.is_success else f"(it answered {response.status_code})"
