"""Finding the working copies that a unit ran in before its source, its path or its download_dir changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from madang._base.diagnostics import DiagnosticError
from madang._base.records import dataclass
from madang._install.lock_file import LOCK_FILE
from madang._stacks.discovery.destinations import destination_of
from madang._stacks.terragrunt.context import CACHE_NAME, GENERATED_NAME, STACK_NAME, is_destroying
from madang._stacks.terragrunt.layout import WorkingCopy, short_digest
from madang._stacks.terragrunt.model import Unit
from madang._stacks.workdir.copy_marks import is_cache_dir, owner_of, recorded_cache_dirs
from madang._stacks.workdir.manifest import UNIT_MANIFEST

if TYPE_CHECKING:
    from madang._stacks.terragrunt.reader import TerragruntReader

_NOT_SEARCHED = (".git", ".terraform", ".venv", "node_modules")


@dataclass(frozen=True, slots=True)
class OldCopy:
    cache_dir: Path
    module_dir: Path


def own_old_copies(copy: WorkingCopy, unit: Unit) -> list[OldCopy]:
    """The old copies that are certainly the unit's: they were made for its path, or have moved with its folder."""
    places = [copy.cache_dir, *_cache_dirs(unit.folder / CACHE_NAME), *recorded_cache_dirs(unit.folder)]
    if copy.cache_dir.parent.is_relative_to(unit.folder):
        places += _cache_dirs(copy.cache_dir.parent)
    others = (old for old in _copies_in(dict.fromkeys(places)) if old.module_dir != copy.module_dir)
    return [old for old in others if not _is_another_units(old.cache_dir, unit)]


def _is_another_units(cache_dir: Path, unit: Unit) -> bool:
    """Whether a cache came along when another unit's folder was copied, and that unit lives on.

    In a copy of the whole repository it is still the same unit.
    """
    owner = owner_of(cache_dir)
    if owner is None or not owner.is_file() or owner.parent.samefile(unit.folder):
        return False
    if _repository_of(owner.parent) != _repository_of(unit.folder):
        return False
    if not cache_dir.is_relative_to(unit.folder):
        return True
    return os.path.isdir(owner.parent / cache_dir.relative_to(unit.folder))


def _repository_of(folder: Path) -> Path | None:
    return next((at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), None)


class AbandonedCopies:
    """The copies whose unit is gone, as when git moves a unit's files and leaves its ignored cache behind.

    Each folder is searched once in a run.
    """

    def __init__(self, reader: TerragruntReader) -> None:
        self._reader = reader
        self._below = cache(_abandoned_below)
        self._beside = cache(_abandoned_beside)
        self._dropped_by = cache(self._find_dropped)

    def around(self, copy: WorkingCopy, unit: Unit) -> list[OldCopy]:
        folder = self._reader.context.folder
        repository = _repository_of(folder) or folder
        found = [*self._below(repository), *self._beside(unit.folder.parent), *self._below(copy.cache_dir.parent)]
        # A destroy still reaches the units that a stack has dropped.
        above = () if is_destroying(self._reader.context.arguments) else unit.folder.parents
        for generated in (at for at in above if at.name == GENERATED_NAME):
            found += self._dropped_by(generated.parent / STACK_NAME)
        return [old for old in dict.fromkeys(found) if old.cache_dir != copy.cache_dir]

    def _find_dropped(self, stack: Path) -> list[OldCopy]:
        """The copies in the folders that a stack left behind when a unit's path changed."""
        try:
            described = self._reader.stack_file(stack)
            wanted = {destination_of(stack, component) for component in (*described.units, *described.stacks)}
        except DiagnosticError:
            return []
        places = _walk_to_caches(stack.parent / GENERATED_NAME)
        return list(_copies_in(place for place in places if wanted.isdisjoint(place.parents) and _is_default(place)))


def resembles(old: OldCopy, copy: WorkingCopy, unit: Unit) -> bool:
    """Whether it has the unit's source, or the same files."""
    if old.module_dir.relative_to(old.cache_dir) == copy.module_dir.relative_to(copy.cache_dir):
        return True
    with suppress(OSError):
        files = [unit.config, *unit.folder.glob("*.tf")]
        return all((old.module_dir / file.name).read_bytes() == file.read_bytes() for file in files)
    return False


def _abandoned_below(root: Path) -> list[OldCopy]:
    return list(_copies_in(filter(_is_abandoned, _walk_to_caches(root))))


def _abandoned_beside(parent: Path) -> list[OldCopy]:
    return list(_copies_in(filter(_is_abandoned, filter(is_cache_dir, parent.glob(f"*/{CACHE_NAME}/*")))))


def _is_default(cache_dir: Path) -> bool:
    return cache_dir.parent.name == CACHE_NAME


def _is_abandoned(cache_dir: Path) -> bool:
    owner = owner_of(cache_dir)
    if not _is_default(cache_dir):
        return owner is not None and not os.path.isfile(owner)
    folder = cache_dir.parent.parent
    if owner and cache_dir.name == short_digest(str(owner.parent)) and os.path.isfile(owner):
        return False
    return not any(path.name != LOCK_FILE for ending in ("hcl", "hcl.json") for path in folder.glob(f"*.{ending}"))


def _walk_to_caches(root: Path) -> Iterator[Path]:
    for folder, inner, _ in os.walk(root):
        caches = [name for name in inner if is_cache_dir(os.path.join(folder, name))]
        yield from (Path(folder, name) for name in sorted(caches))
        inner[:] = sorted(name for name in inner if name not in _NOT_SEARCHED and name not in caches)


def _cache_dirs(download_dir: Path) -> list[Path]:
    return sorted(filter(is_cache_dir, download_dir.glob("*")))


def _copies_in(cache_dirs: Iterable[Path]) -> Iterator[OldCopy]:
    """The working copies in these caches.

    One package can have served several of its folders. Only those have a copy of a unit's files.
    """
    for cache_dir in cache_dirs:
        for folder, inner, files in os.walk(cache_dir):
            if UNIT_MANIFEST in files:
                yield OldCopy(cache_dir, Path(folder))
            inner[:] = sorted(name for name in inner if not name.startswith("."))
