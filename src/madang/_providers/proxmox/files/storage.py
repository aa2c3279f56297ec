"""A file on a storage: finding it, telling ours from another of its name, and who uses it."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO, Final, Self
from urllib.parse import quote

from madang import sdk
from madang._providers.proxmox.api import Context, Refused
from madang._providers.proxmox.arguments import Timeouts
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.guest import Guest, node_path
from madang._providers.proxmox.properties import parse
from madang._providers.proxmox.timeouts import timed_cluster

_IMPORT_ID: Final = re.compile(r"([^/:]+)/([\w.-]+):(iso|import|vztmpl)/([^/]+)")


def files_in(cluster: Cluster, node: str, storage: str, content: str) -> dict[str, dict[str, Any]]:
    """A storage's files of one content type, by volume id."""
    entries = cluster.get(f"{node_path(node)}/storage/{quote(storage, safe='')}/content", content=content)
    return {entry["volid"]: entry for entry in entries}


class StoredFile(sdk.Resource):
    """What the resources for files share. The server keeps no digest, so a file is known by its size and time."""

    id: str = sdk.computed(description="The volume id, as in local:iso/NAME.iso.")
    pve_node: str = sdk.field(replace=True)
    storage: str = sdk.field(replace=True)
    size: str = sdk.computed()
    stamp: str | None = sdk.computed(description="Its bytes and its time on the server.")
    timeouts: Timeouts | None = sdk.field(default=None, block=True)

    def name_parts(self) -> tuple[str, str]:
        """The content type and the file's name."""
        raise NotImplementedError

    def set_name_parts(self, content: str, name: str) -> None:
        raise NotImplementedError

    def send(self, cluster: Cluster) -> None:
        """Put the file on the storage."""
        raise NotImplementedError

    def plan(self, ctx: Context, prior: Self | None) -> None:
        if prior is None and sdk.known(self.storage, *(parts := self.name_parts())):
            self.id = f"{self.storage}:{'/'.join(parts)}"

    def create(self, ctx: Context) -> None:
        cluster = timed_cluster(ctx, self.timeouts, "create")
        # The server would overwrite it in an upload, and take it for its own in a download with the same checksum.
        if self.entry(cluster):
            raise self.taken()
        self.send(cluster)
        self.note_sent(cluster)

    def taken(self) -> sdk.Error:
        advice = f"Choose another name or, to manage that file, import {self.pve_node}/{self.id}."
        return sdk.Error("File already exists", f"{self.id} is on {self.pve_node}, and is never overwritten. {advice}")

    def note_sent(self, cluster: Cluster) -> None:
        cluster.ctx.record(self)
        if (entry := self.entry(cluster)) is None:
            raise sdk.Error("File not found", f"The server took {self.id}, and does not list it.")
        self._note(entry)

    def _note(self, entry: dict[str, Any]) -> None:
        size = int(entry["size"])
        power = min(max(size.bit_length() - 1, 0) // 10, 4)
        self.size, self.stamp = self.size or f"{size / 1024**power:.0f}{'BKMGT'[power]}", _stamp(entry)

    def post(self, cluster: Cluster, action: str, parameters: dict[str, object]) -> None:
        path = f"{node_path(self.pve_node)}/storage/{quote(self.storage, safe='')}/{action}"
        parameters = {"content": self.name_parts()[0], **parameters}
        cluster.run("POST", path, parameters, if_unfinished=lambda: cluster.ctx.record(self))

    def upload(self, cluster: Cluster, data: BinaryIO, sha256: str) -> None:
        """Stream the data to the node, which checks its digest. The server needs the fields in this order."""
        file = (self.name_parts()[1], data, "application/octet-stream")
        self.post(cluster, "upload", {"checksum-algorithm": "sha256", "checksum": sha256, "filename": file})

    def entry(self, cluster: Cluster) -> dict[str, Any] | None:
        """The file of this name, whoever made it."""
        return files_in(cluster, self.pve_node, self.storage, self.name_parts()[0]).get(self.id)

    def own_entry(self, cluster: Cluster) -> dict[str, Any] | None:
        if (entry := self.entry(cluster)) and self.stamp not in (None, _stamp(entry)):
            detail = f"{self.id} has another size or time now. It is left alone, and ours counts as deleted."
            cluster.ctx.warn("Another file has this name", detail)
            return None
        return entry

    def read(self, ctx: Context) -> Self | sdk.Gone:
        if (entry := self.own_entry(timed_cluster(ctx, self.timeouts, "read"))) is None:
            return sdk.Gone()
        self._note(entry)
        return self

    def delete(self, ctx: Context) -> None:
        if self.own_entry(cluster := timed_cluster(ctx, self.timeouts, "delete")):
            for vmid in self.users(cluster):
                raise self.in_use(vmid)
            storage = f"{node_path(self.pve_node)}/storage/{quote(self.storage, safe='')}"
            cluster.run("DELETE", f"{storage}/content/{quote(self.id, safe='')}")

    def is_shared(self, cluster: Cluster) -> bool:
        return bool((cluster.storages(self.pve_node) or {}).get(self.storage, {}).get("shared", True))

    def users(self, cluster: Cluster) -> Iterator[int]:
        """The VMs that have the file in a drive, or will after a restart. Other kinds of file are only ever copied."""
        for vmid, entry in cluster.listed().items() if self.name_parts()[0] == "iso" else ():
            if entry.get("type") == "qemu" and (entry["node"] == self.pve_node or self.is_shared(cluster)):
                try:
                    settings = cluster.get(f"{Guest(cluster, entry['node'], vmid).path}/pending")
                except Refused:
                    if cluster.is_free(vmid):
                        continue
                    raise
                texts = (str(it.get(when, "")) for it in settings for when in ("value", "pending"))
                if any(self.id in parse(text).values() for text in texts):
                    yield vmid

    def in_use(self, vmid: int) -> sdk.Error:
        advice = "Take it out of the drive first. To exchange it, use a new name and create_before_destroy."
        return sdk.Error("File is in use", f"VM {vmid} has {self.id} in a drive, and would not start without. {advice}")

    def import_id(self, ctx: Context, id: str) -> None:
        if not (found := _IMPORT_ID.fullmatch(id)):
            raise sdk.Error("Invalid id", f'"{id}" is not a node and a volume id, as in pve/local:iso/talos.iso.')
        self.pve_node, self.storage, self.id = found[1], found[2], id.partition("/")[2]
        self.set_name_parts(found[3], found[4])
        if self.name_parts() != (found[3], found[4]):
            raise sdk.Error("Invalid id", f"{self.id} is not a file of this resource type.")


def _stamp(entry: dict[str, Any]) -> str:
    return f"{entry['size']}@{entry.get('ctime', 0)}"
