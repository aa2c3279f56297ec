"""Forges, the branches and pull requests that their webhooks have named, and the plans of those."""

from sqlalchemy import Column, Double, Integer, LargeBinary, UniqueConstraint

from madang._server.tables.columns import ID, reference, switch, table, text

forges = table(
    "forges",
    text("name", None, unique=True),
    text("kind", None),
    text("url", None),
    Column("sealed_token", LargeBinary, nullable=False),
    Column("sealed_webhook_secret", LargeBinary, nullable=False),
)
# A branch, or with a number a pull request.
forge_subjects = table(
    "forge_subjects",
    reference("forge_id", "forges", index=False),
    text("repository", None),
    Column("number", Integer, nullable=False, default=0),
    text("branch"),
    text("author"),
    Column("hints", Integer, nullable=False, default=1),  # how often a webhook has named it
    Column("seen_hints", Integer, nullable=False, default=0),
    Column("due", Double, index=True),
    Column("lease", Double, nullable=False, default=0),
    Column("attempts", Integer, nullable=False, default=0),
    text("problem"),
    # Of a pull request.
    text("title"),
    text("commit"),
    text("ref"),
    switch("is_followed"),  # it is open, and a workspace has its base branch
    Column("comment_id", ID),
    text("reported_comment"),  # digests of what the forge has been told
    text("reported_status"),
    UniqueConstraint("forge_id", "repository", "number", "branch"),
)
pull_request_plans = table(
    "pull_request_plans",
    reference("subject_id", "forge_subjects", index=False),
    reference("workspace_id", "workspaces"),
    text("commit", None),
    reference("run_id", "runs", nullable=True),  # None until the commit is allowed
    UniqueConstraint("subject_id", "workspace_id"),
)
# The commit at which a workspace's branch was when a push was last dealt with.
branch_heads = table(
    "branch_heads",
    reference("workspace_id", "workspaces", index=False),
    text("commit", None),
    UniqueConstraint("workspace_id"),
)
