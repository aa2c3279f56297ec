"""Taking over the state of dmacvicar/libvirt, on a real libvirtd."""

import json

from tests.providers.hypervisors.libvirt import community
from tests.providers.hypervisors.libvirt.projects import definition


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


def test_the_state_of_its_version_0_9_is_refused(project):
    project.on("test:///default").write('resource "libvirt_pool" "p" { name = "p" }').apply()
    state = project.state()
    state["resources"][0]["instances"][0]["attributes"] = {"id": "1", "uuid": "1", "name": "p", "type": "dir"}
    assert (
        "only the state of 0.8 can be taken over" in project.write(json.dumps(state), "terraform.tfstate").plan_error()
    )
