"""A container's settings and volumes, and its migration."""

from tests.support.proxmox import containers
from tests.support.proxmox.container_schema import MOUNTS, SETTINGS, SETTINGS_TABLE, VOLUMES
from tests.support.proxmox.endpoints.container_creation import CT, SOURCE
from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.routing import VMID, Task, endpoint
from tests.support.proxmox.schema import items_of
from tests.support.proxmox.settings import as_size, in_bytes, joined, split


@endpoint(
    f"GET {CT}/config",
    "current=bool snapshot=text:..40&<pve-configid>",
    needs="VM.Audit",
    source="pve-container, API2/LXC/Config.pm: vm_config",
)
def config(cluster, *, node, vmid):
    ct = cluster.vm(node, vmid, "lxc")
    return {key: int(it) if it.isdecimal() else it for key, it in ct.next_config.items()} | {"digest": ct.digest}


@endpoint(f"GET {CT}/pending", needs="VM.Audit", source=f"{SOURCE}: vm_pending")
def pending(cluster, *, node, vmid):
    ct = cluster.vm(node, vmid, "lxc")
    late = {key: {"delete": 1} if value is None else {"pending": value} for key, value in ct.pending.items()}
    return [
        {"key": key} | ({"value": ct.config[key]} if key in ct.config else {}) | late.get(key, {})
        for key in ct.config | ct.pending
    ]


@endpoint(
    f"PUT {CT}/config",
    f"{SETTINGS} delete,revert=<pve-configid-list> digest=text:..40",
    needs="|".join(f"VM.Config.{kind}" for kind in ("Disk", "CPU", "Memory", "Network", "Options")),
    source="pve-container, API2/LXC/Config.pm: update_vm",
)
def configure(cluster, *, node, vmid, delete="", digest=None, **given):
    ct = cluster.unlocked(node, vmid, "lxc")
    if digest not in (None, ct.digest):
        raise Failure("detected modified configuration - file changed by other user? Try again.")
    if "revert" in given:
        raise Failure("The simulator does not carry out 'revert'", 501)
    for key in items_of(delete):
        if key in given or not SETTINGS_TABLE.find(key, cluster.version):
            raise invalid("delete", f"'{key}' is unknown, or is also set")
    containers.check_privileges(cluster, ct.config, changes := dict.fromkeys(items_of(delete)) | given)
    containers.change(cluster, ct, changes)


@endpoint(
    f"PUT {CT}/resize",
    rf"disk!={MOUNTS} size!=~\+?\d+(\.\d+)?[KMGT]? digest=text:..40",
    needs="VM.Config.Disk",
    source=f"{SOURCE}: resize_vm",
)
def resize(cluster, *, node, vmid, disk, size):
    ct = cluster.unlocked(node, vmid, "lxc")
    (volume, options), old = split(ct.config[disk]), containers.size_of(ct.config[disk])
    new = in_bytes(size.lstrip("+")) + (old if size.startswith("+") else 0)
    if volume not in containers.own_volumes(ct):
        raise Failure("can't resize mount point owned by another container")
    if new <= old:
        raise Failure("unable to shrink disk size" if new < old else "disk is already at specified size")
    return Task(
        node, "resize", vmid, lambda: ct.config.update({disk: joined(volume, options | {"size": as_size(new)})})
    )


def _move(cluster, ct, key, storage):
    volume, options = split(ct.config[key])
    ct.config[key] = joined(containers.allocate(cluster, ct, storage), options)
    cluster.volumes.remove(volume)


@endpoint(
    f"POST {CT}/move_volume",
    f"""
    volume!={VOLUMES} storage=<pve-storage-id> delete=bool bwlimit=num:0.. digest,target-digest=text:..40
    target-vmid={VMID} target-volume={VOLUMES}
    """,
    needs="VM.Config.Disk",
    source=f"{SOURCE}: move_volume",
)
def move_volume(cluster, *, node, vmid, volume, storage, delete):
    ct = cluster.unlocked(node, vmid, "lxc")
    if ct.running:
        raise Failure("cannot move volumes of a running container")
    if delete != "1":
        raise Failure("The simulator does not keep the old volume", 501)
    return Task(node, "move_volume", vmid, lambda: _move(cluster, ct, volume, storage))


@endpoint(
    f"POST {CT}/migrate",
    "target!=<pve-node> online,restart=bool target-storage=<storage-pair-list> timeout=int bwlimit=num:0..",
    needs="VM.Migrate",
    source=f"{SOURCE}: migrate_vm; LXC/Migrate.pm: prepare",
)
def migrate(cluster, *, node, vmid, target, restart="0", target_storage=""):
    ct, pairs = cluster.unlocked(node, vmid, "lxc"), dict(it.split(":") for it in items_of(target_storage))
    if target == node or target not in cluster.nodes:
        raise invalid("target", "is the local node, or no node")

    def work():
        if ct.running and restart != "1":
            raise Failure("running container can only be migrated in restart mode")
        homes = {}
        for key in filter(containers.MOUNT.fullmatch, ct.config):
            volume, options = split(ct.config[key])
            if volume.startswith("/") and options.get("shared") != "1":
                raise Failure(f"cannot migrate local bind mount point '{key}'")
            if not volume.startswith("/"):
                home = homes[key] = volume.partition(":")[0]
                cluster.check_storage(target, pairs.get(home, home))
                if ":base" in volume and "/" in volume and not cluster.is_shared(home):
                    raise Failure(f"can't migrate local volume '{volume}': it is a linked clone")
        containers.apply_pending(cluster, ct)
        ct.node, ct.boots = target, ct.boots + ct.running
        for key in (key for key, home in homes.items() if home in pairs):
            _move(cluster, ct, key, pairs[homes[key]])

    return Task(node, "vzmigrate", vmid, work)
