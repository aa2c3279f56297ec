"""Telling apart objects whose arguments are all the same: by what refers to them, or by the names that they keep."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Final, TypeAlias

from madang._engine.plan.likely_moves.candidates import Addresses, Candidates
from madang._engine.plan.likely_moves.facts import EMPTY, Fact, facts_of, wanted_of
from madang._engine.walk.instances import Instance
from madang._language.addresses import InstanceAddress, ModuleInstance
from madang._language.values.marks import unmark, with_marks
from madang._language.values.model import Unknown, Value
from madang._language.values.types import STRING
from madang._plans.model import Action, Change

Pairs: TypeAlias = dict[InstanceAddress, InstanceAddress]  # each created object, and the deleted one that it is

_TRACER: Final = re.compile("\ue000(\\d+)\ue001")  # between two characters for private use


class Tracing:
    """Finds which twin a reference led to before.

    Each unknown text of a created twin is given a tracer for a value. Where that turns up in the arguments of an
    object that is recognised, the existing object has the value of the right twin in the same place.
    """

    def __init__(self, candidates: Candidates, twins: Mapping[InstanceAddress, Addresses], known: Pairs) -> None:
        self._candidates = candidates
        self._twins = twins
        self._known = known
        self._traced: list[tuple[InstanceAddress, str]] = []
        self._found: set[tuple[InstanceAddress, InstanceAddress]] = set()

    @property
    def pairs(self) -> Pairs:
        return one_to_one(self._found)

    async def revise(self, instance: Instance, change: Change) -> Value | None:
        address = instance.address
        if address in self._known:
            return self._candidates.deleted[self._known[address]].before
        if address in self._twins:
            return self._with_tracers(address, change.after)
        wanted = wanted_of(instance.info.schema.block, instance.info.block.lifecycle, instance.config(), change.after)
        traces = {fact for fact in wanted.configured if isinstance(fact[1], str) and _TRACER.search(fact[1])}
        if traces and (before := self._earlier_self(change, wanted.configured - traces)) is not None:
            texts: dict[Hashable, list[str]] = {}
            for path, leaf in facts_of(before):
                if isinstance(leaf, str):
                    texts.setdefault(path, []).append(leaf)
            for path, trace in traces:
                # Of several values in one list or set, none can be told to be this one.
                if len(texts.get(path, ())) == 1:
                    self._follow(str(trace), texts[path][0])
        return None

    def _with_tracers(self, address: InstanceAddress, planned: Value) -> Value:
        assert isinstance(planned, dict)
        traced = dict(planned)
        for name, item in planned.items():
            plain, marks = unmark(item)
            if isinstance(plain, Unknown) and plain.type == STRING:
                traced[name] = with_marks(f"\ue000{len(self._traced)}\ue001", marks)
                self._traced.append((address, name))
        return traced

    def _earlier_self(self, change: Change, facts: frozenset[Fact]) -> Value | None:
        """The existing object at the same address, or the only deleted one that has the other arguments."""
        address = change.address.instance
        if change.action is not Action.CREATE:
            return change.before
        if address not in self._candidates.created or all(leaf == EMPTY for _, leaf in facts):
            return None
        only = self._candidates.index_for(address).only_one_having(facts)
        return self._candidates.deleted[only].before if only else None

    def _follow(self, trace: str, text: str) -> None:
        start, number, end, *others = _TRACER.split(trace)
        if others or int(number) >= len(self._traced) or not (text.startswith(start) and text.endswith(end)):
            return
        created, name = self._traced[int(number)]
        fact = ((name,), text[len(start) : len(text) - len(end)])
        if (only := self._candidates.index_for(created).only_one_having([fact])) in self._twins[created] and only:
            self._found.add((created, only))


def one_to_one(pairs: Collection[tuple[InstanceAddress, InstanceAddress]]) -> Pairs:
    """The pairs that share neither of their ends with another."""
    uses = Counter(address for pair in pairs for address in pair)
    return {new: old for new, old in pairs if uses[new] == uses[old] == 1}


def moved_with_module(twins: Mapping[InstanceAddress, Addresses], known: Pairs) -> Pairs:
    """The twins that keep their names, in a module that other objects show to have moved."""
    sources: dict[ModuleInstance, set[ModuleInstance]] = {}
    for new, old in known.items():
        if new[1:] == old[1:]:
            sources.setdefault(new.module, set()).add(old.module)
    found = [
        (new, old)
        for new, alike in twins.items()
        if len(sources.get(new.module, ())) == 1 and (old := new._replace(module=min(sources[new.module]))) in alike
    ]
    return one_to_one(found)


def renamed_together(created: Collection[InstanceAddress], deleted: Collection[InstanceAddress]) -> Pairs:
    """Pair twins if the names and keys that tell them from each other have all stayed the same."""
    if len(created) != len(deleted):
        return {}
    new, old = (dict(zip(_distinctions(side), side, strict=True)) for side in (created, deleted))
    return {new[name]: old[name] for name in new} if new.keys() == old.keys() else {}


def _distinctions(addresses: Iterable[InstanceAddress]) -> Iterator[tuple[str, ...]]:
    """Each address, less the names and keys that all of them share."""
    rows = [[repr(part) for step in (*at.module, (at.resource.name, at.key)) for part in step] for at in addresses]
    if len(set(map(len, rows))) > 1:
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))
        return (tuple(row[shared:]) for row in rows)
    varying = [position for position, column in enumerate(zip(*rows, strict=True)) if len(set(column)) > 1]
    return (tuple(row[position] for position in varying) for row in rows)
