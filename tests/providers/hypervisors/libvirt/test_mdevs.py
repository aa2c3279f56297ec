"""Virtual functions and mediated devices, on a described host with a simulator of mdevctl's part."""

import pytest

from tests.docs.sections import samples_under, write_files
from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.mdev_host import MdevHost
from tests.providers.hypervisors.libvirt.projects import definition, domain, edit, hostdevs

GPUS = 'data "libvirt_gpus" "all" {}\n'
ABSENT = "11111111-2222-3333-4444-555555555555"


@pytest.fixture
def host(project, tmp_path, monkeypatch):
    api = gpu_host.lasting(monkeypatch, uri := gpu_host.describe(tmp_path / "host.xml", sriov=True))
    gpu_host.give_topology(monkeypatch)
    project.on(uri)
    return MdevHost(monkeypatch, api)


def mdev(name, function=4, type="nvidia-699", parent=None, more=""):
    parent = parent or f"0000:41:00.{function}"
    return f'resource "libvirt_mdev" "{name}" {{\n parent = "{parent}"\n type = "{type}"\n{more}\n}}\n'


def given(name):
    return f"mdevs = [libvirt_mdev.{name}.id]"


def reports(project, text, *expected):
    said = project.write(text).plan_error()
    assert [part for part in expected if part not in said] == [] and said.count("Error:") == len(expected[:1]), said


def test_virtual_functions_move_no_card_in_the_list(project, tmp_path):
    lists = []
    for sriov in (False, True):
        project.on(gpu_host.describe(tmp_path / "host.xml", sriov=sriov)).write(GPUS).apply()
        lists.append(project.attributes("data.libvirt_gpus.all")["gpus"])
    functions, lists[1][2]["virtual_functions"] = lists[1][2]["virtual_functions"], []
    assert lists[0] == lists[1]
    assert [(item["address"], len(item["hostdevs"])) for item in functions] == [
        ("0000:41:00.4", 1),
        ("0000:41:00.5", 1),
    ]
    assert functions[0]["mdev_types"][0] == {"id": "nvidia-699", "name": "GRID A100D-1-10C", "available": 1}


def test_a_card_and_its_parts_are_not_both_given(host, project):
    card, function = hostdevs(0x41), hostdevs((0x41, 4))
    reports(project, domain("a", card) + domain("b", function), "GPU given to two VMs", "is a part of 0000:41:00.0")
    reports(project, domain("a", hostdevs(0x41, (0x41, 4))), "Card given together with its part")
    reports(project, domain("a", card) + mdev("m"), "is given whole to libvirt_domain.a")
    project.write(domain("a", function) + domain("b", hostdevs((0x41, 5)))).apply()
    project.write(domain("a") + domain("b") + domain("_", card)).apply()
    assert [gpu_host.buses(host.api.lookupByName(name)) for name in "ab_"] == [[], [], [0x41]]


def test_a_device_that_cannot_be_made_or_found_fails_the_plan(host, project):
    reports(project, mdev("m", parent="41:00"), "parent is a PCI address")
    reports(project, mdev("m", 0), "offers no mediated devices", "0000:41:00.4, 0000:41:00.5")
    reports(project, mdev("m", type="nvidia-1"), "type not found", "nvidia-700 (GRID A100D-2-20C): 1 available")
    reports(
        project, mdev("m") + mdev("n", type="GRID A100D-1-10C"), "room for 1 more of nvidia-699, and this plan makes 2"
    )
    reports(project, domain("a", f'mdevs = ["{ABSENT}"]'), "Mediated device not found")


def test_a_vgpu_is_made_given_moved_resized_and_deleted(host, project):
    near = 'numa_placement = "gpus"'
    project.write(mdev("m", type="GRID A100D-1-10C") + domain("a") + domain("b", given("m"), near)).apply()
    (device,) = host.devices()
    assert (device.type, device.starts, host.in_use()) == ("nvidia-699", True, {device.uuid: "b"})
    assert definition(host.api.lookupByName("b")).find("vcpu").get("cpuset") == "0-7"
    project.write(mdev("m", parent="41:00.4") + domain("a") + domain("b", given("m"), near)).assert_settled()
    reports(project, mdev("m") + domain("a", given("m")) + domain("b", given("m")), "Mediated device given to two VMs")
    reports(project, domain("a") + domain("b", f'mdevs = ["{device.uuid}"]'), "Mediated device is in use")

    project.write(GPUS + mdev("m") + domain("a", given("m")) + domain("b")).apply("-parallelism=1")
    assert host.in_use() == {device.uuid: "a"}
    function = project.attributes("data.libvirt_gpus.all")["gpus"][2]["virtual_functions"][0]
    assert (function["mdevs"][0]["uuid"], function["mdev_types"][0]["available"]) == (device.uuid, 0)

    # As after a reboot of the host, had the device not started.
    host.api.lookupByName("a").destroy()
    device.destroy()
    project.write(mdev("m") + domain("a", given("m"))).apply()
    assert host.in_use() == {device.uuid: "a"}

    larger = mdev("m", type="nvidia-700")
    reports(project, larger + domain("a", given("m"), "restart_on_change = false"), "Mediated device is in use")
    project.write(larger + domain("a", given("m"))).apply()
    (device,) = host.devices()
    assert (device.type, host.in_use()) == ("nvidia-700", {device.uuid: "a"})
    project.assert_settled()
    project.apply("-destroy")
    assert host.devices() == []


def test_a_device_that_was_added_by_hand_stays_counts_and_can_be_imported(host, project):
    project.write(domain("z")).apply()
    capability = f"<capability type='mdev'><type id='nvidia-699'/><uuid>{ABSENT}</uuid></capability>"
    host.define(f"<device><parent>pci_0000_41_00_4</parent>{capability}</device>").create()
    by_hand = (
        f"<hostdev mode='subsystem' type='mdev' model='vfio-pci'><source><address uuid='{ABSENT}'/></source></hostdev>"
    )
    edit(host.api.lookupByName("z"), {"</devices>": f"{by_hand}</devices>"})
    project.assert_settled()
    reports(project, domain("a", f'mdevs = ["{ABSENT}"]') + domain("z"), "Mediated device given to two VMs")
    reports(project, domain("a", hostdevs(0x41)) + domain("z"), "GPU given to two VMs", "has the part")
    project.write(domain("z") + f'import {{\n to = libvirt_mdev.m\n id = "{ABSENT}"\n}}')
    assert "1 to import, 0 to add, 0 to change" in project.said("plan", "-generate-config-out=generated.tf")


@pytest.mark.parametrize("heading", ["Sharing a card", "Placing a VM near its GPUs", "Tuning a VM yourself"])
def test_the_manuals_samples_apply(host, project, heading):
    write_files(samples_under("docs/libvirt-gpus.md", heading), project.write("", "versions.tf"))
    assert "Warning" not in project.applied() and host.api.numOfDomains() > 0
    project.assert_settled()
