"""Who is writing a state and why, as a command tells it. The state's history is made from this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

# "unfinished" is a snapshot in the middle of an apply or of a move between two roots, and "failed" the last of an apply
# that did not do everything.
WriteStatus: TypeAlias = Literal["complete", "failed", "unfinished"]


class Author(NamedTuple):
    command: str  # its name alone, such as "state rm": an argument or a flag's value may be a secret
    folder: Path  # where git is asked
    environment: Mapping[str, str]
    via: str | None = None  # what ran the command, if not the command line
    restored_serial: int | None = None

    def __repr__(self) -> str:
        return f"Author({self.command!r})"


class PlanFacts(NamedTuple):
    """What is recorded of the plan that is being applied."""

    destroys: bool
    digest: Callable[[], str]  # called only if something is written
    overridden_policies: tuple[str, ...]
    counts: Mapping[str, int] | None  # None if they would say nothing, as for -refresh-only
    file: Path | None = None
