"""The way in: the roots around a run's working folder, and their outlines."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from madang._base.diagnostics import DiagnosticError
from madang._stacks.roots.module_folders import ModuleFolders
from madang._stacks.roots.order import Guess, StateOwners, add_guesses, named_by
from madang._stacks.roots.recognition import NO_SIGN, RootVerdict
from madang._stacks.roots.remote_states import RemoteStateRead, states_read
from madang._stacks.roots.root import Root
from madang._stacks.roots.search import RootSearch
from madang._stacks.roots.static_scope import StaticRoot
from madang._stacks.roots.terragrunt_modules import UnitConfiguration
from madang._stacks.roots.variables import given_values
from madang._stacks.terragrunt.model import Edge, Outline
from madang._stacks.terragrunt.outlines import distinct_edges
from madang._stacks.terragrunt.reader import TerragruntReader
from madang._stacks.unit_names import is_root, root_config, unit_name, workspace_of
from madang._state.backends.state_address import StateAddress


def roots_of(reader: TerragruntReader) -> Roots:
    """The roots of a run. Nothing is searched until they are asked for."""
    return reader.shared.get("roots", lambda: Roots(reader))


def limit_roots(reader: TerragruntReader, folders: Collection[Path]) -> None:
    """Take just these folders for roots, as an earlier search has found. That spares reading all the others."""
    reader.shared.get("roots", lambda: Roots(reader, folders))


def forget_roots(reader: TerragruntReader) -> None:
    """Have the roots read again, before the run's threads start."""
    reader.shared.forget("roots")


class Roots:
    """The plain roots of the repository. A run asks for their order before its threads start."""

    def __init__(self, reader: TerragruntReader, only: Collection[Path] | None = None) -> None:
        self._only = only
        self.folders = ModuleFolders(reader.context.folder)
        self.broken: dict[Path, DiagnosticError] = {}
        self._reader = reader
        self.context = reader.context
        self.guesses: list[Guess] = []  # filled once any edges are asked for
        self.undecided: list[Guess] = []  # those that gave way to other guesses
        self._units: dict[Path, UnitConfiguration] = {}
        self._reads: dict[Path, list[RemoteStateRead]] = {}

    @cached_property
    def search(self) -> RootSearch:
        def static(folder: Path) -> StaticRoot:
            given = given_values(self.folders.at(folder), (), self.context.environment)
            return StaticRoot(self.folders, folder, self.context.environment, given)

        return RootSearch(self._reader, static, self.folders)

    @property
    def all(self) -> Mapping[Path, Root]:
        return self._found[0]

    @property
    def verdicts(self) -> Mapping[Path, RootVerdict]:
        """The verdict on each folder that has configuration files."""
        return {self.search.spelt(folder): verdict for folder, verdict in self._found[1].items()}

    @cached_property
    def in_use(self) -> list[Path]:
        """The roots, less the workspaces that TF_WORKSPACE does not name."""
        named = self.context.environment.get("TF_WORKSPACE")
        return [config for config in self.all if not named or workspace_of(config) in (None, named)]

    def at(self, folder: Path) -> list[Path]:
        """The units that the root in a folder has."""
        return self._by_folder.get(self.folders.at(folder).path, [])

    def edges(self, config: Path) -> tuple[Edge, ...]:
        """The units that a root waits for. For a Terragrunt unit, the roots whose states it reads."""
        return distinct_edges(self._edges.get(config, ()))

    def state_of(self, config: Path) -> StateAddress | None:
        return self.states.get(config)

    def configuration_of(self, outline: Outline) -> UnitConfiguration:
        if outline.config not in self._units:
            self._units[outline.config] = UnitConfiguration(self._reader, outline, self.folders)
        return self._units[outline.config]

    def static_parts(self, config: Path) -> list[StaticRoot]:
        return (
            [self.all[config].static] if is_root(config) else self.configuration_of(self._reader.outline(config)).parts
        )

    @cached_property
    def _found(self) -> tuple[dict[Path, Root], dict[Path, RootVerdict]]:
        if self._only is not None:
            return {root.config: root for at in self._only for root in self._roots_in(self.folders.at(at).path)}, {}
        verdicts = dict(self.search.verdicts)
        roots = {
            root.config: root for folder in verdicts if verdicts[folder].is_root for root in self._roots_in(folder)
        }
        # A first stage may have only resources, and no state until it is applied.
        for reader in list(roots.values()) if NO_SIGN in verdicts.values() else ():
            for read in self._reads_of(reader.config, [reader]):
                folder = Path(read.address.key.partition("/terraform.tfstate")[0])
                if read.address.kind == "local" and verdicts.get(folder) == NO_SIGN:
                    verdicts[folder] = RootVerdict(True, f"{self.name(reader.config)} reads its state")
                    roots |= {root.config: root for root in self._roots_in(folder)}
        return roots, verdicts

    def _roots_in(self, folder: Path) -> Iterator[Root]:
        blocks, files = self.search.blocks_for(folder), [file.path for file in self.search.files_above(folder)]
        listed = next((block.workspaces for block in reversed(blocks) if block.workspaces), None)
        for workspace in listed or [""]:
            yield Root(root_config(self.search.spelt(folder), workspace), self.context, self.folders, blocks, files)

    @cached_property
    def _by_folder(self) -> dict[Path, list[Path]]:
        found: dict[Path, list[Path]] = {}
        for config in self.in_use:
            found.setdefault(self.all[config].module.path, []).append(config)
        return found

    @cached_property
    def _terragrunt_units(self) -> dict[Path, Outline]:
        found = {}
        for config in self.search.terragrunt_units if self.context.with_roots else ():
            with suppress(DiagnosticError):
                found[config] = self._reader.outline(config)
        return found

    @cached_property
    def states(self) -> dict[Path, StateAddress]:
        found = {}
        for config, root in self.all.items():
            try:
                found[config] = root.state
            except DiagnosticError as problem:
                self.broken[config] = problem
        for config, outline in self._terragrunt_units.items():
            if address := self.configuration_of(outline).own_state():
                found[config] = address
        return found

    def _reads_of(self, config: Path, roots: Collection[Root] = ()) -> list[RemoteStateRead]:
        if config not in self._reads:
            self._reads[config] = []
            try:
                parts = [root.static for root in roots] or self.static_parts(config)
                self._reads[config] = [read for part in parts for read in states_read(part)]
            except DiagnosticError as problem:
                self.broken[config] = problem
        return self._reads[config]

    @cached_property
    def _edges(self) -> dict[Path, list[Edge]]:
        owners, edges = StateOwners(self.states), dict[Path, list[Edge]]()
        units: dict[Path, list[Path]] = {}
        for config in (*self.all, *self._terragrunt_units):
            units.setdefault(self.folders.at(config.parent).path, []).append(config)
        for config in (*self.all, *self._terragrunt_units):
            blocks = self.all[config].blocks if is_root(config) else ()
            listed = list(named_by((item for block in blocks for item in block.after or ()), config, units))
            unwanted = {config, *(edge.config for block in blocks for edge in named_by(block.not_after, config, units))}
            edges[config] = listed
            for read in self._reads_of(config):
                found, is_certain = owners.of(read.address)
                found = [owner for owner in found if owner not in unwanted and (is_root(config) or is_root(owner))]
                if not is_certain and any(block.after is not None for block in blocks):
                    found, is_certain = [edge.config for edge in listed if edge.config in found], True
                if is_certain:
                    edges[config] = [*edges[config], *(Edge(owner, read.where) for owner in found)]
                else:
                    self.guesses.append(Guess(config, found, read.where))
            edges[config] = [edge for edge in edges[config] if edge.config not in unwanted]
        guesses = sorted(self.guesses, key=lambda guess: len(guess.owners))
        self.undecided = add_guesses(edges, guesses, self._terragrunt_needs)
        return edges

    def _terragrunt_needs(self, config: Path) -> Iterator[Path]:
        for edge in self._terragrunt_units[config].edges if config in self._terragrunt_units else ():
            yield from self.at(edge.config.parent) or [edge.config]

    def name(self, config: Path) -> str:
        return unit_name(config, self.context.folder)
