"""Starting and stopping a VM, and asking its guest agent."""

import re

from tests.support.proxmox.endpoints.vm_config import SOURCE
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import VM, Task, endpoint


@endpoint(f"GET {VM}/status/current", needs="VM.Audit", source=f"{SOURCE}: vm_status")
def status(cluster, *, node, vmid):
    vm = cluster.vm(node, vmid)
    told = {"vmid": vm.vmid, "status": "running" if vm.running else "stopped", "ha": {"managed": int(vm.under_ha)}}
    return told | ({"running-qemu": "10.0.0"} if vm.running and not vm.is_starting else {})


@endpoint(
    f"POST {VM}/status/start",
    r"""
    timeout=int:0.. machine=<machine> skiplock=bool stateuri=text:..128 force-cpu=text migratedfrom=<pve-node>
    migration_type=secure|insecure migration_network=<CIDR> targetstorage=<storage-pair-list>
    with-conntrack-state@9=bool nets-host-mtu=~net\d+=\d+(,net\d+=\d+)*
    """,
    needs="VM.PowerMgmt",
    root_only=("skiplock", "stateuri", "force-cpu", "migratedfrom", "migration_type", "migration_network"),
    source=f"{SOURCE}: vm_start",
)
def start(cluster, *, node, vmid):
    if (vm := cluster.vm(node, vmid)).under_ha:
        return Task(node, "hastart", vmid, lambda: cluster.request_ha_state(vm, "started"))
    return Task(node, "qmstart", vmid, lambda: cluster.power_on(cluster.unlocked(node, vmid)))


@endpoint(
    f"POST {VM}/status/stop",
    "timeout=int:0.. skiplock,keepActive,overrule-shutdown=bool migratedfrom=<pve-node>",
    needs="VM.PowerMgmt",
    root_only=("skiplock", "keepActive", "migratedfrom"),
    source=f"{SOURCE}: vm_stop",
)
def stop(cluster, *, node, vmid):
    return shut_down(cluster, node=node, vmid=vmid, forceStop="1")


@endpoint(
    f"POST {VM}/status/shutdown",
    "timeout=int:0.. skiplock,keepActive,forceStop=bool",
    needs="VM.PowerMgmt",
    root_only=("skiplock", "keepActive"),
    source=f"{SOURCE}: vm_shutdown; pve-ha-manager, HA/Manager.pm: next_state_started",
)
def shut_down(cluster, *, node, vmid, forceStop="0"):
    if (vm := cluster.vm(node, vmid)).under_ha:
        return Task(node, "hastop", vmid, lambda: cluster.request_ha_state(vm, "stopped"))
    return Task(node, "qmshutdown", vmid, lambda: _power_down(cluster, node, vmid, forceStop == "1"))


@endpoint(
    f"POST {VM}/status/reboot",
    "timeout=int:0..",
    needs="VM.PowerMgmt",
    source=f"{SOURCE}: vm_reboot; CLI/qm.pm: cleanup",
)
def reboot(cluster, *, node, vmid):
    if not (vm := cluster.vm(node, vmid)).running:
        raise Failure(f"VM {vmid} not running")

    def work():
        _power_down(cluster, node, vmid, False)
        cluster.later(cluster.restart_seconds, lambda: cluster.power_on(vm))

    return Task(node, "qmreboot", vmid, work)


def _power_down(cluster, node, vmid, is_forced):
    if not ((vm := cluster.unlocked(node, vmid)).obeys_acpi or is_forced):
        raise Failure("VM quit/powerdown failed - got timeout")
    cluster.power_off(vm)


@endpoint(
    f"GET {VM}/agent/network-get-interfaces",
    needs="VM.Monitor@8 VM.GuestAgent.Audit|VM.GuestAgent.Unrestricted@9",
    source="qemu-server, API2/Qemu/Agent.pm: register_command",
)
def interfaces(cluster, *, node, vmid):
    """The agent comes up on the third try after a start. The address is 198.51.100.N, N being the vmid modulo 250."""
    vm = cluster.vm(node, vmid)
    vm.agent_pings += 1
    if not vm.running or not vm.has_agent or vm.agent_pings < 3 or not vm.config.get("agent", "").startswith("1"):
        raise Failure("QEMU guest agent is not running" if vm.running else f"VM {vmid} is not running")
    cards = {"00:00:00:00:00:00": ["127.0.0.1"], "02:42:00:00:00:01": ["203.0.113.1"]}
    if mac := re.search(r"=([\dA-F:]{17})", vm.config.get("net0", "")):
        cards[mac[1].lower()] = ["fe80::1", f"198.51.100.{vm.vmid % 250}", f"2001:db8::{vm.vmid % 250}"]
    return {
        "result": [
            {"hardware-address": card, "ip-addresses": [{"ip-address": address} for address in addresses]}
            for card, addresses in cards.items()
        ]
    }
