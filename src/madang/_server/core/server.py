"""One server process's settings, database and key."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Final

from sqlalchemy import insert, select

from madang._base.diagnostics import failure
from madang._server.core.database import Database
from madang._server.core.settings import KEY_VARIABLE, ServerSettings
from madang._server.tables.operating import facts
from madang._workers.keys import SharedKey, create_key, parse_key

KEY_FILE: Final = "server.key"


class Server:
    """The key is the server's own. Workers have another, and so cannot read the database."""

    def __init__(self, settings: ServerSettings, say: Callable[[str], None]) -> None:
        self.settings, self.say = settings, say
        self.stopping = threading.Event()
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database = Database(settings.database, settings.data_dir)
        except OSError as problem:
            raise failure("Cannot use the data folder", f"{problem.filename}: {problem.strerror}.") from None
        self.database.migrate()
        self.key = self._key(settings.data_dir / KEY_FILE)

    def _key(self, file: Path) -> SharedKey:
        with self.database.writing() as connection:
            if not self.database.is_sqlite:
                connection.exec_driver_sql("LOCK TABLE facts")
            known = connection.scalar(select(facts.c.value).where(facts.c.name == "key"))
            if text := self.settings.environment.get(KEY_VARIABLE):
                key = parse_key(text, KEY_VARIABLE)
            elif known and not file.exists():
                raise failure("The server's key is missing", f"Put the key {known} in {file}, or in {KEY_VARIABLE}.")
            else:
                if not file.exists() and create_key(file):
                    self.say(f"Made the key {file}. Keep a copy: without it, states and secrets cannot be read.")
                key = parse_key(file.read_text(encoding="utf-8-sig", errors="replace"), str(file))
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
