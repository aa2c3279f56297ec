"""The mark in a VM's definition while it moves, from which a later run finishes a move that was cut off.

The old host has the true disks for as long as it has the definition, and the new one from then on.
"""

from dataclasses import dataclass
from shlex import quote
from typing import Final

import libvirt

from madang import sdk
from madang._providers.libvirt.host import Handle, xml_of
from madang._providers.libvirt.xml_elements import element, text_of

_NAMESPACE: Final = "urn:madang:libvirt:move:1"


@dataclass(frozen=True, slots=True)
class MoveMark:
    destination: str  # the new host's URI
    copies: dict[str, str]  # from the path of each volume on the old host, to its path on the new one


def mark_of(domain: Handle) -> MoveMark | None:
    node = xml_of(domain, libvirt.VIR_DOMAIN_XML_INACTIVE).find(f"metadata/{{{_NAMESPACE}}}move")
    return None if node is None else MoveMark(node.attrib["to"], {it.attrib["from"]: it.attrib["to"] for it in node})


def set_mark(domain: Handle, mark: MoveMark | None) -> None:
    text = None
    if mark:
        copies = [element("copy", **{"from": old, "to": new}) for old, new in mark.copies.items()]
        text = text_of(element("move", *copies, to=mark.destination))
    key = mark and "move"
    domain.setMetadata(libvirt.VIR_DOMAIN_METADATA_ELEMENT, text, key, _NAMESPACE, libvirt.VIR_DOMAIN_AFFECT_CONFIG)


def cut_off(domain: Handle, mark: MoveMark) -> sdk.Error:
    """The error for a plan that would put the VM anywhere but where its move was going."""
    copies = f"delete {', '.join(mark.copies.values())} there, " if mark.copies else ""
    detail = (
        f'The move of "{domain.name()}" to {mark.destination} was cut off. To finish it, give the VM that host again '
        f"and apply. To give it up, make sure that the other host does not have the VM, {copies}and run "
        f"`virsh metadata {quote(domain.name())} {_NAMESPACE} --config --remove` on the old one."
    )
    return sdk.Error("Move not finished", detail)
