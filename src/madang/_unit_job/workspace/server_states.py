"""Keeping on the server the states that would be local files, and opening the workspace's states with the run's token.

No file is rewritten, and the token is in no file, plan or environment.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote, unquote, urlsplit

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import dataclass, replace
from madang._stacks.discovery.tree import UnitTree, is_stack
from madang._stacks.roots.repository_roots import roots_of
from madang._stacks.terragrunt.context import CACHE_NAME
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.unit_names import is_root, unit_name
from madang._stacks.workdir.state_checks import has_objects
from madang._stacks.workdir.working_copy import locate_dependency
from madang._state.backends.context import BackendContext, StatePaths
from madang._state.backends.http.backend import HttpStateClient
from madang._state.backends.local import backend as local
from madang._state.backends.protocol import DEFAULT_WORKSPACE, Backend, StateStore
from madang._state.backends.remote import RemoteStore
from madang._state.backends.settings import read_settings
from madang._workers.spec import WorkspaceSpec

# For about a minute, so that an apply outlasts a restart of the server.
_PATIENCE: Final = {"retry_max": 30, "retry_wait_min": 1, "retry_wait_max": 2}
# The settings of a unit's own backend, and a proxy of plain HTTP, which would see the token and the states.
_NOT_FOR_SERVER: Final = re.compile(r"TF_HTTP_|(?i:http_proxy)$")


@dataclass(frozen=True, slots=True)
class _Redirected:
    open_store: Callable[[str], StateStore]
    selected: str
    only: str = ""  # in place of a cloud block or a remote backend: what that calls this workspace

    def store(self, workspace: str) -> StateStore:
        return self.open_store(workspace)

    def workspaces(self) -> list[str]:
        return list(dict.fromkeys([DEFAULT_WORKSPACE, self.only or self.selected]))

    def check_runs_here(self, workspace: str) -> None:
        """This is the server's own run."""

    def create_workspace(self, name: str) -> None:
        """Its state is made by its first apply."""

    def delete_workspace(self, name: str) -> None:
        raise failure("Workspace not deleted", "A run on the server deletes no state.")


class ServerStates:
    def __init__(self, spec: WorkspaceSpec, reader: TerragruntReader) -> None:
        self.units: dict[Path, Path] = {}  # the folder of each unit that has run, by that of its working copy
        self.opened: set[str] = set()  # the units' own states on the server
        self.with_backend: set[Path] = set()  # the working copies that have another backend than "local"
        self._spec, self._reader, self._folder = spec, reader, reader.context.folder
        self._address = f"{spec.server_url}/state/{spec.name}"
        self._by_file: dict[str, str] = {}

    def redirect(self, kind: str, settings: Mapping[str, Any], context: BackendContext) -> Backend | None:
        selected = context.environment.get("TF_WORKSPACE") or DEFAULT_WORKSPACE
        if kind == "local" and context.is_own and context.folder in self.with_backend:
            return None  # init is looking for a state to move into the backend, and a run moves none.
        if kind == "local":
            files = local.open_backend(settings, context)
            return _Redirected(lambda name: self._in_place_of(files.store(name), name, context), selected)
        if (state := self._named_by(kind, settings, context.environment)) is None:
            return None
        return _Redirected(lambda _: self._store(state, context), selected, self._called_by(kind, settings))

    def _called_by(self, kind: str, settings: Mapping[str, Any]) -> str:
        """What terraform.workspace is for a client with these settings, and so must be for a run."""
        if kind != "remote":
            return self._spec.name if kind == "cloud" else ""
        match settings:
            case {"workspaces": {"prefix": str(prefix)}} if prefix:
                return self._spec.name.removeprefix(prefix)
        return DEFAULT_WORKSPACE

    def _named_by(self, kind: str, settings: Mapping[str, Any], environment: Mapping[str, str]) -> str | None:
        """The state of this workspace that a backend's settings name, if they do."""
        if kind == "http":
            address = str(settings.get("address") or environment.get("TF_HTTP_ADDRESS", "")).rstrip("/")
            is_ours = f"{address}/".startswith(f"{self._address}/")
            return unquote(address[len(self._address) + 1 :]) if is_ours else None
        host = str(settings.get("hostname") or environment.get("TF_CLOUD_HOSTNAME", "")).lower().removesuffix(":443")
        if kind not in ("cloud", "remote") or host != urlsplit(self._spec.server_url).netloc.lower().removesuffix(
            ":443"
        ):
            return None
        block = settings.get("workspaces") or {}
        block = block[0] if isinstance(block, list) else block
        selected = environment.get("TF_WORKSPACE")
        name = block.get("name") or (f"{block.get('prefix') or ''}{selected}" if selected else None)
        return "" if name == self._spec.name or (name is None and not self._spec.is_stack) else None

    def _in_place_of(self, file: StateStore, workspace: str, context: BackendContext) -> StateStore:
        path = os.path.realpath(context.folder / file.name)
        state = self._own_state(context.folder, workspace) if context.is_own else self._owner_of(path)
        if state is None and os.path.isfile(path):
            return file
        if state is None:
            detail = (
                f"terraform_remote_state reads {file.name}, which no unit of this workspace has. Make one workspace "
                'of the stack that holds both, or read that state from its backend, such as "http" on this server.'
            )
            raise failure("Local state of another workspace", detail)
        if has_objects(Path(path)):
            detail = (
                f"{os.path.relpath(path, self._folder)} has objects, but a run keeps its state on the server, and "
                f'would make them again. Store it at {self._url(state)} with "madang state push" and the "http" '
                "backend, and then take the file out of the repository."
            )
            raise failure("State file in the repository", detail)
        if context.is_own:
            self._by_file[path] = state
        return self._store(state, context)

    def _own_state(self, folder: Path, workspace: str) -> str:
        unit = self.units.get(folder) or self._unit_of(folder)
        if not (unit.is_relative_to(self._folder) if self._spec.is_stack else unit == self._folder):
            detail = (
                f"{os.path.relpath(unit, self._folder)} has local state, and is no unit of this workspace. Make one "
                "workspace of the stack that holds both, or give that unit a backend."
            )
            raise failure("Local state of another workspace", detail)
        if not self._spec.is_stack:
            return ""
        return state_name(os.path.relpath(unit, self._folder) + f"@{workspace}" * (workspace != DEFAULT_WORKSPACE))

    def _unit_of(self, folder: Path) -> Path:
        if CACHE_NAME in folder.parts:
            return Path(*folder.parts[: folder.parts.index(CACHE_NAME)])
        return next((unit for unit, copy in self._copies() if copy == folder), folder)

    def _copies(self) -> Iterator[tuple[Path, Path]]:
        """Each Terragrunt unit with its working copy, which download_dir may put anywhere."""
        for config in UnitTree(self._reader).members if self._spec.is_stack else ():
            with suppress(DiagnosticError):
                if not is_stack(config) and (outline := self._reader.state_outline(config)):
                    yield config.parent, locate_dependency(self._reader.context, outline, in_tree=True).module_dir

    def _owner_of(self, path: str) -> str | None:
        if path in self._by_file or not self._spec.is_stack:
            return self._by_file.get(path)
        for config, address in roots_of(self._reader).states.items():
            if (address.kind, address.key) == ("local", path) and is_root(config):
                name = unit_name(config, self._folder).removesuffix(f"@{DEFAULT_WORKSPACE}")
                return state_name(name) if config.is_relative_to(self._folder) else None
        return None

    def _url(self, state: str) -> str:
        return f"{self._address}/{quote(state, safe='/@')}".rstrip("/")

    def _client(self, state: str, context: BackendContext) -> HttpStateClient:
        addresses = dict.fromkeys(("address", "lock_address", "unlock_address"), self._url(state))
        environment = {name: text for name, text in context.environment.items() if not _NOT_FOR_SERVER.match(name)}
        settings = {**addresses, **_PATIENCE, "username": "run", "password": self._spec.token}
        return HttpStateClient(read_settings(settings, replace(context, environment=environment, paths=StatePaths())))

    def _store(self, state: str, context: BackendContext) -> RemoteStore:
        if context.is_own:
            self.opened.add(state)
        return RemoteStore(self._client(state, context), context)

    def fingerprint(self, state: str) -> str:
        context = BackendContext(self._folder, self._folder, self._reader.context.environment)
        return hashlib.sha256(self._client(state, context).get() or b"").hexdigest()


def state_name(unit: str) -> str:
    return "" if unit == "." else unit
