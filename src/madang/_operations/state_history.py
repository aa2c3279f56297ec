"""`state history` and `state diff`: reading a state's earlier versions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Final

from madang._base.diagnostics import DiagnosticError, Diagnostics, failure, warning
from madang._base.records import replace
from madang._engine.walk.stored_objects import marked_parts
from madang._language.values.borrowed import BorrowedSecrets, secret_texts
from madang._operations.backend_record import state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.state_access import read_store
from madang._render.resource_values import Schemas
from madang._render.state_diff import StateComparison
from madang._state.backends.protocol import StateStore
from madang._state.borrowed_secrets import hidden_in
from madang._state.history.differences import object_differences, output_differences
from madang._state.history.entries import Entry, entries_of
from madang._state.model import Snapshot, State
from madang._state.recovery import read_journal

DEFAULT_ENTRIES: Final = 20
_REFERENCE: Final = re.compile(r"([0-9]{1,19})(?:~([0-9]{1,9}))?")


class History:
    """A store's entries, newest first. They are read as far as they are needed, and each pass starts from the top."""

    def __init__(self, store: StateStore) -> None:
        assert store.history
        self._name, self._cipher = store.name, store.history.cipher
        self._versions, self.shortfall = store.history.versions()

    def __iter__(self) -> Iterator[Entry]:
        return entries_of(self._versions, self._cipher)

    def down_to(self, reference: str) -> Iterator[Entry]:
        """The entries as far as the one with that serial, which is the last. Raises if there is none."""
        wanted, seen = _parsed(reference), list[str]()
        for entry in self:
            yield entry
            if (entry.serial, entry.repeat) == wanted:
                return
            seen += filter(None, [entry.reference])
        has = f"It has {', '.join(seen[:DEFAULT_ENTRIES])}{' and more' * (len(seen) > DEFAULT_ENTRIES)}."
        detail = f"The history of {self._name} has no serial {reference}. {has if seen else 'It is empty.'}"
        raise failure("No such serial", f"{detail} {self.shortfall}".rstrip())

    def find(self, reference: str) -> Entry:
        for entry in self.down_to(reference):
            found = entry
        return found


def _parsed(reference: str) -> tuple[int, int]:
    if not (parts := _REFERENCE.fullmatch(reference)):
        raise failure("Invalid serial", 'A serial is a number, such as 7 or 7~1, as "madang state history" lists it.')
    return int(parts[1]), int(parts[2] or 0)


def list_history(context: OperationContext, limit: int) -> tuple[list[Entry], bool]:
    """The newest entries, and whether there are more. The current state may be damaged, or gone."""
    configuration = Configuration.of_folder(context, quiet=True)
    history = History(_recovered_store(configuration))
    if history.shortfall:
        context.diagnostics.add(warning("The history is limited", history.shortfall))
    entries = [replace(entry, data=b"") for entry in islice(history, limit + 1)]
    return entries[:limit], len(entries) > limit


def compare_serials(context: OperationContext, older: str, newer: str | None) -> StateComparison:
    """What changed from one serial to another, or to the current state."""
    configuration = Configuration.of_folder(context, quiet=True)
    store = _recovered_store(configuration)
    history = History(store)
    before = history.find(older)
    if newer is None:
        current = store.read() or Snapshot()
        return compare(configuration, before.snapshot(), current, current, (f"serial {older}", "the current state"))
    after, current = history.find(newer), Snapshot()
    with suppress(DiagnosticError):
        current = store.read() or current
    return compare(configuration, before.snapshot(), after.snapshot(), current, (f"serial {older}", f"serial {newer}"))


def _recovered_store(configuration: Configuration) -> StateStore:
    store = configuration.storage.store_at(state_location(configuration))
    with suppress(DiagnosticError):  # The history is needed most when the state or its journal is damaged.
        if read_journal(store.journal).checkpoints:
            read_store(configuration.context, store)
    return store


def compare(
    configuration: Configuration, before: Snapshot, after: Snapshot, current: Snapshot, names: tuple[str, str]
) -> StateComparison:
    """Compare two versions. What any of the three takes for a secret is hidden in both."""
    from madang._operations.shown_secrets import state_to_show

    states = [configuration.with_own_registry(snapshot).state for snapshot in (before, after, current)]
    hidden = frozenset[str]().union(*(hidden_in(state_to_show(configuration.storage, state)) for state in states))
    old, new = (with_marks_of(state, states) for state in states[:2])
    found = [
        item._replace(before=old.objects.get(item.moved_from or item.address), after=new.objects.get(item.address))
        for item in object_differences(*states[:2])
    ]
    outputs = [
        item._replace(before=old.outputs.get(item.name), after=new.outputs.get(item.name))
        for item in output_differences(*states[:2])
    ]
    secrets = hidden.union(*map(marked_texts, states))
    return StateComparison(
        names, found, outputs, BorrowedSecrets(hidden), secrets, lambda: _schemas(configuration, [old, new])
    )


def marked_texts(state: State) -> Iterator[str]:
    """The texts that a state marks. Another version may have them unmarked, in what was since renamed or removed."""
    yield from secret_texts([output.value for output in state.outputs.values() if output.sensitive])
    for stored in state.objects.values():
        yield from secret_texts(marked_parts(stored))


def with_marks_of(state: State, others: list[State]) -> State:
    """The state with all that the others mark as sensitive, since a secret is often marked only once it has leaked."""
    objects = {
        at: replace(
            stored,
            sensitive_paths=stored.sensitive_paths.union(
                *(other.objects[at].sensitive_paths for other in others if at in other.objects)
            ),
        )
        for at, stored in state.objects.items()
    }
    secret = {name for other in others for name, output in other.outputs.items() if output.sensitive}
    outputs = {name: replace(output, sensitive=name in secret) for name, output in state.outputs.items()}
    return replace(state, objects=objects, outputs=outputs)


def _schemas(configuration: Configuration, states: list[State]) -> Schemas:
    """The schemas that can be had. An old version may need a provider that is no longer installed."""
    from madang._operations.validate import schemas_for

    for needing in (states, []):
        context = configuration.context.with_services(diagnostics=Diagnostics())
        try:
            return schemas_for(Configuration.of_folder(context, quiet=True).load_calls(), needing)
        except DiagnosticError:
            if context.services.cancellation.is_cancelled:
                raise
    return {}
