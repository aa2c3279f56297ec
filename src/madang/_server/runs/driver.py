"""Seeing to one claimed run, in a thread of its own, until its plan or its apply is over."""

from __future__ import annotations

import os
import queue
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any, Final

from sqlalchemy import Connection, Row, delete, select, update
from sqlalchemy.exc import SQLAlchemyError

from madang._base.diagnostics import DiagnosticError
from madang._server.core.background import describe
from madang._server.core.database import locked_row
from madang._server.core.server import Server
from madang._server.runs import descriptions, repositories, statuses
from madang._server.runs.conclusions import Conclusion
from madang._server.runs.jobs import MOST_STEPS, Job, Left, Runner
from madang._server.runs.results import append_log, read_file, sealed_file, store_files
from madang._server.states.index import storable
from madang._server.states.locks import release_locks_of_run
from madang._server.tables.people import tokens
from madang._server.tables.runs import run_files, runs
from madang._server.tables.workspaces import workspaces
from madang._workers import run_state
from madang._workers.run_state import Outcome, step_tag
from madang._workers.spec import RunSpec
from madang._workers.step_records import StepRecords
from madang._workers.stores import StoreUnreachable

_TRIES: Final = 5  # of a plan
_KEEP_SECONDS: Final = 7 * 86400
_COLOURS: Final = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Driver:
    def __init__(self, server: Server, runner: Runner, holder: str, run_id: int, draining: threading.Event) -> None:
        self.is_cancelled = False
        self._server, self._runner, self._holder, self._id, self._draining = server, runner, holder, run_id, draining
        self._is_taken = False
        self._job: Job | None = None
        self._notes = queue.SimpleQueue[str]()
        self._unstored = ""

    @property
    def must_leave(self) -> bool:
        return self._is_taken or self._draining.is_set()

    def note(self, text: str) -> None:
        self._notes.put(f"{text}\n")

    def drive(self) -> None:
        """If it raises, the run's lease runs out, and it is taken up again."""
        try:
            while not self._try_job():
                if self.must_leave:
                    raise Left
        except Left:
            with suppress(Left), self._holding() as (connection, _, _):
                connection.execute(update(runs).where(runs.c.id == self._id).values(holder="", lease=0))
        except Exception as problem:
            if self._job or isinstance(problem, SQLAlchemyError):
                self.note(f"{describe(problem)} The server tries again.")
                self.tick()
                raise
            self.note(f"Error: {describe(problem)}")
            with self._concluding() as conclusion:
                is_users = isinstance(problem, DiagnosticError)
                conclusion.end(statuses.FAILED, describe(problem) if is_users else "Internal error")

    def _try_job(self) -> bool:
        """False if it is to be tried again."""
        run, workspace = self._rows()
        self._job, self.is_cancelled = Job(**run.step) if run.step else None, bool(run.stopped_by)
        if is_new := self._job is None:
            if run.stopped_by or (run.status == statuses.PLANNING and run.steps >= _TRIES):
                with self._concluding() as conclusion:
                    conclusion.end(statuses.FAILED, f"Its plan was lost {_TRIES} times")
                return True
            if run.status == statuses.PLANNING and not run.steps:
                self._gather(run, workspace)
            self._job = self._new_job()
        job = self._job
        assert job
        outcome = self._runner.run(job, self, is_new=is_new)
        if outcome.error:
            self.note(outcome.error)
        self._store_log(is_last=True)
        is_cut_short = outcome.status != run_state.SUCCEEDED and self.must_leave
        may_repeat = outcome.status == run_state.UNSTARTED or (
            not job.is_apply and (outcome.status == run_state.LOST or is_cut_short)
        )
        if may_repeat:
            self._forget_job()
        else:
            self._conclude(job, outcome)
        return not may_repeat

    def _rows(self) -> tuple[Row[Any], Row[Any]]:
        with self._server.database.reading() as connection:
            if (
                not (run := connection.execute(select(runs).where(runs.c.id == self._id)).first())
                or run.holder != self._holder
            ):
                self._is_taken = True
                raise Left
            return run, connection.execute(select(workspaces).where(workspaces.c.id == run.workspace_id)).one()

    @contextmanager
    def _holding(self) -> Iterator[tuple[Connection, Row[Any], Row[Any]]]:
        """A transaction with the run and its workspace locked, in which the notes are stored. Raises Left."""
        workspace_id = self._rows()[1].id
        while not self._notes.empty():
            self._unstored += self._notes.get()
        with self._server.database.writing() as connection:
            workspace, run = locked_row(connection, workspaces, workspace_id), locked_row(connection, runs, self._id)
            if not workspace or not run or run.holder != self._holder:
                self._is_taken = True
                raise Left
            append_log(self._server, connection, self._id, self._unstored)
            yield connection, run, workspace
        self._unstored = ""

    @contextmanager
    def _concluding(self) -> Iterator[Conclusion]:
        with self._holding() as (connection, run, workspace):
            yield Conclusion(self._server, connection, run, workspace)

    def _gather(self, run: Row[Any], workspace: Row[Any]) -> None:
        server, changes = self._server, run.kind in statuses.CHANGING
        revision = repositories.revision(server, workspace, run.commit, run.ref, is_on_branch=changes)
        with server.database.reading() as connection:
            inputs = descriptions.inputs_of(server, connection, workspace)
            is_named = run.commit and run.kind == statuses.APPLY
            applied = descriptions.applied_commit(connection, workspace.id) if is_named else ""
        inputs["is_branch"] = changes or not (run.commit or run.ref)
        inputs["goes_back_from"] = (
            applied if repositories.goes_back(server, workspace, revision.commit, applied) else ""
        )
        contents = {"inputs": inputs, "sources": descriptions.sources_of(revision, inputs["top"])}
        files = [sealed_file(server, run.id, *item) for item in contents.items()]
        self.note(f"Planning {revision.commit[:12]}: {revision.subject}")
        with self._holding() as (connection, _, _):
            store_files(connection, *files)
            found = {"commit": revision.commit, "message": run.message or storable(revision.subject)}
            connection.execute(update(runs).where(runs.c.id == run.id).values(found))

    def _new_job(self) -> Job:
        with self._holding() as (connection, run, workspace):
            job = Job(
                id=f"{workspace.name}-{run.id}-{os.urandom(4).hex()}",
                is_apply=run.status == statuses.APPLYING,
                pool=workspace.pool,
                checkout=descriptions.checkout_of(run),
                place=self._runner.place,
                started=time.time(),
                expiry=time.time() + _KEEP_SECONDS,
            )
            connection.execute(update(runs).where(runs.c.id == run.id).values(step=asdict(job), steps=run.steps + 1))
        return job

    def _forget_job(self) -> None:
        """It has changed nothing."""
        if not self.is_cancelled:
            self.note("It has changed nothing, and is tried again.")
        with self._holding() as (connection, run, _):
            connection.execute(update(runs).where(runs.c.id == run.id).values(step=None))
            connection.execute(delete(tokens).where(tokens.c.run_id == run.id))
            release_locks_of_run(connection, run.id)
        self._job = None

    def description(self, *, has_ended: bool = False) -> tuple[RunSpec, list[Any]]:
        job = self._job
        assert job
        journals = {} if job.is_apply else self._earlier_journals()
        with self._holding() as (connection, run, workspace):
            # To replay a journal is to finish the apply that wrote it.
            token = descriptions.issue_token(connection, run, job, writes_state=job.is_apply or bool(journals))
        with self._server.database.reading() as connection:
            more = {"token": token, "journals": journals, "has_ended": has_ended}
            return descriptions.describe_job(self._server, connection, run, workspace, job, **more)

    def _journals_of(self, job: Job) -> dict[str, bytes]:
        return {name: data for at in range(MOST_STEPS) for name, data in self._records(job, at).journals().items()}

    def _earlier_journals(self) -> dict[str, bytes]:
        """Those of interrupted runs that are yet to be replayed. A worker hands one in when it is back."""
        run, found = self._rows()[0], dict[str, bytes]()
        if run.kind in statuses.CHANGING:
            query = select(runs.c.id).join(run_files).where(runs.c.workspace_id == run.workspace_id)
            with self._server.database.reading() as connection:
                ids = connection.scalars(query.where(run_files.c.name == "journals").order_by(runs.c.id)).all()
                files = [read_file(self._server, connection, id_, "journals") for id_ in ids]
            for file in files:
                found |= file["journals"] or self._journals_of(Job(**file["job"]))
        return found

    def _records(self, job: Job, at: int) -> StepRecords:
        return StepRecords(self._runner.artifacts(job), step_tag(job.id, 0, at + 1))

    def tick(self) -> None:
        # The job goes on meanwhile, and its log is kept.
        with suppress(Left, SQLAlchemyError, DiagnosticError):
            self.is_cancelled = bool(self._rows()[0].stopped_by)
            self._store_log()

    def _store_log(self, *, is_last: bool = False) -> None:
        if (job := self._job) is None:
            return
        counts, text = list(job.log_parts), ""
        begun = max((at + 1 for at, count in enumerate(counts) if count), default=0)
        for at in range(MOST_STEPS) if is_last else range(max(begun - 1, 0), min(begun + 1, MOST_STEPS)):
            try:
                for part in self._records(job, at).log_parts(counts[at]):
                    text += "".join(str(said) + "\n" * (kind == "note") for kind, said, *_ in part if kind != "event")
                    counts[at] += 1
            except StoreUnreachable:
                if is_last:
                    raise
        if text or not self._notes.empty():
            job = replace(job, log_parts=counts)
            # One transaction has both, so that whoever takes over repeats no line.
            with self._holding() as (connection, run, _):
                append_log(self._server, connection, run.id, _COLOURS.sub("", text))
                connection.execute(update(runs).where(runs.c.id == run.id).values(step=asdict(job)))
            self._job = job

    def _artifact(self, job: Job, digest: str) -> Any:
        """None if there is none, or it has expired."""
        try:
            return self._runner.artifacts(job).get(digest) if digest else None
        except StoreUnreachable:
            raise
        except DiagnosticError as problem:
            self.note(describe(problem))
            return None

    def _conclude(self, job: Job, outcome: Outcome) -> None:
        report = self._artifact(job, outcome.report) or {"problem": outcome.error or "It gave no report"}
        if not job.is_apply:
            contents = {name: report.pop(name, None) for name in ("page", "markdown")}
            contents["plans"] = plans = self._artifact(job, outcome.plan)
            files = [sealed_file(self._server, self._id, name, it) for name, it in contents.items() if it]
            with self._concluding() as conclusion:
                conclusion.planned(job, report, files, outcome.plan if plans else "")
        elif outcome.status == run_state.LOST:
            journals = self._journals_of(job)
            with self._concluding() as conclusion:
                conclusion.lost(job, outcome.error or "Its worker stopped answering.", report.get("left"), journals)
        else:
            with self._concluding() as conclusion:
                has_succeeded = outcome.status == run_state.SUCCEEDED
                conclusion.applied(report, has_succeeded=has_succeeded, was_stopped=self.must_leave)
