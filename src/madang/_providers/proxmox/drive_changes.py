"""What must be done to give a VM its configured drives. No step here deletes a disk's data."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from madang import sdk
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.drives import SLOT, AttachedDrive, Drive
from madang._providers.proxmox.properties import Properties, encode, join, merged, size_in_bytes, size_text


@dataclass(slots=True)
class DriveChanges:
    """The steps that give a VM its configured drives."""

    detach: set[str] = field(default_factory=set)  # The server keeps a detached disk, as unusedN.
    settings: dict[str, str] = field(default_factory=dict)
    moves: list[dict[str, object]] = field(default_factory=list)
    sizes: dict[str, str] = field(default_factory=dict)
    needs_stop: str = ""  # what can be done only while the VM is stopped


def drive_changes(vm: VmArguments, prior: VmArguments | None, config: Properties) -> DriveChanges:
    """Work out the steps for a VM's drives. Raises sdk.Error, before anything is done, for what is impossible."""
    for problem in impossible_updates(vm, prior) if prior else ():
        raise problem
    changes, wanted, before = DriveChanges(), vm.drives(), prior.drives() if prior else {}
    attached = {
        slot: found for slot in {*wanted, *filter(SLOT.fullmatch, config)} if (found := AttachedDrive.at(config, slot))
    }
    dropped = (slot for slot in (before.keys() - wanted.keys()) & attached.keys() if vm.detaches(before[slot]))
    changes.detach = {slot for slot in dropped if attached[slot].kind == before[slot].attached_kind}
    for slot, drive in wanted.items():
        if drive.kind == "ignore" or (slot in before and before[slot].meaning == drive.meaning):
            continue
        found = attached.get(slot)
        if drive.kind == "cloudinit":
            if not (found and found.kind == "cloudinit" and found.storage == drive.block.storage):
                # A VM can have only one, and the server makes its content anew at each start.
                others = {name for name, item in attached.items() if item.kind == "cloudinit"}
                if others:
                    changes.needs_stop = "The cloud-init drive can move"
                changes.detach |= others | ({slot} & attached.keys())
                changes.settings[slot] = f"{drive.block.storage}:cloudinit"
            continue
        # A disk that was passed through is someone else's, and so is never moved or grown.
        was_lent = slot in before and before[slot].kind == "passthrough" and drive.kind != "passthrough"
        if found and (found.kind != drive.attached_kind or was_lent):
            changes.detach.add(slot)
            found = None
        if drive.kind == "cdrom":
            if not found or found.volume != drive.file:
                changes.settings[slot] = f"{drive.file},media=cdrom"
        elif drive.kind == "passthrough":
            present = found.properties if found and found.volume == drive.file else {}
            if (properties := _with_options(drive, present | {"file": drive.file})) != present:
                changes.settings[slot] = join(properties, "file")
        elif found:
            _alter(changes, slot, drive, found)
        else:
            changes.settings[slot] = _allocation(slot, drive)
            if drive.image and drive.block.size:
                changes.sizes[slot] = size_text(size_in_bytes(drive.block.size))
    return changes


def impossible_updates(vm: VmArguments, prior: VmArguments) -> Iterator[sdk.Error]:
    """The changes of drives that only a replacement can make. A VM's own plan cannot tell whether there is one."""
    after = copy.drives() if (copy := vm.with_open_drives()) else {}
    for slot, old in prior.drives().items():
        if (new := after.get(slot)) is None or new.kind != old.kind:
            continue
        if old.kind == "efi":
            names = ("efitype", "pre_enrolled_keys")
            if any(getattr(new.block, name) not in (None, getattr(old.block, name)) for name in names):
                detail = "Its type and keys are fixed once it is made. Remove it in Proxmox first, or replace the VM."
                yield sdk.Error("Cannot change the EFI disk", detail, at=new.at)
        elif old.kind == "tpm" and old.block.version != new.block.version:
            detail = "It is fixed once the TPM is made. Remove the TPM in Proxmox first, or replace the VM."
            yield sdk.Error("Cannot change the TPM's version", detail, at=new.at)
        elif old.kind == "disk" and 0 < size_in_bytes(new.block.size or "") < size_in_bytes(old.block.size or ""):
            detail = f"{slot} has {old.block.size}, and a disk can only grow. Set its size to at least that."
            yield sdk.Error("Cannot shrink a disk", detail, at=f"{new.at}.size")


def _with_options(drive: Drive, properties: Properties) -> Properties:
    wanted = merged(drive.block, drive.options, properties)
    if drive.block.discard != (wanted.get("discard") == "on"):
        wanted["discard"] = "on" if drive.block.discard else "ignore"
    return wanted


def _allocation(slot: str, drive: Drive) -> str:
    block = drive.block
    if drive.kind == "tpm":
        return f"{block.storage}:1,version={block.version}"
    form = {"format": block.format} if block.format else {}
    if drive.kind == "efi":
        kind = {"efitype": block.efitype or "4m", "pre-enrolled-keys": encode(bool(block.pre_enrolled_keys))}
        return join({"file": f"{block.storage}:1", **kind, **form}, "file")
    if drive.image:
        return join(_with_options(drive, {"file": f"{block.storage}:0", "import-from": drive.image, **form}), "file")
    if not block.size:
        raise sdk.Error("Disk needs a size", f"There is no disk in {slot} whose size could be kept.", at=drive.at)
    gibibytes = f"{size_in_bytes(block.size) / (1 << 30):.20f}".rstrip("0").rstrip(".")
    return join(_with_options(drive, {"file": f"{block.storage}:{gibibytes}", **form}), "file")


def _alter(changes: DriveChanges, slot: str, drive: Drive, found: AttachedDrive) -> None:
    block = drive.block
    if drive.kind == "tpm":
        if block.version != found.tpm_version:
            detail = f"It is {found.tpm_version}. Remove it in Proxmox first, or set version to that."
            raise sdk.Error("Cannot change the TPM's version", detail, at=drive.at)
        if block.storage != found.storage:
            changes.moves.append({"disk": slot, "storage": block.storage, "delete": 1})
            changes.needs_stop = "The TPM's state can move"
        return
    if block.storage != found.storage or (block.format and block.format != found.format):
        # The server removes the old volume only once the copy is whole and in use.
        changes.moves.append({"disk": slot, "storage": block.storage, "format": block.format or None, "delete": 1})
    if drive.kind == "efi":
        return
    if (wanted := _with_options(drive, found.properties)) != found.properties:
        changes.settings[slot] = join(wanted, "file")
    if block.size and not found.has_size(block.size):
        if size_in_bytes(block.size) < found.size:
            detail = (
                f"The disk in {slot} has {size_text(found.size)}, and can only grow. Set its size to at least that."
            )
            raise sdk.Error("Cannot shrink a disk", detail, at=f"{drive.at}.size")
        changes.sizes[slot] = size_text(size_in_bytes(block.size))
