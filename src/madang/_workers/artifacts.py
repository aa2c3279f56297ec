"""What is too large or too secret for Temporal: sources, plans, outputs and logs.

Each lies in a folder that is named after the day on which it expires. Sources, plans and outputs are named by their
digests. What a step writes as it goes is named after the step, so that others can find it while the step runs.
"""

from __future__ import annotations

import re
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Final

import msgpack

from madang._base.diagnostics import DiagnosticError, failure
from madang._workers.keys import SharedKey
from madang._workers.stores import Store

_FOLDER: Final = "expires-{:%Y-%m-%d}"
_OURS: Final = re.compile(r"expires-\d{4}-\d\d-\d\d")


def pack(content: Any) -> bytes:
    # A file's name, or what a program printed, need not be UTF-8.
    return bytes(msgpack.packb(content, unicode_errors="surrogateescape"))


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, unicode_errors="surrogateescape")


def folder_for(expiry: float) -> str:
    return _FOLDER.format(datetime.fromtimestamp(expiry, UTC))


def delete_expired(store: Store, now: float) -> None:
    for folder in store.folders():
        if _OURS.fullmatch(folder) and folder < folder_for(now):
            store.delete_folder(folder)


class Artifacts:
    """The artifacts that expire on one day, as plain data. Nothing is returned that the key has not signed."""

    def __init__(self, store: Store, key: SharedKey, expiry: float) -> None:
        self.store = store
        self._key = key
        self._folder = folder_for(expiry)

    def put(self, content: Any) -> str:
        """Store it under its digest, and give that."""
        digest = self._key.digest(data := pack(content))
        self._write(f"objects/{digest}", data)
        return digest

    def get(self, digest: str, cache: Store | None = None) -> Any:
        """What has this digest. `cache` keeps a copy, which is as encrypted as the store's."""
        name = f"{self._folder}/objects/{digest}"
        with suppress(DiagnosticError):
            if cache and (cached := cache.read(name)):
                return self._opened(cached, name)
        if (sealed := self.store.read(name)) is None:
            detail = f"{self.store} has no {name}. It has expired, or the client and the workers use different stores."
            raise failure("Artifact not found", detail)
        content = self._opened(sealed, name)
        if cache:
            cache.write(name, sealed)
        return content

    def write(self, name: str, content: Any) -> None:
        self._write(name, pack(content))

    def read(self, name: str) -> Any:
        """What was written under this name, or None."""
        sealed = self.store.read(name := f"{self._folder}/{name}")
        return None if sealed is None else self._opened(sealed, name)

    def _write(self, name: str, data: bytes) -> None:
        name = f"{self._folder}/{name}"
        self.store.write(name, self._key.seal(zlib.compress(data, 1), name))

    def _opened(self, sealed: bytes, name: str) -> Any:
        return unpack(zlib.decompress(self._key.open(sealed, name)))
