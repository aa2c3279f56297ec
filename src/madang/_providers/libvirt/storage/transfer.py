"""Moving bytes in and out of a volume."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

import libvirt

from madang._providers.libvirt.host import Context, Handle, LibvirtHost
from madang._providers.libvirt.storage.catalog import VolumeResource, default_pool, make, pool_for_new, scan

CHUNK: Final = 256_000  # fits one message of any libvirt's protocol


def upload(ctx: Context, host: LibvirtHost, volume: Handle, size: int, chunks: Iterable[bytes]) -> None:
    if host.is_simulated:
        ctx.warn("Content not stored", "libvirt's test driver keeps no bytes, so the volume is empty.")
        return
    with stream_on(host) as stream:
        with host.storage_lock:
            volume.upload(stream, 0, size)
        for chunk in chunks:
            send(stream, chunk)
    # Only a scan finds the format and the size of what has arrived.
    scan(host, volume.storagePoolLookupByVolume(), again=True)


def upload_new(ctx: Context, host: LibvirtHost, item: VolumeResource, data: bytes) -> None:
    """Make a resource's volume, which holds `data`. It is recorded before the upload, with its key as its id."""
    item.pool = item.pool or default_pool(host)
    volume = make(host, pool_for_new(host, item.pool, item.name), item.name, len(data), "raw")
    item.id = volume.key()
    item.place(host, volume)
    ctx.record(item)
    upload(ctx, host, volume, len(data), [data])


def send(stream: Handle, data: bytes) -> None:
    while data:
        data = data[stream.send(data[:CHUNK]) :]


def download(host: LibvirtHost, volume: Handle) -> bytes:
    with stream_on(host) as stream:
        with host.storage_lock:
            volume.download(stream, 0, 0)
        return b"".join(iter(lambda: stream.recv(CHUNK), b""))


@contextmanager
def stream_on(host: LibvirtHost) -> Iterator[Handle]:
    stream = host.api.newStream()
    try:
        yield stream
    except BaseException:
        with suppress(libvirt.libvirtError):
            stream.abort()
        raise
    stream.finish()
