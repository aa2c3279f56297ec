"""The longest way from each task to the end of an apply, which decides what starts first and tells the time left."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic
from typing import Final

from madang._base.records import replace
from madang._engine.apply.durations import Durations
from madang._engine.graph.ordering import sorted_by_need
from madang._engine.order.delete_order import ChangeStep
from madang._engine.walk.events import Event, Progress, Stage
from madang._plans.model import Action, Plan

_UNKNOWN_SECONDS: Final = 1.0


class Forecast:
    def __init__(
        self, needs: Mapping[Hashable, Collection[Hashable]], plan: Plan, durations: Durations | None, parallelism: int
    ) -> None:
        self._changes = {change.address: change for change in plan.changes if change.action is not Action.NO_OP}
        self._durations = durations
        self._parallelism = parallelism
        steps = [at for at in needs if isinstance(at, ChangeStep) and at.address in self._changes]
        known = {at: durations.estimate(self._changes[at.address], at.deletes) if durations else None for at in steps}
        self._seconds: dict[Hashable, float] = {
            at: _UNKNOWN_SECONDS if seconds is None else seconds for at, seconds in known.items()
        }
        self.tells_time = bool(steps) and None not in known.values()
        self.path: dict[Hashable, float] = dict.fromkeys(needs, 0.0)
        for vertex in reversed(sorted_by_need(needs)):
            length = self.path[vertex] = self.path[vertex] + self._seconds.get(vertex, 0.0)
            for other in needs[vertex]:
                self.path[other] = max(self.path[other], length)
        self._to_start = sorted(steps, key=self.path.__getitem__)
        self._started: set[ChangeStep] = set()
        self._running: dict[ChangeStep, float] = {}
        self._work_to_start = sum(self._seconds.values())

    @contextmanager
    def running(self, step: ChangeStep) -> Iterator[None]:
        """Follow a step. Only one that succeeds is remembered."""
        if step not in self._seconds:
            yield
            return
        self._started.add(step)
        self._running[step] = start = monotonic()
        self._work_to_start -= self._seconds[step]
        try:
            yield
        finally:
            del self._running[step]
        if self._durations:
            self._durations.record(self._changes[step.address], step.deletes, monotonic() - start)

    def with_time_left(self, event: Event) -> Event:
        if not isinstance(event, Progress):
            return event
        while self._to_start and self._to_start[-1] in self._started:
            self._to_start.pop()
        now = monotonic()
        spent = {at: min(now - start, self._seconds[at]) for at, start in self._running.items()}
        if event.stage in (Stage.FINISHED, Stage.FAILED):
            spent |= {at: self._seconds[at] for at in spent if at.address == event.address}
        work = self._work_to_start + sum(self._seconds[at] - seconds for at, seconds in spent.items())
        paths = [
            *(self.path[at] - seconds for at, seconds in spent.items()),
            *map(self.path.__getitem__, self._to_start[-1:]),
        ]
        return replace(event, seconds_left=max(0.0, work / self._parallelism, *paths))
