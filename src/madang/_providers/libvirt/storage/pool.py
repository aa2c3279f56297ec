"""The resource libvirt_pool."""

from collections.abc import Collection
from posixpath import basename, normpath
from typing import Final, Self
from uuid import uuid4
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.community import advice
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, name_taken, uuid_of, xml_of
from madang._providers.libvirt.host_checks import learn_host, on_its_host, on_planned_host
from madang._providers.libvirt.replacement import replaced_definition
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.storage import catalog
from madang._providers.libvirt.xml_elements import check_text, child, element, text_of
from madang._providers.libvirt.xslt import Xml, check_stylesheet, transformed

_IMAGES: Final = "/var/lib/libvirt/images"


def _same_path(old: str, new: str) -> bool:
    return normpath(old) == normpath(new)


class PoolTarget(sdk.Object, unsupported=advice.POOL_TARGET):
    path: str = sdk.field(same=_same_path)


class PoolDevice(sdk.Object):
    path: str


class PoolSource(sdk.Object):
    """The volume group of a logical pool."""

    name: str | None = None
    device: list[PoolDevice] = sdk.field(default_factory=list, block=True, description="The disks to make it from.")


class Pool(LibvirtResource, unsupported=advice.POOL):
    """A folder of volumes on the host, or an LVM volume group."""

    _KIND, _OWN_ATTRIBUTES = "pool", ("active",)
    can_move = False

    type: str = sdk.computed(
        optional=True, replace=True, description="dir or logical. Other types can only be imported."
    )
    path: str = sdk.computed(optional=True, same=_same_path)
    target: PoolTarget = sdk.computed(optional=True, also_block=True, description="Another way to give the path.")
    source: PoolSource | None = sdk.field(default=None, block=True)
    xml: Xml | None = sdk.field(default=None, block=True)
    autostart: bool = True
    active: bool = sdk.computed()

    def holds(self, volume: LibvirtResource) -> bool:
        return isinstance(volume, catalog.VolumeResource) and volume.pool == self.name

    def is_on(self, host: LibvirtHost) -> bool:
        return find(host.api.storagePoolLookupByUUIDString, self.id) is not None

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self)
        check_stylesheet(self.xml)
        if self.source is not None and self.type != "logical":
            ctx.error("Invalid argument", 'Only a pool with type = "logical" has a source.', at="source")
        if self.path is not None and self.target is not None and not _same_path(self.path, self.target.path):
            raise sdk.Error("Conflicting arguments", "target is another way to give path. Keep one.", at="target")
        if (path := self.target.path if self.target else self.path) is not None and not path.startswith("/"):
            raise sdk.Error("Invalid argument", "The path is on the host, and must start with a slash.", at="path")

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.active = True
        if ctx.config.target is not None:
            self.path = self.target.path if sdk.known(self.target) else sdk.UNKNOWN
        elif ctx.config.path is not None:
            self.target = PoolTarget(path=self.path)
        if prior:
            ctx.replace("path", "target")
            if (self.source is not None or self.xml is not None) and ctx.changed("source", "xml"):
                ctx.warn("Pool not changed", "source and xml count only when it is made. Use -replace, if you mean it.")
        elif sdk.known(self.type) and self.type not in ("dir", "logical"):
            detail = "Only pools of type dir or logical can be made. Make others with virsh, and use them by name."
            raise sdk.Error("Pool type not supported", detail, at="type")

    def create(self, ctx: Context) -> None:
        self.id, self.type, source = str(uuid4()), self.type or "dir", self.source or PoolSource()
        self.path = self.path or (
            f"{_IMAGES}/{self.name}" if self.type == "dir" else f"/dev/{source.name or self.name}"
        )
        self.target = PoolTarget(path=self.path)
        with on_planned_host(ctx) as host, host.storage_lock:
            if find(host.api.storagePoolLookupByName, self.name):
                raise name_taken("pool", self.name, self.name)
            root = replaced_definition(ctx, host, Pool, lambda old: _definition(host, old.id))
            if root is None or root.get("type") != "dir" or self.type != "dir" or self.xml:
                root = element("pool", type=self.type)
            if self.type == "logical":
                disks = [element("device", path=item.path) for item in source.device]
                root.append(element("source", *disks, element("name", source.name or self.name)))
            child(root, "name").text, child(root, "uuid").text = self.name, self.id
            child(child(root, "target"), "path").text = self.path
            self.host = host.identity
            host.api.storagePoolDefineXML(text_of(transformed(root, self.xml)))
            ctx.record(self)
            if source.device:
                _start_volume_group(host.api.storagePoolLookupByUUIDString(self.id))
        self.update(ctx, self)

    def read(self, ctx: Context) -> Self | sdk.Gone:
        with on_its_host(ctx, self) as host:
            if (pool := find(host.api.storagePoolLookupByUUIDString, self.id)) is None:
                return sdk.Gone()
            learn_host(host, self)
            root = xml_of(pool)
            self.name, self.type, self.path = pool.name(), root.get("type", ""), root.findtext("target/path", "")
            self.target = PoolTarget(path=self.path)
            self.autostart, self.active = bool(pool.autostart()), bool(pool.isActive())
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        with on_its_host(ctx, self) as host, host.storage_lock:
            pool = host.api.storagePoolLookupByUUIDString(self.id)
            if not pool.isActive():
                # Building a pool of another type can format a device.
                if self.type == "dir":
                    pool.build()
                pool.create()
            pool.setAutostart(self.autostart)

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host, host.storage_lock:
            if (pool := find(host.api.storagePoolLookupByUUIDString, self.id)) is None:
                return
            if objection := self.objection_to_deletion(host, leaving=()):
                raise objection
            if (root := _definition(host, self.id)) is not None:
                host.deleted_definitions[self.id] = root
            is_persistent = pool.isPersistent()
            if pool.isActive():
                pool.destroy()
            if is_persistent and self.type == "dir":
                try:
                    pool.delete()  # rmdir, which fails unless the folder is empty
                except libvirt.libvirtError as problem:
                    if not catalog.is_missing_folder(problem):
                        ctx.warn("Folder left in place", str(problem))
            if is_persistent:
                pool.undefine()

    def generate_config(self, ctx: Context) -> None:
        vars(self)["target"] = None

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            self.id, self.host = uuid_of(id, host.api.storagePoolLookupByName), host.identity

    def objection_to_deletion(self, host: LibvirtHost, leaving: Collection[str]) -> sdk.Error | None:
        """Why it cannot be deleted once the volumes with the paths in `leaving` are."""
        pool = find(host.api.storagePoolLookupByUUIDString, self.id)
        volumes = catalog.volumes_in(host, pool) if pool else []
        names = {basename(item.path) for item in volumes if item.path not in leaving} - {"lost+found"}
        detail = (
            f'The pool "{self.name}" still holds {", ".join(sorted(names))}. Delete or move them first, '
            "or let go of the pool with a removed block."
        )
        return sdk.Error("Pool is not empty", detail) if names else None


def _start_volume_group(pool: Handle) -> None:
    """Start a logical pool. If its group does not exist, make it, unless a disk of it holds anything."""
    try:
        pool.create()
    except libvirt.libvirtError:
        pool.create(libvirt.VIR_STORAGE_POOL_CREATE_WITH_BUILD_NO_OVERWRITE)


def _definition(host: LibvirtHost, uuid: str) -> Element | None:
    pool = find(host.api.storagePoolLookupByUUIDString, uuid)
    return xml_of(pool, 0 if host.is_simulated else libvirt.VIR_STORAGE_XML_INACTIVE) if pool else None
