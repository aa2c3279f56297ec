"""Giving a request's workspace what its offer's template has."""

from __future__ import annotations

from typing import Any, Final

from sqlalchemy import Connection, Row, insert, select

from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict
from madang._server.core.server import Server
from madang._server.tables.workspaces import roles, workspaces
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


def source_of(template: Row[Any]) -> str:
    return f"{template.repository} {template.branch} {template.folder}"


def copy_template(
    server: Server, connection: Connection, actor: str, offer: Row[Any], name: str, about: str
) -> Row[Any]:
    """A new workspace. It stays at its commit, so no push or pull request starts it."""
    template = locked_row(connection, workspaces, offer.template_id)  # or it could miss a change of roles
    assert template
    if source_of(template) != offer.source:
        raise Conflict("The offer's module has been moved. An administrator must offer its latest commit first.")
    values = {field: getattr(template, field) for field in _COPIED}
    values |= {field: settings.secret_of(server, template, field) for field in settings.SECRETS}
    # Someone may have made a workspace of that name by hand.
    while connection.scalar(select(workspaces.c.id).where(workspaces.c.name == name)):
        name += "x"
    own = {"name": name, "description": about, "runs_on_push": False, "plans_pull_requests": False}
    workspace = settings.create(server, connection, actor, settings.NewWorkspace.model_validate(values | own))
    copy_variables(server, connection, template.id, workspace.id)
    members = select(*roles.c["user_id", "role", "reads_state"]).where(roles.c.workspace_id == template.id)
    if rows := connection.execute(members).mappings().all():
        connection.execute(insert(roles), [{**row, "workspace_id": workspace.id} for row in rows])
    return workspace


def renew_from_template(server: Server, connection: Connection, template_id: int, workspace_id: int) -> Row[Any]:
    """Give a workspace its template's secrets again, as the credentials may have been rotated since."""
    template = connection.execute(select(workspaces).where(workspaces.c.id == template_id)).one()
    workspace = locked_row(connection, workspaces, workspace_id)
    assert workspace
    copy_variables(server, connection, template_id, workspace_id, only_secrets=True)
    if workspace.repository != template.repository:
        return workspace
    return settings.store(
        server, connection, workspace_id, {"repository_token": settings.secret_of(server, template, "repository_token")}
    )
