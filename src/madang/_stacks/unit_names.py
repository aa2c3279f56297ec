"""What units are called.

A unit is known by the path of its file. A plain root has no one file, so it is known as FOLDER/*.tf, or in a workspace
that the roots file gives it as FOLDER/*.tf@WORKSPACE.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Final

_ROOT_NAME: Final = "*.tf"


def root_config(folder: Path, workspace: str | None = None) -> Path:
    return folder / (f"{_ROOT_NAME}@{workspace}" if workspace else _ROOT_NAME)


def is_root(config: Path) -> bool:
    return config.name.startswith(_ROOT_NAME)


def workspace_of(config: Path) -> str | None:
    """The workspace that the roots file gives the unit."""
    return config.name.partition("@")[2] or None if is_root(config) else None


def place_of(config: Path) -> Path:
    """What a front end knows a unit by: its folder, with @WORKSPACE after it if it has one."""
    workspace = workspace_of(config)
    return Path(f"{config.parent}@{workspace}") if workspace else config.parent


def place_name(place: Path, base: Path) -> str:
    is_base = place.parent == base.parent and place.name.startswith(f"{base.name}@")
    return "." + place.name.removeprefix(base.name) if is_base else os.path.relpath(place, base)


def unit_name(config: Path, base: Path) -> str:
    workspace = workspace_of(config)
    return os.path.relpath(config.parent, base) + (f"@{workspace}" if workspace else "")
