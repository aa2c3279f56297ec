"""The arguments that are one setting each on the server, and when the server's spelling means the same."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import quote, unquote

from madang._providers.proxmox.properties import Properties, decode, encode, join, parse

IPCONFIGS: Final = tuple(f"ipconfig{index}" for index in range(16))
CLOUD_INIT: Final = (
    "ciuser",
    "cipassword",
    "ciupgrade",
    "cicustom",
    "nameserver",
    "searchdomain",
    "sshkeys",
    *IPCONFIGS,
)
MASK: Final = "**********"  # What the server shows of a password.


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def _itself(value: Any) -> Any:
    return value


def _text(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def _keys(text: str) -> str:
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def _hotplug(text: str) -> str:
    return ",".join(sorted(set(_words("network,disk,usb" if text == "1" else text.lower())))) or "0"


def _sorted_properties(bare: str = "") -> Callable[[str], str]:
    return lambda text: join(dict(sorted(parse(text, bare).items())))


@dataclass(frozen=True, slots=True)
class Option:
    """An argument that is one setting on the server."""

    key: str
    absent: Any  # what it means when the server leaves it out
    tidy: Callable[[Any], Any] = _itself  # the form that is sent, and compared
    part: str = ""  # its key in a setting of several parts, whose other parts are kept
    inherited: bool = False  # whether the template's value stays if none is given

    def satisfies(self, have: Any, want: Any) -> bool:
        """Whether the value `have` means what `want` asks for."""
        if self.inherited and not want:
            return True
        if self.key == "machine" and want in ("q35", "pc"):
            # The server pins the version for Windows guests.
            return bool(have == want or have.startswith("pc-q35-" if want == "q35" else "pc-i440fx-"))
        if self.key == "tags":
            return set(_words(have.lower())) == set(_words(want.lower()))
        return bool(self.tidy(have) == self.tidy(want))

    def read(self, config: Properties) -> Any:
        text = parse(config.get(self.key, ""), self.part).get(self.part) if self.part else config.get(self.key)
        if self.key == "agent":
            return int(decode(text, False))
        return decode(unquote(text) if text and self.key == "sshkeys" else text, self.absent)

    def write(self, value: Any, config: Properties) -> str | None:
        """The setting's text for a value. None removes the setting."""
        text = encode(self.tidy(value))
        if self.part:
            return join(parse(config.get(self.key, ""), self.part) | {self.part: text}, self.part)
        if not text or (not value and self.key in ("vcpus", "cpuunits", "cpulimit")):
            return None
        return quote(text, safe="") if self.key == "sshkeys" else text

    def is_met(self, value: Any, config: Properties) -> bool:
        """Whether the server's settings already have this value."""
        if self.key == "cipassword":
            return value == MASK or (not value and self.key not in config)
        # Without a key, the balloon device is on, but the guest has all its memory, and so it reads as 0.
        return self.satisfies(self.read(config), value) and (self.key != "balloon" or self.key in config)


OPTIONS: Final = {
    "name": Option("name", "", inherited=True),
    "description": Option("description", "", _text),
    "tags": Option("tags", "", lambda text: ";".join(dict.fromkeys(_words(text)))),
    "onboot": Option("onboot", False),
    "startup": Option("startup", "", _sorted_properties("order")),
    "protection": Option("protection", False),
    "agent": Option("agent", 0, part="enabled"),
    "qemu_os": Option("ostype", "other", inherited=True),
    "bios": Option("bios", "seabios"),
    "machine": Option("machine", "", inherited=True),
    "args": Option("args", "", inherited=True),
    "boot": Option("boot", "", str.strip, inherited=True),
    "bootdisk": Option("bootdisk", "", inherited=True),
    "cores": Option("cores", 1),
    "sockets": Option("sockets", 1),
    "vcpus": Option("vcpus", 0),
    "numa": Option("numa", False),
    "cpu_type": Option("cpu", "kvm64", lambda text: text or "host", part="cputype"),
    "memory": Option("memory", 512, part="current"),
    "balloon": Option("balloon", 0),
    "kvm": Option("kvm", True),
    "tablet": Option("tablet", True),
    "scsihw": Option("scsihw", "lsi"),
    "hotplug": Option("hotplug", "network,disk,usb", _hotplug),
    "ciuser": Option("ciuser", ""),
    "cipassword": Option("cipassword", ""),
    "ciupgrade": Option("ciupgrade", True),
    "cicustom": Option("cicustom", "", _sorted_properties()),
    "nameserver": Option("nameserver", "", lambda text: " ".join(_words(text))),
    "searchdomain": Option("searchdomain", "", lambda text: " ".join(_words(text))),
    "sshkeys": Option("sshkeys", "", _keys),
    **{name: Option(name, "", _sorted_properties("ip")) for name in IPCONFIGS},
}
CPU_OPTIONS: Final = {"limit": Option("cpulimit", 0.0), "units": Option("cpuunits", 0)}
