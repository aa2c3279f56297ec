"""A domain's CPU and memory in its XML. A topology and NUMA cells stay, and are made to fit."""

from math import prod
from typing import Final
from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.compute.arguments import DomainCpu
from madang._providers.libvirt.xml_elements import child, replace_children

_DEFAULT_MODELS: Final = {"x86_64": "qemu64", "i686": "qemu32"}
_TOPOLOGY: Final = ("sockets", "dies", "clusters", "cores", "threads")


def set_memory(root: Element, mebibytes: int, *, fit_cells: bool) -> None:
    memory, wanted = child(root, "memory"), mebibytes << 10
    # libvirt adds up the cells and the plugged-in modules, whatever <memory> says.
    if fit_cells and (cells := root.findall("cpu/numa/cell")):
        plugged = sum(int(node.text or 0) for node in root.iterfind("devices/memory/target/size"))
        page = max([1024, *(int(node.attrib["size"]) for node in root.iterfind("memoryBacking/hugepages/page"))])
        sizes = _shares((wanted - plugged) >> 10, [int(cell.attrib["memory"]) for cell in cells], page >> 10)
        if min(sizes) < 1:
            raise _misfit("memory", f"{mebibytes} MiB leaves none for one of the VM's NUMA cells.")
        for cell, size in zip(cells, sizes, strict=True):
            cell.attrib.update(memory=str(size << 10), unit="KiB")
    # A balloon that holds some memory back stays as it is.
    limit = min(wanted, int(memory.text or 0))
    replace_children(root, [node for node in root.iterfind("currentMemory") if int(node.text or 0) >= limit], ())
    memory.text = str(wanted)
    memory.set("unit", "KiB")


def set_vcpus(root: Element, count: int, *, fit_topology: bool, fit_cells: bool) -> None:
    vcpu = child(root, "vcpu")
    for topology in root.iterfind("cpu/topology") if fit_topology else ():
        _fit_topology(topology, count)
    if fit_cells and (cells := root.findall("cpu/numa/cell[@cpus]")):
        _fit_cells(cells, int(vcpu.text or 1), count)
    if int(vcpu.get("current", 0)) >= count:
        del vcpu.attrib["current"]
    for tune in root.iterfind("cputune"):
        replace_children(tune, [pin for pin in tune.iterfind("vcpupin") if int(pin.attrib["vcpu"]) >= count], ())
    vcpu.text = str(count)


def _fit_topology(topology: Element, count: int) -> None:
    """Make the topology give `count` CPUs, by changing the number of cores or, failing that, of sockets."""
    for name in ("cores", "sockets"):
        step = prod(int(topology.get(other, 1)) for other in _TOPOLOGY if other != name)
        if count % step == 0:
            topology.set(name, str(count // step))
            return
    shape = ", ".join(f"{name} = {value}" for name, value in topology.items())
    raise _misfit("vcpu", f"No number of cores or of sockets makes {count} of the VM's CPU topology ({shape}).")


def _fit_cells(cells: list[Element], old: int, count: int) -> None:
    """Share `count` CPUs out among the NUMA cells. That works only if the old ones were shared evenly and in order."""
    if [cell.get("cpus") for cell in cells] != _even_ranges(old, len(cells)) or count % len(cells):
        raise _misfit("vcpu", f"{count} CPUs cannot be shared out among the VM's {len(cells)} NUMA cells as now.")
    for cell, cpus in zip(cells, _even_ranges(count, len(cells)), strict=True):
        cell.set("cpus", cpus)


def _even_ranges(count: int, parts: int) -> list[str]:
    size = count // parts
    return [f"{part * size}-{(part + 1) * size - 1}" if size > 1 else str(part) for part in range(parts)]


def _shares(total: int, weights: list[int], step: int) -> list[int]:
    shares = [total * weight // sum(weights) // step * step for weight in weights]
    return [total - sum(shares[1:]), *shares[1:]]


def _misfit(at: str, reason: str) -> sdk.Error:
    detail = f"{reason} Choose another value, or give the new layout in cpu_topology and numa_cell."
    return sdk.Error("Change does not fit the VM's layout", detail, at=at)


def set_cpu(root: Element, wanted: DomainCpu | None) -> None:
    cpu, mode, model = child(root, "cpu"), wanted.mode if wanted else "custom", wanted and wanted.model
    if mode == "custom" and not model and cpu.find("feature") is not None:
        # libvirt takes features only beside a model, so QEMU's default is spelt out.
        model = _DEFAULT_MODELS.get(child(child(root, "os"), "type").get("arch", ""))
    if mode != cpu.get("mode", "custom"):
        cpu.set("mode", mode)
        # Only some modes take these two.
        cpu.attrib.pop("match", None)
        if mode in ("custom", "host-model"):
            cpu.attrib.pop("migratable", None)
    if model:
        child(cpu, "model").text = model
    else:
        replace_children(cpu, cpu.findall("model") + cpu.findall("vendor"), ())
        cpu.attrib.pop("match", None)
    if mode == "custom" and len(cpu) == 0:
        root.remove(cpu)
