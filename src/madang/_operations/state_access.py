"""Reading a folder's state, and holding it locked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from madang._base.diagnostics import DiagnosticError, warning
from madang._operations.backend_record import state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import Locking
from madang._operations.state_lock import locked_as_found
from madang._state.backends.protocol import StateStore
from madang._state.manager import StateManager
from madang._state.model import Snapshot
from madang._state.recovery import read_journal


def read_state(configuration: Configuration) -> Snapshot | None:
    """Read a folder's state. A move between two roots that it records is finished first, if that can be done."""
    context, store = configuration.context, configuration.storage.store_at(state_location(configuration))
    snapshot = read_store(context, store)
    if snapshot and snapshot.state.transfer:
        from madang._operations.state_transfer.recovery import read_once_finished

        return read_once_finished(context, store, snapshot.state.transfer)
    return snapshot


def read_store(context: OperationContext, store: StateStore) -> Snapshot | None:
    """Read a state without changing it.

    Takes the lock only to replay a journal: a store never shows half of a write.
    """
    if read_journal(store.journal).checkpoints:
        try:
            with locked_as_found(context, store, "recovery", Locking()) as state_manager:
                return state_manager.current
        except DiagnosticError as problem:
            detail = f"An interrupted apply left a journal that could not be replayed now. {problem}"
            context.diagnostics.add(warning("The state may be incomplete", detail))
    return store.read()


@contextmanager
def locked_state(
    context: OperationContext, store: StateStore, operation: str, locking: Locking | None = None
) -> Iterator[StateManager]:
    """Lock the state, and bring it up to date. `locking` overrides that of the settings.

    A move between two roots that the state records is finished first. Raises if that cannot be done.
    """
    with locked_as_found(context, store, operation, locking) as state_manager:
        if (transfer := state_manager.current.state.transfer) is None:
            yield state_manager
            return
    from madang._operations.state_transfer.recovery import locked_once_finished

    with locked_once_finished(
        context, store, operation, locking or context.settings.locking, transfer
    ) as state_manager:
        yield state_manager
