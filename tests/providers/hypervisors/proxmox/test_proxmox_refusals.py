"""What the server would refuse is found before a VM is stopped or deleted."""

import pytest

from tests.support.proxmox.example import KEY
from tests.support.proxmox.server import Simulator

TEMPLATE = """
resource "proxmox_vm_template" "t" {
  name        = "noble"
  target_node = "pve"
  storage     = "local-zfs"
  image_url   = "https://images.test/noble.img"
}
"""
REPLACE = "-replace=proxmox_vm_qemu.a"


@pytest.fixture
def vm(project, pve):
    """It must come through the test untouched."""
    project.vm().apply()
    pve.requests.clear()
    yield pve.vms[200]
    assert pve.changes() == [] and pve.vms[200].running


@pytest.mark.parametrize(
    ("template", "arguments", "message"),
    [
        ({}, {"target_node": '"pve2"', "full_clone": "false"}, "A linked clone cannot migrate"),
        ({"storage": "thick"}, {"target_node": None, "target_nodes": '["pve2"]'}, "a storage that pve2 has"),
        ({"storage": "ceph", "ide0": "local:iso/a.iso,media=cdrom"}, {"target_node": '"pve2"'}, 'ide0 on "local"'),
        ({"storage": "ceph", "ide0": "hidden:iso/a.iso,media=cdrom"}, {"target_node": '"pve2"'}, "Datastore.Audit"),
        ({}, {"target_node": '"pve9"'}, 'no node "pve9"'),
        ({"template": 0}, {"full_clone": "false"}, "Cannot make a linked clone"),
        ({"storage": "thick"}, {"full_clone": "false"}, "Cannot make a linked clone"),
        ({"hostpci0": "0000:01:00"}, {}, "Template has a raw device"),
        ({"usb0": "host=1-2"}, {}, "Template has a raw device"),
        ({"lock": "backup"}, {}, "Template is locked"),
        ({"template": 0, "running": True, "tpmstate0": "ceph:vm-9001-disk-1"}, {}, "running VM with a TPM"),
        ({}, {"pool": '"none"'}, "Pool not found"),
        ({}, {"clone": '"web"'}, "Template is being deleted"),
    ],
)
def test_a_clone_that_would_be_refused_fails_the_plan(project, pve, vm, template, arguments, message):
    pve.storages |= {"thick": "lvm", "hidden": "dir"}
    pve.storage_nodes["thick"] = {"pve"}
    pve.hidden_storages.add("hidden")
    pve.add_template(9001, "other", **template)
    assert message in project.vm(**{"clone": '"other"'} | arguments).refused("plan")


def test_so_does_a_setting_that_the_new_vm_could_not_take(project, pve, vm):
    pve.mappings["gpu"] = ["pve"]
    cases = {
        "Cannot shrink": project.disks(scsi0=1),
        "Storage not available": project.disks("nowhere", scsi0=8),
        "ISO not found": 'iso = "local:iso/none.iso"',
        "Only root@pam": 'cpu { affinity = "0-3" }',
        "no USB mapping": 'usb { mapping_id = "stick" }',
        "HA group not found": 'hastate = "started"\nhagroup = "none"',
        "boot names ide3": 'boot = "order=scsi0;ide3"',
        "Disk needs a size": 'disk {\nslot = "scsi1"\nstorage = "ceph"\n}',
        'needs machine = "q35"': 'pci {\nid = 0\nmapping_id = "gpu"\npcie = true\n}',
    }
    for message, block in cases.items():
        assert message in project.vm(block, force_recreate_on_change_of='"x"').refused("plan")


def test_so_does_a_value_that_the_servers_schema_refuses(project, pve, vm):
    wrong = {"qemu_os": "ubuntu", "machine": "q53", "boot": "scsi0;net0", "bootdisk": "data", "hotplug": "all"}
    wrong |= {"tags": "a/b", "cicustom": "a.yml", "ipconfig1": "ip=192.0.2.5", "iso": "a.iso"}
    blocks = {
        "network[0].model": 'network { model = "vmbr0" }',
        "vga[0].type": 'vga { type = "vnc" }',
        "disk[0].cache": 'disk {\nslot = "scsi0"\nstorage = "ceph"\ncache = "on"\n}',
    }
    project.vm(*blocks.values(), **{name: f'"{value}"' for name, value in wrong.items()}).run("validate")
    said = project.refused("plan")
    assert [name for name in [*wrong, *blocks] if f"refuse it. {name} must be" not in said] == []


@pytest.mark.parametrize(
    "origin", [{"clone": "proxmox_vm_template.t.name"}, {"clone_id": "proxmox_vm_template.t.vmid"}]
)
def test_a_template_that_the_plan_makes_is_checked_too(project, pve, vm, origin):
    project.write(TEMPLATE, "t.tf").vm(**{"clone": None, "target_node": '"pve2"', "full_clone": "false"} | origin)
    assert "Cannot clone to another node" in project.refused("plan")


@pytest.mark.parametrize(
    ("privilege", "arguments"),
    [("VM.Clone", {}), ("Sys.Modify", {"startup": '"order=1"'}), ("Datastore.AllocateSpace", {"full_clone": "false"})],
)
def test_a_token_that_could_not_make_the_vm_can_plan_and_cannot_delete_it(project, pve, vm, privilege, arguments):
    pve.privileges.remove(privilege)
    assert f"needs {privilege}" in project.vm(**arguments).run("plan", REPLACE, "-no-color").stdout
    assert f"needs {privilege}" in project.applied(REPLACE, status=1).partition("Error:")[2]


def test_what_changed_since_the_plan_is_seen_before_the_deletion(project, pve, vm):
    project.run("plan", REPLACE, "-out=saved")
    pve.vms[9000].config["lock"] = "backup"
    assert "Template is locked" in project.refused("apply", "saved")


def test_a_clone_reaches_another_node_from_shared_storage_or_from_a_template_there(project, pve):
    pve.add_template(9001, "shared", storage="ceph")
    project.vm(project.disks(scsi0=8), clone='"shared"', target_node='"pve2"').apply()
    assert (pve.vms[200].node, pve.vms[200].config["scsi0"][:10]) == ("pve2", "local-zfs:")
    pve.add_template(9002, node="pve2")
    assert "Warning" not in project.vm(target_node='"pve2"', full_clone="false").applied()
    assert "base-9002" in pve.vms[200].config["scsi0"]
    pve.remove_vm(9000)
    project.write(TEMPLATE.replace('"noble"', '"ubuntu-cloud"'), "t.tf").run("plan", REPLACE)


@pytest.mark.parametrize("under_ha", [False, True])
def test_a_vm_with_a_replication_job_is_not_even_stopped(project, pve, vm, under_ha):
    project.run("plan", "-destroy", "-out=saved")
    pve.replication_jobs["200-0"], vm.ha = 200, {"state": "started"} if under_ha else None
    for words in (["plan", "-destroy"], ["plan", REPLACE], ["apply", "saved"]):
        assert "first remove 200-0" in project.refused(*words)


def test_a_vm_whose_deletion_is_refused_runs_again(project, pve):
    project.vm().apply()
    pve.fail("DELETE", "for some other reason")
    assert "for some other reason" in project.applied("-destroy", status=1)
    assert pve.vms[200].running


def test_a_vm_at_two_addresses_is_seen_across_provider_blocks_and_targets(project, pve, vm):
    twin = project.read("main.tf").replace('"a" {', '"b" {\nprovider = proxmox.second')
    project.write('provider "proxmox" { alias = "second" }\n' + twin, "b.tf").run("import", "proxmox_vm_qemu.b", "200")
    for flags in ([REPLACE], ["-destroy", "-target=proxmox_vm_qemu.a"]):
        assert "also in the state as proxmox_vm_qemu.b" in project.refused("plan", *flags)


def test_another_cluster_is_not_taken_for_one_that_has_lost_the_vm(project, pve, vm):
    with Simulator() as other:
        other.add_template()
        for _ in range(2):
            for words in (["apply"], ["destroy"], ["destroy", "-refresh=false"]):
                assert "on another cluster" in project.refused(*words, "-auto-approve", env=other.environment)
            other.add_vm(200, "theirs")
        assert other.changes() == []
    # The VM itself is proof enough.
    pve.fingerprint = "renewed"
    project.apply()
    assert project.a["cluster_fingerprint"] == "renewed"


def test_what_is_no_public_key_fails_the_plan(project, pve):
    for text in ("~/.ssh/id_ed25519.pub", f"\\ufeff{KEY}"):
        assert "sshkeys must be OpenSSH public keys" in project.vm(sshkeys=f'"{text}"').refused("plan")
