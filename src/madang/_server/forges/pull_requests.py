"""Planning a pull request in the workspaces that it affects. A stranger's commit waits until a member allows it."""

from __future__ import annotations

import re
from typing import Any, Final

from sqlalchemy import Connection, Row, delete, insert, select, update

from madang._base.diagnostics import DiagnosticError, failure
from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict
from madang._server.core.rights import Caller
from madang._server.core.server import Server
from madang._server.forges.affected import Changes
from madang._server.forges.connections import workspaces_of
from madang._server.forges.forge import Forge
from madang._server.forges.hints import note_hint
from madang._server.runs.queue import start_run, stop_run
from madang._server.runs.statuses import PLAN
from madang._server.tables.forges import forge_subjects, forges
from madang._server.tables.forges import pull_request_plans as plans
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces

_PATIENCE: Final = 3  # tries, as a forge can send its webhook before it has made the ref


def follow_pull_request(server: Server, forge_row: Row[Any], forge: Forge, subject: Row[Any]) -> None:
    """Make its plans those of its head, as the forge has it now."""
    pull, changes = forge.pull_request(subject.number), Changes(server)
    if not re.fullmatch(r"[0-9a-f]{40,64}", pull.commit or ""):
        raise failure("No commit yet", "The forge names none for the pull request.")
    with server.database.reading() as connection:
        found = workspaces_of(connection, forge_row, subject.repository) if pull.is_open else []
    watching = [it for it in found if it.plans_pull_requests and it.branch == pull.base_branch]
    affected = {}
    for workspace in watching:
        try:
            if not changes.affect(workspace, workspace.branch, pull.commit, pull.ref):
                continue
        except DiagnosticError:  # Its plan says what is wrong, and the others' are not held up.
            if subject.attempts < _PATIENCE:
                raise
        affected[workspace.id] = workspace
    is_trusted = bool(affected) and forge.is_trusted(pull)
    with server.database.writing() as connection:
        locked_row(connection, forge_subjects, subject.id)
        title = "".join(filter(str.isprintable, pull.title))[:200]
        facts = {
            "title": title,
            "author": pull.author,
            "commit": pull.commit,
            "ref": pull.ref,
            "is_followed": bool(watching),
        }
        now = connection.execute(
            update(forge_subjects).where(forge_subjects.c.id == subject.id).values(facts).returning(forge_subjects)
        ).one()
        # Whoever locks a run and its workspace takes the workspace first.
        own = plans.c.subject_id == subject.id
        for id_ in sorted({*affected, *connection.scalars(select(plans.c.workspace_id).where(own))}):
            if locked_row(connection, workspaces, id_) is None:
                affected.pop(id_, None)
        for plan in connection.execute(select(plans).where(own)).all():
            if plan.commit == pull.commit and plan.workspace_id in affected and (plan.run_id or not is_trusted):
                del affected[plan.workspace_id]
                continue
            if plan.run_id:
                stop_run(connection, plan.run_id, forge_row.name)
            connection.execute(delete(plans).where(plans.c.id == plan.id))
        for workspace in affected.values():
            run_id = _start(connection, workspace, now) if is_trusted else None
            connection.execute(
                insert(plans).values(subject_id=now.id, workspace_id=workspace.id, commit=now.commit, run_id=run_id)
            )


def _start(connection: Connection, workspace: Row[Any], pull: Row[Any]) -> int:
    about = {"author": pull.author, "commit": pull.commit, "ref": pull.ref, "message": f"#{pull.number} {pull.title}"}
    return start_run(connection, workspace, kind=PLAN, trigger="pull request", **about)


def open_in(connection: Connection, workspace_id: int) -> list[Row[Any]]:
    """The open pull requests that affect a workspace."""
    own = forge_subjects.c["number", "title", "author", "repository"]
    query = select(*own, *plans.c["commit", "run_id"], runs.c.status, runs.c.summary, forges.c.url, forges.c.kind)
    query = query.select_from(plans.join(forge_subjects).join(forges)).outerjoin(runs, runs.c.id == plans.c.run_id)
    return list(
        connection.execute(query.where(plans.c.workspace_id == workspace_id).order_by(forge_subjects.c.number.desc()))
    )


def allow(connection: Connection, caller: Caller, workspace: Row[Any], number: int, commit: str) -> int:
    """Plan this very commit of a pull request, or plan it again. Gives the run."""
    this = (plans.c.workspace_id == workspace.id) & (plans.c.commit == commit)
    subject_id = connection.scalar(
        select(plans.c.subject_id).join(forge_subjects).where(this, forge_subjects.c.number == number)
    )
    pull = locked_row(connection, forge_subjects, subject_id) if subject_id else None
    this &= plans.c.subject_id == subject_id
    plan = connection.execute(
        select(plans, runs.c.ended).outerjoin(runs, runs.c.id == plans.c.run_id).where(this)
    ).first()
    if pull is None or plan is None:
        raise Conflict("That is not the latest commit of an open pull request here. Look at it again.")
    if plan.run_id and not plan.ended:
        return int(plan.run_id)
    connection.execute(update(plans).where(this).values(run_id=(run_id := _start(connection, workspace, pull))))
    note_hint(connection, pull.id)
    audit.record(connection, caller.name, "pull request.allowed", workspace.name, f"#{number} at {commit}")
    return run_id
