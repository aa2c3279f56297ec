"""Building and reading libvirt's XML."""

import re
from collections.abc import Iterable, Iterator
from typing import Final, TypeVar
from xml.etree.ElementTree import Element, tostring

from madang import sdk

T = TypeVar("T", bound=sdk.Object)
_NOT_XML: Final = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def element(tag: str, /, *content: Element | str | int | None, **attributes: str | int | None) -> Element:
    """Build an element. Content and attributes that are None are left out."""
    made = Element(tag, {name: str(value) for name, value in attributes.items() if value is not None})
    for item in content:
        if isinstance(item, Element):
            made.append(item)
        elif item is not None:
            made.text = str(item)
    return made


def text_of(root: Element) -> str:
    return tostring(root, encoding="unicode")


def attribute(root: Element, path: str, name: str) -> str | None:
    found = root.find(path)
    return None if found is None else found.get(name)


def set_attribute(node: Element, name: str, value: str | int | None) -> None:
    """Set an attribute, or with None remove it."""
    if value is None:
        node.attrib.pop(name, None)
    else:
        node.set(name, str(value))


def child(parent: Element, tag: str) -> Element:
    """The first child with this tag, which is added if it is missing."""
    if (found := parent.find(tag)) is None:
        parent.append(found := Element(tag))
    return found


def replace_children(parent: Element, old: Iterable[Element], new: Iterable[Element | None]) -> None:
    """Remove the `old` children, and append the `new` ones that are not None."""
    for item in list(old):
        parent.remove(item)
    parent.extend([item for item in new if item is not None])


def set_as_found(subject: T, **values: object) -> T:
    """Set values that libvirt chose, which may be beyond those that a configuration can."""
    vars(subject).update(values)
    return subject


def known_items(items: list[T]) -> list[tuple[int, T]]:
    """The blocks or items that are wholly known, with their indexes."""
    return [] if items is sdk.UNKNOWN else [(index, item) for index, item in enumerate(items) if sdk.known(item)]


def require_stored(planned: sdk.Object, found: sdk.Object, names: Iterable[str]) -> None:
    """Fails unless what was read back has the planned values. libvirt silently ignores much."""
    if lost := [name for name in names if getattr(planned, name) != getattr(found, name)]:
        detail = (
            f"libvirt accepted the definition, but did not store {', '.join(lost)} as planned. "
            "Something else in its XML may overrule that."
        )
        raise sdk.Error("Change did not take effect", detail, at=lost[0])


def check_text(ctx: sdk.Context, subject: sdk.Object, *exempt: str) -> None:
    """Reports the strings that XML cannot carry, and a name that is no file name."""
    for name, value in vars(subject).items():
        if name not in exempt and any(map(_NOT_XML.search, _strings(value))):
            ctx.error("Invalid argument", f"{name} holds a control character, which libvirt cannot store.", at=name)
    name = vars(subject)["name"]
    if sdk.known(name) and (name in ("", ".", "..") or re.search(r"[/\r\n]", name)):
        ctx.error("Invalid name", "libvirt names a file after it, so it must be one line with no slash.", at="name")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | sdk.Object):
        for item in value if isinstance(value, list) else vars(value).values():
            yield from _strings(item)
