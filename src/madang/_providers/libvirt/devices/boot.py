"""What a domain boots: its boot order, a kernel of the host, and an Ignition file."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.devices.arguments import BootDevice
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import LibvirtHost
from madang._providers.libvirt.storage import catalog
from madang._providers.libvirt.xml_elements import child, element, replace_children, set_as_found

WRITTEN: Final = ("kernel", "initrd", "cmdline", "coreos_ignition", "fw_cfg_name")
_QEMU: Final = "{http://libvirt.org/schemas/domain/qemu/1.0}"
_IGNITION_NAMES: Final = ("opt/com.coreos/config", "opt/org.flatcar-linux/config")


def command_line(cmdline: list[dict[str, str]] | None) -> str:
    pairs = (pair for group in cmdline or () for pair in sorted(group.items()))
    return " ".join(value if name == "_" else f"{name}={value}" for name, value in pairs).strip()


def _same_command_line(domain: DomainSchema, text: str) -> bool:
    ours = command_line(domain.cmdline)
    # That provider sorts the arguments.
    return sorted(ours.split()) == sorted(text.split()) if domain.origin == "dmacvicar" else ours == text


def _ignition_path(host: LibvirtHost, ignition_id: str) -> str:
    return catalog.path_of_id(host, re.sub(r";[^/;]*\Z", "", ignition_id))


def plan(domain: DomainSchema, prior: DomainSchema, config: DomainSchema) -> None:
    for name in WRITTEN if prior.origin == "import" else ():
        if getattr(config, name) is None:
            setattr(domain, name, getattr(prior, name))
    if sdk.known(domain.cmdline) and prior.cmdline and _same_command_line(domain, command_line(prior.cmdline)):
        domain.cmdline = prior.cmdline


def write(
    host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None, changed: Collection[str]
) -> None:
    os = child(root, "os")
    if "boot_order" in changed:
        _write_order(root, domain)
    for name in ("kernel", "initrd", "cmdline"):
        if name in changed:
            value = getattr(domain, name)
            text = command_line(value) if name == "cmdline" else value and catalog.path_of_id(host, value)
            replace_children(os, os.findall(name), [element(name, text) if text else None])
    if "coreos_ignition" in changed or "fw_cfg_name" in changed:
        if prior and prior.coreos_ignition:
            _remove_ignition(root, prior.fw_cfg_name)
        _write_ignition(host, root, domain)


def _write_order(root: Element, domain: DomainSchema) -> None:
    if root.find("devices/*/boot") is None:
        order = [element("boot", dev=item) for item in domain.boot_order]
        replace_children(child(root, "os"), root.findall("os/boot"), order)
    elif domain.names_boot_order:
        detail = "The VM has a boot order on its devices, and libvirt takes no list beside that. Remove one of the two."
        raise sdk.Error("Conflicting boot orders", detail, at="boot_device" if domain.boot_device else "os")


def _firmware_files(root: Element) -> dict[str, tuple[str, Element, list[Element]]]:
    """By name, each file that QEMU's fw_cfg gives the guest: its path, and the parent and the elements that say so."""
    found = {
        entry.attrib["name"]: (entry.attrib["file"], parent, [entry])
        for parent in root.iterfind("sysinfo[@type='fwcfg']")
        for entry in parent.iterfind("entry[@file]")
    }
    # dmacvicar's provider uses QEMU's own option.
    for parent in root.iterfind(f"{_QEMU}commandline"):
        for option, value in pairwise(parent):
            match = re.fullmatch(r"name=([^,]+),file=(.+)", value.get("value", ""))
            if match and option.get("value") == "-fw_cfg":
                found[match[1]] = (match[2], parent, [option, value])
    return found


def _remove_ignition(root: Element, name: str) -> None:
    if found := _firmware_files(root).get(name):
        _, parent, nodes = found
        replace_children(parent, nodes, ())
        replace_children(root, [] if len(parent) else [parent], ())


def _write_ignition(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    if domain.coreos_ignition:
        _remove_ignition(root, domain.fw_cfg_name)
        if (parent := root.find("sysinfo[@type='fwcfg']")) is None:
            root.append(parent := element("sysinfo", type="fwcfg"))
        # libvirt then lets QEMU open the file under AppArmor or SELinux, as it would not for an option of QEMU's own.
        parent.append(element("entry", name=domain.fw_cfg_name, file=_ignition_path(host, domain.coreos_ignition)))


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Read the boot settings. A kernel or an Ignition file that was set by hand is not the configuration's."""
    order, reads_all = [node.get("dev") for node in root.iterfind("os/boot")], domain.origin == "import"
    if domain.os and domain.os.boot_devices:
        set_as_found(domain.os, boot_devices=order)
    elif order != list(domain.boot_order) and (order or domain.names_boot_order):
        domain.boot_device = [set_as_found(BootDevice(), dev=order)]
    for name in ("kernel", "initrd"):
        had, path = getattr(domain, name), root.findtext(f"os/{name}")
        if (had or reads_all) and path != (had and catalog.path_of_id(host, had)):
            setattr(domain, name, path)
    text = root.findtext("os/cmdline", "")
    if (domain.cmdline or reads_all) and not _same_command_line(domain, text):
        domain.cmdline = [{"_": text}] if text else None
    files = _firmware_files(root)
    if reads_all and not domain.coreos_ignition:
        domain.fw_cfg_name = next((name for name in _IGNITION_NAMES if name in files), domain.fw_cfg_name)
    if (had := domain.coreos_ignition) or reads_all:
        path = files[domain.fw_cfg_name][0] if domain.fw_cfg_name in files else None
        domain.coreos_ignition = had if had and _ignition_path(host, had) == path else path
