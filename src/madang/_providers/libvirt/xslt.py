"""The block `xml { xslt = ... }`: a user's stylesheet, applied to a definition before libvirt gets it."""

from typing import Any, Final
from xml.etree.ElementTree import Element, fromstring

from lxml import etree

from madang import sdk
from madang._providers.libvirt.xml_elements import text_of

_AT: Final = "xml.xslt"
_XSL: Final = "{http://www.w3.org/1999/XSL/Transform}"


class Xml(sdk.Object):
    xslt: str = sdk.field(default="", description="An XSLT 1.0 stylesheet that changes the definition.")


def check_stylesheet(xml: Xml | None) -> None:
    """Fails if the block's stylesheet is known and cannot be used."""
    if sdk.known(xml) and xml and xml.xslt.strip():
        _compiled(xml.xslt)


def transformed(root: Element, xml: Xml | None) -> Element:
    """What the stylesheet makes of a definition. With no stylesheet, that is `root` itself."""
    if xml is None or not xml.xslt.strip():
        return root
    stylesheet = _compiled(xml.xslt)
    try:
        result = parse_xml(str(stylesheet(etree.fromstring(text_of(root)))), "The stylesheet's result", _AT)
    except etree.XSLTError as problem:
        limit = "\n\nA stylesheet can reach no file or URL." if "denied" in str(stylesheet.error_log) else ""
        raise sdk.Error("Stylesheet failed", f"{problem}{limit}", at=_AT) from None
    if result.tag != root.tag or any(result.findtext(tag) != root.findtext(tag) for tag in ("name", "uuid")):
        detail = f"Its result must be a <{root.tag}> with the same name and UUID. Copy all that it does not change."
        raise sdk.Error("Stylesheet failed", detail, at=_AT)
    return result


def parse_xml(text: str, what: str, at: str) -> Element:
    """Parse XML that a user wrote. `what` names it in an error."""
    return fromstring(etree.tostring(_parsed(text, what, at)))


def _parsed(text: str, what: str, at: str) -> Any:
    # The text is decoded already, whatever encoding it declares.
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(text.lstrip("\ufeff \t\r\n").encode(), parser)
    except etree.XMLSyntaxError as problem:
        raise sdk.Error("Invalid XML", f"{what} is not well-formed XML: {problem.msg}", at=at) from None
    if root.getroottree().docinfo.doctype:
        raise sdk.Error("Invalid XML", f"{what} has a DOCTYPE. Remove it, and write its entities out.", at=at)
    return root


def _compiled(text: str) -> Any:
    root = _parsed(text, "The stylesheet", _AT)
    # These two are followed while compiling, where the access control does not hold.
    if next(root.iter(f"{_XSL}include", f"{_XSL}import"), None) is not None:
        raise sdk.Error("Invalid stylesheet", "It cannot include or import another. Join them into one.", at=_AT)
    try:
        return etree.XSLT(root, access_control=etree.XSLTAccessControl.DENY_ALL)
    except etree.XSLTError as problem:
        raise sdk.Error("Invalid stylesheet", f"It is not XSLT 1.0: {problem}", at=_AT) from None
