"""A domain to and from XML. A change edits libvirt's own definition, so that all else in it stays."""

import re
from contextlib import nullcontext
from copy import deepcopy
from itertools import product
from typing import Final
from xml.etree.ElementTree import Element, fromstring

from madang._providers.libvirt.blanks import differ, forget_unplanned, keep_blanks
from madang._providers.libvirt.compute import definition as compute
from madang._providers.libvirt.compute import mmio, pci
from madang._providers.libvirt.devices import (
    boot,
    consoles,
    custom_xml,
    disk_settings,
    disks,
    displays,
    filesystems,
    firmware,
    interfaces,
    reservations,
    tpm,
    unmanaged,
)
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.power import AGENT_PORT
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, require_stored

_DEVICES: Final = ("disk", "cloudinit", "network_interface", "console", "graphics", "video", "filesystem", "tpm")
_WRITTEN: Final = ("type", "description", "metadata", "emulator", "nvram", "qemu_agent", *boot.WRITTEN, *_DEVICES)
# Those in which an empty value may stand for null.
DEVICE_ARGUMENTS: Final = ("metadata", "secure_boot", "nvram", "extra_xml", "timeouts", *boot.WRITTEN, *_DEVICES)
_METADATA: Final = "{urn:madang:libvirt:metadata:1}text"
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
    os = element("os", element("type", "hvm", arch=domain.arch, machine=domain.machine or None))
    features = element("features", element("acpi"), element("apic") if domain.arch in ("x86_64", "i686") else None)
    root = element("domain", element("name", domain.name), element("uuid", domain.id), os, features, element("devices"))
    firmware.write_new(host, root, domain)
    return root


def _changes(ctx: Context, host: LibvirtHost, domain: DomainSchema, prior: DomainSchema | None) -> set[str]:
    """The arguments to write: all of them for a new domain."""
    if prior is None:
        return {*_WRITTEN, *compute.WRITTEN, "boot_order"}
    names = {name for name in _WRITTEN if ctx.changed(name) and differ(getattr(domain, name), getattr(prior, name))}
    names.update(filter(ctx.changed, compute.WRITTEN), ["boot_order"] if domain.boot_order != prior.boot_order else [])
    return names | ({"disk", "cloudinit"} if domain.id in host.lost_disks else set())


def write(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None) -> Element:
    """The domain's XML, with the arguments that have changed written into it."""
    is_custom = custom_xml.is_used(domain) or custom_xml.is_used(prior)
    change = custom_xml.Change(root, _sketch(ctx, host, prior), prior) if prior and is_custom else None
    _write_arguments(ctx, host, root, domain, prior)
    had = pci.devices_in(root)
    if prior is None:
        root = custom_xml.customised(root, domain)
    elif change:
        change.write(root, _sketch(ctx, host, domain), domain)
    if pci.devices_in(root) - had:
        mmio.widen(host, root)
    return root


def _sketch(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> Element:
    """The definition that a new VM with these arguments would have, before its custom XML."""
    root = new_definition(ctx, host, copy := deepcopy(domain))
    _write_arguments(ctx, host, root, copy, None, is_sketch=True)
    return root


def _write_arguments(
    ctx: Context,
    host: LibvirtHost,
    root: Element,
    domain: DomainSchema,
    prior: DomainSchema | None,
    is_sketch: bool = False,
) -> None:
    devices, changed = child(root, "devices"), _changes(ctx, host, domain, prior)
    root.set("type", domain.type)
    if "description" in changed:
        child(root, "description").text = domain.description
    if "metadata" in changed and (domain.metadata or root.find(f"metadata/{_METADATA}") is not None):
        notes = child(root, "metadata")
        replace_children(
            notes, notes.findall(_METADATA), [element(_METADATA, domain.metadata) if domain.metadata else None]
        )
    if "emulator" in changed and domain.emulator:
        child(devices, "emulator").text = domain.emulator
    with unmanaged.hostdevs_aside(devices, domain, prior) if "hostdevs" in changed else nullcontext():
        compute.write(ctx, host, root, domain, changed)
    if "nvram" in changed:
        firmware.write_nvram(root, domain)
    boot.write(host, root, domain, prior, changed)
    if changed & {"disk", "cloudinit"}:
        disks.write(None if is_sketch else ctx, host, root, domain, prior)
    if "network_interface" in changed:
        interfaces.write(host, root, domain, prior, is_sketch)
    if "console" in changed:
        consoles.write(devices, domain, prior)
    if "graphics" in changed:
        displays.write_graphics(devices, domain.graphics, prior.graphics if prior else None)
    if "video" in changed:
        displays.write_video(devices, domain.video)
    if "filesystem" in changed:
        filesystems.write(root, domain, prior)
    if "tpm" in changed:
        tpm.write(devices, domain.tpm)
    if "qemu_agent" in changed and domain.qemu_agent != (devices.find(_AGENT) is not None):
        channel = element("channel", element("target", type="virtio", name=AGENT_PORT), type="unix")
        replace_children(devices, devices.findall(_AGENT), [channel if domain.qemu_agent else None])


def verify(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Fails unless the definition that libvirt stored has what `write` was to change."""
    planned, found = deepcopy(domain), deepcopy(domain)
    found.unmanaged_devices = []
    _read_arguments(ctx, host, root, found)
    if prior is None or ctx.changed("extra_xml"):
        custom_xml.require_stored(found)
    # A device may have been attached since the plan. And where there were two displays, one is left.
    named = unmanaged.names_in(planned) | (unmanaged.names_in(prior) - {"graphics"} if prior else set())
    unmanaged.leave_out(found, unmanaged.names_in(found) - named)
    found.cloudinit = domain.cloudinit and found.cloudinit
    for side, name in product((planned, found), ("description", "metadata")):
        setattr(side, name, re.sub(r"\r\n?", "\n", getattr(side, name) or ""))
    for item in (*planned.network_interface, *found.network_interface):
        item.mac, item.model = item.mac.lower(), None if item.sriov else item.model
    forget_unplanned(found, planned, _WRITTEN)
    keep_blanks(found, planned, _WRITTEN)
    compute.make_comparable(planned, found, is_new=prior is None)
    names = _changes(ctx, host, domain, prior) - (set() if domain.names_boot_order else {"boot_order"})
    require_stored(planned, found, sorted(names - (set() if domain.emulator else {"emulator"})))


def read(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Set the domain's attributes from its XML, and from the reservations on its networks."""
    before = deepcopy(domain)
    _read_arguments(ctx, host, root, domain)
    reservations.read(host, domain)
    unmanaged.set_aside(domain, before)
    keep_blanks(domain, before, DEVICE_ARGUMENTS)


def _read_arguments(ctx: Context, host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    domain.type, domain.arch = root.get("type", ""), attribute(root, "os/type", "arch") or ""
    if custom_xml.is_used(domain):
        custom_xml.note_missing(root, sketch := _sketch(ctx, host, domain), domain)
        root = custom_xml.without_custom(root, sketch, domain)
    devices = child(root, "devices")
    domain.name, domain.description = root.findtext("name", ""), root.findtext("description", "")
    domain.machine, domain.emulator = attribute(root, "os/type", "machine"), devices.findtext("emulator")
    # dmacvicar's provider keeps metadata only in the state.
    if domain.origin != "dmacvicar":
        domain.metadata = root.findtext(f"metadata/{_METADATA}")
    firmware.read(host, root, domain)
    compute.read(host, root, domain)
    for reader in (boot.read, disks.read, interfaces.read):
        reader(host, root, domain)
    for device_reader in (consoles.read, displays.read, filesystems.read, tpm.read):
        device_reader(devices, domain)
    domain.qemu_agent = devices.find(_AGENT) is not None


def hardware_summary(root: Element, domain: DomainSchema) -> object:
    """The parts of the XML that tell whether a running domain has the hardware of its definition."""
    sources = root.iterfind("devices/disk[@device='disk']/source")
    drives = root.iterfind("devices/disk[@device='disk']")
    return (
        compute.hardware_summary(root),
        {node.get("volume") or node.get("file") or node.get("dev") for node in sources},
        {node.get("address") for node in root.iterfind("devices/interface/mac")},
        {disk_settings.summary(node, domain) for node in drives},
        domain.filesystem and {node.get("dir") for node in root.iterfind("devices/filesystem/*[@dir]")},
        domain.tpm and root.find("devices/tpm") is not None,
        domain.kernel and [root.findtext(f"os/{name}") for name in ("kernel", "initrd", "cmdline")],
    )
