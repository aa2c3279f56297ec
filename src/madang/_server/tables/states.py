"""States, with their locks, their versions and the index of their objects."""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, Text, UniqueConstraint

from madang._server.tables.columns import ID, reference, switch, table, text

states = table(
    "states",
    reference("workspace_id", "workspaces", index=False),
    text("unit"),  # its path in a stack; empty for a root
    Column("version_id", ID),  # the current one; None until it is first written
    Column("object_count", Integer, nullable=False, default=0),  # those that it has, or that may exist
    Column("sealed_outputs", LargeBinary),
    Column("lock", Text),  # the holder's record, as JSON. The next columns count only while there is one.
    Column("locked_at", Double),
    Column("lock_holder", Text),  # the name of a user, or "run 7"
    Column("lock_token_id", ID),
    Column("lock_run_id", ID, index=True),
    UniqueConstraint("workspace_id", "unit"),
)
state_versions = table(
    "state_versions",
    reference("state_id", "states", index=False),
    reference("workspace_id", "workspaces", index=False),
    Column("serial", ID, nullable=False),
    text("lineage"),
    text("author", None),
    Column("run_id", ID),
    text("change_key", None),  # shared by the snapshots of one apply, of which only the last is kept
    text("digest", None),  # keyed, of the bytes as they were sent
    text("command"),
    text("status"),  # complete, failed or unfinished; empty if the writer did not say
    text("summary"),  # such as "2 added"
    text("problem"),  # why the server cannot look inside
    Column("object_count", Integer, nullable=False),
    Column("pending_count", Integer, nullable=False),
    switch("is_blank"),  # it has no object and no output
    switch("has_extension"),  # it has the field that Terraform and OpenTofu drop
    Column("size", Integer, nullable=False),
    Index("ix_state_versions_state_id_id", "state_id", "id"),
    Index("ix_state_versions_workspace_id_id", "workspace_id", "id"),
)
# Apart from the versions, so that listing those reads no state.
state_contents = table(
    "state_contents", reference("version_id", "state_versions"), Column("sealed_data", LargeBinary, nullable=False)
)
# The objects of each current state. It holds no sensitive value.
state_objects = table(
    "state_objects",
    reference("state_id", "states", index=False),
    text("address", None),
    text("type", None),
    text("object_id"),
    text("status"),  # empty, data, tainted, deposed or "may exist"
    text("words", None),  # those four in lower case, which the two databases would fold differently
    Index("ix_state_objects_state_id_address", "state_id", "address"),
)
