"""The modules that a configuration calls: installing them, and finding them again for later commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from posixpath import join, normpath

from madang._addresses import OPENTOFU_REGISTRY, format_module_path
from madang._config.sources import read_folder
from madang._config.tree import ModuleRequest
from madang._diagnostics import Source, failure
from madang._install.module_manifest import Record, read_manifest, write_manifest


def _local(request: ModuleRequest) -> Record:
    if not request.source.startswith(("./", "../")):
        raise failure("Only local modules are supported yet", "", request.where)
    path = normpath(request.source)
    return Record(
        path if path.startswith("../") else f"./{path}", normpath(join(request.caller_folder, path))
    )


class InstalledModules:
    def __init__(self, folder: Path, data_dir: Path, *, default_host: str = OPENTOFU_REGISTRY) -> None:
        self._folder = folder
        self._records = read_manifest(folder / data_dir / "modules/modules.json")

    def locate(self, request: ModuleRequest) -> str:
        record = _local(request)
        if self._records.get(".".join(request.path)) != record:
            detail = f"{format_module_path(request.path)} is not installed. Run `madang init`."
            raise failure("Module not installed", detail, request.where)
        return record.folder

    def read(self, folder: str) -> Sequence[Source]:
        return read_folder(self._folder, folder)


class ModuleInstaller:
    def __init__(
        self,
        folder: Path,
        data_dir: Path,
        environment: Mapping[str, str],
        *,
        upgrade: bool,
        report: Callable[[str], None],
        default_host: str = OPENTOFU_REGISTRY,
    ) -> None:
        self._folder = folder
        self._manifest = folder / data_dir / "modules/modules.json"
        self._records: dict[str, Record] = {}

    def locate(self, request: ModuleRequest) -> str:
        record = self._records[".".join(request.path)] = _local(request)
        return record.folder

    def read(self, folder: str) -> Sequence[Source]:
        return read_folder(self._folder, folder)

    def save(self) -> None:
        if self._records or self._manifest.exists():
            write_manifest(self._manifest, self._records)
