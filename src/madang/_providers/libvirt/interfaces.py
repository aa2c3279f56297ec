"""A domain's network interfaces, to and from XML, and their addresses."""

import secrets
import time
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.devices.arguments import Interface
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, find
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children


def _present(devices: Element) -> list[Element]:
    """The network and bridge interfaces. Those of other types stay as they are."""
    return [node for node in devices.iterfind("interface") if node.get("type") in ("network", "bridge")]


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    known = {(item.mac or "").lower(): item for item in domain.network_interface}
    domain.network_interface = []
    for node in _present(child(root, "devices")):
        mac, name = attribute(node, "mac", "address") or "", attribute(node, "source", "network")
        before = known.get(mac) or Interface()
        item = Interface(mac=mac, model=attribute(node, "model", "type"), wait_for_lease=before.wait_for_lease)
        if node.get("type") == "bridge":
            item.bridge = attribute(node, "source", "bridge")
        elif before.network_id and _network_name(host, before) in (name, None):
            item.network_id = before.network_id
        else:
            item.network_name = name
        domain.network_interface.append(item)


def _network_name(host: LibvirtHost, item: Interface) -> str | None:
    if item.network_id is None:
        return item.network_name
    networks = host.api.listAllNetworks()
    return next((network.name() for network in networks if network.UUIDString() == item.network_id.lower()), None)


def is_rewired(ctx: Context, domain: DomainSchema, prior: DomainSchema) -> bool:
    """Whether the interfaces change in a way that needs a restart. Naming the same network by its id does not."""
    if domain.network_interface is sdk.UNKNOWN or len(domain.network_interface) != len(prior.network_interface):
        return True
    for index, (new, old) in enumerate(zip(domain.network_interface, prior.network_interface, strict=True)):
        at = f"network_interface[{index}]"
        if ctx.changed(f"{at}.bridge", f"{at}.mac", f"{at}.model"):
            return True
        if ctx.changed(f"{at}.network_name", f"{at}.network_id"):
            if not sdk.known(new.network_name, new.network_id) or not ctx.configured:
                return True
            if (new.network_id and old.network_id) or len({_network_name(ctx.connection, i) for i in (new, old)}) > 1:
                return True
    return False


def inherit_macs(ctx: Context, domain: DomainSchema, prior: DomainSchema) -> None:
    """Plan the MACs that are not configured.

    An interface keeps the MAC of its place in the list or, if the list grows or shrinks, that on its network.
    """
    if domain.network_interface is sdk.UNKNOWN:
        return
    both = zip(domain.network_interface, ctx.config.network_interface, strict=True)
    pairs = {place: pair for place, pair in enumerate(both) if pair[0] is not sdk.UNKNOWN}
    claimed = {written.mac.lower() for _, written in pairs.values() if sdk.known(written.mac) and written.mac}
    free = {place: old for place, old in enumerate(prior.network_interface) if old.mac.lower() not in claimed}
    heirs = {place: item for place, (item, written) in pairs.items() if written.mac is None}
    twins: dict[int, Interface] = {}
    if len(domain.network_interface) != len(prior.network_interface):
        if len(pairs) < len(domain.network_interface) or not sdk.known(*map(_link, heirs.values())):
            free = {}  # The apply plans again, and pairs them then.
        for place, item in heirs.items():
            if (match := next((at for at, old in free.items() if _link(old) == _link(item)), None)) is not None:
                twins[place] = free.pop(match)
    for place, item in heirs.items():
        twin = twins.get(place) or free.get(place)
        item.mac = twin.mac if twin else sdk.UNKNOWN
        if pairs[place][1].model is None:
            item.model = twin.model if twin else sdk.UNKNOWN


def _link(item: Interface) -> tuple[str | None, ...]:
    return item.network_name, item.network_id, item.bridge


def write(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    devices, nodes = child(root, "devices"), []
    present = {attribute(node, "mac", "address"): node for node in _present(devices)}
    # An interface that only gets another MAC keeps its filter, VLAN and tuning.
    macs = {(item.mac or "").lower() for item in domain.network_interface}
    readdressed = [node if mac not in macs else None for mac, node in present.items()]
    readdressed *= len(present) == len(domain.network_interface)
    for index, item in enumerate(domain.network_interface):
        kind, source = ("bridge", item.bridge) if item.bridge else ("network", _network_name(host, item))
        if source is None or (kind == "network" and not find(host.api.networkLookupByName, source)):
            detail = f'The host has no network "{item.network_name or item.network_id}".'
            raise sdk.Error("No such network", detail, at=f"network_interface[{index}]")
        if not item.mac:
            item.mac, item.model = f"52:54:00:{secrets.token_bytes(3).hex(':')}", item.model or "virtio"
        if (node := present.get(item.mac.lower())) is None and readdressed and (node := readdressed[index]) is not None:
            child(node, "mac").set("address", item.mac)
        if node is None:
            node, item.model = element("interface", element("mac", address=item.mac)), item.model or "virtio"
        if node.get("type") != kind or attribute(node, "source", kind) != source:
            node.set("type", kind)
            replace_children(node, node.findall("source"), [element("source", **{kind: source})])
        if item.model:
            child(node, "model").set("type", item.model)
        nodes.append(node)
    replace_children(devices, _present(devices), nodes)


def read_addresses(handle: Handle, domain: DomainSchema) -> None:
    found = power.addresses_by_mac(handle, domain.qemu_agent) if domain.network_interface else {}
    for item in domain.network_interface:
        item.addresses = found.get(item.mac.lower(), [])
    every = [address for item in domain.network_interface for address in item.addresses]
    domain.addresses = sorted(every, key=lambda text: ":" in text)


def await_addresses(ctx: Context, handle: Handle, domain: DomainSchema) -> None:
    deadline = time.monotonic() + domain.wait_timeout
    while True:
        read_addresses(handle, domain)
        waiting = [item.mac for item in domain.network_interface if item.wait_for_lease and not item.addresses]
        if not waiting or not domain.running:
            return
        if not power.is_running(handle):
            raise sdk.Error("VM stopped", "It stopped before it had an address. Its log on the host may say why.")
        if time.monotonic() >= deadline:
            detail = (
                f"{', '.join(waiting)} had none after {domain.wait_timeout} s. Raise wait_timeout. A static address, "
                "or one on a bridge, is seen only with qemu_agent = true and qemu-guest-agent in the guest."
            )
            raise sdk.Error("VM has no address", detail)
        ctx.sleep(0.5)
