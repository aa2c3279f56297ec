"""What can be wrong with the blocks of a domain's devices, whatever the host."""

import re
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import ip_address
from typing import Final, TypeAlias

from madang import sdk
from madang._providers.libvirt.blanks import paired
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.devices import disk_settings, urls
from madang._providers.libvirt.devices.arguments import LINKS, DomainDisk, Interface
from madang._providers.libvirt.devices.reservations import HOSTNAME
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context
from madang._providers.libvirt.xml_elements import known_items

Errors: TypeAlias = Iterator[tuple[str, str]]
_MAC: Final = re.compile(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", re.IGNORECASE)


def argument_errors(domain: DomainSchema) -> Errors:
    """Each thing that is wrong, as the attribute and a sentence."""
    if sdk.known(graphics := domain.graphics) and graphics and graphics.autoport and graphics.port:
        yield "graphics", "Give a port together with autoport = false."
    for index, console in known_items(domain.console):
        if index and console.target_type == "serial":
            yield f"console[{index}]", 'Only the first console can be serial. Set target_type = "virtio".'
        if console.type in ("file", "dev") and not console.source_path:
            yield f"console[{index}]", f'A console of the type "{console.type}" needs a source_path.'
    for index, share in known_items(domain.filesystem):
        if not share.source.startswith("/"):
            yield f"filesystem[{index}].source", "It must be the absolute path of a folder on the host."
    for index, disk in known_items(domain.disk):
        yield from ((f"disk[{index}]{at}", detail) for at, detail in _disk_errors(disk))
    for index, item, _ in paired(domain.network_interface, domain.network_interface):
        # A network's id is seldom known in the first plan, and the rest should not wait for it.
        if sdk.known(rest := replace(item, network_id=item.network_id if sdk.known(item.network_id) else "?")):
            yield from ((f"network_interface[{index}]{at}", detail) for at, detail in _interface_errors(rest))
    for kind, name in (("disk", "source"), ("disk", "serial"), ("network_interface", "mac"), ("filesystem", "target")):
        seen = set()
        for index, block in known_items(getattr(domain, kind)):
            if (value := getattr(block, name)) and (key := value.lower() if name == "mac" else value) in seen:
                yield f"{kind}[{index}]", f"Another {kind} block has the {name} {value} too."
            elif value:
                seen.add(key)
    functions = [PciAddress.parse(item.sriov) for _, item in known_items(domain.network_interface) if item.sriov]
    if twice := [address for address in functions if domain.pci_addresses.count(address) > 1]:  # type: ignore[arg-type]
        yield "network_interface", f"{twice[0]} is given to the VM twice."


def _disk_errors(disk: DomainDisk) -> Errors:
    if sum(map(bool, (disk.volume_id, disk.file, disk.block_device, disk.url))) != 1:
        yield "", "A disk takes one of volume_id, file, block_device and url."
    if disk.url and not urls.is_valid(disk.url):
        yield ".url", "It must be an HTTP(S) or FTP(S) URL, with no user name or password."
    if disk.serial and not re.fullmatch(r"[\w.+ -]+", disk.serial, re.ASCII):
        yield ".serial", "A serial is made of letters, digits, spaces and signs out of _ . + and -."
    if disk.wwn and not re.fullmatch(r"(0x)?[0-9a-fA-F]{16}", disk.wwn):
        yield ".wwn", "A WWN has 16 hexadecimal digits."
    if disk.io == "native" and disk.cache not in ("none", "directsync"):
        yield ".io", 'io = "native" needs cache = "none" or "directsync".'
    if disk.scsi and (disk.queues or disk.iothread):
        yield "", "queues and iothread are for virtio disks. Remove them, or scsi."
    for name in (name for name in ("queues", *disk_settings.LIMITS) if not 0 <= (getattr(disk, name) or 0) < 10**15):
        yield f".{name}", f"{name} must be 0 or more, and have at most 15 digits."
    for unit in ("bytes", "iops"):
        total, read, write = (getattr(disk, f"{way}_{unit}_sec") for way in ("total", "read", "write"))
        if total and (read or write):
            yield f".total_{unit}_sec", "Limit either the total, or reading and writing."


def _interface_errors(item: Interface) -> Errors:
    if not item.link[0] or (item.sriov and item.link[0] != "sriov"):
        yield "", "An interface takes one of network_name, network_id and bridge, or macvtap, sriov or the like."
    if item.sriov and PciAddress.parse(item.sriov) is None:
        yield ".sriov", "It must be a PCI address, such as 0000:3b:02.0."
    if item.mac and not _MAC.fullmatch(item.mac):
        yield ".mac", "mac must be a unicast address, such as 52:54:00:12:34:56."
    if not 0 <= (item.vlan or 0) <= 4094:
        yield ".vlan", "A VLAN is from 1 to 4094."
    if item.hostname and item.is_on_network and not HOSTNAME.fullmatch(item.hostname):
        yield ".hostname", "A hostname starts with a letter, and goes on with letters, digits, dots and hyphens."
    for index, text in enumerate(item.addresses or () if item.is_on_network else ()):
        try:
            ip_address(text)
        except ValueError:
            yield f".addresses[{index}]", "It must be an IP address with no prefix length, such as 192.0.2.10."


def warn_of_unused(ctx: Context, domain: DomainSchema) -> None:
    """Warn of arguments that have no effect. dmacvicar's provider takes them, so they are no errors."""
    for index, item in known_items(domain.network_interface):
        rivals = [name for name in LINKS[2:] if getattr(item, name) and name != item.link[0]]
        for name in rivals:
            ctx.warn("Argument has no effect", f"{item.link[0]} overrules it.", at=f"network_interface[{index}].{name}")
    for index, disk in known_items(domain.disk):
        if disk.wwn and not disk.scsi:
            ctx.warn("Argument has no effect", "Only a disk with scsi = true has a WWN.", at=f"disk[{index}].wwn")
