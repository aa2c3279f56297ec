"""Which unit may start. It does no I/O and reads no clock, so a local run and a run on workers share it."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Hashable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class UnitQueue(Generic[K]):
    """The units of a run, given in an order in which each follows those that it needs.

    A unit is ready once all of those have finished. One that is taken and never finished holds its dependents back.
    """

    def __init__(self, needs: Mapping[K, Collection[K]], *, ignore_errors: bool, fail_fast: bool) -> None:
        self._needs = needs
        self._ignore_errors, self._fail_fast = ignore_errors, fail_fast
        self._needed_by: dict[K, list[K]] = {unit: [] for unit in needs}
        for unit, others in needs.items():
            for other in others:
                self._needed_by[other].append(unit)
        self._waiting = {unit: len(others) for unit, others in needs.items()}
        self._stopped: set[K] = set()
        self._failures: list[K] = []
        self.ready = deque(unit for unit, count in self._waiting.items() if not count)

    def blocker_of(self, unit: K) -> K | None:
        """The unit whose failure keeps this ready one from running."""
        stopped = [] if self._ignore_errors else [other for other in self._needs[unit] if other in self._stopped]
        return next(iter([*stopped, *self._failures[: self._fail_fast]]), None)

    def finish(self, unit: K, *, has_failed: bool = False, is_skipped: bool = False) -> None:
        if has_failed or is_skipped:
            self._stopped.add(unit)
        if has_failed:
            self._failures.append(unit)
        for other in self._needed_by[unit]:
            self._waiting[other] -= 1
            if not self._waiting[other]:
                self.ready.append(other)
