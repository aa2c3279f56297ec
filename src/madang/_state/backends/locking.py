"""Waiting for a state lock, and explaining a refusal. Only the lock of a worker's lost step is ever broken here."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime

from madang._base.diagnostics import failure
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import LockHeld, StateStore

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_MOVE_SECONDS = 10.0
_UNITS = ((86400, "days"), (3600, "hours"), (60, "minutes"))


def acquire(
    store: StateStore,
    info: LockInfo,
    timeout: float,
    notify: Callable[[str], None],
    gives_up: Callable[[], bool] = lambda: False,
    lost_steps: Collection[str] = (),
) -> None:
    """Take a state's lock, and wait for it up to the timeout."""
    started, pause = time.monotonic(), 0.0
    while True:
        try:
            return store.lock(info)
        except LockHeld as held:
            if held.holder and held.holder.step in lost_steps:
                notify(f"Releasing the lock {held.holder.id}, which a worker that has gone left behind.")
                store.force_unlock(held.holder.id)
                lost_steps = set(lost_steps) - {held.holder.step}
                continue
            patience = max(timeout, _MOVE_SECONDS) if _is_own_move(held.holder, info) else timeout
            remaining = started + patience - time.monotonic()
            if gives_up():
                raise failure("Interrupted", f"Another run still holds the lock on {store.name}.") from None
            if remaining <= 0:
                raise failure("Error acquiring the state lock", _refusal(store.name, held.holder)) from None
        if not pause:
            notify(f"Waiting for the lock on {store.name}...")
        pause = min(2 * pause or _SHORTEST_PAUSE, _LONGEST_PAUSE)
        until = time.monotonic() + min(pause, remaining)
        while not gives_up() and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _SHORTEST_PAUSE))


def _is_own_move(holder: LockInfo | None, wanted: LockInfo) -> bool:
    """Whether another unit of this very run is finishing a move between two roots, which locks both for a moment."""
    if holder is None or (holder.who, holder.note) != (wanted.who, wanted.note):
        return False
    return holder.operation == "state-mv" and wanted.operation != "state-mv"


def _refusal(name: str, holder: LockInfo | None) -> str:
    advice = "Wait for it, or retry with -lock-timeout."
    if holder is None:
        return f"Another run holds the lock on {name}. {advice}"
    if _has_died(holder):
        advice = f'That process ran on this host and is dead. Release its lock with "madang force-unlock {holder.id}".'
    return f"{holder.who or 'Another run'} has held the lock on {name}{_age(holder)}.\n{holder.describe()}\n{advice}"


def _age(holder: LockInfo) -> str:
    try:
        seconds = max(round((datetime.now(UTC) - datetime.fromisoformat(holder.created)).total_seconds()), 0)
    except (ValueError, TypeError):
        return ""
    size, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), (1, "seconds"))
    return f" for {seconds // size} {unit}"


def _has_died(holder: LockInfo) -> bool:
    """Whether the lock's process is gone. Only our own locks name their process."""
    process = re.fullmatch(r"madang \S+, process (\d{1,9})(, .*)?", holder.note)
    if process is None or holder.who.rpartition("@")[2] != os.uname().nodename:
        return False
    try:
        os.kill(int(process[1]), 0)
    except OSError as problem:
        return isinstance(problem, ProcessLookupError)
    return False
