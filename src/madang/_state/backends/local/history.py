"""The last final states of a local state, as files in a hidden folder beside it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Final

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.files import write_atomically
from madang._state.backends.local.locked_file import read_whole
from madang._state.cipher import Cipher, read_envelope
from madang._state.history.versions import StoredVersion, StoredVersions

LIMIT_VARIABLE: Final = "MADANG_STATE_HISTORY"
DEFAULT_LIMIT: Final = 20
_LAYOUT: Final = "v1"
# "*.tfstate.*" ignores such a file, and no search for "*.tfstate" takes it for a state that is in use.
_ENDING: Final = ".tfstate.backup"


class LocalHistory:
    """Each file has the bytes that the state had, and the time at which it got them. Higher numbers are newer."""

    def __init__(self, state: Path, workspace_dir: Path, cipher: Cipher, environment: Mapping[str, str]) -> None:
        self.cipher = cipher
        self._named, self._state = state, Path(os.path.realpath(state))
        self._limit = environment.get(LIMIT_VARIABLE) or str(DEFAULT_LIMIT)
        name = f".{self._state.name.removesuffix('.tfstate')}.tfstate.history"
        if self._state.parent == Path(os.path.realpath(workspace_dir)):
            # Every engine takes a folder there for a workspace.
            self._folder, self._prefix = self._state.parent, f"{name}.{_LAYOUT}-"
        else:
            self._folder, self._prefix = self._state.with_name(name), f"{_LAYOUT}-"
        self._is_resealed = False

    def versions(self) -> StoredVersions:
        try:
            files = [self._state] * self._state.is_file() + [path for _, path in self._kept()]
            found = [StoredVersion(partial(_fetch, path), _time_of(path), path is self._state) for path in files]
        except OSError as problem:
            raise _not_accessible(problem, "read") from None
        is_off = self._kept_at_most() == 0
        return StoredVersions(found, f"{LIMIT_VARIABLE} is 0, so no earlier state is kept." if is_off else "")

    def keep(self) -> None:
        if not self._state.is_file():  # It may be /dev/null.
            return
        try:
            data, kept = read_whole(self._state), self._kept()
            is_new = bool(data.strip()) and not (kept and kept[0][1].read_bytes() == data)
            protect = self._protection(data)
            if protect:
                for path in (*(path for _, path in kept), *self._backups_of_edits()):
                    _rewrite(path, protect)
            limit = self._kept_at_most()
            if is_new and limit:
                kept.insert(0, self._add(kept[0][0] + 1 if kept else 1, protect(data) if protect else data))
            for _, path in kept[limit:]:
                path.unlink(missing_ok=True)
        except OSError as problem:
            raise _not_accessible(problem, "written") from None

    def _kept_at_most(self) -> int:
        if not re.fullmatch("[0-9]{1,6}", self._limit):
            raise failure(f"Invalid {LIMIT_VARIABLE}", f"{LIMIT_VARIABLE} is the number of states to keep, such as 20.")
        return int(self._limit)

    def _kept(self) -> list[tuple[int, Path]]:
        """The files with their numbers, newest first."""
        pattern = re.compile(f"{re.escape(self._prefix)}([0-9]+){re.escape(_ENDING)}")
        matches = map(pattern.fullmatch, os.listdir(self._folder) if self._folder.is_dir() else ())
        return sorted(((int(found[1]), self._folder / found[0]) for found in matches if found), reverse=True)

    def _backups_of_edits(self) -> list[Path]:
        """The backups that commands such as `state rm` leave, each with a time in its name."""
        pattern = re.compile(rf"{re.escape(self._named.name)}\.[0-9]+\.backup")
        return [path for path in self._named.parent.iterdir() if pattern.fullmatch(path.name) and path.is_file()]

    def _add(self, number: int, data: bytes) -> tuple[int, Path]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"{self._prefix}{number:06}{_ENDING}"
        _write(path, data, self._state.stat())
        return number, path

    def _protection(self, current: bytes) -> Callable[[bytes], bytes] | None:
        """What it takes for the kept states to be as encrypted as the current one is, or is about to be."""
        if self.cipher.met_fallback and not self._is_resealed:
            self._is_resealed = True
            return self._resealed
        return self._sealed if read_envelope(current) else None

    def _sealed(self, data: bytes) -> bytes:
        return data if read_envelope(data) else self.cipher.seal(data, _visible(data))

    def _resealed(self, data: bytes) -> bytes:
        try:
            plain = self.cipher.unseal(data, "A kept state") if read_envelope(data) else data
        except DiagnosticError:
            return data  # Its key is gone from the configuration, and may come back.
        return self.cipher.seal(plain, _visible(plain))


def _visible(plain: bytes) -> dict[str, object]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        document = json.loads(plain)
        return {"serial": document["serial"], "lineage": document["lineage"]}
    return {}


def _rewrite(path: Path, protect: Callable[[bytes], bytes]) -> None:
    if (protected := protect(data := path.read_bytes())) != data:
        _write(path, protected, path.stat())


def _write(path: Path, data: bytes, dated_as: os.stat_result) -> None:
    write_atomically(path, data)
    os.utime(path, ns=(dated_as.st_atime_ns, dated_as.st_mtime_ns))


def _time_of(path: Path) -> datetime | None:
    with suppress(FileNotFoundError):
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return None


def _fetch(path: Path) -> bytes | None:
    try:
        return read_whole(path)
    except FileNotFoundError:
        return None
    except OSError as problem:
        raise _not_accessible(problem, "read") from None


def _not_accessible(problem: OSError, doing: str) -> DiagnosticError:
    name = problem.filename or "The state's history"
    return failure("State history not accessible", f"{name} could not be {doing}: {problem.strerror}.")
