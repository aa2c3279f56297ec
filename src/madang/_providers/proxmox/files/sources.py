"""The ISOs, images and OS templates that a guest is made from, as they will be when the apply gets to it."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.files.images import StorageFile
from madang._providers.proxmox.files.storage import StoredFile
from madang._providers.proxmox.guest import node_path
from madang._providers.proxmox.properties import size_in_bytes, size_text

_MIB = 1 << 20


def _files_for(cluster: Cluster, files: Iterator[object], node: str, volume: str) -> list[StoredFile]:
    """Those that the node sees as this volume, or may."""
    return [
        file
        for file in files
        if isinstance(file, StoredFile)
        and (not sdk.known(file.id) or file.id == volume)
        and (not sdk.known(file.pve_node, file.storage) or file.pve_node == node or file.is_shared(cluster))
    ]


def _uploads(cluster: Cluster, changes: Sequence[sdk.Change], node: str, volume: str) -> list[StoredFile]:
    return _files_for(cluster, (it.after for it in changes if it.action in ("create", "replace")), node, volume)


def _content_path(node: str, volume: str) -> str:
    return f"{node_path(node)}/storage/{quote(volume.partition(':')[0], safe='')}/content"


def why_missing(cluster: Cluster, changes: Sequence[sdk.Change], node: str, volume: str, content: str) -> str:
    """Why the node will not have the file. Empty if it will, or if the plan uploads one that may be it."""
    if _uploads(cluster, changes, node, volume):
        return ""
    if _files_for(cluster, (it.before for it in changes if it.action in ("delete", "replace")), node, volume):
        return f'This plan also deletes "{volume}".'
    if any(entry["volid"] == volume for entry in cluster.ask(_content_path(node, volume), content=content) or ()):
        return ""
    return f'The token sees no "{volume}" on {node}.'


def check_image_sizes(
    vm: VmArguments, prior: VmArguments | None, cluster: Cluster, changes: Sequence[sdk.Change], node: str
) -> None:
    """Fail if a new disk is smaller than the image that fills it. `changes` are those that are still to be made."""
    filled = {slot for slot, drive in prior.drives().items() if drive.kind == "disk"} if prior else set()
    for slot, drive in copy.drives().items() if (copy := vm.with_open_drives()) else ():
        if drive.image and drive.block.size and slot not in filled:
            needed = _image_size(cluster, changes, node, drive.image)
            if size_in_bytes(drive.block.size) < needed:
                least = size_text(-(-needed // _MIB) * _MIB)
                detail = f'"{drive.image}" holds a disk of {least}. Set the size of {slot} to at least that.'
                raise sdk.Error("Disk is smaller than its image", detail, at=f"{drive.at}.size")


def _image_size(cluster: Cluster, changes: Sequence[sdk.Change], node: str, volume: str) -> int:
    """The bytes of the disk in an image, or 0 if that cannot be told yet."""
    if uploads := _uploads(cluster, changes, node, volume):
        ours = (it for it in uploads if isinstance(it, StorageFile) and sdk.known(it.id, it.source) and it.source)
        return min((file.virtual_size(cluster.ctx) for file in ours), default=0)
    if volume.startswith("/"):
        return 0
    # The storage's list has only the size of the file.
    return int((cluster.ask(f"{_content_path(node, volume)}/{quote(volume, safe='')}") or {}).get("size", 0))
