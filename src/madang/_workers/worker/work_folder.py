"""A worker's folder: one checkout for each unit that is running, and caches that hold nothing in the clear."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from madang._base.diagnostics import failure
from madang._workers.stores import FolderStore

_TEMPORARY, _OWNER = "tmp", "step"
_UNSAVED: Final = "errored.tfstate"


class Checkout:
    """Where one unit runs. It is the same path each time, since a configuration may store its own path in the state."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[int | None]:
        """The descriptor of its lock, or None if another step has it. The step's process holds it too."""
        descriptor = os.open(f"{self.path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                yield descriptor
        finally:
            os.close(descriptor)

    def begin(self, owner: bytes) -> Path:
        """Make the folder, and give one for temporary files. That is elsewhere, as a socket's path must be short."""
        self.path.mkdir(mode=0o700)
        (self.path / _OWNER).write_bytes(owner)
        (self.path / _TEMPORARY).symlink_to(temporary := tempfile.mkdtemp(prefix="madang-"))
        return Path(temporary)

    @property
    def owner(self) -> bytes | None:
        """What `begin` was told of the step."""
        with suppress(FileNotFoundError):
            return (self.path / _OWNER).read_bytes()
        return None

    def journals(self) -> dict[str, bytes]:
        """The journals of an apply that has not stored all that it did."""
        return {path.name: path.read_bytes() for path in self.path.glob("**/journals/*.journal")}

    @property
    def has_unsaved_state(self) -> bool:
        return any(self.path.glob(f"**/{_UNSAVED}"))

    def wipe(self) -> None:
        for folder in ((self.path / _TEMPORARY).resolve(), self.path):
            shutil.rmtree(folder, ignore_errors=True)
            if folder.exists():  # Some tools leave folders that cannot be written.
                for inner, names, _ in os.walk(folder):
                    for path in (Path(inner, name) for name in names if not os.path.islink(Path(inner, name))):
                        path.chmod(stat.S_IRWXU)
                shutil.rmtree(folder, ignore_errors=True)


class WorkFolder:
    def __init__(self, path: Path) -> None:
        self.providers, self._units = path / "providers", path / "units"
        self.cache = FolderStore(path / "sources")
        self.outbox = FolderStore(path / "outbox")  # journals that the artifact store has yet to take
        try:
            for folder in (path, self.providers, self._units):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as problem:
            raise failure("Cannot make the work folder", f"{problem.filename}: {problem.strerror}.") from None

    def checkout(self, name: str) -> Checkout:
        return Checkout(self._units / hashlib.sha256(os.fsencode(name)).hexdigest()[:16])

    def checkouts(self) -> list[Checkout]:
        return [Checkout(path) for path in self._units.iterdir() if path.is_dir()]
