"""The rules for giving PCI devices and mediated devices to VMs. libvirt itself applies them only when a VM starts."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import libvirt

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import DeviceId, PciAddress
from madang._providers.libvirt.devices import custom_xml
from madang._providers.libvirt.domain_schema import DomainSchema, change_of, domain_after
from madang._providers.libvirt.host import Context, LibvirtHost, find, xml_if_exists

_PATIENCE_SECONDS: Final = 30
_IOMMU_REMEDY: Final = (
    "Turn on VT-d or AMD-Vi in the server's firmware, put intel_iommu=on iommu=pt on the kernel command line "
    "(on AMD, iommu=pt is enough), and reboot the host."
)


@dataclass(frozen=True, slots=True)
class _Claim:
    who: str
    addresses: frozenset[DeviceId]
    remedy: str


def held_by(domain: DomainSchema) -> set[DeviceId]:
    """All known devices of a planned domain: also those that its custom XML adds, and those that it came with."""
    names = domain.unmanaged_devices if sdk.known(domain.unmanaged_devices) else None
    unmanaged = (PciAddress.parse(it.removeprefix("hostdevs ")) for it in names or () if it.startswith("hostdevs "))
    return {*domain.device_ids, *pci.devices_in(custom_xml.preview(domain)), *filter(None, unmanaged)}


def _knows_all(domain: DomainSchema) -> bool:
    return domain.knows_devices and sdk.known(domain.extra_xml, domain.xml)


def _unnamed_gains(host: LibvirtHost, domain: DomainSchema) -> set[DeviceId]:
    """The devices that it gets in another way than by an argument. Those that it has already are not checked again."""
    unnamed = held_by(domain) - domain.device_ids
    if unnamed and sdk.known(domain.id) and (handle := find(host.api.lookupByUUIDString, domain.id)):
        return unnamed - pci.devices_in(xml_if_exists(handle, libvirt.VIR_DOMAIN_XML_INACTIVE))
    return unnamed


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check the devices of a whole plan: that they exist, and that each goes to one VM, with its IOMMU group."""
    wanting = [(item, item.after) for item in changes if isinstance(item.after, DomainSchema) and held_by(item.after)]
    if not wanting:
        return
    devices, kept = pci.inventory(host), kept_by_domains(host, changes)
    # Of two VMs, the later is told of a clash. That should be the one whose configuration names the device.
    wanting.sort(key=lambda pair: pair[1].manages("mdevs") or not pair[1].mdev_uuids)
    wanting.sort(key=lambda pair: held_by(pair[1]) == pair[1].device_ids | _unnamed_gains(host, pair[1]))
    planned = [_planned_claim(change.address, domain) for change, domain in wanting]
    for index, (change, domain) in enumerate(wanting):
        rivals = [claim for uuid, claim in kept.items() if not sdk.known(domain.id) or uuid != domain.id]
        earlier, later = rivals + planned[:index], planned[index + 1 :]
        for fault in _faults(host, domain, devices, earlier, later, is_moving(host, change)):
            ctx.error(fault.summary, fault.detail, at=fault.at, resource=change)


def review_alone(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Check one domain's devices, without regard to other domains."""
    for fault in _faults(host, domain, pci.inventory(host), []):
        ctx.error(fault.summary, fault.detail, at=fault.at)


def refuse_faults(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Check a domain's devices against the host as it is now. The review misses values that were unknown."""
    if held_by(domain):
        claims = kept_by_domains(host, ctx.changes, with_plans=True)
        rivals = [claim for uuid, claim in claims.items() if uuid != domain.id]
        for fault in _faults(host, domain, pci.inventory(host), rivals):
            raise fault


def await_plans(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Wait for the domains that hold these devices to be planned again.

    One whose devices were unknown in the plan may be about to give a device up.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for holder, change, devices in _changing_holders(ctx, host, domain):
        while devices.overlap(held_by(domain), holder.defined) and time.monotonic() < deadline:
            if (after := latest_plan(host, change)) is None or _knows_all(after):
                break
            ctx.sleep(0.05)


def take_over(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Stops the VMs that the plan takes these devices from. Their own changes, in any order, start them again."""
    wanted = held_by(domain)
    for holder, change, devices in _changing_holders(ctx, host, domain):
        after = latest_plan(host, change)
        if after and (after.must_stay_up or not _knows_all(after) or devices.overlap(wanted, held_by(after))):
            continue
        if devices.overlap(wanted, holder.live) and isinstance(change.before, DomainSchema):
            with host.lock_of(change.before.id):
                if devices.overlap(wanted, pci.in_use_by(holder.handle)):
                    power.stop(ctx, holder.handle, change.before.shutdown_timeout)


def _changing_holders(
    ctx: Context, host: LibvirtHost, domain: DomainSchema
) -> Iterator[tuple[pci.Holder, sdk.Change, pci.Inventory]]:
    """The other domains that have devices and that the plan changes."""
    devices = None
    for holder in pci.holders(host) if held_by(domain) else ():
        change = change_of(uuid := holder.handle.UUIDString(), ctx.changes)
        if uuid != domain.id and change and change.action != "no-op":
            yield holder, change, (devices := devices or pci.inventory(host))


def is_moving(host: LibvirtHost, change: sdk.Change) -> bool:
    """Whether the change brings a VM from another host."""
    return isinstance(change.before, DomainSchema) and host.source_of(change.before.host) is not None


def latest_plan(host: LibvirtHost, change: sdk.Change) -> DomainSchema | None:
    """The same domain after the change, as far as is known by now. None if the change deletes it."""
    after = domain_after(change)
    return after and host.planned.get(after.id, after)


def _planned_claim(who: str, domain: DomainSchema) -> _Claim:
    return _Claim(who, frozenset(held_by(domain)), "Remove it from one of the two.")


def kept_by_domains(host: LibvirtHost, changes: Sequence[sdk.Change], *, with_plans: bool = False) -> dict[str, _Claim]:
    """By UUID, what the host's domains do not let go of."""
    claims = {}
    for holder in pci.holders(host):
        uuid, who = holder.handle.UUIDString(), f'the domain "{holder.handle.name()}"'
        change = change_of(uuid, changes)
        if change is None:
            remedy = "This plan does not change that domain. Take the device from it first, or choose another."
            claims[uuid] = _Claim(who, holder.defined | holder.live, remedy)
        elif after := latest_plan(host, change):
            addresses = holder.live if after.must_stay_up else frozenset()
            remedy = "It holds the device until it stops. Stop it, or set its restart_on_change = true."
            if isinstance(before := change.before, DomainSchema) and after.running is not False:
                # Nothing restarts a VM for a mediated device that was attached only to the running guest.
                hotplugged = {item for item in holder.live if isinstance(item, str)} - held_by(before)
                if hotplugged and not before.restart_required:
                    addresses, remedy = addresses | hotplugged, "Detach it from that domain, or stop the domain."
            if with_plans:
                addresses |= frozenset(held_by(after)) if _knows_all(after) else holder.defined
                remedy = "Remove it from that domain, and apply that first."
            claims[uuid] = _Claim(who, addresses, remedy)
    return claims


def _faults(
    host: LibvirtHost,
    domain: DomainSchema,
    devices: pci.Inventory,
    rivals: list[_Claim],
    later: Sequence[_Claim] = (),
    moves: bool = False,
) -> Iterator[sdk.Error]:
    """Each problem with a domain's devices.

    A clash with a claim in `later` is reported when that one's turn comes.
    """
    own, gained, groups = held_by(domain), _unnamed_gains(host, domain), set()
    for address in domain.pci_addresses:
        if (device := devices.pci.get(address)) is None:
            yield sdk.Error("PCI device not found", _absence(address, devices), at="hostdevs")
        elif device.is_bridge:
            detail = f"{device} is a bridge, which stays with the host. Remove it."
            yield sdk.Error("PCI bridge given to a VM", detail, at="hostdevs")
        else:
            yield from _clashes(address, domain, devices, rivals)
            if device.group in groups:
                continue
            groups.add(device.group)
            if device.group is None:
                detail = f"{device} is in no IOMMU group, so it cannot be passed through. {_IOMMU_REMEDY}"
                yield sdk.Error("IOMMU is off", detail, at="hostdevs")
            else:
                rest = devices.iommu_group_of(device) - own
                for fault in _group_faults(device, rest, devices, rivals, later, sdk.known(domain.hostdevs)):
                    yield sdk.Error(*fault, at="hostdevs")
    # Custom XML is also the way around the other checks, so its devices must only be free.
    for item in sorted(gained, key=str):
        yield from _clashes(item, domain, devices, rivals)
        if isinstance(found := devices.get(item), pci.HostDevice) and found.group not in groups:
            groups.add(found.group)
            for fault in _group_faults(found, devices.iommu_group_of(found) - own, devices, rivals, later, False):
                yield sdk.Error(*fault)
    # One that was added by hand may be made only as the VM starts, by a hook.
    for uuid in domain.mdev_uuids if moves or domain.manages("mdevs") else ():
        if uuid in devices.mdevs:
            yield from _clashes(uuid, domain, devices, rivals)
        else:
            present = "".join(f"\n  {item}" for item in devices.mdevs.values())
            detail = f"The host has no mediated device {uuid}. Make one with libvirt_mdev, and give its id."
            yield sdk.Error("Mediated device not found", detail + (present and f" It has:\n{present}"), at="mdevs")


def _clashes(
    device: DeviceId, domain: DomainSchema, devices: pci.Inventory, rivals: list[_Claim]
) -> Iterator[sdk.Error]:
    at, name, card = "mdevs" if isinstance(device, str) else "hostdevs", devices.name(device), devices.card_of(device)
    kind = "Mediated device" if isinstance(device, str) else "GPU" if card and card.is_gpu else "PCI device"
    either = "A card goes to one VM whole, or is shared out in parts."
    for whole in domain.device_ids.intersection(devices.lineage(device)[1:]):
        detail = f"{name} is a part of {devices.name(whole)}, which this VM has too. {either}"
        yield sdk.Error("Card given together with its part", detail, at=at)
    for rival in rivals:
        for _, theirs in devices.overlap([device], rival.addresses)[:1]:
            if theirs == device:
                yield sdk.Error(
                    f"{kind} given to two VMs", f"{name} is also given to {rival.who}. {rival.remedy}", at=at
                )
            else:
                relation = "is a part of" if theirs in devices.lineage(device) else "has the part"
                detail = f"{name} {relation} {devices.name(theirs)}, which is given to {rival.who}. {either}"
                summary = f"{'GPU' if card and card.is_gpu else 'PCI device'} given to two VMs"
                yield sdk.Error(summary, f"{detail} {rival.remedy}", at=at)


def _group_faults(
    device: pci.HostDevice,
    rest: set[PciAddress],
    devices: pci.Inventory,
    rivals: list[_Claim],
    later: Sequence[_Claim],
    is_final: bool,
) -> Iterator[tuple[str, str]]:
    def sharing(others: set[PciAddress]) -> str:
        names = ", ".join(devices.name(item) for item in sorted(others))
        return f"{device} shares IOMMU group {device.group} with {names}"

    elsewhere = "or move the card to a slot that has a group of its own."
    for rival in rivals:
        if theirs := {item for item in rest if item in rival.addresses}:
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
    gpus = "".join(f"\n  {item}: bus = {item.address.bus}" for item in devices.cards)
    return (
        f"The host has no device at {address}. Correct the address (its numbers are decimal here, and hexadecimal "
        f"in lspci), or take it from the data source libvirt_gpus. "
        + (f"The host's GPUs are:\n{gpus}" if gpus else "The host has no GPU.")
    )
