"""Runs. They are also the queue."""

from sqlalchemy import Column, Double, Index

from madang._server.tables.columns import reference, table, text

runs = table(
    "runs",
    reference("workspace_id", "workspaces", index=False),
    text("kind", None),  # apply, destroy, plan (which is never applied) or drift
    text("status", None, index=True),
    text("trigger", None),  # page, api, push, schedule, pull request or request
    text("author", None),  # a name, which need not be a user's
    reference("author_id", "users", "SET NULL", nullable=True, index=False),
    text("commit"),
    text("message"),
    text("summary"),  # such as "2 to create"
    Column("ended", Double),
    Index("ix_runs_workspace_id_id", "workspace_id", "id"),
)
