"""Claiming runs for this process. A claim is a lease, so another process takes over those of one that has died."""

from __future__ import annotations

import fcntl
import os
import threading
import time
from contextlib import suppress
from typing import Any, Final

from sqlalchemy import Row, Select, and_, case, exists, or_, select, update

from madang._server.core.background import Chore, describe
from madang._server.core.database import locked_row
from madang._server.core.server import Server
from madang._server.runs import statuses
from madang._server.runs.child_runner import ChildRunner
from madang._server.runs.driver import Driver
from madang._server.runs.jobs import Runner
from madang._server.runs.repositories import forget_unused_mirrors
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces

LEASE_SECONDS: Final = 20
_RUNNING: Final = (statuses.PLANNING, statuses.APPLYING)


def _whose_turn() -> Select[Any]:
    """The queued runs that nothing holds up. One that goes on with another's work comes before all others."""
    other = runs.alias()
    place, others_place = (case((it.c.follows.is_(None), it.c.id), else_=0) for it in (runs, other))

    def none(*conditions: Any) -> Any:
        return ~exists().where(other.c.workspace_id == runs.c.workspace_id, *conditions)

    changes = other.c.kind.in_(statuses.CHANGING)
    may_change = and_(
        none(other.c.status.in_((*_RUNNING, statuses.AWAITING_APPROVAL)), changes),
        none(other.c.status == statuses.QUEUED, changes, others_place < place),
        none(other.c.status == statuses.INTERRUPTED, other.c.holds_queue),
    )
    may_start = or_(
        runs.c.kind == statuses.PLAN,
        and_(runs.c.kind == statuses.DRIFT, none(other.c.status == statuses.APPLYING)),
        and_(runs.c.kind.in_(statuses.CHANGING), may_change),
    )
    return select(runs.c.id, runs.c.workspace_id).where(runs.c.status == statuses.QUEUED, may_start)


_TURN: Final = _whose_turn()
# Nobody waits for a check for drift.
_NEXT: Final = _TURN.order_by(runs.c.kind == statuses.DRIFT, runs.c.id)
_OPEN: Final = select(*runs.c["id", "holder", "lease", "step"]).where(runs.c.status.in_(_RUNNING)).order_by(runs.c.id)


class Dispatcher:
    def __init__(self, server: Server) -> None:
        self._server, self._runner = server, _runner_for(server)
        self._threads: dict[int, threading.Thread] = {}
        self._draining, self._claiming = threading.Event(), threading.Lock()
        # Each process locks a file, so that those beside it need not wait for its leases to run out.
        self._processes, self._name = server.settings.data_dir / "work" / "processes", os.urandom(8).hex()
        self._processes.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(os.open(self._processes / self._name, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX)

    @property
    def chores(self) -> list[Chore]:
        return [Chore(self.claim_runs, 0.2), Chore(self.renew_leases, LEASE_SECONDS / 5), Chore(self.tidy_runs, 3600)]

    def claim_runs(self, server: Server) -> None:
        with self._claiming:
            if self._draining.is_set():
                return
            self._threads = {id_: thread for id_, thread in self._threads.items() if thread.is_alive()}
            with server.database.reading() as connection:
                begun = connection.execute(_OPEN).all()
                queued = connection.execute(_NEXT.limit(server.settings.slots)).all() if self._has_room else ()
            for run in begun:
                if run.id not in self._threads and (run.step or self._has_room) and self._is_free(run):
                    self._take_over(run)
            for run in queued:
                if self._has_room and run.id not in self._threads:
                    self._begin(run)

    @property
    def _has_room(self) -> bool:
        return len(self._threads) < self._server.settings.slots

    def _is_free(self, run: Row[Any]) -> bool:
        return bool(run.lease < time.time() or self._has_died(run.holder))

    def _has_died(self, process: str) -> bool:
        with suppress(OSError), open(self._processes / process, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return True
        return False

    def _claim(self) -> dict[str, Any]:
        return {"holder": self._name, "lease": time.time() + LEASE_SECONDS}

    def _take_over(self, run: Row[Any]) -> None:
        same = and_(runs.c.id == run.id, runs.c.holder == run.holder, runs.c.lease == run.lease)
        with self._server.database.writing() as connection:
            claim = update(runs).where(same, runs.c.status.in_(_RUNNING)).values(self._claim())
            is_ours = connection.execute(claim).rowcount
        if is_ours:
            self._drive(run.id)

    def _begin(self, found: Row[Any]) -> None:
        with self._server.database.writing() as connection:
            locked_row(connection, workspaces, found.workspace_id)
            run = locked_row(connection, runs, found.id)
            if run is None or not connection.execute(_TURN.where(runs.c.id == found.id)).first():
                return
            statuses.move(connection, run, statuses.PLANNING, **self._claim())
        self._drive(run.id)

    def _drive(self, run_id: int) -> None:
        def work() -> None:
            try:
                Driver(self._server, self._runner, self._name, run_id, self._draining).drive()
            except Exception as problem:
                self._server.say(f"Error in run {run_id}: {describe(problem)}")

        (thread := threading.Thread(target=work, name=f"run {run_id}", daemon=True)).start()
        self._threads = self._threads | {run_id: thread}

    def renew_leases(self, server: Server) -> None:
        for id_ in [id_ for id_, thread in self._threads.items() if thread.is_alive()]:
            with server.database.writing() as connection:
                connection.execute(
                    update(runs).where(runs.c.id == id_, runs.c.holder == self._name).values(self._claim())
                )

    def tidy_runs(self, server: Server) -> None:
        self._runner.tidy()
        forget_unused_mirrors(server)
        with server.database.reading() as connection:
            holders = {run.holder for run in connection.execute(_OPEN)}
        for file in self._processes.iterdir():
            with suppress(FileNotFoundError):
                is_old = time.time() - file.stat().st_mtime > LEASE_SECONDS
                if is_old and file.name not in holders and self._has_died(file.name):
                    file.unlink()

    def drain(self) -> None:
        """Claim no more, stop the child processes in good order, and leave the rest to the next process."""
        with self._claiming:
            self._draining.set()
        if threads := [thread for thread in self._threads.values() if thread.is_alive()]:
            self._server.say(f"Stopping. Waiting for {len(threads)} run(s) to be left in good order.")
        for thread in threads:
            thread.join()


def _runner_for(server: Server) -> Runner:
    if (cluster := server.settings.workers) is None:
        return ChildRunner(server)
    from madang._server.runs.pool_runner import PoolRunner

    return PoolRunner(server, cluster)
