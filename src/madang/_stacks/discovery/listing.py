"""What `find` and `list` say about a tree."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import Severity
from madang._base.records import replace
from madang._engine.graph.ordering import inverted, sorted_by_need
from madang._render.json_values import Json
from madang._render.text.unit_lists import FolderVerdict, ListedUnit
from madang._stacks.discovery.filtering import UnitPicker, filters_of
from madang._stacks.discovery.queue import refuse_cycle
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.discovery.tree import UnitTree, by_folder, is_stack
from madang._stacks.terragrunt.context import is_destroying
from madang._stacks.terragrunt.model import Exclude, Outline
from madang._stacks.unit_names import unit_name, workspace_of

if TYPE_CHECKING:
    from madang._stacks.terragrunt.reader import TerragruntReader


def list_tree(
    reader: TerragruntReader,
    selection: UnitSelection,
    *,
    hidden: bool,
    detailed: bool,
    with_files: bool,
    ordered: bool,
    command: Sequence[str] = (),
) -> list[ListedUnit]:
    """Describe the selected units.

    A unit that cannot be read is listed all the same, with a warning. `command` is the one to order them for.
    """
    tree = UnitTree(reader, hidden=hidden, finds_roots=True)
    picked = UnitPicker(tree).pick(filters_of(reader.context, selection), tree.members)
    items = [
        _describe(
            _outline(tree, config, with_files) if detailed else Outline(config=config),
            picked[config],
            " ".join(command),
        )
        for config in (_in_waves(tree, picked, backwards=is_destroying(command)) if ordered else picked)
    ]
    for problem in tree.broken.values():
        reader.context.diagnostics.add(*(replace(item, severity=Severity.WARNING) for item in problem.diagnostics))
    if tree.roots and detailed:
        from madang._stacks.roots.run_checks import guess_warnings

        reader.context.diagnostics.add(*guess_warnings(tree.roots, picked))
    return items


def explain_folders(reader: TerragruntReader) -> list[FolderVerdict]:
    """Say of each folder with configuration files whether it is a root, and why."""
    from madang._stacks.roots.repository_roots import roots_of

    tree, found = UnitTree(reader, finds_roots=True), []
    for folder, (is_one, reason) in sorted(roots_of(reader).verdicts.items(), key=lambda pair: str(pair[0])):
        if is_one and not tree.roots:
            reason += ". It is left out beside Terragrunt's units, unless you add --roots"
        if folder.is_relative_to(tree.root):
            found.append(FolderVerdict(os.path.relpath(folder, tree.root), is_one, reason))
    return found


def _outline(tree: UnitTree, config: Path, with_files: bool) -> Outline:
    return replace(tree.outline(config), files_read=tree.files_read(config) if with_files else frozenset())


def _in_waves(tree: UnitTree, configs: Collection[Path], *, backwards: bool) -> list[Path]:
    needs = {config: [other for other in tree.needs(config) if other in configs] for config in configs}
    refuse_cycle(tree, needs)
    needs = inverted(needs) if backwards else needs
    waves: dict[Path, int] = {}
    for config in sorted_by_need(needs):
        waves[config] = max((waves[other] + 1 for other in needs[config]), default=0)
    return sorted(configs, key=lambda config: (waves[config], by_folder(config)))


def _describe(outline: Outline, base: Path, command: str) -> ListedUnit:
    exclude = outline.exclude
    return ListedUnit(
        path=unit_name(outline.config, base),
        kind="stack" if is_stack(outline.config) else "unit",
        workspace=workspace_of(outline.config),
        dependencies=sorted({unit_name(edge.config, base) for edge in outline.edges}),
        includes={name: os.path.relpath(file, base) if file else "" for name, file in sorted(outline.includes.items())},
        reading=[os.path.relpath(file, base) for file in sorted(outline.files_read, key=str)],
        exclude=_exclude_json(exclude) if exclude else None,
        # Terragrunt's listings go by the actions alone, whatever the condition.
        is_excluded=bool(command and exclude and replace(exclude, condition=True).covers(command)),
    )


def _exclude_json(exclude: Exclude) -> Json:
    return {
        "exclude_dependencies": exclude.exclude_dependencies,
        "no_run": exclude.no_run,
        "actions": list(exclude.actions),
        "if": exclude.condition,
    }
