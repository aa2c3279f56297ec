"""What a step writes into the artifact store as it goes, and how others learn from that what became of it.

A worker writes its first sign of life and then looks for a stop. Whoever gives a step up writes the stop and then looks
for a sign of life. So a step that is found not to have started never will.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from typing import Any

from madang._workers.artifacts import Artifacts
from madang._workers.run_state import Outcome


class StepRecords:
    def __init__(self, artifacts: Artifacts, tag: str) -> None:
        self._artifacts = artifacts
        self._folder = f"steps/{tag}"

    def _read(self, name: str) -> Any:
        return self._artifacts.read(f"{self._folder}/{name}")

    def _write(self, name: str, content: Any) -> None:
        self._artifacts.write(f"{self._folder}/{name}", content)

    def pulse(self) -> int | None:
        """A number that rises for as long as the step runs. None if it has not started."""
        found: int | None = self._read("pulse")
        return found

    def set_pulse(self, number: int) -> None:
        self._write("pulse", number)

    def is_stopped(self) -> bool:
        return bool(self._read("stop"))

    def stop(self) -> None:
        self._write("stop", True)

    def outcome(self) -> Outcome | None:
        return (found := self._read("outcome")) and Outcome(**found)

    def set_outcome(self, outcome: Outcome) -> None:
        self._write("outcome", asdict(outcome))

    def log_parts(self, start: int = 0) -> Iterator[list[Any]]:
        """The parts of its log that are there by now. Each is a list of entries."""
        parts = (self._read(f"log-{number}") for number in count(start))
        return iter(lambda: next(parts), None)

    def add_log_part(self, number: int, entries: list[Any]) -> None:
        self._write(f"log-{number}", entries)

    def journals(self) -> dict[str, bytes]:
        """The journals that were rescued from its worker's disk."""
        return self._read("journals") or {}

    def set_journals(self, journals: dict[str, bytes]) -> None:
        self._write("journals", journals)
