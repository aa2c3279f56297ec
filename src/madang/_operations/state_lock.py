"""Taking and releasing a state's lock."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from madang._base.diagnostics import failure
from madang._operations.context import OperationContext
from madang._operations.requests import Locking
from madang._state.authors import Author
from madang._state.backends.lock_info import LOST_STEPS_VARIABLE, LockInfo
from madang._state.backends.locking import acquire
from madang._state.backends.protocol import StateStore
from madang._state.manager import StateManager
from madang._state.recovery import recover

# By the name of the operation in a lock, where that is not the command's with a dash for its space.
_COMMANDS = {
    "OperationTypeApply": "apply",
    "OperationTypeRefresh": "refresh",
    "OperationTypeImport": "import",
    "OperationTypePlan": "plan",
}


@contextmanager
def locked_as_found(
    context: OperationContext, store: StateStore, operation: str, locking: Locking | None = None
) -> Iterator[StateManager]:
    """Lock the state, and bring it up to date from the journal. A move to another root may be half done in it."""
    settings, state_manager = context.settings, None
    locking, command = locking or settings.locking, _COMMANDS.get(operation, operation.replace("-", " ", 1))
    author = Author(command, settings.unit.folder or settings.folder, settings.environment, settings.via)
    try:
        if locking.enabled:
            info = LockInfo.for_operation(operation, store.name, context.environment)
            with finishing_first(context):
                acquire(
                    store,
                    info,
                    locking.timeout,
                    context.notify,
                    lambda: context.services.cancellation.is_cancelled,
                    context.environment.get(LOST_STEPS_VARIABLE, "").split(),
                )
        state_manager = StateManager(store, author)
        recover(state_manager, context.diagnostics)
        yield state_manager
    finally:
        context.diagnostics.add(*state_manager.warnings if state_manager else ())
        with context.diagnostics.collecting(), finishing_first(context, then_stop=False):
            store.unlock()


@contextmanager
def finishing_first(context: OperationContext, *, then_stop: bool = True) -> Iterator[None]:
    """Put off one interrupt until the enclosed requests are over. One that is cut short could leave a lock behind."""
    count = 0

    def interrupt() -> bool:
        nonlocal count
        count += 1
        return count == 1

    with context.services.cancellation.handled_by(interrupt):
        yield
    if count and then_stop:
        raise failure("Interrupted")
