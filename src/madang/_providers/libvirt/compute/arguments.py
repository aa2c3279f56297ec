"""The arguments of libvirt_domain for CPUs, memory and devices of the host."""

import re
from typing import Final, Literal, NamedTuple, Self, TypeAlias

from madang import sdk
from madang._providers.libvirt.compute import cpusets

_UNITS: Final = {"K": 1, "M": 1 << 10, "G": 1 << 20}


class PciAddress(NamedTuple):
    """A PCI address."""

    domain: int
    bus: int
    slot: int
    function: int

    def __str__(self) -> str:
        return f"{self.domain:04x}:{self.bus:02x}:{self.slot:02x}.{self.function:x}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read an address as lspci prints it, with or without its domain."""
        match = re.fullmatch(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}):([01][0-9a-f])\.([0-7])", text.strip().lower())
        return cls(*(int(part, 16) for part in match.groups("0"))) if match else None


# A device of the host: a PCI function, or the UUID of a mediated device.
DeviceId: TypeAlias = PciAddress | str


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


class CpuTopology(sdk.Object):
    """Cores that are left out follow from vcpu. If they are given, sockets do."""

    sockets: int | None = None
    dies: int | None = None
    cores: int | None = None
    threads: int | None = None


class NumaCell(sdk.Object):
    """A NUMA node of the guest. If no cell gives cpus, or memory, the cells get equal shares."""

    cpus: str | None = sdk.field(default=None, description='Its vCPUs, as in "0-3".')
    memory: int | None = sdk.field(default=None, description="In MiB.")
    memory_nodes: str | None = sdk.field(default=None, description="The host's NUMA nodes that its memory is on.")


def page_size(text: str | None) -> int | None:
    """The KiB of a size such as 2M or 1GiB. None if it is no size."""
    match = re.fullmatch(r"([0-9]{1,9}) ?([KMG])(?:I?B)?", (text or "").strip().upper())
    return int(match[1]) * _UNITS[match[2]] if match else None


def page_text(size: int) -> str:
    return next(f"{size // unit}{name}" for name, unit in reversed(_UNITS.items()) if size % unit == 0)


def _same_pins(old: list[str], new: list[str]) -> bool:
    return list(map(cpusets.parse, old)) == list(map(cpusets.parse, new))


def _same_uuids(old: list[str], new: list[str]) -> bool:
    return set(map(str.lower, old)) == set(map(str.lower, new))


class ComputeArguments(sdk.Object):
    memory: int = sdk.field(default=512, description="In MiB.")
    unit: Literal["MiB"] = "MiB"
    vcpu: int = 1
    cpu: DomainCpu | None = sdk.field(default=None, block=True, fill=True)
    hostdevs: list[Hostdev] = sdk.field(default_factory=list)
    # These show what the VM has even if the configuration is silent, so that tuning by hand is no difference.
    mdevs: list[str] | None = sdk.computed(
        optional=True, same=_same_uuids, description="The UUIDs of its mediated devices, such as vGPUs."
    )
    cpu_topology: CpuTopology | None = sdk.computed(optional=True, also_block=True)
    cpuset: str | None = sdk.computed(optional=True, same=cpusets.same, description="The host's CPUs that it runs on.")
    vcpu_pins: list[str] | None = sdk.computed(
        optional=True, same=_same_pins, description="For each vCPU, the host's CPUs that it is pinned to."
    )
    emulator_cpuset: str | None = sdk.computed(
        optional=True, same=cpusets.same, description="The host's CPUs for QEMU's own threads."
    )
    memory_nodes: str | None = sdk.computed(
        optional=True, same=cpusets.same, description="The host's NUMA nodes that its memory is on."
    )
    numa_cell: list[NumaCell] | None = sdk.computed(optional=True, also_block=True)
    hugepages: str | None = sdk.computed(
        optional=True,
        same=lambda old, new: (page_size(old) or old) == (page_size(new) or new),
        description='The size of the pages that back its memory, as in "2M" or "1G".',
    )
    numa_placement: Literal["gpus"] | None = sdk.field(
        default=None, description="Puts its CPUs and memory on the NUMA nodes of its GPUs."
    )
    managed_settings: list[str] | None = sdk.computed(
        description="The tuning that the provider has set, and so removes when the configuration drops it."
    )

    @property
    def pci_addresses(self) -> list[PciAddress]:
        """The addresses of those hostdevs that are known."""
        devices = [] if self.hostdevs is sdk.UNKNOWN else self.hostdevs
        return [item.address for item in devices if item is not sdk.UNKNOWN and sdk.known(item.subsys_pci)]

    @property
    def mdev_uuids(self) -> list[str]:
        """Those of its mdevs that are known."""
        given = [] if self.mdevs is sdk.UNKNOWN else self.mdevs or []
        return [item.lower() for item in given if sdk.known(item) and item]

    @property
    def device_ids(self) -> set[DeviceId]:
        return {*self.pci_addresses, *self.mdev_uuids}

    @property
    def knows_devices(self) -> bool:
        return sdk.known(self.hostdevs, self.mdevs)

    def manages(self, *names: str) -> bool:
        """Whether the provider has set one of these settings, or may be about to."""
        return not sdk.known(self.managed_settings) or any(name in (self.managed_settings or ()) for name in names)
