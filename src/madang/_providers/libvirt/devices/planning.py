"""Planning a domain's devices, and which of their changes need a restart."""

from dataclasses import replace
from typing import Final

import libvirt

from madang import sdk
from madang._providers.libvirt.blanks import differ, keep_blanks
from madang._providers.libvirt.devices import (
    boot,
    consoles,
    custom_xml,
    disk_settings,
    disks,
    displays,
    filesystems,
    firmware,
    interface_plan,
    tpm,
    unmanaged,
)
from madang._providers.libvirt.devices.arguments import DomainConsole, DomainDisk, Nvram
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.domain_xml import DEVICE_ARGUMENTS
from madang._providers.libvirt.host import Context, connected, find, xml_of

_READ_AT_START: Final = ("type", "emulator", "cloudinit", "nvram", "graphics", "video", "filesystem", "tpm", "xml")


def plan(ctx: Context, domain: DomainSchema, prior: DomainSchema | None) -> None:
    config = ctx.config
    # OpenTofu and Terraform take no block that the configuration lacks.
    if ctx.address is not None:
        _fill_blocks(domain, prior)
    firmware.plan(ctx, domain, prior)
    filesystems.plan(domain, config)
    disk_settings.plan(domain, prior, config, lambda: disks.attached(ctx, prior))
    interface_plan.plan(ctx, domain, prior)
    if prior is None:
        domain.origin, domain.unmanaged_devices = None, []
    else:
        if prior.origin == "dmacvicar" and config.autostart is None:
            domain.autostart = prior.autostart
        for planner in (boot.plan, displays.plan):
            planner(domain, prior, config)
        consoles.plan(domain, prior)
        tpm.plan(domain, prior)
        keep_blanks(domain, prior, DEVICE_ARGUMENTS)
    if ctx.configured and sdk.known(domain.extra_xml) and domain.extra_xml and ctx.changed("extra_xml"):
        with connected(ctx) as host:
            custom_xml.check_schema(host, domain.extra_xml)


def _fill_blocks(domain: DomainSchema, prior: DomainSchema | None) -> None:
    if sdk.known(domain.console) and not domain.console:
        domain.console = prior.console if prior else [DomainConsole()]
    for name in ("video", "nvram", *(["cpu"] if prior.origin == "dmacvicar" else [])) if prior else ():
        if getattr(domain, name) is None:
            setattr(domain, name, getattr(prior, name))


def restart_causes(ctx: Context, domain: DomainSchema, prior: DomainSchema) -> list[str]:
    """The changed arguments that a running VM takes only at its next start."""
    names = [
        *_READ_AT_START,
        *boot.WRITTEN,
        *([] if "qemu_agent" in (prior.unmanaged_devices or ()) else ["qemu_agent"]),
    ]
    causes = [name for name in names if differ(getattr(domain, name), getattr(prior, name))]
    if ctx.address is None:
        causes = [name for name in causes if name not in ("video", "nvram") or getattr(domain, name) is not None]
    if not sdk.known(domain.os, domain.boot_device) or domain.boot_order != prior.boot_order:
        causes.append("boot_device")
    if not sdk.known(domain.disk) or differ(list(map(_drive, domain.disk)), list(map(_drive, prior.disk))):
        causes.append("disk")
    if consoles.is_changed(domain, prior):
        causes.append("console")
    if interface_plan.is_rewired(ctx, domain, prior):
        causes.append("network_interface")
    if ctx.changed("extra_xml") and custom_xml.is_changed(domain, prior):
        causes.append("extra_xml")
    return causes


def _drive(disk: DomainDisk) -> DomainDisk:
    """The disk without what only spells the same drive another way."""
    defaults = {name: None for name in disk_settings.MODES if getattr(disk, name) == "default"}
    return replace(disk, volume_id=None, block_device=None, url=None, file=disk.source, **defaults)  # type: ignore[arg-type]


def warn_of_losses(ctx: Context, prior: DomainSchema) -> None:
    """Name the devices that the VM loses when the apply stops it."""
    if not ctx.configured:
        return
    with connected(ctx) as host:
        if not (handle := find((host.source_of(prior.host) or host).api.lookupByUUIDString, prior.id)):
            return
        lost = unmanaged.only_while_running(xml_of(handle), xml_of(handle, libvirt.VIR_DOMAIN_XML_INACTIVE))
    if lost:
        detail = (
            f'"{prior.name}" runs with {", ".join(lost)}, which its definition does not have. To keep a device that '
            "was attached by hand, attach it with --config too, and give it a block if there is one for its kind."
        )
        ctx.warn("Stopping the VM removes devices", detail)


def generate_config(domain: DomainSchema) -> None:
    """Leave out of a generated block what libvirt chose, and what repeats another argument."""
    domain.emulator = None
    for item in domain.network_interface:
        if not item.static:
            vars(item)["addresses"] = None
    for console in domain.console:
        console.target_port = None
    if domain.nvram:
        file = None if (domain.nvram.file or "").endswith(f"/nvram/{domain.name}_VARS.fd") else domain.nvram.file
        template = domain.nvram.template if domain.firmware.startswith("/") else None
        domain.nvram = Nvram(file=file, template=template) if file or template else None
