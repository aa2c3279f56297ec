"""Giving a request's workspace what its offer's template has."""

from __future__ import annotations

from typing import Any, Final

from sqlalchemy import Connection, Row, insert, select

from madang._server.core.database import locked_row
from madang._server.core.server import Server
from madang._server.tables.workspaces import roles, workspace_policies, workspaces
from madang._server.workspaces import settings
from madang._server.workspaces.variables import copy_variables

_COPIED: Final = (
    "repository",
    "branch",
    "folder",
    "pool",
    "needs_approval",
    "needs_other_approver",
    "drift_minutes",
    "tags",
)


def _template(connection: Connection, id_: int) -> Row[Any]:
    return connection.execute(select(workspaces).where(workspaces.c.id == id_)).one()


def copy_template(
    server: Server, connection: Connection, actor: str, template_id: int, name: str, about: str
) -> Row[Any]:
    """A new workspace. It stays at its commit, so no push or pull request starts it."""
    template = _template(connection, template_id)
    values = {field: getattr(template, field) for field in _COPIED}
    values |= {field: settings.secret_of(server, template, field) for field in settings.SECRETS}
    # Someone may have made a workspace of that name by hand.
    while connection.scalar(select(workspaces.c.id).where(workspaces.c.name == name)):
        name += "x"
    own = {"name": name, "description": about, "runs_on_push": False, "plans_pull_requests": False}
    workspace = settings.create(server, connection, actor, settings.NewWorkspace.model_validate(values | own))
    copy_variables(server, connection, template_id, workspace.id)
    for table, columns in ((roles, ("user_id", "role", "reads_state")), (workspace_policies, ("policy_id",))):
        rows = connection.execute(select(*table.c[columns]).where(table.c.workspace_id == template_id)).mappings().all()
        if rows:
            connection.execute(insert(table), [{**row, "workspace_id": workspace.id} for row in rows])
    return workspace


def renew_from_template(server: Server, connection: Connection, template_id: int, workspace_id: int) -> Row[Any]:
    """Give a workspace its template's secrets again, as the credentials may have been rotated since."""
    template, workspace = _template(connection, template_id), locked_row(connection, workspaces, workspace_id)
    assert workspace
    copy_variables(server, connection, template_id, workspace_id, only_secrets=True)
    if workspace.repository != template.repository:
        return workspace
    return settings.store(
        server, connection, workspace_id, {"repository_token": settings.secret_of(server, template, "repository_token")}
    )
