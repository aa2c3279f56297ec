"""What tells one host from another. No single mark does.

A host's UUID comes from its firmware. Without one, as in a container or a user's session, libvirtd makes up a new one
whenever it starts. Hosts that are cloned from one image may share a name and a UUID, and one host has many URIs.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit
from xml.etree.ElementTree import fromstring

import libvirt

from madang import sdk


class HostIdentity(sdk.Object):
    name: str
    uuid: str
    uuid_from_firmware: bool
    uri: str = sdk.field(description="Without the parts that do not say where it leads.")

    @classmethod
    def of(cls, api: Any, uri: str) -> "HostIdentity":
        if api.getType() == "TEST":  # It is the same simulated host on every machine.
            return cls(name="test", uuid="test", uuid_from_firmware=False, uri="test:///")
        uuid, in_firmware = fromstring(api.getCapabilities()).findtext("host/uuid", ""), ""
        with suppress(libvirt.libvirtError):  # It takes root and dmidecode.
            in_firmware = fromstring(api.getSysinfo()).findtext("system/entry[@name='uuid']", "")
        is_lasting = uuid == in_firmware.lower()
        return cls(name=api.getHostname(), uuid=uuid, uuid_from_firmware=is_lasting, uri=destination_of(uri))

    def is_surely(self, other: "HostIdentity") -> bool:
        """Whether name, UUID and URI all agree."""
        return self._differences(other) == 0

    def may_be(self, other: "HostIdentity") -> bool:
        """Whether it can be the same host: at most its name, its URI, or a UUID that was made up anew differs."""
        is_other_machine = self.uuid != other.uuid and self.uuid_from_firmware and other.uuid_from_firmware
        return self._differences(other) <= 1 and not is_other_machine

    def _differences(self, other: "HostIdentity") -> int:
        return (self.name != other.name) + (self.uuid != other.uuid) + (self.uri != other.uri)

    def __str__(self) -> str:
        return f'"{self.name}" at {self.uri}, with the UUID {self.uuid}'


def destination_of(uri: str) -> str:
    """Drops the transport, the login and all options but the socket. Each user has a session of their own."""
    parts = urlsplit(uri)
    login, _, address = parts.netloc.rpartition("@")
    user = f"{login.partition(':')[0]}@" if login and parts.path == "/session" else ""
    socket = "".join(f"?socket={path}" for path in parse_qs(parts.query).get("socket", ())[:1])
    return f"{parts.scheme.partition('+')[0]}://{user}{address.lower()}{parts.path}{socket}"
