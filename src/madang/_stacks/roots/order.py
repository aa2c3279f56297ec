"""The order of roots: each comes after the owners of the states that it reads, and as the roots file says."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from madang._base.diagnostics import Range, failure, suggestion
from madang._stacks.roots.roots_file import FolderPattern
from madang._stacks.terragrunt.model import Edge
from madang._stacks.unit_names import workspace_of
from madang._state.backends.state_address import ANY, StateAddress


class StateOwners:
    """The units by the states that they own."""

    def __init__(self, addresses: Mapping[Path, StateAddress]) -> None:
        self._addresses = addresses
        self._by_key: dict[str, list[tuple[StateAddress, Path]]] = {}
        self._all = [(address, config) for config, address in addresses.items()]
        for address, config in self._all:
            self._by_key.setdefault(ANY if ANY in address.key else address.key, []).append((address, config))

    def of(self, address: StateAddress) -> tuple[list[Path], bool]:
        """The units that may own a state, and whether that is certain."""
        if ANY in address.key:
            return self._by_name(address, address.likeliest(self._all)), False
        if found := address.likeliest(self._by_key.get(address.key, ())):
            return found, len(found) == 1
        return self._by_name(address, address.likeliest(self._by_key.get(ANY, ()))), False

    def _by_name(self, address: StateAddress, owners: Sequence[Path]) -> list[Path]:
        """Of the owners whose keys are left to init, keep those whose folders the key names, if it names any."""
        unsettled = {config for config in owners if ANY in self._addresses[config].key}
        names = re.split(r"/|\.tfstate$", address.key)
        named = {config for config in unsettled if config.parent.name in names}
        return [config for config in owners if config in (named or unsettled) or config not in unsettled]


class Guess(NamedTuple):
    """A state that is read, and that any of some units may own."""

    reader: Path
    owners: Sequence[Path]
    where: Range


def named_by(patterns: Iterable[FolderPattern], config: Path, units: Mapping[Path, Sequence[Path]]) -> Iterator[Edge]:
    """An edge to each other unit that the patterns name. `units` is by real folder.

    Of a root with several workspaces that is the one of the same name as `config` has, if there is one.
    """
    workspace = workspace_of(config)
    for pattern in patterns:
        found: list[Path] = []
        plain = pattern.folder
        for folder in [plain] if plain and plain in units else units:
            if pattern.matches(folder):
                found += [other for other in units[folder] if workspace_of(other) == workspace] or units[folder]
            elif "@" in pattern.text:
                found += [other for other in units[folder] if pattern.matches(folder, f"@{workspace_of(other)}")]
        if not found:
            known = (os.path.relpath(folder, pattern.base) for folder in units)
            raise failure(
                "No such root", f'"{pattern.text}" matches no root.{suggestion(pattern.text, known)}', pattern.where
            )
        yield from (Edge(other, pattern.where, only_orders=True) for other in found if other != config)


def add_guesses(
    edges: dict[Path, list[Edge]], guesses: Iterable[Guess], more: Callable[[Path], Iterable[Path]]
) -> list[Guess]:
    """Put each reader after all that may own its state, but for those that come after the reader themselves.

    `more` gives what a unit needs besides its `edges`. The result has each owner that only another guess keeps behind.
    """

    def leads(start: Path, end: Path, known: Mapping[Path, Sequence[Edge]]) -> bool:
        seen, pending = {start}, [start]
        while pending and end not in seen:
            config = pending.pop()
            fresh = {*(edge.config for edge in known.get(config, ())), *more(config)} - seen
            seen |= fresh
            pending += fresh
        return end in seen

    certain, undecided = {config: tuple(found) for config, found in edges.items()}, []
    for guess in guesses:
        for owner in guess.owners:
            if not leads(owner, guess.reader, edges):
                edges[guess.reader].append(Edge(owner, guess.where))
            elif not leads(owner, guess.reader, certain):
                undecided.append(guess._replace(owners=[owner]))
    return undecided
