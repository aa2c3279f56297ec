"""`state mv -to` and `state finish-mv`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from madang._base.diagnostics import Diagnostic, DiagnosticError, error, failure, suggestion, warning
from madang._base.records import dataclass, replace
from madang._language.addresses import InstanceAddress, ProviderAddress, Target
from madang._operations import state_edits as edits
from madang._operations.backend_record import current_store, state_location
from madang._operations.configuration import Configuration
from madang._operations.context import OperationContext
from madang._operations.state_commands import no_state, with_backup
from madang._operations.state_lock import finishing_first, locked_as_found
from madang._operations.state_transfer import declarations, recovery, steps
from madang._operations.state_transfer.roots import Root, both_locked, in_other_root
from madang._state.backends.lock_info import new_id
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.borrowed_secrets import learn_recorded_secrets
from madang._state.manager import StateManager
from madang._state.model import State
from madang._state.transfer_record import Arrival, Transfer, TransferEnd


@dataclass(frozen=True, slots=True, kw_only=True)
class TransferRequest:
    source: Target
    destination: Target
    folder: str  # of the other root
    workspace: str | None = None  # None for the one that a command there would use
    dry_run: bool = False
    allow_unencrypted: bool = False


@dataclass(frozen=True, slots=True)
class TransferResult:
    pairs: list[tuple[Target, Target]]
    workspace: str  # of the destination
    providers: frozenset[tuple[ProviderAddress, ProviderAddress]] = frozenset()  # those that change, old and new


@dataclass(frozen=True, slots=True)
class _End:
    configuration: Configuration
    root: Root

    @property
    def encrypts(self) -> bool:
        return recovery.encrypts(self.configuration.storage.ciphers.state)


def transfer_objects(context: OperationContext, request: TransferRequest) -> TransferResult:
    """Move objects from this root's state to another's, under both locks."""
    ours = _open(context)
    with suppress(DiagnosticError):  # These modules serve only a warning.
        ours.configuration.load_calls()

    def work(other: OperationContext) -> TransferResult:
        with _about(request.folder):
            theirs = _open_destination(other)
        if ours.encrypts and not theirs.encrypts and not request.allow_unencrypted:
            detail = (
                f"This state is encrypted, and that of {request.folder} is not, so the objects' secrets would be "
                "stored in the clear. Encrypt that state too, or give -allow-unencrypted."
            )
            raise failure("Destination is not encrypted", detail)
        with both_locked(ours.root, theirs.root, context.settings.locking.timeout) as (source, destination):
            return _move(request, ours, theirs, source, destination)

    return in_other_root(context, request.folder, request.workspace, work)


def finish_transfer(context: OperationContext, folder: str | None) -> str | None:
    """Finish the move that the state records. Gives its description, or None if there is none."""
    store = current_store(context)
    transfer = (snapshot := store.read()) and snapshot.state.transfer
    if not transfer:
        return None
    try:
        recovery.finish(Root(context, store), transfer, folder)
    except DiagnosticError as problem:
        raise failure("The move cannot be finished", recovery.unfinished(transfer, problem)) from None
    return recovery.describe(transfer)


def abandon_transfer(context: OperationContext) -> str | None:
    """Drop the state's record of a move, and leave its objects. Gives the description, or None if there is none."""
    with locked_as_found(context, current_store(context), "state-mv") as state_manager:
        if (transfer := state_manager.current.state.transfer) is None:
            return None
        steps.drop_record(state_manager)
    detail = (
        'Both states may have these objects, and an apply in either root could destroy them. Compare "madang state '
        'list" in both, and use "madang state rm" in one.'
    )
    context.diagnostics.add(warning("Objects may be in two states", detail))
    return recovery.describe(transfer)


def _open(context: OperationContext) -> _End:
    configuration = Configuration.of_folder(context, quiet=True)
    store = with_backup(configuration.storage, configuration.storage.store_at(state_location(configuration)))
    return _End(configuration, Root(context, store))


def _open_destination(context: OperationContext) -> _End:
    end = _open(context)
    configuration, workspace = end.configuration, context.settings.workspace
    if configuration.is_empty:
        raise failure("No configuration files", "It has no .tf files, so it does not say where its state is.")
    if workspace != DEFAULT_WORKSPACE:
        names = configuration.storage.backend_at(state_location(configuration)).workspaces()
        if workspace not in names:
            detail = f'It has no workspace "{workspace}".{suggestion(workspace, names)} -to-workspace names another.'
            raise failure("No such workspace", detail)
    configuration.load_calls()
    return end


@contextmanager
def _about(folder: str) -> Iterator[None]:
    """Say that the enclosed errors are the destination's. Their file names and advice would pass for this root's."""
    try:
        yield
    except DiagnosticError as problem:
        raise failure("Destination is not ready", f"In {folder}: {problem}\nNothing was moved.") from None


def _move(
    request: TransferRequest, ours: _End, theirs: _End, source: StateManager, destination: StateManager
) -> TransferResult:
    context, workspace = ours.root.context, theirs.root.context.settings.workspace
    earlier = _finish_earlier(ours, source, theirs, destination)
    if not earlier and (found := _finish_earlier(theirs, destination, ours, source)):
        earlier = replace(found, is_outgoing=not found.is_outgoing)
    if earlier and _is_repeated(request, earlier) and not edits.matching(source.current.state, [request.source]):
        return TransferResult([(request.source, request.destination)], workspace)
    if not source.exists:
        raise no_state()
    origin, target = source.current.state, destination.current.state
    for state in (origin, target):
        learn_recorded_secrets(context.services.redactor, state)
    move = edits.plan_move(request.source, request.destination, origin, target)
    _refuse_pending(move.instances, origin, target)
    instances = declarations.arrivals(move.instances, origin, target, theirs.configuration.root)
    if not request.dry_run:
        _write(instances, ours, theirs, source, destination)
    roots = ours.configuration.root, theirs.configuration.root
    context.diagnostics.add(*declarations.warnings_of(instances, *roots, request.folder))
    providers = {
        (it.provider, instances[at.instance].provider) for at, it in origin.objects.items() if at.instance in instances
    }
    return TransferResult(move.pairs, workspace, frozenset(pair for pair in providers if pair[0] != pair[1]))


def _finish_earlier(end: _End, held: StateManager, other_end: _End, other: StateManager) -> Transfer | None:
    """Finish a move between the same two states that `held` still records."""
    if (transfer := held.current.state.transfer) is None:
        return None
    if not recovery.is_between(transfer, end.root, other_end.root):
        detail = (
            f"{end.root.home} has not ended the move of {recovery.describe(transfer)}. "
            'Run "madang state finish-mv" there.'
        )
        raise failure("Another move is unfinished", detail)
    context = end.root.context
    recovery.finish_locked(context, transfer, held, other, other_end.configuration.storage.ciphers.state)
    detail = "An earlier move between these two states had been cut short."
    context.diagnostics.add(warning("Finished an interrupted move", detail))
    return transfer


def _is_repeated(request: TransferRequest, earlier: Transfer) -> bool:
    return earlier.is_outgoing and all(
        request.source.contains(old) and request.destination.contains(new.address)
        for old, new in earlier.instances.items()
    )


def _refuse_pending(moves: Mapping[InstanceAddress, InstanceAddress], origin: State, target: State) -> None:
    """A pending create stays in its state: the journal that can settle it knows only that one."""
    for state, addresses, side in ((origin, moves.keys(), "source"), (target, set(moves.values()), "destination")):
        for item in state.pending_creates:
            if item.address in addresses:
                detail = (
                    f"An apply in the {side} was cut short at {item.address}. Settle that first, as a plan there "
                    "explains. Nothing was moved."
                )
                raise failure("Object may exist", detail)


def _write(
    instances: Mapping[InstanceAddress, Arrival],
    ours: _End,
    theirs: _End,
    source: StateManager,
    destination: StateManager,
) -> None:
    with finishing_first(ours.root.context, then_stop=False):
        # The record needs both lineages, and a state that does not exist cannot be told from one that is out of reach.
        for state_manager in (destination, source):
            if not state_manager.current.lineage:
                state_manager.replace(state_manager.successor(state_manager.current.state))
        ends = _end_of(ours, source, theirs), _end_of(theirs, destination, ours)
        transfer = Transfer(new_id(), *ends, instances, is_outgoing=True)
        steps.begin(transfer, source)
        try:
            steps.complete(transfer, source, destination)
        except DiagnosticError as problem:
            raise DiagnosticError(*problem.diagnostics, _after_failure(transfer, source, destination)) from None


def _end_of(end: _End, held: StateManager, other: _End) -> TransferEnd:
    return TransferEnd(
        os.path.relpath(end.root.home, other.root.home),
        end.root.context.settings.workspace,
        end.root.name_for(other.root),
        held.current.lineage,
        held.current.serial,
        end.encrypts,
    )


def _after_failure(transfer: Transfer, source: StateManager, destination: StateManager) -> Diagnostic:
    """Undo a move whose destination could not be written, so that the source stays usable."""
    with suppress(DiagnosticError):
        # A write that failed may still have been stored.
        if (stored := destination.store.read()) and stored.serial == transfer.destination.serial:
            steps.drop_record(source)
            return error("Nothing was moved", "The objects are still in this root's state, and only there.")
    return error("The move is unfinished", "No object is lost. The next command in either root finishes the move.")
