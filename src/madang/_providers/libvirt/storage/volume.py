"""The resource libvirt_volume."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from os.path import isfile
from typing import Final, Self, TypeVar
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.blanks import keep_blanks, optional, restore_blanks
from madang._providers.libvirt.community import advice
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected
from madang._providers.libvirt.host_checks import on_its_host, on_planned_host
from madang._providers.libvirt.migration.volumes import MovableVolume, cannot_move
from madang._providers.libvirt.storage import catalog, images, transfer, volume_usage
from madang._providers.libvirt.xml_elements import check_text
from madang._providers.libvirt.xslt import Xml, check_stylesheet, transformed

T = TypeVar("T")
_BASE_ARGUMENTS: Final = ("base_volume_id", "base_volume_name", "base_volume_pool", "backing_store")
# libvirt rounds a file up to a KiB, and LVM a volume to an extent.
_KIB, _EXTENT = 1 << 10, 4 << 20


class BackingStore(sdk.Object, unsupported=advice.BACKING_STORE):
    path: str
    format: str | None = sdk.field(default=None, description="Not needed: libvirt knows the base's format.")


class VolumeContent(sdk.Object):
    url: str


class Creation(sdk.Object):
    content: VolumeContent


class Volume(MovableVolume, unsupported=advice.VOLUME):
    """A disk: empty, a copy of an image, or an overlay on a base."""

    _KIND, _OWN_ATTRIBUTES = "volume", ("imported",)

    id: str = sdk.computed(description="libvirt's key. In a pool of type dir, that is the path.")
    format: str = sdk.computed(
        optional=True, replace=True, same=lambda old, new: not new or {old, new} == {"raw", "iso"}
    )
    size: int = sdk.computed(optional=True, description="In bytes. It can only grow.")
    capacity: int = sdk.computed(optional=True, description="Another name for size.")
    source: str | None = optional("A file on this machine, or a URL.")
    creation: Creation | None = sdk.field(default=None, name="create", description="Another way to give the source.")
    checksum: str | None = sdk.field(default=None, description="The source's SHA-256 or SHA-512.")
    base_volume_id: str | None = optional()
    base_volume_name: str | None = optional()
    base_volume_pool: str | None = optional()
    backing_store: BackingStore | None = sdk.field(default=None, description="Another way to give the base.")
    xml: Xml | None = sdk.field(default=None, block=True)
    base_path: str | None = sdk.computed()
    source_checksum: str | None = sdk.computed(description="Of the image that was uploaded.")
    imported: bool = sdk.computed()

    @property
    def _source(self) -> str | None:
        return _unless_blank(self.source) if self.creation is None else self.creation.content.url

    @property
    def _origins(self) -> tuple[object, ...]:
        given = (self.source, self.creation, self.base_volume_id, self.base_volume_name, self.backing_store)
        return tuple(map(_unless_blank, given))

    def is_on(self, host: LibvirtHost) -> bool:
        """Whether the host has this volume.

        Until its pool's UUID is known, the file must at least look like it. A raw disk can look like anything.
        """
        if self.pool_id or self.format in (None, "raw"):
            return super().is_on(host)
        info = catalog.info_at(host, self.path)
        return info is not None and info.format == self.format

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self, "creation")
        check_stylesheet(self.xml)
        if sum(item is not None and item is not sdk.UNKNOWN for item in self._origins) > 1:
            raise sdk.Error("Conflicting arguments", "A volume has one source or one base, not several.")
        if sdk.known(self.checksum) and self.checksum is not None and not images.plain_checksum(self.checksum):
            detail = 'It is "sha256:" and 64 hexadecimal digits, or "sha512:" and 128.'
            ctx.error("Invalid checksum", detail, at="checksum")
        if self.checksum is not None and self._source is None and self.checksum:
            ctx.error("Invalid argument", "A checksum needs a source.", at="checksum")
        sizes = {name: value for name in ("size", "capacity") if (value := getattr(self, name)) is not None}
        if len(set(sizes.values())) > 1:
            raise sdk.Error("Conflicting arguments", "capacity is another name for size. Give one.", at="capacity")
        for name in (name for name, value in sizes.items() if not 0 < value < 1 << 62):
            ctx.error("Invalid size", "It is a number of bytes, above 0 and below 4 EiB.", at=name)

    def plan(self, ctx: Context, prior: Self | None) -> None:
        size_name = "size" if ctx.config.capacity is None else "capacity"
        self.size = self.capacity = getattr(self, size_name)
        if prior:
            keep_blanks(self, prior, ("source", "base_volume_id", "base_volume_name", "base_volume_pool"))
        if prior is None:
            self.imported = False
            if ctx.config.pool is None and ctx.configured and not ctx.connection.is_simulated:
                self.pool = catalog.default_pool(ctx.connection)
            if all(item is None for item in (*self._origins, ctx.config.size, ctx.config.capacity)):
                raise sdk.Error("Missing required argument", "A volume needs a size, a source or a base.")
        elif self._has_new_content(ctx, prior):
            ctx.replace("source", "create", "checksum")
        elif self.plan_move(ctx, prior):
            self.base_path = prior.base_path and sdk.UNKNOWN
            if ctx.changed(size_name):
                raise cannot_move(self.name, "its size changes too. Move it in one apply, and grow it in another.")
        elif self._has_new_base(ctx, prior):
            ctx.replace(*_BASE_ARGUMENTS)
        elif sdk.known(self.size):
            _refuse_shrinking(prior.size, self.size, size_name)
        if prior and self.xml is not None and ctx.changed("xml"):
            ctx.warn("Stylesheet not applied", "The volume keeps its content. To make it anew, use -replace.", at="xml")

    def _has_new_content(self, ctx: Context, prior: Self) -> bool:
        """Whether the source image has changed. In doubt it has not, since a replacement deletes the disk."""
        if not ctx.changed("source", "create", "checksum") or (
            _unless_blank(self.source) is None and self.creation is None
        ):
            return False
        if prior.imported and prior._source is None:
            ctx.warn("Source not uploaded", "The volume was imported, and keeps its content. To upload, use -replace.")
            return False
        if not sdk.known(self.source, self.creation, self.checksum):
            return True
        wanted = images.plain_checksum(self.checksum or "")
        for had in (prior.source_checksum, images.plain_checksum(prior.checksum or "")):
            if wanted and had and had.partition(":")[0] == wanted.partition(":")[0]:
                return had != wanted
        if wanted and self._source == prior._source:
            ctx.warn("Checksum not verified", "It is checked at the next upload.", at="checksum")
        return self._source != prior._source

    def _has_new_base(self, ctx: Context, prior: Self) -> bool:
        if not ctx.changed(*_BASE_ARGUMENTS) or not self._names_base:
            return False
        if not self._knows_base or not ctx.configured:
            return True
        with connected(ctx) as host:
            base = self._base(host)
        return base is None or base.path != prior.base_path

    @property
    def _names_base(self) -> bool:
        given = (self.base_volume_id, self.base_volume_name, self.backing_store)
        return any(_unless_blank(item) is not None for item in given)

    @property
    def _knows_base(self) -> bool:
        needs_pool = _unless_blank(self.base_volume_name) is not None and _unless_blank(self.base_volume_pool) is None
        return sdk.known(*(getattr(self, name) for name in _BASE_ARGUMENTS), self.pool if needs_pool else None)

    def _base(self, host: LibvirtHost) -> catalog.VolumeInfo | None:
        if self.base_volume_name:
            found = catalog.by_name(host, self.base_volume_pool or self.pool, self.base_volume_name)
        else:
            found = catalog.by_id(host, self.backing_store.path if self.backing_store else self.base_volume_id or "")
        return found and catalog.info_of(found)

    def base_on(self, host: LibvirtHost) -> str | None:
        base = self._base(host) if self._names_base and self._knows_base else None
        return base.path if base else None

    def objection_to_base(self, host: LibvirtHost, leaving: Collection[str], may_appear: bool) -> sdk.Error | None:
        """The error if the base is missing or too large.

        The plan asks, since a replacement deletes the old disk first.
        """
        if not self._names_base or not self._knows_base:
            return None
        if (base := self._base(host)) is None:
            return None if may_appear else _no_base()
        return self._lack_of_room(base.size, "base") if sdk.known(self.size) and base.path not in leaving else None

    def _lack_of_room(self, needed: int, what: str) -> sdk.Error | None:
        if not self.size or self.size >= needed:
            return None
        detail = f"The {what} is a disk of {needed} bytes, and {self.size} would cut off its end. Raise the size."
        return sdk.Error(f"Volume smaller than its {what}", detail, at="size")

    def create(self, ctx: Context) -> None:
        planned = deepcopy(self)
        with on_planned_host(ctx) as host:
            self.pool = self.pool or catalog.default_pool(host)
            pool = catalog.pool_for_new(host, self.pool, self.name)
            if self._source is not None:
                volume = self._copy(ctx, host, pool, self._source)
            else:
                volume = self._allocate(ctx, host, pool)
                self._note(ctx, host, volume)
            self._grow(host, volume)
            info = catalog.info_of(volume)
            self.size = self.capacity = self.size or info.size
            self.format = self.format or info.format
            host.new_volumes[self.path] = self.format
            volume_usage.note_new_disk(ctx, host, info)
        restore_blanks(self, planned)

    def _allocate(self, ctx: Context, host: LibvirtHost, pool: Handle) -> Handle:
        self.format = self.format or ("qcow2" if catalog.has_files(pool) else "raw")
        if not self._names_base:
            return catalog.make(host, pool, self.name, _rounded(self.size), self.format, edit=self._edited)
        if (base := self._base(host)) is None:
            raise _no_base()
        if self.format == "raw" and not base.is_block:
            raise sdk.Error("Invalid format", "A raw file cannot have a base. Use qcow2.", at="format")
        if problem := self._lack_of_room(base.size, "base"):
            raise problem
        self.base_path, base = base.path, as_declared(ctx, host, base)
        return catalog.make(host, pool, self.name, _rounded(self.size or base.size), self.format, base, self._edited)

    def _copy(self, ctx: Context, host: LibvirtHost, pool: Handle, source: str) -> Handle:
        if not isfile(ctx.folder / source) and source.startswith("/") and catalog.by_id(host, source):
            detail = (
                f"{source} is a volume of the host, and a source is a file of this machine. Attach a cloud-init disk "
                "as it is, with cloudinit = libvirt_cloudinit_disk.seed.id. For an image, write base_volume_id."
            )
            raise sdk.Error("Source is on the host", detail, at="source" if self.source else "create")
        with images.fetched(ctx, source, self.checksum) as image:
            if self.format and self.format.replace("iso", "raw") != image.format:
                detail = f"It is {image.format}, and is not converted. Leave out format."
                raise sdk.Error("Image has another format", detail, at="format")
            if image.format != "raw" and not catalog.has_files(pool):
                raise sdk.Error("Image has another format", "This pool takes raw images only.", at="source")
            if problem := self._lack_of_room(image.disk_size, "image"):
                raise problem
            self.source_checksum = image.checksum
            volume = catalog.make(host, pool, self.name, image.length, "raw", edit=self._edited)
            self._note(ctx, host, volume)
            transfer.upload(ctx, host, volume, image.length, image.chunks(ctx))
        return volume

    def _edited(self, root: Element) -> Element:
        return transformed(root, self.xml)

    def _note(self, ctx: Context, host: LibvirtHost, volume: Handle) -> None:
        self.id = volume.key()
        self.place(host, volume)
        ctx.record(self)

    def _grow(self, host: LibvirtHost, volume: Handle) -> None:
        if not self.size or self.size <= catalog.info_of(volume).size or host.is_simulated:
            return
        # A running QEMU holds the lock on its disks, so only it can resize them.
        user = next(
            (item for item in volume_usage.attachments(host) if item.is_live and item.chain[0] == self.path), None
        )
        if user is None or catalog.info_of(volume).is_block:
            volume.resize(_rounded(self.size))
        if user:
            user.domain.blockResize(user.target, _rounded(self.size), libvirt.VIR_DOMAIN_BLOCK_RESIZE_BYTES)
        if (size := user.domain.blockInfo(user.target)[0] if user else catalog.info_of(volume).size) < self.size:
            raise sdk.Error("Change did not take effect", f"The volume has {size} bytes after its resize.", at="size")

    def read(self, ctx: Context) -> Self | sdk.Gone:
        return self.refreshed(ctx, self._read_from)

    def _read_from(self, host: LibvirtHost, volume: Handle) -> None:
        info = catalog.info_of(volume)
        # The format is not read again: libvirt guesses it from bytes that the guest of a raw disk can write.
        self.format = self.format or info.format
        if self.format != "raw" and (self._names_base or self.base_path):
            self.base_path = info.base or self.base_path
        slack = _EXTENT if info.is_block else _KIB
        if not (self.size and (host.is_simulated or 0 <= info.size - self.size < slack)):
            self.size = self.capacity = info.size

    def update(self, ctx: Context, prior: Self) -> None:
        if self.move(ctx, prior):
            self.base_path = prior.base_path and (
                self.base_on(ctx.connection) or self.base_volume_id or prior.base_path
            )
        if self.size == prior.size:
            return
        with on_its_host(ctx, self) as host, catalog.stored(host, self) as volume:
            if volume is None:
                raise sdk.Error("No such volume", f"{self.path} was deleted after the plan was made. Plan again.")
            _refuse_shrinking(prior.size, self.size, "size")
            if objection := volume_usage.VolumeUsage.of(host).objection_to_growth(self.path, ctx.changes):
                raise objection
            self._grow(host, volume)

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host:
            with catalog.stored(host, self) as volume:
                if volume is None:
                    return
                found = volume_usage.VolumeUsage.of(host)
            if objection := found.objection_to_deletion(self.path, ctx.changes):
                raise objection
            found.release(ctx, host, self.path)
            with catalog.stored(host, self) as volume:
                if volume:
                    volume.delete()

    def generate_config(self, ctx: Context) -> None:
        vars(self)["capacity"] = None

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            if (volume := catalog.to_import(host, id)) is None:
                return
            info = catalog.info_of(volume)
            self.id, self.name = info.key, volume.name()
            self.place(host, volume)
            self.pool, self.imported = volume.storagePoolLookupByVolume().name(), True
            self.base_volume_id = self.base_path = info.base


def as_declared(ctx: Context, host: LibvirtHost, info: catalog.VolumeInfo) -> catalog.VolumeInfo:
    """The volume with the format that its resource declares.

    A raw volume stays raw. Its guest could write a qcow2 header that names any file of the host as the base.
    """
    stored = (item.before for item in ctx.changes if isinstance(item.before, Volume))
    declared = host.new_volumes.get(info.path) or next((it.format for it in stored if it.path == info.path), None)
    return replace(info, format="raw") if declared == "raw" and info.format != "iso" else info


def _unless_blank(value: T) -> T | None:
    return None if isinstance(value, str) and not value else value


def _no_base() -> sdk.Error:
    return sdk.Error("No such base volume", "No running pool has the volume that is given as the base.")


def _rounded(size: int) -> int:
    return -(-size // _KIB) * _KIB


def _refuse_shrinking(old: int, new: int, at: str) -> None:
    if _rounded(new) < old:
        detail = (
            f"It has {old} bytes, and {new} would cut off its end. Set {at} to at least {old}, "
            "or make a new volume with another name."
        )
        raise sdk.Error("Cannot shrink a disk", detail, at=at)
