"""A described GPU server, for libvirt's test driver. It is a simulator: no device exists."""

import re
from xml.etree.ElementTree import fromstring

import libvirt

_NVIDIA, _A100 = ("0x10de", "NVIDIA Corporation"), ("0x20b5", "GA100 [A100 PCIe 80GB]")
# bus, function, class, vendor, product, IOMMU group, NUMA node
DEVICES = [
    (0x03, 0, "0x030000", ("0x1a03", "ASPEED Technology, Inc."), ("0x2000", "ASPEED Graphics Family"), 5, 0),
    (0x26, 0, "0x060400", ("0x8086", "Intel Corporation"), ("0x2030", "PCI Express Root Port"), 20, 0),
    (0x27, 0, "0x030000", _NVIDIA, ("0x2230", "GA102GL [RTX A6000]"), 20, 0),
    (0x27, 1, "0x040300", _NVIDIA, ("0x1aef", "GA102 Audio"), 20, 0),
    (0x41, 0, "0x030200", _NVIDIA, _A100, 30, 0),
    (0xA1, 0, "0x030200", _NVIDIA, _A100, 40, 1),
    (0xC1, 0, "0x030200", _NVIDIA, _A100, 50, 1),
    (0xC2, 0, "0x030200", _NVIDIA, _A100, 50, 1),
]
MDEV_TYPES = {"nvidia-699": "GRID A100D-1-10C", "nvidia-700": "GRID A100D-2-20C"}
_PAGES, _CAPABILITIES = {4: 11 << 18, 2048: 512, 1 << 20: 4}, libvirt.virConnect.getCapabilities


def _address(bus, function=0):
    return f"<address domain='0x0000' bus='{bus:#x}' slot='0x00' function='{function:#x}'/>"


def device_xml(bus, function, class_code, vendor, product, group, numa, iommu=True, more=""):
    members = "".join(_address(*item[:2]) for item in DEVICES if item[5] == group) or _address(bus, function)
    return f"""<device><name>pci_0000_{bus:02x}_00_{function}</name><capability type='pci'>
      <class>{class_code}</class><domain>0</domain><bus>{bus}</bus><slot>0</slot><function>{function}</function>
      <product id='{product[0]}'>{product[1]}</product><vendor id='{vendor[0]}'>{vendor[1]}</vendor>{more}
      {f"<iommuGroup number='{group}'>{members}</iommuGroup>" if iommu else ""}<numa node='{numa}'/>
    </capability></device>"""


def _virtual_function(function, group):
    """One of the card at 0000:41:00.0. As on NVIDIA's SR-IOV cards, it and not the card offers the vGPU types."""
    types = "".join(
        f"<type id='{id}'><name>{name}</name><deviceAPI>vfio-pci</deviceAPI>"
        "<availableInstances>1</availableInstances></type>"
        for id, name in MDEV_TYPES.items()
    )
    more = f"<capability type='phys_function'>{_address(0x41)}</capability>"
    more += f"<capability type='mdev_types'>{types}</capability>"
    return device_xml(0x41, function, "0x030200", _NVIDIA, _A100, group, 0, more=more)


def describe(path, iommu=True, sriov=False, mdev=None, **owners):
    """Returns its URI. Each of `owners` is a running domain, with the bus of its GPU."""
    domains = "".join(
        f"""<domain type='test'><name>{name}</name><memory>65536</memory><os><type>hvm</type></os><devices>
        <hostdev mode='subsystem' type='pci' managed='yes'><source>{_address(bus)}</source></hostdev>
        </devices></domain>"""
        for name, bus in owners.items()
    )
    functions = "".join(_virtual_function(function, 60 + function) for function in (4, 5) if sriov)
    if mdev:
        capability = f"<capability type='mdev'><type id='nvidia-699'/><uuid>{mdev}</uuid></capability>"
        functions += f"<device><name>mdev</name><parent>pci_0000_41_00_0</parent>{capability}</device>"
    devices = "".join(device_xml(*item, iommu) for item in DEVICES)
    path.write_text(f"<node><memory>{32 << 20}</memory>{devices}{functions}{domains}</node>")
    return f"test://{path}"


def give_topology(monkeypatch, nodes=2, bits=46):
    """Replace the NUMA nodes in every host's capabilities, which the test driver takes from no file.

    Each has 8 CPUs and 16 GiB, of which 4 are in 1G pages and 1 is in 2M pages.
    """
    pages = "".join(f"<pages unit='KiB' size='{size}'>{count}</pages>" for size, count in _PAGES.items())
    cells = "".join(
        f"<cell id='{node}'><memory unit='KiB'>{16 << 20}</memory>{pages}<cpus num='8'>"
        + "".join(f"<cpu id='{8 * node + cpu}'/>" for cpu in range(8))
        + "</cpus></cell>"
        for node in range(nodes)
    )

    def capabilities(api):
        text = re.sub(r"(?s)<topology>.*</topology>|<maxphysaddr [^>]*>", "", _CAPABILITIES(api))
        text = text.replace("</cpu>", f"<maxphysaddr mode='emulate' bits='{bits}'/></cpu>", 1)
        return text.replace("</host>", f"<topology><cells num='{nodes}'>{cells}</cells></topology></host>")

    monkeypatch.setattr(libvirt.virConnect, "getCapabilities", capabilities)


def buses(domain, flags=0):
    addresses = fromstring(domain.XMLDesc(flags)).iterfind("devices/hostdev[@type='pci']/source/address")
    return [int(node.get("bus"), 16) for node in addresses]


def lasting(monkeypatch, uri):
    """Open a described host so that it lasts from one command to the next."""
    api = libvirt.open(uri)
    monkeypatch.setattr(libvirt, "open", lambda _: api)
    monkeypatch.setattr(api, "close", lambda: 0)
    return api
