"""Getting a disk image from a file or a URL, and checking it before anything is stored."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from tempfile import TemporaryFile
from typing import Final
from urllib.parse import unquote, urlsplit

from madang import sdk
from madang._providers.libvirt.storage.transfer import CHUNK

_ALGORITHMS: Final = {64: "sha256", 128: "sha512"}
# Each format's signature, and where it stands. Anything else is raw.
_SIGNATURES: Final = {
    "qcow": (0, b"QFI\xfb\0\0\0\1"),
    "qcow2": (0, b"QFI\xfb"),
    "qed": (0, b"QED\0"),
    "vmdk": (0, b"KDMV"),
    "vpc": (0, b"conectix"),
    "vdi": (64, b"\x7f\x10\xda\xbe"),
    "vhdx": (0, b"vhdxfile"),
}
_QCOW_SIZE: Final = slice(24, 32)
_PACKED: Final = (b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"BZh")
_PROGRESS_SECONDS, _MIB = 5, 1 << 20


@dataclass(frozen=True, slots=True)
class Image:
    """An image that has been fetched and checked, ready to upload."""

    file: BufferedIOBase
    length: int
    checksum: str
    format: str
    disk_size: int

    def chunks(self, ctx: sdk.Context) -> Iterator[bytes]:
        return _reporting(ctx, "Uploaded", _chunks(self.file), self.length)


def plain_checksum(text: str) -> str | None:
    """The checksum as ALGORITHM:DIGITS. None if the text is no checksum."""
    match = re.fullmatch(r"(?:(\w+):)?([0-9a-f]+)", text.strip().lower())
    algorithm = _ALGORITHMS.get(len(match[2])) if match else None
    return f"{algorithm}:{match[2]}" if match and algorithm and match[1] in (None, algorithm) else None


@contextmanager
def fetched(ctx: sdk.Context, source: str, checksum: str | None) -> Iterator[Image]:
    file: BufferedIOBase
    with ExitStack() as stack:
        try:
            if source.lower().startswith(("http://", "https://")):
                # /tmp is often held in memory, and an image can be large.
                file = stack.enter_context(TemporaryFile(dir=ctx.environment.get("TMPDIR") or "/var/tmp"))
                _download(ctx, source, file)
            else:
                path = unquote(urlsplit(source).path) if source.startswith("file://") else source
                file = stack.enter_context((ctx.folder / path).open("rb"))
            image = _examined(file, checksum and plain_checksum(checksum))
        except OSError as problem:
            raise sdk.Error("Cannot get the image", f"{problem}.", at="source") from None
        yield image


def _examined(file: BufferedIOBase, expected: str | None) -> Image:
    file.seek(0)
    digest = hashlib.file_digest(file, (expected or "sha256").partition(":")[0])
    length, actual, head = file.tell(), f"{digest.name}:{digest.hexdigest()}", next(_chunks(file), b"")
    if expected and actual != expected:
        detail = f"The image has {actual}, not {expected}. Nothing was stored."
        raise sdk.Error("Checksum mismatch", detail, at="checksum")
    if not head or head.startswith(_PACKED):
        reason = "is compressed. Unpack it first" if head else "is empty"
        raise sdk.Error("Not a disk image", f"The source {reason}.", at="source")
    format_ = next((name for name, (at, signature) in _SIGNATURES.items() if head.startswith(signature, at)), "raw")
    if format_ == "vhdx":
        detail = "It is VHDX, which libvirt would take for a raw disk. Convert it with `qemu-img convert` first."
        raise sdk.Error("Image has another format", detail, at="source")
    return Image(file, length, actual, format_, int.from_bytes(head[_QCOW_SIZE]) if "qcow" in format_ else length)


def _chunks(file: BufferedIOBase) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(CHUNK), b"")


def _download(ctx: sdk.Context, source: str, file: BufferedIOBase) -> None:
    import httpx

    from madang._base.http import HttpClient, HttpError

    def receive(response: httpx.Response) -> None:
        if response.status_code != 200:
            # The rest of a URL may hold a password or a signature.
            raise HttpError(f"{response.url.host} answered {response.status_code} for {response.url.path}")
        total = int(response.headers.get("Content-Length", 0))
        file.writelines(_reporting(ctx, "Downloaded", response.iter_bytes(CHUNK), total))

    try:
        HttpClient(ctx.environment, httpx.Timeout(60)).send("GET", source, receive=receive)
    except HttpError as problem:
        raise sdk.Error("Cannot download the image", f"{problem.reason}.", at="source") from None


def _reporting(ctx: sdk.Context, verb: str, chunks: Iterable[bytes], total: int) -> Iterator[bytes]:
    done, shown = 0, time.monotonic()
    for chunk in chunks:
        ctx.sleep(0)  # ends the transfer on Ctrl-C
        yield chunk
        done += len(chunk)
        if done == total or time.monotonic() - shown > _PROGRESS_SECONDS:
            share = f" of {total / _MIB:.1f} MiB ({100 * done // total}%)" if total else " MiB"
            ctx.progress(f"{verb} {done / _MIB:.1f}{share}")
            shown = time.monotonic()
