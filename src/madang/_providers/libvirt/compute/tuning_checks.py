"""What can be wrong with a domain's tuning arguments, whatever the host."""

import re
from collections.abc import Iterator
from math import prod
from typing import Final, TypeAlias

from madang import sdk
from madang._providers.libvirt.compute import cpusets, tuning
from madang._providers.libvirt.compute.arguments import ComputeArguments, page_size

Errors: TypeAlias = Iterator[tuple[str, str]]  # each is the attribute and a sentence

UUID: Final = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# What numa_placement sets.
PLACED: Final = ("cpuset", "vcpu_pins", "memory_nodes", "numa_cell")


def errors(domain: ComputeArguments) -> Errors:
    if malformed := [*_set_errors(domain), *_count_errors(domain), *_page_errors(domain), *_mdev_errors(domain)]:
        yield from malformed
        return
    if sdk.known(domain.numa_placement) and domain.numa_placement:
        for name in PLACED:
            if sdk.known(value := getattr(domain, name)) and value is not None:
                yield name, f"numa_placement sets {name} itself. Keep one of the two."
    if sdk.known(domain.vcpu) and not 0 < domain.vcpu < 1 << 16:
        return
    count = 0 if domain.vcpu_pins is sdk.UNKNOWN else len(domain.vcpu_pins or ())
    if sdk.known(domain.vcpu) and count not in (0, domain.vcpu):
        yield "vcpu_pins", f"vcpu_pins takes one item for each vCPU. It has {count}, and vcpu is {domain.vcpu}."
    if misfit := list(_topology_errors(domain)):
        yield from misfit
    else:
        yield from page_misfits(domain)
        yield from _cell_errors(domain)


def _items(values: list[str] | None) -> list[tuple[int, str]]:
    return [] if values is sdk.UNKNOWN else [(at, item) for at, item in enumerate(values or ()) if sdk.known(item)]


def _set_errors(domain: ComputeArguments) -> Errors:
    texts = {name: getattr(domain, name) for name in ("cpuset", "emulator_cpuset", "memory_nodes")}
    texts |= {f"vcpu_pins[{index}]": text for index, text in _items(domain.vcpu_pins)}
    for index, cell in enumerate(domain.numa_cell or () if sdk.known(domain.numa_cell) else ()):
        texts |= {f"numa_cell[{index}].{name}": getattr(cell, name) for name in ("cpus", "memory_nodes")}
    for at, text in texts.items():
        try:
            cpusets.parse(text if sdk.known(text) else None)
        except ValueError as problem:
            yield at, str(problem)


def _count_errors(domain: ComputeArguments) -> Errors:
    if sdk.known(shape := domain.cpu_topology) and shape:
        for name in (name for name, count in vars(shape).items() if count is not None and count < 1):
            yield f"cpu_topology.{name}", f"{name} must be at least 1."
    if sdk.known(cells := domain.numa_cell) and cells:
        for name in ("cpus", "memory"):
            if len({getattr(cell, name) is None for cell in cells}) > 1:
                yield "numa_cell", f"Give {name} in every cell, or in none for equal shares."


def _page_errors(domain: ComputeArguments) -> Errors:
    if sdk.known(domain.hugepages) and domain.hugepages:
        size = page_size(domain.hugepages) or 0
        if size < 64 or size.bit_count() != 1:
            yield "hugepages", f'hugepages is the size of one page, such as "2M" or "1G", not "{domain.hugepages}".'


def _mdev_errors(domain: ComputeArguments) -> Errors:
    seen = set()
    for index, uuid in _items(domain.mdevs):
        if not UUID.fullmatch(uuid):
            yield f"mdevs[{index}]", f'"{uuid}" is no UUID. Give the id of a libvirt_mdev, or one from `mdevctl list`.'
        elif uuid.lower() in seen:
            yield f"mdevs[{index}]", f"{uuid} is listed twice. Remove one of the two."
        seen.add(uuid.lower())


def _topology_errors(domain: ComputeArguments) -> Errors:
    shape = tuning.topology(domain) if tuning.is_known(domain, "cpu_topology") else None
    if shape and prod(shape) != domain.vcpu:
        given = {name: count for name, count in vars(domain.cpu_topology).items() if count}
        factors = ", ".join(f"{name} = {count}" for name, count in given.items())
        needed = "" if {"sockets", "cores"} <= given.keys() else "a multiple of "
        yield "cpu_topology", f"With {factors}, vcpu must be {needed}{prod(given.values())}. It is {domain.vcpu}."


def page_misfits(domain: ComputeArguments) -> Errors:
    """Memory that is no whole number of pages, with which QEMU does not start."""
    if not sdk.known(domain.hugepages, domain.memory, domain.numa_cell) or not (size := page_size(domain.hugepages)):
        return
    sizes = {f"numa_cell[{index}].memory": cell.memory for index, cell in enumerate(domain.numa_cell or ())}
    for at, memory in ({"memory": domain.memory} | sizes).items():
        if memory and (memory << 10) % size:
            detail = f"With hugepages of {domain.hugepages}, {at} must be a multiple of {size >> 10} MiB, not {memory}."
            yield "hugepages", detail
            return


def _cell_errors(domain: ComputeArguments) -> Errors:
    if not tuning.is_known(domain, "numa_cell") or not domain.numa_cell:
        return
    cells, seen = tuning.cells(domain), set[int]()
    for index, (cell, given) in enumerate(zip(cells, domain.numa_cell, strict=True)):
        at = f"numa_cell[{index}]"
        if cell.memory < 1 or (given.cpus is None and not cell.cpus):
            yield at, f"This cell gets no {'memory' if cell.memory < 1 else 'vCPU'}. Give it some, or use fewer cells."
            return
        if beyond := {vcpu for vcpu in cell.cpus if vcpu >= domain.vcpu}:
            yield f"{at}.cpus", f"The VM has no vCPU {cpusets.text_of(beyond)}: they count from 0 to {domain.vcpu - 1}."
        if twice := cell.cpus & seen:
            yield f"{at}.cpus", f"An earlier cell has vCPU {cpusets.text_of(twice)} too."
        seen |= cell.cpus
    if left := set(range(domain.vcpu)) - seen:
        yield "numa_cell", f"No cell has vCPU {cpusets.text_of(left)}, and each must be in one."
    total = sum(cell.memory for cell in cells)
    if total != domain.memory and domain.numa_cell[0].memory is not None:
        yield "numa_cell", f"The cells have {total} MiB together, and memory is {domain.memory}."
