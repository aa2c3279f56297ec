"""One plain root, in one workspace."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from madang._base.diagnostics import DiagnosticError
from madang._base.records import replace
from madang._install.lock_file import LOCK_FILE
from madang._language.config.inputs import InputSource, VariableFile, is_automatic
from madang._operations.requests import OperationSettings, UnitSettings
from madang._stacks.roots.files_read import FilesRead
from madang._stacks.roots.module_folders import ModuleFolders
from madang._stacks.roots.remote_states import own_state
from madang._stacks.roots.roots_file import RootBlock
from madang._stacks.roots.static_scope import StaticRoot
from madang._stacks.roots.variables import both_spellings, given_values, typed_flags, typed_sources, variables_files
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.unit_names import workspace_of
from madang._state.backends.state_address import StateAddress


class Root:
    """A root with what the roots files give it. Its files are read on first use, which may raise DiagnosticError."""

    def __init__(
        self,
        config: Path,
        context: StackContext,
        folders: ModuleFolders,
        blocks: Sequence[RootBlock] = (),
        roots_files: Sequence[Path] = (),
    ) -> None:
        self.config = config
        self.blocks = blocks
        self.backend_config = [setting for block in blocks for setting in block.backend_config]
        self.module = folders.at(config.parent)
        self._context = context
        self._folders = folders
        self._roots_files = roots_files

    def settings(self, environment: Mapping[str, str] | None = None) -> OperationSettings:
        """The settings of a command in the root, before its flags."""
        folder, named = self.module.path, workspace_of(self.config)
        given = {**(self._context.environment if environment is None else environment), "PWD": str(self.config.parent)}
        settings = OperationSettings(
            folder=folder,
            launch_folder=self.config.parent,
            environment=given | ({"TF_WORKSPACE": named} if named else {}),
            via="stack",
            unit=UnitSettings(keeps_workspace=True, has_listed_workspace=bool(named)),
        )
        names = (name for block in self.blocks for name in block.var_files_in(settings.workspace))
        return replace(settings, input_sources=tuple(VariableFile(name, is_implied=True) for name in names))

    @cached_property
    def static(self) -> StaticRoot:
        settings = self._settings
        given = given_values(self.module, self.input_sources, settings.environment)
        return StaticRoot(self._folders, self.module.path, settings.environment, given, settings.workspace)

    @cached_property
    def state(self) -> StateAddress:
        return own_state(self.static, self.init_settings)

    @cached_property
    def written_state(self) -> StateAddress:
        """The state by the root's files alone. The run's flags and variables may be meant for another root."""
        kept = {name: text for name, text in self._context.environment.items() if name == "TF_WORKSPACE"}
        return Root(
            self.config, replace(self._context, environment=kept, arguments=()), self._folders, self.blocks
        ).state

    @cached_property
    def init_settings(self) -> list[str]:
        """Each value of -backend-config that an init of the root gets."""
        return [*self.backend_config, *(text for _, text in typed_flags(self._context, "init", "backend-config"))]

    @cached_property
    def input_sources(self) -> list[InputSource]:
        return [*self._settings.input_sources, *typed_sources(self._context)]

    @property
    def has_remote_modules(self) -> bool:
        with suppress(DiagnosticError):
            return any(
                module.local_source(call) is None
                for module in self.static.module.walk()
                for call in module.folder.calls.values()
            )
        return False

    def reads_any(self, files: Collection[Path]) -> bool:
        """Whether a run would read one of the files, whose paths are real."""
        if any(file.parent == self.module.path and is_automatic(file.name) for file in files):
            return True
        return not self._own_files.isdisjoint(files) or self._files_read.includes_any(files)

    def files_read(self) -> set[Path]:
        return self._files_read.existing() | set(filter(os.path.isfile, self._own_files))

    @cached_property
    def _settings(self) -> OperationSettings:
        return self.settings()

    @cached_property
    def _files_read(self) -> FilesRead:
        return FilesRead(self.static)

    @cached_property
    def _own_files(self) -> set[Path]:
        folder, names = self.module.path, [LOCK_FILE, *(item for item in self.init_settings if "=" not in item)]
        return {*self._roots_files, *variables_files(folder, self.input_sources), *both_spellings(folder, names)}
