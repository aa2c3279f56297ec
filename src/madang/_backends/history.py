"""One command's hold on a state: its lock, and the lineage and serial of what it writes."""

from __future__ import annotations

import time
from collections.abc import Callable

from madang._backends.lock_info import LockInfo, new_id
from madang._backends.protocol import LockHeld, StateStore
from madang._diagnostics import failure
from madang._state.encoding import same_content
from madang._state.model import Snapshot, State

_LONGEST_PAUSE = 2.0


def acquire(store: StateStore, info: LockInfo, timeout: float, notify: Callable[[str], None]) -> None:
    deadline, pause = time.monotonic() + timeout, 0.0
    while True:
        try:
            return store.lock(info)
        except LockHeld as held:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                holder = f"\n{held.holder.describe()}\n" if held.holder else " "
                detail = f"Another run holds the lock on {store.name}.{holder}Wait for it, or retry with -lock-timeout."
                raise failure("Error acquiring the state lock", detail) from None
        if not pause:
            notify(f"Waiting for the lock on {store.name}...")
        pause = min(2 * pause or 0.1, _LONGEST_PAUSE)
        time.sleep(min(pause, remaining))


class History:
    def __init__(self, store: StateStore) -> None:
        self.store = store
        stored = store.read()
        self.exists = stored is not None
        self.current = stored or Snapshot()

    def save(self, state: State) -> None:
        """The serial rises only with the content, so a run that changes nothing makes no saved plan stale."""
        if not self.exists or not same_content(self.current.state, state):
            self.replace(self.successor(state))

    def successor(self, state: State) -> Snapshot:
        return Snapshot(state, self.current.lineage or new_id(), self.current.serial + 1)

    def replace(self, snapshot: Snapshot) -> None:
        self.store.write(snapshot)
        self.current, self.exists = snapshot, True
