"""The versions of a state that its store keeps, as bytes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from madang._state.cipher import Cipher


class StoredVersion(NamedTuple):
    fetch: Callable[[], bytes | None]  # None if it has gone since it was listed. Raises DiagnosticError.
    time: datetime | None = None  # when it was stored
    is_current: bool = False


class StoredVersions(NamedTuple):
    versions: Sequence[StoredVersion]  # newest first
    shortfall: str = ""  # sentences that say why earlier versions are not kept, or cannot be seen


class StateHistory(Protocol):
    """Where one state's versions are kept."""

    @property
    def cipher(self) -> Cipher: ...

    def versions(self) -> StoredVersions: ...

    def keep(self) -> None:
        """See that the state, as it is stored now, stays among the versions. Raises DiagnosticError."""
