"""XML that no argument describes: `extra_xml`, and the stylesheet in `xml`.

Both work on a sketch: the definition that the arguments would give a new VM. What they change in the sketch is then
changed in the real definition. So neither is applied twice, and what either stops doing is undone.
"""

import hashlib
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Final
from uuid import uuid4
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt import xslt
from madang._providers.libvirt.devices import xml_edits
from madang._providers.libvirt.devices.xml_edits import EXISTS, Edit, edits_between, facts, holds
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import LibvirtHost
from madang._providers.libvirt.xml_elements import child, element, replace_children, text_of

_AT: Final = "extra_xml"
_NOTE: Final = re.compile(r"\n<!-- The VM lacks [^\n]* -->\Z")
_ONE_OF_A_KIND: Final = ("emulator", "video")


def is_used(domain: DomainSchema | None) -> bool:
    return bool(domain and ((domain.extra_xml or "").strip() or (domain.xml and domain.xml.xslt.strip())))


def parse_extra(text: str | None) -> Element:
    if not (text or "").strip():
        return Element("domain")
    root = xslt.parse_xml(text or "", _AT, _AT)
    if root.tag != "domain" or root.find("name") is not None or root.find("uuid") is not None:
        detail = "It must be a <domain> without <name> or <uuid>, as in <domain><devices>...</devices></domain>."
        raise sdk.Error("Invalid extra_xml", detail, at=_AT)
    return root


def _merge(target: Element, extra: Element) -> None:
    target.attrib.update(extra.attrib)
    target.text = extra.text if (extra.text or "").strip() else target.text
    present = xml_edits.steps(target)
    for step, node in xml_edits.steps(extra).items():
        if step in present and (target.tag != "devices" or node.tag in _ONE_OF_A_KIND):
            _merge(present[step], node)
        else:
            target.append(deepcopy(node))


def _with_extra(sketch: Element, domain: DomainSchema) -> Element:
    _merge(root := deepcopy(sketch), parse_extra(domain.extra_xml))
    return _with_macs(root)


def _with_macs(root: Element) -> Element:
    """An interface is found by its MAC, so each needs one that is the same every time."""
    for place, node in enumerate(node for node in root.iterfind("devices/interface") if node.find("mac") is None):
        digest = hashlib.sha256(f"{root.findtext('uuid')} {place}".encode()).digest()
        node.append(element("mac", address=f"52:54:00:{digest[:3].hex(':')}"))
    return root


def customised(sketch: Element, domain: DomainSchema) -> Element:
    """The sketch with the extra XML merged in, and the stylesheet applied."""
    root = _with_extra(sketch, domain)
    if not (domain.xml and domain.xml.xslt.strip()):
        return root
    child(root, "cpu")  # Stylesheets for dmacvicar's provider count on it.
    root = xslt.transformed(root, domain.xml)
    replace_children(root, [node for node in root.iterfind("cpu") if not len(node) and not node.attrib], ())
    return _with_macs(root)


def _as_applied(sketch: Element, domain: DomainSchema) -> Element:
    """`customised` for a stored object. If its stylesheet fails now, that must not keep the user from mending it."""
    try:
        return customised(sketch, domain)
    except sdk.Error:
        return _with_extra(sketch, domain)


def preview(domain: DomainSchema) -> Element:
    """What the custom XML makes of a bare definition. A plan cannot have a sketch, since that needs all values."""
    name = domain.name if sdk.known(domain.name) else "unknown"
    root = element("domain", element("name", name), element("os"), element("features"), element("devices"))
    return _as_applied(root, domain) if sdk.known(domain.extra_xml, domain.xml) and is_used(domain) else root


class Change:
    """Takes a stored definition from the custom XML of one sketch to that of another."""

    def __init__(self, root: Element, sketch: Element, prior: DomainSchema) -> None:
        """`root` is the definition before any argument is written into it."""
        custom, stored = _as_applied(sketch, prior), facts(root)
        self._prior, self._facts, self._edits = prior, facts(custom), edits_between(sketch, custom)
        self._held = {edit for edit in self._edits if holds(edit, stored)}

    def write(self, root: Element, sketch: Element, domain: DomainSchema) -> None:
        custom = customised(sketch, domain)
        new, wanted = edits_between(sketch, custom), facts(custom)
        is_changed = (domain.extra_xml, domain.xml) != (self._prior.extra_xml, self._prior.xml)
        # What has gone missing comes back only with a change that the plan showed.
        edits = [edit for edit in new if is_changed or edit in self._held or edit not in self._edits]
        touched = {edit[:2] for edit in new}
        undone = [Edit(*edit[:2], wanted.get(edit[:2])) for edit in self._edits if edit[:2] not in touched]
        added = [edit.path for edit in new if edit[1:] == (EXISTS, "") and edit[:2] not in self._facts]
        lost = xml_edits.apply(root, [*undone, *edits], anew=filter(xml_edits.is_device, added))
        if missed := [edit for edit in lost if edit in new and edit not in self._edits]:
            detail = f"The VM has no device for {missed[0]}. If a disk is under a snapshot, name the overlay with file."
            raise sdk.Error("Change did not take effect", detail, at="xml" if domain.xml else _AT)


def without_custom(root: Element, sketch: Element, domain: DomainSchema) -> Element:
    """A copy of the definition without what the custom XML did, so that it does not read as a change by hand."""
    custom, stored, plain = _as_applied(sketch, domain), facts(root), facts(sketch)
    made = [edit for edit in edits_between(sketch, custom) if holds(edit, stored)]
    xml_edits.apply(copy := deepcopy(root), [Edit(*edit[:2], plain.get(edit[:2])) for edit in made])
    return copy


def note_missing(root: Element, sketch: Element, domain: DomainSchema) -> None:
    """End `extra_xml` with a comment on what the definition lacks of it, so that the plan shows that."""
    if not domain.extra_xml:
        return
    stored, wanted = facts(root), facts(_as_applied(sketch, domain))
    edits = (edit for edit in edits_between(sketch, _with_extra(sketch, domain)) if wanted.get(edit[:2]) == edit.value)
    # libvirt leaves out an attribute that has its default.
    missing = [edit for edit in edits if not holds(edit, stored) and (edit.slot == EXISTS or edit[:2] in stored)]
    paths = {edit.path for edit in missing if edit.slot == EXISTS}
    names = ", ".join(dict.fromkeys(str(edit) for edit in missing if edit.path[:-1] not in paths))
    domain.extra_xml = _NOTE.sub("", domain.extra_xml) + (f"\n<!-- The VM lacks {names} -->" if names else "")


def require_stored(found: DomainSchema) -> None:
    if note := _NOTE.search(found.extra_xml or ""):
        detail = f"libvirt accepted extra_xml, but stored something else. {note[0].strip()[5:-4]}."
        raise sdk.Error("Change did not take effect", detail, at=_AT)


def is_changed(domain: DomainSchema, prior: DomainSchema) -> bool:
    """Whether `extra_xml` changes in more than its layout and comments."""
    if not sdk.known(domain.extra_xml) or _NOTE.search(prior.extra_xml or ""):
        return True
    return facts(parse_extra(domain.extra_xml)) != facts(parse_extra(prior.extra_xml))


def check_schema(host: LibvirtHost, text: str) -> None:
    """Have the host check extra XML against its own schema. Otherwise libvirt drops what it does not know."""
    extra = parse_extra(text)
    if problem := _schema_problem(host, extra):
        # Only its name, since it may hold a password.
        culprit = next((f"<{tag}>" for tag, part in _parts(extra) if _schema_problem(host, part)), "it")
        detail = f"libvirt's schema refuses {culprit}. Check its spelling, and all that it holds.\n\n{problem}"
        raise sdk.Error("Invalid extra_xml", detail, at=_AT)


def _parts(extra: Element) -> Iterator[tuple[str, Element]]:
    for node in extra:
        if node.tag == "devices":
            yield from ((device.tag, element("domain", element("devices", device))) for device in node)
        else:
            yield node.tag, element("domain", node)


def _schema_problem(host: LibvirtHost, extra: Element) -> str | None:
    """libvirt validates only as it defines. So this one gets more CPUs than its maximum, which is refused next."""
    base = (element("name", f"madang-{uuid4()}"), element("memory", 1024), element("os", element("type", "hvm")))
    _merge(root := element("domain", *base, type="qemu"), extra)
    vcpu = child(root, "vcpu")
    vcpu.text, vcpu.attrib["current"] = "1", "2"
    try:
        host.api.defineXMLFlags(text_of(root), libvirt.VIR_DOMAIN_DEFINE_VALIDATE).undefine()
    except libvirt.libvirtError as problem:
        if problem.get_error_code() == libvirt.VIR_ERR_XML_INVALID_SCHEMA:
            return str(problem).strip()
    return None
