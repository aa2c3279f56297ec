"""How stored bytes are protected. State, journals and saved plans all pass through one of these."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, Protocol


class Cipher(Protocol):
    def seal(self, data: bytes, visible: Mapping[str, Any] | None = None) -> bytes:
        """Adds no line break. `visible` are fields that an envelope shows in the clear."""

    def unseal(self, data: bytes, name: str) -> bytes:
        """Raises DiagnosticError, in which `name` says what was being read."""


class _Plain:
    def seal(self, data: bytes, visible: Mapping[str, Any] | None = None) -> bytes:
        return data

    def unseal(self, data: bytes, name: str) -> bytes:
        return data


PLAIN: Final[Cipher] = _Plain()
