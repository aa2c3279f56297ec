"""Which workspaces a change affects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from madang._server.core.server import Server
from madang._server.runs.repositories import changed_files


class Changes:
    """Asks git once for all the workspaces that reach a repository in the same way."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._found: dict[tuple[str, ...], Sequence[str]] = {}

    def affect(self, workspace: Row[Any], base: str, commit: str, ref: str = "") -> bool:
        """Until a workspace has run, nothing tells which files it reads, so any change counts."""
        if workspace.watched_paths is None:
            return True
        if (key := (workspace.repository, base, commit)) not in self._found:
            self._found[key] = changed_files(self._server, workspace, base, commit, ref)
        starts = tuple("" if path == "." else f"{path}/" for path in (workspace.folder, *workspace.watched_paths))
        # A changed submodule is named by its folder alone.
        return any(
            f"{file}/".startswith(starts) or any(it.startswith(f"{file}/") for it in starts)
            for file in self._found[key]
        )
