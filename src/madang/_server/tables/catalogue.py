"""Offered modules, and the requests for them."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Text, UniqueConstraint

from madang._server.tables.columns import ID, reference, switch, table, text

offers = table(
    "offers",
    text("name", None, unique=True),
    text("title"),
    text("description"),
    reference("template_id", "workspaces", "RESTRICT"),
    text("source"),  # the template's repository, branch and folder when the module was read
    text("commit"),
    Column("sealed_files", LargeBinary),  # the module's configuration at that commit
    Column("days", Double, nullable=False),  # how long a request lasts, and at most; 0 for ever
    Column("most_days", Double, nullable=False),
    Column("notice_days", Double, nullable=False),
    Column("most_per_user", Integer, nullable=False),
    Column("sealed_callback", LargeBinary),
    Column("sealed_callback_secret", LargeBinary),
    switch("is_open", True),
)
requests = table(
    "requests",
    reference("offer_id", "offers", "RESTRICT"),
    reference("requester_id", "users", "RESTRICT", index=False),
    reference("workspace_id", "workspaces", "SET NULL", nullable=True),
    Column("idempotency_key", Text),
    text("digest"),  # of what was asked for under that key
    text("ticket"),
    text("commit", None),
    text("status", None, index=True),
    text("reason"),
    Column("seen_run_id", ID, nullable=False, default=0),  # the last run whose end has been acted on
    Column("destroy_run_id", ID),
    Column("days", Double, nullable=False),
    Column("expires", Double, index=True),
    Column("notice_due", Double, index=True),  # None once it has been given
    UniqueConstraint("requester_id", "idempotency_key"),
)
