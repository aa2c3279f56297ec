"""Where a run's policies come from. Cheap to import, since most runs have none."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from madang._base.records import dataclass

FOLDER: Final = "policies"
VARIABLE: Final = "MADANG_POLICY"


@dataclass(frozen=True, slots=True)
class PolicySettings:
    """The -policy and -override-policy options."""

    paths: tuple[str, ...] = ()
    overrides: frozenset[str] = frozenset()  # names of soft-mandatory policies
    base: Path | None = None  # what relative paths start from, if not the root module: a unit runs in a copy
    has_others: bool = False  # the caller runs policies too, so each plan gets all that policies can see

    def named(self, folder: Path, environment: Mapping[str, str]) -> list[Path]:
        """The paths in MADANG_POLICY, and then those of -policy."""
        listed = filter(None, environment.get(VARIABLE, "").split(os.pathsep))
        return [(self.base or folder) / path for path in (*listed, *self.paths)]
