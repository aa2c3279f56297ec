"""What a domain's tuning arguments mean, whatever their spelling, and with what they leave out filled in."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Final, NamedTuple

from madang import sdk
from madang._providers.libvirt.compute import cpusets
from madang._providers.libvirt.compute.arguments import ComputeArguments, page_size


class Topology(NamedTuple):
    sockets: int
    dies: int
    cores: int
    threads: int


class Cell(NamedTuple):
    cpus: frozenset[int]
    memory: int
    nodes: frozenset[int]


def topology(domain: ComputeArguments) -> Topology | None:
    if (given := domain.cpu_topology) is None or not any(vars(given).values()):
        return None
    dies, threads = given.dies or 1, given.threads or 1
    sockets = given.sockets or (domain.vcpu // (given.cores * dies * threads) if given.cores else 1)
    return Topology(sockets, dies, given.cores or domain.vcpu // (sockets * dies * threads), threads)


def cells(domain: ComputeArguments) -> list[Cell]:
    given = domain.numa_cell or []
    return [
        Cell(
            share.cpus if cell.cpus is None else cpusets.parse(cell.cpus),
            share.memory if cell.memory is None else cell.memory,
            cpusets.parse(cell.memory_nodes),
        )
        for cell, share in zip(given, equal_cells(domain, len(given)), strict=True)
    ]


def equal_cells(domain: ComputeArguments, count: int) -> list[Cell]:
    """Cells that are as equal as whole cores and whole pages allow. Some are empty if there is too little."""
    shape = topology(domain)
    sizes = _shares(domain.vcpu, count, shape.threads if shape else 1)
    memory = _shares(domain.memory, count, (page_size(domain.hugepages) or 0) >> 10 or 1)
    return [
        Cell(frozenset(range(end - size, end)), mebibytes, frozenset())
        for size, end, mebibytes in zip(sizes, accumulate(sizes), memory, strict=True)
    ]


def _shares(total: int, count: int, step: int) -> list[int]:
    return [(total // step + count - 1 - index) // count * step for index in range(count)]


def pins(domain: ComputeArguments) -> dict[int, frozenset[int]]:
    """The host's CPUs for each vCPU that is pinned."""
    return {vcpu: cpus for vcpu, cpus in enumerate(map(cpusets.parse, domain.vcpu_pins or ())) if cpus}


_MEANINGS: Final[Mapping[str, Callable[[ComputeArguments], object]]] = {
    "mdevs": lambda domain: set(domain.mdev_uuids),
    "cpu_topology": topology,
    "cpuset": lambda domain: cpusets.parse(domain.cpuset),
    "vcpu_pins": pins,
    "emulator_cpuset": lambda domain: cpusets.parse(domain.emulator_cpuset),
    "memory_nodes": lambda domain: cpusets.parse(domain.memory_nodes),
    "hugepages": lambda domain: page_size(domain.hugepages) or domain.hugepages,
    "numa_cell": cells,
}
# Each comes after those that its meaning depends on.
SETTINGS: Final = tuple(_MEANINGS)
_DEPENDS_ON: Final = {"cpu_topology": ("vcpu",), "numa_cell": ("vcpu", "memory", "cpu_topology", "hugepages")}


def is_known(domain: ComputeArguments, name: str) -> bool:
    value = getattr(domain, name)
    return value is None or sdk.known(value, *(getattr(domain, other) for other in _DEPENDS_ON.get(name, ())))


def meaning(domain: ComputeArguments, name: str) -> object:
    """A value to compare, which is None if the VM has no such tuning."""
    return None if getattr(domain, name) is None else _MEANINGS[name](domain) or None


def differs(first: ComputeArguments, second: ComputeArguments, name: str) -> bool:
    """Whether a setting makes different VMs of the two, or may."""
    return not (is_known(first, name) and is_known(second, name)) or meaning(first, name) != meaning(second, name)
