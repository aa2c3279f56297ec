"""The mistakes in a container's arguments that can be told without the server."""

import re
from collections.abc import Iterator
from typing import Any, Final

from madang import sdk
from madang._base.durations import seconds_in
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.containers.arguments import LxcArguments, listed
from madang._providers.proxmox.containers.mounts import Mount
from madang._providers.proxmox.server_formats import KEYS_FORM, are_public_keys
from madang._providers.proxmox.validation import Problems, name_problems

_RANGES: Final = {
    "cores": (0, 8192),
    "cpulimit": (0, 8192),
    "cpuunits": (0, 500_000),
    "memory": (16, 1 << 40),
    "swap": (0, 1 << 40),
    "tty": (0, 6),
    "bwlimit": (0, 1 << 40),
    "slot": (0, 255),
    "id": (0, 31),
    "mtu": (64, 65535),
    "tag": (-1, 4094),
}
_CHOICES: Final = {
    "arch": "amd64 i386 arm64 armhf riscv32 riscv64",
    "cmode": "tty console shell",
    "hastate": "started stopped enabled disabled ignored",
    "ostype": "debian devuan ubuntu centos fedora opensuse archlinux alpine gentoo nixos unmanaged",
    "type": "veth",
}
_PATH: Final = r"(?!(.*/)?\.\.?(/|$))[^,\n]+"
# For each argument: its pattern, and what the error says that it must be.
_FORMATS: Final = {
    "size": (r"(?i)\d+(\.\d+)?[KMGT]?", 'a number of GiB, or have a unit as in "512M", "20G" or "1T"'),
    "storage": (rf"[A-Za-z][\w.-]*|/{_PATH}", "the name of a storage, or a path on the node"),
    "volume": (rf"[A-Za-z][\w.-]*:(?![\d.]+$){_PATH}|/{_PATH}", "a volume that exists, or a path on the node"),
    "mp": (_PATH, "a path with no comma and no .. in it"),
    "mount": (r"[\w; ]+", 'file systems, as in "nfs;cifs"'),
    "name": (r"[\w.-]+", 'an interface\'s name, such as "eth0"'),
    "bridge": (r"[\w.-]+", 'a bridge\'s name, such as "vmbr0"'),
    "hwaddr": (r"(?i)[\da-f][02468ace](:[\da-f]{2}){5}", 'a unicast MAC address, such as "02:00:00:00:00:01"'),
    "ip": (r"dhcp|manual|(\d{1,3}\.){3}\d{1,3}/\d\d?", '"dhcp", "manual", or like "192.0.2.5/24", with the /24'),
    "ip6": (r"(?i)dhcp|manual|auto|[\da-f:.]+/\d+", '"auto", "dhcp", "manual", or like "2001:db8::5/64"'),
    "gw": (r"(\d{1,3}\.){3}\d{1,3}", "an IPv4 address"),
    "gw6": (r"(?i)[\da-f.]*:[\da-f:.]+", "an IPv6 address"),
    "trunks": (r"\d+(;\d+)*", 'VLAN ids, as in "10;20"'),
    "nameserver": (r"(?i)[\s,;]*([\d.]+|[\da-f]*:[\w:.%-]+)([\s,;]+([\d.]+|[\da-f]*:[\w:.%-]+))*\s*", "IP addresses"),
    "searchdomain": (r"[A-Za-z\d\s,;.-]+", "DNS names"),
    "startup": (r"\s*(order=|up=|down=)?\d+(,\s*(order=|up=|down=)\d+)*\s*", 'like "order=1,up=30"'),
    "tags": (r"(?!(.*[\s,;])?[+.-])[\w\s,;+.-]*", "words of ASCII letters, digits and _ - + ."),
    "password": (r"(?s).{5,}", "at least 5 characters long"),
}


def validate(ct: LxcArguments, ctx: Context) -> None:
    for at, reason in _conflicts(ct):
        ctx.error("Invalid argument", f"{at} {reason}", at=at)


def _is_set(value: object) -> bool:
    return sdk.known(value) and bool(value)


def _conflicts(ct: LxcArguments) -> Problems:
    yield from (("hostname" if at == "name" else at, reason) for at, reason in name_problems(ct.hostname, ct.vmid))
    if _is_set(ct.ostemplate) and _is_set(ct.clone):
        yield "clone", "cannot be set together with ostemplate."
    if _is_set(ct.lock):
        yield "lock", "cannot be set: nothing could change or delete the container afterwards. Use protection."
    if _is_set(ct.template) and (_is_set(ct.start) or _is_set(ct.hastate)):
        yield "template", "cannot run, so it cannot have start or hastate."
    if _is_set(ct.hagroup) and sdk.known(ct.hastate) and not ct.hastate:
        yield "hagroup", "needs hastate."
    for name in ("features", "rootfs"):
        if len(listed(getattr(ct, name))) > 1:
            yield name, "may be given only once."
    for name in ("rootfs", "mountpoint") if _is_set(ct.ostemplate) else ():
        for index, it in listed(getattr(ct, name)):
            if sdk.known(it.storage, it.size, it.volume) and not (it.source or (it.storage and it.size)):
                yield f"{name}[{index}]", "needs storage and size, or volume."
    for name, key in (("mountpoint", "slot"), ("network", "name"), ("network", "id")):
        values = [it for _, block in listed(getattr(ct, name)) if sdk.known(it := getattr(block, key))]
        for value in {it for it in values if it is not None and values.count(it) > 1}:
            yield name, f"has two blocks with the {key} {value}."
    for name, text in vars(ct.timeouts).items() if _is_set(ct.timeouts) else ():
        if text and not seconds_in(text):
            yield f"timeouts.{name}", 'must be a duration, such as "20m".'


def refused_values(ct: LxcArguments, prior: LxcArguments | None) -> Iterator[sdk.Error]:
    """An error for each new value that the server would refuse. `validate` lets them pass, as Telmate's does."""
    old = {(name, value) for _, name, value in _values(prior)} if prior else set()
    for at, name, value in _values(ct):
        if (name, value) not in old and (form := required_form(name, value)):
            yield sdk.Error("Invalid argument", f"Proxmox would refuse it. {at} must be {form}.", at=at)
    if not prior and _is_set(ct.ostemplate) and listed(ct.mountpoint) and sdk.known(ct.rootfs) and not ct.rootfs:
        yield sdk.Error("Invalid argument", "With mount points, Proxmox needs a rootfs block too.", at="mountpoint")
    for name in ("rootfs", "mountpoint"):
        for index, mount in listed(getattr(ct, name)):
            if _is_set(mount.quota) and _is_set(ct.unprivileged):
                yield sdk.Error("Invalid argument", "quota needs a privileged container.", at=f"{name}[{index}].quota")
            if detail := volume_conflict(mount):
                yield sdk.Error("Invalid argument", detail, at=f"{name}[{index}].volume")


def volume_conflict(mount: Mount) -> str:
    """What is wrong if `volume` is not on `storage`. Otherwise empty."""
    is_volume = _is_set(mount.volume) and _is_set(mount.storage) and not mount.is_path
    if is_volume and not mount.volume.startswith(f"{mount.storage}:"):
        return "volume is on another storage. To move it, leave volume out."
    return ""


def required_form(name: str, value: Any) -> str:
    """What the argument would have to be. Empty if the value is fine."""
    if name in _RANGES and not isinstance(value, str) and (value or name == "memory"):
        least, most = _RANGES[name]
        return "" if least <= value <= most else f"at least {least}" if value < least else f"at most {most}"
    if name in _CHOICES and value and value not in _CHOICES[name].split():
        return f"one of {', '.join(_CHOICES[name].split())}"
    if name == "ssh_public_keys" and not are_public_keys(value):
        return KEYS_FORM
    if name in _FORMATS and value and not re.fullmatch(_FORMATS[name][0], value, re.ASCII):
        return _FORMATS[name][1]
    return ""


def _values(ct: LxcArguments) -> Iterator[tuple[str, str, Any]]:
    """The place, the name and the value of each text and number that is known."""
    holders: list[tuple[str, object]] = [("", ct)]
    for name in ("features", "network", "rootfs", "mountpoint"):
        holders += [(f"{name}[{index}].", block) for index, block in listed(getattr(ct, name))]
    for at, holder in holders:
        yield from ((at + name, name, it) for name, it in vars(holder).items() if isinstance(it, str | int | float))
