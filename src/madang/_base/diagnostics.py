"""Errors and warnings as data, and the places in source text that they point at."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from madang._base.records import dataclass, replace

_MOST_COMPARED = 200
_NEIGHBOURS = 10


class Position(NamedTuple):
    line: int  # from 1
    column: int  # from 1
    byte: int  # from 0


class Source:
    """One text that diagnostics can point into. `name` is what the user is shown."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))][:-1]

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def position(self, offset: int) -> Position:
        line = self.line_at(offset)
        byte = len(self.text[:offset].encode(errors="replace"))
        return Position(line, offset - self.line_starts[line - 1] + 1, byte)


class Range(NamedTuple):
    """Character offsets into a source; `end` is exclusive."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def to(self, last: Range) -> Range:
        return Range(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.name} line {self.source.line_at(self.start)}"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    severity: Severity
    summary: str  # a short fixed title, with no full stop
    detail: str = ""  # the cause, and what to do next
    subject: Range | None = None
    address: str | None = None  # the resource instance or other object being worked on
    # What the references in the subject held, as ("var.x", "is 3"). Never a secret.
    values: tuple[tuple[str, str], ...] = ()
    # False where the source line itself may hold a secret.
    show_excerpt: bool = True
    check: str | None = None  # the object whose own condition failed, which a test may expect
    is_missing_attribute: bool = False  # a name after a dot leads nowhere, which Terragrunt forgives in places

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def without_excerpt(self) -> Diagnostic:
        return replace(self, show_excerpt=False)

    def located(self, subject: Range | None, address: str | None = None) -> Diagnostic:
        """Fill in the place and the address, unless it is already known to be about some other object."""
        if self.address not in (None, address):
            return self
        return replace(self, subject=self.subject or subject, address=address)


class DiagnosticError(Exception):
    """A mistake of the user, a provider or the environment. Any other exception is our bug."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(
            ": ".join(str(part) for part in (item.subject, item.summary, item.detail) if part)
            for item in self.diagnostics
        )


def error(summary: str, detail: str = "", subject: Range | None = None) -> Diagnostic:
    return Diagnostic(Severity.ERROR, summary, detail, subject)


def warning(summary: str, detail: str = "", subject: Range | None = None) -> Diagnostic:
    return Diagnostic(Severity.WARNING, summary, detail, subject)


def failure(summary: str, detail: str = "", subject: Range | None = None) -> DiagnosticError:
    """One error, ready to raise."""
    return DiagnosticError(error(summary, detail, subject))


def missing_attribute(summary: str, detail: str, subject: Range) -> DiagnosticError:
    """The error for a name after a dot that leads nowhere."""
    return DiagnosticError(Diagnostic(Severity.ERROR, summary, detail, subject, is_missing_attribute=True))


class Diagnostics:
    """Collects diagnostics in order, without repeats, so that one run can report several mistakes."""

    def __init__(self) -> None:
        self._items: dict[Diagnostic, None] = {}
        self.has_errors = False

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._items)

    def add(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            self._items[diagnostic] = None
            self.has_errors |= diagnostic.is_error

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record a DiagnosticError of the enclosed code and carry on after it."""
        try:
            yield
        except DiagnosticError as problem:
            self.add(*problem.diagnostics)

    def raise_errors(self) -> None:
        """Raise everything collected, warnings too, if there is an error."""
        if self.has_errors:
            raise DiagnosticError(*self._items)


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence, with its leading space, that names the closest candidate; or nothing."""
    from difflib import get_close_matches

    names = sorted(candidates)
    if len(names) > _MOST_COMPARED:
        # Comparing is slow, and a slip leaves either the start or the end of a name as it was.
        backwards = sorted(item[::-1] for item in names)
        names = [*_neighbours(name, names), *(item[::-1] for item in _neighbours(name[::-1], backwards))]
    close = get_close_matches(name[:200], names, n=1, cutoff=0.7)
    return f' Did you mean "{close[0]}"?' if close else ""


def _neighbours(name: str, ordered: list[str]) -> list[str]:
    place = bisect_right(ordered, name)
    return ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]


def diagnostics_of(problem: Exception) -> tuple[Diagnostic, ...]:
    """What to tell the user of any exception, so that none ends in a traceback."""
    if isinstance(problem, DiagnosticError):
        return problem.diagnostics
    if isinstance(problem, RecursionError):
        return (error("Nested too deeply", "A value or an expression has more levels than madang can handle."),)
    if isinstance(problem, MemoryError):
        return (error("Out of memory", "A value or the number of instances is too large for this machine."),)
    if isinstance(problem, OSError):
        place = f"{problem.filename}: " if problem.filename else ""
        return (error("System error", f"{place}{problem.strerror or type(problem).__name__}."),)
    import traceback

    # The exception's own text is left out, since it could quote a secret.
    frames = traceback.extract_tb(problem.__traceback__)[-4:]
    places = ", ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in reversed(frames))
    return (
        error(
            "Internal error",
            f"This is a bug in madang; please report it: {type(problem).__name__} at {places}.",
        ),
    )
