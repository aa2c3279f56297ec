"""Recording where a run's time goes: its phases, each call to a provider, and the critical path of each walk."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from inspect import iscoroutinefunction
from time import monotonic, time
from typing import Any, NamedTuple, cast

from madang._base.records import dataclass, field, replace
from madang._language.addresses import ObjectAddress, ProviderAddress
from madang._providers.protocol import CallContext, Provider


class Call(NamedTuple):
    """One call to a provider. Its times, like all here, are seconds since the operation began."""

    method: str
    provider: ProviderAddress
    address: ObjectAddress | None
    start: float
    end: float


class PathStep(NamedTuple):
    """A vertex of a critical path, from when it could have started to its end."""

    name: str
    start: float
    end: float
    queued: float  # how long of that it waited for a free slot


@dataclass(slots=True)
class TimedPhase:
    name: str
    start: float
    end: float = 0.0
    calls: list[Call] = field(default_factory=list)
    critical_path: list[PathStep] = field(default_factory=list)


class Timings:
    def __init__(self) -> None:
        self.epoch = time()
        self.phases: list[TimedPhase] = []
        self._began = monotonic()

    def now(self) -> float:
        return monotonic() - self._began

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.phases.append(phase := TimedPhase(name, self.now()))
        try:
            yield
        finally:
            phase.end = self.now()

    def timed(self, provider: Provider, provider_address: ProviderAddress, address: ObjectAddress | None) -> Provider:
        return cast(Provider, _TimedProvider(self, provider, provider_address, address))

    def follow_walk(self) -> WalkTimes:
        return WalkTimes(self)


class WalkTimes:
    """For each vertex of a walk, when it ran and which of its needs was the last to finish."""

    def __init__(self, timings: Timings) -> None:
        self._timings = timings
        self._began = timings.now()
        self._started: dict[Hashable, float] = {}
        self._ended: dict[Hashable, float] = {}
        self._after: dict[Hashable, Hashable] = {}

    def released(self, vertex: Hashable, by: Hashable) -> None:
        self._after[vertex] = by

    def started(self, vertex: Hashable) -> None:
        self._started[vertex] = self._timings.now()

    def ended(self, vertex: Hashable) -> None:
        self._ended[vertex] = self._timings.now()

    def finish(self) -> None:
        """Add the chain that led to the last vertex to the phase's critical path, less those that had no job."""
        steps, vertex = [], next(reversed(self._ended), None)
        while vertex is not None:
            before = self._after.get(vertex)
            ready = self._began if before is None else self._ended[before]
            if vertex in self._started:
                steps.append(PathStep(str(vertex), ready, self._ended[vertex], self._started[vertex] - ready))
            vertex = before
        self._timings.phases[-1].critical_path += reversed(steps)


@dataclass(frozen=True, slots=True)
class _TimedProvider:
    """Passes everything on to a provider, and records each call that is awaited."""

    timings: Timings
    inner: Provider
    provider_address: ProviderAddress
    address: ObjectAddress | None

    def with_context(self, context: CallContext) -> _TimedProvider:
        return replace(self, inner=self.inner.with_context(context))

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.inner, name)

        async def timed(*arguments: Any, **named: Any) -> Any:
            start = self.timings.now()
            try:
                return await found(*arguments, **named)
            finally:
                call = Call(name, self.provider_address, self.address, start, self.timings.now())
                self.timings.phases[-1].calls.append(call)

        return timed if iscoroutinefunction(found) else found
