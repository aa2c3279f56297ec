"""A domain to and from XML. A change edits libvirt's own definition, so that all else in it stays."""

import re
from copy import deepcopy
from typing import Final
from xml.etree.ElementTree import Element, fromstring

from madang import sdk
from madang._providers.libvirt import disks, interfaces
from madang._providers.libvirt.compute import definition as compute
from madang._providers.libvirt.devices.arguments import BootDevice, DomainConsole, Graphics
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.power import AGENT_PORT
from madang._providers.libvirt.xml_elements import (
    attribute,
    child,
    element,
    replace_children,
    require_stored,
    set_as_found,
    set_attribute,
)

_WRITTEN: Final = (
    *("type", "description", "disk", "cloudinit", "network_interface", "console", "graphics", "qemu_agent"),
    *compute.WRITTEN,
)
_AGENT: Final = f"channel/target[@name='{AGENT_PORT}']/.."


def new_definition(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> Element:
    """A new domain's XML, with only what never changes. The host's capabilities fill in what is not configured."""
    capabilities = fromstring(host.api.getCapabilities())
    guests = {item.get("name", ""): item for item in capabilities.iterfind("guest[os_type='hvm']/arch")}
    native = capabilities.findtext("host/cpu/arch", "")
    domain.arch = domain.arch or (native if native in guests else next(iter(guests), native))
    guest = guests.get(domain.arch, Element("arch"))
    if not domain.type:
        types = [item.attrib["type"] for item in guest.iterfind("domain")]
        domain.type = "kvm" if "kvm" in types or not types else types[0]
        if domain.type == "qemu":
            ctx.warn("No KVM", 'The VM is emulated, which is slow. If you mean that, set type = "qemu".')
    if not domain.machine and any(item.text == "q35" for item in guest.iter("machine")):
        domain.machine = "q35"
    domain.firmware = domain.firmware or "bios"
    os = element("os", element("type", "hvm", arch=domain.arch, machine=domain.machine))
    if domain.firmware.startswith("/"):
        os.append(element("loader", domain.firmware, readonly="yes", type="pflash"))
    elif domain.firmware != "bios" and not host.is_simulated:
        os.set("firmware", "efi")
        # Secure Boot would refuse the unsigned kernel modules of GPU drivers.
        os.append(element("firmware", element("feature", name="secure-boot", enabled="no")))
    features = element("features", element("acpi"), element("apic") if domain.arch in ("x86_64", "i686") else None)
    return element("domain", element("name", domain.name), element("uuid", domain.id), os, features, element("devices"))


def _changes(ctx: Context, host: LibvirtHost, domain: DomainSchema, prior: DomainSchema | None) -> set[str]:
    """The arguments to write: all of them for a new domain."""
    names = {name for name in _WRITTEN if prior is None or ctx.changed(name)}
    if prior is None or domain.boot_order != prior.boot_order:
        names.add("boot_order")
    return names | ({"disk", "cloudinit"} if domain.id in host.lost_disks else set())


def write(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Write the arguments that have changed into the domain's XML."""
    devices, changed = child(root, "devices"), _changes(ctx, host, domain, prior)
    root.set("type", domain.type)
    if "description" in changed:
        child(root, "description").text = domain.description
    compute.write(ctx, host, root, domain, changed)
    if "boot_order" in changed:
        _set_boot_order(root, domain)
    if changed & {"disk", "cloudinit"}:
        disks.write(ctx, host, root, domain, prior)
    if "network_interface" in changed:
        interfaces.write(host, root, domain)
    if "console" in changed:
        _set_consoles(devices, domain.console)
    if "graphics" in changed:
        _set_graphics(devices, domain.graphics)
    if "qemu_agent" in changed and domain.qemu_agent != (devices.find(_AGENT) is not None):
        channel = element("channel", element("target", type="virtio", name=AGENT_PORT), type="unix")
        replace_children(devices, devices.findall(_AGENT), [channel if domain.qemu_agent else None])


def verify(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Fails unless the definition that libvirt stored has what `write` was to change."""
    read(host, root, found := deepcopy(domain))
    # A disk that was attached since the plan comes last.
    found.disk, found.cloudinit = found.disk[: len(domain.disk)], domain.cloudinit and found.cloudinit
    planned = deepcopy(domain)
    planned.description = re.sub(r"\r\n?", "\n", planned.description)
    for item in (*planned.network_interface, *found.network_interface):
        item.mac, item.addresses = item.mac.lower(), []
    compute.make_comparable(planned, found, is_new=prior is None)
    names = _changes(ctx, host, domain, prior) - (set() if domain.names_boot_order else {"boot_order"})
    require_stored(planned, found, sorted(names))


def _set_boot_order(root: Element, domain: DomainSchema) -> None:
    if root.find("devices/*/boot") is None:
        replace_children(
            child(root, "os"), root.findall("os/boot"), [element("boot", dev=item) for item in domain.boot_order]
        )
    elif domain.names_boot_order:
        detail = "The VM has a boot order on its devices, and libvirt takes no list beside that. Remove one of the two."
        raise sdk.Error("Conflicting boot orders", detail, at="boot_device" if domain.boot_device else "os")


def _set_consoles(devices: Element, wanted: list[DomainConsole]) -> None:
    old, nodes = devices.findall("console[@type='pty']"), []
    for item in wanted:
        same = (node for node in old if attribute(node, "target", "type") == item.target_type and node not in nodes)
        nodes.append(node := next(same, element("console", element("target", type=item.target_type), type=item.type)))
        if item.target_port is not None:
            child(node, "target").set("port", str(item.target_port))
    if any(attribute(node, "target", "type") == "serial" for node in old if node not in nodes):
        # A serial console is another name for the first serial port.
        replace_children(devices, devices.findall("serial[@type='pty']")[:1], ())
    replace_children(devices, old, nodes)


def _displays(devices: Element) -> list[Element]:
    return [node for node in devices.iterfind("graphics") if node.get("type") in ("vnc", "spice")]


def _set_graphics(devices: Element, wanted: Graphics | None) -> None:
    if wanted is None:
        replace_children(devices, _displays(devices), ())
        return
    if not _displays(devices):
        devices.append(element("graphics", type=wanted.type))
    # libvirt passes over the settings that only the other type has.
    (node := _displays(devices)[0]).set("type", wanted.type)
    for name in ("listen", "socket"):  # Both repeat the first <listen>.
        node.attrib.pop(name, None)
    child(node, "listen").attrib = {"type": wanted.listen_type}
    if wanted.listen_type == "none":
        set_attribute(node, "port", None)
        set_attribute(node, "autoport", None)
    else:
        child(node, "listen").set("address", wanted.listen_address)
        set_attribute(node, "port", wanted.port)
        node.set("autoport", "no" if wanted.port else "yes")


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Set the domain's attributes from its XML."""
    devices = child(root, "devices")
    domain.name, domain.description = root.findtext("name", ""), root.findtext("description", "")
    domain.type, domain.arch = root.get("type", ""), attribute(root, "os/type", "arch") or ""
    domain.machine = attribute(root, "os/type", "machine")
    if not (host.is_simulated and domain.firmware):
        loader = root.findtext("os/loader[@type='pflash']")
        is_named = loader is not None and loader == domain.firmware
        domain.firmware = (None if is_named else attribute(root, "os", "firmware")) or loader or "bios"
    compute.read(host, root, domain)
    order = [node.get("dev") for node in root.iterfind("os/boot")]
    if domain.os and domain.os.boot_devices:
        set_as_found(domain.os, boot_devices=order)
    elif domain.boot_device or order not in ([], ["hd"]):
        domain.boot_device = [set_as_found(BootDevice(), dev=order)]
    disks.read(host, root, domain)
    interfaces.read(host, root, domain)
    domain.console = _consoles_in(devices, domain.console)
    domain.graphics = _graphics_in(next(iter(_displays(devices)), None), domain.graphics or Graphics())
    domain.qemu_agent = devices.find(_AGENT) is not None


def _consoles_in(devices: Element, known: list[DomainConsole]) -> list[DomainConsole]:
    """The consoles in the XML. libvirt numbers the ports itself, so only the kinds are compared with `known`."""
    kinds = [attribute(node, "target", "type") for node in devices.iterfind("console[@type='pty']")]
    if kinds == [item.target_type for item in known]:
        return known
    return [
        set_as_found(DomainConsole(target_port=0 if kind == "serial" else None), target_type=kind) for kind in kinds
    ]


def _graphics_in(node: Element | None, known: Graphics) -> Graphics | None:
    if node is None:
        return None
    set_as_found(known, type=node.get("type"), listen_type=attribute(node, "listen", "type") or "address")
    if known.listen_type == "address":
        known.listen_address = attribute(node, "listen", "address") or "127.0.0.1"
        known.port = None if node.get("autoport") == "yes" else int(node.get("port", "0"))
        known.autoport = known.port is None
    return known


def hardware_summary(root: Element) -> object:
    """The parts of the XML that tell whether a running domain has the hardware of its definition."""
    sources = root.iterfind("devices/disk[@device='disk']/source")
    return (
        compute.hardware_summary(root),
        {node.get("volume") or node.get("file") or node.get("dev") for node in sources},
        {node.get("address") for node in root.iterfind("devices/interface/mac")},
    )
