"""Topology, pinning, NUMA cells, hugepages and the MMIO window, on the real libvirtd.

Where the machine lacks the hardware, the host is described and the result is the command line for QEMU.
"""

import os
from pathlib import Path

import libvirt
import pytest

from madang._providers.libvirt.compute import tuning_checks
from madang._providers.libvirt.compute.arguments import ComputeArguments, CpuTopology, NumaCell
from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.projects import definition, edit, hostdevs, lacking, real_domain

CPU = min(os.sched_getaffinity(0))
UUID = "11111111-2222-3333-4444-555555555555"
BY_HAND = {
    "<vcpu placement='static'>4</vcpu>": """<vcpu cpuset='0-7'>4</vcpu>
      <cputune><shares>512</shares><vcpupin vcpu='0' cpuset='2'/><vcpupin vcpu='3' cpuset='3'/>
        <emulatorpin cpuset='0'/></cputune>
      <numatune><memory nodeset='0'/><memnode cellid='1' mode='strict' nodeset='0'/></numatune>
      <memoryBacking><hugepages><page size='2' unit='M'/></hugepages><nosharepages/></memoryBacking>""",
    r"<cpu .*?</cpu>": """<cpu><topology sockets='2' cores='1' threads='2'/><numa>
      <cell id='0' cpus='0-1' memory='131072'/><cell id='1' cpus='2-3' memory='393216'/></numa></cpu>""",
}


@pytest.fixture
def change(real, daemon, monkeypatch, tmp_path):
    """Applies a stopped VM on a host with the described CPUs, pages and GPUs, and returns its definition."""
    described = libvirt.open(gpu_host.describe(tmp_path / "host.xml", mdev=UUID))
    devices = described.listAllDevices()
    monkeypatch.setattr(libvirt.virConnect, "listAllDevices", lambda *_: devices)
    gpu_host.give_topology(monkeypatch)

    def apply(*lines, beside=""):
        real.write(beside + real_domain("vm", "running = false", *lines)).apply()
        real.assert_settled()
        return definition(daemon.api.lookupByName("vm"))

    return apply


def command_line(daemon):
    return daemon.api.domainXMLToNative("qemu-argv", daemon.api.lookupByName("vm").XMLDesc())


def cells(*items):
    return [NumaCell(cpus=cpus, memory=memory) for cpus, memory in items]


@pytest.mark.parametrize(
    ("arguments", "at", "cause"),
    [
        ({"cpuset": "0-3;5"}, "cpuset", '"0-3;5" is neither a number nor a range'),
        ({"emulator_cpuset": "7-4"}, "emulator_cpuset", "runs backwards"),
        ({"memory_nodes": "0-999999999"}, "memory_nodes", "past the last number"),
        ({"vcpu_pins": ["0", "1,^1", "2", "3"]}, "vcpu_pins[1]", "leaves nothing"),
        ({"vcpu_pins": ["0-3"]}, "vcpu_pins", "It has 1, and vcpu is 4"),
        ({"cpu_topology": CpuTopology(sockets=2, cores=4)}, "cpu_topology", "vcpu must be 8. It is 4"),
        ({"cpu_topology": CpuTopology(threads=3)}, "cpu_topology", "a multiple of 3"),
        ({"cpu_topology": CpuTopology(cores=0)}, "cpu_topology.cores", "at least 1"),
        ({"hugepages": "true"}, "hugepages", "the size of one page"),
        ({"hugepages": "1GiB"}, "hugepages", "a multiple of 1024 MiB, not 512"),
        ({"numa_cell": cells(("0-1", 256), ("1-3", 256))}, "numa_cell[1].cpus", "An earlier cell has vCPU 1"),
        ({"numa_cell": cells(("0-1", 256), ("2-4", 256))}, "numa_cell[1].cpus", "no vCPU 4"),
        ({"numa_cell": cells(("0-2", 512))}, "numa_cell", "No cell has vCPU 3"),
        ({"numa_cell": cells(("0-1", 256), ("2-3", 128))}, "numa_cell", "384 MiB together, and memory is 512"),
        ({"numa_cell": cells(("0-3", None), (None, None))}, "numa_cell", "Give cpus in every cell"),
        ({"numa_cell": cells(*[(None, None)] * 5)}, "numa_cell[4]", "gets no vCPU"),
        ({"numa_placement": "gpus", "cpuset": "1"}, "cpuset", "Keep one of the two"),
        ({"mdevs": ["nvidia-699"]}, "mdevs[0]", "is no UUID"),
        ({"mdevs": [UUID, UUID]}, "mdevs[1]", "listed twice"),
    ],
)
def test_validation_names_the_cause(arguments, at, cause):
    ((found, detail),) = tuning_checks.errors(ComputeArguments(vcpu=4, **arguments))
    assert (found, cause in detail) == (at, True), detail


def test_tuning_reaches_qemu_follows_the_sizes_and_goes_with_its_arguments(change, daemon):
    shape = ["cpu_topology {\n sockets = 2\n threads = 2\n}", "numa_cell = [{ memory_nodes = 0 }, {}]"]
    shape += ['hugepages = "1GiB"', 'emulator_cpuset = "0, 1"', 'cpuset = "0-7,^3"', "memory_nodes = 0"]
    root = change("vcpu = 4", "memory = 2048", "vcpu_pins = range(4, 8)", *shape)
    written = [
        "vcpu[@cpuset='0-2,4-7']",
        "cputune/vcpupin[@vcpu='3'][@cpuset='7']",
        "cputune/emulatorpin[@cpuset='0-1']",
    ]
    assert lacking(root, *written, "numatune/memory[@mode='strict'][@nodeset='0']") == []
    root = change("vcpu = 8", "memory = 3072", *shape)
    expected = ["sockets=2,dies=1,cores=2,threads=2", "nodeid=0,cpus=0-3", "nodeid=1,cpus=4-7", '"host-nodes":[0]']
    expected += ['"hugetlbsize":1073741824', '"size":2147483648', '"size":1073741824']
    line = command_line(daemon)
    assert [part for part in expected if part not in line] == [] and root.find("cputune/vcpupin") is None, line
    root = change("vcpu = 3", "memory = 100")
    gone = ["cputune", "numatune", "memoryBacking", "cpu/topology", "cpu/numa", "vcpu[@cpuset]", "metadata/*"]
    assert lacking(root, *gone) == gone


def test_tuning_by_hand_stays_until_the_configuration_names_it(change, real, daemon):
    change("vcpu = 4")
    edit(daemon.api.lookupByName("vm"), BY_HAND)
    real.assert_settled()
    late = 'resource "terraform_data" "late" { input = 8 }\n'
    root = change("vcpu = terraform_data.late.output", "memory = 1030", 'emulator_cpuset = "1"', beside=late)
    kept = ["cputune/vcpupin[@vcpu='3']", "vcpu[@cpuset='0-7']", "numatune/memnode", "memoryBacking/hugepages/page"]
    kept += ["cpu/topology[@cores='2']", "cpu/numa/cell[@cpus='4-7'][@memory='790528']"]
    assert lacking(root, *kept, "cputune/emulatorpin[@cpuset='1']") == []
    said = real.write(real_domain("vm", "running = false", "vcpu = 16", "memory = 1025")).plan_error()
    assert "must be a multiple of 2 MiB" in said and "New vCPUs are not pinned" in said
    root = change("vcpu = 7", "vcpu_pins = []", 'hugepages = ""', "cpu_topology = {}", "numa_cell = []")
    gone = ["cputune/emulatorpin", "cputune/vcpupin", "memoryBacking/hugepages", "cpu/topology", "cpu/numa"]
    assert lacking(root, *gone, "cputune/shares", "memoryBacking/nosharepages", "numatune/memory") == gone


def test_an_imported_vm_keeps_its_tuning_and_its_generated_block_changes_nothing(change, real, daemon):
    change("vcpu = 4", hostdevs(0x41))
    edit(daemon.api.lookupByName("vm"), BY_HAND)
    real.run("state", "rm", "libvirt_domain.vm")
    importing, unchanged = 'import {\n to = libvirt_domain.vm\n id = "vm"\n}\n', "1 to import, 0 to add, 0 to change"
    silent = real_domain("vm", "running = false", "vcpu = 4", hostdevs(0x41)).replace("shutdown_timeout = 0", "")
    assert unchanged in real.write(importing + silent).said("plan")
    assert unchanged in real.write(importing).said("plan", "-generate-config-out=generated.tf")
    text = " ".join(real.read("generated.tf").split())
    named = ['vcpu_pins = ["2", "", "", "3"]', 'hugepages = "2M"', "threads = 2", "memory = 384", "bus = 65"]
    assert [part for part in named if text.count(part) != 1] == [], text
    assert not any(word in text for word in ("dies", "unit", "managed", "cpu {")), text
    real.apply()
    real.assert_settled()

    # No argument says "the kernel's default size".
    real.run("state", "rm", "libvirt_domain.vm")
    (real.folder / "generated.tf").unlink()
    edit(daemon.api.lookupByName("vm"), {"<hugepages>.*</hugepages>": "<hugepages/>"})
    assert unchanged in real.said("plan", "-generate-config-out=generated.tf")
    assert "hugepages" not in real.read("generated.tf")


def test_a_running_vm_is_pinned_and_restarts_only_for_a_real_change(real, daemon):
    def applied(*lines):
        return real.write(real_domain("vm", "memory = 32", "vcpu = 2", *lines)).applied()

    def allowed():
        """The CPUs that the kernel lets each vCPU's thread use."""
        return [[cpu for cpu, is_set in enumerate(mask) if is_set] for mask in vm.vcpus()[1]]

    applied()
    vm, patient, pins = daemon.api.lookupByName("vm"), "restart_on_change = false", f"vcpu_pins = [{CPU}, {CPU}]"
    vm.pinEmulator(tuple(cpu == CPU for cpu in range(CPU + 1)), libvirt.VIR_DOMAIN_AFFECT_LIVE)
    real.assert_settled()
    assert "Restart needed" not in applied("mdevs = []", 'hugepages = ""')
    assert "the change of cpu_topology, vcpu_pins needs a restart" in applied(
        patient, pins, "cpu_topology = { cores = 2 }"
    )
    assert real.attributes("libvirt_domain.vm")["restart_required"] is True
    assert "an earlier change needs a restart" in applied(pins, "cpu_topology = { cores = 2 }")
    assert allowed() == [[CPU], [CPU]]
    assert "Restart needed" not in applied(pins, "cpu_topology = { sockets = 1 }")
    applied(patient)
    assert real.attributes("libvirt_domain.vm")["restart_required"] is True


def test_the_hosts_own_cpus_and_pages_are_read(real):
    said = real.write(real_domain("vm", "memory = 1048576", 'cpuset = "16000"', 'hugepages = "2M"')).plan_error()
    pages = int(Path("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages").read_text())
    assert "The host has no CPU 16000 online" in said and f"has {pages} hugepages of 2M. This VM takes 524288" in said


def test_a_vm_gets_the_window_for_large_cards_with_its_first_card(change, daemon, monkeypatch):
    efi, card = 'firmware = "efi"', hostdevs(0x41)
    assert change(efi).find("cpu/maxphysaddr") is None
    root = change(efi, card)
    assert lacking(root, "cpu/feature[@name='pdpe1gb'][@policy='optional']") == []
    assert "host-phys-bits=on" in (line := command_line(daemon)) and "pdpe1gb=on" in line and "Mmio64" not in line

    # One that the release gave its card.
    edit(daemon.api.lookupByName("vm"), {"<maxphysaddr [^>]*>": "", "<feature [^>]*pdpe1gb'/>": ""})
    assert change(efi, card, "memory = 64").find("cpu/maxphysaddr") is None

    gpu_host.give_topology(monkeypatch, bits=39)
    change(efi, hostdevs(0x41, 0xA1), 'cpu { mode = "maximum" }')
    change(efi, hostdevs(0x41, 0xA1), 'cpu { model = "Nehalem" }')
    assert command_line(daemon).count("-fw_cfg name=opt/ovmf/X-PciMmio64Mb,string=262144") == 1


def test_a_vgpu_reaches_qemu_with_the_window_and_the_community_providers_forms(change, daemon):
    root = change('memory = "1024"', 'vcpu = "2"', 'cpu { mode = "host-passthrough" }', f'mdevs = ["{UUID}"]')
    assert lacking(root, "cpu[@mode='host-passthrough']/maxphysaddr", "memory[.='1048576']", "vcpu[.='2']") == []
    change('cpu { mode = "maximum" }', f'mdevs = ["{UUID}"]')
    assert f'"sysfsdev":"/sys/bus/mdev/devices/{UUID}"' in command_line(daemon)
    assert change().find("devices/hostdev") is None


def test_a_vm_that_moves_keeps_its_tuning_and_must_fit_the_new_host(change, real, daemon, other):
    change("vcpu = 4")
    edit(daemon.api.lookupByName("vm"), BY_HAND | {"cpuset='0-7'": "cpuset='99'"})
    real.write(f'provider "libvirt" {{ migrate_from = ["{daemon.uri}"] }}', "provider.tf").on(other.uri)
    assert "Error: CPU not found" in real.plan_error()
    edit(daemon.api.lookupByName("vm"), {"cpuset='99'": "cpuset='7'"})
    real.write(real_domain("vm", "running = false", "vcpu = 8")).apply()
    kept = ["vcpu[@cpuset='7']", "cpu/topology[@cores='2']", "cpu/numa/cell[@cpus='4-7']", "cputune/vcpupin"]
    assert lacking(definition(other.api.lookupByName("vm")), *kept) == []
