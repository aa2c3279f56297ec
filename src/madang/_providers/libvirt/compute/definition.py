"""A domain's CPUs, memory and host devices, to and from its XML."""

from collections.abc import Collection
from typing import Final
from xml.etree.ElementTree import Element

from madang._providers.libvirt.compute import cpu_memory, pci
from madang._providers.libvirt.compute.arguments import DomainCpu, Hostdev
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_as_found

# A running VM takes a change of any of these at its next start.
WRITTEN: Final = ("memory", "vcpu", "cpu", "hostdevs")
_HOSTDEVS: Final = "hostdev[@type='pci']"


def write(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, changed: Collection[str]) -> None:
    """Write the arguments that have changed into the domain's XML."""
    devices = child(root, "devices")
    if "memory" in changed:
        cpu_memory.set_memory(root, domain.memory)
    if "vcpu" in changed:
        cpu_memory.set_vcpus(root, domain.vcpu)
    if "cpu" in changed:
        cpu_memory.set_cpu(root, domain.cpu)
    if "hostdevs" in changed:
        present = {_hostdev_in(node).address: node for node in devices.iterfind(_HOSTDEVS)}
        replace_children(
            devices, present.values(), [_hostdev(item, present.get(item.address)) for item in domain.hostdevs]
        )


def _hostdev(item: Hostdev, node: Element | None) -> Element:
    if node is None:
        address = element("address", **{name: hex(value) for name, value in item.address._asdict().items()})
        node = element("hostdev", element("driver", name="vfio"), element("source", address))
    node.attrib.update(mode="subsystem", type="pci", managed="yes" if item.managed else "no")
    return node


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Set the domain's attributes from its XML."""
    devices = child(root, "devices")
    domain.memory, domain.vcpu = int(root.findtext("memory", "0")) >> 10, int(root.findtext("vcpu", "1"))
    domain.cpu = _cpu_in(root, domain.cpu)
    domain.hostdevs = list(map(_hostdev_in, devices.iterfind(_HOSTDEVS)))


def _cpu_in(root: Element, known: DomainCpu | None) -> DomainCpu | None:
    mode, model = attribute(root, "cpu", "mode") or "custom", root.findtext("cpu/model")
    # libvirt writes QEMU's default model into a definition that names none.
    if mode != "custom" or (model in ("qemu64", "qemu32") and not (known and known.model)):
        model = None
    return set_as_found(DomainCpu(model=model), mode=mode) if known or model or mode != "custom" else None


def _hostdev_in(node: Element) -> Hostdev:
    return Hostdev.at(pci.address_in(child(child(node, "source"), "address")), node.get("managed") == "yes")


def make_comparable(planned: DomainSchema, found: DomainSchema, is_new: bool) -> None:
    """Take out of two copies the differences that libvirt may make as it stores a definition."""
    for side in (planned, found):
        side.hostdevs.sort(key=lambda item: item.address)
    # Some architectures get a CPU even if none is named.
    if is_new and not planned.cpu:
        found.cpu = None


def hardware_summary(root: Element) -> object:
    """The parts of the XML that tell whether a running domain has the hardware of its definition."""
    return root.findtext("memory"), root.findtext("vcpu"), pci.assigned(root)
