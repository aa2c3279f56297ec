"""The resource proxmox_vm_qemu."""

from dataclasses import replace
from typing import Any, Self

from madang import sdk
from madang._providers.proxmox import applying, handover, planning, refreshing, validation
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.blank import make_blank
from madang._providers.proxmox.cloning import clone
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.creation_checks import CreationChecks
from madang._providers.proxmox.files.sources import check_image_sizes
from madang._providers.proxmox.guest import Guest, check_deletable, find, split_id
from madang._providers.proxmox.high_availability import HaResource
from madang._providers.proxmox.ip_addresses import set_addresses
from madang._providers.proxmox.migration import migrate
from madang._providers.proxmox.stored import upgrade_stored_vm
from madang._providers.proxmox.timeouts import timed_cluster


class VmQemu(VmArguments, sdk.Resource):
    """A VM that is cloned from a template, or made with blank disks."""

    def validate(self, ctx: Context) -> None:
        validation.validate(self, ctx)

    def plan(self, ctx: Context, prior: Self | None) -> None:
        planning.plan(self, ctx, prior)

    def create(self, ctx: Context) -> None:
        def record(guest: Guest) -> None:
            self.id, self.current_node = guest.id, guest.node
            self.smbios_uuid, self.identity_confirmed = guest.uuid, bool(guest.config)
            name = self.name or guest.config.get("name", "")
            ctx.record(replace(self, vmid=guest.vmid, name=name, protection=False))

        cluster = self._cluster(ctx, "create")
        self.cluster_fingerprint = cluster.fingerprint()
        check_image_sizes(self, None, cluster, (), self.nodes()[0])
        guest = (clone if self.clone or self.clone_id else make_blank)(self, cluster, record)
        record(guest.load())
        if guest.node not in self.nodes():
            migrate(self, None, guest, self.node_for(guest.vmid))
            record(guest)
        applying.configure(replace(self, protection=False), None, guest)
        record(guest)
        if running := self.vm_state != "stopped":
            handover.start(self, guest)
        if self.hastate:
            HaResource(cluster, guest.vmid).set(self.hastate, self.hagroup, "")
        # Last, so that a VM that fails half-way can be replaced.
        if self.protection:
            guest.load().configure({"protection": "1"})
        self.reboot_required = False
        self._finish(ctx, guest, running)

    def read(self, ctx: Context) -> Self | sdk.Gone:
        cluster = self._cluster(ctx, "read")
        if (guest := self.identity().find(cluster)) is None:
            return sdk.Gone()
        running = guest.is_running()
        refreshing.refresh(self, guest, running)
        self.cluster_fingerprint = cluster.fingerprint() or self.cluster_fingerprint
        self.pool = cluster.pool_of(guest.vmid, self.pool)
        if self.hastate:
            vars(self)["hastate"], self.hagroup = HaResource(cluster, guest.vmid).read(self.hagroup)
        self.reboot_required = bool(self.reboot_required and running and guest.pending())
        set_addresses(self, guest, running)
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        cluster = self._cluster(ctx, "update")
        with cluster.api.turn_of(split_id(prior.id)[1]):
            if (guest := prior.identity().find(cluster)) is None:
                raise sdk.Error("VM is gone", f"{prior.id} has been deleted since the plan was made. Plan again.")
            resource = HaResource(cluster, guest.vmid)
            if prior.hastate and not self.hastate:
                resource.remove(prior.hagroup)
            # Unless the plan changes that, the VM stays running or stopped as it is found.
            running = guest.is_running() if self.vm_state == prior.vm_state else self.vm_state != "stopped"
            needs_start = self._set_power(ctx, prior, guest, self._change(ctx, prior, guest), running)
        if needs_start:
            handover.start(self, guest)
        if self.hastate and (self.hastate, self.hagroup) != (prior.hastate, prior.hagroup):
            resource.set(self.hastate, self.hagroup, prior.hagroup)
        self._finish(ctx, guest, running)
        if self.reboot_required and not prior.reboot_required and ctx.config.automatic_reboot_severity == "error":
            ctx.record(self)
            raise sdk.Error("Reboot required", 'The change is made, and automatic_reboot_severity is "error".')

    def _change(self, ctx: Context, prior: Self, guest: Guest) -> set[str]:
        """Give the VM its node, pool and settings, and return the keys of the settings that changed."""
        check_image_sizes(self, prior, guest.cluster, (), guest.node)
        if self.reboot_required is None:
            # After a failure, the next refresh then looks for changes that were made but wait for their reboot, and
            # knows the VM by either UUID.
            ctx.record(replace(prior, reboot_required=True, smbios=self.smbios or prior.smbios))
        if self.id is None and guest.node not in self.nodes():
            migrate(self, prior, guest, self.nodes()[0])
        if self.pool != prior.pool:
            guest.cluster.change_pool(guest.vmid, prior.pool, self.pool)
        return applying.configure(self, prior, guest)

    def _set_power(self, ctx: Context, prior: Self, guest: Guest, changed: set[str], should_run: bool) -> bool:
        """Stop or reboot the VM, and return whether it has yet to be started."""
        is_running, is_waiting = guest.is_running(), False
        if is_running and not should_run:
            applying.shut_down(guest)
        elif is_running and self.reboot_required is None and applying.needs_reboot(guest, prior, changed):
            if not self.automatic_reboot:
                is_waiting = True
                detail = f"VM {guest.vmid} takes the change when you reboot it through Proxmox, not from inside."
                ctx.warn("Reboot required", detail)
            elif handover.givers_to(self, guest):
                applying.shut_down(guest)
                is_running = False
            else:
                applying.reboot(guest)
        if self.reboot_required is None:
            self.reboot_required = is_waiting
        return should_run and not is_running

    def _finish(self, ctx: Context, guest: Guest, running: bool) -> None:
        if self.ssh_host is None:
            set_addresses(self, guest, running, wait=ctx.config.agent_timeout or self.agent_timeout)
        refreshing.fill_in(self, guest, running)

    def delete(self, ctx: Context) -> None:
        cluster = self._cluster(ctx, "delete")
        with cluster.api.turn_of(split_id(self.id)[1]):
            if guest := self.identity().find(cluster):
                self._check_successor(ctx, cluster)
                check_deletable(cluster, guest.vmid, guest.flag("protection"))
                if self.hastate:
                    HaResource(cluster, guest.vmid).remove(self.hagroup)
                guest.destroy()

    def _check_successor(self, ctx: Context, cluster: Cluster) -> None:
        """Check again that the replacement can be made: the cluster and the token may have changed since the plan."""
        for change in ctx.changes:
            if change.address == ctx.address and change.action == "replace" and isinstance(change.after, VmArguments):
                for objection in CreationChecks(cluster, ctx.changes).objections(change.after):
                    raise objection

    def import_id(self, ctx: Context, id: str) -> None:
        if (guest := find(cluster := Cluster(ctx), id)) is None:
            if not cluster.is_free(split_id(id)[1]):
                raise sdk.Error("VM not found", f"The token sees no VM {id}.")
            self.id = id  # `read` then says that there is none, as `if_exists` needs.
            return
        if guest.flag("template"):
            raise sdk.Error("Not a VM", f"{guest.id} is a template.")
        self.id = guest.id
        refreshing.add_imported_blocks(self, guest)

    def generate_config(self, ctx: Context) -> None:
        refreshing.drop_repetition(self)

    @classmethod
    def upgrade(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return upgrade_stored_vm(stored)

    def _cluster(self, ctx: Context, action: str) -> Cluster:
        return timed_cluster(ctx, self.timeouts, action)
