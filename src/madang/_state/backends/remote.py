"""State that lives in a service. A client moves bytes and takes locks; all else is the same for each."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Protocol

from madang._base.diagnostics import DiagnosticError, error, failure
from madang._state.authors import Author
from madang._state.backends.context import BackendContext
from madang._state.backends.known_versions import KnownVersions, WriteConflict
from madang._state.backends.lock_info import LockInfo, new_id
from madang._state.backends.locking import acquire
from madang._state.backends.protocol import DEFAULT_WORKSPACE, BackendError
from madang._state.decoding import decode_snapshot
from madang._state.encoding import seal_snapshot
from madang._state.journal.file import JournalFile
from madang._state.model import Snapshot, State

if TYPE_CHECKING:
    from madang._state.history.versions import StateHistory

_WRITE_ATTEMPTS = 3


class RemoteClient(Protocol):
    """One workspace's place in a service. Methods block, and fail with a DiagnosticError that holds no credential.

    `put` is called from another thread than the rest, but never at the same time.
    """

    @property
    def name(self) -> str:
        """The state's name, such as s3://bucket/key. It tells this state from all others, and holds no secret."""

    @property
    def guards_writes(self) -> bool:
        """Whether `put` is sure to fail once another run has taken over. If not, each write follows a read."""

    def get(self) -> bytes | None:
        """The stored bytes. None only if the service says that there is no such state."""

    def put(self, data: bytes) -> None:
        """Store the bytes. It fails if a lock that it took is gone, since the state may be another run's by now.

        Raises WriteConflict if the service can tell that the state is not the one last read or written.
        """

    def lock(self, info: LockInfo) -> None:
        """Take the lock. It does not wait, but raises LockHeld."""

    def unlock(self) -> None:
        """Release a lock of its own. It is also called when no lock was taken, or taking it failed."""

    def force_unlock(self, lock_id: str) -> None: ...


class WorkspaceClient(RemoteClient, Protocol):
    def delete(self) -> None: ...


class RemoteService(Protocol):
    def client(self, workspace: str) -> WorkspaceClient: ...

    def names(self) -> Iterable[str]:
        """The names of the workspaces that have a state."""


class RemoteStore:
    def __init__(self, client: RemoteClient, context: BackendContext) -> None:
        self.name = client.name
        digest = hashlib.sha256(client.name.encode()).hexdigest()[:32]
        self.journal = JournalFile(context.data_dir / "journals" / f"{digest}.journal", context.cipher)
        self._client = client
        self._cipher = context.cipher
        self._known, self._has_read = KnownVersions(client.name), False
        # Once the client has read another run's version, its conditions would let it write over that.
        self._has_met_conflict = False

    @property
    def history(self) -> StateHistory:
        from madang._state.backends.remote_history import RemoteHistory

        return RemoteHistory(self._client, self._client.get, self._cipher)

    @property
    def reads_elsewhere(self) -> bool:
        return False

    @property
    def needs_resealing(self) -> bool:
        return self._cipher.met_fallback

    def read(self) -> Snapshot | None:
        data = self._client.get()
        self._known.note_stored(data or b"")
        self._has_read = True
        return decode_snapshot(self._cipher.unseal(data, self.name), self.name) if data else None

    def write(self, snapshot: Snapshot) -> None:
        """Store a snapshot, but never over a version that this store has not read or written."""
        data = seal_snapshot(snapshot, self._cipher)
        self._known.note_sent(data)
        for _ in range(_WRITE_ATTEMPTS):
            if self._has_met_conflict or (self._has_read and not self._client.guards_writes):
                self._known.check(self._client.get())
            try:
                self._client.put(data)
            except WriteConflict:  # also when a repeated request meets our own write
                self._has_met_conflict = True
            else:
                self._has_met_conflict = False
                return self._known.note_stored(data)
        raise not_accessible(self.name, "written", "something else keeps changing it")

    def lock(self, info: LockInfo) -> None:
        self._client.lock(info)

    def unlock(self) -> None:
        self._client.unlock()

    def force_unlock(self, lock_id: str) -> None:
        self._client.force_unlock(lock_id)


class RemoteBackend:
    """The workspaces in a service, where one exists by having a state."""

    def __init__(self, service: RemoteService, context: BackendContext) -> None:
        self._service = service
        self._context = context
        # A workspace is deleted under its lock, which only the client that took it can use.
        self._client = cache(service.client)

    def store(self, workspace: str) -> RemoteStore:
        return RemoteStore(self._client(workspace), self._context)

    def workspaces(self) -> list[str]:
        return [DEFAULT_WORKSPACE, *sorted(set(self._service.names()) - {DEFAULT_WORKSPACE, ""})]

    def create_workspace(self, name: str) -> None:
        """Store an empty state. One that is there already is left alone."""
        from madang._state.history.recorder import Recorder

        store, author = self.store(name), Author("workspace new", self._context.folder, self._context.environment)
        try:
            acquire(store, LockInfo.for_operation("init", store.name, self._context.environment), 0, lambda _: None)
            if store.read() is None:
                record = Recorder(author, State()).next_record(State(), "complete")
                store.write(Snapshot(lineage=new_id(), serial=1, record=record))
        finally:
            store.unlock()

    def delete_workspace(self, name: str) -> None:
        self._client(name).delete()


def not_accessible(name: str, doing: str, reason: str) -> DiagnosticError:
    return BackendError(error("Backend not accessible", f"{name} could not be {doing}: {reason.rstrip('.')}."))


def lock_lost(name: str) -> DiagnosticError:
    detail = f"The lock on {name} ended before this run released it, so another run may have changed the state."
    return failure("State lock lost", detail)


def not_that_lock(name: str, holder: LockInfo | None) -> DiagnosticError:
    found = f"It is held as follows:\n{holder.describe()}" if holder else "It has no lock that names its holder."
    return failure("State not unlocked", f"{name} has no lock with that ID. {found}")
