"""Choosing which creates each snapshot of an apply announces as pending.

A create starts only once the backend holds a snapshot that announces it. One write for each would slow quick creates
down, so while they finish quickly a snapshot also announces those that come next. If the journal is then lost, they
are reported although they never started; so slow creates, and small applies, are not announced ahead.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from time import gmtime, monotonic, strftime
from typing import Final, TypeAlias

from madang._language.addresses import ObjectAddress
from madang._state.model import PendingCreate

Label: TypeAlias = tuple[str, str] | None

_CREATES_BEFORE_LOOKING_AHEAD: Final = 10
_AHEAD_FOR_EACH_QUICK_CREATE: Final = 3
# A create is quick if it takes less than this, or than so many writes of the state.
_QUICK_SECONDS: Final = 1.0
_QUICK_WRITES: Final = 8


def timestamp() -> str:
    return strftime("%Y-%m-%d %H:%M:%S UTC", gmtime())


class Announcer:
    """Follows each create: planned, ready, starting, asked of its provider, and ended."""

    def __init__(
        self,
        run: str,
        planned: Iterable[ObjectAddress],
        label_of: Callable[[ObjectAddress], Label],
        urgency: Callable[[ObjectAddress], float] = lambda _: 0,
    ) -> None:
        """Follow the creates of one run. `planned` are in the order in which they are likely to start.

        Of those that are ready, the most urgent start first.
        """
        self._urgency = urgency
        self._run = run
        self._label_of = label_of
        self._planned = dict.fromkeys(planned)
        self._ready: dict[ObjectAddress, None] = {}
        self._starting: set[ObjectAddress] = set()
        self._asked: dict[ObjectAddress, PendingCreate] = {}
        self._announced: dict[ObjectAddress, PendingCreate] = {}  # in the backend, and in any snapshot on its way there
        self._proposed: dict[ObjectAddress, PendingCreate] = {}
        self._ahead = self._left_ahead = self._finished = 0
        self._quick_starts: deque[float] = deque()
        self._quick_seconds = _QUICK_SECONDS

    def pending_at(self, addresses: Container[ObjectAddress]) -> list[PendingCreate]:
        """The pending creates at these addresses, whose providers have been asked."""
        return [item for address, item in self._asked.items() if address in addresses]

    @property
    def is_ahead(self) -> bool:
        """Whether the backend lists creates that have not begun."""
        return self._left_ahead > 0

    @property
    def runs_low(self) -> bool:
        """Whether to announce more now, so that no create has to wait."""
        return self._left_ahead * 2 < self._ahead and len(self._ready) + len(self._planned) > self._left_ahead

    def ready(self, address: ObjectAddress) -> None:
        """Note that a create waits only for a free slot."""
        if address in self._planned:
            self._ready[address] = self._planned.pop(address)

    @contextmanager
    def starting(self, address: ObjectAddress) -> Iterator[None]:
        """Note that a create has a slot, for as long as this lasts."""
        if address in self._ready:
            del self._ready[address]
            self._starting.add(address)
            self._left_ahead -= address in self._announced
        try:
            yield
        finally:
            self._starting.discard(address)

    def ask(self, address: ObjectAddress, label: Label) -> None:
        """Note that its provider is about to be asked. It stays pending unless it is withdrawn or answered."""
        self._starting.discard(address)
        self._asked[address] = PendingCreate(address.instance, self._run, timestamp(), label)

    def is_announced(self, address: ObjectAddress) -> bool:
        return address in self._announced

    def is_proposed(self, address: ObjectAddress) -> bool:
        return address in self._proposed

    def withdraw(self, address: ObjectAddress) -> None:
        """Take back a create whose provider was not asked after all."""
        self._asked.pop(address, None)

    def answered(self, address: ObjectAddress, started: float) -> None:
        """Note that the provider has answered, and whether it was quick."""
        if self._asked.pop(address, None):
            self._finished += 1
            if started > monotonic() - self._quick_seconds:
                self._quick_starts.append(started)

    def propose(self) -> list[PendingCreate]:
        """The pending creates for the next snapshot. Any other counts as unannounced from now on."""
        since = monotonic() - self._quick_seconds
        self._quick_starts = deque(started for started in self._quick_starts if started > since)
        is_large = self._finished >= _CREATES_BEFORE_LOOKING_AHEAD
        ahead = islice(
            chain(sorted(self._ready, key=self._urgency, reverse=True), self._planned),
            _AHEAD_FOR_EACH_QUICK_CREATE * len(self._quick_starts) * is_large,
        )
        time = timestamp()
        coming = {
            address: self._announced.get(address)
            or PendingCreate(address.instance, self._run, time, self._label_of(address))
            for address in chain(self._starting, ahead)
        }
        self._proposed, self._ahead = coming | self._asked, len(coming) - len(self._starting)
        self._count({address: item for address, item in self._announced.items() if address in self._proposed})
        return list(self._proposed.values())

    def confirm(self, seconds: float) -> None:
        """Note that the backend has the proposed snapshot, which took this long to write."""
        self._count(self._proposed)
        self._quick_seconds = max(_QUICK_SECONDS, _QUICK_WRITES * seconds)

    def _count(self, announced: dict[ObjectAddress, PendingCreate]) -> None:
        self._announced = announced
        self._left_ahead = sum(address in self._ready or address in self._planned for address in announced)
