"""Values: native Python objects where they can carry the type, small wrappers where they cannot.

    string  str, in NFC           tuple   tuple                list  ListValue
    bool    bool                  object  dict, in any order   set   SetValue
    number  see Number            null    Null                 map   MapValue

No value is ever mutated, dicts included. Python's `==` is not the language's (it takes True for 1):
compare with `equality.raw_equal` or `equality.equals`.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from fractions import Fraction
from typing import Final, TypeAlias
from unicodedata import normalize

from madang._base.records import dataclass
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

# A Fraction is a 512-bit binary float. A float is infinite, or came from 64-bit arithmetic or a provider,
# and so prints with fewer digits. Whole numbers are ints, but for -0 and huge floats: see `whole_number`.
Number: TypeAlias = int | Fraction | float


@dataclass(frozen=True, slots=True)
class Null:
    """A null, which has a type."""

    type: Type


@dataclass(frozen=True, slots=True)
class Bound:
    """The lower or upper limit of an unknown number."""

    number: Number
    inclusive: bool


@dataclass(frozen=True, slots=True)
class Refinement:
    """What is already known of an unknown value. The defaults say nothing."""

    not_null: bool = False
    prefix: str = ""
    lower: Bound | None = None
    upper: Bound | None = None
    min_length: int = 0
    max_length: int | None = None


UNREFINED: Final = Refinement()
NOT_NULL: Final = Refinement(not_null=True)


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that is known only after apply."""

    type: Type
    refinement: Refinement = UNREFINED


@dataclass(frozen=True, slots=True)
class ListValue:
    """A list: items of one type, in order."""

    element_type: Type
    items: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class SetValue:
    """A set: distinct, unmarked items in the language's order. Build one with `sets.make_set`."""

    element_type: Type
    items: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class MapValue:
    """A map: items of one type, by key."""

    element_type: Type
    items: dict[str, Value]  # in any order; the language iterates in sorted order


class Mark(Enum):
    """A label that travels with a value through expressions."""

    SENSITIVE = "sensitive"
    EPHEMERAL = "ephemeral"
    BORROWED = "borrowed"  # beside SENSITIVE, and only in a copy for display: see `BorrowedSecrets.marked_for_display`


Marks: TypeAlias = frozenset[Mark]


@dataclass(frozen=True, slots=True, repr=False)
class Marked:
    """A value with marks.

    Build one with `marks.with_marks`: `value` is never itself Marked, and `marks` never empty.
    """

    value: Value
    marks: Marks

    def __repr__(self) -> str:
        return f"<{' '.join(sorted(mark.value for mark in self.marks))} value>"


Value: TypeAlias = (
    str
    | bool
    | int
    | Fraction
    | float
    | Null
    | Unknown
    | tuple["Value", ...]
    | dict[str, "Value"]
    | ListValue
    | SetValue
    | MapValue
    | Marked
)

NULL: Final = Null(DYNAMIC)
UNKNOWN: Final = Unknown(DYNAMIC)

SCALAR_TYPES: Final[dict[type, Type]] = {
    str: STRING,
    bool: BOOL,
    int: NUMBER,
    Fraction: NUMBER,
    float: NUMBER,
}
LEAVES: Final = frozenset({*SCALAR_TYPES, Null})  # the classes of values that are known, unmarked and hold no others


def make_string(text: str) -> str:
    """The text as a string value, which is always in Unicode's NFC form."""
    return text if text.isascii() else normalize("NFC", text)


def type_of(value: Value) -> Type:
    """The value's type. Costs the size of the value for tuples and objects, and nothing otherwise."""
    scalar = SCALAR_TYPES.get(type(value))
    if scalar is not None:
        return scalar
    if isinstance(value, dict):
        return ObjectType({name: type_of(item) for name, item in value.items()})
    if isinstance(value, (Null, Unknown)):
        return value.type
    if isinstance(value, tuple):
        return TupleType(tuple(map(type_of, value)))
    if isinstance(value, ListValue):
        return ListType(value.element_type)
    if isinstance(value, MapValue):
        return MapType(value.element_type)
    if isinstance(value, SetValue):
        return SetType(value.element_type)
    assert isinstance(value, Marked)
    return type_of(value.value)


def sequence_items(value: Value) -> tuple[Value, ...] | None:
    """The items of an unmarked tuple, list or set; None for any other value."""
    if isinstance(value, tuple):
        return value
    return value.items if isinstance(value, (ListValue, SetValue)) else None


def mapping_items(value: Value) -> dict[str, Value] | None:
    """The items of an unmarked object or map; None for any other value."""
    if isinstance(value, dict):
        return value
    return value.items if isinstance(value, MapValue) else None


def iteration(value: Value) -> Iterable[tuple[Value, Value]] | None:
    """The keys and items of an unmarked collection, as `for` and `dynamic` go through them."""
    if (named := mapping_items(value)) is not None:
        return [(key, named[key]) for key in sorted(named)]
    if (items := sequence_items(value)) is not None:
        return zip(items, items, strict=True) if isinstance(value, SetValue) else enumerate(items)
    return None


def children(value: Value) -> Iterable[Value]:
    """The values directly inside this one, looking through a mark."""
    # For our own classes, which have no subclasses, this is several times faster than a failing isinstance.
    if type(value) is tuple:
        return value
    if type(value) is MapValue:
        return value.items.values()
    if type(value) is ListValue or type(value) is SetValue:
        return value.items
    if type(value) is Marked:
        return (value.value,)
    return value.values() if isinstance(value, dict) else ()


def is_null(value: Value) -> bool:
    return isinstance(value.value if isinstance(value, Marked) else value, Null)


def is_known(value: Value) -> bool:
    """Whether the value itself is known; something inside it may not be."""
    return not isinstance(value.value if isinstance(value, Marked) else value, Unknown)


def is_wholly_known(value: Value) -> bool:
    """Whether the value and everything inside it is known."""
    kind = type(value)
    if kind in LEAVES:
        return True
    for item in value.values() if type(value) is dict else children(value):
        if type(item) not in LEAVES and not is_wholly_known(item):
            return False
    return kind is not Unknown
