"""Where a test keeps its states: in memory, and on disk too from the first real change until clean-up is over."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote, unquote

from madang._base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, error
from madang._base.files import write_atomically
from madang._base.records import replace
from madang._language.addresses import Mode, ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._operations.sandbox import MemoryStore
from madang._operations.storage import Storage
from madang._state.backends.context import BackendContext
from madang._state.backends.local.backend import NO_BACKUP, LocalStore
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import LockHeld
from madang._state.borrowed_secrets import hidden_in
from madang._state.encoding import seal_snapshot
from madang._state.manager import StateManager
from madang._state.model import Snapshot, State
from madang._state.pending_creates import describe_pending_create
from madang._state.recovery import recover
from madang._tftest.mock_provider import MOCKED

_FOLDER = "tests"
_SUFFIX = ".tfstate"


class SandboxStore(MemoryStore):
    """One state of a test file. The lock on its file only shows that this run is alive."""

    def __init__(self, storage: Storage, test_file: str) -> None:
        super().__init__()
        self.storage = storage
        self._path = (
            storage.context.settings.data_dir / _FOLDER / token_hex(8) / f"{quote(test_file, safe='')[-200:]}{_SUFFIX}"
        )
        self._file: LocalStore | None = None

    def persist(self) -> None:
        """Keep the state on disk from now on, with a journal."""
        if self._file is None:
            self._file = _locked(self.storage, self._path)
            self.journal = self._file.journal
            self._file.write(self.snapshot)

    def discard(self) -> None:
        if self._file:
            shutil.rmtree(self._path.parent, ignore_errors=True)
            self._file.unlock()
            self._file = self.journal = None

    def write(self, snapshot: Snapshot) -> None:
        super().write(snapshot)  # first, so that the objects can be named even if the disk fails
        if self._file:
            self._file.write(snapshot)


def objects_left(state: State) -> list[ObjectAddress]:
    managed = (address for address in state.objects if address.instance.resource.mode is Mode.MANAGED)
    return sorted(managed, key=ObjectAddress.order)


def save_leftovers(storage: Storage, snapshot: Snapshot) -> str:
    """Write errored_test.tfstate, and give its name. An earlier one stays: it may be the only record of others.

    Mocked objects are left out: a destroy with that file would send their ids, which may be real ones, to a provider.
    """
    real = {address: stored for address, stored in snapshot.state.objects.items() if stored.private != MOCKED}
    snapshot = replace(snapshot, state=replace(snapshot.state, objects=real))
    names = (f"errored_test{f'.{number}' if number > 1 else ''}{_SUFFIX}" for number in count(1))
    name = next(name for name in names if not (storage.context.folder / name).exists())
    write_atomically(storage.context.folder / name, seal_snapshot(snapshot, _context(storage).cipher))
    return name


def recover_killed_tests(storage: Storage) -> Iterator[Diagnostic]:
    """An error for each state that a killed test left with objects. It is saved like that of a failed clean-up."""
    for path in sorted((storage.context.settings.data_dir / _FOLDER).glob(f"*/*{_SUFFIX}")):
        try:
            store = _locked(storage, path)
        except LockHeld:
            continue
        try:
            state_manager = StateManager(store, author=None)
            recover(state_manager, Diagnostics())
            if state_manager.current.state.has_managed_objects:
                yield _left_behind(
                    unquote(path.stem), state_manager.current.state, save_leftovers(storage, state_manager.current)
                )
            if state_manager.exists:  # or its run is only just starting
                shutil.rmtree(path.parent)
        finally:
            store.unlock()


def _left_behind(test_file: str, state: State, saved_as: str) -> Diagnostic:
    lines = [*map(str, objects_left(state)), *(describe_pending_create(item, state) for item in state.pending_creates)]
    listing = BorrowedSecrets(hidden_in(state)).hide_keys("".join(f"\n  {line}" for line in lines))
    detail = (
        f"An earlier run of {test_file} ended before it had destroyed these:{listing}\n"
        f'Their state is in {saved_as}. Destroy them, as with "madang destroy -state={saved_as}", and test again.'
    )
    return error("A killed test left objects", detail)


def _locked(storage: Storage, path: Path) -> LocalStore:
    store = LocalStore(_context(storage), str(path), backup=NO_BACKUP)
    store.lock(LockInfo.for_operation("test", store.name, storage.context.environment))
    return store


def _context(storage: Storage) -> BackendContext:
    # Tests need not be given the key of the folder's state, and then have nothing to encrypt with.
    with suppress(DiagnosticError):
        return storage.backend_context
    return Storage(storage.context, None).backend_context
