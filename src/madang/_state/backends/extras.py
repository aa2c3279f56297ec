"""The vendors' clients, which are installed as extras."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from madang._base.diagnostics import failure
from madang._base.extras import install_command


@contextmanager
def needing_extra(extra: str, user: str = "", title: str = "Backend client not installed") -> Iterator[None]:
    """Turn a failed import of a backend's client into advice on installing the extra."""
    try:
        yield
    except ImportError as problem:
        from importlib.metadata import requires

        command = install_command(requires("madang"), extra)
        detail = f'{user or "This backend"} needs {problem.name}, from madang\'s "{extra}" extra:\n  {command}'
        raise failure(title, detail) from None
