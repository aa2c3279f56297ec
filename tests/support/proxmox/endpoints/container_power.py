"""Starting and stopping containers."""

from tests.support.proxmox import containers
from tests.support.proxmox.endpoints.container_creation import CT
from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import Task, endpoint

_SOURCE = "pve-container, API2/LXC/Status.pm"


def _power(action, parameters):
    root_only = ("skiplock",) if "skiplock" in parameters else ()
    source = f"{_SOURCE}: vm_{action}"
    return endpoint(f"POST {CT}/status/{action}", parameters, needs="VM.PowerMgmt", root_only=root_only, source=source)


def _start(cluster, ct):
    containers.apply_pending(cluster, ct)
    if ct.config.get("template"):
        raise Failure("you can't start a CT if it's a template")
    if ct.config.get("unprivileged") and any("quota=1" in text for text in ct.config.values()):
        raise Failure("Quotas are not supported by unprivileged containers.")
    if ct.start_failure:
        raise Failure(f"startup for container '{ct.vmid}' failed", log=[ct.start_failure])
    ct.running, ct.boots = True, ct.boots + 1


def _stop(cluster, ct):
    ct.running = False
    containers.apply_pending(cluster, ct)


def _task(cluster, node, vmid, state, work):
    ct = cluster.unlocked(node, vmid, "lxc")
    if ct.running == (state == "started"):
        raise Failure(f"CT {vmid} {'already' if ct.running else 'not'} running")
    if ct.under_ha and state:
        return Task(node, "hastate", vmid, lambda: cluster.request_ha_state(ct, state))
    return Task(node, "vzpower", vmid, lambda: [step(cluster, ct) for step in work])


@endpoint(f"GET {CT}/status/current", needs="VM.Audit", source=f"{_SOURCE}: vm_status")
def status(cluster, *, node, vmid):
    ct = cluster.vm(node, vmid, "lxc")
    return {"vmid": ct.vmid, "status": "running" if ct.running else "stopped", "ha": {"managed": int(ct.under_ha)}}


@_power("start", "debug,skiplock=bool")
def start(cluster, *, node, vmid):
    return _task(cluster, node, vmid, "started", [_start])


@_power("stop", "overrule-shutdown,skiplock=bool")
@_power("shutdown", "forceStop=bool timeout=int:0..")
def stop(cluster, *, node, vmid, forceStop=None):
    return _task(cluster, node, vmid, "stopped", [_stop])


@_power("reboot", "timeout=int:0..")
def reboot(cluster, *, node, vmid):
    """Unlike a VM's, this task starts it again, even under HA. pve-container, LXC.pm: vm_reboot."""
    return _task(cluster, node, vmid, None, [_stop, _start])
