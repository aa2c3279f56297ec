"""The plan of one container: which differences mean nothing, what replaces it, and what restarts it."""

from collections.abc import Iterator
from itertools import count
from typing import Any, Final

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.containers.arguments import ORIGIN, LxcArguments, listed
from madang._providers.proxmox.containers.mounts import Mount
from madang._providers.proxmox.containers.settings import OPTIONS
from madang._providers.proxmox.guest import split_id

_NOT_HOT_PLUGGED: Final = ("arch", "cmode", "console", "features", "nameserver", "ostype", "searchdomain", "tty")
_ONLY_AT_CREATION: Final = ("full", "restore", "unique", "ignore_unpack_errors", "bwlimit", "force")
_HOT_REMOVED_CARDS: Final = 10


def plan(ct: LxcArguments, ctx: Context, prior: LxcArguments | None) -> None:
    if prior is None:
        ct.imported = False
        _pair_cards(ct, ctx.config, None)
        if ctx.config.unprivileged is None and sdk.known(ct.clone, ct.restore) and not (ct.clone or ct.restore):
            _default_to_unprivileged(ct, ctx)
        if sdk.known(ct.ostemplate, ct.clone) and not (ct.ostemplate or ct.clone):
            ctx.error("Nothing to make it from", "Set ostemplate or clone.")
        return
    for name, option in OPTIONS.items():
        value, old = getattr(ct, name), getattr(prior, name)
        if sdk.known(value) and None not in (value, old) and option.satisfies(old, value):
            setattr(ct, name, old)
    if _is_replaced(ct, ctx, prior):
        return
    _pair_cards(ct, ctx.config, prior)
    if migrates := not sdk.known(ct.target_node) or ct.target_node != prior.current_node:
        # A known id keeps each proxmox_lxc_disk from being replaced.
        ct.id = f"{ct.target_node}/lxc/{split_id(prior.id)[1]}" if sdk.known(ct.target_node) else sdk.UNKNOWN
        ct.current_node = sdk.UNKNOWN
    for name in ("rootfs", "mountpoint"):
        _pair_mounts(getattr(ct, name), getattr(ctx.config, name), getattr(prior, name), migrates)
    results = {"mac_addresses": ["network"], "unused": ["mountpoint", "rootfs"], "running": ["start", "hastate"]}
    for result, causes in results.items():
        if _changed(ct, prior, *causes):
            setattr(ct, result, sdk.UNKNOWN)
    _plan_restart(ct, ctx, prior, migrates)
    _check_removals(ct, ctx, prior)


def _default_to_unprivileged(ct: LxcArguments, ctx: Context) -> None:
    """Telmate's default is a privileged container, so a block that may count on that has to choose."""
    ct.unprivileged = True
    mounts = [it for _, it in (*listed(ct.rootfs), *listed(ct.mountpoint))]
    paths = [text for it in mounts for text in (it.storage, it.volume) if sdk.known(text) and text.startswith("/")]
    needs = [*(it.quota for it in mounts), *(it.mount for _, it in listed(ct.features))]
    if paths or any(sdk.known(it) and it for it in needs):
        detail = (
            "A folder of the node, a quota and the mount feature work differently in a privileged container, whose "
            "root is the node's root. Set unprivileged = true, or false as Telmate's provider would."
        )
        ctx.error("Choose whether the container is privileged", detail)
    else:
        detail = "Telmate's provider would make it privileged. Set unprivileged, to true or false, to say which."
        ctx.warn("Container will be unprivileged", detail)


def _changed(ct: LxcArguments, prior: LxcArguments, *names: str) -> list[str]:
    return [name for name in names if not sdk.known(value := getattr(ct, name)) or value != getattr(prior, name)]


def _is_replaced(ct: LxcArguments, ctx: Context, prior: LxcArguments) -> bool:
    if sdk.known(ct.vmid) and ct.vmid in (0, split_id(prior.id)[1]):
        ct.vmid = prior.vmid
    if sdk.known(ct.ssh_public_keys) and ct.ssh_public_keys.split() == prior.ssh_public_keys.split():
        ct.ssh_public_keys = prior.ssh_public_keys
    # The server does not say how an imported container was made, and that is no reason to destroy it.
    for name in (*_ONLY_AT_CREATION, *(ORIGIN if prior.imported else ())):
        setattr(ct, name, getattr(prior, name))
    ctx.replace(*(causes := _changed(ct, prior, "vmid", "unprivileged", *ORIGIN)))
    return bool(causes)


def _inherit(block: Any, written: Any, twin: Any, is_in_place: bool, name: str) -> None:
    """Give an attribute that is not configured its twin's value. An empty one may only keep that of its position."""
    if (value := getattr(written, name)) is None:
        setattr(block, name, getattr(twin, name) if twin else sdk.UNKNOWN)
    elif not (twin and is_in_place):
        setattr(block, name, value)


def _pair_cards(ct: LxcArguments, config: LxcArguments, prior: LxcArguments | None) -> None:
    """Give each card the id and the MAC that its name had. The SDK would pair blocks by their position."""
    before, cards = prior.network if prior else [], listed(config.network)
    if not all(sdk.known(card.name, card.id) for _, card in cards):
        for index, written in cards:
            for name in ("id", "hwaddr", "type"):
                _inherit(ct.network[index], written, None, False, name)
        return
    taken = {card.id for _, card in cards}
    kept = {old.name: old.id for old in before if old.id not in taken and any(old.name == it.name for _, it in cards)}
    free = (number for number in count() if number not in taken and number not in kept.values())
    for index, written in cards:
        card = ct.network[index]
        card.id = written.id if written.id is not None else kept[card.name] if card.name in kept else next(free)
        twin = next((old for old in before if old.id == card.id), None)
        for name in ("hwaddr", "type"):
            _inherit(card, written, twin, before[index : index + 1] == [twin], name)


def _pair_mounts(planned: Any, configured: Any, before: list[Any], migrates: bool) -> None:
    """Give each mount the volume that its slot had, unless it moves or mounts something else."""
    for index, written in listed(configured):
        mount, slot = planned[index], getattr(written, "slot", 0)
        twin = next((it for it in before if sdk.known(slot) and getattr(it, "slot", 0) == slot), None)
        is_in_place = before[index : index + 1] == [twin]
        stays = twin if twin and sdk.known(written.storage, written.volume) and _stays(written, twin) else None
        _inherit(mount, written, twin, is_in_place, "replicate")
        for name in vars(mount).keys() & {"volume", "file"}:
            # A migration renames a volume whose name is taken on the other node.
            _inherit(mount, written, None if migrates and stays and not stays.is_path else stays, is_in_place, name)
        if not is_in_place:
            mount.size = "" if written.size is None else written.size
        elif stays:
            for name in vars(mount).keys() & {"key", "storage", *(["size"] if stays.is_path else [])}:
                setattr(mount, name, getattr(stays, name))


def _stays(written: Mount, twin: Mount) -> bool:
    if written.volume:
        return written.volume == twin.volume
    return not written.storage or written.storage in (twin.volume, (twin.volume or "").partition(":")[0])


def _mounts(ct: LxcArguments) -> dict[str, Any] | None:
    """None if not every slot is known."""
    for blocks in (ct.rootfs, ct.mountpoint):
        if blocks is sdk.UNKNOWN or len(listed(blocks)) < len(blocks):
            return None
    return ct.mounts() if all(sdk.known(it.slot) for it in ct.mountpoint) else None


def _restart_causes(ct: LxcArguments, prior: LxcArguments, migrates: bool) -> Iterator[str]:
    if migrates:
        yield "the node"
        return
    yield from (it for it in _changed(ct, prior, *_NOT_HOT_PLUGGED) if it != "features" or not _forgets(ct, it))
    if any(card.id >= _HOT_REMOVED_CARDS for card in prior.network) and _changed(ct, prior, "network"):
        yield "network"
    after = _mounts(ct)
    for key, old in prior.mounts().items():
        if after is None:
            yield key
        elif (new := after.get(key)) is None:
            yield from [key] if key != "rootfs" and not _forgets(ct, "mountpoint") else []
        else:
            values = [getattr(new, name) for name in (*old.options, "replicate", "volume")]
            if not sdk.known(values) or not new.has_options_of(old) or new.volume != old.volume:
                yield key


def _forgets(ct: LxcArguments, name: str) -> bool:
    return getattr(ct, name) is not sdk.UNKNOWN and ct.forgets(name)


def _plan_restart(ct: LxcArguments, ctx: Context, prior: LxcArguments, migrates: bool) -> None:
    is_automatic = not sdk.known(ct.automatic_reboot) or ct.automatic_reboot
    is_overdue = prior.reboot_required and is_automatic
    causes = list(_restart_causes(ct, prior, migrates))
    if causes or is_overdue or _changed(ct, prior, "start"):
        ct.reboot_required = sdk.UNKNOWN
    if is_overdue:
        ct.unused = sdk.UNKNOWN
    is_stopping = prior.start and sdk.known(ct.start) and not ct.start
    if prior.running and not is_stopping and (causes or is_overdue):
        what = f"the change of {', '.join(causes)}" if causes else "an earlier change"
        outcome = "It takes effect when you reboot the container through Proxmox."
        if is_automatic:
            outcome = "The apply reboots it. To put that off, set automatic_reboot = false."
        ctx.warn("Restart needed", f'"{prior.hostname}" is running, and {what} needs a restart. {outcome}')


def _check_removals(ct: LxcArguments, ctx: Context, prior: LxcArguments) -> None:
    for name in ("features", "network", "mountpoint"):
        if getattr(prior, name) and _forgets(ct, name):
            ctx.warn("Settings stay", f"An imported container with no {name} block keeps those. They are forgotten.")
    after = _mounts(ct)
    for key, old in prior.mounts().items():
        if old.is_path or (after is not None and key not in after and (key == "rootfs" or _forgets(ct, "mountpoint"))):
            continue
        new = (after or {}).get(key)
        volume = new.volume if new and sdk.known(new.volume) else ""
        is_path = new and sdk.known(new.storage) and new.storage.startswith("/")
        if new is None or is_path or volume not in ("", old.volume):
            detail = f"The data of {key} stays in {old.volume}, as an unused volume, until the container is deleted."
            ctx.warn(f"Mount point {'may' if after is None else 'will'} be detached", detail)
