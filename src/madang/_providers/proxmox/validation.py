"""The mistakes in a VM's arguments that can be told without the server."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Final

from madang import sdk
from madang._base.durations import seconds_in
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import SHORT_DRIVES, SPELLINGS, VmArguments
from madang._providers.proxmox.blocks import inside
from madang._providers.proxmox.devices import MAC
from madang._providers.proxmox.drives import SLOT, FlatDisk, options_lacking_in
from madang._providers.proxmox.options import IPCONFIGS
from madang._providers.proxmox.properties import parse, size_in_bytes
from madang._providers.proxmox.usb import USB_SLOTS

_LABEL: Final = r"[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?"
_DNS_NAME: Final = re.compile(rf"{_LABEL}(\.{_LABEL})*")
_UUID: Final = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_PCI_ADDRESS: Final = r"([\da-f]{4,}:)?[\da-f]{2}:[\da-f]{2}(\.[\da-f])?"
_USB_ADDRESS: Final = re.compile(r"(0x)?[\da-f]{4}:(0x)?[\da-f]{4}|\d+-\d+(\.\d+)*|spice", re.IGNORECASE)
_REPEATABLE: Final = {
    "network": ("id", 32),
    "serial": ("id", 4),
    "pci": ("id", 16),
    "hostpci": ("id", 16),
    "usb": ("id", USB_SLOTS),
    "disk": ("slot", 0),
}
_EXCLUSIVE: Final = (
    ("clone", "clone_id"),
    ("target_node", "target_nodes"),
    ("disks", "disk"),
    ("pci", "pcis"),
    ("pci", "hostpci"),
    ("pcis", "hostpci"),
    ("usb", "usbs"),
    ("pxe", "clone"),
    ("pxe", "clone_id"),
    ("skip_ipv4", "skip_ipv6"),
)
_NO_COMMA: Final = "cannot hold a comma, which Proxmox takes for the start of another setting."
Problems = Iterator[tuple[str, str]]


def validate(vm: VmArguments, ctx: Context) -> None:
    for check in (_conflicts, _scalars, _high_availability, _pxe, _tuning, _repeats, _networks, _drives, _pci, _usb):
        for at, reason in check(vm):
            ctx.error("Invalid argument", f"{at} {reason}", at=at)
    for at, reason in _blocks(vm, ""):
        ctx.error("Invalid block", f"{at} {reason}", at=at)
    # As in Telmate's provider, so that one dynamic block can serve disks on any bus.
    for index, disk in enumerate(vm.disk if sdk.known(vm.disk) else ()):
        for name in _impossible(disk, disk.slot) if disk.type == "disk" else ():
            ctx.warn("Setting has no effect", f"{name} is not possible in {disk.slot}.", at=f"disk[{index}].{name}")


def name_problems(name: str | None, vmid: int | None) -> Problems:
    if sdk.known(name) and name and not _DNS_NAME.fullmatch(name):
        yield "name", "must be a DNS name: letters, digits, and hyphens or dots between them."
    if sdk.known(vmid) and vmid and not 100 <= vmid <= 999_999_999:
        yield "vmid", "must be from 100 to 999999999, or 0 for the next free one."


def _is_set(value: object) -> bool:
    return value is not sdk.UNKNOWN and bool(value)


def _conflicts(vm: VmArguments) -> Problems:
    pairs = [pair for pair in _EXCLUSIVE if all(_is_set(getattr(vm, name)) for name in pair)]
    for name, (spelling, _) in SPELLINGS.items():
        other = spelling.partition(".")[0]
        if all(
            value is not sdk.UNKNOWN and value not in (None, []) for value in (getattr(vm, name), getattr(vm, other))
        ):
            pairs.append((name, other))
    yield from ((first, f"and {second} cannot both be set.") for first, second in pairs)
    if sdk.known(vm.target_node, vm.target_nodes) and not (vm.target_node or vm.target_nodes):
        yield "target_node", "or target_nodes must be set."


def _scalars(vm: VmArguments) -> Problems:
    yield from name_problems(vm.name, vm.vmid)
    if sdk.known(vm.agent) and vm.agent not in (0, 1):
        yield "agent", "must be 0 or 1."
    for name, least in (("cores", 1), ("sockets", 1), ("memory", 16), ("balloon", 0), ("agent_timeout", 1)):
        if sdk.known(value := getattr(vm, name)) and value is not None and value < least:
            yield name, f"must be at least {least}."
    if sdk.known(vm.memory, vm.balloon) and vm.balloon > vm.memory:
        yield "balloon", "cannot be more than memory."
    for name in IPCONFIGS:
        if (
            _is_set(text := getattr(vm, name))
            and text != "dhcp"
            and not parse(text).keys() <= {"ip", "gw", "ip6", "gw6"}
        ):
            yield name, 'must be like "ip=192.0.2.5/24,gw=192.0.2.1" or "ip=dhcp". Its keys are ip, gw, ip6 and gw6.'
    for name, text in vars(vm.timeouts).items() if vm.timeouts is not sdk.UNKNOWN and vm.timeouts else ():
        if _is_set(text) and not seconds_in(text):
            yield f"timeouts.{name}", 'must be a duration such as "20m".'


def _high_availability(vm: VmArguments) -> Problems:
    if not sdk.known(vm.hastate, vm.vm_state, vm.power_state):
        return
    if _is_set(vm.hagroup) and not vm.hastate:
        yield "hagroup", "needs hastate."
    contrary = {
        "running": ("stopped", "disabled"),
        "started": ("stopped", "disabled"),
        "stopped": ("started", "enabled"),
    }
    if vm.hastate in contrary.get(power := vm.vm_state or vm.power_state, ()):
        yield "hastate", f'is "{vm.hastate}", so HA would not leave the VM {power}. Make the two agree.'


def _pxe(vm: VmArguments) -> Problems:
    if _is_set(vm.pxe) and vm.network is not sdk.UNKNOWN and not vm.network:
        yield "pxe", "needs a network block."
    if _is_set(vm.pxe) and _is_set(vm.boot) and "n" not in vm.boot:
        yield "pxe", 'needs a card in boot, as in "order=scsi0;net0".'


def _tuning(vm: VmArguments) -> Problems:
    for cpu in vm.cpu if sdk.known(vm.cpu) else ():
        if cpu.affinity and not re.fullmatch(r"\d+(-\d+)?(, *\d+(-\d+)?)*", cpu.affinity):
            yield "cpu[0].affinity", 'must be cores of the node, as in "0-3,8".'
    for smbios in vm.smbios if sdk.known(vm.smbios) else ():
        if smbios.uuid and not _UUID.fullmatch(smbios.uuid):
            yield "smbios[0].uuid", "must be a UUID."
        elif len(smbios.render(f"uuid={'0' * 36}")) > 512:
            yield "smbios", "is too long: Proxmox takes 512 characters for all of it, in Base64."


def _blocks(holder: object, at: str) -> Problems:
    for name, items in vars(holder).items():
        if at and isinstance(items, str) and "," in items and name != "affinity" and not at.startswith("smbios"):
            yield at + name, _NO_COMMA
        if isinstance(items, list):
            if len(items) > 1 and (at or name not in _REPEATABLE):
                yield at + name, "may be given only once."
            for index, item in enumerate(filter(is_dataclass, items)):
                yield from _blocks(item, f"{at}{name}[{index}].")


def _repeats(vm: VmArguments) -> Problems:
    for name, (key, limit) in _REPEATABLE.items():
        if sdk.known(items := getattr(vm, name)):
            keys = [
                index if getattr(item, key, None) is None else getattr(item, key) for index, item in enumerate(items)
            ]
            yield from ((name, f"has the {key} {it} twice.") for it, count in Counter(keys).items() if count > 1)
            if limit and not all(0 <= it < limit for it in keys):
                yield name, f"takes an id from 0 to {limit - 1}."


def _networks(vm: VmArguments) -> Problems:
    for index, card in enumerate(vm.network if sdk.known(vm.network) else ()):
        if card.macaddr and not MAC.fullmatch(card.macaddr):
            yield f"network[{index}].macaddr", "must be six pairs of hexadecimal digits, as in BC:24:11:00:00:01."
        if not -1 <= card.tag <= 4094:
            yield f"network[{index}].tag", "must be from 1 to 4094, or -1 for none."


def _drives(vm: VmArguments) -> Problems:
    if not vm.has_known_drives():
        return
    for name, slot in inside(bus for _, bus in inside(vm.disks)):
        if sum(map(bool, vars(slot).values())) > 1:
            yield "disks", f"has more than one of disk, cloudinit, cdrom, passthrough and ignore in {name}."
    drives = vm.drives()
    for name, slot in SHORT_DRIVES.items():
        if (text := getattr(vm, name)) and drives[slot].at != name:
            yield name, f"takes the slot {slot}, which a block has too."
        elif "," in text:
            yield name, _NO_COMMA
    if sum(drive.kind == "cloudinit" for drive in drives.values()) > 1:
        yield "disks" if vm.disks else "disk", "has more than one cloud-init drive."
    for slot, drive in drives.items():
        block, at = drive.block, drive.at
        if drive.kind not in ("efi", "tpm") and not SLOT.fullmatch(slot):
            yield f"{at}.slot", "must be one of ide0 to 3, sata0 to 5, scsi0 to 30 and virtio0 to 15."
        if drive.kind in ("cloudinit", "cdrom") and slot.startswith("virtio"):
            yield at, "is a CD drive, which needs an ide, sata or scsi slot."
        # STORAGE:NUMBER would make a new disk.
        if drive.kind == "passthrough" and not re.fullmatch(r"/.+|[\w.-]+:(?![\d.]+$).+", drive.file):
            yield at, 'needs a path such as "/dev/disk/by-id/ID", or a volume, as its file or disk_file.'
        if drive.kind in ("disk", "cloudinit", "efi", "tpm") and not block.storage:
            yield f"{at}.storage", "must be set."
        if drive.kind == "disk" and block.size is not None and not size_in_bytes(block.size):
            yield f"{at}.size", 'must be a number of GiB, or have a unit as in "512M", "20G" or "1T".'
        if drive.kind in ("disk", "passthrough") and not isinstance(block, FlatDisk):
            yield from ((f"{at}.{name}", f"is not possible in {slot}.") for name in _impossible(block, slot))


def _impossible(block: object, slot: str) -> list[str]:
    return [name for name in options_lacking_in(slot) if getattr(block, name)]


def _pci(vm: VmArguments) -> Problems:
    if not sdk.known(vm.pci, vm.pcis, vm.hostpci):
        return
    at = "pci" if vm.pci else "pcis" if vm.pcis else "hostpci"
    yield from ((at, f"has both mapping and raw in {name}.") for name, it in inside(vm.pcis) if it.mapping and it.raw)
    for key, device in vm.pci_devices().items():
        if bool(device.mapping_id) == bool(device.raw_id):
            yield at, f"needs either a mapping_id or a raw_id for {key}."
        if device.raw_id and not re.fullmatch(f"{_PCI_ADDRESS}(;{_PCI_ADDRESS})*", device.raw_id):
            yield at, f'needs an address in lower case for {key}, as in "0000:0a:00" or "0000:0a:00.1".'
        if device.pcie and _is_set(vm.machine) and "q35" not in vm.machine:
            yield at, f'has pcie for {key}, which needs machine = "q35".'


def _usb(vm: VmArguments) -> Problems:
    if not sdk.known(vm.usb, vm.usbs):
        return
    at = "usb" if vm.usb else "usbs"
    for name, slot in inside(vm.usbs):
        if len(kinds := inside([slot])) > 1:
            yield at, f"has more than one of device, port, mapping and spice in {name}."
        yield from ((at, f"needs {kind}_id in {name}.") for kind, it in kinds if not getattr(it, f"{kind}_id", True))
    for key, device in vm.usb_devices().items():
        if sum(bool(getattr(device, name, "")) for name in ("host", "device_id", "port_id", "mapping_id")) > 1:
            yield at, f"has more than one of host, device_id, port_id and mapping_id for {key}."
        elif device.address and not _USB_ADDRESS.fullmatch(device.address):
            yield at, f'needs a device such as "1a86:7523", or a port such as "1-2", for {key}.'
