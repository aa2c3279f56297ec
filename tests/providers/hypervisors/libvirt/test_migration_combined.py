"""Moves between two real daemons that meet other features, or other volumes."""

import libvirt
import pytest

from tests.providers.hypervisors.libvirt.daemon import IMAGES
from tests.providers.hypervisors.libvirt.projects import MIB, block, disk, real_domain, stylesheet

RAW = f'size = {8 * MIB}\nformat = "raw"'


@pytest.fixture
def hosts(real, daemon, other):
    """Each has the pool "default" in a folder of its own name. VMs move live."""
    daemon.link_to(other, "100.64.0.1/30", "100.64.0.2/30")
    hosts, uris = {"a": daemon, "b": other}, [daemon.uri, other.uri]
    for number, (name, host) in enumerate(hosts.items(), 1):
        host.virsh(f"pool-define-as default dir --target {IMAGES}/{name}; pool-start default --build")
        live = {"address": f"100.64.0.{number}", "tls": False}
        settings = {"alias": name, "uri": host.uri, "migrate_from": uris, "live_migration": live}
        real.write(block('provider "libvirt"', **settings), f"{name}.tf")
    return hosts


def volume_on(place, label, body=RAW, *, name=None, kind="volume"):
    return f'resource "libvirt_{kind}" "{label}" {{\nprovider = libvirt.{place}\nname = "{name or label}"\n{body}\n}}\n'


def vm_on(place, *lines):
    return real_domain("vm", f"provider = libvirt.{place}", "memory = 64", *lines)


def write(path, data):
    with path.open("r+b") as file:
        file.write(data)


def test_a_saved_plan_moves_a_vm_live_with_all_that_it_needs(real, hosts, image):
    watchdog = "<xsl:template match='devices'><xsl:copy><xsl:apply-templates/><watchdog model='i6300esb'/></xsl:copy>"

    def placed(place):
        volumes = (
            volume_on(place, "base", f'source = "{image}"')
            + volume_on(place, "root", "base_volume_id = libvirt_volume.base.id")
            + volume_on(place, "raw")
            + volume_on(place, "k", 'size = 65536\nformat = "raw"')
            + volume_on(place, "i", 'content = "{}"', kind="ignition")
        )
        boot = ("kernel = libvirt_volume.k.id", "coreos_ignition = libvirt_ignition.i.id")
        xml = block("xml", xslt=stylesheet(f"{watchdog}</xsl:template>"))
        return real.write(volumes + vm_on(place, disk("root"), disk("raw"), "tpm {}", *boot, xml))

    placed("a").apply()
    write(hosts["a"].file(f"{IMAGES}/a/raw"), b"kept")
    assert "Restart needed" not in placed("b").said("plan", "-out=saved")
    real.run("apply", "saved")
    real.assert_settled()
    vm = hosts["b"].api.lookupByName("vm")
    assert vm.state()[1] == libvirt.VIR_DOMAIN_RUNNING_MIGRATED
    for text in (vm.XMLDesc(), vm.XMLDesc(libvirt.VIR_DOMAIN_XML_INACTIVE)):
        assert text.count("<watchdog") == 1 and f"{IMAGES}/a/" not in text
    assert hosts["b"].file(f"{IMAGES}/b/raw").read_bytes().startswith(b"kept")
    assert hosts["b"].file(f"/var/lib/libvirt/swtpm/{vm.UUIDString()}/tpm2/tpm2-00.permall").exists()
    assert list(hosts["a"].file(f"{IMAGES}/a").iterdir()) == []


def test_a_disk_that_waits_for_a_restart_keeps_its_data_in_a_live_move(real, hosts):
    def placed(place, name):
        vm = vm_on(place, disk(name), "restart_on_change = false", "depends_on = [libvirt_volume.old]")
        return real.write(volume_on(place, "old") + volume_on(place, "new") + vm)

    placed("a", "old").apply()
    for name in ("old", "new"):
        write(hosts["a"].file(f"{IMAGES}/a/{name}"), name.encode())
    placed("a", "new").apply()
    placed("b", "new").apply()
    assert [hosts["b"].file(f"{IMAGES}/b/{name}").read_bytes()[:3] for name in ("old", "new")] == [b"old", b"new"]


def test_a_move_never_overwrites_a_volume_that_takes_its_name(real, hosts):
    def placed(place, *lines):
        return volume_on(place, "root") + vm_on(place, disk("root"), "running = false", *lines)

    real.write(placed("a")).apply()
    write(original := hosts["a"].file(f"{IMAGES}/a/root"), b"kept")
    said = real.write(placed("b") + volume_on("b", "twin", name="root")).plan_error()
    assert "libvirt_volume.twin would have the same name" in said

    # The plan cannot know this name, and the twin is made after the volume's own check.
    late = 'resource "terraform_data" "late" {\n input = "root"\n depends_on = [libvirt_volume.root]\n}\n'
    twin = volume_on("b", "twin", f'size = {MIB}\nformat = "raw"', name="${terraform_data.late.output}")
    assert "exists already" in real.write(placed("b", "depends_on = [libvirt_volume.twin]") + late + twin).apply_error()
    assert original.read_bytes().startswith(b"kept") and hosts["b"].file(f"{IMAGES}/b/root").stat().st_size == MIB
