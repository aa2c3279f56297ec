"""A domain's topology, pinning, NUMA cells, hugepages and mediated devices, to and from its XML."""

from collections.abc import Callable, Collection, Mapping
from typing import Final
from xml.etree.ElementTree import Element

from madang._providers.libvirt.compute import cpusets, tuning
from madang._providers.libvirt.compute.arguments import ComputeArguments, CpuTopology, NumaCell, page_size, page_text
from madang._providers.libvirt.xml_elements import attribute, child, element, replace_children, set_attribute

_MDEVS: Final = "hostdev[@type='mdev'][@model='vfio-pci']"
# A running VM keeps the metadata that it started with. So this list tells a change of ours that is waiting for a
# restart from a live `virsh vcpupin`, which is none of our business.
_WRITTEN: Final = "{https://madang.local/libvirt/tuning}written"


def tuning_in(root: Element) -> ComputeArguments:
    """The sizes and the tuning in a domain's XML."""
    vcpu = int(root.findtext("vcpu", "1"))
    pins = {int(node.attrib["vcpu"]): node.attrib["cpuset"] for node in root.iterfind("cputune/vcpupin")}
    return ComputeArguments(
        memory=int(root.findtext("memory", "0")) >> 10,
        vcpu=vcpu,
        mdevs=mdevs_in(root) or None,
        cpu_topology=_topology_in(root.find("cpu/topology")),
        cpuset=attribute(root, "vcpu", "cpuset"),
        vcpu_pins=[pins.get(index, "") for index in range(vcpu)] if pins else None,
        emulator_cpuset=attribute(root, "cputune/emulatorpin", "cpuset"),
        memory_nodes=_bound_nodes(root.find("numatune/memory")),
        numa_cell=[_cell_in(root, node) for node in root.iterfind("cpu/numa/cell")] or None,
        hugepages=_pages_in(root.find("memoryBacking/hugepages")),
    )


def mdevs_in(root: Element) -> list[str]:
    return [node.attrib["uuid"].lower() for node in root.iterfind(f"devices/{_MDEVS}/source/address")]


def _topology_in(node: Element | None) -> CpuTopology | None:
    if node is None:
        return None
    counts = {name: int(node.get(name, 1)) for name in tuning.Topology._fields}
    return CpuTopology(**{name: count for name, count in counts.items() if (name, count) != ("dies", 1)})


def _bound_nodes(node: Element | None) -> str | None:
    """The nodes that memory must come from. In the other modes it may come from any."""
    return node.get("nodeset") if node is not None and node.get("mode") in ("strict", "restrictive") else None


def _cell_in(root: Element, node: Element) -> NumaCell:
    nodes = _bound_nodes(root.find(f"numatune/memnode[@cellid='{node.get('id')}']"))
    return NumaCell(cpus=node.get("cpus", ""), memory=int(node.attrib["memory"]) >> 10, memory_nodes=nodes)


def _pages_in(node: Element | None) -> str | None:
    if node is None:
        return None
    return ",".join(map(page_text, sorted({int(page.attrib["size"]) for page in node}))) or "default"


def _put(root: Element, parent: str, tag: str, *nodes: Element | None) -> None:
    """Replace the elements with this tag. A parent that is left with nothing goes too."""
    replace_children(holder := child(root, parent), holder.findall(tag), nodes)
    if len(holder) == 0 and holder.get("mode", "custom") == "custom":
        root.remove(holder)


def _set_mdevs(root: Element, domain: ComputeArguments) -> None:
    devices = child(root, "devices")
    present = dict(zip(mdevs_in(root), devices.iterfind(_MDEVS), strict=True))
    replace_children(devices, [node for uuid, node in present.items() if uuid not in domain.mdev_uuids], ())
    for uuid in (uuid for uuid in domain.mdev_uuids if uuid not in present):
        source = element("source", element("address", uuid=uuid))
        devices.append(element("hostdev", source, mode="subsystem", type="mdev", model="vfio-pci"))


def _set_topology(root: Element, domain: ComputeArguments) -> None:
    shape = tuning.topology(domain)
    _put(root, "cpu", "topology", element("topology", **shape._asdict()) if shape else None)


def _set_cpuset(root: Element, domain: ComputeArguments) -> None:
    set_attribute(vcpu := child(root, "vcpu"), "cpuset", text := _plain(domain.cpuset))
    if text:
        vcpu.set("placement", "static")


def _set_pins(root: Element, domain: ComputeArguments) -> None:
    pins = (element("vcpupin", vcpu=vcpu, cpuset=cpusets.text_of(cpus)) for vcpu, cpus in tuning.pins(domain).items())
    _put(root, "cputune", "vcpupin", *pins)


def _set_emulator_cpuset(root: Element, domain: ComputeArguments) -> None:
    text = _plain(domain.emulator_cpuset)
    _put(root, "cputune", "emulatorpin", element("emulatorpin", cpuset=text) if text else None)


def _set_memory_nodes(root: Element, domain: ComputeArguments) -> None:
    text = _plain(domain.memory_nodes)
    _put(root, "numatune", "memory", element("memory", mode="strict", nodeset=text) if text else None)


def _set_hugepages(root: Element, domain: ComputeArguments) -> None:
    size, source = page_size(domain.hugepages), attribute(root, "memoryBacking/source", "type")
    # From a memfd, pages of any size need no hugetlbfs mount. Shared memory, as for virtiofs, goes on needing it.
    if size and source in (None, "anonymous"):
        _put(root, "memoryBacking", "source", element("source", type="memfd"))
    elif not size and source == "memfd" and root.find("memoryBacking/access") is None:
        _put(root, "memoryBacking", "source")
    pages = element("hugepages", element("page", size=size, unit="KiB")) if size else None
    _put(root, "memoryBacking", "hugepages", pages)


def _set_cells(root: Element, domain: ComputeArguments) -> None:
    cells, old = tuning.cells(domain), root.find("cpu/numa")
    # Distances, and pages for certain cells, refer to the cells by number.
    if old is not None and len(old.findall("cell")) == len(cells):
        numa = old
    else:
        numa = element("numa", *(element("cell", id=index) for index in range(len(cells))))
        if len(pages := root.findall("memoryBacking/hugepages/page")) == 1:
            set_attribute(pages[0], "nodeset", None)
    for node, cell in zip(numa.iterfind("cell"), cells, strict=True):
        node.attrib.update(memory=str(cell.memory << 10), unit="KiB")
        set_attribute(node, "cpus", cpusets.text_of(cell.cpus) or None)
    _put(root, "cpu", "numa", numa if cells else None)
    bound = [(index, cpusets.text_of(cell.nodes)) for index, cell in enumerate(cells) if cell.nodes]
    _put(root, "numatune", "memnode", *(element("memnode", cellid=at, mode="strict", nodeset=on) for at, on in bound))


def _plain(text: str | None) -> str | None:
    return cpusets.text_of(cpusets.parse(text)) or None


_WRITERS: Final[Mapping[str, Callable[[Element, ComputeArguments], None]]] = {
    "mdevs": _set_mdevs,
    "cpu_topology": _set_topology,
    "cpuset": _set_cpuset,
    "vcpu_pins": _set_pins,
    "emulator_cpuset": _set_emulator_cpuset,
    "memory_nodes": _set_memory_nodes,
    "hugepages": _set_hugepages,
    "numa_cell": _set_cells,
}


def write(root: Element, domain: ComputeArguments, names: Collection[str]) -> None:
    for name in names:
        _WRITERS[name](root, domain)


def note_written(root: Element, domain: ComputeArguments, names: Collection[str]) -> None:
    """Record that these settings have just been written, and forget those that are no longer managed."""
    before = _written(root)
    after = {name for name in before if domain.manages(name)} | (set(names) - before)
    if after != before:
        _put(root, "metadata", _WRITTEN, element(_WRITTEN, " ".join(sorted(after))) if after else None)


def _written(root: Element) -> set[str]:
    return set(root.findtext(f"metadata/{_WRITTEN}", "").split()).intersection(tuning.SETTINGS)


def summary(root: Element) -> dict[str, object]:
    """What the settings that the provider wrote now are."""
    found = tuning_in(root)
    return {name: tuning.meaning(found, name) for name in _written(root)}
