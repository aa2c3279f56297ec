"""A GPU passes from one VM to another in one apply, and no two running VMs get the same one."""

import pytest

VM = """
resource "proxmox_vm_qemu" "{name}" {{
  name        = "{name}"
  vmid        = {vmid}
  target_node = "{node}"
  clone       = "ubuntu-cloud"
  {more}
}}
"""
IDS = {"a": 200, "b": 201, "c": 202}


def gpu(name):
    return f'pci {{\nid = 0\n{"raw_id" if ":" in name else "mapping_id"} = "{name}"\n}}\n'


@pytest.fixture
def fleet(project, pve):
    pve.mappings |= {"one": ["pve"], "two": ["pve", "pve2"]}

    def write(node="pve", **vms):
        return project.write("".join(VM.format(name=it, vmid=IDS[it], node=node, more=vms[it]) for it in vms))

    return write


def holdings(pve):
    assert not any(vm.pending for vm in pve.vms.values())
    return {vm.config["name"]: vm.config.get("hostpci0") for vm in pve.vms.values() if vm.running}


@pytest.mark.parametrize("parallelism", ["-parallelism=1", "-parallelism=10"])
def test_gpus_are_swapped_and_moved_in_any_order(fleet, pve, parallelism):
    after = "depends_on = [proxmox_vm_qemu.{}]\n".format
    fleet(a=gpu("one"), b=gpu("two")).apply()
    assert "Restart needed" in fleet(a=gpu("two"), b=gpu("one")).applied(parallelism)
    assert holdings(pve) == {"a": "mapping=two", "b": "mapping=one"}

    fleet(a=after("c"), b=gpu("one"), c=gpu("two")).apply(parallelism)
    assert holdings(pve) == {"a": None, "b": "mapping=one", "c": "mapping=two"}

    project = fleet(a=gpu("one"), b=gpu("one") + after("a") + 'vm_state = "stopped"', c=gpu("two"))
    project.apply(parallelism)
    assert holdings(pve) == {"a": "mapping=one", "c": "mapping=two"} and pve.vms[202].boots == 1
    project.assert_settled()


def test_a_raw_gpu_moves_and_double_claims_are_refused(fleet, project, pve):
    project.as_root(pve)
    fleet(a=gpu("0000:0a:00"), b="").apply()
    pve.requests.clear()
    assert "PCI device given twice" in fleet(a=gpu("0000:0a:00"), b=gpu("0a:00.1")).refused("plan")
    assert "PCI device given twice" in project.refused("plan", "-target=proxmox_vm_qemu.b")
    assert "given to proxmox_vm_qemu.a, proxmox_vm_qemu.b" in fleet(a=gpu("one"), b=gpu("01:00")).refused("plan")
    assert "until you reboot it" in fleet(a="automatic_reboot = false", b=gpu("0a:00")).refused("plan")
    assert set(pve.changes()) == {"POST /access/ticket"}

    fleet(a="depends_on = [proxmox_vm_qemu.b]", b=gpu("0000:0a:00")).apply()
    assert holdings(pve) == {"a": None, "b": "0000:0a:00"}


def test_a_replacement_takes_its_predecessors_gpu_and_a_vm_with_one_migrates(project, pve):
    pve.mappings["gpu"] = ["pve", "pve2"]
    blocks = (gpu("gpu"), "lifecycle { create_before_destroy = true }")
    project.vm(*blocks, vmid=None).apply()
    project.apply("-replace=proxmox_vm_qemu.a")
    assert holdings(pve) == {"web": "mapping=gpu"} and 100 not in pve.vms

    pve.fail("migrate", "no route to host", in_task=True)
    assert "the change of the node needs a restart" in project.vm(*blocks, vmid=None, target_node='"pve2"').applied(
        status=1
    )
    assert pve.vms[101].running
    project.apply()
    assert (pve.vms[101].node, pve.vms[101].running) == ("pve2", True)
