"""Making a VM with no template, to boot from an ISO, the network or an existing disk."""

from collections.abc import Callable

from madang._providers.proxmox.applying import first_settings
from madang._providers.proxmox.arguments import VmArguments
from madang._providers.proxmox.cluster import Cluster, Request
from madang._providers.proxmox.guest import Guest, node_path


def make_blank(vm: VmArguments, cluster: Cluster, record: Callable[[Guest], None]) -> Guest:
    """Make the VM with its drives and devices. `record` is called as soon as it exists, or may."""
    parameters = {**first_settings(vm), "boot": vm.boot or _boot_order(vm), "pool": vm.pool or None}

    def guest_for(vmid: int) -> Guest:
        return Guest(cluster, vm.node_for(vmid), vmid)

    def request(vmid: int) -> Request:
        return f"{node_path(vm.node_for(vmid))}/qemu", {**parameters, "vmid": vmid}

    cluster.await_release(vm.vmid)
    return guest_for(cluster.make_vm(vm.vmid, request, lambda vmid: record(guest_for(vmid))))


def _boot_order(vm: VmArguments) -> str | None:
    """The first disk, CD and card. So an installer runs only while the disk is blank.

    The server's own choice of CD could be the cloud-init drive.
    """
    drives = sorted(vm.drives().items(), key=lambda pair: (pair[0] != vm.bootdisk, _position(pair[0])))
    disks = [slot for slot, drive in drives if drive.kind in ("disk", "passthrough")]
    discs = [slot for slot, drive in drives if drive.kind == "cdrom" and drive.file != "none"]
    order = [*disks[:1], *discs[:1], *[f"net{number}" for number in sorted(card.id for card in vm.network)][:1]]
    return f"order={';'.join(order)}" if order else None


def _position(slot: str) -> tuple[int, int]:
    """The order in which the server looks at slots."""
    bus, buses = slot.rstrip("0123456789"), ("ide", "scsi", "virtio", "sata")
    return buses.index(bus) if bus in buses else len(buses), int(slot.removeprefix(bus))
