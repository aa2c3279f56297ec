"""Making and deleting containers."""

import re

from tests.support.proxmox import containers, settings
from tests.support.proxmox.container_schema import SETTINGS, SETTINGS_TABLE
from tests.support.proxmox.containers import MOUNT
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import NODE, VMID, Task, endpoint
from tests.support.proxmox.settings import joined, split

CT, SOURCE = f"{NODE}/lxc/{{vmid}}", "pve-container, API2/LXC.pm"


def _reserve(cluster, vmid, node, pool):
    """pve-cluster, Cluster.pm: check_vmid_unused."""
    if other := cluster.vms.get(int(vmid)):
        raise Failure(f"{other.sid[:2].upper()} {vmid} already exists on node '{other.node}'")
    ct = cluster.reserve(vmid, node, "create", pool)
    ct.kind = "lxc"
    return ct


@endpoint(
    f"POST {NODE}/lxc",
    f"""
    {SETTINGS} vmid!={VMID} ostemplate!=text:..255 password=text:5.. ssh-public-keys=text pool=<pve-poolid>
    storage=<pve-storage-id> force,restore,start,ignore-unpack-errors=bool unique>restore=bool bwlimit=num:0..
    ha-managed@9=bool
    """,
    needs="VM.Allocate",
    source=f"{SOURCE}: create_vm",
)
def create(
    cluster,
    *,
    node,
    vmid,
    ostemplate,
    pool=None,
    unprivileged=None,
    password=None,
    ssh_public_keys="",
    restore="0",
    unique=None,
    bwlimit=None,
    ignore_unpack_errors=None,
    **given,
):
    """Nothing is unpacked, so a backup counts as one with no settings."""
    if unknown := [key for key in given if not SETTINGS_TABLE.find(key, cluster.version)]:
        raise Failure(f"The simulator does not carry out '{unknown[0]}'", 501)
    flag = {"unprivileged": "1"} if (unprivileged or str(int(cluster.version >= 9))) == "1" else {}
    if not flag and cluster.version >= 9:
        cluster.need("Sys.Modify")
    settings.check_value("sshkeys", ssh_public_keys)
    containers.check_privileges(cluster, flag, given)
    if (content := "backup" if restore == "1" else "vztmpl") != re.split("[:/]", f"{ostemplate}:")[1]:
        raise Failure(f"unable to use volume {ostemplate} - content type needs to be '{content}'")
    mounts = {key: given.pop(key) for key in sorted(filter(MOUNT.fullmatch, given), key=lambda key: key != "rootfs")}
    if mounts and "rootfs" not in mounts:
        raise Failure("mount points configured, but 'rootfs' not set - aborting")
    ct = _reserve(cluster, vmid, node, pool)

    def work():
        cluster.pause(cluster.clone_seconds)
        try:
            containers.change(cluster, ct, (mounts or {"rootfs": "local:4"}) | given)
            if ostemplate not in cluster.volumes:
                raise Failure(f"volume '{ostemplate}' does not exist")
        except Failure as problem:
            containers.remove(cluster, ct)
            raise Failure(f"unable to create CT {vmid} - {problem}") from None
        del ct.config["lock"]
        defaults = {"hostname": f"CT{vmid}", "memory": "512", "swap": "512", "arch": "amd64", "ostype": "debian"}
        ct.config = defaults | flag | ct.config

    return Task(node, "vzcreate", vmid, work, lambda: containers.remove(cluster, ct))


@endpoint(
    f"POST {CT}/clone",
    f"""
    newid!={VMID} hostname=<dns-name> description=text pool=<pve-poolid> full=bool target=<pve-node>
    storage=<pve-storage-id> snapname=<pve-configid>&text:..40 bwlimit=num:0..
    """,
    needs="VM.Clone VM.Allocate",
    source=f"{SOURCE}: clone_vm",
)
def clone(cluster, *, node, vmid, newid, hostname=None, full=None, pool=None, target=None, storage=None, bwlimit=None):
    source = cluster.unlocked(node, vmid, "lxc")
    is_full = full == "1" if full else not source.config.get("template")
    mounts = {key: split(text) for key, text in source.config.items() if MOUNT.fullmatch(key)}
    if storage and not is_full:
        raise Failure("parameter 'storage' not allowed for linked clones")
    for key, (volume, _) in mounts.items():
        if volume.startswith("/"):
            raise Failure(f"unable to clone mountpoint '{key}' (type bind)")
        cluster.check_storage(node, home := storage or volume.partition(":")[0])
        if is_full and source.running:
            raise Failure("Full clone of a running container is only possible from a snapshot")
        if not is_full and (not source.config.get("template") or cluster.storages[home] == "lvm"):
            raise Failure(f"Linked clone feature for '{volume}' is not available")
        if target not in (None, node) and not cluster.is_shared(home):
            raise Failure(f"can't clone CT to node '{target}' (CT uses local storage)")
    ct = _reserve(cluster, newid, node, pool)
    made = {key: it for key, it in source.config.items() if key != "template" and not key.startswith("unused")}
    source.config["lock"] = "disk"

    def work():
        cluster.pause(cluster.clone_seconds)
        for key, (volume, options) in mounts.items():
            home, _, base = volume.partition(":")
            made[key] = joined(containers.allocate(cluster, ct, storage or home, "" if is_full else base), options)
        cards = {key: containers.card(text, new_address=True) for key, text in made.items() if key.startswith("net")}
        ct.config, ct.node = made | cards | ({"hostname": hostname} if hostname else {}), target or node
        del source.config["lock"]

    return Task(node, "vzclone", vmid, work, lambda: (containers.remove(cluster, ct), source.config.pop("lock")))


@endpoint(f"POST {CT}/template", needs="VM.Allocate", source=f"{SOURCE}: template; LXC.pm: template_create")
def make_template(cluster, *, node, vmid):
    ct = cluster.unlocked(node, vmid, "lxc")
    if ct.running or ct.config.get("template"):
        raise Failure("you can't convert a CT to template if the CT is running, or is a template")

    def work():
        cluster.volumes -= containers.own_volumes(ct)
        for key in filter(MOUNT.fullmatch, ct.config):
            ct.config[key] = ct.config[key].replace("subvol-", "basevol-").replace(f"vm-{vmid}", f"base-{vmid}")
        ct.config["template"] = "1"
        cluster.volumes |= containers.own_volumes(ct)

    return Task(node, "vztemplate", vmid, work)


@endpoint(
    f"DELETE {CT}", "purge,force,destroy-unreferenced-disks=bool", needs="VM.Allocate", source=f"{SOURCE}: destroy_vm"
)
def destroy(cluster, *, node, vmid, purge="0"):
    ct = cluster.unlocked(node, vmid, "lxc")
    if ct.config.get("protection") == "1":
        raise Failure(f"can't remove CT {vmid} - protection mode enabled")
    if ct.ha and purge != "1":
        raise Failure(f"unable to remove CT {vmid} - used in HA resources and purge parameter not set.")
    if ct.vmid in cluster.replication_jobs.values() and purge != "1":
        raise Failure(f"There is a replication job for guest '{vmid}'")
    if ct.running:
        raise Failure(f"unable to destroy CT {vmid} - container is running")

    def work():
        if any(re.search(rf":base(vol)?-{vmid}-disk-\d+/", volume) for volume in cluster.volumes):
            raise Failure("base volume is still in use by linked clones")
        cluster.leave_ha(ct, purge=True)
        containers.remove(cluster, ct)

    return Task(node, "vzdestroy", vmid, work)
