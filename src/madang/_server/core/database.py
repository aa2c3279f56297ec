"""Connections to SQLite or PostgreSQL, and bringing their tables up to date."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Final

from sqlalchemy import URL, Connection, Row, Table, create_engine, event, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from madang._base.diagnostics import failure

SQLITE_FILE: Final = "madang.db"
_BUSY_SECONDS: Final = 60
_MIGRATION_LOCK: Final = 0x6D6164616E67  # "madang"


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        self.is_sqlite = url is None
        # SQLite's own wait for its one writer sleeps in steps, and so is neither quick nor fair.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        common: dict[str, Any] = {"hide_parameters": True, "pool_size": 10}
        if url is None:
            os.close(os.open(data_dir / SQLITE_FILE, os.O_RDWR | os.O_CREAT, 0o600))
            options = {"timeout": _BUSY_SECONDS, "isolation_level": None}
            address = URL.create("sqlite", database=str(data_dir / SQLITE_FILE))
            self.engine = create_engine(address, connect_args=options, max_overflow=-1, **common)
            event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            # No ping before each use: the chores soon meet a lost connection, and the pool then drops them all.
            self.engine = create_engine(_postgresql(url), max_overflow=10, **common)
        # With no transaction, a read takes two round trips fewer.
        self._reader = self.engine if self.is_sqlite else self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what has been committed by then. Open no second connection meanwhile."""
        with self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which an exception rolls back. Keep it short, and open no second one meanwhile.

        On PostgreSQL others write side by side, so take the row that a decision rests on with `locked_row`.
        """
        with self._one_writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection whose statements all see the same moment."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """The transaction in which one process at a time changes the tables."""
        try:
            with self.writing() as connection:
                if not self.is_sqlite:
                    connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
                yield connection
        except DBAPIError as problem:
            raise failure("Cannot open the database", str(problem.orig).strip()) from None


def upgrade(connection: Connection, version: str) -> None:
    """Run the migrations up to a version, or to "head"."""
    from alembic import command, config, util

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "madang._server:migrations")
    try:
        command.upgrade(settings, version)
    except util.CommandError:
        raise failure("Database is too new", "A later version of madang has written it. Run that one.") from None


def locked_row(connection: Connection, table: Table, id_: int) -> Row[Any] | None:
    """The row as it is now. Nobody else can take it until this transaction ends."""
    return connection.execute(select(table).where(table.c.id == id_).with_for_update(key_share=True)).first()


def _set_up_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _postgresql(url: str) -> URL:
    try:
        if (parsed := make_url(url)).get_backend_name() in ("postgres", "postgresql"):
            return parsed.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise failure("Invalid database", "Give a URL such as postgresql://USER@HOST/NAME, or none for SQLite.")
