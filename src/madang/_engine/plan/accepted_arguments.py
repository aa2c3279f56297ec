"""Leaving out of a generated block the arguments that its provider would refuse."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from madang._engine.plan.generated_text import is_generated
from madang._engine.walk.object_client import ObjectClient
from madang._language.addresses import Mode
from madang._language.schema.model import AttributeSchema, BlockSchema, NestedSchema
from madang._language.schema.objects import map_nested, with_schema_marks
from madang._language.values.equality import raw_equal
from madang._language.values.marks import unmark, with_marks
from madang._language.values.model import Null, Value, mapping_items, sequence_items

_Names: TypeAlias = tuple[str, ...]  # the way to an argument, with no keys
_Choice: TypeAlias = Callable[[_Names, AttributeSchema, Value], bool]


async def without_refused_arguments(client: ObjectClient, value: Value) -> Value:
    """The object without the optional arguments that its provider refuses, where leaving them out changes nothing.

    The old SDK stores a zero for what was never set, and has pairs of computed arguments that exclude each other.
    """
    schema = client.schema.block
    if schema.is_exact:
        answer = await client.provider.essential_arguments(client.type_name, client.split(value)[0])
        client.report(answer.provider_diagnostics)
        return with_schema_marks(schema, answer.object.value)
    while True:
        written = _with_nulls(schema, client.split(value)[0], _is_left_out)
        found = await client.provider.validate(Mode.MANAGED, client.type_name, written)
        paths = (item.path for item in found if item.diagnostic.is_error and item.path)
        for blamed in sorted({tuple(step for step in path if isinstance(step, str)) for path in paths}):
            lighter = _with_nulls(schema, value, partial(_is_needless, blamed))
            if not raw_equal(lighter, value):
                value = lighter
                break
        else:
            return value


def _with_nulls(schema: BlockSchema, value: Value, is_unset: _Choice, path: _Names = ()) -> Value:
    """The object with null for each argument that is chosen, in nested blocks too."""
    fields, marks = unmark(value)
    if not isinstance(fields, dict):
        return value
    result = dict(fields)
    for name, nested in schema.nested.items():
        result[name] = _nested_with_nulls(nested, fields[name], is_unset, (*path, name))
    for name, attribute in schema.attributes.items():
        if is_unset((*path, name), attribute, unmark(fields[name])[0]):
            result[name] = Null(attribute.type)
    return with_marks(result, marks)


def _nested_with_nulls(nested: NestedSchema, value: Value, is_unset: _Choice, path: _Names) -> Value:
    items, marks = unmark(value)
    return with_marks(map_nested(nested, items, lambda _, item: _with_nulls(nested.block, item, is_unset, path)), marks)


def _is_left_out(path: _Names, attribute: AttributeSchema, value: Value) -> bool:
    return not is_generated(path[-1], attribute) or (value == "" and attribute.optional)


def _is_needless(blamed: _Names, path: _Names, attribute: AttributeSchema, value: Value) -> bool:
    is_zero = value in (0, "") or sequence_items(value) == () or mapping_items(value) == {}
    return path == blamed and attribute.optional and not isinstance(value, Null) and (attribute.computed or is_zero)
