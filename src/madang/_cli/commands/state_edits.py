"""The commands that change the state, but no object."""

import sys
from functools import partial

from madang._cli.command import Command
from madang._cli.invocation import Invocation
from madang._cli.terminal.approval import is_approved
from madang._flags import common
from madang._flags.parsing import Flag, usage_error
from madang._flags.requests import parse_address
from madang._language.addresses import ResourceAddress, Target
from madang._language.eval.address_syntax import parse_instance, parse_provider_source, parse_target
from madang._language.values.sets import go_quote
from madang._operations import state_commands
from madang._operations.backend_record import current_store
from madang._operations.configuration import host_of
from madang._operations.user_files import read_file, state_from


def _move(call: Invocation) -> int:
    source, *rest = (parse_address(parse_target, text) for text in call.options.arguments)
    if call.options.all("to"):
        return _move_to_root(call, source, rest[0] if rest else source)
    if needless := [name for name in ("to-workspace", "allow-unencrypted") if call.options.all(name)]:
        raise usage_error(f"-{needless[0]} goes with -to.")
    if not rest:
        raise usage_error("The number of arguments is wrong: without -to, give a SOURCE and a DESTINATION.")
    destination, dry_run, backup_out = rest[0], call.options.switch("dry-run"), call.options.text("backup-out")
    move = state_commands.move(call.context, source, destination, dry_run=dry_run, backup_out=backup_out)
    for old, new in move.pairs:
        call.view.text(f"{'Would move' if dry_run else 'Move'} {go_quote(str(old))} to {go_quote(str(new))}")
    if not dry_run:
        call.view.text(f"Successfully moved {len(move.pairs)} object(s).")
    return 0


def _move_to_root(call: Invocation, source: Target, destination: Target) -> int:
    from madang._operations.state_transfer.commands import TransferRequest, transfer_objects

    options = call.options
    if not (folder := options.text("to")):
        raise usage_error("-to needs the folder of another root module.")
    if files := [name for name in ("state", "state-out", "backup", "backup-out") if options.all(name)]:
        raise usage_error(f"-to works on the states of two folders, so it cannot be used with -{files[0]}.")
    if not options.switch("lock"):
        raise usage_error("-to needs the locks of both states, so it cannot be used with -lock=false.")
    request = TransferRequest(
        source=source,
        destination=destination,
        folder=folder,
        workspace=options.text("to-workspace"),
        dry_run=options.switch("dry-run"),
        allow_unencrypted=options.switch("allow-unencrypted"),
    )
    result = transfer_objects(call.context, request)
    hide_keys, verb = call.context.services.redactor.borrowed.hide_keys, "Would move" if request.dry_run else "Move"
    for pair in result.pairs:
        old, new = (go_quote(hide_keys(str(address))) for address in pair)
        call.view.text(f'{verb} {old} to {new} in {folder}, workspace "{result.workspace}"')
    for before, after in sorted((str(before), str(after)) for before, after in result.providers):
        call.view.text(f"There, {after} takes the place of {before}.")
    if not request.dry_run:
        call.view.text(f"Successfully moved {len(result.pairs)} object(s).")
    return 0


def _finish_move(call: Invocation) -> int:
    from madang._operations.state_transfer.commands import abandon_transfer, finish_transfer

    folder, abandons = next(iter(call.options.arguments), None), call.options.switch("abandon")
    if folder and abandons:
        raise usage_error("-abandon changes only this root's state, so it takes no folder.")
    if not call.options.switch("lock"):
        raise usage_error("A move needs its locks, so this command cannot be used with -lock=false.")
    move = abandon_transfer(call.context) if abandons else finish_transfer(call.context, folder)
    outcome = "Abandoned" if abandons else "Finished"
    call.view.text(f"{outcome} the move of {move}." if move else "This state has no unfinished move.")
    return 0


def _remove(call: Invocation) -> int:
    targets = [parse_address(parse_target, text) for text in call.options.arguments]
    dry_run = call.options.switch("dry-run")
    removed = state_commands.remove(call.context, targets, dry_run=dry_run)
    for address in removed:
        call.view.text(f"{'Would remove' if dry_run else 'Removed'} {address}")
    if not dry_run:
        call.view.text(f"Successfully removed {len(removed)} resource instance(s).")
    elif not removed:
        call.view.text("Would have removed nothing.")
    return 0


def _push(call: Invocation) -> int:
    name = call.options.arguments[0]
    if name == "-":
        snapshot = state_from(call.context, sys.stdin.buffer.read(), "Standard input")
    else:
        snapshot = state_from(call.context, read_file(call.context, name), name)
    state_commands.push(call.context, snapshot, force=call.options.switch("force"))
    return 0


def _replace_provider(call: Invocation) -> int:
    parse = partial(parse_provider_source, default_host=host_of(call.context))
    old, new = (parse_address(parse, text) for text in call.options.arguments)

    def approve(resources: list[ResourceAddress]) -> bool:
        lead, names = f"These resources pass from {old} to {new}:", list(map(str, resources))
        call.view.for_people(f"{lead}\n" + "".join(f"  {name}\n" for name in names))
        call.view.message("replace_provider", lead, resources=names, **{"from": str(old), "to": str(new)})
        return _is_approved(call, "auto-approve", "Do you want to make this change?")

    changed = state_commands.replace_provider(call.context, old, new, approve)
    if changed:
        call.view.text(f"Successfully replaced provider for {len(changed)} resources.")
    else:
        call.view.text("Cancelled." if changed is None else "No matching resources found.")
    return 0


def _taint(tainted: bool, call: Invocation) -> int:
    address = parse_address(parse_instance, call.options.arguments[0])
    if state_commands.set_tainted(call.context, address, tainted, allow_missing=call.options.switch("allow-missing")):
        outcome = "marked as tainted" if tainted else "successfully untainted"
        call.view.text(f"Resource instance {address} has been {outcome}.")
    return 0


def _force_unlock(call: Invocation) -> int:
    store = current_store(call.context)
    if not _is_approved(call, "force", f"Remove the lock on {store.name}, although its holder may still be running?"):
        call.view.text("Cancelled.")
        return 1
    store.force_unlock(call.options.arguments[0])
    call.view.text("The state is unlocked.")
    return 0


def _is_approved(call: Invocation, flag: str, question: str) -> bool:
    return call.options.switch(flag) or is_approved(call.context.services.prompts, question, f"approve with -{flag}")


_DRY_RUN = Flag("dry-run", "Only say what would be done.")
_BACKUP = Flag("backup", "Keep the old state in this file, not in one named after the time.", "PATH")
_ALLOW_MISSING = Flag("allow-missing", "Succeed even if the state has no such instance.")
_WRITING = (*common.LOCKING, *common.VARIABLES, common.IGNORE_REMOTE_VERSION, *common.JSON_FORMS)

MOVE = Command(
    _move,
    "Give an instance, a resource or a module a new address in the state, as a moved block does in a plan. "
    "With -to, move it to the state of another root module, where it keeps its address unless you give another.",
    (
        _DRY_RUN,
        Flag("to", "Move it to the root module or Terragrunt unit in this folder, on any backend.", "FOLDER"),
        Flag("to-workspace", "With -to, use this workspace there, not the selected one.", "NAME"),
        Flag("allow-unencrypted", "With -to, let objects go from an encrypted state to one that is not."),
        common.STATE,
        Flag("state-out", "Move it into this state file, which is made if need be.", "PATH"),
        _BACKUP,
        Flag("backup-out", "As -backup, for the file of -state-out.", "PATH"),
        *_WRITING,
    ),
    "SOURCE [DESTINATION]",
)
FINISH_MOVE = Command(
    _finish_move,
    'Finish a "state mv -to" that was cut short. Any other command does so by itself, if the other root is where it '
    "was. If that root or its state is now somewhere else, give its folder.",
    (Flag("abandon", "Only drop this state's record of the move. The objects may then be in both states."), *_WRITING),
    "[FOLDER]",
)
REMOVE = Command(
    _remove,
    "Forget instances, resources or modules without destroying them. A removed block does the same as part of a plan.",
    (_DRY_RUN, common.STATE, _BACKUP, *_WRITING),
    "ADDRESS...",
)
PUSH = Command(
    _push,
    'Store a state file, or with "-" standard input, as the state. '
    "It must have the stored state's lineage, and a higher serial unless it is the same.",
    (Flag("force", "Store it whatever its lineage and serial."), *_WRITING),
    "PATH",
)
REPLACE_PROVIDER = Command(
    _replace_provider,
    "Hand the resources of one provider in the state to another. Each is given as [HOST/]NAMESPACE/TYPE.",
    (Flag("auto-approve", "Do not ask for approval."), common.STATE, _BACKUP, *_WRITING),
    "FROM TO",
)
TAINT = Command(
    partial(_taint, True),
    'Mark an instance as damaged, so that the next plan replaces it. "apply -replace" does so in one step.',
    (_ALLOW_MISSING, *common.STATE_FILES, *_WRITING),
    "ADDRESS",
)
UNTAINT = Command(
    partial(_taint, False),
    "Take that mark off an instance, or drop a replacement that -converge put off, so that the object is kept.",
    (_ALLOW_MISSING, *common.STATE_FILES, *_WRITING),
    "ADDRESS",
)
FORCE_UNLOCK = Command(
    _force_unlock,
    "Remove a lock that a run left on the state. The lock on a local file needs no removing: it ends with its process.",
    (Flag("force", "Do not ask for approval."), *common.VARIABLES, *common.JSON_FORMS),
    "LOCK_ID",
)
