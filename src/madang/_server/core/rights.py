"""Who is calling, and what each role lets them do in a workspace."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Final, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, select, true

from madang._base.records import dataclass, field
from madang._server.tables.workspaces import roles

Role = Literal["read", "plan", "approve", "administer"]


class Right(StrEnum):
    READ = "read"
    PLAN = "plan"
    APPROVE = "approve"
    ADMINISTER = "administer"
    READ_STATE = "read the raw state"
    LOCK_STATE = "lock the state"
    WRITE_STATE = "write the state"


ROLES: Final = (Right.READ, Right.PLAN, Right.APPROVE, Right.ADMINISTER)  # each has those before it
# What a role adds for those who may read the raw state. To write it is to apply with no approval.
_WITH_STATE: Final = (Right.READ_STATE, Right.LOCK_STATE, Right.WRITE_STATE)
_ROLE: Final = select(roles.c.role, roles.c.reads_state).where(
    roles.c.user_id == bindparam("user"), roles.c.workspace_id == bindparam("workspace")
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Caller:
    name: str
    user_id: int | None  # None for a run
    token_id: int
    is_administrator: bool = False
    csrf_token: str = field(default="", repr=False)  # of a browser's session
    run_id: int | None = None
    run_workspace_id: int | None = None
    writes_state: bool = False


def rights_in(connection: Connection, caller: Caller, workspace_id: int) -> frozenset[Right]:
    if caller.is_administrator:
        return frozenset(Right)
    if caller.user_id is None:
        return frozenset(_WITH_STATE[: 2 + caller.writes_state] if caller.run_workspace_id == workspace_id else ())
    if (found := connection.execute(_ROLE, {"user": caller.user_id, "workspace": workspace_id}).first()) is None:
        return frozenset()
    rank = ROLES.index(found.role) + 1
    return frozenset((*ROLES[:rank], *_WITH_STATE[: rank * found.reads_state]))


def having(caller: Caller, right: Right, workspace_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """The condition that the caller has a right in the workspace which a column names. For a role, or READ_STATE."""
    if caller.is_administrator:
        return true()
    enough = roles.c.reads_state if right is Right.READ_STATE else roles.c.role.in_(ROLES[ROLES.index(right) :])
    return workspace_id.in_(select(roles.c.workspace_id).where(roles.c.user_id == caller.user_id, enough))
