"""A Terragrunt unit's module and own .tf files, seen as a root's are."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from madang._base.diagnostics import DiagnosticError
from madang._flags.parsing import flag_values
from madang._install.lock_file import LOCK_FILE
from madang._language.config.inputs import InputSource, VariableFile, automatic_files, is_automatic
from madang._language.config.sources import is_configuration
from madang._language.values.model import Value
from madang._stacks.roots.files_read import FilesRead
from madang._stacks.roots.module_folders import ModuleFolders
from madang._stacks.roots.remote_states import settings_data
from madang._stacks.roots.static_scope import StaticRoot
from madang._stacks.roots.variables import as_sources, given_values, typed_sources, variables_files
from madang._stacks.terragrunt.model import Outline
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.workdir.working_copy import local_module, locate
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.backends.state_address import StateAddress, state_address


class UnitConfiguration:
    """The configuration that a unit runs, as far as it is on this disk."""

    def __init__(self, reader: TerragruntReader, outline: Outline, folders: ModuleFolders) -> None:
        self._reader = reader
        self._config = outline.config
        self._folders = folders
        self._own = folders.at(outline.config.parent).path
        self._module = folders.at(local_module(outline) or self._own).path

    @cached_property
    def parts(self) -> list[StaticRoot]:
        """The module, and the unit's own files that are laid over it."""
        environment, inputs = self._reader.context.environment, cache(self._inputs)
        sources = [*(VariableFile(str(self._own / name)) for name in automatic_files(self._own)), *self._sources]
        there = [
            item for item in sources if not isinstance(item, VariableFile) or os.path.isfile(self._module / item.path)
        ]
        return [
            StaticRoot(
                self._folders, folder, environment, given_values(self._folders.at(folder), there, environment, inputs)
            )
            for folder in dict.fromkeys((self._module, self._own))
        ]

    def reads_any(self, files: Collection[Path]) -> bool:
        """Whether a run would read one of the files, whose paths are real. Raises DiagnosticError."""
        # In the working copy, the unit's files lie where those of the module do.
        laid_over = [self._module / file.relative_to(self._own) for file in files if self._own in file.parents]
        seen = {*files, *(file for file in laid_over if not is_configuration(file.name))}
        if any(file.parent == self._module and (is_automatic(file.name) or file.name == LOCK_FILE) for file in seen):
            return True
        if any(FilesRead(part).includes_any(seen) for part in self.parts):
            return True
        others = {file for file in seen if not is_configuration(file.name)}
        return bool(others) and not others.isdisjoint(variables_files(self._module, self._sources))

    def files_read(self) -> set[Path]:
        """The files that a run would read and that are there now. Raises DiagnosticError."""
        named = {*variables_files(self._module, self._sources), *variables_files(self._own, self._sources)}
        named |= {folder / name for folder in (self._module, self._own) for name in automatic_files(folder)}
        return set(filter(os.path.isfile, named)).union(*(FilesRead(part).existing() for part in self.parts))

    def own_state(self) -> StateAddress | None:
        """The state that the unit's remote_state block names."""
        with suppress(DiagnosticError):
            if (unit := self._reader.state_outline(self._config)) and (remote := unit.remote_state):
                environment = self._reader.context.environment
                folder = locate(self._reader.context, unit).module_dir
                workspace = environment.get("TF_WORKSPACE") or DEFAULT_WORKSPACE
                return state_address(remote.backend, settings_data(dict(remote.config)), workspace, folder, environment)
        return None

    @cached_property
    def _sources(self) -> list[InputSource]:
        found: list[InputSource] = []
        with suppress(DiagnosticError):
            for extra in self._reader.extra_arguments(self._config):
                found += as_sources(list(flag_values(extra.arguments, "var", "var-file")))
                found += map(VariableFile, (*extra.required_var_files, *extra.optional_var_files))
        return [*found, *typed_sources(self._reader.context)]

    def _inputs(self) -> Mapping[str, Value] | None:
        with suppress(DiagnosticError):
            return self._reader.inputs(self._config)
        return None
