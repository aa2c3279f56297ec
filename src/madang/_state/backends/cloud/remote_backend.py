"""The settings of the remote backend, which is the older way to the same service."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from madang._language.schema.model import BlockSchema, NestedSchema, Nesting
from madang._language.values.types import STRING
from madang._state.backends.cloud.backend import open_api
from madang._state.backends.cloud.workspaces import CloudBackend, Selection
from madang._state.backends.context import BackendContext
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.backends.settings import invalid, optional, read_settings, required

SCHEMA = BlockSchema(
    {**optional(STRING, "hostname token"), **required(STRING, "organization")},
    {"workspaces": NestedSchema(BlockSchema(optional(STRING, "name prefix")), Nesting.SINGLE)},
)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> CloudBackend:
    given = read_settings(settings, context)
    name, prefix = given.text("workspaces.name"), given.text("workspaces.prefix")
    if bool(name) == bool(prefix):
        raise invalid('The "remote" backend needs a "workspaces" block with either "name" or "prefix".')
    return CloudBackend(open_api(given), Selection(name=name, only=name and DEFAULT_WORKSPACE, prefix=prefix), context)
