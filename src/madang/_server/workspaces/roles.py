"""Giving users their roles in a workspace."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.fields import Model
from madang._server.core.rights import Role
from madang._server.people.accounts import user_named
from madang._server.tables.catalogue import offers, requests
from madang._server.tables.people import users
from madang._server.tables.workspaces import roles, workspaces


class Grant(Model):
    role: Role
    reads_state: bool = False


def roles_in(connection: Connection, workspace_id: int) -> list[Row[Any]]:
    query = select(users.c.name.label("user"), roles.c.role, roles.c.reads_state).join(users)
    return list(connection.execute(query.where(roles.c.workspace_id == workspace_id).order_by(users.c.name)))


def set_role(connection: Connection, actor: str, workspace: Row[Any], name: str, grant: Grant | None) -> None:
    """None takes the role away. On an offer's template it holds for the requests too, which have its secrets."""
    user = user_named(connection, name)
    locked_row(connection, workspaces, workspace.id)
    copies = select(requests.c.workspace_id).join(offers).where(offers.c.template_id == workspace.id)
    places = select(workspaces.c.id).where((workspaces.c.id == workspace.id) | workspaces.c.id.in_(copies))
    connection.execute(delete(roles).where(roles.c.user_id == user.id, roles.c.workspace_id.in_(places)))
    if grant and (ids := connection.scalars(places).all()):
        connection.execute(
            insert(roles), [{"workspace_id": it, "user_id": user.id, **grant.model_dump()} for it in ids]
        )
    given = f"{grant.role}{' and the raw state' * grant.reads_state}" if grant else "none"
    audit.record(connection, actor, "role.set", workspace.name, f"{user.name}: {given}")
