"""The arguments of proxmox_lxc, which are Telmate's."""

from typing import Any, Final

from madang import sdk
from madang._providers.proxmox.arguments import Timeouts
from madang._providers.proxmox.blocks import blocks
from madang._providers.proxmox.containers.mounts import Mount, MountPoint, RootFs, inherited

# These say how the container was made, and the server does not keep them.
ORIGIN: Final = ("ostemplate", "clone", "clone_storage", "password", "ssh_public_keys")


class Features(sdk.Object):
    fuse: bool = False
    keyctl: bool = False
    mknod: bool = False
    mount: str = ""
    nesting: bool = False


class Network(sdk.Object):
    id: int = sdk.computed(optional=True, description="The N of netN. By default, the lowest free one.")
    name: str
    bridge: str = ""
    firewall: bool = False
    gw: str = ""
    gw6: str = ""
    hwaddr: str = sdk.computed(optional=True, same=lambda old, new: new.lower() in ("", old.lower()))
    ip: str = ""
    ip6: str = ""
    mtu: int = 0
    rate: float = 0.0
    tag: int = sdk.field(default=0, same=lambda old, new: max(old, 0) == max(new, 0))
    trunks: str = ""
    type: str = inherited()


class LxcArguments(sdk.Object):
    id: str = sdk.computed(description="NODE/lxc/VMID")
    vmid: int = sdk.computed(optional=True, description="By default, or if 0, the next free one.")
    target_node: str
    pool: str = ""
    hastate: str = ""
    hagroup: str = ""

    ostemplate: str = sdk.field(default="", description="As in local:vztmpl/NAME.tar.zst.")
    clone: str = sdk.field(default="", description="The vmid or the host name of a container.")
    clone_storage: str = ""
    full: bool = False
    password: str = sdk.field(default="", sensitive=True)
    ssh_public_keys: str = ""
    unprivileged: bool = sdk.computed(optional=True)
    restore: bool = sdk.field(default=False, description="Whether ostemplate is a backup.")
    unique: bool = False
    ignore_unpack_errors: bool = False
    bwlimit: int = 0
    force: bool = sdk.field(default=False, description="No effect: an existing container is never overwritten.")
    lock: str = ""

    arch: str = inherited()
    cmode: str = "tty"
    console: bool = True
    cores: int = 0
    cpulimit: float = 0.0
    cpuunits: int = sdk.computed(optional=True)
    description: str = ""
    hookscript: str = ""
    hostname: str = inherited()
    memory: int = 512
    nameserver: str = ""
    onboot: bool = False
    ostype: str = inherited()
    protection: bool = False
    searchdomain: str = ""
    startup: str = ""
    swap: int = 0
    tags: str = ""
    template: bool = False
    tty: int = 2
    start: bool = sdk.computed(optional=True, description="Whether to keep it running.")
    automatic_reboot: bool = True

    features: list[Features] = blocks()
    network: list[Network] = blocks()
    rootfs: list[RootFs] = blocks()
    mountpoint: list[MountPoint] = blocks()
    timeouts: Timeouts | None = sdk.field(default=None, block=True)

    current_node: str = sdk.computed()
    running: bool = sdk.computed()
    reboot_required: bool = sdk.computed()
    unused: list[str] = sdk.computed(description="Its detached volumes.")
    mac_addresses: list[str] = sdk.computed(description="They tell it from a later container with its vmid.")
    imported: bool = sdk.computed()
    cluster_fingerprint: str | None = sdk.computed()

    def mounts(self) -> dict[str, Mount]:
        """The root file system and the mount points, by the server's key."""
        root: dict[str, Mount] = {"rootfs": self.rootfs[0]} if self.rootfs else {}
        return root | {f"mp{it.slot}": it for it in self.mountpoint}

    def cards(self) -> dict[str, Network]:
        return {f"net{card.id}": card for card in self.network}

    def forgets(self, name: str) -> bool:
        """Whether having no block of this kind leaves the server's settings as they are."""
        return self.imported and not getattr(self, name)


def listed(blocks: Any) -> list[tuple[int, Any]]:
    """The blocks that are not wholly unknown, with their positions."""
    return [] if blocks is sdk.UNKNOWN else [pair for pair in enumerate(blocks) if pair[1] is not sdk.UNKNOWN]
