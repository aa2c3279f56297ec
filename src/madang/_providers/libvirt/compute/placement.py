"""numa_placement = "gpus": a VM's CPUs and memory go on the NUMA nodes of its GPUs.

The result depends only on the VM and the host's hardware, never on other VMs, so every plan comes to the same.
"""

from typing import Final

from madang import sdk
from madang._providers.libvirt.compute import cpusets, host_topology, pci, tuning
from madang._providers.libvirt.compute.arguments import ComputeArguments, NumaCell
from madang._providers.libvirt.compute.host_topology import HostNode
from madang._providers.libvirt.compute.tuning_checks import PLACED
from madang._providers.libvirt.host import Context, connected

_NOT_PLACED: Final = "VM not placed on a NUMA node"


def plan(ctx: Context, domain: ComputeArguments) -> None:
    """Set the settings in PLACED. They are unknown for as long as the GPUs are."""
    vars(domain).update(dict.fromkeys(PLACED, sdk.UNKNOWN))
    nodes = _nodes_of_gpus(ctx, domain) if ctx.configured and domain.knows_devices else None
    if nodes is None:
        return
    domain.cpuset = cpusets.text_of(cpu for node in nodes.values() for cpu in node.cpus) or None
    domain.memory_nodes = cpusets.text_of(nodes) or None
    if len(nodes) < 2:
        domain.vcpu_pins = domain.numa_cell = None
    elif sdk.known(domain.vcpu, domain.memory, domain.cpu_topology, domain.hugepages):
        _give_each_node_a_cell(domain, nodes)


def _nodes_of_gpus(ctx: Context, domain: ComputeArguments) -> dict[int, HostNode] | None:
    """The nodes to place the VM on. None if a device does not exist, which a mediated device may do by the apply."""
    if not domain.device_ids:
        return {}
    with connected(ctx) as host:
        devices, nodes = pci.inventory(host), host_topology.nodes_of(host)
    cards = [devices.card_of(item) for item in domain.device_ids]
    if None in cards:
        return None
    gpus = sorted((card for card in cards if card and card.is_gpu), key=lambda card: card.address)
    if len(nodes) == 1 and not any(gpu.numa_node for gpu in gpus):
        return {}
    chosen = {}
    for gpu in gpus:
        if gpu.numa_node is None:
            reason = f"The host's firmware does not say which node {gpu} is on."
        elif (node := nodes.get(gpu.numa_node)) is None or not (node.cpus and node.memory):
            reason = f"{gpu} is on node {gpu.numa_node}, for which the host reports no CPUs or no memory."
        else:
            chosen[gpu.numa_node] = node
            continue
        ctx.warn(_NOT_PLACED, f"{reason} To choose a node, set cpuset and memory_nodes instead.", at="numa_placement")
        return {}
    return dict(sorted(chosen.items()))


def _give_each_node_a_cell(domain: ComputeArguments, nodes: dict[int, HostNode]) -> None:
    """Show the guest which of its vCPUs and memory belong together, unless it is too small to divide."""
    cells = tuning.equal_cells(domain, len(nodes))
    if not all(cell.cpus and cell.memory for cell in cells):
        domain.vcpu_pins = domain.numa_cell = None
        return
    pairs = list(zip(cells, nodes, strict=True))
    domain.numa_cell = [
        NumaCell(cpus=cpusets.text_of(cell.cpus), memory=cell.memory, memory_nodes=str(node)) for cell, node in pairs
    ]
    domain.vcpu_pins = [cpusets.text_of(nodes[node].cpus) for cell, node in pairs for _ in cell.cpus]
