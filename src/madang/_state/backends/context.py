"""What a backend is opened with, besides its settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from madang._base.records import dataclass, field
from madang._language.values.redaction import Redactor
from madang._state.cipher import PLAIN, Cipher


@dataclass(frozen=True, slots=True)
class StatePaths:
    """The -state, -state-out and -backup flags, which only the local backend has."""

    state: str | None = None
    state_out: str | None = None
    backup: str | None = None


@dataclass(frozen=True, slots=True)
class BackendContext:
    folder: Path  # relative paths in settings start here
    data_dir: Path
    environment: Mapping[str, str] = field(repr=False)
    cipher: Cipher = PLAIN
    paths: StatePaths = StatePaths()
    redactor: Redactor = field(default_factory=Redactor)
    is_own: bool = True  # False for a state that terraform_remote_state names
    # From a host and the block's token, if it has one, to the address of the API and its Authorization header.
    find_cloud_api: Callable[[str, str], tuple[str, str | None]] | None = None
