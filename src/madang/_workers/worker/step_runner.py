"""Running one step on a worker: its process, its log and its outcome. Each has a thread of its own."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, Any, Final, TypeVar

import msgpack

from madang._base.diagnostics import DiagnosticError
from madang._state.backends.lock_info import LOST_STEPS_VARIABLE, STEP_VARIABLE
from madang._workers import run_state as states
from madang._workers.artifacts import Artifacts, pack, unpack
from madang._workers.keys import KEY_VARIABLE, SharedKey
from madang._workers.run_state import Outcome, Step
from madang._workers.spec import RunSpec
from madang._workers.step_records import StepRecords
from madang._workers.stores import Store, StoreUnreachable
from madang._workers.worker.work_folder import Checkout, WorkFolder

T = TypeVar("T")
_PROGRAM: Final = (sys.executable, "-P", "-m", "madang._unit_job")
# The worker's own keys, and a workspace that would turn every run to other states than its client meant.
_OWN: Final = re.compile(rf"{KEY_VARIABLE}|MADANG_(KEY_FILE|SERVER_KEY|DATABASE)|TEMPORAL_(?!CLOUD_).*|TF_WORKSPACE")
_LOG_SECONDS: Final = 0.5
_PULSES_PER_TIMEOUT: Final = 5
_STORE_PATIENCE: Final = 4  # in worker timeouts


@dataclass(frozen=True, eq=False)
class WorkerResources:
    store: Store
    key: SharedKey
    folder: WorkFolder
    environment: Mapping[str, str]

    def artifacts(self, expiry: float) -> Artifacts:
        return Artifacts(self.store, self.key, expiry)

    def rescue(self, checkout: Checkout) -> None:
        """Empty a checkout. The journal of an apply that did not end well goes, encrypted, to the outbox."""
        if (owner := checkout.owner) and (journals := checkout.journals()):
            tag, expiry = unpack(owner)
            StepRecords(Artifacts(self.folder.outbox, self.key, expiry), tag).set_journals(journals)
        checkout.wipe()

    def send_outbox(self) -> None:
        outbox = self.folder.outbox.path
        with suppress(StoreUnreachable, FileNotFoundError):
            for path in outbox.glob("**/journals"):
                self.store.write(path.relative_to(outbox).as_posix(), path.read_bytes())
                path.unlink()

    def tidy(self) -> None:
        """Clear away what steps have left that died with a worker."""
        for checkout in self.folder.checkouts():
            with checkout.locked() as lock:
                if lock is not None:
                    self.rescue(checkout)
        self.send_outbox()


@lru_cache(maxsize=4)
def _run_files(resources: WorkerResources, digest: str, expiry: float) -> tuple[RunSpec, bytes]:
    """A run's description and its packed sources, which all its steps share."""
    artifacts = resources.artifacts(expiry)
    spec = RunSpec(**artifacts.get(digest))
    return spec, pack(artifacts.get(spec.sources, resources.folder.cache))


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    """As a terminal does, so that hooks and provisioners get it too."""
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)


class StepRunner:
    def __init__(self, resources: WorkerResources, step: Step) -> None:
        self.last_contact = time.monotonic()  # with the artifact store
        self._resources, self._step = resources, step
        self._artifacts = resources.artifacts(step.expiry)
        self._records = StepRecords(self._artifacts, step.tag())
        self._process: subprocess.Popen[bytes] | None = None
        self._interrupted, self._ended = threading.Event(), threading.Event()
        self._log: list[Any] = []
        self._parts = self._pulse = 0
        self._result: dict[str, Any] | None = None

    def interrupt(self, *, again: bool = False) -> None:
        """Do as a first Ctrl-C does. With `again`, a further one, which gives up the calls in flight."""
        is_new = not self._interrupted.is_set()
        self._interrupted.set()
        if (is_new or again) and self._process:
            _signal_group(self._process, signal.SIGINT)

    def run(self) -> Outcome:
        try:
            if self._patiently(self._records.pulse) is not None:
                return Outcome(states.FAILED, error="This step has been run before, so it was refused.")
            self._patiently(lambda: self._records.set_pulse(0))
            if self._patiently(self._records.is_stopped):
                return Outcome(states.UNSTARTED)
            outcome = self._run_in_checkout()
        except DiagnosticError as problem:
            outcome = Outcome(states.FAILED, error=" ".join(f"{it.summary}: {it.detail}" for it in problem.diagnostics))
        except OSError as problem:
            outcome = Outcome(states.LOST if self._process else states.FAILED, error=f"On the worker: {problem}.")
        with suppress(StoreUnreachable):
            self._records.set_outcome(outcome)
        return outcome

    def _patiently(self, call: Callable[[], T]) -> T:
        while True:
            try:
                answer = call()
            except StoreUnreachable:
                if time.monotonic() - self.last_contact > _STORE_PATIENCE * self._step.worker_timeout:
                    raise
                time.sleep(_LOG_SECONDS)
            else:
                self.last_contact = time.monotonic()
                return answer

    def _run_in_checkout(self) -> Outcome:
        reporter = threading.Thread(target=self._keep_reporting, daemon=True)
        reporter.start()
        try:
            spec, sources = self._patiently(lambda: _run_files(self._resources, self._step.spec, self._step.expiry))
            job = self._patiently(lambda: self._job(spec))
            place = spec.checkout or os.path.normpath(f"{spec.folder}/{job['unit']['config']}")
            checkout = self._resources.folder.checkout(place)
            is_unsaved = self._when_free(checkout, lambda lock: self._run_process(checkout, lock, spec, job, sources))
        finally:
            self._ended.set()
            reporter.join()
        return Outcome(states.UNSTARTED) if is_unsaved is None else self._outcome(is_unsaved)

    def _job(self, spec: RunSpec) -> dict[str, Any]:
        step, get = self._step, self._artifacts.get
        rescued = (StepRecords(self._artifacts, step.tag(number)).journals() for number in step.lost)
        return {
            "spec": vars(spec) | {"units": []},
            "unit": spec.units[step.unit],
            "kind": step.kind,
            "handovers": [[spec.units[other]["config"], get(digest)] for other, digest in step.handovers],
            "plan": step.plan and get(step.plan),
            "journals": {name: data for journals in rescued for name, data in journals.items()},
            "acknowledged": step.acknowledged,
        }

    def _when_free(self, checkout: Checkout, work: Callable[[int], bool]) -> bool | None:
        """Do the work once no other run has the checkout. None if the step is interrupted before that."""
        is_told = False
        while not self._interrupted.is_set():
            with checkout.locked() as lock:
                if lock is not None:
                    return work(lock)
            if not is_told:
                self._log.append(["note", "Waiting for another run of this unit on the same worker."])
            is_told = not self._interrupted.wait(_LOG_SECONDS)
        return None

    def _run_process(self, checkout: Checkout, lock: int, spec: RunSpec, job: dict[str, Any], sources: bytes) -> bool:
        """Run the step's process to its end, and say whether it has left a state that it could not store."""
        step, resources = self._step, self._resources
        resources.rescue(checkout)
        try:
            temporary = checkout.begin(pack([step.tag(), step.expiry]))
            with subprocess.Popen(
                _PROGRAM,
                cwd=checkout.path,
                env=self._environment(spec) | {"TMPDIR": str(temporary)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,  # A Ctrl-C at the worker's terminal drains it, and must not reach its steps.
            ) as process:
                assert process.stdin and process.stdout
                self._converse(process, process.stdin, process.stdout, pack(job) + sources)
                _signal_group(process, signal.SIGKILL)  # What its hooks have left running has the run's secrets.
                process.wait()
            is_unsaved = step.changes_state and checkout.has_unsaved_state
            if self._result is not None and not is_unsaved:
                checkout.wipe()
            return is_unsaved
        finally:
            resources.rescue(checkout)
            resources.send_outbox()

    def _environment(self, spec: RunSpec) -> dict[str, str]:
        step, own = self._step, self._resources.environment
        kept = {name: text for name, text in own.items() if not _OWN.fullmatch(name)}
        lost = [] if step.kind == "inspect" else list(map(step.tag, step.lost))
        ours = {STEP_VARIABLE: step.tag(), LOST_STEPS_VARIABLE: " ".join(lost)}
        given = {"TF_PLUGIN_CACHE_DIR": str(self._resources.folder.providers)} | kept | spec.environment | ours
        # All units would share that folder, with its record of the backend, and it would outlast them.
        return {name: text for name, text in given.items() if name != "TF_DATA_DIR"}

    def _converse(self, process: subprocess.Popen[bytes], to: IO[bytes], from_: Any, job: bytes) -> None:
        """Its input stays open, since the end of that tells it that the worker has died."""
        with suppress(BrokenPipeError):
            to.write(job)
            to.flush()
        for kind, *content in msgpack.Unpacker(from_.raw, unicode_errors="surrogateescape", max_buffer_size=0):
            if kind == "ready":  # for signals
                self._process = process
                if self._interrupted.is_set():
                    self.interrupt(again=True)
            elif kind == "result":
                self._result = content[0]
                return
            else:
                self._log.append([kind, *content])

    def _keep_reporting(self) -> None:
        period = self._step.worker_timeout / _PULSES_PER_TIMEOUT
        due = time.monotonic() + period
        while not self._ended.wait(min(_LOG_SECONDS, period)):
            with suppress(DiagnosticError):
                self._send_log()
                if time.monotonic() >= due:
                    self._pulse, due = self._pulse + 1, time.monotonic() + period
                    self._records.set_pulse(self._pulse)
                    self.last_contact = time.monotonic()
                    if self._records.is_stopped():
                        self.interrupt()

    def _send_log(self) -> None:
        if entries := self._log[:]:
            self._records.add_log_part(self._parts, entries)
            del self._log[: len(entries)]
            self._parts += 1

    def _outcome(self, is_unsaved: bool) -> Outcome:
        result = self._result
        outcome = Outcome(**result["outcome"]) if result else Outcome(states.LOST, error="Its process was killed.")
        if is_unsaved:
            outcome.status, outcome.error = states.LOST, "Its state could not be stored."
        try:
            self._patiently(self._send_log)
            for name in ("report", "handover", "plan"):
                if result and result[name]:
                    setattr(outcome, name, self._patiently(lambda: self._artifacts.put(result[name])))  # noqa: B023
        except StoreUnreachable as problem:
            # What an apply did stands, whether or not it can be reported.
            status = outcome.status if self._step.changes_state else states.FAILED
            outcome = replace(outcome, status=status, error=problem.diagnostics[0].detail)
        return outcome
