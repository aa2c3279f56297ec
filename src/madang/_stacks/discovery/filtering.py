"""Which units and stacks a selection's filters pick."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from madang._base.diagnostics import Range, failure, warning
from madang._language.hcl.files import read_source
from madang._stacks.discovery.filter_syntax import Filter, GitRange, Match, Not, Related, Term, parse_filter
from madang._stacks.discovery.selection import EXCLUDES_FILE, FILTERS_FILE, UnitSelection
from madang._stacks.discovery.tree import UnitTree, by_folder, is_stack, refuse_shared_folders
from madang._stacks.terragrunt.context import CONFIG_NAME, StackContext
from madang._stacks.unit_names import workspace_of

if TYPE_CHECKING:
    from madang._stacks.discovery.git_ranges import Changes

# Each file, with the folder that it is named from: the repository's if a git range picked it, as in Terragrunt.
Picked: TypeAlias = dict[Path, Path]
_READ_ONLY = ("", "render", "init", "validate", "plan", "show", "output", "graph", "providers", "version")


def filters_of(context: StackContext, selection: UnitSelection) -> list[Filter]:
    filters = [parse_filter(text) for text in selection.filters]
    filters += [parse_filter("{./**}...")] if selection.external else []
    filters += [(GitRange(None),)] if selection.affected else []
    filters += [_exclusion(line) for line in _lines(context, selection.excludes_file)]
    lines, name = _lines(context, selection.filters_file), selection.filters_file
    if name and name != FILTERS_FILE and not (lines or filters) and os.path.isfile(context.folder / name):
        _refuse_if_changing(context, "No filter in the file", f"{name} is empty, so every unit would be picked.")
    return filters + [parse_filter(line.text, line) for line in lines]


def _exclusion(line: Range) -> Filter:
    if not is_exclusion(terms := parse_filter(f"!{line.text}", line)):
        raise failure("Invalid filter", 'A line of this file names what to leave out, with no "!" or "|".', line)
    return terms


def _lines(context: StackContext, name: str | None) -> list[Range]:
    if not name:
        return []
    if not os.path.isfile(context.folder / name):
        if name not in (FILTERS_FILE, EXCLUDES_FILE):
            _refuse_if_changing(context, "No such file of filters", f"{name} is not there, so it filters nothing.")
        return []
    source = read_source(context.folder / name, name)
    lines = re.finditer(r"\S[^\r\n]*", source.text)
    return [Range(source, *line.span()) for line in lines if not line[0].startswith("#")]


def _refuse_if_changing(context: StackContext, summary: str, detail: str) -> None:
    if context.command not in _READ_ONLY:
        raise failure(summary, f"{detail} Nothing was run.")
    context.diagnostics.add(warning(summary, detail))


def is_exclusion(terms: Filter) -> bool:
    """Whether the filter only leaves units out. One such as "!old | dev" picks."""
    return all(isinstance(term, Not) for term in terms)


def asks_for_stacks(term: Term) -> bool:
    match term:
        case Match("type", accepts):
            return accepts("stack")
        case Not(Match("type", accepts)):
            return accepts("unit")
    return False


def _negations(filters: Iterable[Filter]) -> list[Not]:
    return [term for terms in filters for term in terms if isinstance(term, Not)]


def parts_of(term: Term) -> Iterator[Term]:
    yield term
    if isinstance(term, Not | Related):
        yield from parts_of(term.term)


class UnitPicker:
    """Applies filters to a tree.

    With `plain_files`, a path is matched against a file itself and not against its folder.
    """

    def __init__(self, tree: UnitTree, *, plain_files: bool = False, base: Path | None = None) -> None:
        self.ranges: dict[GitRange, Changes] = {}  # those that the filters had
        self.ignored: set[Path] = set()  # what the last filters ruled out by name or path
        self._tree = tree
        self._base = base or tree.root
        self._plain_files = plain_files

    def pick(self, filters: Sequence[Filter], among: Iterable[Path]) -> Picked:
        """What any filter picks, less what the exclusions leave out. In the order of the folders."""
        everything = dict.fromkeys(among, self._base)
        adding = [terms for terms in filters if not is_exclusion(terms)]
        # In Terragrunt "a/* | !b" keeps b out of the other filters too, unless they go by the graph or by git.
        allowed = everything
        for term in _negations(filters):
            if isinstance(term.term, Match) and term.term.key not in ("reading", "source"):
                allowed = self._narrow(term, allowed)
        picked = {} if adding else everything
        self.ignored = everything.keys() - allowed.keys()
        for terms in adding:
            picked |= self._follow(terms, everything, allowed)
        picked = self._without(_negations(filter(is_exclusion, filters)), picked, everything)
        if not self._plain_files:
            refuse_shared_folders(picked)
        return {config: picked[config] for config in sorted(picked, key=by_folder)}

    def refuse_folder_exclusions(self, filters: Sequence[Filter], picked: Collection[Path]) -> None:
        """Refuse a destroy whose exclusion names a folder: "!prod" spares nothing of prod/db and prod/web."""
        members = dict.fromkeys(self._tree.members, self._base)
        folders = {folder for config in picked for folder in config.parents[1:] if self._base in folder.parents}
        as_units = {folder / CONFIG_NAME: self._base for folder in folders}
        for term in (item.term for item in _negations(filters)):
            is_by_place = isinstance(term, Match) and term.key in ("name", "path", "absolute path")
            if is_by_place and not self._narrow(term, members) and (found := self._narrow(term, as_units)):
                name = os.path.relpath(min(found).parent, self._base)
                detail = f'{name} is no unit, so the units in it would be destroyed. Write "./{name}/**".'
                raise failure("Exclusion matches no unit", detail)

    def _follow(self, terms: Filter, everything: Picked, allowed: Picked) -> Picked:
        parts = [part for term in terms for part in parts_of(term)]
        picked = everything if any(isinstance(part, Related | GitRange) for part in parts) else allowed
        for changes in (self._changes(part) for part in parts if isinstance(part, GitRange)):
            picked = picked | dict.fromkeys(changes.changed | changes.removed, changes.root)
        for term in terms:
            picked = self._narrow(term, picked)
        # A later step along the graph must not bring back what the filter has left out.
        return self._without(_negations([terms]), picked, everything)

    def _without(self, negations: Iterable[Not], picked: Picked, everything: Picked) -> Picked:
        """Leave out what the negations name.

        In "!...db", db's dependents are left out even if another term has dropped db itself.
        """
        unwanted: Picked = {}
        for term in negations:
            by_graph = any(isinstance(part, Related) for part in parts_of(term))
            unwanted |= self._narrow(term.term, everything | picked if by_graph else picked)
        return {path: base for path, base in picked.items() if path not in unwanted}

    def _narrow(self, term: Term, among: Picked) -> Picked:
        match term:
            case Match(key, accepts):
                return {path: base for path, base in among.items() if any(map(accepts, self._facts(key, path, base)))}
            case Not():
                unwanted = self._narrow(term.term, among)
                return {path: base for path, base in among.items() if path not in unwanted}
            case GitRange():
                changes = self._changes(term)
                return {path: changes.root for path in among if path in changes.changed or path in changes.removed}
            case Related():
                targets = self._narrow(term.term, among)
                above = _within(term.dependents, targets, lambda config: self._tree.dependents.get(config, ()))
                below = _within(term.dependencies, targets, self._tree.needs)
                return above | below | (targets if term.keeps_target else {})

    def _facts(self, key: str, config: Path, base: Path) -> list[str]:
        place = config if self._plain_files else config.parent
        endings = ["", f"@{workspace}"] if (workspace := workspace_of(config)) else [""]
        match key:
            case "name":
                return [place.name + ending for ending in endings]
            case "path":
                return [os.path.relpath(place, base) + ending for ending in endings]
            case "absolute path":
                return [f"{place}{ending}" for ending in endings]
            case "type":
                return ["stack" if is_stack(config) else "unit"]
            case "external":
                return ["false" if self._tree.holds(config) else "true"]
            case "source":
                return [source] if (source := self._tree.outline(config).source) else []
            case _:
                files = self._tree.files_read(config)
                return [name for file in files for name in (str(file), os.path.relpath(file, base))]

    def _changes(self, span: GitRange) -> Changes:
        if span not in self.ranges:
            from madang._stacks.discovery.git_ranges import changes_in

            self.ranges[span] = changes_in(self._tree, span)
        return self.ranges[span]


def _within(steps: int, starts: Picked, neighbours: Callable[[Path], Iterable[Path]]) -> Picked:
    """What is from one to so many steps away. That may be one of the starts."""
    found: Picked = {}
    edge = starts
    while edge and steps:
        edge = {other: base for config, base in edge.items() for other in neighbours(config) if other not in found}
        found |= edge
        steps -= 1
    return found
