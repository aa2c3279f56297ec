"""One command's hold on a state: the lineage and serial of what it writes, its record, and its journal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from madang._base.diagnostics import Diagnostic, DiagnosticError, failure, warning
from madang._base.records import replace
from madang._language.addresses import ObjectAddress
from madang._state.authors import Author, PlanFacts, WriteStatus
from madang._state.backends.lock_info import new_id
from madang._state.backends.protocol import StateStore
from madang._state.encoding import same_content
from madang._state.journal.file import JournalFile, Record
from madang._state.journal.records import (
    Checkpoint,
    Intent,
    outcome_record,
    outputs_record,
    pending_record,
    run_record,
)
from madang._state.model import Snapshot, State, StateObject, StateOutput

if TYPE_CHECKING:
    from madang._state.history.recorder import Recorder


class StateManager:
    """Writes a state's snapshots, each with the record of who wrote it, and its journal.

    `author` is None only for the state of a test, which has no history.
    """

    def __init__(self, store: StateStore, author: Author | None) -> None:
        self.store = store
        self.warnings: list[Diagnostic] = []
        self._author = author
        self._plan: PlanFacts | None = None  # only between begin_apply and end_changes
        self._status: WriteStatus = "complete"
        self._recorder: Recorder | None = None  # from the first write of a change until its last
        stored = store.read()
        self.exists = stored is not None
        self.current = stored or Snapshot()
        self.serial_as_read = self.current.serial
        self.run = ""  # the id of the latest apply
        self.own_runs: set[str] = set()  # those that ran here, whose pending creates the journal keeps a copy of
        self._open_journal: JournalFile | None = None  # only between begin_changes and end_changes
        self._is_sealed_otherwise = store.needs_resealing

    @contextmanager
    def acting_as(self, command: str, *, restored_serial: int | None = None) -> Iterator[None]:
        """Record the enclosed writes under another command's name, as when one command finishes another's work."""
        author = self._author
        self._author = author and author._replace(command=command, restored_serial=restored_serial)
        try:
            yield
        finally:
            self._author = author

    def save(self, state: State) -> None:
        """Store a state.

        The serial rises only with the content, so a run that changes nothing makes no saved plan stale.
        """
        must_conclude = self._recorder and self._status != "unfinished"  # or the apply would pass for a killed one
        if not self.exists or self._is_sealed_otherwise or must_conclude or not same_content(self.current.state, state):
            self.replace(self.successor(state))
        elif self.store.reads_elsewhere:
            self.replace(self.current)

    def successor(self, state: State) -> Snapshot:
        return Snapshot(state, self.current.lineage or new_id(), self.current.serial + 1)

    def replace(self, snapshot: Snapshot) -> None:
        if self._open_journal:
            # If the journal has failed, the snapshot is needed all the more.
            with suppress(DiagnosticError):
                self._open_journal.append(Checkpoint.of(snapshot).record())
                self._open_journal.sync()
        self._write(snapshot)
        self.current, self.exists, self._is_sealed_otherwise = snapshot, True, False
        if self.own_runs and not self._open_journal:
            self.reduce_journal()

    def _write(self, snapshot: Snapshot) -> None:
        if self._author is None:
            self.store.write(snapshot)
            return
        if self._recorder is None:
            from madang._state.history.recorder import Recorder

            self._keep()  # Another tool may have written it.
            self._recorder = Recorder(self._author, self.current.state, self._plan)
        status: WriteStatus = "unfinished" if snapshot.state.transfer else self._status
        self.store.write(replace(snapshot, record=self._recorder.next_record(snapshot.state, status)))
        if status != "unfinished":
            self._recorder = None
            self._keep()

    def _keep(self) -> None:
        """Add the stored state to the history. To fail at that must not keep a state from being saved."""
        try:
            if self._author and (history := self.store.history):
                history.keep()
        except DiagnosticError as problem:
            self.warnings += [warning("State not kept in its history", item.detail) for item in problem.diagnostics]

    def check_alone(self) -> None:
        """Raise if a live apply has the journal, which only -lock=false gets to see."""
        if (journal := self.store.journal) and journal.is_in_use():
            raise failure("Another apply is running", f"It is writing {journal.path}. Wait for it to end.")

    def begin_apply(self, plan: PlanFacts) -> None:
        """Count all writes until `end_changes` as one change, which this plan made."""
        self._plan, self._status = plan, "unfinished"

    def begin_changes(self, start: State, run: str) -> None:
        """Store `start`, which proves that the store can be written, and open the journal on top of it."""
        journal, self.run = self.store.journal, run
        if journal is None:
            return
        self.check_alone()
        self.save(start)
        journal.open([run_record(run), Checkpoint.of(self.current).record(), *self._pending_records()])
        self._open_journal = journal
        self.own_runs.add(run)

    def intend(self, intent: Intent) -> None:
        """Journal that a provider is about to be asked. Like `record`, it is on disk only after `sync`."""
        if self._open_journal:
            self._open_journal.append(intent.record())

    def record(self, changes: Mapping[ObjectAddress, StateObject | None], answers: ObjectAddress | None) -> None:
        if self._open_journal:
            self._open_journal.append(outcome_record(changes, answers))

    def record_outputs(self, changes: Mapping[str, StateOutput | None]) -> None:
        if self._open_journal:
            self._open_journal.append(outputs_record(changes))

    def sync(self) -> None:
        if self._open_journal:
            self._open_journal.sync()

    def end_changes(self, state: State, *, is_complete: bool = True) -> None:
        """Store the final state. If that fails, the journal stays for the next command to replay."""
        self._status, before = "complete" if is_complete else "failed", self.current
        try:
            self.save(state.without_settled_run(self.run))
            if self.current is before:
                self._keep()  # Another tool may have encrypted the state, and left its history in the clear.
        finally:
            self._open_journal, self._plan, self._recorder, self._status = None, None, None, "complete"
            if self.store.journal:
                self.store.journal.close()
        self.reduce_journal()

    def reduce_journal(self) -> None:
        """Leave in the journal only the copies of pending creates. Call it once the state has all else."""
        if self.store.journal and not self.store.journal.is_in_use():
            self.store.journal.reduce_to(self._pending_records())

    def _pending_records(self) -> list[Record]:
        return [pending_record(item) for item in self.current.state.pending_creates if item.run in self.own_runs]
