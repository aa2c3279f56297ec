"""A domain's consoles, to and from XML."""

from dataclasses import replace
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.blanks import differ, paired
from madang._providers.libvirt.devices import unmanaged
from madang._providers.libvirt.devices.arguments import DomainConsole
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_as_found

_TYPES: Final = ("pty", "tcp", "file", "dev")


def plan(domain: DomainSchema, prior: DomainSchema) -> None:
    for index, item, _ in paired(domain.console, domain.console):
        # libvirt numbers the ports itself, so another number changes nothing.
        if index < len(prior.console) and prior.console[index].target_port is not None:
            item.target_port = prior.console[index].target_port


def is_changed(domain: DomainSchema, prior: DomainSchema) -> bool:
    if not sdk.known(domain.console):
        return True
    new, old = ([replace(item, target_port=None) for item in side.console] for side in (domain, prior))
    return bool(new) and differ(new, old)


def _present(devices: Element) -> list[Element]:
    nodes = (node for node in devices.iterfind("console") if node.get("type") in _TYPES)
    return [node for node in nodes if attribute(node, "target", "type") in ("serial", "virtio")]


def write(devices: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Write the consoles. With no block, those that the VM has stay, and a new VM gets a serial one."""
    if not domain.console:
        # Some cloud images panic as they first boot without it.
        devices.extend([element("console", element("target", type="serial"), type="pty")] if prior is None else [])
        return
    # One that the plan did not know of stays.
    named, nodes = set(map(unmanaged.name_of, [*domain.console, *(prior.console if prior else ())])), []
    old = [node for node in _present(devices) if unmanaged.name_of(_found(node)) in named]
    # A serial console is another name for the first serial port.
    port = devices.findall("serial")[:1]
    for item in domain.console:
        same = (node for node in old if attribute(node, "target", "type") == item.target_type and node not in nodes)
        nodes.append(node := next(same, element("console", element("target", type=item.target_type))))
        if item.target_port is not None:
            child(node, "target").set("port", str(item.target_port))
        for each in [node, *port] if item.target_type == "serial" else [node]:
            _write_source(each, item)
    if any(attribute(node, "target", "type") == "serial" for node in old if node not in nodes):
        replace_children(devices, port, ())
    others = [node for node in devices.iterfind("console") if node not in old]
    first = [node for node in others if attribute(node, "target", "type") == "serial"]
    has_serial = domain.console[0].target_type == "serial"
    ordered = [*([] if has_serial else first), *nodes, *(node for node in others if node not in first)]
    replace_children(devices, devices.findall("console"), ordered)


def _write_source(node: Element, item: DomainConsole) -> None:
    if node.get("type") != item.type:
        node.set("type", item.type)
        protocol = element("protocol", type="telnet") if item.type == "tcp" else None
        replace_children(node, node.findall("source") + node.findall("protocol"), [protocol])
    if item.type == "tcp":
        child(node, "source").attrib.update(mode="bind", host=item.source_host, service=item.source_service)
    elif item.type != "pty":
        child(node, "source").set("path", item.source_path or "")


def _found(node: Element, known: DomainConsole | None = None) -> DomainConsole:
    item = known or DomainConsole(target_port=int(attribute(node, "target", "port") or 0))
    set_as_found(item, type=node.get("type"), target_type=attribute(node, "target", "type"))
    if item.type == "tcp":
        item.source_host, item.source_service = (attribute(node, "source", name) or "" for name in ("host", "service"))
    elif item.type != "pty":
        item.source_path = attribute(node, "source", "path")
    return item


def read(devices: Element, domain: DomainSchema) -> None:
    if domain.console or domain.is_new_to_state:
        known, domain.console = domain.console, []
        for node in _present(devices):
            twin = next((item for item in known if item.target_type == attribute(node, "target", "type")), None)
            known = [item for item in known if item is not twin]
            domain.console.append(_found(node, twin))
