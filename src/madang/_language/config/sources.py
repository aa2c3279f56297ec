"""The text of a configuration: which files of a folder count, and a copy of them for saved plans."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from posixpath import join, normpath

from madang._base.diagnostics import Diagnostics, Source, failure
from madang._base.records import dataclass, field
from madang._language.hcl.files import read_source

# Each ending, with the one that takes its place if a file of the same stem has it.
_ENDINGS = {".tf": ".tofu", ".tf.json": ".tofu.json", ".tofu": None, ".tofu.json": None}
QUERY_ENDINGS = (".tfquery.hcl", ".tfquery.json")


@dataclass(frozen=True, slots=True)
class ConfigSources:
    """The text of a configuration: enough to load it again without its folder."""

    default_host: str
    folders: dict[str, str] = field(default_factory=dict)  # by call names joined with dots; "" is the root
    files: dict[str, dict[str, str]] = field(default_factory=dict)  # folder, file name, text


def _stem(name: str) -> tuple[str, str] | None:
    ending = next((ending for ending in _ENDINGS if name.endswith(ending)), None)
    return None if ending is None or name.startswith(".") else (name.removesuffix(ending), ending)


def is_configuration(name: str) -> bool:
    """Whether a file of this name is part of its folder's configuration."""
    return _stem(name) is not None


def _configuration_names(names: Collection[str]) -> list[str]:
    stems = {name: stem for name in names if (stem := _stem(name))}
    return sorted(name for name, (stem, ending) in stems.items() if f"{stem}{_ENDINGS[ending]}" not in stems)


def is_override(source: Source) -> bool:
    stem = _stem(source.name.rpartition("/")[2])
    return stem is not None and (stem[0] == "override" or stem[0].endswith("_override"))


def read_folder(base: Path, folder: str) -> list[Source]:
    """The configuration files of `folder`, which like their names is relative to `base`."""
    try:
        names = {name for name in os.listdir(base / folder) if _stem(name) and not (base / folder / name).is_dir()}
    except OSError as problem:
        raise failure("Unreadable module folder", f"{folder} cannot be read: {problem.strerror}.") from None
    sources, diagnostics = [], Diagnostics()
    for name in _configuration_names(names):
        with diagnostics.collecting():
            sources.append(read_source(base / folder / name, normpath(join(folder, name))))
    diagnostics.raise_errors()
    return sources


def read_query_files(base: Path) -> list[Source]:
    """The root module's files of list blocks, which only `query` reads."""
    paths = (path for path in base.iterdir() if path.name.endswith(QUERY_ENDINGS) and not path.name.startswith("."))
    return [read_source(path, path.name) for path in sorted(paths) if not path.is_dir()]
