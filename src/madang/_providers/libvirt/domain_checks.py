"""What can be wrong with a domain's arguments, whatever the host."""

import re
from collections.abc import Iterator
from typing import Final

from madang import sdk
from madang._providers.libvirt.compute import planning as compute
from madang._providers.libvirt.devices import checks as devices
from madang._providers.libvirt.domain_schema import DomainSchema, same_machine

_RANGES: Final = {
    "memory": (1, 1 << 32),
    "vcpu": (1, 65535),
    "shutdown_timeout": (0, 86400),
    "wait_timeout": (0, 86400),
}


def argument_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    """Each thing that is wrong, as the attribute and a sentence."""
    for name, (least, most) in _RANGES.items():
        if sdk.known(value := getattr(domain, name)) and not least <= value <= most:
            yield name, f"{name} must be from {least} to {most}."
    firmware = domain.firmware
    if sdk.known(firmware) and firmware not in (None, "", "bios", "efi", "uefi") and not firmware.startswith("/"):
        yield "firmware", 'firmware is "bios", "efi", or the path of a UEFI image on the host.'
    if sdk.known(os := domain.os) and os:
        twins = {"arch": os.arch, "machine": os.machine, "firmware": os.firmware, "boot_device": os.boot_devices}
        for name in (name for name, value in twins.items() if value and getattr(domain, name) not in (None, "", [])):
            yield name, f"{name} is also given in os. Keep one of the two."
    if sdk.known(timeouts := domain.timeouts) and timeouts and timeouts.create and timeouts.seconds is None:
        yield "timeouts.create", 'It must be a duration, such as "90s" or "1h30m".'
    yield from _boot_errors(domain)
    yield from devices.argument_errors(domain)
    yield from compute.argument_errors(domain)


def _boot_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    for name in ("initrd", "cmdline"):
        if sdk.known(value := getattr(domain, name), domain.kernel) and value and any(value) and not domain.kernel:
            yield name, f"{name} needs a kernel. A guest that boots from its disk takes its own."
    if sdk.known(domain.fw_cfg_name) and not re.fullmatch(r"opt/[^,\s]{1,51}", domain.fw_cfg_name):
        yield "fw_cfg_name", 'It must be a name that starts with "opt/", such as "opt/org.flatcar-linux/config".'
    is_secure = sdk.known(domain.secure_boot, domain.firmware, domain.machine) and domain.secure_boot
    if is_secure and (domain.firmware == "bios" or same_machine(domain.machine or "q35", "pc")):
        yield "secure_boot", 'Secure Boot needs firmware = "efi", and on x86 the machine "q35".'
