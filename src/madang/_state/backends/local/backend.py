"""State in files: terraform.tfstate, and terraform.tfstate.d for other workspaces."""

from __future__ import annotations

import errno
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from madang._base.diagnostics import failure
from madang._base.files import write_atomically
from madang._language.schema.model import AttributeSchema, BlockSchema
from madang._language.values.types import STRING
from madang._state.backends.context import BackendContext
from madang._state.backends.local.locked_file import LockedFile, read_whole
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import DEFAULT_WORKSPACE, LockHeld
from madang._state.decoding import decode_snapshot
from madang._state.encoding import seal_snapshot
from madang._state.journal.file import JournalFile
from madang._state.model import Snapshot

if TYPE_CHECKING:
    from madang._state.history.versions import StateHistory

STATE_FILE = "terraform.tfstate"
WORKSPACE_DIR = f"{STATE_FILE}.d"
NO_BACKUP = "-"
SCHEMA = BlockSchema({name: AttributeSchema(STRING, optional=True) for name in ("path", "workspace_dir")})


@contextmanager
def _accessing(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        raise failure("State file not accessible", f"{name} could not be {doing}: {problem.strerror}.") from None


class LocalStore:
    def __init__(
        self,
        context: BackendContext,
        name: str,
        out: str | None = None,
        backup: str | None = None,
        workspace_dir: str = WORKSPACE_DIR,
    ) -> None:
        self.name = out or name
        self.workspace_dir = workspace_dir
        self.journal = JournalFile(context.folder / f"{self.name}.journal", context.cipher)
        self._folder = context.folder
        self._cipher = context.cipher
        self._environment = context.environment
        self._source = name
        self._path = context.folder / self.name
        self._backup = None if backup == NO_BACKUP else backup or f"{self.name}.backup"
        self._info_path = self._path.with_name(f".{self._path.name}.lock.info")
        self._locked: LockedFile | None = None
        self._is_backed_up = False

    @cached_property
    def history(self) -> StateHistory:
        from madang._state.backends.local.history import LocalHistory

        return LocalHistory(self._path, self._folder / self.workspace_dir, self._cipher, self._environment)

    @property
    def needs_resealing(self) -> bool:
        return self._cipher.met_fallback

    @property
    def reads_elsewhere(self) -> bool:
        return self._source != self.name

    def read(self) -> Snapshot | None:
        data = self._bytes(self._source)
        backup = self._folder / (self._backup or "")
        has_backup = backup.is_file() and backup.stat().st_size > 0
        advice = (
            f" If {self._backup} is good, copy it over; it lacks only the last run's changes." if has_backup else ""
        )
        if data is not None and data.strip():
            return decode_snapshot(self._cipher.unseal(data, self._source), self._source, advice)
        if data is not None and has_backup and not (self._locked and self._locked.created):
            detail = (
                f"{self._source} is empty, but there is a backup beside it, so it has probably been damaged. "
                f"To go on would create everything again.{advice} To start afresh, delete the empty file."
            )
            raise failure("State file is empty", detail)
        return None

    def write(self, snapshot: Snapshot) -> None:
        data = seal_snapshot(snapshot, self._cipher)
        if self._backup and not self._is_backed_up and (before := self._bytes(self.name) or self._bytes(self._source)):
            if self.needs_resealing:
                # Or the backup would keep in the clear what is being encrypted.
                before = self._cipher.seal(self._cipher.unseal(before, self.name), {"lineage": snapshot.lineage})
            with _accessing(self._backup, "written"):
                write_atomically(self._folder / self._backup, before)
        # One backup for each command, of the state that it started from.
        self._is_backed_up = True
        with _accessing(self.name, "written"):
            if self._locked:
                self._locked.replace(data)
            else:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, data)
        self._source = self.name

    def lock(self, info: LockInfo) -> None:
        with _accessing(self.name, "locked"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._locked = LockedFile(self._path)
            except OSError as problem:
                if problem.errno != errno.EAGAIN:
                    raise
                raise LockHeld(LockInfo.decode(self._bytes(str(self._info_path)) or b"")) from None
            write_atomically(self._info_path, info.encode(), durable=False)

    def unlock(self) -> None:
        if self._locked:
            with suppress(OSError):
                self._info_path.unlink()
            self._locked.close()
            self._locked = None

    def force_unlock(self, lock_id: str) -> None:
        detail = "The lock on a local state file ends with the process that holds it, and only then."
        raise failure("Local state cannot be unlocked", detail)

    def _bytes(self, name: str) -> bytes | None:
        with _accessing(name, "read"), suppress(FileNotFoundError):
            return read_whole(self._folder / name)
        return None


class LocalBackend:
    def __init__(self, context: BackendContext, path: str | None, workspace_dir: str | None) -> None:
        self._context = context
        self._folder = context.folder
        self._path = path or STATE_FILE
        self._workspace_dir = workspace_dir or WORKSPACE_DIR
        self._flags = context.paths

    def store(self, workspace: str) -> LocalStore:
        own = self._path if workspace == DEFAULT_WORKSPACE else f"{self._workspace_dir}/{workspace}/{STATE_FILE}"
        return LocalStore(
            self._context, self._flags.state or own, self._flags.state_out, self._flags.backup, self._workspace_dir
        )

    def workspaces(self) -> list[str]:
        named = sorted(path.name for path in (self._folder / self._workspace_dir).glob("*") if path.is_dir())
        return [DEFAULT_WORKSPACE, *(name for name in named if name != DEFAULT_WORKSPACE)]

    def create_workspace(self, name: str) -> None:
        with _accessing(f"{self._workspace_dir}/{name}", "created"):
            (self._folder / self._workspace_dir / name).mkdir(parents=True, exist_ok=True)

    def delete_workspace(self, name: str) -> None:
        with _accessing(f"{self._workspace_dir}/{name}", "deleted"):
            shutil.rmtree(self._folder / self._workspace_dir / name)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> LocalBackend:
    return LocalBackend(context, settings.get("path"), settings.get("workspace_dir"))
