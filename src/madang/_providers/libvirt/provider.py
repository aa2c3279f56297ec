"""The provider's settings, and its resources."""

from collections.abc import Sequence

from madang import sdk
from madang._providers.libvirt.community.advice import DomainInterfaceAddresses
from madang._providers.libvirt.compute.gpus import Gpus
from madang._providers.libvirt.compute.mdev import Mdev
from madang._providers.libvirt.domain import Domain
from madang._providers.libvirt.host import Context, LibvirtHost, LiveMigration
from madang._providers.libvirt.networks.network import Network
from madang._providers.libvirt.networks.network_templates import (
    NetworkDnsHostTemplate,
    NetworkDnsmasqOptionsTemplate,
    NetworkDnsSrvTemplate,
)
from madang._providers.libvirt.node import NodeDeviceInfo, NodeDevices, NodeInfo
from madang._providers.libvirt.review import review
from madang._providers.libvirt.storage.cloudinit import CloudinitDisk
from madang._providers.libvirt.storage.ignition import Combustion, Ignition
from madang._providers.libvirt.storage.pool import Pool
from madang._providers.libvirt.storage.snapshot import RevertSnapshot, Snapshot
from madang._providers.libvirt.storage.volume import Volume

__all__ = [
    "CloudinitDisk",
    "Combustion",
    "Domain",
    "DomainInterfaceAddresses",
    "Gpus",
    "Ignition",
    "Libvirt",
    "Mdev",
    "Network",
    "NetworkDnsHostTemplate",
    "NetworkDnsSrvTemplate",
    "NetworkDnsmasqOptionsTemplate",
    "NodeDeviceInfo",
    "NodeDevices",
    "NodeInfo",
    "Pool",
    "RevertSnapshot",
    "Snapshot",
    "Volume",
]


class Libvirt(sdk.Provider):
    """Virtual machines on one host that runs libvirt."""

    uri: str = sdk.field(env="LIBVIRT_DEFAULT_URI", description="As qemu:///system or qemu+ssh://USER@HOST/system.")
    previous_hosts: set[str] = sdk.field(
        default_factory=set,
        description='The UUIDs of hosts whose objects are now to be looked for on this one, or "unknown".',
    )
    migrate_from: set[str] = sdk.field(default_factory=set, description="The URIs of hosts whose VMs may move here.")
    live_migration: LiveMigration | None = sdk.field(
        default=None, also_block=True, description="Lets a VM move here while it runs."
    )

    def validate(self, ctx: Context) -> None:
        # Given no URI, libvirt would pick a hypervisor itself.
        if not self.uri.strip():
            raise sdk.Error("Invalid argument", "uri is empty. Name the host, as in qemu:///system.", at="uri")

    def connect(self, ctx: Context) -> LibvirtHost:
        self.validate(ctx)
        host = LibvirtHost.open(self.uri, self.previous_hosts)
        host.migrate_from, host.live_migration = self.migrate_from, self.live_migration
        return host

    def disconnect(self, connection: LibvirtHost) -> None:
        connection.close()

    def review(self, ctx: Context, changes: Sequence[sdk.Change]) -> None:
        review(ctx, changes)
