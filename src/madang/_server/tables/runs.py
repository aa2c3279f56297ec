"""Runs, which are also the queue, with their files and logs."""

from sqlalchemy import JSON, Column, Double, Index, Integer, LargeBinary, Text, UniqueConstraint

from madang._server.tables.columns import ID, reference, switch, table, text

runs = table(
    "runs",
    reference("workspace_id", "workspaces", index=False),
    text("kind", None),  # apply, destroy, plan (which is never applied) or drift
    text("status", None, index=True),
    text("trigger", None),  # page, api, push, schedule, pull request or request
    text("author", None),  # a name, which need not be a user's
    reference("author_id", "users", "SET NULL", nullable=True, index=False),
    text("commit"),
    text("ref"),  # the git ref that has the commit, if that is not the workspace's branch
    text("message"),
    Column("idempotency_key", Text),
    text("request_digest"),  # of the request that came with that key
    text("summary"),  # such as "2 to create"
    text("problem"),  # why it did not end well, in a line
    text("digest"),  # of its plans
    text("approver"),
    Column("overridden", JSON, nullable=False, default=list),  # the policies that its approver has overridden
    Column("follows", ID),  # the run whose work it goes on with
    Column("round", Integer, nullable=False, default=1),
    text("stopped_by"),  # who has asked to cancel it
    switch("holds_queue"),  # It was interrupted, and may still be at work.
    text("released_by"),  # who has said that it is not
    Column("applied_at", Double),  # when its apply ended, however that went
    Column("ended", Double),
    # The server process that sees to it, and until when the others leave it alone.
    text("holder"),
    Column("lease", Double, nullable=False, default=0),
    Column("step", JSON(none_as_null=True)),  # the job that may be running
    Column("steps", Integer, nullable=False, default=0),  # how many jobs it has had
    Column("log_size", Integer, nullable=False, default=0),  # in characters
    Index("ix_runs_workspace_id_id", "workspace_id", "id"),
    Index("ix_runs_workspace_id_status", "workspace_id", "status"),
    UniqueConstraint("workspace_id", "idempotency_key"),
)
run_files = table(
    "run_files",
    reference("run_id", "runs", index=False),
    text("name", None),
    Column("sealed_content", LargeBinary, nullable=False),
    UniqueConstraint("run_id", "name"),
)
run_logs = table(
    "run_logs",
    reference("run_id", "runs", index=False),
    Column("end_offset", Integer, nullable=False),
    Column("sealed_text", LargeBinary, nullable=False),
    UniqueConstraint("run_id", "end_offset"),
)
