"""The resource proxmox_lxc."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.applying import shut_down
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers import applying, creation, planning, refreshing, validation
from madang._providers.proxmox.containers.arguments import LxcArguments
from madang._providers.proxmox.containers.checks import objections
from madang._providers.proxmox.containers.guest import Container, find_own, mac_addresses
from madang._providers.proxmox.containers.mounts import mount_changes
from madang._providers.proxmox.guest import Guest, check_deletable, find, split_id
from madang._providers.proxmox.high_availability import HaResource
from madang._providers.proxmox.timeouts import timed_cluster


class Lxc(LxcArguments, sdk.Resource):
    """A container that is made from an OS template, or cloned."""

    def validate(self, ctx: Context) -> None:
        validation.validate(self, ctx)

    def plan(self, ctx: Context, prior: Self | None) -> None:
        planning.plan(self, ctx, prior)

    def create(self, ctx: Context) -> None:
        def record(guest: Guest) -> None:
            ctx.record(replace(self._as_found(guest), vmid=guest.vmid, protection=False))

        cluster = self._cluster(ctx, "create")
        self.cluster_fingerprint, self.reboot_required = cluster.fingerprint(), False
        cluster.await_release(self.vmid)
        record(guest := (creation.clone if self.clone else creation.unpack)(self, cluster, record))
        if guest.node != self.target_node:
            applying.migrate(self, guest)
        applying.configure(replace(self, protection=False), None, guest)
        record(guest)
        if self.template:
            cluster.run("POST", f"{guest.path}/template")
        if self.start:
            guest.power("start")
        if self.hastate:
            HaResource(cluster, guest.vmid, "ct").set(self.hastate, self.hagroup, "")
        guest.load().configure({"protection": "1"} if self.protection else {})
        refreshing.fill_in(self, guest, guest.is_running())

    def _as_found(self, guest: Guest) -> Self:
        """A copy by which a later run knows the container as it is now."""
        hostname, addresses = guest.config.get("hostname", self.hostname), mac_addresses(guest.config)
        return replace(deepcopy(self), id=guest.id, current_node=guest.node, hostname=hostname, mac_addresses=addresses)

    def read(self, ctx: Context) -> Self | sdk.Gone:
        cluster = self._cluster(ctx, "read")
        if (guest := find_own(cluster, self)) is None:
            return sdk.Gone()
        running = guest.is_running()
        self.pool = cluster.pool_of(guest.vmid, self.pool)
        if self.hastate:
            self.hastate, self.hagroup = HaResource(cluster, guest.vmid, "ct").read(self.hagroup)
        refreshing.refresh(self, guest, running)
        self.cluster_fingerprint = cluster.fingerprint() or self.cluster_fingerprint
        self.reboot_required = bool(self.reboot_required and running and guest.pending())
        return self

    def update(self, ctx: Context, prior: Self) -> None:
        cluster = self._cluster(ctx, "update")
        with cluster.api.turn_of(split_id(prior.id)[1]):
            if (guest := find_own(cluster, prior)) is None:
                raise sdk.Error(
                    "Container is gone", f"{prior.id} has been deleted since the plan was made. Plan again."
                )
            resource = HaResource(cluster, guest.vmid, "ct")
            if prior.hastate and not self.hastate:
                resource.remove(prior.hagroup)
            # Unless the plan changes that, it stays running or stopped as it is found.
            should_run = not self.template and (guest.is_running() if self.start == prior.start else self.start)
            try:
                changed = self._change(prior, guest, should_run)
            finally:
                # After a failure, the next refresh then looks for changes that wait for their reboot.
                ctx.record(replace(prior._as_found(guest), reboot_required=self.reboot_required is not False))
            self._set_power(ctx, prior, guest, changed, should_run)
            if self.template and not prior.template:
                cluster.run("POST", f"{guest.path}/template")
        if self.hastate and (self.hastate, self.hagroup) != (prior.hastate, prior.hagroup):
            resource.set(self.hastate, self.hagroup, prior.hagroup)
        refreshing.fill_in(self, guest.load(), guest.is_running())

    def _change(self, prior: Self, guest: Guest, should_run: bool) -> set[str]:
        """Give the container its node, pool and settings, and return the keys of the settings that changed."""
        migrates = self.current_node is None and guest.node != self.target_node
        needs_stop = mount_changes(self.mounts(), applying.managed_mounts(self, prior), guest.config).needs_stop
        if guest.is_running():
            if (needs_stop or migrates) and should_run and not self.automatic_reboot:
                raise applying.must_be_stopped()
            if needs_stop or not should_run:
                shut_down(guest)
        if migrates:
            applying.migrate(self, guest)
        if self.pool != prior.pool:
            guest.cluster.change_pool(guest.vmid, prior.pool, self.pool)
        return applying.configure(self, prior, guest)

    def _set_power(self, ctx: Context, prior: Self, guest: Guest, changed: set[str], should_run: bool) -> None:
        is_planned, is_running = self.reboot_required is None, guest.is_running()
        # What someone else left pending is no reason to reboot.
        is_due = is_planned and is_running and bool(prior.reboot_required or changed & guest.pending())
        if should_run and not is_running:
            guest.power("start")
        elif is_due and self.automatic_reboot:
            ctx.progress("Rebooting")
            guest.power("reboot")
        elif is_due:
            ctx.warn("Reboot required", f"Container {guest.vmid} takes the change when you reboot it through Proxmox.")
        if is_planned:
            self.reboot_required = is_due and not self.automatic_reboot

    def delete(self, ctx: Context) -> None:
        cluster = self._cluster(ctx, "delete")
        with cluster.api.turn_of(split_id(self.id)[1]):
            if guest := find_own(cluster, self):
                self._check_successor(ctx, cluster)
                check_deletable(cluster, guest.vmid, guest.flag("protection"))
                if self.hastate:
                    HaResource(cluster, guest.vmid, "ct").remove(self.hagroup)
                guest.destroy()

    def _check_successor(self, ctx: Context, cluster: Cluster) -> None:
        """Check again that the replacement can be made: the cluster and the token may have changed since the plan."""
        for change in ctx.changes:
            if change.address == ctx.address and change.action == "replace" and isinstance(change.after, LxcArguments):
                for objection in objections(change.after, None, cluster, ctx.changes):
                    raise objection

    def import_id(self, ctx: Context, id: str) -> None:
        self.imported = True
        if (guest := find(cluster := Cluster(ctx), id, Container)) is None:
            if not cluster.is_free(split_id(id)[1]):
                raise sdk.Error("Container not found", f"The token sees no container {id}.")
            self.id = id  # `read` then says that there is none, as `if_exists` needs.
            return
        self.id, self.target_node, self.start = guest.id, guest.node, guest.is_running()
        refreshing.add_imported_blocks(self, guest)

    def generate_config(self, ctx: Context) -> None:
        refreshing.drop_repetition(self)

    @classmethod
    def upgrade(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        return refreshing.upgrade_stored_container(stored)

    def _cluster(self, ctx: Context, action: str) -> Cluster:
        return timed_cluster(ctx, self.timeouts, action)
