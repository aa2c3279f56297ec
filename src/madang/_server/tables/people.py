"""Users, their tokens, and their failed attempts to sign in."""

from sqlalchemy import Column, Double, Text

from madang._server.tables.columns import ID, reference, switch, table, text

users = table(
    "users",
    text("name", None, unique=True),
    Column("password_digest", Text),  # None until an invitation is taken up, and for programs
    switch("is_administrator"),
    switch("is_disabled"),
)
tokens = table(
    "tokens",
    text("digest", None, unique=True),
    text("kind", None),  # api, session, invitation or run
    reference("user_id", "users", nullable=True),
    text("description"),
    Column("expires", Double),
    # A run's token has no user, and opens only the states of this workspace.
    reference("workspace_id", "workspaces", nullable=True),
    Column("run_id", ID, index=True),
    switch("writes_state"),
)
sign_in_attempts = table("sign_in_attempts", text("user_name", None, index=True), text("address", None, index=True))
