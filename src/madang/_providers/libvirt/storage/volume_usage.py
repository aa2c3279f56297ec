"""What stands in the way of deleting a volume. libvirt deletes one whatever depends on it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.domain_schema import DomainSchema, change_of, domain_after
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, xml_if_exists
from madang._providers.libvirt.storage import boot_files, catalog
from madang._providers.libvirt.xml_elements import attribute

COMMIT_ADVICE: Final = (
    "To be rid of a snapshot's overlay and keep its data, remove its libvirt_snapshot, "
    "or else merge it with `virsh blockcommit`."
)


@dataclass(frozen=True, slots=True)
class Attachment:
    """A drive of a domain, in its definition or while it runs."""

    domain: Handle
    chain: list[str]  # the path of the disk, then those of its bases
    target: str
    is_live: bool
    is_raw: bool


def path_of(host: LibvirtHost, source: Element | None) -> str | None:
    if source is None:
        return None
    if source.get("volume"):
        volume = catalog.by_name(host, source.get("pool", ""), source.get("volume", ""))
        return volume and volume.path()
    return source.get("file") or source.get("dev")


def chain_in(host: LibvirtHost, drive: Element) -> list[str]:
    """The path of a drive's file, then those of the bases that its XML names."""
    layers = [drive, *(node for below in drive.iterfind("backingStore") for node in below.iter("backingStore"))]
    return [path for layer in layers if (path := path_of(host, layer.find("source")))]


def attachments(host: LibvirtHost) -> Iterator[Attachment]:
    return (item for domain in host.api.listAllDomains() for item in _attached_to(host, domain))


def _attached_to(host: LibvirtHost, domain: Handle) -> Iterator[Attachment]:
    for is_live in (False, True) if power.is_running(domain) else (False,):
        root = xml_if_exists(domain, 0 if is_live else libvirt.VIR_DOMAIN_XML_INACTIVE)
        for disk in () if root is None else root.iterfind("devices/disk"):
            # The target of a running copy is in use too.
            for chain in filter(None, (chain_in(host, node) for node in (disk, *disk.iterfind("mirror")))):
                target, is_raw = attribute(disk, "target", "dev") or "", attribute(disk, "driver", "type") == "raw"
                yield Attachment(domain, chain, target, is_live, is_raw)


@dataclass(frozen=True, slots=True)
class VolumeUsage:
    """All volumes of a host, and the domains that they are attached to."""

    volumes: list[catalog.VolumeInfo]
    attachments: list[Attachment]

    @classmethod
    def of(cls, host: LibvirtHost) -> "VolumeUsage":
        """Survey the host, following each attached disk down to its last base, also where no pool has it."""
        volumes: dict[str, catalog.VolumeInfo | None] = {item.path: item for item in catalog.all_volumes(host)}
        attached = list(attachments(host))
        for item in (item for item in attached if not item.is_raw):
            for path in item.chain:  # It grows on the way.
                if path not in volumes:
                    volumes[path] = catalog.info_at(host, path)
                if (info := volumes[path]) and info.base and info.base not in item.chain:
                    item.chain.append(info.base)
        return cls([info for info in volumes.values() if info], attached)

    def without(self, merged: Collection[str]) -> "VolumeUsage":
        """The usage once these overlays are merged into their bases."""
        attached = [replace(it, chain=[path for path in it.chain if path not in merged]) for it in self.attachments]
        return VolumeUsage([it for it in self.volumes if it.path not in merged], [it for it in attached if it.chain])

    def overlays_on(self, path: str, leaving: Collection[str]) -> list[str]:
        return sorted(item.path for item in self.volumes if item.base == path and item.path not in leaving)

    def objection_to_growth(self, path: str, changes: Sequence[sdk.Change]) -> sdk.Error | None:
        """The error if growing the volume would not grow the VM's disk.

        A VM sees the size of its topmost overlay, and one that is in the plan has a size of its own.
        """
        managed = {item.before.path for item in changes if isinstance(item.before, catalog.VolumeResource)}
        for item in self.attachments:
            if path in item.chain[1:] and item.chain[item.chain.index(path) - 1] not in managed:
                detail = (
                    f'The domain "{item.domain.name()}" has {path} under the overlay {item.chain[0]}, so its disk '
                    f"would not grow. {COMMIT_ADVICE}"
                )
                return sdk.Error("Disk is under an overlay", detail, at="size")
        return None

    def objection_to_losing_seed(self, path: str, changes: Sequence[sdk.Change]) -> sdk.Error | None:
        """The error if a domain keeps this cloud-init CD. It would not start; one that runs has read it already."""
        for item in (item for item in self.attachments if path in item.chain and not item.is_live):
            change = change_of(item.domain.UUIDString(), changes)
            if change is None or change.action == "no-op" or _boots_from(domain_after(change), path):
                detail = f'{path} is a CD of the domain "{item.domain.name()}". Take it from that domain first.'
                return sdk.Error("Volume in use", detail)
        return None

    def objection_to_deletion(
        self, path: str, changes: Sequence[sdk.Change], leaving: Collection[str] = ()
    ) -> sdk.Error | None:
        """The error if the volume is in use. `leaving` has the paths of the volumes that go before it."""
        if overlays := self.overlays_on(path, leaving):
            detail = (
                f"{path} is the base of {', '.join(overlays)}, which cannot be read without it. "
                f"Delete the overlays first. For a new image, add a volume with another name. {COMMIT_ADVICE}"
            )
            return sdk.Error("Base image in use", detail)
        for item in self.attachments:
            if path in item.chain and (remedy := self._hold(item, changes)):
                return sdk.Error("Volume in use", f'{path} is a disk of the domain "{item.domain.name()}". {remedy}')
        return None

    def _hold(self, item: Attachment, changes: Sequence[sdk.Change]) -> str | None:
        """Advice on a domain that keeps the disk, or None if the plan takes it from that domain."""
        if (change := change_of(item.domain.UUIDString(), changes)) is None:
            return "Take it from that domain first."
        if (after := domain_after(change)) is None:
            return None
        names = {item.chain[0], *(volume.key for volume in self.volumes if volume.path == item.chain[0])}
        disks = [] if after.disk is sdk.UNKNOWN else after.disk
        if any(sdk.known(disk) and disk.source in names for disk in disks):
            return "Remove its disk block too, or refer to the volume's id there."
        if item.is_live and (after.must_stay_up or change.action == "no-op"):
            return "Stop it first, or set its restart_on_change = true."
        return None

    def release(self, ctx: Context, host: LibvirtHost, path: str) -> None:
        """Stop the domains that lose this volume, since it is deleted before they are updated."""
        for item in self.attachments:
            uuid = item.domain.UUIDString()
            change = change_of(uuid, ctx.changes)
            if path in item.chain and change and isinstance(change.before, DomainSchema):
                host.lost_disks.add(uuid)
                with host.lock_of(uuid):
                    # Its update may have come first after all.
                    if any(now.is_live and path in now.chain for now in _attached_to(host, item.domain)):
                        power.stop(ctx, item.domain, change.before.shutdown_timeout)


def objection_to_losing_boot_file(host: LibvirtHost, path: str, changes: Sequence[sdk.Change]) -> sdk.Error | None:
    """The error if a domain keeps this kernel, initrd or Ignition file. It would not start again."""
    for domain in host.api.listAllDomains():
        root = xml_if_exists(domain, libvirt.VIR_DOMAIN_XML_INACTIVE)
        if root is None or path not in boot_files.paths_in(root):
            continue
        if change := change_of(domain.UUIDString(), changes):
            after = domain_after(change)
            # One that no argument names was set by hand or by custom XML.
            may_go = _boots_from(change.before, path) or (after and _has_new_xml(change.before, after))
            if after is None or (may_go and not _boots_from(after, path)):
                continue
        detail = f'The domain "{domain.name()}" reads {path} as it starts. Take it from that domain first.'
        return sdk.Error("Volume in use", detail)
    return None


def _boots_from(domain: object, path: str) -> bool:
    ids = (
        (domain.kernel, domain.initrd, domain.coreos_ignition, domain.cloudinit)
        if isinstance(domain, DomainSchema)
        else ()
    )
    return any(sdk.known(item) and item and (item == path or item.startswith(f"{path};")) for item in ids)


def _has_new_xml(before: Any, after: DomainSchema) -> bool:
    custom = (after.extra_xml, after.xml)
    return not sdk.known(*custom) or custom != (before.extra_xml, before.xml)


def note_new_disk(ctx: Context, host: LibvirtHost, info: catalog.VolumeInfo) -> None:
    """Note that domains have lost a disk or a kernel that is made again. Its id is the same, so updates miss that."""
    for change in ctx.changes:
        before, after = change.before, domain_after(change)
        if isinstance(before, DomainSchema) and after and not sdk.known(after.disk):
            host.lost_disks.update(before.id for disk in before.disk if disk.source in (info.key, info.path))
        if isinstance(before, DomainSchema) and after and not sdk.known(after.kernel, after.initrd):
            host.lost_disks.update([before.id] if {before.kernel, before.initrd} & {info.key, info.path} else [])
