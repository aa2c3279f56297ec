"""Starting the runs that a push or a merge calls for."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from madang._base.diagnostics import DiagnosticError
from madang._server.core.database import locked_row
from madang._server.core.server import Server
from madang._server.forges.affected import Changes
from madang._server.forges.connections import workspaces_of
from madang._server.forges.forge import Forge
from madang._server.runs.queue import start_run
from madang._server.runs.statuses import APPLY, CHANGING
from madang._server.tables.forges import branch_heads
from madang._server.tables.people import users
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces


def user_called(connection: Connection, login: str) -> int | None:
    """The user who has a forge's login as their name. That only ever keeps them from approving their own run."""
    found: int | None = connection.scalar(select(users.c.id).where(users.c.name == login.lower()))
    return found


def _last_seen(connection: Connection, workspace: Row[Any]) -> str:
    last_run = select(runs.c.commit).where(
        runs.c.workspace_id == workspace.id, runs.c.kind.in_(CHANGING), runs.c.commit != ""
    )
    seen = connection.scalar(select(branch_heads.c.commit).where(branch_heads.c.workspace_id == workspace.id))
    return str(seen or connection.scalar(last_run.order_by(runs.c.id.desc()).limit(1)) or "")


def follow_branch(server: Server, forge_row: Row[Any], forge: Forge, subject: Row[Any]) -> None:
    """The branch's head is asked of the forge, so a webhook that is repeated or late starts nothing."""
    with server.database.reading() as connection:
        found = workspaces_of(connection, forge_row, subject.repository)
        seen = [(it, _last_seen(connection, it)) for it in found if it.runs_on_push and it.branch == subject.branch]
    changes, head = Changes(server), seen and forge.head_of(subject.branch)
    for workspace, old in seen if head else ():
        assert isinstance(head, str)
        try:
            # A forced push can also take changes away.
            is_affected = old != head and (
                not old or changes.affect(workspace, old, head) or changes.affect(workspace, head, old)
            )
        except DiagnosticError:  # as when the old commit is gone. Its run says what is wrong, if anything is.
            is_affected = True
        with server.database.writing() as connection:
            if locked_row(connection, workspaces, workspace.id) is None:
                continue
            if is_affected and _last_seen(connection, workspace) != head:
                who: dict[str, Any] = {
                    "author": subject.author or forge_row.name,
                    "author_id": user_called(connection, subject.author),
                }
                start_run(connection, workspace, kind=APPLY, trigger="push", commit=head, **who)
            connection.execute(delete(branch_heads).where(branch_heads.c.workspace_id == workspace.id))
            connection.execute(insert(branch_heads).values(workspace_id=workspace.id, commit=head))
