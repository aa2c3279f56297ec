"""`state restore`: storing an earlier version of a state as its next one. No provider is asked to do anything."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from madang._base.diagnostics import DiagnosticError, failure, warning
from madang._base.records import replace
from madang._operations.backend_record import state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.state_access import locked_state
from madang._operations.state_history import History, compare
from madang._render.state_diff import StateComparison
from madang._state.backends.context import StatePaths
from madang._state.backends.local.backend import NO_BACKUP
from madang._state.backends.lock_info import LockInfo, new_id
from madang._state.backends.protocol import BackendError, StateStore
from madang._state.encoding import same_content
from madang._state.manager import StateManager
from madang._state.model import Snapshot, State
from madang._state.pending_creates import pending_creates_warning


class Restored(NamedTuple):
    comparison: StateComparison  # from the state that was current to the restored one
    serial: int | None  # the new one; None if the state had that content already


def restore(
    context: OperationContext, reference: str, approve: Callable[[StateComparison], bool], *, force: bool
) -> Restored | None:
    """Restore a serial, under the lock from the comparison to the write. None if `approve` said no."""
    configuration = Configuration.of_folder(context, quiet=True)
    store = _store_to_restore(configuration, force=force)
    with locked_state(context, store, "state-restore") as state_manager:
        state_manager.check_alone()
        current, highest, commands = state_manager.current, state_manager.current.serial, []
        for entry in History(store).down_to(reference):
            # One lineage never gives a serial to two contents, or a saved plan could not tell that it is stale.
            highest = max(highest, entry.serial or 0)
            commands.append(entry.record.command if entry.record else None)
        wanted = entry.snapshot()
        if not force:
            _check_related(state_manager, wanted, reference)
        state = restored_state(current.state, wanted.state)
        comparison = compare(configuration, current, wanted, current, ("the current state", f"serial {reference}"))
        if state_manager.exists and current.lineage == wanted.lineage and same_content(current.state, state):
            return Restored(comparison, None)
        has_moves = "state mv" in commands[:-1]  # The last one wrote the wanted version.
        if has_moves and any(item.kind == "added" and item.is_managed for item in comparison.objects):
            detail = 'If "state mv" gave one of those that come back to another state, both would then manage it.'
            context.diagnostics.add(warning("Objects were moved since", detail))
        if not approve(comparison):
            return None
        with state_manager.acting_as("state restore", restored_serial=wanted.serial):
            state_manager.replace(Snapshot(state, wanted.lineage or current.lineage or new_id(), highest + 1))
    context.diagnostics.add(*pending_creates_warning(state))
    return Restored(comparison, highest + 1)


def _check_related(state_manager: StateManager, wanted: Snapshot, reference: str) -> None:
    current = state_manager.current
    if current.lineage != wanted.lineage and (current.state.objects or current.state.outputs):
        detail = (
            f'Serial {reference} has the lineage "{wanted.lineage}" and the current state "{current.lineage}", so one '
            "was not made from the other. To restore it anyway, use -force."
        )
        raise failure("State not restored", detail)


def restored_state(current: State, wanted: State) -> State:
    """The old objects and outputs. What is known of unfinished work is not rolled back with them.

    An object that may exist does so whichever version is current. So does one that was pending in the old version:
    if it was imported since, the restore forgets it again.
    """
    known = {(item.run, item.origin) for item in current.pending_creates}
    earlier = [item for item in wanted.pending_creates if not item.is_action and (item.run, item.origin) not in known]
    state = replace(current, objects=wanted.objects, outputs=wanted.outputs, checks=wanted.checks)
    return state.with_pending_creates([*current.pending_creates, *earlier]) if earlier else state


def _store_to_restore(configuration: Configuration, *, force: bool) -> StateStore:
    location = state_location(configuration)
    store = configuration.storage.store_at(location)
    try:
        store.read()
    except BackendError:
        raise
    except DiagnosticError as problem:
        if not force:
            detail = (
                "The current state cannot be read, so madang cannot tell which objects a restore would forget. "
                "If it is beyond repair, replace it with -force."
            )
            raise DiagnosticError(*problem.diagnostics, *failure("State not restored", detail).diagnostics) from None
        # The history keeps the damaged file, which must not take the place of a good backup.
        paths = StatePaths(configuration.context.settings.state_paths.state, backup=NO_BACKUP)
        storage = replace(configuration.storage, context=configuration.context.with_settings(state_paths=paths))
        return _DamagedStore(storage.store_at(location))
    return store


class _DamagedStore:
    """A store whose state cannot be read, and counts as absent. Its journal waits for the next command."""

    journal = None
    needs_resealing = reads_elsewhere = False

    def __init__(self, store: StateStore) -> None:
        self._store = store
        self.name, self.history = store.name, store.history

    def read(self) -> Snapshot | None:
        try:
            return self._store.read()  # Somebody may have mended it before the lock was ours.
        except BackendError:
            raise
        except DiagnosticError:
            return None

    def write(self, snapshot: Snapshot) -> None:
        self._store.write(snapshot)

    def lock(self, info: LockInfo) -> None:
        if self._store.journal and self._store.journal.is_in_use():
            raise failure("Another apply is running", f"It is writing {self._store.journal.path}. Wait for it to end.")
        self._store.lock(info)

    def unlock(self) -> None:
        self._store.unlock()

    def force_unlock(self, lock_id: str) -> None:
        self._store.force_unlock(lock_id)
