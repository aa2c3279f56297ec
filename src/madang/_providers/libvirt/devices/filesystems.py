"""Folders of the host that a domain shares, to and from XML."""

from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.blanks import paired
from madang._providers.libvirt.devices.arguments import Filesystem
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_as_found


def plan(domain: DomainSchema, config: DomainSchema) -> None:
    for _, item, written in paired(domain.filesystem, config.filesystem):
        if written.accessmode is None and item.driver is sdk.UNKNOWN:
            item.accessmode = sdk.UNKNOWN
        elif written.accessmode is None and item.driver == "virtiofs":
            item.accessmode = "passthrough"  # It has no other.


def _present(devices: Element) -> dict[str, Element]:
    return {attribute(node, "target", "dir") or "": node for node in devices.iterfind("filesystem[@type='mount']")}


def _driver(node: Element) -> str:
    return "virtiofs" if attribute(node, "driver", "type") == "virtiofs" else "9p"


def write(root: Element, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Write the shares. One that the plan did not know of stays."""
    devices, nodes, had = child(root, "devices"), [], prior.filesystem if prior else []
    present = _present(devices)
    for item in domain.filesystem:
        if (node := present.get(item.target)) is None or _driver(node) != item.driver:
            driver = element("driver", type="virtiofs") if item.driver == "virtiofs" else None
            node = element("filesystem", driver, element("target", dir=item.target), type="mount")
        node.set("accessmode", item.accessmode)
        child(node, "source").set("dir", item.source)
        replace_children(node, node.findall("readonly"), [element("readonly") if item.readonly else None])
        nodes.append(node)
    ours = {item.target for item in (*had, *domain.filesystem)}
    replace_children(devices, [node for target, node in present.items() if target in ours], nodes)
    users = ("filesystem/driver[@type='virtiofs']", "*[@type='vhostuser']")
    if any(item.driver == "virtiofs" for item in had) and all(devices.find(path) is None for path in users):
        backing = child(root, "memoryBacking")
        replace_children(backing, backing.findall("access"), ())
        if backing.find("hugepages") is None:
            replace_children(backing, backing.findall("source[@type='memfd']"), ())
    if any(item.driver == "virtiofs" for item in domain.filesystem):
        # virtiofsd is a process of its own, which must reach the guest's memory.
        backing = child(root, "memoryBacking")
        child(backing, "access").set("mode", "shared")
        if backing.find("source") is None:
            backing.append(element("source", type="memfd"))


def read(devices: Element, domain: DomainSchema) -> None:
    domain.filesystem = [
        set_as_found(
            Filesystem(source=attribute(node, "source", "dir") or "", target=target),
            driver=_driver(node),
            accessmode=node.get("accessmode", "passthrough"),
            readonly=node.find("readonly") is not None,
        )
        for target, node in _present(devices).items()
    ]
