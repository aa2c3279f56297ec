"""The resource libvirt_domain."""

from copy import deepcopy
from typing import Self
from uuid import uuid4
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt import blanks, domain_xml, power, xslt
from madang._providers.libvirt.compute import definition as compute_definition
from madang._providers.libvirt.compute import passthrough
from madang._providers.libvirt.compute import planning as compute_planning
from madang._providers.libvirt.devices import checks as device_checks
from madang._providers.libvirt.devices import custom_xml, interface_plan, interfaces, reservations
from madang._providers.libvirt.devices import planning as device_planning
from madang._providers.libvirt.domain_checks import argument_errors
from madang._providers.libvirt.domain_schema import DomainSchema, change_of, same_machine
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, connected, find, name_taken, uuid_of, xml_of
from madang._providers.libvirt.host_checks import learn_host, on_its_host, on_planned_host
from madang._providers.libvirt.migration import domains as migration
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.storage import catalog, overlays
from madang._providers.libvirt.storage.volume_usage import VolumeUsage, path_of
from madang._providers.libvirt.xml_elements import attribute, check_text, text_of


class Domain(DomainSchema):
    """A virtual machine. Its disks are volumes of their own, which no change of it deletes."""

    def holds(self, volume: LibvirtResource) -> bool:
        return volume.id == self.cloudinit or any(item.volume_id == volume.id for item in self.disk)

    def is_on(self, host: LibvirtHost) -> bool:
        return find(host.api.lookupByUUIDString, self.id) is not None

    def validate(self, ctx: Context) -> None:
        check_text(ctx, self)
        for at, detail in argument_errors(self):
            ctx.error("Invalid argument", detail, at=at)
        device_checks.warn_of_unused(ctx, self)
        xslt.check_stylesheet(self.xml)
        custom_xml.parse_extra(self.extra_xml)

    def plan(self, ctx: Context, prior: Self | None) -> None:
        self.persistent, self.restart_required, self.substituted_disks = True, False, None
        self._plan_os(ctx, prior)
        device_planning.plan(ctx, self, prior)
        compute_planning.plan(ctx, self, prior)
        if prior:
            self._plan_update(ctx, prior)

    def _plan_os(self, ctx: Context, prior: Self | None) -> None:
        for name in ("arch", "machine", "firmware") if self.os is not None else ():
            wanted, had = self.os if self.os is sdk.UNKNOWN else getattr(self.os, name), prior and getattr(prior, name)
            if wanted is None or getattr(ctx.config, name) is not None:
                continue
            if not (had and sdk.known(wanted) and same_machine(had.replace("uefi", "efi"), wanted)):
                setattr(self, name, wanted)
                ctx.replace(name)

    def _plan_update(self, ctx: Context, prior: Self) -> None:
        if self.replaces(prior):
            return
        if objection := overlays.objection_to_substitutes(prior, self):
            raise objection
        with_host = ctx.configured and bool(prior.disk or prior.kernel or passthrough.held_by(prior))
        if with_host and sdk.known(self.hostdevs):
            ctx.connection.planned[self.id] = self
        causes = self._needs_restart_for(ctx, prior)
        causes += migration.plan_move(ctx, self, prior, bool(causes))
        lost_disk = with_host and self.id in ctx.connection.lost_disks
        stays_on = prior.running and self.running is not False
        restarts = prior.restart_required and self.restart_on_change is not False
        if causes or restarts or lost_disk or ctx.changed("running") or interface_plan.is_readdressed(self, prior):
            interface_plan.forget_addresses(ctx, self)
        if stays_on and self.restart_on_change is not True:
            is_open = causes or ctx.changed("running", "restart_on_change")
            self.restart_required = sdk.UNKNOWN if is_open else prior.restart_required
        if stays_on and (causes or restarts):
            what = f"the change of {', '.join(causes)}" if causes else "an earlier change"
            outcome = "It takes effect when you next stop and start the VM."
            if self.restart_on_change is not False:
                outcome = "The apply shuts it down and starts it again."
                outcome += "" if "host" in causes else " To put that off, set restart_on_change = false."
            ctx.warn("Restart needed", f'"{prior.name}" is running, and {what} needs a restart. {outcome}')
        if prior.running and (not stays_on or ((causes or restarts) and self.restart_on_change is not False)):
            device_planning.warn_of_losses(ctx, prior)

    def _needs_restart_for(self, ctx: Context, prior: Self) -> list[str]:
        prior = migration.as_moved(ctx, prior)
        return [*compute_definition.restart_causes(self, prior), *device_planning.restart_causes(ctx, self, prior)]

    def create(self, ctx: Context) -> None:
        self.id, planned = str(uuid4()), deepcopy(self)
        with on_planned_host(ctx) as host:
            if find(host.api.lookupByName, self.name):
                raise name_taken("domain", self.name, self.name)
            passthrough.await_plans(ctx, host, self)
            self.host = host.identity
            handle = self._define(ctx, host, domain_xml.new_definition(ctx, host, self), None)
            ctx.record(self)
            self.machine = attribute(stored := xml_of(handle), "os/type", "machine")
            self.emulator = self.emulator or stored.findtext("devices/emulator")
            domain_xml.verify(ctx, host, stored, self, None)
            reservations.write(ctx, host, self, None)
            self._bring_up(ctx, host, handle)
            interfaces.await_addresses(ctx, handle, self)
        self._keep_to(planned)

    def update(self, ctx: Context, prior: Self) -> None:
        prior = migration.moved(ctx, self, prior, bool(self._needs_restart_for(ctx, prior)))
        with on_its_host(ctx, prior) as host:
            handle, planned = host.api.lookupByUUIDString(self.id), deepcopy(self)
            is_stale = self._needs_restart_for(ctx, prior) or prior.restart_required or self.id in host.lost_disks
            passthrough.await_plans(ctx, host, self)
            with host.lock_of(self.id):
                handle = self._redefine(ctx, host, handle, prior)
                if ctx.changed("network_interface", "host"):
                    reservations.write(ctx, host, self, prior)
                if not self.running or (is_stale and self.restart_on_change):
                    power.stop(ctx, handle, self.shutdown_timeout)
            self._bring_up(ctx, host, handle)
            if self.restart_required is None:
                self.restart_required = _runs_on_old_hardware(handle, self)
            if self.addresses is None:
                interfaces.await_addresses(ctx, handle, self)
        self._keep_to(planned)

    def _keep_to(self, planned: Self) -> None:
        """Put back what the plan gave as known, though the apply has learnt more. The next refresh shows that."""
        blanks.restore_blanks(self, planned)
        for item, foreseen in zip(self.network_interface, planned.network_interface, strict=True):
            item.addresses = item.addresses if foreseen.addresses is None else foreseen.addresses

    def _define(self, ctx: Context, host: LibvirtHost, root: Element, prior: Self | None) -> Handle:
        root = domain_xml.write(ctx, host, root, self, prior)
        with host.defining_lock:
            compute_planning.refuse_faults(ctx, host, self)
            return host.api.defineXML(text_of(root))

    def _redefine(self, ctx: Context, host: LibvirtHost, handle: Handle, prior: Self) -> Handle:
        """Store the changed definition. If libvirt does not keep the change, the old one is put back."""
        # The secure form has the passwords of its displays, which would be lost otherwise.
        root = xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE | libvirt.VIR_DOMAIN_XML_SECURE)
        if handle.isActive():
            overlays.follow_running(host, root, xml_of(handle))
        before = text_of(root)
        handle = self._define(ctx, host, root, prior)
        try:
            domain_xml.verify(ctx, host, xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE), self, prior)
        except sdk.Error:
            host.api.defineXML(before)
            raise
        return handle

    def _bring_up(self, ctx: Context, host: LibvirtHost, handle: Handle) -> None:
        handle.setAutostart(self.autostart)
        if self.running and not handle.isActive():
            # With no lock of our own: two domains that swap GPUs each wait for the other's.
            compute_planning.take_over(ctx, host, self)
            with host.lock_of(self.id):
                handle.create()

    def read(self, ctx: Context) -> Self | sdk.Gone:
        with migration.located(ctx, self) as host:
            if (handle := find(host.api.lookupByUUIDString, self.id)) is None:
                return sdk.Gone()
            learn_host(host, self)
            domain_xml.read(ctx, host, xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE), self)
            self.running, self.autostart = bool(handle.isActive()), bool(handle.autostart())
            self.persistent, self.restart_required = bool(handle.isPersistent()), _runs_on_old_hardware(handle, self)
            interfaces.read_addresses(handle, self)
        return self

    def delete(self, ctx: Context) -> None:
        with on_its_host(ctx, self) as host, host.lock_of(self.id):
            if (handle := find(host.api.lookupByUUIDString, self.id)) is None:
                reservations.write(ctx, host, None, self)
                return
            self._refuse_rollback(ctx, host)
            power.stop(ctx, handle, self.shutdown_timeout if _leaves_a_disk(ctx, host, handle) else 0)
            flags = libvirt.VIR_DOMAIN_UNDEFINE_MANAGED_SAVE | libvirt.VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA
            if not host.is_simulated:
                flags |= libvirt.VIR_DOMAIN_UNDEFINE_NVRAM | libvirt.VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA
            find(handle.undefineFlags, flags)  # One that had no definition went when it stopped.
            reservations.write(ctx, host, None, self)

    def _refuse_rollback(self, ctx: Context, host: LibvirtHost) -> None:
        """Fail before a replacement deletes a VM whose disks have had a snapshot taken since the plan."""
        change = change_of(self.id, ctx.changes)
        if not self.disk or change is None or change.action != "replace":
            return
        if objection := overlays.objection_to_disks(
            host, VolumeUsage.of(host), change, catalog.deleted_paths(ctx.changes)
        ):
            raise objection

    def generate_config(self, ctx: Context) -> None:
        compute_planning.generate_config(self)
        device_planning.generate_config(self)

    def import_id(self, ctx: Context, id: str) -> None:
        with connected(ctx) as host:
            self.id, self.host = uuid_of(id, host.api.lookupByName), host.identity
        self.origin = "import"


def _runs_on_old_hardware(handle: Handle, domain: Domain) -> bool:
    if not handle.isActive():
        return False
    live, defined = xml_of(handle), xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE)
    return domain_xml.hardware_summary(live, domain) != domain_xml.hardware_summary(defined, domain)


def _leaves_a_disk(ctx: Context, host: LibvirtHost, handle: Handle) -> bool:
    """Whether one of the VM's disks outlives it. Only then does a clean shutdown matter."""
    paths = catalog.deleted_paths(ctx.changes)
    disks = xml_of(handle).iterfind("devices/disk[@device='disk']")
    return any(path_of(host, node.find("source")) not in paths for node in disks)
