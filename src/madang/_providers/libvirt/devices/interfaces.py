"""A domain's network interfaces, to and from XML, and their addresses."""

import secrets
import time
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.devices.arguments import LINKS, MACVTAP_MODES, Interface
from madang._providers.libvirt.devices.reservations import network_of
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, Handle, LibvirtHost
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children

_MACVTAP_NAMES: Final = {mode: name for name, mode in MACVTAP_MODES.items()}


def _link_in(node: Element) -> tuple[str, str] | None:
    """The argument and the value for what an interface is connected to. None for a kind that has no argument."""
    source = child(node, "source")
    match node.get("type"):
        case "network":
            return "network_name", source.get("network", "")
        case "bridge":
            return "bridge", source.get("bridge", "")
        case "direct":
            return _MACVTAP_NAMES[source.get("mode", "vepa")], source.get("dev", "")
        case "hostdev" if (address := source.find("address[@function]")) is not None:
            return "sriov", str(pci.address_in(address))
    return None


def _present(devices: Element) -> dict[str, Element]:
    """The interfaces by MAC. Those of other kinds, such as user or vhostuser, stay as they are."""
    nodes = (node for node in devices.iterfind("interface[source]") if _link_in(node))
    return {(attribute(node, "mac", "address") or "").lower(): node for node in nodes}


def _wanted_link(host: LibvirtHost, item: Interface) -> tuple[str, str]:
    kind, value = item.link
    if kind == "network_id":
        return "network_name", network.name() if (network := network_of(host, item)) else ""
    return kind, str(PciAddress.parse(value)) if kind == "sriov" else value


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    had, domain.network_interface = domain.network_interface, []
    # One that was configured with an empty MAC has that until its first refresh.
    known = {(item.mac or "").lower() or index: item for index, item in enumerate(had)}
    for index, (mac, node) in enumerate(_present(child(root, "devices")).items()):
        item, link = known.get(mac) or known.get(index) or Interface(), _link_in(node)
        # A network that is gone has no name to compare.
        if link and _wanted_link(host, item) not in (link, (link[0], "")):
            vars(item).update(dict.fromkeys(LINKS) | {link[0]: link[1]})
        item.mac, item.model = mac, attribute(node, "model", "type")
        if (item.vlan or domain.origin == "import") and len(tags := node.findall("vlan/tag")) < 2:
            item.vlan = int(tags[0].attrib["id"]) if tags else None
        domain.network_interface.append(item)


def write(host: LibvirtHost, root: Element, domain: DomainSchema, prior: DomainSchema | None, is_sketch: bool) -> None:
    """Write the interfaces. One that the plan did not know of stays."""
    devices, nodes = child(root, "devices"), []
    present, had = _present(devices), prior.network_interface if prior else []
    twins = {old.mac.lower(): old for old in had}
    macs = {(item.mac or "").lower() for item in domain.network_interface}
    for index, item in enumerate(domain.network_interface):
        if item.is_on_network and not is_sketch and not network_of(host, item):
            detail = f'The host has no network "{item.link[1]}".'
            raise sdk.Error("No such network", detail, at=f"network_interface[{index}]")
        # An interface that only gets another MAC keeps its filter and tuning.
        placed = had[index].mac.lower() if len(had) == len(domain.network_interface) else None
        if placed == "" and not item.mac and index < len(present):
            item.mac = list(present)[index]
        item.mac = item.mac or f"52:54:00:{secrets.token_bytes(3).hex(':')}"
        mac = item.mac.lower() if item.mac.lower() in present or placed in macs else placed or ""
        kind, value = _wanted_link(host, item)
        # A function of the host's card has none of the settings of an emulated one.
        if (node := present.get(mac)) is None or (node.get("type") == "hostdev") != (kind == "sriov"):
            node = element("interface")
        if node.find("mac") is None and item.model is None and kind != "sriov":
            item.model = "virtio"
        child(node, "mac").set("address", item.mac)
        if _link_in(node) != (kind, value):
            _connect(node, kind, value)
        if kind != "sriov" and (model := item.model or (None if node in devices else "virtio")):
            child(node, "model").set("type", model)
        if item.vlan or (mac in twins and twins[mac].vlan):
            vlan = element("vlan", element("tag", id=item.vlan)) if item.vlan else None
            replace_children(node, node.findall("vlan"), [vlan])
        nodes.append(node)
    ours = twins.keys() | {item.mac.lower() for item in domain.network_interface}
    replace_children(devices, [node for mac, node in present.items() if mac in ours], ())
    others = devices.findall("interface")
    replace_children(devices, others, [*nodes, *others])


def _connect(node: Element, kind: str, value: str) -> None:
    if kind == "sriov":
        numbers = (PciAddress.parse(value) or PciAddress(0, 0, 0, 0))._asdict()
        address = element("address", type="pci", **{name: hex(number) for name, number in numbers.items()})
        node.attrib.update(type="hostdev", managed="yes")
        child(node, "driver").set("name", "vfio")
        source = element("source", address)
    elif kind in MACVTAP_MODES:
        node.set("type", "direct")
        source = element("source", dev=value, mode=MACVTAP_MODES[kind])
    else:
        node.set("type", type_ := kind.removesuffix("_name"))
        source = element("source", **{type_: value})
    replace_children(node, node.findall("source"), [source])


def read_addresses(handle: Handle, domain: DomainSchema) -> list[str]:
    """Set the addresses that are not static. Returns the MACs that are waited for, and have none yet."""
    found = power.addresses_by_mac(handle, domain.qemu_agent) if domain.network_interface else {}
    for item in domain.network_interface:
        if not item.static:
            item.addresses = found.get(item.mac.lower(), [])
    every = [address for item in domain.network_interface for address in item.addresses]
    domain.addresses = sorted(every, key=lambda text: ":" in text)
    return [item.mac for item in domain.network_interface if item.wait_for_lease and not found.get(item.mac.lower())]


def await_addresses(ctx: Context, handle: Handle, domain: DomainSchema) -> None:
    deadline = time.monotonic() + domain.seconds_to_wait
    while True:
        waiting = read_addresses(handle, domain)
        if not waiting or not domain.running:
            return
        if not power.is_running(handle):
            raise sdk.Error("VM stopped", "It stopped before it had an address. Its log on the host may say why.")
        if time.monotonic() >= deadline:
            detail = (
                f"{', '.join(waiting)} had none after {domain.seconds_to_wait:g} s. Raise wait_timeout. "
                "A static address, or one on a bridge, is seen only with qemu_agent = true and qemu-guest-agent "
                "in the guest."
            )
            raise sdk.Error("VM has no address", detail)
        ctx.sleep(0.5)
