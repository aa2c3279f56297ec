"""Objects that the configuration no longer wants: why, by which provider, and whether to destroy them."""

from __future__ import annotations

from collections.abc import Mapping

from madang._base.diagnostics import Diagnostics, error, failure
from madang._engine.graph.model import Graph, resource_node
from madang._engine.walk.walker import Walk
from madang._language.addresses import (
    BlockAddress,
    InstanceAddress,
    Mode,
    ObjectAddress,
    ProviderAddress,
    Target,
    module_path,
)
from madang._language.config.model import ModuleTree, Removed
from madang._language.config.provider_bindings import find_provider
from madang._plans.model import Reason
from madang._state.model import StateObject


def _is_declared(root: ModuleTree, block: BlockAddress) -> bool:
    tree = root.find(block.module)
    return tree is not None and block.resource in tree.module.resources


def check_removed_blocks(root: ModuleTree) -> None:
    for tree in root.walk():
        for removed, *_ in tree.module.removed.values():
            inner = tree.find(module_path(removed.source.module))
            if inner and (removed.source.resource is None or removed.source.resource in inner.module.resources):
                detail = f"This block says that {removed.source} is removed, but the configuration still declares it."
                raise failure("Removed object still declared", detail, removed.range)


def removed_block(root: ModuleTree, block: BlockAddress) -> Removed | None:
    """The most specific removed block that covers a block. Of two that name the same, one that keeps it counts."""
    found: list[tuple[bool, int, bool, Removed]] = []
    for depth in range(len(block.module) + 1):
        tree = root.find(block.module[:depth])
        calls = tuple((name, None) for name in block.module[depth:])
        names = [Target(calls, block.resource), *(Target(calls[: last + 1]) for last in range(len(calls)))]
        covering = [removed for name in names for removed in tree.module.removed.get(name, ())] if tree else []
        found += [
            (item.source.resource is not None, depth + len(item.source.module), not item.destroy, item)
            for item in covering
        ]
    return max(found, key=lambda item: item[:3])[3] if found else None


def orphan_providers(
    root: ModuleTree, objects: Mapping[ObjectAddress, StateObject]
) -> dict[ProviderAddress, ProviderAddress]:
    """For the stored provider of each managed object whose block is gone, today's configuration of it."""
    found: dict[ProviderAddress, ProviderAddress] = {}
    problems = Diagnostics()
    for address, stored in objects.items():
        wanted, instance = stored.provider.block, address.instance
        if wanted in found or instance.resource.mode is not Mode.MANAGED or _is_declared(root, instance.block):
            continue
        tree = root.find(wanted.module)
        binding = find_provider(tree, wanted.source, wanted.alias) if tree else None
        found[wanted] = binding.address if binding else wanted
        if binding is None:
            detail = (
                f"{address} is in state, and was made with {wanted}, which is gone from the configuration. "
                "Put that provider block back until its objects are destroyed."
            )
            problems.add(error("Provider configuration not present", detail))
    problems.raise_errors()
    return found


def provider_for(graph: Graph, address: InstanceAddress, stored: StateObject) -> ProviderAddress:
    """The provider configuration of an orphan or a deposed object.

    For an object that no instance claims. Only state knows which instance of the provider made it.
    """
    info = graph.resources.get(resource_node(*address.block))
    if info:
        return info.binding.address._replace(key=stored.provider.key if info.binding.key else None)
    tree = graph.trees.get(stored.provider.module)
    binding = find_provider(tree, stored.provider.source, stored.provider.alias) if tree else None
    return binding.address._replace(key=stored.provider.key) if binding else stored.provider


def delete_reason(walk: Walk, address: InstanceAddress, has_moved: bool) -> Reason | None:
    """Why an orphan is deleted, as the plan says it."""
    info = walk.graph.resources.get(resource_node(*address.block))
    if info is None:
        return Reason.NO_MOVE_TARGET if has_moved else Reason.NO_RESOURCE_CONFIG
    if address.module not in walk.namespaces:
        return Reason.NO_MODULE
    repetition = info.block.repetition
    if address.key is None:
        return Reason.DISABLED if repetition.enabled else Reason.WRONG_REPETITION
    if isinstance(address.key, int):
        return Reason.COUNT_INDEX if repetition.count else Reason.WRONG_REPETITION
    return Reason.EACH_KEY if repetition.for_each else Reason.WRONG_REPETITION
