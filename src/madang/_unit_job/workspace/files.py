"""The files of a checkout: those that a plan has made for its apply, and those of the repository that it has read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from madang._base.diagnostics import DiagnosticError, failure
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.run.results import UnitRunResult
from madang._stacks.terragrunt.context import CACHE_NAME
from madang._stacks.terragrunt.layout import origin_of
from madang._workers.bundle import MAX_BYTES, bundle_of

# init makes these again, and the lock file sees to it that the providers are the same.
_LEFT_BEHIND: Final = re.compile(r".*/(\.git|__pycache__|\.terraform/(?!modules$)[^/]+)", re.DOTALL)


def stamps(top: Path) -> dict[Path, tuple[int, int]]:
    """The size and the time of each file and link."""
    found, pending = {}, [str(top)]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in (entry for entry in entries if not _LEFT_BEHIND.fullmatch(entry.path)):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.is_symlink() or entry.is_file():
                    status = entry.stat(follow_symlinks=False)
                    found[Path(entry.path)] = status.st_size, status.st_mtime_ns
    return found


def made_since(before: Mapping[Path, tuple[int, int]], top: Path, home: Path) -> list[Any]:
    """A bundle of what planning has written: lock files, modules, and such files as the archives of data sources."""
    made = {path: stamp[0] for path, stamp in stamps(top).items() if before.get(path) != stamp}
    if (size := sum(made.values())) > MAX_BYTES:
        detail = f"Its modules and other files have {size >> 20} MiB, and {MAX_BYTES >> 20} can be kept for the apply."
        raise failure("The plan has made too many files", f"{detail} Split the workspace.")
    return bundle_of({path.relative_to(home).as_posix(): path for path in made})


def watched_paths(tree: UnitTree, results: Iterable[UnitRunResult], top: Path) -> list[str]:
    """The repository's files and folders in which a change could change the plans."""
    folder = tree.reader.context.folder
    found = {folder}
    for result in results:
        found.update(_read_by(tree, result.config, folder))
        if result.planned and not tree.reading(result.config).source:
            found.update(result.config.parent / module for module in result.planned.plan.sources.files)
    paths = {Path(it(path)) for path in found for it in (os.path.normpath, os.path.realpath)}
    inside = {path for path in paths if path.is_relative_to(top) and CACHE_NAME not in path.parts}
    return sorted(path.relative_to(top).as_posix() for path in inside if inside.isdisjoint(path.parents))


def _read_by(tree: UnitTree, config: Path, folder: Path) -> Iterator[Path]:
    # A file may be one of a set, to which another can be added.
    yield from (file if folder.is_relative_to(file.parent) else file.parent for file in tree.files_read(config))
    outline = tree.reading(config)
    yield from (Path(os.path.dirname(re.split(r"[*?\[{]", pattern)[0])) for pattern in outline.globs_read)
    with suppress(DiagnosticError):
        if outline.source and isinstance(package := origin_of(outline.source, config.parent).package, Path):
            yield package
