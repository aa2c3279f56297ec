"""Which types convert to which, and the one type that several have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Final

from madang._values.types import (
    DYNAMIC,
    STRING,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
)

# Among kinds that can stand for each other, the lower rank is preferred.
_SEQUENCE_RANKS: Final[dict[type, int]] = {ListType: 0, TupleType: 1, SetType: 2}
_MAPPING_RANKS: Final[dict[type, int]] = {MapType: 0, ObjectType: 1}


def unify(types: Sequence[Type]) -> Type | None:
    """A type that all can convert to. DYNAMIC means that it cannot be told yet."""
    distinct = list(dict.fromkeys(types))
    if len(distinct) < 2:
        return distinct[0] if distinct else None
    kinds = {type(type_) for type_ in distinct if type_ is not DYNAMIC}
    if len(kinds) == 1 and Primitive not in kinds:
        return DYNAMIC if DYNAMIC in distinct else _unify_one_kind(distinct)
    if kinds == {MapType, ObjectType} and (merged := _unify_through(distinct, ObjectType, MapType)):
        return merged
    if kinds == {ListType, TupleType} and (merged := _unify_through(distinct, TupleType, ListType)):
        return merged
    if kinds >= {ObjectType, TupleType}:
        return None
    return next((type_ for type_ in _by_preference(distinct) if _takes_all(type_, distinct)), None)


def member_types(type_: Type) -> Sequence[Type]:
    if isinstance(type_, ObjectType):
        return [type_.attributes[name] for name in sorted(type_.attributes)]
    if isinstance(type_, TupleType):
        return type_.elements
    return () if isinstance(type_, Primitive) else (type_.element,)


def _unify_one_kind(types: list[Type]) -> Type | None:
    first = types[0]
    if isinstance(first, ListType | SetType | MapType):
        return _as_collection(types, type(first))
    if all(_same_shape(first, other) for other in types):
        columns = [unify(column) for column in zip(*map(member_types, types), strict=True)]
        members = [column for column in columns if column is not None]
        if len(members) < len(columns):
            return None
        result: Type = TupleType(tuple(members))
        if isinstance(first, ObjectType):
            result = ObjectType(dict(zip(sorted(first.attributes), members, strict=True)))
        if _takes_all(result, types):
            return result
    return _as_collection(types, MapType if isinstance(first, ObjectType) else ListType)


def _same_shape(a: Type, b: Type) -> bool:
    if isinstance(a, ObjectType) and isinstance(b, ObjectType):
        return a.attributes.keys() == b.attributes.keys()
    return isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.elements) == len(b.elements)


def _as_collection(types: list[Type], kind: type[ListType | SetType | MapType]) -> Type | None:
    element = unify([member for type_ in types for member in member_types(type_)])
    return kind(element) if element is not None and _takes_all(kind(element), types) else None


def _unify_through(types: list[Type], structure: type, kind: type[ListType | MapType]) -> Type | None:
    """Turn the objects into one map, or the tuples into one list, and unify that with the rest."""
    collection = _as_collection([type_ for type_ in types if type(type_) is structure], kind)
    if collection is None:
        return None
    result = unify([collection if type(type_) is structure else type_ for type_ in types])
    return result if isinstance(result, kind) else None


def _takes_all(target: Type, types: Iterable[Type]) -> bool:
    return all(convertible(type_, target) for type_ in types)


def _by_preference(types: list[Type]) -> list[Type]:
    """The most general first; otherwise in the order given."""
    preferred: list[set[int]] = [set() for _ in types]
    for i, j in combinations(range(len(types)), 2):
        if order := _preference(types[i], types[j]):
            better, worse = (i, j) if order < 0 else (j, i)
            preferred[worse].add(better)
    ready = [index for index, betters in enumerate(preferred) if not betters]
    for done in ready:
        for index, betters in enumerate(preferred):
            if done in betters:
                betters.remove(done)
                if not betters:
                    ready.append(index)
    return [types[index] for index in ready]


def _preference(a: Type, b: Type) -> int:
    """Negative if `a` is the better target, positive if `b` is."""
    if a is DYNAMIC or b is DYNAMIC:
        return (a is DYNAMIC) - (b is DYNAMIC)
    if isinstance(a, Primitive) and isinstance(b, Primitive):
        return (b is STRING) - (a is STRING)
    if type(a) is not type(b):
        for ranks in (_SEQUENCE_RANKS, _MAPPING_RANKS):
            if type(a) in ranks and type(b) in ranks:
                return -1 if ranks[type(a)] < ranks[type(b)] else 1
        return 0
    if isinstance(a, ObjectType | TupleType) and not _same_shape(a, b):
        return 0
    return sum(set(map(_preference, member_types(a), member_types(b))))


def convertible(source: Type, target: Type) -> bool:
    """Whether some value of `source` converts to `target`; a particular one may still fail."""
    if source is DYNAMIC or target is DYNAMIC or source == target:
        return True
    if isinstance(source, Primitive) or isinstance(target, Primitive):
        return isinstance(source, Primitive) and isinstance(target, Primitive) and STRING in (source, target)
    if isinstance(target, TupleType):
        return _same_shape(source, target) and all(map(convertible, member_types(source), target.elements))
    if isinstance(target, ObjectType):
        wanted = target.attributes.items()
        if isinstance(source, MapType):
            return all(name in target.optional or convertible(source.element, item) for name, item in wanted)
        return isinstance(source, ObjectType) and all(
            convertible(source.attributes[name], item) if name in source.attributes else name in target.optional
            for name, item in wanted
        )
    if (type(source) in _MAPPING_RANKS) != isinstance(target, MapType):
        return False
    members = member_types(source)
    element = target.element
    if element is DYNAMIC and members and isinstance(source, TupleType | ObjectType):
        common = common_element(members, for_map=isinstance(target, MapType))
        return common is not None and _takes_all(common, members)
    return _takes_all(element, members)


def common_element(members: Sequence[Type], *, for_map: bool) -> Type | None:
    """The element type that `any` stands for when a tuple or an object becomes a collection."""
    element = unify(members)
    if element is DYNAMIC and not for_map and any(member is not DYNAMIC for member in members):
        return None
    return element
