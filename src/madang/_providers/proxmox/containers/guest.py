"""One container on the server, and making sure that it is ours."""

import re
from collections.abc import Mapping

from madang import sdk
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.arguments import LxcArguments
from madang._providers.proxmox.guest import Guest, find
from madang._providers.proxmox.properties import Properties, parse


class Container(Guest):
    """A guest whose requests are those of /lxc."""

    kind = "lxc"

    def configure(self, changes: Mapping[str, str | None]) -> None:
        if changes:
            removed = ",".join(key for key, value in changes.items() if value is None) or None
            guard = {"delete": removed, "digest": self.config.get("digest")}
            self.cluster.run("PUT", f"{self.path}/config", {**changes, **guard})
            self.load()

    def move_disk(self, move: dict[str, object]) -> None:
        self.cluster.ctx.progress(f"Moving {move['volume']} to {move['storage']}")
        self.cluster.run("POST", f"{self.path}/move_volume", move)
        self.load()

    def migrate(self, node: str, storages: dict[str, str]) -> None:
        """The server stops a running container, and starts it on the other node."""
        pairs = ",".join(f"{old}:{new}" for old, new in storages.items()) or None
        self.cluster.ctx.progress(f"Migrating from {self.node} to {node}")
        parameters = {"target": node, "restart": 1 if self.is_running() else None, "target-storage": pairs}
        self.cluster.run("POST", f"{self.path}/migrate", dict(parameters))
        # Under HA, the task only files a request.
        for _ in self.cluster.polls(self.cluster.timeout):
            if self.cluster.listed().get(self.vmid, {}).get("node") == node:
                break
        self.node = node
        self.load()


def numbered(config: Properties, prefix: str) -> dict[int, str]:
    """The settings PREFIX0, PREFIX1 and so on, in order."""
    found = (re.fullmatch(rf"{prefix}(\d+)", key) for key in config)
    return dict(sorted((int(it[1]), config[it[0]]) for it in found if it))


def mac_addresses(config: Properties) -> list[str]:
    return sorted(filter(None, (parse(text).get("hwaddr", "").upper() for text in numbered(config, "net").values())))


def find_own(cluster: Cluster, stored: LxcArguments) -> Guest | None:
    """Find our container. None if it is gone, or if another has its vmid. Raises sdk.Error if that cannot be told.

    A container has no UUID, so it is known by its cards' addresses, and without those by its host name.
    """
    guest = find(cluster, stored.id, Container)
    ours, theirs = set(stored.mac_addresses or ()), set(mac_addresses(guest.config) if guest else ())
    if ours & theirs:
        return guest
    if stored.cluster_fingerprint and cluster.fingerprint() not in (None, stored.cluster_fingerprint):
        detail = (
            f"{stored.id} was made on a cluster with another certificate authority. Check pm_api_url. "
            "If that cluster is gone or was reinstalled, take the container out of the state with `state rm`."
        )
        raise sdk.Error("Container is on another cluster", detail)
    if guest is None:
        return None
    name = guest.config.get("hostname", "")
    is_named_so = name == stored.hostname or not stored.hostname
    if not (ours and theirs) and (is_named_so or (guest.is_being_made and not ours)):
        return guest
    if ours and theirs and not is_named_so:
        detail = (
            f'{guest.vmid} is now "{name}", with other network cards. It is left alone, and ours counts as deleted.'
        )
        cluster.ctx.warn("Another container has this vmid", detail)
        return None
    raise sdk.Error(
        "Cannot tell whether this is the same container",
        f'{guest.vmid} is "{name}" with the MAC addresses {sorted(theirs)}, and the state has "{stored.hostname}" with '
        f"{sorted(ours)}. Take it out of the state with `state rm`. If it is yours, then import {guest.id}.",
    )
