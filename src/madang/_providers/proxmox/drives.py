"""Disks, CD drives and the cloud-init drive, in Telmate's nested and flat blocks, and as the server writes them."""

import re
from dataclasses import dataclass
from typing import Any, Final, Literal

from madang import sdk
from madang._providers.proxmox.blocks import blocks, numbered
from madang._providers.proxmox.properties import Properties, Table, decode, parse, read_into, size_in_bytes, size_text

SLOT: Final = re.compile(r"ide[0-3]|sata[0-5]|scsi([12]?\d|30)|virtio(\d|1[0-5])")
EFI_SLOT: Final = "efidisk0"
TPM_SLOT: Final = "tpmstate0"
_ROUNDING: Final = 4 << 20  # LVM rounds a volume up to whole extents.
DISK_OPTIONS: Final[Table] = {
    "asyncio": ("aio", ""),
    "backup": ("backup", True),
    "cache": ("cache", ""),
    "emulatessd": ("ssd", False),
    "iothread": ("iothread", False),
    "readonly": ("ro", False),
    "replicate": ("replicate", True),
    "serial": ("serial", ""),
    "wwn": ("wwn", ""),
    "iops_r_burst": ("iops_rd_max", 0),
    "iops_r_burst_length": ("iops_rd_max_length", 0),
    "iops_r_concurrent": ("iops_rd", 0),
    "iops_wr_burst": ("iops_wr_max", 0),
    "iops_wr_burst_length": ("iops_wr_max_length", 0),
    "iops_wr_concurrent": ("iops_wr", 0),
    "mbps_r_burst": ("mbps_rd_max", 0.0),
    "mbps_r_concurrent": ("mbps_rd", 0.0),
    "mbps_wr_burst": ("mbps_wr_max", 0.0),
    "mbps_wr_concurrent": ("mbps_wr", 0.0),
}


def options_lacking_in(slot: str) -> tuple[str, ...]:
    return ("emulatessd",) if slot.startswith("virtio") else () if slot.startswith("scsi") else ("iothread", "readonly")


def _same_size(old: str, new: str) -> bool:
    return size_in_bytes(old) == size_in_bytes(new)


def _format() -> Any:
    return sdk.computed(optional=True, same=lambda old, new: not new)


class _DiskOptions(sdk.Object):
    asyncio: str = ""
    backup: bool = True
    cache: str = ""
    discard: bool = False
    emulatessd: bool = False
    iothread: bool = False
    readonly: bool = False
    replicate: bool = False
    serial: str = ""
    wwn: str = ""
    iops_r_burst: int = 0
    iops_r_burst_length: int = 0
    iops_r_concurrent: int = 0
    iops_wr_burst: int = 0
    iops_wr_burst_length: int = 0
    iops_wr_concurrent: int = 0
    mbps_r_burst: float = 0.0
    mbps_r_concurrent: float = 0.0
    mbps_wr_burst: float = 0.0
    mbps_wr_concurrent: float = 0.0


class Passthrough(_DiskOptions):
    file: str = sdk.field(description="A device of the node, or a volume that exists.")


class Disk(_DiskOptions):
    format: str = _format()
    storage: str
    size: str = sdk.field(same=_same_size, description="GiB, or a number with K, M, G or T.")
    import_from: str = sdk.field(default="", description="An image to fill the disk with when it is made.")


class CloudInit(sdk.Object):
    storage: str


class Cdrom(sdk.Object):
    iso: str = ""
    passthrough: bool = False


class Slot(sdk.Object):
    disk: list[Disk] = blocks()
    cloudinit: list[CloudInit] = blocks()
    cdrom: list[Cdrom] = blocks()
    passthrough: list[Passthrough] = blocks()
    ignore: bool = False


class FlatDisk(_DiskOptions):
    slot: str
    format: str = _format()
    type: Literal["disk", "cloudinit", "cdrom", "ignore"] = "disk"
    storage: str = ""
    size: str = sdk.computed(optional=True, same=_same_size)
    iso: str = ""
    passthrough: bool = False
    disk_file: str = ""
    import_from: str = ""


class TpmState(sdk.Object):
    storage: str
    version: Literal["v1.2", "v2.0"] = "v2.0"


class EfiDisk(sdk.Object):
    storage: str
    efitype: Literal["2m", "4m"] = sdk.computed(optional=True)
    format: str = _format()
    pre_enrolled_keys: bool = sdk.computed(optional=True)


Ide: Any = numbered("Ide", "ide", 4, Slot)
Sata: Any = numbered("Sata", "sata", 6, Slot)
Scsi: Any = numbered("Scsi", "scsi", 31, Slot)
Virtio: Any = numbered("Virtio", "virtio", 16, Slot)
BUSES: Final = {"ide": Ide, "sata": Sata, "scsi": Scsi, "virtio": Virtio}


class Disks(sdk.Object):
    ide: list[Ide] = blocks()
    sata: list[Sata] = blocks()
    scsi: list[Scsi] = blocks()
    virtio: list[Virtio] = blocks()


@dataclass(frozen=True, slots=True)
class AttachedDrive:
    """What the server has in a slot."""

    properties: Properties

    @classmethod
    def at(cls, config: Properties, slot: str) -> "AttachedDrive | None":
        if slot not in config:
            return None
        found = parse(config[slot], "file")
        return cls({"file" if key == "volume" else key: value for key, value in found.items()})

    @property
    def volume(self) -> str:
        return self.properties.get("file", "")

    @property
    def kind(self) -> str:
        if re.search(r"[:/](vm-\d+-)?cloudinit(\.\w+)?$", self.volume):
            return "cloudinit"
        return "cdrom" if self.properties.get("media") == "cdrom" else "disk"

    @property
    def storage(self) -> str:
        return self.volume.partition(":")[0]

    @property
    def size(self) -> int:
        return size_in_bytes(self.properties.get("size", ""), unit=1)

    @property
    def format(self) -> str:
        extension = re.search(r"\.(qcow2|vmdk|raw)$", self.volume)
        return extension[1] if extension else self.properties.get("format", "raw")

    @property
    def tpm_version(self) -> str:
        return self.properties.get("version", "v1.2")

    def has_size(self, size: str) -> bool:
        return 0 <= self.size - size_in_bytes(size) < _ROUNDING


def stored_drives(config: Properties) -> dict[str, AttachedDrive]:
    """The drives that are on a storage, by slot."""
    slots = (key for key in config if SLOT.fullmatch(key) or key in (EFI_SLOT, TPM_SLOT))
    found = {slot: drive for slot in slots if (drive := AttachedDrive.at(config, slot))}
    return {slot: drive for slot, drive in found.items() if ":" in drive.volume and not drive.volume.startswith("/")}


@dataclass(frozen=True, slots=True)
class Drive:
    """What a configuration has in a slot, in whichever form."""

    kind: str  # disk, cloudinit, cdrom, passthrough, efi, tpm or ignore
    block: Any
    at: str

    @property
    def attached_kind(self) -> str:
        """The kind of the AttachedDrive that it becomes."""
        return "disk" if self.kind in ("passthrough", "efi", "tpm") else self.kind

    @property
    def storage(self) -> str:
        """Where its volume is made. Empty if none is."""
        return self.block.storage if self.kind in ("disk", "cloudinit", "efi", "tpm") else ""

    @property
    def file(self) -> str:
        """What a CD drive or a passthrough disk holds, as the server names it."""
        if self.kind == "cdrom":
            return "cdrom" if self.block.passthrough else self.block.iso or "none"
        return str(self.block.disk_file if isinstance(self.block, FlatDisk) else self.block.file)

    @property
    def image(self) -> str:
        """What a new disk is filled with. Empty if it is blank."""
        return self.block.import_from if self.kind == "disk" else ""

    @property
    def options(self) -> Table:
        """The disk options that its bus has."""
        lacking = options_lacking_in(self.block.slot) if isinstance(self.block, FlatDisk) else ()
        return {name: option for name, option in DISK_OPTIONS.items() if name not in lacking}

    @property
    def meaning(self) -> tuple[object, ...]:
        """What two drives share if they configure the same thing."""
        block = self.block
        match self.kind:
            case "disk":
                options = (getattr(block, name) for name in ("storage", "format", "discard", *DISK_OPTIONS))
                return (self.kind, size_in_bytes(block.size or ""), *options)
            case "passthrough":
                return (self.kind, self.file, *(getattr(block, name) for name in ("discard", *DISK_OPTIONS)))
            case "cloudinit":
                return (self.kind, block.storage)
            case "cdrom":
                return (self.kind, block.iso, block.passthrough)
        return (self.kind, block if self.kind in ("efi", "tpm") else None)

    def read_from(self, found: AttachedDrive) -> None:
        block = self.block
        if self.kind == "cdrom":
            block.iso = "" if found.volume in ("none", "cdrom") else found.volume
            block.passthrough = found.volume == "cdrom"
            return
        if self.kind in ("disk", "passthrough"):
            read_into(block, self.options, found.properties)
            block.discard = found.properties.get("discard") == "on"
        if self.kind == "passthrough":
            setattr(block, "disk_file" if isinstance(block, FlatDisk) else "file", found.volume)
            return
        block.storage = found.storage
        if self.kind == "tpm":
            block.version = found.tpm_version
        elif self.kind == "efi":
            block.format, block.efitype = found.format, found.properties.get("efitype", "2m")
            block.pre_enrolled_keys = decode(found.properties.get("pre-enrolled-keys"), False)
        elif self.kind == "disk":
            block.format = found.format
            if not block.size or (found.size and not found.has_size(block.size)):
                block.size = size_text(found.size)


def slot_for(found: AttachedDrive) -> Slot:
    """A nested block of the right kind, for `Drive.read_from` to fill in."""
    if found.kind == "disk" and found.volume.startswith("/"):
        return Slot(passthrough=[Passthrough(file="")])
    if found.kind == "disk":
        return Slot(disk=[Disk(storage="", size="")])
    return Slot(cdrom=[Cdrom()]) if found.kind == "cdrom" else Slot(cloudinit=[CloudInit(storage="")])
