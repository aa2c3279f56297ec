"""The simulated cluster's state: VMs, volumes, tasks and locks."""

import hashlib
import itertools
import random
import re
import struct
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.support.proxmox import settings
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.passthrough import check_devices_are_free
from tests.support.proxmox.settings import as_size, in_bytes, is_disc, joined, split
from tests.support.proxmox.users import Users
from tests.support.proxmox.vm_schema import DRIVE


@dataclass
class Vm:
    vmid: int
    node: str
    config: dict
    pending: dict = field(default_factory=dict)  # None is a removal
    running: bool = False
    pool: str | None = None
    boots: int = 0
    has_agent: bool = True
    obeys_acpi: bool = True
    kind: str = "qemu"
    ha: dict | None = None  # its HA resource: the requested state, and any group
    agent_pings: int = 0
    start_failure: str = ""  # what QEMU prints before it exits
    is_starting: bool = False  # QEMU has a process, and does not answer yet

    @property
    def sid(self):
        return f"{'ct' if self.kind == 'lxc' else 'vm'}:{self.vmid}"

    @property
    def under_ha(self):
        """pve-ha-manager, HA/Config.pm: vm_is_ha_managed."""
        return bool(self.ha) and self.ha["state"] != "ignored"

    @property
    def next_config(self):
        return {key: value for key, value in (self.config | self.pending).items() if value is not None}

    @property
    def digest(self):
        return hashlib.sha1(repr((self.config, self.pending)).encode()).hexdigest()


@dataclass
class Fault:
    request: str  # a pattern for "METHOD path"
    message: str
    times: int
    status: int = 500
    in_task: bool = False


class Cluster(Users):
    def __init__(self, *, version=9, nodes=("pve", "pve2"), clone_seconds=0.0):
        super().__init__(version)
        self.version, self.nodes, self.clone_seconds = version, nodes, clone_seconds
        self.migration_seconds = 0.0
        self.storages = {"local": "dir", "local-lvm": "lvmthin", "local-zfs": "zfspool", "ceph": "rbd"}
        self.storage_nodes = {}  # for a storage that only some nodes have, those
        self.hidden_storages = set()  # The token has no privilege on these.
        self.pools = set()
        self.rights_by_pool = False  # whether the token has its privileges only on VMs that are in a pool
        self.replication_jobs = {}  # by id, the vmid
        self.fingerprint = random.randbytes(32).hex(":").upper()
        self.restart_seconds = 0.03  # from the end of a reboot's task to the start of the VM
        self.start_seconds = 0.0  # from the start of QEMU's process to its first answer, or its failure
        self.mappings, self.usb_mappings = {}, {}  # by name, the node of each device
        self.ha_groups = set()  # in version 8
        self.ha_rules = {}  # in version 9: by name, the resources of each node affinity rule
        self.images = {}  # by URL, the bytes that a node would download; nothing is ever fetched
        self.files = {}  # by volume id, the bytes and the time of what was uploaded or downloaded
        self.pool_comments = {}
        self.vms = {}
        self.volumes = set()
        self.unlisted = set()  # vmids that the cluster's list has not caught up with
        self.tasks, self.logs = {}, {}
        self.faults = []
        self.requests = []
        # A clone holds its storage's lock for so long, and waits for it for so long.
        self.lock_seconds, self.lock_patience, self.lock_timeouts = 0.0, 10.0, 0
        self.most_clones_at_once = 0
        self.turn = threading.Condition()  # held by whatever reads or changes the state
        self._storage_locks = set()
        self._task_numbers = itertools.count(1)

    def add_vm(self, vmid, name, *, node="pve", running=False, **config):
        config = {"name": name, "smbios1": f"uuid={uuid.uuid4()}"} | {key: str(it) for key, it in config.items()}
        self.vms[vmid] = Vm(vmid, node, config, running=running)
        self.volumes |= set(self.volumes_of(self.vms[vmid]))
        return self.vms[vmid]

    def add_template(self, vmid=9000, name="ubuntu-cloud", *, storage="local-zfs", **more):
        config = {
            "template": 1,
            "scsi0": f"{storage}:base-{vmid}-disk-0,size=3584M",
            "ide2": f"{storage}:vm-{vmid}-cloudinit,media=cdrom",
            "net0": "virtio=BC:24:11:00:00:01,bridge=vmbr0",
            "boot": "order=scsi0",
            "scsihw": "virtio-scsi-pci",
            "memory": 2048,
            "ostype": "l26",
            "serial0": "socket",
        }
        return self.add_vm(vmid, name, **config | more)

    def remove_vm(self, vmid):
        self.volumes -= set(self.volumes_of(self.vms.pop(vmid)))

    def fail(self, request, message, *, times=1, status=500, in_task=False):
        """Status 0 drops the connection."""
        self.faults.append(Fault(request, message, times, status, in_task))

    def fault_for(self, request):
        fault = next((it for it in self.faults if it.times and re.search(it.request, request)), None)
        if fault:
            fault.times -= 1
        return fault

    def changes(self):
        return [request for request, _ in self.requests if not request.startswith("GET")]

    def mapped_devices(self, name):
        """The node and the address of each device of a PCI mapping. Those of the first are 0000:01:00.0 and so on."""
        everything = [(owner, node) for owner, nodes in self.mappings.items() for node in nodes]
        return [(node, f"0000:{bus:02x}:00.0") for bus, (owner, node) in enumerate(everything, 1) if owner == name]

    def check_pool(self, pool):
        if pool and pool not in self.pools:
            raise Failure(f"pool '{pool}' does not exist")

    def reserve(self, vmid, node, lock, pool):
        """A guest that is being made. pve-guest-common, AbstractConfig.pm: create_and_lock_config."""
        self.check_pool(pool)
        if node not in self.nodes:
            raise Failure(f"no such cluster node '{node}'")
        if int(vmid) in self.vms:
            raise Failure(f"unable to create VM {vmid}: config file already exists")
        self.vms[int(vmid)] = Vm(int(vmid), node, {"lock": lock}, pool=pool)
        return self.vms[int(vmid)]

    def has_storage(self, node, storage):
        return storage in self.storages and node in self.storage_nodes.get(storage, self.nodes)

    def check_storage(self, node, storage):
        """pve-storage, Storage.pm: storage_check_enabled."""
        if not self.has_storage(node, storage):
            why = f"is not available on node '{node}'" if storage in self.storages else "does not exist"
            raise Failure(f"storage '{storage}' {why}")

    def is_shared(self, storage):
        return self.storages.get(storage) in ("rbd", "nfs")

    def sees(self, vm):
        return bool(not self.rights_by_pool or (vm and vm.pool))

    def vm(self, node, vmid, kind="qemu"):
        """pve-guest-common, AbstractConfig.pm: load_config."""
        if not self.sees(vm := self.vms.get(int(vmid))):
            raise Failure(f"Permission check failed (/vms/{vmid}, VM.Audit)", 403)
        if vm is None or (vm.node, vm.kind) != (node, kind):
            folder = "qemu-server" if kind == "qemu" else kind
            raise Failure(f"Configuration file 'nodes/{node}/{folder}/{vmid}.conf' does not exist")
        return vm

    def unlocked(self, node, vmid, kind="qemu"):
        """pve-guest-common, AbstractConfig.pm: check_lock."""
        vm = self.vm(node, vmid, kind)
        if "lock" in vm.config:
            raise Failure(f"{'CT' if kind == 'lxc' else 'VM'} is locked ({vm.config['lock']})")
        return vm

    def pause(self, seconds):
        """Others may work meanwhile."""
        self.turn.wait_for(lambda: False, seconds)

    @contextmanager
    def storage_lock(self, storage):
        """pve-storage, Storage/Plugin.pm: cluster_lock_storage."""
        if not self.turn.wait_for(lambda: storage not in self._storage_locks, self.lock_patience):
            self.lock_timeouts += 1
            raise Failure(f"can't lock file '/var/lock/pve-manager/pve-storage-{storage}' - got timeout")
        self._storage_locks.add(storage)
        try:
            self.pause(self.lock_seconds)
            yield
        finally:
            self._storage_locks.remove(storage)
            self.turn.notify_all()

    def start_task(self, node, kind, subject, work, fault=None):
        """The work is done only after the answer, so a client that does not follow the task goes wrong."""
        number = next(self._task_numbers)
        upid = f"UPID:{node}:{number:08X}:{number:08X}:{int(time.time()):08X}:{kind}:{subject}:{self.caller}:"
        task = self.tasks[upid] = {"upid": upid, "status": "running"}

        def run():
            with self.turn:
                self.pause(0.003)
                try:
                    if fault:
                        raise Failure(fault.message)
                    work()
                    outcome, log = "OK", ["TASK OK"]
                except Exception as problem:
                    outcome, log = str(problem), [*getattr(problem, "log", ()), f"TASK ERROR: {problem}"]
                self.logs[upid] = log
                task.update(status="stopped", exitstatus=outcome)

        threading.Thread(target=run, daemon=True).start()
        return upid

    def volumes_of(self, vm):
        drives = [it for key, it in vm.config.items() if DRIVE.fullmatch(key) or key.startswith("unused")]
        return [volume for text in drives if re.search(rf"(vm|base)-{vm.vmid}-[^/]*$", volume := split(text)[0])]

    def allocate(self, storage, vmid, *, name=None, base="", form="raw"):
        if storage not in self.storages:
            raise Failure(f"storage '{storage}' does not exist")
        kind = self.storages[storage]
        for number in itertools.count():
            own = f"vm-{vmid}-{name or f'disk-{number}'}"
            if name or not any(it.startswith(f"{storage}:") and own in it for it in self.volumes):
                break
        prefix = f"{base}/" if base and kind != "lvmthin" else ""
        volume = f"{storage}:{vmid}/{own}.{form}" if kind == "dir" else f"{storage}:{prefix}{own}"
        self.volumes.add(volume)
        return volume

    def image_size(self, volume):
        """The virtual size in a QCOW2 header (QEMU, docs/interop/qcow2.rst). Other bytes stand for an image of 3G."""
        data = self.files.get(volume, [b""])[0]
        return struct.unpack_from(">Q", data, 24)[0] if data[:4] == b"QFI\xfb" else in_bytes("3G")

    def drive(self, vm, key, text):
        """The setting as it is stored, once any new volume has been made. qemu-server, API2/Qemu.pm: create_disks."""
        volume, options = split(text)
        storage, _, name = volume.partition(":")
        if name:
            self.check_storage(vm.node, storage)
        if name == "cloudinit":
            for other, value in (vm.config | vm.next_config).items():
                if other != key and DRIVE.fullmatch(other) and "cloudinit" in value:
                    raise Failure(f"{key} - cloud-init drive is already attached at '{other}'")
            return joined(self.allocate(storage, vm.vmid, name=name), {"media": "cdrom"})
        if re.fullmatch(r"[\d.]+", name):
            size = in_bytes(f"{name}G")
            if image := options.pop("import-from", None):
                if image not in self.volumes:
                    raise Failure(f"cannot import from '{image}' - volume does not exist")
                size = self.image_size(image)
            made = self.allocate(storage, vm.vmid, form=options.pop("format", "raw"))
            return joined(made, options | {"size": {"efidisk0": "1M", "tpmstate0": "4M"}.get(key, as_size(size))})
        if volume not in ("none", "cdrom"):
            if volume not in self.volumes:
                raise Failure(f"volume '{volume}' does not exist")
            options["size"] = split(vm.config.get(key, ""))[1].get("size", "1G")
        return joined(volume, options)

    def change(self, vm, changes):
        """None removes a setting. What a running VM cannot take stays pending.

        qemu-server, API2/Qemu.pm: update_vm_api.
        """
        for key, value in changes.items():
            if value is None and DRIVE.fullmatch(key) and vm.config.get("protection") == "1":
                raise Failure(f"can't remove drive '{key}' - protection mode enabled")
        values = {key: it and settings.normalised(key, it) for key, it in changes.items()}
        for key, value in (values | _boot_after(vm, values)).items():
            if value and DRIVE.fullmatch(key):
                value = self.drive(vm, key, value)
            old = vm.config.get(key)
            is_new_medium = "media=cdrom" in (old or "") and "media=cdrom" in (value or "")
            is_altered = DRIVE.fullmatch(key) and old and value and settings.needs_new_device(old, value)
            vm.pending.pop(key, None)
            if not vm.running or is_new_medium or (settings.is_applied_at_once(key, vm.config) and not is_altered):
                self._store(vm, key, value)
            elif value != old:
                vm.pending[key] = value

    def _store(self, vm, key, value):
        """qemu-server, QemuServer.pm: vmconfig_register_unused_drive."""
        is_own = split(vm.config.get(key, ""))[0] in self.volumes_of(vm)
        old = split(vm.config.pop(key, ""))[0]
        if value is not None:
            vm.config[key] = value
        if DRIVE.fullmatch(key) and is_own and old != split(value or "")[0]:
            if "cloudinit" in old:
                self.volumes.remove(old)
            else:
                vm.config[next(name for n in itertools.count() if (name := f"unused{n}") not in vm.config)] = old

    def power_off(self, vm):
        vm.running = False
        while vm.pending:
            self._store(vm, *vm.pending.popitem())

    def power_on(self, vm):
        """qemu-server, QemuServer.pm: vm_start and config_to_command."""
        self.turn.wait_for(lambda: not vm.is_starting)
        if vm.running or vm.config.get("template"):
            raise Failure(f"VM {vm.vmid} already running" if vm.running else "you can't start a template")
        for key, value in vm.config.items():
            if key.startswith("hostpci") and "pcie=1" in value and "q35" not in vm.config.get("machine", ""):
                raise Failure("q35 machine model is not enabled")
        check_devices_are_free(self, vm)
        vm.running = vm.is_starting = True
        self.pause(self.start_seconds)
        vm.running, vm.is_starting = not vm.start_failure, False
        self.turn.notify_all()
        if vm.start_failure:
            raise Failure("start failed: QEMU exited with code 1", log=[vm.start_failure])
        vm.boots, vm.agent_pings = vm.boots + 1, 0

    def later(self, seconds, work):
        """Do what the server does by itself. The caller sees no task of it, and so no failure."""

        def run():
            with self.turn, suppress(Failure):
                self.pause(seconds)
                work()

        threading.Thread(target=run, daemon=True).start()

    def request_ha_state(self, vm, state):
        """pve-ha-manager, HA/Manager.pm: the manager gets round to it later."""
        vm.ha["state"] = state

        def work():
            if vm.under_ha and vm.running != (should_run := vm.ha["state"] in ("started", "enabled")):
                (self.power_on if should_run else self.power_off)(vm)

        self.later(self.restart_seconds, work)

    def leave_ha(self, vm, *, purge):
        """pve-ha-manager, HA/Config.pm: delete_service_from_config. The purge deletes a rule that it leaves empty."""
        vm.ha = None
        if purge:
            self.ha_rules = {name: rest for name, it in self.ha_rules.items() if (rest := it - {vm.sid})}


def _boot_after(vm, changes):
    """What a request does to the boot order besides what it asks for. Given both, a new CD drive wins.

    qemu-server, API2/Qemu.pm: update_vm_api.
    """
    listed = re.findall(r"[^;]+", split(vm.config.get("boot", ""))[1].get("order", ""))
    order = [key for key in listed if changes.get(key, "") is not None]
    discs = [key for key, text in changes.items() if is_disc(text) and order and key not in order]
    effects = {}
    if asked := split(changes.get("boot") or "")[1].get("order"):
        for device in asked.split(";"):
            if (vm.next_config | changes).get(device) is None:
                raise Failure(f"invalid bootorder: device '{device}' does not exist")
        effects = {"bootdisk": None} if "bootdisk" in vm.config else {}
    if discs or (order != listed and "boot" not in changes):
        effects["boot"] = f"order={';'.join(order + discs)}" if order else None
    return effects
