"""High availability: its resources, version 8's groups, and the node affinity rules that replace those in version 9."""

import hashlib

from tests.support.proxmox.failures import Failure
from tests.support.proxmox.routing import endpoint
from tests.support.proxmox.schema import define_format, items_of

# pve-ha-manager, HA/Tools.pm.
define_format("pve-ha-resource-id", pattern=r"[a-z]+:\S+")
define_format("pve-ha-resource-or-vm-id", pattern=r"[a-z]+:\S+|\d+")
define_format("pve-ha-node", pattern=r"[a-zA-Z0-9-]+(:\d+)?")

_RESOURCES = "pve-ha-manager, API2/HA/Resources.pm"
_SID = "sid!=<pve-ha-resource-or-vm-id>"
_SETTINGS = f"""
    {_SID} state=started|stopped|enabled|disabled|ignored group=<pve-configid> comment=text:..4096
    max_restart,max_relocate=int:0.. failback@9=bool
"""
_EDITING = "delete=<pve-configid-list>&text:..4096 digest=text:..64"


def _vm(cluster, sid):
    if (vm := cluster.vms.get(int(sid.rpartition(":")[2]))) is None or sid not in (vm.sid, str(vm.vmid)):
        raise Failure(f"unable to find configuration file for VM {sid}")
    return vm


def _managed(cluster, sid):
    if not (vm := _vm(cluster, sid)).ha:
        raise Failure(f"no such resource '{sid}'")
    return vm


def _refuse_groups(cluster):
    if cluster.version >= 9:
        raise Failure("ha groups have been migrated to rules")


@endpoint("GET /cluster/ha/resources", "type=ct|vm", needs="Sys.Audit", source=f"{_RESOURCES}: index")
def resources(cluster):
    return [{"sid": vm.sid, "type": vm.sid[:2]} | vm.ha for vm in cluster.vms.values() if vm.ha]


@endpoint("POST /cluster/ha/resources", f"{_SETTINGS} type=ct|vm", needs="Sys.Console", source=f"{_RESOURCES}: create")
def add(cluster, *, sid, state="started", group=None):
    if group:
        _refuse_groups(cluster)
    if (vm := _vm(cluster, sid)).ha:
        raise Failure(f"create resource failed: resource ID '{sid}' already defined")
    vm.ha = {"group": group} if group else {}
    cluster.request_ha_state(vm, state)


@endpoint(
    "PUT /cluster/ha/resources/{sid}", f"{_SETTINGS} {_EDITING}", needs="Sys.Console", source=f"{_RESOURCES}: update"
)
def change(cluster, *, sid, state=None, group=None, delete=""):
    vm = _managed(cluster, sid)
    if group:
        _refuse_groups(cluster)
        if group not in cluster.ha_groups:
            raise Failure(f"HA group '{group}' does not exist")
        vm.ha["group"] = group
    vm.ha = {key: value for key, value in vm.ha.items() if key not in items_of(delete)}
    cluster.request_ha_state(vm, state or vm.ha["state"])


@endpoint(
    "DELETE /cluster/ha/resources/{sid}", f"{_SID} purge@9=bool", needs="Sys.Console", source=f"{_RESOURCES}: delete"
)
def remove(cluster, *, sid, purge="1"):
    cluster.leave_ha(_managed(cluster, sid), purge=purge == "1")


@endpoint("GET /cluster/ha/groups", needs="Sys.Audit", source="pve-ha-manager, API2/HA/Groups.pm: index")
def groups(cluster):
    _refuse_groups(cluster)
    return [{"group": name, "type": "group", "nodes": ",".join(cluster.nodes)} for name in cluster.ha_groups]


def _digest(cluster):
    return hashlib.sha1(repr(cluster.ha_rules).encode()).hexdigest()


@endpoint(
    "GET /cluster/ha/rules",
    "type=node-affinity|resource-affinity resource=text",
    needs="Sys.Audit",
    versions=(9,),
    source="pve-ha-manager, API2/HA/Rules.pm: index",
)
def rules(cluster, *, type="node-affinity"):
    return [
        {"rule": name, "type": type, "resources": ",".join(sorted(members)), "digest": _digest(cluster)}
        for name, members in cluster.ha_rules.items()
        if type == "node-affinity"
    ]


@endpoint(
    "PUT /cluster/ha/rules/{rule}",
    f"""
    rule!=<pve-configid> type!=node-affinity|resource-affinity resources=<pve-ha-resource-id-list> {_EDITING}
    nodes=<pve-ha-node-list> affinity=positive|negative strict,disable=bool comment=text:..4096
    """,
    needs="Sys.Console",
    versions=(9,),
    source="pve-ha-manager, API2/HA/Rules.pm: update_rule; HA/Rules/NodeAffinity.pm",
)
def change_rule(cluster, *, rule, type, resources, digest=None):
    members = set(items_of(resources))
    if digest and digest != _digest(cluster):
        raise Failure("update HA rules failed: detected modified configuration - file changed by other user?")
    if rule not in cluster.ha_rules or type != "node-affinity":
        raise Failure(f"update HA rules failed: HA rule '{rule}' does not exist")
    if not members:
        raise Failure("update HA rules failed: no resources were specified")
    if unmanaged := members - {vm.sid for vm in cluster.vms.values() if vm.ha}:
        raise Failure(f"update HA rules failed: cannot use unmanaged resource(s) {', '.join(unmanaged)}.")
    if any(members & others for name, others in cluster.ha_rules.items() if name != rule):
        raise Failure(f"Rule '{rule}' is invalid.", 400, {"resources": "already in another node affinity rule"})
    cluster.ha_rules[rule] = members
