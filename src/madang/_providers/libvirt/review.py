"""Checks of a whole plan against the host, so that they fail before anything is deleted."""

from collections.abc import Sequence

from madang import sdk
from madang._providers.libvirt import passthrough
from madang._providers.libvirt.cloudinit import CloudinitDisk
from madang._providers.libvirt.host import Context, Host, connected
from madang._providers.libvirt.network import Network
from madang._providers.libvirt.pool import Pool
from madang._providers.libvirt.usage import Usage
from madang._providers.libvirt.volume import Volume

_GOING = ("delete", "replace")


def review(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    _check_shared_objects(ctx, changes)
    if changes:
        with connected(ctx) as host:
            passthrough.review(ctx, host, changes)
            _check_storage_and_networks(ctx, host, changes)


def _check_shared_objects(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    """An import can put one object at a second address, as when a block is renamed with no moved block."""
    staying = {
        _key(item.before): item.address for item in changes if item.before and item.action in ("no-op", "update")
    }
    for change in changes:
        if change.before and change.action in _GOING and (keeper := staying.get(_key(change.before))):
            detail = f"It is also in the state as {keeper}. Use `state rm` on one of the two, or a moved block."
            ctx.error("Would delete an object that is still in use", detail, resource=change)


def _key(resource: sdk.Resource) -> str:
    """A volume's path, or else the UUID."""
    return resource.path if isinstance(resource, Volume | CloudinitDisk) else str(vars(resource)["id"])


def _check_storage_and_networks(ctx: Context, host: Host, changes: Sequence[sdk.Change]) -> None:
    going = [item.before for item in changes if item.action in _GOING]
    leaving = [item.path for item in going if isinstance(item, Volume | CloudinitDisk)]
    coming = [item for item in changes if item.action in ("create", "replace") and isinstance(item.after, Volume)]
    usage = Usage.of(host) if any(isinstance(item, Volume) for item in going) else Usage([], [])
    for change in changes:
        problem = None
        match change.before if change.action in _GOING else None:
            case Volume(path=path):
                problem = usage.objection(path, changes, leaving)
            case Pool() as pool:
                problem = pool.objection(host, leaving)
            case Network() as network:
                problem = network.objection(host, changes)
        if not problem and change in coming and isinstance(change.after, Volume):
            may_appear = change.action == "create" or len(coming) > 1
            problem = change.after.objection_to_base(host, leaving, may_appear)
        if problem:
            ctx.error(problem.summary, problem.detail, at=problem.at, resource=change)
