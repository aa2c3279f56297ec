"""Replacing a pool or a network, which almost any change does. The new one starts from the old one's definition."""

from collections.abc import Callable
from typing import TypeVar
from xml.etree.ElementTree import Element

from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.resource import LibvirtResource

R = TypeVar("R", bound=LibvirtResource)


def is_replaced_in_name(ctx: Context, item: LibvirtResource) -> bool:
    """Whether this delete makes way for a successor with the same name."""
    pairs = ((change.before, change.after) for change in ctx.changes if change.action == "replace")
    return any(
        isinstance(old, LibvirtResource)
        and isinstance(new, LibvirtResource)
        and (old.id, new.name) == (item.id, item.name)
        for old, new in pairs
    )


def replaced_definition(
    ctx: Context, host: LibvirtHost, kind: type[R], definition: Callable[[R], Element | None]
) -> Element | None:
    """The definition of the object that this create replaces. `definition` looks it up, if it still exists."""
    for change in ctx.changes:
        if change.address == ctx.address and change.action == "replace" and isinstance(change.before, kind):
            found = host.deleted_definitions.get(change.before.id)
            return definition(change.before) if found is None else found
    return None
