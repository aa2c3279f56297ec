"""numa_placement, and the plan's checks of CPUs and hugepages, on a described host in libvirt's test driver."""

import libvirt
import pytest

from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.projects import definition, domain, edit, hostdevs, lacking

NEAR, HUGE, STOPPED = 'numa_placement = "gpus"', 'hugepages = "1G"', "running = false"


@pytest.fixture
def host(project, tmp_path, monkeypatch):
    api = gpu_host.lasting(monkeypatch, uri := gpu_host.describe(tmp_path / "host.xml"))
    gpu_host.give_topology(monkeypatch)
    project.on(uri)
    return api


def late(value):
    return f'resource "terraform_data" "late" {{ input = {value} }}\n'


def pinned(name, cpu, *lines):
    return domain(name, f"vcpu_pins = [{cpu}]", *lines)


def huge(name, gibibytes, *lines):
    return domain(name, HUGE, f"memory = {gibibytes << 10}", *lines)


def reports(project, text, *expected, errors=1):
    said = project.write(text).said("plan", status=min(errors, 1))
    assert [part for part in expected if part not in said] == [] and said.count("Error:") == errors, said


def test_vms_follow_their_gpus_and_stay_put(host, project):
    def places(name):
        return tuple(project.attributes(f"libvirt_domain.{name}")[key] for key in ("cpuset", "memory_nodes"))

    unknown = domain("b", NEAR, hostdevs(1).replace("1", "terraform_data.late.output"))
    project.write(late(0xA1) + unknown + domain("a", NEAR, hostdevs(0x41)) + domain("c", NEAR)).apply()
    assert [places(name) for name in "abc"] == [("0-7", "0"), ("8-15", "1"), (None, None)]
    project.write(domain("d", NEAR, hostdevs(0xC1, 0xC2)), "d.tf")
    assert project.changes() == {"libvirt_domain.d": "create"}
    project.write("", "d.tf")

    edit(host.lookupByName("a"), {"cpuset='0-7'": "cpuset='9'"})
    assert project.changes() == {"libvirt_domain.a": "update"}

    both = [hostdevs(0x41, 0xA1), "vcpu = 6", "memory = 3072", HUGE, "cpu_topology = { threads = 2 }"]
    project.write(domain("a", NEAR, *both)).apply()
    project.assert_settled()
    cells = ["cpu/numa/cell[@cpus='0-3'][@memory='2097152']", "cpu/numa/cell[@cpus='4-5'][@memory='1048576']"]
    bound = ["numatune/memnode[@cellid='1'][@nodeset='1']", "cputune/vcpupin[@vcpu='4'][@cpuset='8-15']"]
    assert (
        lacking(definition(host.lookupByName("a")), *cells, *bound, "cputune/vcpupin[@vcpu='3'][@cpuset='0-7']") == []
    )

    project.write(domain("a", *both)).apply()
    gone = ["cpu/numa", "numatune", "cputune", "vcpu[@cpuset]"]
    assert lacking(definition(host.lookupByName("a")), *gone, "memoryBacking/hugepages") == gone


def test_a_host_that_tells_no_node_leaves_the_vm_unplaced(project, tmp_path, monkeypatch):
    uri = gpu_host.describe(path := tmp_path / "host.xml")
    reports(project.on(uri), domain("a", NEAR, hostdevs(0xA1)), "VM not placed", "on node 1", errors=0)
    path.write_text(path.read_text().replace("node='1'", "node='-1'"))
    gpu_host.give_topology(monkeypatch)
    reports(project, domain("a", NEAR, hostdevs(0xA1)), "does not say which node 0000:a1:00.0", errors=0)
    gpu_host.give_topology(monkeypatch, nodes=1)
    assert "Warning" not in (said := project.said("plan")) and "memory_nodes =" not in said


def test_the_plan_reports_what_the_host_lacks_and_what_two_vms_claim(host, project):
    reports(project, pinned("a", 16), "no CPU 16 online", "0-7 on node 0, 8-15 on node 1")
    reports(project, domain("a", "memory_nodes = 2"), "no NUMA node 2")
    reports(project, pinned("a", 3) + pinned("b", 3), "CPU 3 is also pinned by libvirt_domain.a")
    reports(project, pinned("a", 3) + pinned("b", 3, STOPPED), "once they run at the same time", errors=0)
    reports(project, pinned("a", 3) + domain("b", 'cpuset = "0-7"'), "Pinned CPU is shared", errors=0)
    reports(project, huge("a", 5, "memory_nodes = 1"), "Node 1 of the host has 4 hugepages of 1G. This VM takes 5")
    reports(
        project, huge("a", 5) + huge("b", 4), "has 8 hugepages of 1G. This VM takes 4, and libvirt_domain.a takes 5"
    )
    vms = [domain(name, NEAR, hostdevs(*card), "memory = 6144") for name, card in (("a", [0xA1]), ("b", [0xC1, 0xC2]))]
    reports(project, "".join(vms), "Node 1 of the host has 11264 MiB outside hugepages")


def test_other_vms_of_the_host_count_and_tuning_by_hand_fails_no_plan(host, project):
    tuning = """<cputune><vcpupin vcpu='0' cpuset='3'/></cputune><numatune><memory nodeset='0'/></numatune>
      <memoryBacking><hugepages><page size='1' unit='G'/></hugepages></memoryBacking><os>"""
    project.write(domain("mine", "memory = 2048")).apply()
    edit(host.lookupByName("mine"), {"<os>": tuning})
    host.createXML(
        f"<domain type='test'><name>old</name><memory unit='G'>3</memory>{tuning}<type>hvm</type></os></domain>"
    )
    assert "Warning" not in (said := project.said("plan")) and "No changes." in said
    reports(project, domain("mine", "memory = 3072"), "Not enough hugepages", errors=0)
    reports(project, pinned("a", 3), 'also pinned by the domain "old"')
    reports(project, huge("a", 2, "memory_nodes = 0"), 'the domain "old" takes 3')


def test_pins_and_pages_change_hands_in_one_apply_and_late_values_are_checked(host, project, monkeypatch):
    start = libvirt.virDomain.create

    def create(self):
        assert sum(it.maxMemory() for it in host.listAllDomains() if it.isActive()) + self.maxMemory() <= 8 << 20
        return start(self)

    monkeypatch.setattr(libvirt.virDomain, "create", create)
    project.write(huge("a", 2, "vcpu_pins = [1]") + huge("b", 6, "vcpu_pins = [2]")).apply()
    swapped = huge("a", 6, "vcpu_pins = [2]") + huge("b", 2, "vcpu_pins = [1]", "depends_on = [libvirt_domain.a]")
    reports(project, swapped.replace("depends_on", "restart_on_change = false\ndepends_on"), '"b" takes 6', errors=2)
    project.write(swapped).apply()
    project.assert_settled()
    text = late(5) + pinned("a", "terraform_data.late.output") + pinned("b", "terraform_data.late.output")
    assert project.write(text).apply_error().count("CPU pinned by two VMs") == 1
