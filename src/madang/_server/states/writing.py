"""Storing a new version of a state, unless that would undo someone's work."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, delete, insert, select, update

from madang._server.core import audit
from madang._server.core.errors import Conflict, NotFound, Refused
from madang._server.core.tokens import DAY
from madang._server.states.contents import Contents, read_contents, with_dropped_facts
from madang._server.states.index import indexed, replace_index, storable
from madang._server.states.locks import Lock, Locked, lock_of
from madang._server.states.outputs import seal_outputs
from madang._server.states.places import find_state, take_state
from madang._server.states.versions import current_version, data_of, seal_data, version_before
from madang._server.tables.states import state_contents, state_versions, states
from madang._server.web.guards import WorkspaceCall
from madang._state.extension import FIELD
from madang._state.history.differences import object_differences
from madang._state.model import State

# Of each state, the newest KEPT versions stay, and those of the last KEPT_DAYS up to MOST_KEPT.
KEPT, KEPT_DAYS, MOST_KEPT = 100, 90, 1000
# The http backend has no way to say -force. But the engines check these commands themselves, and name them in the lock.
_DELIBERATE: Final = ("state-push", "state-restore", "migration", "migration destination state")
_COUNTED: Final = {
    "add": "added",
    "import": "imported",
    "change": "changed",
    "remove": "removed",
    "forget": "forgotten",
}
_ATTEMPTS: Final = 5


class PreconditionFailed(Refused):
    status = 412


class Write(NamedTuple):
    unit: str
    data: bytes
    lock_id: str = ""
    is_forced: bool = False  # it may have a lower serial or another lineage
    replaces: int | None = None  # the version that must be current, or 0 for none
    restores: Row[Any] | None = None  # the version that it brings back


def write_state(call: WorkspaceCall, write: Write) -> int:
    """Store a version, and give its id. All that is slow is done before the transaction, which checks it again."""
    contents, digest = read_contents(write.data), call.server.key.digest(write.data)
    for _ in range(_ATTEMPTS):
        with suppress(NotFound):  # the version that it was comparing with has been replaced
            if version_id := _attempt(call, write, contents, digest):
                return version_id
    raise Conflict("Others keep writing this state. Take its lock.")


def _attempt(call: WorkspaceCall, write: Write, contents: Contents, digest: str) -> int | None:
    server, workspace_id = call.server, call.workspace.id
    with server.database.reading() as connection:
        lock = lock_of(find_state(connection, workspace_id, write.unit))
        current = current_version(connection, workspace_id, write.unit)
        if current and current.digest == digest:
            return int(current.id)
        is_deliberate = write.is_forced or bool(lock and lock.info.operation in _DELIBERATE)
        _check_lock(call, write, lock)
        _check_succession(write, contents, current, is_deliberate)
        key = server.key.digest(_change_of(call, contents, None if is_deliberate else lock))
        continued = current if current and current.change_key == key else None
        is_madang = contents.record or write.restores or (lock and lock.info.note.startswith("madang "))
        if current and current.has_extension and not is_madang and not contents.problem:
            contents = with_dropped_facts(contents, read_contents(data_of(server, connection, current)).state)
        base = version_before(connection, continued) if continued else current
        base_data = data_of(server, connection, base) if base and not (contents.record or contents.problem) else None
    facts = _facts(write, contents, lock, read_contents(base_data) if base_data else None)
    facts |= {"author": call.caller.name, "run_id": call.caller.run_id, "change_key": key, "digest": digest}
    sealed = seal_data(server, workspace_id, write.unit, digest, contents.data)
    objects, outputs = list(indexed(contents.state)), seal_outputs(server, workspace_id, write.unit, contents)
    with server.database.writing() as connection:
        state = take_state(connection, workspace_id, write.unit)
        if state.version_id != (current.id if current else None) or lock_of(state) != lock:
            return None
        new = insert(state_versions).values(state_id=state.id, workspace_id=workspace_id, **facts)
        version_id: int = connection.execute(new.returning(state_versions.c.id)).scalar_one()
        connection.execute(insert(state_contents), {"version_id": version_id, "sealed_data": sealed})
        latest = {"version_id": version_id, "object_count": contents.object_count, "sealed_outputs": outputs}
        connection.execute(update(states).where(states.c.id == state.id).values(latest))
        replace_index(connection, state.id, objects)
        if continued:
            connection.execute(delete(state_versions).where(state_versions.c.id == continued.id))
        else:
            _prune(connection, state.id)
            action = "state.restored" if write.restores else "state.pushed" if is_deliberate else "state.written"
            detail = f"{write.unit}: " * bool(write.unit) + f"serial {contents.serial}"
            detail += f", from serial {write.restores.serial}" if write.restores else ""
            audit.record(connection, call.caller.name, action, call.workspace.name, detail)
    return version_id


def _check_lock(call: WorkspaceCall, write: Write, lock: Lock | None) -> None:
    # The ID alone is not enough, since everyone who is refused the lock is told it.
    if lock and (lock.info.id, lock.holder) != (write.lock_id, call.caller.name):
        raise Locked(lock)
    if write.lock_id and not lock:
        raise Conflict("The lock of this write has been broken, so the state may be someone else's by now.")


def _check_succession(write: Write, new: Contents, current: Row[Any] | None, is_deliberate: bool) -> None:
    if write.replaces not in (None, current.id if current else 0):
        raise PreconditionFailed("The state has been written since you read it.")
    if current is None or is_deliberate:
        return
    advice = 'To replace it anyway, use "state push -force".'
    if new.lineage != current.lineage:
        if not current.is_blank:
            raise Conflict(f"This state has another lineage than the stored one, so they are unrelated. {advice}")
    elif new.serial <= current.serial:
        raise Conflict(f"This state has the serial {new.serial}, and the stored one has {current.serial}. {advice}")


def _change_of(call: WorkspaceCall, contents: Contents, lock: Lock | None) -> bytes:
    """What the snapshots of one apply share: madang's record says so, and for other engines the lock does."""
    if not lock and not contents.record:
        return os.urandom(16)
    held = lock and (lock.info.id, lock.since)
    return json.dumps([call.caller.name, held, contents.record and contents.record.id]).encode()


def _facts(write: Write, contents: Contents, lock: Lock | None, base: Contents | None) -> dict[str, Any]:
    record, operation = contents.record, lock.info.operation if lock else ""
    command = record.command if record else operation.removeprefix("OperationType").lower().replace("-", " ")
    counts = {word: record.counts.get(name, 0) for name, word in _COUNTED.items()} if record else {}
    if not (record or contents.problem or (base and base.problem)):
        differences = object_differences(base.state if base else State(), contents.state)
        counts = Counter(item.kind for item in differences if item.is_managed)
    restored = write.restores.serial if write.restores else record.restored_serial if record else None
    return {
        "serial": contents.serial,
        "lineage": contents.lineage,
        "command": "restore" if write.restores else storable(command),
        "status": storable(record.status) if record else "",
        "summary": storable(_summary(counts, restored)),
        "problem": contents.problem,
        "object_count": contents.object_count,
        "pending_count": contents.pending_count,
        "is_blank": contents.is_blank,
        "has_extension": FIELD in contents.document,
        "size": len(contents.data),
    }


def _summary(counts: Mapping[str, int], restored: int | None) -> str:
    changes = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return "; ".join(filter(None, (f"back to {restored}" * (restored is not None), changes)))


def _prune(connection: Connection, state_id: int) -> None:
    own = select(state_versions.c.id, state_versions.c.created).where(state_versions.c.state_id == state_id)
    older = connection.execute(own.order_by(state_versions.c.id.desc()).offset(KEPT))
    limit = time.time() - KEPT_DAYS * DAY
    if gone := [row.id for place, row in enumerate(older, KEPT) if row.created < limit or place >= MOST_KEPT]:
        connection.execute(delete(state_versions).where(state_versions.c.id.in_(gone)))
