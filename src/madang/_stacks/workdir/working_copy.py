"""Making the folder that a unit runs in: its module's package, the unit's own files over it, and generated files."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TypeAlias, TypeVar
from urllib.parse import parse_qsl, urlencode

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure
from madang._base.records import replace
from madang._install.lock_file import LOCK_FILE
from madang._install.module_sources import RemoteSource
from madang._install.os_errors import os_errors_as
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.terragrunt.layout import (
    WorkingCopy,
    chosen_source,
    origin_of,
    package_of,
    short_digest,
    working_copy,
)
from madang._stacks.terragrunt.model import Outline, Unit
from madang._stacks.workdir.copy_marks import VERSION_FILE, record_owner
from madang._stacks.workdir.copying import files_to_copy, synchronise
from madang._stacks.workdir.generated_files import generated_for, write_generated
from madang._stacks.workdir.manifest import PACKAGE_MANIFEST, UNIT_MANIFEST, read_manifest, write_manifest
from madang._stacks.workdir.sources import Packages, is_plain_file

INIT_REQUIRED = ".terragrunt-init-required"
_CONFIGURATION = (".tf", ".tofu", ".tf.json", ".tofu.json")
_Around: TypeAlias = Callable[[Callable[[], None]], None]
_Result = TypeVar("_Result")


def locate(context: StackContext, unit: Unit, *, in_tree: bool = True) -> WorkingCopy:
    source = chosen_source(unit.terraform.source, context, in_tree=in_tree)
    return working_copy(unit.folder, source, context.download_dir or unit.download_dir)


def locate_dependency(context: StackContext, unit: Unit, *, in_tree: bool) -> WorkingCopy:
    """The working copy of a dependency.

    Given for one unit, --source names that unit's module. Only the package goes for what it depends on.
    """
    return locate(
        replace(context, source=package_of(context.source)) if context.source and not in_tree else context, unit
    )


def local_module(outline: Outline) -> Path | None:
    """The folder of a unit's module, if its source is on this disk."""
    with suppress(DiagnosticError):
        if outline.source and isinstance((origin := origin_of(outline.source, outline.config.parent)).package, Path):
            return origin.package / origin.subfolder
    return None


def prepare(context: StackContext, unit: Unit) -> WorkingCopy:
    """Make a unit's working copy, only to look at its module. No hook runs."""
    copy = locate(context, unit)
    refresh_alone(copy, unit, context.environment, context.diagnostics)
    return copy


def refresh_alone(copy: WorkingCopy, unit: Unit, environment: Mapping[str, str], diagnostics: Diagnostics) -> None:
    with closing(Packages()) as packages:
        refresh(copy, unit, packages, environment, diagnostics)


def failing_as_download(step: Callable[[], _Result], around_download: _Around) -> _Result:
    """Take a step that needs the source. If it fails, that is a download that failed, with the hooks of one."""
    try:
        with os_errors_as("Cannot get the source"):
            return step()
    except DiagnosticError as problem:
        failed = problem

    def fail() -> None:
        raise failed

    around_download(fail)
    raise failed


def refresh(
    copy: WorkingCopy,
    unit: Unit,
    packages: Packages,
    environment: Mapping[str, str],
    diagnostics: Diagnostics,
    *,
    again: bool = False,
    around_download: _Around = lambda download: download(),
) -> None:
    """Bring a working copy up to date. `again` downloads a package even if its version is the same."""
    block, package, downloads = unit.terraform, copy.origin.package, copy.cache_dir.parent
    stamp, manifest = copy.package_dir / VERSION_FILE, copy.module_dir / UNIT_MANIFEST
    changed: set[Path] = set()

    @cache
    def package_files() -> dict[str, Path]:
        if isinstance(package, Path) and is_plain_file(package):
            return {package.name: package} if package.is_file() else {}  # /dev/null is a way to say "no source"
        folder = packages.folder_of(package, environment)
        if isinstance(package, Path):
            return files_to_copy(folder, block.include_in_copy, block.exclude_from_copy, downloads)
        return files_to_copy(folder, ["*"], [".git"], downloads)

    @os_errors_as("Cannot get the source")
    def copy_package() -> None:
        files, subfolder = package_files(), copy.origin.subfolder
        if subfolder not in ("", ".") and not any(name.startswith(f"{subfolder}/") for name in files):
            raise failure("Source not found", f'The unit\'s source has no folder "{subfolder}".')
        if stamp.exists() and not (copy.package_dir / PACKAGE_MANIFEST).exists():
            _list_downloaded(copy)
        changed.update(synchronise(copy.package_dir / PACKAGE_MANIFEST, files, diagnostics, covered))

    with os_errors_as("Cannot make the working copy"):
        record_owner(copy, unit.config)
        own = files_to_copy(unit.folder, (*block.include_in_copy, ".tflint.hcl"), block.exclude_from_copy, downloads)
        covered = {copy.module_dir / name for name in own}
        # A file of the package comes to light again when the unit's file of that name goes.
        uncovered = set(read_manifest(manifest)) - covered
        if isinstance(package, Path):
            version = failing_as_download(lambda: _local_version(package_files()), around_download)
        else:
            version = _version_of(package)
        is_new = again or not stamp.exists() or stamp.read_bytes() != version.encode()
        changed |= synchronise(manifest, own, diagnostics)
        if is_new:
            around_download(copy_package)
        elif uncovered or isinstance(package, Path) or not _has_configuration(copy.module_dir):
            failing_as_download(copy_package, around_download)
        generated = generated_for(unit)
        changed -= {copy.module_dir / item.path for item in generated}
        rewritten = [item for item in generated if write_generated(item, copy.module_dir)]
        if is_new or rewritten or any(path.name.endswith((*_CONFIGURATION, LOCK_FILE)) for path in changed):
            (copy.module_dir / INIT_REQUIRED).touch()
        if is_new:
            stamp.write_text(version)
    if not _has_configuration(copy.module_dir):
        detail = f"Neither {unit.folder} nor its source has a .tf file. If a module is meant, set terraform.source."
        raise failure("No configuration files", detail)


def _list_downloaded(copy: WorkingCopy) -> None:
    """Write a manifest for a package that Terragrunt downloaded.

    Terragrunt keeps no list of what it downloads, and a .tf file of the old version must not outlive it.
    """
    files = files_to_copy(copy.package_dir, (), (), copy.cache_dir.parent).values()
    write_manifest(copy.package_dir / PACKAGE_MANIFEST, (path for path in files if path.name.endswith(_CONFIGURATION)))


def _local_version(files: Mapping[str, Path]) -> str:
    times = sorted((name, path.stat().st_mtime_ns) for name, path in files.items() if path.name != LOCK_FILE)
    return short_digest(repr(times))


def _version_of(package: RemoteSource) -> str:
    return short_digest(urlencode(sorted(parse_qsl(package.url.partition("?")[2], keep_blank_values=True))))


def _has_configuration(folder: Path) -> bool:
    return any(name.endswith(_CONFIGURATION) for name in os.listdir(folder))
