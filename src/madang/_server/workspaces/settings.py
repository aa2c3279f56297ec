"""Making, changing and deleting a workspace."""

from __future__ import annotations

import posixpath
import re
from typing import Annotated, Any, Final

from pydantic import AfterValidator, Field
from sqlalchemy import Connection, Row, Select, delete, exists, insert, select, update

from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Forbidden, NotFound
from madang._server.core.fields import Line, Model, Name, WebAddress, fitting
from madang._server.core.rights import Caller, Right, having
from madang._server.core.server import Server
from madang._server.tables.catalogue import offers
from madang._server.tables.runs import run_files, runs
from madang._server.tables.states import states
from madang._server.tables.workspaces import workspaces

# Where the server calls, with which credentials, and on whose workers.
FOR_ADMINISTRATORS: Final = ("repository", "repository_token", "pool", "drift_webhook", "webhook_secret")
SECRETS: Final = ("repository_token", "drift_webhook", "webhook_secret")
_YEAR_MINUTES: Final = 366 * 24 * 60


def _repository(text: str) -> str:
    if text and not re.fullmatch(r"(https?://|ssh://|file:///|/|\w[\w.-]*@\w[\w.-]*:)[^\s-].*", text):
        raise ValueError("it is an https:// or ssh:// URL, USER@HOST:PATH, or an absolute path on the server")
    if re.match(r"https?://[^/]*@|ssh://[^/]*:[^/]*@", text):
        raise ValueError("it is shown to every reader, so give its credentials as the repository's token")
    return text


def _folder(text: str) -> str:
    if (folder := posixpath.normpath(text.replace("\\", "/").strip("/") or ".")).split("/")[0] == "..":
        raise ValueError("it is a path inside the repository")
    return folder


Repository = Annotated[Line, AfterValidator(_repository)]
Branch = Annotated[Line, fitting(r"(?!.*(\.\.|@\{|//))[^\s~^:?*\[\\/-][^\s~^:?*\[\\]*", "it is the name of a branch")]
Folder = Annotated[Line, AfterValidator(_folder)]
Pool = Annotated[
    Line, fitting(r"[A-Za-z0-9_.-]{1,64}", "it has up to 64 letters, digits, dots, dashes and underscores")
]
Minutes = Annotated[int, Field(ge=0, le=_YEAR_MINUTES)]


class WorkspaceSettings(Model):
    """A change sets only the fields that it has."""

    description: Line = ""
    tags: Annotated[list[Line], Field(max_length=50)] = Field(default_factory=list)
    repository: Repository = Field(default="", description="Empty for a workspace that only keeps a state.")
    repository_token: Line = Field(default="", description="A token, or USER:PASSWORD. Write-only.")
    branch: Branch = "main"
    folder: Folder = "."
    is_stack: bool = Field(default=False, description="Run every unit below the folder, as with run --all.")
    pool: Pool = "default"
    needs_approval: bool = True
    needs_other_approver: bool = Field(default=False, description="A run's author may not approve it.")
    runs_on_push: bool = True
    plans_pull_requests: bool = True
    run_minutes: Minutes = Field(default=0, description="Minutes between scheduled runs. 0 for none.")
    drift_minutes: Minutes = Field(default=0, description="Minutes between checks for drift. 0 for none.")
    drift_webhook: WebAddress = Field(default="", description="Is called when drift is found. Write-only.")
    webhook_secret: Line = Field(default="", description="Signs that call. Write-only.")


class NewWorkspace(WorkspaceSettings):
    name: Name


def secret_of(server: Server, workspace: Row[Any], name: str) -> str:
    """One of SECRETS."""
    return server.unseal(getattr(workspace, f"sealed_{name}"), f"{name} {workspace.id}")


def create(server: Server, connection: Connection, actor: str, new: NewWorkspace) -> Row[Any]:
    if connection.scalar(select(workspaces.c.id).where(workspaces.c.name == new.name)):
        raise Conflict(f'There is a workspace "{new.name}" already.')
    id_ = connection.execute(insert(workspaces).values(name=new.name).returning(workspaces.c.id)).scalar_one()
    audit.record(
        connection, actor, "workspace.made", new.name, _described(values := new.model_dump(exclude_unset=True))
    )
    return store(server, connection, id_, values)


def change(server: Server, connection: Connection, caller: Caller, id_: int, settings: WorkspaceSettings) -> Row[Any]:
    if (old := locked_row(connection, workspaces, id_)) is None:
        raise NotFound("The workspace has just been deleted.")
    given = settings.model_dump(exclude_unset=True)
    if not (values := {name: it for name, it in given.items() if name in SECRETS or it != getattr(old, name)}):
        return old
    if not caller.is_administrator and (kept := [name for name in FOR_ADMINISTRATORS if name in values]):
        raise Forbidden(f"Only an administrator of the server may set {', '.join(kept)}.")
    if "is_stack" in values and has_objects(connection, id_):
        raise Conflict("Its states hold objects, and a root and a stack keep theirs apart. Make another workspace.")
    if "repository" in values:  # It must not be sent to another host.
        values.setdefault("repository_token", "")
    audit.record(connection, caller.name, "workspace.changed", old.name, _described(values))
    if values.keys() & {"repository", "branch", "folder", "is_stack"}:
        values["watched_paths"] = None
    return store(server, connection, id_, values)


def _described(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {('(set)' if it else '(none)') if name in SECRETS else it}"
        for name, it in values.items()
        if name != "name"
    )


def store(server: Server, connection: Connection, id_: int, values: dict[str, Any]) -> Row[Any]:
    columns = {name: value for name, value in values.items() if name not in SECRETS}
    for name in values.keys() & SECRETS:
        columns[f"sealed_{name}"] = server.seal(values[name], f"{name} {id_}") if values[name] else None
    return connection.execute(
        update(workspaces).where(workspaces.c.id == id_).values(columns).returning(workspaces)
    ).one()


def has_objects(connection: Connection, id_: int) -> bool:
    return bool(
        connection.scalar(select(states.c.id).where(states.c.workspace_id == id_, states.c.object_count != 0).limit(1))
    )


def has_unsettled_run(connection: Connection, id_: int) -> bool:
    """Whether an interrupted run may still be at work, or has a journal that has not reached the state."""
    has_journals = exists().where(run_files.c.run_id == runs.c.id, run_files.c.name == "journals")
    unsettled = select(runs.c.id).where(runs.c.workspace_id == id_, runs.c.holds_queue | has_journals)
    return bool(connection.scalar(unsettled.limit(1)))


def remove(connection: Connection, actor: str, id_: int) -> None:
    """Delete a workspace with its states and runs, unless that would lose an object."""
    if (workspace := locked_row(connection, workspaces, id_)) is None:
        return
    if offer := connection.scalar(select(offers.c.name).where(offers.c.template_id == id_)):
        raise Conflict(f'It is the template of the offer "{offer}". Close that instead.')
    own_states = connection.execute(select(states.c.lock).where(states.c.workspace_id == id_).with_for_update()).all()
    if has_objects(connection, id_):
        raise Conflict("Its state still holds objects, or is encrypted. Destroy them, or take them out of the state.")
    is_running = connection.scalar(select(runs.c.id).where(runs.c.workspace_id == id_, runs.c.ended.is_(None)).limit(1))
    if is_running or any(row.lock for row in own_states):
        raise Conflict("It has a run that has not ended, or its state is locked.")
    if has_unsettled_run(connection, id_):
        raise Conflict("An interrupted run may have made objects that its state lacks. Release it, and run a destroy.")
    connection.execute(delete(workspaces).where(workspaces.c.id == id_))
    audit.record(connection, actor, "workspace.deleted", workspace.name)


def listed(caller: Caller, search: str = "", after: str = "") -> Select[Any]:
    """The query for the caller's workspaces by name, each with the status and time of its latest run."""
    latest = (runs.c.status.label("run_status"), runs.c.created.label("run_created"))
    query = select(workspaces, *latest).outerjoin(runs, runs.c.id == workspaces.c.latest_run_id)
    query = query.where(having(caller, Right.READ, workspaces.c.id), workspaces.c.name > after)
    if search := search.strip():
        query = query.where(workspaces.c.name.icontains(search, autoescape=True))
    return query.order_by(workspaces.c.name)
