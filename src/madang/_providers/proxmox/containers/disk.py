"""The resource proxmox_lxc_disk: one mount point of a container that has no block for it."""

from typing import Self

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import Timeouts
from madang._providers.proxmox.blocks import blocks
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.applying import change_mounts
from madang._providers.proxmox.containers.guest import Container
from madang._providers.proxmox.containers.mounts import Mount, check_growth, mount_changes
from madang._providers.proxmox.containers.validation import required_form, volume_conflict
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.guest import Guest, find, split_id
from madang._providers.proxmox.timeouts import timed_cluster


class MountOptions(sdk.Object):
    noatime: bool = False
    nodev: bool = False
    noexec: bool = False
    nosuid: bool = False


class LxcDisk(Mount, sdk.Resource):
    """A mount point of a container. Deleting it only detaches the volume, and it never restarts the container."""

    id: str = sdk.computed(description="The volume.")
    container: str = sdk.field(replace=True, same=lambda old, new: split_id(old)[1] == split_id(new)[1])
    slot: int
    mp: str
    backup: bool = False
    mountoptions: list[MountOptions] = blocks()
    timeouts: Timeouts | None = sdk.field(default=None, block=True)

    @property
    def flags(self) -> str:
        return ";".join(name for block in self.mountoptions for name, is_on in vars(block).items() if is_on)

    @flags.setter
    def flags(self, text: str) -> None:
        found = {name: name in text.split(";") for name in vars(MountOptions())}
        self.mountoptions = [MountOptions(**found)] if self.mountoptions or any(found.values()) else []

    @property
    def _key(self) -> str:
        return f"mp{self.slot}"

    def validate(self, ctx: Context) -> None:
        for name in ("slot", "mp", "storage", "size", "volume"):
            if sdk.known(value := getattr(self, name)) and (form := required_form(name, value)):
                ctx.error("Invalid argument", f"{name} must be {form}.", at=name)

    def plan(self, ctx: Context, prior: Self | None) -> None:
        if detail := volume_conflict(ctx.config):
            raise sdk.Error("Invalid argument", detail, at="volume")
        if prior is None:
            return
        if ctx.changed("storage", "volume"):
            self.id = sdk.UNKNOWN
            self.volume = sdk.UNKNOWN if ctx.config.volume is None else ctx.config.volume
        if sdk.known(self.slot) and self.slot != prior.slot:
            raise sdk.Error("Cannot change the slot", "Detach the volume, and name it in a new disk.", at="slot")
        if sdk.known(self.size) and not prior.is_path:
            check_growth(prior._key, prior.size, self.size)

    def create(self, ctx: Context) -> None:
        self._change(ctx, None)

    def update(self, ctx: Context, prior: Self) -> None:
        self._change(ctx, prior)

    def _change(self, ctx: Context, prior: Self | None) -> None:
        cluster = timed_cluster(ctx, self.timeouts, "update" if prior else "create")
        with cluster.api.turn_of(split_id(self.container)[1]):
            if (guest := prior._find(cluster) if prior else find(cluster, self.container, Container)) is None:
                raise sdk.Error("Container not found", f"{self.container} is gone, or lacks the volume. Plan again.")
            if prior is None and self._key in guest.config:
                raise sdk.Error("Slot is in use", f"Choose another, or import {guest.id}/{self._key}.", at="slot")
            wanted, before = {self._key: self}, {self._key: prior} if prior else {}
            if mount_changes(wanted, before, guest.config).needs_stop and guest.is_running():
                raise sdk.Error("Container must be stopped", "Only then can a volume be moved or exchanged.")
            self._warn_if_pending(guest, change_mounts(guest, wanted, before))
        self.id = AttachedDrive.at(guest.config, self._key).volume  # type: ignore[union-attr]
        self.volume = self.id if self.volume is None else self.volume
        self.replicate = self.replicate is not False

    def _warn_if_pending(self, guest: Guest, changed: set[str]) -> None:
        if changed & guest.pending():
            guest.cluster.ctx.warn("Reboot required", f"Container {guest.vmid} takes the change at its next start.")

    def _find(self, cluster: Cluster) -> Guest | None:
        """The container, if it still has this volume in the slot."""
        guest = find(cluster, self.container, Container)
        found = guest and AttachedDrive.at(guest.config, self._key)
        return guest if found and self.id in (None, found.volume) else None

    def read(self, ctx: Context) -> Self | sdk.Gone:
        guest = self._find(timed_cluster(ctx, self.timeouts, "read"))
        if not guest or not (found := AttachedDrive.at(guest.config, self._key)):
            return sdk.Gone()
        if self.id is None:
            self.storage, self.size = found.storage, found.properties.get("size", "")
        self.read_from(found)
        self.id = found.volume
        return self

    def delete(self, ctx: Context) -> None:
        cluster = timed_cluster(ctx, self.timeouts, "delete")
        with cluster.api.turn_of(split_id(self.container)[1]):
            if guest := self._find(cluster):
                guest.configure({self._key: None})
                self._warn_if_pending(guest, {self._key})

    def import_id(self, ctx: Context, id: str) -> None:
        self.container, _, slot = id.rpartition("/mp")
        if not slot.isdecimal() or not self.container:
            raise sdk.Error("Invalid id", f'"{id}" is not like pve/lxc/101/mp0.')
        self.slot = int(slot)

    def generate_config(self, ctx: Context) -> None:
        vars(self)["volume"] = None
