"""What the server is told when it starts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Final

from madang._base.records import dataclass, field
from madang._workers.settings import DEFAULT_WORKER_TIMEOUT, Cluster

KEY_VARIABLE, DATABASE_VARIABLE = "MADANG_SERVER_KEY", "MADANG_DATABASE"
DEFAULT_RATE: Final = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerSettings:
    data_dir: Path
    environment: Mapping[str, str] = field(repr=False)
    database: str | None = field(default=None, repr=False)  # a PostgreSQL URL; None for SQLite in the data folder
    url: str = ""  # by which users and runs reach it, with no slash at its end
    workers: Cluster | None = None  # None if runs are child processes
    worker_timeout: float = DEFAULT_WORKER_TIMEOUT
    slots: int = 4  # runs at once, for each server process
    rate: int = DEFAULT_RATE  # requests a second, for each caller
