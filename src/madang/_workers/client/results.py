"""What became of each unit of a run on workers, in the form that a local run gives."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from madang._base.diagnostics import Diagnostic, error, warning
from madang._base.files import write_atomically
from madang._install.os_errors import os_errors_as
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.run.settings import JSON_FILE, PLAN_FILE
from madang._workers import run_state as states
from madang._workers.artifacts import Artifacts
from madang._workers.reports import result_from_data
from madang._workers.run_state import Run, Unit
from madang._workers.spec import RunSpec

_READERS: Final = 8
_STATUSES: Final = {states.APPROVED: UnitStatus.WAITING}


@dataclass
class RemoteResult:
    unit: Unit
    result: UnitRunResult
    warnings: list[Diagnostic] = field(default_factory=list)
    unshown: list[Diagnostic] = field(default_factory=list)  # those of its errors that are in no log
    plan_json: bytes | None = field(default=None, repr=False)
    findings: Mapping[str, Any] | None = None  # what an interrupted step has left: state, lock and pending


def results_of(run: Run, spec: RunSpec, artifacts: Artifacts, folder: Path) -> list[RemoteResult]:
    """In the order of the run, and then the excluded units. `folder` stands for the one that the run was started in."""

    def report(unit: Unit) -> Any:
        return unit.outcome and unit.outcome.report and artifacts.get(unit.outcome.report)

    def config(relative: str) -> Path:
        return Path(os.path.normpath(folder / relative))

    with ThreadPoolExecutor(_READERS) as pool:
        reports = zip(run.units, spec.units, pool.map(report, run.units), strict=True)
        found = [_result(run, unit, config(own["config"]), data) for unit, own, data in reports]
    for relative, reason, cause in spec.left_out:
        result = UnitRunResult(config(relative), UnitStatus.EXCLUDED, 0, reason, cause, time.time(), time.time())
        found.append(RemoteResult(Unit(relative, "", [], states.EXCLUDED), result))
    return found


def _result(run: Run, unit: Unit, config: Path, data: Any) -> RemoteResult:
    now = time.time()
    result, warnings = result_from_data(data, config) if data else (UnitRunResult(config, started=now, ended=now), [])
    found = RemoteResult(unit, result, warnings, [], data and data["json"], data and data["findings"])
    result.outcome = _STATUSES.get(unit.status) or UnitStatus(unit.status)
    problem = unit.outcome.error if unit.outcome else ""
    if unit.status == states.INTERRUPTED:
        has_failed = unit.outcome and unit.outcome.status == states.FAILED
        result.status, result.reason, result.ended = 1, "run error", result.started
        result.cause = problem or ("it failed after it was resumed" if has_failed else "its worker stopped answering")
    elif unit.status == states.SKIPPED:
        result.status, result.ended = 0, result.started
        result.reason, result.cause = (
            "",
            {states.CANCELLED: "interrupted", states.EXPIRED: "expired"}.get(run.state, "not applied"),
        )
        if unit.blocker is not None:
            result.reason, result.cause = "ancestor error", run.units[unit.blocker].name
    elif result.outcome is UnitStatus.WAITING:
        before = [run.units[at].name for at in unit.needs if not run.units[at].is_done]
        result.cause = f"after {', '.join(before[:3])}{', ...' * bool(before[3:])}" if before else ""
    elif problem:
        found.unshown = [error("Step failed on its worker" if unit.status == states.FAILED else "No report", problem)]
        if unit.status == states.FAILED:
            result.status, result.reason, result.cause = 1, "run error", problem.partition(":")[0].rstrip(".")
            result.errors = [*result.errors, *found.unshown]
    if unit.lost and unit.status in (states.SKIPPED, states.FAILED) and not data:
        found.unshown.append(
            warning(
                "Its state may be locked", "A worker has died in it. The next run names the lock, for force-unlock."
            )
        )
    return found


def interruption_report(item: RemoteResult) -> Diagnostic:
    """The lock and the objects that an interrupted unit may have left."""
    if not (findings := item.findings):
        detail = (
            "No worker could look at its state. It may be locked, and objects may exist that it does not have. "
            "A resumed run does not make those again: it stops, and names them."
        )
        return error("Unit interrupted", detail)
    lock = findings["lock"]
    lines = [f"Its state is {'still locked' if lock else 'not locked'}: {findings['state']}", *filter(None, [lock])]
    if pending := findings["pending"]:
        lines += [
            "These were being created, and the state does not have them:",
            *(f"  {it}" for it in pending.values()),
        ]
        lines.append("Look for each. Import or delete one that exists. Name one that is gone with --acknowledge.")
    else:
        lines.append("It has every object that was made.")
    if findings.get("has_journal"):
        lines.append(
            "Its journal was rescued. A resumed run first stores what that knows, and a cancelled one does not."
        )
    return error("Unit interrupted", "\n".join(lines))


def write_plans(
    results: Iterable[RemoteResult], artifacts: Artifacts, out_dir: Path | None, json_out_dir: Path | None
) -> None:
    """Put a run's plans where a local run would have. A unit that has none loses its older one."""
    with os_errors_as("Cannot save a plan"):
        for item in results:
            saved = item.unit.outcome and item.unit.outcome.plan
            if out_dir and item.unit.outcome:
                _replace(out_dir / item.unit.name / PLAN_FILE, artifacts.get(saved) if saved else None)
            if json_out_dir and item.plan_json:
                _replace(json_out_dir / item.unit.name / JSON_FILE, item.plan_json)


def _replace(path: Path, data: bytes | None) -> None:
    path.unlink(missing_ok=True)
    if data is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
