"""Checks of a whole plan against the cluster, so that they fail before a replacement has deleted anything."""

from collections.abc import Iterator, Sequence

from madang import sdk
from madang._providers.proxmox.api import Context, Refused
from madang._providers.proxmox.borrowed_volumes import check_borrowed_volumes
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.checks import review_containers
from madang._providers.proxmox.containers.lxc import Lxc
from madang._providers.proxmox.creation_checks import CreationChecks, MissingPrivilege, NotReady
from madang._providers.proxmox.drive_changes import impossible_updates
from madang._providers.proxmox.files.review import review_files
from madang._providers.proxmox.files.sources import check_image_sizes
from madang._providers.proxmox.guest import check_deletable, find, split_id
from madang._providers.proxmox.high_availability import check_group
from madang._providers.proxmox.pci_claims import check_claims
from madang._providers.proxmox.restarts import changed
from madang._providers.proxmox.root_only import root_only_changes
from madang._providers.proxmox.server_formats import refused_values
from madang._providers.proxmox.template import VmTemplate
from madang._providers.proxmox.vm import VmQemu

_MAKING, _GOING = ("create", "replace"), ("delete", "replace")


def review(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    _check_shared_ids(ctx, changes)
    _check_other_addresses(ctx, changes)
    for change in changes:
        if change.action == "update" and isinstance(change.after, VmQemu) and isinstance(change.before, VmQemu):
            for problem in impossible_updates(change.after, change.before):
                ctx.error(problem.summary, problem.detail, at=problem.at, resource=change)
    if not ctx.configured:
        return
    _check_deletions(ctx, changes, cluster := Cluster(ctx))
    check_borrowed_volumes(ctx, changes, cluster)
    if any(change.action in _MAKING for change in changes):
        _check_new_vms(ctx, changes, cluster)
    check_claims(ctx, changes, cluster)
    review_containers(ctx, changes, cluster)
    review_files(ctx, changes, cluster)
    for change in changes:
        if change.action != "no-op" and isinstance(vm := change.after, VmQemu):
            prior = change.before if change.action == "update" and isinstance(change.before, VmQemu) else None
            for problem in _setting_problems(vm, prior, cluster, changes):
                ctx.error(problem.summary, problem.detail, at=problem.at, resource=change)


def _existing_id(change: sdk.Change) -> int | None:
    return split_id(change.before.id)[1] if isinstance(change.before, VmQemu | VmTemplate | Lxc) else None


def _check_shared_ids(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    owners: dict[int, str] = {}
    for change in changes:
        if isinstance(change.after, VmQemu | VmTemplate | Lxc):
            vmid = change.after.vmid if change.action in _MAKING else _existing_id(change)
            if sdk.known(vmid) and vmid and (owner := owners.setdefault(vmid, change.address)) != change.address:
                ctx.error("vmid given twice", f"{owner} has {vmid} too.", at="vmid", resource=change)


def _check_other_addresses(ctx: Context, changes: Sequence[sdk.Change]) -> None:
    """Refuse to delete a VM that is also in the state at another address.

    Another provider block may be another cluster's, so there the SMBIOS UUID must agree too.
    """
    going = [change for change in changes if change.action in _GOING]
    others = [change for change in [*changes, *ctx.others] if change.action in ("no-op", "update")] if going else []
    staying: dict[int | None, list[sdk.Change]] = {}
    for other in others:
        staying.setdefault(_existing_id(other), []).append(other)
    for change in going:
        vmid = _existing_id(change)
        for other in staying.get(vmid, ()) if vmid else ():
            uuids = {_mark(item.before) for item in (change, other)}
            if other in changes or None in uuids or len(uuids) == 1:
                detail = f"VM {vmid} is also in the state as {other.address}. Use `state rm` on one of the two."
                ctx.error("Would delete a VM that is still in use", detail, resource=change)


def _mark(guest: object) -> str | None:
    """What tells a guest from one with its vmid on another cluster. A container has no UUID."""
    return getattr(guest, "cluster_fingerprint" if isinstance(guest, Lxc) else "smbios_uuid", None) or None


def _check_deletions(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    for change in changes:
        if change.action in _GOING and (vmid := _existing_id(change)):
            try:
                check_deletable(cluster, vmid, getattr(change.before, "protection", False))
            except sdk.Error as problem:
                ctx.error(problem.summary, problem.detail, resource=change)


def _check_new_vms(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    checks = CreationChecks(cluster, changes)
    staying = {vmid: entry for vmid, entry in checks.listed.items() if vmid not in checks.freed}
    for change in changes:
        if change.action not in _MAKING or not isinstance(new := change.after, VmQemu | VmTemplate | Lxc):
            continue
        if sdk.known(new.vmid) and new.vmid in staying and cluster.is_free(new.vmid) is not True:
            entry = staying[new.vmid]
            detail = (
                f'{new.vmid} is "{entry.get("name", "")}" on {entry["node"]}, which is never taken over. '
                f"Choose another vmid or, to manage that VM, import {entry['node']}/{entry['type']}/{new.vmid}."
            )
            ctx.error("vmid already exists", detail, at="vmid", resource=change)
        if not isinstance(new, VmQemu):
            continue
        if sdk.known(new.name, new.force_create) and new.name and not new.force_create:
            for vmid in (vmid for vmid, entry in staying.items() if entry.get("name") == new.name):
                detail = f"VM {vmid} is left alone, and a second one is made. To manage that one instead, import it."
                ctx.warn("Another VM has this name", detail, at="name", resource=change)
        for problem in checks.objections(new):
            may_pass = isinstance(problem, MissingPrivilege) or (
                isinstance(problem, NotReady) and change.action == "create"
            )
            (ctx.warn if may_pass else ctx.error)(problem.summary, problem.detail, at=problem.at, resource=change)


def _setting_problems(
    vm: VmQemu, prior: VmQemu | None, cluster: Cluster, changes: Sequence[sdk.Change]
) -> Iterator[sdk.Error]:
    """What the server would refuse of a VM's settings. `prior` is None for a new VM."""
    yield from refused_values(vm, prior)
    if prior and not cluster.api.is_root and _may_need_root(vm, prior) and (guest := find(cluster, prior.id)):
        yield from root_only_changes(vm, prior, guest.config)
    if prior:
        try:
            check_image_sizes(vm, prior, cluster, changes, prior.current_node)
        except sdk.Error as problem:
            yield problem
    wanted = {it.mapping_id for it in vm.usb_devices().values()} - {""} if sdk.known(vm.usb, vm.usbs) else set()
    if wanted and (entries := cluster.ask("/cluster/mapping/usb")) is not None:
        for name in sorted(wanted - {entry["id"] for entry in entries}):
            detail = f'The token sees no USB mapping "{name}". Make it under Datacenter, and grant Mapping.Use.'
            yield sdk.Error("Resource mapping not found", detail)
    if sdk.known(vm.hagroup) and vm.hagroup and not (prior and prior.hagroup == vm.hagroup):
        try:
            check_group(cluster, vm.hagroup)
        except Refused as problem:
            cluster.ctx.warn("HA group not checked", problem.detail)
        except sdk.Error as problem:
            yield problem


def _may_need_root(vm: VmQemu, prior: VmQemu) -> bool:
    return bool(changed(vm, prior, "pci", "pcis", "hostpci", "usb", "usbs", "serial", "cpu", "args", "disks", "disk"))
