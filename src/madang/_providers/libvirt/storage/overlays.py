"""Keeping a VM on the overlays that an external snapshot has put on top of its disks."""

from collections.abc import Collection
from copy import deepcopy
from typing import cast
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import LibvirtHost
from madang._providers.libvirt.storage import catalog
from madang._providers.libvirt.storage.volume_usage import COMMIT_ADVICE, VolumeUsage, chain_in
from madang._providers.libvirt.xml_elements import attribute, child, replace_children


def backing_chain(host: LibvirtHost, drive: Element) -> list[str]:
    """The path of a drive's file, then those of its bases. Where the XML ends, the files are asked."""
    chain = chain_in(host, drive)
    while chain and attribute(drive, "driver", "type") != "raw":
        if (info := catalog.info_at(host, chain[-1])) is None or info.base is None or info.base in chain:
            break
        chain.append(info.base)
    return chain


def follow_running(host: LibvirtHost, root: Element, live: Element) -> None:
    """Point the definition at the overlays that the running VM uses, or its next start would roll the disks back."""
    running = {attribute(node, "target", "dev"): node for node in live.iterfind("devices/disk[@device='disk']")}
    for drive in root.iterfind("devices/disk[@device='disk']"):
        now = running.get(attribute(drive, "target", "dev"))
        if now is not None and set(chain_in(host, drive)[:1]) & set(chain_in(host, now)[1:]):
            old = drive.findall("source") + drive.findall("backingStore")
            replace_children(drive, old, [deepcopy(now.find("source")), deepcopy(now.find("backingStore"))])
            drive.set("type", now.get("type", "file"))
            child(drive, "driver").set("type", attribute(now, "driver", "type") or "qcow2")


def objection_to_substitutes(before: DomainSchema, after: DomainSchema) -> sdk.Error | None:
    """The error if a change would put back a disk that another has replaced.

    An overlay that was pulled or copied no longer says what it was on, so only the state knows.
    """
    named = _sources(after)
    for source, substitute in (before.substituted_disks or {}).items():
        if substitute not in named and (source in named or not sdk.known(after.disk)):
            return rollback_refusal(source, substitute)
    return None


def rollback_refusal(source: str, substitute: str) -> sdk.Error:
    detail = (
        f"The VM has {substitute} in place of {source}, as after `virsh blockpull` or `blockcopy`. To put the old disk "
        f'back would lose what was written since. Write file = "{substitute}" in the disk block or, if you do want '
        "the old disk, attach it with `virsh edit`."
    )
    return sdk.Error("Would roll a disk back", detail, at="disk")


def new_sources(change: sdk.Change) -> set[str]:
    """The disks that the change attaches. A new domain whose disks are unknown may get the old one's."""
    before, after = change.before, change.after
    if not isinstance(after, DomainSchema):
        return set()
    had = {disk.source for disk in before.disk} if isinstance(before, DomainSchema) else set()
    if change.action == "replace":
        return _sources(after) | (set() if sdk.known(after.disk) else had)
    return _sources(after) - had


def _sources(domain: DomainSchema) -> set[str]:
    return {disk.source for disk in ([] if domain.disk is sdk.UNKNOWN else domain.disk) if sdk.known(disk)}


def objection_to_disks(
    host: LibvirtHost, usage: VolumeUsage, change: sdk.Change, leaving: Collection[str]
) -> sdk.Error | None:
    """The error if a change attaches an overlay's base. The VM would start from old data, and spoil the overlay."""
    before, after = change.before, change.after
    if isinstance(before, DomainSchema) and (problem := objection_to_substitutes(before, cast(DomainSchema, after))):
        return problem
    # An update leaves the domain on the overlays that it has.
    uuid = before.id if isinstance(before, DomainSchema) and change.action == "update" else None
    kept = {path for item in usage.attachments if item.domain.UUIDString() == uuid for path in item.chain}
    for path in sorted({catalog.path_of_id(host, source) for source in new_sources(change)} - kept):
        if path not in leaving and (overlays := usage.overlays_on(path, leaving)):
            detail = (
                f"{path} is the base of {', '.join(overlays)}. A VM that had it as a disk would miss what was written "
                f"there, and spoil it. Name the overlay in the disk block, or delete it. {COMMIT_ADVICE}"
            )
            return sdk.Error("Disk is under an overlay", detail, at="disk")
    return None
