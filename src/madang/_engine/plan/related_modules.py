"""Which module instances' objects can depend on each other. Two instances of one call are unrelated."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq

from madang._language.addresses import ModuleInstance, ModulePath, module_path


def are_related(first: ModuleInstance, second: ModuleInstance) -> bool:
    depth = _shared_calls(module_path(first), module_path(second))
    return first[:depth] == second[:depth]


class RelatedModules:
    """Finds those of some module instances that are related to another, without trying each."""

    def __init__(self, modules: Iterable[ModuleInstance]) -> None:
        self._by_path: dict[ModulePath, dict[ModuleInstance, list[ModuleInstance]]] = {}
        for module in modules:
            by_start = self._by_path.setdefault(module_path(module), {})
            for depth in range(len(module) + 1):
                by_start.setdefault(module[:depth], []).append(module)

    def to(self, module: ModuleInstance) -> Iterator[ModuleInstance]:
        own = module_path(module)
        for path, by_start in self._by_path.items():
            yield from by_start.get(module[: _shared_calls(own, path)], ())

    def has_any(self, module: ModuleInstance) -> bool:
        return next(self.to(module), None) is not None


def _shared_calls(first: ModulePath, second: ModulePath) -> int:
    return sum(takewhile(bool, map(eq, first, second)))
