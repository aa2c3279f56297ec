"""State in a PostgreSQL table: the settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._backends.context import BackendContext
from madang._backends.extras import needing_extra
from madang._backends.given_settings import GivenSettings, optional
from madang._backends.remote import RemoteBackend
from madang._schema.model import BlockSchema
from madang._values.types import BOOL, STRING

SCHEMA = BlockSchema(
    optional(STRING, "conn_str schema_name table_name index_name")
    | optional(BOOL, "skip_schema_creation skip_table_creation skip_index_creation")
)
OPENTOFU_ONLY = ("table_name", "index_name")


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> RemoteBackend:
    with needing_extra("pg"):
        from madang._backends.pg.rows import Rows
    return RemoteBackend(Rows(GivenSettings(settings, context)), context)
