"""Attributes and indexes. Success costs the same whatever the size of the value.

With `secret`, an error names nothing found in the value or the key, though they carry no mark.
"""

from __future__ import annotations

import json
from collections.abc import Collection

from madang._base.diagnostics import Diagnostic, DiagnosticError, Range, error, failure, missing_attribute, suggestion
from madang._base.records import replace
from madang._language.eval.explanation import LazyError
from madang._language.values.conversion import convert
from madang._language.values.marks import unmark, with_marks
from madang._language.values.model import UNKNOWN, ListValue, MapValue, Marked, Null, SetValue, Unknown, Value, type_of
from madang._language.values.numbers import whole_number
from madang._language.values.paths import PathError
from madang._language.values.types import (
    DYNAMIC,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    describe_type,
)


def get_attr(value: Value, name: str, range: Range, *, secret: bool = False) -> Value:
    """Evaluate `value.name`. Raises DiagnosticError."""
    if isinstance(value, dict):
        if name in value:
            return value[name]
        raise _no_such_name("Unsupported attribute", "object", name, () if secret else value, range, is_attribute=True)
    if isinstance(value, Marked):
        return with_marks(get_attr(value.value, name, range, secret=True), value.marks)
    if isinstance(value, MapValue):
        if name in value.items:
            return value.items[name]
        raise _no_such_name("Missing map element", "map", name, () if secret else value.items, range)
    if isinstance(value, Null):
        raise failure("Attribute of a null value", f'This value is null, so it has no "{name}".', range)
    type_ = TupleType(()) if isinstance(value, tuple) else type_of(value)
    if type_ is DYNAMIC:
        return UNKNOWN
    if isinstance(type_, MapType):
        return Unknown(type_.element)
    if isinstance(type_, ObjectType):
        if name in type_.attributes:
            return Unknown(type_.attributes[name])
        raise _no_such_name(
            "Unsupported attribute", "object", name, () if secret else type_.attributes, range, is_attribute=True
        )
    detail = f"A {describe_type(type_)} has no attributes."
    if isinstance(type_, ListType | TupleType):
        detail += f" Write [0].{name} for one element, or [*].{name} for all."
    elif isinstance(type_, SetType):
        detail += f" Write [*].{name} to get it from every element."
    raise missing_attribute("Unsupported attribute", detail, range)


def get_index(value: Value, key: Value, range: Range, *, secret: bool = False) -> Value:
    """Evaluate `value[key]`. Raises DiagnosticError."""
    if type(key) is int:
        items = value.items if isinstance(value, ListValue) else value
        if isinstance(items, tuple):
            return items[key] if 0 <= key < len(items) else _by_position(value, key, range, secret)
    elif type(key) is str:
        named = value.items if isinstance(value, MapValue) else value
        if isinstance(named, dict):
            return named[key] if key in named else _by_name(value, key, range, secret)
    value, marks = unmark(value)
    key, key_marks = unmark(key)
    result = _index(value, key, range, secret or bool(marks or key_marks))
    # As in Terraform and OpenTofu, a key's marks reach the result only from a list, tuple or map, once it is known.
    shape = value.type if isinstance(value, Unknown) else value
    if isinstance(shape, tuple | TupleType | ListValue | MapValue) and not isinstance(key, Unknown):
        marks |= key_marks
    return with_marks(result, marks)


def _index(value: Value, key: Value, where: Range, secret: bool) -> Value:
    if isinstance(value, Null):
        raise failure("Index of a null value", "This value is null, so it has no elements.", where)
    if isinstance(key, Null):
        raise failure("Invalid index", "The key is null.", where)
    if any(isinstance(item, Unknown) and item.type is DYNAMIC for item in (value, key)):
        return UNKNOWN
    type_ = value.type if isinstance(value, Unknown) else None
    if isinstance(value, tuple | ListValue) or isinstance(type_, TupleType | ListType):
        return _by_position(value, _key(key, NUMBER, "A list or tuple is indexed by a number.", where), where, secret)
    if isinstance(value, dict | MapValue) or isinstance(type_, ObjectType | MapType):
        return _by_name(value, _key(key, STRING, "A map or object is indexed by a string.", where), where, secret)
    if isinstance(value, SetValue) or isinstance(type_, SetType):
        detail = "The elements of a set have no index or key. Use a for expression, or tolist() or one()."
        raise failure("Invalid index", detail, where)
    raise failure("Invalid index", f"A {describe_type(type_of(value))} has no elements.", where)


def _key(key: Value, type_: Type, rule: str, where: Range) -> Value:
    try:
        return convert(key, type_)
    except PathError:
        raise failure("Invalid index", rule, where) from None


def _by_position(value: Value, key: Value, where: Range, secret: bool) -> Value:
    if isinstance(value, Unknown) and isinstance(value.type, ListType):
        return Unknown(value.type.element)
    if isinstance(key, Unknown):
        return Unknown(value.element_type) if isinstance(value, ListValue) else UNKNOWN
    if isinstance(value, Unknown) and isinstance(value.type, TupleType):
        value = tuple(map(Unknown, value.type.elements))
    items = value.items if isinstance(value, ListValue) else value
    assert isinstance(items, tuple)
    position = whole_number(key) if isinstance(key, (int, float)) else None
    if position is not None and 0 <= position < len(items):
        return items[position]
    if secret:
        detail = "There is no element with this index."
    elif position is None or position < 0:
        detail = "An index is a whole number, counted from 0."
    else:
        detail = f"The last index is {len(items) - 1}." if items else "The collection is empty."
    raise failure("Invalid index", detail, where)


def _by_name(value: Value, key: Value, where: Range, secret: bool) -> Value:
    if isinstance(value, Unknown) and isinstance(value.type, MapType):
        return Unknown(value.type.element)
    if isinstance(value, Unknown) or not isinstance(key, str):
        return Unknown(value.element_type) if isinstance(value, MapValue) else UNKNOWN
    items = value.items if isinstance(value, MapValue) else value
    assert isinstance(items, dict)
    if key in items:
        return items[key]
    if secret:
        raise failure("Invalid index", "There is no element with this key.", where)
    raise _no_such_name("Invalid index", "object" if items is value else "map", key, items, where)


def _no_such_name(
    summary: str, kind: str, name: str, names: Collection[str], where: Range, *, is_attribute: bool = False
) -> DiagnosticError:
    def build() -> list[Diagnostic]:
        noun = "key" if kind == "map" else "attribute"
        quoted = json.dumps(name[:200], ensure_ascii=False)
        hint = _spreadsheet_hint(name, names) or suggestion(name, names)
        return [
            replace(
                error(summary, f"This {kind} has no {noun} {quoted}.{hint}", where), is_missing_attribute=is_attribute
            )
        ]

    return LazyError(build)


def _spreadsheet_hint(name: str, names: Collection[str]) -> str:
    """Advice for a key that is missing because of a CSV file's byte order mark or separator.

    As in Terraform and OpenTofu, csvdecode accepts such headers, so they first show here.
    """
    if f"\ufeff{name}" in names:
        return " It has that name behind a byte order mark: save the file that it comes from without one."
    if len(names) == 1:
        header = next(iter(names)).removeprefix("\ufeff")
        if name in header.replace("\t", ";").split(";"):
            return " If it comes from a CSV file, save that with commas between the fields, not semicolons or tabs."
    return ""
