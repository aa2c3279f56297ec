"""Places that offer provider packages, and which of them a provider may come from."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Protocol

from madang._addresses import ProviderSource
from madang._diagnostics import failure
from madang._install.cli_config import CliConfig, Method, MethodKind
from madang._install.packages import PLATFORM
from madang._versions import Version


@dataclass(frozen=True, slots=True)
class Package:
    path: Path  # a folder to link to, or an archive to unpack
    # Checksums that the source vouches for, those of other platforms too, to record in the lock file.
    hashes: frozenset[str] = frozenset()


class PackageSource(Protocol):
    """`str()` names it in messages. Its methods raise DiagnosticError or OSError."""

    def versions(self, source: ProviderSource) -> Sequence[Version]:
        """Those on offer for this platform."""

    def fetch(self, source: ProviderSource, version: Version) -> AbstractContextManager[Package]:
        """The package, on disk for as long as the context lasts."""


@dataclass(frozen=True, slots=True)
class FilesystemMirror:
    root: Path

    def __str__(self) -> str:
        return str(self.root)

    def versions(self, source: ProviderSource) -> Sequence[Version]:
        return list(self._packages(source))

    def fetch(self, source: ProviderSource, version: Version) -> AbstractContextManager[Package]:
        return nullcontext(Package(self._packages(source)[version]))

    def _packages(self, source: ProviderSource) -> dict[Version, Path]:
        prefix, suffix = f"terraform-provider-{source.type}_", f"_{PLATFORM}.zip"
        found: dict[Version, Path] = {}
        for entry in sorted(self._entries(source)):
            with suppress(ValueError):
                if (entry / PLATFORM).is_dir():
                    found.setdefault(Version.parse(entry.name), entry / PLATFORM)
                elif entry.name.lower().startswith(prefix) and entry.name.endswith(suffix):
                    found.setdefault(Version.parse(entry.name[len(prefix) : -len(suffix)]), entry)
        return found

    def _entries(self, source: ProviderSource) -> list[Path]:
        """Addresses ignore case, and people name these folders as the vendor spells itself."""
        entries = list(self.root.glob("*"))
        for part in source:
            entries = [inner for entry in entries if entry.name.lower() == part for inner in entry.glob("*")]
        return entries


@dataclass(frozen=True, slots=True)
class _Download:
    method: Method

    def __str__(self) -> str:
        return self.method.location or "its registry"

    def versions(self, source: ProviderSource) -> NoReturn:
        raise failure(
            "Downloading providers is not supported yet",
            f"{source} would have to come from {self}. Put it in a folder that `madang init -plugin-dir` "
            "or a filesystem_mirror block names, or let `tofu init` or `terraform init` install it here.",
        )

    def fetch(self, source: ProviderSource, version: Version) -> NoReturn:
        self.versions(source)


def sources_for(
    source: ProviderSource, config: CliConfig, plugin_dirs: Sequence[Path]
) -> list[PackageSource]:
    """In order of preference."""
    if plugin_dirs:
        return [FilesystemMirror(path) for path in plugin_dirs]
    if config.methods is not None:
        return [_open(method) for method in config.methods if method.serves(source)]
    # A provider that an implied mirror holds, in any version, is never downloaded.
    mirrors = map(FilesystemMirror, config.implied_mirrors)
    holding: list[PackageSource] = [mirror for mirror in mirrors if mirror.versions(source)]
    return holding or [_open(Method(MethodKind.DIRECT))]


def _open(method: Method) -> PackageSource:
    if method.kind is MethodKind.FILESYSTEM_MIRROR:
        return FilesystemMirror(Path(method.location))
    return _Download(method)
