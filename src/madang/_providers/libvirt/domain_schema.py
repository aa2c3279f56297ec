"""The attributes of libvirt_domain."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from madang import sdk
from madang._providers.libvirt.blanks import optional
from madang._providers.libvirt.community import advice
from madang._providers.libvirt.compute.arguments import ComputeArguments, PciAddress
from madang._providers.libvirt.devices.arguments import (
    BootDevice,
    DomainConsole,
    DomainDisk,
    Filesystem,
    Graphics,
    Interface,
    Nvram,
    Tpm,
    Video,
)
from madang._providers.libvirt.resource import LibvirtResource
from madang._providers.libvirt.xslt import Xml


class Timeouts(sdk.Object):
    create: str | None = optional('Another way to give wait_timeout, as in "10m".')

    @property
    def seconds(self) -> float | None:
        """None if `create` is not set, or is no duration."""
        parts = re.findall(r"([0-9]+(?:\.[0-9]+)?)(h|ms|m|s)", self.create or "")
        if not parts or "".join(map("".join, parts)) != self.create:
            return None
        return sum(float(count) * {"h": 3600, "m": 60, "s": 1, "ms": 0.001}[unit] for count, unit in parts)


class Os(sdk.Object, unsupported=advice.OS):
    """Another way to give these arguments of a domain."""

    type: Literal["hvm"] = "hvm"
    arch: str | None = None
    machine: str | None = None
    firmware: Literal["bios", "efi"] | None = None
    boot_devices: list[Literal["hd", "cdrom", "network", "fd"]] | None = None


def same_machine(old: str, new: str) -> bool:
    """Whether two machine types are the same. libvirt stores the version that an alias such as q35 stands for."""
    if not (old and new):
        return not new
    short, full = sorted((old, new), key=len)
    return old == new or full.startswith({"q35": "pc-q35-", "pc": "pc-i440fx-"}.get(short, f"{short}-"))


def _is_unset(old: str, new: str) -> bool:
    """An empty string leaves the choice to the provider, as null does."""
    return not new


def _same_lines(old: str, new: str) -> bool:
    return old.replace("\r\n", "\n").replace("\r", "\n") == new.replace("\r\n", "\n").replace("\r", "\n")


class DomainSchema(ComputeArguments, LibvirtResource, unsupported=advice.DOMAIN):
    """The attributes of libvirt_domain.

    To take over an object of dmacvicar's provider, store it with `origin = "dmacvicar"` and no `unmanaged_devices`.
    Its first refresh then records the devices that the object does not name, and leaves them alone from then on.
    Keep its empty strings, and both `network_id` and `network_name`: the state does not say which the configuration
    has, and a plan keeps either. Only a console's empty strings must go.
    """

    _OWN_ATTRIBUTES = ("persistent",)

    description: str = sdk.field(default="", same=_same_lines)
    type: str = sdk.computed(optional=True, same=_is_unset, description="kvm where the host has it, or else qemu.")
    arch: str = sdk.computed(optional=True, replace=True, same=_is_unset)
    machine: str | None = sdk.computed(optional=True, replace=True, same=same_machine)
    firmware: str = sdk.computed(
        optional=True,
        replace=True,
        same=lambda old, new: not new or {old, new} == {"efi", "uefi"},
        description='"bios", "efi", or the path of a UEFI image.',
    )
    os: Os | None = None
    emulator: str | None = sdk.computed(optional=True, same=_is_unset, description="The path of QEMU on the host.")
    secure_boot: bool | None = optional("Whether UEFI starts only signed code.")
    nvram: Nvram | None = sdk.field(default=None, block=True, fill=True)
    boot_device: list[BootDevice] = sdk.field(default_factory=list, block=True)
    kernel: str | None = optional("A path on the host, or the id of a volume.")
    initrd: str | None = optional("A path on the host, or the id of a volume.")
    cmdline: list[dict[str, str]] | None = optional('The kernel\'s arguments. Those with no value go under "_".')
    coreos_ignition: str | None = optional("The id of a libvirt_ignition.")
    fw_cfg_name: str = sdk.field(default="opt/com.coreos/config", description="Where the guest looks for Ignition.")
    metadata: str | None = sdk.field(default=None, fill=True, same=_same_lines, description="Text to store with it.")
    disk: list[DomainDisk] = sdk.field(default_factory=list, block=True)
    cloudinit: str | None = optional("The id of a libvirt_cloudinit_disk.")
    network_interface: list[Interface] = sdk.field(default_factory=list, block=True)
    console: list[DomainConsole] = sdk.field(default_factory=list, block=True, fill=True)
    graphics: Graphics | None = sdk.field(default=None, block=True)
    video: Video | None = sdk.field(default=None, block=True, fill=True)
    filesystem: list[Filesystem] = sdk.field(default_factory=list, block=True)
    tpm: Tpm | None = sdk.field(default=None, block=True)
    extra_xml: str | None = optional("A <domain> with what to add to the definition.")
    xml: Xml | None = sdk.field(default=None, block=True)
    qemu_agent: bool = False
    autostart: bool = False
    running: bool = True
    restart_on_change: bool = sdk.field(default=True, description="Whether an apply may restart the VM.")
    shutdown_timeout: int = sdk.field(default=60, description="Seconds for the guest to shut down.")
    wait_timeout: int = sdk.field(default=300, description="Seconds to wait for addresses.")
    timeouts: Timeouts | None = sdk.field(default=None, block=True)
    origin: Literal["import", "dmacvicar"] | None = sdk.computed(description="Where it is from, unless it was created.")
    unmanaged_devices: list[str] | None = sdk.computed(description="Devices that stay although no block names them.")
    addresses: list[str] = sdk.computed(description="Of all its interfaces, IPv4 first.")
    restart_required: bool = sdk.computed(description="Whether it runs with other hardware than is defined.")
    persistent: bool = sdk.computed(description="False if it was undefined while it ran.")
    substituted_disks: dict[str, str] | None = sdk.computed(
        description="Each disk that another has taken the place of."
    )

    @classmethod
    def upgrade(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        if isinstance(single := stored.get("boot_device"), dict):
            stored["boot_device"] = [single]
        return super().upgrade(stored, version)

    def replaces(self, prior: Self) -> bool:
        """Whether the planned VM cannot be made of `prior`. Unlike ctx.changed, this sees what `os` has set."""
        names = ("arch", "machine", "firmware")
        return any(not sdk.known(new := getattr(self, name)) or new != getattr(prior, name) for name in names)

    @property
    def is_new_to_state(self) -> bool:
        """Whether it has been imported or taken over, and not yet refreshed."""
        return self.origin is not None and self.unmanaged_devices is None

    @property
    def pci_addresses(self) -> list[PciAddress]:
        """The known addresses of its hostdevs and its SR-IOV functions."""
        items = () if self.network_interface is sdk.UNKNOWN else self.network_interface
        texts = (item.sriov for item in items if item is not sdk.UNKNOWN and sdk.known(item.sriov))
        return [*super().pci_addresses, *filter(None, (PciAddress.parse(text) for text in texts if text))]

    @property
    def seconds_to_wait(self) -> float:
        seconds = self.timeouts.seconds if self.timeouts else None
        return self.wait_timeout if seconds is None else seconds

    @property
    def must_stay_up(self) -> bool:
        """Whether the apply may neither restart nor stop the VM."""
        return self.restart_on_change is False and self.running is not False

    @property
    def names_boot_order(self) -> bool:
        return bool(any(block.dev for block in self.boot_device) or (self.os and self.os.boot_devices))

    @property
    def boot_order(self) -> Sequence[str]:
        listed = [device for block in self.boot_device for device in block.dev]
        return listed or (self.os and self.os.boot_devices) or ["hd"]


def change_of(uuid: str, changes: Sequence[sdk.Change]) -> sdk.Change | None:
    """What the plan does to this domain. None if it is not the plan's to change."""
    ours = (item for item in changes if isinstance(item.before, DomainSchema) and item.before.id == uuid)
    return next((item for item in ours if item.action != "forget"), None)


def domain_after(change: sdk.Change) -> DomainSchema | None:
    """The same domain after the change, unless that deletes it."""
    return change.after if change.action != "replace" and isinstance(change.after, DomainSchema) else None
