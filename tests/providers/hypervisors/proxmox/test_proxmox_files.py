"""ISOs, cloud images and cloud-init disks on the simulator."""

import hashlib
import random
from io import BytesIO

import pycdlib

from tests.support.proxmox.endpoints.files import put_file

URL = "https://images.example.com/talos.iso"
SEED = "local:iso/tf-ci-web.iso"
FILES = """
resource "proxmox_storage_iso" "talos" {
  pve_node = "pve"
  storage  = "local"
  filename = "talos-1.iso"
  url      = "https://images.example.com/talos.iso"
  checksum = "SUM"
  lifecycle { create_before_destroy = true }
}
resource "proxmox_storage_file" "image" {
  pve_node = "pve"
  storage  = "local"
  content  = "import"
  filename = "noble.qcow2"
  source   = "noble.img"
}
resource "proxmox_cloud_init_disk" "seed" {
  pve_node  = "pve"
  storage   = "local"
  name      = "web"
  user_data = "#cloud-config\\n# 마당"
}
""".replace("SUM", hashlib.sha512(b"talos").hexdigest().upper())
DISKS = """
disk {
  slot        = "scsi0"
  storage     = "ceph"
  size        = "20G"
  import_from = proxmox_storage_file.image.id
}
disk {
  slot = "ide0"
  type = "cdrom"
  iso  = proxmox_storage_iso.talos.id
}
disk {
  slot = "ide2"
  type = "cdrom"
  iso  = proxmox_cloud_init_disk.seed.id
}
"""


def user_data(pve):
    iso, text = pycdlib.PyCdlib(), BytesIO()
    iso.open_fp(BytesIO(pve.files[SEED][0]))
    assert iso.pvd.volume_identifier.strip() == b"cidata"
    assert sorted(next(iso.walk(joliet_path="/"))[2]) == ["meta-data", "user-data"]
    iso.get_file_from_iso_fp(text, joliet_path="/user-data")
    return text.getvalue().decode()


def test_a_vm_from_files_that_the_same_apply_uploads(project, pve):
    volumes, image, pve.images[URL] = set(pve.volumes), random.randbytes(300_000), b"talos"
    (project.folder / "noble.img").write_bytes(image)
    assert "Warning" not in project.write(FILES, "files.tf").vm(DISKS, clone=None).init().applied()
    vm = pve.vms[200]
    assert (pve.files["local:import/noble.qcow2"][0], user_data(pve)) == (image, "#cloud-config\n# 마당")
    created = next(form for request, form in pve.requests if request == "POST /nodes/pve/qemu")
    assert "import-from=local:import/noble.qcow2" in created["scsi0"] and vm.config["scsi0"].endswith("size=20G")
    project.assert_settled()

    # A new release, a new seed and a new image leave the VM and its disk in place. A second disk takes the image.
    (project.folder / "noble.img").write_bytes(b"newer")
    project.write(FILES.replace("talos-1", "talos-2").replace("마당", "new"), "files.tf")
    project.vm(DISKS, DISKS.split("}")[0].replace("scsi0", "scsi1").replace("20G", "5G") + "}", clone=None).apply()
    assert (pve.vms[200], user_data(pve), pve.files["local:import/noble.qcow2"][0]) == (
        vm,
        "#cloud-config\n# new",
        b"newer",
    )
    assert vm.config["ide0"].startswith("local:iso/talos-2.iso") and "local:iso/talos-1.iso" not in pve.volumes
    assert vm.config["scsi1"].endswith("size=5G")
    (project.folder / "noble.img").unlink()
    project.assert_settled()

    pve.add_vm(300, "by-hand", ide2="local:iso/talos-2.iso,media=cdrom")
    assert "VM 300 has local:iso/talos-2.iso" in project.refused("plan", "-destroy")
    pve.remove_vm(300)
    project.run("plan", "-destroy", "-out=p.plan")
    pve.add_vm(300, "by-hand", ide2=f"{SEED},media=cdrom")
    assert "File is in use" in project.refused("apply", "p.plan")
    assert pve.volumes == volumes | {SEED}


def test_a_file_of_someone_else_is_never_overwritten_or_deleted(project, pve):
    (project.folder / "noble.img").write_bytes(b"ours")
    pve.images[URL], theirs = b"tampered", "local:import/noble.qcow2"
    project.write(FILES).init().run("plan", "-out=p.plan")
    put_file(pve, theirs, b"theirs")
    error = project.refused("apply", "p.plan")
    assert "File already exists" in error and "checksum mismatch" in error
    assert list(project.objects()) == ["proxmox_cloud_init_disk.seed"]
    assert f"import pve/{theirs}" in project.refused("plan")

    pve.images[URL] = b"talos"
    project.run("import", "proxmox_storage_file.image", f"pve/{theirs}")
    assert "1 added, 0 changed, 0 destroyed" in project.applied()
    assert pve.files[theirs][0] == b"theirs"
    for old, new, error in [
        ('"talos-1.iso"', '"tf-ci-web.iso"', "File given twice"),
        ('"talos-1.iso"', '"talos 1.iso"', "only letters"),
        ('"noble.qcow2"', '"noble.img"', "must end in one of .qcow2"),
        ('"noble.qcow2"', f'"b.qcow2"\nchecksum = "md5:{"0" * 32}"', "Checksum mismatch"),
        ('"local"', '"ceph"', "Storage not available"),
    ]:
        assert error in project.write(FILES.replace(old, new)).refused("plan")

    pve.fail("GET .*/content", "storage is not online")
    project.write(FILES).refused("plan")
    put_file(pve, SEED, pve.files[SEED][0])
    assert "Another file has this name" in project.applied("-destroy")
    assert SEED in pve.volumes and theirs not in pve.volumes


def qcow2(gibibytes):
    return b"QFI\xfb" + bytes(20) + (gibibytes << 30).to_bytes(8, "big")


def test_no_vm_is_deleted_for_one_that_its_image_cannot_make(project, pve):
    image, disk = "resource" + FILES.split("resource")[2], DISKS.split("}")[0] + "}"
    (source := project.folder / "noble.img").write_bytes(qcow2(10))
    project.write(image, "files.tf").vm(disk, clone=None).init().apply()
    vm, replacing = pve.vms[200], ("plan", "-replace=proxmox_vm_qemu.a")
    small = disk.replace("20G", "8G")
    assert "holds a disk of 10G" in project.vm(small, clone=None).refused(*replacing)
    assert "holds a disk of 10G" in project.vm(disk, small.replace("scsi0", "scsi1"), clone=None).refused("plan")
    source.write_bytes(qcow2(30))
    assert "holds a disk of 30G" in project.vm(disk, clone=None).refused(*replacing)

    source.write_bytes(qcow2(10))
    project.write(image.replace("noble.qcow2", "new.qcow2").replace('"pve"', '"pve2"'), "files.tf")
    assert 'sees no "local:import/new.qcow2" on pve.' in project.refused(*replacing)
    project.write(image.replace("noble.img", "typo.img"), "files.tf")
    assert "there is no typo.img to upload" in project.refused("plan")
    project.write(None, "files.tf")
    project.vm(disk.replace("proxmox_storage_file.image.id", '"local:import/noble.qcow2"'), clone=None)
    assert "This plan also deletes" in project.refused(*replacing)

    # A download's size is known only in the apply, which then makes no VM that it could not finish.
    pve.images[URL] = qcow2(30)
    project.write(image.replace('source   = "noble.img"', f'url = "{URL}"'), "files.tf")
    project.write(project.vm(disk, clone=None).read("main.tf").replace('"a"', '"b"').replace("200", "201"), "b.tf")
    assert "holds a disk of 30G" in project.applied(status=1)
    assert (pve.vms[200], 201 in pve.vms) == (vm, False)
