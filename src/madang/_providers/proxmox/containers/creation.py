"""Making a container, from an OS template or as a clone."""

from collections.abc import Callable
from typing import Any

from madang import sdk
from madang._providers.proxmox.cluster import Cluster, Request
from madang._providers.proxmox.containers.arguments import LxcArguments
from madang._providers.proxmox.containers.guest import Container, numbered
from madang._providers.proxmox.containers.mounts import mount_changes
from madang._providers.proxmox.containers.settings import setting_changes
from madang._providers.proxmox.creation_checks import NotReady
from madang._providers.proxmox.drives import AttachedDrive
from madang._providers.proxmox.guest import Guest, node_path
from madang._providers.proxmox.properties import Properties

Record = Callable[[Guest], None]


def unpack(ct: LxcArguments, cluster: Cluster, record: Record) -> Guest:
    """Make the container from `ostemplate`. `record` is called as soon as it exists, or may."""
    parameters: dict[str, object] = {
        **setting_changes(ct, None, {}),
        **mount_changes(ct.mounts(), None, {}).settings,
        "protection": None,
        "ostemplate": ct.ostemplate,
        "unprivileged": None if ct.unprivileged is None else int(ct.unprivileged),
        "password": ct.password or None,
        "ssh-public-keys": "".join(f"{it.strip()}\n" for it in ct.ssh_public_keys.splitlines() if it.strip()) or None,
        "pool": ct.pool or None,
        "bwlimit": ct.bwlimit or None,
        "ignore-unpack-errors": int(ct.ignore_unpack_errors) or None,
        **({"restore": 1, "unique": int(ct.unique)} if ct.restore else {}),
    }
    path = f"{node_path(ct.target_node)}/lxc"
    return _make(ct, cluster, ct.target_node, lambda vmid: (path, parameters | {"vmid": vmid}), record)


def clone(ct: LxcArguments, cluster: Cluster, record: Record) -> Guest:
    """Clone a container. From storage that is not shared, the clone is made beside its source."""
    entry = source_of(ct, cluster.listed())
    # The server locks the source for each clone.
    with cluster.api.clone_turn, cluster.api.turn_of(int(entry["vmid"])):
        cluster.ctx.sleep(0)  # A turn that comes after Ctrl-C starts nothing.
        source = Container(cluster, entry["node"], int(entry["vmid"])).load()
        is_full, here = ct.full or not source.flag("template"), cluster.usable_storages(source.node)
        wanted = next((it.storage for it in ct.rootfs if it.storage in here), "")
        storage = (ct.clone_storage or wanted) if is_full else ""
        homes = [storage] if storage else [it.storage for it in mounted(source.config).values()]
        node = ct.target_node if all(here.get(name, {}).get("shared") for name in homes) else source.node
        parameters: dict[str, object] = {
            "hostname": ct.hostname or None,
            "pool": ct.pool or None,
            "full": int(is_full),
            "storage": storage or None,
            "target": None if node == source.node else node,
            "bwlimit": ct.bwlimit or None,
        }
        return _make(ct, cluster, node, lambda vmid: (f"{source.path}/clone", parameters | {"newid": vmid}), record)


def _make(ct: LxcArguments, cluster: Cluster, node: str, request: Callable[[int], Request], record: Record) -> Guest:
    vmid = cluster.make_vm(ct.vmid, request, lambda vmid: record(Container(cluster, node, vmid)))
    return Container(cluster, node, vmid).load()


def mounted(config: Properties) -> dict[str, AttachedDrive]:
    keys = ["rootfs", *(f"mp{slot}" for slot in numbered(config, "mp"))]
    return {key: found for key in keys if (found := AttachedDrive.at(config, key))}


def source_of(ct: LxcArguments, listed: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """The listed container to clone. Of several with the name: a template, and then one on the target node."""
    containers = [entry for entry in listed.values() if entry.get("type") == "lxc"]
    found = [it for it in containers if str(it["vmid"]) == ct.clone]
    found = found or [it for it in containers if it.get("name") == ct.clone]
    found = [it for it in found if it.get("template")] or found
    found = [it for it in found if it["node"] == ct.target_node] or found
    if not found:
        raise NotReady("Template not found", f'The token sees no container "{ct.clone}".', at="clone")
    if len(found) > 1:
        ids = ", ".join(str(entry["vmid"]) for entry in found)
        raise sdk.Error("Ambiguous template", f'{ids} are all named "{ct.clone}". Give the vmid.', at="clone")
    return found[0]
