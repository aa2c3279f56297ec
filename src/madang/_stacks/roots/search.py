"""Searching a repository for its roots. All of it is searched, since a module's callers can lie anywhere."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Final

from madang._base.diagnostics import DiagnosticError, failure, suggestion
from madang._install.module_sources import split_source
from madang._language.config.sources import is_configuration
from madang._stacks.roots.module_folders import ModuleFolder, ModuleFolders, argument, is_local_source
from madang._stacks.roots.recognition import NO_SIGN, RootVerdict, by_content, by_place, has_state
from madang._stacks.roots.roots_file import ROOTS_FILE, RootBlock, RootsFile, read_roots_file
from madang._stacks.roots.static_scope import StaticRoot
from madang._stacks.terragrunt.context import CONFIG_NAME, JSON_CONFIG_NAME
from madang._stacks.terragrunt.locations import repository_around, spelt_like
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.unit_names import unit_name
from madang._stacks.workdir.copy_marks import is_cache_dir
from madang._stacks.workdir.working_copy import local_module
from madang._state.backends.state_address import ANY

_NOT_ENTERED: Final = ("node_modules", "__pycache__")
_SOURCE: Final = r'\bsource"?\s*[=:]\s*"([^"\n]+)"'
_MAY_BE_ROOT: Final = r"\b(backend|cloud|provider|terraform_remote_state)\b"


class RootSearch:
    """The folders with configuration files around the working folder, each with the verdict on it."""

    def __init__(self, reader: TerragruntReader, static: Callable[[Path], StaticRoot], folders: ModuleFolders) -> None:
        self.terragrunt_units: list[Path] = []
        self._reader = reader
        self._static = static
        self._folders = folders
        self._working = reader.context.folder
        self._real_working = Path(os.path.realpath(self._working))
        self._files: dict[Path, RootsFile] = {}
        self._names: dict[Path, list[str]] = {}  # of each real folder with configuration files
        above = [self._real_working, *self._real_working.parents]
        with_file = [at for at in above if os.path.isfile(at / ROOTS_FILE)]
        self._top = repository_around(self._working) or (with_file or above[:1])[-1]
        self._scan()

    def spelt(self, real: Path) -> Path:
        """A folder's path as the working folder's is spelt, which may have links in it."""
        if self._working == self._real_working:
            return real
        return spelt_like(self._working, real)

    def files_above(self, real: Path) -> list[RootsFile]:
        """The roots files that have a say on a folder, the outermost first."""
        return [self._files[at] for at in reversed((real, *real.parents)) if at in self._files] if self._files else []

    def blocks_for(self, real: Path) -> list[RootBlock]:
        return [block for file in self.files_above(real) for block in file.blocks if block.path.matches(real)]

    @property
    def files(self) -> Collection[RootsFile]:
        return self._files.values()

    @cached_property
    def verdicts(self) -> dict[Path, RootVerdict]:
        """By real folder."""
        found = {
            folder: self._by_file(folder) or self.by_own_files(self._folders.at(folder), names)
            for folder, names in self._names.items()
        }
        for module, reason in self._uses():
            if module in found and not self._by_file(module):
                found[module] = RootVerdict(False, reason)
        for block in (block for file in self.files for block in file.blocks):
            if block.path.folder and block.path.folder not in found:
                known = (os.path.relpath(at, block.path.base) for at in found)
                detail = f'"{block.path.text}" has no configuration files.{suggestion(block.path.text, known)}'
                raise failure("No such root", detail, block.path.where)
        return found

    def by_own_files(self, module: ModuleFolder, names: Collection[str]) -> RootVerdict:
        if verdict := by_place(module, self._real_working, self._top):
            return verdict
        try:
            return by_content(module, names)
        except DiagnosticError:
            with suppress(DiagnosticError):
                if not module.mentions(_MAY_BE_ROOT):
                    return NO_SIGN
            return RootVerdict(True, "it may be one, but has a file that cannot be read")

    def _by_file(self, folder: Path) -> RootVerdict | None:
        if any(name in self._names[folder] for name in self._unit_names):
            return RootVerdict(False, "it is a Terragrunt unit")
        for file in self.files_above(folder):
            # A folder that is left out takes those in it along.
            if any(
                item.matches(at)
                for item in file.excluded
                for at in (folder, *folder.parents)
                if at.is_relative_to(file.path.parent)
            ):
                return RootVerdict(False, f"{self._name(file.path)} excludes it")
        for file in self.files_above(folder):
            if any(block.path.folder == folder for block in file.blocks):
                return RootVerdict(True, f"{self._name(file.path)} names it")
        return None

    def _uses(self) -> Iterator[tuple[Path, str]]:
        """The folders that serve another, each with how."""
        linked: dict[Path, dict[str, Path]] = {}
        for folder, names in self._names.items():
            for source in self._sources_in(folder):
                if not is_local_source(source):
                    for called in self._pinned(source) - {folder}:
                        yield called, f"{self._name(folder)} calls a module of that path from a repository"
                elif ANY not in source and (called := self._folders.at(folder / source).path) != folder:
                    yield called, f"{self._name(folder)} calls it as a module"
            for name in names:
                if is_configuration(name) and os.path.islink(file := os.path.join(folder, name)):
                    target = Path(os.path.realpath(file))
                    linked.setdefault(target.parent, {})[target.name] = folder
        for folder, users in linked.items():
            own = (
                name
                for name in self._names.get(folder, ())
                if is_configuration(name) or ".tfvars" in name or ".tfstate" in name
            )
            if users.keys() >= set(own):
                yield folder, f"{self._name(min(users.values()))} has links to its files, and it has none of its own"
        for config in self.terragrunt_units:
            # These units may have no part in the run, so their other locals must not run programs or call AWS.
            outline = self._reader.source_outline(config)
            local = local_module(outline)
            for used in {self._folders.at(local).path} if local else self._pinned(outline.source or ""):
                yield used, f"it is the source of the unit {unit_name(config, self._working)}"

    def _sources_in(self, folder: Path) -> list[str]:
        """The sources of a folder's calls. A typo in a caller must not make roots of its modules."""
        module, found = self._static(folder).module, list[str]()
        try:
            found = [module.scope.text(argument(call.body, "source")) for call in module.folder.calls.values()]
        except DiagnosticError:
            with suppress(DiagnosticError):
                found = [text for file in module.folder.sources for text in re.findall(_SOURCE, file.text)]
        return [text.replace("\\", "/") for text in found]

    def _pinned(self, source: str) -> set[Path]:
        """The folder that a source such as git::URL//lib/vpc?ref=v1 means, if the URL is this repository's.

        A URL has many spellings, so that is taken to be so unless the folder has a backend or a state.
        """
        inside = "" if is_local_source(source) else split_source(source)[1]
        folder = self._top / inside if inside else None
        with suppress(DiagnosticError):
            if folder in self._names and not (has_state(self._names[folder]) or self._folders.at(folder).backend):
                return {folder}
        return set()

    @cached_property
    def _unit_names(self) -> tuple[str, ...]:
        return Path(self._reader.context.config_name).name, CONFIG_NAME, JSON_CONFIG_NAME

    def _scan(self) -> None:
        for at, inner, files in os.walk(self._top):
            folder, names = Path(at), [*files, *inner]
            if "modules.json" in files and folder.name == "modules":  # downloads, in a data folder of any name
                inner.clear()
                continue
            inner[:] = sorted(name for name in inner if self._enters(folder, name))
            if ROOTS_FILE in files:
                self._files[folder] = read_roots_file(folder / ROOTS_FILE, self._name(folder / ROOTS_FILE))
            self.terragrunt_units += [self.spelt(folder) / name for name in self._unit_names if name in files][:1]
            if any(map(is_configuration, files)):
                self._names[folder] = names

    def _enters(self, folder: Path, name: str) -> bool:
        if name.startswith(".") or name in _NOT_ENTERED:
            return self._real_working.is_relative_to(folder / name)
        return not is_cache_dir(os.path.join(folder, name))

    def _name(self, real: Path) -> str:
        return os.path.relpath(real, self._real_working)
