"""The attributes of proxmox_vm_qemu, with the types and defaults of Telmate's provider."""

from copy import deepcopy
from typing import Any, Final, Literal

from madang import sdk
from madang._providers.proxmox.blocks import blocks, inside
from madang._providers.proxmox.cpu import Cpu
from madang._providers.proxmox.devices import (
    HostPci,
    NetworkCard,
    Pci,
    PciDevice,
    Pcis,
    Rng,
    Serial,
    StartupShutdown,
    Vga,
)
from madang._providers.proxmox.drives import (
    EFI_SLOT,
    TPM_SLOT,
    Cdrom,
    CloudInit,
    Disk,
    Disks,
    Drive,
    EfiDisk,
    FlatDisk,
    TpmState,
)
from madang._providers.proxmox.guest import VmIdentity
from madang._providers.proxmox.options import CPU_OPTIONS, OPTIONS, Option
from madang._providers.proxmox.smbios import SMBIOS_KEY, Smbios
from madang._providers.proxmox.usb import Usb, UsbDevice, Usbs

Device = NetworkCard | Serial | Vga | PciDevice | HostPci | UsbDevice | Rng | Smbios
# The arguments of Telmate's first 3.0 release that stand for a drive, and their slots.
SHORT_DRIVES: Final = {"iso": "ide2", "cloudinit_cdrom_storage": "ide3"}
_ADVICE: Final = {
    **dict.fromkeys(("disk_gb", "storage", "storage_type"), "Write a disk block with slot, storage and size."),
    **dict.fromkeys(("nic", "bridge", "vlan", "mac"), "Write a network block with model, bridge, tag and macaddr."),
}
DEFAULT_DESCRIPTION: Final = "Managed by Terraform."
ADDRESSES: Final = ("default_ipv4_address", "default_ipv6_address", "ssh_host", "ssh_port")
# Settings that Telmate's releases spell in two ways: the second spelling, and the default. State has both alike.
SPELLINGS: Final[dict[str, tuple[str, Any]]] = {
    "description": ("desc", DEFAULT_DESCRIPTION),
    "onboot": ("start_at_node_boot", False),
    "vm_state": ("power_state", "running"),
    "startup": ("startup_shutdown.text", ""),
    "cores": ("cpu.cores", 1),
    "sockets": ("cpu.sockets", 1),
    "vcpus": ("cpu.vcores", 0),
    "numa": ("cpu.numa", False),
    "cpu_type": ("cpu.type", "host"),
}


def _optional() -> Any:
    return sdk.computed(optional=True)


def _unplanned(default: object, description: str = "Has no effect.") -> Any:
    """An argument whose change alone is no change to the VM."""
    return sdk.field(default=default, same=lambda old, new: True, description=description)


class Timeouts(sdk.Object):
    create: str | None = None
    read: str | None = None
    update: str | None = None
    delete: str | None = None
    default: str | None = None


class VmArguments(sdk.Object, unsupported=_ADVICE):
    id: str = sdk.computed(description="NODE/qemu/VMID")
    vmid: int = sdk.computed(optional=True, description="By default, or if 0, the next free one.")
    name: str = _optional()
    target_node: str = ""
    target_nodes: set[str] = sdk.field(default_factory=set)
    pool: str = ""
    clone: str = ""
    clone_id: int = 0
    full_clone: bool = True
    force_recreate_on_change_of: str = ""

    description: str = _optional()
    desc: str = _optional()
    tags: str = ""
    onboot: bool = _optional()
    start_at_node_boot: bool = _optional()
    startup: str = _optional()
    startup_shutdown: list[StartupShutdown] = blocks()
    vm_state: Literal["running", "stopped", "started"] = _optional()
    power_state: Literal["running", "stopped"] = _optional()
    protection: bool = False
    automatic_reboot: bool = True
    automatic_reboot_severity: Literal["warning", "error"] = _unplanned("warning", "For a reboot that is left to you.")
    oncreate: bool = _unplanned(True, "With false and no vm_state, the VM is neither started nor stopped.")
    hastate: Literal["", "started", "stopped", "enabled", "disabled", "ignored"] = sdk.field(
        default="", same=lambda old, new: {old, new} == {"started", "enabled"}
    )
    hagroup: str = sdk.field(default="", description="An HA group or, in version 9, a node affinity rule.")

    agent: int = 0
    qemu_os: str = _optional()
    bios: Literal["seabios", "ovmf"] = "seabios"
    machine: str = _optional()
    args: str = _optional()
    boot: str = _optional()
    bootdisk: str = _optional()
    cores: int = _optional()
    sockets: int = _optional()
    vcpus: int = _optional()
    numa: bool = _optional()
    cpu_type: str = sdk.computed(optional=True, alias="cpu")
    cpu: list[Cpu] = blocks()
    memory: int = 512
    balloon: int = 0
    kvm: bool = True
    tablet: bool = True
    scsihw: Literal["lsi", "lsi53c810", "megasas", "pvscsi", "virtio-scsi-pci", "virtio-scsi-single"] = "lsi"
    hotplug: str = "network,disk,usb"

    network: list[NetworkCard] = blocks()
    disks: list[Disks] = blocks()
    disk: list[FlatDisk] = blocks()
    efidisk: list[EfiDisk] = blocks()
    tpm_state: list[TpmState] = blocks()
    iso: str = sdk.field(default="", description="A CD in ide2.")
    cloudinit_cdrom_storage: str = sdk.field(default="", description="A cloud-init drive in ide3.")
    serial: list[Serial] = blocks()
    vga: list[Vga] = blocks()
    pci: list[Pci] = blocks()
    pcis: list[Pcis] = blocks()
    hostpci: list[HostPci] = blocks()
    usb: list[Usb] = blocks()
    usbs: list[Usbs] = blocks()
    rng: list[Rng] = blocks()
    smbios: list[Smbios] = blocks()

    ciuser: str = ""
    cipassword: str = sdk.field(default="", sensitive=True)
    ciupgrade: bool = False
    cicustom: str = ""
    nameserver: str = ""
    searchdomain: str = ""
    sshkeys: str = ""
    ipconfig0: str = ""
    ipconfig1: str = ""
    ipconfig2: str = ""
    ipconfig3: str = ""
    ipconfig4: str = ""
    ipconfig5: str = ""
    ipconfig6: str = ""
    ipconfig7: str = ""
    ipconfig8: str = ""
    ipconfig9: str = ""
    ipconfig10: str = ""
    ipconfig11: str = ""
    ipconfig12: str = ""
    ipconfig13: str = ""
    ipconfig14: str = ""
    ipconfig15: str = ""

    define_connection_info: bool = True
    skip_ipv4: bool = False
    skip_ipv6: bool = False
    agent_timeout: int = _unplanned(90, "Seconds to wait for the guest agent to tell an address.")
    ssh_user: str = ""
    ssh_private_key: str = sdk.field(default="", sensitive=True, same=lambda old, new: old.strip() == new.strip())
    timeouts: Timeouts | None = sdk.field(default=None, block=True)
    force_create: bool = _unplanned(False, "Silences the warning that another VM has this name.")
    os_type: str = _unplanned("")
    clone_wait: int = _unplanned(10)
    additional_wait: int = _unplanned(5)
    ci_wait: int = _unplanned(30)
    guest_agent_ready_timeout: int = _unplanned(100)
    preprovision: bool = _unplanned(True)
    os_network_config: str = _unplanned("")
    ssh_forward_ip: str = _unplanned("")
    pxe: bool = _unplanned(False, "Checks that the VM can boot from the network.")

    current_node: str = sdk.computed()
    default_ipv4_address: str = sdk.computed()
    default_ipv6_address: str = sdk.computed()
    ssh_host: str = sdk.computed()
    ssh_port: str = sdk.computed()
    reboot_required: bool = sdk.computed()
    imported: bool = sdk.computed(description="Whether it is unknown what the VM was made from.")
    smbios_uuid: str = sdk.computed(description="Tells this VM from a later one with its vmid.")
    identity_confirmed: bool = sdk.computed(description="Whether the provider has seen the VM on the server.")
    cluster_fingerprint: str | None = sdk.computed(description="That of its cluster's certificate authority.")

    def identity(self) -> VmIdentity:
        is_confirmed = self.identity_confirmed is not False
        uuid, next_uuid = self.smbios_uuid or "", "".join(block.uuid or "" for block in self.smbios).lower()
        return VmIdentity(self.id, self.name or "", uuid, is_confirmed, self.cluster_fingerprint, next_uuid)

    def nodes(self) -> list[str]:
        return sorted(self.target_nodes) or [self.target_node]

    def node_for(self, vmid: int) -> str:
        """The node for a new VM."""
        return self.nodes()[vmid % len(self.nodes())]

    def holders(self, spelling: str) -> list[tuple[Any, str]]:
        """The object that has an attribute such as `desc` or `cpu.cores`, if there is one, and its name there."""
        block, _, name = spelling.rpartition(".")
        return [(holder, name) for holder in (getattr(self, block)[:1] if block else [self])]

    def options(self) -> list[tuple[Option, Any, str]]:
        """Each simple setting, with the object that holds its value and its name there."""
        found = [(option, self, name) for name, option in OPTIONS.items()]
        return [*found, *((option, cpu, name) for cpu in self.cpu for name, option in CPU_OPTIONS.items())]

    def pci_devices(self) -> dict[str, PciDevice]:
        early = {f"hostpci{index}": item.as_device() for index, item in enumerate(self.hostpci)}
        nested = {f"host{name}": item for name, slot in inside(self.pcis) for _, item in inside([slot])}
        return early | {f"hostpci{item.id}": item for item in self.pci} | nested

    def usb_devices(self) -> dict[str, UsbDevice]:
        nested = {name: item for name, slot in inside(self.usbs) for _, item in inside([slot])}
        return {f"usb{index if item.id is None else item.id}": item for index, item in enumerate(self.usb)} | nested

    def host_ports(self) -> dict[str, Device]:
        """The devices that may be the node's own, by their keys on the server."""
        return {
            **{f"serial{item.id}": item for item in self.serial},
            **self.pci_devices(),
            **{f"hostpci{index}": item for index, item in enumerate(self.hostpci)},
            **self.usb_devices(),
        }

    def devices(self) -> dict[str, Device]:
        """The blocks that are one setting each, by their keys on the server. Drives are not among them."""
        single: dict[str, list[Any]] = {"vga": self.vga, "rng0": self.rng, SMBIOS_KEY: self.smbios}
        return {
            **{f"net{item.id}": item for item in self.network},
            **{key: items[0] for key, items in single.items() if items},
            **self.host_ports(),
        }

    def drives(self) -> dict[str, Drive]:
        """The configured drives by slot, whichever kind of block declares them."""
        found = {}
        for index, item in enumerate(self.disk):
            kind = "passthrough" if item.type == "disk" and item.passthrough else item.type
            found[item.slot] = Drive(kind, item, f"disk[{index}]")
        for bus_name, bus in inside(self.disks):
            for name, slot in inside([bus]):
                at = f"disks[0].{bus_name}[0].{name}[0]"
                for kind in ("disk", "cloudinit", "cdrom", "passthrough"):
                    for item in getattr(slot, kind):
                        found[name] = Drive(kind, item, f"{at}.{kind}[0]")
                if slot.ignore:
                    found[name] = Drive("ignore", slot, at)
        if self.iso:
            found.setdefault(SHORT_DRIVES["iso"], Drive("cdrom", Cdrom(iso=self.iso), "iso"))
        if storage := self.cloudinit_cdrom_storage:
            at = "cloudinit_cdrom_storage"
            found.setdefault(SHORT_DRIVES[at], Drive("cloudinit", CloudInit(storage=storage), at))
        if self.efidisk:
            found[EFI_SLOT] = Drive("efi", self.efidisk[0], "efidisk[0]")
        return found | ({TPM_SLOT: Drive("tpm", self.tpm_state[0], "tpm_state[0]")} if self.tpm_state else {})

    def detaches(self, drive: Drive) -> bool:
        """Whether a prior drive that is no longer configured is detached. Otherwise it is only forgotten."""
        return drive.at in SHORT_DRIVES or (bool(self.disks or self.disk) and drive.kind not in ("efi", "tpm"))

    def storage_for(self, slot: str) -> str:
        """The storage that is configured for a slot, or else that of the first disk."""
        drives = self.drives()
        storages = [drives[slot].storage] if slot in drives else []
        return next(filter(None, storages + [it.storage for it in drives.values() if it.kind == "disk"]), "")

    def has_known_drives(self) -> bool:
        return sdk.known(self.disks, self.disk, self.efidisk, self.tpm_state, self.iso, self.cloudinit_cdrom_storage)

    def with_open_drives(self) -> "VmArguments | None":
        """A copy of a planned VM in which what the drives leave to the server is None. None if more is unknown."""
        copy = deepcopy(self)
        _open([copy.disks, copy.disk, copy.efidisk])
        return copy if copy.has_known_drives() else None


def _open(item: object) -> None:
    if isinstance(item, sdk.Object):
        # A nested disk must have a size, so an unknown one is not left open.
        names = ("format",) if isinstance(item, Disk) else ("format", "size", "efitype", "pre_enrolled_keys")
        vars(item).update({name: None for name in names if getattr(item, name, None) is sdk.UNKNOWN})
    for inner in item if isinstance(item, list) else vars(item).values() if isinstance(item, sdk.Object) else ():
        _open(inner)
