"""A domain's display and its video card, to and from XML."""

from xml.etree.ElementTree import Element

from madang._providers.libvirt.devices.arguments import Graphics, Video
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import (
    attribute,
    child,
    element,
    replace_children,
    set_as_found,
    set_attribute,
)


def plan(domain: DomainSchema, prior: DomainSchema, config: DomainSchema) -> None:
    """A VM that dmacvicar's provider made keeps that provider's defaults."""
    if prior.origin == "dmacvicar" and isinstance(domain.graphics, Graphics) and config.graphics:
        for name, default in (("type", "spice"), ("listen_type", "none")):
            if getattr(config.graphics, name) is None:
                setattr(domain.graphics, name, default)


def _display(devices: Element) -> Element | None:
    return next((node for node in devices.iterfind("graphics") if node.get("type") in ("vnc", "spice")), None)


def write_graphics(devices: Element, wanted: Graphics | None, had: Graphics | None) -> None:
    node = _display(devices)
    if wanted is None:
        replace_children(devices, [] if node is None else [node], ())
        return
    if node is None:
        devices.append(node := element("graphics"))
    # libvirt passes over the settings that only the other type has.
    node.set("type", wanted.type)
    for name in ("listen", "socket"):  # Both repeat the first <listen>.
        node.attrib.pop(name, None)
    if wanted.listen_type != "socket" or attribute(node, "listen", "type") != "socket":
        child(node, "listen").attrib = {"type": wanted.listen_type}
    has_port = wanted.listen_type in ("address", "network")
    if has_port:
        child(node, "listen").set(wanted.listen_type, getattr(wanted, f"listen_{wanted.listen_type}"))
    set_attribute(node, "port", (wanted.port or None) if has_port else None)
    set_attribute(node, "autoport", ("no" if wanted.port else "yes") if has_port else None)
    if wanted.websocket or (had and had.websocket):
        set_attribute(node, "websocket", (wanted.websocket or None) if has_port else None)


def write_video(devices: Element, wanted: Video | None) -> None:
    """Write the first video card. With no block, it stays."""
    if wanted and attribute(devices, "video/model", "type") != wanted.type:
        # The memory and the place of one model do not suit another.
        (node := child(devices, "video")).clear()
        node.append(element("model", type=wanted.type))


def read(devices: Element, domain: DomainSchema) -> None:
    if domain.video or domain.is_new_to_state:
        model = attribute(devices, "video/model", "type")
        domain.video = Video(type=model) if model else None
    node = _display(devices)
    domain.graphics = None if node is None else _graphics_in(node, domain)


def _graphics_in(node: Element, domain: DomainSchema) -> Graphics:
    found = set_as_found(domain.graphics or Graphics(), type=node.get("type"))
    kind, address = attribute(node, "listen", "type") or "address", attribute(node, "listen", "address")
    # For "none", dmacvicar's provider writes no <listen>, and libvirt then puts in one without an address.
    if (domain.origin, found.listen_type, kind, address) != ("dmacvicar", "none", "address", None):
        set_as_found(found, listen_type=kind)
    if found.listen_type == "address":
        found.listen_address = address or "127.0.0.1"
    elif found.listen_type == "network":
        found.listen_network = attribute(node, "listen", "network") or ""
    else:
        return found
    port = 0 if node.get("autoport") == "yes" else max(int(node.get("port", "0")), 0)
    if port != (found.port or 0):
        found.port, found.autoport = port or None, not port
    if found.type == "vnc" and (found.websocket or domain.graphics is None):
        found.websocket = int(node.get("websocket", "0")) or None
    return found
