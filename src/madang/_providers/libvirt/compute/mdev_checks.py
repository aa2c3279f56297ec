"""Checking the mediated devices that a plan makes and deletes."""

from collections import Counter
from collections.abc import Sequence

from madang import sdk
from madang._providers.libvirt.compute import passthrough, pci
from madang._providers.libvirt.compute.arguments import DeviceId
from madang._providers.libvirt.compute.mdev import Mdev
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    if not any(isinstance(item.before or item.after, Mdev) for item in changes):
        return
    devices, owners = pci.inventory(host), _owners(host, changes)
    going = [(it, it.before) for it in changes if it.action in ("delete", "replace") and isinstance(it.before, Mdev)]
    for change, old in going:
        if old.id in owners:
            detail = f"It is given to {owners[old.id]}. Take it from that VM, and let the VM restart."
            ctx.error("Mediated device is in use", detail, resource=change)
    # What a card has room for after a deletion is known only then.
    clearing = [devices.card_of(old.id) for _, old in going]
    made = Counter[tuple[DeviceId, str]]()
    for change in changes:
        if not isinstance(mdev := change.after, Mdev) or (parent := mdev.parent_address) is None:
            continue
        if whole := next((item for item in devices.lineage(parent) if item in owners), None):
            if not sdk.known(mdev.id) or mdev.id not in owners:  # Otherwise the VM that has it is told.
                detail = f"{devices.name(whole)} is given whole to {owners[whole]}, so it cannot be shared out."
                ctx.error("GPU given to two VMs", detail, at="parent", resource=change)
        elif change.action in ("create", "replace"):
            key = parent, kind.id if (kind := mdev.type_on(devices)) else ""
            made[key] += devices.card_of(parent) not in clearing
            if problem := mdev.objection_to_creation(devices, made[key]):
                ctx.error(problem.summary, problem.detail, at=problem.at, resource=change)


def _owners(host: LibvirtHost, changes: Sequence[sdk.Change]) -> dict[DeviceId, str]:
    """Who has each device once the plan is applied."""
    owners = {
        item: claim.who for claim in passthrough.kept_by_domains(host, changes).values() for item in claim.addresses
    }
    domains = ((item.address, item.after) for item in changes if isinstance(item.after, DomainSchema))
    return owners | {item: address for address, domain in domains for item in domain.device_ids}
