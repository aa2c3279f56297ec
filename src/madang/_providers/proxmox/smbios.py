"""The smbios block: what the firmware tells the guest about the machine."""

from base64 import b64decode, b64encode
from typing import Final

from madang import sdk
from madang._providers.proxmox.properties import decode, join, parse

SMBIOS_KEY: Final = "smbios1"
SMBIOS_TEXTS: Final = ("family", "manufacturer", "product", "serial", "sku", "version")


class Smbios(sdk.Object):
    uuid: str = sdk.computed(optional=True, same=lambda old, new: not new or old.lower() == new.lower())
    family: str = ""
    manufacturer: str = ""
    product: str = ""
    serial: str = ""
    sku: str = ""
    version: str = ""

    def read_from(self, text: str) -> None:
        found = parse(text)
        self.uuid, is_encoded = found.get("uuid", ""), decode(found.get("base64"), False)
        for name in SMBIOS_TEXTS:
            value = found.get(name, "")
            setattr(self, name, b64decode(value + "==").decode(errors="replace") if is_encoded else value)

    def render(self, text: str) -> str:
        found = Smbios()
        found.read_from(text)
        uuid = self.uuid or found.uuid
        texts = {name: getattr(self, name) for name in SMBIOS_TEXTS}
        if uuid.lower() == found.uuid.lower() and texts.items() <= vars(found).items():
            return text
        encoded = {name: b64encode(value.encode()).decode() for name, value in texts.items() if value}
        return join(({"uuid": uuid} if uuid else {}) | encoded | ({"base64": "1"} if encoded else {}))
