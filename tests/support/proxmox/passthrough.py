"""Which PCI devices a VM takes when it starts. qemu-server, QemuServer/PCI.pm: choose_hostpci_devices."""

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.settings import split


def check_devices_are_free(cluster, vm):
    holders = {}
    for other in [*(it for it in cluster.vms.values() if it.running and it.node == vm.node), vm]:
        for key, text in other.config.items():
            if key.startswith("hostpci") and "mdev=" not in text:
                choices = _choices(cluster, vm.node, text)
                if free := [path for path in choices if path not in holders]:
                    holders[free[0]] = other.vmid
                elif other is vm and len(choices) == 1:
                    raise Failure(f"PCI device '{choices[0]}' already in use by VMID '{holders[choices[0]]}'")
                elif other is vm:
                    raise Failure(f"could not find a free device for '{key}'")


def _choices(cluster, node, text):
    """Each device has one function."""
    first, options = split(text)
    if "mapping" in options:
        return [path for home, path in cluster.mapped_devices(options["mapping"]) if home == node]
    address = first or options["host"]
    return [f"{'' if address.count(':') == 2 else '0000:'}{address}{'' if '.' in address else '.0'}"]
