"""The mistakes in a provisioner's arguments that show before it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from madang._diagnostics import Diagnostic, Range, failure, warning
from madang._values.model import Value, is_null

NO_WINRM = 'Connections with type = "winrm" are not supported. Use SSH, with target_platform = "windows".'
_ONE_OF = {"remote-exec": ("inline", "script", "scripts"), "file": ("source", "content")}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"


def check_arguments(type_name: str, config: Mapping[str, Value], where: Range) -> None:
    """An unknown value counts as set, as it does for the peers."""
    choices = _ONE_OF.get(type_name, ())
    given = [name for name in choices if not is_null(config[name])]
    if choices and len(given) != 1:
        detail = f"Set exactly one of {', '.join(choices)}. This block sets {' and '.join(given) or 'none'}."
        raise failure(f"Invalid {type_name} provisioner", detail, where)


def connection_warnings(connection: Mapping[str, Value], where: Range) -> Iterator[Diagnostic]:
    # Not an error, since the objects that exist already can be managed without their provisioners.
    if connection["type"] == "winrm":
        yield warning("This provisioner cannot run", NO_WINRM, where)
    timeout = connection["timeout"]
    if isinstance(timeout, str) and timeout and seconds_in(timeout) is None:
        detail = 'The timeout is not a duration such as "30s" or "10m", so the default of 5 minutes holds.'
        yield warning("Connection timeout is ignored", detail, where)


def seconds_in(duration: str) -> float | None:
    if not re.fullmatch(rf"\+?(0|({_TERM})+)", duration):
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_TERM, duration))
