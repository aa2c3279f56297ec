"""Copying files from one host to another. The bytes pass through this machine, over the two connections."""

import hashlib
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from posixpath import basename, dirname
from typing import Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, find, xml_of
from madang._providers.libvirt.storage import catalog, transfer
from madang._providers.libvirt.xml_elements import child

_AT_HOLE: Final = -3
_BACKING_NAME: Final = struct.Struct(">8xQI")  # in a qcow2 header: where the base's name is, and its length
_PROGRESS_SECONDS: Final = 10


def length_of(volume: Handle) -> int:
    """The length of a volume's file, which for qcow2 is not the size of the disk."""
    return int(volume.infoFlags(libvirt.VIR_STORAGE_VOL_GET_PHYSICAL)[2])


def make_like(
    host: LibvirtHost, pool: Handle, like: Element, size: int, format_: str, base: catalog.VolumeInfo | None = None
) -> Handle:
    """An empty volume with the name and the file mode of another host's, whose XML is `like`."""

    def with_mode(root: Element) -> Element:
        mode = like.findtext("target/permissions/mode", "0600")
        child(child(child(root, "target"), "permissions"), "mode").text = mode
        return root

    return catalog.make(host, pool, like.findtext("name", ""), size, format_, base, edit=with_mode)


def copy_volume(
    ctx: Context,
    source: LibvirtHost,
    volume: Handle,
    host: LibvirtHost,
    pool: Handle,
    base: str | None,
    made: list[str],
) -> None:
    """Copy a volume into a pool of `host`, holes as holes. With `base`, the copy names that as its base.

    Its path joins `made` once the file exists. Only such a file may be deleted if the move fails.
    """
    length, done, shown = length_of(volume), 0, time.monotonic()
    copy = make_like(host, pool, xml_of(volume), length, "raw")
    made.append(copy.path())
    with transfer.stream_on(host) as stream, _download(source, volume, sparse=True) as pieces:
        with host.storage_lock:
            copy.upload(stream, 0, length, libvirt.VIR_STORAGE_VOL_UPLOAD_SPARSE_STREAM)
        for piece in pieces:
            ctx.sleep(0)  # ends the copy on Ctrl-C
            if isinstance(piece, int):
                stream.sendHole(piece)
            else:
                transfer.send(stream, _rebased(piece, base) if base and not done else piece)
            done += piece if isinstance(piece, int) else len(piece)
            if time.monotonic() - shown > _PROGRESS_SECONDS:
                ctx.progress(f"Copied {100 * done // length}% of {volume.name()}")
                shown = time.monotonic()
    if done != length:
        raise sdk.Error("Copy incomplete", f"{volume.path()} has {length} bytes, and {done} arrived.")
    catalog.scan(host, pool, again=True)


def copy_file(ctx: Context, source: LibvirtHost, host: LibvirtHost, path: str, made: list[str]) -> None:
    """Copy one of libvirt's own small files to the same path, if it exists, and note it in `made`.

    It is read whole first: two VMs that swap hosts would otherwise each wait for the other's storage lock.
    """
    with catalog.pool_on(source, dirname(path)) as folder:
        if not (file := folder and catalog.in_pool(source, folder, basename(path))):
            return
        like, data = xml_of(file), transfer.download(source, file)
    with catalog.pool_on(host, dirname(path), build=True) as pool:
        copy = make_like(host, pool, like, len(data), "raw")
        made.append(path)
        transfer.upload(ctx, host, copy, len(data), [data])


def delete(host: LibvirtHost, path: str) -> None:
    with catalog.pool_on(host, dirname(path)) as pool:
        if file := pool and catalog.in_pool(host, pool, basename(path)):
            find(file.delete)


def digest_of(ctx: Context, host: LibvirtHost, volume: Handle) -> str:
    """The SHA-256 of a base image. It is read once in a run."""
    if (known := host.digests.get(volume.path())) is None:
        ctx.progress(f"Reading {volume.path()} on {host.identity.name}")
        digest = hashlib.sha256()
        with _download(host, volume, sparse=False) as pieces:
            for piece in pieces:
                ctx.sleep(0)
                digest.update(bytes(piece))
        known = host.digests[volume.path()] = digest.hexdigest()
    return known


@contextmanager
def _download(host: LibvirtHost, volume: Handle, *, sparse: bool) -> Iterator[Iterator[bytes | int]]:
    """The pieces of a volume's file: bytes, or the length of a hole."""
    with transfer.stream_on(host) as stream:
        with host.storage_lock:
            volume.download(stream, 0, 0, libvirt.VIR_STORAGE_VOL_DOWNLOAD_SPARSE_STREAM * sparse)
        pieces = iter(lambda: stream.recvFlags(transfer.CHUNK, libvirt.VIR_STREAM_RECV_STOP_AT_HOLE * sparse), b"")
        yield (stream.recvHole() if piece == _AT_HOLE else piece for piece in pieces)


def _rebased(head: bytes, base: str) -> bytes:
    """The start of a qcow2 file, with another name for its base. That name is the last thing in its header."""
    name, (start, length) = base.encode(), _BACKING_NAME.unpack_from(head)
    end = start + max(len(name), length)
    if not head.startswith(b"QFI\xfb") or not start or end > len(head):
        raise sdk.Error("Cannot move the volume", f"Its base cannot be changed to {base}. Give the base one path.")
    return head[:16] + len(name).to_bytes(4) + head[20:start] + name.ljust(length, b"\0") + head[end:]
