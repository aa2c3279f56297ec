"""What the user's git says about the repository around a tree."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from madang._base.diagnostics import failure


def _git(folder: Path, environment: Mapping[str, str], *arguments: str) -> str | None:
    """Run git, and give its output. None if it fails."""
    import shutil
    import subprocess

    program = shutil.which("git", path=environment.get("PATH", ""))
    if program is None:
        return None
    command = [os.path.abspath(program), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def repository_root(folder: Path, environment: Mapping[str, str]) -> Path | None:
    found = _git(folder, environment, "rev-parse", "--show-toplevel")
    return Path(found) if found else None


class Repository:
    def __init__(self, root: Path, environment: Mapping[str, str]) -> None:
        self.root = root
        self._environment = environment

    def default_branch(self) -> str:
        """The default branch, from what is stored here: no remote is asked."""
        remote = self._ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or ""
        return remote.removeprefix("origin/") or self._ask("config", "init.defaultBranch") or "main"

    def snapshot(self, reference: str) -> str:
        """The id of the files at a branch, tag or commit."""
        is_a_name = not reference.startswith("-") and "\0" not in reference
        found = self._ask("rev-parse", "--verify", "--quiet", f"{reference}^{{tree}}") if is_a_name else None
        if not found:
            detail = f'The repository has no branch, tag or commit "{reference}". A shallow clone may need a fetch.'
            raise failure("Unknown git reference", detail)
        return found

    def files(self, snapshot: str) -> set[Path]:
        return self._paths("ls-tree", "-r", "-z", "--name-only", snapshot)

    def differing(self, before: str, after: str) -> set[Path]:
        return self._paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after)

    def text(self, snapshot: str, file: Path) -> str:
        return self._ask("cat-file", "blob", f"{snapshot}:{file.relative_to(self.root)}") or ""

    def _paths(self, *arguments: str) -> set[Path]:
        text = self._ask(*arguments)
        if text is None:
            raise failure("Cannot read the repository", f"git {arguments[0]} failed in {self.root}.")
        return {self.root / name for name in text.split("\0") if name}

    def _ask(self, *arguments: str) -> str | None:
        return _git(self.root, self._environment, *arguments)
