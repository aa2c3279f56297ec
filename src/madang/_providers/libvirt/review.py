"""Checks of a whole plan against the host, so that they fail before anything is deleted."""

from collections.abc import Sequence
from functools import cache

from madang import sdk
from madang._providers.libvirt import host_checks
from madang._providers.libvirt.compute import planning as compute
from madang._providers.libvirt.devices import reservations
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost, connected
from madang._providers.libvirt.migration import checks as migration
from madang._providers.libvirt.networks.network import Network
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.storage import catalog, overlays, snapshot
from madang._providers.libvirt.storage.cloudinit import CloudinitDisk
from madang._providers.libvirt.storage.pool import Pool
from madang._providers.libvirt.storage.volume import Volume
from madang._providers.libvirt.storage.volume_usage import VolumeUsage, objection_to_losing_boot_file

_GOING = ("delete", "replace")


def review(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    _check_shared_objects(ctx, changes)
    if changes:
        with connected(ctx) as host:
            host_checks.review(ctx, host, changes)
            migration.review(ctx, host, changes)
            compute.review(ctx, host, changes)
            reservations.review(ctx, changes)
            _check_storage_and_networks(ctx, host, changes)


def _check_shared_objects(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    """Refuse to delete an object that is also in the state at another address.

    An import can do that, as when a block is renamed with no moved block.
    """
    going = [
        (item, item.before) for item in changes if item.action in _GOING and isinstance(item.before, LibvirtResource)
    ]
    staying: dict[str, list[tuple[sdk.Change, LibvirtResource]]] = {}
    for item in [*changes, *ctx.others] if going else ():
        if isinstance(item.before, LibvirtResource) and item.action in ("no-op", "update"):
            staying.setdefault(_key(item.before), []).append((item, item.before))
    for change, resource in going:
        for keeper, twin in staying.get(_key(resource), ()):
            if keeper in changes or _may_share_host(resource, twin):
                detail = (
                    f"It is also in the state as {keeper.address}. Use `state rm` on one of the two, or a moved block."
                )
                if twin.host is None:
                    detail += " If that one is on another host, run `madang apply -refresh-only` first."
                ctx.error("Would delete an object that is still in use", detail, resource=change)
                break


def _key(resource: LibvirtResource) -> str:
    return resource.path if isinstance(resource, catalog.VolumeResource) else resource.id


def _may_share_host(first: LibvirtResource, second: LibvirtResource) -> bool:
    """Whether two objects can be on one host.

    Hosts have volumes at the same paths, but in pools with different UUIDs, unless they were cloned.
    """
    if first.host is None or second.host is None:
        return True
    if (
        isinstance(first, catalog.VolumeResource)
        and isinstance(second, catalog.VolumeResource)
        and first.pool_id != second.pool_id
    ):
        return first.host.is_surely(second.host)
    return first.host.may_be(second.host) or (first.host.name == second.host.name and not first.host.uuid_from_firmware)


def _check_storage_and_networks(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    merged = snapshot.merged_overlays(changes)
    leaving, usage = catalog.deleted_paths(changes) | merged, cache(lambda: VolumeUsage.of(host).without(merged))
    coming = [item for item in changes if item.action in ("create", "replace") and isinstance(item.after, Volume)]
    for change in changes:
        if isinstance(change.before, LibvirtResource) and host.source_of(change.before.host):
            continue  # It is on another host, and has checks of its own.
        problem, after = None, change.after
        match change.before if change.action in _GOING else None:
            case Volume(path=path):
                problem = usage().objection_to_deletion(path, changes, leaving)
            case CloudinitDisk(path=path) if change.action == "delete":
                problem = usage().objection_to_losing_seed(path, changes)
            case snapshot.Snapshot() as taken:
                problem = taken.objection_to_merging(host, usage(), leaving)
            case Pool() as pool:
                problem = pool.objection_to_deletion(host, leaving)
            case Network() as network:
                problem = network.objection_to_deletion(host, changes)
                if not problem and isinstance(after, Network):
                    problem = after.objection_to_replacing(host, network, changes)
        if not problem and change.action == "delete" and isinstance(change.before, catalog.VolumeResource):
            problem = objection_to_losing_boot_file(host, change.before.path, changes)
        if not problem and isinstance(after, Volume):
            if change in coming:
                problem = after.objection_to_base(host, leaving, change.action == "create" or len(coming) > 1)
            elif isinstance(change.before, Volume) and sdk.known(after.size) and after.size != change.before.size:
                problem = usage().objection_to_growth(after.path, changes)
        if isinstance(after, DomainSchema) and (change.action == "replace" or overlays.new_sources(change)):
            problem = overlays.objection_to_disks(host, usage(), change, leaving)
        if not problem and isinstance(after, DomainSchema) and change.action == "update":
            problem = snapshot.objection_to_rearranging(host, change, [*changes, *ctx.others])
        if not problem and isinstance(after, snapshot.Snapshot) and change.action in ("create", "replace"):
            problem = after.objection_to_mixing(host, changes)
        if problem:
            ctx.error(problem.summary, problem.detail, at=problem.at, resource=change)
