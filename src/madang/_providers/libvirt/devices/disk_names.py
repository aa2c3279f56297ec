"""The names of a domain's drives, such as vda. libvirt boots the first by name, and places a SCSI drive by it."""

from collections.abc import Iterator
from itertools import count, product
from string import ascii_lowercase
from typing import Final
from xml.etree.ElementTree import Element

from madang._providers.libvirt.xml_elements import attribute, child, replace_children

_PREFIXES: Final = {"virtio": "vd", "scsi": "sd"}


def name_drives(nodes: list[Element], others: list[Element]) -> None:
    """Name the new drives, which are in the order of their blocks. A drive that has a name keeps it.

    The exception is one that would boot in place of the first block's: those two swap names.
    """
    taken = {_name(node) for node in (*nodes, *others)}
    for bus, prefix in _PREFIXES.items():
        drives, last = [node for node in nodes if attribute(node, "target", "bus") == bus], ""
        for node in drives:
            if not _name(node):
                _rename(node, next(it for it in _names(prefix) if it not in taken and _order(it) > _order(last)))
            taken.add(last := _name(node))
        for kind in ("disk", "cdrom"):
            if same := [node for node in drives if node.get("device", "disk") == kind]:
                first, lowest = same[0], min(same, key=lambda node: _order(_name(node)))
                if first is not lowest:
                    names = _name(lowest), _name(first)
                    _rename(first, names[0])
                    _rename(lowest, names[1])


def _name(node: Element) -> str:
    return attribute(node, "target", "dev") or ""


def _rename(node: Element, name: str) -> None:
    child(node, "target").set("dev", name)
    replace_children(node, node.findall("address[@type='drive']"), ())


def _order(name: str) -> tuple[int, str]:
    return len(name), name


def _names(prefix: str) -> Iterator[str]:
    return (prefix + "".join(letters) for size in count(1) for letters in product(ascii_lowercase, repeat=size))
