"""Moving VMs between two real daemons, mostly with examples/two-hosts."""

import shutil
import subprocess

import libvirt
import pytest

from madang._providers.libvirt.migration import copying, domains
from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import EXAMPLE, MIB, Project, definition, real_domain
from tests.support.ansible import read_inventory

LEFT, RIGHT = f"{IMAGES}/left", f"{IMAGES}/right"
NVRAM = "/var/lib/libvirt/qemu/nvram/web_VARS.fd"
ROOT = "web-root.qcow2"


@pytest.fixture
def fleet(tmp_path, environment, daemon, other, image):
    shutil.copytree(EXAMPLE.parent / "two-hosts", tmp_path / "fleet")
    for host in (daemon, other):
        subprocess.run(host.in_its_network("ip", "link", "add", "br0", "type", "bridge"), capture_output=True)
    project = Project("madang", tmp_path / "fleet", environment)
    project.write('resource "libvirt_domain" "vm" { shutdown_timeout = 0 }', "override.tf")
    hosts = {"left": {"uri": daemon.uri, "pool_path": LEFT}, "right": {"uri": other.uri, "pool_path": RIGHT}}
    project.set(hosts=hosts, image={"source": str(image)}, ssh_public_key="ssh-ed25519 AAAA", emulate=True)
    return on(project, "left").init()


def on(project, host, **more):
    return project.set(vms={"web": {"host": host, "ip": "192.0.2.11", "memory": 128, "vcpu": 1, "disk_gib": 1} | more})


def qemu_io(host, path, command):
    result = subprocess.run(host.in_its_files("qemu-io", "-c", command, path), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result


def written(host, folder):
    """Stop the VM, write to its disk, and start it again."""
    (vm := host.api.lookupByName("web")).destroy()
    qemu_io(host, f"{folder}/{ROOT}", "write -q -P 9 8M 1M")
    vm.create()
    return vm


def assert_has_its_data(host, folder):
    host.api.lookupByName("web").destroy()
    qemu_io(host, f"{folder}/{ROOT}", "read -q -P 9 8M 1M")
    qemu_io(host, f"{folder}/{ROOT}", "read -q -P 7 1M 1M")  # from the base


def files(host, folder):
    return sorted(path.name for path in host.file(folder).iterdir())


def test_a_vm_moves_with_its_disks_and_its_uefi_variables(fleet, daemon, other, tmp_path):
    fleet.apply()
    before = written(daemon, LEFT)
    uuid, mac = before.UUIDString(), definition(before).find("devices/interface/mac").attrib
    with daemon.file(NVRAM).open("r+b") as nvram:
        nvram.seek(-4, 2), nvram.write(b"mine")

    said = on(fleet, "right").applied()
    assert "0 added, 3 changed, 0 destroyed" in said and "Restart needed" in said
    after = other.api.lookupByUUIDString(uuid)
    assert (after.isActive(), after.autostart()) == (1, 1)
    assert (
        definition(after).find("devices/interface/mac").attrib == mac
        and "urn:madang:libvirt:move" not in after.XMLDesc()
    )
    assert other.file(NVRAM).read_bytes().endswith(b"mine")
    assert (daemon.contents(), files(daemon, LEFT)) == (["fleet"], ["base.qcow2"])
    fleet.assert_settled()
    groups, variables = read_inventory(fleet.outputs()["ansible_inventory"], tmp_path)
    assert (groups, variables["web"]) == ({"on_right": ["web"]}, {"ansible_host": "192.0.2.11", "ansible_user": "ops"})
    assert_has_its_data(other, RIGHT)

    # With no refresh since its arrival, and with another change on the way.
    on(fleet, "left", memory=160).apply()
    assert daemon.api.lookupByName("web").info()[:2] == [libvirt.VIR_DOMAIN_RUNNING, 160 << 10]
    assert_has_its_data(daemon, LEFT)
    fleet.apply("-destroy")
    assert daemon.contents() == other.contents() == []


def test_a_running_vm_moves_without_stopping(fleet, daemon, other):
    daemon.link_to(other, "100.64.0.1/30", "100.64.0.2/30")

    def live(**settings):
        right = {"uri": other.uri, "pool_path": RIGHT, "live_migration": settings or None}
        return fleet.set(hosts={"left": {"uri": daemon.uri, "pool_path": LEFT}, "right": right})

    live().write('resource "libvirt_domain" "vm" { restart_on_change = false }', "z_override.tf").apply()
    vm = written(daemon, LEFT)
    running = vm.ID()
    assert "it would have to stop, since the provider has no live_migration" in on(fleet, "right").plan_error()
    assert "ca-cert.pem" in live(address="100.64.0.2").apply_error()  # The daemons have no certificates.
    assert (vm.ID(), other.contents(), files(other, RIGHT)) == (running, ["fleet"], ["base.qcow2"])
    assert "Restart needed" not in live(address="100.64.0.2", tls=False).applied()
    assert other.api.lookupByName("web").state() == [libvirt.VIR_DOMAIN_RUNNING, libvirt.VIR_DOMAIN_RUNNING_MIGRATED]
    assert (daemon.contents(), files(daemon, LEFT)) == (["fleet"], ["base.qcow2"])
    fleet.assert_settled()
    assert_has_its_data(other, RIGHT)


def test_a_move_that_fails_or_is_cut_off_loses_nothing(fleet, daemon, other, monkeypatch):
    fleet.apply()
    vm = written(daemon, LEFT)

    def fail(*_):
        raise libvirt.libvirtError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_file", fail)
        assert "No space left" in on(fleet, "right").apply_error()
        assert vm.isActive() and files(other, RIGHT) == ["base.qcow2"]
        assert "Only a refresh can tell" in fleet.apply_error("-refresh=false")
        assert on(fleet, "left").changes() == {'libvirt_volume.root["web"]': "update"}  # only of base_volume_id

        # As if the process had been killed: the copies stay, and go stale when the VM runs again.
        patch.setattr(domains._Move, "_take_back", lambda *_: None)
        on(fleet, "right").apply_error()
    assert ROOT in files(other, RIGHT) and "was cut off" in on(fleet, "left").plan_error()
    qemu_io(daemon, f"{LEFT}/{ROOT}", "write -q -P 5 16M 1M")

    other.api.defineXML(vm.XMLDesc())
    assert "VM is on two hosts" in on(fleet, "right").plan_error()
    other.api.lookupByName("web").undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_NVRAM)

    with monkeypatch.context() as patch:
        patch.setattr(domains, "_delete_original", fail)
        fleet.apply_error()
    assert ROOT in files(daemon, LEFT) and daemon.contents() == ["fleet"]
    assert "VM has moved" in on(fleet, "left").plan_error()
    assert "0 added, 1 changed, 0 destroyed" in on(fleet, "right").applied()
    assert files(daemon, LEFT) == ["base.qcow2"]
    fleet.assert_settled()
    assert_has_its_data(other, RIGHT)
    qemu_io(other, f"{RIGHT}/{ROOT}", "read -q -P 5 16M 1M")


def test_what_cannot_move_is_refused_with_the_reason(fleet, daemon, other):
    fleet.apply()
    vm, pool = daemon.api.lookupByName("web"), other.api.storagePoolLookupByName("fleet")
    running = vm.ID()
    assert "its size changes too" in on(fleet, "right", disk_gib=2).plan_error()
    assert '"web-seed.iso" cannot move: the plan would replace it' in on(fleet, "right", ip="192.0.2.9").plan_error()
    assert "does not move in this plan" in on(fleet, "right").plan_error("-target=libvirt_volume.root")

    other.virsh("vol-create-as", "fleet", ROOT, "1M")
    daemon.virsh(f"vol-create-as fleet extra 1M; attach-disk web {LEFT}/extra vdx --config")
    said = fleet.plan_error()
    assert f"already has {RIGHT}/{ROOT}" in said and f"{LEFT}/extra would stay behind" in said
    pool.storageVolLookupByName(ROOT).delete()
    daemon.virsh("detach-disk web vdx --config")

    qemu_io(other, f"{RIGHT}/base.qcow2", "write -q -P 8 1M 1M")  # It is as long as before.
    assert "is not the same image" in fleet.apply_error()
    qemu_io(other, f"{RIGHT}/base.qcow2", "write -q -P 8 4M 1M")
    assert "is not the same image" in fleet.plan_error()
    assert (vm.ID(), files(other, RIGHT)) == (running, ["base.qcow2"])


def test_a_volume_that_no_vm_has_moves_alone_and_stays_sparse(real, daemon, other):
    def placed(host):
        return real.write(f"""
        provider "libvirt" {{
          uri          = "{host.uri}"
          migrate_from = ["{daemon.uri}"]
        }}
        resource "libvirt_volume" "data" {{
          name   = "data"
          format = "raw"
          size   = {512 * MIB}
        }}
        """)

    for host in (daemon, other):
        host.virsh(f"pool-define-as default dir --target {IMAGES}/default; pool-start default --build")
    placed(daemon).apply()
    with daemon.file(path := f"{IMAGES}/default/data").open("r+b") as file:
        file.seek(100 * MIB), file.write(b"kept")
    grown = placed(other).read("main.tf").replace(f"size   = {512 * MIB}", f"capacity = {600 * MIB}")
    assert "its size changes too" in real.write(grown).plan_error()
    assert "1 changed" in placed(other).applied()
    with other.file(path).open("rb") as file:
        assert (file.seek(100 * MIB), file.read(4), file.seek(0, 2))[1:] == (b"kept", 512 * MIB)
    assert other.file(path).stat().st_blocks * 512 < MIB and not daemon.file(path).exists()
    real.assert_settled()


def test_several_vms_swap_hosts_with_their_uefi_variables(real, daemon, other):
    hosts = {"a": daemon, "b": other}

    def placed(places):
        text = "".join(
            f'provider "libvirt" {{\n alias = "{name}"\n uri = "{host.uri}"\n'
            f'migrate_from = ["{daemon.uri}", "{other.uri}"]\n}}\n'
            for name, host in hosts.items()
        )
        lines = ('firmware = "efi"', "running = false")
        vms = (real_domain(f"vm{at}", f"provider = libvirt.{place}", *lines) for at, place in enumerate(places))
        return real.write(text + "".join(vms))

    placed("aaabbb").apply()
    for at, place in enumerate("aaabbb"):
        hosts[place].file(NVRAM.replace("web", f"vm{at}")).write_text(f"of {at}")
    placed("bbbaaa").apply()
    found = [hosts[place].file(NVRAM.replace("web", f"vm{at}")).read_text() for at, place in enumerate("bbbaaa")]
    assert found == [f"of {at}" for at in range(6)] and len(daemon.contents()) == len(other.contents()) == 6
