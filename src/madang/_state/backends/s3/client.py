"""Workspaces and their states in a bucket."""

from __future__ import annotations

import hashlib
import posixpath
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure
from madang._base.records import replace
from madang._state.backends.known_versions import EntityTag, WriteConflict
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import DEFAULT_WORKSPACE, LockHeld
from madang._state.backends.remote import lock_lost, not_that_lock
from madang._state.backends.s3.bucket import Bucket
from madang._state.backends.s3.errors import accessing, code_of
from madang._state.backends.s3.locks import Lock, ObjectLock, TableLock, is_held, release, take
from madang._state.backends.s3.session import AwsSession
from madang._state.backends.s3.table import TableItem
from madang._state.backends.settings import BackendSettings

if TYPE_CHECKING:
    from madang._state.history.versions import StoredVersions

_DIGEST_PAUSES = (0.1, 0.4, 1.5, 3, 0)
# The last is from a store without conditional writes.
_CONDITION_REFUSED = ("PreconditionFailed", "NoSuchKey", "NotImplemented")
_RACED = "ConditionalRequestConflict"


class S3Service:
    def __init__(self, given: BackendSettings) -> None:
        self._given = given
        self._key = given.required("key")
        prefix = given.values.get("workspace_key_prefix")
        self._prefix: str = "env:" if prefix is None else prefix
        with accessing(f"s3://{given.required('bucket')}", "opened"):
            session = AwsSession(given)
            self._bucket = Bucket(session.client("s3"), given)
            self._dynamodb = session.client("dynamodb") if given.get("dynamodb_table") else None
            endpoint = session.endpoint("s3")
        self._at = f" at {endpoint.rstrip('/')}" if endpoint else ""

    def names(self) -> set[str]:
        prefix, keys = self._prefix and f"{self._prefix}/", []
        with accessing(f"s3://{self._bucket.name}{self._at}", "listed"):
            try:
                keys = self._bucket.keys(prefix)
            except ClientError as problem:
                # Policies that allow just one key are common, and that state is still read or refused by itself.
                if code_of(problem) != "AccessDenied":
                    raise
        return {name for name, _, rest in (key[len(prefix) :].partition("/") for key in keys) if rest == self._key}

    def client(self, workspace: str) -> S3Client:
        given, key = self._given, self._key
        if workspace != DEFAULT_WORKSPACE:
            key = posixpath.normpath(posixpath.join(self._prefix, workspace, key))
        path, digest = f"{self._bucket.name}/{key}", None
        # In the other engines' order, so that two runs never hold one each.
        locks: list[Lock] = []
        if given.switch("use_lockfile"):
            locks.append(ObjectLock(self._bucket, f"{key}.tflock", given.get("lock_tags")))
        if table := given.text("dynamodb_table"):
            locks.append(TableLock(TableItem(self._dynamodb, table, path, "Info")))
            digest = TableItem(self._dynamodb, table, f"{path}-md5", "Digest")
        return S3Client(f"s3://{path}{self._at}", self._bucket, key, given.get("state_tags"), locks, digest)


class S3Client:
    def __init__(
        self,
        name: str,
        bucket: Bucket,
        key: str,
        tags: dict[str, str] | None,
        locks: list[Lock],
        digest: TableItem | None,
    ) -> None:
        self.name = name
        self._bucket, self._key, self._tags = bucket, key, tags
        self._locks, self._digest = locks, digest
        self._lock_id: str | None = None
        self._tag = EntityTag()

    @property
    def guards_writes(self) -> bool:
        return bool(self._locks and self._lock_id)

    def get(self) -> bytes | None:
        for pause in _DIGEST_PAUSES:
            with accessing(self.name, "read"):
                data, tag = self._bucket.get_tagged(self._key)
                self._tag.note(tag, exists=data is not None)
                expected = self._digest.get() if self._digest else None
            if not expected or expected.lower() == _md5(data or b""):
                return data
            time.sleep(pause)
        remedy = f"set its Digest to {_md5(data)}" if data else "delete the item"
        detail = (
            f"{self.name} {'is not what was last written' if data else 'is missing'}, going by the item "
            f'"{self._bucket.name}/{self._key}-md5" in DynamoDB. Try again later. If the bucket is right, {remedy}.'
        )
        raise failure("State does not match its digest", detail)

    def put(self, data: bytes) -> None:
        with accessing(self.name, "written"):
            self._check_lock()
            # The two cannot change at once. After a crash between them, no digest is harmless; an old one blocks.
            if self._digest:
                self._digest.delete()
            self._put_if_unchanged(data)
        if self._digest:
            with suppress(DiagnosticError), accessing(self.name, "written"):
                self._digest.put(_md5(data))

    def versions(self) -> StoredVersions:
        from madang._state.backends.s3.versions import versions_in

        return versions_in(self._bucket, self._key, self.name)

    def delete(self) -> None:
        with accessing(self.name, "deleted"):
            if self._digest:
                self._digest.delete()
            self._bucket.delete(self._key)
        self._tag.note(None, exists=False)

    def lock(self, info: LockInfo) -> None:
        info = replace(info, path=f"{self._bucket.name}/{self._key}")
        for taken, lock in enumerate(self._locks):
            try:
                with accessing(self.name, "locked"):
                    take(lock, info)
            except BaseException as problem:
                # A request that failed may still have taken its lock.
                with suppress(DiagnosticError):
                    self._release(self._locks[: taken + (not isinstance(problem, LockHeld))], info.id)
                raise
        self._lock_id = info.id

    def unlock(self) -> None:
        lock_id, self._lock_id = self._lock_id, None
        if lock_id and not all(holder and holder.id == lock_id for holder in self._release(self._locks, lock_id)):
            raise lock_lost(self.name)

    def force_unlock(self, lock_id: str) -> None:
        holders = [holder for holder in self._release(self._locks, lock_id) if holder]
        if not any(holder.id == lock_id for holder in holders):
            raise not_that_lock(self.name, next(iter(holders), None))

    def _check_lock(self) -> None:
        if self._lock_id and not all(is_held(lock, self._lock_id) for lock in self._locks):
            raise lock_lost(self.name)

    def _put_if_unchanged(self, data: bytes) -> None:
        conditions = {name.replace("-", ""): tag for name, tag in self._tag.headers.items()}
        try:
            self._tag.note(self._bucket.put(self._key, data, self._tags, **conditions))
        except ClientError as problem:
            if not conditions or code_of(problem) not in (*_CONDITION_REFUSED, _RACED):
                raise
            self._check_lock()
            raise WriteConflict if code_of(problem) == _RACED else self._tag.refused() from None

    def _release(self, locks: list[Lock], lock_id: str) -> list[LockInfo | None]:
        holders, problems = [], Diagnostics()
        for lock in reversed(locks):
            with problems.collecting(), accessing(f"{self.name} (lock {lock_id})", "unlocked"):
                holders.append(release(lock, lock_id))
        problems.raise_errors()
        return holders


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
