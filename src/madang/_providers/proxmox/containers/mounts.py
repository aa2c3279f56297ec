"""A container's root file system and mount points, and the steps that change them. No step deletes any data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from madang import sdk
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.properties import (
    Properties,
    Table,
    decode,
    encode,
    join,
    merged,
    read_into,
    size_in_bytes,
    size_text,
)

_OPTIONS: Final[Table] = {
    "mp": ("mp", ""),
    "flags": ("mountoptions", ""),
    **{name: (name, False) for name in ("acl", "backup", "quota", "ro", "shared")},
}


def inherited() -> Any:
    """A field that the server fills in if it is left out or empty."""
    return sdk.computed(optional=True, same=lambda old, new: not new)


class Mount(sdk.Object):
    storage: str = sdk.field(default="", description="A storage, or a folder or device of the node.")
    size: str = sdk.field(default="", same=lambda old, new: not new or size_in_bytes(old) == size_in_bytes(new))
    volume: str = inherited()
    acl: bool = False
    quota: bool = False
    replicate: bool = sdk.computed(optional=True)
    shared: bool = False

    @property
    def source(self) -> str:
        """The path or the existing volume that is mounted. Empty if the server is to choose a volume."""
        return self.volume or (self.storage if self.storage.startswith("/") else "")

    @property
    def is_path(self) -> bool:
        return self.source.startswith("/")

    @property
    def options(self) -> Table:
        return {name: option for name, option in _OPTIONS.items() if hasattr(self, name)}

    def has_options_of(self, other: "Mount") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in (*self.options, "replicate"))

    def read_from(self, found: AttachedDrive) -> None:
        read_into(self, self.options, found.properties)
        # Telmate's provider stored false without telling the server, and to put that right would take a restart.
        self.replicate = decode(found.properties.get("replicate"), self.replicate is not False)
        self.volume = found.volume
        self.storage = self.storage and (found.volume if self.is_path else found.storage)
        if self.size and not self.is_path and not found.has_size(self.size):
            self.size = size_text(found.size)


class RootFs(Mount):
    ro: bool = False


class MountPoint(Mount):
    slot: int
    mp: str = sdk.field(description="The path in the container.")
    key: str = sdk.field(default="", description="No effect.")
    backup: bool = False
    file: str = inherited()

    def read_from(self, found: AttachedDrive) -> None:
        super().read_from(found)
        self.file = found.volume.partition(":")[2]


@dataclass(slots=True)
class MountChanges:
    """The steps that give a container its configured mounts."""

    settings: dict[str, str | None] = field(default_factory=dict)  # The server keeps a detached volume, as unusedN.
    moves: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, str] = field(default_factory=dict)
    needs_stop: bool = False


def mount_changes(wanted: Mapping[str, Mount], before: Mapping[str, Mount] | None, config: Properties) -> MountChanges:
    """Work out the steps. `before` is None for a new container. Raises sdk.Error for what is impossible."""
    changes = MountChanges()
    for key, old in (before or {}).items():
        if key not in wanted and (found := AttachedDrive.at(config, key)) and found.volume == old.volume:
            changes.settings[key] = None
    for key, mount in wanted.items():
        prior = before.get(key) if before else None
        if mount == prior:
            continue
        found = AttachedDrive.at(config, key)
        if found and (found.volume == mount.source if mount.source else not found.volume.startswith("/")):
            _alter(changes, key, mount, prior, found)
            continue
        if found and before is not None and prior is None:
            raise sdk.Error("Slot is in use", f'{key} has "{found.volume}", which no block names. Choose another slot.')
        changes.needs_stop |= found is not None
        changes.settings[key] = join(
            _with_options(mount, None, {"file": mount.source or _allocation(key, mount)}), "file"
        )
    return changes


def _with_options(mount: Mount, prior: Mount | None, properties: Properties) -> Properties:
    wanted = merged(mount, mount.options, properties)
    is_asked = mount.replicate is not None and not (prior and prior.replicate == mount.replicate)
    if is_asked and mount.replicate != decode(wanted.get("replicate"), True):
        wanted["replicate"] = encode(mount.replicate)
    return wanted


def _allocation(key: str, mount: Mount) -> str:
    if not (mount.storage and mount.size):
        raise sdk.Error("Volume needs a storage and a size", f"There is no volume in {key} yet.")
    return f"{mount.storage}:" + f"{size_in_bytes(mount.size) / (1 << 30):.20f}".rstrip("0").rstrip(".")


def _alter(changes: MountChanges, key: str, mount: Mount, prior: Mount | None, found: AttachedDrive) -> None:
    if (wanted := _with_options(mount, prior, found.properties)) != found.properties:
        changes.settings[key] = join(wanted, "file")
    if mount.is_path:
        return
    if mount.storage and mount.storage != found.storage:
        changes.moves[key], changes.needs_stop = mount.storage, True
    if mount.size and not found.has_size(mount.size):
        check_growth(key, size_text(found.size), mount.size)
        changes.sizes[key] = size_text(size_in_bytes(mount.size))


def check_growth(key: str, old: str, new: str) -> None:
    if old and new and size_in_bytes(new) < size_in_bytes(old):
        raise sdk.Error("Cannot shrink a disk", f"{key} has {old}, and can only grow. Set its size to at least that.")
