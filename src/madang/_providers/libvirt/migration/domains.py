"""Moving a VM. Its old host keeps all until the new one has a whole copy, so a failure leaves it where it was."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Final, TypeVar

import libvirt

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.devices import reservations
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, xml_of
from madang._providers.libvirt.host_checks import objection_to_host, where_it_is
from madang._providers.libvirt.migration import checks, copying, files, live, volumes
from madang._providers.libvirt.migration.marks import MoveMark, cut_off, mark_of, set_mark
from madang._providers.libvirt.storage import catalog, cloudinit
from madang._providers.libvirt.xml_elements import text_of

D = TypeVar("D", bound=DomainSchema)
_WITH_ITS_FILES: Final = libvirt.VIR_DOMAIN_UNDEFINE_NVRAM | libvirt.VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA


@contextmanager
def located(ctx: Context, domain: DomainSchema) -> Iterator[LibvirtHost]:
    """The host on which to read a VM. One whose move is not finished keeps its old host, so that the plan goes on."""
    with where_it_is(ctx, domain) as place:
        host, recorded = ctx.connection, domain.host
        old, new = _copies_of(place, host, domain.id)
        mark = (vm := old or new) and mark_of(vm)
        if mark and (place is host or mark.destination != host.identity.uri):
            raise cut_off(vm, mark)
        if not vm and recorded and recorded.uuid not in host.previous_hosts and not domain.is_new_to_state:
            _refuse_second_copy(host, domain)
        yield place if old else host
        if mark:
            domain.host = recorded


def _refuse_second_copy(host: LibvirtHost, domain: DomainSchema) -> None:
    """Fail if a VM that seems gone has only moved, since the plan would make another beside it."""
    for other in host.sources():
        if find(other.api.lookupByUUIDString, domain.id):
            detail = (
                f'"{domain.name}" is now on {other.identity}, as after a move that was cut off or made by hand. '
                "Give it and its volumes that host's provider, and apply. After that it can move again."
            )
            raise sdk.Error("VM has moved", detail)


def _copies_of(source: LibvirtHost, host: LibvirtHost, uuid: str) -> tuple[Handle | None, Handle | None]:
    old = find(source.api.lookupByUUIDString, uuid)
    new = None if source is host else find(host.api.lookupByUUIDString, uuid)
    if old and new:
        detail = (
            f'Both {source.identity} and {host.identity} have "{old.name()}", and either may have the newer disks. '
            "Keep the one that ran last. On the other host, stop it and remove it with `virsh undefine --nvram`."
        )
        raise sdk.Error("VM is on two hosts", detail)
    return old, new


def as_moved(ctx: Context, prior: D) -> D:
    """`prior` with the paths that its volumes will have on the provider's host. A new path alone needs no restart."""
    if not ctx.configured or (source := ctx.connection.source_of(prior.host)) is None:
        return prior
    planned = dict(ctx.connection.planned_paths)  # Other threads add to it.
    return _renamed(prior, {old: new for (uri, old), new in planned.items() if uri == source.identity.uri})


def plan_move(ctx: Context, domain: D, prior: D, needs_restart: bool) -> list[str]:
    """Plan the change of host, if there is one. Returns ["host"] if the VM must be stopped for it."""
    if not ctx.configured or (source := ctx.connection.source_of(prior.host)) is None:
        return []
    with connected(ctx) as host:
        domain.host, vm = host.identity, find(source.api.lookupByUUIDString, prior.id)
        if vm is None or not prior.running:
            return []
        reason = live.obstacle(host, vm) or (needs_restart and "its hardware or its network changes too")
    if reason and domain.must_stay_up:
        raise volumes.cannot_move(prior.name, f"it would have to stop, since {reason}, and restart_on_change is false.")
    return ["host"] if reason else []


def moved(ctx: Context, domain: D, prior: D, needs_restart: bool) -> D:
    """Bring the VM to the provider's host, if it is on another. Returns `prior` as it then is."""
    with connected(ctx) as host:
        if (source := host.source_of(prior.host)) is None:
            return prior
        if objection := objection_to_host(source, prior, ctx.address):
            raise objection
        if vm := _copies_of(source, host, prior.id)[0]:
            moving = {path: volume for (uri, path), volume in host.arriving.items() if uri == source.identity.uri}
            if objection := checks.objection_to_domain(source, vm, host, domain, moving):
                raise objection
            is_live = vm.isActive() and domain.running and not needs_restart and not live.obstacle(host, vm)
            if vm.isActive() and not is_live and domain.must_stay_up:
                raise volumes.cannot_move(prior.name, "it was started after the plan, and restart_on_change is false.")
            _Move(ctx, source, host, vm, files.files_of(source, vm), moving).carry_out(domain, bool(is_live))
        arrived = host.api.lookupByUUIDString(prior.id)
        paths = mark.copies if (mark := mark_of(arrived)) else {}
        for path in paths:
            _delete_original(ctx, source, path)
        reservations.write(ctx, source, None, prior)
        set_mark(arrived, None)
        now = _renamed(prior, paths)
        now.host, now.running = host.identity, bool(arrived.isActive())
        ctx.record(now)
        return now


def _delete_original(ctx: Context, source: LibvirtHost, path: str) -> None:
    if files.users_of(source, path):
        ctx.warn("Volume left in place", f"Another VM of {source.identity} now has {path}.")
    else:
        copying.delete(source, path)


def _renamed(prior: D, paths: Mapping[str, str]) -> D:
    now = deepcopy(prior)
    for disk in now.disk:
        disk.volume_id, disk.file = (name and paths.get(name, name) for name in (disk.volume_id, disk.file))
    for name in ("cloudinit", "coreos_ignition", "kernel", "initrd"):
        if (had := getattr(now, name)) and (key := cloudinit.key_of(had)) in paths:
            setattr(now, name, paths[key] + had.removeprefix(key))
    return now


@dataclass(frozen=True, slots=True)
class _Move:
    ctx: Context
    source: LibvirtHost
    host: LibvirtHost
    vm: Handle
    own_files: Sequence[files.DomainFile]
    moving: Mapping[str, volumes.MovableVolume]
    made: list[str] = field(default_factory=list)  # its files on the new host, where others may take a name first

    def carry_out(self, domain: DomainSchema, is_live: bool) -> None:
        """Copy the VM, and then take its definition from the old host."""
        copies = {path: self.moving[path].path for file in self.own_files for path in file.chain if path in self.moving}
        paths, was_running = self._same_bases() | copies, self.vm.isActive()
        self.made.extend(self._leftovers())
        set_mark(self.vm, MoveMark(self.host.identity.uri, copies))
        may_have_arrived = False
        try:
            if not is_live:
                power.stop(self.ctx, self.vm, domain.shutdown_timeout)
            self._delete_copies()
            for file in self.own_files:
                self._copy(file, paths, is_live)
            for path in files.state_files(self.vm):
                if is_live:
                    self.made.append(path)  # libvirt makes it.
                else:
                    copying.copy_file(self.ctx, self.source, self.host, path, self.made)
            if not is_live and self.vm.isActive():
                raise volumes.cannot_move(domain.name, "someone started it while its disks were being copied.")
            may_have_arrived = True
            self._hand_over(paths, is_live)
        except BaseException:
            if not (may_have_arrived and find(self.host.api.lookupByUUIDString, domain.id)):
                self._take_back(was_running)
            raise
        self.vm.undefineFlags(_WITH_ITS_FILES)

    def _leftovers(self) -> list[str]:
        """The stale copies of a move that was cut off."""
        if (mark := mark_of(self.vm)) is None or mark.destination != self.host.identity.uri:
            return []
        unused = [path for path in mark.copies.values() if not files.users_of(self.host, path)]
        return [*unused, *files.state_files(self.vm)]

    def _same_bases(self) -> dict[str, str]:
        """The new host's path of each base that stays behind, once it is known to hold the same bytes."""
        chains = [file.chain for file in self.own_files if file.chain[0] in self.moving]
        paths = {old: new for it in chains for old, new in volumes.base_paths(self.host, it, self.moving).items()}
        for old, new in paths.items():
            if objection := volumes.objection_to_base(self.vm.name(), self.source, old, self.host, new, self.ctx):
                raise objection
        return paths

    def _copy(self, file: files.DomainFile, paths: Mapping[str, str], is_live: bool) -> None:
        for path, below in reversed(list(zip(file.chain, [*file.chain[1:], None], strict=True))):
            if path not in self.moving or paths[path] in self.made:  # Two disks may share a base.
                continue
            volume, pool = catalog.by_id(self.source, path), catalog.started_pool(self.host, self.moving[path].pool)
            base = below and paths.get(below, below)
            if is_live and file.is_written and path == file.chain[0]:
                size, info = self.vm.blockInfo(file.target)[0], catalog.info_at(self.host, base) if base else None
                self.made.append(copying.make_like(self.host, pool, xml_of(volume), size, file.format, info).path())
            else:
                new_base = base if base != below else None
                copying.copy_volume(self.ctx, self.source, volume, self.host, pool, new_base, self.made)

    def _hand_over(self, paths: Mapping[str, str], is_live: bool) -> None:
        if is_live:
            targets = [file.target for file in self.own_files if file.target and file.is_written]
            live.migrate(self.ctx, self.vm, self.host, paths, targets)
        else:
            flags = libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE | libvirt.VIR_DOMAIN_XML_MIGRATABLE
            self.host.api.defineXML(text_of(files.with_paths(xml_of(self.vm, flags), paths)))

    def _delete_copies(self) -> None:
        for path in self.made:
            copying.delete(self.host, path)
        self.made.clear()

    def _take_back(self, was_running: bool) -> None:
        """Leave the VM as it was. Its mark stays as long as its copies do, so that a later move may overwrite them."""
        try:
            with suppress(libvirt.libvirtError):
                self._delete_copies()
                set_mark(self.vm, None)
            if was_running and not self.vm.isActive():
                self.vm.create()
        except libvirt.libvirtError as problem:
            self.ctx.warn("VM not started again", f"It is still on {self.source.identity}, and is off: {problem}")
