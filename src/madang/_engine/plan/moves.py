"""Giving stored objects their new addresses, as moved blocks say and as adding count implies."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from heapq import heappop, heappush
from typing import TypeAlias

from madang._base.diagnostics import Diagnostics, error, failure, warning
from madang._base.records import dataclass, field, replace
from madang._engine.graph.ordering import find_cycle
from madang._language.addresses import (
    BlockAddress,
    InstanceAddress,
    InstanceKey,
    Mode,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    Target,
    module_path,
)
from madang._language.config.model import ModuleTree, Moved, Repetition
from madang._state.model import StateObject


@dataclass(frozen=True, slots=True)
class BlockedMove:
    origin: InstanceAddress  # where the stored state has the object
    wanted: InstanceAddress
    obstacle: InstanceAddress  # where the stored state has what is in the way
    block: Moved | None  # None if adding or removing count implies the move


@dataclass(frozen=True, slots=True)
class MovedObjects:
    objects: dict[ObjectAddress, StateObject]
    origins: dict[InstanceAddress, InstanceAddress]  # new address to old, for those that moved
    blocked: dict[InstanceAddress, BlockedMove] = field(default_factory=dict)  # by where each object ends up
    # Where an implied move took an object, and where the moved blocks had left it.
    implied_from: dict[InstanceAddress, InstanceAddress] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    """A moved block. Its addresses are relative to each instance of the module that has it."""

    path: ModulePath
    block: Moved

    @property
    def is_whole(self) -> bool:
        """Whether it renames a resource or a call with all of its instances."""
        return _last_key(self.block.source) is None and _last_key(self.block.destination) is None

    def rewrite(self, address: InstanceAddress) -> InstanceAddress | None:
        source, destination, depth = self.block.source, self.block.destination, len(self.path)
        if source.resource not in (None, address.resource) or module_path(address.module[:depth]) != self.path:
            return None
        base, inner = address.module[:depth], address.module[depth:]
        if destination.resource:
            if inner != source.module or not (self.is_whole or address.key == source.key):
                return None
            return InstanceAddress(
                base + destination.module,
                destination.resource,
                address.key if self.is_whole else destination.key,
            )
        length = len(source.module)
        if not (source.contains_module(inner) if self.is_whole else inner[:length] == source.module):
            return None
        name, key = destination.module[-1]
        last = (name, inner[length - 1][1] if self.is_whole else key)
        return address._replace(module=(*base, *destination.module[:-1], last, *inner[length:]))

    def unit(self, address: InstanceAddress) -> Hashable:
        """What has to be free at the destination."""
        if self.block.destination.resource is None:
            return address.module
        return address.containing if self.is_whole else address


_Blocked: TypeAlias = dict[tuple[Statement | None, InstanceAddress], BlockedMove]
_Mentioned: TypeAlias = set[tuple[ModulePath, Target]]


def _last_key(target: Target) -> InstanceKey:
    return target.key if target.resource else target.module[-1][1]


def statements_of(root: ModuleTree, added: Iterable[Moved] = ()) -> list[Statement]:
    """The moved blocks of all modules, and `added` as if the root module had them.

    Those that reach deepest come first: a resource leaves a module before the module is renamed.
    """
    found = [Statement(tree.path, block) for tree in root.walk() for block in tree.module.moved]
    found += [Statement((), block) for block in added]
    _check_statements(found)
    return sorted(
        found,
        key=lambda item: (
            item.block.source.resource is None,
            -len(item.path) - len(item.block.source.module),
            item.is_whole,
        ),
    )


def _check_statements(statements: list[Statement]) -> None:
    by_source: dict[Hashable, Statement] = {}
    by_destination: dict[Hashable, Statement] = {}
    for statement in statements:
        source, destination = statement.block.source, statement.block.destination
        if source == destination:
            raise failure("Invalid moved block", "from and to are the same.", statement.block.range)
        for seen, end, what in ((by_source, source, "from"), (by_destination, destination, "to")):
            other = seen.setdefault((statement.path, end, statement.is_whole), statement).block
            if (other.source, other.destination) != (source, destination):
                detail = f"The block at {other.range} also moves {what} {end}."
                raise failure("Ambiguous moved blocks", detail, statement.block.range)
    following = {
        item: [found] if (found := by_source.get((item.path, item.block.destination, item.is_whole))) else []
        for item in statements
    }
    if cycle := find_cycle(following):
        names = " to ".join(str(item.block.source) for item in [*cycle, cycle[0]])
        raise failure("Moves form a cycle", f"They lead from {names}.", cycle[0].block.range)


def apply_moves(
    root: ModuleTree,
    objects: Mapping[ObjectAddress, StateObject],
    diagnostics: Diagnostics,
    added: Iterable[Moved] = (),
) -> MovedObjects:
    """Give each object its address after all moved blocks and implied moves. A blocked move is a warning."""
    statements = statements_of(root, added)
    origins = {address.instance: address.instance for address in objects}
    blocked: _Blocked = {}
    if statements:
        _Mover(statements, origins, blocked).apply_all()
    mentioned = {
        (item.path, _without_last_key(end))
        for item in statements
        for end in (item.block.source, item.block.destination)
    }
    implied_from = {}
    for address, origin in list(origins.items()):
        implied = _implied(root, address, mentioned)
        if implied not in origins:
            origins[implied], implied_from[implied] = origins.pop(address), address
        elif implied != address:
            blocked[None, origin] = BlockedMove(origin, implied, origins[implied], None)
    destinations = {old: new for new, old in origins.items()}
    stuck = {destinations[move.origin]: move for move in blocked.values() if move.origin.resource.mode is Mode.MANAGED}
    for move in stuck.values():
        detail = f"{move.origin} cannot move to {move.wanted}, because the state has {move.obstacle}."
        diagnostics.add(warning("Move blocked", detail, move.block.range if move.block else None))
    moved = {new: old for new, old in origins.items() if new != old}
    return MovedObjects(_readdressed(objects, moved), moved, stuck, implied_from)


class _Mover:
    """Applies statements to `origins`, which has each object's present address and its stored one.

    The indexes let a statement look only at the objects that it names.
    """

    def __init__(
        self, statements: list[Statement], origins: dict[InstanceAddress, InstanceAddress], blocked: _Blocked
    ) -> None:
        self._statements = statements
        self._origins = origins
        self._blocked = blocked
        self._used: set[tuple[int, InstanceAddress]] = set()
        self._paths = {item.path for item in statements}
        self._by_source: dict[tuple[ModulePath, Target], list[int]] = {}
        for position, item in enumerate(statements):
            self._by_source.setdefault((item.path, item.block.source), []).append(position)
        # These two are never pruned, so they also list addresses that have been left.
        self._named: list[dict[InstanceAddress, InstanceAddress]] = [{} for _ in statements]  # with the new address
        self._in_unit: dict[Hashable, dict[InstanceAddress, None]] = {}
        for address in origins:
            self._arrive(address)

    def apply_all(self) -> None:
        """One move can make way for another, or bring an object to where another applies."""
        while self._apply_each():
            pass

    def _apply_each(self) -> bool:
        """Apply every statement once, and say whether anything moved.

        Wherever an object arrives, the statements that reach deepest again have the first say.
        """
        queue, has_moved = list(range(len(self._statements))), False
        pending = set(queue)
        while queue:
            pending.remove(position := heappop(queue))
            for address in self._apply(position):
                has_moved = True
                for other in self._arrive(address) - pending:
                    pending.add(other)
                    heappush(queue, other)
        return has_moved

    def _arrive(self, address: InstanceAddress) -> set[int]:
        """Index an object's address, and give the positions of the statements that name it."""
        if address.resource.mode is Mode.MANAGED:
            for unit in (address.module, address.containing):
                self._in_unit.setdefault(unit, {})[address] = None
        found = set()
        for depth in range(len(address.module) + 1):
            if (path := module_path(address.module[:depth])) not in self._paths:
                continue
            for source in _names(address._replace(module=address.module[depth:])):
                for position in self._by_source.get((path, source), ()):
                    if new := self._statements[position].rewrite(address):
                        self._named[position][address] = new
                        found.add(position)
        return found

    def _apply(self, position: int) -> list[InstanceAddress]:
        statement, origins = self._statements[position], self._origins
        moves = {
            address: new
            for address, new in self._named[position].items()
            if address in origins and (position, origins[address]) not in self._used
        }
        # What another statement brought here takes up only its own address, not the whole destination.
        taken = {
            unit: at
            for unit in set(map(statement.unit, moves.values()))
            for at in self._in_unit.get(unit, ())
            if at in origins and at not in moves and statement.unit(origins[at]) == unit
        }
        arrivals = {}
        for address, new in moves.items():
            if obstacle := new if new in origins and new not in moves else taken.get(statement.unit(new)):
                origin = origins[address]
                self._blocked[statement, origin] = BlockedMove(origin, new, origins[obstacle], statement.block)
            else:
                arrivals[new] = origin = origins.pop(address)
                self._blocked.pop((statement, origin), None)
        origins |= arrivals
        self._used.update((position, origin) for origin in arrivals.values())
        return list(arrivals)


def _names(address: InstanceAddress) -> Iterator[Target]:
    """Each `from` that could stand for an instance."""
    modules = (Target(address.module[:length]) for length in range(1, len(address.module) + 1))
    for target in (Target(*address), *modules):
        yield from {target, _without_last_key(target)}


def _without_last_key(end: Target) -> Target:
    return end._replace(key=None) if end.resource else Target((*end.module[:-1], (end.module[-1][0], None)))


def _implied(root: ModuleTree, address: InstanceAddress, mentioned: _Mentioned) -> InstanceAddress:
    """The address that an added or removed count gives an object.

    Adding count moves the one object to [0] and removing it moves that back, unless a block speaks of it.
    """
    tree, module = root, address.module
    for depth, (name, key) in enumerate(address.module):
        if name not in tree.children:
            return address._replace(module=module)
        new_key = _implied_key(tree.module.calls[name].repetition, key)
        tree = tree.children[name]
        if new_key != key and not _is_mentioned(mentioned, Target((*address.module[:depth], (name, None)))):
            module = (*module[:depth], (name, new_key), *module[depth + 1 :])
    block = tree.module.resources.get(address.resource)
    key = _implied_key(block.repetition, address.key) if block else address.key
    if key != address.key and _is_mentioned(mentioned, Target(address.module, address.resource)):
        key = address.key
    return InstanceAddress(module, address.resource, key)


def _implied_key(repetition: Repetition, key: InstanceKey) -> InstanceKey:
    if key is None and repetition.count:
        return 0
    return None if key == 0 and not repetition.is_keyed else key


def _is_mentioned(mentioned: _Mentioned, subject: Target) -> bool:
    """Whether a moved block names the subject.

    `subject` has no last key. A block about one instance of a module says nothing of the others.
    """
    return any(
        (module_path(subject.module[:depth]), subject._replace(module=subject.module[depth:])) in mentioned
        for depth in range(len(subject.module) + 1)
    )


def _readdressed(
    objects: Mapping[ObjectAddress, StateObject], origins: Mapping[InstanceAddress, InstanceAddress]
) -> dict[ObjectAddress, StateObject]:
    """The objects at their new addresses.

    Stored dependencies follow too, or the order of deletes would be lost with the old name.
    """
    if not origins:
        return dict(objects)
    destinations = {old: new for new, old in origins.items()}
    renamed: dict[BlockAddress, set[BlockAddress]] = {}
    for address in objects:
        renamed.setdefault(address.instance.block, set()).add(
            destinations.get(address.instance, address.instance).block
        )
    return {
        address._replace(instance=destinations.get(address.instance, address.instance)): replace(
            stored,
            dependencies=frozenset(new for old in stored.dependencies for new in renamed.get(old, (old,))),
        )
        for address, stored in objects.items()
    }


def check_vacated(
    root: ModuleTree, declared: set[InstanceAddress], modules: set[ModuleInstance], diagnostics: Diagnostics
) -> None:
    """Report each moved block whose source is still declared."""
    by_path: dict[ModulePath, list[ModuleInstance]] = {}
    for module in modules:
        by_path.setdefault(module_path(module), []).append(module)
    for statement in statements_of(root):
        for base in by_path.get(statement.path, ()):
            source = statement.block.source._replace(module=base + statement.block.source.module)
            tree = root.find(module_path(source.module))
            if source.resource is None:
                exists = (
                    tree is not None and source.module[:-1] in modules
                    if statement.is_whole
                    else source.module in modules
                )
            elif statement.is_whole:
                exists = tree is not None and source.module in modules and source.resource in tree.module.resources
            else:
                exists = InstanceAddress(source.module, source.resource, source.key) in declared
            if exists:
                detail = f"This block moves {source} away, but the configuration still declares it."
                diagnostics.add(error("Moved object still declared", detail, statement.block.range))
