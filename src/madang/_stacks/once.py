"""Results that threads share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar, cast

_Result = TypeVar("_Result")


class Once:
    """Computes each key's result once, while other keys go ahead. A failure is not kept."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        if key not in self._results:
            with self._locks.setdefault(key, Lock()):
                if key not in self._results:
                    self._results[key] = compute()
        return cast(_Result, self._results[key])

    def forget(self, key: Hashable) -> None:
        self._results.pop(key, None)
