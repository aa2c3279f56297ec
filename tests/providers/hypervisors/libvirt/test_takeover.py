"""Taking over the state of dmacvicar/libvirt, on a real libvirtd."""

import json

from tests.providers.hypervisors.libvirt import community
from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import definition, pool, volume


def test_its_state_gives_an_empty_plan_and_then_changes_like_our_own(real, daemon):
    community.make(daemon, real)
    real.run("state", "replace-provider", "-auto-approve", community.SOURCE, "madang.local/python/libvirt")
    vms = [daemon.api.lookupByName(name) for name in ("web", "core")]
    before = [(vm.ID(), vm.XMLDesc()) for vm in vms]
    assert "0 added, 0 changed, 0 destroyed" in (said := real.applied()), said
    real.assert_settled()
    assert [(vm.ID(), vm.XMLDesc()) for vm in daemon.api.listAllDomains() if vm.name() == "web"] == before[:1]

    devices = [node.tag for node in definition(vms[0]).find("devices")]
    real.write('resource "libvirt_domain" "web" { shutdown_timeout = 0 }', "override.tf")
    assert "0 added, 1 changed, 0 destroyed" in real.set(memory=160).applied()
    assert [node.tag for node in definition(vms[0]).find("devices")] == devices
    assert daemon.api.lookupByName("core").ID() == before[1][0]
    real.assert_settled()

    for vm in vms:
        vm.destroy()
    real.apply("-destroy")
    assert daemon.contents() == []


def test_a_vm_that_was_taken_over_moves_to_a_network_of_the_same_name(real, daemon, other):
    community.make(daemon, real)
    real.run("state", "replace-provider", "-auto-approve", community.SOURCE, "madang.local/python/libvirt")
    real.apply()
    other.virsh(f"pool-define-as lab dir --target {IMAGES}/there; pool-start lab --build")
    other.api.networkDefineXML("<network><name>lab</name></network>").create()
    text = f'provider "libvirt" {{\n alias = "b"\n uri = "{other.uri}"\n migrate_from = ["{daemon.uri}"]\n}}\n'
    moving = [("volume", "base"), ("volume", "root"), ("cloudinit_disk", "seed"), ("domain", "web")]
    blocks = "".join(f'resource "libvirt_{kind}" "{name}" {{ provider = libvirt.b }}\n' for kind, name in moving)
    real.write(text, "b.tf").write(blocks, "override.tf")
    real.write('resource "libvirt_domain" "web" { shutdown_timeout = 0 }', "z_override.tf")
    assert "0 added, 4 changed, 0 destroyed" in real.applied()
    assert other.api.lookupByName("web").isActive() and not daemon.file(f"{community.POOL}/base.qcow2").exists()
    real.assert_settled()


def test_empty_strings_of_volumes_and_networks_mean_not_set(real, daemon):
    def written(*blanks):
        network = f'resource "libvirt_network" "n" {{\n name = "n"\n mode = "none"\n{blanks[0]}\n}}\n'
        return real.write(pool(f"{IMAGES}/p") + volume("a", "size = 1048576", blanks[1]) + network)

    blanks = 'domain = ""\nbridge = ""\nmtu = 0', 'source = ""\nbase_volume_id = ""\nbase_volume_name = ""\nformat = ""'
    written(*blanks).apply()
    real.assert_settled()
    written("", "").assert_settled()
    assert "1 added, 0 changed, 1 destroyed" in written('domain = "lab.test"', "").applied()
    assert "1 to add, 0 to change, 1 to destroy" in written("", "").said("plan")


def test_the_state_of_its_version_0_9_is_refused(project):
    project.on("test:///default").write('resource "libvirt_pool" "p" { name = "p" }').apply()
    state = project.state()
    state["resources"][0]["instances"][0]["attributes"] = {"id": "1", "uuid": "1", "name": "p", "type": "dir"}
    assert (
        "only the state of 0.8 can be taken over" in project.write(json.dumps(state), "terraform.tfstate").plan_error()
    )
