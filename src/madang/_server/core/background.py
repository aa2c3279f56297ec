"""Work that the server repeats by itself. Several processes may do the same at once, so each piece claims its rows."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

from madang._base.diagnostics import diagnostics_of
from madang._server.core.server import Server


class Chore(NamedTuple):
    work: Callable[[Server], object]
    seconds: float  # between two turns


def start(server: Server, chore: Chore) -> threading.Thread:
    def repeat() -> None:
        said = ""
        while not server.stopping.is_set():
            try:
                chore.work(server)
                said = ""
            except Exception as problem:
                if (text := describe(problem)) != said:
                    server.say(f"Error in {chore.work.__name__}: {(said := text)}")
            server.stopping.wait(chore.seconds)

    (thread := threading.Thread(target=repeat, name=chore.work.__name__, daemon=True)).start()
    return thread


def describe(problem: Exception) -> str:
    """A bug is told by its type and place only, since its text could quote a secret."""
    return " ".join(f"{item.summary}: {item.detail}" for item in diagnostics_of(problem))
