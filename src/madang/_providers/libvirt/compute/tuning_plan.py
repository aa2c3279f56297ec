"""Planning a domain's tuning.

A setting that the configuration gives is written, and goes into managed_settings. One that it leaves out is removed if
it is in managed_settings, and otherwise was made by hand and stays.
"""

from typing import Final

import libvirt

from madang import sdk
from madang._providers.libvirt.compute import definition, placement, tuning, tuning_checks, tuning_xml
from madang._providers.libvirt.compute.tuning_checks import PLACED
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, connected, find, xml_of

# Tuning that has to follow memory and vcpu.
_FOLLOWING: Final = {"cpu_topology": ("vcpu",), "vcpu_pins": ("vcpu",), "numa_cell": ("vcpu", "memory")}


def plan(ctx: Context, domain: DomainSchema, prior: DomainSchema | None) -> None:
    config, placed = ctx.config, PLACED if domain.numa_placement is not None else ()
    wanted = [name for name in tuning.SETTINGS if getattr(config, name) is not None or name in placed]
    dropped = [name for name in tuning.SETTINGS if name not in wanted and (prior is None or prior.manages(name))]
    vars(domain).update(dict.fromkeys(dropped))
    if prior:
        _follow_sizes(ctx, domain, prior, ignoring=[*wanted, *dropped])
    if domain.numa_placement is sdk.UNKNOWN:
        vars(domain).update({name: sdk.UNKNOWN for name in PLACED if getattr(config, name) is None})
    elif placed:
        placement.plan(ctx, domain)
    domain.managed_settings = _managed(ctx, domain, prior, wanted)
    if prior and ctx.changed("memory", "hugepages", "numa_cell"):
        for at, detail in tuning_checks.page_misfits(domain):
            ctx.error("Change does not fit the VM's layout", detail, at=at)


def _managed(ctx: Context, domain: DomainSchema, prior: DomainSchema | None, wanted: list[str]) -> list[str] | None:
    # An unknown argument may yet turn out to be null.
    if any(getattr(ctx.config, name) is sdk.UNKNOWN for name in (*wanted, "numa_placement")):
        return sdk.UNKNOWN  # type: ignore[no-any-return]
    kept, inputs = (
        [name for name in wanted if prior is None or prior.manages(name)],
        (*definition.WRITTEN, "numa_placement"),
    )
    if kept == wanted:
        return wanted or None
    if not sdk.known(*(getattr(domain, name) for name in inputs)):
        return sdk.UNKNOWN  # type: ignore[no-any-return]
    # To name what the VM already has, as after an import, is no change. The next change takes it over.
    return wanted if ctx.changed(*inputs) else kept or None


def _follow_sizes(ctx: Context, domain: DomainSchema, prior: DomainSchema, ignoring: list[str]) -> None:
    """Try the new sizes on a copy of the definition, so that the plan shows the result, or fails and not the apply."""
    sizes = [name for name in ("memory", "vcpu") if ctx.changed(name)]
    following = [
        name
        for name, causes in _FOLLOWING.items()
        if name not in ignoring and getattr(prior, name) and not set(causes).isdisjoint(sizes)
    ]
    vars(domain).update(dict.fromkeys(following, sdk.UNKNOWN))
    if not ctx.configured or not (known := [name for name in sizes if sdk.known(getattr(domain, name))]):
        return
    with connected(ctx) as host:
        # A VM that is moving is on its old host, unless an earlier apply got it as far as the new one.
        places = (host.source_of(prior.host) or host, host)
        if (handle := next(filter(None, (find(it.api.lookupByUUIDString, prior.id) for it in places)), None)) is None:
            return
        root = xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE)
    definition.resize(root, domain, known, ignoring)
    if known == sizes:
        found = tuning_xml.tuning_in(root)
        vars(domain).update({name: getattr(found, name) for name in following})
    if "vcpu_pins" in following and "vcpu" in known and domain.vcpu > prior.vcpu:
        detail = (
            f"The VM's vCPUs were pinned by hand, and those from {prior.vcpu} on will not be. Set vcpu_pins to pin all."
        )
        ctx.warn("New vCPUs are not pinned", detail, at="vcpu")
