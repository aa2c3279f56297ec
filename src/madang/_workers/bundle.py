"""A tree of files as plain data. Times and owners are left out, so that the same files have the same digest."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Final

from madang._base.diagnostics import failure

MAX_BYTES: Final = 256 << 20
_FILE, _PROGRAM, _LINK, _FOLDER = "file", "program", "link", "folder"


def bundle_of(files: Mapping[str, Path | bytes | None]) -> list[Any]:
    """`files` has, for each name in the bundle, a file on this disk, its content, or None for a folder."""
    try:
        found = {name: path.lstat() for name, path in files.items() if isinstance(path, Path)}
        if (size := sum(item.st_size for item in found.values())) > MAX_BYTES:
            largest = sorted(found, key=lambda name: -found[name].st_size)[:3]
            detail = (
                f"They have {size >> 20} MiB, and the limit is {MAX_BYTES >> 20}. Leave some out with --omit. "
                f"The largest are {', '.join(str(files[name]) for name in largest)}."
            )
            raise failure("Too many files to send", detail)
        return [[name, *_entry(files[name], found.get(name))] for name in sorted(files)]
    except OSError as problem:
        raise failure("Cannot read a file to send", f"{problem.filename}: {problem.strerror}.") from None


def _entry(source: Path | bytes | None, status: os.stat_result | None) -> tuple[str, bytes]:
    if not isinstance(source, Path) or status is None:
        return (_FILE, source) if isinstance(source, bytes) else (_FOLDER, b"")
    if stat.S_ISLNK(status.st_mode):
        return _LINK, os.fsencode(os.path.relpath(source.parent / os.readlink(source), source.parent))
    return _PROGRAM if status.st_mode & stat.S_IXUSR else _FILE, source.read_bytes()


def unbundle(entries: list[Any], folder: Path) -> None:
    """Write the files into an empty folder. Links come last, so that nothing is written through one."""
    made = {str(folder)}
    for name, kind, content in sorted(entries, key=lambda entry: entry[1] == _LINK):
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise failure("Damaged data refused", "A file among the sources would lie outside their folder.")
        path = os.path.join(folder, name)
        if (parent := path if kind == _FOLDER else os.path.dirname(path)) not in made:
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        if kind == _LINK and not os.path.lexists(path):
            os.symlink(os.fsdecode(content), path)
        elif kind in (_FILE, _PROGRAM):
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755 if kind == _PROGRAM else 0o644), "wb") as file:
                file.write(content)
