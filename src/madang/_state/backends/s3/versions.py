"""The versions that a bucket keeps of a state."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Final

from botocore.exceptions import ClientError

from madang._state.backends.s3.bucket import Bucket
from madang._state.backends.s3.errors import accessing, code_of
from madang._state.history.versions import StoredVersion, StoredVersions

_UNVERSIONED: Final = "null"  # the id of what is written while versioning is off or suspended
_TURN_ON: Final = "so each write replaces the one before. Turn on the bucket's versioning to keep a history."
_NO_LISTING: Final = {
    "AccessDenied": "Versions may not be listed. That takes s3:ListBucketVersions and s3:GetObjectVersion.",
    "NotImplemented": "This server does not keep versions, so only the current state is known.",
}


def versions_in(bucket: Bucket, key: str, name: str) -> StoredVersions:
    with accessing(name, "listed"):
        try:
            listed = list(bucket.versions(key))
        except ClientError as problem:
            if code_of(problem) not in _NO_LISTING:
                raise
            return StoredVersions([], _NO_LISTING[code_of(problem)])
        is_versioned = bool(listed) and listed[0].get("VersionId", _UNVERSIONED) != _UNVERSIONED
        shortfall = "" if is_versioned else _shortfall(bucket, has_state=bool(listed))
    versions = []
    for item in listed:
        is_latest = item is listed[0] and item["IsLatest"]  # SeaweedFS says so of an old unversioned one too.
        fetch = partial(_fetch, bucket, key, name, item.get("VersionId", _UNVERSIONED), is_latest=is_latest)
        versions.append(StoredVersion(fetch, item["LastModified"], is_latest))
    return StoredVersions(versions, shortfall)


def _shortfall(bucket: Bucket, *, has_state: bool) -> str:
    with suppress(ClientError):  # Few policies allow s3:GetBucketVersioning.
        return "" if bucket.is_versioned() else f"Versioning is off in the bucket {bucket.name}, {_TURN_ON}"
    return f"Versioning was off in the bucket {bucket.name} at the last write, {_TURN_ON}" if has_state else ""


def _fetch(bucket: Bucket, key: str, name: str, version: str, *, is_latest: bool) -> bytes | None:
    with accessing(name, "read"):
        # To ask for a version by its id takes a permission that a bucket without versions does not call for.
        return bucket.get(key) if is_latest and version == _UNVERSIONED else bucket.get_version(key, version)
