"""What can be wrong with a domain's arguments, whatever the host."""

import re
from collections.abc import Iterator
from typing import Final

from madang import sdk
from madang._providers.libvirt.compute import planning as compute
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import known_items

_RANGES: Final = {
    "memory": (1, 1 << 32),
    "vcpu": (1, 65535),
    "shutdown_timeout": (0, 86400),
    "wait_timeout": (0, 86400),
}
_MAC: Final = re.compile(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", re.IGNORECASE)


def argument_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    """Each thing that is wrong, as the attribute and a sentence."""
    for name, (least, most) in _RANGES.items():
        if sdk.known(value := getattr(domain, name)) and not least <= value <= most:
            yield name, f"{name} must be from {least} to {most}."
    firmware = domain.firmware
    if sdk.known(firmware) and firmware not in (None, "bios", "efi", "uefi") and not firmware.startswith("/"):
        yield "firmware", 'firmware is "bios", "efi", or the path of a UEFI image on the host.'
    if sdk.known(os := domain.os) and os:
        twins = {"arch": os.arch, "machine": os.machine, "firmware": os.firmware, "boot_device": os.boot_devices}
        for name in (name for name, value in twins.items() if value and getattr(domain, name)):
            yield name, f"{name} is also given in os. Keep one of the two."
    if sdk.known(graphics := domain.graphics) and graphics and graphics.autoport == (graphics.port is not None):
        yield "graphics", "Give a port together with autoport = false, or neither."
    for index, console in known_items(domain.console):
        if index and console.target_type == "serial":
            yield f"console[{index}]", 'Only the first console can be serial. Set target_type = "virtio".'
    yield from _disk_errors(domain)
    yield from _interface_errors(domain)
    yield from compute.argument_errors(domain)


def _is_one(*values: str | None) -> bool:
    given = [value for value in values if value is not None]
    return len(given) == 1 and bool(given[0])


def _disk_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    seen = set()
    for index, disk in known_items(domain.disk):
        if not _is_one(disk.volume_id, disk.file, disk.block_device):
            yield f"disk[{index}]", "A disk takes one of volume_id, file and block_device."
        elif disk.source in seen:
            yield f"disk[{index}]", f"{disk.source} is attached twice."
        seen.add(disk.source)


def _interface_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    seen = set()
    for index, item in known_items(domain.network_interface):
        at = f"network_interface[{index}]"
        if not _is_one(item.network_name, item.network_id, item.bridge):
            yield at, "An interface takes one of network_name, network_id and bridge."
        if item.mac is not None:
            if not _MAC.fullmatch(item.mac) or item.mac.lower() in seen:
                yield f"{at}.mac", "mac must be a unicast address of its own, such as 52:54:00:12:34:56."
            seen.add(item.mac.lower())
        if item.wait_for_lease and item.bridge and domain.qemu_agent is False:
            yield at, "On a bridge only the guest can tell its address. To wait for it, set qemu_agent = true."
