"""Network cards, serial ports, the display and PCI and random devices: each block, and its setting on the server."""

import re
from typing import Any, Final, Literal

from madang import sdk
from madang._providers.proxmox.blocks import blocks, numbered
from madang._providers.proxmox.properties import Properties, Table, join, merged, parse, read_into

MAC: Final = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", re.IGNORECASE)
_NIC: Final[Table] = {
    "bridge": ("bridge", "nat"),
    "firewall": ("firewall", False),
    "link_down": ("link_down", False),
    "mtu": ("mtu", 0),
    "queues": ("queues", 0),
    "rate": ("rate", 0.0),
}
_VGA: Final[Table] = {"type": ("type", "std"), "memory": ("memory", 0)}
_STARTUP: Final[Table] = {"order": ("order", -1), "startup_delay": ("up", -1), "shutdown_timeout": ("down", -1)}
_PCI: Final[Table] = {
    "mapping_id": ("mapping", ""),
    "raw_id": ("host", ""),
    "pcie": ("pcie", False),
    "primary_gpu": ("x-vga", False),
    "rombar": ("rombar", True),
    "mdev": ("mdev", ""),
}
_RNG: Final[Table] = {"limit": ("max_bytes", 1024), "period": ("period", 0)}
_PCI_IDS: Final = ("vendor_id", "device_id", "sub_vendor_id", "sub_device_id")


def _mac(text: str) -> str:
    return text.upper().replace("-", ":")


def _hex(text: str) -> str:
    return text and "0x" + text.lower().removeprefix("0x")


def _parse_nic(text: str) -> Properties:
    """Parse a netN setting. The server writes the model and the address as one pair: virtio=BC:24:11:00:00:01."""
    found = parse(text, "model")
    for key, value in list(found.items()):
        if key != "macaddr" and MAC.fullmatch(value):
            found["model"], found["macaddr"] = key, found.pop(key)
    return found


class NetworkCard(sdk.Object):
    id: int = sdk.computed(optional=True, description="The N of netN. By default, the block's position.")
    model: str
    bridge: str = "nat"
    macaddr: str = sdk.computed(optional=True, same=lambda old, new: not new or _mac(old) == _mac(new))
    tag: int = sdk.field(default=0, same=lambda old, new: max(old, 0) == max(new, 0), description="-1 or 0: no VLAN.")
    firewall: bool = False
    link_down: bool = False
    mtu: int = 0
    queues: int = 0
    rate: float = 0.0

    def read_from(self, text: str) -> None:
        found = _parse_nic(text)
        read_into(self, _NIC, found)
        self.model, self.macaddr, self.tag = found.get("model", ""), found.get("macaddr", ""), int(found.get("tag", 0))

    def render(self, text: str) -> str:
        found = _parse_nic(text)
        wanted = merged(self, _NIC, found) | {"model": self.model, "tag": str(self.tag)}
        if self.tag <= 0:
            del wanted["tag"]
        if self.macaddr and _mac(self.macaddr) != _mac(found.get("macaddr", "")):
            wanted["macaddr"] = _mac(self.macaddr)
        if wanted == found:
            return text
        if "macaddr" in wanted:
            wanted["model"] += "=" + wanted.pop("macaddr")
        return join(wanted, "model")


class Serial(sdk.Object):
    id: int
    type: str = "socket"

    def read_from(self, text: str) -> None:
        self.type = text

    def render(self, text: str) -> str:
        return self.type


class Vga(sdk.Object):
    type: str = "std"
    memory: int = 0

    def read_from(self, text: str) -> None:
        read_into(self, _VGA, parse(text, "type"))

    def render(self, text: str) -> str:
        found = parse(text, "type")
        wanted = merged(self, _VGA, found) | {"type": self.type}
        return text if wanted == found else join(wanted, "type")


def _pci_id() -> Any:
    return sdk.field(default="", same=lambda old, new: _hex(old) == _hex(new))


class PciDevice(sdk.Object):
    mapping_id: str = sdk.field(default="", description="The name of a resource mapping.")
    raw_id: str = sdk.field(default="", description='Its address, as in "0000:01:00". Only root@pam may set one.')
    pcie: bool = False
    primary_gpu: bool = False
    rombar: bool = True
    mdev: str = ""
    vendor_id: str = _pci_id()
    device_id: str = _pci_id()
    sub_vendor_id: str = _pci_id()
    sub_device_id: str = _pci_id()

    def read_from(self, text: str) -> None:
        read_into(self, {**_PCI, **{name: (name.replace("_", "-"), "") for name in _PCI_IDS}}, parse(text, "host"))

    def render(self, text: str) -> str:
        found = parse(text, "host")
        wanted = merged(self, _PCI, found) | {name.replace("_", "-"): _hex(getattr(self, name)) for name in _PCI_IDS}
        wanted = {key: value for key, value in wanted.items() if value}
        return text if wanted == found else join(wanted, "host")


class Pci(PciDevice):
    id: int


class HostPci(sdk.Object):
    """The block of Telmate's early releases. Its position is its slot."""

    host: str
    rombar: int = 1
    pcie: int = 0

    def as_device(self) -> PciDevice:
        return PciDevice(raw_id=self.host, rombar=bool(self.rombar), pcie=bool(self.pcie))

    def read_from(self, text: str) -> None:
        (found := PciDevice()).read_from(text)
        self.host, self.rombar, self.pcie = found.raw_id, int(found.rombar), int(found.pcie)

    def render(self, text: str) -> str:
        found = parse(text, "host")
        wanted = merged(
            self.as_device(), {name: _PCI[name] for name in ("mapping_id", "raw_id", "rombar", "pcie")}, found
        )
        return text if wanted == found else join(wanted, "host")


class PciSlot(sdk.Object):
    mapping: list[PciDevice] = blocks()
    raw: list[PciDevice] = blocks()


Pcis: Any = numbered("Pcis", "pci", 16, PciSlot)


class Rng(sdk.Object):
    source: Literal["/dev/urandom", "/dev/random", "/dev/hwrng"] = "/dev/urandom"
    limit: int = sdk.field(default=1024, description="The bytes that the guest may read in a period. 0: any number.")
    period: int = sdk.field(default=0, description="In milliseconds. 0: the server's default.")

    def read_from(self, text: str) -> None:
        read_into(self, {**_RNG, "source": ("source", "/dev/urandom")}, parse(text, "source"))

    def render(self, text: str) -> str:
        found = parse(text, "source")
        wanted = merged(self, _RNG, found) | {"source": self.source}
        return text if wanted == found else join(wanted, "source")


class StartupShutdown(sdk.Object):
    order: int = -1
    startup_delay: int = -1
    shutdown_timeout: int = -1

    @property
    def text(self) -> str:
        return join(merged(self, _STARTUP, {}))

    @text.setter
    def text(self, text: str) -> None:
        read_into(self, _STARTUP, parse(text, "order"))
