"""Pairing each created object with the deleted one that it plainly is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Final

from madang._base.records import dataclass, field
from madang._engine.graph.model import resource_node
from madang._engine.plan.draft import Draft
from madang._engine.plan.likely_moves.candidates import Addresses, Candidates
from madang._engine.plan.likely_moves.facts import facts_of, wanted_of
from madang._engine.plan.likely_moves.rehearsal import rehearse
from madang._engine.plan.likely_moves.twins import Pairs, Tracing, moved_with_module, renamed_together
from madang._engine.walk.instances import Instance
from madang._engine.walk.run import Run
from madang._engine.walk.stored_objects import stored_value
from madang._engine.walk.walker import Walk
from madang._language.addresses import InstanceAddress, ObjectAddress
from madang._language.values.model import Value, is_wholly_known
from madang._plans.model import Action, Change, Reason
from madang._state.model import StateObject

_MOST_ROUNDS: Final = 12  # A round follows references to any depth. Only twins call for another.


@dataclass(slots=True)
class Matches:
    pairs: Pairs = field(default_factory=dict)
    # Deleted objects, and the created ones that could be any of them.
    twins: dict[Addresses, list[InstanceAddress]] = field(default_factory=dict)
    featureless: set[InstanceAddress] = field(default_factory=set)  # created objects that have no arguments


class Matcher:
    """Walks the configuration in the order of its references.

    An object that is recognised gives its existing value to those that refer to it, so they can be recognised too.
    """

    def __init__(
        self, run: Run, planned: Walk, draft: Draft, stored: Mapping[ObjectAddress, StateObject], candidates: Candidates
    ) -> None:
        self._run = run
        self._planned = planned
        self._draft = draft
        self._stored = stored
        self._candidates = candidates
        self._told_apart: Pairs = {}
        self._contested: set[InstanceAddress] = set()

    async def match(self) -> Matches:
        matches = Matches()
        for _ in range(_MOST_ROUNDS):
            found, assumed = await self._round()
            # An object further on can turn out to be just as like a deleted one as the first was.
            if contested := {old for new, old in assumed.items() if new not in found.pairs}:
                self._contested |= contested
                continue
            matches = found
            if not matches.twins or not (more := await self._tell_apart(matches)):
                break
            self._told_apart |= more
            self._contested = set()
        return matches

    async def _round(self) -> tuple[Matches, Pairs]:
        """The matches of one walk, and the pairs that it took for granted on its way."""
        candidates, matches, assumed = self._candidates, Matches(dict(self._told_apart)), Pairs()
        taken, left = set(self._told_apart.values()), dict[Addresses, Addresses]()

        async def revise(instance: Instance, change: Change) -> Value | None:
            address = instance.address
            if address not in candidates.created:
                return await self._unmoved_value(instance, change)
            if address not in self._told_apart:
                alike, has_arguments = await candidates.of(instance)
                if alike not in left:
                    left[alike] = alike - taken
                if alike := left[alike]:
                    matches.twins.setdefault(alike, []).append(address)
                if not has_arguments:
                    matches.featureless.add(address)
                if len(alike) != 1 or not has_arguments or alike <= self._contested:
                    return None
                (assumed[address],) = alike
            old = self._told_apart.get(address) or assumed[address]
            return None if candidates.is_tainted(old) else candidates.deleted[old].before

        ends = {resource_node(*address.block) for address in candidates.created}
        await rehearse(self._run, self._planned, self._draft, ends, revise)
        for alike, (new, *others) in _apart_from_others(matches.twins):
            if len(alike) == 1 and not others and new not in matches.featureless:
                (matches.pairs[new],) = alike
                del matches.twins[alike]
        return matches, assumed

    async def _unmoved_value(self, instance: Instance, change: Change) -> Value | None:
        """The value of an object that stays at its address, and may change only because of what it refers to."""
        if change.action is Action.READ and (stored := self._stored.get(change.address)):
            before, info = stored_value(stored, instance.info.schema), instance.info
            wanted = wanted_of(info.schema.block, info.block.lifecycle, instance.config(), change.after)
            return before if wanted.is_known and wanted.configured <= facts_of(before) else None
        can_stay = change.action is Action.UPDATE or change.reason is Reason.CANNOT_UPDATE
        if can_stay and not is_wholly_known(change.after) and is_wholly_known(config := instance.config()):
            return await self._candidates.planned_in_place(instance, config, instance.address, change.before)
        return None

    async def _tell_apart(self, matches: Matches) -> Pairs:
        """More pairs among the twins, by the surest evidence that gives any."""
        twins = {new: alike for alike, created in matches.twins.items() for new in created}
        tracing = Tracing(self._candidates, twins, matches.pairs)
        await rehearse(self._run, self._planned, self._draft, self._planned.graph.resources, tracing.revise)
        if found := tracing.pairs or moved_with_module(twins, matches.pairs):
            return found
        for alike, created in _apart_from_others(matches.twins):
            together = renamed_together(created, alike)
            if all(new not in matches.featureless or _keeps_its_name(new, old) for new, old in together.items()):
                found |= together
        return found


def _apart_from_others(
    twins: Mapping[Addresses, list[InstanceAddress]],
) -> Iterable[tuple[Addresses, list[InstanceAddress]]]:
    """The groups whose deleted objects are in no other group."""
    groups = Counter(old for alike in twins for old in alike)
    return [(alike, created) for alike, created in twins.items() if all(groups[old] == 1 for old in alike)]


def _keeps_its_name(new: InstanceAddress, old: InstanceAddress) -> bool:
    """Whether only its module is another. A mere change of the module's key usually means another object."""
    return (new.resource, new.key) == (old.resource, old.key) and new.block != old.block
