"""Making a container on the server what its plan says."""

from collections.abc import Mapping

from madang import sdk
from madang._providers.proxmox.containers.arguments import LxcArguments
from madang._providers.proxmox.containers.mounts import Mount, mount_changes
from madang._providers.proxmox.containers.settings import setting_changes
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.guest import Guest


def managed_mounts(ct: LxcArguments, prior: LxcArguments | None) -> dict[str, Mount] | None:
    """The prior mounts, without those that are only forgotten."""
    if prior is None:
        return None
    after, forgets = ct.mounts(), ct.forgets("mountpoint")
    return {key: it for key, it in prior.mounts().items() if key in after or not (forgets or key == "rootfs")}


def configure(ct: LxcArguments, prior: LxcArguments | None, guest: Guest) -> set[str]:
    """Apply the planned settings and mounts, and return the keys that changed. `prior` is None for a new container."""
    # Protection forbids changing a mount. It is set last, so that a container that fails half-way can be replaced.
    if guest.flag("protection") and (prior is None or (prior.protection and not ct.protection)):
        guest.configure({"protection": "0"})
    changed = change_mounts(guest, ct.mounts(), managed_mounts(ct, prior))
    guest.configure(settings := setting_changes(ct, prior, guest.config))
    return changed | settings.keys()


def change_mounts(guest: Guest, wanted: Mapping[str, Mount], before: Mapping[str, Mount] | None) -> set[str]:
    """Attach, detach, move and grow volumes, and return the keys of the settings that changed."""
    guest.configure(settings := mount_changes(wanted, before, guest.config).settings)
    # A volume that has just been attached may have to grow too.
    steps = mount_changes({key: it for key, it in wanted.items() if it != (before or {}).get(key)}, None, guest.config)
    for key, storage in steps.moves.items():
        # The server removes the old volume only once the copy is whole.
        guest.move_disk({"volume": key, "storage": storage, "delete": 1})
    for key, size in steps.sizes.items():
        guest.cluster.run("PUT", f"{guest.path}/resize", {"disk": key, "size": size})
        # A setting that waits for a restart would still have the old size.
        if (found := AttachedDrive.at(guest.load().config, key)) and not found.has_size(size):
            guest.configure({key: guest.config[key].replace(f"size={found.properties.get('size')}", f"size={size}")})
    return set(settings)


def migrate(ct: LxcArguments, guest: Guest) -> None:
    """Move the container to its node. A volume whose storage is not there goes to the one that its block names."""
    there = guest.cluster.usable_storages(ct.target_node)
    found = ((AttachedDrive.at(guest.config, key), mount) for key, mount in ct.mounts().items() if not mount.is_path)
    storages = {it.storage: mount.storage for it, mount in found if it and mount.storage and it.storage not in there}
    guest.migrate(ct.target_node, storages)


def must_be_stopped() -> sdk.Error:
    detail = "It can migrate, or have a volume moved or exchanged, only then. Set automatic_reboot, or stop it."
    return sdk.Error("Container must be stopped", detail)
