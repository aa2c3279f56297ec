"""Functions on paths and files."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from madang._language.eval.functions.declaration import FunctionGroup, param, string
from madang._language.eval.functions.definition import FunctionError
from madang._language.eval.functions.encoding import encode_base64
from madang._language.eval.functions.globs import find_paths
from madang._language.eval.functions.table import FunctionTable
from madang._language.values.model import Value, make_string
from madang._language.values.sets import make_set
from madang._language.values.types import BOOL, STRING, SetType

FUNCTIONS = FunctionGroup()
_PATH: Final = param("path", STRING, marks="outer")


def _clean(path: str) -> str:
    cleaned = posixpath.normpath(path)
    return cleaned[1:] if cleaned.startswith("//") else cleaned


@FUNCTIONS.define("pathexpand", string("path"), returns=STRING, contextual=True)
def _pathexpand(table: FunctionTable, path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/", "\\"):
        raise FunctionError("~ can stand only for your own home folder", 0)
    home = table.context.environment.get("HOME")
    if not home:
        import pwd

        with _reporting(path):
            home = pwd.getpwuid(os.getuid()).pw_dir
    return _clean(f"{home}/{path[1:]}")


def _unreadable(path: str, error: Exception) -> FunctionError:
    if isinstance(error, FileNotFoundError):
        reason = "there is no such file (functions cannot read a file that a resource has yet to create)"
        return FunctionError(reason, 0, detail=f'"{path}"')
    cause = error.strerror if isinstance(error, OSError) else "the path is not usable"
    return FunctionError(f"the file cannot be read ({cause})", 0, detail=f'"{path}"')


@contextmanager
def _reporting(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        raise _unreadable(path, error) from None


@contextmanager
def resolved_path(table: FunctionTable, path: str) -> Iterator[Path]:
    """Resolve a path argument. A failure to use it inside the block becomes a FunctionError."""
    with _reporting(path):
        yield table.context.base_dir / _clean(_pathexpand(table, path))


@FUNCTIONS.define("file", _PATH, returns=STRING, contextual=True)
def read_text(table: FunctionTable, path: str) -> str:
    with resolved_path(table, path) as file:
        data = file.read_bytes()
    try:
        return data.decode()
    except UnicodeError:
        reason = "the file is not UTF-8 text; save it as UTF-8, or use filebase64 or a file hash function"
        raise FunctionError(reason, 0, detail=f'"{path}"') from None


@FUNCTIONS.define("filebase64", _PATH, returns=STRING, contextual=True)
def _filebase64(table: FunctionTable, path: str) -> Value:
    with resolved_path(table, path) as file:
        return encode_base64(file.read_bytes())


@FUNCTIONS.define("fileexists", _PATH, returns=BOOL, contextual=True)
def _fileexists(table: FunctionTable, path: str) -> Value:
    with resolved_path(table, path) as file:
        try:
            mode = file.stat().st_mode
        except FileNotFoundError:
            return False
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device, a pipe or a socket"
        raise FunctionError(f"the path names {kind}, not a file", 0, detail=f'"{path}"')
    return True


@FUNCTIONS.define("fileset", _PATH, param("pattern", STRING, marks="outer"), returns=SetType(STRING), contextual=True)
def _fileset(table: FunctionTable, folder: str, pattern: str) -> Value:
    base = os.fspath(table.context.base_dir)
    start = posixpath.normpath(posixpath.join(base, folder)) + "/"
    names: list[Value] = []
    for found in find_paths(table.context.base_dir, _clean(f"{folder or '.'}/{pattern}")):
        path = posixpath.join(base, found)
        try:
            mode = os.stat(path).st_mode
        except OSError as error:
            raise _unreadable(found, error) from None
        if stat.S_ISREG(mode):
            path = posixpath.normpath(path)
            name = path.removeprefix(start) if path.startswith(start) else posixpath.relpath(path, start)
            names.append(make_string(os.fsencode(name).decode(errors="replace")))
    return make_set(STRING, names)


@FUNCTIONS.define("abspath", string("path"), returns=STRING, contextual=True)
def _abspath(table: FunctionTable, path: str) -> Value:
    return _clean(posixpath.join(table.context.base_dir, path))


@FUNCTIONS.define("basename", string("path"), returns=STRING)
def _basename(path: str) -> Value:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


@FUNCTIONS.define("dirname", string("path"), returns=STRING)
def _dirname(path: str) -> Value:
    return _clean(posixpath.dirname(path))
