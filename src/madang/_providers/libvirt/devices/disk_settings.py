"""A disk's serial, cache, I/O settings and limits, to and from XML."""

import hashlib
from collections.abc import Callable
from functools import cache
from posixpath import basename
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.blanks import paired
from madang._providers.libvirt.devices.arguments import DomainDisk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_attribute

LIMITS: Final = tuple(f"{way}_{unit}_sec" for unit in ("bytes", "iops") for way in ("total", "read", "write"))
_SERIAL_LENGTH: Final = 20  # A virtio disk shows no more.
MODES: Final = ("cache", "io", "discard")
_TUNING: Final = (*MODES, "queues", "iothread", *LIMITS)


def plan(
    domain: DomainSchema,
    prior: DomainSchema | None,
    config: DomainSchema,
    attached: Callable[[], list[DomainDisk] | None],
) -> None:
    """Plan what is not configured. A disk keeps its serial and its WWN, and an imported one its tuning too.

    `attached` gives the drives that the VM has now, or None if the host is not known yet. A block may come to name a
    snapshot's overlay, which is no new disk.
    """
    had, attached = {disk.source: disk for disk in prior.disk} if prior else {}, cache(attached)
    kept = ("serial", "wwn", *(_TUNING if prior and prior.origin == "import" else ()))
    for index, disk, written in paired(domain.disk, config.disk):
        names = [name for name in kept if getattr(written, name) is None]
        is_known = sdk.known(disk.volume_id, disk.file, disk.block_device, disk.url)
        placed = prior.disk[index : index + 1] if prior and len(prior.disk) == len(domain.disk) else []
        twin = next((old for old in placed if _is_moved(disk, old)), None) if is_known else None
        twin = had.get(disk.source, twin) if is_known else None
        if not is_known or (twin is None and attached() is None):
            used = [name for name in names if any(getattr(old, name) is not None for old in had.values())]
            vars(disk).update({name: sdk.UNKNOWN for name in names if name in ("serial", *used)})
        elif twin:
            vars(disk).update({name: getattr(twin, name) for name in names})
        elif "serial" in names:
            drive = next((item for item in attached() or () if item.source == disk.source), None)
            disk.serial = drive.serial if drive else _serial_for(disk.source)


def _is_moved(disk: DomainDisk, old: DomainDisk) -> bool:
    """Whether a disk is the old one in another folder, as when the VM moves to another host."""
    return basename(disk.source) == basename(old.source)


def _serial_for(source: str) -> str | None:
    """It depends on nothing else, so a VM that replaces this one finds the disk under the same name."""
    return None if source.endswith(".iso") else hashlib.sha256(source.encode()).hexdigest()[:_SERIAL_LENGTH]


def write(root: Element, node: Element, disk: DomainDisk, had: DomainDisk | None) -> None:
    """Write the settings that the block has, or had before. Others were made by hand, and stay."""
    for name in ("serial", "wwn", *_TUNING):
        if (value := getattr(disk, name)) is None and not (had and getattr(had, name)):
            continue
        if name == "iothread":
            _write_thread(root, child(node, "driver"), bool(value))
        elif name in (*MODES, "queues"):
            set_attribute(child(node, "driver"), name, None if value == "default" else value or None)
        else:
            parent, is_set = child(node, "iotune") if name in LIMITS else node, value and (name != "wwn" or disk.scsi)
            replace_children(parent, parent.findall(name), [element(name, value) if is_set else None])
    replace_children(node, [tune for tune in node.iterfind("iotune") if not len(tune)], ())


def _threads_in_use(root: Element) -> set[int]:
    return {int(node.attrib["iothread"]) for node in root.iterfind(".//*[@iothread]")}


def _write_thread(root: Element, driver: Element, is_wanted: bool) -> None:
    if not is_wanted:
        set_attribute(driver, "iothread", None)
    elif "iothread" not in driver.attrib:
        used, count = _threads_in_use(root), int(root.findtext("iothreads") or 0)
        number = min(set(range(1, len(used) + 2)) - used)
        driver.set("iothread", str(number))
        child(root, "iothreads").text = str(max(count, number))


def read(node: Element, disk: DomainDisk, reads_all: bool) -> None:
    """Read the disk's identity, and those settings that its block has."""
    disk.serial = node.findtext("serial")
    if disk.scsi:
        disk.wwn = node.findtext("wwn")
    for name in _TUNING:
        if (had := getattr(disk, name)) is None and not reads_all:
            continue
        text = node.findtext(f"iotune/{name}") if name in LIMITS else attribute(node, "driver", name)
        if text is None and had is None:
            continue
        if name in MODES:
            setattr(disk, name, text or "default")
        else:
            setattr(disk, name, bool(text) if name == "iothread" else int(text or 0))


def summary(node: Element, domain: DomainSchema) -> tuple[str | None, ...]:
    """A drive's values of the modes that some block sets. libvirt may fill in others, and limits can be set live."""
    names = [
        name for name in (*MODES, "queues") if any(getattr(disk, name) not in (None, "default") for disk in domain.disk)
    ]
    return tuple(attribute(node, "driver", name) for name in names)
