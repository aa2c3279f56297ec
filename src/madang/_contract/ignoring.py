"""ignore_changes: putting prior values back into a configuration or a planned object."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from madang._schema.model import BlockSchema, NestedSchema
from madang._schema.shapes import map_nested
from madang._values.conversion import convert
from madang._values.marks import unmark, with_marks
from madang._values.model import ListValue, MapValue, Null, Unknown, Value, mapping_items, type_of
from madang._values.paths import Key, Path, PathError, step_key, value_at
from madang._values.types import MapType, Type


def ignore_paths(prior: Value, value: Value, paths: Iterable[Path]) -> Value:
    for path in paths:
        # In an argument of no fixed type, a collection may no longer be able to hold its old element.
        with suppress(PathError):
            value = _restore(prior, value, path)
    return value


def _restore(prior: Value, value: Value, path: Path) -> Value:
    if not path:
        return prior
    (before, prior_marks), (plain, marks) = unmark(prior), unmark(value)
    key = step_key(path[0])
    if isinstance(key, str) and len(path) == 1 and isinstance(plain, Unknown) and not isinstance(plain.type, MapType):
        return prior  # Its other keys cannot be told yet, and to plan them as changed could force a replacement.
    if isinstance(key, str) and key.isdecimal() and isinstance(plain, tuple | ListValue):
        key = int(key)
        path = (Key(key), *path[1:])
    if len(path) == 1 and isinstance(key, str) and (changed := _restore_key(before, plain, key)) is not None:
        return with_marks(changed, marks | prior_marks)
    old, new = value_at(before, path[:1]), value_at(plain, path[:1])
    if old is None or new is None:
        return value
    return with_marks(_with_item(plain, key, _restore(old, new, path[1:])), marks)


def _restore_key(prior: Value, value: Value, key: str) -> Value | None:
    """A key of a map is also added or removed, to be as it was. None if this is not a map."""
    if isinstance(value, dict):
        if not isinstance(prior, dict) or (key in prior) == (key in value):
            return None
        # Only an object of no fixed type can differ in its attributes.
        return value | {key: prior[key]} if key in prior else {name: value[name] for name in value if name != key}
    type_ = type_of(value) if isinstance(value, MapValue | Null) else None
    if not isinstance(type_, MapType) or not isinstance(prior, MapValue | Null):
        return None
    before = mapping_items(prior) or {}
    items = {name: item for name, item in (mapping_items(value) or {}).items() if name != key}
    if key in before:
        return _with_item(MapValue(type_.element, items), key, before[key])
    return MapValue(type_.element, items) if items or isinstance(value, MapValue) else value


def _with_item(container: Value, key: int | str, item: Value) -> Value:
    if isinstance(container, dict) and isinstance(key, str):
        return container | {key: item}
    if isinstance(container, MapValue) and isinstance(key, str):
        others = (other for name, other in container.items.items() if name != key)
        element_type, item = _fitted(item, others, container.element_type)
        return MapValue(element_type, container.items | {key: item})
    assert isinstance(container, tuple | ListValue) and isinstance(key, int)
    if isinstance(container, tuple):
        return (*container[:key], item, *container[key + 1 :])
    head, tail = container.items[:key], container.items[key + 1 :]
    element_type, item = _fitted(item, (*head, *tail), container.element_type)
    return ListValue(element_type, (*head, item, *tail))


def _fitted(item: Value, others: Iterable[Value], element_type: Type) -> tuple[Type, Value]:
    """The old element keeps its type unless another element forbids it: a new type is a change, and may replace."""
    own = type_of(item)
    if own == element_type or all(type_of(other) == own for other in others):
        return own, item
    return element_type, convert(item, element_type)


def as_configured(schema: BlockSchema, prior: Value) -> Value:
    """The prior object as a configuration could have written it, for `ignore_changes = all`."""
    fields, marks = unmark(prior)
    if not isinstance(fields, dict):
        return prior
    result = fields | {name: _nested_as_configured(nested, fields[name]) for name, nested in schema.nested.items()}
    for name, attribute in schema.attributes.items():
        if attribute.computed and not attribute.optional:
            result[name] = Null(attribute.type)
    return with_marks(result, marks)


def _nested_as_configured(nested: NestedSchema, prior: Value) -> Value:
    plain, marks = unmark(prior)
    return with_marks(map_nested(nested, plain, lambda _, item: as_configured(nested.block, item)), marks)
