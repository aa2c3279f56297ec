"""All that the workflow knows of a run.

It is stored in Temporal, encrypted, so a field is only ever added, with a default.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Final

RUN_FORMAT: Final = 1

# A run's states. One that waits, and one that has ended, is always at the start or the end of a workflow execution.
PLANNING, RUNNING = "planning", "running"
AWAITING_APPROVAL, INTERRUPTED = "awaiting approval", "interrupted"
SUCCEEDED, FAILED, CANCELLED, EXPIRED = "succeeded", "failed", "cancelled", "expired"
# A unit's states are those of a local run's results, and these.
WAITING, PLANNED, APPROVED = "waiting", "planned", "approved"
DEFERRED, SKIPPED, EXCLUDED = "deferred", "skipped", "excluded"
# How a step can end besides.
LOST, UNSTARTED = "lost", "unstarted"


@dataclass
class Outcome:
    """How one step ended. The texts other than `status` and `error` are digests of artifacts."""

    status: str
    report: str = ""
    handover: str = ""
    plan: str = ""
    has_changes: bool = False
    is_provisional: bool = False  # its plan rests on outputs that do not exist yet, and cannot be applied
    leaves_work: bool = False  # its plan defers something to a later round
    error: str = ""  # why there is no report


@dataclass
class Unit:
    name: str
    pool: str
    needs: list[int]  # places in the run's units
    status: str = WAITING
    steps: int = 0  # how many it has been given
    shown: int = 0  # the step whose log tells what became of it
    outcome: Outcome | None = None
    plan: str = ""  # the saved plan to apply
    blocker: int | None = None  # the unit whose failure had it skipped
    lost: list[int] = field(default_factory=list)  # its steps whose workers stopped answering
    is_resumed: bool = False
    acknowledged: list[str] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return self.status in (SUCCEEDED, DEFERRED, EXCLUDED)


@dataclass
class Run:
    id: str
    version: str  # of the workers that are to run its units
    spec: str  # the digest of what the workers need to know besides
    expiry: float  # seconds since the epoch
    units: list[Unit]
    command: str
    folder: str
    user: str
    state: str = RUNNING
    changes_state: bool = False  # then a step is never tried twice without the user's word
    needs_approval: bool = False
    passes_outputs: bool = True
    parallelism: int = 1
    fail_fast: bool = False
    ignore_errors: bool = False
    worker_timeout: float = 30  # seconds of silence after which a worker counts as gone
    events_per_execution: int = 8000
    decisions: list[str] = field(default_factory=list)  # who approved, resumed or cancelled it
    store: str = ""  # where its first client found the artifacts
    format: int = RUN_FORMAT

    @property
    def is_waiting(self) -> bool:
        return self.state in (AWAITING_APPROVAL, INTERRUPTED)

    @property
    def has_ended(self) -> bool:
        return self.state in (SUCCEEDED, FAILED, CANCELLED, EXPIRED)

    @property
    def digest(self) -> str:
        """What a user's word names: the plans that it lets be applied, or the steps that it gives up."""
        open_units = (unit for unit in self.units if unit.status in (PLANNED, INTERRUPTED))
        texts = (f"{unit.name}\0{unit.steps}\0{unit.plan}\0" for unit in open_units)
        return hashlib.sha256("".join([self.id, self.state, *texts]).encode(errors="replace")).hexdigest()[:20]

    def memo(self) -> dict[str, list[str]]:
        """What a list of runs shows."""
        return {"run": [self.state, self.command, self.folder, self.user]}


@dataclass
class Step:
    """One command in one unit."""

    run_id: str
    unit: int
    number: int
    kind: str  # "run", "plan" or "apply" around an approval, or "inspect" for what a lost step has left
    spec: str
    expiry: float
    worker_timeout: float
    changes_state: bool = False
    handovers: list[tuple[int, str]] = field(default_factory=list)
    plan: str = ""
    lost: list[int] = field(default_factory=list)
    acknowledged: list[str] = field(default_factory=list)
    is_cancelled: bool = False

    @property
    def id(self) -> str:
        return f"{self.unit}.{self.number}"

    def tag(self, number: int | None = None) -> str:
        """What its locks and its artifacts name it by, or another step of its unit."""
        return step_tag(self.run_id, self.unit, number or self.number)


@dataclass
class Decision:
    """A user's word on a run."""

    user: str
    version: str
    digest: str  # of the run as the user saw it, or for a cancellation its id
    acknowledged: dict[str, list[str]] = field(default_factory=dict)  # by unit


def step_tag(run_id: str, unit: int, number: int) -> str:
    return f"{run_id}/{unit}.{number}"


def pool_queue(pool: str, key_id: str, version: str) -> str:
    """Where a pool's steps wait. A worker with another key or version never sees them."""
    return f"madang/pool/{pool}/{key_id}/{version}"
