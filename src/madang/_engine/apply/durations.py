"""How long changes took in earlier runs, and in this one."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from typing import Final

from madang._plans.model import Change

SLOW_SECONDS: Final = 0.5


class Durations:
    """Seconds by a digest of what changed and how: of one instance, of its block, or of its type."""

    def __init__(self, of_folder: Mapping[str, float], of_types: Mapping[str, float]) -> None:
        self.of_folder = dict(of_folder)
        self.of_types = dict(of_types)
        self._measured: list[tuple[Change, bool, float]] = []

    def estimate(self, change: Change, deletes: bool) -> float | None:
        if not (self.of_folder or self.of_types):
            return None
        instance, block, type_ = _keys(change, deletes)
        return self.of_folder.get(instance, self.of_folder.get(block, self.of_types.get(type_)))

    def record(self, change: Change, deletes: bool, seconds: float) -> None:
        self._measured.append((change, deletes, seconds))

    def learn(self) -> bool:
        """Take in what this run has measured. False if there is nothing worth keeping, as when all was quick."""
        measured, self._measured = self._measured, []
        if not self.of_folder and all(seconds < SLOW_SECONDS for *_, seconds in measured):
            return False
        blocks: dict[str, list[float]] = {}
        types: dict[str, list[float]] = {}
        for change, deletes, seconds in measured:
            instance, block, type_ = _keys(change, deletes)
            blocks.setdefault(block, []).append(seconds)
            types.setdefault(type_, []).append(seconds)
            if self.of_folder.pop(instance, None) is not None or seconds >= SLOW_SECONDS:
                self.of_folder[instance] = round(seconds, 3)
        for known, found in ((self.of_folder, blocks), (self.of_types, types)):
            for key, times in found.items():
                known.pop(key, None)  # The newest go last.
                known[key] = round(sorted(times)[(len(times) - 1) // 2], 3)
        return bool(measured)


def _keys(change: Change, deletes: bool) -> tuple[str, ...]:
    """Short digests, since a key in an address may be a secret. A collision only changes an order."""
    address, how = change.address.instance, "delete" if deletes else "create" if change.action.creates else "update"
    names = (
        address,
        f"{address.block}[*]",
        f"{change.provider.source.short} {address.resource.mode} {address.resource.type}",
    )
    return tuple(sha256(f"{how} {name}".encode(errors="replace")).hexdigest()[:8] for name in names)
