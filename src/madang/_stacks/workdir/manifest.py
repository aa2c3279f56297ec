"""The list of the files that were copied into a working folder, as Terragrunt keeps it: in Go's gob encoding.

Each tool removes the listed files that have left the source. With a list of our own, a deleted .tf file would
live on in the copy after a change of tool.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from madang._base.files import write_atomically

PACKAGE_MANIFEST = ".terragrunt-source-manifest"
UNIT_MANIFEST = ".terragrunt-module-manifest"

# Type 64 is a struct with the string Path and the bool IsDir.
_DECLARATION = (
    b"\x7f\x03\x01\x01\x11fileManifestEntry\x01\xff\x80\x00"
    b"\x01\x02\x01\x04Path\x01\x0c\x00\x01\x05IsDir\x01\x02\x00\x00\x00"
)
_ENTRY = b"\xff\x80\x01"


def read_manifest(path: Path) -> Iterator[Path]:
    """The listed files below its folder, also those in the manifests of listed folders."""
    try:
        stream = io.BytesIO(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return
    inside = os.path.join(path.parent, "")
    while message := stream.read(min(_number(stream), 1 << 16)):
        fields = io.BytesIO(message)
        is_declaration = _number(fields) % 2
        if is_declaration or _number(fields) != 1:
            continue
        listed = Path(os.path.normpath(os.fsdecode(fields.read(min(_number(fields), 1 << 16)).replace(b"\0", b""))))
        if str(listed).startswith(inside):
            yield from read_manifest(listed / path.name) if _number(fields) else [listed]


def write_manifest(path: Path, files: Iterable[Path]) -> None:
    messages = [_DECLARATION, *(_ENTRY + _counted(os.fsencode(file)) + b"\0" for file in files)]
    write_atomically(path, b"".join(map(_counted, messages)), durable=False)


def _number(stream: io.BytesIO) -> int:
    first = int.from_bytes(stream.read(1))
    return first if first < 128 else int.from_bytes(stream.read(256 - first))


def _counted(data: bytes) -> bytes:
    size = len(data)
    return (
        bytes([size]) if size < 128 else b"\xff" + bytes([size]) if size < 256 else b"\xfe" + size.to_bytes(2)
    ) + data
