"""Starting a VM with a PCI device that another VM gives up in the same apply.

Nothing orders the two changes, and in a swap no order would do. So the VM that needs the device does not wait: it
carries out the part of the other's change that frees it.
"""

import re
from dataclasses import dataclass
from typing import Final

from madang import sdk
from madang._providers.proxmox import applying
from madang._providers.proxmox.api import Refused
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.guest import Guest, find, split_id
from madang._providers.proxmox.pci_claims import Claim, claims_of, held_by
from madang._providers.proxmox.properties import parse

_IS_TAKEN: Final = re.compile(r"already in use by|currently reserved for|could not find a free device|no available")


@dataclass(frozen=True, slots=True)
class Giver:
    """A running VM that, by the plan, gives up devices."""

    vm: VmArguments
    claims: dict[str, Claim]  # what it gives up, by slot
    stops: bool  # whether the plan stops or deletes it


def givers_to(vm: VmArguments, guest: Guest) -> list[Giver]:
    """The VMs of the plan that give up a device which this one may need. Those that stay come first."""
    wanted = [Claim(guest.node, it.mapping_id, it.raw_id, bool(it.mdev)) for it in vm.pci_devices().values()]
    givers = filter(None, map(_giver, guest.cluster.ctx.changes if wanted else ()))
    return [
        giver
        for giver in sorted(givers, key=lambda giver: giver.stops)
        if split_id(giver.vm.id)[1] != guest.vmid
        and any(claim.competes_with(other, guest.cluster) for claim in wanted for other in giver.claims.values())
    ]


def _giver(change: sdk.Change) -> Giver | None:
    before, after = change.before, change.after
    if not isinstance(before, VmArguments) or not (held := held_by(before)):
        return None
    if change.action in ("delete", "replace"):
        return Giver(before, held, stops=True)
    if change.action != "update" or not isinstance(after, VmArguments) or (kept := claims_of(after)) is None:
        return None
    if after.vm_state == "stopped":
        return Giver(before, held, stops=True)
    may_reboot = sdk.known(after.automatic_reboot) and after.automatic_reboot
    return Giver(before, {key: it for key, it in held.items() if it != kept.get(key)}, False) if may_reboot else None


def start(vm: VmArguments, guest: Guest) -> None:
    """Start a stopped VM. Others are made to give up their devices only while it finds none free."""
    givers, cluster = givers_to(vm, guest), guest.cluster
    if givers and guest.is_under_ha():  # HA does not tell why a start failed.
        while givers:
            _release(cluster, givers.pop())
    while True:
        try:
            with cluster.api.turn_of(guest.vmid):
                guest.power("start")
            return
        except Refused as problem:
            if not givers or not _IS_TAKEN.search(problem.detail):
                raise
        _release(cluster, givers.pop(0))


def _release(cluster: Cluster, giver: Giver) -> None:
    """Free the giver's devices, unless its own change has done so. It is left stopped only if the plan stops it."""
    with cluster.api.turn_of(split_id(giver.vm.id)[1]):
        guest = find(cluster, giver.vm.id)
        if not guest or guest.uuid != giver.vm.smbios_uuid or not guest.is_running():
            return
        now = cluster.get(f"{guest.path}/config", current=1)
        slots = [key for key, claim in giver.claims.items() if _is_met(claim, guest.node, now.get(key, ""))]
        if slots:
            cluster.ctx.progress(f"Taking {', '.join(slots)} from VM {guest.vmid}")
            if giver.stops:
                applying.shut_down(guest)
            else:
                guest.configure({key: None for key in slots if key in guest.config})
                applying.reboot(guest)


def _is_met(claim: Claim, node: str, text: str) -> bool:
    found = parse(text, "host")
    return (claim.node, claim.mapping, claim.raw) == (node, found.get("mapping", ""), found.get("host", ""))
