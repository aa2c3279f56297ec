import json
import math

import msgpack
import pytest

from madang._language.values.equality import raw_equal
from madang._language.values.json_codec import (
    dump_json,
    dump_plain_json,
    format_json,
    from_json,
    implied_value,
    parse_json,
    to_json,
)
from madang._language.values.marks import SENSITIVE, with_marks
from madang._language.values.model import NULL, UNKNOWN, Bound, ListValue, MapValue, Null, Refinement, Unknown, type_of
from madang._language.values.msgpack_codec import pack, unpack
from madang._language.values.numbers import parse_number
from madang._language.values.paths import PathError
from madang._language.values.sets import make_set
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
)

PAIR = ObjectType({"b": NUMBER, "a": STRING})


@pytest.mark.parametrize(
    ("value", "type_", "text"),
    [
        ("<a>&\u2028é\n", STRING, '"\\u003ca\\u003e\\u0026\\u2028é\\n"'),
        (2**70, NUMBER, "1180591620717411303424"),
        (parse_number("0.1"), NUMBER, "0.1"),
        (parse_number("1e200"), NUMBER, "1" + "0" * 200),
        ({"b": 1, "a": Null(STRING)}, PAIR, '{"a":null,"b":1}'),
        (make_set(NUMBER, [10, 9]), SetType(NUMBER), "[9,10]"),
        (MapValue(BOOL, {"z": True, "a": False}), MapType(BOOL), '{"a":false,"z":true}'),
        (("a", 1), TupleType((STRING, NUMBER)), '["a",1]'),
        (NULL, DYNAMIC, "null"),
        (Null(STRING), DYNAMIC, '{"value":null,"type":"string"}'),
        (ListValue(STRING, ("a",)), ListType(DYNAMIC), '[{"value":"a","type":"string"}]'),
        (ListValue(STRING, ()), DYNAMIC, '{"value":[],"type":["list","string"]}'),
    ],
)
def test_both_forms_keep_the_value(value, type_, text):
    assert dump_json(value, type_) == text
    assert raw_equal(from_json(parse_json(text), type_), value)
    assert raw_equal(unpack(pack(value, type_), type_), value)


@pytest.mark.parametrize(
    ("text", "type_", "value"),
    [
        ('{"b": "2"}', PAIR, {"a": Null(STRING), "b": 2}),
        ('[1.5, true, "e\\u0301"]', ListType(STRING), ListValue(STRING, ("1.5", "true", "é"))),
        ('"\\ud800 \\ud83d\\ude00 \\\\ud800"', STRING, "\ufffd \U0001f600 \\ud800"),
        (b"\xef\xbb\xbf1.0", NUMBER, 1),
    ],
)
def test_json_is_read_leniently(text, type_, value):
    assert raw_equal(from_json(parse_json(text), type_), value)


def test_implied_value():
    assert raw_equal(implied_value(parse_json('{"a": [1, null]}')), {"a": (1, NULL)})


@pytest.mark.parametrize("text", ["NaN", "[1,]", "", "1 2", b'"\xff"', "[" * 3000 + "]" * 3000, "[" * 10**6], ids=len)
def test_invalid_json(text):
    with pytest.raises(ValueError):
        parse_json(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"b": True}], r"\[0\].b: number is required"),
        ([{}, {"c": 1}], r'\[1\]: .* "c"'),
        ({}, "list of object"),
    ],
)
def test_json_of_the_wrong_type(data, message):
    with pytest.raises(PathError, match=message):
        from_json(data, ListType(PAIR))


@pytest.mark.parametrize("item", [Unknown(NUMBER), with_marks(1, SENSITIVE), math.inf])
def test_what_json_cannot_hold(item):
    with pytest.raises(PathError, match=r"^b: "):
        to_json({"a": "x", "b": item}, PAIR)


def test_a_value_of_another_type_is_converted():
    assert dump_json((1, "b"), ListType(STRING)) == '["1","b"]'


def test_layouts():
    data = {"z": [1, {"a": None}, [], {}], "a": "x"}
    assert format_json(data, 2) == json.dumps(data, indent=2)
    assert format_json([1e-7, 2.0, 0.5, "3e-05]"]) == '[0.0000001,2,0.5,"3e-05]"]'


@pytest.mark.parametrize(
    ("number", "wire"),
    [
        (2**63 - 1, 2**63 - 1),
        (2**63, str(2**63)),
        (parse_number("0.5"), 0.5),
        (parse_number("0.1"), "0.1"),
        (math.inf, math.inf),
    ],
)
def test_numbers_cross_the_wire_exactly(number, wire):
    assert pack(number, NUMBER) == msgpack.packb(wire)


@pytest.mark.parametrize(
    ("value", "wire"),
    [
        (UNKNOWN, "d40000"),
        (Unknown(STRING), "d40000"),
        (Unknown(STRING, Refinement(not_null=True, prefix="ab")), "c7070c8201c202a26162"),
        (Unknown(NUMBER, Refinement(lower=Bound(1, True))), "c7050c81039201c3"),
        (Unknown(ListType(BOOL), Refinement(min_length=1, max_length=3)), "c7050c8205010603"),
    ],
)
def test_unknowns(value, wire):
    assert pack(value, value.type).hex() == wire
    assert unpack(bytes.fromhex(wire), value.type) == value
    assert unpack(pack(value, DYNAMIC), DYNAMIC) == value


@pytest.mark.parametrize("wire", ["", "c1", "92", "c3", "cb7ff8000000000000", "d5070000", "c7030c810301"])
def test_damaged_msgpack(wire):
    with pytest.raises(PathError):
        unpack(bytes.fromhex(wire), NUMBER)


def test_plain_values_are_dumped_alike_without_their_type():
    names = MapValue(STRING, {"\U0001f600": "<&>", "\uffff": "\u2028", "Z": Null(STRING)})
    value = {"b": (NULL, True, 2**70, 0.5, names), "a": ListValue(SetType(NUMBER), (make_set(NUMBER, [10, 9]),))}
    assert dump_plain_json(value) == dump_json(value, type_of(value))


@pytest.mark.parametrize(
    "part", [UNKNOWN, with_marks("a", SENSITIVE), parse_number("0.1"), 1e23, -0.0, math.inf, ListValue(DYNAMIC, ())]
)
def test_other_values_are_left_to_the_typed_encoder(part):
    assert dump_plain_json({"a": (part,)}) is None
