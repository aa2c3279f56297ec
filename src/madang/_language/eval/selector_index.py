"""Finding which of many addresses and patterns name a block or an instance, without trying each address."""

from __future__ import annotations

from collections.abc import Iterable

from madang._language.addresses import BlockAddress, InstanceAddress, ModulePath, ResourceName, Target, module_path
from madang._language.eval.target_patterns import Selector, TargetPattern


class SelectorIndex:
    """Answers as the selectors' own `overlaps` and `contains` do."""

    def __init__(self, selectors: Iterable[Selector] = ()) -> None:
        self._targets: set[Target] = set()
        self._by_path: dict[tuple[ModulePath, ResourceName | None], list[Target]] = {}
        self._patterns: list[TargetPattern] = []
        self._overlapping: dict[BlockAddress, list[Selector]] = {}
        self._patterns_of: dict[BlockAddress, list[TargetPattern]] = {}
        for selector in dict.fromkeys(selectors):
            if isinstance(selector, TargetPattern):
                self._patterns.append(selector)
            else:
                self._targets.add(selector)
                self._by_path.setdefault((module_path(selector.module), selector.resource), []).append(selector)

    def __bool__(self) -> bool:
        return bool(self._targets or self._patterns)

    def overlapping(self, block: BlockAddress) -> list[Selector]:
        """The selectors that some instance of the block could be inside."""
        if block not in self._overlapping:
            calls = ((block.module[: depth + 1], None) for depth in range(len(block.module)))
            places: list[tuple[ModulePath, ResourceName | None]] = [block, *calls]
            targets = (target for place in places for target in self._by_path.get(place, ()))
            self._overlapping[block] = [*targets, *self._patterns_overlapping(block)]
        return self._overlapping[block]

    def containing(self, address: InstanceAddress) -> list[Selector]:
        module, resource, key = address
        forms = [Target(module, resource, key), Target(module, resource)]
        for depth, (name, _) in enumerate(module):
            forms += Target(module[: depth + 1]), Target((*module[:depth], (name, None)))
        patterns = (item for item in self._patterns_overlapping(address.block) if item.fits_keys(address))
        return [*self._targets.intersection(forms), *patterns]

    def members(self, addresses: Iterable[InstanceAddress]) -> dict[Selector, list[InstanceAddress]]:
        """For each selector that contains any of the addresses, those addresses in their order."""
        found: dict[Selector, list[InstanceAddress]] = {}
        for address in addresses if self else ():
            for selector in self.containing(address):
                found.setdefault(selector, []).append(address)
        return found

    def blocks(self, blocks: Iterable[BlockAddress]) -> dict[Selector, set[BlockAddress]]:
        """For each selector that overlaps any of the blocks, those blocks."""
        found: dict[Selector, set[BlockAddress]] = {}
        for block in blocks if self else ():
            for selector in self.overlapping(block):
                found.setdefault(selector, set()).add(block)
        return found

    def _patterns_overlapping(self, block: BlockAddress) -> list[TargetPattern]:
        if block not in self._patterns_of:
            self._patterns_of[block] = [pattern for pattern in self._patterns if pattern.overlaps(block)]
        return self._patterns_of[block]
