"""One server process's settings, database and key."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Final

from sqlalchemy import Connection, insert, select

from madang._base.diagnostics import failure
from madang._install.os_errors import os_errors_as
from madang._server.core.database import Database, upgrade
from madang._server.core.settings import KEY_VARIABLE, ServerSettings
from madang._server.tables.operating import facts
from madang._workers.keys import SharedKey, create_key, parse_key

KEY_FILE: Final = "server.key"


def open_database(settings: ServerSettings) -> Database:
    with os_errors_as("Cannot use the data folder"):
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Database(settings.database, settings.data_dir)


def stored_key(settings: ServerSettings) -> SharedKey | None:
    if text := settings.environment.get(KEY_VARIABLE):
        return parse_key(text, KEY_VARIABLE)
    with os_errors_as("Cannot read the server's key"):
        file = settings.data_dir / KEY_FILE
        return parse_key(file.read_text(encoding="utf-8-sig", errors="replace"), str(file)) if file.exists() else None


class Server:
    """The key is the server's own. Workers have another, and so cannot read the database."""

    def __init__(self, settings: ServerSettings, say: Callable[[str], None], *, migrates: bool = True) -> None:
        self.settings, self.say = settings, say
        self.stopping = threading.Event()
        self.database = open_database(settings)
        with self.database.migrating() as connection:
            if migrates:
                upgrade(connection, "head")
            self.key = self._checked_key(connection)

    def _checked_key(self, connection: Connection) -> SharedKey:
        """The key that the database was written with. For a new database, one is made if there is none."""
        known, file = (
            connection.scalar(select(facts.c.value).where(facts.c.name == "key")),
            self.settings.data_dir / KEY_FILE,
        )
        if known is None and stored_key(self.settings) is None and create_key(file):
            self.say(f"Made the key {file}. Keep a copy: without it, states and secrets cannot be read.")
        if (key := stored_key(self.settings)) is None:
            raise failure("The server's key is missing", f"Put the key {known} in {file}, or in {KEY_VARIABLE}.")
        if known is None:
            connection.execute(insert(facts).values(name="key", value=key.id))
        elif known != key.id:
            raise failure("Wrong key", f"The database was written with the key {known}, and this is {key.id}.")
        return key

    def seal(self, text: str, purpose: str) -> bytes:
        """Encrypt a text. `purpose` names its owner too, so that it cannot be moved to another row."""
        return self.key.seal(text.encode(), purpose)

    def unseal(self, sealed: bytes | None, purpose: str) -> str:
        return self.key.open(sealed, purpose).decode() if sealed else ""

    def link(self, path: str) -> str:
        return self.settings.url + path
