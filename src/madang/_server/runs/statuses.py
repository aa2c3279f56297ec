"""A run's kinds and statuses, and the one table of the steps between those."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, Final

from sqlalchemy import Connection, Row, delete, update

from madang._server.core.errors import Conflict
from madang._server.tables.people import tokens
from madang._server.tables.runs import run_files, runs

APPLY, DESTROY, PLAN, DRIFT = "apply", "destroy", "plan", "drift"
CHANGING: Final = (APPLY, DESTROY)

QUEUED, PLANNING, AWAITING_APPROVAL, APPLYING = "queued", "planning", "awaiting approval", "applying"
APPLIED, NO_CHANGES, PLANNED, DRIFTED = "applied", "no changes", "planned", "drifted"
DISCARDED, BLOCKED, STALE, CANCELLED = "discarded", "blocked by policy", "stale", "cancelled"
FAILED, INTERRUPTED = "failed", "interrupted"

# A status that is no key here ends the run.
STEPS: Final[Mapping[str, tuple[str, ...]]] = {
    QUEUED: (PLANNING, DISCARDED),
    PLANNING: (AWAITING_APPROVAL, APPLYING, NO_CHANGES, PLANNED, DRIFTED, BLOCKED, CANCELLED, FAILED),
    AWAITING_APPROVAL: (APPLYING, DISCARDED, STALE),
    APPLYING: (APPLIED, BLOCKED, STALE, CANCELLED, FAILED, INTERRUPTED),
}
# Only a run that has not ended needs these files, and they hold its secrets.
_WORKING_FILES: Final = ("sources", "inputs", "plans")


def is_allowed(kind: str, old: str, new: str) -> bool:
    only_for = {AWAITING_APPROVAL: CHANGING, APPLYING: CHANGING, PLANNED: (PLAN,), DRIFTED: (DRIFT,)}
    return new in STEPS.get(old, ()) and kind in only_for.get(new, (kind,))


def move(connection: Connection, run: Row[Any], status: str, **columns: Any) -> None:
    """Give a locked run its next status. The token of its last job stops working, and any process may claim it."""
    if not is_allowed(run.kind, run.status, status):
        raise Conflict(f'The run is "{run.status}", so it cannot become "{status}".')
    ended = None if status in STEPS else time.time()
    values = {"status": status, "ended": ended, "holder": "", "lease": 0, "step": None} | columns
    connection.execute(update(runs).where(runs.c.id == run.id).values(values))
    connection.execute(delete(tokens).where(tokens.c.run_id == run.id))
    if ended:
        connection.execute(delete(run_files).where(run_files.c.run_id == run.id, run_files.c.name.in_(_WORKING_FILES)))
