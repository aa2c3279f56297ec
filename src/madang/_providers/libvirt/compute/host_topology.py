"""The host's NUMA nodes, with their CPUs, memory and hugepages."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, fromstring

from madang._providers.libvirt.host import LibvirtHost


@dataclass(frozen=True, slots=True)
class HostNode:
    """A NUMA node. Sizes are in KiB."""

    cpus: frozenset[int]
    memory: int
    # By size, how many pages the node has, in use or not. The smallest are its ordinary pages.
    pages: dict[int, int]

    @property
    def hugepages(self) -> dict[int, int]:
        return dict(sorted(self.pages.items())[1:])

    def capacity(self, page: int | None) -> int:
        """Its memory in hugepages of this size, or with None the memory that is in no hugepage."""
        if page is None:
            return self.memory - sum(size * count for size, count in self.hugepages.items())
        return page * self.hugepages.get(page, 0)


def nodes_of(host: LibvirtHost) -> dict[int, HostNode]:
    """The host's nodes by number. One that describes none is taken as a single node, whose pages are not known."""
    cells = fromstring(host.api.getCapabilities()).iterfind("host/topology/cells/cell")
    if nodes := {int(cell.attrib["id"]): _node_in(cell) for cell in cells}:
        return nodes
    _, mebibytes, cpus, *_ = host.api.getInfo()
    return {0: HostNode(frozenset(range(cpus)), mebibytes << 10, {})}


def _node_in(cell: Element) -> HostNode:
    cpus = frozenset(int(cpu.attrib["id"]) for cpu in cell.iterfind("cpus/cpu"))
    pages = {int(item.attrib["size"]): int(item.text or 0) for item in cell.iterfind("pages")}
    return HostNode(cpus, int(cell.findtext("memory", "0")), pages)
