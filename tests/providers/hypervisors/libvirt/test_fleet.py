"""examples/gpu-fleet on a real libvirtd. The disks hold no system: test_boot.py boots one."""

import hashlib
import re

import libvirt
import pycdlib
import pytest
import yaml

from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.projects import GIB, definition, fleet
from tests.support.ansible import read_inventory
from tests.support.roots import Tree
from tests.support.web_server import Answer

KEY = "ssh-ed25519 AAAA ops: #1"
VMS = {
    "trainer": {"ip": "192.168.150.11", "os": "ubuntu24", "gpus": [0, 1], "memory": 192},
    "notebook": {"ip": "192.168.150.12", "os": "rocky9", "gpus": [2]},
    "login": {"ip": "192.168.150.13", "os": "ubuntu22", "running": False},
}


@pytest.fixture
def stages(tmp_path, environment, daemon, web, image):
    web.answers["/image"] = Answer(image.read_bytes())
    entry = {"source": f"{web.url}/image", "checksum": f"sha256:{hashlib.sha256(image.read_bytes()).hexdigest()}"}
    images = dict.fromkeys(["ubuntu22", "ubuntu24", "rocky9"], entry)
    host, vms = fleet(tmp_path / "fleet", environment, daemon, images, ssh_public_key=KEY, wait_for_address=False)
    # No guest will answer a request to shut down.
    return host, vms.write('resource "libvirt_domain" "vm" { shutdown_timeout = 0 }', "override.tf")


def test_one_command_brings_it_up(tmp_path, environment, daemon, image):
    images = {name: {"source": str(image)} for name in ("ubuntu22", "ubuntu24", "rocky9")}
    small = {"vms": {"login": VMS["login"]}, "defaults": {"memory": 128, "vcpu": 1, "disk_gib": 1}}
    host, vms = fleet(tmp_path / "fleet", environment, daemon, images, applies_host=False, ssh_public_key=KEY, **small)
    tree = Tree("madang", tmp_path / "fleet", environment)
    assert "[vms] Plan: " in tree.all("plan")
    tree.all("apply")
    assert [domain.name() for domain in daemon.api.listAllDomains()] == ["login"]
    host.assert_settled()
    vms.assert_settled()
    tree.all("destroy")
    assert daemon.api.listAllDomains() == daemon.api.listAllStoragePools() == []


def user_data(path):
    iso = pycdlib.PyCdlib()
    iso.open(str(path))
    with iso.open_file_from_iso(rr_path="/user-data") as file:
        text = file.read().decode()
    iso.close()
    assert text.startswith("#cloud-config\n")
    return yaml.safe_load(text)


def test_the_fleet_from_apply_to_destroy(stages, daemon, tmp_path):
    (host, vms), pool, find = stages, tmp_path / "fleet/pool", daemon.api.lookupByName
    vms.set(vms=VMS, gpu_passthrough=False, defaults={"memory": 128, "vcpu": 1, "disk_gib": 1}).apply()
    assert {name: (find(name).isActive(), find(name).maxMemory() >> 10) for name in VMS} == {
        "trainer": (1, 192),
        "notebook": (1, 128),
        "login": (0, 128),
    }
    assert gpu_host.buses(find("trainer")) == []
    assert daemon.nvram_files() == ["notebook_VARS.fd", "trainer_VARS.fd"]
    host.assert_settled()
    vms.assert_settled()

    ubuntu, rocky = (user_data(pool / f"{name}-seed.iso") for name in ("trainer", "notebook"))
    assert [seed["users"][0]["groups"] for seed in (ubuntu, rocky)] == ["sudo", "wheel"]
    assert rocky["users"][0]["ssh_authorized_keys"] == [KEY]
    assert ubuntu["runcmd"][0] == ["systemctl", "enable", "--now", "ssh"]
    assert ["systemctl", "enable", "--now", "sshd"] in rocky["runcmd"]
    assert rocky["runcmd"][0][0] == "restorecon"
    assert "build-essential" in ubuntu["packages"] and "kernel-devel" in rocky["packages"]

    disks = {path: path.stat().st_ino for path in pool.glob("*-root.qcow2")}
    find("notebook").destroy()
    find("notebook").undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_NVRAM)
    assert vms.changes() == {'libvirt_domain.vm["notebook"]': "create"}
    vms.apply()
    assert find("notebook").isActive()

    untouched = find("notebook").ID()
    larger = {"trainer": VMS["trainer"] | {"memory": 256, "vcpu": 2}, "notebook": VMS["notebook"] | {"disk_gib": 2}}
    said = vms.set(vms=VMS | larger).applied()
    assert "0 added, 2 changed, 0 destroyed" in said
    assert '"trainer" is running, and the change of memory, vcpu needs a restart' in said
    assert find("trainer").info()[1:4:2] == [256 << 10, 2]
    assert (find("notebook").ID(), find("notebook").blockInfo("vda")[0]) == (untouched, 2 * GIB)
    assert {path: path.stat().st_ino for path in disks} == disks
    vms.assert_settled()

    assert "Base image in use" in host.apply_error("-destroy")
    assert len(list(pool.glob("base-*"))) == 3
    vms.apply("-destroy")
    host.apply("-destroy")
    assert daemon.contents() == [] and not pool.exists()


def test_with_passthrough_qemu_is_told_of_the_right_devices(stages, daemon, tmp_path, monkeypatch):
    # The real daemon defines the VMs. Only the list of PCI devices is the described host's.
    described, listing = libvirt.open(gpu_host.describe(tmp_path / "host.xml")), libvirt.virConnect.listAllDevices
    monkeypatch.setattr(libvirt.virConnect, "listAllDevices", lambda _, flags: listing(described, flags))
    _, vms = stages
    assert "Plan: 9 to add" in vms.said("plan")  # from its own terraform.tfvars

    def given(gpus):
        vms.set(vms={name: vm | {"running": False, "gpus": gpus.get(name, [])} for name, vm in VMS.items()})
        return vms

    def devices(name):
        command = daemon.api.domainXMLToNative("qemu-argv", daemon.api.lookupByName(name).XMLDesc())
        return re.findall(r'"driver":"vfio-pci","host":"([^"]+)"', command)

    given({"trainer": [0, 1], "notebook": [2]}).apply()
    assert list(map(devices, VMS)) == [["0000:27:00.0", "0000:27:00.1", "0000:41:00.0"], ["0000:a1:00.0"], []]
    vms.assert_settled()
    groups, variables = read_inventory(vms.outputs()["ansible_inventory"], tmp_path)
    assert (groups["gpu"], groups["rocky9"]) == (["notebook", "trainer"], ["notebook"])
    assert variables["trainer"] == {"ansible_host": "192.168.150.11", "ansible_user": "ops", "gpu_count": 2}

    before = definition(daemon.api.lookupByName("trainer")).find("devices/disk/source").attrib
    said = given({"trainer": [2], "notebook": [3, 4], "login": [0]}).applied()
    assert "0 added, 3 changed, 0 destroyed" in said and "Restart needed" not in said
    assert list(map(devices, VMS)) == [
        ["0000:a1:00.0"],
        ["0000:c1:00.0", "0000:c2:00.0"],
        ["0000:27:00.0", "0000:27:00.1"],
    ]
    assert definition(daemon.api.lookupByName("trainer")).find("devices/disk/source").attrib == before
    assert "the host has 5, counted from 0" in given({"trainer": [5]}).plan_error()
