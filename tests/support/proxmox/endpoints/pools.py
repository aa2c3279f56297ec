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
def pools(cluster, *, poolid=None):
    cluster.check_pool(poolid)
    names = [poolid] if poolid else cluster.pools if cluster.may("Pool.Audit") else ()
    return [{"poolid": name} | ({"comment": it} if (it := cluster.pool_comments.get(name)) else {}) for name in names]


@endpoint(
    "POST /pools",
    "poolid!=<pve-poolid> comment=text",
    needs="Pool.Allocate",
    source="pve-manager, API2/Pool.pm: create_pool",
)
def create_pool(cluster, *, poolid, comment=""):
    parent, _, leaf = poolid.rpartition("/")
    if poolid in cluster.pools:
        raise Failure(f"create pool failed: pool '{poolid}' already exists")
    if (parent and parent not in cluster.pools) or (cluster.version >= 9 and not leaf[0].isalpha()):
        raise Failure("create pool failed: it needs its parent, and a name that starts with a letter")
    cluster.pools.add(poolid)
    cluster.pool_comments[poolid] = comment


@endpoint(
    "DELETE /pools", "poolid!=<pve-poolid>", needs="Pool.Allocate", source="pve-manager, API2/Pool.pm: delete_pool"
)
def delete_pool(cluster, *, poolid):
    cluster.check_pool(poolid)
    members = [f"VM {vm.vmid}" for vm in cluster.vms.values() if vm.pool == poolid]
    for member in [f"pool '{it}'" for it in cluster.pools if it.startswith(f"{poolid}/")] + members:
        raise Failure(f"delete pool failed: pool '{poolid}' is not empty (contains {member})")
    cluster.pools.remove(poolid)


@endpoint("PUT /pools", **_CHANGE)
@endpoint("PUT /pools/{poolid}", **_CHANGE)
def change_pool(cluster, *, poolid, vms=None, comment=None, delete="0", allow_move="0"):
    if comment is not None:
        cluster.check_pool(poolid)
        cluster.pool_comments[poolid] = comment
    if vms is None:
        return
    guest, is_leaving = cluster.vms[int(vms)], delete == "1"
    vm = cluster.vm(guest.node, vms, guest.kind)
    cluster.check_pool(poolid)
    if (vm.pool == poolid) != is_leaving:
        raise Failure(f"VM {vms} is {'not' if is_leaving else 'already'} a pool member")
    if vm.pool and not is_leaving and allow_move != "1":
        raise Failure(f"VM {vms} belongs already to pool '{vm.pool}'")
    vm.pool = None if is_leaving else poolid
