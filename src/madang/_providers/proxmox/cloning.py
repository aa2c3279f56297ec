"""Finding the template, and making the clone."""

from collections.abc import Callable
from typing import Any

from madang import sdk
from madang._base.diagnostics import suggestion
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster, Request
from madang._providers.proxmox.drive_changes import drive_changes
from madang._providers.proxmox.drives import stored_drives
from madang._providers.proxmox.guest import Guest
from madang._providers.proxmox.properties import Properties


def source_of(vm: VmArguments, listed: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """The listed VM to clone. Of several with the name: a template before a VM, and then one on the target node."""
    vms = [entry for entry in listed.values() if entry.get("type", "qemu") == "qemu"]
    found = [it for it in vms if (it.get("name") == vm.clone if vm.clone else int(it["vmid"]) == vm.clone_id)]
    found = [entry for entry in found if entry.get("template")] or found
    found = [entry for entry in found if entry["node"] in (vm.target_node, *vm.target_nodes)] or found
    if not found:
        hint = suggestion(vm.clone, [entry.get("name", "") for entry in vms]) if vm.clone else ""
        detail = f'The token sees no VM or template "{vm.clone or vm.clone_id}". It needs VM.Audit on it.{hint}'
        raise sdk.Error("Template not found", detail, at="clone" if vm.clone else "clone_id")
    if len({entry["node"] for entry in found}) < len(found):
        ids = ", ".join(str(entry["vmid"]) for entry in found)
        raise sdk.Error("Ambiguous template", f'{ids} are all named "{vm.clone}". Choose with clone_id.', at="clone")
    return found[0]


def clone(vm: VmArguments, cluster: Cluster, record: Callable[[Guest], None]) -> Guest:
    """Clone the template. `record` is called as soon as the VM exists, or may.

    The server clones to another node only between shared storages. Otherwise the clone is made beside the template.
    """
    entry = source_of(vm, cluster.listed())
    source = Guest(cluster, entry["node"], int(entry["vmid"])).load()
    drive_changes(vm, None, source.config)  # What the template rules out is refused before there is a clone.
    check_machine(vm, vm.machine, source.config)
    storage = clone_storage(vm, source.config)
    known = cluster.storages(source.node) or {}
    is_local = any(not known.get(it.storage, {}).get("shared", 1) for it in stored_drives(source.config).values())

    def guest_for(vmid: int) -> Guest:
        return Guest(cluster, source.node if source.node in vm.nodes() or is_local else vm.node_for(vmid), vmid)

    def request(vmid: int) -> Request:
        guest = guest_for(vmid)
        route = {source.node, vm.node_for(vmid)}
        is_reached = source.node in vm.nodes() or (
            is_local and all(storage in cluster.usable_storages(it) for it in route)
        )
        parameters: dict[str, object] = {
            "newid": vmid,
            "name": vm.name or None,
            "pool": vm.pool or None,
            "full": int(vm.full_clone),
            "target": None if guest.node == source.node else guest.node,
            "storage": storage if storage and vm.full_clone and is_reached else None,  # or its disks move afterwards
        }
        return f"{source.path}/clone", parameters

    cluster.await_release(vm.vmid)
    with cluster.api.clone_turn:
        cluster.ctx.sleep(0)  # A turn that comes after Ctrl-C starts nothing.
        return guest_for(cluster.make_vm(vm.vmid, request, lambda vmid: record(guest_for(vmid))))


def clone_storage(vm: VmArguments, template: Properties) -> str:
    """The storage that is configured for the first of the template's disks."""
    return next((it.storage for slot, it in vm.drives().items() if it.kind == "disk" and slot in template), "")


def check_machine(vm: VmArguments, wanted: str, template: Properties) -> None:
    """Fail if a PCI Express device is given to a machine type other than q35."""
    machine = wanted or template.get("machine", "")
    if "q35" not in machine and any(device.pcie for device in vm.pci_devices().values()):
        raise sdk.Error("Invalid argument", 'A PCI device with pcie needs machine = "q35".', at="machine")
