"""The audit log, the calls that the server has yet to make, and facts about the database itself."""

from sqlalchemy import Column, Double, Integer, LargeBinary

from madang._server.tables.columns import table, text

# It names things by their names, since it outlives them. Triggers refuse to change or delete its rows.
audit = table("audit", text("actor", None), text("action", None), text("workspace", index=True), text("detail"))
outbox = table(
    "outbox",
    text("subject", None),  # for people
    Column("sealed_call", LargeBinary, nullable=False),
    Column("due", Double, index=True),  # None once it has been given up
    Column("attempts", Integer, nullable=False, default=0),
    text("problem"),
)
facts = table("facts", text("name", None, unique=True), text("value", None))
