"""Planning a domain's interfaces: which of the old ones each is, and what it keeps of that."""

from madang import sdk
from madang._providers.libvirt.blanks import differ, paired
from madang._providers.libvirt.devices.arguments import LINKS, Interface
from madang._providers.libvirt.devices.reservations import network_of
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context


def plan(ctx: Context, domain: DomainSchema, prior: DomainSchema | None) -> None:
    had = prior.network_interface if prior else []
    _inherit_macs(ctx, domain, had)
    for index, item, written in paired(domain.network_interface, ctx.config.network_interface):
        placed = had[index] if index < len(had) else None
        twin = next((old for old in had if old.mac.lower() == item.mac.lower()), None) if sdk.known(item.mac) else None
        # dmacvicar's provider reserved nothing for addresses that a VM already had.
        may_echo = ctx.ignores(f"network_interface[{index}].addresses") or bool(prior and prior.origin == "dmacvicar")
        _plan_addresses(item, written, placed, twin, may_echo)
        if prior and prior.origin:
            _keep_unnamed(item, written, had, twin)
            if written.network_id is None and ctx.configured and ctx.connection.source_of(prior.host):
                item.network_id = None  # It is the old host's network.
        is_blind = sdk.known(item.wait_for_lease, domain.qemu_agent) and item.wait_for_lease and not domain.qemu_agent
        if is_blind and _knows_link(item) and not item.is_on_network and not (placed and placed.wait_for_lease):
            detail = (
                "Outside a libvirt network only the guest can tell its address. To wait for it, set qemu_agent = true."
            )
            ctx.error("Invalid argument", detail, at=f"network_interface[{index}]")


def _knows_link(item: Interface) -> bool:
    return sdk.known(*(getattr(item, name) for name in LINKS))


def _same_link(item: Interface, old: Interface) -> bool:
    kind, value = item.link
    return bool(getattr(old, kind, None) == value)


def _inherit_macs(ctx: Context, domain: DomainSchema, had: list[Interface]) -> None:
    """Plan the MACs that are not configured.

    An interface keeps the MAC of its place in the list or, if the list grows or shrinks, that on its network.
    """
    blocks = paired(domain.network_interface, ctx.config.network_interface)
    claimed = {written.mac.lower() for _, _, written in blocks if sdk.known(written.mac) and written.mac}
    free = {place: old for place, old in enumerate(had) if old.mac.lower() not in claimed}
    heirs = {place: (item, written) for place, item, written in blocks if sdk.known(written.mac) and not written.mac}
    twins: dict[int, Interface] = {}
    if blocks and len(domain.network_interface) != len(had):
        if len(blocks) < len(domain.network_interface) or not all(_knows_link(item) for item, _ in heirs.values()):
            free = {}  # The apply plans again, and pairs them then.
        for place, (item, _) in heirs.items():
            if (match := next((at for at, old in free.items() if _same_link(item, old)), None)) is not None:
                twins[place] = free.pop(match)
    for place, (item, written) in heirs.items():
        twin = twins.get(place) or free.get(place)
        if written.mac is None:
            item.mac = twin.mac if twin else sdk.UNKNOWN
        elif twin and place < len(had) and twin is had[place]:
            item.mac = twin.mac  # For an empty one, a plan may keep only what was in its place.
        if written.model is None:
            item.model = twin.model if twin else sdk.UNKNOWN
    for place, item, written in blocks:
        if sdk.known(written.model) and written.model == "" and place < len(had) and had[place].model:
            item.model = had[place].model


def _plan_addresses(
    item: Interface, written: Interface, placed: Interface | None, twin: Interface | None, may_echo: bool
) -> None:
    if not sdk.known(written.addresses):
        item.static = sdk.UNKNOWN
    elif written.addresses:
        # ignore_changes passes the addresses that were only seen.
        is_echo = placed is not None and not placed.static and written.addresses == placed.addresses
        item.static = None if is_echo and (may_echo or _is_ignored(written, placed)) else True
    else:
        item.static = None
        if placed and placed is twin and not placed.static:
            item.addresses = placed.addresses
        elif written.addresses is None:
            item.addresses = sdk.UNKNOWN


def _is_ignored(written: Interface, placed: Interface | None) -> bool:
    """Whether the whole block is the stored one, as under ignore_changes. An exported plugin is not told of that."""
    return sdk.known(written) and written == placed


def _keep_unnamed(item: Interface, written: Interface, had: list[Interface], twin: Interface | None) -> None:
    """An interface that was not made here keeps its reservation, and both ways to name its network."""
    names = [name for name in ("network_name", "network_id", "hostname", "vlan") if getattr(written, name) is None]
    if not (_knows_link(item) and sdk.known(item.mac)):
        vars(item).update({name: sdk.UNKNOWN for name in names if any(getattr(old, name) for old in had)})
        if written.addresses is None and any(old.static for old in had):
            item.static = item.addresses = sdk.UNKNOWN
    elif twin and _same_link(item, twin):
        vars(item).update({name: getattr(twin, name) for name in names})
        if written.addresses is None and twin.static:
            item.static, item.addresses = True, twin.addresses


def is_rewired(ctx: Context, domain: DomainSchema, prior: DomainSchema) -> bool:
    """Whether the interfaces change in a way that needs a restart. Naming the same network by its id does not."""
    if domain.network_interface is sdk.UNKNOWN or len(domain.network_interface) != len(prior.network_interface):
        return True
    for new, old in zip(domain.network_interface, prior.network_interface, strict=True):
        if new is sdk.UNKNOWN or not (_knows_link(new) and sdk.known(new.mac)):
            return True
        if differ([(new.mac or "").lower(), new.model, new.vlan], [old.mac.lower(), old.model, old.vlan]):
            return True
        if new.network_id and old.network_id and new.network_id != old.network_id:
            return True
        if not _same_link(new, old) or new.is_on_network != old.is_on_network:
            if not (new.is_on_network and old.is_on_network and ctx.configured):
                return True
            first, second = (network_of(ctx.connection, item) for item in (new, old))
            if not (first and second and first.name() == second.name()):
                return True
    return False


def forget_addresses(ctx: Context, domain: DomainSchema) -> None:
    """Plan as unknown the addresses that are only seen."""
    domain.addresses = sdk.UNKNOWN
    for _, item, written in paired(domain.network_interface, ctx.config.network_interface):
        if written.addresses is None and item.static is None:
            item.addresses = sdk.UNKNOWN


def is_readdressed(domain: DomainSchema, prior: DomainSchema) -> bool:
    """Whether the apply has to look at the addresses again, even without a restart."""
    pairs, names = (
        zip(domain.network_interface, prior.network_interface, strict=True),
        ("wait_for_lease", "addresses", "static"),
    )
    return any(differ(getattr(new, name), getattr(old, name)) for new, old in pairs for name in names)
