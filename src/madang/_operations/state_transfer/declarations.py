"""What the two configurations say of the objects that move: their new providers, and what the next apply would do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from madang._base.diagnostics import Diagnostic, failure, warning
from madang._language.addresses import BlockAddress, InstanceAddress, InstanceKey, Mode, ProviderAddress, module_path
from madang._language.config.model import ModuleTree, Repetition, ResourceBlock
from madang._language.config.provider_bindings import bind_provider
from madang._state.model import State
from madang._state.transfer_record import Arrival

_LISTED = 20


def arrivals(
    moves: Mapping[InstanceAddress, InstanceAddress], origin: State, target: State, root: ModuleTree
) -> dict[InstanceAddress, Arrival]:
    """Each instance with its provider configuration in the destination, whose module tree is `root`.

    The old configuration's address may mean another account there, or nothing.
    """
    before = {at.instance: stored.provider for at, stored in origin.objects.items() if at.deposed}
    before |= {at.instance: stored.provider for at, stored in origin.objects.items() if not at.deposed}
    siblings = {at.instance.containing: stored.provider for at, stored in target.objects.items()}
    found = {}
    for old, new in moves.items():
        provider = _configured(root, new, before[old]) or _carried(before[old], old, new)
        # A state file names one provider for all instances of a resource, unless the provider has for_each.
        if (sibling := siblings.get(new.containing)) and sibling.block != provider.block:
            provider = sibling
        if provider.source.short != before[old].source.short:
            detail = (
                f"{old.block} belongs to {before[old].source}, and {new.block} in the destination to "
                f'{provider.source}. If they are meant to differ, run "madang state replace-provider" first.'
            )
            raise failure("Another provider", detail)
        found[old] = Arrival(new, provider)
    return found


def _configured(root: ModuleTree, address: InstanceAddress, before: ProviderAddress) -> ProviderAddress | None:
    tree = root.find(module_path(address.module))
    if tree is None or (block := tree.module.resources.get(address.resource)) is None:
        return None
    binding = bind_provider(tree, block.provider)
    return binding.address._replace(key=before.key if binding.key else None)


def _carried(provider: ProviderAddress, old: InstanceAddress, new: InstanceAddress) -> ProviderAddress:
    """The provider of a block that is not declared yet. One that is configured inside a moved module moves with it."""
    was, now = module_path(old.module), module_path(new.module)
    below = len(was) - len(provider.module)
    moves_along = provider.module and was[: len(provider.module)] == provider.module and below < len(now)
    return provider._replace(module=now[: len(now) - below]) if moves_along else provider


def warnings_of(
    instances: Mapping[InstanceAddress, Arrival], source: ModuleTree, destination: ModuleTree, folder: str
) -> Iterator[Diagnostic]:
    """Warnings about configurations that have not followed the move yet."""
    managed = {old: new.address for old, new in instances.items() if old.resource.mode is Mode.MANAGED}
    if undeclared := _listing(new.block for new in managed.values() if not _declares(destination, new)):
        detail = (
            f"The configuration in {folder} lacks these, or repeats them in another way:{undeclared}\n"
            "The next apply there would destroy them. Declare them first."
        )
        yield warning("The destination does not declare what moves", detail)
    if declared := _listing(old.block for old in managed if _declares(source, old)):
        detail = (
            f"This configuration still has:{declared}\nUnless their count or for_each leaves out what moves, the "
            "next apply here would create those objects again. Remove them first."
        )
        yield warning("The source still declares what moves", detail)


def _declares(root: ModuleTree, address: InstanceAddress) -> bool:
    """Whether the blocks are there, with the kind of key that the address has. No count or for_each is evaluated."""
    tree = root
    for name, key in address.module:
        call = tree.module.calls.get(name)
        if call is None or not _takes(call.repetition, key):
            return False
        if name not in tree.children:
            return True  # not installed
        tree = tree.children[name]
    block: ResourceBlock | None = tree.module.resources.get(address.resource)
    return block is not None and _takes(block.repetition, address.key)


def _takes(repetition: Repetition, key: InstanceKey) -> bool:
    if repetition.for_each is not None:
        return isinstance(key, str)
    # A plan moves an object between no key and [0] by itself.
    return key in (None, 0) or (repetition.count is not None and isinstance(key, int))


def _listing(blocks: Iterable[BlockAddress]) -> str:
    names = sorted({str(block) for block in blocks})
    more = [f"and {len(names) - _LISTED} more"] if names[_LISTED:] else []
    return "".join(f"\n  {line}" for line in names[:_LISTED] + more)
