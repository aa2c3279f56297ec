"""The attributes of libvirt_network, and what can be wrong with them."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface
from typing import Literal

from madang import sdk
from madang._providers.libvirt.blanks import optional
from madang._providers.libvirt.community import advice
from madang._providers.libvirt.networks import network_xml
from madang._providers.libvirt.networks.network_entries import (
    DnsmasqOption,
    Entry,
    Forwarder,
    HostRecord,
    Route,
    SrvRecord,
)
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.xml_elements import check_text, known_items
from madang._providers.libvirt.xslt import Xml, check_stylesheet


def same_subnets(old: list[str], new: list[str]) -> bool:
    return set(map(network_xml.gateway_of, old)) == set(map(network_xml.gateway_of, new))


class Dhcp(sdk.Object):
    enabled: bool = True


class Dns(sdk.Object):
    enabled: bool = True
    local_only: bool = False
    forwarders: list[Forwarder] = sdk.field(default_factory=list, block=True)
    srvs: list[SrvRecord] = sdk.field(default_factory=list, block=True)
    hosts: list[HostRecord] = sdk.field(default_factory=list, block=True)


class DnsmasqOptions(sdk.Object):
    options: list[DnsmasqOption] = sdk.field(default_factory=list, block=True)


class NetworkSchema(LibvirtResource, unsupported=advice.NETWORK):
    mode: Literal["nat", "none", "route", "open", "bridge"] = sdk.field(default="nat", replace=True)
    addresses: list[str] = sdk.field(default_factory=list, replace=True, same=same_subnets)
    bridge: str | None = sdk.computed(optional=True, replace=True, same=lambda old, new: not new)
    domain: str | None = optional()
    mtu: int | None = optional()
    dhcp: Dhcp | None = sdk.field(default=None, block=True)
    dns: Dns | None = sdk.field(default=None, block=True)
    routes: list[Route] = sdk.field(default_factory=list, block=True)
    dnsmasq_options: DnsmasqOptions | None = sdk.field(default=None, block=True)
    xml: Xml | None = sdk.field(default=None, block=True)
    autostart: bool = True
    active: bool = sdk.computed()
    taken_over: bool | None = sdk.computed(description="Whether the community provider made it.")

    @property
    def services(self) -> tuple[Dhcp, Dns]:
        return self.dhcp or Dhcp(), self.dns or Dns()

    @property
    def subnets(self) -> list[str]:
        """The addresses that libvirt is given. The host's own bridge has its own."""
        return [] if self.mode == "bridge" else self.addresses

    @property
    def entries(self) -> list[Entry]:
        """The entries that libvirt is given. With no DNS server, there is none for its records."""
        dns = self.services[1]
        records = [*dns.forwarders, *dns.srvs, *dns.hosts] if dns.enabled and self.mode != "bridge" else []
        return [*records, *self.routes, *(self.dnsmasq_options.options if self.dnsmasq_options else ())]

    def validate(self, ctx: sdk.Context) -> None:
        check_text(ctx, self)
        for at, entry in self._written_entries():
            if detail := _mistake_in(entry):
                ctx.error("Invalid argument", detail, at=at)
        check_stylesheet(self.xml)
        self._check_addresses(ctx)

    def _written_entries(self) -> Iterator[tuple[str, Entry]]:
        for owner, prefix in ((self, ""), (self.dns, "dns."), (self.dnsmasq_options, "dnsmasq_options.")):
            for name, items in vars(owner).items() if isinstance(owner, sdk.Object) else ():
                entries = known_items(items) if isinstance(items, list) else []
                yield from ((f"{prefix}{name}[{at}]", item) for at, item in entries if isinstance(item, Entry))

    def _check_addresses(self, ctx: sdk.Context) -> None:
        if self.mode == "bridge":
            if self.bridge is None or (sdk.known(self.bridge) and not self.bridge):
                raise sdk.Error("Invalid network", 'Mode "bridge" takes the name of a bridge of the host.')
            if self.addresses:
                ctx.warn("Argument has no effect", "libvirt gives the host's bridge no address.", at="addresses")
            return
        for index, cidr in enumerate(self.addresses):
            try:
                has_room = ip_interface(cidr).network.num_addresses >= 4
            except ValueError:
                has_room = False
            if not has_room:
                detail = "It must be a subnet of four addresses or more, such as 192.0.2.0/24."
                raise sdk.Error("Invalid subnet", detail, at=f"addresses[{index}]")
        if self.mode != "none" and not self.addresses:
            detail = f'Mode "{self.mode}" needs addresses, such as ["192.0.2.0/24"]. Mode "none" works without.'
            raise sdk.Error("Missing required argument", detail)
        subnets = [ip_interface(cidr).network for cidr in self.addresses]
        for index, route in enumerate(self.routes):
            if not _mistake_in(route) and not any(ip_address(route.gateway) in subnet for subnet in subnets):
                ctx.error("Invalid argument", "The gateway must be in one of the addresses.", at=f"routes[{index}]")


def _mistake_in(entry: Entry) -> str | None:
    # Each goes into a line of dnsmasq's files as it is, and only an option's value may have several words.
    for name, value in vars(entry).items():
        if isinstance(value, str) and re.search(r"[\r\n]" if name == "option_value" else r"[\s,]", value):
            return f"{name} must be one line." if name == "option_value" else f"{name} must be one word."
    try:
        node = entry.node()
    except ValueError as problem:
        return f"{problem}."
    return None if node.attrib else "A forwarder takes an address, a domain, or both."
