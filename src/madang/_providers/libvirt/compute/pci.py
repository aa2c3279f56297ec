"""The host's PCI devices and mediated devices, and the domains that have them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.compute.arguments import DeviceId, PciAddress
from madang._providers.libvirt.compute.tuning_xml import mdevs_in
from madang._providers.libvirt.host import Handle, LibvirtHost, xml_if_exists
from madang._providers.libvirt.xml_elements import attribute

# The leading digits of PCI class codes.
_DISPLAY, _ACCELERATOR, _BRIDGES = "0x03", "0x1200", ("0x0600", "0x0604", "0x0609")
_GPU_MAKERS: Final = ("0x10de", "0x1002")


class MdevType(sdk.Object):
    """A kind of mediated device that a card or a virtual function offers."""

    id: str = sdk.field(description="As in nvidia-699.")
    name: str | None = sdk.field(description="As in GRID A100D-1-10C.")
    available: int = sdk.field(description="How many more can be made now.")


@dataclass(frozen=True, slots=True)
class HostMdev:
    """A mediated device of the host."""

    uuid: str
    type: str
    parent: PciAddress | None

    def __str__(self) -> str:
        return f"{self.uuid} ({self.type} on {self.parent})"


@dataclass(frozen=True, slots=True)
class HostDevice:
    """A PCI device of the host."""

    address: PciAddress
    class_code: str
    vendor: str
    vendor_id: str
    model: str
    product_id: str
    driver: str | None
    numa_node: int | None
    group: int | None
    group_members: frozenset[PciAddress]
    # The card, if this is one of its SR-IOV virtual functions.
    parent: PciAddress | None
    mdev_types: list[MdevType]

    @property
    def is_gpu(self) -> bool:
        is_accelerator = self.class_code.startswith(_ACCELERATOR) and self.vendor_id in _GPU_MAKERS
        return self.class_code.startswith(_DISPLAY) or is_accelerator

    @property
    def is_bridge(self) -> bool:
        return self.class_code.startswith(_BRIDGES)

    def __str__(self) -> str:
        return f"{self.address} ({self.model})" if self.model else str(self.address)


@dataclass(frozen=True, slots=True)
class Inventory:
    """The host's devices, in the order of their addresses and UUIDs."""

    pci: dict[PciAddress, HostDevice]
    mdevs: dict[str, HostMdev]

    def get(self, device: DeviceId) -> HostDevice | HostMdev | None:
        return self.mdevs.get(device) if isinstance(device, str) else self.pci.get(device)

    def name(self, device: DeviceId) -> str:
        return str(self.get(device) or device)

    def lineage(self, device: DeviceId) -> list[DeviceId]:
        """The device, and then what it is a part of: a mediated device's function, a function's card."""
        found = self.get(device)
        return [device, *(self.lineage(found.parent) if found and found.parent else ())]

    def card_of(self, device: DeviceId) -> HostDevice | None:
        top = self.get(self.lineage(device)[-1])
        return top if isinstance(top, HostDevice) else None

    def overlap(self, ours: Iterable[DeviceId], theirs: Iterable[DeviceId]) -> list[tuple[DeviceId, DeviceId]]:
        """The pairs that cannot both be in use: the same device, or a whole and its part."""
        pairs = ((first, second) for first in sorted(ours, key=str) for second in sorted(theirs, key=str))
        return [pair for pair in pairs if pair[0] in self.lineage(pair[1]) or pair[1] in self.lineage(pair[0])]

    @property
    def cards(self) -> list[HostDevice]:
        """The GPUs, without their virtual functions."""
        return [item for item in self.pci.values() if item.is_gpu and not item.parent]

    def functions_of(self, card: HostDevice) -> list[HostDevice]:
        return [item for item in self.pci.values() if item.parent == card.address]

    def iommu_group_of(self, device: HostDevice) -> set[PciAddress]:
        """What must go to a VM together with it, itself included.

        Bridges stay with the host, and a card's virtual functions vanish when the card is passed through.
        """
        group = {item.address for item in self.pci.values() if device.group is not None and item.group == device.group}
        members = group | device.group_members
        staying = {
            item.address
            for item in self.pci.values()
            if item.is_bridge or (item.parent in members and not device.parent)
        }
        return {device.address} | (members - staying)


@dataclass(frozen=True, slots=True)
class Holder:
    """A domain that has devices of the host, in its definition or while it runs."""

    handle: Handle
    defined: frozenset[DeviceId]
    live: frozenset[DeviceId]


def address_in(node: Element) -> PciAddress:
    return PciAddress(*(int(node.get(name, "0"), 0) for name in PciAddress._fields))


def device_of(root: Element) -> HostDevice | None:
    if (pci := root.find("capability[@type='pci']")) is None:
        return None
    numa, group = attribute(pci, "numa", "node"), attribute(pci, "iommuGroup", "number")
    parent = pci.find("capability[@type='phys_function']/address")
    return HostDevice(
        PciAddress(*(int(pci.findtext(name, "0"), 0) for name in PciAddress._fields)),
        class_code=pci.findtext("class", ""),
        vendor=pci.findtext("vendor", ""),
        vendor_id=attribute(pci, "vendor", "id") or "",
        model=pci.findtext("product", ""),
        product_id=attribute(pci, "product", "id") or "",
        driver=root.findtext("driver/name"),
        numa_node=None if numa is None or int(numa) < 0 else int(numa),
        group=None if group is None else int(group),
        group_members=frozenset(map(address_in, pci.iterfind("iommuGroup/address"))),
        parent=None if parent is None else address_in(parent),
        mdev_types=[
            MdevType(
                id=node.attrib["id"],
                name=node.findtext("name"),
                available=int(node.findtext("availableInstances", "0")),
            )
            for node in sorted(pci.iterfind("capability[@type='mdev_types']/type"), key=lambda node: node.attrib["id"])
        ],
    )


def mdev_of(root: Element) -> HostMdev | None:
    if (mdev := root.find("capability[@type='mdev']")) is None:
        return None
    # <parent> is a name such as pci_0000_41_00_4, or "computer" while that function is absent.
    named = re.sub(r"pci_(\w+)_(\w+)_(\w+)_(\w)", r"\1:\2:\3.\4", root.findtext("parent", ""))
    parent = PciAddress.parse(mdev.findtext("parent_addr") or named)
    return HostMdev(mdev.findtext("uuid", ""), attribute(mdev, "type", "id") or "", parent)


def inventory(host: LibvirtHost) -> Inventory:
    kinds = libvirt.VIR_CONNECT_LIST_NODE_DEVICES_CAP_PCI_DEV | libvirt.VIR_CONNECT_LIST_NODE_DEVICES_CAP_MDEV
    roots = [root for root in map(xml_if_exists, host.api.listAllDevices(kinds)) if root is not None]
    devices = {item.address: item for item in map(device_of, roots) if item}
    mdevs = {item.uuid: item for item in map(mdev_of, roots) if item}
    return Inventory(dict(sorted(devices.items())), dict(sorted(mdevs.items())))


def assigned(root: Element | None) -> frozenset[PciAddress]:
    """The PCI devices in a domain's XML."""
    paths = ("devices/hostdev[@type='pci']/source/address", "devices/interface[@type='hostdev']/source/address")
    return frozenset(() if root is None else (address_in(node) for path in paths for node in root.iterfind(path)))


def devices_in(root: Element | None) -> frozenset[DeviceId]:
    """The PCI devices and the mediated devices in a domain's XML."""
    return frozenset(() if root is None else (*assigned(root), *mdevs_in(root)))


def in_use_by(domain: Handle) -> frozenset[DeviceId]:
    """The devices that a domain has now, if it is running."""
    root = xml_if_exists(domain)
    # Only a running domain has an id.
    return devices_in(root) if root is not None and root.get("id", "-1") != "-1" else frozenset()


def holders(host: LibvirtHost) -> list[Holder]:
    found = (
        Holder(domain, devices_in(xml_if_exists(domain, libvirt.VIR_DOMAIN_XML_INACTIVE)), in_use_by(domain))
        for domain in sorted(host.api.listAllDomains(), key=lambda domain: domain.name())
    )
    return [holder for holder in found if holder.defined or holder.live]
