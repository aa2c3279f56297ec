"""Making and deleting VMs and templates."""

import re
import uuid

from tests.support.proxmox import settings
from tests.support.proxmox.endpoints.vm_config import SOURCE, check_changes
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import NODE, VM, VMID, Task, endpoint
from tests.support.proxmox.settings import is_disc, joined, split
from tests.support.proxmox.vm_permissions import check_device
from tests.support.proxmox.vm_schema import DRIVE, DRIVES, SETTINGS


@endpoint(
    f"POST {VM}/clone",
    f"""
    newid!={VMID} name=<dns-name> description=text pool=<pve-poolid> full=bool target=<pve-node>
    storage=<pve-storage-id> format=raw|qcow2|vmdk snapname=<pve-configid>&text:..40 bwlimit=int:0..
    """,
    needs="VM.Clone VM.Allocate",
    source=f"{SOURCE}: clone_vm",
)
def clone(cluster, *, node, vmid, newid, name=None, full=None, pool=None, target=None, storage=None):
    cluster.need("Datastore.AllocateSpace")
    source = cluster.unlocked(node, vmid)
    is_full = full == "1" if full else not source.config.get("template")
    drives = {key: split(text) for key, text in source.config.items() if DRIVE.fullmatch(key)}
    homes = {volume.partition(":")[0] for volume, _ in drives.values() if ":" in volume}  # of CDs too
    drives = {key: it for key, it in drives.items() if it[0] in cluster.volumes and not is_disc(source.config[key])}
    if not is_full and (storage or not source.config.get("template")):
        raise Failure("parameter 'storage' not allowed for linked clones" if storage else "no linked clone of a VM")
    if not is_full and any(cluster.storages[volume.partition(":")[0]] == "lvm" for volume, _ in drives.values()):
        raise Failure("Linked clone feature is not supported")
    if is_full and source.running and "tpmstate0" in drives:
        raise Failure("cannot clone TPM state while VM is running")
    for key, text in source.config.items():
        check_device(cluster, key, text)
    if storage:
        cluster.check_storage(node, storage)
    if target and storage and not cluster.is_shared(storage):
        raise Failure(f"can't clone to non-shared storage '{storage}'")
    if target and not all(map(cluster.is_shared, homes)):
        raise Failure(f"can't clone VM to node '{target}' (VM uses local storage)")
    vm = cluster.reserve(newid, target or node, "clone", pool)

    def work():
        cloning = sum(other.config.get("lock") == "clone" for other in cluster.vms.values())
        cluster.most_clones_at_once = max(cluster.most_clones_at_once, cloning)
        made = {key: it for key, it in source.config.items() if key != "template" and not key.startswith("unused")}
        try:
            for key, (volume, options) in drives.items():
                home, _, base = volume.partition(":")
                is_copied = is_full or key == "tpmstate0"
                kind = {"name": "cloudinit"} if "cloudinit" in base else {"base": "" if is_copied else base}
                with cluster.storage_lock(storage or home):
                    vm.config[key] = made[key] = joined(cluster.allocate(storage or home, vm.vmid, **kind), options)
        except Failure as problem:
            cluster.remove_vm(vm.vmid)
            raise Failure(f"clone failed: {problem}") from None
        cluster.pause(cluster.clone_seconds)
        made |= {key: settings.card(text, new_address=True) for key, text in made.items() if key.startswith("net")}
        smbios = joined("", split(made.get("smbios1", ""))[1] | {"uuid": uuid.uuid4()})
        vm.config = made | {"name": name or f"Copy-of-VM-{made['name']}", "smbios1": smbios}

    return Task(node, "qmclone", vmid, work, lambda: cluster.remove_vm(vm.vmid))


@endpoint(
    f"POST {NODE}/qemu",
    f"""
    {SETTINGS} vmid!={VMID} pool=<pve-poolid> storage=<pve-storage-id> start,live-restore=bool ha-managed@9=bool
    archive=text:..255 force,unique>archive=bool bwlimit=int:0..
    """,
    needs="VM.Allocate",
    source=f"{SOURCE}: create_vm",
)
def create(cluster, *, node, vmid, pool=None, **given):
    check_changes(cluster, {}, given)
    vm = cluster.reserve(vmid, node, "create", pool)

    def work():
        cluster.pause(cluster.clone_seconds)
        try:
            cluster.change(vm, {key: value for key, value in given.items() if key != "boot"})
        except Failure as problem:
            cluster.remove_vm(vm.vmid)
            raise Failure(f"unable to create VM {vmid} - {problem}") from None
        del vm.config["lock"]
        vm.config["boot"] = given.get("boot") or _default_boot(vm.config)
        vm.config.setdefault("smbios1", f"uuid={uuid.uuid4()}")

    return Task(node, "qmcreate", vmid, work, lambda: cluster.remove_vm(vm.vmid))


def _default_boot(config):
    """The first disk, CD drive and card. QemuServer.pm: get_default_bootdevices and print_bootorder."""
    slots = [key for bus in ("ide", "scsi", "virtio", "sata") for n in range(31) if (key := f"{bus}{n}") in config]
    disks, discs = ([key for key in slots if ("media=cdrom" in config[key]) == is_cd] for is_cd in (False, True))
    cards = [key for number in range(32) if (key := f"net{number}") in config]
    return f"order={';'.join(order)}" if (order := disks[:1] + discs[:1] + cards[:1]) else " "


@endpoint(f"POST {VM}/template", f"disk={DRIVES}", needs="VM.Allocate", source=f"{SOURCE}: template")
def make_template(cluster, *, node, vmid):
    vm = cluster.unlocked(node, vmid)

    def work():
        cluster.volumes -= set(cluster.volumes_of(vm))
        vm.config = {key: it.replace(f"vm-{vmid}-disk", f"base-{vmid}-disk") for key, it in vm.config.items()}
        vm.config["template"] = "1"
        cluster.volumes |= set(cluster.volumes_of(vm))

    return Task(node, "qmtemplate", vmid, work)


@endpoint(
    f"DELETE {VM}",
    "purge,destroy-unreferenced-disks,skiplock=bool",
    needs="VM.Allocate",
    root_only=("skiplock",),
    source=f"{SOURCE}: destroy_vm",
)
def destroy(cluster, *, node, vmid, purge="0"):
    vm = cluster.unlocked(node, vmid)
    if vm.config.get("protection") == "1":
        raise Failure(f"can't remove VM {vmid} - protection mode enabled")
    if vm.ha and purge != "1":
        raise Failure(f"unable to remove VM {vmid} - used in HA resources and purge parameter not set.")
    if vm.vmid in cluster.replication_jobs.values() and purge != "1":
        raise Failure(f"There is a replication job for guest '{vmid}'")
    if vm.running:
        raise Failure(f"VM {vmid} is running - destroy failed")

    def work():
        if any(re.search(rf":base-{vmid}-disk-\d+/", volume) for volume in cluster.volumes):
            raise Failure("base volume is still in use by linked cloned")
        if vm.ha:
            cluster.leave_ha(vm, purge=True)
        cluster.remove_vm(vm.vmid)

    return Task(node, "qmdestroy", vmid, work)
