"""The data source libvirt_gpus."""

from madang import sdk
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import Addr, Hostdev
from madang._providers.libvirt.host import Context, connected


class Gpu(sdk.Object):
    address: str = sdk.field(description="As in 0000:27:00.0.")
    addr: Addr
    model: str
    vendor: str
    vendor_id: str
    product_id: str
    iommu_group: int | None
    numa_node: int | None
    driver: str | None
    owner: str | None = sdk.field(description="The domain that runs with it, or else one that is defined with it.")
    hostdevs: list[Hostdev] = sdk.field(description="It and the rest of its IOMMU group, for a domain's hostdevs.")


class Gpus(sdk.DataSource):
    """The host's GPUs, in the order of their addresses."""

    gpus: list[Gpu] = sdk.computed()

    def read(self, ctx: Context) -> None:
        with connected(ctx) as host:
            devices, holders = pci.inventory(host), pci.holders(host)
        owners = {address: item.handle.name() for item in holders for address in item.defined}
        owners |= {address: item.handle.name() for item in holders for address in item.live}
        self.gpus = [
            Gpu(
                address=str(address),
                addr=Addr(**address._asdict()),
                model=device.model,
                vendor=device.vendor,
                vendor_id=device.vendor_id,
                product_id=device.product_id,
                iommu_group=device.group,
                numa_node=device.numa_node,
                driver=device.driver,
                owner=owners.get(address),
                hostdevs=list(map(Hostdev.at, sorted(pci.iommu_group_of(device, devices)))),
            )
            for address, device in devices.items()
            if device.is_gpu
        ]
