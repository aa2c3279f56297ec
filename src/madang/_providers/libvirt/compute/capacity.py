"""Checking the pinned CPUs, NUMA nodes and hugepages of a plan against the host and its other VMs."""

from collections.abc import Iterator, Sequence
from typing import Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt import power
from madang._providers.libvirt.compute import claims, host_topology, pci, tuning_xml
from madang._providers.libvirt.compute.claims import Claim, Fault
from madang._providers.libvirt.compute.host_topology import HostNode
from madang._providers.libvirt.compute.passthrough import is_moving, latest_plan
from madang._providers.libvirt.domain_schema import DomainSchema, change_of
from madang._providers.libvirt.host import Context, Handle, LibvirtHost, xml_if_exists

_CLAIMING: Final = ("cpuset", "vcpu_pins", "emulator_cpuset", "memory_nodes", "numa_cell", "hugepages")
_Nodes = dict[int, HostNode]


def is_tuned(domain: DomainSchema) -> bool:
    return any(getattr(domain, name) is not None for name in _CLAIMING)


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    tuned = [(item, item.after) for item in changes if isinstance(item.after, DomainSchema) and is_tuned(item.after)]
    if not tuned:
        return
    nodes = host_topology.nodes_of(host)
    kept = _kept_by_domains(host, changes, nodes)
    # Each VM is held against those before it, so a clash is reported once, and to the VM that brings it about.
    tuned.sort(key=lambda pair: (_is_new(pair[1], _here_before(host, pair[0]), nodes), pair[1].manages(*_CLAIMING)))
    earlier: dict[str, Claim] = {}
    for change, domain in tuned:
        key = domain.id if sdk.known(domain.id) else change.address
        claim, before = _planned_claim(change.address, domain, nodes), _here_before(host, change)
        # A VM that may not restart counts with what it is to get, and to one that starts now with what it still has.
        views = [kept | earlier] if key in kept else [kept | earlier, earlier | kept]
        rivals = [[item for uuid, item in view.items() if uuid != key] for view in views]
        for fault in dict.fromkeys(it for each in rivals for it in _graded(claim, each, nodes, domain, before)):
            (ctx.error if fault.is_serious else ctx.warn)(fault.summary, fault.detail, at=fault.at, resource=change)
        earlier[key] = claim


def review_alone(ctx: Context, host: LibvirtHost, domain: DomainSchema, prior: DomainSchema | None) -> None:
    """Check one domain against the host, without regard to other domains."""
    if is_tuned(domain):
        nodes = host_topology.nodes_of(host)
        for fault in _graded(_planned_claim("", domain, nodes), [], nodes, domain, prior):
            (ctx.error if fault.is_serious else ctx.warn)(fault.summary, fault.detail, at=fault.at)


def refuse_faults(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Check a domain whose claims were unknown in the plan, against the host as it is now."""
    change = next((item for item in ctx.changes if item.address == ctx.address), None)
    if not is_tuned(domain) or not change or not isinstance(change.after, DomainSchema):
        return
    host.planned[domain.id] = domain
    if sdk.known(*(getattr(change.after, name) for name in (*_CLAIMING, "memory", "vcpu", "cpu_topology"))):
        return
    nodes = host_topology.nodes_of(host)
    kept = _kept_by_domains(host, ctx.changes, nodes)
    planned = {item.address: item.after for item in ctx.changes if isinstance(item.after, DomainSchema)}
    # By name, since a new domain has no UUID in the plan.
    latest = {item.name: item for item in (*planned.values(), *host.planned.copy().values()) if sdk.known(item.name)}
    rivals = {
        f'the domain "{name}"': _planned_claim(f'the domain "{name}"', item, nodes) for name, item in latest.items()
    }
    rivals |= {claim.who: claim for uuid, claim in kept.items() if uuid not in host.planned or _stays_up(host, uuid)}
    rivals.pop(f'the domain "{domain.name}"', None)
    for fault in _graded(
        _planned_claim("", domain, nodes), list(rivals.values()), nodes, domain, _here_before(host, change)
    ):
        if fault.is_serious:
            del host.planned[domain.id]
            raise sdk.Error(fault.summary, fault.detail, at=fault.at)


def _stays_up(host: LibvirtHost, uuid: str) -> bool:
    return host.planned[uuid].must_stay_up


def take_over(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Stop the VMs that the plan takes hugepages from, while there are too few. Their own changes start them again."""
    if not domain.hugepages:
        return
    nodes = host_topology.nodes_of(host)
    wanted, running = _planned_claim("", domain, nodes), dict(_live_claims(host, nodes))
    for handle in list(running):
        change = change_of(uuid := handle.UUIDString(), ctx.changes)
        if not change or not isinstance(before := change.before, DomainSchema) or running[handle].page != wanted.page:
            continue
        if not claims.memory_fault(wanted, list(running.values()), nodes):
            return
        after = latest_plan(host, change)
        if after and not _restarts_for_other_pages(before, after, nodes):
            continue
        with host.lock_of(uuid):
            now = _live_claim(handle, nodes)
            if now and not (after and _pages(now) == _pages(_planned_claim("", after, nodes))):
                power.stop(ctx, handle, before.shutdown_timeout)
                del running[handle]


def _pages(claim: Claim) -> object:
    return claim.runs, claim.page, claim.memory


def _restarts_for_other_pages(before: DomainSchema, after: DomainSchema, nodes: _Nodes) -> bool:
    old, new = _planned_claim("", before, nodes), _planned_claim("", after, nodes)
    if after.must_stay_up or not sdk.known(after.running, after.restart_on_change) or not new.memory:
        return False
    return bool(before.restart_required or (old.page and _pages(old) != _pages(new)))


def _here_before(host: LibvirtHost, change: sdk.Change) -> object:
    return None if is_moving(host, change) else change.before


def _is_new(domain: DomainSchema, before: object, nodes: _Nodes) -> bool:
    """Whether the VM takes something else of the host than it did."""
    return not isinstance(before, DomainSchema) or _planned_claim("", before, nodes) != _planned_claim(
        "", domain, nodes
    )


def _graded(claim: Claim, rivals: list[Claim], nodes: _Nodes, domain: DomainSchema, before: object) -> Iterator[Fault]:
    """The faults to report. Only a change can fail a plan, and in a VM that was here only its configured tuning."""
    is_new = _is_new(domain, before, nodes)
    for fault in claims.faults(claim, rivals, nodes):
        is_ours = before is None or domain.manages(
            *(("memory_nodes", "numa_cell") if fault.at == "memory" else (fault.at,))
        )
        if is_new or (is_ours and fault.is_serious):
            yield fault._replace(is_serious=fault.is_serious and is_new and is_ours)


def _planned_claim(who: str, domain: DomainSchema, nodes: _Nodes) -> Claim:
    is_locked = not domain.knows_devices or bool(domain.device_ids)
    return claims.claim_of(who, domain, nodes, runs=domain.running is not False, is_locked=is_locked)


def _claim_in(root: Element, nodes: _Nodes, runs: bool) -> Claim:
    who = f'the domain "{root.findtext("name")}"'
    return claims.claim_of(who, tuning_xml.tuning_in(root), nodes, runs=runs, is_locked=bool(pci.devices_in(root)))


def _live_claim(handle: Handle, nodes: _Nodes) -> Claim | None:
    root = xml_if_exists(handle)
    return _claim_in(root, nodes, runs=True) if root is not None and root.get("id", "-1") != "-1" else None


def _live_claims(host: LibvirtHost, nodes: _Nodes) -> Iterator[tuple[Handle, Claim]]:
    for handle in host.api.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE):
        if claim := _live_claim(handle, nodes):
            yield handle, claim


def _kept_by_domains(host: LibvirtHost, changes: Sequence[sdk.Change], nodes: _Nodes) -> dict[str, Claim]:
    """By UUID, the claims of the domains that are not in the plan, and of those that it may not restart."""
    kept = {}
    for handle in sorted(host.api.listAllDomains(), key=lambda handle: handle.name()):
        change = change_of(uuid := handle.UUIDString(), changes)
        after = change and latest_plan(host, change)
        if (change and not (after and after.must_stay_up)) or (root := xml_if_exists(handle)) is None:
            continue
        claim = _claim_in(root, nodes, runs=root.get("id", "-1") != "-1")
        if change is None or claim.runs:
            kept[uuid] = claim
    return kept
