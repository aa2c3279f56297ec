"""One VM on the server: finding it, making sure that it is ours, its power and its end."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import quote

from madang import sdk
from madang._providers.proxmox.api import ApiError, Refused
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.properties import Properties, decode, encode, parse

_ID: Final = re.compile(r"(?:([^/]+)/(?:qemu|lxc)/)?(\d+)")
RESTART_PATIENCE = 15
_NO_SUCH_VM: Final = re.compile(r"\.conf' does not exist")


def split_id(id_: str) -> tuple[str, int]:
    """The node and the vmid in an id. The node is empty for a bare vmid."""
    if not (found := _ID.fullmatch(id_.strip())):
        raise sdk.Error("Invalid id", f'"{id_}" is neither NODE/qemu/VMID, as in pve/qemu/811, nor a vmid.')
    return found[1] or "", int(found[2])


def node_path(node: str) -> str:
    return f"/nodes/{quote(node, safe='')}"


class Guest:
    """A VM on the server, with its settings as last loaded."""

    kind = "qemu"

    def __init__(self, cluster: Cluster, node: str, vmid: int) -> None:
        self.cluster, self.node, self.vmid = cluster, node, vmid
        self.config: Properties = {}  # with the changes that wait for a restart

    @property
    def id(self) -> str:
        return f"{self.node}/{self.kind}/{self.vmid}"

    @property
    def path(self) -> str:
        return f"{node_path(self.node)}/{self.kind}/{self.vmid}"

    @property
    def uuid(self) -> str:
        return parse(self.config.get("smbios1", "")).get("uuid", "").lower()

    @property
    def is_being_made(self) -> bool:
        return self.config.get("lock") in ("clone", "create")

    def flag(self, key: str) -> bool:
        return bool(decode(self.config.get(key), False))

    def load(self) -> "Guest":
        self.config = {key: encode(value) for key, value in self.cluster.get(f"{self.path}/config").items()}
        return self

    def configure(self, changes: dict[str, str | None]) -> None:
        """Change settings; None removes one.

        The digest makes it fail if someone else has changed the VM since `load`.
        """
        if changes:
            removed = ",".join(key for key, value in changes.items() if value is None)
            guard = {"delete": removed or None, "digest": self.config.get("digest")}
            self.cluster.run("POST", f"{self.path}/config", {**changes, **guard})
            self.load()

    def pending(self) -> set[str]:
        """The settings whose change waits for a restart."""
        entries = self.cluster.get(f"{self.path}/pending")
        return {entry["key"] for entry in entries if "pending" in entry or entry.get("delete")}

    def _status(self) -> dict[str, Any]:
        return dict(self.cluster.get(f"{self.path}/status/current"))

    def is_running(self) -> bool:
        return bool(self._status()["status"] != "stopped")

    def is_under_ha(self) -> bool:
        return _is_under_ha(self._status())

    def power(self, action: str, **parameters: object) -> None:
        self.cluster.run("POST", f"{self.path}/status/{action}", parameters)
        # Under HA, the task only files a request.
        for _ in self.cluster.polls(self.cluster.timeout):
            status = self._status()
            if not _is_under_ha(status) or (status["status"] == "stopped") == (action in ("stop", "shutdown")):
                return
        raise sdk.Error("Proxmox task timed out", f"HA did not {action} VM {self.vmid} in time.")

    def move_disk(self, move: dict[str, object]) -> None:
        self.cluster.ctx.progress(f"Moving {move['disk']} to {move['storage']}")
        self.cluster.run("POST", f"{self.path}/move_disk", move)
        self.load()

    def migrate(self, node: str, storages: dict[str, str]) -> None:
        """`storages` maps local storages that the other node lacks to those that it has."""
        online = 1 if self.is_running() else None
        pairs = ",".join(f"{old}:{new}" for old, new in storages.items()) or None
        self.cluster.ctx.progress(f"Migrating from {self.node} to {node}")
        parameters: dict[str, object] = {"online": online, "with-local-disks": online, "targetstorage": pairs}
        self.cluster.run("POST", f"{self.path}/migrate", {"target": node, **parameters})
        for _ in self.cluster.polls(self.cluster.timeout):
            if self.cluster.listed().get(self.vmid, {}).get("node") == node:
                break
        self.node = node
        self.load()

    def await_restart(self) -> None:
        """Wait until a rebooted VM runs.

        The reboot's task only stops it, and a token may not see the one that starts it.
        """
        for _ in self.cluster.polls(min(self.cluster.timeout, RESTART_PATIENCE)):
            if (status := self._status())["status"] != "stopped":
                break
        # A QEMU that does not answer yet may still fail. Our own start waits for the other, or tells why it failed.
        if "running-qemu" not in status:
            try:
                self.power("start")
            except Refused as problem:
                if "already running" not in problem.reason:
                    raise

    def destroy(self) -> None:
        check_deletable(self.cluster, self.vmid, self.flag("protection"))
        if was_running := self.is_running():
            self.power("stop")
        try:
            self._delete()
        except Refused:
            if was_running:
                with suppress(ApiError):
                    self.power("start")
            raise

    def _delete(self) -> None:
        try:
            self.cluster.run("DELETE", self.path)
        except Refused as problem:
            if "HA resources" not in problem.reason:
                raise
            # Only HA demands the purge, which also takes the vmid, and so a replacement, out of its backup jobs.
            self.cluster.run("DELETE", self.path, {"purge": 1})


def check_deletable(cluster: Cluster, vmid: int, is_protected: bool) -> None:
    """Fail if the VM is protected or replicated.

    The server would refuse too, but only after the VM had been stopped.
    """
    if is_protected:
        raise sdk.Error("VM is protected", f"To delete VM {vmid}, first apply protection = false.")
    if jobs := cluster.replication_jobs(vmid):
        detail = (
            f"To delete VM {vmid}, first remove {', '.join(jobs)} under Datacenter > Replication, "
            "and wait until it is gone. That also removes the copies on other nodes."
        )
        raise sdk.Error("VM has a replication job", detail)


def _is_under_ha(status: dict[str, Any]) -> bool:
    return bool((status.get("ha") or {}).get("managed"))


def find(cluster: Cluster, id_: str, sort: type[Guest] = Guest) -> Guest | None:
    """Find a VM by id, wherever it has migrated to. None only if the server has said that there is no such VM."""
    node, vmid = split_id(id_)
    if not node and not (node := cluster.listed().get(vmid, {}).get("node", "")):
        return None
    try:
        return sort(cluster, node, vmid).load()
    except ApiError as problem:
        entry = cluster.listed().get(vmid)
        if entry and entry.get("type", "qemu") != sort.kind:
            return None
        if entry and entry["node"] != node:
            return sort(cluster, entry["node"], vmid).load()
        if not isinstance(problem, Refused):
            raise
        is_missing = bool(_NO_SUCH_VM.search(problem.reason))
        # A token whose rights come from a pool loses them with the VM, and then gets 403.
        if is_missing or problem.status == 403:
            is_free = cluster.is_free(vmid)
            if is_free or (is_free is None and is_missing and not entry):
                return None
        raise


@dataclass(frozen=True, slots=True)
class VmIdentity:
    """What tells our VM from a later one with its vmid. Every new VM gets an SMBIOS UUID of its own."""

    id: str
    name: str
    uuid: str
    confirmed: bool  # False if another provider wrote the state, or its creation was not seen to end
    cluster_fingerprint: str | None
    next_uuid: str = ""  # one that an apply was about to give it

    def find(self, cluster: Cluster) -> Guest | None:
        """Find our VM. None if it is gone, or if another has its vmid. Raises sdk.Error if that cannot be told."""
        guest = find(cluster, self.id)
        if guest and guest.uuid and guest.uuid in (self.uuid, self.next_uuid):
            return guest
        if self.cluster_fingerprint and cluster.fingerprint() not in (None, self.cluster_fingerprint):
            detail = (
                f"{self.id} was made on a cluster with another certificate authority, and is not on this one. Check "
                "pm_api_url. If that cluster is gone or was reinstalled, take the VM out of the state with `state rm`."
            )
            raise sdk.Error("VM is on another cluster", detail)
        if guest is None or (self.confirmed and not self.uuid):
            return guest
        name = guest.config.get("name", "")
        if not self.confirmed and (name == self.name or guest.is_being_made):
            return guest
        if self.confirmed and name != self.name:
            detail = (
                f'VM {guest.vmid} is now "{name}", with another UUID. It is left alone, and ours counts as deleted.'
            )
            cluster.ctx.warn("Another VM has this vmid", detail)
            return None
        raise sdk.Error(
            "Cannot tell whether this is the same VM",
            f'VM {guest.vmid} is "{name}" with the SMBIOS UUID "{guest.uuid}", and the state has "{self.name}" with '
            f'"{self.uuid}". Take it out of the state with `state rm`. If it is yours, then import {guest.id}.',
        )
