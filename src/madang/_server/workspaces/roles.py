"""Giving users their roles in a workspace."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from madang._server.core import audit
from madang._server.core.fields import Model
from madang._server.core.rights import Role
from madang._server.people.accounts import user_named
from madang._server.tables.people import users
from madang._server.tables.workspaces import roles


class Grant(Model):
    role: Role
    reads_state: bool = False


def roles_in(connection: Connection, workspace_id: int) -> list[Row[Any]]:
    query = select(users.c.name.label("user"), roles.c.role, roles.c.reads_state).join(users)
    return list(connection.execute(query.where(roles.c.workspace_id == workspace_id).order_by(users.c.name)))


def set_role(connection: Connection, actor: str, workspace: Row[Any], name: str, grant: Grant | None) -> None:
    """None takes the role away."""
    user = user_named(connection, name)
    connection.execute(delete(roles).where(roles.c.workspace_id == workspace.id, roles.c.user_id == user.id))
    if grant:
        connection.execute(insert(roles).values(workspace_id=workspace.id, user_id=user.id, **grant.model_dump()))
    given = f"{grant.role}{' and the raw state' * grant.reads_state}" if grant else "none"
    audit.record(connection, actor, "role.set", workspace.name, f"{user.name}: {given}")
