"""The data source libvirt_gpus."""

from madang import sdk
from madang._providers.libvirt.compute import pci
from madang._providers.libvirt.compute.arguments import Addr, DeviceId, Hostdev
from madang._providers.libvirt.host import Context, connected


class GpuMdev(sdk.Object):
    """A mediated device that exists."""

    uuid: str
    type: str
    owner: str | None


class GpuFunction(sdk.Object):
    """A card, or one of its SR-IOV virtual functions."""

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
    mdev_types: list[pci.MdevType]
    mdevs: list[GpuMdev]


class Gpu(GpuFunction):
    virtual_functions: list[GpuFunction]


class Gpus(sdk.DataSource):
    """The host's GPUs, in the order of their addresses. Virtual functions are listed under their cards."""

    gpus: list[Gpu] = sdk.computed()

    def read(self, ctx: Context) -> None:
        with connected(ctx) as host:
            devices, holders = pci.inventory(host), pci.holders(host)
        owners = {device: item.handle.name() for item in holders for device in item.defined}
        owners |= {device: item.handle.name() for item in holders for device in item.live}
        self.gpus = [
            Gpu(
                **vars(_described(card, devices, owners)),
                virtual_functions=[_described(item, devices, owners) for item in devices.functions_of(card)],
            )
            for card in devices.cards
        ]


def _described(device: pci.HostDevice, devices: pci.Inventory, owners: dict[DeviceId, str]) -> GpuFunction:
    return GpuFunction(
        address=str(device.address),
        addr=Addr(**device.address._asdict()),
        model=device.model,
        vendor=device.vendor,
        vendor_id=device.vendor_id,
        product_id=device.product_id,
        iommu_group=device.group,
        numa_node=device.numa_node,
        driver=device.driver,
        owner=owners.get(device.address),
        hostdevs=list(map(Hostdev.at, sorted(devices.iommu_group_of(device)))),
        mdev_types=device.mdev_types,
        mdevs=[
            GpuMdev(uuid=item.uuid, type=item.type, owner=owners.get(item.uuid))
            for item in devices.mdevs.values()
            if item.parent == device.address
        ],
    )
