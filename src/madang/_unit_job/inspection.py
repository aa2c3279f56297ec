"""What a step has left in its unit's state when its worker went."""

from __future__ import annotations

from typing import Any

from madang._operations.backend_record import current_store
from madang._operations.context import OperationContext
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import LockHeld
from madang._state.pending_creates import describe_pending_create


def findings_in(context: OperationContext) -> dict[str, Any]:
    """The state's lock, if it is held, and each object that may exist."""
    store, lock = current_store(context), None
    try:
        # A backend tells who holds a lock only to those who ask for it.
        store.lock(LockInfo.for_operation("inspect", store.name, context.environment))
    except LockHeld as held:
        lock = held.holder.describe() if held.holder else "  Its backend does not say whose it is."
    finally:
        store.unlock()
    state = snapshot.state if (snapshot := store.read()) else None
    pending = {str(it.address): describe_pending_create(it, state) for it in state.pending_creates} if state else {}
    return {"state": store.name, "lock": lock, "pending": pending}
