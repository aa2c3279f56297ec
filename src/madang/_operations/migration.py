"""Copying each workspace's state to another backend. The source is never changed."""

from __future__ import annotations

from madang._base.diagnostics import failure, warning
from madang._base.records import replace
from madang._operations.backend_record import BackendRecord
from madang._operations.cloud_workspaces import as_cloud
from madang._operations.context import OperationContext
from madang._operations.requests import WORKSPACE_FILE, checked_workspace_name
from madang._operations.selected_workspace import store_selection
from madang._operations.state_access import locked_state
from madang._operations.storage import Storage
from madang._state.backends.context import StatePaths
from madang._state.backends.kinds import CLOUD_KINDS, has_workspaces, open_backend
from madang._state.backends.protocol import DEFAULT_WORKSPACE, Backend, StateStore
from madang._state.encoding import same_content
from madang._state.model import Snapshot
from madang._state.recovery import read_journal


def migrate_states(storage: Storage, before: BackendRecord, after: BackendRecord, *, force: bool) -> None:
    """Copy each workspace's state from one backend to another.

    Fails if the new backend cannot be reached, even with nothing to copy, so that a mistake is not recorded.
    """
    context = storage.context
    old, new = (
        open_backend(record.type, record.settings, replace(storage.backend_context, paths=StatePaths()))
        for record in (before, after)
    )
    from_one, to_one = _only_workspace(before.type, old), _only_workspace(after.type, new)
    is_from_cloud, is_to_cloud = before.type in CLOUD_KINDS, after.type in CLOUD_KINDS
    selected, override = context.settings.workspace, context.environment.get("TF_WORKSPACE", "")
    names = dict.fromkeys([*old.workspaces(), *([] if from_one or is_from_cloud else [selected])])
    sources = {name: store for name in names if _has_content(store := old.store(name))}
    if is_from_cloud and from_one:
        selected = from_one
    elif is_to_cloud and selected in (override, to_one) and selected not in sources:
        selected = DEFAULT_WORKSPACE  # The other name says where the state goes.
    if to_one:
        if not is_to_cloud:
            new.store(to_one).read()
        if override not in ("", to_one, from_one):
            raise failure("Workspace is overridden", f"{_has_only(after.type, to_one)}. Unset TF_WORKSPACE.")
        _agree_to_leave(context, _has_only(after.type, to_one), selected, list(sources), force=force)
        targets = {selected: to_one}
    else:
        new.workspaces()
        targets = {name: name for name in sources}
        if is_to_cloud and DEFAULT_WORKSPACE in sources:
            targets[DEFAULT_WORKSPACE] = _name_for_default(context, list(sources))
        elif is_from_cloud and from_one and not is_to_cloud:
            targets = {from_one: override or DEFAULT_WORKSPACE}
    if is_to_cloud and to_one:
        new.create_workspace(to_one)
    for name in filter(sources.__contains__, targets):
        if is_to_cloud and not to_one:
            stays = sources[name].name == new.store(targets[name]).name
            (as_cloud(new).add_tags if stays else new.create_workspace)(targets[name])
        _copy(context, sources[name], new.store(targets[name]), force=force)
        if targets[name] != name and (is_from_cloud or is_to_cloud):
            context.notify(
                f'Its workspace, which terraform.workspace gives, was "{name}" and is now "{targets[name]}".'
            )
    if targets.get(selected) == DEFAULT_WORKSPACE and (to_one or is_from_cloud):
        (context.settings.data_dir / WORKSPACE_FILE).unlink(missing_ok=True)
    elif is_to_cloud and selected in targets and not override:
        store_selection(context, targets[selected])


def _only_workspace(kind: str, backend: Backend) -> str:
    """The name of a backend's one workspace. Empty if it can have many."""
    return as_cloud(backend).only if kind in CLOUD_KINDS else "" if has_workspaces(kind) else DEFAULT_WORKSPACE


def _has_only(kind: str, name: str) -> str:
    which = "the default workspace" if name == DEFAULT_WORKSPACE else f'the workspace "{name}"'
    return f'The "{kind}" backend has only {which}'


def _agree_to_leave(context: OperationContext, only_one: str, selected: str, names: list[str], *, force: bool) -> None:
    if others := ", ".join(name for name in names if name != selected):
        question = f'{only_one}, which gets the state of "{selected}". Go on, and leave behind {others}?'
        if not force and not _agrees(context, question):
            raise failure("Migration cancelled", "The backend was not changed.")
        context.diagnostics.add(warning("Workspaces left behind", f"{only_one}. These stay in the old one: {others}."))


def _name_for_default(context: OperationContext, taken: list[str]) -> str:
    lead = "With tags or a prefix there is no default workspace, so its state needs a name."
    name = context.environment.get("TF_WORKSPACE", "")
    if not name and context.services.prompts:
        name = context.services.prompts.ask(lead, "Type the name of the workspace that gets it.").strip()
    if not name or name in taken:
        raise failure("Workspace needs a name", f"{lead} Set TF_WORKSPACE to one that no other workspace has.")
    return checked_workspace_name(name)


def _copy(context: OperationContext, source: StateStore, destination: StateStore, *, force: bool) -> None:
    if (
        source.name == destination.name
        or (context.folder / source.name).resolve() == (context.folder / destination.name).resolve()
    ):
        return
    with locked_state(context, source, "migration source") as origin:
        # Asked before its lock too: under other settings, the destination may be the very state that we hold.
        there, pending = destination.read(), origin.current.state.pending_creates
        is_up_to_date = _is_up_to_date(context, destination.name, there, origin.current)
        if is_up_to_date and there and there.state.inheriting(pending) is there.state:
            return
        with locked_state(context, destination, "migration") as target:
            replaces = " That replaces the state that is there." if not _is_blank(target.current) else ""
            if not _is_up_to_date(context, destination.name, target.current, origin.current) and (
                force or _agrees(context, f"Copy the state from {source.name} to {destination.name}?{replaces}")
            ):
                copy = replace(
                    origin.current, state=origin.current.state.inheriting(target.current.state.pending_creates)
                )
                # One serial must never stand for two contents, or a stale plan would pass.
                is_taken = (target.current.lineage, target.current.serial) == (copy.lineage, copy.serial)
                target.replace(origin.successor(copy.state) if is_taken else copy)
                context.notify(f"Copied the state from {source.name} to {destination.name}.")
            elif pending:
                # What may exist does so whether or not the rest of the state is copied.
                target.save(target.current.state.inheriting(pending))


def _is_up_to_date(context: OperationContext, name: str, there: Snapshot | None, ours: Snapshot) -> bool:
    if there is None or there.lineage != ours.lineage:
        return False
    if there.serial > ours.serial:
        detail = f'{name} has a later version of the same state, and keeps it. "madang state push -force" replaces it.'
        context.diagnostics.add(warning("State not copied", detail))
        return True
    return there.serial == ours.serial and same_content(there.state, ours.state)


def _has_content(store: StateStore) -> bool:
    snapshot, journal = store.read(), read_journal(store.journal)
    return snapshot is not None and (not _is_blank(snapshot) or bool(journal.checkpoints or journal.pending))


def _is_blank(snapshot: Snapshot | None) -> bool:
    return snapshot is None or not (snapshot.state.objects or snapshot.state.outputs or snapshot.state.pending_creates)


def _agrees(context: OperationContext, question: str) -> bool:
    if context.services.prompts is None:
        raise failure("Approval needed", f"{question} Input is off, so say yes with -force-copy.")
    while (answer := context.services.prompts.ask(question, 'Answer "yes" or "no".').strip()) not in ("yes", "no"):
        pass
    return answer == "yes"
