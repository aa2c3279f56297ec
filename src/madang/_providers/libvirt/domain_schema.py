"""The attributes of libvirt_domain."""

from collections.abc import Sequence
from typing import Literal

from madang import sdk
from madang._providers.libvirt.community import advice
from madang._providers.libvirt.compute.arguments import ComputeArguments
from madang._providers.libvirt.resource import LibvirtResource


class DomainDisk(sdk.Object):
    """Takes one of volume_id, file and block_device. An ISO image is attached as a CD."""

    volume_id: str | None = None
    file: str | None = None
    block_device: str | None = None
    scsi: bool = False

    @property
    def source(self) -> str:
        return next(item for item in (self.volume_id, self.file, self.block_device, "") if item is not None)


class Interface(sdk.Object):
    """Takes one of network_name, network_id and bridge."""

    network_name: str | None = None
    network_id: str | None = None
    bridge: str | None = None
    mac: str = sdk.computed(optional=True, same=lambda old, new: old.lower() == new.lower())
    model: str | None = sdk.computed(optional=True)
    wait_for_lease: bool = sdk.field(default=False, description="Wait for an address, from DHCP or the guest agent.")
    addresses: list[str] = sdk.computed()


class DomainConsole(sdk.Object):
    type: Literal["pty"] = "pty"
    target_type: Literal["serial", "virtio"] = "serial"
    target_port: int | None = None


class Graphics(sdk.Object):
    type: Literal["vnc", "spice"] = "vnc"
    listen_type: Literal["address", "none"] = "address"
    listen_address: str = "127.0.0.1"
    autoport: bool = True
    port: int | None = None


class BootDevice(sdk.Object):
    dev: list[Literal["hd", "cdrom", "network", "fd"]]


class Os(sdk.Object, unsupported=advice.OS):
    """Another way to give these arguments of a domain."""

    type: Literal["hvm"] = "hvm"
    arch: str | None = None
    machine: str | None = None
    firmware: Literal["bios", "efi"] | None = None
    boot_devices: list[Literal["hd", "cdrom", "network", "fd"]] | None = None


def same_machine(old: str, new: str) -> bool:
    """Whether two machine types are the same. libvirt stores the version that an alias such as q35 stands for."""
    short, full = sorted((old, new), key=len)
    return old == new or full.startswith({"q35": "pc-q35-", "pc": "pc-i440fx-"}.get(short, f"{short}-"))


def _same_lines(old: str, new: str) -> bool:
    return old.replace("\r\n", "\n").replace("\r", "\n") == new.replace("\r\n", "\n").replace("\r", "\n")


class DomainSchema(ComputeArguments, LibvirtResource, unsupported=advice.DOMAIN):
    _OWN_ATTRIBUTES = ("persistent",)

    description: str = sdk.field(default="", same=_same_lines)
    type: str = sdk.computed(optional=True, description="kvm where the host has it, or else qemu.")
    arch: str = sdk.computed(optional=True, replace=True)
    machine: str | None = sdk.computed(optional=True, replace=True, same=same_machine)
    firmware: str = sdk.computed(
        optional=True,
        replace=True,
        same=lambda old, new: {old, new} == {"efi", "uefi"},
        description='"bios", "efi", or the path of a UEFI image.',
    )
    os: Os | None = None
    boot_device: BootDevice | None = sdk.field(default=None, block=True)
    disk: list[DomainDisk] = sdk.field(default_factory=list, block=True)
    cloudinit: str | None = sdk.field(default=None, description="The id of a libvirt_cloudinit_disk.")
    network_interface: list[Interface] = sdk.field(default_factory=list, block=True)
    console: list[DomainConsole] = sdk.field(default_factory=list, block=True)
    graphics: Graphics | None = sdk.field(default=None, block=True)
    qemu_agent: bool = False
    autostart: bool = False
    running: bool = True
    restart_on_change: bool = sdk.field(default=True, description="Whether an apply may restart the VM.")
    shutdown_timeout: int = sdk.field(default=60, description="Seconds for the guest to shut down.")
    wait_timeout: int = sdk.field(default=300, description="Seconds to wait for addresses.")
    addresses: list[str] = sdk.computed(description="Of all its interfaces, IPv4 first.")
    restart_required: bool = sdk.computed(description="Whether it runs with other hardware than is defined.")
    persistent: bool = sdk.computed(description="False if it was undefined while it ran.")
    substituted_disks: dict[str, str] | None = sdk.computed(
        description="Each disk that another has taken the place of."
    )

    @property
    def must_stay_up(self) -> bool:
        """Whether the apply may neither restart nor stop the VM."""
        return self.restart_on_change is False and self.running is not False

    @property
    def names_boot_order(self) -> bool:
        return bool((self.boot_device and self.boot_device.dev) or (self.os and self.os.boot_devices))

    @property
    def boot_order(self) -> Sequence[str]:
        if self.boot_device:
            return self.boot_device.dev
        return (self.os and self.os.boot_devices) or ["hd"]


def change_of(uuid: str, changes: Sequence[sdk.Change]) -> sdk.Change | None:
    """What the plan does to this domain. None if it is not the plan's to change."""
    ours = (item for item in changes if isinstance(item.before, DomainSchema) and item.before.id == uuid)
    return next((item for item in ours if item.action != "forget"), None)


def domain_after(change: sdk.Change) -> DomainSchema | None:
    """The same domain after the change, unless that deletes it."""
    return change.after if change.action != "replace" and isinstance(change.after, DomainSchema) else None
