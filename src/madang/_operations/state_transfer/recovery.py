"""Finishing a move that a command finds half done in its state, or refusing to go on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import indent

from madang._base.diagnostics import Diagnostic, DiagnosticError, failure, warning
from madang._base.records import replace
from madang._operations.backend_record import record_of, state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.requests import Locking
from madang._operations.state_lock import finishing_first, locked_as_found
from madang._operations.state_transfer import steps
from madang._operations.state_transfer.roots import Root, both_locked, in_other_root
from madang._plans.model import StateLocation
from madang._state.backends.kinds import backend_schema
from madang._state.backends.protocol import StateStore
from madang._state.borrowed_secrets import learn_recorded_secrets
from madang._state.cipher import Cipher, read_envelope
from madang._state.manager import StateManager
from madang._state.model import Snapshot
from madang._state.transfer_record import Transfer, TransferEnd

# A command in the other root may be finishing the same move just now, as in a run over a tree.
_LEAST_WAIT = 3.0
_LISTED = 5
_UNFINISHED = "A move between two roots is unfinished"


@contextmanager
def locked_once_finished(
    context: OperationContext, store: StateStore, operation: str, locking: Locking, transfer: Transfer
) -> Iterator[StateManager]:
    """Finish the move that a state records, and then lock that state. Call it with no lock held."""
    obstacle = _try_to_finish(context, store, transfer)
    patient = replace(locking, timeout=max(locking.timeout, _LEAST_WAIT))
    with locked_as_found(context, store, operation, patient) as state_manager:
        if left := state_manager.current.state.transfer:
            raise failure(_UNFINISHED, unfinished(left, obstacle))
        yield state_manager


def read_once_finished(context: OperationContext, store: StateStore, transfer: Transfer) -> Snapshot | None:
    """Finish the move that a state records, and read that state. Reading is harmless, so a failure only warns."""
    if obstacle := _try_to_finish(context, store, transfer):
        context.diagnostics.add(warning(_UNFINISHED, unfinished(transfer, obstacle)))
    return store.read()


def _try_to_finish(context: OperationContext, store: StateStore, transfer: Transfer) -> DiagnosticError | None:
    """Finish a move, or give the reason why it cannot be finished from here."""
    try:
        if finish(Root(context, store), transfer):
            context.diagnostics.add(_finished(transfer))
    except DiagnosticError as problem:
        return problem
    return None


def finish(here: Root, transfer: Transfer, folder: str | None = None) -> bool:
    """Finish a move under both locks, even with -lock=false. False if another run has done it meanwhile.

    With `folder` the user vouches for the other root, so the states need not have the names that they had.
    """

    def work(other: OperationContext) -> bool:
        configuration = Configuration.of_folder(other, quiet=True)
        there = Root(other, configuration.storage.store_at(_location(configuration)))
        if folder is None:
            _check_names(transfer, here, there)  # before a lock is taken on what may be a stranger's state
        with both_locked(here, there, max(here.context.settings.locking.timeout, _LEAST_WAIT)) as (ours, theirs):
            if ours.current.state.transfer != transfer:
                return False
            finish_locked(here.context, transfer, ours, theirs, configuration.storage.ciphers.state)
            return True

    return in_other_root(here.context, folder or transfer.there.folder, transfer.there.workspace, work)


def finish_locked(
    context: OperationContext, transfer: Transfer, ours: StateManager, theirs: StateManager, their_cipher: Cipher
) -> None:
    """Finish the move that `ours` records, once `theirs` has proved to be its other end."""
    for state_manager in (ours, theirs):
        learn_recorded_secrets(context.services.redactor, state_manager.current.state)
    expected, found = transfer.there, theirs.current
    if not theirs.exists or found.lineage != expected.lineage or found.serial < expected.serial:
        detail = f"The state there is missing, or not the one with lineage {expected.lineage} that the move began with."
        raise failure("Another state", detail)
    if found.state.transfer == transfer:
        raise failure("Another state", "The state there is this one, or a copy of it.")
    if expected.is_encrypted and not encrypts(their_cipher):
        raise failure("Encryption is missing", "The state there was to be encrypted, and now would not be.")
    with finishing_first(context):
        steps.complete(transfer, *((ours, theirs) if transfer.is_outgoing else (theirs, ours)))


def encrypts(cipher: Cipher) -> bool:
    return read_envelope(cipher.seal(b"{}")) is not None


def is_between(transfer: Transfer, here: Root, there: Root) -> bool:
    """Whether the move that `here` records is one between these two states."""
    own = transfer.source if transfer.is_outgoing else transfer.destination
    return (own.name, transfer.there.name) == (here.name_for(there), there.name_for(here))


def _check_names(transfer: Transfer, here: Root, there: Root) -> None:
    if not is_between(transfer, here, there):
        first, second = (here, there) if transfer.is_outgoing else (there, here)
        detail = (
            f"The move was from {transfer.source.name} to {transfer.destination.name}, and here those folders have "
            f"{first.name_for(second)} and {second.name_for(first)}."
        )
        raise failure("Another state", detail)


def _location(configuration: Configuration) -> StateLocation:
    """Where the other root's state is. A fresh checkout has had no init there, and its backend block may say all."""
    try:
        return state_location(configuration)
    except DiagnosticError:
        if (block := configuration.root.module.backend) is None:
            raise
        settings = record_of(block, configuration).settings
        if any(
            item.required and settings[name] is None for name, item in backend_schema(block.type).attributes.items()
        ):
            raise
        return StateLocation(block.type, settings, configuration.context.settings.workspace)


def describe(transfer: Transfer) -> str:
    """Such as "aws_vpc.main to ../network". It has no instance keys, which can be secret."""
    own = transfer.instances if transfer.is_outgoing else (new.address for new in transfer.instances.values())
    blocks = sorted({str(address.block) for address in own})
    listed = ", ".join(blocks[:_LISTED]) + (f" and {len(blocks) - _LISTED} more" if blocks[_LISTED:] else "")
    return f"{listed} {'to' if transfer.is_outgoing else 'from'} {_named(transfer.there)}"


def _named(end: TransferEnd) -> str:
    return end.folder + ("" if end.workspace == "default" else f' (workspace "{end.workspace}")')


def _finished(transfer: Transfer) -> Diagnostic:
    holder = "that root's" if transfer.is_outgoing else "this root's"
    detail = (
        f"The move of {describe(transfer)} had been cut short. The objects are now only in {holder} state, so "
        "only its configuration should declare them."
    )
    return warning("Finished an interrupted move", detail)


def unfinished(transfer: Transfer, obstacle: DiagnosticError | None) -> str:
    """What keeps a move from being finished, and the ways on."""
    there = transfer.there.folder
    reason = f"It could not be finished from here:\n{indent(str(obstacle), '  ')}\n" if obstacle else ""
    return (
        f"The move of {describe(transfer)} has not ended, so the objects may be in both states. {reason}"
        f"Mend that (an init or a force-unlock may be needed in {there}), and run this command again.\n"
        'If the other root or its state is now somewhere else, run "madang state finish-mv FOLDER".\n'
        'As a last resort, run "madang state finish-mv -abandon" in both roots, and then "madang state rm" in one '
        "of them for each object that both have."
    )
