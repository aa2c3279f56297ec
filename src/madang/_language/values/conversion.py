"""Converting a value to a type, as an argument, a variable or `tolist` does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import is_

from madang._language.values.marks import with_marks
from madang._language.values.model import (
    SCALAR_TYPES,
    ListValue,
    MapValue,
    Marked,
    Null,
    Refinement,
    SetValue,
    Unknown,
    Value,
    is_null,
    mapping_items,
    sequence_items,
    type_of,
)
from madang._language.values.numbers import format_number, parse_number
from madang._language.values.paths import Key, PathError, Step
from madang._language.values.sets import has_known_length, make_set
from madang._language.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
    describe_type,
    has_dynamic,
    without_optional,
)
from madang._language.values.unification import common_element, convertible, member_types, unify
from madang._language.values.unknowns import refine

_NO_COMMON_TYPE = "all elements must have the same type, or convert to one"


def convert(value: Value, type_: Type) -> Value:
    """The value converted to the type. Raises PathError. A value that needs no change is returned as it is."""
    if type_ is DYNAMIC or SCALAR_TYPES.get(type(value)) is type_:
        return value
    if isinstance(value, Marked):
        try:
            converted = convert(value.value, type_)
        except PathError as error:
            # The keys of a marked map are as secret as its elements.
            raise PathError(error.reason) from None
        return value if converted is value.value else with_marks(converted, value.marks)
    if isinstance(value, Null | Unknown):
        return _retype(value, type_)
    if isinstance(type_, Primitive):
        return _to_primitive(value, type_)
    if isinstance(type_, ObjectType):
        return _to_object(value, type_)
    if isinstance(type_, TupleType):
        return _to_tuple(value, type_)
    return _to_collection(value, type_)


def _mismatch(source: Type, target: Type) -> PathError:
    if isinstance(source, ObjectType) and isinstance(target, ObjectType):
        if missing := target.attributes.keys() - source.attributes.keys() - target.optional:
            return _missing(missing)
        for name, wanted in target.attributes.items():
            if name in source.attributes and not convertible(source.attributes[name], wanted):
                return _mismatch(source.attributes[name], wanted).within(name)
    return PathError(f"{describe_type(target)} required, but this is {describe_type(source)}")


def _missing(names: Iterable[str]) -> PathError:
    quoted = [f'"{name}"' for name in sorted(names)]
    if len(quoted) == 1:
        return PathError(f"attribute {quoted[0]} is required")
    return PathError(f"attributes {', '.join(quoted[:-1])} and {quoted[-1]} are required")


def _convert_at(step: Step, value: Value, type_: Type) -> Value:
    try:
        return convert(value, type_)
    except PathError as error:
        raise error.within(step) from None


def _to_primitive(value: Value, target: Primitive) -> Value:
    if isinstance(value, bool):
        if target is not NUMBER:
            return value if target is BOOL else "true" if value else "false"
    elif isinstance(value, str):
        if target is NUMBER:
            try:
                return parse_number(value)
            except ValueError as error:
                raise PathError(f"a number is required ({error})") from None
        if value not in ("true", "false", "1", "0"):
            raise PathError('a bool is required; a string must be "true" or "false", in lower case')
        return value in ("true", "1")
    elif isinstance(value, int | Fraction | float) and target is not BOOL:
        return value if target is NUMBER else format_number(value)
    raise _mismatch(type_of(value), target)


def _retype(value: Null | Unknown, target: Type) -> Value:
    """Convert a null or an unknown: only its type changes, and what is known of it is kept where it still holds."""
    source = value.type
    if source is target and isinstance(source, Primitive):
        return value
    if not convertible(source, target):
        raise _mismatch(source, target)
    result = _fill_dynamic(without_optional(target), source)
    if result == source:
        return value
    if isinstance(value, Null):
        return Null(result)
    known = value.refinement
    fewest, most = 0, None
    if isinstance(result, ListType | SetType | MapType):
        fewest, most = known.min_length, known.max_length
        if isinstance(source, TupleType | ObjectType):
            fewest = most = len(member_types(source))
        if isinstance(result, SetType):
            fewest = min(fewest, 1)
    return refine(result, Refinement(not_null=known.not_null, min_length=fewest, max_length=most))


def _fill_dynamic(target: Type, source: Type | None) -> Type:
    """`target`, with each `any` replaced by what `source` has in that place."""
    if source is None or source is DYNAMIC:
        return target
    if isinstance(target, Primitive):
        return source if target is DYNAMIC else target
    if isinstance(target, TupleType):
        if not isinstance(source, TupleType) or len(source.elements) != len(target.elements):
            return target
        return TupleType(tuple(map(_fill_dynamic, target.elements, source.elements)))
    if isinstance(target, ObjectType):
        given = source.attributes if isinstance(source, ObjectType) else {}
        rest = source.element if isinstance(source, MapType) else None
        wanted = target.attributes.items()
        return ObjectType({name: _fill_dynamic(item, given.get(name, rest)) for name, item in wanted})
    return type(target)(_fill_dynamic(target.element, unify(member_types(source))))


def _bare_null(value: Value) -> Value:
    """The value, unmarked if it is null.

    Terraform and OpenTofu drop the marks of a null when they rebuild an object or a set around it.
    """
    return value.value if isinstance(value, Marked) and is_null(value) else value


def _to_object(value: Value, target: ObjectType) -> Value:
    given = mapping_items(value)
    if given is None or (isinstance(value, MapValue) and not convertible(type_of(value), target)):
        raise _mismatch(type_of(value), target)
    result: dict[str, Value] = {}
    unchanged = given is value and len(given) == len(target.attributes)
    for name, wanted in target.attributes.items():
        if name in given:
            result[name] = item = _convert_at(name if given is value else Key(name), given[name], wanted)
            unchanged = unchanged and item is given[name]
        elif name in target.optional:
            result[name] = Null(without_optional(wanted))
            unchanged = False
        else:
            raise _missing(target.attributes.keys() - given.keys() - target.optional)
    return value if unchanged else {name: _bare_null(item) for name, item in result.items()}


def _to_tuple(value: Value, target: TupleType) -> Value:
    if not isinstance(value, tuple):
        raise _mismatch(type_of(value), target)
    if len(value) != len(target.elements):
        raise PathError(f"a tuple of {len(target.elements)} elements is required")
    result = tuple(map(_convert_at, map(Key, range(len(value))), value, target.elements))
    return value if all(map(is_, result, value)) else result


def _to_collection(value: Value, target: CollectionType) -> Value:
    wanted = target.element
    if isinstance(value, ListValue | SetValue | MapValue):
        source = type_of(value)
        if type(source) is type(target) and (wanted is DYNAMIC or value.element_type == wanted):
            return value
        if not convertible(source, target):
            raise _mismatch(source, target)
        if isinstance(value, SetValue) and isinstance(target, ListType) and not has_known_length(value):
            return Unknown(_fill_dynamic(without_optional(target), source))
        if wanted is DYNAMIC:
            wanted = value.element_type
    mapping = mapping_items(value) if isinstance(target, MapType) else None
    given = sequence_items(value) if not isinstance(target, MapType) else None
    keys: Sequence[int | str]
    if mapping is not None:
        keys, given = list(mapping), tuple(mapping.values())
    elif given is not None:
        keys = range(len(given))
    else:
        raise _mismatch(type_of(value), target)

    element, items = _convert_elements(keys, given, wanted, target)
    if isinstance(target, SetType):
        return make_set(element, map(_bare_null, items))
    if mapping is not None:
        result: ListValue | MapValue = MapValue(element, dict(zip(mapping, items, strict=True)))
    else:
        result = ListValue(element, items)
    if isinstance(value, type(result)) and type_of(value) == type_of(result):
        return value
    return result


def _convert_elements(
    keys: Sequence[int | str], items: tuple[Value, ...], wanted: Type, target: CollectionType
) -> tuple[Type, tuple[Value, ...]]:
    def all_to(type_: Type | None) -> tuple[Value, ...]:
        if type_ is None:
            raise PathError(_NO_COMMON_TYPE)
        converted: list[Value] = []
        try:
            for item in items:
                converted.append(convert(item, type_))
        except PathError as error:
            raise error.within(Key(keys[len(converted)])) from None
        return tuple(converted)

    if items and wanted is DYNAMIC:
        common = common_element(list(map(type_of, items)), for_map=isinstance(target, MapType))
        if common is None:
            raise PathError(_NO_COMMON_TYPE)
        wanted = common
    items = all_to(wanted)
    if not items or not has_dynamic(wanted):
        return without_optional(wanted), items

    # Each element has filled in `any` in its own way.
    if isinstance(target, ListType) or (isinstance(target, MapType) and not isinstance(wanted, TupleType)):
        items = all_to(unify(list(map(type_of, items))))
    found = set(map(type_of, items)) - {DYNAMIC}
    if len(found) > 1:
        raise PathError(_NO_COMMON_TYPE)
    element = found.pop() if found else DYNAMIC
    return element, all_to(element)
