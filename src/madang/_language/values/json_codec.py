"""Values as JSON, in the form that state files and plans use."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from fractions import Fraction
from json.encoder import encode_basestring
from typing import Any, Final, NoReturn

from madang._base.limits import MAX_NESTING
from madang._language.values.codec import Decoder, Encoder, mismatch
from madang._language.values.conversion import convert
from madang._language.values.model import (
    NULL,
    ListValue,
    MapValue,
    Marked,
    Null,
    Number,
    SetValue,
    Unknown,
    Value,
    children,
    make_string,
)
from madang._language.values.numbers import format_number, from_float, parse_number
from madang._language.values.paths import PathError
from madang._language.values.types import DYNAMIC, NUMBER, STRING, Primitive, Type, has_dynamic, type_to_json

# A type description takes two levels for each level of its value, and documents wrap both.
_MAX_DEPTH: Final = MAX_NESTING * 3
_EXACT_DIGITS: Final = 150  # a whole number this long still fits 512 bits
_SURROGATE_HINT: Final = re.compile(r"\\u[dD]")
_ESCAPE: Final = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)
# A number that Python prints differently from `format_number`. A match inside a string only costs time.
_PYTHON_NUMBER: Final = re.compile(rf"\d(?:e[-+]\d+|\.0|\d{{{_EXACT_DIGITS}}})(?:[,\]}}]|$)", re.ASCII)
_HTML_ESCAPES: Final = [(char, f"\\u{ord(char):04x}") for char in "<>&\u2028\u2029"]


def _parse_whole(text: str) -> Number:
    return int(text) if len(text) <= _EXACT_DIGITS and text != "-0" else parse_number(text)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _unwrap(value: Value) -> Any:
    if type(value) is Null:
        return None
    if isinstance(value, (ListValue, SetValue, MapValue)) and not has_dynamic(value.element_type):
        return value.items
    raise TypeError("not plain data")


_PARSER: Final = json.JSONDecoder(parse_float=parse_number, parse_int=_parse_whole, parse_constant=_refuse_constant)
_COMPACT: Final = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"))
_OF_VALUES: Final = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), sort_keys=True, default=_unwrap
)


def parse_json(text: str | bytes) -> Any:
    """Parse strict JSON, with exact numbers. Raises ValueError: a JSONDecodeError where there is a position."""
    if isinstance(text, bytes):
        text = text.decode("utf-8-sig")
    if _SURROGATE_HINT.search(text):
        # Half a surrogate pair could never be written out again.
        text = _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    try:
        data = _PARSER.decode(text)
        if text.count("[") + text.count("{") <= _MAX_DEPTH or not _is_too_deep(data):
            return data
    except RecursionError:
        pass
    raise ValueError(f"the JSON is nested more than {_MAX_DEPTH} levels deep")


def _is_too_deep(data: Any) -> bool:
    level: list[Any] = [[data]]
    for _ in range(_MAX_DEPTH + 1):
        level = [
            item.values() if type(item) is dict else item
            for items in level
            for item in items
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True


class _JsonDecoder(Decoder):
    def split_dynamic(self, data: Any) -> tuple[Any, Any] | None:
        is_pair = type(data) is dict and data.keys() == {"value", "type"}
        return (data["value"], data["type"]) if is_pair else None

    def other(self, data: Any, type_: Type) -> Value:
        if type_ is DYNAMIC:
            raise PathError('an object with "value" and "type" is required')
        if isinstance(type_, Primitive) and isinstance(data, str | int | float | Fraction):
            # A string stands in for any primitive, and any primitive for a string.
            if type_ is STRING or isinstance(data, str):
                return convert(implied_value(data), type_)
            if type_ is NUMBER and not isinstance(data, bool):
                return implied_value(data)
        raise mismatch(type_)


class _JsonEncoder(Encoder):
    def number(self, number: Number) -> Number:
        if type(number) is float and math.isinf(number):
            raise PathError("infinity cannot be written as JSON")
        return number

    def unknown(self, value: Unknown) -> NoReturn:
        raise PathError("the value is not known yet")

    def dynamic(self, data: Any, type_: Type) -> Any:
        # The one place where keys are not sorted: Terraform and OpenTofu write the value first.
        return {"value": data, "type": type_to_json(type_)}


_ENCODER: Final = _JsonEncoder()


def from_json(data: Any, type_: Type) -> Value:
    """Read parsed JSON as a value of the type. Missing attributes are null. Raises PathError."""
    return _JsonDecoder().decode(data, type_)


def implied_value(data: Any) -> Value:
    """Read parsed JSON with no type to go by: objects, tuples and untyped nulls."""
    if isinstance(data, str):
        return make_string(data)
    if isinstance(data, dict):
        return {make_string(name): implied_value(item) for name, item in data.items()}
    if isinstance(data, list):
        return tuple([implied_value(item) for item in data])
    if isinstance(data, float):
        return from_float(data)
    return NULL if data is None else data


def to_json(value: Value, type_: Type) -> Any:
    """The value as plain data for `format_json`. Raises PathError for an unknown, marked or infinite value."""
    return _ENCODER.encode_as(value, type_)


def dump_json(value: Value, type_: Type) -> str:
    """The value as compact JSON text."""
    return format_json(to_json(value, type_))


def dump_plain_json(value: Value) -> str | None:
    """`dump_json` of a value as its own type, by the C encoder alone.

    None for a value that needs more care, such as an unknown one or a fraction.
    """
    text = _format_quickly(value, _OF_VALUES)
    return None if text is None else _escape_html(text)


def format_json(data: Any, indent: int | None = None) -> str:
    """Serialise plain data byte for byte as Go does, keeping the order of dicts."""
    text = _format_quickly(data, _COMPACT) if indent is None else None
    if text is None:
        parts: list[str] = []
        if indent is None:
            _write(data, parts.append, "", "", ":")
        else:
            _write(data, parts.append, "\n", " " * indent, ": ")
        text = "".join(parts)
    return _escape_html(text)


def _escape_html(text: str) -> str:
    for char, escape in _HTML_ESCAPES:
        text = text.replace(char, escape)
    return text


def _format_quickly(data: Any, encoder: json.JSONEncoder) -> str | None:
    """The C encoder's text, unless a number needs our own formatting. It cannot indent."""
    try:
        text = encoder.encode(data)
    except (TypeError, ValueError):
        return None
    return None if _PYTHON_NUMBER.search(text) else text


def _write(data: Any, emit: Callable[[str], None], margin: str, step: str, colon: str) -> None:
    inner = margin + step
    if isinstance(data, dict):
        lead, comma = "{" + inner, "," + inner
        for name, item in data.items():
            if type(item) is str:
                emit(f"{lead}{encode_basestring(name)}{colon}{encode_basestring(item)}")
            elif item is None:
                emit(f"{lead}{encode_basestring(name)}{colon}null")
            else:
                emit(f"{lead}{encode_basestring(name)}{colon}")
                _write(item, emit, inner, step, colon)
            lead = comma
        emit(margin + "}" if data else "{}")
    elif isinstance(data, (list, tuple)):
        lead, comma = "[" + inner, "," + inner
        for item in data:
            emit(lead)
            _write(item, emit, inner, step, colon)
            lead = comma
        emit(margin + "]" if data else "[]")
    else:
        emit(_format_scalar(data))


def _format_scalar(data: Any) -> str:
    if isinstance(data, str):
        return encode_basestring(data)
    if data is None:
        return "null"
    if isinstance(data, bool):
        return "true" if data else "false"
    if isinstance(data, float):
        return format_number(from_float(_ENCODER.number(data)))  # type: ignore[arg-type]
    if isinstance(data, (int, Fraction)):
        return format_number(data)
    raise TypeError(f"{type(data).__name__} is not plain data")


def why_unstorable(value: Value) -> str | None:
    """Why a state cannot hold the value, or None if it can.

    Planning asks, so that the value is refused before anything has been created.
    """
    level = [value]
    for _ in range(MAX_NESTING + 2):
        level = [item.value if type(item) is Marked else item for item in level if type(item) not in (str, Null)]
        if any(type(item) is float and math.isinf(item) for item in level):
            return "it holds an infinite number"
        level = [child for item in level for child in children(item)]
        if not level:
            return None
    return f"it is nested more than {MAX_NESTING} levels deep"
