"""yamldecode: libyaml's syntax, with the language's own rules for what a scalar means."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import yaml

from madang._base.limits import MAX_NESTING
from madang._language.eval.functions import decoding_hints
from madang._language.eval.functions.definition import FunctionError
from madang._language.eval.functions.encoding import decode_base64
from madang._language.eval.functions.timestamps import make_timestamp
from madang._language.values.conversion import convert
from madang._language.values.model import NULL, Value, make_string
from madang._language.values.numbers import parse_number
from madang._language.values.types import STRING

# Aliases cost nothing to read, but every later walk of the value pays for each copy.
MAX_ALIASED_VALUES: Final = 1_000_000

_TAG_PREFIX: Final = "tag:yaml.org,2002:"
_SCALAR_TAGS: Final = ("", "str", "binary", "bool", "int", "float", "null", "timestamp")
_WORDS: Final[dict[str, Value]] = {
    spelling: value
    for value, words in [(True, "y yes true on"), (False, "n no false off")]
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS.update(dict.fromkeys(("", "~", "null", "Null", "NULL"), NULL))
_WORDS.update(
    (sign + word, -math.inf if sign == "-" else math.inf)
    for sign in ("", "+", "-")
    for word in (".inf", ".Inf", ".INF")
)
_STARTS_OF_NUMBERS: Final = "+-.0123456789"  # and of timestamps
_NUMBER: Final = re.compile(
    r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.[0-9]+[pP][-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+"
)
_TIMESTAMP: Final = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)


class _Anchor(NamedTuple):
    value: Value
    size: int
    height: int


def read_yaml(text: str) -> Value:
    try:
        events: Iterator[Any] = iter(yaml.CBaseLoader(text).get_event, None)
        next(events)
        if not isinstance(next(events), yaml.DocumentStartEvent):
            raise FunctionError("the text holds no YAML document", 0)
        value = _YamlReader(events).read(next(events), 0)
        next(events)
        if not isinstance(following := next(events), yaml.StreamEndEvent):
            raise _error_at("only one document is allowed", following)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        reason = f"not valid YAML on line {line}{decoding_hints.for_yaml(text, line)}"
        raise FunctionError(reason, 0, detail=error.problem or "") from None
    except (yaml.YAMLError, UnicodeError):
        raise FunctionError("the text holds a character that YAML does not allow", 0) from None
    return value


def _error_at(reason: str, event: Any, detail: str = "") -> FunctionError:
    return FunctionError(f"on line {event.start_mark.line + 1}, {reason}", 0, detail=detail)


def _tag(event: Any, *allowed: str) -> str:
    tag: str = event.tag or ""
    if tag and (not tag.startswith(_TAG_PREFIX) or tag.removeprefix(_TAG_PREFIX) not in allowed):
        raise _error_at("the tag is not supported here", event, tag)
    return tag.removeprefix(_TAG_PREFIX)


class _YamlReader:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0  # values so far, counting those inside aliases
        self._aliased = 0
        self._deepest = 0

    def read(self, event: Any, depth: int) -> Value:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._node(event, depth)
        size_before, deepest_before = self._size, self._deepest
        self._deepest = 0
        self._anchors.pop(event.anchor, None)
        value = self._node(event, depth)
        self._anchors[event.anchor] = _Anchor(value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _node(self, event: Any, depth: int) -> Value:
        self._size += 1
        if depth > self._deepest:
            self._reach(depth, event)
        if type(event) is yaml.ScalarEvent:
            value = _scalar(event)
            return convert(value, STRING) if event.style and not event.tag else value  # a block is always text
        if type(event) is yaml.MappingStartEvent:
            _tag(event, "map")
            return self._mapping(depth + 1)
        _tag(event, "seq")
        items = []
        for item in self._events:
            if type(item) is yaml.SequenceEndEvent:
                break
            items.append(self.read(item, depth + 1))
        return tuple(items)

    def _reach(self, depth: int, event: Any) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > MAX_NESTING:
            raise _error_at(f"the nesting passes {MAX_NESTING} levels", event)

    def _alias(self, event: Any, depth: int) -> Value:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise _error_at("the alias names no anchor that is complete by then", event, event.anchor)
        self._size += anchor.size
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED_VALUES:
            raise _error_at(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values", event)
        self._reach(depth + anchor.height, event)
        return anchor.value

    def _mapping(self, depth: int) -> Value:
        result: dict[str, Value] = {}
        for event in self._events:
            if type(event) is yaml.MappingEndEvent:
                break
            is_scalar = type(event) is yaml.ScalarEvent
            if is_scalar and (event.tag == f"{_TAG_PREFIX}merge" if event.tag else event.value == "<<"):
                value = self.read(next(self._events), depth)
                for merged in value if isinstance(value, tuple) else (value,):
                    if not isinstance(merged, dict):
                        raise _error_at("<< takes a mapping or a list of mappings", event)
                    result |= merged  # The last mention wins, as in OpenTofu; YAML's own rule is the first.
                continue
            key = convert(_scalar(event), STRING) if is_scalar else None
            if not isinstance(key, str):
                raise _error_at("a key must be a string", event)
            result[key] = self.read(next(self._events), depth)
        return result


def _scalar(event: Any) -> Value:
    text: str = event.value
    # Most scalars are plain words or counts.
    if event.tag is None and text not in _WORDS:
        if text[0] not in _STARTS_OF_NUMBERS:
            return make_string(text)
        if not event.style and text.isdigit() and text.isascii():
            return _number(text, event)
    tag = _tag(event, *_SCALAR_TAGS)
    if tag == "binary":
        decode_base64(text, 0)
    quoted = event.style in ("'", '"')
    # Quotes outrank a tag on anything that starts as a number or a keyword might.
    if tag in ("str", "binary") or (quoted and (not tag or text[:1] in "+-.0123456789yYnNtTfFoO~")):
        return make_string(text)
    if text in _WORDS:
        return _WORDS[text]
    if tag in ("", "timestamp") and (timestamp := _timestamp(text)):
        return timestamp
    if tag in ("int", "float") or _NUMBER.fullmatch(text):
        return _number(text.replace("_", ""), event)
    if text in (".nan", ".NaN", ".NAN"):
        raise _error_at("the language has no NaN", event)
    if tag not in ("", "null"):
        raise _error_at("the value does not suit its tag", event)
    return NULL if tag else make_string(text)


def _number(text: str, event: Any) -> Value:
    try:
        if not text.lstrip("+-").lower().startswith(("0x", "0o", "0b")):
            return parse_number(text)
        if -(2**63) <= (whole := int(text, 0)) < 2**64:
            return whole
    except ValueError:
        pass
    raise _error_at("the number is malformed or too large", event)


def _timestamp(text: str) -> str | None:
    match = _TIMESTAMP.fullmatch(text)
    # A zone goes with "T", and never with a space.
    if match is None or (match[4] in ("T", "t")) != bool(match[8]):
        return None
    fields = [int(field or 0) for field in match.group(1, 2, 3, 5, 6, 7)]
    instant = make_timestamp(fields, "", match[8] or "Z", strict=False)
    return instant.rfc3339() if instant else None
