"""Running jobs in child processes of the server, as a worker runs its steps."""

from __future__ import annotations

import os
import re
import signal
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Final

from madang._server.core.server import Server
from madang._server.runs.jobs import MOST_STEPS, TICK_SECONDS, Job, Left, Owner
from madang._workers import run_state
from madang._workers.artifacts import Artifacts, delete_expired, pack
from madang._workers.run_state import Outcome, Step, step_tag
from madang._workers.spec import PID_FILE
from madang._workers.step_records import StepRecords
from madang._workers.stores import FolderStore
from madang._workers.worker.step_runner import StepRunner, WorkerResources
from madang._workers.worker.work_folder import Checkout, WorkFolder

# The server's own secrets and settings.
_OWN: Final = re.compile(r"MADANG_(SERVER_KEY|DATABASE|WORKER_KEY|KEY_FILE)|PG.*|TEMPORAL_.*")
_ORPHAN_SECONDS: Final = 30  # for the process of a dead server to stop, before it gives up its calls in flight
_CANCEL_SECONDS: Final = 600  # and the same for one that is cancelled


class ChildRunner:
    def __init__(self, server: Server) -> None:
        folder, own = server.settings.data_dir / "work", server.settings.environment
        environment = {name: text for name, text in own.items() if not _OWN.fullmatch(name)}
        self._resources = WorkerResources(
            FolderStore(folder / "artifacts"), server.key, WorkFolder(folder), environment
        )
        with suppress(FileExistsError):
            (folder / "place").symlink_to(os.urandom(8).hex())
        self.place = os.readlink(folder / "place")
        self._timeout = server.settings.worker_timeout

    def artifacts(self, job: Job) -> Artifacts:
        return self._resources.artifacts(job.expiry)

    def tidy(self) -> None:
        resources = self._resources
        resources.tidy()
        for store in (resources.store, resources.folder.cache, resources.folder.outbox):
            delete_expired(store, time.time())

    def _records(self, job: Job, number: int) -> StepRecords:
        return StepRecords(self.artifacts(job), step_tag(job.id, 0, number))

    def run(self, job: Job, owner: Owner, *, is_new: bool) -> Outcome:
        if job.place != self.place:
            outcome = Outcome(run_state.LOST, error="The server that ran it has stopped answering.")
        elif self._records(job, 1).pulse() is None:
            outcome = Outcome(run_state.UNSTARTED) if owner.is_cancelled else self._step(job, owner, 1)
        else:
            outcome = self._outcome_of_orphan(job, owner)
        if job.is_apply and outcome.status == run_state.LOST:
            unused = (number for number in range(2, MOST_STEPS + 1) if self._records(job, number).pulse() is None)
            report = self._step(job, owner, number).report if (number := next(unused, None)) else ""
            if owner.must_leave:
                raise Left
            return replace(outcome, report=report)
        return outcome

    def _step(self, job: Job, owner: Owner, number: int) -> Outcome:
        """The first step is the job itself, and any other inspects what that has left."""
        (spec, files), artifacts = owner.description(has_ended=job.place == self.place), self.artifacts(job)
        spec.sources, is_first = artifacts.put(files), number == 1
        step = Step(job.id, 0, number, "run", artifacts.put(asdict(spec)), job.expiry, self._timeout, job.is_apply)
        runner = StepRunner(self._resources, step if is_first else replace(step, kind="inspect", lost=[1]))
        ended, gives_up_at = Future[Outcome](), None

        def work() -> None:
            try:
                ended.set_result(runner.run())
            except BaseException as problem:
                ended.set_exception(problem)

        threading.Thread(target=work, name=job.id, daemon=True).start()
        while not wait([ended], TICK_SECONDS).done:
            owner.tick()
            if gives_up_at is None and (owner.must_leave or (owner.is_cancelled and is_first)):
                runner.interrupt()
                gives_up_at = time.monotonic() + _CANCEL_SECONDS
            elif gives_up_at and time.monotonic() > gives_up_at:
                runner.interrupt(again=True)
                gives_up_at += _CANCEL_SECONDS
        return ended.result()

    def _outcome_of_orphan(self, job: Job, owner: Owner) -> Outcome:
        """Wait for the job of a server that has died. Its token still works, so it can store its state."""
        records, checkout = self._records(job, 1), self._resources.folder.checkout(job.checkout)
        records.stop()
        gives_up_at, is_told = time.monotonic() + _ORPHAN_SECONDS, False
        while not (outcome := records.outcome()):
            with checkout.locked() as lock:
                if lock is not None or checkout.owner not in (None, pack([step_tag(job.id, 0, 1), job.expiry])):
                    if lock is not None:
                        self._resources.rescue(checkout)
                    self._resources.send_outbox()
                    return records.outcome() or Outcome(run_state.LOST, error="The server stopped while it ran.")
            if not is_told:
                owner.note("The server has restarted. Waiting for the run's process to stop.")
                is_told = True
            owner.tick()
            if owner.must_leave:
                raise Left
            if time.monotonic() > gives_up_at:
                _interrupt(checkout)
                gives_up_at += _ORPHAN_SECONDS
            time.sleep(TICK_SECONDS)
        return outcome


def _interrupt(checkout: Checkout) -> None:
    """Its process holds the checkout's lock, so the id is still its own."""
    with suppress(OSError, ValueError):
        if (pid := int((checkout.path / PID_FILE).read_text())) > 1:
            os.kill(pid, signal.SIGINT)
