"""The commit that a change was made from. Whatever git does, it neither fails a command nor holds it up for long."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from madang._base.child_environment import startable

# A worker has the files without their repository, so it is told the commit, and whether they were clean.
CHECKOUT_VARIABLE: Final = "MADANG_CHECKOUT"
_SECONDS: Final = 2.0  # for all questions together
_COMMIT: Final = re.compile(r"[0-9a-f]{40,64}")
# What runs leave in a tree themselves, and no run reads as configuration.
_LEFT_BY_RUNS: Final = ("*.tfstate", "*.tfstate.*", "*.tfstate.*/**", ".terraform/**", ".terragrunt-cache/**")
# A status can otherwise write the index, or fetch what a partial clone lacks.
_READ_ONLY: Final = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "0"}


class Checkout(NamedTuple):
    """None is for what git could not tell."""

    commit: str | None = None
    is_clean: bool | None = None


def checkout_of(folder: Path, environment: Mapping[str, str], own_files: tuple[Path, ...] = ()) -> Checkout:
    """The commit that is checked out around a folder, and whether the files are just those of that commit.

    `own_files` are the run's own, such as its saved plan, and do not count.
    """
    if (given := environment.get(CHECKOUT_VARIABLE)) is not None:
        commit, _, status = given.partition(" ")
        return Checkout(commit or None, {"True": True, "False": False}.get(status))
    program = shutil.which("git", path=environment.get("PATH", ""))
    if program is None or not ("GIT_DIR" in environment or _is_in_repository(folder)):
        return Checkout()
    git = _Git(os.path.abspath(program), folder, startable(environment) | _READ_ONLY)
    top, _, commit = (git.ask("rev-parse", "--show-toplevel", "HEAD") or "").rstrip("\n").rpartition("\n")
    if not _COMMIT.fullmatch(commit):
        return Checkout()
    return Checkout(commit, _is_clean(git, [path.relative_to(top) for path in own_files if path.is_relative_to(top)]))


def _is_in_repository(folder: Path) -> bool:
    return any(os.path.lexists(above / ".git") for above in (folder, *folder.parents))


def _is_clean(git: _Git, own_files: list[Path]) -> bool | None:
    """Ask for the status, with each setting off by which a repository could have git start a program."""
    names = git.ask("config", "--list", "--name-only", "-z")
    filters = {name.rpartition(".")[0] for name in (names or "").split("\0") if name.startswith("filter.")}
    if names is None or any("=" in name for name in filters):  # -c cannot name such a filter
        return None
    off = ["core.fsmonitor", *(f"{name}.{part}" for name in filters for part in ("clean", "process", "required"))]
    changes = git.ask(
        *(word for name in off for word in ("-c", f"{name}=")),
        *("status", "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty", "--", ":/"),
        *(f":(top,exclude,glob)**/{pattern}" for pattern in _LEFT_BY_RUNS),
        *(f":(top,exclude,literal){path}" for path in own_files),
    )
    return None if changes is None else not changes


class _Git:
    def __init__(self, program: str, folder: Path, environment: Mapping[str, str]) -> None:
        self._program, self._folder, self._environment = program, folder, environment
        self._deadline = time.monotonic() + _SECONDS

    def ask(self, *arguments: str) -> str | None:
        """The output. None if git fails, or the time is up."""
        try:
            process = subprocess.Popen(
                [self._program, *arguments],
                cwd=self._folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # so that it has no terminal to ask on, and its children end with it
            )
        except (OSError, ValueError):
            return None
        try:
            output = process.communicate(timeout=max(0, self._deadline - time.monotonic()))[0]
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # On a stuck disk, not even that ends it.
                process.communicate(timeout=0.2)
            return None
        return None if process.returncode else os.fsdecode(output)
