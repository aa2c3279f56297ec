"""A domain's firmware, Secure Boot and NVRAM, to and from XML."""

from xml.etree.ElementTree import Element

from madang import sdk
from madang._providers.libvirt.devices.arguments import Nvram
from madang._providers.libvirt.domain_schema import DomainSchema
from madang._providers.libvirt.host import Context, LibvirtHost
from madang._providers.libvirt.xml_elements import attribute, child, element, set_attribute


def plan(ctx: Context, domain: DomainSchema, prior: DomainSchema | None) -> None:
    if prior is None:
        return
    if domain.secure_boot is None:
        domain.secure_boot = prior.secure_boot
    elif domain.secure_boot is sdk.UNKNOWN or domain.secure_boot != bool(prior.secure_boot):
        # The keys are in the NVRAM, which is made once.
        ctx.replace("secure_boot")
    if isinstance(domain.nvram, Nvram) and prior.nvram:
        for name in ("file", "template"):
            if getattr(domain.nvram, name) is None:
                setattr(domain.nvram, name, getattr(prior.nvram, name))


def write_new(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    """Write the firmware of a new domain, which it keeps for life."""
    os, secure = child(root, "os"), "yes" if domain.secure_boot else None
    domain.firmware = domain.firmware or ("efi" if secure else "bios")
    if domain.firmware.startswith("/"):
        os.append(element("loader", domain.firmware, readonly="yes", type="pflash", secure=secure))
    elif domain.firmware != "bios" and not host.is_simulated:
        os.set("firmware", "efi")
        # Left to choose, libvirt may turn Secure Boot on, which refuses the unsigned kernel modules of GPU drivers.
        keys = element("feature", name="enrolled-keys", enabled="yes") if secure else None
        os.append(element("firmware", keys, element("feature", name="secure-boot", enabled=secure or "no")))
    if secure and domain.arch in ("x86_64", "i686"):
        child(root, "features").append(element("smm", state="on"))


def write_nvram(root: Element, domain: DomainSchema) -> None:
    if domain.firmware != "bios" and domain.nvram and (domain.nvram.file or domain.nvram.template):
        node = child(child(root, "os"), "nvram")
        node.text = domain.nvram.file or node.text
        set_attribute(node, "template", domain.nvram.template or node.get("template"))


def read(host: LibvirtHost, root: Element, domain: DomainSchema) -> None:
    if host.is_simulated and domain.firmware:
        return
    loader = root.findtext("os/loader[@type='pflash']")
    is_named = loader is not None and loader == domain.firmware
    domain.firmware = (None if is_named else attribute(root, "os", "firmware")) or loader or "bios"
    marks = ("os/firmware/feature[@name='secure-boot'][@enabled='yes']", "os/loader[@secure='yes']")
    domain.secure_boot = any(root.find(path) is not None for path in marks) or None
    file, template = root.findtext("os/nvram") or None, attribute(root, "os/nvram", "template")
    if domain.is_new_to_state and (file or template):
        domain.nvram = Nvram(file=file, template=template)
    elif domain.nvram and domain.firmware != "bios":
        domain.nvram = Nvram(file=domain.nvram.file and file, template=domain.nvram.template and template)
