"""The files that a unit or stack reads, for the filters that ask."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from madang._stacks.globs import matcher
from madang._stacks.terragrunt.context import CACHE_NAME
from madang._stacks.terragrunt.model import Outline

_MODULE_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json", ".hcl")
_NOT_ENTERED = (".git", ".terraform", CACHE_NAME)


def module_files(module: Path) -> frozenset[Path]:
    found: list[Path] = []
    for folder, inner, names in os.walk(module):
        inner[:] = [name for name in inner if name not in _NOT_ENTERED]
        found += (Path(folder, name) for name in names if name.endswith(_MODULE_SUFFIXES))
    return frozenset(found)


def reads_any(outline: Outline, files: Collection[Path]) -> bool:
    """Whether one of the files is read, or would be if it were still there."""
    if not outline.files_read.isdisjoint(files):
        return True
    for pattern in outline.globs_read:
        with suppress(ValueError):
            if any(map(matcher(pattern), map(str, files))):
                return True
    return False
