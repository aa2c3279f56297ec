"""A run's files and its log, which lie sealed in the database."""

from __future__ import annotations

import zlib
from typing import Any, Final

from sqlalchemy import Connection, delete, insert, select, update

from madang._server.core.server import Server
from madang._server.tables.runs import run_files, run_logs, runs
from madang._workers.artifacts import pack, unpack

MAX_LOG: Final = 32 << 20  # characters
_PARTS_AT_ONCE: Final = 200
_CUT: Final = "\nThe log is too long, and ends here. The run goes on.\n"


def sealed_file(server: Server, run_id: int, name: str, content: Any) -> dict[str, Any]:
    """A row for `store_files`. A large file takes a while, so make it outside the transaction."""
    sealed = server.key.seal(zlib.compress(pack(content), 1), f"run {run_id} {name}")
    return {"run_id": run_id, "name": name, "sealed_content": sealed}


def store_files(connection: Connection, *rows: dict[str, Any]) -> None:
    for row in rows:
        connection.execute(
            delete(run_files).where(run_files.c.run_id == row["run_id"], run_files.c.name == row["name"])
        )
        connection.execute(insert(run_files), row)


def read_file(server: Server, connection: Connection, run_id: int, name: str) -> Any:
    """None if the run has no such file."""
    query = select(run_files.c.sealed_content).where(run_files.c.run_id == run_id, run_files.c.name == name)
    sealed = connection.scalar(query)
    return unpack(zlib.decompress(server.key.open(sealed, f"run {run_id} {name}"))) if sealed else None


def plan_markdown(server: Server, connection: Connection, run_id: int) -> str:
    """The run's plan for a pull request's comment. Empty if it has none; `runs.problem` then says why."""
    return str(read_file(server, connection, run_id, "markdown") or "")


def append_log(server: Server, connection: Connection, run_id: int, text: str) -> None:
    """The run's row must be locked."""
    size = connection.scalar(select(runs.c.log_size).where(runs.c.id == run_id)) if text else None
    if size is not None and size < MAX_LOG:
        text = text if size + len(text) < MAX_LOG else text[: MAX_LOG - size] + _CUT
        end = size + len(text)
        sealed = server.key.seal(text.encode(errors="replace"), f"log {run_id} {end}")
        connection.execute(insert(run_logs).values(run_id=run_id, end_offset=end, sealed_text=sealed))
        connection.execute(update(runs).where(runs.c.id == run_id).values(log_size=end))


def read_log(server: Server, connection: Connection, run_id: int, offset: int, limit: int) -> str:
    """Up to `limit` characters from this offset on."""
    query = select(run_logs).where(run_logs.c.run_id == run_id).order_by(run_logs.c.end_offset).limit(_PARTS_AT_ONCE)
    pieces, at = [], offset
    while at < offset + limit and (rows := connection.execute(query.where(run_logs.c.end_offset > at)).all()):
        for row in rows:
            if at < offset + limit:
                pieces.append(server.unseal(row.sealed_text, f"log {run_id} {row.end_offset}")[at - row.end_offset :])
                at = row.end_offset
    return "".join(pieces)[:limit]
