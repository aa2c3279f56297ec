"""Validating and planning a domain's CPUs, memory and host devices."""

from collections.abc import Iterator, Sequence
from typing import Final
from xml.etree.ElementTree import Element

import libvirt

from madang import sdk
from madang._providers.libvirt.compute import cpu_memory, passthrough
from madang._providers.libvirt.compute.arguments import PciAddress
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost, connected, find, xml_of
from madang._providers.libvirt.xml_elements import known_items

_PCI_LIMITS: Final = PciAddress(0xFFFFFFFF, 0xFF, 0x1F, 7)


def argument_errors(domain: DomainSchema) -> Iterator[tuple[str, str]]:
    """Each thing that is wrong whatever the host, as the attribute and a sentence."""
    if sdk.known(cpu := domain.cpu) and cpu and cpu.model and cpu.mode != "custom":
        yield "cpu", 'A model goes only with mode = "custom".'
    yield from _hostdev_errors(domain)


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
    if prior and not ctx.changed("arch", "machine", "firmware"):
        _check_layout(ctx, domain)
    if ctx.configured and sdk.known(domain.memory) and (not prior or ctx.changed("memory")):
        _check_memory(ctx, domain)
    if ctx.address is None and domain.pci_addresses:
        # An exported plugin gets no review, and cannot see what the plan does to other domains.
        with connected(ctx) as host:
            passthrough.review_alone(ctx, host, domain)


def _check_memory(ctx: Context, domain: DomainSchema) -> None:
    """Warn of more memory than the host has, as when it is given in KiB for the community provider's 0.9."""
    with connected(ctx) as host:
        present = host.api.getInfo()[1]
    if domain.memory > present:
        ctx.warn("More memory than the host has", f"memory is in MiB, and the host has {present}.", at="memory")


def _check_layout(ctx: Context, domain: DomainSchema) -> None:
    """Tries the new sizes on a copy of the definition, so that the plan fails and not the apply."""
    sizes = {
        name: value for name in ("memory", "vcpu") if ctx.changed(name) and sdk.known(value := getattr(domain, name))
    }
    if sizes and ctx.configured:
        with connected(ctx) as host:
            handle = find(host.api.lookupByUUIDString, domain.id)
            root = xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE) if handle else Element("domain")
        for name, value in sizes.items():
            (cpu_memory.set_memory if name == "memory" else cpu_memory.set_vcpus)(root, value)


def review(ctx: Context, host: LibvirtHost, changes: Sequence[sdk.Change]) -> None:
    """Check what the domains of a whole plan take of the host."""
    passthrough.review(ctx, host, changes)


def generate_config(domain: DomainSchema) -> None:
    """Leave out of a generated block what only repeats the host's choice or another argument."""
