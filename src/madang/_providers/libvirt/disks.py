"""A domain's disks and its cloud-init CD, to and from XML."""

from collections.abc import Collection, Iterator
from itertools import count, product
from string import ascii_lowercase
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt import cloudinit, overlays, storage
from madang._providers.libvirt.devices.arguments import DomainDisk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.volume import as_declared
from madang._providers.libvirt.volume_usage import path_of
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children

_PREFIXES: Final = {"virtio": "vd", "scsi": "sd"}


def _present(host: LibvirtHost, devices: Element) -> dict[str, Element]:
    """The drives that have a path, by that path. Empty drives and network disks are not ours, and stay as they are."""
    return {path: node for node in devices.iterfind("disk") if (path := path_of(host, node.find("source")))}


def _path(host: LibvirtHost, disk: DomainDisk) -> str:
    return storage.path_of_id(host, disk.volume_id) if disk.volume_id else disk.source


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
    attached, disks, missing, added = _take(host, present, paths), [], [], []
    for disk, path in zip(domain.disk, paths, strict=True):
        if (node := attached.get(path)) is None:
            missing.append(disk.source)
        else:
            disk.scsi = disk.scsi if node.get("device") == "cdrom" else _is_scsi(node)
            disks.append(disk)
    for path, node in present.items():
        volume, is_cd = storage.by_id(host, path), node.get("device") == "cdrom"
        if volume and is_cd and not domain.cloudinit and (texts := cloudinit.texts_in(host, volume)):
            domain.cloudinit = cloudinit.id_of(volume.key(), texts)
        else:
            disks.append(disk := DomainDisk(scsi=_is_scsi(node) and not is_cd))
            kind = "volume_id" if volume else "block_device" if node.get("type") == "block" else "file"
            setattr(disk, kind, volume.key() if volume else path)
            added += [] if is_cd else [disk.source]
    domain.disk = disks
    _note_substitutes(domain, dict(zip(missing, added, strict=False)))


def _note_substitutes(domain: DomainSchema, new: dict[str, str]) -> None:
    attached = {disk.source for disk in domain.disk}
    noted = {source: new.get(other, other) for source, other in (domain.substituted_disks or {}).items()} | new
    still = {source: other for source, other in noted.items() if other in attached and source not in attached}
    domain.substituted_disks = still or None


def write(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Write the domain's disks into XML.

    A drive that stays keeps its file, its bus and its tuning. One that the plan did not know of stays too.
    """
    devices, wanted = child(root, "devices"), [*domain.disk, *_seed(domain)]
    present, paths = _present(host, devices), [_path(host, disk) for disk in wanted]
    had = [_path(host, disk) for disk in ([*prior.disk, *_seed(prior)] if prior else ())]
    attached = _take(host, present, paths, storage.deleted_paths(ctx.changes))
    dropped = _take(host, present, [path for path in had if path not in paths])
    strangers = [path for path, node in present.items() if node.get("device") == "disk"]
    nodes = []
    for index, (disk, path) in enumerate(zip(wanted, paths, strict=True)):
        is_seed = index == len(domain.disk)
        at = "cloudinit" if is_seed else f"disk[{index}]"
        if (node := attached.get(path)) is None:
            if path in had and strangers and not is_seed:
                raise overlays.rollback_refusal(path, strangers[0])
            node = _node(ctx, host, disk, is_seed, at)
        elif (top := path_of(host, node.find("source"))) != path:
            if top in had:
                ctx.warn("Disk stays on its overlay", f"{top} has what was written to {path} since.", at=at)
        elif path in host.new_volumes:
            format_ = attribute(_node(ctx, host, disk, is_seed, at), "driver", "type")
            child(node, "driver").set("type", format_ or "raw")
            replace_children(node, node.findall("backingStore"), ())
        if node.get("device") != "cdrom" and _is_scsi(node) != disk.scsi:
            _move_to_bus(node, "scsi" if disk.scsi else "virtio")
        nodes.append(node)
    replace_children(devices, [*attached.values(), *dropped.values()], ())
    _name_targets(nodes, devices.findall("disk"))
    devices.extend(nodes)
    if any(map(_is_scsi, nodes)) and devices.find("controller[@type='scsi']") is None:
        devices.append(element("controller", type="scsi", model="virtio-scsi"))


def _move_to_bus(node: Element, bus: str) -> None:
    child(node, "target").attrib.update(bus=bus, dev="")
    replace_children(node, node.findall("address"), ())


def _node(ctx: Context, host: LibvirtHost, disk: DomainDisk, is_seed: bool, at: str) -> Element:
    if disk.volume_id and not storage.by_id(host, disk.volume_id):
        raise sdk.Error("No such volume", f'No running pool has the volume "{disk.volume_id}".', at=at)
    path = _path(host, disk)
    if info := storage.info_at(host, path):
        info = as_declared(ctx, host, info)
        format_, is_block, is_cd = storage.driver_format(info), info.is_block, info.format == "iso"
    else:
        is_block, is_cd = disk.block_device is not None, False
        format_ = "qcow2" if path.endswith(".qcow2") else "raw"
        if not is_block and not host.is_simulated:
            ctx.warn(
                "Image not examined", f"libvirt shows no file {path}. By its name it is taken for {format_}.", at=at
            )
    is_cd = is_cd or is_seed or (format_ == "raw" and path.endswith(".iso"))
    return element(
        "disk",
        element("driver", name="qemu", type=format_),
        element("source", dev=path) if is_block else element("source", file=path),
        # The kernels of some cloud images have no driver for a SATA or IDE drive.
        element("target", bus="scsi" if is_cd or disk.scsi else "virtio"),
        element("readonly") if is_cd else None,
        type="block" if is_block else "file",
        device="cdrom" if is_cd else "disk",
    )


def _name_targets(nodes: list[Element], others: list[Element]) -> None:
    """Name the drives in the order of their blocks, since the first one boots. A name that fits that order stays."""
    fixed = others + [node for node in nodes if attribute(node, "target", "bus") not in _PREFIXES]
    taken = {attribute(node, "target", "dev") for node in fixed}
    last = dict.fromkeys(_PREFIXES.values(), "")
    for node in (node for node in nodes if node not in fixed):
        target = child(node, "target")
        prefix, name = _PREFIXES[target.attrib["bus"]], target.get("dev", "")
        if not name.startswith(prefix) or not _follows(name, last[prefix]):
            name = next(name for name in _names(prefix) if name not in taken and _follows(name, last[prefix]))
            target.set("dev", name)
            replace_children(node, node.findall("address"), ())
        last[prefix] = name


def _follows(name: str, other: str) -> bool:
    return (len(name), name) > (len(other), other)


def _names(prefix: str) -> Iterator[str]:
    return (prefix + "".join(letters) for size in count(1) for letters in product(ascii_lowercase, repeat=size))
