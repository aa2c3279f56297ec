"""How the simulated server checks and changes a container's settings."""

import itertools
import random
import re

from tests.support.proxmox.cluster import Vm
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.schema import items_of
from tests.support.proxmox.settings import as_size, in_bytes, joined, normalised, split

MOUNT = re.compile(r"rootfs|mp\d+")
# pve-container, LXC/Config.pm: LXC_FASTPLUG_OPTIONS and vmconfig_hotplug_pending.
_AT_ONCE = re.compile(
    r"description|onboot|startup|protection|hostname|hookscript|cores|tags|lock|cpulimit|cpuunits|memory|swap|net\d+"
)
_PRIVILEGES = {
    "cores|cpuunits|cpulimit": "VM.Config.CPU",
    r"rootfs|mp\d+": "VM.Config.Disk",
    "memory|swap": "VM.Config.Memory",
    r"net\d+": "VM.Config.Network SDN.Use",
    "nameserver|searchdomain|hostname": "VM.Config.Network",
    "features": "VM.Allocate",
}


def add_container(cluster, vmid, hostname, *, node="pve", running=False, **more):
    config = {"hostname": hostname, "arch": "amd64", "ostype": "debian", "memory": 512, "swap": 512, "unprivileged": 1}
    config |= {"rootfs": f"local-zfs:subvol-{vmid}-disk-0,size=4G", "net0": card("name=eth0,bridge=vmbr0")} | more
    config = {key: str(value) for key, value in config.items() if value is not None}
    ct = cluster.vms[vmid] = Vm(vmid, node, config, running=running, kind="lxc")
    cluster.volumes |= own_volumes(ct)
    return ct


def own_volumes(ct):
    found = (split(text)[0] for key, text in ct.config.items() if MOUNT.fullmatch(key) or key.startswith("unused"))
    return {volume for volume in found if re.search(rf"-{ct.vmid}-disk-[^/]*$", volume)}


def remove(cluster, ct):
    """pve-container, LXC.pm: destroy_lxc_container."""
    cluster.volumes -= own_volumes(cluster.vms.pop(ct.vmid))


def card(text, *, new_address=False):
    """pve-container, LXC/Config.pm: parse_lxc_network."""
    options = split(text)[1] | {"type": "veth"}
    if new_address or "hwaddr" not in options:
        options["hwaddr"] = "BC:24:11:" + random.randbytes(3).hex(":").upper()
    return joined(f"name={options.pop('name')}", options)


def allocate(cluster, ct, storage, base=""):
    """pve-container, LXC.pm: alloc_disk."""
    cluster.need("Datastore.AllocateSpace")
    cluster.check_storage(ct.node, storage)
    form = {"zfspool": "subvol-{0}-disk-{1}", "dir": "{0}/vm-{0}-disk-{1}.raw"}.get(cluster.storages[storage])
    names = ((form or "vm-{0}-disk-{1}").format(ct.vmid, number) for number in itertools.count())
    name = next(it for it in names if not any(re.fullmatch(f"{storage}:(.*/)?{it}", old) for old in cluster.volumes))
    cluster.volumes.add(volume := f"{storage}:{base and f'{base}/'}{name}")
    return volume


def check_privileges(cluster, before, changes):
    """None removes a setting. pve-container, LXC.pm: check_ct_modify_config_perm."""
    for key, value in () if cluster.is_root else changes.items():
        cluster.need(next((it for keys, it in _PRIVILEGES.items() if re.fullmatch(keys, key)), "VM.Config.Options"))
        is_reserved = (
            key == "hookscript" or key.startswith("dev") or (MOUNT.fullmatch(key) and (value or "")[:1] == "/")
        )
        if key == "features":
            old, new = (split(text or "")[1] | {"nesting": ""} for text in (before.get(key), value))
            is_reserved = before.get("unprivileged") != "1" or old != new
        if is_reserved:
            raise Failure(f"Permission check failed (changing {key} is only allowed for root@pam)", 403)


def change(cluster, ct, changes):
    """What a running container cannot take stays pending. pve-container, LXC/Config.pm: update_pct_config."""
    for key, value in changes.items():
        if key == "unprivileged" or (value is None and key in ("memory", "rootfs", "ostype")):
            raise Failure(f"unable to modify or delete the option '{key}'")
        if MOUNT.fullmatch(key) and ct.config.get("protection") == "1":
            raise Failure(f"can't update CT {ct.vmid} drive '{key}' - protection mode enabled")
        if key.startswith("unused"):
            raise Failure(f"The simulator does not carry out '{key}'", 501)
    for key, value in changes.items():
        value = value and _normalised(key, value)
        is_late = value is None and re.fullmatch(r"net\d\d", key)
        ct.pending.pop(key, None)
        if not ct.running or (_AT_ONCE.fullmatch(key) and not is_late) or (key[:2] == "mp" and key not in ct.config):
            _store(cluster, ct, key, value)
        elif value != ct.config.get(key):
            ct.pending[key] = value


def _normalised(key, value):
    if key in ("nameserver", "searchdomain"):
        return " ".join(items_of(value))
    if key == "cpuunits":
        return str(min(int(value), 10_000))  # pve-common, CGroup.pm: clamp_cpu_shares
    return card(value) if key.startswith("net") else normalised(key, value)


def apply_pending(cluster, ct):
    """pve-container, LXC/Config.pm: vmconfig_apply_pending."""
    while ct.pending:
        _store(cluster, ct, *ct.pending.popitem())


def _store(cluster, ct, key, value):
    """pve-container, LXC/Config.pm: apply_pending_mountpoint; LXC.pm: create_disks."""
    if MOUNT.fullmatch(key):
        volume, options = split(value or "")
        if new := re.fullmatch(r"([^:/]+):([\d.]+)", volume):
            size = int(float(new[2]) * 1024) << 20
            volume = allocate(cluster, ct, new[1])
            value = joined(volume, options | {"size": as_size(size)})
        elif volume and not volume.startswith("/") and volume not in cluster.volumes:
            raise Failure(f"volume '{volume}' does not exist")
        ct.config = {name: it for name, it in ct.config.items() if not (name.startswith("unused") and it == volume)}
        if (old := split(ct.config.get(key, ""))[0]) != volume and old in cluster.volumes:
            ct.config[next(name for n in itertools.count() if (name := f"unused{n}") not in ct.config)] = old
    ct.config.pop(key, None)
    if value is not None:
        ct.config[key] = value


def size_of(text):
    return in_bytes(split(text)[1].get("size", "1G"))
