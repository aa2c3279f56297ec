"""The rules for giving PCI devices to VMs. libvirt itself applies them only when a VM starts."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.domain_schema import DomainSchema, change_of, domain_after
from madang._providers.libvirt.host import Context, LibvirtHost

_PATIENCE_SECONDS: Final = 30
_IOMMU_REMEDY: Final = (
    "Turn on VT-d or AMD-Vi in the server's firmware, put intel_iommu=on iommu=pt on the kernel command line "
    "(on AMD, iommu=pt is enough), and reboot the host."
)


@dataclass(frozen=True, slots=True)
class _Claim:
    who: str
    addresses: frozenset[PciAddress]
    remedy: str


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check the PCI devices of a whole plan: that they exist, and that each IOMMU group goes whole to one VM."""
    wanting = [
        (item, item.after) for item in changes if isinstance(item.after, DomainSchema) and item.after.pci_addresses
    ]
    if not wanting:
        return
    devices, kept = pci.inventory(host), _kept(host, changes)
    planned = [_planned_claim(change.address, domain) for change, domain in wanting]
    for index, (change, domain) in enumerate(wanting):
        rivals = [claim for uuid, claim in kept.items() if not sdk.known(domain.id) or uuid != domain.id]
        for summary, detail in _faults(domain, devices, rivals + planned[:index], later=planned[index + 1 :]):
            ctx.error(summary, detail, at="hostdevs", resource=change)


def review_alone(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Check one domain's PCI devices, without regard to other domains."""
    for summary, detail in _faults(domain, pci.inventory(host), []):
        ctx.error(summary, detail, at="hostdevs")


def refuse_faults(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Check a domain's PCI devices against the host as it is now. The review misses values that were unknown."""
    if domain.pci_addresses:
        rivals = [claim for uuid, claim in _kept(host, ctx.changes, with_plans=True).items() if uuid != domain.id]
        for summary, detail in _faults(domain, pci.inventory(host), rivals):
            raise sdk.Error(summary, detail, at="hostdevs")


def await_plans(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Wait for the domains that hold these devices to be planned again.

    One whose hostdevs were unknown in the plan may be about to give a device up.
    """
    wanted, deadline = set(domain.pci_addresses), time.monotonic() + _PATIENCE_SECONDS
    for holder in pci.holders(host) if wanted else ():
        change = change_of(holder.handle.UUIDString(), ctx.changes)
        while change and wanted & holder.defined and time.monotonic() < deadline:
            if (after := _latest(host, change)) is None or sdk.known(after.hostdevs):
                break
            ctx.sleep(0.05)


def take_over(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Stops the VMs that the plan takes these devices from. Their own changes, in any order, start them again."""
    wanted = set(domain.pci_addresses)
    for holder in pci.holders(host) if wanted else ():
        uuid = holder.handle.UUIDString()
        change = change_of(uuid, ctx.changes)
        if uuid == domain.id or not change or not isinstance(change.before, DomainSchema):
            continue
        after = _latest(host, change)
        if after and (after.must_stay_up or not sdk.known(after.hostdevs) or wanted & set(after.pci_addresses)):
            continue
        if wanted & holder.live:
            with host.lock_of(uuid):
                if wanted & pci.in_use_by(holder.handle):
                    power.stop(ctx, holder.handle, change.before.shutdown_timeout)


def _latest(host: LibvirtHost, change: sdk.Change) -> DomainSchema | None:
    after = domain_after(change)
    return after and host.planned.get(after.id, after)


def _planned_claim(who: str, domain: DomainSchema) -> _Claim:
    return _Claim(who, frozenset(domain.pci_addresses), "Remove it from the hostdevs of one of the two.")


def _kept(host: LibvirtHost, changes: Sequence[sdk.Change], *, with_plans: bool = False) -> dict[str, _Claim]:
    """By UUID, what the host's domains do not let go of."""
    claims = {}
    for holder in pci.holders(host):
        uuid, who = holder.handle.UUIDString(), f'the domain "{holder.handle.name()}"'
        change = change_of(uuid, changes)
        if change is None:
            remedy = "This plan does not change that domain. Take the device from it first, or choose another."
            claims[uuid] = _Claim(who, holder.defined | holder.live, remedy)
        elif after := _latest(host, change):
            addresses = holder.live if after.must_stay_up else frozenset()
            remedy = "It holds the device until it stops. Stop it, or set its restart_on_change = true."
            if with_plans:
                addresses |= frozenset(after.pci_addresses) if sdk.known(after.hostdevs) else holder.defined
                remedy = "Remove it from that domain's hostdevs, and apply that first."
            claims[uuid] = _Claim(who, addresses, remedy)
    return claims


def _faults(
    domain: DomainSchema, devices: pci.Inventory, rivals: list[_Claim], later: Sequence[_Claim] = ()
) -> Iterator[tuple[str, str]]:
    """Each problem with a domain's devices, as summary and detail.

    A clash with a claim in `later` is reported when that one's turn comes.
    """
    own, groups = set(domain.pci_addresses), set()
    for address in domain.pci_addresses:
        if (device := devices.get(address)) is None:
            yield "PCI device not found", _absence(address, devices)
            continue
        if device.is_bridge:
            yield "PCI bridge given to a VM", f"{device} is a bridge, which stays with the host. Remove it."
            continue
        for rival in rivals:
            if address in rival.addresses:
                kind = "GPU" if device.is_gpu else "PCI device"
                yield f"{kind} given to two VMs", f"{device} is also given to {rival.who}. {rival.remedy}"
        if device.group not in groups:
            groups.add(device.group)
            if device.group is None:
                yield "IOMMU is off", f"{device} is in no IOMMU group, so it cannot be passed through. {_IOMMU_REMEDY}"
            else:
                rest = pci.iommu_group_of(device, devices) - own
                yield from _group_faults(device, rest, devices, rivals, later, sdk.known(domain.hostdevs))


def _group_faults(
    device: pci.HostDevice,
    rest: set[PciAddress],
    devices: pci.Inventory,
    rivals: list[_Claim],
    later: Sequence[_Claim],
    is_final: bool,
) -> Iterator[tuple[str, str]]:
    def sharing(others: set[PciAddress]) -> str:
        names = ", ".join(str(devices.get(item, item)) for item in sorted(others))
        return f"{device} shares IOMMU group {device.group} with {names}"

    elsewhere = "or move the card to a slot that has a group of its own."
    for rival in rivals:
        if theirs := rest & rival.addresses:
            detail = f"{sharing(theirs)}, given to {rival.who}. Give the whole group to one VM, {elsewhere}"
            yield "IOMMU group split between VMs", detail
    if is_final and (left := rest.difference(*(claim.addresses for claim in (*rivals, *later)))):
        entries = "".join(f"\n  {_entry(item)}," for item in sorted(left))
        detail = f"{sharing(left)}, and a VM must get the whole group. Add this to hostdevs, {elsewhere}\n{entries}"
        yield "IOMMU group incomplete", detail


def _entry(address: PciAddress) -> str:
    numbers = ", ".join(f"{name} = {value}" for name, value in address._asdict().items())
    return f"{{ subsys_pci = {{ addr = {{ {numbers} }} }} }}"


def _absence(address: PciAddress, devices: pci.Inventory) -> str:
    gpus = "".join(f"\n  {item}: bus = {item.address.bus}" for item in devices.values() if item.is_gpu)
    return (
        f"The host has no device at {address}. Correct the address (its numbers are decimal here, and hexadecimal "
        f"in lspci), or take it from the data source libvirt_gpus. "
        + (f"The host's GPUs are:\n{gpus}" if gpus else "The host has no GPU.")
    )
