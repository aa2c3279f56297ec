"""The versions and snapshots that a storage account keeps of a state."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Final

from azure.storage.blob import BlobProperties, ContainerClient

from madang._state.history.versions import StoredVersion, StoredVersions

_OFF: Final = (
    "Blob versioning is off in this storage account, so each write replaces the one before. "
    "Turn it on, or set snapshot = true in the backend block, to keep a history."
)


def versions_in(
    container: ContainerClient, name: str, fetch: Callable[[BlobProperties], bytes | None], *, takes_snapshots: bool
) -> StoredVersions:
    blobs = container.list_blobs(name_starts_with=name, include=["versions", "snapshots"])
    # Version ids and snapshots are both times, in one format.
    listed = sorted(
        (item for item in blobs if item.name == name),
        key=lambda item: (_is_current(item), item.snapshot or item.version_id or ""),
        reverse=True,
    )
    versions = []
    # Taking and releasing the lock each set metadata, which makes a version of the same content.
    for _, group in groupby((item for item in listed if item.size), key=_content):
        same = list(group)
        versions.append(StoredVersion(partial(fetch, same[0]), same[-1].last_modified, _is_current(same[0])))
    is_off = bool(listed) and _is_current(listed[0]) and not listed[0].version_id
    return StoredVersions(versions, _OFF if is_off and not takes_snapshots else "")


def _is_current(item: BlobProperties) -> bool:
    return not item.snapshot and bool(item.is_current_version or not item.version_id)


def _content(item: BlobProperties) -> object:
    """What is equal only for equal content. A blob that was uploaded in blocks may have no digest."""
    return bytes(item.content_settings.content_md5 or b"") or id(item)
