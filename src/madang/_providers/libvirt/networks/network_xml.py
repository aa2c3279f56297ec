"""A network's XML. Writing edits a definition, so that reservations, DNS records, routes and the like stay."""

from collections.abc import Sequence
from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import Final, TypeAlias
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_attribute

Gateway: TypeAlias = IPv4Interface | IPv6Interface
_MAX_LEASES: Final = 65_000  # libvirt refuses a range of more than 65,535


def gateway_of(cidr: str) -> Gateway:
    """The host's address: the one given, or the first of a subnet."""
    given = ip_interface(cidr)
    return ip_interface(f"{given.ip + (given.ip == given.network[0])}/{given.network.prefixlen}")


def _gateway_in(ip: Element) -> Gateway:
    return ip_interface(f"{ip.get('address')}/{ip.get('prefix') or ip.get('netmask') or 24}")


def subnets_in(root: Element) -> list[str]:
    found = map(_gateway_in, root.iterfind("ip"))
    return [str(item.network if item.ip == item.network[0] + 1 else item) for item in found]


def mode_in(root: Element) -> str:
    return "none" if root.find("forward") is None else attribute(root, "forward", "mode") or "nat"


def set_mode(root: Element, mode: str) -> None:
    if mode == mode_in(root):
        return
    if "bridge" in (mode, mode_in(root)):
        # The host's own bridge takes none of the settings of one that libvirt makes.
        replace_children(root, [node for tag in ("forward", "bridge", "mac") for node in root.iterfind(tag)], ())
    if mode == "none":
        replace_children(root, root.findall("forward"), ())
        return
    forward = child(root, "forward")
    replace_children(forward, forward.findall("nat"), ())
    forward.set("mode", mode)
    if mode == "open":
        forward.attrib.pop("dev", None)
        replace_children(forward, forward.findall("interface"), ())


def set_dns(root: Element, enabled: bool) -> None:
    dns = child(root, "dns")
    if len(dns) and not enabled:
        raise _in_the_way("DNS records or forwarders", "dns")
    set_attribute(dns, "enable", None if enabled else "no")
    if not len(dns) and not dns.attrib:
        root.remove(dns)


def set_subnets(root: Element, cidrs: Sequence[str], has_dhcp: bool) -> None:
    gateways, old = list(map(gateway_of, cidrs)), root.findall("ip")
    had_dhcp = {_gateway_in(ip) for ip in old if ip.find("dhcp") is not None}
    # libvirt serves DHCP on one subnet of each family: the one that has it, or else the first.
    served = {item.version: item for item in [*reversed(gateways), *had_dhcp.intersection(gateways)] if has_dhcp}
    same = {_gateway_in(ip): ip for ip in old}
    others = [ip for gateway, ip in same.items() if gateway not in gateways]
    nodes = []
    for gateway in gateways:
        if (ip := same.get(gateway)) is None:
            ip = _moved(gateway, others)
        if gateway in served.values():
            if ip.find("dhcp") is None or (gateway not in same and ip.find("dhcp/range") is None):
                child(ip, "dhcp").extend(_ranges(gateway))
        elif ip.find("dhcp/host") is not None or ip.find("dhcp/bootp") is not None:
            raise _in_the_way("DHCP reservations or a boot file", "dhcp")
        else:
            replace_children(ip, ip.findall("dhcp"), ())
        nodes.append(ip)
    if any(ip.find(path) is not None for ip in others for path in ("dhcp/host", "dhcp/bootp", "tftp")):
        raise _in_the_way("DHCP reservations or a boot server in a subnet that goes", "addresses")
    if not all(_is_within(route.get("gateway"), gateways) for route in root.iterfind("route")):
        raise _in_the_way("a route through a subnet that goes", "addresses")
    replace_children(root, old, nodes)


def _moved(gateway: Gateway, others: list[Element]) -> Element:
    """Takes from `others` a subnet that this one overlaps, if all of its reservations still fit."""
    for ip in others:
        reserved = [node.get("ip") for node in ip.iterfind("dhcp/host")]
        if _gateway_in(ip).network.overlaps(gateway.network) and all(_is_within(it, [gateway]) for it in reserved):
            others.remove(ip)
            break
    else:
        ip = element("ip", family=f"ipv{gateway.version}")
    ip.attrib.pop("netmask", None)
    ip.attrib.update(address=str(gateway.ip), prefix=str(gateway.network.prefixlen))
    for dhcp in ip.iterfind("dhcp"):
        replace_children(dhcp, dhcp.findall("range"), ())
    return ip


def _is_within(address: str | None, gateways: Sequence[Gateway]) -> bool:
    return address is None or any(ip_address(address) in gateway.network for gateway in gateways)


def _ranges(gateway: Gateway) -> list[Element]:
    subnet = gateway.network
    place, last = int(gateway.ip) - int(subnet[0]), min(subnet.num_addresses - 2, _MAX_LEASES)
    spans = [(first, end) for first, end in ((1, min(place - 1, last)), (place + 1, last)) if first <= end]
    return [element("range", start=str(subnet[first]), end=str(subnet[end])) for first, end in spans]


def _in_the_way(what: str, at: str) -> sdk.Error:
    detail = f"The network has {what}, which this change would lose. Remove them first, with `virsh net-edit`."
    return sdk.Error("Would lose settings that were made by hand", detail, at=at)
