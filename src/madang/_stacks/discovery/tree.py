"""The units and stacks below a folder, each known by its file, and what they need of each other."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.records import replace
from madang._stacks.discovery.reading import module_files
from madang._stacks.discovery.repository import repository_root
from madang._stacks.terragrunt.context import CACHE_NAME, CONFIG_NAME, JSON_CONFIG_NAME, STACK_NAME
from madang._stacks.terragrunt.locations import spelt_like
from madang._stacks.terragrunt.model import Outline
from madang._stacks.unit_names import is_root, workspace_of
from madang._stacks.workdir.copy_marks import is_cache_dir
from madang._stacks.workdir.working_copy import local_module

if TYPE_CHECKING:
    from madang._stacks.roots.repository_roots import Roots
    from madang._stacks.terragrunt.reader import TerragruntReader

_NEVER_ENTERED = (".git", ".terraform", CACHE_NAME)


def walk(root: Path, enters: Callable[[str], bool] = lambda _: True) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. Links to folders are not followed, and working copies are left out."""

    def refuse(problem: OSError) -> None:
        raise failure("Cannot read folder", f"{problem.filename}: {problem.strerror}.")

    for folder, inner, files in os.walk(root, onerror=refuse):
        wanted = (name for name in inner if name not in _NEVER_ENTERED and enters(name))
        inner[:] = sorted(name for name in wanted if not is_cache_dir(os.path.join(folder, name)))
        yield Path(folder), sorted(files)


def is_stack(config: Path) -> bool:
    return config.name == STACK_NAME


def by_folder(config: Path) -> tuple[str, str]:
    """A sort key. As text, a-b comes before a/b."""
    return str(config.parent), workspace_of(config) or ""


def refuse_shared_folders(configs: Collection[Path]) -> None:
    for config in configs:
        if not is_stack(config) and config.with_name(STACK_NAME) in configs:
            detail = f"{config.parent} has both {config.name} and {STACK_NAME}. Move one to a folder of its own."
            raise failure("Both a unit and a stack", detail)


class UnitTree:
    """The units and stacks below a folder. Their files are read only when something is asked of them."""

    def __init__(
        self, reader: TerragruntReader, root: Path | None = None, *, hidden: bool = True, finds_roots: bool = False
    ) -> None:
        """With `finds_roots`, plain roots are units too, if Terragrunt has none here or the run asks for them."""
        self._finds_roots = finds_roots
        self.reader = reader
        self.root = root or reader.context.folder
        self.broken: dict[Path, DiagnosticError] = {}  # the units that were asked about and could not be read
        self._is_confined = root is not None
        self._hidden = hidden
        self._outlines: dict[Path, Outline] = {}
        self._modules: dict[Path, frozenset[Path]] = {}
        chosen = Path(reader.context.config_name).name
        # Terragrunt looks for the JSON form only if the working folder itself has one.
        if chosen == CONFIG_NAME and (reader.context.folder / JSON_CONFIG_NAME).is_file():
            chosen = JSON_CONFIG_NAME
        self.names = (chosen, CONFIG_NAME)

    @cached_property
    def members(self) -> list[Path]:
        roots = filter(self.holds, self.roots.in_use) if self.roots else ()
        return sorted([*self._of_terragrunt, *roots], key=by_folder)

    @cached_property
    def roots(self) -> Roots | None:
        """The repository's plain roots, if they count."""
        if not self._finds_roots or (self._of_terragrunt and not self.reader.context.with_roots):
            return None
        from madang._stacks.roots.repository_roots import roots_of

        return roots_of(self.reader)

    @cached_property
    def _of_terragrunt(self) -> list[Path]:
        return self._find(self.root)

    @cached_property
    def repository(self) -> Path | None:
        found = repository_root(self.root, self.reader.context.environment)
        return found and spelt_like(self.root, found)

    @cached_property
    def members_of_repository(self) -> list[Path]:
        """The members, and the rest of the repository unless a root was given."""
        if self._is_confined or self.repository in (None, self.root):
            return self.members
        others = self._find(self.repository or self.root) if self.has_terragrunt else []
        return list(dict.fromkeys([*self.members, *others, *(self.roots.in_use if self.roots else ())]))

    @property
    def has_terragrunt(self) -> bool:
        """Whether Terragrunt's units count. In a tree of plain roots, those elsewhere in the repository do not."""
        return bool(self._of_terragrunt) or self.reader.context.with_roots or not self.members

    def exists(self, config: Path) -> bool:
        return bool(self.roots and config in self.roots.all) if is_root(config) else os.path.lexists(config)

    @cached_property
    def dependents(self) -> Mapping[Path, list[Path]]:
        found: dict[Path, list[Path]] = {}
        for config in self.members_of_repository:
            for other in self.needs(config):
                found.setdefault(other, []).append(config)
        return found

    def holds(self, config: Path) -> bool:
        return config.is_relative_to(self.root)

    def needs(self, config: Path) -> list[Path]:
        return list(dict.fromkeys(edge.config for edge in self.outline(config).edges))

    def outline(self, config: Path) -> Outline:
        """A unit's outline. It is empty for a stack and for a missing unit, and partial for a broken one."""
        if config not in self._outlines:
            outline = Outline(config=config)
            if not is_stack(config) and os.path.lexists(config):
                try:
                    outline = self.reader.outline(config)
                except DiagnosticError as problem:
                    self.broken[config], outline = problem, self.reader.broken_outline(config)
            edges = [replace(edge, config=other) for edge in outline.edges for other in self._units_at(edge.config)]
            if self.roots:
                edges += self.roots.edges(config)
                if is_root(config) and config in self.roots.broken:
                    self.broken[config] = self.roots.broken[config]
            self._outlines[config] = replace(outline, edges=tuple(edges))
        return self._outlines[config]

    def reading(self, config: Path) -> Outline:
        """An outline that says what a stack reads, too."""
        if not is_stack(config):
            return self.outline(config)
        try:
            stack = self.reader.stack_file(config)
        except DiagnosticError:  # as with one in a catalog, which has no values
            return Outline(config=config)
        return Outline(config=config, files_read=stack.files_read, globs_read=stack.globs_read)

    def files_read(self, config: Path) -> frozenset[Path]:
        """What a unit or stack reads, with the files of a unit's module if that is on this disk."""
        if self.roots and config in self.roots.all:
            with suppress(DiagnosticError):
                return frozenset(map(self.roots.search.spelt, self.roots.all[config].files_read()))
        outline = self.reading(config)
        if (module := local_module(outline)) and module not in self._modules:
            self._modules[module] = module_files(module)
        return outline.files_read | self._modules[module] if module else outline.files_read

    def _units_at(self, config: Path) -> list[Path]:
        """The units that a dependency's path means."""
        roots = self.roots.at(config.parent) if self.roots and not os.path.lexists(config) else []
        return roots or [self.known_as(config)]

    def known_as(self, config: Path) -> Path:
        """One name for a unit, whichever link leads to it."""
        folder = config.parent if config.parent in self._by_folder else spelt_like(self.root, config.parent)
        member = self._by_folder.get(folder)
        is_usual = config.name in (*self.names, JSON_CONFIG_NAME)
        return member if member and is_usual else folder / config.name

    @cached_property
    def _by_folder(self) -> dict[Path, Path]:
        return {config.parent: config for config in self._of_terragrunt if not is_stack(config)}

    def _find(self, root: Path) -> list[Path]:
        found = []
        for folder, files in walk(root, lambda name: self._hidden or not name.startswith(".")):
            found += [folder / name for name in self.names if name in files][:1]
            found += [folder / STACK_NAME] if STACK_NAME in files and STACK_NAME not in self.names else []
        return sorted(found, key=by_folder)
