"""Objects between their stored form and values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from madang._base.records import replace
from madang._engine.contract.normalising import without_removed_attributes
from madang._language.addresses import ProviderAddress
from madang._language.schema.model import BlockSchema, Nesting, ResourceSchema
from madang._language.schema.objects import with_schema_marks
from madang._language.values.json_codec import from_json, to_json
from madang._language.values.marks import mark_sensitive, paths_with, unmark_paths
from madang._language.values.model import Mark, Null, Unknown, Value
from madang._language.values.paths import Path, PathError, step_key
from madang._language.values.unknowns import unknown_as_null
from madang._providers.protocol import RemoteObject
from madang._state.model import StateObject


def to_stored(
    remote: RemoteObject, schema: ResourceSchema, provider: ProviderAddress, base: StateObject | None = None
) -> StateObject:
    """An object in the form that state keeps.

    `remote.value` is known and carries its marks; `base` gives what the provider has no say in.
    """
    plain, marks = unmark_paths(remote.value)
    stored = replace(
        base or StateObject(provider=provider, attributes=None),
        provider=provider,
        attributes=to_json(plain, schema.block.type),
        schema_version=schema.version,
        flat_attributes=None,
        sensitive_paths=paths_with(Mark.SENSITIVE, marks),
        private=remote.private,
    )
    if schema.identity is None or remote.identity is None or isinstance(remote.identity, Null):
        return stored
    identity = to_json(unknown_as_null(remote.identity), schema.identity.block.type)
    return replace(stored, identity=identity, identity_version=schema.identity.version)


def stored_value(stored: StateObject, schema: ResourceSchema) -> Value:
    """A stored object's value, with no provider at hand. It is unknown if the object needs an upgrade first."""
    try:
        value = from_json(without_removed_attributes(stored.attributes, schema.block.type), schema.block.type)
    except PathError:
        return Unknown(schema.block.type)
    if isinstance(value, Null):
        return Unknown(schema.block.type)
    return with_schema_marks(schema.block, mark_sensitive(value, stored.sensitive_paths))


def stored_secrets(stored: StateObject, schema: ResourceSchema) -> list[Any]:
    """The sensitive parts of a stored object.

    For the redactor, as JSON data: the layout may be an older one, which only the provider can read.
    """
    if stored.flat_attributes is not None:
        names = {path[0] for path in stored.sensitive_paths if path}
        names |= {name for name, attribute in schema.block.attributes.items() if attribute.sensitive}
        names |= {name for name, nested in schema.block.nested.items() if nested.block.has_sensitive}
        return [text for key, text in stored.flat_attributes.items() if key.partition(".")[0] in names]
    return [*marked_parts(stored), *_stored_sensitive(schema.block, stored.attributes)]


def marked_parts(stored: StateObject) -> list[Any]:
    """The parts that the state itself marks as sensitive, as JSON data."""
    return [_stored_at(stored.attributes, path) for path in stored.sensitive_paths]


def _stored_at(data: Any, path: Path) -> Any:
    """The stored JSON at a path. A value of any type is stored beside its type, which the path passes over."""
    if isinstance(data, dict) and data.keys() == {"value", "type"}:
        data = data["value"]
    try:
        return _stored_at(data[step_key(path[0])], path[1:]) if path and not isinstance(data, str) else data
    except (LookupError, TypeError):
        return None


def _stored_sensitive(block: BlockSchema, data: Any) -> Iterator[Any]:
    if isinstance(data, list):
        for item in data:
            yield from _stored_sensitive(block, item)
    elif isinstance(data, dict) and block.has_sensitive:
        yield from (_stored_at(data, (name,)) for name, attribute in block.attributes.items() if attribute.sensitive)
        for name, nested in block.nested.items():
            inner = data.get(name)
            is_map = nested.nesting is Nesting.MAP and isinstance(inner, dict)
            yield from _stored_sensitive(nested.block, list(data[name].values()) if is_map else inner)


def stored_identity(stored: StateObject, schema: ResourceSchema) -> Value | None:
    """The identity of an object that is already at the provider's version."""
    if stored.identity is None or schema.identity is None:
        return None
    return from_json(stored.identity, schema.identity.block.type)
