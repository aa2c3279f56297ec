"""What would make the server refuse a container's change. A replacement deletes the old container first."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

from madang import sdk
from madang._providers.proxmox.api import Context
from madang._providers.proxmox.cluster import Cluster
from madang._providers.proxmox.containers.applying import managed_mounts, must_be_stopped
from madang._providers.proxmox.containers.arguments import LxcArguments, Network
from madang._providers.proxmox.containers.creation import mounted, source_of
from madang._providers.proxmox.containers.disk import LxcDisk
from madang._providers.proxmox.containers.guest import Container
from madang._providers.proxmox.containers.mounts import Mount, mount_changes
from madang._providers.proxmox.containers.settings import setting_changes
from madang._providers.proxmox.containers.validation import refused_values
from madang._providers.proxmox.creation_checks import MissingPrivilege, NotReady, check_node, check_pool
from madang._providers.proxmox.files.sources import why_missing
from madang._providers.proxmox.guest import find, split_id
from madang._providers.proxmox.high_availability import check_group
from madang._providers.proxmox.properties import Properties, parse

_MAKING, _GOING = ("create", "replace"), ("delete", "replace")


def review_containers(ctx: Context, changes: Sequence[sdk.Change], cluster: Cluster) -> None:
    deleted: list[object] = [it.before for it in changes if it.action in _GOING]
    going = {split_id(it.id)[1] for it in deleted if isinstance(it, LxcArguments)}
    for change in changes:
        old, new = change.before, change.after
        if change.action in _GOING and isinstance(old, LxcArguments):
            points = [f"{it.mp} ({it.volume})" for it in old.mountpoint if it.volume and not it.is_path]
            if lost := ", ".join([*points, *(old.unused or ())]):
                detail = f"These go with the container, like its root file system: {lost}."
                ctx.warn("Mount point data will be deleted", detail, resource=change)
        if change.action in _GOING and isinstance(old, LxcDisk) and not old.is_path:
            if split_id(old.container)[1] in going:
                detail = f"{old.mp} ({old.id}) goes with its container, which this plan deletes."
                ctx.warn("Mount point data will be deleted", detail, resource=change)
            else:
                detail = f"The data stays in {old.id}, as an unused volume, until the container is deleted."
                ctx.warn("Mount point will be detached", detail, resource=change)
        if change.action in (*_MAKING, "update") and isinstance(new, LxcArguments):
            prior = old if change.action == "update" and isinstance(old, LxcArguments) else None
            for problem in objections(new, prior, cluster, changes):
                may_pass = isinstance(problem, MissingPrivilege) or (
                    isinstance(problem, NotReady) and change.action != "replace"
                )
                (ctx.warn if may_pass else ctx.error)(problem.summary, problem.detail, at=problem.at, resource=change)


def objections(
    ct: LxcArguments, prior: LxcArguments | None, cluster: Cluster, changes: Sequence[sdk.Change]
) -> Iterator[sdk.Error]:
    """The errors that the change would run into, as far as the plan knows. `prior` is None for a new container."""
    yield from refused_values(ct, prior)
    ct = _known_part(ct, prior)
    try:
        if ct.hagroup and not (prior and prior.hagroup == ct.hagroup):
            check_group(cluster, ct.hagroup)
        if ct.target_node:
            check_node(cluster, ct.target_node)
        if prior:
            _check_update(ct, prior, cluster)
        elif ct.clone:
            _check_clone(ct, cluster, changes)
        elif ct.clone is not None:
            _check_settings(ct, None, {} if ct.unprivileged is False else {"unprivileged": "1"}, cluster)
        if ct.target_node:
            _check_storages(ct, prior, cluster, changes)
        if ct.pool and not (prior and prior.pool == ct.pool):
            check_pool(cluster, changes, ct.pool)
        if not prior and ct.ostemplate and ct.unprivileged is False:
            _check_may_be_privileged(cluster)
    except sdk.Error as problem:
        yield problem


def _known_part(ct: LxcArguments, prior: LxcArguments | None) -> LxcArguments:
    """A copy with None for each unknown value. A block that is not known well enough counts as unchanged."""
    copy = deepcopy(ct)
    for name in ("features", "network", "rootfs", "mountpoint"):
        blocks = getattr(copy, name)
        if blocks is sdk.UNKNOWN or not all(map(_is_known_enough, blocks)):
            setattr(copy, name, deepcopy(getattr(prior, name)) if prior else [])
    for item in (copy, *copy.features, *copy.network, *copy.mounts().values()):
        vars(item).update({name: None for name, value in vars(item).items() if value is sdk.UNKNOWN})
    return copy


def _is_known_enough(block: object) -> bool:
    if isinstance(block, Mount):
        if not sdk.known(block.storage, block.size, getattr(block, "slot", 0)):
            return False
        return sdk.known(block.volume) or bool(block.storage and (block.size or block.storage.startswith("/")))
    return sdk.known(block.id, block.tag) if isinstance(block, Network) else sdk.known(block)


def _check_storages(
    ct: LxcArguments, prior: LxcArguments | None, cluster: Cluster, changes: Sequence[sdk.Change]
) -> None:
    if cluster.storages(ct.target_node) is None:
        return
    usable = cluster.usable_storages(ct.target_node)
    for name in sorted({it.storage for it in ct.mounts().values() if it.storage and not it.is_path}):
        if "rootdir" not in usable.get(name, {}).get("content", "").split(","):
            detail = f'The token sees no storage "{name}" on {ct.target_node} that takes containers.'
            raise NotReady("Storage not available", detail)
    if not prior and ct.ostemplate:
        content = "backup" if ct.restore else "vztmpl"
        if reason := why_missing(cluster, changes, ct.target_node, ct.ostemplate, content):
            raise NotReady("OS template not found", reason, at="ostemplate")


def _check_may_be_privileged(cluster: Cluster) -> None:
    if cluster.may("Sys.Modify", "/") is False and int(cluster.get("/version")["release"].partition(".")[0]) >= 9:
        detail = "It needs Sys.Modify on / to make a privileged container. Or set unprivileged = true."
        raise MissingPrivilege("Token lacks a privilege", detail)


def _check_update(ct: LxcArguments, prior: LxcArguments, cluster: Cluster) -> None:
    if prior.template and ct.template is False:
        raise sdk.Error("Container is a template", "That cannot be undone. Set template = true.", at="template")
    if (guest := find(cluster, prior.id, Container)) is None:
        return
    steps = mount_changes(ct.mounts(), managed_mounts(ct, prior), guest.config)
    if steps.settings and prior.protection and ct.protection:
        raise sdk.Error("Container is protected", f"To change {', '.join(steps.settings)}, set protection = false.")
    migrates = ct.target_node not in (None, guest.node)
    is_left_running = prior.running and not (prior.start and not ct.start)
    if (steps.needs_stop or migrates) and is_left_running and ct.automatic_reboot is False:
        raise must_be_stopped()
    for key, found in mounted(guest.config).items() if migrates else ():
        if found.volume.startswith("/") and found.properties.get("shared") != "1":
            detail = f"{key} mounts {found.volume} of {guest.node}. If both nodes have that, first apply shared = true."
            raise sdk.Error("Cannot migrate", detail, at="target_node")
    _check_settings(ct, prior, guest.config, cluster)


def _check_clone(ct: LxcArguments, cluster: Cluster, changes: Sequence[sdk.Change]) -> None:
    made: list[object] = [it.after for it in changes if it.action in _MAKING]
    names = [name for it in made if isinstance(it, LxcArguments) for name in (it.vmid, it.hostname)]
    if any(sdk.known(name) and str(name) == ct.clone for name in names):
        return
    entry = source_of(ct, cluster.listed())
    if any(it.action in _GOING and getattr(it.before, "vmid", None) == int(entry["vmid"]) for it in changes):
        raise NotReady("Template is being deleted", f"This plan also deletes {entry['vmid']}.", at="clone")
    source = Container(cluster, entry["node"], int(entry["vmid"])).load()
    if entry.get("status") == "running":
        raise NotReady("Cannot clone a running container", f"Stop {source.vmid} first.", at="clone")
    if ct.unprivileged not in (None, source.flag("unprivileged")):
        raise sdk.Error(
            "Invalid argument", f"A clone keeps what {source.vmid} has, so leave it out.", at="unprivileged"
        )
    is_linked, storages = ct.full is False and source.flag("template"), cluster.storages(source.node) or {}
    for key, found in mounted(source.config).items():
        if found.volume.startswith("/"):
            raise sdk.Error("Cannot clone a bind mount", f"{source.vmid} has {found.volume} in {key}.", at="clone")
        storage = storages.get(found.storage, {})
        is_away = ct.target_node not in (None, source.node) and not storage.get("shared", 1)
        if is_linked and (is_away or storage.get("type") == "lvm"):
            detail = f'{key} is on "{found.storage}", which is {"not shared" if is_away else "thick LVM"}.'
            raise sdk.Error("Cannot make a linked clone", f"{detail} Set full = true.", at="full")
    _check_settings(ct, None, source.config, cluster)
    if ct.password or ct.ssh_public_keys:
        cluster.ctx.warn("Setting has no effect", f"A clone of {source.vmid} keeps its password and SSH keys.")


def _check_settings(ct: LxcArguments, prior: LxcArguments | None, config: Properties, cluster: Cluster) -> None:
    """Check the mounts, and the settings that only root@pam may change."""
    mounts = mount_changes(ct.mounts(), managed_mounts(ct, prior), config).settings
    settings = setting_changes(ct, prior, config)
    reserved = [
        f"{key}, a folder or device of the node" for key, text in mounts.items() if (text or "").startswith("/")
    ]
    reserved += ["hookscript"] if "hookscript" in settings else []
    if "features" in settings:
        old, new = (parse(it.get("features") or "") for it in (config, settings))
        if config.get("unprivileged") != "1":
            reserved.append("the features of a privileged container")
        elif {key for key, _ in old.items() ^ new.items()} - {"nesting"}:
            reserved.append("a feature other than nesting")
    if reserved and not cluster.api.is_root:
        detail = f'Proxmox lets no token or other user change {reserved[0]}. Sign in with pm_user = "root@pam".'
        raise sdk.Error("Only root@pam may do this", detail)
