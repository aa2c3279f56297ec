"""Making a VM on the server what its plan says, and touching nothing that the plan did not show."""

import re
from typing import Final

from madang import sdk
from madang._providers.proxmox.api import Refused
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cpu import tuning_changes
from madang._providers.proxmox.drive_changes import drive_changes
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.guest import Guest
from madang._providers.proxmox.options import CLOUD_INIT, MASK
from madang._providers.proxmox.properties import Properties, parse
from madang._providers.proxmox.smbios import SMBIOS_KEY

_BOOT: Final = ("boot", "bootdisk")


def configure(vm: VmArguments, prior: VmArguments | None, guest: Guest) -> set[str]:
    """Apply the planned settings, devices and drives, and return the keys that changed.

    `prior` is None for a new VM.
    """
    drives = drive_changes(vm, prior, guest.config)
    if drives.needs_stop and guest.is_running():
        stop_for(drives.needs_stop, vm, guest)
    # Protection forbids detaching, so it is cleared first and set last.
    if guest.flag("protection") and (prior is None or (prior.protection and not vm.protection)):
        guest.configure({"protection": "0"})
    booting: Properties = {key: guest.config[key] for key in _BOOT if key in guest.config}
    options = _options(vm, prior, guest.config)
    guest.configure(dict.fromkeys(sorted(drives.detach)))
    settings = {**options, **_devices(vm, prior, guest.config), **drives.settings}
    protection = {"protection": settings.pop("protection")} if "protection" in settings else {}
    guest.configure({key: value for key, value in settings.items() if key not in _BOOT})
    _set_boot(guest, booting, settings)
    for move in drives.moves:
        guest.move_disk(move)
    for slot, size in drives.sizes.items():
        # A storage may have rounded an imported image up to this size, or just past it.
        if not ((found := AttachedDrive.at(guest.config, slot)) and found.has_size(size)):
            guest.cluster.run("PUT", f"{guest.path}/resize", {"disk": slot, "size": size})
    if drives.sizes:
        guest.load()
    guest.configure(protection)
    return {*settings, *drives.detach}


def first_settings(vm: VmArguments) -> dict[str, str | None]:
    """What a VM with no template is made with.

    `configure` adds the protection, which would keep a failed VM from being replaced, and SMBIOS, which needs the UUID.
    """
    settings = {**_options(vm, None, {}), **_devices(vm, None, {}), **drive_changes(vm, None, {}).settings}
    return {key: value for key, value in settings.items() if key not in ("protection", SMBIOS_KEY)}


def _set_boot(guest: Guest, before: Properties, settings: dict[str, str | None]) -> None:
    """Set the boot order, or restore it after other changes.

    The server adds a CD drive to the order, takes a detached drive out, and drops bootdisk with any new order.
    """
    kept = dict(before)
    order = parse(kept.get("boot", ""), "legacy").get("order")
    if order and guest.config.get("boot") != kept["boot"]:
        present = [device for device in order.split(";") if device in guest.config]
        kept["boot"] = kept["boot"].replace(order, ";".join(present)) if present else ""
    for key in _BOOT:
        if (wanted := settings.get(key, kept.get(key))) and wanted != guest.config.get(key):
            guest.configure({key: wanted})


def _options(vm: VmArguments, prior: VmArguments | None, config: Properties) -> dict[str, str | None]:
    before = {option.key: getattr(holder, name) for option, holder, name in (prior.options() if prior else ())}
    changes = {}
    for option, holder, name in vm.options():
        value = getattr(holder, name)
        if value is not None and value != before.get(option.key) and not option.is_met(value, config):
            changes[option.key] = option.write(value, config)
    with_type = config | {"cpu": changes.get("cpu") or config.get("cpu", "")}
    return changes | tuning_changes(vm.cpu, prior.cpu if prior else [], with_type)


def _devices(vm: VmArguments, prior: VmArguments | None, config: Properties) -> dict[str, str | None]:
    wanted, before = vm.devices(), prior.devices() if prior else {}
    if not vm.smbios:
        before.pop(SMBIOS_KEY, None)
    if prior and prior.imported and not vm.network:
        before = {key: device for key, device in before.items() if not key.startswith("net")}
    # If any network card is listed, those are all: the template's others go.
    dropped = before if prior else [key for key in config if vm.network and re.fullmatch(r"net\d+", key)]
    changes: dict[str, str | None] = {key: None for key in dropped if key not in wanted and key in config}
    for key, device in wanted.items():
        # A VM that moves to another node may have had to hand over its device here.
        is_due = device != before.get(key) or (key.startswith("hostpci") and key not in config)
        if is_due and (text := device.render(config.get(key, ""))) != config.get(key, ""):
            changes[key] = text or None
    return changes


def needs_reboot(guest: Guest, prior: VmArguments, changed: set[str]) -> bool:
    """Whether a running VM needs a reboot for these changes. What someone else left pending is no reason."""
    if prior.cipassword == MASK:
        changed = changed - {"cipassword"}  # After an import, most likely the same one.
    # Cloud-init's settings are never pending, but the guest reads them only while it boots.
    return bool(prior.reboot_required or changed & set(CLOUD_INIT) or (changed and changed & guest.pending()))


def stop_for(purpose: str, vm: VmArguments, guest: Guest) -> None:
    """Shut a running VM down, if its arguments allow that."""
    if not vm.automatic_reboot and vm.vm_state != "stopped":
        raise sdk.Error("VM must be stopped", f'{purpose} only then. Set automatic_reboot, or vm_state = "stopped".')
    shut_down(guest)


def shut_down(guest: Guest) -> None:
    guest.power("shutdown", forceStop=1)


def reboot(guest: Guest) -> None:
    guest.cluster.ctx.progress("Rebooting")
    try:
        guest.power("reboot")
    except Refused as problem:
        if not re.search(r"timeout|powerdown failed", problem.reason) or problem.is_lock_trouble:
            raise
        guest.cluster.ctx.warn("VM was powered off", "The guest did not shut down in time for its reboot.")
        guest.power("stop")
        guest.power("start")
    else:
        guest.await_restart()
