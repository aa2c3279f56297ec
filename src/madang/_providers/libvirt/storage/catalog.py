"""Finding and making volumes."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from posixpath import basename, dirname, join, normpath
from typing import ClassVar, TypeVar
from uuid import uuid4
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.host import (
    Context,
    Handle,
    LibvirtHost,
    find,
    name_taken,
    xml_if_exists,
    xml_of,
)
from madang._providers.libvirt.host_checks import learn_host, where_it_is
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.xml_elements import attribute, element, text_of


class VolumeResource(LibvirtResource):
    """A resource that is a volume."""

    has_uuid: ClassVar[bool] = False

    pool: str = sdk.computed(optional=True, replace=True)
    pool_id: str | None = sdk.computed(description="The UUID of its pool.")
    path: str = sdk.computed()

    def is_on(self, host: LibvirtHost) -> bool:
        """Whether the host has this volume. It has no UUID, so its pool's stands in."""
        if self.pool_id and not find(host.api.storagePoolLookupByUUIDString, self.pool_id):
            return False
        return info_at(host, self.path) is not None

    def place(self, host: LibvirtHost, volume: Handle) -> None:
        """Notes where the volume is."""
        self.host, self.path = host.identity, volume.path()
        self.pool_id = volume.storagePoolLookupByVolume().UUIDString()


def deleted_paths(changes: Sequence[sdk.Change]) -> set[str]:
    """The paths of the volumes that a plan deletes, for good or to make them anew."""
    return {
        it.before.path for it in changes if it.action in ("delete", "replace") and isinstance(it.before, VolumeResource)
    }


P = TypeVar("P", bound=VolumeResource)


@dataclass(frozen=True, slots=True)
class VolumeInfo:
    """What libvirt says of a volume."""

    key: str
    path: str
    size: int
    format: str
    is_block: bool
    base: str | None


def info_of(volume: Handle) -> VolumeInfo:
    return _info(xml_of(volume))


def _info(root: Element) -> VolumeInfo:
    path, base = root.findtext("target/path", ""), root.findtext("backingStore/path")
    return VolumeInfo(
        root.findtext("key", ""),
        path,
        int(root.findtext("capacity", "0")),
        attribute(root, "target/format", "type") or "raw",
        root.get("type") == "block",
        normpath(join(dirname(path), base)) if base else None,
    )


def scan(host: LibvirtHost, pool: Handle, *, again: bool = False) -> None:
    """Refresh libvirt's list of a pool's volumes, once in a run unless `again`."""
    with host.storage_lock:
        if again or pool.UUIDString() not in host.scanned_pools:
            pool.refresh()
            host.scanned_pools.add(pool.UUIDString())


def in_pool(host: LibvirtHost, pool: Handle, name: str) -> Handle | None:
    with host.storage_lock:
        scan(host, pool)
        if (volume := find(pool.storageVolLookupByName, name)) is None:
            scan(host, pool, again=True)
        return volume or find(pool.storageVolLookupByName, name)


def by_name(host: LibvirtHost, pool_name: str, name: str) -> Handle | None:
    pool = find(host.api.storagePoolLookupByName, pool_name)
    return in_pool(host, pool, name) if pool and pool.isActive() else None


def by_id(host: LibvirtHost, key_or_path: str) -> Handle | None:
    with host.storage_lock:
        if volume := find(host.api.storageVolLookupByKey, key_or_path):
            return volume
        for pool in _active_pools(host):
            _open(host, pool)
        return find(host.api.storageVolLookupByPath, key_or_path)


def path_of_id(host: LibvirtHost, key_or_path: str) -> str:
    volume = by_id(host, key_or_path)
    return str(volume.path()) if volume else key_or_path


def info_at(host: LibvirtHost, path: str) -> VolumeInfo | None:
    """Describe any file on the host, in a pool or not. None if libvirt does not show it."""
    folder, name = dirname(path), basename(path)
    with host.storage_lock:
        for pool in host.api.listAllStoragePools():
            if (root := xml_if_exists(pool)) is not None and root.findtext("target/path") == folder:
                if not pool.isActive():
                    return next((item for item in volumes_in(host, pool) if item.path == path), None)
                volume = in_pool(host, pool, name) if _open(host, pool) else None
                return info_of(volume) if volume else None
        if volume := by_id(host, path):
            return info_of(volume)
        if host.is_simulated or not path.startswith("/") or path.startswith("/dev/"):
            return None
        try:
            with _temporary_pool(host, folder) as passing:
                volume = passing and find(passing.storageVolLookupByName, name)
                return info_of(volume) if volume else None
        except libvirt.libvirtError:
            # One file that it cannot read spoils the whole folder.
            if not host.api.isAlive():
                raise
            return None


def to_import(host: LibvirtHost, id: str) -> Handle | None:
    """The volume that an import id names. None if there is surely no such volume."""
    pool_name, slash, name = id.partition("/")
    if volume := (by_name(host, pool_name, name) if pool_name and name else None) or by_id(host, id):
        return volume
    if not slash:
        raise sdk.Error("No such volume", f'No running pool has "{id}". Give the path of the volume, or POOL/NAME.')
    for pool in host.api.listAllStoragePools(libvirt.VIR_CONNECT_LIST_STORAGE_POOLS_INACTIVE):
        if pool.name() == pool_name or xml_of(pool).findtext("target/path") == dirname(id):
            raise sdk.Error("Volume out of reach", f'The pool "{pool.name()}" is stopped. Start it first.')
    return None


def refreshed(ctx: Context, item: P, read_from: Callable[[LibvirtHost, Handle], None]) -> P | sdk.Gone:
    """Refresh a resource that is a volume. `read_from` reads its attributes."""
    if not item.path:  # Its import found nothing.
        return sdk.Gone()
    with where_it_is(ctx, item) as host:
        learn_host(host, item)
        if not item.path.startswith("/"):  # The community provider stored only the key.
            item.path = path_of_id(host, item.path)
        if pool := find(host.api.storagePoolLookupByName, item.pool):
            item.pool_id = pool.UUIDString()
        with host.storage_lock:
            # The look for another volume may just have stopped it.
            is_stopped = pool and not pool.isActive() and item.pool_id not in host.lost_pools
        if is_stopped:
            detail = f'The pool "{item.pool}" is stopped, so the volume is taken to be as it was.'
            ctx.warn("Volume not refreshed", detail)
            return item
        with stored(host, item) as volume:
            if volume is None:
                return sdk.Gone()
            read_from(host, volume)
    return item


@contextmanager
def stored(host: LibvirtHost, item: VolumeResource) -> Iterator[Handle | None]:
    """A volume of the state, or None if it surely no longer exists. A stopped pool is started."""
    path = item.path
    with host.storage_lock:
        if pool := find(host.api.storagePoolLookupByName, item.pool):
            is_there = _open(host, pool)
            if is_there and (volume := in_pool(host, pool, item.name)) and volume.path() == path:
                yield volume
                return
            if xml_of(pool).findtext("target/path") == dirname(path):
                yield None
                return
        # Its pool is undefined or leads elsewhere now, and neither deletes a file.
        with pool_on(host, dirname(path)) as other:
            yield other and in_pool(host, other, basename(path))


@contextmanager
def pool_on(host: LibvirtHost, folder: str, *, build: bool = False) -> Iterator[Handle | None]:
    """The running pool on a folder, or else a temporary one. None if there is no such folder.

    It holds the host's storage lock, since a folder can have only one pool at a time.
    """
    with host.storage_lock:
        if owner := next((it for it in _active_pools(host) if xml_of(it).findtext("target/path") == folder), None):
            yield owner
        else:
            with _temporary_pool(host, folder, build=build) as passing:
                yield passing


def _open(host: LibvirtHost, pool: Handle, *, again: bool = False) -> bool:
    """Starts or scans it. False if its folder is missing, which libvirt answers by stopping it."""
    was_active = pool.isActive()
    try:
        scan(host, pool, again=again) if was_active else pool.create()
    except libvirt.libvirtError as problem:
        if not is_missing_folder(problem):
            raise
        if was_active:
            host.lost_pools.add(pool.UUIDString())
        return False
    return True


@contextmanager
def _temporary_pool(host: LibvirtHost, folder: str, *, build: bool = False) -> Iterator[Handle | None]:
    """A temporary pool on a folder, since libvirt shows folders only as pools. None if there is no such folder."""
    if folder.startswith("/dev/"):
        raise sdk.Error("Volume out of reach", f"No pool leads to {folder}. Define its pool again.")
    root = element("pool", element("name", f"madang-{uuid4()}"), element("target", element("path", folder)), type="dir")
    try:
        pool = host.api.storagePoolCreateXML(text_of(root), libvirt.VIR_STORAGE_POOL_CREATE_WITH_BUILD * build)
    except libvirt.libvirtError as problem:
        if not is_missing_folder(problem):
            raise
        pool = None
    try:
        yield pool
    finally:
        if pool:
            pool.destroy()


def is_missing_folder(problem: Handle) -> bool:
    return bool(problem.get_error_code() == libvirt.VIR_ERR_SYSTEM_ERROR and problem.get_int1() == errno.ENOENT)


def _active_pools(host: LibvirtHost) -> list[Handle]:
    return list(host.api.listAllStoragePools(libvirt.VIR_CONNECT_LIST_STORAGE_POOLS_ACTIVE))


def all_volumes(host: LibvirtHost) -> list[VolumeInfo]:
    found = []
    with host.storage_lock:
        for pool in host.api.listAllStoragePools():
            found += volumes_in(host, pool)
    return found


def volumes_in(host: LibvirtHost, pool: Handle) -> list[VolumeInfo]:
    """The volumes of a pool.

    A stopped folder is started for the look; other types could mount or log in, and are not.
    """
    with host.storage_lock, ExitStack() as stack:
        if not pool.isActive():
            if xml_of(pool).get("type") != "dir":
                return []
            stack.callback(lambda: pool.isActive() and pool.destroy())
        if not _open(host, pool, again=True):
            return []
        return [_info(root) for root in map(xml_if_exists, pool.listAllVolumes()) if root is not None]


def default_pool(host: LibvirtHost) -> str:
    return "default-pool" if host.is_simulated and not find(host.api.storagePoolLookupByName, "default") else "default"


def started_pool(host: LibvirtHost, name: str) -> Handle:
    with host.storage_lock:
        if (pool := find(host.api.storagePoolLookupByName, name)) is None:
            names = ", ".join(sorted(item.name() for item in host.api.listAllStoragePools())) or "none"
            raise sdk.Error("No such pool", f'The host has no pool "{name}". It has: {names}.', at="pool")
        if not _open(host, pool) and xml_of(pool).get("type") == "dir":
            pool.build()  # Its folder was deleted by hand.
            pool.create()
        return pool


def pool_for_new(host: LibvirtHost, pool_name: str, name: str) -> Handle:
    """The pool for a new volume, started. Fails if it is missing or has a volume of that name."""
    if in_pool(host, pool := started_pool(host, pool_name), name):
        raise name_taken("volume", name, f"{pool_name}/{name}")
    return pool


def make(
    host: LibvirtHost,
    pool: Handle,
    name: str,
    size: int,
    format_: str,
    base: VolumeInfo | None = None,
    edit: Callable[[Element], Element] | None = None,
) -> Handle:
    root = element(
        "volume",
        element("name", name),
        element("capacity", size),
        element("allocation", 0) if has_files(pool) else None,
        element("target", element("format", type=format_)),
    )
    if base:
        root.append(element("backingStore", element("path", base.path), element("format", type=driver_format(base))))
    with host.storage_lock:
        return pool.createXML(text_of(edit(root) if edit else root))


def has_files(pool: Handle) -> bool:
    """Whether the pool's volumes are files, and not block devices."""
    return xml_of(pool).get("type") in ("dir", "fs", "netfs")


def driver_format(info: VolumeInfo) -> str:
    return "raw" if info.is_block or info.format in ("iso", "unknown", "none") else info.format
