"""Reading and changing a VM's settings."""

from tests.support.proxmox import settings
from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.routing import VM, Task, endpoint
from tests.support.proxmox.schema import items_of
from tests.support.proxmox.vm_permissions import check_change
from tests.support.proxmox.vm_schema import SETTINGS, SETTINGS_TABLE

SOURCE = "qemu-server, API2/Qemu.pm"
_KINDS = ("Disk", "CDROM", "CPU", "Memory", "Network", "HWType", "Options", "Cloudinit")


@endpoint(
    f"GET {VM}/config",
    "current=bool snapshot=<pve-configid>&text:..40",
    needs="VM.Audit",
    source=f"{SOURCE}: vm_config",
)
def config(cluster, *, node, vmid, current="0"):
    vm = cluster.vm(node, vmid)
    shown = {}
    for key, value in (vm.config if current == "1" else vm.next_config).items():
        parameter = SETTINGS_TABLE.find(key, cluster.version)
        shown[key] = int(value) if parameter and parameter.type in ("int", "bool") else value
    return shown | {"digest": vm.digest} | ({"cipassword": "*" * 10} if "cipassword" in shown else {})


@endpoint(f"GET {VM}/pending", needs="VM.Audit", source=f"{SOURCE}: vm_pending")
def pending(cluster, *, node, vmid):
    vm = cluster.vm(node, vmid)
    waiting = {key: {"delete": 1} if value is None else {"pending": value} for key, value in vm.pending.items()}
    return [
        {"key": key} | ({"value": vm.config[key]} if key in vm.config else {}) | waiting.get(key, {})
        for key in vm.config | vm.pending
    ]


def check_changes(cluster, before, changes):
    """None removes a setting."""
    for key, value in changes.items():
        if not SETTINGS_TABLE.find(key, cluster.version):
            raise Failure(f"The simulator does not carry out '{key}'", 501)
        if value is not None:
            settings.check_value(key, value)
        check_change(cluster, key, before.get(key), value)
    after = before | changes
    if int(after.get("balloon") or 0) > int((after.get("memory") or "512").removeprefix("current=")):
        raise Failure("balloon value too large (must be smaller than assigned memory)")


@endpoint(
    f"POST {VM}/config",
    f"""
    {SETTINGS} delete,revert=<pve-configid-list> force>delete=bool digest=text:..40 skiplock=bool
    background_delay=int:1..30
    """,
    needs="|".join(f"VM.Config.{kind}" for kind in _KINDS),
    root_only=("skiplock",),
    source=f"{SOURCE}: update_vm_api",
)
def configure(cluster, *, node, vmid, delete="", digest=None, **given):
    for key in items_of(delete):
        if key in given or not SETTINGS_TABLE.find(key, cluster.version):
            raise invalid("delete", f"'{key}' is unknown, or is set as well")
    if not (changes := dict.fromkeys(items_of(delete)) | given):
        raise Failure("no options specified")
    vm = cluster.unlocked(node, vmid)
    check_changes(cluster, vm.config | vm.next_config, changes)
    if digest and digest != vm.digest:
        raise Failure("checksum mismatch (file change by other user?)")
    return Task(node, "qmconfig", vmid, lambda: cluster.change(vm, changes))
