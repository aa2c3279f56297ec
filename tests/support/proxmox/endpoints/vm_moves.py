"""Growing and moving a VM's disks, and moving the VM to another node."""

import re

from tests.support.proxmox.endpoints.vm_config import SOURCE
from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.routing import VM, VMID, Task, endpoint
from tests.support.proxmox.schema import items_of
from tests.support.proxmox.settings import as_size, in_bytes, is_disc, split
from tests.support.proxmox.vm_schema import DRIVE, DRIVES

_ANY_DRIVE = "|".join([DRIVES, *(f"unused{number}" for number in range(256))])


@endpoint(
    f"PUT {VM}/resize",
    rf"disk!={DRIVES} size!=~\+?\d+(\.\d+)?[KMGT]? digest=text:..40 skiplock=bool",
    needs="VM.Config.Disk",
    root_only=("skiplock",),
    source=f"{SOURCE}: resize_vm",
)
def resize(cluster, *, node, vmid, disk, size):
    def work():
        vm = cluster.unlocked(node, vmid)
        if in_bytes(size) < in_bytes(split(vm.config[disk])[1]["size"]):
            raise Failure("shrinking disks is not supported")
        for place in (it for it in (vm.config, vm.pending) if it.get(disk)):
            place[disk] = re.sub(r"size=\w+", f"size={as_size(in_bytes(size))}", place[disk])

    return Task(node, "resize", vmid, work)


@endpoint(
    f"POST {VM}/move_disk",
    f"""
    disk!={_ANY_DRIVE} storage=<pve-storage-id> format=raw|qcow2|vmdk delete=bool bwlimit=int:0..
    digest,target-digest=text:..40 target-vmid={VMID} target-disk={_ANY_DRIVE}
    """,
    needs="VM.Config.Disk",
    source=f"{SOURCE}: move_vm_disk; QemuServer.pm: clone_disk",
)
def move_disk(cluster, *, node, vmid, disk, storage, delete, format=None):
    cluster.need("Datastore.AllocateSpace", f"/storage/{storage}")
    vm = cluster.unlocked(node, vmid)
    if disk not in vm.config or is_disc(vm.config[disk]):
        raise Failure(f"disk '{disk}' does not exist, or is a cdrom")
    old = split(vm.config[disk])[0]
    if old.startswith(f"{storage}:") and format in (None, old.rpartition(".")[2] if "." in old else "raw"):
        raise Failure("you can't move to the same storage with same format")
    cluster.check_storage(node, storage)

    def work():
        if disk == "tpmstate0" and vm.running:
            raise Failure("cannot move TPM state while VM is running")
        vm.config[disk] = vm.config[disk].replace(old, cluster.allocate(storage, vm.vmid, form=format or "raw"))
        cluster.volumes.remove(old)

    return Task(node, "qmmove", vmid, work)


@endpoint(
    f"POST {VM}/migrate",
    """
    target!=<pve-node> targetstorage=<storage-pair-list> online,force,with-local-disks=bool bwlimit=int:0..
    migration_type=secure|insecure migration_network=<CIDR> with-conntrack-state@9=bool
    """,
    needs="VM.Migrate",
    root_only=("force", "migration_type", "migration_network"),
    source=f"{SOURCE}: migrate_vm; QemuMigrate.pm: prepare and scan_local_volumes",
)
def migrate(cluster, *, node, vmid, target, online="0", with_local_disks="0", targetstorage=None):
    if target == node:
        raise invalid("target", "target is local node.")
    vm = cluster.unlocked(node, vmid)
    if target not in cluster.nodes or (vm.running and online != "1"):
        raise Failure(f"can't migrate to '{target}'")
    pairs = dict(item.rpartition(":")[::2] for item in items_of(targetstorage))
    moves = {}
    for key, text in vm.config.items():
        if (DRIVE.fullmatch(key) or key.startswith("unused")) and ":" in (volume := split(text)[0]):
            home = volume.partition(":")[0]
            destination = home if cluster.is_shared(home) else pairs.get(home) or pairs.get("", home)
            cluster.check_storage(target, destination)
            if not cluster.is_shared(home):
                moves[key] = volume, destination

    def work():
        _check_devices(cluster, vm, target)
        _check_volumes(cluster, vm, moves, with_local_disks == "1")
        vm.config["lock"] = "migrate"
        cluster.pause(cluster.migration_seconds)
        for key, (volume, destination) in moves.items():
            if not volume.startswith(f"{destination}:"):
                cluster.volumes.remove(volume)
                made = cluster.allocate(destination, vm.vmid, name="cloudinit" if "cloudinit" in volume else None)
                vm.config[key] = vm.config[key].replace(volume, made)
        del vm.config["lock"]
        vm.node = target

    return Task(node, "qmigrate", vmid, work)


def _check_devices(cluster, vm, target):
    for key, text in vm.config.items():
        if re.fullmatch(r"(hostpci|usb)\d+", key) and "spice" not in text:
            if not (name := split(text)[1].get("mapping")):
                raise Failure(f"can't migrate VM which uses local devices: {key}")
            if target not in (cluster.usb_mappings if key.startswith("usb") else cluster.mappings).get(name, ()):
                raise Failure(f"can't migrate to '{target}': missing mapped devices {key}")
            if vm.running:
                raise Failure(f"can't live migrate running VM which uses following mapped devices: {key}")


def _check_volumes(cluster, vm, moves, with_local_disks):
    for key, (volume, destination) in moves.items():
        kinds = cluster.storages[volume.partition(":")[0]], cluster.storages[destination]
        if is_disc(vm.config[key]):
            raise Failure("migration aborted", log=[f"can't migrate local disk '{volume}': local cdrom image"])
        if re.search(r"base-\d+-disk-\d+[^/]*/", volume):
            raise Failure("migration aborted", log=[f"can't migrate '{volume}' as it's a clone"])
        if vm.running and not with_local_disks:
            raise Failure("migration aborted", log=["can't live migrate attached local disks without the option"])
        # pve-storage, Storage.pm: storage_migrate. ZFS exports and imports only a format of its own.
        if not vm.running and kinds.count("zfspool") == 1:
            raise Failure("migration aborted", log=["cannot migrate from storage type '{}' to '{}'".format(*kinds)])
