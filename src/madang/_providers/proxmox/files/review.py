"""Checks of a plan's files, so that they fail before anything is deleted."""

from collections.abc import Sequence

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.files.images import StorageFile
from madang._providers.proxmox.files.storage import StoredFile


def review_files(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    going = [
        (it, it.before) for it in changes if it.action in ("delete", "replace") and isinstance(it.before, StoredFile)
    ]
    # The apply checks again, for the VMs that the plan changes.
    changing = {getattr(it.before, "vmid", None) for it in changes if it.action in ("update", "replace", "delete")}
    for change, file in going:
        for problem in (file.in_use(vmid) for vmid in file.users(cluster) if vmid not in changing):
            ctx.error(problem.summary, problem.detail, resource=change)
        if isinstance(successor := change.after, StorageFile) and successor.lacks_source(ctx):
            detail = f"{file.id} would be deleted, and there is no {successor.source} to upload in its place."
            ctx.error("Source not found", detail, at="source", resource=change)
    owners: dict[tuple[str, str], str] = {}
    for change in changes:
        if not isinstance(new := change.after, StoredFile) or not sdk.known(new.id, new.pve_node):
            continue
        if (owner := owners.setdefault(_place(new, cluster), change.address)) != change.address:
            ctx.error("File given twice", f"{owner} has {new.id} too.", resource=change)
        elif change.action in ("create", "replace"):
            is_freed = any(_place(old, cluster) == _place(new, cluster) for _, old in going)
            if objection := _objection(new, cluster, is_freed):
                ctx.error(objection.summary, objection.detail, at=objection.at, resource=change)


def _place(file: StoredFile, cluster: Cluster) -> tuple[str, str]:
    return "" if file.is_shared(cluster) else file.pve_node, file.id


def _objection(file: StoredFile, cluster: Cluster, is_freed: bool) -> sdk.Error | None:
    content = file.name_parts()[0]
    if content not in cluster.usable_storages(file.pve_node).get(file.storage, {}).get("content", "").split(","):
        detail = f'The token sees no storage "{file.storage}" on {file.pve_node} with the content type {content}.'
        return sdk.Error("Storage not available", detail, at="storage")
    return file.taken() if not is_freed and file.entry(cluster) else None
