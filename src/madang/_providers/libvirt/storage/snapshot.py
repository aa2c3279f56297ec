"""The resource libvirt_snapshot, and the action that goes back to one."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product
from posixpath import basename, dirname, join
from typing import Final, Literal, Self
from xml.etree.ElementTree import Element, fromstring

import libvirt

from madang import sdk
from madang._providers.libvirt.devices.arguments import DomainDisk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, name_taken, uuid_of, xml_of
from madang._providers.libvirt.host_checks import learn_host, on_its_host, on_planned_host
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.storage import catalog, overlays
from madang._providers.libvirt.storage.volume_usage import VolumeUsage, path_of
from madang._providers.libvirt.xml_elements import attribute, check_text, child, element, replace_children, text_of

_MERGES_OVERLAYS: Final = 9_000_000  # the first libvirt that can delete an external snapshot


class Snapshot(LibvirtResource):
    """The disks of a VM as they were at one moment. Deleting it keeps the disks as they are now."""

    _OWN_ATTRIBUTES = ()
    can_move = False

    id: str = sdk.computed(description="The VM's UUID, a slash, and the name.")
    domain_id: str = sdk.field(replace=True)
    description: str = ""
    type: Literal["external", "internal"] = sdk.field(default="external", replace=True)
    quiesce: bool = sdk.field(default=False, description="Have the guest agent freeze the file systems meanwhile.")
    created: int = sdk.computed(description="When it was taken, in seconds since 1970.")
    overlays: list[str] = sdk.computed(description="The files that hold what was written since.")

    def is_on(self, host: LibvirtHost) -> bool:
        return find(host.api.lookupByUUIDString, self.domain_id) is not None

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self)
        if self.quiesce and self.type == "internal":
            ctx.error("Invalid argument", "Only an external snapshot can be quiesced.", at="quiesce")

    def plan(self, ctx: Context, prior: Self | None) -> None:
        if prior is None and ctx.configured and sdk.known(self.type, self.domain_id):
            with connected(ctx) as host:
                if self.type == "external" and host.api.getLibVersion() < _MERGES_OVERLAYS:
                    detail = 'This host\'s libvirt could not delete it again. Use libvirt 9, or type = "internal".'
                    raise sdk.Error("Cannot take the snapshot", detail, at="type")
                if domain := find(host.api.lookupByUUIDString, uuid_of(self.domain_id, lambda _: None)):
                    self._refuse_obstacles(domain)

    def _refuse_obstacles(self, domain: Handle) -> None:
        if reason := next(self._obstacles(xml_of(domain), bool(domain.isActive())), None):
            raise sdk.Error("Cannot take the snapshot", f'"{domain.name()}" {reason}')

    def _obstacles(self, root: Element, is_running: bool) -> Iterator[str]:
        disks = _writable_disks(root)
        if not disks:
            yield "has no disk."
        if any(node.get("type") not in ("file", "volume") for node in disks):
            yield "has a disk that is no file, which the snapshot would miss."
        if self.type == "internal":
            advice = 'Use type = "external".'
            if any(attribute(node, "driver", "type") != "qcow2" for node in disks):
                yield f"has a disk that is not qcow2. {advice}"
            if is_running and root.find("os/loader[@type='pflash']") is not None:
                yield f"runs with UEFI, whose variables an internal snapshot cannot hold. {advice}"
            if is_running and root.find("devices/hostdev") is not None:
                yield f"runs with a device of its host, whose state cannot be saved. {advice}"

    def objection_to_mixing(self, host: LibvirtHost, changes: Sequence[sdk.Change]) -> sdk.Error | None:
        """The error if the VM keeps a snapshot of the other type. libvirt could then delete neither."""
        if not sdk.known(self.domain_id, self.type):
            return None
        domain = find(host.api.lookupByUUIDString, uuid_of(self.domain_id, lambda _: None))
        going = {item.name for item in _going(changes) if item.domain_id == self.domain_id}
        for other in domain.listAllSnapshots() if domain else ():
            if other.getName() not in going and bool(_overlays_in(_xml_of(other))) != (self.type == "external"):
                detail = (
                    f'The VM has the snapshot "{other.getName()}", which is of the other type. libvirt could delete '
                    "neither of them afterwards. Delete that one first, or give this one its type."
                )
                return sdk.Error("Cannot take the snapshot", detail, at="type")
        return None

    def objection_to_merging(self, host: LibvirtHost, usage: VolumeUsage, leaving: Collection[str]) -> sdk.Error | None:
        """The error if another volume is on one of the files that its deletion changes or removes."""
        domain = find(host.api.lookupByUUIDString, self.domain_id)
        for chain in _chains(host, xml_of(domain)).values() if domain else ():
            for path in (path for pair in pairwise(chain) if pair[0] in self.overlays for path in pair):
                if clones := usage.overlays_on(path, {*chain, *leaving}):
                    detail = (
                        f"{path} is also the base of {', '.join(clones)}, which merging the snapshot's overlay would "
                        "spoil. Delete that volume too, or free it of its base with `virsh blockpull`."
                    )
                    return sdk.Error("Cannot delete the snapshot", detail)
        return None

    def create(self, ctx: Context) -> None:
        with on_planned_host(ctx) as host, host.lock_of(self.domain_id):
            if (domain := find(host.api.lookupByUUIDString, uuid_of(self.domain_id, lambda _: None))) is None:
                raise sdk.Error("No such VM", "domain_id is the id of a libvirt_domain of this host.", at="domain_id")
            if find(domain.snapshotLookupByName, self.name):
                raise name_taken("snapshot", self.name, f"{domain.name()}/{self.name}")
            self._refuse_obstacles(domain)
            _refuse_passing_disks(host, domain)
            if objection := self.objection_to_mixing(host, ()):
                raise objection
            root = element("domainsnapshot", element("name", self.name), element("description", self.description))
            flags = libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_ATOMIC
            if self.type == "external":
                root.append(element("disks", *self._new_overlays(host, xml_of(domain))))
                flags |= libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_DISK_ONLY
                flags |= libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_QUIESCE * (self.quiesce and domain.isActive())
            self.id, self.host = f"{self.domain_id}/{self.name}", host.identity
            snapshot = domain.snapshotCreateXML(text_of(root), flags)
            ctx.record(self)
            stored = _xml_of(snapshot)
            self.created, self.overlays = int(stored.findtext("creationTime", "0")), list(_overlays_in(stored).values())

    def _new_overlays(self, host: LibvirtHost, root: Element) -> Iterator[Element]:
        for node in root.iterfind("devices/disk"):
            target = attribute(node, "target", "dev")
            if node not in _writable_disks(root):
                yield element("disk", name=target, snapshot="no")
                continue
            folder = dirname(path_of(host, node.find("source")) or "")
            source = element("source", file=join(folder, f"{root.findtext('name')}-{target}.{self.name}.qcow2"))
            yield element("disk", element("driver", type="qcow2"), source, name=target, snapshot="external")

    def read(self, ctx: Context) -> Self | sdk.Gone:
        with on_its_host(ctx, self) as host:
            if (snapshot := _lookup(host, self.id)) is None:
                return sdk.Gone()
            learn_host(host, self)
            root = _xml_of(snapshot)
        self.overlays, self.created = list(_overlays_in(root).values()), int(root.findtext("creationTime", "0"))
        self.type = "external" if self.overlays else "internal"
        self.description = root.findtext("description", "")
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        with on_its_host(ctx, self) as host, host.lock_of(self.domain_id):
            if (snapshot := _lookup(host, self.id)) is None:
                raise sdk.Error("No such snapshot", "It was deleted after the plan was made. Plan again.")
            root = _xml_of(snapshot, libvirt.VIR_DOMAIN_SNAPSHOT_XML_SECURE)
            child(root, "description").text = self.description
            flags = libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_REDEFINE
            flags |= libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_CURRENT * snapshot.isCurrent()
            flags |= libvirt.VIR_DOMAIN_SNAPSHOT_CREATE_DISK_ONLY * (self.type == "external")
            snapshot.getDomain().snapshotCreateXML(text_of(root), flags)

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host, host.lock_of(self.domain_id):
            if (snapshot := _lookup(host, self.id)) is None:
                return
            if objection := self.objection_to_merging(host, VolumeUsage.of(host), catalog.deleted_paths(ctx.changes)):
                raise objection
            _delete(host, snapshot)

    def import_id(self, ctx: Context, id: str) -> None:
        domain, _, self.name = id.partition("/")
        if not self.name:
            raise sdk.Error("Invalid import id", "It is the VM's name or UUID, a slash, and the snapshot's name.")
        with connected(ctx) as host:
            self.domain_id, self.host = uuid_of(domain, host.api.lookupByName), host.identity
        self.id = f"{self.domain_id}/{self.name}"


class RevertSnapshot(sdk.Action):
    """Put a VM's disks back as they were at a snapshot. What was written since is lost."""

    snapshot_id: str

    def invoke(self, ctx: Context) -> None:
        with connected(ctx) as host, host.lock_of(self.snapshot_id.partition("/")[0]):
            if (snapshot := _lookup(host, self.snapshot_id)) is None:
                raise sdk.Error("No such snapshot", "Give the id of a libvirt_snapshot.", at="snapshot_id")
            domain, root = snapshot.getDomain(), _xml_of(snapshot)
            chains, files = _chains(host, xml_of(domain)), _overlays_in(root)
            held = files.values() or [path_of(host, it.find("source")) for it in _writable_disks(child(root, "domain"))]
            is_covered = any(path in chain[1:] for path in held for chain in chains.values())
            if is_covered or any(chains.get(target, [])[:1] != [path] for target, path in files.items()):
                detail = "The VM is no longer on the snapshot's files. Delete the later external snapshots first."
                raise sdk.Error("Not the newest snapshot", detail, at="snapshot_id")
            if domain.hasManagedSaveImage():
                domain.managedSaveRemove()  # That memory would not fit the disks any more.
            if not files:
                domain.revertToSnapshot(snapshot)
                return
            bases = {path: _base_of(host, root, target) for target, path in files.items()}
            if was_running := domain.isActive():
                domain.destroy()
            for path, base in bases.items():
                _empty(host, path, base)
            if was_running:
                domain.create()


def merged_overlays(changes: Sequence[sdk.Change]) -> set[str]:
    """The overlays that go with a plan's snapshots, which it deletes before it touches their disks."""
    return {path for item in _going(changes) for path in item.overlays}


def _going(changes: Sequence[sdk.Change]) -> list[Snapshot]:
    return [it.before for it in changes if it.action in ("delete", "replace") and isinstance(it.before, Snapshot)]


def objection_to_rearranging(host: LibvirtHost, change: sdk.Change, changes: Sequence[sdk.Change]) -> sdk.Error | None:
    """The error if an update removes or renames a disk of a snapshot that stays. libvirt could never merge it."""
    before, after = change.before, change.after
    if not (isinstance(before, DomainSchema) and isinstance(after, DomainSchema)) or after.disk is sdk.UNKNOWN:
        return None
    staying = [it.before for it in changes if it.action in ("no-op", "update") and isinstance(it.before, Snapshot)]
    snapshots = [item for item in staying if item.domain_id == before.id and item.overlays]
    if not snapshots or not (domain := find(host.api.lookupByUUIDString, before.id)):
        return None
    chains = _chains(host, xml_of(domain)).values()
    had, planned = _places(host, before.disk), _places(host, after.disk)
    for snapshot, chain in product(snapshots, chains):
        path = next((path for path in chain if path in had), None)
        if path is None or set(chain).isdisjoint(snapshot.overlays):
            continue
        if next((planned[it] for it in chain if it in planned), None) != had[path]:
            detail = (
                f'The snapshot "{snapshot.name}" holds {path} by the name of its device, so that disk cannot be '
                "removed, change its bus, or become or stop being the first. Remove the snapshot too."
            )
            return sdk.Error("Disk is under an overlay", detail, at="disk")
    return None


def _places(host: LibvirtHost, disks: Sequence[DomainDisk]) -> dict[str, tuple[bool, bool]]:
    """By path, what decides the name of a disk that a VM has: whether it is SCSI, and the first on its bus."""
    places, buses = {}, set()
    for disk in disks:
        is_known = disk is not sdk.UNKNOWN and sdk.known(disk.volume_id, disk.file, disk.block_device, disk.url)
        is_scsi = disk is not sdk.UNKNOWN and disk.scsi is True
        if is_known and disk.source.endswith(".iso"):
            continue
        if is_known:
            places[catalog.path_of_id(host, disk.source)] = is_scsi, is_scsi not in buses
        buses.add(is_scsi)
    return places


def _chains(host: LibvirtHost, root: Element) -> dict[str, list[str]]:
    """By the name of its device, each disk's file and then its bases."""
    disks = _writable_disks(root)
    return {attribute(node, "target", "dev") or "": overlays.backing_chain(host, node) for node in disks}


def _refuse_passing_disks(host: LibvirtHost, domain: Handle) -> None:
    """Fail if the VM would not have one of its disks after a restart. That disk's overlay could never be merged.

    The plan does not ask, since the apply may restart the VM first.
    """
    stored = _chains(host, xml_of(domain, libvirt.VIR_DOMAIN_XML_INACTIVE))
    for target, chain in _chains(host, xml_of(domain)).items():
        if chain[:1] != stored.get(target, [])[:1]:
            detail = f'"{domain.name()}" runs with another {target} than it will start with. Restart it first.'
            raise sdk.Error("Cannot take the snapshot", detail)


def _delete(host: LibvirtHost, snapshot: Handle) -> None:
    domain, files = snapshot.getDomain(), _overlays_in(_xml_of(snapshot))
    chains = _chains(host, xml_of(domain))
    if files and not any(path in chain for path in files.values() for chain in chains.values()):
        snapshot.delete(libvirt.VIR_DOMAIN_SNAPSHOT_DELETE_METADATA_ONLY)  # They were merged by hand.
        return
    for target, path in files.items():
        if path not in chains.get(target, ()):
            detail = (
                f"libvirt merges {path} only while the VM has it as {target}. Attach it so again, or merge the "
                "overlays yourself with `virsh blockcommit`."
            )
            raise sdk.Error("Cannot delete the snapshot", detail)
    if not domain.isActive() and any(chains[target][0] != path for target, path in files.items()):
        _spell_out_chains(
            host, domain, {target: chains[target][: chains[target].index(path) + 1] for target, path in files.items()}
        )
    snapshot.delete()
    host.scanned_pools.clear()


def _spell_out_chains(host: LibvirtHost, domain: Handle, chains: Mapping[str, list[str]]) -> None:
    """Name these overlays in a stopped VM's definition, which is the only place where libvirt looks for them."""
    root = xml_of(domain, libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE)
    for target, chain in chains.items():
        (layer,) = root.iterfind(f"devices/disk/target[@dev='{target}']/..")
        for path in chain[1:]:
            if (below := layer.find("backingStore[source]")) is None:
                below = element(
                    "backingStore", element("format", type="qcow2"), element("source", file=path), type="file"
                )
                replace_children(layer, layer.findall("backingStore"), [below])
            layer = below
    host.api.defineXML(text_of(root))


def _lookup(host: LibvirtHost, snapshot_id: str) -> Handle | None:
    uuid, _, name = snapshot_id.partition("/")
    domain = find(host.api.lookupByUUIDString, uuid_of(uuid, lambda _: None))
    return domain and find(domain.snapshotLookupByName, name)


def _xml_of(snapshot: Handle, flags: int = 0) -> Element:
    return fromstring(snapshot.getXMLDesc(flags))


def _writable_disks(root: Element) -> list[Element]:
    return [node for node in root.iterfind("devices/disk[@device='disk']") if node.find("readonly") is None]


def _overlays_in(snapshot: Element) -> dict[str, str]:
    """The overlay of each disk, by the name of its device."""
    disks = snapshot.iterfind("disks/disk[@snapshot='external']")
    return {node.attrib["name"]: attribute(node, "source", "file") or "" for node in disks}


def _base_of(host: LibvirtHost, snapshot: Element, target: str) -> catalog.VolumeInfo:
    """The file that a disk was when the snapshot was taken, in the format that the VM gave it."""
    (node,) = snapshot.iterfind(f"domain/devices/disk/target[@dev='{target}']/..")
    if (info := catalog.info_at(host, path := path_of(host, node.find("source")) or "")) is None:
        raise sdk.Error("Snapshot is broken", f"Its file {path} is gone.")
    return replace(info, format=attribute(node, "driver", "type") or "raw")


def _empty(host: LibvirtHost, path: str, base: catalog.VolumeInfo) -> None:
    with catalog.pool_on(host, dirname(path)) as pool:
        assert pool is not None
        if overlay := catalog.in_pool(host, pool, basename(path)):
            overlay.delete()
        catalog.make(host, pool, basename(path), base.size, "qcow2", base)
