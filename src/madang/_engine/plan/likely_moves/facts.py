"""Objects as sets of facts, so that those that could be the same are found without comparing each pair."""

from __future__ import annotations

import json
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Final, NamedTuple, TypeAlias

from madang._language.addresses import InstanceAddress
from madang._language.config.model import Lifecycle
from madang._language.schema.model import BlockSchema
from madang._language.schema.objects import attribute_at
from madang._language.values.marks import unmark_deep
from madang._language.values.model import Null, Number, Unknown, Value, children, mapping_items
from madang._language.values.paths import step_key

# The names and map keys that lead to a plain value, and that value. Positions in lists and sets are left out.
Fact: TypeAlias = tuple[tuple[str, ...], Hashable]

EMPTY: Final = ("empty",)  # The old SDK stores null, "", 0, false and an empty collection for one another.
_UNSET: Final = ("unset",)
_UNKNOWN: Final = ("unknown",)


class Wanted(NamedTuple):
    """What an existing object must be like to stand for a new one."""

    configured: frozenset[Fact]  # the arguments, less those that ignore_changes covers
    planned: frozenset[Fact]  # those, and all else that is known of the new object, such as its defaults
    shape: tuple[Fact, ...]  # `configured` in its order and with its repeats, which tell apart lists of the same items
    is_known: bool

    @property
    def has_arguments(self) -> bool:
        return bool(self.configured)


def facts_of(value: Value) -> frozenset[Fact]:
    """The facts of an object, as far as it is known."""
    leaves = _leaves(unmark_deep(value)[0], (), sizes=True)
    return frozenset((path, EMPTY if leaf is _UNSET else leaf) for path, leaf in leaves if leaf is not _UNKNOWN)


def wanted_of(schema: BlockSchema, lifecycle: Lifecycle, config: Value, planned: Value) -> Wanted:
    """The facts of a new object, from its configuration and its planned value."""
    written, after = unmark_deep(config)[0], unmark_deep(planned)[0]
    assert isinstance(written, dict)
    if isinstance(after, dict):
        # A provider can store a text in another form, such as its digest.
        written = written | {name: it for name, it in after.items() if type(it) is type(written.get(name)) is str}
    ignored = [
        tuple(key for key in map(step_key, path) if isinstance(key, str)) for path, _ in lifecycle.ignore_changes
    ]
    # An argument that is left out says nothing, and neither does a block type of which no block is written.
    given = [
        (path, leaf)
        for path, leaf in _leaves(written, (), sizes=False)
        if leaf is not _UNSET and not (leaf is EMPTY and _is_block(schema, path)) and not _is_write_only(schema, path)
    ]
    heeded = tuple((path, leaf) for path, leaf in given if not any(path[: len(other)] == other for other in ignored))
    return Wanted(
        frozenset(fact for fact in heeded if fact[1] is not _UNKNOWN),
        facts_of(after).union(fact for fact in given if fact[1] is not _UNKNOWN),
        heeded,
        all(leaf is not _UNKNOWN for _, leaf in heeded),
    )


def _is_block(schema: BlockSchema, path: tuple[str, ...]) -> bool:
    return attribute_at(schema, path) is None


def _is_write_only(schema: BlockSchema, path: tuple[str, ...]) -> bool:
    return schema.has_write_only and (attribute := attribute_at(schema, path)) is not None and attribute.write_only


def _leaves(value: Value, path: tuple[str, ...], *, sizes: bool) -> Iterator[Fact]:
    if isinstance(value, str):
        yield path, _normalised(value) or EMPTY
    elif isinstance(value, Null | Unknown):
        yield path, _UNSET if isinstance(value, Null) else _UNKNOWN
    elif isinstance(value, Number):
        yield path, value or EMPTY
    elif not (items := list(children(value))):
        yield path, EMPTY
    else:
        if sizes and path:
            yield path, ("size", len(items))
        pairs = mapping_items(value)
        for key, item in pairs.items() if pairs else ((None, item) for item in items):
            yield from _leaves(item, path if key is None else (*path, key), sizes=sizes)


def _normalised(text: str) -> str:
    """A service gives a JSON document back with other spaces, and its keys in another order."""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False)
    return text


class FactIndex:
    """Existing objects of one type and one provider configuration, by their facts."""

    def __init__(self, values: Mapping[InstanceAddress, Value]) -> None:
        self._addresses = list(values)
        self._having: dict[Fact, set[int]] = {}
        for position, value in enumerate(values.values()):
            for fact in facts_of(value):
                self._having.setdefault(fact, set()).add(position)

    def having(self, facts: Collection[Fact]) -> list[InstanceAddress]:
        """The objects of which all the facts are true. It costs as much as the rarest fact has objects."""
        if not facts:
            return self._addresses
        rarest, *others = sorted((self._having.get(fact, set()) for fact in facts), key=len)
        return [self._addresses[position] for position in sorted(rarest.intersection(*others))]

    def only_one_having(self, facts: Collection[Fact]) -> InstanceAddress | None:
        """The object of which all the facts are true, unless there are none or several."""
        rarest, *others = sorted((self._having.get(fact, set()) for fact in facts), key=len)
        found = list(islice((at for at in rarest if all(at in other for other in others)), 2))
        return self._addresses[found[0]] if len(found) == 1 else None
