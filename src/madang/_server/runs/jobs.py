"""A job is one try at a run's plan or apply. A child process runs it, or a pool of workers, behind one interface."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Final, Protocol

from madang._workers.artifacts import Artifacts
from madang._workers.run_state import Outcome
from madang._workers.spec import RunSpec

TICK_SECONDS: Final = 0.25
MOST_STEPS: Final = 8  # of one job: its tries on workers, and the inspections after it


@dataclass
class Job:
    """It is stored with its run, so that another process can go on with it. A field is only ever added."""

    id: str
    is_apply: bool
    pool: str
    checkout: str  # Jobs with the same one run at the same path, and so one at a time on a machine.
    place: str  # of the runner that started it
    started: float
    expiry: float  # of its artifacts
    log_parts: list[int] = field(default_factory=lambda: [0] * MOST_STEPS)  # how many of each step's are stored


class Left(Exception):
    """This process has stopped seeing to the run, and another will."""


class Owner(Protocol):
    """The run, as its job's runner sees it."""

    is_cancelled: bool

    @property
    def must_leave(self) -> bool:
        """Whether the server is stopping, or another process has taken the run."""

    def description(self, *, has_ended: bool = False) -> tuple[RunSpec, list[Any]]:
        """What the job is to do, with a new token, and its files."""

    def tick(self) -> None:
        """Store the new parts of the log, and bring the two flags up to date."""

    def note(self, text: str) -> None:
        """Add a line to the log. Safe in any thread."""


class Runner(Protocol):
    place: str

    def artifacts(self, job: Job) -> Artifacts: ...

    def run(self, job: Job, owner: Owner, *, is_new: bool) -> Outcome:
        """Start the job unless that has been done, and wait for its end. Raises Left.

        An apply is never started twice. If it is lost, the report is that of an inspection, if there could be one.
        """

    def tidy(self) -> None: ...
