"""The DHCP reservations that give an interface its `addresses` and its `hostname`. They are part of its network."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import product
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.blanks import differ, paired
from madang._providers.libvirt.devices.arguments import Interface
from madang._providers.libvirt.devices.dhcp import Dhcp, Entry
from madang._providers.libvirt.domain_schema import DomainSchema, domain_after
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, find, xml_if_exists
from madang._providers.libvirt.xml_elements import replace_children

HOSTNAME: Final = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")  # libvirt wants a letter first.


def network_of(host: LibvirtHost, item: Interface) -> Handle | None:
    if item.network_name:
        return find(host.api.networkLookupByName, item.network_name)
    networks = host.api.listAllNetworks() if item.network_id else ()
    return next((network for network in networks if network.UUIDString() == str(item.network_id).lower()), None)


def _reserving(domain: DomainSchema | None) -> list[tuple[str, DomainSchema, Interface]]:
    items = enumerate(domain.network_interface if domain else ())
    return [
        (f"network_interface[{at}]", domain, item) for at, item in items if domain and (item.static or item.hostname)
    ]


def read(host: LibvirtHost, domain: DomainSchema) -> None:
    """Read the reservations of the interfaces that have some. Those of other interfaces were made by hand."""
    for item in domain.network_interface:
        if not (item.static or item.hostname or domain.is_new_to_state) or not (network := network_of(host, item)):
            continue
        entries = (dhcp := Dhcp(network)).entries_of(domain, item)
        if entries and (item.hostname or domain.is_new_to_state):
            item.hostname = entries[0].name
        # dmacvicar's provider stores a hostname that it has not reserved.
        elif item.hostname and domain.origin != "dmacvicar" and not item.static and dhcp.free_address(item.mac):
            item.hostname = None
        if entries and domain.is_new_to_state:
            item.static, item.addresses = True, [str(entry.ip) for entry in entries]
        elif item.static:
            found, written = [entry.ip for entry in entries], {ip_address(text): text for text in item.addresses}
            kept = [text for ip, text in written.items() if ip in found or not dhcp.serves(ip)]
            item.addresses = kept + [str(ip) for ip in found if ip not in written]


def write(ctx: Context, host: LibvirtHost, domain: DomainSchema | None, prior: DomainSchema | None) -> None:
    """Make the networks have the reservations of `domain`, in place of those of `prior`."""
    if not _reserving(domain) and not _reserving(prior):
        return
    with host.defining_lock:
        services = {dhcp.name: dhcp for network in host.api.listAllNetworks() if (dhcp := find(Dhcp, network))}
        wanted: dict[Dhcp, list[Entry]] = {dhcp: [] for dhcp in services.values()}
        # On every network, since one that replaces another under a new name has taken over its reservations.
        ours = [*_reserving(domain), *_reserving(prior)]
        old = {dhcp: {it for _, side, item in ours for it in dhcp.entries_of(side, item)} for dhcp in wanted}
        for at, side, item in _reserving(domain):
            entries = []
            if network := network_of(host, item):
                dhcp = services[network.name()]
                entries = _entries(dhcp, side, item, old[dhcp], wanted[dhcp], at)
                for entry in entries:
                    for rival in [it for it in dhcp.entries if it not in old[dhcp] and _clash(it, entry)]:
                        if objection := _objection_to_taking(host, ctx.changes, dhcp, rival, entry, at):
                            raise objection
                        old[dhcp].add(rival)
                wanted[dhcp] += entries
            if len(entries) < (len(item.addresses) if item.static else 1):
                detail = (
                    "Only a libvirt network with DHCP can give the guest an address or a name. Set it in the guest."
                )
                ctx.warn("Nothing reserved", detail, at=at)
        for dhcp, entries in wanted.items():
            for entry in old[dhcp].difference(entries):
                dhcp.remove(entry)
            for entry in (entry for entry in entries if entry not in old[dhcp]):
                dhcp.add(entry)


def _entries(
    dhcp: Dhcp, domain: DomainSchema, item: Interface, old: set[Entry], promised: list[Entry], at: str
) -> list[Entry]:
    """The reservations that an interface needs. libvirt takes a name only with an address, so it may get a free one."""
    mac = item.mac.lower()
    if item.static:
        addresses = list(map(ip_address, item.addresses))
    else:
        had = [entry.ip for entry in dhcp.entries if entry.mac == mac]
        addresses = had[:1] or list(filter(None, [dhcp.free_address(mac, promised)]))
    if outside := dhcp.outside(addresses):
        raise sdk.Error("Address outside the network", f'"{dhcp.name}" has no subnet with {outside[0]}.', at=at)
    addresses = list(filter(dhcp.serves, addresses))
    if len({ip.version for ip in addresses}) < len(addresses):
        raise sdk.Error("Too many addresses", "DHCP gives an interface one IPv4 and one IPv6 address.", at=at)
    names = {
        it.name for it in (*dhcp.entries, *promised) if it in promised or (it not in old and it.ip not in addresses)
    }
    name = item.hostname or (domain.name if HOSTNAME.fullmatch(domain.name) and domain.name not in names else None)
    if not item.hostname and all(Entry(ip, mac, None) in old for ip in addresses):
        name = None  # The guest has been choosing its own.
    if name is None and any(ip.version == 6 for ip in addresses):
        raise sdk.Error("Missing hostname", "An IPv6 address is reserved for a name. Set hostname.", at=at)
    return [Entry(ip, mac if ip.version == 4 else None, name) for ip in addresses]


def _clash(first: Entry, second: Entry) -> bool:
    return first.ip == second.ip or (first.ip.version == second.ip.version and (first.name or 0) == second.name)


def objection_to_arrival(host: LibvirtHost, domain: DomainSchema, changes: Sequence[sdk.Change]) -> sdk.Error | None:
    """The error if a VM's new host has reserved one of its addresses. The move would end with the VM switched off."""
    for index, item, _ in paired(domain.network_interface, domain.network_interface):
        if not sdk.known(item.network_name, item.network_id, item.mac, item.hostname):
            continue
        if network := network_of(host, item):
            dhcp, at = Dhcp(network), f"network_interface[{index}]"
            for rival in (it for it in dhcp.entries if it.ip in reserved_by(item) and not it.is_for(domain, item)):
                entry = Entry(rival.ip, item.mac.lower(), item.hostname or domain.name)
                if objection := _objection_to_taking(host, changes, dhcp, rival, entry, at):
                    return objection
    return None


def _objection_to_taking(
    host: LibvirtHost, changes: Sequence[sdk.Change], dhcp: Dhcp, rival: Entry, entry: Entry, at: str
) -> sdk.Error | None:
    """The error unless the plan gives the rival up, or it is left over from a VM of that name."""
    for change in changes:
        if isinstance(change.before, DomainSchema) and change.action in ("update", "replace", "delete"):
            is_its = any(rival in dhcp.entries_of(side, item) for _, side, item in _reserving(change.before))
            if is_its and not _keeps(domain_after(change), rival, entry):
                return None
    path, roots = f"devices/interface/mac[@address='{rival.mac}']", map(xml_if_exists, host.api.listAllDomains())
    owners = [root.findtext("name") for root in roots if root is not None and root.find(path) is not None]
    if not owners and rival.name and rival.name == entry.name:
        return None
    owner = f'the domain "{owners[0]}"' if owners else rival.mac or rival.name
    what = entry.ip if rival.ip == entry.ip else f'the name "{entry.name}"'
    detail = f'"{dhcp.name}" reserves {what} for {owner}. Choose another, or remove that with `virsh net-update`.'
    return sdk.Error("Already reserved", detail, at=at)


def reserved_by(item: Interface) -> list[IPv4Address | IPv6Address]:
    """The addresses that a planned interface is known to reserve."""
    with suppress(ValueError):  # Those of an interface on a bridge may be any text.
        return list(map(ip_address, item.addresses)) if sdk.known(item.static, item.addresses) and item.static else []
    return []


def _keeps(after: DomainSchema | None, rival: Entry, entry: Entry) -> bool:
    for item in () if after is None or after.network_interface is sdk.UNKNOWN else after.network_interface:
        if rival.ip != entry.ip:
            if sdk.known(item.hostname) and item.hostname == rival.name:
                return True
        elif rival.ip in reserved_by(item):
            return True
    return False


def leave_out_changing(network: Element, changes: Sequence[sdk.Change]) -> None:
    """Take out of a replaced network's XML the reservations that the plan's VMs drop or make anew."""
    for change in changes:
        before, after = change.before, domain_after(change)
        if not isinstance(before, DomainSchema) or change.action == "forget":
            continue
        if after is None or differ(after.network_interface, before.network_interface):
            for (_, _, item), dhcp in product(_reserving(before), network.findall("ip/dhcp")):
                replace_children(
                    dhcp, [it for it in dhcp.iterfind("host[@ip]") if Entry.of(it).is_for(before, item)], ()
                )


def review(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    """Report an address that a plan gives to two interfaces on one network."""
    owners: dict[tuple[object, ...], str] = {}
    for change in changes:
        items = change.after.network_interface if isinstance(change.after, DomainSchema) else []
        for index, item, _ in paired(items, items):
            for address in (
                reserved_by(item) if sdk.known(item.network_name, item.network_id) and item.is_on_network else ()
            ):
                if (owner := owners.setdefault((*item.link, address), change.address)) != change.address:
                    at = f"network_interface[{index}].addresses"
                    ctx.error("Address given to two VMs", f"{owner} has {address} too.", at=at, resource=change)
