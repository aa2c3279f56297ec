"""The server's notation for settings: `key=value` lists, flags and sizes."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Final

Properties = dict[str, str]
# For each attribute of a block: the server's key, and what it means when that is left out.
Table = Mapping[str, tuple[str, Any]]

_SIZE: Final = re.compile(r"\s*(\d+(?:\.\d+)?)([KMGT]?)\s*", re.IGNORECASE)
_UNITS: Final = {"T": 1 << 40, "G": 1 << 30, "M": 1 << 20, "K": 1 << 10}


def parse(text: str, bare: str = "") -> Properties:
    """Parse a `key=value,...` setting. `bare` is the key of a value that has none."""
    pairs = (item.strip().partition("=") for item in text.split(",") if item.strip())
    return {key if equals else bare: value if equals else key for key, equals, value in pairs}


def join(properties: Properties, bare: str = "") -> str:
    """Write a `key=value,...` setting. The value of `bare` comes first, without its key."""
    first = [properties[bare]] if bare in properties else []
    return ",".join(first + [f"{key}={value}" for key, value in properties.items() if key != bare])


def decode(text: str | None, absent: Any) -> Any:
    """Read a setting as a value of the type of `absent`, which it is if the setting is missing."""
    if text is None:
        return absent
    if isinstance(absent, bool):
        return text.lower() in ("1", "on", "yes", "true")
    return text if isinstance(absent, str) else type(absent)(float(text))


def encode(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else f"{value:.15g}" if isinstance(value, float) else str(value)


def read_into(block: object, table: Table, properties: Properties) -> None:
    """Set a block's attributes from the server's properties."""
    for attribute, (key, absent) in table.items():
        setattr(block, attribute, decode(properties.get(key), absent))


def merged(block: object, table: Table, properties: Properties) -> Properties:
    """The properties with the block's values. What agrees already, and what the table lacks, stays as it is written."""
    result = dict(properties)
    for attribute, (key, absent) in table.items():
        if (value := getattr(block, attribute)) != decode(properties.get(key), absent):
            result.pop(key, None)
            if value != absent:
                result[key] = encode(value)
    return result


def is_host_device(key: str, text: str) -> bool:
    """Whether a setting passes through a PCI or USB device of the node."""
    return (
        bool(text and re.fullmatch(r"(hostpci|usb)\d+", key)) and parse(text, "host").get("host", "").lower() != "spice"
    )


def is_raw_device(key: str, text: str) -> bool:
    """Whether it does so by the device's address, and not by a resource mapping."""
    return is_host_device(key, text) and "host" in parse(text, "host")


def size_in_bytes(text: str, unit: int = _UNITS["G"]) -> int:
    """A size in bytes, or 0 if it is no size.

    A bare number is in GiB in a configuration, and in bytes on the server.
    """
    found = _SIZE.fullmatch(text)
    return int(Fraction(found[1]) * _UNITS.get(found[2].upper(), unit)) if found else 0


def size_text(size: int) -> str:
    unit = next((name for name, factor in _UNITS.items() if size % factor == 0), "K")
    return f"{-(-size // _UNITS[unit])}{unit}"
