"""`Workers`, which sends a stack's runs to other machines."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from madang._base.diagnostics import Diagnostics
from madang._library.arguments import FilePath, text_of, texts
from madang._library.folder_client import raising
from madang._workers import settings


class Workers:
    """Where a `Stack` runs its units. The arguments are those of `madang run --temporal`.

    `pools` maps patterns of units' names to pools, and `pool` takes the rest. `env` has the names of the stack's
    variables that the workers get.
    """

    def __init__(
        self,
        temporal: str | None = None,
        *,
        pool: str = settings.DEFAULT_POOL,
        pools: Mapping[str, str] | None = None,
        artifacts: FilePath | None = None,
        key_file: FilePath | None = None,
        env: Iterable[str] = (),
        send: Iterable[str] = (),
        omit: Iterable[str] = (),
        parallelism: int | None = None,
        worker_timeout: float = settings.DEFAULT_WORKER_TIMEOUT,
        keep_days: int = settings.DEFAULT_KEEP_DAYS,
    ) -> None:
        with raising(Diagnostics()):
            store = None if artifacts is None else texts(artifacts)[0]
            cluster = settings.Cluster(
                address=None if temporal is None else text_of(temporal, "The address of Temporal"),
                artifacts=store if store is None or "://" in store else str(Path(store).absolute()),
                key_file=None if key_file is None else Path(key_file).absolute(),
            )
            named = [*(pools or {}).items(), ("", pool)]
            self._settings = settings.WorkersSettings(
                cluster=cluster,
                pools=[(text_of(pattern, "A pattern"), text_of(name, "A pool")) for pattern, name in named],
                environment=texts(env),
                send=texts(send),
                omit=texts(omit),
                parallelism=parallelism,
                worker_timeout=worker_timeout,
                keep_days=keep_days,
            )
