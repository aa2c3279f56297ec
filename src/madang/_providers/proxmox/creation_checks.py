"""What would make the server refuse a new VM, or its first settings. A replacement deletes the old VM before either."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cloning import check_machine, clone_storage, source_of
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.arguments import LxcArguments
from madang._providers.proxmox.drive_changes import drive_changes
from madang._providers.proxmox.drives import SLOT, TPM_SLOT, AttachedDrive, stored_drives
from madang._providers.proxmox.files.sources import check_image_sizes, why_missing
from madang._providers.proxmox.guest import node_path, split_id
from madang._providers.proxmox.options import OPTIONS
from madang._providers.proxmox.pool import is_pool_deleted, is_pool_made
from madang._providers.proxmox.properties import Properties, decode, encode, is_raw_device, parse
from madang._providers.proxmox.root_only import root_only_changes
from madang._providers.proxmox.template import VmTemplate

_WITHOUT_LINKED_CLONES: Final = ("lvm", "iscsi", "iscsidirect")


class NotReady(sdk.Error):
    """Something that a new VM needs is not there yet.

    The same apply may still provide it, but no VM is deleted on that hope.
    """


class MissingPrivilege(sdk.Error):
    """The token lacks a privilege. The apply may have another token than the plan."""


@dataclass(frozen=True, slots=True)
class _Source:
    node: str  # empty for a VM with no template
    config: Properties
    vmid: int | None = None  # None for a template that the plan makes
    is_running: bool = False

    @property
    def drives(self) -> dict[str, AttachedDrive]:
        return stored_drives(self.config)


class CreationChecks:
    """The checks for the new VMs of one plan."""

    def __init__(self, cluster: Cluster, changes: Sequence[sdk.Change]) -> None:
        self.listed = cluster.listed()
        self._cluster, self._changes = cluster, changes
        self._made: list[object] = [item.after for item in changes if item.action in ("create", "replace")]
        going = [item.before for item in changes if item.action in ("delete", "replace")]
        self.freed = {
            split_id(item.id)[1] for item in going if isinstance(item, VmArguments | VmTemplate | LxcArguments)
        }

    def objections(self, vm: VmArguments) -> Iterator[sdk.Error]:
        """The errors that creating this VM would run into."""
        try:
            if sdk.known(vm.target_node, vm.target_nodes, vm.full_clone) and (source := self._source(vm)):
                is_migrated = False
                for node in [source.node] if source.node in vm.nodes() else vm.nodes():
                    check_node(self._cluster, node)
                    self._check_storages(vm, node)
                    self._check_files(vm, node)
                    is_migrated |= self._check_reach(vm, source, node)
                self._check_source(vm, source)
                _check_settings(vm, source)
                yield from self._lacking_privileges(vm, source, is_migrated)
                yield from () if self._cluster.api.is_root else root_only_changes(vm, None, source.config)
            if sdk.known(vm.pool) and vm.pool:
                check_pool(self._cluster, self._changes, vm.pool)
        except sdk.Error as problem:
            yield problem if sdk.known(vm.clone, vm.clone_id) else _not_ready(problem)

    def _source(self, vm: VmArguments) -> _Source | None:
        """The template that the VM is cloned from. None if only the apply will tell."""
        others: list[object] = [item for item in self._made if item is not vm]
        made = [item for item in others if isinstance(item, VmArguments | VmTemplate)]
        if sdk.known(vm.clone, vm.clone_id):
            if not (vm.clone or vm.clone_id):
                return _Source("", {})
            names = [item.name if vm.clone else item.vmid for item in made]
            made = [
                it
                for it, name in zip(made, names, strict=True)
                if sdk.known(name) and name == (vm.clone or vm.clone_id)
            ]
            if not made or self._has_local_source(vm):
                return self._existing_source(vm)
        # A source that is unknown is taken for a template of this plan, best one on the VM's node.
        templates = [it for it in made if isinstance(it, VmTemplate) and sdk.known(it.target_node, it.storage)]
        templates.sort(key=lambda item: item.target_node not in (vm.target_node, *vm.target_nodes))
        for template in templates:
            disk, seed = f"{template.storage}:base-0-disk-0", f"{template.storage}:vm-0-cloudinit,media=cdrom"
            return _Source(template.target_node, {"template": "1", "scsi0": disk, "ide2": seed})
        return None

    def _has_local_source(self, vm: VmArguments) -> bool:
        """Whether the VM's node has a template of that name. The clone then takes that one."""
        staying = (entry for vmid, entry in self.listed.items() if vmid not in self.freed and entry.get("template"))
        nodes = (vm.target_node, *vm.target_nodes)
        return any(entry.get("name") == vm.clone and entry["node"] in nodes for entry in staying)

    def _existing_source(self, vm: VmArguments) -> _Source:
        try:
            entry = source_of(vm, self.listed)
        except sdk.Error as problem:
            raise _not_ready(problem) from None
        vmid, node = int(entry["vmid"]), entry["node"]
        if vmid in self.freed:
            raise NotReady("Template is being deleted", f"This plan also deletes {vmid}.", at=_origin(vm))
        if (config := self._cluster.ask(f"{node_path(node)}/qemu/{vmid}/config")) is None:
            raise NotReady("Template not found", f"The server does not show the settings of {vmid}.", at=_origin(vm))
        return _Source(node, {key: encode(it) for key, it in config.items()}, vmid, entry.get("status") == "running")

    def _check_reach(self, vm: VmArguments, source: _Source, node: str) -> bool:
        """Check that a clone can get to the node, and return whether it has to migrate there."""
        local = {}
        for slot, drive in source.drives.items() if node != source.node else ():
            storage = (self._cluster.storages(node) or {}).get(drive.storage)
            if storage is None:
                detail = f'The template has {slot} on "{drive.storage}". Give the token Datastore.Audit there.'
                raise NotReady(f"Cannot tell whether the template reaches {node}", detail, at="target_node")
            if not storage.get("shared") or not storage.get("enabled", 1):
                local[slot] = drive
        for slot, drive in local.items():
            if obstacle := self._obstacle(vm, source, node, slot):
                detail = (
                    f'The template is on {source.node}, with {slot} on "{drive.storage}", which {node} does not share. '
                    f"{obstacle} Or keep a template of the same name on {node}, or move this one to shared storage."
                )
                raise sdk.Error("Cannot clone to another node", detail, at="target_node")
        return bool(local)

    def _obstacle(self, vm: VmArguments, source: _Source, node: str, slot: str) -> str:
        """Why a clone's drive could not migrate, and what to do. Empty if it can."""
        here, there = (self._cluster.usable_storages(name) for name in (source.node, node))
        drive, copy = source.drives[slot], vm.with_open_drives()
        if drive.kind == "cdrom":
            return "A local CD cannot migrate: take it out of the template."
        if any(is_raw_device(*setting) for setting in source.config.items()):
            return "A device that is given by its address cannot migrate: use a resource mapping in the template."
        if not vm.full_clone:
            return "A linked clone cannot migrate: set full_clone = true."
        if not copy or drive.storage in there or clone_storage(copy, source.config) in here.keys() & there.keys():
            return ""
        kinds = [here.get(drive.storage, {}).get("type"), there.get(copy.storage_for(slot), {}).get("type")]
        if not kinds[1]:
            return f"Give it a disk block with a storage that {node} has."
        return "A disk migrates to and from ZFS only if both storages are ZFS." if kinds.count("zfspool") == 1 else ""

    def _check_storages(self, vm: VmArguments, node: str) -> None:
        if self._cluster.storages(node) is None or (copy := vm.with_open_drives()) is None:
            return
        for drive in (it for it in copy.drives().values() if it.storage):
            if "images" not in self._cluster.usable_storages(node).get(drive.storage, {}).get("content", "").split(","):
                detail = f'The token sees no storage "{drive.storage}" on {node} that takes disk images.'
                raise NotReady("Storage not available", detail, at=drive.at)

    def _check_files(self, vm: VmArguments, node: str) -> None:
        """Check that each ISO and cloud image will be there, and that the images fit their disks."""
        for drive in copy.drives().values() if (copy := vm.with_open_drives()) else ():
            volume = drive.file if drive.kind == "cdrom" else drive.image
            found = re.match(r"[^:]+:(iso|import)/", volume)
            if found and (reason := why_missing(self._cluster, self._changes, node, volume, found[1])):
                raise NotReady(f"{'ISO' if found[1] == 'iso' else 'Image'} not found", reason, at=drive.at)
        check_image_sizes(vm, None, self._cluster, self._changes, node)

    def _check_source(self, vm: VmArguments, source: _Source) -> None:
        if (lock := source.config.get("lock", "clone")) not in ("clone", "create"):  # Those are waited for.
            raise NotReady("Template is locked", f'{source.vmid} has the lock "{lock}".', at=_origin(vm))
        for key, text in source.config.items():
            if is_raw_device(key, text) and not self._cluster.api.is_root:
                detail = f"Only root@pam may clone {key}, a device given by its address. Use a resource mapping there."
                raise sdk.Error("Template has a raw device", detail, at=_origin(vm))
        if vm.full_clone and source.is_running and TPM_SLOT in source.config:
            raise NotReady("Cannot clone a running VM with a TPM", f"Stop {source.vmid} first.", at=_origin(vm))
        for slot, drive in () if vm.full_clone else source.drives.items():
            kind = (self._cluster.storages(source.node) or {}).get(drive.storage, {}).get("type")
            is_linkable = decode(source.config.get("template"), False) and kind not in _WITHOUT_LINKED_CLONES
            if drive.kind == "disk" and slot != TPM_SLOT and not is_linkable:
                detail = f"That takes a template whose {slot} is not on thick LVM or iSCSI. Set full_clone = true."
                raise sdk.Error("Cannot make a linked clone", detail, at="full_clone")

    def _lacking_privileges(self, vm: VmArguments, source: _Source, is_migrated: bool) -> Iterator[sdk.Error]:
        needs = [("VM.Clone", f"/vms/{source.vmid}")] if source.vmid else []
        if (
            sdk.known(vm.pool, vm.vmid)
            and vm.vmid
            and not (vm.pool and self._cluster.may("VM.Allocate", f"/pool/{vm.pool}"))
        ):
            needs.append(("VM.Allocate", f"/vms/{vm.vmid}"))
        if is_migrated and sdk.known(vm.pool, vm.vmid):
            paths = [f"/vms/{vm.vmid}" if vm.vmid else "/vms", *([f"/pool/{vm.pool}"] if vm.pool else [])]
            needs += [] if any(self._cluster.may("VM.Migrate", path) for path in paths) else [("VM.Migrate", paths[0])]
        if sdk.known(vm.hastate) and vm.hastate:
            needs += [("Sys.Audit", "/"), ("Sys.Console", "/")]
        if not vm.full_clone:
            needs += [
                ("Datastore.AllocateSpace", f"/storage/{it.storage}")
                for it in source.drives.values()
                if it.kind == "disk"
            ]
        for key, text in source.config.items():
            if key.startswith(("hostpci", "usb")) and (name := parse(text).get("mapping")):
                needs.append(("Mapping.Use", f"/mapping/{'usb' if key.startswith('usb') else 'pci'}/{name}"))
        if sdk.known(vm.startup) and not OPTIONS["startup"].is_met(vm.startup, source.config):
            needs.append(("Sys.Modify", "/"))
        for privilege, path in dict.fromkeys(needs):
            if self._cluster.may(privilege, path) is False:
                purpose = "to set or clear startup" if privilege == "Sys.Modify" else "to make this VM"
                yield MissingPrivilege("Token lacks a privilege", f"It needs {privilege} on {path} {purpose}.")


def check_node(cluster: Cluster, node: str) -> None:
    entries = cluster.ask("/nodes")
    usable = sorted(entry["node"] for entry in entries or () if entry.get("status") != "offline")
    if entries and node not in usable:
        detail = f'The cluster has no node "{node}" online. It has: {", ".join(usable)}.'
        raise sdk.Error("Node not available", detail, at="target_node")


def check_pool(cluster: Cluster, changes: Sequence[sdk.Change], pool: str) -> None:
    if is_pool_made(changes, pool):
        return
    if is_pool_deleted(changes, pool):
        raise NotReady("Pool not found", f'This plan also deletes the pool "{pool}".', at="pool")
    if cluster.may("Pool.Audit", f"/pool/{pool}") and not cluster.sees_pool(pool):
        raise NotReady("Pool not found", f'The cluster has no pool "{pool}".', at="pool")


def _origin(vm: VmArguments) -> str:
    return "clone" if sdk.known(vm.clone) and vm.clone else "clone_id"


def _check_settings(vm: VmArguments, source: _Source) -> None:
    """Check the drives, the boot order and the machine type against the template.

    An unknown size or machine is most likely the template's, but may be one that only the apply tells.
    """
    try:
        if copy := vm.with_open_drives():
            drive_changes(copy, None, source.config)
            _check_boot_order(copy, source)
            for drive in (it for slot, it in copy.drives().items() if it.image and slot in source.config):
                raise sdk.Error("Invalid argument", "The template has a disk in the slot of import_from.", at=drive.at)
        if sdk.known(vm.pci, vm.pcis, vm.hostpci):
            check_machine(vm, vm.machine if sdk.known(vm.machine) else "", source.config)
    except sdk.Error as problem:
        raise _not_ready(problem) from None


def _check_boot_order(vm: VmArguments, source: _Source) -> None:
    """The server checks the order's devices when it changes a VM, though not when it makes one."""
    if source.vmid and sdk.known(vm.boot) and vm.boot != source.config.get("boot"):
        present = {*source.config, *vm.drives()}
        for slot in parse(vm.boot, "legacy").get("order", "").split(";"):
            if SLOT.fullmatch(slot) and slot not in present:
                raise sdk.Error("Invalid argument", f"boot names {slot}, and the VM has no drive there.", at="boot")


def _not_ready(problem: sdk.Error) -> NotReady:
    return NotReady(problem.summary, problem.detail, at=problem.at)
