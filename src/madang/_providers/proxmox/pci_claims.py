"""Which of a node's PCI devices the VMs of a plan ask for, and whether there are enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from madang import sdk
from madang._providers.proxmox.api import Context, Refused
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.properties import parse

Functions = frozenset[str]  # the addresses of one device's functions


@dataclass(frozen=True, slots=True)
class Claim:
    """A VM's need for one device."""

    node: str
    mapping: str
    raw: str
    is_shared: bool  # A mediated device is only a part of one.

    def choices(self, cluster: Cluster) -> list[Functions] | None:
        """The devices that would do. None if the token is not shown the mapping's."""
        if self.raw:
            return [_functions(self.raw)]
        mappings = {entry["id"]: entry.get("map") for entry in cluster.ask("/cluster/mapping/pci") or ()}
        if (entries := mappings.get(self.mapping)) is None:
            return None
        return [_functions(found["path"]) for found in map(parse, entries) if found.get("node") == self.node]

    def competes_with(self, other: "Claim", cluster: Cluster) -> bool:
        ours, theirs = (frozenset().union(*claim.choices(cluster) or ()) for claim in (self, other))
        return self == other or (self.node == other.node and bool(ours & theirs))


def _functions(text: str) -> Functions:
    """An address with no function number stands for all of them."""
    addresses = [part if part.count(":") == 2 else f"0000:{part}" for part in text.lower().split(";")]
    return frozenset(it if "." in it else f"{it}.{number}" for it in addresses for number in range(8))


def claims_of(vm: object) -> dict[str, Claim] | None:
    """A VM's claims by slot, whether or not it runs. None if it is no VM, or only the apply will tell."""
    if not isinstance(vm, VmArguments) or not sdk.known(vm.pci, vm.pcis, vm.hostpci, vm.target_node, vm.vm_state):
        return None
    node = vm.target_node or (vm.current_node if sdk.known(vm.current_node) else "")
    return {key: Claim(node, it.mapping_id, it.raw_id, bool(it.mdev)) for key, it in vm.pci_devices().items()}


def held_by(vm: Any) -> dict[str, Claim]:
    """The claims of a VM that runs."""
    claims = claims_of(vm)
    return claims if claims and vm.vm_state != "stopped" else {}


def check_claims(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    """Report each mapping that is missing, and each device that two running VMs would have."""
    changing = [change for change in changes if change.action != "no-op" and claims_of(change.after)]
    if not changing:
        return
    _check_mappings(ctx, changing, cluster)
    # Another provider block may be another cluster's.
    ours = [it for it in ctx.others if getattr(it.before, "cluster_fingerprint", "") == cluster.fingerprint()]
    needs = [(change, claim) for change in [*changes, *ours] for claim in _needs(change, changing)]
    options = [(it, claim, claim.choices(cluster)) for it, claim in needs if claim.node and not claim.is_shared]
    # Those with no choice go first, and among equals the one that has the device already.
    options.sort(key=lambda item: (len(item[2] or ()), item[1] not in held_by(item[0].before).values()))
    taken: list[tuple[str, Functions, sdk.Change]] = []
    for change, claim, choices in options:
        rivals = [[it for node, held, it in taken if node == claim.node and held & one] for one in choices or ()]
        if choices and [] in rivals:
            taken.append((claim.node, choices[rivals.index([])], change))
        elif choices:
            _report(ctx, change, claim, [rival for group in rivals for rival in group], changing)


def _needs(change: sdk.Change, changing: list[sdk.Change]) -> list[Claim]:
    """What the VM has when the apply ends. One that waits for its reboot keeps what it had, if another starts."""
    claims = list(held_by(change.after).values())
    if _waits_for_reboot(change) and not all(map(_waits_for_reboot, changing)):
        claims += [claim for claim in held_by(change.before).values() if claim not in claims]
    return claims


def _waits_for_reboot(change: sdk.Change) -> bool:
    before, after = change.before, change.after
    if change.action != "update" or not (isinstance(before, VmArguments) and isinstance(after, VmArguments)):
        return False
    is_known = sdk.known(after.automatic_reboot, after.vm_state)
    return is_known and not after.automatic_reboot and "stopped" not in (before.vm_state, after.vm_state)


def _report(
    ctx: Context, change: sdk.Change, claim: Claim, rivals: list[sdk.Change], changing: list[sdk.Change]
) -> None:
    users = [*rivals, change]
    if not (culprits := [user for user in users if user in changing or _waits_for_reboot(user)]):
        return
    names, advice = ", ".join(user.address for user in users), 'Set vm_state = "stopped" on a VM that shares one.'
    if any(map(_waits_for_reboot, users)):
        advice += " A running VM with automatic_reboot = false keeps its devices until you reboot it."
    if claim.raw:
        summary, detail = "PCI device given twice", f"{claim.raw} on {claim.node} is given to {names}."
    else:
        summary = "Too few devices in the mapping"
        detail = f'The mapping "{claim.mapping}" has {len(rivals)} on {claim.node}, for {names}.'
    ctx.error(summary, f"{detail} {advice}", resource=culprits[-1] if culprits[-1] in changing else None)


def _check_mappings(ctx: Context, changing: list[sdk.Change], cluster: Cluster) -> None:
    claims = [(change, it) for change in changing for it in (claims_of(change.after) or {}).values() if it.mapping]
    try:
        names = {entry["id"] for entry in cluster.get("/cluster/mapping/pci")} if claims else set()
    except Refused as problem:
        ctx.warn("Resource mappings not checked", problem.detail)
        return
    for change, claim in claims:
        if claim.mapping not in names:
            detail = (
                f'The token sees no PCI mapping "{claim.mapping}". Make it under Datacenter, and grant Mapping.Use.'
            )
            ctx.error("Resource mapping not found", detail, resource=change)
        elif claim.node and claim.choices(cluster) == []:
            detail = f'The mapping "{claim.mapping}" has 0 on {claim.node}. Add a device to it.'
            ctx.error("Too few devices in the mapping", detail, resource=change)
