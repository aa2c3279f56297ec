"""Bringing what the server has into a VM's attributes."""

import re
from copy import deepcopy
from itertools import takewhile
from typing import Any

from madang._providers.proxmox.arguments import DEFAULT_DESCRIPTION, SHORT_DRIVES, SPELLINGS, VmArguments
from madang._providers.proxmox.blocks import inside
from madang._providers.proxmox.devices import NetworkCard, Pci
from madang._providers.proxmox.drives import (
    BUSES,
    EFI_SLOT,
    SLOT,
    TPM_SLOT,
    AttachedDrive,
    Disks,
    EfiDisk,
    TpmState,
    slot_for,
)
from madang._providers.proxmox.guest import Guest
from madang._providers.proxmox.options import MASK, OPTIONS
from madang._providers.proxmox.properties import Properties


def refresh(vm: VmArguments, guest: Guest, running: bool) -> None:
    """Set the VM's attributes from the server's settings.

    The user's spelling stays wherever it means the same. Only the drives and devices that `vm` has are looked at.
    """
    config = guest.config
    vm.id, vm.vmid, vm.current_node, vm.smbios_uuid = guest.id, guest.vmid, guest.node, guest.uuid
    vm.identity_confirmed = bool(vm.identity_confirmed) or not guest.is_being_made
    vm.target_node = vm.target_node and guest.node
    vm.vm_state = "running" if running else "stopped"
    for option, holder, name in vm.options():
        value, found = getattr(holder, name), option.read(config)
        if name == "cipassword":
            vm.cipassword = value if found else ""
        elif name == "ciupgrade" and name not in config:
            continue  # Early releases of Telmate never set it, and to set it now would reboot the VM.
        elif value is None or (option.inherited and not value) or not option.satisfies(found, value):
            setattr(holder, name, found)
    for name, (spelling, _) in SPELLINGS.items():
        for holder, key in vm.holders(spelling):
            setattr(holder, key, getattr(vm, name))
    for cpu in vm.cpu:
        cpu.read_tuning(config)
    _match_devices(vm, config)
    for key, device in vm.devices().items():
        device.read_from(config.get(key, ""))
    _match_drives(vm, config)
    for slot, drive in vm.drives().items():
        if drive.kind != "ignore" and (attached := AttachedDrive.at(config, slot)):
            drive.read_from(attached)
            if drive.at in SHORT_DRIVES:
                setattr(vm, drive.at, drive.storage or drive.block.iso)


def add_imported_blocks(vm: VmArguments, guest: Guest) -> None:
    """Give an imported VM a block for each network card, drive and PCI device, for `refresh` to fill in."""
    config = guest.config
    vm.target_node, vm.cipassword, vm.imported = guest.node, MASK, True
    vm.efidisk = [EfiDisk(storage="")] if EFI_SLOT in config else []
    vm.tpm_state = [TpmState(storage="")] if TPM_SLOT in config else []
    vm.network = [NetworkCard(id=number, model="") for number in _numbers("net", config)]
    vm.pci = [Pci(id=number) for number in _numbers("hostpci", config)]
    buses: dict[str, dict[str, Any]] = {}
    for slot in filter(SLOT.fullmatch, config):
        if attached := AttachedDrive.at(config, slot):
            buses.setdefault(slot.rstrip("0123456789"), {})[slot] = [slot_for(attached)]
    vm.disks = [Disks(**{name: [BUSES[name](**slots)] for name, slots in buses.items()})] if buses else []


def drop_repetition(vm: VmArguments) -> None:
    """Set to None what an imported VM's generated block need not say: second spellings, and defaults."""
    for name, (spelling, default) in SPELLINGS.items():
        for holder, key in vm.holders(spelling):
            setattr(holder, key, None)
        if getattr(vm, name) == default:
            setattr(vm, name, None)
    description = (vm.description or "").strip()
    vars(vm).update(description=None if description in ("", DEFAULT_DESCRIPTION) else description, cipassword=None)
    vars(vm).update(
        {name: None for name, it in OPTIONS.items() if it.inherited and not (getattr(vm, name) or "").strip()}
    )
    for drive in vm.drives().values():
        if getattr(drive.block, "format", None) == "raw":
            drive.block.format = None


def fill_in(vm: VmArguments, guest: Guest, running: bool) -> None:
    """After a change, set the attributes that the plan left unknown. All else has to stay as it was planned."""
    seen = deepcopy(vm)
    refresh(seen, guest, running)
    devices, drives = seen.devices(), seen.drives()
    pairs: list[tuple[object, object]] = [(vm, seen)]
    pairs += [(device, devices.get(key)) for key, device in vm.devices().items()]
    pairs += [(drive.block, drives[slot].block) for slot, drive in vm.drives().items() if slot in drives]
    for planned, found in pairs:
        for name in [name for name, value in vars(planned).items() if value is None]:
            setattr(planned, name, getattr(found, name, None))


def _numbers(prefix: str, config: Properties) -> list[int]:
    return sorted(int(key.removeprefix(prefix)) for key in config if re.fullmatch(rf"{prefix}\d+", key))


def _match_devices(vm: VmArguments, config: Properties) -> None:
    if vm.network:
        numbers, listed = _numbers("net", config), {card.id for card in vm.network}
        added = [NetworkCard(id=number, model="") for number in numbers if number not in listed]
        vm.network = [card for card in vm.network if card.id in numbers] + added
    vm.serial = [port for port in vm.serial if f"serial{port.id}" in config]
    vm.vga = vm.vga if "vga" in config else []
    vm.pci = [device for device in vm.pci if f"hostpci{device.id}" in config]
    for name, slot in inside(vm.pcis):
        if f"host{name}" not in config:
            slot.mapping, slot.raw = [], []
    vm.rng = vm.rng if "rng0" in config else []
    for name, slot in inside(vm.usbs):
        if name not in config:
            slot.device, slot.port, slot.mapping, slot.spice = [], [], [], []
    # Where a block's position is its slot, those after a missing one go too, and so the plan sets them all again.
    vm.hostpci = list(takewhile(lambda item: f"hostpci{vm.hostpci.index(item)}" in config, vm.hostpci))
    missing = {id(device) for key, device in vm.usb_devices().items() if key not in config}
    kept = list(takewhile(lambda item: id(item) not in missing, vm.usb))
    vm.usb = kept + [item for item in vm.usb[len(kept) :] if item.id is not None and id(item) not in missing]


def _match_drives(vm: VmArguments, config: Properties) -> None:
    """Drop the blocks of drives that are gone, and change those whose slot now holds another kind."""
    vm.efidisk = vm.efidisk if EFI_SLOT in config else []
    vm.tpm_state = vm.tpm_state if TPM_SLOT in config else []
    for slot, drive in vm.drives().items():
        found = AttachedDrive.at(config, slot)
        if drive.at in SHORT_DRIVES and not (found and found.kind == drive.kind):
            setattr(vm, drive.at, "")
    vm.disk = [item for item in vm.disk if item.type == "ignore" or item.slot in config]
    for item in vm.disk:
        item.format, item.size = item.format or "", item.size or ""
        if item.type != "ignore" and (found := AttachedDrive.at(config, item.slot)):
            vars(item).update(type=found.kind, passthrough=item.passthrough and item.type == found.kind)
    drives = vm.drives()
    for _, bus in inside(vm.disks):
        for name in [
            name for name, items in vars(bus).items() if items and name in drives and drives[name].kind != "ignore"
        ]:
            found = AttachedDrive.at(config, name)
            if found is None or found.kind != drives[name].attached_kind:
                setattr(bus, name, [slot_for(found)] if found else [])
