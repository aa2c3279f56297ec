"""Resource objects together with their schemas, which say what else is sensitive."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._engine.contract.normalising import without_removed_attributes
from madang._language.addresses import BUILTIN_PROVIDER, ObjectAddress, ProviderSource, ResourceName
from madang._language.schema.model import BlockSchema, NestedSchema, ProviderSchema, ResourceSchema
from madang._language.schema.objects import map_nested
from madang._language.values.borrowed import BorrowedSecrets
from madang._language.values.json_codec import from_json
from madang._language.values.marks import SENSITIVE, mark_sensitive, paths_with, unmark_paths, with_marks
from madang._language.values.model import Mark, SetValue, Value
from madang._language.values.paths import PathError
from madang._plans.model import Change
from madang._state.borrowed_secrets import with_keys_hidden
from madang._state.model import StateObject

Schemas: TypeAlias = Mapping[ProviderSource, ProviderSchema]


def resource_schema(schemas: Schemas, source: ProviderSource, resource: ResourceName) -> ResourceSchema:
    schema = schemas[source].of_mode(resource.mode).get(resource.type) if source in schemas else None
    if schema is None:
        detail = f"{resource} cannot be shown, because {source.short} does not describe {resource.type}."
        raise failure("Unknown resource type", detail)
    return schema


def _with_secrets(schema: BlockSchema, value: Value) -> Value:
    """The object with its sensitive attributes marked, for display only.

    Unlike `with_schema_marks`, it marks inside a set, whose other parts stay legible.
    """
    if not schema.has_sensitive or not isinstance(value, dict):
        return value
    # A saved plan may be older than the schema of a provider that comes with madang.
    fields = value | {name: _nested_secrets(it, value[name]) for name, it in schema.nested.items() if name in value}
    secret = (name for name, attribute in schema.attributes.items() if attribute.sensitive and name in value)
    return fields | {name: with_marks(value[name], SENSITIVE) for name in secret}


def _nested_secrets(nested: NestedSchema, value: Value) -> Value:
    if isinstance(value, SetValue):
        return SetValue(value.element_type, tuple(_with_secrets(nested.block, item) for item in value.items))
    return map_nested(nested, value, lambda _, item: _with_secrets(nested.block, item))


def change_values(change: Change, schemas: Schemas) -> tuple[ResourceSchema, Value, Value]:
    """A change's schema, and its before and after values with the schema's sensitive marks."""
    schema = resource_schema(schemas, change.provider.source, change.address.instance.resource)
    before = _with_secrets(schema.block, change.before)
    after = before if change.after is change.before else _with_secrets(schema.block, change.after)
    return schema, before, after


def displayed_values(change: Change, schemas: Schemas, borrowed: BorrowedSecrets) -> tuple[ResourceSchema, list[Value]]:
    """A change's schema, and its before and after values, marked wherever people must not see them."""
    schema, *values = change_values(change, schemas)
    return schema, [
        borrowed.marked_for_display(value) for value in with_data_output_marked(change.provider.source, *values)
    ]


def with_names_hidden(change: Change, borrowed: BorrowedSecrets) -> Change:
    """The change with no borrowed secret in its addresses, import id or generated block. For display only."""
    if not borrowed:
        return change
    importing = change.importing
    return replace(
        change,
        address=change.address._replace(instance=with_keys_hidden(change.address.instance, borrowed)),
        moved_from=change.moved_from and with_keys_hidden(change.moved_from, borrowed),
        importing=importing and replace(importing, id=importing.id and borrowed.hide(importing.id)),
        generated_config=borrowed.hide(change.generated_config),
    )


def with_data_output_marked(source: ProviderSource, *values: Value) -> list[Value]:
    """The values with terraform_data's output marked wherever its input is.

    For display only: the provider repeats the input unmarked, and marking it for good would fail outputs that work.
    """
    if source != BUILTIN_PROVIDER:
        return list(values)
    paths = {path for value in values for path in paths_with(Mark.SENSITIVE, unmark_paths(value)[1])}
    echoed = [("output", *path[1:]) for path in paths if path[:1] == ("input",)]
    return [mark_sensitive(value, echoed) if echoed and isinstance(value, dict) else value for value in values]


def stored_value(address: ObjectAddress, stored: StateObject, schemas: Schemas) -> tuple[ResourceSchema, Value]:
    """A stored object's schema and marked value. Raises DiagnosticError if it does not fit the schema."""
    schema = resource_schema(schemas, stored.provider.source, address.instance.resource)
    if stored.schema_version != schema.version:
        reason = f"it has schema version {stored.schema_version}, and the provider has {schema.version}"
    elif stored.attributes is None:
        reason = "it is in the flat format of old releases"
    else:
        try:
            attributes = stored.attributes
            if stored.provider.source == BUILTIN_PROVIDER:  # Its schema can lack `store`.
                attributes = without_removed_attributes(attributes, schema.block.type)
            value = mark_sensitive(from_json(attributes, schema.block.type), stored.sensitive_paths)
            return schema, _with_secrets(schema.block, value)
        except PathError as problem:
            reason = str(problem)
    detail = f'{address} cannot be shown: {reason}. "madang apply -refresh-only" brings the state up to date.'
    raise failure("Stored object does not fit its provider", detail)
