"""The difference between two definitions of a domain, as edits that can be made to a third.

An element's path has a step for each level: its tag, what tells it from its siblings, and its count among those that
are alike. So a path finds the same element after libvirt has sorted a definition and added to it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from posixpath import basename
from typing import Final, NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

from madang._providers.libvirt.xml_elements import attribute, replace_children, set_attribute

Step: TypeAlias = tuple[str, object, int]
Path: TypeAlias = tuple[Step, ...]
EXISTS, TEXT = "#exists", "#text"
_QEMU_ARGUMENT: Final = "{http://libvirt.org/schemas/domain/qemu/1.0}arg"
# By tag, the attribute that tells repeated elements apart.
_KEYS: Final = {
    **dict.fromkeys(["feature", "timer", "entry", "env", "property"], "name"),
    **dict.fromkeys(["cell", "iothread"], "id"),
    "vcpupin": "vcpu",
    "iothreadpin": "iothread",
    "memnode": "cellid",
    "sysinfo": "type",
    "device": "alias",
}


class Edit(NamedTuple):
    """Sets an element's existence, its text or one attribute. None stands for absence."""

    path: Path
    slot: str
    value: str | None

    def __str__(self) -> str:
        tags = "/".join(tag.rpartition("}")[2] for tag, _, _ in self.path)
        return tags if self.slot in (EXISTS, TEXT) else f"{tags}/@{self.slot}"


def _number(text: str) -> int | str:
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        return text


def _device_identity(node: Element) -> object:
    match node.tag:
        case "disk":
            sources = (attribute(node, "source", name) for name in ("volume", "file", "dev", "name"))
            return basename(next(filter(None, sources), "")) or attribute(node, "target", "dev")
        case "interface":
            return (attribute(node, "mac", "address") or "").lower()
        case "hostdev":
            pairs = (
                (part.tag, name, _number(text)) for part in node.iterfind("source/*") for name, text in part.items()
            )
            return frozenset(pair for pair in pairs if pair[2] not in (0, "pci"))
        case "controller":
            return node.get("type"), node.get("index", "0")
        case "input":
            return node.get("type")
        case "serial":
            return attribute(node, "target", "port") or "0"
        case "filesystem" | "channel" | "console":
            return attribute(node, "target", {"filesystem": "dir", "channel": "name", "console": "type"}[node.tag])
    return None


def _identities(parent: Element) -> Iterator[object]:
    values = ["", *(node.get("value", "") for node in parent), ""]
    for place, node in enumerate(parent, start=1):
        if parent.tag == "devices":
            yield _device_identity(node)
        elif node.tag == _QEMU_ARGUMENT:
            # An option and its value go together, since either may be repeated.
            before, own, after = values[place - 1 : place + 2]
            yield (own, "" if after.startswith("-") else after) if own.startswith("-") else (own, before)
        else:
            yield node.get(_KEYS.get(node.tag.rpartition("}")[2], ""))


def steps(parent: Element) -> dict[Step, Element]:
    """An element's children, by the step that leads to each."""
    seen, found = Counter[object](), {}
    for node, identity in zip(parent, _identities(parent), strict=True):
        found[node.tag, identity, seen[node.tag, identity]] = node
        seen[node.tag, identity] += 1
    return found


def _walk(node: Element, path: Path = ()) -> Iterator[tuple[Path, Element]]:
    yield path, node
    for step, inner in steps(node).items():
        yield from _walk(inner, (*path, step))


def facts(root: Element) -> dict[tuple[Path, str], str]:
    """All that a definition says, by path and slot, in the order of the document."""
    found = {}
    for path, node in _walk(root):
        found[path, EXISTS] = ""
        found |= {(path, name): value for name, value in node.items()}
        if text := (node.text or "").strip():
            found[path, TEXT] = text
    return found


def edits_between(old: Element, new: Element) -> list[Edit]:
    before, after = facts(old), facts(new)
    return [Edit(*key, after.get(key)) for key in after | before if before.get(key) != after.get(key)]


def holds(edit: Edit, found: dict[tuple[Path, str], str]) -> bool:
    """Whether a definition has what the edit makes. libvirt rewrites sizes and ranges, so those need only be there."""
    value = found.get((edit.path, edit.slot))
    if value is None or edit.value is None:
        return value == edit.value
    wanted = _number(edit.value)
    is_range = isinstance(wanted, str) and wanted[:1].isdigit()
    return is_range or (edit.path, "unit") in found or wanted == _number(value)


def is_device(path: Path) -> bool:
    return len(path) == 2 and path[0][0] == "devices"


def apply(root: Element, edits: Iterable[Edit], anew: Iterable[Path] = ()) -> list[Edit]:
    """Make the edits, and return those whose device is not there. The devices in `anew` are emptied first."""
    nodes, lost, going = dict(_walk(root)), [], []
    for device in (path for path in anew if path in nodes):
        nodes[device].clear()
        nodes = {path: node for path, node in nodes.items() if path == device or path[:2] != device}
    for edit in edits:
        if edit.value is None and edit.slot == EXISTS:
            going.append(edit.path)
        elif edit.value is None and edit.path not in nodes:
            continue
        elif is_device(edit.path[:2]) and edit.path[:2] not in nodes and edit != (edit.path[:2], EXISTS, ""):
            lost.append(edit)
        else:
            _set(nodes, edit)
    for path in sorted(going, key=len, reverse=True):
        # An element that holds something else stays, unless it is a whole device.
        if path in nodes and (is_device(path) or not len(nodes[path])):
            nodes[path[:-1]].remove(nodes[path])
    return lost


def _set(nodes: dict[Path, Element], edit: Edit) -> None:
    for path in (edit.path[:depth] for depth in range(1, len(edit.path) + 1)):
        if path not in nodes:
            nodes[path] = Element(path[-1][0])
            nodes[path[:-1]].append(nodes[path])
    node = nodes[edit.path]
    if edit.slot == TEXT:
        node.text = edit.value
    elif edit.slot != EXISTS:
        if str(edit) in ("devices/disk/target/@bus", "devices/disk/target/@dev") and node.get(edit.slot) != edit.value:
            replace_children(drive := nodes[edit.path[:2]], drive.findall("address"), ())
        set_attribute(node, edit.slot, edit.value)
