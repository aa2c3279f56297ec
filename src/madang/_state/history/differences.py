"""What differs between two versions of a state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from madang._base.records import replace
from madang._language.addresses import Mode, ObjectAddress
from madang._language.values.equality import raw_equal
from madang._language.values.json_codec import format_json
from madang._state.encoding import same_content
from madang._state.model import State, StateObject, StateOutput


class ObjectDifference(NamedTuple):
    address: ObjectAddress
    before: StateObject | None
    after: StateObject | None
    moved_from: ObjectAddress | None = None

    @property
    def kind(self) -> Literal["added", "removed", "moved", "replaced", "changed"]:
        """What happened to it. It is "replaced" if the id at its address is another."""
        if self.before is None or self.after is None:
            return "removed" if self.before else "added"
        if self.moved_from:
            return "moved"
        has_other_id = _attributes(self.before).get("id") != _attributes(self.after).get("id")
        return "replaced" if has_other_id and self.is_managed else "changed"

    @property
    def is_managed(self) -> bool:
        return self.address.instance.resource.mode is Mode.MANAGED

    @property
    def attributes(self) -> list[str]:
        """The names of the top-level attributes that differ, if both versions have the object."""
        if self.before is None or self.after is None:
            return []
        old, new = _attributes(self.before), _attributes(self.after)
        names = (name for name in old.keys() | new.keys() if format_json(old.get(name)) != format_json(new.get(name)))
        # The flat format has a map's keys in its names.
        return sorted({name.partition(".")[0] for name in names})


class OutputDifference(NamedTuple):
    name: str
    before: StateOutput | None
    after: StateOutput | None

    @property
    def kind(self) -> Literal["added", "removed", "changed"]:
        return "added" if self.before is None else "removed" if self.after is None else "changed"


def object_differences(before: State, after: State) -> list[ObjectDifference]:
    """In the order of their addresses."""
    old, new = before.objects, after.objects
    moves = dict(_moves({at: old[at] for at in old.keys() - new}, {at: new[at] for at in new.keys() - old}))
    return [
        ObjectDifference(at, old.get(moves.get(at, at)), new.get(at), moves.get(at))
        for at in sorted((old.keys() | new.keys()) - set(moves.values()), key=ObjectAddress.order)
        if at not in old or at not in new or not _is_same(at, old[at], new[at])
    ]


def output_differences(before: State, after: State) -> list[OutputDifference]:
    pairs = ((name, before.outputs.get(name), after.outputs.get(name)) for name in {*before.outputs, *after.outputs})
    return [
        OutputDifference(name, old, new)
        for name, old, new in sorted(pairs, key=lambda pair: pair[0])
        if not (old and new and old.sensitive == new.sensitive and raw_equal(old.value, new.value))
    ]


def _is_same(address: ObjectAddress, old: StateObject, new: StateObject) -> bool:
    # Most have not changed, and to encode them is slow. Equality is not enough, since Python takes true for 1.
    if old == new and len({repr((it.attributes, it.identity, it.foreign)) for it in (old, new)}) == 1:
        return True
    return same_content(_alone(address, old), _alone(address, new))


def _alone(address: ObjectAddress, stored: StateObject) -> State:
    """A state of one object, without what Terraform and OpenTofu drop whenever they write."""
    return State({address: replace(stored, hidden=None)})


def _moves(
    gone: Mapping[ObjectAddress, StateObject], come: Mapping[ObjectAddress, StateObject]
) -> Iterator[tuple[ObjectAddress, ObjectAddress]]:
    """Each new address with the old one, where just one object of each side has that type and those attributes."""
    groups: defaultdict[object, tuple[list[ObjectAddress], ...]] = defaultdict(lambda: ([], []))
    for side, objects in enumerate((come, gone)):
        for at, stored in objects.items():
            resource = at.instance.resource
            groups[resource.mode, resource.type, stored.provider, format_json(_attributes(stored))][side].append(at)
    return ((new[0], old[0]) for new, old in groups.values() if len(new) == len(old) == 1)


def _attributes(stored: StateObject) -> dict[str, Any]:
    return dict(stored.attributes or stored.flat_attributes or {})
