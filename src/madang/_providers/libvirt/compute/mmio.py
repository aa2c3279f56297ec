"""The 64-bit MMIO window, into which the guest's firmware maps the memory of a large card.

SeaBIOS makes the window as large as the cards need, and OVMF makes it an eighth of the guest's address space. Both
depend on a virtual CPU with enough address bits. docs/libvirt-gpus.md has the sizes.
"""

from typing import Final
from xml.etree.ElementTree import Element, fromstring

from madang._providers.libvirt.host import LibvirtHost
from madang._providers.libvirt.xml_elements import attribute, child, element

_QEMU: Final = "{http://libvirt.org/schemas/domain/qemu/1.0}"
_OVMF_WINDOW: Final = "opt/ovmf/X-PciMmio64Mb"
# With more bits than this, an eighth of the address space holds the 128 GiB that an 80 GB card takes.
_NARROW_BITS: Final = 40


def widen(host: LibvirtHost, root: Element) -> None:
    """Make room for large cards. What was set by hand stays."""
    if attribute(root, "os/type", "arch") != "x86_64":
        return
    cpu = child(root, "cpu")
    if cpu.find("maxphysaddr") is None:
        cpu.append(element("maxphysaddr", mode="passthrough"))
    if attribute(root, "os", "firmware") != "efi" and root.find("os/loader[@type='pflash']") is None:
        return
    # OVMF uses 40 bits at most on a CPU without 1 GiB pages, such as QEMU's default.
    if cpu.get("mode", "custom") == "custom" and cpu.find("feature[@name='pdpe1gb']") is None:
        child(cpu, "model").text = cpu.findtext("model") or "qemu64"
        cpu.append(element("feature", policy="optional", name="pdpe1gb"))
    if attribute(cpu, "maxphysaddr", "mode") == "passthrough" and cpu.find("maxphysaddr[@limit]") is None:
        bits = attribute(fromstring(host.api.getCapabilities()), "host/cpu/maxphysaddr", "bits")
        if bits and int(bits) <= _NARROW_BITS:
            _ask_ovmf_for_half(root, int(bits))


def _ask_ovmf_for_half(root: Element, bits: int) -> None:
    """Ask for the upper half of the address space, if the VM's memory leaves it free.

    libvirt reserves OVMF's names in <sysinfo>, so this has to be an argument of QEMU's.
    """
    mebibytes, below_4g = 1 << (bits - 21), 4096
    memory = max(int(root.findtext(name, "0")) >> 10 for name in ("memory", "maxMemory"))
    if memory + below_4g > mebibytes or any(_OVMF_WINDOW in node.get("value", "") for node in root.iter(f"{_QEMU}arg")):
        return
    words = ("-fw_cfg", f"name={_OVMF_WINDOW},string={mebibytes}")
    child(root, f"{_QEMU}commandline").extend([element(f"{_QEMU}arg", value=word) for word in words])
