"""One command's hold on a state: the lineage and serial of what it writes, and its journal."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from madang._addresses import ObjectAddress
from madang._backends.journal_file import JournalFile
from madang._backends.journal_records import CREATE, Checkpoint, Intent, outcome_record
from madang._backends.lock_info import new_id
from madang._backends.protocol import StateStore
from madang._diagnostics import DiagnosticError, failure
from madang._state.encoding import same_content
from madang._state.model import Snapshot, State, StateObject


class History:
    def __init__(self, store: StateStore) -> None:
        self.store = store
        stored = store.read()
        self.exists = stored is not None
        self.current = stored or Snapshot()
        self.serial_as_read = self.current.serial
        self.doubts: dict[ObjectAddress, Intent] = {}  # creates that may have happened
        self._unanswered: dict[ObjectAddress, Intent] = {}
        self._open_journal: JournalFile | None = None  # only between begin_changes and end_changes
        self._is_sealed_otherwise = store.needs_resealing

    def save(self, state: State) -> None:
        """The serial rises only with the content, so a run that changes nothing makes no saved plan stale."""
        if not self.exists or self._is_sealed_otherwise or not same_content(self.current.state, state):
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
        self.store.write(snapshot)
        self.current, self.exists, self._is_sealed_otherwise = snapshot, True, False

    def begin_changes(self, start: State) -> None:
        """Stores `start` first, which proves that the store can be written and gives the journal its base."""
        journal = self.store.journal
        if journal is None:
            return
        if journal.is_in_use():
            raise failure("Another apply is running", f"It is writing {journal.path}. Wait for it to end.")
        self.save(start)
        journal.open([Checkpoint.of(self.current).record(), *(item.doubt_record() for item in self.doubts.values())])
        self._open_journal = journal

    def intend(self, intent: Intent) -> None:
        """Like `record`, it is on disk only after `sync`."""
        if self._open_journal:
            self._unanswered[intent.address] = intent
            self._open_journal.append(intent.record())

    def record(self, changes: Mapping[ObjectAddress, StateObject | None], answers: ObjectAddress | None) -> None:
        if self._open_journal:
            self._open_journal.append(outcome_record(changes, answers))
            if answers:
                self._unanswered.pop(answers, None)

    def sync(self) -> None:
        if self._open_journal:
            self._open_journal.sync()

    def end_changes(self, state: State) -> None:
        """If `state` cannot be stored, the journal stays for the next command to replay."""
        try:
            self.save(state)
        finally:
            self._open_journal = None
            if self.store.journal:
                self.store.journal.close()
        self.doubts |= {address: item for address, item in self._unanswered.items() if item.action == CREATE}
        self.keep_doubts()

    def keep_doubts(self) -> None:
        """Leave nothing else in the journal."""
        objects = self.current.state.objects
        # An object that has since been imported is in doubt no more.
        self.doubts = {
            address: item for address, item in self.doubts.items() if item.replaces or address not in objects
        }
        if self.store.journal and not self.store.journal.is_in_use():
            self.store.journal.reduce_to(item.doubt_record() for item in self.doubts.values())
