"""A provider's schemas as plain data, for showing a plan in a process that does not have the provider."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, Final

from madang._language.addresses import Mode
from madang._language.schema.model import (
    AttributeSchema,
    BlockSchema,
    IdentitySchema,
    NestedSchema,
    Nesting,
    ProviderSchema,
    ResourceSchema,
)
from madang._language.values.types import type_from_json, type_to_json

_CLASSES: Final[dict[str, Any]] = {
    kind.__name__: kind
    for kind in (AttributeSchema, BlockSchema, IdentitySchema, NestedSchema, ProviderSchema, ResourceSchema)
}
_MODES: Final = {
    "resources": Mode.MANAGED,
    "data_sources": Mode.DATA,
    "ephemerals": Mode.EPHEMERAL,
    "actions": Mode.ACTION,
}
_NEVER_SHOWN: Final = ("description", "deprecation", "unsupported", "aliases")


def schema_to_data(schema: ProviderSchema, type_names: Collection[str]) -> Any:
    """The provider's own schema, and those of the named types."""
    chosen: dict[str, Any] = {
        field: {name: schema.of_mode(mode)[name] for name in type_names if name in schema.of_mode(mode)}
        for field, mode in _MODES.items()
    }
    return _encode(ProviderSchema(provider=schema.provider, provider_meta=schema.provider_meta, **chosen))


def _encode(item: Any, field: str = "") -> Any:
    if field == "type":
        return type_to_json(item)
    if type(item).__name__ in _CLASSES:
        given = {name: getattr(item, name) for name in item.__fields__ if name not in _NEVER_SHOWN}
        kept = {name: value for name, value in given.items() if value is not item.__fields__[name].default}
        return [type(item).__name__, {name: _encode(value, name) for name, value in kept.items()}]
    if isinstance(item, Mapping):
        return {name: _encode(inner) for name, inner in item.items()}
    return item.value if isinstance(item, Nesting) else item


def schema_from_data(data: Any, field: str = "") -> Any:
    if field in ("type", "nesting"):
        return type_from_json(data) if field == "type" else Nesting(data)
    if isinstance(data, list):
        return _CLASSES[data[0]](**{name: schema_from_data(value, name) for name, value in data[1].items()})
    return {name: schema_from_data(inner) for name, inner in data.items()} if isinstance(data, dict) else data
