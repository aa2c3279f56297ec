"""libvirt_snapshot on a real libvirtd. test_snapshots.py has the snapshots that are taken by hand."""

import subprocess

import pytest

from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import MIB, definition, disk, pool, real_domain, volume

POOL = f"{IMAGES}/p"


def snapshot(name, *lines):
    body = "\n".join([f'name = "{name}"', "domain_id = libvirt_domain.vm.id", *lines])
    action = (
        f'action "libvirt_revert_snapshot" "{name}" {{\n config {{ snapshot_id = libvirt_snapshot.{name}.id }}\n}}\n'
    )
    return f'resource "libvirt_snapshot" "{name}" {{\n{body}\n}}\n{action}'


def machine(*lines, size=8):
    disks = volume("a", f"size = {size * MIB}") + volume("seed", kind="cloudinit_disk")
    return pool(POOL) + disks + real_domain("vm", disk("a"), "cloudinit = libvirt_cloudinit_disk.seed.id", *lines)


def on_its_disk(daemon, command):
    """Run a command of qemu-io on the VM's disk as the guest sees it, while the VM is stopped."""
    vm = daemon.api.lookupByName("vm")
    path = definition(vm).find("devices/disk/source").get("file")
    if was_running := vm.isActive():
        vm.destroy()
    result = subprocess.run(daemon.in_its_files("qemu-io", "-c", command, path), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result
    if was_running:
        vm.create()


def files(daemon):
    return sorted(path.name for path in daemon.file(POOL).iterdir())


def test_a_running_uefi_vm_is_snapshotted_reverted_and_merged(real, daemon):
    uefi = machine('firmware = "efi"')
    real.write(uefi).apply()
    assert "runs with UEFI" in real.write(snapshot("one", 'type = "internal"'), "one.tf").plan_error()
    on_its_disk(daemon, "write -q -P 1 0 1k")
    real.write(snapshot("one"), "one.tf").apply()
    on_its_disk(daemon, "write -q -P 2 0 1k")
    real.write(snapshot("two"), "two.tf").apply()
    on_its_disk(daemon, "write -q -P 3 0 1k")
    assert files(daemon) == ["a", "seed", "vm-vda.one.qcow2", "vm-vda.two.qcow2"]
    assert "0 added, 1 changed" in real.write(snapshot("two", 'description = "<new>"'), "two.tf").applied()
    real.assert_settled()

    assert "Not the newest snapshot" in real.apply_error("-invoke=action.libvirt_revert_snapshot.one")
    real.apply("-invoke=action.libvirt_revert_snapshot.two")
    assert daemon.api.lookupByName("vm").isActive()
    on_its_disk(daemon, "read -q -P 2 0 1k")
    on_its_disk(daemon, "write -q -P 4 0 1k")

    assert "Disk is under an overlay" in real.write(machine('firmware = "efi"', size=16)).plan_error()
    real.write(uefi).write(None, "one.tf").apply()
    assert files(daemon) == ["a", "seed", "vm-vda.two.qcow2"]
    real.write(machine('firmware = "efi"', size=16)).write(None, "two.tf").apply()
    assert (files(daemon), daemon.api.lookupByName("vm").blockInfo("vda")[0]) == (["a", "seed"], 16 * MIB)
    on_its_disk(daemon, "read -q -P 4 0 1k")
    real.assert_settled()


@pytest.mark.parametrize("kind", ["external", "internal"])
def test_a_stopped_vms_snapshot_is_imported_and_goes_with_it(real, daemon, kind):
    real.write(machine("running = false") + snapshot("s", f'type = "{kind}"')).apply()
    on_its_disk(daemon, "write -q -P 1 0 1k")
    real.run("state", "rm", "libvirt_snapshot.s")
    assert 'import it with the id "vm/s"' in real.apply_error()
    real.run("import", "libvirt_snapshot.s", "vm/s")
    real.assert_settled()
    real.apply("-invoke=action.libvirt_revert_snapshot.s")
    on_its_disk(daemon, "read -q -P 0 0 1k")
    real.apply("-destroy")
    assert daemon.contents() == []


def test_what_would_leave_a_snapshot_that_cannot_be_deleted_is_refused(real, daemon):
    def written(*disks, more=""):
        volumes = "".join(volume(name, f"size = {MIB}") for name in "abc")
        vm = real_domain("vm", "running = false", *disks)
        return real.write(pool(POOL) + volumes + vm + snapshot("one") + more)

    two = snapshot("two", "depends_on = [libvirt_snapshot.one]")
    written(disk("a"), disk("b"), more=two).apply()
    for disks in ([disk("a")], [disk("b"), disk("a")], [disk("c"), disk("a"), disk("b")]):
        assert "by the name of its device" in written(*disks, more=two).plan_error()
    assert "of the other type" in written(disk("a"), disk("b"), more=snapshot("i", 'type = "internal"')).plan_error()

    # The older one goes, from under the newer, while the VM is stopped.
    on_its_disk(daemon, "write -q -P 1 0 1k")
    kept = written(disk("a"), disk("c"), disk("b")).read("main.tf").replace(snapshot("one"), snapshot("two"))
    real.write(kept).apply()
    assert files(daemon) == ["a", "b", "c", "vm-vda.two.qcow2", "vm-vdb.two.qcow2"]
    on_its_disk(daemon, "read -q -P 1 0 1k")


def test_an_overlay_is_not_merged_into_the_base_of_a_clone(real, daemon):
    vm, clone = machine("running = false"), volume("clone", "base_volume_id = libvirt_volume.a.id")
    real.write(vm + snapshot("s")).apply()
    real.write(vm).run("plan", "-out=saved")
    daemon.virsh("vol-create-as p late 8M --format qcow2 --backing-vol a --backing-vol-format qcow2")
    assert f"also the base of {POOL}/late" in real.said("apply", "saved", status=1)
    daemon.virsh("vol-delete late p")

    real.write(vm + snapshot("s") + clone).apply()
    assert f"also the base of {POOL}/clone" in real.write(vm + clone).plan_error()
    assert "2 destroyed" in real.write(vm).applied()


def test_a_disk_that_goes_with_the_next_restart_gets_no_overlay(real, daemon):
    real.write(text := machine("memory = 64", "restart_on_change = false") + volume("b", f"size = {MIB}")).apply()
    assert "runs with another vda" in real.write(text.replace(disk("a"), disk("b")) + snapshot("s")).apply_error()
    assert files(daemon) == ["a", "b", "seed"]


def test_a_revert_drops_saved_memory_and_never_goes_under_an_overlay(real, daemon):
    real.write(machine("memory = 64") + snapshot("s", 'type = "internal"')).apply()
    (vm := daemon.api.lookupByName("vm")).managedSave()
    real.apply("-invoke=action.libvirt_revert_snapshot.s")
    assert not vm.hasManagedSaveImage()
    daemon.virsh("snapshot-create-as vm later --disk-only --no-metadata")
    assert "Not the newest snapshot" in real.apply_error("-invoke=action.libvirt_revert_snapshot.s")
