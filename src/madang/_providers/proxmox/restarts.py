"""Which planned changes a running VM cannot take. At the apply, the server has the last word."""

from collections.abc import Iterator
from typing import Final

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cpu import tuning_of
from madang._providers.proxmox.drives import Drive
from madang._providers.proxmox.options import CLOUD_INIT, MASK, OPTIONS

_READ_AT_START: Final = (
    *("agent", "qemu_os", "bios", "machine", "args", "boot", "bootdisk", "kvm", "scsihw", "hotplug"),
    *("cores", "sockets", "numa", "cpu_type", "serial", "vga", "rng", "pci", "pcis", "hostpci"),
    *CLOUD_INIT,
)
_KEPT_WITHOUT_BLOCK: Final = ("efidisk", "tpm_state", "smbios")
_HOTPLUG_FEATURES: Final = {
    "memory": "memory",
    "vcpus": "cpu",
    "network": "network",
    "tablet": "usb",
    "usb": "usb",
    "usbs": "usb",
}
_DRIVES: Final = ("disks", "disk", "iso", "cloudinit_cdrom_storage")
_FIXED_DISK_OPTIONS: Final = ("asyncio", "cache", "discard", "emulatessd", "iothread", "readonly")
MAY_NEED_RESTART: Final = (*_READ_AT_START, *_KEPT_WITHOUT_BLOCK, *_HOTPLUG_FEATURES, *_DRIVES, "balloon", "cpu")


def changed(vm: VmArguments, prior: VmArguments, *names: str) -> list[str]:
    return [name for name in names if not sdk.known(getattr(vm, name)) or getattr(vm, name) != getattr(prior, name)]


def restart_causes(vm: VmArguments, prior: VmArguments) -> Iterator[str]:
    """The arguments and drives whose change takes a restart, or may."""
    yield from (name for name in changed(vm, prior, *_READ_AT_START) if getattr(prior, name) != MASK)
    yield from (name for name in changed(vm, prior, *_KEPT_WITHOUT_BLOCK) if _may_be_set(getattr(vm, name)))
    features = set(OPTIONS["hotplug"].tidy(prior.hotplug).split(","))
    for name in changed(vm, prior, *_HOTPLUG_FEATURES):
        is_plugged = not name.startswith("usb") or prior.qemu_os in ("l26", "win8", "win10", "win11")
        if not is_plugged or _HOTPLUG_FEATURES[name] not in features:
            yield name
    if not sdk.known(vm.balloon) or bool(vm.balloon) != bool(prior.balloon):
        yield "balloon"
    if not sdk.known(vm.cpu) or tuning_of(vm.cpu) != tuning_of(prior.cpu):
        yield "cpu"
    if not (names := changed(vm, prior, *_DRIVES)) or (copy := vm.with_open_drives()) is None:
        yield from names
        return
    after, before = copy.drives(), prior.drives()
    for slot in sorted({*after, *(slot for slot, drive in before.items() if vm.detaches(drive))}):
        is_pluggable = "disk" in features and slot.startswith(("scsi", "virtio"))
        if _is_fixed(before.get(slot), after.get(slot), is_pluggable):
            yield slot


def _may_be_set(value: object) -> bool:
    return value is sdk.UNKNOWN or bool(value)


def _is_fixed(old: Drive | None, new: Drive | None, is_pluggable: bool) -> bool:
    kinds = {drive.kind for drive in (old, new) if drive}
    if kinds & {"ignore", "efi", "tpm"}:
        return False
    if not (old and new) or len(kinds) > 1:
        return not is_pluggable or "cloudinit" in kinds
    if new.kind in ("cdrom", "cloudinit"):
        return new.kind == "cloudinit" and old.meaning != new.meaning
    is_other = new.kind == "passthrough" and old.file != new.file and not is_pluggable
    return is_other or any(getattr(old.block, name) != getattr(new.block, name) for name in _FIXED_DISK_OPTIONS)
