"""The host's PCI devices, and the domains that have them."""

from dataclasses import dataclass
from typing import Final
from xml.etree.ElementTree import Element

import libvirt

from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.host import Handle, LibvirtHost, xml_if_exists
from madang._providers.libvirt.xml_elements import attribute

# The leading digits of PCI class codes.
_DISPLAY, _ACCELERATOR, _BRIDGES = "0x03", "0x1200", ("0x0600", "0x0604", "0x0609")
_GPU_MAKERS: Final = ("0x10de", "0x1002")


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

    @property
    def is_gpu(self) -> bool:
        is_accelerator = self.class_code.startswith(_ACCELERATOR) and self.vendor_id in _GPU_MAKERS
        return self.class_code.startswith(_DISPLAY) or is_accelerator

    @property
    def is_bridge(self) -> bool:
        return self.class_code.startswith(_BRIDGES)

    def __str__(self) -> str:
        return f"{self.address} ({self.model})" if self.model else str(self.address)


Inventory = dict[PciAddress, HostDevice]


@dataclass(frozen=True, slots=True)
class Holder:
    """A domain that has PCI devices, in its definition or while it runs."""

    handle: Handle
    defined: frozenset[PciAddress]
    live: frozenset[PciAddress]


def address_in(node: Element) -> PciAddress:
    return PciAddress(*(int(node.get(name, "0"), 0) for name in PciAddress._fields))


def device_of(root: Element) -> HostDevice | None:
    if (pci := root.find("capability[@type='pci']")) is None:
        return None
    numa, group = attribute(pci, "numa", "node"), attribute(pci, "iommuGroup", "number")
    return HostDevice(
        PciAddress(*(int(pci.findtext(name, "0"), 0) for name in PciAddress._fields)),
        class_code=pci.findtext("class", ""),
        vendor=pci.findtext("vendor", ""),
        vendor_id=attribute(pci, "vendor", "id") or "",
        model=pci.findtext("product", ""),
        product_id=attribute(pci, "product", "id") or "",
        driver=root.findtext("driver/name"),
        numa_node=None if numa is None else int(numa),
        group=None if group is None else int(group),
        group_members=frozenset(map(address_in, pci.iterfind("iommuGroup/address"))),
    )


def inventory(host: LibvirtHost) -> Inventory:
    handles = host.api.listAllDevices(libvirt.VIR_CONNECT_LIST_NODE_DEVICES_CAP_PCI_DEV)
    devices = [device_of(root) for root in map(xml_if_exists, handles) if root is not None]
    return dict(sorted((item.address, item) for item in devices if item))


def iommu_group_of(device: HostDevice, devices: Inventory) -> set[PciAddress]:
    """What must go to a VM together with it, itself included. Bridges stay with the host."""
    group = {item.address for item in devices.values() if device.group is not None and item.group == device.group}
    members = group | device.group_members
    return {device.address} | {item for item in members if item not in devices or not devices[item].is_bridge}


def assigned(root: Element | None) -> frozenset[PciAddress]:
    """The PCI devices in a domain's XML."""
    paths = ("devices/hostdev[@type='pci']/source/address", "devices/interface[@type='hostdev']/source/address")
    return frozenset(() if root is None else (address_in(node) for path in paths for node in root.iterfind(path)))


def in_use_by(domain: Handle) -> frozenset[PciAddress]:
    """The PCI devices that a domain has now, if it is running."""
    root = xml_if_exists(domain)
    # Only a running domain has an id.
    return assigned(root) if root is not None and root.get("id", "-1") != "-1" else frozenset()


def holders(host: LibvirtHost) -> list[Holder]:
    found = (
        Holder(domain, assigned(xml_if_exists(domain, libvirt.VIR_DOMAIN_XML_INACTIVE)), in_use_by(domain))
        for domain in sorted(host.api.listAllDomains(), key=lambda domain: domain.name())
    )
    return [holder for holder in found if holder.defined or holder.live]
