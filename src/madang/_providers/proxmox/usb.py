"""USB devices, in Telmate's flat and nested blocks."""

from typing import Any

from madang import sdk
from madang._providers.proxmox.blocks import blocks, numbered
from madang._providers.proxmox.properties import decode, join, parse

USB_SLOTS = 14


class UsbDevice(sdk.Object):
    """With none of the ids, it is a port that a SPICE client fills."""

    device_id: str = sdk.field(default="", description='VENDOR:PRODUCT, as in "1a86:7523".')
    port_id: str = sdk.field(default="", description='BUS-PORT, as in "1-2".')
    mapping_id: str = sdk.field(default="", description="The name of a resource mapping.")
    usb3: bool = False

    @property
    def address(self) -> str:
        return self.device_id or self.port_id

    def read_from(self, text: str) -> None:
        if self.render(text) != text:
            found = parse(text, "host")
            self.mapping_id, self.usb3 = found.get("mapping", ""), decode(found.get("usb3"), False)
            self._read_address(found.get("host", ""))

    def _read_address(self, address: str) -> None:
        self.device_id, self.port_id = (address if sign in address else "" for sign in ":-")

    def render(self, text: str) -> str:
        found = parse(text, "host")
        wanted = {"mapping": self.mapping_id} if self.mapping_id else {"host": self.address or "spice"}
        is_same = all(found.get(key, "").lower() == value.lower() for key, value in wanted.items())
        if is_same and decode(found.get("usb3"), False) == self.usb3:
            return text
        return join(wanted | ({"usb3": "1"} if self.usb3 else {}))


class Usb(UsbDevice):
    id: int | None = sdk.field(default=None, description="The N of usbN. By default, the block's position.")
    host: str = sdk.field(default="", description="The older name of both device_id and port_id.")

    @property
    def address(self) -> str:
        return self.host or super().address

    def _read_address(self, address: str) -> None:
        if self.host:
            self.host = address
        else:
            super()._read_address(address)


class UsbSlot(sdk.Object):
    device: list[UsbDevice] = blocks()
    port: list[UsbDevice] = blocks()
    mapping: list[UsbDevice] = blocks()
    spice: list[UsbDevice] = blocks()


Usbs: Any = numbered("Usbs", "usb", USB_SLOTS, UsbSlot)
