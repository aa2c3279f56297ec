"""The DHCP service of a network, and its reservations."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface
from typing import Self
from xml.etree.ElementTree import Element

import libvirt

from madang._providers.libvirt.devices.arguments import Interface
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Handle, xml_of
from madang._providers.libvirt.xml_elements import element, text_of


@dataclass(frozen=True, slots=True)
class Entry:
    """A reservation. One for IPv6 cannot have a MAC, and goes by its name."""

    ip: IPv4Address | IPv6Address
    mac: str | None
    name: str | None

    @classmethod
    def of(cls, node: Element) -> Self:
        return cls(ip_address(node.attrib["ip"]), node.get("mac", "").lower() or None, node.get("name"))

    def is_for(self, domain: DomainSchema, item: Interface) -> bool:
        if not item.is_on_network:
            return False
        if self.mac:
            return self.mac == item.mac.lower()
        addresses = item.addresses if item.static or domain.is_new_to_state else None
        return self.name in (item.hostname, domain.name) and self.ip in map(ip_address, addresses or ())


class Dhcp:
    """The DHCP service of one network."""

    def __init__(self, network: Handle) -> None:
        self.network, self.name = network, network.name()
        self.subnets = xml_of(network).findall("ip")
        self.entries = [Entry.of(node) for subnet in self.subnets for node in subnet.iterfind("dhcp/host[@ip]")]

    def subnet_of(self, address: IPv4Address | IPv6Address) -> Element | None:
        for node in self.subnets:
            size = node.get("prefix") or node.get("netmask") or (64 if node.get("family") == "ipv6" else 24)
            if address in ip_interface(f"{node.get('address')}/{size}").network:
                return node
        return None

    def serves(self, address: IPv4Address | IPv6Address) -> bool:
        return (subnet := self.subnet_of(address)) is not None and subnet.find("dhcp") is not None

    def outside(self, addresses: Collection[IPv4Address | IPv6Address]) -> list[IPv4Address | IPv6Address]:
        """Those that are in none of its subnets. A network with no DHCP reserves nothing, and so takes any."""
        has_dhcp = any(subnet.find("dhcp") is not None for subnet in self.subnets)
        return [ip for ip in addresses if has_dhcp and self.subnet_of(ip) is None]

    def entries_of(self, domain: DomainSchema, item: Interface) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_for(domain, item)]

    def free_address(self, mac: str, promised: Collection[Entry] = ()) -> IPv4Address | IPv6Address | None:
        """The IPv4 address that this MAC has on lease, or else one that nothing has. None if there is none."""
        leases = self.network.DHCPLeases() if self.network.isActive() else []
        holders = {ip_address(lease["ipaddr"]): (lease["mac"] or "").lower() for lease in leases}
        reserved = {entry.ip for entry in (*self.entries, *promised)}
        own = [ip for ip, holder in holders.items() if holder == mac and ip.version == 4 and ip not in reserved]
        return next(iter(own), None) or next(
            (ip for ip in self._range() if ip not in holders and ip not in reserved), None
        )

    def _range(self) -> Iterator[IPv4Address]:
        # From the top, since people choose low addresses themselves.
        for node in (node for ip in self.subnets if ip.get("family") != "ipv6" for node in ip.iterfind("dhcp/range")):
            first, last = (int(IPv4Address(node.attrib[name])) for name in ("start", "end"))
            yield from map(IPv4Address, range(last, first - 1, -1))

    def add(self, entry: Entry) -> None:
        self._update(libvirt.VIR_NETWORK_UPDATE_COMMAND_ADD_LAST, entry)

    def remove(self, entry: Entry) -> None:
        self._update(libvirt.VIR_NETWORK_UPDATE_COMMAND_DELETE, entry)

    def _update(self, command: int, entry: Entry) -> None:
        subnet = self.subnet_of(entry.ip)
        place = -1 if subnet is None else self.subnets.index(subnet)
        flags = libvirt.VIR_NETWORK_UPDATE_AFFECT_CONFIG if self.network.isPersistent() else 0
        flags |= libvirt.VIR_NETWORK_UPDATE_AFFECT_LIVE if self.network.isActive() else 0
        text = text_of(element("host", mac=entry.mac, name=entry.name, ip=str(entry.ip)))
        self.network.update(command, libvirt.VIR_NETWORK_SECTION_IP_DHCP_HOST, place, text, flags)
