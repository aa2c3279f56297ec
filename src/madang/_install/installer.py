"""Choosing a version of one provider, checking its package, and putting it in the data folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from madang._addresses import ProviderSource
from madang._cache import Cache
from madang._diagnostics import DiagnosticError, failure
from madang._install.cli_config import CliConfig
from madang._install.lock_file import LOCK_FILE, Lock
from madang._install.packages import (
    PLATFORM,
    archive_hash,
    find_executable,
    folder_hash,
    package_folder,
    replacing,
    unpack_archive,
)
from madang._install.sources import PackageSource, sources_for
from madang._versions import Constraints, Version


def outside_constraints(
    source: ProviderSource, version: Version, constraints: Constraints
) -> DiagnosticError:
    return failure(
        "The locked provider version does not match the configuration",
        f'{LOCK_FILE} selects {source.short} {version}, but the configuration asks for "{constraints}". '
        "Run `madang init -upgrade` to select another version.",
    )


@dataclass(frozen=True, slots=True)
class Installer:
    root: Path
    config: CliConfig
    plugin_dirs: Sequence[Path]
    cache: Cache
    report: Callable[[str], None]
    upgrade: bool

    def install(self, source: ProviderSource, constraints: Constraints, lock: Lock | None) -> Lock:
        """The provider's new lock entry. Raises DiagnosticError or OSError."""
        origin = None
        if lock and not self.upgrade:
            if constraints and not constraints.allows(lock.version):
                raise outside_constraints(source, lock.version, constraints)
            self.report(f"- Keeping {source.short} v{lock.version}, as the lock file says")
            version = lock.version
        else:
            self.report(f"- Looking for {source.short}" + (f' "{constraints}"' if constraints else ""))
            version, origin = self._select(source, constraints)
        trusted = lock.hashes if lock and lock.version == version else frozenset()
        hashes = trusted
        if self._is_intact(package_folder(self.root, source, version), source, trusted):
            self.report(f"- {source.short} v{version} is already installed")
        elif not self._link_cached(source, version, trusted):
            origin = origin or self._select(source, Constraints.parse(str(version)))[1]
            hashes |= self._fetch(source, version, origin, trusted)
            self.report(f"- Installed {source.short} v{version} from {origin}")
        return Lock(version, str(constraints), hashes)

    def _select(self, source: ProviderSource, constraints: Constraints) -> tuple[Version, PackageSource]:
        origins = sources_for(source, self.config, self.plugin_dirs)
        offers: dict[Version, PackageSource] = {}
        problems = []
        for origin in origins:
            try:
                offers = dict.fromkeys(origin.versions(source), origin) | offers
            except DiagnosticError as problem:
                problems.append(problem)
        if allowed := [version for version in offers if constraints.allows(version)]:
            return max(allowed), offers[max(allowed)]
        if problems:
            raise problems[0]
        if offers:
            on_offer = ", ".join(map(str, sorted(offers)[-10:]))
            wanted = f'matches "{constraints}"' if constraints else "is a full release"
            detail = f"No version of {source.short} {wanted}. On offer for {PLATFORM}: {on_offer}."
            raise failure("No suitable provider version", detail)
        if not origins:
            raise failure("Provider not found", f"No method in provider_installation includes {source}.")
        places = "".join(f"\n  - {origin}" for origin in origins)
        raise failure("Provider not found", f"There is no package of {source} for {PLATFORM} in:{places}")

    def _is_intact(self, folder: Path, source: ProviderSource, trusted: frozenset[str]) -> bool:
        return (
            bool(trusted and find_executable(folder, source)) and folder_hash(folder, self.cache) in trusted
        )

    def _link_cached(self, source: ProviderSource, version: Version, trusted: frozenset[str]) -> bool:
        if self.config.plugin_cache_dir is None:
            return False
        cached = package_folder(self.config.plugin_cache_dir, source, version)
        if not self._is_intact(cached, source, trusted):
            return False
        self._link(source, version, cached)
        self.report(f"- Linked {source.short} v{version} from the plugin cache")
        return True

    def _fetch(
        self, source: ProviderSource, version: Version, origin: PackageSource, trusted: frozenset[str]
    ) -> frozenset[str]:
        with origin.fetch(source, version) as package:
            if package.path.is_dir():
                checksum = self._check(source, package.path, package.path, trusted)
                self._link(source, version, package.path)
                return package.hashes | {checksum}
            root = self.config.plugin_cache_dir or self.root
            target = package_folder(root, source, version)
            with replacing(target, root) as staged:
                unpack_archive(package.path, staged)
                checksum = self._check(source, package.path, staged, trusted)
            self._link(source, version, target)
            return package.hashes | {checksum}

    def _check(self, source: ProviderSource, package: Path, unpacked: Path, trusted: frozenset[str]) -> str:
        if find_executable(unpacked, source) is None:
            detail = f"{package} holds no file named terraform-provider-{source.type}."
            raise failure("Incomplete provider package", detail)
        checksum = folder_hash(unpacked, self.cache)
        if not trusted or checksum in trusted:
            return checksum
        if package.is_file() and archive_hash(package, self.cache) in trusted:
            return checksum
        raise failure(
            "The provider does not match the lock file",
            f"{package} has none of the checksums that {LOCK_FILE} records for {source.short}. Either it was "
            f"changed, or the lock file was made for a platform other than {PLATFORM}. If you trust the "
            f'package, add "{checksum}" to its hashes.',
        )

    def _link(self, source: ProviderSource, version: Version, package: Path) -> None:
        target = package_folder(self.root, source, version)
        # The data folder may itself be the mirror, and a link must not replace what it points at.
        if target.resolve() != package.resolve():
            with replacing(target, self.root) as staged:
                staged.symlink_to(package, target_is_directory=True)
