"""JSON, YAML and CSV documents to and from values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Final

from madang._language.eval.functions import decoding_hints
from madang._language.eval.functions.declaration import FunctionGroup, kind_of, param, string
from madang._language.eval.functions.definition import FunctionError
from madang._language.values.json_codec import dump_json, dump_plain_json, implied_value, parse_json
from madang._language.values.model import ListValue, Refinement, Unknown, Value, is_wholly_known, type_of
from madang._language.values.paths import PathError
from madang._language.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)
from madang._language.values.unknowns import refinement_of

FUNCTIONS = FunctionGroup()
_OPENERS: Final[dict[type, str]] = {
    ObjectType: "{",
    MapType: "{",
    TupleType: "[",
    ListType: "[",
    SetType: "[",
}
_TYPES_BY_OPENER: Final[dict[str, Type]] = {
    '"': STRING,
    **dict.fromkeys("tf", BOOL),
    **dict.fromkeys("-.0123456789", NUMBER),
    **dict.fromkeys(["{", "[", "n", ""], DYNAMIC),
}
_HEADER_ENDING_IN_CR: Final = re.compile(r'\n*+(?:"[^"]*+"|[^"\r\n]++)*+\r++[^\n]')
_QUOTED_OR_CR: Final = re.compile(r'("[^"]*+")|\r')
_CSV_FIELD: Final = re.compile(r'(?:"((?:[^"]++|"")*+)"|([^",\n]*+))(,|\n|\Z)')


def encode_json(value: Value, position: int) -> str:
    try:
        return dump_json(value, type_of(value))
    except PathError as error:
        raise FunctionError(error.reason, position) from None


@FUNCTIONS.define("jsonencode", param("value", null=True, unknown=True, untyped=True), returns=STRING)
def _jsonencode(value: Value) -> Value:
    if text := dump_plain_json(value):
        return text
    if is_wholly_known(value):
        return encode_json(value, 0)
    opener = '"' if isinstance(value, Unknown) and value.type is STRING else _OPENERS.get(kind_of(value), "")
    return Unknown(STRING, Refinement(prefix=opener if refinement_of(value).not_null else ""))


def _jsondecode_type(text: Unknown) -> Type:
    type_ = _TYPES_BY_OPENER.get(text.refinement.prefix.lstrip()[:1])
    if type_ is None:
        raise FunctionError("no JSON document starts as this string does", 0)
    return type_


@FUNCTIONS.define("jsondecode", string("string"), returns=_jsondecode_type, never_null=False)
def _jsondecode(text: str) -> Value:
    if text.startswith("\ufeff"):
        raise FunctionError("JSON cannot start with a byte order mark; save the file without one", 0)
    try:
        return implied_value(parse_json(text))
    except json.JSONDecodeError as error:
        reason = (
            f"not valid JSON at line {error.lineno}, column {error.colno}{decoding_hints.for_json(text, error.pos)}"
        )
        raise FunctionError(reason, 0, detail=error.msg) from None
    except ValueError as error:
        raise FunctionError("not valid JSON", 0, detail=str(error)) from None


@FUNCTIONS.define("yamlencode", param("value", null=True, untyped=True), returns=STRING, never_null=False)
def _yamlencode(value: Value) -> Value:
    from madang._language.eval.functions.yaml_writer import write_yaml

    return write_yaml(value) if is_wholly_known(value) else Unknown(STRING)


@FUNCTIONS.define("yamldecode", string("string"), returns=DYNAMIC, never_null=False)
def _yamldecode(text: str) -> Value:
    from madang._language.eval.functions.yaml_reader import read_yaml

    return read_yaml(text)


def _csv_records(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each record of a CSV text, with its line. The csv module would accept stray quotes, and end a line at a lone CR.

    Terraform and OpenTofu take one for data. So do we, unless the header ends in one and would swallow all rows.
    """
    text = text.replace("\r\n", "\n").removesuffix("\r")
    if _HEADER_ENDING_IN_CR.match(text):
        text = _QUOTED_OR_CR.sub(lambda found: found[1] or "\n", text)
    position, line, width = 0, 1, 0
    while position < len(text):
        start, fields, separator, has_lone_cr = position, [], ",", False
        while separator == ",":
            match = _CSV_FIELD.match(text, position)
            if match is None:
                marked = position == 0 and text.startswith("\ufeff")
                cause = (
                    "follows a byte order mark"
                    if marked
                    else f"is misplaced or never closed{decoding_hints.for_csv(text)}"
                )
                raise FunctionError(f"a quote on line {line} {cause}", 0)
            quoted, plain, separator = match.groups()
            has_lone_cr = has_lone_cr or "\r" in (plain or "").strip("\r")
            fields.append(plain if quoted is None else quoted.replace('""', '"'))
            position = match.end()
        # In a single column nothing else would show that rows have run together.
        if has_lone_cr and (width == 1 or len(fields) != width):
            raise FunctionError(f"line {line} has a carriage return alone; save the file with one kind of line end", 0)
        if text[start] != "\n":
            width = width or len(fields)
            yield line, fields
        line += text.count("\n", start, position)


@FUNCTIONS.define("csvdecode", string("string"), returns=DYNAMIC)
def _csvdecode(text: str) -> Value:
    records = _csv_records(text)
    _, names = next(records, (0, []))
    if not names:
        raise FunctionError("a header line is required", 0)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise FunctionError("two columns have the same name", 0, detail=f'"{repeated}"')
    rows: list[Value] = []
    for line, fields in records:
        if len(fields) != len(names):
            reason = f"line {line} has {len(fields)} fields, but the header has {len(names)}"
            raise FunctionError(reason + decoding_hints.for_csv(text), 0)
        rows.append(dict(zip(names, fields, strict=True)))
    return ListValue(ObjectType(dict.fromkeys(names, STRING)), tuple(rows))
