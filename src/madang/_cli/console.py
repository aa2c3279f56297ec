"""The standard streams. Writing happens on a thread, so that a stuck reader never stalls an apply."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import groupby
from typing import Protocol, TextIO, TypeAlias

from madang._diagnostics import failure

_BATCH_SECONDS = 0.03
_TICK_SECONDS = 0.25
_ERASE_LINES = "\r\x1b[{}A\x1b[J"
_UNWRAPPED = "\x1b[?7l{}\x1b[?7h"
_READER_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EIO)  # the last is a terminal that has hung up
Lines: TypeAlias = Callable[[], list[str]]


class Terminal(Protocol):
    def out(self, text: str, end: str = "\n") -> None: ...

    def err(self, text: str, end: str = "\n") -> None: ...

    def pin(self, lines: Lines) -> None:
        """Keep these, drawn anew every moment, below all other output. Only for a terminal."""

    def unpin(self, lines: Lines) -> None: ...

    def flush(self) -> None: ...

    def ask(self, question: str, description: str, *, secret: bool = False) -> str: ...


class Console:
    def __init__(self) -> None:
        self._pending: deque[tuple[TextIO, str]] = deque()
        self._pinned: dict[Lines, None] = {}
        self._footer_height = 0
        self._is_asking = False
        self._loss: OSError | None = None
        self._waiting = threading.Event()
        self._writing = threading.Lock()
        threading.Thread(target=self._keep_writing, daemon=True).start()

    def out(self, text: str, end: str = "\n") -> None:
        self._put(sys.stdout, text + end)

    def err(self, text: str, end: str = "\n") -> None:
        self._put(sys.stderr, text + end)

    def pin(self, lines: Lines) -> None:
        self._pinned[lines] = None
        self._waiting.set()

    def unpin(self, lines: Lines) -> None:
        del self._pinned[lines]
        self._waiting.set()

    def flush(self) -> None:
        with self._writing:
            batch = [self._pending.popleft() for _ in range(len(self._pending))]
            if self._footer_height:
                batch.insert(0, (sys.stdout, _ERASE_LINES.format(self._footer_height)))
            footer = [] if self._is_asking else [line for lines in self._pinned.copy() for line in lines()]
            # A footer that scrolled or wrapped could not be erased again.
            footer = footer and footer[: max(1, shutil.get_terminal_size().lines - 2)]
            self._footer_height = len(footer)
            if footer:
                batch.append((sys.stdout, _UNWRAPPED.format("".join(f"{line}\n" for line in footer))))
            for stream, pieces in groupby(batch, key=lambda piece: piece[0]):
                self._write(stream, "".join(text for _, text in pieces))

    def finish(self, status: int) -> int:
        """The exit status. Output that a full disk cut short, such as a copy of the state, must not pass for whole."""
        self.flush()
        if self._loss is None:
            return status
        self.err(f"The output is incomplete: {self._loss.strerror}.")
        self.flush()
        return 1

    def ask(self, question: str, description: str, *, secret: bool = False) -> str:
        indented = "".join(f"  {line}\n" for line in description.splitlines())
        self._is_asking = True
        self.out(f"{question}\n{indented}{chr(10) if indented else ''}  Enter a value: ", end="")
        self.flush()
        try:
            answer = self._read_line(secret)
        finally:
            self.out("")
            self._is_asking = False
        if answer is None:
            detail = f"Standard input ended before an answer to: {question}\nGive it with a flag; -help lists them."
            raise failure("No answer", detail)
        return answer

    def _read_line(self, secret: bool) -> str | None:
        if secret and sys.stdin.isatty():
            from getpass import getpass

            try:
                return getpass("")
            except EOFError:
                return None
        line = sys.stdin.buffer.readline()
        return os.fsdecode(line).rstrip("\r\n") if line else None

    def _put(self, stream: TextIO, text: str) -> None:
        self._pending.append((stream, text))
        if not self._waiting.is_set():
            self._waiting.set()

    def _write(self, stream: TextIO, text: str) -> None:
        rest = memoryview(text.encode(errors="replace"))
        try:
            while rest:  # With PYTHONUNBUFFERED, a write may take only a part.
                rest = rest[stream.buffer.write(rest) :]
            stream.buffer.flush()
        except OSError as problem:
            if stream is sys.stdout and problem.errno not in _READER_GONE:
                self._loss = problem
            # The work goes on, and Python's last flush must not fail either.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def _keep_writing(self) -> None:
        while True:
            self._waiting.wait(_TICK_SECONDS if self._pinned else None)
            self._waiting.clear()
            self.flush()
            time.sleep(_BATCH_SECONDS)
