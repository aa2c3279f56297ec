"""Who may give a VM which setting. Each rule is from qemu-server, API2/Qemu.pm, unless it names another file."""

import re

from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.settings import CLOUD_INIT, is_disc, split
from tests.support.proxmox.vm_schema import DRIVE

# check_vm_modify_config_perm. What is not here is for root alone.
_PRIVILEGES = {
    r"cores|cpu|cpulimit|cpuunits|numa\d*|smp|sockets|vcpus": "VM.Config.CPU",
    "memory|balloon|shares|allow-ksm": "VM.Config.Memory",
    r"acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog|audio0|rng0|(serial|usb|hostpci)\d+": (
        "VM.Config.HWType"
    ),
    "agent|autostart|bios|description|keyboard|localtime|migrate_downtime|migrate_speed|name|onboot": (
        "VM.Config.Options"
    ),
    "ostype|protection|reboot|startdate|tdf|template|tags": "VM.Config.Options",
    "startup": "VM.Config.Options Sys.Modify",
    "freeze": "VM.PowerMgmt",
    r"boot|bootdisk|vmstatestorage|unused\d+": "VM.Config.Disk",
    r"virtiofs\d": "VM.Config.Disk Mapping.Use",
    r"net\d+": "VM.Config.Network",
    CLOUD_INIT.pattern: "VM.Config.Cloudinit|VM.Config.Network",
}


def check_change(cluster, key, old, new):
    """Either value may be None. It takes the same rights to remove or replace a device as to add it."""
    if DRIVE.fullmatch(key):
        for text in filter(None, (old, new)):  # check_drive_perms
            kind = "VM.Config.CDROM" if is_disc(text) else "VM.Config.Disk"
            cluster.need("VM.Config.Cloudinit VM.Config.CDROM" if "cloudinit" in text else kind)
        if new:
            _check_volume(cluster, split(new)[0])
        return
    privileges = next((it for names, it in _PRIVILEGES.items() if re.fullmatch(names, key)), None)
    if privileges:
        cluster.need(privileges)
    else:
        cluster.need_root(f"only root can set '{key}' config")
    for text in filter(None, (old, new)):
        check_device(cluster, key, text)
        if key.startswith("serial") and text != "socket":  # check_vm_create_serial_perm
            cluster.need_root(f"only root can set '{key}' config for real devices")
        if key.startswith("hostpci") and "romfile" in split(text)[1] and not cluster.is_root:  # check_hostpci_perm
            raise invalid(key, "only root@pam can set 'romfile' option")


def check_device(cluster, key, text):
    """A clone is checked for these too. QemuServer.pm: check_mapping_access and check_bridge_access."""
    first, options = split(text)
    host = first or options.get("host", "")
    if re.fullmatch(r"net\d+", key) and "bridge" in options:
        cluster.need("SDN.Use")
    elif key == "rng0" and "/dev/hwrng" in text:
        cluster.need("Mapping.Use")
    elif re.fullmatch(r"(hostpci|usb)\d+", key) and host.lower() != "spice":
        if host:
            kind = "real" if key.startswith("usb") else "non-mapped"
            cluster.need_root(f"only root can set '{key}' config for {kind} devices")
        elif "mapping" not in options:
            raise Failure("either 'host' or 'mapping' must be set.")
        cluster.need("Mapping.Use")


def _check_volume(cluster, volume):
    """check_storage_access, and pve-storage, Storage.pm: check_volume_access."""
    storage, _, name = volume.partition(":")
    if volume == "cdrom":
        cluster.need("Sys.Console")
    elif volume.startswith("/"):
        cluster.need_root("Only root can pass arbitrary filesystem paths.")
    elif re.fullmatch(r"[\d.]+", name):
        cluster.need("Datastore.AllocateSpace", f"/storage/{storage}")
    elif name.startswith("iso/"):
        cluster.need("Datastore.Allocate|Datastore.AllocateSpace|Datastore.Audit", f"/storage/{storage}")
