"""The provider's settings, and its resources."""

from collections.abc import Sequence
from contextlib import suppress

import libvirt

from madang import sdk
from madang._providers.libvirt.cloudinit import CloudinitDisk
from madang._providers.libvirt.compute.gpus import Gpus
from madang._providers.libvirt.compute.mdev import Mdev
from madang._providers.libvirt.domain import Domain
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.network import Network
from madang._providers.libvirt.pool import Pool
from madang._providers.libvirt.review import review
from madang._providers.libvirt.volume import Volume

__all__ = ["CloudinitDisk", "Domain", "Gpus", "Libvirt", "Mdev", "Network", "Pool", "Volume"]


class Libvirt(sdk.Provider):
    """Virtual machines on one host that runs libvirt."""

    uri: str = sdk.field(env="LIBVIRT_DEFAULT_URI", description="As qemu:///system or qemu+ssh://USER@HOST/system.")
    previous_hosts: set[str] = sdk.field(
        default_factory=set,
        description='The UUIDs of hosts whose objects are now to be looked for on this one, or "unknown".',
    )

    def validate(self, ctx: Context) -> None:
        # Given no URI, libvirt would pick a hypervisor itself.
        if not self.uri.strip():
            raise sdk.Error("Invalid argument", "uri is empty. Name the host, as in qemu:///system.", at="uri")

    def connect(self, ctx: Context) -> LibvirtHost:
        self.validate(ctx)
        return LibvirtHost.open(self.uri, self.previous_hosts)

    def disconnect(self, connection: LibvirtHost) -> None:
        with suppress(libvirt.libvirtError):  # It may be lost already.
            connection.api.close()

    def review(self, ctx: Context, changes: Sequence[sdk.Change]) -> None:
        review(ctx, changes)
