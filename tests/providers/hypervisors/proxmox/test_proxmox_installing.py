"""VMs with no template, and clones that have to migrate."""

import pytest

TALOS = """
machine = "q35"
bios    = "ovmf"
agent   = 1
efidisk { storage = "local-lvm" }
tpm_state { storage = "local-lvm" }
smbios { serial = "h=node1;ds=nocloud" }
network {
  model  = "virtio"
  bridge = "vmbr0"
}
disk {
  slot    = "ide0"
  type    = "cloudinit"
  storage = "local-lvm"
}
disk {
  slot = "ide2"
  type = "cdrom"
  iso  = "local:iso/talos.iso"
}
disk {
  slot    = "scsi0"
  storage = "local-lvm"
  size    = "20G"
}
"""
CARD = 'network {\nmodel = "virtio"\nbridge = "vmbr0"\n}'


@pytest.mark.parametrize("pve", [8, 9], indirect=True)
def test_a_vm_is_installed_from_an_iso(project, pve):
    pve.volumes |= {"local:iso/talos.iso", "local:iso/newer.iso"}
    volumes = set(pve.volumes)
    assert "Warning" not in project.vm(TALOS, clone=None, protection="true").applied()
    vm = pve.vms[200]
    expected = {
        "boot": "order=scsi0;ide2;net0",
        "scsi0": "local-lvm:vm-200-disk-0,replicate=0,size=20G",
        "efidisk0": "local-lvm:vm-200-disk-1,efitype=4m,pre-enrolled-keys=0,size=1M",
        "tpmstate0": "local-lvm:vm-200-disk-2,size=4M,version=v2.0",
        "smbios1": f"uuid={project.a['smbios'][0]['uuid']},serial=aD1ub2RlMTtkcz1ub2Nsb3Vk,base64=1",
        "protection": "1",
    }
    assert expected.items() <= vm.config.items() and project.a["ssh_host"] == "198.51.100.200"
    project.assert_settled()
    assert "Restart" not in project.vm(TALOS.replace("talos.iso", "newer.iso"), clone=None).applied()
    assert (vm.config["ide2"].partition(",")[0], vm.boots) == ("local:iso/newer.iso", 1)
    assert project.vm(TALOS).actions() == {"proxmox_vm_qemu.a": "delete+create"}
    project.apply("-destroy")
    assert pve.volumes == volumes


def test_pxe_and_the_short_forms_of_drives(project, pve):
    pve.volumes.add("local:iso/a.iso")
    pve.fail("POST .*/qemu$", "no space", in_task=True)
    project.vm(CARD, clone=None, pxe="true", oncreate="false", cloudinit_cdrom_storage='"ceph"').apply(status=1)
    assert project.objects() == {} and 200 not in pve.vms
    project.apply()
    vm = pve.vms[200]
    assert (vm.running, vm.config["boot"], vm.config["ide3"]) == (
        False,
        "order=net0",
        "ceph:vm-200-cloudinit,media=cdrom",
    )
    project.vm(CARD, clone=None, iso='"local:iso/a.iso"', cpu='"max"').apply()
    assert (vm.running, "ide3" in vm.config, vm.config["cpu"], vm.config["boot"]) == (True, False, "max", "order=net0")
    project.write(project.read("main.tf").replace("cpu =", "full_clone = false\ncpu =")).assert_settled()
    vm.config["ide2"] = "none,media=cdrom"
    project.apply()
    assert vm.config["ide2"].startswith("local:iso/a.iso,")


def test_loose_forms_that_telmate_lets_pass(project, pve):
    disk = 'disk {\nslot = "virtio0"\nstorage = "ceph"\nsize = 8\nemulatessd = true\n}'
    said = project.vm(CARD, disk, clone=None, ipconfig0='"dhcp"', boot='"order=virtio0;ide2"').applied()
    assert "emulatessd is not possible in virtio0" in said and pve.vms[200].config["ipconfig0"] == "ip=dhcp"
    project.assert_settled()


def test_a_clone_from_local_storage_migrates_and_is_never_lost(project, pve):
    project.vm(project.disks(scsi0=8), target_node='"pve2"')
    pve.fail("migrate", "no route to host", in_task=True)
    assert "no route to host" in project.applied(status=1)
    assert (project.a["id"], pve.vms[200].boots) == ("pve/qemu/200", 0)

    # This time it migrates, and nobody sees that end.
    pve.migration_seconds, first = 0.4, pve.vms[200]
    assert "timed out" in project.vm('timeouts { create = "300ms" }', target_node='"pve2"').applied(status=1)
    with pve.turn:
        while pve.vms[200].node != "pve2":
            pve.pause(0.01)
    assert pve.vms[200] is not first and project.a["id"] == "pve/qemu/200"

    pve.migration_seconds = 0
    pve.storages["tank"], pve.storage_nodes = "zfspool", {"tank": {"pve2"}, "local": {"pve2"}, "local-zfs": {"pve"}}
    blocks = project.disks("tank", scsi0=8).replace("local-zfs", "tank")
    project.vm(blocks.replace("tank", "local"), target_node='"pve2"')
    assert "only if both storages are ZFS" in project.refused("plan")
    assert "1 added, 0 changed, 1 destroyed" in project.vm(blocks, target_node='"pve2"').applied()
    vm = pve.vms[200]
    assert (project.a["id"], vm.running, vm.config["scsi0"]) == (
        "pve2/qemu/200",
        True,
        "tank:vm-200-disk-0,replicate=0,size=8G",
    )
    assert {it for it in pve.volumes if "-200-" in it} == {"tank:vm-200-disk-0", "tank:vm-200-cloudinit"}
    project.assert_settled()
