"""State locks. One is held until its holder releases it, its run ends, or someone breaks it."""

from __future__ import annotations

import re
import time
from datetime import datetime
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, select, update

from madang._base.records import replace
from madang._server.core import audit
from madang._server.core.errors import Conflict, Forbidden, Invalid, NotSignedIn
from madang._server.core.rights import Right
from madang._server.states.index import storable
from madang._server.states.places import find_state, take_state
from madang._server.tables.people import tokens
from madang._server.tables.states import states
from madang._server.web.guards import WorkspaceCall
from madang._server.web.rendering import timestamp
from madang._state.backends.lock_info import LockInfo

_LONGEST_RECORD: Final = 16 << 10


class Lock(NamedTuple):
    unit: str
    info: LockInfo  # as its holder's program wrote it
    holder: str  # who signed in: the name of a user, or "run 7"
    token_id: int
    run_id: int | None
    since: float


class Locked(Conflict):
    def __init__(self, lock: Lock) -> None:
        super().__init__(f"{lock.holder} holds the lock on this state, with the ID {lock.info.id}.")
        self.lock = lock


def read_lock_info(data: bytes) -> LockInfo:
    info = LockInfo.decode(data) if len(data) <= _LONGEST_RECORD and data.count(b"[") < 100 else None
    if info is None or not re.fullmatch(r"[!-~]{1,200}", info.id):
        raise Invalid('A lock is a small JSON object with an "ID".')
    texts = {name: getattr(info, name) for name in ("operation", "note", "who", "version", "path")}
    # Terraform and OpenTofu cannot name a holder whose time they cannot read.
    created = info.created if _is_time(info.created) else str(timestamp(time.time()))
    cleaned = {name: storable(text.encode(errors="replace").decode()) for name, text in texts.items()}
    return replace(info, created=created, **cleaned)


def _is_time(text: str) -> bool:
    try:
        return text.isascii() and datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


def lock_of(state: Row[Any] | None) -> Lock | None:
    if state is None or (info := LockInfo.decode((state.lock or "").encode())) is None:
        return None
    return Lock(state.unit, info, state.lock_holder, state.lock_token_id, state.lock_run_id, state.locked_at)


def locks_in(connection: Connection, workspace_id: int) -> list[Lock]:
    query = select(states).where(states.c.workspace_id == workspace_id, states.c.lock.is_not(None))
    return [lock for row in connection.execute(query.order_by(states.c.unit)) if (lock := lock_of(row))]


def take_lock(call: WorkspaceCall, unit: str, info: LockInfo) -> None:
    """Raises Locked. A repeated request finds its own lock, and succeeds."""
    caller = call.caller
    with call.server.database.writing() as connection:
        state = take_state(connection, call.workspace.id, unit)
        if held := lock_of(state):
            if (held.info.id, held.holder) == (info.id, caller.name):
                return
            raise Locked(held)
        # Nobody would release the lock of a run that has ended while this request waited.
        if caller.run_id and not connection.scalar(select(tokens.c.id).where(tokens.c.id == caller.token_id)):
            raise NotSignedIn("This run has ended.")
        holder = {"lock_holder": caller.name, "lock_token_id": caller.token_id, "lock_run_id": caller.run_id}
        values = {"lock": info.encode().decode(), "locked_at": time.time(), **holder}
        connection.execute(update(states).where(states.c.id == state.id).values(values))


def release_lock(call: WorkspaceCall, unit: str, lock_id: str | None, *, is_forced: bool = False) -> bool:
    """Release the lock with this ID, or any, and say whether there was one. Raises Locked if it has another.

    To break someone else's lock takes the right to write the state, and a run cannot.
    """
    with call.server.database.writing() as connection:
        if find_state(connection, call.workspace.id, unit) is None:
            return False
        if (held := lock_of(state := take_state(connection, call.workspace.id, unit))) is None:
            return False
        if lock_id not in (None, held.info.id):
            raise Locked(held)
        is_own = held.holder == call.caller.name
        if not is_own and (Right.WRITE_STATE not in call.rights or call.caller.run_id):
            raise Forbidden(f"{held.holder} holds the lock. To break it, you need the right to write the state.")
        if is_forced or not is_own:
            detail = f"{unit}: " * bool(unit) + f"{held.info.id}, held by {held.holder}"
            audit.record(connection, call.caller.name, "state.lock broken", call.workspace.name, detail)
        return bool(_clear(connection, states.c.id == state.id))


def release_locks_of_run(connection: Connection, run_id: int) -> int:
    """Call it once the run's processes have ended or its token is revoked. Gives their number."""
    return _clear(connection, states.c.lock_run_id == run_id)


def _clear(connection: Connection, which: ColumnElement[bool]) -> int:
    return connection.execute(update(states).where(which).values(lock=None, lock_run_id=None)).rowcount
