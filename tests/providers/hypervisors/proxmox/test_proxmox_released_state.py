"""A state that a release wrote, with both resource types, opens and can be used.

The folder also has the simulator's VMs at that time. Never write its files again with a later version.
"""

import json
import zipfile
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "released/8fd5e51"


@pytest.fixture(autouse=True)
def _released(project, pve):
    pve.remove_vm(9000)
    pve.pools.add("one")
    for vm in json.loads((FOLDER / "vms.json").read_text()):
        pve.add_vm(vm["vmid"], node=vm["node"], running=vm["running"], **vm["config"]).pool = vm["pool"]
    project.write((FOLDER / "main.tf").read_text()).write((FOLDER / "state.json").read_text(), "terraform.tfstate")


def _is_within(old, new):
    """Whether each value is still there. Objects may have gained attributes."""
    if isinstance(old, dict):
        return all(key in new and _is_within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(_is_within, old, new)) if isinstance(old, list) else old == new


def test_it_plans_no_change_and_keeps_every_value(project, pve):
    before = project.objects()
    project.assert_settled("-refresh=false")
    project.assert_settled()
    project.apply()
    assert [at for at, item in before.items() if not _is_within(item["attributes"], project.attributes(at))] == []
    assert len(before) == 3 and pve.changes() == []


def test_what_it_left_alone_is_still_left_alone(project, pve):
    """It told those who came from Telmate to remove hastate, and kept the stored value."""
    project.write(
        project.read("terraform.tfstate").replace('"hastate": ""', '"hastate": "started"'), "terraform.tfstate"
    )
    assert '"hastate": "started"' in project.read("terraform.tfstate")
    vm, by_hand = (
        pve.vms[200],
        {"affinity": "0-1", "cpu": "host,flags=+aes", "usb0": "host=1-2", "rng0": "/dev/urandom"},
    )
    vm.config |= by_hand
    vm.ha = {"state": "started"}
    project.assert_settled()
    project.write(project.read("main.tf").replace("cores       = var.cores", "cpu { cores = 2 }")).apply()
    assert vm.under_ha and by_hand.items() <= vm.config.items()


def test_it_is_updated(project, pve):
    assert "0 added, 1 changed, 0 destroyed" in project.applied("-var=cores=2")
    assert (pve.vms[200].config["cores"], pve.vms[200].running) == ("2", True)
    project.assert_settled("-var=cores=2")


def test_it_is_destroyed(project, pve):
    assert "3 destroyed" in project.applied("-destroy")
    assert (pve.vms, pve.volumes) == ({}, set())


def test_a_plan_that_it_saved_is_shown(project):
    shown = " ".join(project.run("show", "-no-color", str(FOLDER / "update.plan")).stdout.split())
    assert "cores = 1 -> 2" in shown and "0 to add, 1 to change" in shown


def test_a_plan_that_it_saved_is_applied_unless_there_is_more_to_do(project, pve):
    with zipfile.ZipFile(plan := FOLDER / "update.plan") as archive:
        state = json.loads(archive.read("madang-plan.json"))["previous"]
    project.write(json.dumps(state), "terraform.tfstate")
    stored = project.a
    vm = pve.add_vm(
        stored["vmid"],
        "a",
        running=True,
        smbios1=f"uuid={stored['smbios_uuid']}",
        description=stored["description"],
        scsi0=f"ceph:vm-{stored['vmid']}-disk-0,replicate=0,size=8G",
        balloon=0,
        boot="order=scsi0",
        cpu="host",
        memory=1024,
        ostype="l26",
    )
    assert "Saved plan is stale" in project.refused("apply", str(plan)) and pve.changes() == []
    vm.config["memory"] = "512"
    assert "0 added, 1 changed, 0 destroyed" in project.run("apply", "-no-color", str(plan)).stdout
    assert (vm.config["cores"], vm.running, project.a["cores"]) == ("2", True, 2)
