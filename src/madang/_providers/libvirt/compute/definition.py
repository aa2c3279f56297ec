"""A domain's CPUs, memory and host devices, to and from its XML."""

from collections.abc import Collection
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.compute import cpu_memory, mmio, pci, tuning, tuning_xml
from madang._providers.libvirt.compute.arguments import ComputeArguments, DomainCpu, Hostdev
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_as_found

_PLAIN: Final = ("memory", "vcpu", "cpu", "hostdevs")
WRITTEN: Final = (*_PLAIN, *tuning.SETTINGS)
_HOSTDEVS: Final = "hostdev[@type='pci']"


def restart_causes(domain: DomainSchema, prior: DomainSchema) -> list[str]:
    """The changed arguments that a running VM takes only at its next start."""
    # Not ctx.changed, which does not see what the plan has filled in or taken out.
    plain = [name for name in _PLAIN if not sdk.known(new := getattr(domain, name)) or new != getattr(prior, name)]
    return [*plain, *(name for name in tuning.SETTINGS if tuning.differs(domain, prior, name))]


def write(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, changed: Collection[str]) -> None:
    """Write the arguments that have changed into the domain's XML."""
    if set(WRITTEN).isdisjoint(changed):
        return
    devices, found, had = child(root, "devices"), tuning_xml.tuning_in(root), pci.devices_in(root)
    # Tuning that was done by hand is not written, but follows the new sizes.
    ours = [
        name for name in tuning.SETTINGS if domain.manages(name) or (name in changed and getattr(domain, name) is None)
    ]
    retuned = [name for name in ours if tuning.differs(domain, found, name)]
    resize(root, domain, changed, ignoring=retuned)
    if "cpu" in changed:
        cpu_memory.set_cpu(root, domain.cpu)
    tuning_xml.write(root, domain, retuned)
    tuning_xml.note_written(root, domain, retuned)
    if "hostdevs" in changed:
        present = {_hostdev_in(node).address: node for node in devices.iterfind(_HOSTDEVS)}
        replace_children(
            devices, present.values(), [_hostdev(item, present.get(item.address)) for item in domain.hostdevs]
        )
    if domain.device_ids - had or (domain.device_ids and "cpu" in changed):
        mmio.widen(host, root)


def resize(root: Element, domain: ComputeArguments, changed: Collection[str], ignoring: Collection[str]) -> None:
    """Write memory and vcpu, if they have changed. The settings in `ignoring` are not made to fit."""
    if "memory" in changed:
        cpu_memory.set_memory(root, domain.memory, fit_cells="numa_cell" not in ignoring)
    if "vcpu" in changed:
        cpu_memory.set_vcpus(
            root, domain.vcpu, fit_topology="cpu_topology" not in ignoring, fit_cells="numa_cell" not in ignoring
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
    found = tuning_xml.tuning_in(root)
    domain.memory, domain.vcpu = found.memory, found.vcpu
    for name in tuning.SETTINGS:
        if tuning.differs(domain, found, name):
            setattr(domain, name, getattr(found, name))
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
    return root.findtext("memory"), root.findtext("vcpu"), pci.assigned(root), tuning_xml.summary(root)
