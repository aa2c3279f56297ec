"""What a user says about a run on workers. It is cheap to import, and does not need Temporal's SDK."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from madang._base.diagnostics import failure
from madang._stacks.globs import matcher

DEFAULT_POOL: Final = "default"
DEFAULT_KEEP_DAYS, DEFAULT_WORKER_TIMEOUT = 14, 30
# Temporal lets a workflow have 2,000 activities at once, and a payload 2 MB.
MAX_PARALLELISM, MAX_UNITS = 1000, 10_000
DEFAULT_PARALLELISM: Final = 200
_MAX_KEEP_DAYS, _MIN_WORKER_TIMEOUT = 3650, 2


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """What clients and workers must agree on."""

    address: str | None = None  # of Temporal
    artifacts: str | None = None
    key_file: Path | None = None


@dataclass(frozen=True, kw_only=True)
class WorkersSettings:
    cluster: Cluster
    pools: Sequence[tuple[str, str]] = ()  # patterns of units' names, each with its pool
    environment: Sequence[str] = field(default=(), repr=False)  # as --env takes them
    send: Sequence[str] = ()
    omit: Sequence[str] = ()
    needs_approval: bool = False
    parallelism: int | None = None
    worker_timeout: float = DEFAULT_WORKER_TIMEOUT
    keep_days: int = DEFAULT_KEEP_DAYS

    def __post_init__(self) -> None:
        if self.parallelism is not None and not 1 <= self.parallelism <= MAX_PARALLELISM:
            raise failure("Invalid parallelism", f"From 1 to {MAX_PARALLELISM} units can be with the workers at once.")
        if not self.worker_timeout >= _MIN_WORKER_TIMEOUT:
            raise failure("Invalid worker timeout", f"It is at least {_MIN_WORKER_TIMEOUT} seconds.")
        if not 1 <= self.keep_days <= _MAX_KEEP_DAYS:
            raise failure("Invalid number of days", f"Artifacts are kept for 1 to {_MAX_KEEP_DAYS} days.")
        for pattern, pool in self.pools:
            checked_pool(pool)
            unit_matcher(pattern)


def with_variables(settings: WorkersSettings, environment: Mapping[str, str]) -> WorkersSettings:
    """The settings, with the store and the key that the environment names where they have none."""
    cluster, key_file = settings.cluster, environment.get("MADANG_KEY_FILE")
    artifacts = cluster.artifacts or environment.get("MADANG_ARTIFACTS") or None
    key = cluster.key_file or (Path(key_file) if key_file else None)
    return replace(settings, cluster=replace(cluster, artifacts=artifacts, key_file=key))


def checked_pool(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise failure(
            "Invalid pool", f'"{name}" is no name of a pool. One has up to 64 letters, digits, ".", "_" and "-".'
        )
    return name


def unit_matcher(pattern: str) -> Callable[[str], bool]:
    """Tests a unit's name. gpu/** covers the unit gpu too, and a root's pattern covers its workspaces."""
    try:
        test = matcher(pattern.removeprefix("./").rstrip("/") or ".")
    except ValueError as problem:
        raise failure("Invalid pool", f'The pattern "{pattern}" is not valid: {problem}.') from None
    return lambda name: any(test(it) or test(f"{it}/") for it in (name, name.rpartition("@")[0] or name))
