"""Moving a VM to another node, with its local disks."""

from contextlib import suppress

from madang._providers.proxmox.api import ApiError, Refused
from madang._providers.proxmox.applying import stop_for
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.drive_changes import drive_changes
from madang._providers.proxmox.drives import TPM_SLOT, stored_drives
from madang._providers.proxmox.guest import Guest
from madang._providers.proxmox.properties import is_host_device


def migrate(vm: VmArguments, prior: VmArguments | None, guest: Guest, node: str) -> None:
    """Migrate the VM. One with a device of its node cannot move while it runs, and is left stopped."""
    if not (any(is_host_device(*setting) for setting in guest.config.items()) and guest.is_running()):
        _move(vm, prior, guest, node)
        return
    stop_for("A VM with a PCI or USB device can migrate", vm, guest)
    try:
        # The other node may lack a device that the VM is about to lose.
        wanted, before = vm.devices(), prior.devices() if prior else {}
        changing = (key for key, device in before.items() if device != wanted.get(key))
        guest.configure({key: None for key in changing if is_host_device(key, guest.config.get(key, ""))})
        _move(vm, prior, guest, node)
    except Refused:
        with suppress(ApiError):
            guest.power("start")
        raise


def _move(vm: VmArguments, prior: VmArguments | None, guest: Guest, node: str) -> None:
    here, there = (guest.cluster.usable_storages(name) for name in (guest.node, node))
    # A linked clone's local disk cannot migrate, but its copy can.
    for move in drive_changes(vm, prior, guest.config).moves:
        if move["storage"] in here.keys() & there.keys() and move["disk"] != TPM_SLOT:
            guest.move_disk(move)
    storages: dict[str, str] = {}
    for slot, drive in sorted(stored_drives(guest.config).items(), key=lambda pair: pair[1].kind != "disk"):
        if drive.storage in here.keys() - there.keys() and (wanted := vm.storage_for(slot)):
            storages.setdefault(drive.storage, wanted)
    guest.migrate(node, storages)
