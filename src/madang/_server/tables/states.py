"""States, with their locks and versions."""

from sqlalchemy import Column, Integer, Text, UniqueConstraint

from madang._server.tables.columns import reference, table, text

states = table(
    "states",
    reference("workspace_id", "workspaces", index=False),
    text("unit"),  # its path in a stack; empty for a root
    Column("lock", Text),
    Column("object_count", Integer, nullable=False, default=0),  # those that it has, or that may exist
    UniqueConstraint("workspace_id", "unit"),
)
