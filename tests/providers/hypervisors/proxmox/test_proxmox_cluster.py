"""examples/proxmox-cluster on the simulator."""

import subprocess
import sys
from urllib.parse import unquote

import pytest

from tests.support.ansible import read_inventory
from tests.support.proxmox.example import EXAMPLE, KEY, PASSWORD, copy_example
from tests.support.proxmox.users import OPTIONAL_PRIVILEGES, TOKEN_SECRET


@pytest.fixture
def example(project, pve):
    copy_example(project.write(None, "versions.tf").folder, pve.environment)
    project.environment = {name: value for name, value in project.environment.items() if not name.startswith("PM_")}
    return project.init()


@pytest.mark.parametrize("pve", [8], indirect=True)
def test_life_of_the_cluster_with_the_fewest_privileges(example, pve, tmp_path):
    pve.privileges -= OPTIONAL_PRIVILEGES
    volumes = set(pve.volumes)
    output = example.applied()
    assert PASSWORD not in output and TOKEN_SECRET not in output
    assert sorted(vm.vmid for vm in pve.vms.values() if vm.running) == [811, 812, 813, *range(821, 827)]
    worker = pve.vms[821].config
    assert worker["net0"] == "virtio=02:00:00:00:08:21,bridge=vmbr0,tag=20"
    assert worker["scsi0"] == "local-zfs:base-9000-disk-0/vm-821-disk-0,iothread=1,replicate=0,size=40G"
    assert (unquote(worker["sshkeys"]), worker["cipassword"]) == (KEY + "\n", PASSWORD)
    assert example.outputs()["addresses"]["control-2"] == "192.0.2.12"
    groups, variables = read_inventory(example.outputs()["ansible_inventory"], tmp_path)
    assert (groups["control_plane"], len(groups["worker"])) == (["control-1", "control-2", "control-3"], 6)
    assert variables["worker-2"] == {"ansible_host": "192.0.2.22", "ansible_user": "ubuntu"}
    example.assert_settled()

    example.write(
        example.read("cluster.auto.tfvars").replace("8192, disk = 40", "9000, disk = 50"), "cluster.auto.tfvars"
    )
    assert "0 added, 6 changed, 0 destroyed" in example.applied()
    assert (worker["memory"], worker["scsi0"][-8:]) == ("9000", "size=50G")
    assert (pve.vms[821].boots, pve.vms[811].boots) == (2, 1)

    pve.remove_vm(812)
    pve.power_off(pve.vms[813])
    worker.update(cores="1", tags="by-hand", net0="virtio=02:00:00:00:08:21,bridge=vmbr9")
    assert "1 added, 2 changed, 0 destroyed" in example.applied()
    assert (worker["cores"], worker["tags"], worker["net0"][-12:]) == ("4", "k8s;worker", "vmbr0,tag=20")
    assert pve.vms[812].running and pve.vms[813].running
    example.assert_settled()

    example.apply("-destroy")
    assert (list(pve.vms), pve.volumes, example.objects()) == ([9000], volumes, {})


def test_clones_overlap_and_outlast_lock_timeouts(example, pve):
    pve.clone_seconds, pve.lock_seconds, pve.lock_patience = 0.3, 0.03, 0.005
    example.apply()
    assert pve.most_clones_at_once > 1 and pve.lock_timeouts
    assert sum(vm.running for vm in pve.vms.values()) == 9


def test_the_simulator_runs_as_a_program(project):
    command = [sys.executable, "-m", "tests.support.proxmox", "--clone-seconds=0"]
    with subprocess.Popen(command, cwd=EXAMPLE.parents[1], stdout=subprocess.PIPE, text=True) as server:
        try:
            for _ in range(4):
                name, value = server.stdout.readline().split()[1].split("=")
                project.environment[name] = value.strip("'")
            assert "1 added" in project.vm().applied()
        finally:
            server.send_signal(2)
