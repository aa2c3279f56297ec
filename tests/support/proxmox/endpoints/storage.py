"""Storages, and the files on them."""

import hashlib

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import NODE, Task, endpoint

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
        | {"content": "images,import,iso" if kind in ("dir", "nfs") else "images,rootdir"}
        for name, kind in cluster.storages.items()
        if name not in cluster.hidden_storages and cluster.may("Datastore.Audit|Datastore.AllocateSpace")
    ]


@endpoint(
    f"GET {STORAGE}/content",
    "content=<pve-storage-content> vmid=int:100..999999999&<pve-vmid>",
    needs="Datastore.Audit|Datastore.AllocateSpace",
    source="pve-storage, API2/Storage/Content.pm: index",
)
def files(cluster, *, node, storage, content):
    cluster.check_storage(node, storage)
    return [
        {"volid": it, "content": content} for it in sorted(cluster.volumes) if it.startswith(f"{storage}:{content}/")
    ]


@endpoint(
    f"POST {STORAGE}/download-url",
    """
    url!=~https?://.* filename!=text:..255 content!=iso|vztmpl|import&<pve-storage-content> compression=text
    checksum>checksum-algorithm=text checksum-algorithm>checksum=md5|sha1|sha224|sha256|sha384|sha512
    verify-certificates=bool
    """,
    needs="Datastore.AllocateTemplate Sys.AccessNetwork|Sys.Audit+Sys.Modify",
    source="pve-storage, API2/Storage/Status.pm: download_url",
)
def download(cluster, *, node, storage, content, filename, url, checksum=None, checksum_algorithm=None):
    if content != "import" or cluster.storages.get(storage) != "dir" or not filename.endswith(("qcow2", "raw", "vmdk")):
        raise Failure(f"storage '{storage}' is not configured for content-type '{content}'")

    def work():
        if url not in cluster.images:
            raise Failure("download failed: exit code 8", log=[f"downloading {url}", "404 Not Found"])
        if checksum and hashlib.new(checksum_algorithm, cluster.images[url]).hexdigest() != checksum:
            raise Failure("checksum mismatch")
        cluster.volumes.add(f"{storage}:import/{filename}")

    return Task(node, "download", filename, work)


@endpoint(
    f"DELETE {STORAGE}/content/{{volume}}",
    "storage=<pve-storage-id> delay=int:1..30",
    needs="Datastore.Allocate",
    source="pve-storage, API2/Storage/Content.pm: delete",
)
def delete_volume(cluster, *, node, storage, volume):
    return Task(node, "imgdel", storage, lambda: cluster.volumes.remove(volume))
