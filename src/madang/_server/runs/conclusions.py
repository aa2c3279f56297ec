"""What follows from a job's report: the run's next status, its workspace's marks, and perhaps another run."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass
from typing import Any, Final

from sqlalchemy import Connection, Row, delete, select, update

from madang._server.core import audit, outbox
from madang._server.core.server import Server
from madang._server.runs import statuses
from madang._server.runs.jobs import Job
from madang._server.runs.left_states import note_left_states
from madang._server.runs.queue import start_run
from madang._server.runs.results import append_log, read_file, sealed_file, store_files
from madang._server.states.index import storable
from madang._server.states.locks import locks_in, release_locks_of_run
from madang._server.tables.runs import run_files, runs
from madang._server.tables.workspaces import workspaces
from madang._server.workspaces.settings import secret_of

_ROUNDS: Final = 50
_INTERRUPTED_RUNS: Final = 10  # whose acknowledgements count
_LISTED: Final = 100  # in the webhook


def overridable(report: dict[str, Any]) -> list[str]:
    """The soft-mandatory policies of the server that an approver would have to override."""
    return sorted({it["name"] for it in report.get("policies", ()) if it["blocks"] and _is_soft(it)})


def _is_soft(entry: dict[str, Any]) -> bool:
    return bool(entry["source"] == "server" and entry["level"] == "soft-mandatory")


def _line(text: str) -> str:
    return storable(" ".join(text.encode(errors="replace").decode().split())[:500])


@dataclass
class Conclusion:
    """One transaction, in which the run and its workspace are locked."""

    server: Server
    connection: Connection
    run: Row[Any]
    workspace: Row[Any]

    def end(self, status: str, problem: str = "", **columns: Any) -> None:
        if self.run.stopped_by and status == statuses.FAILED:
            status, problem = statuses.CANCELLED, ""
        columns["applied_at"] = time.time() if self.run.status == statuses.APPLYING else None
        statuses.move(self.connection, self.run, status, problem=_line(problem), **columns)
        if not columns.get("holds_queue"):
            release_locks_of_run(self.connection, self.run.id)
        if self.run.status == statuses.APPLYING:
            audit.record(self.connection, "server", "run.ended", self.workspace.name, f"run {self.run.id}: {status}")

    def _store(self, name: str, content: Any, run_id: int | None = None) -> None:
        store_files(self.connection, sealed_file(self.server, run_id or self.run.id, name, content))

    def _read(self, name: str, run_id: int | None = None) -> Any:
        return read_file(self.server, self.connection, run_id or self.run.id, name)

    def _mark(self, **columns: Any) -> None:
        self.connection.execute(update(workspaces).where(workspaces.c.id == self.workspace.id).values(columns))

    def planned(self, job: Job, report: dict[str, Any], files: list[dict[str, Any]], digest: str) -> None:
        run, is_whole = self.run, not report["problem"]
        if is_whole:
            self._learn_from(report)
        store_files(self.connection, *files)
        self._store("report", report)
        summary = _line(report.get("summary", ""))
        if blocking := [it["name"] for it in report.get("policies", ()) if it["blocks"] and not _is_soft(it)]:
            self.end(statuses.BLOCKED, f"It does not pass {', '.join(dict.fromkeys(blocking))}", summary=summary)
        elif not is_whole or run.stopped_by:
            self.end(statuses.FAILED, report["problem"])
        elif run.kind == statuses.DRIFT:
            self._drift_checked(job, report["drift"])
        elif not report["has_changes"]:
            if run.kind != statuses.PLAN and not run.follows:
                self._mark(drifted_at=None)
            self.end(statuses.NO_CHANGES, summary=summary)
        elif run.kind == statuses.PLAN:
            self.end(statuses.PLANNED, summary=summary)
        elif not report["ready"]:
            self.end(statuses.FAILED, "Its plans rest on mock or unknown outputs, which no unit of this run provides")
        elif not digest:
            self.end(statuses.FAILED, "Its plans could not be stored")
        else:
            has_doubts = overridable(report) or report["strays"] or report["moved"] or report["goes_back_from"]
            has_doubts = has_doubts or any(not it["is_known"] for it in report["pending"])
            status = statuses.AWAITING_APPROVAL if self.workspace.needs_approval or has_doubts else statuses.APPLYING
            statuses.move(self.connection, run, status, summary=summary, digest=digest[:20])
            release_locks_of_run(self.connection, run.id)

    def _learn_from(self, report: dict[str, Any]) -> None:
        """Note what a whole plan has read and replayed, and add to its report what only the server knows."""
        run, own, inputs = self.run, runs.c.workspace_id == self.workspace.id, self._read("inputs")
        watched = report.pop("watched")
        if inputs["is_branch"] and not run.follows and inputs["folder"] == self.workspace.folder:
            self._mark(watched_paths=watched)
        note_left_states(self.server, self.connection, self.workspace, report)
        report["goes_back_from"] = inputs.get("goes_back_from", "")
        if run.kind not in statuses.CHANGING:
            return
        interrupted = select(runs.c.id).where(own, runs.c.status == statuses.INTERRUPTED)
        self.connection.execute(
            delete(run_files).where(run_files.c.name == "journals", run_files.c.run_id.in_(interrupted))
        )
        latest = self.connection.scalars(interrupted.order_by(runs.c.id.desc()).limit(_INTERRUPTED_RUNS)).all()
        lefts = (self._read("left", id_) or {"pending": ()} for id_ in latest if report["pending"])
        gone = {(it["unit"], it["address"], it["apply"]) for left in lefts for it in left["pending"] if it["is_known"]}
        for item in report["pending"]:
            item["is_known"] = (item["unit"], item["address"], item["apply"]) in gone

    def _drift_checked(self, job: Job, drift: list[dict[str, Any]]) -> None:
        workspace = self.workspace
        meanwhile = select(runs.c.id).where(runs.c.workspace_id == workspace.id, runs.c.applied_at > job.started)
        applying = select(runs.c.id).where(runs.c.workspace_id == workspace.id, runs.c.status == statuses.APPLYING)
        if self.connection.scalar(meanwhile.limit(1)) or self.connection.scalar(applying.limit(1)):
            return self.end(statuses.CANCELLED, "An apply ran meanwhile, so what it found does not count")
        self._mark(drifted_at=(workspace.drifted_at or time.time()) if drift else None)
        if drift and not workspace.drifted_at:
            audit.record(self.connection, "server", "workspace.drifted", workspace.name, f"run {self.run.id}")
            if url := secret_of(self.server, workspace, "drift_webhook"):
                link = self.server.link(f"/workspaces/{workspace.name}/runs/{self.run.id}")
                body = {"event": "drift", "workspace": workspace.name, "run": self.run.id, "url": link}
                body |= {"count": len(drift), "objects": drift[:_LISTED]}
                secret = secret_of(self.server, workspace, "webhook_secret")
                outbox.enqueue(self.server, self.connection, f"drift of {workspace.name}", url, secret, body)
        summary = f"{len(drift):,} changed outside" if drift else "No drift"
        return self.end(statuses.DRIFTED if drift else statuses.NO_CHANGES, summary=summary)

    def applied(self, report: dict[str, Any], *, has_succeeded: bool, was_stopped: bool) -> None:
        plan = self._read("report")
        if blocking := [it for it in report.get("policies", ()) if it["blocks"]]:
            self._store("report", plan | {"policies": report["policies"]})
            self.end(statuses.BLOCKED, f"It does not pass {blocking[0]['name']} any more")
        elif has_succeeded:
            self.end(statuses.APPLIED)
            self._mark(drifted_at=None)
            if plan["remaining"] and not self.run.stopped_by:
                self._follow_up(plan["remaining"])
        elif report.get("is_stale"):
            self.end(statuses.STALE, report["problem"])
        elif was_stopped and not self.run.stopped_by:
            self.end(statuses.INTERRUPTED, "The server was stopped. The state has what was done")
        else:
            self.end(statuses.FAILED, report["problem"])

    def _follow_up(self, units: list[str]) -> None:
        run = self.run
        if run.round >= _ROUNDS or not self.workspace.repository:
            append_log(self.server, self.connection, run.id, f"Start another run for {', '.join(units)}.\n")
            return
        same = {name: getattr(run, name) for name in ("kind", "trigger", "author", "author_id", "commit", "message")}
        id_ = start_run(self.connection, self.workspace, **same, follows=run.id, round=run.round + 1)
        # The others are done, although a plan of one may never be empty.
        self._store("units", units, id_)
        append_log(self.server, self.connection, run.id, f"Run {id_} goes on with {', '.join(units)}.\n")

    def lost(self, job: Job, problem: str, left: dict[str, Any] | None, journals: dict[str, bytes]) -> None:
        """`left` is what an inspection has found."""
        left = left or {"locks": [], "pending": [], "is_whole": False, "is_replayed": False}
        if not left["locks"]:
            own = (lock for lock in locks_in(self.connection, self.workspace.id) if lock.run_id == self.run.id)
            left["locks"] = [{"unit": lock.unit or ".", "text": lock.info.describe()} for lock in own]
        left["pending"] = [item | {"is_known": False} for item in left["pending"]]
        self._store("left", left)
        if not left["is_replayed"]:
            self._store("journals", {"job": asdict(job), "journals": journals})
        holds_queue = bool(left["locks"]) or not left["is_whole"]
        self.end(statuses.INTERRUPTED, problem.rstrip("."), holds_queue=holds_queue)
