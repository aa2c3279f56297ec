"""Reading a project's state, and holding it locked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from madang._api.backend_record import state_location
from madang._api.configuration import Configuration
from madang._api.project import Project
from madang._backends.catalogue import open_backend
from madang._backends.history import History, acquire
from madang._backends.lock_info import LockInfo
from madang._backends.protocol import Backend, StateStore
from madang._plans.model import StateLocation
from madang._state.model import Snapshot


def backend_at(project: Project, location: StateLocation) -> Backend:
    return open_backend(location.backend, location.settings, project.folder, project.state_paths)


def store_at(project: Project, location: StateLocation) -> StateStore:
    return backend_at(project, location).store(location.workspace)


def read_state(configuration: Configuration) -> Snapshot | None:
    """Without the lock: a store never shows half of a write."""
    return store_at(configuration.project, state_location(configuration)).read()


@contextmanager
def held(project: Project, store: StateStore, operation: str) -> Iterator[History]:
    try:
        if project.locking.enabled:
            info = LockInfo.for_operation(operation, store.name, project.environment)
            acquire(store, info, project.locking.timeout, project.notify)
        yield History(store)
    finally:
        store.unlock()
