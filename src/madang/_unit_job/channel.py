"""The way from a step's process to its worker, which is also that process's terminal."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable

from madang._base.diagnostics import failure
from madang._base.pipes import write_all
from madang._cli.terminal.console import Lines
from madang._workers.artifacts import pack


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.is_open = True  # False once the worker is gone
        self._descriptor = descriptor
        self._writing = threading.Lock()

    def send(self, kind: str, *content: object) -> None:
        with self._writing:
            try:
                write_all(self._descriptor, pack([kind, *content]))
            except BrokenPipeError:
                self.is_open = False

    def out(self, text: str, end: str = "\n") -> None:
        self.send("out", text + end)

    def err(self, text: str, end: str = "\n") -> None:
        self.send("err", text + end)

    def pin(self, lines: Lines) -> None:
        """A log has no lines that are drawn anew."""

    def unpin(self, lines: Lines) -> None:
        """Nothing was pinned."""

    def flush(self) -> None:
        """Nothing waits here."""

    def ask(self, question: str, description: str, *, secret: bool = False) -> str:
        raise failure("Nobody can be asked", f"A worker cannot put this question: {question}")


class Prints(io.StringIO):
    """What policies and Python providers print. It passes for a terminal if the client has one, so plans get colour."""

    def __init__(self, write_line: Callable[[str], None], is_terminal: bool) -> None:
        super().__init__()
        self._write_line, self._is_terminal, self._rest = write_line, is_terminal, ""

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, text: str) -> int:
        # Only whole lines go on, since half of a secret would not be redacted.
        lines, newline, self._rest = (self._rest + text).rpartition("\n")
        if newline:
            self._write_line(lines)
        return len(text)
