"""A domain's disks and its cloud-init CD, to and from XML."""

from collections.abc import Collection
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.devices import disk_names, disk_settings, unmanaged, urls
from madang._providers.libvirt.devices.arguments import DomainDisk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost, connected, find, xml_of
from madang._providers.libvirt.storage import catalog, cloudinit, overlays
from madang._providers.libvirt.storage.volume import as_declared
from madang._providers.libvirt.storage.volume_usage import path_of
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children


def _location(host: LibvirtHost, drive: Element) -> str | None:
    source = drive.find("source")
    return path_of(host, source) or urls.url_in(source)


def _present(host: LibvirtHost, devices: Element) -> dict[str, Element]:
    """The drives by their path or URL. Empty drives and disks such as Ceph's are not ours, and stay as they are."""
    return {path: node for node in devices.iterfind("disk") if (path := _location(host, node))}


def attached(ctx: Context, domain: DomainSchema | None) -> list[DomainDisk] | None:
    """The path and the serial of each drive in a domain's definition. None if the host is not known yet."""
    if domain is None or not ctx.configured:
        return None if domain else []
    with connected(ctx) as host:
        handle = find(host.api.lookupByUUIDString, domain.id)
        drives = _present(host, child(xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE), "devices")) if handle else {}
    return [DomainDisk(file=path, serial=node.findtext("serial")) for path, node in drives.items()]


def _path(host: LibvirtHost, disk: DomainDisk) -> str:
    if disk.url:
        return urls.canonical(disk.url)
    return catalog.path_of_id(host, disk.volume_id) if disk.volume_id else disk.source


def _seed(domain: DomainSchema) -> list[DomainDisk]:
    return [DomainDisk(volume_id=cloudinit.key_of(domain.cloudinit))] if domain.cloudinit else []


def _take(
    host: LibvirtHost, present: dict[str, Element], paths: list[str], leaving: Collection[str] = ()
) -> dict[str, Element]:
    """Takes out of `present` the drive of each path. A disk is still attached if it is under a snapshot's overlay."""
    found = {path: present.pop(path) for path in paths if path in present}
    for top, node in list(present.items()):
        missing = set(paths) - found.keys()
        may_cover = missing and node.get("device") == "disk" and top not in leaving
        if may_cover and (base := next((it for it in overlays.backing_chain(host, node) if it in missing), None)):
            found[base] = present.pop(top)
    return found


def _is_scsi(node: Element) -> bool:
    return attribute(node, "target", "bus") == "scsi"


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Read the domain's disks from XML.

    Since libvirt sorts them, those that the state knows keep its order and its way to name them.
    """
    present, paths = _present(host, child(root, "devices")), [_path(host, disk) for disk in domain.disk]
    if not all(present.pop(_path(host, seed), None) is not None for seed in _seed(domain)):
        domain.cloudinit = None
    found, disks, missing, added = _take(host, present, paths), [], [], []
    reads_all = domain.origin == "import"
    for disk, path in zip(domain.disk, paths, strict=True):
        if (node := found.get(path)) is None:
            missing.append(disk.source)
        else:
            disk.scsi = disk.scsi if node.get("device") == "cdrom" else _is_scsi(node)
            disk_settings.read(node, disk, reads_all)
            disks.append(disk)
    for path, node in present.items():
        is_url = node.get("type") == "network"
        volume, is_cd = None if is_url else catalog.by_id(host, path), node.get("device") == "cdrom"
        if volume and is_cd and not domain.cloudinit and (texts := cloudinit.texts_in(host, volume)):
            domain.cloudinit = cloudinit.id_of(volume.key(), texts)
        else:
            disks.append(disk := DomainDisk(scsi=_is_scsi(node) and not is_cd))
            kind = "volume_id" if volume else "block_device" if node.get("type") == "block" else "file"
            setattr(disk, "url" if is_url else kind, volume.key() if volume else path)
            disk_settings.read(node, disk, reads_all)
            if not (is_cd or is_url or unmanaged.name_of(disk) in (domain.unmanaged_devices or ())):
                added.append(disk.source)
    domain.disk = disks
    _note_substitutes(domain, dict(zip(missing, added, strict=False)))


def _note_substitutes(domain: DomainSchema, new: dict[str, str]) -> None:
    attached = {disk.source for disk in domain.disk}
    noted = {source: new.get(other, other) for source, other in (domain.substituted_disks or {}).items()} | new
    still = {source: other for source, other in noted.items() if other in attached and source not in attached}
    domain.substituted_disks = still or None


def write(
    ctx: Context | None, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None
) -> None:
    """Write the domain's disks into XML.

    A drive that stays keeps its file, its bus and its tuning. One that the plan did not know of stays too. With no
    `ctx` this is only a sketch, for which a volume need not exist.
    """
    devices, wanted = child(root, "devices"), [*domain.disk, *_seed(domain)]
    present, paths = _present(host, devices), [_path(host, disk) for disk in wanted]
    had = [_path(host, disk) for disk in ([*prior.disk, *_seed(prior)] if prior else ())]
    found = _take(host, present, paths, catalog.deleted_paths(ctx.changes) if ctx else ())
    twins = dict(zip(had, prior.disk if prior else (), strict=False))
    dropped = _take(host, present, [path for path in had if path not in paths])
    strangers = [path for path, node in present.items() if node.get("device") == "disk"]
    nodes = []
    for index, (disk, path) in enumerate(zip(wanted, paths, strict=True)):
        is_seed = index == len(domain.disk)
        at = "cloudinit" if is_seed else f"disk[{index}]"
        if (node := found.get(path)) is None:
            if path in had and strangers and not is_seed:
                raise overlays.rollback_refusal(path, strangers[0])
            devices.append(node := _node(ctx, host, disk, is_seed, at))
        elif (top := _location(host, node)) != path:
            if ctx and top in had:
                ctx.warn("Disk stays on its overlay", f"{top} has what was written to {path} since.", at=at)
        elif path in host.new_volumes:
            format_ = attribute(_node(ctx, host, disk, is_seed, at), "driver", "type")
            child(node, "driver").set("type", format_ or "raw")
            replace_children(node, node.findall("backingStore"), ())
        if node.get("device") != "cdrom" and _is_scsi(node) != disk.scsi:
            _move_to_bus(node, "scsi" if disk.scsi else "virtio")
        disk_settings.write(root, node, disk, twins.get(path))
        nodes.append(node)
    replace_children(devices, [*nodes, *dropped.values()], ())
    disk_names.name_drives(nodes, devices.findall("disk"))
    devices[:0] = nodes  # Among several buses, the one that comes first boots.
    if any(map(_is_scsi, nodes)) and devices.find("controller[@type='scsi']") is None:
        devices.append(element("controller", type="scsi", model="virtio-scsi"))


def _move_to_bus(node: Element, bus: str) -> None:
    child(node, "target").attrib.update(bus=bus, dev="")
    replace_children(node, node.findall("address"), ())


def _node(ctx: Context | None, host: LibvirtHost, disk: DomainDisk, is_seed: bool, at: str) -> Element:
    if ctx and disk.volume_id and not catalog.by_id(host, disk.volume_id):
        raise sdk.Error("No such volume", f'No running pool has the volume "{disk.volume_id}".', at=at)
    path = _path(host, disk)
    if not disk.url and (info := catalog.info_at(host, path)):
        info = as_declared(ctx, host, info) if ctx else info
        format_, is_block, is_cd = catalog.driver_format(info), info.is_block, info.format == "iso"
    else:
        is_block, is_cd, path = bool(disk.block_device), False, urls.file_of(path) if disk.url else path
        format_ = "qcow2" if path.endswith(".qcow2") else "raw"
        if ctx and not (is_block or disk.url or host.is_simulated):
            ctx.warn(
                "Image not examined", f"libvirt shows no file {path}. By its name it is taken for {format_}.", at=at
            )
    is_cd = is_cd or is_seed or (format_ == "raw" and path.endswith(".iso"))
    source = element("source", dev=path) if is_block else element("source", file=path)
    return element(
        "disk",
        element("driver", name="qemu", type=format_),
        urls.source_for(disk.url) if disk.url else source,
        # The kernels of some cloud images have no driver for a SATA or IDE drive.
        element("target", bus="scsi" if is_cd or disk.scsi else "virtio"),
        element("readonly") if is_cd or disk.url else None,
        type="network" if disk.url else "block" if is_block else "file",
        device="cdrom" if is_cd else "disk",
    )
