"""State in a Cloud Storage object, locked by a second object. That one's generation is the lock's ID."""

from __future__ import annotations

import posixpath
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud.storage import Blob, Bucket

from madang._base.records import replace
from madang._state.backends.gcs.credentials import PATIENCE, encryption_key, storage_client, translating
from madang._state.backends.known_versions import WriteConflict
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import LockHeld
from madang._state.backends.remote import lock_lost, not_that_lock
from madang._state.backends.settings import BackendSettings

if TYPE_CHECKING:
    from madang._state.history.versions import StoredVersions

_STATE_SUFFIX = ".tfstate"
_LOCK_SUFFIX = ".tflock"
_ABSENT = 0  # as a generation to match
_ATTEMPTS = 3


class GcsStateClient:
    def __init__(self, bucket: Bucket, stem: str, given: BackendSettings) -> None:
        self.name = f"gs://{bucket.name}/{stem}{_STATE_SUFFIX}"
        self._bucket = bucket
        self._translating = partial(translating, given, self.name)
        # A Blob sticks to the generation that it last saw, so each request gets a new one.
        self._state = partial(Blob, stem + _STATE_SUFFIX, bucket, encryption_key=encryption_key(given))
        self._lock = partial(Blob, stem + _LOCK_SUFFIX, bucket)
        self._kms_key = given.text("kms_encryption_key") or None
        self._lock_id: str | None = None  # from the request on, because one that fails may still have taken the lock
        self._is_locked = False
        self._generation: int | None = None  # of the state as last read or written

    @property
    def guards_writes(self) -> bool:
        return self._is_locked

    def get(self) -> bytes | None:
        with self._translating():
            with suppress(NotFound):
                data = bytes((state := self._state()).download_as_bytes(**PATIENCE))
                self._generation = int(state.generation)
                return data
            # A missing bucket has the same status as a missing object, but it cannot be listed.
            list(self._bucket.list_blobs(prefix=self._state().name, max_results=1, **PATIENCE))
        self._generation = _ABSENT
        return None

    def put(self, data: bytes) -> None:
        with self._translating():
            # Known before the lock is checked, so that what a later holder writes is never replaced.
            generation = self._state_generation() if self._generation is None else self._generation
            self._check_lock()
            with suppress(PreconditionFailed):
                state = self._state(kms_key_name=self._kms_key)
                state.upload_from_string(data, "application/json", if_generation_match=generation, **PATIENCE)
                self._generation = int(state.generation)
                return
            self._check_lock()
        raise WriteConflict

    def versions(self) -> StoredVersions:
        from madang._state.backends.gcs.versions import versions_in

        return versions_in(self._bucket, self._state, self._translating)

    def delete(self) -> None:
        with self._translating(), suppress(NotFound):
            self._state().delete(**PATIENCE)
        self._generation = _ABSENT

    def lock(self, info: LockInfo) -> None:
        record = replace(info, path=f"gs://{self._bucket.name}/{self._lock().name}").encode()
        with self._translating():
            for _ in range(_ATTEMPTS):
                self._lock_id, lock = info.id, self._lock()
                with suppress(PreconditionFailed):
                    lock.upload_from_string(record, "application/json", if_generation_match=_ABSENT, **PATIENCE)
                    self._is_locked = True
                    return
                generation, holder = self._holder()
                if holder and holder.id == info.id:
                    self._is_locked = True
                    return  # The first answer was lost, and the retry met our own lock.
                self._lock_id = None
                if generation:
                    raise LockHeld(holder and replace(holder, id=str(generation)))
        raise LockHeld(None)

    def unlock(self) -> None:
        lock_id, self._lock_id = self._lock_id, None
        was_locked, self._is_locked = self._is_locked, False
        if lock_id:
            with self._translating():
                generation, holder = self._holder()
                if holder and holder.id == lock_id:
                    self._remove_lock(generation)
                elif was_locked:
                    raise lock_lost(self.name)

    def force_unlock(self, lock_id: str) -> None:
        with self._translating():
            generation, holder = self._holder()
            if not generation or str(generation) != lock_id:
                raise not_that_lock(self.name, holder and replace(holder, id=str(generation)))
            self._remove_lock(generation)

    def _state_generation(self) -> int:
        state = self._bucket.get_blob(self._state().name, **PATIENCE)
        return int(state.generation) if state else _ABSENT

    def _check_lock(self) -> None:
        if self._is_locked and not ((holder := self._holder()[1]) and holder.id == self._lock_id):
            raise lock_lost(self.name)

    def _holder(self) -> tuple[int, LockInfo | None]:
        lock = self._lock()
        with suppress(NotFound):
            holder = LockInfo.decode(lock.download_as_bytes(**PATIENCE))
            return int(lock.generation), holder
        return _ABSENT, None

    def _remove_lock(self, generation: int) -> None:
        with suppress(NotFound, PreconditionFailed):
            self._lock().delete(if_generation_match=generation, **PATIENCE)


class GcsService:
    def __init__(self, given: BackendSettings) -> None:
        self._given = given
        self._prefix = posixpath.normpath("/" + given.text("prefix")).strip("/")
        name = given.required("bucket").strip()
        with translating(given, f"gs://{name}"):
            self._bucket = storage_client(given).bucket(name)

    def client(self, workspace: str) -> GcsStateClient:
        return GcsStateClient(self._bucket, posixpath.join(self._prefix, workspace), self._given)

    def names(self) -> list[str]:
        prefix = posixpath.join(self._prefix, "")
        with translating(self._given, f"gs://{self._bucket.name}/{prefix}"):
            found = [item.name for item in self._bucket.list_blobs(prefix=prefix, delimiter="/", **PATIENCE)]
        return [name[len(prefix) : -len(_STATE_SUFFIX)] for name in found if name.endswith(_STATE_SUFFIX)]
