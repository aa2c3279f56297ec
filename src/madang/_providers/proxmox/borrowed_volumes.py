"""Keeping a guest's deletion from taking a volume that the configuration still uses."""

import re
from collections.abc import Iterator, Sequence

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.arguments import LxcArguments, listed
from madang._providers.proxmox.containers.disk import LxcDisk
from madang._providers.proxmox.containers.guest import Container
from madang._providers.proxmox.guest import Guest, find, split_id
from madang._providers.proxmox.properties import parse


def check_borrowed_volumes(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    """Refuse to delete a guest with a volume that another guest, or its own replacement, attaches by name.

    The server deletes each volume in a guest's settings that has its vmid in the name, whoever else uses it.
    """
    olds: list[tuple[sdk.Change, object]] = [(it, it.before) for it in changes if it.action in ("delete", "replace")]
    going = {split_id(old.id)[1]: (it, old) for it, old in olds if isinstance(old, VmArguments | LxcArguments)}
    for user in [*changes, *ctx.others] if going else ():
        for volume in _volumes_named(user):
            found = re.search(r"[:/](?:vm|subvol)-(\d+)-[^/]*$", volume)
            if not found or (owner := int(found[1])) not in going or owner == _staying_id(user):
                continue
            change, old = going[owner]
            guest = find(cluster, old.id, Container if isinstance(old, LxcArguments) else Guest)
            if guest and any(volume in parse(text, "file").values() for text in guest.config.values()):
                detail = (
                    f'"{volume}" belongs to {owner} and would be deleted with it, but {user.address} names it. '
                    "To keep the data, first give the volume another owner in Proxmox, with Reassign Owner."
                )
                ctx.error("Would delete a volume that is still in use", detail, resource=change)


def _staying_id(change: sdk.Change) -> int | None:
    """The vmid of a guest, or of a disk's container, that the plan does not make anew."""
    old = change.before if change.action in ("no-op", "update") else None
    if isinstance(old, LxcDisk):
        return split_id(old.container)[1]
    return split_id(old.id)[1] if isinstance(old, VmArguments | LxcArguments) else None


def _volumes_named(change: sdk.Change) -> Iterator[str]:
    new = change.after
    if isinstance(new, VmArguments) and (copy := new.with_open_drives()):
        for drive in copy.drives().values():
            # A disk that has been filled no longer needs its image.
            yield drive.file if drive.kind == "passthrough" else "" if _staying_id(change) else drive.image
    elif isinstance(new, LxcArguments | LxcDisk):
        mounts = [new] if isinstance(new, LxcDisk) else [it for _, it in (*listed(new.rootfs), *listed(new.mountpoint))]
        yield from (it.volume for it in mounts if sdk.known(it.volume) and it.volume)
