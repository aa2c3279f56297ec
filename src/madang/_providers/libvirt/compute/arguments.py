"""The arguments of libvirt_domain for CPUs, memory and devices of the host."""

from typing import Literal, NamedTuple

from madang import sdk


class PciAddress(NamedTuple):
    """A PCI address."""

    domain: int
    bus: int
    slot: int
    function: int

    def __str__(self) -> str:
        return f"{self.domain:04x}:{self.bus:02x}:{self.slot:02x}.{self.function:x}"


class Addr(sdk.Object):
    """A PCI address, in decimal: 0000:27:00.0 has bus 39."""

    domain: int
    bus: int
    slot: int
    function: int


class SubsysPci(sdk.Object):
    addr: Addr


class Hostdev(sdk.Object):
    """A PCI device of the host that the VM gets."""

    subsys_pci: SubsysPci
    managed: bool = sdk.field(default=True, description="Whether libvirt binds it to vfio-pci when the VM starts.")
    mode: Literal["subsystem"] = "subsystem"
    type: Literal["pci"] = "pci"

    @classmethod
    def at(cls, address: PciAddress, managed: bool = True) -> "Hostdev":
        return cls(subsys_pci=SubsysPci(addr=Addr(**address._asdict())), managed=managed)

    @property
    def address(self) -> PciAddress:
        return PciAddress(**vars(self.subsys_pci.addr))


class DomainCpu(sdk.Object):
    mode: Literal["host-passthrough", "host-model", "maximum", "custom"] = "custom"
    model: str | None = None


class ComputeArguments(sdk.Object):
    memory: int = sdk.field(default=512, description="In MiB.")
    unit: Literal["MiB"] = "MiB"
    vcpu: int = 1
    cpu: DomainCpu | None = sdk.field(default=None, block=True)
    hostdevs: list[Hostdev] = sdk.field(default_factory=list)

    @property
    def pci_addresses(self) -> list[PciAddress]:
        """The addresses of those hostdevs that are known."""
        devices = [] if self.hostdevs is sdk.UNKNOWN else self.hostdevs
        return [item.address for item in devices if item is not sdk.UNKNOWN and sdk.known(item.subsys_pci)]
