"""From a path that a file gives to the file that it means, and back."""

from __future__ import annotations

import os
from pathlib import Path

from madang._stacks.terragrunt.context import CONFIG_NAME, JSON_CONFIG_NAME, STACK_NAME


def joined(folder: Path, path: str) -> Path:
    return Path("/" + os.path.normpath(os.path.join(folder, path)).lstrip("/"))


def spelt_like(root: Path, folder: Path) -> Path:
    """A folder's path without links, but for those in the root's own path."""
    real = os.path.realpath(folder)
    beside = os.path.normpath(root / os.path.relpath(real, os.path.realpath(root)))
    return Path(beside if os.path.realpath(beside) == real else real)


def repository_around(folder: Path) -> Path | None:
    start = folder.resolve()
    # In a linked work tree or a submodule, .git is a file.
    marks = (".git", ".git/HEAD")
    return next((at for at in (start, *start.parents) if any(os.path.isfile(at / mark) for mark in marks)), None)


def dependency_at(path: Path) -> Path:
    """The file of the unit or the stack that a dependency's path means."""
    config = config_at(path)
    return path / STACK_NAME if not os.path.exists(config) and os.path.isfile(path / STACK_NAME) else config


def config_at(path: Path) -> Path:
    """The path itself if it names a file, or else the unit's file in that folder, which may not exist."""
    if os.path.isfile(path) or (path.name.endswith((".hcl", ".hcl.json")) and not os.path.isdir(path)):
        return path
    in_json = path / JSON_CONFIG_NAME
    return in_json if os.path.exists(in_json) else path / CONFIG_NAME
