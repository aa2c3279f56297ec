"""The settings that Proxmox lets only root@pam change. No API token may, not even root's."""

from collections.abc import Iterator

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cpu import tuning_changes
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.properties import Properties, is_raw_device


def root_only_changes(vm: VmArguments, prior: VmArguments | None, config: Properties) -> Iterator[sdk.Error]:
    """An error for each such change that the VM's plan makes to these settings on the server."""
    if sdk.known(vm.pci, vm.pcis, vm.hostpci, vm.usb, vm.usbs, vm.serial):
        wanted, before = vm.host_ports(), prior.host_ports() if prior else {}
        for key in sorted({*wanted, *before}):
            old = config.get(key, "")
            new = wanted[key].render(old) if key in wanted else ""
            if new != old and wanted.get(key) != before.get(key):
                if is_raw_device(key, old) or is_raw_device(key, new):
                    other = "or give it a name under Datacenter > Resource Mappings, and use that as mapping_id"
                    yield _error(f"{key}, a device given by its address", other)
                elif key.startswith("serial") and {old, new} - {"", "socket"}:
                    yield _error(f"{key}, a port of the node")
    if sdk.known(vm.cpu) and "affinity" in tuning_changes(vm.cpu, prior.cpu if prior else [], config):
        yield _error("a CPU affinity")
    if sdk.known(vm.args) and vm.args and vm.args not in (config.get("args"), prior and prior.args):
        yield _error("args")
    for slot, drive in copy.drives().items() if (copy := vm.with_open_drives()) else ():
        found = AttachedDrive.at(config, slot)
        if drive.kind == "passthrough" and drive.file.startswith("/") and not (found and found.volume == drive.file):
            yield _error(f"{slot}, a disk given by its path")


def _error(what: str, other: str = "") -> sdk.Error:
    advice = 'Sign in with pm_user = "root@pam" and pm_password' + (other and f", {other}")
    return sdk.Error("Only root@pam may do this", f"Proxmox lets no API token or other user change {what}. {advice}.")
