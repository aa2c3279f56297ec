"""Values that the server's schema refuses. They fail the plan, before a replacement has deleted anything.

`validate` lets them pass, as Telmate's does. What a VM has already is never checked, as the server took it.
"""

import re
from collections.abc import Iterator
from typing import Final

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.options import IPCONFIGS

_SLOT: Final = r"(ide|sata|scsi|virtio)\d+"
_ORDER: Final = rf"order=(({_SLOT}|(net|usb|hostpci)\d+)[; ]*)+"
_IP: Final = r"ip=(dhcp|manual|[\d.]+/\d+)|ip6=(dhcp|manual|auto|[\da-fA-F:.]+/\d+)|gw=[\d.]+|gw6=[\da-fA-F:.]+"
_MACHINE: Final = r"(type=)?(pc|q35|virt|(pc|virt)-[\w.+-]+)(,.+)?"
_SYSTEMS: Final = "l26|l24|win11|win10|win8|win7|wvista|w2k8|w2k3|w2k|wxp|solaris|other"
_MODELS: Final = (
    "virtio|e1000|e1000e|rtl8139|vmxnet3|pcnet|ne2k_pci|ne2k_isa|i82551|i82557b|i82559er|"
    "e1000-82540em|e1000-82544gc|e1000-82545em"
)
_DISPLAYS: Final = "std|cirrus|vmware|virtio|virtio-gl|qxl|qxl2|qxl3|qxl4|serial0|serial1|serial2|serial3|none"
_PUBLIC_KEY: Final = re.compile(r"\s*(#.*)?|\s*([ -~]*\s)?(ssh|ecdsa|sk)-\S+\s+AAAA[\w+/]+=*(\s.*)?")
KEYS_FORM: Final = "OpenSSH public keys, one on each line, with no byte order mark"


def are_public_keys(text: str) -> bool:
    return all(map(_PUBLIC_KEY.fullmatch, text.splitlines()))


def _one_of(choices: str) -> tuple[str, str]:
    return choices, f"one of {choices.replace('|', ', ')}"


# For each argument, or argument of a block: its pattern, and what the error says that it must be.
_FORMATS: Final = {
    "qemu_os": _one_of(_SYSTEMS),
    "machine": (_MACHINE, 'a machine type, such as "q35" or "pc"'),
    "boot": (rf"((legacy=)?[acdn]{{1,4}}|{_ORDER})(,(legacy=[acdn]{{1,4}}|{_ORDER}))?", 'like "order=scsi0;net0"'),
    "bootdisk": (_SLOT, 'a slot, such as "scsi0"'),
    "hotplug": (r"(?i)[01]|((network|disk|usb|cpu|memory|cloudinit)([\s,;]+|$))+", 'like "network,disk,usb", or "0"'),
    "tags": (r"[\s,;]*(\w[\w+.-]*([\s,;]+|$))*", "words of ASCII letters, digits and _ - + ."),
    "cicustom": (r"((meta|network|user|vendor)=[\w.-]+:[^,]+(,\s*|$))+", 'like "user=local:snippets/a.yml"'),
    **dict.fromkeys(IPCONFIGS, (rf"dhcp|(({_IP})\s*(,\s*|$))+", 'like "ip=192.0.2.5/24,gw=192.0.2.1", with the /24')),
    "network.model": _one_of(_MODELS),
    "vga.type": _one_of(_DISPLAYS),
    "serial.type": ("socket|/dev/.+", '"socket", or a port of the node'),
    "drive.cache": _one_of("none|writethrough|writeback|unsafe|directsync"),
    "drive.asyncio": _one_of("native|threads|io_uring"),
    "drive.wwn": (r"0x[\da-fA-F]{16}", '"0x" and 16 hexadecimal digits'),
    "drive.serial": (r"[-%\w.!~*'()]{1,60}", "at most 60 letters, digits and _ - ."),
    "drive.import_from": (r"[\w.-]+:(?!iso/|vztmpl/)[^,]+|/[^,]+", 'like "local:import/NAME.qcow2"'),
    "drive.iso": (r"none|[\w.-]+:.+|/.+", 'like "local:iso/NAME.iso"'),
}


def refused_values(vm: VmArguments, prior: VmArguments | None) -> Iterator[sdk.Error]:
    """An error for each new value that the server would refuse."""
    old = {(kind, value) for kind, _, value in _values(prior)} if prior else set()
    for kind, at, value in _values(vm):
        pattern, form = _FORMATS[kind]
        if (kind, value) not in old and not re.fullmatch(pattern, value.strip(), re.ASCII):
            yield sdk.Error("Invalid argument", f"Proxmox would refuse it. {at} must be {form}.", at=at)
    if sdk.known(vm.sshkeys) and not (prior and prior.sshkeys == vm.sshkeys) and not are_public_keys(vm.sshkeys):
        yield sdk.Error("Invalid argument", f"Proxmox would refuse it. sshkeys must be {KEYS_FORM}.", at="sshkeys")


def _values(vm: VmArguments) -> Iterator[tuple[str, str, str]]:
    """The kind, the place and the value of each of those arguments that is set and known."""
    holders: list[tuple[str, str, object]] = [("", "", vm), ("drive.", "", vm)]
    for name in ("network", "vga", "serial"):
        items = getattr(vm, name)
        holders += [(f"{name}.", f"{name}[{n}].", it) for n, it in enumerate(() if items is sdk.UNKNOWN else items)]
    if copy := vm.with_open_drives():
        holders += [("drive.", f"{it.at}.", it.block) for it in copy.drives().values() if "[" in it.at]
    for prefix, at, holder in holders:
        for name, value in () if holder is sdk.UNKNOWN else vars(holder).items():
            if prefix + name in _FORMATS and isinstance(value, str) and value.strip():
                yield prefix + name, at + name, value
