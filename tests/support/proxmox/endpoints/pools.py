"""Resource pools."""

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import endpoint

_CHANGE = {
    "parameters": "poolid!=<pve-poolid> comment=text vms=<pve-vmid-list> storage=<pve-storage-id-list> "
    "delete,allow-move=bool",
    "needs": "Pool.Allocate",
    "source": "pve-manager, API2/Pool.pm: update_pool",
}


@endpoint("GET /pools", "poolid=<pve-poolid> type>poolid=qemu|lxc|storage", source="pve-manager, API2/Pool.pm: index")
def pools(cluster):
    return [{"poolid": name} for name in cluster.pools if cluster.may("Pool.Audit")]


@endpoint("PUT /pools", **_CHANGE)
@endpoint("PUT /pools/{poolid}", **_CHANGE)
def change_pool(cluster, *, poolid, vms, delete="0", allow_move="0"):
    guest, is_leaving = cluster.vms[int(vms)], delete == "1"
    vm = cluster.vm(guest.node, vms, guest.kind)
    cluster.check_pool(poolid)
    if (vm.pool == poolid) != is_leaving:
        raise Failure(f"VM {vms} is {'not' if is_leaving else 'already'} a pool member")
    if vm.pool and not is_leaving and allow_move != "1":
        raise Failure(f"VM {vms} belongs already to pool '{vm.pool}'")
    vm.pool = None if is_leaving else poolid
