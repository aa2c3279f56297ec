"""The vendors' clients, which are installed as extras."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires

from madang._diagnostics import failure


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of a backend's client."""
    try:
        yield
    except ImportError as problem:
        # The packages by their own names, which works however madang itself was installed.
        wanted = [line.partition(";")[0].strip() for line in requires("madang") or () if f'extra == "{extra}"' in line]
        command = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
        detail = f'The "{extra}" backend needs {problem.name}, from madang\'s extra of that name:\n  {command}'
        raise failure("Backend client not installed", detail) from None
