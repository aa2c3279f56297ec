"""The server's policies. They are kept here, so that the change under review cannot alter them."""

from __future__ import annotations

import ast
import hashlib
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, delete, insert, select, update

from madang._policy.loading import imports_policy
from madang._server.core import audit
from madang._server.core.errors import Invalid, NotFound
from madang._server.core.fields import Model, Name, Text
from madang._server.tables.catalogue import offers, requests
from madang._server.tables.workspaces import policies, workspace_policies, workspaces


class PolicySource(Model):
    source: Text = Field(description="A file of policies, in Python.")
    is_everywhere: bool = False
    workspaces: list[Name] = Field(default_factory=list, max_length=10_000)


def policies_for(connection: Connection, workspace_id: int) -> list[Row[Any]]:
    """A request's workspace has those of its offer's template too."""
    template = select(offers.c.template_id).join(requests).where(requests.c.workspace_id == workspace_id)
    place = workspace_policies.c.workspace_id
    attached = select(workspace_policies.c.policy_id).where((place == workspace_id) | place.in_(template))
    query = select(policies).where(policies.c.is_everywhere | policies.c.id.in_(attached))
    return list(connection.execute(query.order_by(policies.c.name)))


def all_policies(connection: Connection) -> list[dict[str, Any]]:
    found = {
        row.id: {"name": row.name, "source": row.source, "is_everywhere": row.is_everywhere, "workspaces": []}
        for row in connection.execute(select(policies).order_by(policies.c.name))
    }
    attached = select(workspace_policies.c.policy_id, workspaces.c.name).join(workspaces).order_by(workspaces.c.name)
    for policy_id, name in connection.execute(attached.where(workspace_policies.c.policy_id.in_(found))):
        found[policy_id]["workspaces"].append(name)
    return list(found.values())


def set_policy(connection: Connection, actor: str, name: str, given: PolicySource) -> None:
    """It is only parsed here. It runs where the plan does."""
    source = given.source.removeprefix("\ufeff")
    try:
        ast.parse(source)
    except (SyntaxError, RecursionError, MemoryError) as problem:
        raise Invalid(f"The policy is not valid Python: {problem}.") from None
    if not imports_policy(source.encode()):
        raise Invalid('A file of policies has "from madang import policy".')
    ids = dict(
        connection.execute(
            select(workspaces.c.name, workspaces.c.id).where(workspaces.c.name.in_(given.workspaces))
        ).all()
    )
    if missing := set(given.workspaces) - ids.keys():
        raise Invalid(f"There is no workspace {', '.join(sorted(missing))}.")
    values = {"source": source, "is_everywhere": given.is_everywhere}
    id_ = connection.scalar(update(policies).where(policies.c.name == name).values(values).returning(policies.c.id))
    id_ = id_ or connection.scalar(insert(policies).values(name=name, **values).returning(policies.c.id))
    connection.execute(delete(workspace_policies).where(workspace_policies.c.policy_id == id_))
    if ids:
        connection.execute(insert(workspace_policies), [{"policy_id": id_, "workspace_id": it} for it in ids.values()])
    scope = "everywhere" if given.is_everywhere else f"in {', '.join(sorted(ids)) or 'no workspace'}"
    audit.record(
        connection, actor, "policy.set", "", f"{name} ({hashlib.sha256(source.encode()).hexdigest()[:12]}) {scope}"
    )


def remove_policy(connection: Connection, actor: str, name: str) -> None:
    if not connection.execute(delete(policies).where(policies.c.name == name)).rowcount:
        raise NotFound("There is no such policy.")
    audit.record(connection, actor, "policy.deleted", "", name)
