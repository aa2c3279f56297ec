"""A backup: all rows of the database at one moment, in one file that SQLite and PostgreSQL can both be restored from.

The file is a line that names its format, and then pieces in MessagePack. Each is sealed with the server's key under its
number, so none can be changed, dropped or moved. The first has the database's version, and the last says that it is.
"""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any, Final

import msgpack
from sqlalchemy import JSON, Connection, MetaData, Table, func, insert, inspect, select, text, update

from madang._base.diagnostics import DiagnosticError, failure
from madang._install.os_errors import os_errors_as
from madang._server.core import audit
from madang._server.core.database import Database, upgrade
from madang._server.core.server import Server
from madang._server.core.tokens import DAY
from madang._server.runs.queue import stop_run
from madang._server.tables.catalogue import requests
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._workers.artifacts import pack, unpack
from madang._workers.keys import SharedKey

_FORMAT: Final = b"madang backup 1\n"
_VERSIONS: Final = "alembic_version"
_PIECE_BYTES: Final = 4 << 20


def _tables(connection: Connection) -> list[Table]:
    """As the database has them, which after a restore is as an earlier version made them. Parents come first."""
    (found := MetaData()).reflect(connection)
    for column in (column for table in found.tables.values() for column in table.c):
        if isinstance(column.type, JSON):
            column.type = JSON(none_as_null=True)
    return [table for table in found.sorted_tables if table.name != _VERSIONS]


def _pieces(connection: Connection) -> Iterator[Any]:
    yield {"version": connection.scalar(text(f"SELECT version_num FROM {_VERSIONS}"))}
    for table in _tables(connection):
        rows, size = [], 0
        for row in connection.execute(select(table).order_by(table.c.id).execution_options(yield_per=20)):
            rows.append(packed := pack(list(row)))
            if (size := size + len(packed)) > _PIECE_BYTES:
                yield {"table": table.name, "columns": list(map(str, table.c.keys())), "rows": rows}
                rows, size = [], 0
        yield {
            "table": table.name,
            "columns": list(map(str, table.c.keys())),
            "rows": rows,
            "last_id": _last_id(connection, table),
        }
    yield {"is_last": True}


def _last_id(connection: Connection, table: Table) -> int:
    """The highest that was ever given. Ids are in links, tokens and sealed data, so none may be given again."""
    is_sqlite = connection.dialect.name == "sqlite"
    query = (
        "SELECT seq FROM sqlite_sequence WHERE name = :table"
        if is_sqlite
        else "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))"
    )
    return int(connection.scalar(text(query), {"table": table.name}) or 0)


def write_backup(server: Server, path: Path) -> None:
    """The server may be running meanwhile."""
    draft, name = path.with_name(f".{path.name}.{os.getpid()}"), os.urandom(16)
    with os_errors_as("Cannot write the backup"), suppress(FileNotFoundError), open(path, "rb") as old:
        if old.read(len(_FORMAT) - 2) not in (b"", _FORMAT[:-2]):
            raise failure("Cannot write the backup", f"{path} exists, and is no backup.")
    with server.database.writing() as connection:
        audit.record(connection, "server", "backup.started")
    with os_errors_as("Cannot write the backup"), server.database.snapshot() as connection:
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(_FORMAT + pack(name))
                for number, piece in enumerate(_pieces(connection)):
                    file.write(pack(server.key.seal(zlib.compress(pack(piece), 1), _piece_name(name, number))))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _piece_name(backup: bytes, number: int) -> str:
    return f"Piece {number} of the backup {backup.hex()}"


def _read(file: IO[bytes], key: SharedKey) -> Iterator[Any]:
    if (line := file.readline(100)) != _FORMAT:
        is_later = line.startswith(_FORMAT[:-2])
        raise failure(
            "Not a backup",
            "A later version of madang has written it." if is_later else "madang has not written this file.",
        )
    sealed = msgpack.Unpacker(file, max_buffer_size=0)
    try:
        name = sealed.unpack()
        for number in count():
            piece = unpack(zlib.decompress(key.open(sealed.unpack(), _piece_name(name, number))))
            if piece.get("is_last"):
                return
            yield piece
    except (msgpack.UnpackException, ValueError, TypeError, AttributeError):
        raise _damaged() from None


def _damaged() -> DiagnosticError:
    return failure("Damaged backup", "It is cut short, or has been changed. Nothing was restored.")


def restore_backup(database: Database, key: SharedKey, path: Path) -> None:
    """Fill an empty database, in one transaction, and bring it up to this version."""
    with os_errors_as("Cannot read the backup"), open(path, "rb") as file, database.migrating() as connection:
        if inspect(connection).get_table_names():
            raise failure("Database is not empty", "A backup is restored only into a new database or data folder.")
        pieces = _read(file, key)
        upgrade(connection, next(pieces)["version"])
        tables = {table.name: table for table in _tables(connection)}
        for piece in pieces:
            table = tables[piece["table"]]
            if rows := [dict(zip(piece["columns"], unpack(row), strict=True)) for row in piece["rows"]]:
                connection.execute(insert(table), rows)
            if last := max(piece.get("last_id", 0), 0):
                _set_last_id(connection, table, max(last, connection.scalar(select(func.max(table.c.id))) or 0))
        upgrade(connection, "head")
        _hold_work_back(connection)
        audit.record(connection, "server", "backup.restored")


def _hold_work_back(connection: Connection) -> None:
    """Since the backup, its open runs may have been applied or discarded, and its requests extended."""
    now = time.time()
    for run_id in connection.scalars(select(runs.c.id).where(runs.c.ended.is_(None))).all():
        stop_run(connection, run_id, "restore")
    connection.execute(update(workspaces).where(workspaces.c.run_minutes > 0).values(scheduled_run_at=now))
    connection.execute(update(requests).where(requests.c.expires < now + DAY).values(expires=now + DAY, notice_due=now))


def _set_last_id(connection: Connection, table: Table, last: int) -> None:
    values = {"table": table.name, "last": last}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
    else:
        connection.execute(text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)
