"""The URL of a disk that QEMU reads from a server, to and from its <source>."""

from typing import Final
from urllib.parse import quote, unquote, urlsplit
from xml.etree.ElementTree import Element

from madang._providers.libvirt.xml_elements import element

_PORTS: Final = {"http": 80, "https": 443, "ftp": 21, "ftps": 990}


def is_valid(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme in _PORTS and parts.hostname and parts.port != 0 and "@" not in parts.netloc)
    except ValueError:
        return False


def file_of(url: str) -> str:
    return unquote(urlsplit(url).path)


def source_for(url: str) -> Element:
    parts = urlsplit(url)
    host = element("host", name=parts.hostname, port=parts.port)
    return element("source", host, protocol=parts.scheme, name=file_of(url), query=parts.query or None)


def url_in(source: Element | None) -> str | None:
    if source is None or (scheme := source.get("protocol", "")) not in _PORTS or (host := source.find("host")) is None:
        return None
    name, port, query = host.get("name", ""), int(host.get("port") or _PORTS[scheme]), source.get("query")
    server = (f"[{name}]" if ":" in name else name) + ("" if port == _PORTS[scheme] else f":{port}")
    return f"{scheme}://{server}/{quote(source.get('name', '').lstrip('/'))}" + (f"?{query}" if query else "")


def canonical(url: str) -> str:
    return url_in(source_for(url)) or url
