"""Moving a volume. One that a VM has is only promised here: the VM's own move copies all its volumes together."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from posixpath import join
from typing import Self

import libvirt

from madang import sdk
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, xml_of
from madang._providers.libvirt.host_checks import objection_to_host
from madang._providers.libvirt.host_identity import HostIdentity
from madang._providers.libvirt.migration import copying, files
from madang._providers.libvirt.migration.marks import mark_of
from madang._providers.libvirt.storage import catalog


class VolumeOrigin(sdk.Object):
    domain_id: str
    host: HostIdentity
    id: str
    path: str
    pool_id: str | None


def cannot_move(name: str, reason: str) -> sdk.Error:
    return sdk.Error("Cannot move to another host", f'"{name}" cannot move: {reason}')


class MovableVolume(catalog.VolumeResource):
    moving_from: VolumeOrigin | None = sdk.computed(description="Where it is until its VM has arrived.")

    def base_on(self, host: LibvirtHost) -> str | None:
        """The path of the base that its block names, if the host has that already."""
        return None

    def refreshed(self, ctx: Context, read_from: Callable[[LibvirtHost, Handle], None]) -> Self | sdk.Gone:
        if self.moving_from:
            with connected(ctx) as host:
                self._settle(host, self.moving_from)
        return catalog.refreshed(ctx, self, read_from)

    def _settle(self, host: LibvirtHost, origin: VolumeOrigin) -> None:
        """Go back to the old host, if that still has the VM."""
        destination, source = host.source_of(self.host) or host, host.source_of(origin.host) or host
        if self.has_arrived(destination):
            self.moving_from = None
            return
        if not origin.host.may_be(source.identity):
            detail = f"It may still be on {origin.host}. Add that host to migrate_from, so that the plan can look."
            raise sdk.Error("Move not finished", detail)
        if catalog.info_at(source, origin.path):
            if not find(source.api.lookupByUUIDString, origin.domain_id) and self.is_on(destination):
                detail = (
                    f"Its VM is gone, so nothing tells whether its data is on {origin.host} or on {self.host}. "
                    "Remove it with `madang state rm`, and import the right one."
                )
                raise sdk.Error("Move not finished", detail)
            self.host, self.id, self.path, self.pool_id = origin.host, origin.id, origin.path, origin.pool_id
        self.moving_from = None

    def has_arrived(self, host: LibvirtHost) -> bool:
        if self.moving_from is None:
            return True
        is_new_host = self.host is not None and self.host.may_be(host.identity)
        return is_new_host and find(host.api.lookupByUUIDString, self.moving_from.domain_id) is not None

    def plan_move(self, ctx: Context, prior: Self | None) -> bool:
        """Plan its place on the provider's host, if it comes from another."""
        if prior is None or not ctx.configured or not (source := ctx.connection.source_of(prior.host)):
            return False
        with connected(ctx) as host:
            self.host, self.pool_id, self.moving_from = host.identity, sdk.UNKNOWN, sdk.UNKNOWN
            self.id = self.path = sdk.UNKNOWN
            if pool := find(host.api.storagePoolLookupByName, self.pool):
                self.path = join(xml_of(pool).findtext("target/path", ""), self.name)
                self.id = self.path + prior.id.removeprefix(prior.path)
                host.planned_paths[source.identity.uri, prior.path] = self.path
        return True

    def objection_to_move(self, source: LibvirtHost, host: LibvirtHost, prior: Self) -> sdk.Error | None:
        """Why the volume itself cannot move, whichever VM has it."""
        if objection := objection_to_host(source, prior, None):
            return objection
        pool, volume = find(host.api.storagePoolLookupByName, self.pool), catalog.by_id(source, prior.path)
        if volume is None:
            return cannot_move(self.name, f"no running pool of {source.identity} has it.")
        if not all(catalog.has_files(it) for it in (pool, volume.storagePoolLookupByVolume()) if it):
            return cannot_move(self.name, "only volumes that are files are copied, and one of the two pools has none.")
        users = files.users_of(source, prior.path)
        if len(users) > 1:
            names = ", ".join(sorted(user.name() for user in users))
            return cannot_move(self.name, f"several VMs have it: {names}. Give each host a volume of its own.")
        own = {path for user in users for file in files.files_of(source, user) for path in file.chain}
        if others := [it.path for it in catalog.all_volumes(source) if it.base == prior.path and it.path not in own]:
            return cannot_move(self.name, f"it is the base of {', '.join(others)}. Give each host a base of its own.")
        if pool and pool.isActive() and (taken := catalog.in_pool(host, pool, self.name)):
            mark = users and mark_of(users[0])
            if not mark or mark.copies.get(prior.path) != taken.path() or files.users_of(host, taken.path()):
                advice = "If the two hosts share their storage, use `virsh migrate` and previous_hosts."
                return cannot_move(self.name, f"{host.identity} already has {taken.path()}. {advice}")
        return None

    def move(self, ctx: Context, prior: Self) -> bool:
        """Do the part of an update that is a change of host, and say whether there was one."""
        with connected(ctx) as host:
            if (source := host.source_of(prior.host)) is None:
                return False
            pool = catalog.started_pool(host, self.pool)
            if objection := self.objection_to_move(source, host, prior):
                raise objection
            self.pool_id = pool.UUIDString()
            if users := files.users_of(source, prior.path):
                place = {"host": source.identity, "id": prior.id, "path": prior.path, "pool_id": prior.pool_id}
                self.moving_from = VolumeOrigin(domain_id=users[0].UUIDString(), **place)  # type: ignore[arg-type]
                host.arriving[source.identity.uri, prior.path] = self
            else:
                self._move_alone(ctx, source, host, prior)
        return True

    def _move_alone(self, ctx: Context, source: LibvirtHost, host: LibvirtHost, prior: Self) -> None:
        info, moving = catalog.info_at(source, prior.path), {prior.path: self}
        chain = [prior.path, info.base] if info and info.base and getattr(prior, "format", "raw") != "raw" else []
        paths = base_paths(host, chain, moving)
        for old, new in paths.items():
            if objection := objection_to_base(self.name, source, old, host, new, ctx):
                raise objection
        base = next((new for old, new in paths.items() if new != old), None)
        made: list[str] = []
        try:
            pool = catalog.started_pool(host, self.pool)
            copying.copy_volume(ctx, source, catalog.by_id(source, prior.path), host, pool, base, made)
        except BaseException:
            with suppress(libvirt.libvirtError):
                for path in made:
                    copying.delete(host, path)
            raise
        ctx.record(self)
        copying.delete(source, prior.path)


def base_paths(host: LibvirtHost, chain: list[str], moving: Mapping[str, MovableVolume]) -> dict[str, str]:
    """For the first base of a chain that stays behind, the path of the one that takes its place on `host`."""
    for above, path in pairwise(chain):
        if path not in moving:
            return {path: (above in moving and moving[above].base_on(host)) or path}
    return {}


def objection_to_base(
    name: str, source: LibvirtHost, old: str, host: LibvirtHost, new: str, ctx: Context | None = None
) -> sdk.Error | None:
    """The error unless both hosts have the same base. With `ctx` their bytes are compared, and else their lengths.

    An overlay on another build of its image would be a corrupt disk.
    """
    ours, theirs = catalog.by_id(source, old), catalog.by_id(host, new)
    if not ours or not theirs:
        where, path = (host, new) if ours else (source, old)
        return cannot_move(name, f"no running pool of {where.identity} has its base, {path}.")
    is_same = copying.length_of(ours) == copying.length_of(theirs)
    if not is_same or (ctx and copying.digest_of(ctx, source, ours) != copying.digest_of(ctx, host, theirs)):
        return cannot_move(name, f"its base, {old}, is not the same image as {new} on {host.identity}.")
    below = catalog.info_of(ours).base
    return objection_to_base(name, source, below, host, catalog.info_of(theirs).base or below, ctx) if below else None
