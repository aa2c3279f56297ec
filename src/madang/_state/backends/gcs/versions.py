"""The generations that a bucket keeps of a state."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud.storage import Blob, Bucket

from madang._state.backends.gcs.credentials import PATIENCE
from madang._state.history.versions import StoredVersion, StoredVersions


def versions_in(
    bucket: Bucket, blob: Callable[..., Blob], translating: Callable[[], AbstractContextManager[None]]
) -> StoredVersions:
    """`blob` makes a handle for the state's object, with its key."""

    def fetch(generation: int) -> bytes | None:
        with translating(), suppress(NotFound):
            return bytes(blob(generation=generation).download_as_bytes(**PATIENCE))
        return None

    name = blob().name
    with translating():
        listed = [item for item in bucket.list_blobs(prefix=name, versions=True, **PATIENCE) if item.name == name]
        shortfall = _shortfall(bucket, len(listed))
    # Generations are not promised to rise. Only the live one has no time of deletion.
    listed.sort(key=lambda item: (item.time_deleted is None, item.time_created, item.generation), reverse=True)
    versions = [StoredVersion(partial(fetch, it.generation), it.time_created, it.time_deleted is None) for it in listed]
    return StoredVersions(versions, shortfall)


def _shortfall(bucket: Bucket, count: int) -> str:
    try:
        bucket.reload(**PATIENCE)
    except Forbidden:  # The roles for objects lack storage.buckets.get.
        return f"The bucket {bucket.name} has no earlier version. Its Object Versioning may be off." * (count == 1)
    if bucket.versioning_enabled:
        return ""
    return (
        f"Versioning is off in the bucket {bucket.name}, so each write replaces the one before. "
        "Turn on the bucket's Object Versioning to keep a history."
    )
