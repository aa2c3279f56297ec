"""The units that a command over a tree runs, and their order."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import Diagnostic, DiagnosticError, error, failure, suggestion, warning
from madang._base.records import replace
from madang._engine.graph.ordering import find_cycle, reach, sorted_by_need
from madang._stacks.discovery.filter_syntax import ANY_DEPTH, Match, Related
from madang._stacks.discovery.filtering import UnitPicker, filters_of
from madang._stacks.discovery.selection import Queue, UnitSelection
from madang._stacks.discovery.tree import UnitTree, is_stack
from madang._stacks.terragrunt.context import GENERATED_NAME, StackContext, is_destroying
from madang._stacks.terragrunt.model import Edge
from madang._stacks.unit_names import is_root, unit_name

if TYPE_CHECKING:
    from madang._stacks.discovery.git_ranges import Changes
    from madang._stacks.terragrunt.reader import TerragruntReader

_MAX_REPORTED = 20  # each suggestion is a search through all units


def queue_of(reader: TerragruntReader, selection: UnitSelection, *, needs_units: bool = False) -> Queue:
    """The selected units, each with those that must run before it.

    With `needs_units` it is an error if the tree has none, but not if the filters choose none.
    """
    tree, picked = _around_working_folder(reader, selection) if selection.graph else _filtered(reader, selection)
    units = [config for config in picked if not is_stack(config)]
    if needs_units and not units and all(map(is_stack, tree.members)):
        raise _no_units(tree)
    excluded = excluded_among(tree, units, reader.context.command)
    _refuse_broken(tree, units)
    running = dict.fromkeys(config for config in units if config not in excluded)
    missing = missing_units(tree, running, is_whole_tree=set(units) >= {at for at in tree.members if not is_stack(at)})
    if any(item.is_error for item in missing):
        raise DiagnosticError(*missing)
    reader.context.diagnostics.add(*missing)
    if tree.roots:
        from madang._stacks.roots.run_checks import guess_warnings, refuse_guessed_order, refuse_sharing

        reader.context.diagnostics.add(*guess_warnings(tree.roots, running))
        refuse_sharing(tree.roots, running)
        if is_destroying(reader.context.arguments):
            refuse_guessed_order(tree.roots, running)
    if not is_destroying(reader.context.arguments):
        return Queue(_needs_among(tree, running), excluded)
    # What a protected unit stands on is protected with it, even if an exclude block leaves that unit out.
    guards = [config for config in units if tree.outline(config).prevent_destroy]
    protected = frozenset(reach(_direct_needs(tree.needs, guards), guards)).intersection(running)
    return Queue(_needs_among(tree, running), excluded, protected)


def excluded_among(tree: UnitTree, units: Collection[Path], command: str) -> frozenset[Path]:
    excluded: set[Path] = set()
    for config in units:
        if (exclude := tree.outline(config).exclude) and exclude.covers(command):
            excluded.update([config], tree.needs(config) if exclude.exclude_dependencies else ())
    return frozenset(excluded.intersection(units))


def missing_units(tree: UnitTree, units: Iterable[Path], *, is_whole_tree: bool = False) -> list[Diagnostic]:
    """A diagnostic for each dependency that is no unit.

    One that only gives an order is a warning, unless the run would have covered it.
    """
    edges = [(config, edge) for config in units for edge in tree.outline(config).edges]
    missing = [(config, edge) for config, edge in edges if not (is_root(edge.config) or os.path.isfile(edge.config))]

    def is_harmless(edge: Edge) -> bool:
        return edge.only_orders and not (is_whole_tree and tree.holds(edge.config))

    missing.sort(key=lambda pair: is_harmless(pair[1]))
    return [_no_unit(tree, config, edge, is_harmless(edge)) for config, edge in missing[:_MAX_REPORTED]]


def refuse_cycle(tree: UnitTree, needs: Mapping[Path, Collection[Path]]) -> None:
    if cycle := find_cycle(needs):
        start = cycle.index(min(cycle))
        cycle = cycle[start:] + cycle[: start + 1]
        where = next(edge.where for edge in tree.outline(cycle[0]).edges if edge.config == cycle[1])
        chain = " -> ".join(unit_name(config, tree.reader.context.folder) for config in cycle)
        advice = '\nIf one can do with the outputs that another has now, give it "not_after" in madang.roots.hcl.'
        detail = f"None of these can go first, as each needs the next: {chain}"
        raise failure("Units depend on each other", detail + advice * any(map(is_root, cycle)), where)


def refuse_output_cycle(tree: UnitTree, units: Iterable[Path]) -> None:
    """Refuse units whose outputs rest on themselves, also by way of units outside the tree."""

    def gives_outputs(config: Path) -> list[Path]:
        return [edge.config for edge in tree.outline(config).edges if not edge.only_orders]

    refuse_cycle(tree, _direct_needs(gives_outputs, units))


def _refuse_broken(tree: UnitTree, units: Iterable[Path]) -> None:
    if found := [item for config in units if config in tree.broken for item in tree.broken[config].diagnostics]:
        raise DiagnosticError(*dict.fromkeys(found))


def _no_unit(tree: UnitTree, config: Path, edge: Edge, is_harmless: bool) -> Diagnostic:
    folder = edge.config.parent
    written = os.path.relpath(folder, config.parent)
    if GENERATED_NAME in folder.parts and not os.path.isdir(folder):
        detail = f'"{written}" does not exist. If a stack describes it, run stack generate.'
    else:
        others = (other.parent for other in tree.members_of_repository if other != config and not is_stack(other))
        detail = f'"{written}" has no {edge.config.name}.' if os.path.isdir(folder) else f'"{written}" does not exist.'
        if _is_plain_root(tree, folder):
            detail += " To use the plain root there, add --roots."
        detail += suggestion(written, (os.path.relpath(other, config.parent) for other in others))
    if is_harmless:
        return warning("Dependency is not a unit", f"{detail} Nothing is waited for.", edge.where)
    return error("Dependency is not a unit", detail, edge.where)


def _is_plain_root(tree: UnitTree, folder: Path) -> bool:
    from madang._stacks.roots.repository_roots import roots_of

    with suppress(DiagnosticError):
        return os.path.isdir(folder) and bool(roots_of(tree.reader).at(folder))
    return False


def _around_working_folder(reader: TerragruntReader, selection: UnitSelection) -> tuple[UnitTree, Iterable[Path]]:
    folder = reader.context.folder
    root = (
        Path(os.path.normpath(folder / selection.graph_root)) if selection.graph_root else UnitTree(reader).repository
    )
    if root is None:
        raise failure("No root for --graph", "This is no git repository. Say where to look with --graph-root.")
    tree = UnitTree(reader, root, finds_roots=True)
    own = [folder / name for name in tree.names if os.path.isfile(folder / name)][:1]
    own = own or (tree.roots.at(folder) if tree.roots else [])
    if not own:
        raise failure("Not a unit", f"--graph starts from a unit, but {folder} has no {tree.names[0]}.")
    dependents = Related(Match("path", lambda _: True), ANY_DEPTH, 0, keeps_target=True)
    picked = UnitPicker(tree).pick([(dependents,)], map(tree.known_as, own))
    _refuse_broken(tree, tree.members)
    # Filters narrow the graph. Their paths start from the working folder, as everywhere.
    picker, everything = UnitPicker(tree, base=folder), [*tree.members, *picked]
    allowed = picker.pick(filters_of(reader.context, replace(selection, external=False)), everything)
    for changes in picker.ranges.values():
        _check_range(reader.context, changes, allowed, selection.allow_destroy)
    return tree, [config for config in picked if config in allowed]


def _filtered(reader: TerragruntReader, selection: UnitSelection) -> tuple[UnitTree, Iterable[Path]]:
    tree = UnitTree(reader, finds_roots=True)
    picker = UnitPicker(tree)
    picked = picker.pick(filters := filters_of(reader.context, selection), tree.members)
    if is_destroying(reader.context.arguments):
        picker.refuse_folder_exclusions(filters, picked)
    # A unit that a filter could not read might have been one to run.
    _refuse_broken(tree, (config for config in tree.members if config not in picker.ignored))
    for changes in picker.ranges.values():
        _check_range(reader.context, changes, picked, selection.allow_destroy)
    return tree, [config for config in picked if tree.exists(config)]


def _no_units(tree: UnitTree) -> DiagnosticError:
    detail = f"There is no Terragrunt unit and no root module in or below {tree.root}."
    if tree.roots and any(map(tree.holds, tree.roots.all)):
        detail = "The roots file gives no root here the workspace that TF_WORKSPACE names."
    elif tree.roots and any(folder.is_relative_to(tree.root) for folder in tree.roots.verdicts):
        detail += ' "madang find --why" says why the folders with .tf files do not count.'
    return failure("No units", detail)


def _check_range(context: StackContext, changes: Changes, picked: Collection[Path], allow_destroy: bool) -> None:
    if is_destroying(context.arguments):
        raise failure("Cannot destroy by a git range", "Name the units to destroy, or their paths, with --filter.")
    if not changes.is_checked_out:
        detail = "Units run from the files that are checked out. Check out the end of the range first."
        raise failure("The git range does not end at HEAD", detail)
    if names := ", ".join(unit_name(config, context.folder) for config in picked if config in changes.removed):
        detail = f"The git range removes {names}. Check out its start and destroy them there."
        if allow_destroy:
            raise failure("Destroying removed units is not supported", detail)
        context.diagnostics.add(warning("Removed units are not destroyed", detail))


def _direct_needs(needs: Callable[[Path], list[Path]], units: Iterable[Path]) -> dict[Path, list[Path]]:
    """The dependencies of these units, and of all that they lead to."""
    direct: dict[Path, list[Path]] = {}
    pending = list(units)
    while pending:
        if (config := pending.pop()) not in direct:
            direct[config] = needs(config)
            pending += direct[config]
    return direct


def _needs_among(tree: UnitTree, running: Collection[Path]) -> dict[Path, frozenset[Path]]:
    direct = _direct_needs(tree.needs, running)
    refuse_cycle(tree, direct)
    nearest: dict[Path, frozenset[Path]] = {}
    for config in sorted_by_need(direct):
        groups = ([other] if other in running else nearest[other] for other in direct[config])
        nearest[config] = frozenset().union(*groups)
    return {config: nearest[config] for config in running}
