"""Bringing a state up to date from the journal of an apply that did not end in good order."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import starmap
from pathlib import Path

from madang._base.diagnostics import Diagnostic, Diagnostics, warning
from madang._base.files import write_atomically
from madang._base.records import replace
from madang._language.addresses import BUILTIN_PROVIDER, Mode, ObjectAddress
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.json_codec import format_json
from madang._language.values.paths import PathError
from madang._state.encoding import same_content
from madang._state.journal.file import JournalFile
from madang._state.journal.records import PENDING_INTENTS, Checkpoint, Replay, replay
from madang._state.manager import StateManager
from madang._state.model import PendingCreate, State, StateObject
from madang._state.pending_creates import pending_creates_warning

_LISTED = 20


def read_journal(journal: JournalFile | None) -> Replay:
    """What a journal adds up to. It is empty while a live run is writing it."""
    if journal is None or journal.is_in_use():
        return Replay()
    try:
        return replay(journal.read())
    except (ValueError, PathError) as problem:
        raise journal.damaged(str(problem).rstrip(".")) from None


def recover(state_manager: StateManager, diagnostics: Diagnostics) -> None:
    """Store what the journal knows and the state does not.

    Call it under the lock. It can itself be cut short at any point, and then does the same again.
    """
    journal, found = state_manager.store.journal, read_journal(state_manager.store.journal)
    if journal is None or not (found.checkpoints or found.pending):
        return
    stored = state_manager.current.state
    state = stored.inheriting(found.pending)
    if found.checkpoints:
        news = {at: item for at, item in found.objects.items() if not _same(at, item, stored.objects.get(at))}
        if Checkpoint.of(state_manager.current) in found.checkpoints:
            state = _replayed(state, found, news)
            diagnostics.add(_recovered(news, found))
        elif found.run in stored.interrupted_runs:
            state = _narrowed(state, found)
            added = {at: item for at, item in state.objects.items() if at not in stored.objects}
            if missing := _settled_but_missing(state, found):
                diagnostics.add(_report_missing(state_manager, journal, missing))
            if added or not missing:
                diagnostics.add(_recovered(added, found))
        else:
            state = state.inheriting([*found.unanswered_creates, *_unrecorded(state, found.run, news)])
            diagnostics.add(_set_aside(state_manager, journal) if news else _recovered(news, found))
    if not same_content(stored, state):
        with state_manager.acting_as("recovery"):
            state_manager.save(state)
    state_manager.own_runs |= {found.run, *(item.run for item in found.pending)}
    state_manager.reduce_journal()
    if found.checkpoints:
        diagnostics.add(*pending_creates_warning(state))


def _replayed(state: State, found: Replay, news: Mapping[ObjectAddress, StateObject | None]) -> State:
    """The state with the whole journal applied.

    Nobody has written the state since, so the journal says exactly how the run's creates ended.
    """
    state = replace(
        state,
        objects={address: item for address, item in {**state.objects, **news}.items() if item},
        outputs={name: item for name, item in {**state.outputs, **found.outputs}.items() if item},
    )
    earlier = [item for item in state.pending_creates if item.run != found.run]
    return state.with_pending_creates([*earlier, *found.unanswered_creates]).without_settled_run(found.run)


def _narrowed(state: State, found: Replay) -> State:
    """The state with the journal's answers to its pending creates.

    Other runs of madang have written the state since. Only the creates that are still pending there are news.
    """
    objects: dict[ObjectAddress, StateObject] = {}
    pending, asked = [], {item.address: item for item in found.unanswered_creates}
    unfinished = {(item.address, item.label, item.is_owed) for item in found.unanswered_creates}
    for item in state.pending_creates:
        address, made = ObjectAddress(item.address), found.objects.get(ObjectAddress(item.origin))
        if item.run != found.run:
            pending.append(item)
        elif item.is_action:
            pending += [item] if (item.origin, item.label, item.is_owed) in unfinished else []
        elif item.origin in asked:
            pending.append(asked[item.origin].moved_to(item.address))
        elif made and (address in state.objects or item.address.resource.type != item.origin.resource.type):
            # The outcome may be that of a replacement's delete, which failed and left the old object.
            if not _same(address, made, state.objects.get(address)):
                pending.append(replace(item, label=_label(made) or item.label))
        elif made:
            objects[address] = made
    return replace(state, objects={**state.objects, **objects}).with_pending_creates(pending)


def _settled_but_missing(state: State, found: Replay) -> dict[ObjectAddress, StateObject]:
    """What the journal's run made, and the state has neither as pending nor, at any address, as an object."""
    pending = {item.origin for item in state.pending_creates if item.run == found.run}
    held = {_identity(address, stored) for address, stored in state.objects.items()}
    return {
        address: made
        for address in sorted(found.creates, key=ObjectAddress.order)
        if (made := found.objects.get(address))
        and made.provider.source != BUILTIN_PROVIDER
        and address.instance not in pending
        and _identity(address, made) not in held
    }


def _unrecorded(state: State, run: str, news: Mapping[ObjectAddress, StateObject | None]) -> Iterator[PendingCreate]:
    """The journal's creates that the state does not account for.

    Another engine has written the state since. What the journal made, and the state does not hold, may exist.
    """
    for address, stored in news.items():
        if stored and address.instance.resource.mode is Mode.MANAGED and not address.deposed:
            other = state.objects.get(address)
            if stored.provider.source != BUILTIN_PROVIDER and (other is None or _id_of(other) != _id_of(stored)):
                yield PendingCreate(address.instance, run, label=_label(stored))


def _same(address: ObjectAddress, first: StateObject | None, second: StateObject | None) -> bool:
    if first is None or second is None:
        return first is second
    return same_content(State({address: first}), State({address: second}))


def _listing(lines: Iterable[str]) -> str:
    found = list(lines)
    more = [f"and {len(found) - _LISTED} more"] if len(found) > _LISTED else []
    return "".join(f"\n  {line}" for line in found[:_LISTED] + more)


def _recovered(news: Mapping[ObjectAddress, StateObject | None], found: Replay) -> Diagnostic:
    def outcome(stored: StateObject | None) -> str:
        return "destroyed" if stored is None else "unfinished, so tainted" if stored.tainted else "recorded"

    detail = "The last apply did not end in good order. "
    if news:
        detail += f"Its journal gave {len(news)} changes that the state lacked:"
        detail += _listing(f"{address}: {outcome(news[address])}" for address in sorted(news, key=ObjectAddress.order))
    else:
        detail += "The state already had all that its journal recorded."
    if unanswered := [item for item in found.unanswered.values() if item.action not in PENDING_INTENTS]:
        detail += "\nThese were in flight. The next refresh shows how they ended:"
        detail += _listing(f"{item.address}: {item.action}" for item in unanswered)
    return warning("Recovered from an interrupted apply", detail)


def _keep_copy(journal: JournalFile) -> Path:
    kept = journal.path.with_name(f"{journal.path.name}.{int(time.time())}.unapplied")
    write_atomically(kept, journal.path.read_bytes())
    return kept


def _report_missing(
    state_manager: StateManager, journal: JournalFile, missing: Mapping[ObjectAddress, StateObject]
) -> Diagnostic:
    def line(address: ObjectAddress, made: StateObject) -> str:
        shown, label = BorrowedSecrets(made.hidden or ()).hide_keys(str(address)), _label(made)
        return f'{shown}, with id "{label[1]}"' if label else shown

    detail = (
        f"The last apply here did not end in good order, and another run has written {state_manager.store.name} since. "
        f"The journal says that these were made, but the state lacks them:{_listing(starmap(line, missing.items()))}\n"
        f"Import or delete any that still exists. The journal is kept as {_keep_copy(journal)}."
    )
    return warning("Objects were made that the state lacks", detail)


def _set_aside(state_manager: StateManager, journal: JournalFile) -> Diagnostic:
    detail = (
        f"The last apply here did not end in good order, and {state_manager.store.name} has been written by "
        f"another run since, so the journal was not replayed. It is kept as {_keep_copy(journal)}."
    )
    return warning("Journal belongs to an older state", detail)


def _id_of(stored: StateObject) -> str | None:
    identifier = (stored.attributes or {}).get("id")
    return identifier if isinstance(identifier, str) else None


def _identity(address: ObjectAddress, stored: StateObject) -> tuple[Mode, str, str]:
    """What tells an object from others wherever it has moved. One with no id is known by all of its attributes."""
    resource = address.instance.resource
    return resource.mode, resource.type, _id_of(stored) or format_json(stored.attributes)


def _label(stored: StateObject) -> tuple[str, str] | None:
    """An object's id, unless that is or holds a secret."""
    identifier = _id_of(stored)
    if (
        identifier is None
        or ("id",) in stored.sensitive_paths
        or BorrowedSecrets(stored.hidden or ()).found_in(identifier)
    ):
        return None
    return "id", identifier
