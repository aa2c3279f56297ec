"""Validating and planning a domain's CPUs, memory and host devices."""

from collections.abc import Iterator, Sequence
from typing import Final

from madang import sdk
from madang._providers.libvirt.compute import capacity, mdev_checks, passthrough, tuning, tuning_checks, tuning_plan
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost, connected
from madang._providers.libvirt.xml_elements import known_items

_PCI_LIMITS: Final = PciAddress(0xFFFFFFFF, 0xFF, 0x1F, 7)


def argument_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    """Each thing that is wrong whatever the host, as the attribute and a sentence."""
    if sdk.known(cpu := domain.cpu) and cpu and cpu.model and cpu.mode != "custom":
        yield "cpu", 'A model goes only with mode = "custom".'
    yield from _hostdev_errors(domain)
    yield from tuning_checks.errors(domain)


def _hostdev_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    seen = set()
    for index, item in known_items(domain.hostdevs):
        for name, value, most in zip(PciAddress._fields, item.address, _PCI_LIMITS, strict=True):
            if not 0 <= value <= most:
                yield f"hostdevs[{index}].subsys_pci.addr.{name}", f"A PCI {name} is from 0 to {most}."
        if item.address in seen:
            yield f"hostdevs[{index}]", f"{item.address} is listed twice. Remove one of the two."
        seen.add(item.address)


def plan(ctx: Context, domain: DomainSchema, prior: DomainSchema | None) -> None:
    is_replaced = prior is not None and domain.replaces(prior)
    tuning_plan.plan(ctx, domain, None if is_replaced else prior)
    if not ctx.configured:
        return
    if sdk.known(domain.memory) and (not prior or ctx.changed("memory")):
        _check_memory(ctx, domain)
    if prior and not is_replaced and (prior.mdevs or capacity.is_tuned(prior)):
        ctx.connection.planned[prior.id] = domain
    if ctx.address is None:
        # An exported plugin gets no review, and cannot see what the plan does to other domains.
        with connected(ctx) as host:
            if passthrough.held_by(domain):
                passthrough.review_alone(ctx, host, domain)
            capacity.review_alone(ctx, host, domain, prior)


def _check_memory(ctx: Context, domain: DomainSchema) -> None:
    """Warn of more memory than the host has, as when it is given in KiB for the community provider's 0.9."""
    with connected(ctx) as host:
        present = host.api.getInfo()[1]
    if domain.memory > present:
        ctx.warn("More memory than the host has", f"memory is in MiB, and the host has {present}.", at="memory")


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check what the domains of a whole plan take of the host."""
    passthrough.review(ctx, host, changes)
    mdev_checks.review(ctx, host, changes)
    capacity.review(ctx, host, changes)


def refuse_faults(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Just before a domain is defined, check what the review could not know."""
    passthrough.refuse_faults(ctx, host, domain)
    capacity.refuse_faults(ctx, host, domain)


def take_over(ctx: Context, host: LibvirtHost, domain: DomainSchema) -> None:
    """Just before a domain starts, stop the VMs that the plan takes its devices and hugepages from."""
    passthrough.take_over(ctx, host, domain)
    capacity.take_over(ctx, host, domain)


def generate_config(domain: DomainSchema) -> None:
    """Leave out of a generated block the tuning that the arguments cannot express. The VM keeps it all the same."""
    while fault := next(tuning_checks.errors(domain), None):
        setattr(domain, next(name for name in tuning.SETTINGS if fault[0].startswith(name)), None)
