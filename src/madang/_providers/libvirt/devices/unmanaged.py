"""Devices that no block names.

One that is added by hand is read like any other, so that the plan shows its removal. But a VM may have had some
before this provider looked after such devices. Its first refresh lists those in `unmanaged_devices`, and they stay.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import Hostdev
from madang._providers.libvirt.devices.arguments import DomainConsole, DomainDisk, Filesystem, Interface
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import attribute, child, replace_children

_LISTS: Final = ("disk", "network_interface", "hostdevs", "console", "filesystem")
_SINGLES: Final = {"graphics": None, "tpm": None, "qemu_agent": False}


def name_of(device: sdk.Object) -> str:
    match device:
        case DomainDisk():
            return f"disk {device.source}"
        case Interface():
            return f"network_interface {(device.mac or '').lower()}"
        case DomainConsole():
            return f"console {device.target_type} {device.type}"
        case Filesystem():
            return f"filesystem {device.target}"
    assert isinstance(device, Hostdev)
    return f"hostdevs {device.address}"


def names_in(domain: DomainSchema) -> set[str]:
    listed = {name_of(device) for kind in _LISTS for device in getattr(domain, kind)}
    return listed | {kind for kind in _SINGLES if getattr(domain, kind)}


def _unseen_by_first_release(domain: DomainSchema) -> Iterator[str]:
    """The devices that a state without `unmanaged_devices` could not have held."""
    yield from (name_of(disk) for disk in domain.disk if disk.url)
    yield from (name_of(item) for item in domain.network_interface if not (item.is_on_network or item.bridge))
    yield from (name_of(item) for item in domain.console if item.type != "pty")
    yield from (*map(name_of, domain.filesystem), "tpm")


def set_aside(found: DomainSchema, before: DomainSchema) -> None:
    """Take the unmanaged devices out of what was read. One that a block has come to name is managed from now on."""
    strangers = names_in(found) - names_in(before)
    if before.unmanaged_devices is not None:
        strangers &= set(before.unmanaged_devices)
    elif before.origin == "dmacvicar":
        strangers -= set() if before.console else set(map(name_of, found.console))
    else:
        strangers &= set(() if before.origin else _unseen_by_first_release(found))
    found.unmanaged_devices = sorted(strangers)
    leave_out(found, strangers)


def leave_out(domain: DomainSchema, names: Collection[str]) -> None:
    for kind in _LISTS:
        setattr(domain, kind, [device for device in getattr(domain, kind) if name_of(device) not in names])
    vars(domain).update({kind: absent for kind, absent in _SINGLES.items() if kind in names})


@contextmanager
def hostdevs_aside(devices: Element, domain: DomainSchema, prior: DomainSchema | None) -> Iterator[None]:
    """Hide the PCI devices that the plan does not know of, while the others are written."""
    named = {item.address for side in (domain, prior) if side for item in side.hostdevs}
    nodes = devices.iterfind("hostdev[@type='pci']")
    others = [node for node in nodes if pci.address_in(child(child(node, "source"), "address")) not in named]
    replace_children(devices, others, ())
    yield
    devices.extend(others)


def only_while_running(live: Element, defined: Element) -> list[str]:
    """The devices that a running VM has and its definition lacks, as after `virsh attach-disk` without --config."""
    lasting = set(_pluggable(defined))
    return [name for name in _pluggable(live) if name not in lasting]


def _pluggable(root: Element) -> Iterator[str]:
    for node in root.iterfind("devices/disk"):
        names = (attribute(node, "source", name) for name in ("volume", "file", "dev", "name"))
        if medium := next(filter(None, names), None):
            yield f"the {'disk' if node.get('device') == 'disk' else 'CD'} {medium}"
    yield from (f"the interface {node.get('address')}" for node in root.iterfind("devices/interface/mac"))
    yield from (f"the share {node.get('dir')}" for node in root.iterfind("devices/filesystem/target"))
    for node in root.iterfind("devices/hostdev"):
        # A USB device that is named by its ids gets an address too while it runs.
        parts = node.findall("source/*[@id]") or node.findall("source/address")
        numbers = ":".join(value for part in parts for value in part.attrib.values())
        yield f"the {node.get('type', '').upper()} device {numbers}"
