"""The GPU list, the plan's checks and the hand-over between VMs, on a described host in libvirt's test driver."""

import threading
from xml.etree.ElementTree import fromstring

import libvirt
import pytest

from madang._providers.libvirt.compute import pci
from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.gpu_host import buses
from tests.providers.hypervisors.libvirt.projects import block, domain, hostdevs, stylesheet

CARD = (0x27, (0x27, 1))
PATIENT = "restart_on_change = false"
_HOSTDEV = "<hostdev mode='subsystem' type='pci'><source><address bus='0x41' slot='0' function='0'/></source></hostdev>"
BY_EXTRA_XML = f'extra_xml = "<domain><devices>{_HOSTDEV}</devices></domain>"'
_TEMPLATE = f"<xsl:template match='devices'><xsl:copy><xsl:apply-templates/>{_HOSTDEV}</xsl:copy></xsl:template>"
BY_XSLT = block("xml", xslt=stylesheet(_TEMPLATE))


@pytest.fixture
def described(project, tmp_path):
    return lambda **options: project.on(gpu_host.describe(tmp_path / "host.xml", **options))


@pytest.fixture
def host(project, tmp_path, monkeypatch):
    """A described host that lasts from one command to the next and, like a real one, starts no VM on a busy GPU."""
    api = gpu_host.lasting(monkeypatch, uri := gpu_host.describe(tmp_path / "host.xml"))
    start, lock = libvirt.virDomain.create, threading.Lock()

    def create(self):
        with lock:
            busy = {bus for other in api.listAllDomains() if other.isActive() for bus in buses(other)}
            assert not busy & set(buses(self)), "the device is in use"
            return start(self)

    monkeypatch.setattr(libvirt.virDomain, "create", create)
    project.on(uri)
    return api


def running_with(host):
    return {item.name(): buses(item) for item in host.listAllDomains() if item.isActive()}


def test_the_data_source_lists_the_gpus(described):
    project = described(legacy=0xA1).write('data "libvirt_gpus" "all" {}')
    project.apply()
    gpus = project.attributes("data.libvirt_gpus.all")["gpus"]
    assert [(gpu["address"], gpu["model"], gpu["iommu_group"], gpu["numa_node"], gpu["owner"]) for gpu in gpus[:4]] == [
        ("0000:03:00.0", "ASPEED Graphics Family", 5, 0, None),
        ("0000:27:00.0", "GA102GL [RTX A6000]", 20, 0, None),
        ("0000:41:00.0", "GA100 [A100 PCIe 80GB]", 30, 0, None),
        ("0000:a1:00.0", "GA100 [A100 PCIe 80GB]", 40, 1, "legacy"),
    ]
    card = {"domain": 0, "bus": 39, "slot": 0, "function": 0}
    assert (len(gpus), gpus[1]["addr"], gpus[1]["vendor_id"]) == (6, card, "0x10de")
    assert [item["subsys_pci"]["addr"] for item in gpus[1]["hostdevs"]] == [card, card | {"function": 1}]


def test_the_driver_is_read_from_a_devices_description():
    """The test driver drops that element."""
    text = gpu_host.device_xml(*gpu_host.DEVICES[2]).replace("</name>", "</name><driver><name>vfio-pci</name></driver>")
    assert pci.device_of(fromstring(text)).driver == "vfio-pci"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({}, domain("a", hostdevs(27)), ["PCI device not found", "0000:1b:00.0", "libvirt_gpus", "A6000]): bus = 39"]),
        (
            {},
            domain("a", hostdevs(0x41)) + domain("b", hostdevs(0x41), "running = false"),
            ["GPU given to two VMs", "0000:41:00.0", "libvirt_domain.a", "libvirt_domain.b", "Remove it from"],
        ),
        ({"legacy": 0x41}, domain("a", hostdevs(0x41)), ["GPU given to two VMs", '"legacy"', "Take the device"]),
        (
            {},
            domain("a", hostdevs(0xC1)) + domain("b", hostdevs(0xC2)),
            ["IOMMU group split between VMs", "group 50", "0000:c1:00.0", "Give the whole group to one VM"],
        ),
        ({"legacy": 0xC2}, domain("a", hostdevs(0xC1)), ["IOMMU group split between VMs", '"legacy"']),
        (
            {},
            domain("a", hostdevs(0x27)),
            ["IOMMU group incomplete", "0000:27:00.1", "addr = { domain = 0, bus = 39, slot = 0, function = 1 }"],
        ),
        ({}, domain("a", BY_XSLT) + domain("b", BY_EXTRA_XML), ["GPU given to two VMs", "libvirt_domain.a"]),
        ({"legacy": 0x41}, domain("a", BY_XSLT), ["GPU given to two VMs", '"legacy"']),
        ({"legacy": 0xC2}, domain("a", BY_XSLT.replace("0x41", "0xc1")), ["IOMMU group split between VMs"]),
        ({"iommu": False}, domain("a", hostdevs(*CARD)), ["IOMMU is off", "VT-d", "intel_iommu=on"]),
        ({}, domain("a", hostdevs(0x26, *CARD)), ["PCI bridge given to a VM"]),
        ({}, domain("a", hostdevs(0x41, 0x41)), ["listed twice"]),
        ({}, domain("a", hostdevs((0x41, 8))), ["A PCI function is from 0 to 7"]),
        ({}, domain("a", hostdevs(0x41).replace('"addr"', '"address"')), ["addr"]),
        ({}, domain("a", hostdevs(0x41).replace('"function"', '"func"')), ["addr.func is not expected"]),
        ({}, domain("a", hostdevs(0x41).replace('{"subsys', '{"manged": false, "subsys')), ["manged", "managed"]),
    ],
)
def test_the_plan_reports_one_fault_with_its_remedy(described, options, text, expected):
    said = described(**options).write(text).plan_error()
    assert [part for part in expected if part not in said] == [] and said.count("Error:") == 1, said


def test_whole_groups_pass_without_their_bridges(host, project):
    project.write(domain("a", hostdevs(*CARD, 0x41)) + domain("b", hostdevs(0xC2, 0xC1))).apply()
    assert running_with(host) == {"a": [0x27, 0x27, 0x41], "b": [0xC2, 0xC1]}
    project.assert_settled()
    assert "GPU given to two VMs" in project.write(domain("c", hostdevs(0x41)), "c.tf").plan_error(
        "-target=libvirt_domain.c"
    )


@pytest.mark.parametrize("parallelism", [1, 10])
def test_gpus_move_in_one_apply(host, project, parallelism):
    steps = [
        {"a": [], "b": [0x41]},
        {"a": [0x41], "b": []},
        {"a": [0xA1], "b": [0x41]},
        {"a": [0x41], "b": [0xA1]},  # a swap
        {"a": [0x41], "_new": [0xA1]},  # from one that is deleted
        {"_new": [], "_0": [0xA1, 0x41]},
    ]
    for step in steps:
        project.write("".join(domain(name, hostdevs(*gpus)) for name, gpus in step.items()))
        project.run("plan", "-out=saved")
        project.run("apply", f"-parallelism={parallelism}", "saved")
        assert running_with(host) == step
    project.assert_settled()


def test_a_gpu_moves_to_a_vm_that_the_giver_depends_on(host, project):
    after = "depends_on = [libvirt_domain.a]"
    project.write(domain("a") + domain("b", hostdevs(0x41), after)).apply()
    project.write(domain("a", hostdevs(0x41)) + domain("b", after)).apply()
    assert running_with(host) == {"a": [0x41], "b": []}


def test_a_gpu_from_a_stylesheet_is_held_and_handed_over_like_any_other(host, project):
    project.write(domain("a", BY_XSLT)).apply()
    assert "GPU given to two VMs" in project.write(domain("a", BY_XSLT) + domain("b", hostdevs(0x41))).plan_error()
    project.write(domain("a", hostdevs(0xA1)) + domain("b", BY_XSLT)).apply()
    assert running_with(host) == {"a": [0xA1], "b": [0x41]}


def test_a_vm_that_may_not_restart_keeps_its_gpu(host, project):
    project.write(domain("a") + domain("b", hostdevs(0x41), PATIENT)).apply()
    said = project.write(domain("a", hostdevs(0x41)) + domain("b", PATIENT)).plan_error()
    assert "GPU given to two VMs" in said and "restart_on_change = true" in said
    project.write(domain("a", hostdevs(0x41)) + domain("b", PATIENT, "running = false")).apply()
    assert running_with(host) == {"a": [0x41]}


def test_a_vm_whose_gpu_is_gone_can_still_be_destroyed(host, project, monkeypatch):
    project.write(domain("a", hostdevs(0x41))).apply()
    monkeypatch.setattr(host, "listAllDevices", lambda _: [])
    assert "PCI device not found" in project.plan_error()
    project.apply("-destroy")
    assert host.listAllDomains() == []


def test_addresses_that_only_the_apply_tells_are_checked_then(host, project):
    def late(a, b):
        text = f'resource "terraform_data" "bus" {{ input = [{a}, {b}] }}\n'
        for index, name in enumerate("ab"):
            text += domain(name, hostdevs(1).replace("1", f"terraform_data.bus.output[{index}]"))
        return project.write(text)

    assert "GPU given to two VMs" in late(0x41, 0x41).apply_error()
    assert list(running_with(host).values()) == [[0x41]] and len(host.listAllDomains()) == 1
    project.apply("-destroy")
    late(0x41, 0xA1).apply()
    late(0xA1, 0x41).apply()
    assert running_with(host) == {"a": [0xA1], "b": [0x41]}
