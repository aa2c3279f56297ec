"""A remote state's versions. The service keeps them, if anything does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, Protocol, runtime_checkable

from madang._state.cipher import Cipher
from madang._state.history.versions import StoredVersion, StoredVersions

_ONLY_CURRENT: Final = (
    "This backend gives only the current state, with the record of its last change. If you have an earlier one from "
    'the server or its backups, "madang state push -force" stores it. The local, s3, gcs and azurerm backends keep '
    "a history."
)


@runtime_checkable
class VersionedClient(Protocol):
    """A client whose service can keep versions."""

    def versions(self) -> StoredVersions: ...


class RemoteHistory:
    def __init__(self, client: object, get: Callable[[], bytes | None], cipher: Cipher) -> None:
        self.cipher = cipher
        self._client, self._get = client, get

    def versions(self) -> StoredVersions:
        found = self._client.versions() if isinstance(self._client, VersionedClient) else None
        if found and found.versions:
            return found
        data = self._get()
        return StoredVersions(
            [StoredVersion(lambda: data, is_current=True)], found.shortfall if found else _ONLY_CURRENT
        )

    def keep(self) -> None:
        """A service that keeps versions does so at each write."""
