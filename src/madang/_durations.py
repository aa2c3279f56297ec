"""Lengths of time as the peers' flags and settings take them: "30s", "1h30m"."""

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = rf"([0-9]{{1,15}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"


def seconds_in(duration: str) -> float | None:
    if not re.fullmatch(rf"\+?(0|({_TERM})+)", duration):
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_TERM, duration))
