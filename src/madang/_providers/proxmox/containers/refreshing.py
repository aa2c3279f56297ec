"""Reading a container from the server, or from what Telmate's provider stored."""

from copy import deepcopy
from typing import Any

from madang._providers.proxmox.containers.arguments import Features, LxcArguments
from madang._providers.proxmox.containers.guest import mac_addresses, numbered
from madang._providers.proxmox.containers.mounts import MountPoint, RootFs
from madang._providers.proxmox.containers.settings import FEATURES, OPTIONS, read_cards
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.guest import Guest, split_id
from madang._providers.proxmox.properties import parse, read_into


def refresh(ct: LxcArguments, guest: Guest, running: bool) -> None:
    """Read the server's settings, keeping each spelling that means the same. Mounts that no block names stay out."""
    config = guest.config
    ct.id, ct.vmid, ct.current_node, ct.running = guest.id, guest.vmid, guest.node, running
    ct.unprivileged, ct.template = guest.flag("unprivileged"), guest.flag("template")
    ct.unused, ct.mac_addresses = list(numbered(config, "unused").values()), mac_addresses(config)
    # A container that was not asked to run may still do so, by onboot or by hand. Under HA, hastate decides.
    ct.start = bool(ct.start and (running or ct.hastate))
    for name, option in OPTIONS.items():
        if not (value := getattr(ct, name)) or not option.is_met(value, config):
            setattr(ct, name, option.read(config))
    for features in ct.features:
        read_into(features, FEATURES, parse(config.get("features", "")))
    if ct.network:
        order = {card.id: index for index, card in enumerate(ct.network)}
        ct.network = sorted(read_cards(config), key=lambda card: order.get(card.id, len(order)))
    ct.mountpoint = [it for it in ct.mountpoint if f"mp{it.slot}" in config]
    for key, mount in ct.mounts().items():
        if found := AttachedDrive.at(config, key):
            mount.read_from(found)


def fill_in(ct: LxcArguments, guest: Guest, running: bool) -> None:
    """Give a value to whatever the plan left unknown."""
    refresh(fresh := deepcopy(ct), guest, running)
    blocks, fresh_blocks = {**ct.mounts(), **ct.cards()}, {**fresh.mounts(), **fresh.cards()}
    for item, twin in [(ct, fresh), *((blocks[key], fresh_blocks[key]) for key in blocks.keys() & fresh_blocks.keys())]:
        vars(item).update({name: getattr(twin, name) for name, value in vars(item).items() if value is None})


def add_imported_blocks(ct: LxcArguments, guest: Guest) -> None:
    """Give an imported container a block for all that it has, for `refresh` to fill in."""
    ct.features = [Features()] if guest.config.get("features") else []
    ct.network, ct.rootfs = read_cards(guest.config), [RootFs()]
    ct.mountpoint = [MountPoint(slot=slot, mp="") for slot in numbered(guest.config, "mp")]
    for key, mount in ct.mounts().items():
        if found := AttachedDrive.at(guest.config, key):
            mount.storage, mount.size = found.storage, found.properties.get("size", "")


def drop_repetition(ct: LxcArguments) -> None:
    """Leave out of a generated block what the server chose, or another argument says."""
    for mount in ct.mounts().values():
        vars(mount).update(volume=None, replicate=None if mount.replicate else False)
    for point in ct.mountpoint:
        vars(point)["file"] = None
    for index, card in enumerate(ct.network):
        vars(card).update(type=None, id=None if card.id == index else card.id)
    vars(ct).update(cpuunits=ct.cpuunits or None, start=ct.start or None, ostype=ct.ostype or None)


def upgrade_stored_container(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored container in our form. Telmate's has schema version 0, as ours has."""
    if "imported" in stored:
        return stored
    node, vmid = split_id(stored.get("id") or "")
    cards = stored.get("network") or []
    for index, card in enumerate(cards):
        card["id"] = card.get("id") or index
    # It also stores the mount points that no block names, without a key.
    stored["mountpoint"] = [it for it in stored.get("mountpoint") or () if it.get("key")]
    for point in stored["mountpoint"]:
        if (point.get("volume") or "").startswith("/"):
            point["storage"] = point["volume"]
    return stored | {
        "vmid": vmid,
        "current_node": node,
        "target_node": stored.get("target_node") or node,
        "imported": not (stored.get("ostemplate") or stored.get("clone")),
        "mac_addresses": sorted(card["hwaddr"].upper() for card in cards if card.get("hwaddr")),
        "reboot_required": False,
        "lock": "",
    }
