"""A provider package on disk: its place, its checksums, its executable, and putting it there."""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Final

from madang._addresses import ProviderSource
from madang._cache import Cache
from madang._diagnostics import failure
from madang._versions import Version

_ARCHITECTURES: Final = {
    "x86_64": "amd64",
    "aarch64": "arm64",
    "i686": "386",
    "armv7l": "arm",
    "armv6l": "arm",
}
PLATFORM: Final = (
    f"{sys.platform.rstrip('0123456789')}_{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
)


def package_folder(root: Path, source: ProviderSource, version: Version) -> Path:
    """The layout of unpacked mirrors, the plugin cache and the data folder alike."""
    return root.joinpath(*source, str(version), PLATFORM)


def folder_hash(folder: Path, cache: Cache) -> str:
    """The `h1:` checksum, Go's directory hash: a SHA-256 of the files' SHA-256s and names."""
    names = [
        os.fsencode(Path(parent, name).relative_to(folder))
        for parent, _, files in os.walk(folder)
        for name in files
    ]
    listing = b"".join(
        b"%s  %s\n" % (cache.file_digest(folder / os.fsdecode(name)).encode(), name) for name in sorted(names)
    )
    return "h1:" + base64.b64encode(hashlib.sha256(listing).digest()).decode()


def archive_hash(archive: Path, cache: Cache) -> str:
    """The `zh:` checksum, which registries publish: the archive's own SHA-256."""
    return "zh:" + cache.file_digest(archive)


def find_executable(folder: Path, source: ProviderSource) -> Path | None:
    name = f"terraform-provider-{source.type}"
    for path in sorted(folder.glob(f"{name}*")):
        if path.name.removeprefix(name)[:1] in ("", "_", ".") and path.is_file():
            return path
    return None


def unpack_archive(archive: Path, target: Path) -> None:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(archive) as package:
            for entry in package.infolist():
                name = PurePosixPath(entry.filename.replace("\\", "/"))
                if name.is_absolute() or ".." in name.parts:
                    detail = f"{archive} has an entry outside its own folder: {entry.filename!r}."
                    raise failure("Unsafe provider package", detail)
                # A link is written as a plain file, so no later entry can escape through it.
                path = Path(package.extract(entry, target))
                if entry.external_attr >> 16 & 0o111 or name.name.startswith("terraform-provider-"):
                    path.chmod(0o755)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as problem:
        raise failure("Damaged provider package", f"{archive} cannot be unpacked: {problem}.") from None


@contextmanager
def replacing(target: Path, root: Path) -> Iterator[Path]:
    """A path to build at, which takes the place of `target`, inside `root`, only if the block succeeds."""
    root.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(dir=root, prefix=".installing-"))
    try:
        yield staging / "new"
        target.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(target):
            target.rename(staging / "old")
        (staging / "new").rename(target)
    finally:
        shutil.rmtree(staging)
