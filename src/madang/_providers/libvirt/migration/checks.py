"""Why a VM cannot move. The plan asks, and the apply asks again before it touches the VM."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from xml.etree.ElementTree import fromstring

from madang import sdk
from madang._providers.libvirt.devices import reservations
from madang._providers.libvirt.devices.dhcp import Dhcp
from madang._providers.libvirt.domain_schema import DomainSchema, change_of
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, find
from madang._providers.libvirt.migration import files
from madang._providers.libvirt.migration.marks import mark_of
from madang._providers.libvirt.migration.volumes import MovableVolume, base_paths, cannot_move, objection_to_base
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.storage import catalog
from madang._providers.libvirt.xml_elements import attribute


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check the objects that a plan brings here from other hosts."""
    coming = {
        it.after.name
        for it in changes
        if it.action != "no-op" and isinstance(it.after, LibvirtResource) and sdk.known(it.after.name)
    }
    may_appear = any(it.action in ("create", "replace") and isinstance(it.after, MovableVolume) for it in changes)
    room = Counter[str]()
    arrivals: dict[tuple[str, ...], list[str]] = {}
    for change in changes:
        if place := _place_of(change.after):
            arrivals.setdefault(place, []).append(change.address)
    for change in changes:
        before, after, problem = change.before, change.after, None
        if not isinstance(before, MovableVolume | DomainSchema) or change.action == "forget":
            continue
        source = host.source_of(before.host)
        if isinstance(before, MovableVolume) and not before.has_arrived(source or host):
            problem = sdk.Error(
                "Move not finished", "Only a refresh can tell which host has the volume. Plan with one."
            )
        elif source is None or change.action == "no-op":
            continue
        elif change.action != "update":
            advice = (
                "Destroy it on its old host." if after is None else "Move it in one apply, and change it in another."
            )
            problem = cannot_move(before.name, f"the plan would {change.action} it. {advice}")
        elif isinstance(before, MovableVolume) and isinstance(after, MovableVolume):
            problem = _objection_to_volume(source, host, before, after, changes, coming, room)
        elif isinstance(after, DomainSchema) and (vm := find(source.api.lookupByUUIDString, before.id)):
            moving = _moving_from(source, host, changes)
            problem = objection_to_domain(source, vm, host, after, moving, coming, may_appear=may_appear)
            problem = problem or reservations.objection_to_arrival(host, after, changes)
        if not problem and source and len(rivals := arrivals.get(_place_of(after), [])) > 1:
            others = ", ".join(address for address in rivals if address != change.address)
            problem = cannot_move(before.name, f"{others} would have the same name on {host.identity}.")
        if problem:
            ctx.error(problem.summary, problem.detail, resource=change)


def _place_of(item: object) -> tuple[str, ...]:
    """What a host can have only once: a VM's name, or a volume's pool and name. Empty if that is not known."""
    if isinstance(item, MovableVolume) and sdk.known(item.pool, item.name):
        return item.pool, item.name
    return (item.name,) if isinstance(item, DomainSchema) and sdk.known(item.name) else ()


def _moving_from(source: LibvirtHost, host: LibvirtHost, changes: Sequence[sdk.Change]) -> dict[str, MovableVolume]:
    return {
        it.before.path: it.after
        for it in changes
        if isinstance(it.before, MovableVolume) and isinstance(it.after, MovableVolume)
        if host.source_of(it.before.host) is source
    }


def _objection_to_volume(
    source: LibvirtHost,
    host: LibvirtHost,
    before: MovableVolume,
    after: MovableVolume,
    changes: Sequence[sdk.Change],
    coming: Collection[str],
    room: Counter[str],
) -> sdk.Error | None:
    pool = find(host.api.storagePoolLookupByName, after.pool)
    if pool is None and after.pool not in coming:
        return cannot_move(before.name, f'{host.identity} has no pool "{after.pool}".')
    if objection := after.objection_to_move(source, host, before):
        return objection
    for user in files.users_of(source, before.path):
        if change_of(user.UUIDString(), changes) is None:
            return cannot_move(before.name, f'the VM "{user.name()}" has it, and does not move in this plan.')
    if pool and pool.isActive() and (volume := catalog.by_id(source, before.path)):
        room[after.pool] += volume.info()[2]
        if room[after.pool] > (free := pool.info()[3]):
            reason = (
                f'the volumes that move take {room[after.pool]} bytes, and the pool "{after.pool}" has {free} free.'
            )
            return cannot_move(before.name, reason)
    return None


def objection_to_domain(
    source: LibvirtHost,
    vm: Handle,
    host: LibvirtHost,
    domain: DomainSchema,
    moving: Mapping[str, MovableVolume],
    coming: Collection[str] = (),
    *,
    may_appear: bool = False,
) -> sdk.Error | None:
    """`moving` has the volumes that move, by their old paths. `coming` names what the plan makes on `host` first."""
    if reason := next(_obstacles(source, vm, host, domain, coming), None):
        return cannot_move(domain.name, reason)
    for file in files.files_of(source, vm):
        if (top := file.chain[0]) not in moving and (file.target or not catalog.info_at(host, top)):
            reason = (
                f"{top} would stay behind. Make it a volume resource with the same provider as the VM, "
                "and refer to its id. A snapshot's overlay must be merged first."
            )
            return cannot_move(domain.name, reason)
        for old, new in base_paths(host, file.chain, moving).items() if top in moving else ():
            is_awaited = may_appear and not catalog.by_id(host, new)
            if not is_awaited and (objection := objection_to_base(domain.name, source, old, host, new)):
                return objection
    return None


def _obstacles(
    source: LibvirtHost, vm: Handle, host: LibvirtHost, domain: DomainSchema, coming: Collection[str]
) -> Iterator[str]:
    root = files.definitions(vm)[0]
    if not vm.isPersistent():
        yield "it has no stored definition. Apply on its old host first."
    if vm.snapshotNum():
        yield "it has snapshots. Delete them first."
    if vm.hasManagedSaveImage():
        yield "its memory is saved to a file. Start it first."
    if root.find("devices/filesystem") is not None:
        yield "it has a folder of its host as a filesystem, which would not be copied. Take that out for the move."
    if root.find("devices/disk[@type='block']") is not None:
        yield "it has a block device of its host as a disk."
    if files.state_files(vm) and any("/session" in it.identity.uri for it in (source, host)):
        yield "its UEFI variables or its TPM can be copied only between system daemons."
    if find(host.api.lookupByName, domain.name):
        yield f"{host.identity} already has a VM of that name."
    for path in () if mark_of(vm) else files.state_files(vm):
        if catalog.info_at(host, path):
            yield f"{host.identity} already has {path}. If no VM needs it, delete it."
    arch, machine = attribute(root, "os/type", "arch"), attribute(root, "os/type", "machine")
    guests = fromstring(host.api.getCapabilities()).findall(f"guest/arch[@name='{arch}']")
    if not any(node.text == machine for guest in guests for node in guest.iter("machine")):
        yield f"QEMU on {host.identity} does not have its machine type, {machine}."
    if not any(node.get("type") == root.get("type") for guest in guests for node in guest.iter("domain")):
        yield f'{host.identity} cannot run a VM of the type "{root.get("type")}".'
    for card in [] if domain.network_interface is sdk.UNKNOWN else domain.network_interface:
        name, uuid = (value if sdk.known(value) else None for value in (card.network_name, card.network_id))
        network = (
            find(host.api.networkLookupByUUIDString, uuid)
            if uuid
            else name and find(host.api.networkLookupByName, name)
        )
        if uuid and not network:
            yield f"{host.identity} has no network with the id {uuid}."
        if name and not uuid and name not in coming and not network:
            yield f'{host.identity} has no network "{name}".'
        if network and name not in coming and (outside := Dhcp(network).outside(reservations.reserved_by(card))):
            yield f'the network "{network.name()}" of {host.identity} has no subnet with {outside[0]}.'
