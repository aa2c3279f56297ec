"""What a VM's tuning takes of the host's CPUs and memory, and where that is more than the host can give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from madang import sdk
from madang._providers.libvirt.compute import cpusets, tuning
from madang._providers.libvirt.compute.arguments import ComputeArguments, page_size, page_text
from madang._providers.libvirt.compute.host_topology import HostNode

# libvirt does not tell the kernel's default size, for <hugepages/>. This is it on x86, unless the host sets another.
_DEFAULT_PAGE: Final = 2048
_CPU_SETTINGS: Final = ("vcpu_pins", "cpuset", "emulator_cpuset")
_MEMORY_SETTINGS: Final = ("hugepages", "memory", "memory_nodes", "numa_cell")


class Fault(NamedTuple):
    summary: str
    detail: str
    at: str
    # Whether it stops a VM from starting, or from having what it was promised. Otherwise it is worth a warning.
    is_serious: bool = True


@dataclass(slots=True)
class Claim:
    """What one VM takes. What is not known yet is left out. Memory is in KiB."""

    who: str = field(compare=False)
    runs: bool
    # By setting, the CPUs that it names.
    cpus: dict[str, frozenset[int]] = field(default_factory=dict)
    pinned: frozenset[int] = frozenset()
    floating: frozenset[int] = frozenset()
    page: int | None = None
    # By the nodes that it must come from. No nodes means any.
    memory: dict[frozenset[int], int] = field(default_factory=dict)
    # With a device of the host, all of its memory is in use from the start.
    is_locked: bool = False

    def memory_within(self, nodes: frozenset[int], everywhere: frozenset[int]) -> int:
        return sum(size for bound, size in self.memory.items() if (bound or everywhere) <= nodes)


def claim_of(who: str, domain: ComputeArguments, nodes: dict[int, HostNode], *, runs: bool, is_locked: bool) -> Claim:
    claim = Claim(who, runs, is_locked=is_locked)
    pins = list(tuning.pins(domain).values()) if sdk.known(domain.vcpu_pins) else []
    claim.cpus = {name: cpusets.parse(text) for name in _CPU_SETTINGS[1:] if sdk.known(text := getattr(domain, name))}
    claim.cpus["vcpu_pins"] = frozenset().union(*pins)
    # A pin to a whole node only keeps a vCPU near its memory.
    wide = {cpus for cpus in pins if any(len(node.cpus) > 1 and node.cpus <= cpus for node in nodes.values())}
    claim.pinned = frozenset().union(*(set(pins) - wide))
    claim.floating = frozenset().union(*wide, *(claim.cpus.get(name, ()) for name in _CPU_SETTINGS[1:]))
    if sdk.known(*(getattr(domain, name) for name in _MEMORY_SETTINGS)) and tuning.is_known(domain, "numa_cell"):
        claim.page = (page_size(domain.hugepages) or _DEFAULT_PAGE) if domain.hugepages else None
        bound = cpusets.parse(domain.memory_nodes)
        for cell in tuning.cells(domain) or [tuning.Cell(frozenset(), domain.memory, bound)]:
            claim.memory[cell.nodes or bound] = claim.memory.get(cell.nodes or bound, 0) + (cell.memory << 10)
    return claim


def faults(claim: Claim, rivals: Sequence[Claim], nodes: dict[int, HostNode]) -> Iterator[Fault]:
    yield from _cpu_faults(claim, rivals, nodes)
    if absent := frozenset().union(*claim.memory) - nodes.keys():
        detail = f"The host has no NUMA node {cpusets.text_of(absent)}. It has {cpusets.text_of(nodes)}."
        yield Fault("NUMA node not found", detail, "memory_nodes" if len(claim.memory) == 1 else "numa_cell")
    elif fault := memory_fault(claim, rivals, nodes):
        yield fault


def _cpu_faults(claim: Claim, rivals: Sequence[Claim], nodes: dict[int, HostNode]) -> Iterator[Fault]:
    present = frozenset().union(*(node.cpus for node in nodes.values()))
    for name, cpus in claim.cpus.items():
        if absent := cpus - present:
            listed = ", ".join(f"{cpusets.text_of(node.cpus)} on node {at}" for at, node in nodes.items() if node.cpus)
            yield Fault(
                "CPU not found", f"The host has no CPU {cpusets.text_of(absent)} online. It has {listed}.", name
            )
    for rival in rivals:
        both_run = claim.runs and rival.runs
        if twice := claim.pinned & rival.pinned:
            detail = (
                f"CPU {cpusets.text_of(twice)} is also pinned by {rival.who}. Choose others, or share them by cpuset."
            )
            yield Fault("CPU pinned by two VMs", detail + _unless_stopped(both_run), "vcpu_pins", both_run)
        elif both_run and (shared := claim.pinned & rival.floating):
            detail = f"CPU {cpusets.text_of(shared)} is pinned here, and {rival.who} runs on it too."
            yield Fault("Pinned CPU is shared", detail, "vcpu_pins", is_serious=False)
        elif both_run and (shared := claim.floating & rival.pinned):
            at = next(name for name, cpus in claim.cpus.items() if cpus & shared)
            detail = f"This VM runs on CPU {cpusets.text_of(shared)}, which is pinned by {rival.who}."
            yield Fault("Pinned CPU is shared", detail, at, is_serious=False)


def _unless_stopped(both_run: bool) -> str:
    return "" if both_run else " That matters only once they run at the same time."


def memory_fault(claim: Claim, rivals: Sequence[Claim], nodes: dict[int, HostNode]) -> Fault | None:
    """The shortage of hugepages, or of ordinary memory on the nodes that the VM is bound to."""
    everywhere, page = frozenset(nodes), claim.page
    if page and not any(node.pages for node in nodes.values()):
        return None
    # Ordinary memory may be overcommitted, unless it is locked.
    sharing = [rival for rival in rivals if rival.page == page and (page or (claim.is_locked and rival.is_locked))]
    places = [bound for bound in claim.memory if bound] + ([everywhere] if page else [])
    running = [rival for rival in sharing if rival.runs]
    for others, is_serious in (([], claim.runs), (running, claim.runs), (sharing, False)):
        for place in places:
            needs = [(item.who, size) for item in (claim, *others) if (size := item.memory_within(place, everywhere))]
            present = sum(nodes[node].capacity(page) for node in place)
            if sum(size for _, size in needs) > present:
                summary, detail, at = _shortage(page, None if place == everywhere else place, needs, present)
                return Fault(summary, detail + _unless_stopped(is_serious or not others), at, is_serious)
    return None


def _shortage(
    page: int | None, place: frozenset[int] | None, needs: list[tuple[str, int]], present: int
) -> tuple[str, str, str]:
    where, unit = f"Node {cpusets.text_of(place)} of the host" if place else "The host", page or 1024
    (_, own), *others = needs
    takers = "".join(f", and {who} takes {size // unit}" for who, size in others)
    if page is None:
        detail = f"{where} has {present // unit} MiB outside hugepages. This VM takes {own // unit}{takers}."
        return "Not enough memory on the NUMA node", f"{detail} Give less memory, or use another node.", "memory"
    folder = f"/sys/devices/system/node/node{min(place)}" if place else "/sys/kernel/mm"
    detail = (
        f"{where} has {present // unit} hugepages of {page_text(page)}. This VM takes {own // unit}{takers}. "
        f"Give less memory, or reserve more in {folder}/hugepages/hugepages-{page}kB/nr_hugepages."
    )
    return "Not enough hugepages", detail, "hugepages"
