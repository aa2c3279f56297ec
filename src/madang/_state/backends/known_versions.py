"""Noticing that another run has written a state since this one read it."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from typing import Any

from madang._base.diagnostics import failure


class WriteConflict(Exception):
    """The store refused a conditional write, since it no longer has the version that was last read or written."""


class EntityTag:
    """The ETag on which a write depends, so that it fails if another has come in between."""

    def __init__(self) -> None:
        self._condition: dict[str, str] = {}
        self._refused: dict[str, str] | None = None
        self._is_supported = True

    def note(self, tag: str | None, *, exists: bool = True) -> None:
        # A weak tag never matches.
        found = {"If-Match": tag} if tag and not tag.startswith("W/") else {}
        self._condition = found if exists else {"If-None-Match": "*"}
        # Some stores and proxies refuse the very tag that they give out.
        self._is_supported &= self._condition != self._refused

    @property
    def headers(self) -> dict[str, str]:
        return self._condition if self._is_supported else {}

    def refused(self) -> WriteConflict:
        self._refused = self._condition
        return WriteConflict()


class KnownVersions:
    """The versions of one state that this run has read, or has tried to write."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._digests: set[bytes] = set()
        self._latest = b""

    def note_stored(self, data: bytes) -> None:
        self.note_sent(data)
        self._latest = data

    def note_sent(self, data: bytes) -> None:
        """Record a version before it is written, since a write that fails may have arrived all the same."""
        self._digests.add(hashlib.sha256(data).digest())

    def check(self, stored: bytes | None) -> None:
        """Raise if writing over `stored` would undo another run's work."""
        if not stored or hashlib.sha256(stored).digest() in self._digests:
            return
        # A server may lay the JSON out anew, or keep only the fields that it knows.
        if (version := lineage_and_serial(stored)) and version == lineage_and_serial(self._latest):
            return
        detail = (
            f"Another run has written {self._name} since this one read it, so this one does not write over it. "
            "Either this run's lock was broken, or one of the two took none."
        )
        raise failure("State changed by another run", detail)


def lineage_and_serial(data: bytes) -> tuple[Any, Any] | None:
    """Lineage and serial, which an encrypted state shows too."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        document = json.loads(data)
        return document["lineage"], document["serial"]
    return None
