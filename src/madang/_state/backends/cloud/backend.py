"""The settings of the cloud block."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Final

from madang._language.schema.model import BlockSchema, NestedSchema, Nesting
from madang._language.values.types import DYNAMIC, STRING
from madang._state.backends.cloud.api import CloudApi
from madang._state.backends.cloud.workspaces import CloudBackend, Selection
from madang._state.backends.context import BackendContext
from madang._state.backends.settings import BackendSettings, invalid, optional, read_settings
from madang._state.backends.state_address import DEFAULT_CLOUD_HOST

_WORKSPACES: Final = BlockSchema({**optional(STRING, "name project"), **optional(DYNAMIC, "tags")})
SCHEMA = BlockSchema(
    optional(STRING, "hostname organization token"), {"workspaces": NestedSchema(_WORKSPACES, Nesting.SINGLE)}
)
_VARIABLES: Final = {
    "hostname": ["TF_CLOUD_HOSTNAME"],
    "organization": ["TF_CLOUD_ORGANIZATION"],
    "workspaces.project": ["TF_CLOUD_PROJECT"],
}


def as_recorded(settings: Mapping[str, Any], *, by_terraform: bool) -> dict[str, Any]:
    """Terraform records the tags beside their type, since they may be a map. OpenTofu records a sorted list."""
    match settings:
        case {"workspaces": {"tags": list(tags)} as block} if by_terraform:
            return {**settings, "workspaces": {**block, "tags": {"value": tags, "type": ["list", "string"]}}}
        case {"workspaces": {"tags": {"value": list(tags)}} as block} if not by_terraform:
            return {**settings, "workspaces": {**block, "tags": sorted(set(map(str, tags)))}}
    return dict(settings)


def open_api(given: BackendSettings) -> CloudApi:
    host = (given.text("hostname").strip() or DEFAULT_CLOUD_HOST).lower().removesuffix(":443")
    if not re.fullmatch(r"(\w[\w.-]*|\[[0-9a-f:]+\])(:\d{1,5})?", host):
        raise invalid('"hostname" is the name of a host, perhaps with a port, and has no https:// before it.')
    return CloudApi(host, given.required("organization").strip(), given.secret("token"), given.context)


def open_backend(settings: Mapping[str, Any], context: BackendContext) -> CloudBackend:
    given = read_settings(settings, context, _VARIABLES)
    api, tags = open_api(given), given.get("workspaces.tags.value") or []
    name, chosen = given.text("workspaces.name"), given.variable("TF_WORKSPACE")
    items = [*tags.values()] if isinstance(tags, dict) else tags
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise invalid('The workspaces\' "tags" are a list or a map of strings.')
    if name and tags:
        raise invalid('In the "workspaces" block, set "name" or "tags", not both.')
    if not (tags or (name := name or chosen)):
        raise invalid('The cloud block needs a "workspaces" block with "name" or "tags", or else TF_WORKSPACE.')
    selection = Selection(
        name=name,
        only=name,
        tags=tuple(tags) if isinstance(tags, list) else (),
        bindings=tuple(tags.items()) if isinstance(tags, dict) else (),
        project=given.text("workspaces.project"),
    )
    return CloudBackend(api, selection, context)
