"""Changing a state by hand: under its lock, and with a backup."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from madang._base.diagnostics import DiagnosticError, failure, warning
from madang._base.records import replace
from madang._language.addresses import InstanceAddress, Mode, ProviderSource, ResourceAddress, Target
from madang._operations import state_edits as edits
from madang._operations.backend_record import current_store, state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.state_access import locked_state
from madang._operations.storage import Storage
from madang._state.backends.context import StatePaths
from madang._state.backends.local.backend import NO_BACKUP, WORKSPACE_DIR, LocalStore
from madang._state.backends.lock_info import new_id
from madang._state.backends.protocol import StateStore
from madang._state.encoding import same_content
from madang._state.manager import StateManager
from madang._state.model import Snapshot


def no_state() -> DiagnosticError:
    return failure("No state", "Nothing has been applied here yet.")


def move(
    context: OperationContext, source: Target, destination: Target, *, dry_run: bool, backup_out: str | None = None
) -> edits.Move:
    """`state mv`: within the state, or to the file that -state-out names."""
    other = context.settings.state_paths.state_out
    with _operating(context, "state-mv") as (origin, storage):
        before = origin.current.state
        if not other or (context.folder / other).resolve() == (context.folder / origin.store.name).resolve():
            planned = edits.plan_move(source, destination, before, before)
            if not dry_run:
                origin.save(edits.with_moved(before, before, planned))
            return planned
        with locked_state(context, _file_store(storage, other, backup_out), "state-mv") as target:
            planned = edits.plan_move(source, destination, before, target.current.state)
            if not dry_run:
                # In this order, a failure in between leaves the objects in both states, never in neither.
                target.save(edits.with_moved(target.current.state, before, planned))
                origin.save(edits.without_moved(before, planned))
            return planned


def remove(context: OperationContext, targets: Sequence[Target], *, dry_run: bool) -> list[InstanceAddress]:
    """`state rm`: forget the instances at these addresses."""
    with _operating(context, "state-rm") as (state_manager, _):
        state = state_manager.current.state
        found = edits.matching(state, targets)
        if not found and not dry_run:
            raise edits.nothing_at(" or ".join(map(str, targets)), state)
        for target in targets:
            if not any(map(target.contains, found)):
                context.diagnostics.add(warning("Address matches nothing", f"The state has nothing at {target}."))
        if not dry_run:
            state_manager.save(edits.without(state, found))
        return found


def replace_provider(
    context: OperationContext,
    old: ProviderSource,
    new: ProviderSource,
    approve: Callable[[list[ResourceAddress]], bool],
) -> list[ResourceAddress] | None:
    """`state replace-provider`. The resources that changed hands, or None if `approve` said no."""
    with _operating(context, "state-replace-provider") as (state_manager, _):
        found = edits.resources_of(state_manager.current.state, old)
        if found and not approve(found):
            return None
        state_manager.save(edits.with_provider(state_manager.current.state, old, new))
        return found


def set_tainted(context: OperationContext, address: InstanceAddress, tainted: bool, *, allow_missing: bool) -> bool:
    """`taint` and `untaint`. False if the instance is missing, and may be."""
    if address.resource.mode is not Mode.MANAGED:
        raise failure("Not a managed resource", f"{address} is only read, so it is never replaced.")
    with locked_state(context, current_store(context), "taint" if tainted else "untaint") as state_manager:
        state = state_manager.current.state
        if allow_missing and address not in edits.instances_in(state):
            context.diagnostics.add(warning("No such object", f"The state has nothing at {address}."))
            return False
        stored = edits.current_object(state, address)
        if not (tainted or stored.tainted or stored.pending_replacement):
            raise failure("Not tainted", f"{address} is not tainted, so there is nothing to undo.")
        state_manager.save(
            edits.with_object(state, address, replace(stored, tainted=tainted, pending_replacement=None))
        )
        return True


def push(context: OperationContext, pushed: Snapshot, *, force: bool) -> None:
    """`state push`: store a snapshot, unless it is unrelated or older."""
    with locked_state(context, current_store(context), "state-push") as state_manager:
        current = state_manager.current
        # An object may exist whatever state is pushed, unless that one has seen its create settled.
        pushed = replace(pushed, state=pushed.state.inheriting(current.state.pending_creates))
        is_same = same_content(current.state, pushed.state)
        is_related = current.lineage == pushed.lineage
        if not force and (current.state.objects or current.state.outputs) and current.lineage and pushed.lineage:
            # The journal that was just replayed gave a rescued state's objects its serial, but has no outputs.
            is_rescue = current.serial != state_manager.serial_as_read and same_content(
                replace(pushed.state, objects=current.state.objects), pushed.state
            )
            _check_succession(current, pushed, is_same or is_rescue)
        # One lineage never gives a serial to two contents, or a saved plan could not tell that it is stale.
        serial = max(pushed.serial, current.serial if is_related else 0) + (not is_same)
        state_manager.replace(Snapshot(pushed.state, pushed.lineage or current.lineage or new_id(), serial))


def _check_succession(current: Snapshot, pushed: Snapshot, is_same: bool) -> None:
    if current.lineage != pushed.lineage:
        reason = f'Its lineage is "{pushed.lineage}" and the stored one\'s "{current.lineage}", so they are unrelated.'
    elif pushed.serial < current.serial:
        reason = f"Its serial is {pushed.serial}, and the stored state has moved on to {current.serial}."
    elif pushed.serial == current.serial and not is_same:
        reason = f"It differs from the stored state, but has the same serial, {current.serial}. Raise its serial."
    else:
        return
    raise failure("State not pushed", f"{reason} To overwrite the stored state anyway, use -force.")


def with_backup(storage: Storage, store: StateStore, backup: str | None = None) -> StateStore:
    """A folder's store, set to keep a local state's old content in a file of its own."""
    return _file_store(storage, store.name, backup, store.workspace_dir) if isinstance(store, LocalStore) else store


@contextmanager
def _operating(context: OperationContext, operation: str) -> Iterator[tuple[StateManager, Storage]]:
    """Lock the state that a command edits. A file that -state names needs no configuration and no backend."""
    name, backup = context.settings.state_paths.state, context.settings.state_paths.backup
    if name:
        storage = Storage(context, None)
        store = _file_store(storage, name, backup)
    else:
        configuration = Configuration.of_folder(context.with_settings(state_paths=StatePaths()), quiet=True)
        storage = configuration.storage
        store = with_backup(storage, storage.store_at(state_location(configuration)), backup)
    with locked_state(context, store, operation) as state_manager:
        if not state_manager.exists:
            raise no_state()
        yield state_manager, storage


def _file_store(storage: Storage, name: str, backup: str | None, workspace_dir: str = WORKSPACE_DIR) -> StateStore:
    """A state file to edit by hand. Surgery is always backed up, and no backup takes the place of an earlier one."""
    if not backup or backup == NO_BACKUP:
        names = (f"{name}.{second}.backup" for second in count(int(time.time())))
        backup = next(candidate for candidate in names if not (storage.context.folder / candidate).exists())
    return LocalStore(storage.backend_context, name, backup=backup, workspace_dir=workspace_dir)
