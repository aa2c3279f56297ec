"""The blocks of libvirt_domain that describe its devices."""

from typing import Final, Literal

from madang import sdk
from madang._providers.libvirt.blanks import optional

# The arguments that put an interface on a card of the host, and the macvtap mode of each.
MACVTAP_MODES: Final = {"vepa": "vepa", "private": "private", "macvtap": "bridge", "passthrough": "passthrough"}

LINKS: Final = ("network_name", "network_id", "bridge", *MACVTAP_MODES, "sriov")


class DomainDisk(sdk.Object):
    """Takes one of volume_id, file, block_device and url. An ISO image is attached as a CD."""

    volume_id: str | None = optional()
    file: str | None = optional()
    block_device: str | None = optional()
    url: str | None = optional("An image that QEMU reads from a server, and cannot write.")
    scsi: bool = False
    serial: str | None = optional("What the guest shows in /dev/disk/by-id. A new disk gets one from its path.")
    wwn: str | None = optional("The World Wide Name of a SCSI disk.")
    cache: Literal["default", "none", "writethrough", "writeback", "directsync", "unsafe"] | None = optional()
    io: Literal["default", "threads", "native", "io_uring"] | None = optional()
    discard: Literal["default", "unmap", "ignore"] | None = optional()
    iothread: bool | None = optional("Whether a virtio disk has an I/O thread of its own.")
    queues: int | None = optional("The number of queues of a virtio disk.")
    total_bytes_sec: int | None = optional()
    read_bytes_sec: int | None = optional()
    write_bytes_sec: int | None = optional()
    total_iops_sec: int | None = optional()
    read_iops_sec: int | None = optional()
    write_iops_sec: int | None = optional()

    @property
    def source(self) -> str:
        return self.volume_id or self.file or self.block_device or self.url or ""


class Interface(sdk.Object):
    """Is on a network, a bridge, a card of the host, or an SR-IOV function."""

    network_name: str | None = optional()
    network_id: str | None = optional()
    bridge: str | None = optional()
    vepa: str | None = optional()
    private: str | None = optional()
    macvtap: str | None = optional("A card of the host, such as eno1.")
    passthrough: str | None = optional()
    sriov: str | None = optional("The PCI address of a virtual function, such as 0000:3b:02.0.")
    vlan: int | None = optional()
    mac: str = sdk.computed(optional=True, same=lambda old, new: old.lower() == new.lower())
    model: str | None = sdk.computed(optional=True)
    wait_for_lease: bool = sdk.field(default=False, description="Wait for an address, from DHCP or the guest agent.")
    hostname: str | None = optional("The name that the network's DHCP and DNS give it.")
    addresses: list[str] = sdk.computed(optional=True, description="If they are set, the network reserves them.")
    static: bool | None = sdk.computed(description="Whether its addresses are reserved, and not just seen.")

    @property
    def link(self) -> tuple[str, str]:
        """The argument that says what it is connected to, and its value. The first that is set counts."""
        return next(((name, value) for name in LINKS if (value := getattr(self, name))), ("", ""))

    @property
    def is_on_network(self) -> bool:
        return bool(self.network_name or self.network_id)


class DomainConsole(sdk.Object):
    type: Literal["pty", "tcp", "file", "dev"] = "pty"
    target_type: Literal["serial", "virtio"] = "serial"
    target_port: int | None = optional("libvirt numbers the ports itself.")
    source_path: str | None = optional("For the types file and dev.")
    source_host: str = sdk.field(default="127.0.0.1", description="For the type tcp, the address to listen on.")
    source_service: str = sdk.field(default="0", description="For the type tcp, the port. With 0, any free one.")


class Graphics(sdk.Object):
    type: Literal["vnc", "spice"] = "vnc"
    listen_type: Literal["address", "none", "socket", "network"] = "address"
    listen_address: str = "127.0.0.1"
    listen_network: str = "default"
    autoport: bool = True
    port: int | None = optional()
    websocket: int | None = optional("A port for VNC over WebSocket. With -1, any free one.")


class Video(sdk.Object):
    type: str = "cirrus"


class Filesystem(sdk.Object):
    """A folder of the host that the guest can mount."""

    source: str
    target: str = sdk.field(description="The tag by which the guest mounts it.")
    driver: Literal["9p", "virtiofs"] = "9p"
    accessmode: Literal["mapped", "passthrough", "squash"] = "mapped"
    readonly: bool = True


class Tpm(sdk.Object):
    model: str | None = optional()
    backend_type: Literal["emulator", "passthrough"] = "emulator"
    backend_device_path: str | None = optional()
    backend_encryption_secret: str | None = optional("The UUID of a libvirt secret.")
    backend_version: str | None = optional()
    backend_persistent_state: bool = False


class Nvram(sdk.Object):
    """Where a UEFI VM keeps its variables."""

    file: str | None = optional()
    template: str | None = optional()


class BootDevice(sdk.Object):
    dev: list[Literal["hd", "cdrom", "network", "fd"]] = sdk.field(default_factory=list)
