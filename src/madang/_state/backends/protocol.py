"""What a place for state must do. Every method blocks, and fails with DiagnosticError."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from madang._base.diagnostics import DiagnosticError
from madang._state.backends.lock_info import LockInfo
from madang._state.journal.file import JournalFile
from madang._state.model import Snapshot

if TYPE_CHECKING:
    from madang._state.history.versions import StateHistory

DEFAULT_WORKSPACE = "default"


class BackendError(DiagnosticError):
    """A backend's service cannot be reached, or its settings cannot be used."""


class LockHeld(Exception):
    def __init__(self, holder: LockInfo | None) -> None:
        super().__init__()
        self.holder = holder


class StateStore(Protocol):
    """One workspace's state."""

    @property
    def name(self) -> str:
        """What messages call the state."""

    @property
    def journal(self) -> JournalFile | None:
        """The state's journal. None for a state that does not outlive the process."""

    @property
    def history(self) -> StateHistory | None:
        """The state's versions. None for a state that does not outlive the process."""

    @property
    def needs_resealing(self) -> bool:
        """Whether what was read had an old key, or none, and so must be written even if it is unchanged."""

    @property
    def reads_elsewhere(self) -> bool:
        """Whether it writes to another place than it reads from, as with -state-out before the first write."""

    def read(self) -> Snapshot | None:
        """The stored state, or None if nothing was ever stored."""

    def write(self, snapshot: Snapshot) -> None: ...

    def lock(self, info: LockInfo) -> None:
        """Take the lock. It does not wait, but raises LockHeld."""

    def unlock(self) -> None: ...

    def force_unlock(self, lock_id: str) -> None: ...


class Backend(Protocol):
    def store(self, workspace: str) -> StateStore: ...

    def workspaces(self) -> list[str]:
        """The workspaces' names, the default one first."""

    def create_workspace(self, name: str) -> None: ...

    def delete_workspace(self, name: str) -> None: ...


class CloudWorkspaces(Backend, Protocol):
    """The backend of a cloud block or a remote backend. It need not have a default workspace."""

    @property
    def only(self) -> str:
        """What the configuration calls its one workspace. Empty if it has many."""

    def check_runs_here(self, workspace: str) -> None:
        """Raise if the workspace wants its plans and applies to run on the service."""

    def add_tags(self, name: str) -> None:
        """Give the configuration's tags to a workspace that is known to hold its state."""
