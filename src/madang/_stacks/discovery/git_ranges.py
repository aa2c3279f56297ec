"""The units that differ between two commits."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from madang._base.diagnostics import Diagnostic, DiagnosticError, Source, failure, warning
from madang._base.records import dataclass
from madang._language.config.inputs import VariableFile
from madang._language.config.sources import is_configuration
from madang._stacks.discovery.destinations import destination_of, origin_of_component
from madang._stacks.discovery.filter_syntax import GitRange
from madang._stacks.discovery.reading import reads_any
from madang._stacks.discovery.repository import Repository
from madang._stacks.discovery.tree import UnitTree, is_stack, walk
from madang._stacks.roots.module_folders import ModuleFolder
from madang._stacks.roots.repository_roots import Roots, roots_of
from madang._stacks.roots.roots_file import ROOTS_FILE
from madang._stacks.roots.variables import typed_sources
from madang._stacks.terragrunt.context import CONFIG_NAME, GENERATED_NAME, JSON_CONFIG_NAME, STACK_NAME, StackContext
from madang._stacks.unit_names import root_config
from madang._stacks.workdir.copy_marks import is_cache_dir


@dataclass(frozen=True, slots=True)
class Changes:
    root: Path  # of the repository
    changed: frozenset[Path]  # or added
    removed: frozenset[Path]
    is_checked_out: bool  # whether the range ends at what HEAD holds


def changes_in(tree: UnitTree, span: GitRange) -> Changes:
    """The units that a git range changes or removes.

    Terragrunt's units are looked for in the whole repository, as it does. What a unit reads is judged by the files in
    the checkout.
    """
    if tree.repository is None:
        detail = f"A filter in square brackets needs git on PATH, and a repository around {tree.root}."
        raise failure("No git repository", detail)
    repository = Repository(tree.repository, tree.reader.context.environment)
    before, after = repository.snapshot(span.before or repository.default_branch()), repository.snapshot(span.after)
    differing = repository.differing(before, after)
    names = (*tree.names, STACK_NAME)
    configs = {file.parent: file for file in repository.files(after) if file.name in names and not _is_copy(file)}
    changed = {configs[file.parent] for file in differing if file.parent in configs}
    changed = {config for config in changed if not is_stack(config) or config in differing}
    removed = {file for file in differing if file.name in names and file.parent not in configs and not _is_copy(file)}
    if not tree.has_terragrunt:
        configs, changed, removed = {}, set(), set()
    real = {
        Path(os.path.realpath(repository.root)) / file.relative_to(repository.root)
        for file in differing - changed - removed
    }
    real |= set(_files_behind(repository, before, differing))
    if real:
        changed |= {
            config
            for config in configs.values()
            if config not in changed and _is_affected(tree, config, differing, real)
        }
    if tree.roots:
        # Not beyond the working folder: its neighbours may be another environment, for other credentials.
        roots = [tree.roots.all[config] for config in tree.roots.in_use if tree.holds(config)]
        changed |= {root.config for root in roots if _may_read(root.reads_any, real)}
        removed |= set(filter(tree.holds, _removed_roots(tree.roots, repository, before, after, differing)))
        if not tree.has_terragrunt:
            tree.reader.context.diagnostics.add(*_unread_variables(tree.roots, tree.reader.context, real))
    if generated := {config.parent / GENERATED_NAME for config in changed if is_stack(config)}:
        changed |= {config for config in tree.members_of_repository if not generated.isdisjoint(config.parents)}
    changed |= set(_from_changed_sources(tree, differing, real))
    return Changes(repository.root, frozenset(changed), frozenset(removed), after == repository.snapshot("HEAD"))


def _files_behind(repository: Repository, before: str, differing: Collection[Path]) -> Iterator[Path]:
    """The real files in each submodule or link to a folder that has moved. Git lists such a one as a single file.

    A new one does not count, since whatever uses it has changed as well.
    """
    entries = set(filter(os.path.isdir, differing))
    old = {at for file in repository.files(before) for at in (file, *file.parents)} if entries else ()
    for entry in entries.intersection(old):
        for folder, names in walk(Path(os.path.realpath(entry))):
            yield from (folder / name for name in names)


def _is_affected(tree: UnitTree, config: Path, differing: Collection[Path], real: Collection[Path]) -> bool:
    """Whether a Terragrunt unit or stack reads one of the files. `real` has their paths without links."""
    if reads_any(outline := tree.reading(config), differing):
        return True
    return not is_stack(config) and _may_read(roots_of(tree.reader).configuration_of(outline).reads_any, real)


def _may_read(reads: Callable[[Collection[Path]], bool], files: Collection[Path]) -> bool:
    """A unit whose configuration cannot be read counts, so that its run shows the mistake."""
    with suppress(DiagnosticError):
        return bool(files) and reads(files)
    return True


def _unread_variables(roots: Roots, context: StackContext, files: Collection[Path]) -> Iterator[Diagnostic]:
    """Warn of variables files that only a script outside may know the root of. A run that names its own has no need."""
    if any(isinstance(source, VariableFile) for source in typed_sources(context)):
        return
    for file in sorted(file for file in files if file.name.endswith((".tfvars", ".tfvars.json")) and file.exists()):
        if not any(_may_read(root.reads_any, [file]) for root in roots.all.values()):
            detail = (
                f"{os.path.relpath(file, os.path.realpath(context.folder))} differs, but picks no root. If one needs "
                f'it, give -var-file, or name it in "var_files" in {ROOTS_FILE}.'
            )
            yield warning("No root reads this variables file", detail)


def _removed_roots(
    roots: Roots, repository: Repository, before: str, after: str, differing: Collection[Path]
) -> Iterator[Path]:
    """The folders that had the files of a root at the start of the range, and have none at its end."""
    gone = {file.parent for file in differing if is_configuration(file.name)}
    gone -= {file.parent for file in repository.files(after) if is_configuration(file.name)} if gone else set()
    old = repository.files(before) if gone else ()
    for folder in gone:
        files = sorted(file for file in old if file.parent == folder)
        module = ModuleFolder(Path(os.path.realpath(folder)), repository.root)
        module.sources = [
            Source(file.name, repository.text(before, file)) for file in files if is_configuration(file.name)
        ]
        if (
            not {CONFIG_NAME, JSON_CONFIG_NAME} & {file.name for file in files}
            and roots.search.by_own_files(module, ()).is_root
        ):
            yield root_config(folder)


def _is_copy(file: Path) -> bool:
    return any(map(is_cache_dir, file.parents))


def _from_changed_sources(tree: UnitTree, differing: Collection[Path], real: Collection[Path]) -> Iterator[Path]:
    """The generated units that are copies of a folder that differs, or that read a file that does."""
    folders = {folder for file in differing for folder in file.parents}
    for stack in filter(is_stack, tree.members_of_repository):
        with suppress(DiagnosticError):
            described = tree.reader.stack_file(stack)
            is_changed = stack in differing or reads_any(tree.reading(stack), differing)
            for component in (*described.units, *described.stacks):
                origin = origin_of_component(tree.reader.context, stack, component)
                is_new = is_changed or (
                    isinstance(origin.package, Path) and origin.package / origin.subfolder in folders
                )
                folder = destination_of(stack, component)
                inside = (at for at in tree.members_of_repository if at != stack and at.is_relative_to(folder))
                yield from (config for config in inside if is_new or _is_affected(tree, config, differing, real))
