"""Naming a state by its workspace and unit, and taking its row."""

from __future__ import annotations

from typing import Any, Final

from sqlalchemy import Connection, Row, bindparam, func, insert, select

from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Invalid
from madang._server.tables.states import states
from madang._server.tables.workspaces import workspaces

_MOST_UNITS: Final = 10_000
_LONGEST_UNIT: Final = 500
_FIND: Final = select(*(column for column in states.c if column.name != "sealed_outputs")).where(
    states.c.workspace_id == bindparam("workspace"), states.c.unit == bindparam("unit")
)


def unit_named(path: str) -> str:
    """A unit's path in its one spelling, so that a stray slash does not lead to another state."""
    steps = [step for step in path.split("/") if step not in ("", ".")]
    if ".." in steps or not path.isprintable() or len(path) > _LONGEST_UNIT:
        raise Invalid(f'A unit is a path of up to {_LONGEST_UNIT} characters, with no "..".')
    return "/".join(steps)


def find_state(connection: Connection, workspace_id: int, unit: str) -> Row[Any] | None:
    return connection.execute(_FIND, {"workspace": workspace_id, "unit": unit}).first()


def take_state(connection: Connection, workspace_id: int, unit: str) -> Row[Any]:
    """A state's row, which is made if need be. Nobody else can take it until this transaction ends."""
    query, key = _FIND.with_for_update(key_share=True), {"workspace": workspace_id, "unit": unit}
    if row := connection.execute(query, key).first():
        return row
    # Deleting a workspace takes its row too, and so cannot miss a state that is being made.
    if locked_row(connection, workspaces, workspace_id) is None:
        raise Conflict("The workspace has just been deleted.")
    if row := connection.execute(query, key).first():
        return row
    if (connection.scalar(select(func.count()).where(states.c.workspace_id == workspace_id)) or 0) >= _MOST_UNITS:
        raise Conflict(f"A workspace has at most {_MOST_UNITS:,} states.")
    connection.execute(insert(states).values(workspace_id=workspace_id, unit=unit))
    return connection.execute(query, key).one()
