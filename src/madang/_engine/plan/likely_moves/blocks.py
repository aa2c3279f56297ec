"""The fewest moved blocks that take objects to their new addresses, and that every engine accepts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from madang._base.diagnostics import DiagnosticError, Diagnostics, Range, Source
from madang._engine.plan.moves import MovedObjects, apply_moves, statements_of
from madang._engine.walk.walker import Walk
from madang._language.addresses import InstanceAddress, Mode, ModuleInstance, ObjectAddress, Target, module_path
from madang._language.config.model import Moved
from madang._state.model import StateObject

Moves: TypeAlias = dict[InstanceAddress, InstanceAddress]  # from each old address to the new


class _End(NamedTuple):
    """A `from` or a `to`. With no last key it is the whole block only if the other end has none either."""

    target: Target
    is_whole: bool


_Block: TypeAlias = tuple[_End, _End]


def block_text(source: Target, destination: Target) -> str:
    return f"moved {{\n  from = {source}\n  to   = {destination}\n}}\n"


class BlockChooser:
    """Chooses blocks for the root module. `is_secret` says which addresses must not be written to a file."""

    def __init__(
        self,
        walk: Walk,
        stored: Mapping[ObjectAddress, StateObject],
        moved: MovedObjects,
        is_secret: Callable[[Target], bool],
    ) -> None:
        self._walk = walk
        self._stored = stored
        self._moved = moved
        self._is_secret = is_secret
        present = {address.instance for address in moved.objects}
        # OpenTofu may try a block before the one that would empty its destination.
        self._occupied = {end for at in present.union(it.instance for it in stored) for end in _containers(at)}
        self._managed = Counter(end for at in present if at.resource.mode is Mode.MANAGED for end in _containers(at))
        self._implied = dict(step for pair in moved.implied_from.items() for step in _implied_steps(*pair))
        self._sources, self._destinations = set[_End](), set[_End]()
        for item in statements_of(walk.graph.root):
            for namespace in walk.namespaces_at(item.path):
                for ends, end in ((self._sources, item.block.source), (self._destinations, item.block.destination)):
                    ends.add(_End(end._replace(module=namespace.instance + end.module), item.is_whole))

    def choose(self, wanted: Moves) -> tuple[list[tuple[Target, Target]], Moves]:
        """The blocks, and those of the moves that they make. They are tried out on the state first."""
        moves = wanted
        while moves:
            chosen = self._blocks(moves).values()
            touched = (subject for block in chosen for end in block for subject in _subjects(end.target))
            # Naming a resource or a call, or for OpenTofu anything in it, switches off the move that its count implies.
            spelt_out = [self._implied[subject] for subject in touched if subject in self._implied]
            blocks = list(dict.fromkeys([*spelt_out, *((source.target, end.target) for source, end in chosen)]))
            if not (astray := self._astray(blocks, moves)):
                return blocks, moves
            if astray.isdisjoint(moves):
                break
            moves = {old: new for old, new in moves.items() if old not in astray}
        return [], {}

    def _blocks(self, moves: Moves) -> dict[InstanceAddress, _Block]:
        """For each move the widest block that makes it, and that moves nothing else."""
        options = {old: list(_options(old, new)) for old, new in moves.items()}
        votes = Counter(block for blocks in options.values() for block in blocks)
        arriving = Counter(end for new in moves.values() for end in _containers(new))
        right = {
            (source, destination)
            for (source, destination), count in votes.items()
            if count == self._managed[source] == arriving[destination] and self._is_allowed(source, destination)
        }
        widest = ((old, next(filter(right.__contains__, blocks), None)) for old, blocks in options.items())
        return {old: block for old, block in widest if block}

    def _is_allowed(self, source: _End, destination: _End) -> bool:
        if source in self._sources or destination in self._destinations or self._may_be_declared(source):
            return False
        return not (destination in self._occupied or any(self._is_secret(end.target) for end in (source, destination)))

    def _may_be_declared(self, end: _End) -> bool:
        module, resource, _ = end.target
        tree = self._walk.graph.root.find(module_path(module))
        if tree is None or (resource and not (end.is_whole and resource in tree.module.resources)):
            return False  # One instance is not declared, or the plan would not delete it.
        return self._may_exist(module[:-1] if end.is_whole and resource is None else module)

    def _may_exist(self, module: ModuleInstance) -> bool:
        namespace = self._walk.root
        for name, key in module:
            if (call := namespace.calls.get(name)) is None:
                return True  # The plan did not get as far as its instances.
            if key not in call.namespaces:
                return False
            namespace = call.namespaces[key]
        return True

    def _astray(self, blocks: list[tuple[Target, Target]], moves: Moves) -> set[InstanceAddress]:
        """The managed objects, by their addresses in the plan, that the blocks would not take to where they belong."""
        nowhere = Range(Source("<generated>", ""), 0, 0)
        added = [Moved(source, destination, nowhere) for source, destination in blocks]
        try:
            outcome = apply_moves(self._walk.graph.root, self._stored, Diagnostics(), added)
        except DiagnosticError:
            return set(moves)
        reached = {old: new for new, old in outcome.origins.items()}
        return {
            at
            for at in (address.instance for address in self._moved.objects)
            if at.resource.mode is Mode.MANAGED
            and reached.get(origin := self._moved.origins.get(at, at), origin) != moves.get(at, at)
        }


def _call(module: ModuleInstance) -> _End:
    return _End(Target((*module[:-1], (module[-1][0], None))), is_whole=True)


def _containers(address: InstanceAddress) -> Iterator[_End]:
    for length in range(1, len(address.module) + 1):
        yield _call(address.module[:length])
        yield _End(Target(address.module[:length]), is_whole=False)
    yield _End(Target(address.module, address.resource), is_whole=True)
    yield _End(Target(*address), is_whole=False)


def _subjects(end: Target) -> Iterator[_End]:
    """The module calls and the resource that an address goes through."""
    yield from (_call(end.module[: last + 1]) for last in range(len(end.module)))
    if end.resource:
        yield _End(end._replace(key=None), is_whole=True)


def _implied_steps(new: InstanceAddress, old: InstanceAddress) -> Iterator[tuple[_End, tuple[Target, Target]]]:
    """Each call or resource whose key an implied move changes, with the block that would say so."""
    for depth, step in enumerate(old.module):
        if step != new.module[depth]:
            module = new.module[: depth + 1]
            yield _call(module), (Target((*module[:-1], step)), Target(module))
    if old.key != new.key:
        yield _End(Target(*new.containing), is_whole=True), (Target(*new.containing, old.key), Target(*new))


def _options(old: InstanceAddress, new: InstanceAddress) -> Iterator[_Block]:
    """Each block that would make a move, the widest first."""
    if (old.resource, old.key) == (new.resource, new.key):
        for kept in reversed(range(min(len(old.module), len(new.module)))):
            source, destination = old.module[: len(old.module) - kept], new.module[: len(new.module) - kept]
            if old.module[len(source) :] != new.module[len(destination) :]:
                continue
            if source[-1][1] == destination[-1][1]:
                yield _call(source), _call(destination)
            if source[-1][1] is not None or destination[-1][1] is not None:
                yield _End(Target(source), is_whole=False), _End(Target(destination), is_whole=False)
    if old.key == new.key:
        yield _End(Target(*old.containing), is_whole=True), _End(Target(*new.containing), is_whole=True)
    if old.key is not None or new.key is not None:
        yield _End(Target(*old), is_whole=False), _End(Target(*new), is_whole=False)
