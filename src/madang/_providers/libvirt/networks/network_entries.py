"""A network's DNS records, forwarders, routes and dnsmasq options. Those that no block names are left alone."""

from collections.abc import Iterable, Iterator
from ipaddress import ip_address, ip_interface
from typing import ClassVar, Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.host import Handle
from madang._providers.libvirt.xml_elements import child, element, text_of

_DNSMASQ: Final = "{http://libvirt.org/schemas/network/dnsmasq/1.0}"


class Entry(sdk.Object):
    """A block that stands for one element of a network's XML."""

    _PARENT: ClassVar[str | None] = "dns"

    def node(self) -> Element:
        """Its element. Raises ValueError if an address is none."""
        raise NotImplementedError

    def _places(self, root: Element) -> Iterator[tuple[Element, Element]]:
        """Its elements in a definition, each after its parent."""
        wanted = self.node()
        for parent in root.findall(self._PARENT or "."):
            yield from ((parent, node) for node in parent.findall(wanted.tag) if _facts(node) == _facts(wanted))

    def is_in(self, root: Element) -> bool:
        return any(True for _ in self._places(root))

    def add_to(self, root: Element) -> None:
        (child(root, self._PARENT) if self._PARENT else root).append(self.node())

    def remove_from(self, root: Element) -> None:
        for parent, node in list(self._places(root)):
            parent.remove(node)
            if parent.tag in ("host", f"{_DNSMASQ}options") and not len(parent):
                next(above for above in root.iter() if parent in above).remove(parent)


def _facts(node: Element) -> dict[str, str]:
    """The attributes that tell an entry from others. libvirt leaves out a 0, and may add a family."""
    return {name: value for name, value in node.attrib.items() if name != "family" and value not in ("", "0")}


class Forwarder(Entry):
    """Takes an address, a domain, or both."""

    address: str | None = None
    domain: str | None = None

    def node(self) -> Element:
        address = str(ip_address(self.address)) if self.address else None
        return element("forwarder", addr=address, domain=self.domain or None)


class SrvRecord(Entry):
    service: str
    protocol: str
    domain: str | None = None
    target: str | None = None
    port: int | None = None
    weight: int | None = None
    priority: int | None = None

    def node(self) -> Element:
        return element("srv", **{name: value or None for name, value in vars(self).items()})


class HostRecord(Entry):
    ip: str
    hostname: str

    def node(self) -> Element:
        return element("host", element("hostname", self.hostname), ip=str(ip_address(self.ip)))

    def _records(self, root: Element) -> list[Element]:
        return root.findall(f"dns/host[@ip='{ip_address(self.ip)}']")

    def _places(self, root: Element) -> Iterator[tuple[Element, Element]]:
        return ((record, name) for record in self._records(root) for name in record if name.text == self.hostname)

    def add_to(self, root: Element) -> None:
        if records := self._records(root):
            records[0].extend(self.node())
        else:
            super().add_to(root)


class Route(Entry):
    _PARENT = None

    cidr: str
    gateway: str

    def node(self) -> Element:
        subnet, gateway = ip_interface(self.cidr).network, str(ip_address(self.gateway))
        family, address = f"ipv{subnet.version}", str(subnet.network_address)
        return element("route", family=family, address=address, prefix=subnet.prefixlen, gateway=gateway)


class DnsmasqOption(Entry):
    _PARENT = f"{_DNSMASQ}options"

    option_name: str
    option_value: str | None = None

    def node(self) -> Element:
        return element(f"{_DNSMASQ}option", value="=".join(filter(None, (self.option_name, self.option_value))))


def rewrite(root: Element, old: Iterable[Entry], new: list[Entry]) -> bool:
    """Replace the `old` entries of a definition with the `new` ones, and say whether that changed it."""
    staying, before = {text_of(item.node()) for item in new}, text_of(root)
    for item in old:
        if text_of(item.node()) not in staying:
            item.remove_from(root)
    for item in new:
        if not item.is_in(root):
            item.add_to(root)
    return text_of(root) != before


def update_host_records(network: Handle, before: Element, after: Element) -> None:
    """Give a network the host records of `after`, with no restart. libvirt changes all names of an address at once."""
    old, new = ({node.attrib["ip"]: node for node in root.iterfind("dns/host")} for root in (before, after))
    flags = libvirt.VIR_NETWORK_UPDATE_AFFECT_CONFIG | libvirt.VIR_NETWORK_UPDATE_AFFECT_LIVE * network.isActive()

    def send(command: int, node: Element) -> None:
        network.update(command, libvirt.VIR_NETWORK_SECTION_DNS_HOST, -1, text_of(node), flags)

    for ip in sorted(old.keys() | new.keys()):
        if [name.text for name in old.get(ip, ())] != [name.text for name in new.get(ip, ())]:
            if ip in old:
                send(libvirt.VIR_NETWORK_UPDATE_COMMAND_DELETE, element("host", ip=ip))
            if ip in new:
                send(libvirt.VIR_NETWORK_UPDATE_COMMAND_ADD_LAST, new[ip])
