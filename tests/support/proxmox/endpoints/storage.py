"""Storages."""

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import NODE, endpoint

STORAGE = f"{NODE}/storage/{{storage}}"


@endpoint(
    f"GET {NODE}/storage",
    "storage=<pve-storage-id> content=<pve-storage-content-list> enabled,format=bool target=<pve-node>",
    source="pve-storage, API2/Storage/Status.pm: index",
)
def storages(cluster, *, node):
    if node not in cluster.nodes:
        raise Failure(f"hostname lookup '{node}' failed")
    return [
        {"storage": name, "type": kind, "shared": int(cluster.is_shared(name))}
        | dict.fromkeys(("enabled", "active"), int(cluster.has_storage(node, name)))
        | {"content": "images,rootdir" + (",backup,import,iso,vztmpl" if kind in ("dir", "nfs") else "")}
        for name, kind in cluster.storages.items()
        if name not in cluster.hidden_storages and cluster.may("Datastore.Audit|Datastore.AllocateSpace")
    ]
