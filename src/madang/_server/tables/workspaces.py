"""Workspaces, with their roles, variables and policies."""

from sqlalchemy import JSON, Column, Double, Integer, LargeBinary, UniqueConstraint

from madang._server.tables.columns import ID, reference, switch, table, text

workspaces = table(
    "workspaces",
    text("name", None, unique=True),
    text("description"),
    Column("tags", JSON, nullable=False, default=list),
    text("repository"),  # empty if it only keeps a state
    Column("sealed_repository_token", LargeBinary),  # USER:PASSWORD, or a token, for a repository over HTTP
    text("branch", "main"),
    text("folder", "."),
    switch("is_stack"),
    text("pool", "default"),
    switch("needs_approval", True),
    switch("needs_other_approver"),
    switch("runs_on_push", True),
    switch("plans_pull_requests", True),
    Column("run_minutes", Integer, nullable=False, default=0),  # between scheduled runs; 0 for none
    Column("drift_minutes", Integer, nullable=False, default=0),
    Column("sealed_drift_webhook", LargeBinary),
    Column("sealed_webhook_secret", LargeBinary),
    # What its runs have found.
    Column("drifted_at", Double),
    Column("latest_run_id", ID),  # of those that may change it
    Column("watched_paths", JSON(none_as_null=True)),  # the files and folders that it reads; "." for all
    Column("scheduled_run_at", Double, nullable=False, default=0),  # when its schedule last started one
    Column("scheduled_drift_at", Double, nullable=False, default=0),
)
roles = table(
    "roles",
    reference("workspace_id", "workspaces"),
    reference("user_id", "users", index=False),
    text("role", None),
    switch("reads_state"),
    UniqueConstraint("user_id", "workspace_id"),
)
variables = table(
    "variables",
    reference("workspace_id", "workspaces", index=False),
    text("kind", None),  # terraform or environment
    text("name", None),
    Column("sealed_value", LargeBinary, nullable=False),
    switch("is_secret"),
    switch("is_hcl"),
    UniqueConstraint("workspace_id", "kind", "name"),
)
policies = table("policies", text("name", None, unique=True), text("source", None), switch("is_everywhere"))
workspace_policies = table(
    "workspace_policies",
    reference("workspace_id", "workspaces", index=False),
    reference("policy_id", "policies"),
    UniqueConstraint("workspace_id", "policy_id"),
)
