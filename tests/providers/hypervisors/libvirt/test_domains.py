"""Domains and networks, on a real libvirtd."""

import json
from xml.etree.ElementTree import tostring

import libvirt
import pytest

from madang.conformance import check_provider
from tests.providers.hypervisors.libvirt.projects import MIB, definition, disk, domain, pool, real_domain, volume

NETWORK = """resource "libvirt_network" "n" {
  name      = "n"
  addresses = ["192.0.2.0/24"]
  %s
}
"""
ON_NETWORK = "network_interface { network_name = libvirt_network.n.name }"


def test_every_resource_passes_the_conformance_kit(real, daemon, tmp_path, image):
    common = (
        pool(tmp_path / "pool")
        + volume("base", f'source = "{image}"')
        + volume("top", "base_volume_id = libvirt_volume.base.id")
        + volume("seed", 'user_data = "#cloud-config"', 'network_config = "version: 2"', kind="cloudinit_disk")
    )
    fixed = [disk("top"), 'firmware = "efi"', 'machine = "q35"', "running = false", ON_NETWORK]
    first = ['cpu { mode = "host-model" }', 'graphics { listen_type = "none" }']
    second = [
        *("memory = 128", "vcpu = 2", "autostart = true", "qemu_agent = true", 'description = "two\\nlines"'),
        "cloudinit = libvirt_cloudinit_disk.seed.id",
        "disk {\n volume_id = libvirt_volume.data.id\n scsi = true\n}",
        'network_interface {\n bridge = "br0"\n mac = "52:54:00:AB:00:01"\n model = "e1000"\n}',
        'cpu { model = "Nehalem" }',
        'console { target_port = "0" }',
        'console { target_type = "virtio" }',
        "graphics {\n autoport = false\n port = 5911\n}",
        'boot_device { dev = ["network", "hd"] }',
    ]
    routed = 'mode = "route"\n domain = "lab.test"\n mtu = 1400\n autostart = false\n dhcp { enabled = false }'

    def drift():
        daemon.api.lookupByName("vm").setMemoryFlags(1 << 18, libvirt.VIR_DOMAIN_MEM_MAXIMUM)
        daemon.api.networkLookupByName("n").destroy()

    check_provider(
        "libvirt",
        common + NETWORK % "" + domain("vm", 'type = "qemu"', *fixed, *first),
        common + NETWORK % routed + volume("data", f"size = {MIB}") + domain("vm", 'type = "qemu"', *fixed, *second),
        folder=tmp_path / "kit",
        import_ids={
            **dict.fromkeys(["libvirt_pool", "libvirt_domain"], lambda item: item["name"]),
            **dict.fromkeys(["libvirt_network", "libvirt_volume", "libvirt_cloudinit_disk"], lambda item: item["id"]),
        },
        import_ignore=["source"],
        drift=drift,
        environment=real.environment,
    )
    assert daemon.contents() == []


def test_libvirt_gets_what_the_blocks_say(real, daemon):
    lines = ['cpu { mode = "host-model" }', "console {}", "graphics {}", "qemu_agent = true", "autostart = true"]
    lines += ['disk { file = "/data/b.qcow2" }', 'disk { file = "/a.iso" }', 'disk { block_device = "/dev/none" }']
    lines += ["network_interface { network_id = libvirt_network.n.id }", 'network_interface { bridge = "br0" }']
    real.write(NETWORK % "" + real_domain("vm", "running = false", "memory = 100", *lines)).apply()
    handle = daemon.api.lookupByName("vm")
    root = definition(handle)
    expected = [
        "memory[.='102400']",
        "cpu[@mode='host-model']",
        "devices/serial[@type='pty']",
        "devices/graphics[@type='vnc']/listen[@address='127.0.0.1']",
        "devices/channel/target[@name='org.qemu.guest_agent.0']",
        "devices/disk/driver[@type='qcow2']/../source[@file='/data/b.qcow2']/../target[@dev='vda']",
        "devices/disk[@device='cdrom']/source[@file='/a.iso']/../target[@bus='scsi']",
        "devices/disk[@type='block']/source[@dev='/dev/none']/../target[@dev='vdb']",
        "devices/interface[1]/source[@network='n']",
        "devices/interface[2]/source[@bridge='br0']",
    ]
    assert [path for path in expected if root.find(path) is None] == [], handle.XMLDesc()
    assert handle.autostart() and root.find("os").get("firmware") is None
    network = daemon.api.networkLookupByName("n").XMLDesc()
    assert "<forward mode='nat'>" in network and "<range start='192.0.2.2' end='192.0.2.254'/>" in network
    real.assert_settled()


def test_os_is_another_way_to_give_the_machine(real, daemon):
    text = real_domain("vm", "running = false", 'os = { type = "hvm", machine = "pc", boot_devices = ["cdrom", "hd"] }')
    real.write(text).apply()
    os = definition(daemon.api.lookupByName("vm")).find("os")
    assert os.find("type").get("machine").startswith("pc-i440fx") and os.find("boot").get("dev") == "cdrom"
    real.assert_settled()
    assert real.write(text.replace('"cdrom", ', "")).changes() == {"libvirt_domain.vm": "update"}
    real.write(text.replace('machine = "pc"', 'firmware = "efi"')).apply()
    assert definition(daemon.api.lookupByName("vm")).find("os").get("firmware") == "efi"
    real.assert_settled()


def test_a_change_says_whether_it_restarts_the_vm(real, daemon):
    def change(*lines):
        said, handle = real.write(real_domain("vm", *lines)).applied(), daemon.api.lookupByName("vm")
        real.assert_settled()
        waits = real.attributes("libvirt_domain.vm")["restart_required"]
        return said, (handle.ID() - first, handle.maxMemory() >> 10, waits)

    real.write(real_domain("vm", "memory = 64")).apply()
    first = daemon.api.lookupByName("vm").ID()
    said, now = change("memory = 64", "autostart = true", 'description = "new"')
    assert "Restart needed" not in said and now == (0, 64, False)
    said, now = change("memory = 96", "restart_on_change = false")
    assert "when you next stop and start the VM" in said and now == (0, 64, True)
    said, now = change("memory = 96")
    assert "The apply shuts it down and starts it again" in said and now == (1, 96, False)

    # Undefined by hand, it still runs. Then it is switched off by hand.
    daemon.api.lookupByName("vm").undefine()
    assert change("memory = 96")[1] == (1, 96, False) and daemon.api.lookupByName("vm").isPersistent()
    daemon.api.lookupByName("vm").destroy()
    assert change("memory = 96")[1] == (2, 96, False)


def test_a_setting_that_is_only_taken_out_warns_of_its_restart(real):
    real.write(real_domain("vm", "memory = 64", 'cpuset = "0"')).apply()
    assert "the change of cpuset needs a restart" in real.write(real_domain("vm", "memory = 64")).said("plan")


def test_a_guest_is_asked_to_shut_down_if_its_disk_stays(real, daemon, tmp_path):
    storage = pool(tmp_path / "pool") + volume("a", f"size = {MIB}")
    real.write(storage + domain("vm", 'type = "qemu"', "shutdown_timeout = 1", disk("a"))).apply()
    said = real.applied("-replace=libvirt_domain.vm")
    assert 'Shutting down "vm"' in said and "did not shut down in 1 s" in said and (tmp_path / "pool/a").exists()
    assert "Shutting down" not in real.applied("-destroy")


def test_text_stays_text(real, daemon, tmp_path):
    text = "</name><vcpu>9</vcpu> &amp; 'a' \"b\" ]]> 마당\r\n"
    name = "<a b='c'>&\"마당"
    real.write(
        pool(tmp_path / "<pool>&")
        + volume("v", f"size = {MIB}").replace('name = "v"', f"name = {json.dumps(name)}")
        + real_domain("vm", "running = false", disk("v"), f"description = {json.dumps(text)}").replace(
            'name = "vm"', f"name = {json.dumps(name)}"
        )
    ).apply()
    root = definition(daemon.api.lookupByName(name))
    assert (root.findtext("description"), root.findtext("vcpu")) == (text.replace("\r", ""), "1")
    assert root.find("devices/disk/source").get("file") == str(tmp_path / "<pool>&" / name)
    real.assert_settled()


def test_a_domain_is_not_adopted_and_keeps_its_extras_when_imported(real, daemon):
    handle = daemon.api.defineXML("""<domain type='qemu'><name>vm</name><memory>65536</memory>
      <metadata><x:note xmlns:x='urn:example'>mine</x:note></metadata><os><type>hvm</type></os><devices>
      <disk type='file'><source file='/old.img'/><target dev='hda' bus='ide'/><serial>S1</serial></disk>
      <graphics type='vnc' passwd='secret'/><watchdog model='i6300esb'/></devices></domain>""")
    real.write(
        real_domain("vm", "running = false", "graphics {}", 'disk { file = "/old.img" }', 'disk { file = "/n" }')
    )
    assert "Name already in use" in real.apply_error() and not real.objects()
    real.run("import", "libvirt_domain.vm", handle.UUIDString())
    assert "0 added, 1 changed, 0 destroyed" in real.applied()
    text = handle.XMLDesc(libvirt.VIR_DOMAIN_XML_SECURE)
    assert [
        part for part in ("mine", "S1", "dev='hda'", "passwd='secret'", "watchdog", "/n'") if part not in text
    ] == []
    real.assert_settled()

    # Another domain of the same name is not the one in the state.
    root = definition(handle)
    root.remove(root.find("uuid"))
    handle.undefine()
    daemon.api.defineXML(tostring(root, encoding="unicode"))
    real.apply("-destroy")
    assert daemon.contents() == ["vm"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('disk { file = "/missing.img" }', "/missing.img"),
        (
            "network_interface {\n network_name = libvirt_network.n.name\n wait_for_lease = true\n}",
            "had none after 0 s",
        ),
    ],
)
def test_a_vm_that_does_not_come_up_stays_in_the_state(real, daemon, line, message):
    real.write(NETWORK % "" + real_domain("vm", "wait_timeout = 0", 'firmware = "uefi"', line))
    assert message in real.apply_error()
    assert real.objects()["libvirt_domain.vm"]["status"] == "tainted"
    real.apply("-destroy")
    assert daemon.contents() == []


def test_a_network_is_not_replaced_under_a_running_vm(real, daemon):
    by_id = real_domain("vm", "network_interface { network_id = libvirt_network.n.id }")
    real.write(NETWORK % "" + real_domain("vm", ON_NETWORK)).apply()
    assert "Network in use" in real.write(NETWORK % 'mode = "none"' + real_domain("vm", ON_NETWORK)).plan_error()
    run = daemon.api.lookupByName("vm").ID()
    real.write(NETWORK % "dhcp { enabled = true }" + by_id).apply()
    assert daemon.api.lookupByName("vm").ID() == run
    real.write(NETWORK % 'mode = "none"' + by_id).apply()
    assert daemon.api.lookupByName("vm").ID() == run + 1
    real.assert_settled()
