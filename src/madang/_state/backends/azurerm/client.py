"""State in an Azure blob, locked by a lease on that blob. The lease's ID is the lock's."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobLeaseClient, BlobProperties, ContainerClient, ContentSettings

from madang._state.backends.azurerm.credentials import AzureAccess, blob_encryption, error_code, translating
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import DEFAULT_WORKSPACE, LockHeld
from madang._state.backends.remote import lock_lost, not_that_lock
from madang._state.backends.settings import BackendSettings

if TYPE_CHECKING:
    from madang._state.history.versions import StoredVersions

_HOLDER_KEY = "terraformlockid"
_WORKSPACE_MARK = "env:"
_FOREVER = -1
_LEASE_ID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_NO_BLOB = "BlobNotFound"
_NOT_OUR_LEASE = (
    _NO_BLOB,
    "LeaseIdMismatchWithBlobOperation",
    "LeaseIdMismatchWithLeaseOperation",
    "LeaseNotPresentWithBlobOperation",
    "LeaseNotPresentWithLeaseOperation",
    "LeaseLost",
)


@contextmanager
def _tolerating(*codes: str) -> Iterator[None]:
    """Ignore the errors with these codes.

    By code, because a missing container has the same status as a missing blob.
    """
    try:
        yield
    except HttpResponseError as problem:
        if error_code(problem) not in codes:
            raise


class BlobStateClient:
    def __init__(self, container: ContainerClient, name: str, given: BackendSettings) -> None:
        self._container, self._blob = container, (blob := container.get_blob_client(name))
        self.name = f"https://{blob.primary_hostname}/{blob.container_name}/{blob.blob_name}"
        self._translating = partial(translating, given, self.name)
        self._writing = blob_encryption(given)
        self._reading: dict[str, Any] = {"cpk": self._writing.get("cpk")}
        self._takes_snapshots = self._needs_snapshot = given.switch("snapshot")
        self._lease: str | None = None  # from the request on, because one that fails may still have taken the lease
        self._is_locked = False

    @property
    def guards_writes(self) -> bool:
        return self._is_locked

    def get(self) -> bytes | None:
        with self._translating(), _tolerating(_NO_BLOB):
            return bytes(self._blob.download_blob(**self._reading).readall())
        return None

    def put(self, data: bytes) -> None:
        with self._translating(), _tolerating(*_NOT_OUR_LEASE):
            metadata = {}
            with _tolerating(_NO_BLOB):
                properties = self._blob.get_blob_properties(**self._reading)
                metadata = properties.metadata
                if self._needs_snapshot and properties.size:
                    self._blob.create_snapshot(lease=self._lease, **self._writing)
            # One snapshot for each command, of the state that it started from: an apply writes every few seconds.
            self._needs_snapshot = False
            kind = ContentSettings("application/json")
            lease = BlobLeaseClient(self._blob, self._lease) if self._lease else None
            self._blob.upload_blob(
                data,
                overwrite=True,
                metadata=metadata,
                content_settings=kind,
                lease=lease,
                validate_content=True,
                **self._writing,
            )
            return
        raise lock_lost(self.name)

    def versions(self) -> StoredVersions:
        from madang._state.backends.azurerm.versions import versions_in

        with self._translating():
            return versions_in(
                self._container, self._blob.blob_name, self._fetch, takes_snapshots=self._takes_snapshots
            )

    def _fetch(self, listed: BlobProperties) -> bytes | None:
        blob = self._container.get_blob_client(self._blob.blob_name, snapshot=listed.snapshot)
        version: dict[str, Any] = {} if listed.snapshot else {"version_id": listed.version_id}
        with self._translating(), _tolerating(_NO_BLOB):
            return bytes(blob.download_blob(**version, **self._reading).readall())
        return None

    def delete(self) -> None:
        with self._translating(), _tolerating(_NO_BLOB):
            self._blob.delete_blob(delete_snapshots="include", lease=self._lease)
        self._lease = None

    def lock(self, info: LockInfo) -> None:
        with self._translating():
            if self._metadata() is None:
                # Only a blob can be leased. Without `overwrite`, one that a rival has just made is left alone.
                with _tolerating("BlobAlreadyExists", "LeaseIdMissing"):
                    self._blob.upload_blob(b"", content_settings=ContentSettings("application/json"), **self._writing)
            self._lease = info.id
            with _tolerating("LeaseAlreadyPresent", "LeaseIsBreakingAndCannotBeAcquired"):
                # Asking again with the same ID succeeds, so this is safe to retry.
                BlobLeaseClient(self._blob, info.id).acquire(_FOREVER)
                self._name_holder(info.id, info)
                self._is_locked = True
                return
            self._lease = None
            raise LockHeld(self._holder())

    def unlock(self) -> None:
        lease, self._lease = self._lease, None
        was_locked, self._is_locked = self._is_locked, False
        if lease and not self._release(lease) and was_locked:
            raise lock_lost(self.name)

    def force_unlock(self, lock_id: str) -> None:
        if not (_LEASE_ID.fullmatch(lock_id) and self._release(lock_id)):
            with self._translating():
                raise not_that_lock(self.name, self._holder())

    def _release(self, lease: str) -> bool:
        """Release a lease, and say whether it was held."""
        was_held = False
        with self._translating(), _tolerating(*_NOT_OUR_LEASE):
            self._name_holder(lease, None)
            was_held = True
            BlobLeaseClient(self._blob, lease).release()
        return was_held

    def _metadata(self) -> dict[str, str] | None:
        with _tolerating(_NO_BLOB):
            return {
                name.lower(): text for name, text in self._blob.get_blob_properties(**self._reading).metadata.items()
            }
        return None

    def _holder(self) -> LockInfo | None:
        encoded = (self._metadata() or {}).get(_HOLDER_KEY, "")
        with suppress(ValueError):
            return LockInfo.decode(base64.b64decode(encoded))
        return None

    def _name_holder(self, lease: str, info: LockInfo | None) -> None:
        metadata = self._metadata() or {}
        metadata.pop(_HOLDER_KEY, None)
        if info:
            metadata[_HOLDER_KEY] = base64.b64encode(info.encode()).decode()
        self._blob.set_blob_metadata(metadata, lease=lease, **self._writing)


class AzureService:
    def __init__(self, given: BackendSettings) -> None:
        self._given = given
        self._key = given.required("key").strip()
        self._container = AzureAccess(given).container()

    def client(self, workspace: str) -> BlobStateClient:
        name = self._key if workspace == DEFAULT_WORKSPACE else f"{self._key}{_WORKSPACE_MARK}{workspace}"
        return BlobStateClient(self._container, name, self._given)

    def names(self) -> list[str]:
        container, prefix = self._container, self._key + _WORKSPACE_MARK
        with translating(self._given, f"https://{container.primary_hostname}/{container.container_name}"):
            found = [name.removeprefix(prefix) for name in container.list_blob_names(name_starts_with=prefix)]
        return [name for name in found if "/" not in name]
