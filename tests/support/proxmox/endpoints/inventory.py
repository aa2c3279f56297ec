"""What the cluster has: guests, nodes, resource mappings and replication jobs."""

import itertools

from tests.support.proxmox.failures import invalid
from tests.support.proxmox.routing import NODE, VMID, endpoint


@endpoint("GET /cluster/resources", "type=vm|storage|node|sdn", source="pve-manager, API2/Cluster.pm: resources")
def resources(cluster, *, type):
    return [
        {"id": f"{vm.kind}/{vm.vmid}", "type": vm.kind, "vmid": vm.vmid, "node": vm.node}
        | {"status": "running" if vm.running else "stopped", "template": int(vm.config.get("template", 0))}
        | ({"name": name} if (name := vm.config.get("name") or vm.config.get("hostname")) else {})
        | ({"pool": vm.pool} if vm.pool and cluster.may("Pool.Audit") else {})
        | ({"hastate": vm.ha["state"]} if vm.ha else {})
        for vm in cluster.vms.values()
        if type == "vm" and cluster.may("VM.Audit") and cluster.sees(vm) and vm.vmid not in cluster.unlisted
    ]


@endpoint("GET /cluster/nextid", f"vmid={VMID}", source="pve-manager, API2/Cluster.pm: nextid")
def next_id(cluster, *, vmid=None):
    if vmid and int(vmid) in cluster.vms:
        raise invalid("vmid", f"VM {vmid} already exists")
    return vmid or str(next(number for number in itertools.count(100) if number not in cluster.vms))


@endpoint("GET /cluster/mapping/pci", "check-node=<pve-node>", source="pve-manager, API2/Cluster/Mapping/PCI.pm: index")
def pci_mappings(cluster):
    return [
        {"id": name, "map": [f"id=10de:2204,node={node},path={path}" for node, path in cluster.mapped_devices(name)]}
        for name in cluster.mappings
        if cluster.may("Mapping.Use")
    ]


@endpoint("GET /cluster/mapping/usb", "check-node=<pve-node>", source="pve-manager, API2/Cluster/Mapping/USB.pm: index")
def usb_mappings(cluster):
    return [
        {"id": name, "map": [f"id=1234:5678,node={node}" for node in nodes]}
        for name, nodes in cluster.usb_mappings.items()
        if cluster.may("Mapping.Use")
    ]


@endpoint("GET /cluster/replication", source="pve-manager, API2/ReplicationConfig.pm: index")
def replication_jobs(cluster):
    return [{"id": name, "guest": vmid, "type": "local"} for name, vmid in cluster.replication_jobs.items()]


@endpoint("GET /version", source="pve-manager, API2.pm: version")
def version(cluster):
    return {"release": {8: "8.4", 9: "9.1"}[cluster.version]}


@endpoint("GET /nodes", source="pve-manager, API2/Nodes.pm: index")
def nodes(cluster):
    return [{"node": node, "status": "online"} for node in cluster.nodes]


@endpoint(f"GET {NODE}/certificates/info", source="pve-manager, API2/Certificates.pm: info")
def certificates(cluster):
    return [{"filename": "pve-root-ca.pem", "fingerprint": cluster.fingerprint}, {"filename": "pve-ssl.pem"}]
