"""A change touches only the XML that it names, and is read back."""

import re
from xml.etree.ElementTree import fromstring

import libvirt

from tests.providers.hypervisors.libvirt.projects import MIB, definition, disk, edit, lacking, pool, real_domain, volume

CPU = r"<cpu [^>]*/>"
LAYOUT = """<cpu mode='maximum' migratable='off'><topology sockets='2' cores='1' threads='2'/>
  <feature policy='disable' name='avx'/><maxphysaddr mode='emulate' bits='46'/>
  <numa><cell id='0' cpus='0-1' memory='131072'/><cell id='1' cpus='2-3' memory='393216'/></numa></cpu>"""


def test_a_display_keeps_its_password(change, daemon):
    change("graphics {}")
    edit(daemon.api.lookupByName("vm"), {"<graphics ": "<graphics passwd='letmein' keymap='de' "})
    kept = "devices/graphics[@passwd='letmein'][@keymap='de']"
    assert not lacking(change('graphics { listen_address = "127.0.0.2" }'), f"{kept}/listen[@address='127.0.0.2']")
    assert not lacking(change("graphics {\n autoport = false\n port = 5911\n}"), f"{kept}[@port='5911']")
    assert not lacking(change('graphics { listen_type = "none" }'), f"{kept}/listen[@type='none']")
    assert not lacking(change('graphics { type = "spice" }'), f"{kept}[@type='spice'][@autoport='yes']")
    assert change().find("devices/graphics") is None


def test_cells_topology_and_features_survive_and_are_made_to_fit(change, real, daemon):
    change("vcpu = 4", 'cpu { mode = "maximum" }')
    edit(daemon.api.lookupByName("vm"), {CPU: LAYOUT, "<memory ": "<memory dumpCore='off' "})
    kept = ["cpu/feature[@name='avx']", "cpu/maxphysaddr[@bits='46']", "memory[@dumpCore='off'][.='1048576']"]
    kept += ["cpu/topology[@sockets='2'][@cores='2'][@threads='2']", "currentMemory[.='1048576']"]
    kept += ["cpu/numa/cell[@cpus='0-3'][@memory='262144']", "cpu/numa/cell[@cpus='4-7'][@memory='786432']"]
    for cpu in ('cpu { mode = "maximum" }', 'cpu { mode = "host-model" }', 'cpu { model = "Nehalem" }', ""):
        assert lacking(change("vcpu = 8", "memory = 1024", cpu), *kept) == [], cpu
    for line, reason in (("vcpu = 7", "CPU topology"), ("vcpu = 8\nmemory = 1", "NUMA cells")):
        assert reason in real.write(real_domain("vm", "running = false", line)).plan_error()
    edit(daemon.api.lookupByName("vm"), {"cpus='0-3'": "cpus='0,2,4,6'", "cpus='4-7'": "cpus='1,3,5,7'"})
    assert "cannot be shared out" in real.write(real_domain("vm", "running = false", "vcpu = 16")).plan_error()


def test_a_balloon_and_offline_cpus_stay_while_they_fit(change, daemon):
    change("vcpu = 4")
    by_hand = {"524288</currentMemory>": "262144</currentMemory>", "<vcpu ": "<vcpu current='2' "}
    edit(daemon.api.lookupByName("vm"), by_hand)
    assert not lacking(change("vcpu = 6", "memory = 1024"), "currentMemory[.='262144']", "vcpu[@current='2'][.='6']")
    assert not lacking(change("memory = 128"), "currentMemory[.='131072']", "vcpu[.='1']")


def test_disks_and_consoles_keep_their_tuning(change, daemon, tmp_path):
    storage = pool(tmp_path / "pool") + "".join(volume(name, f"size = {MIB}") for name in "abc")
    change(disk("a"), disk("b"), "console {}", beside=storage)
    by_hand = {
        "<target dev='vdb' bus='virtio'/>": "<target dev='vdf' bus='virtio'/><serial>S1</serial>",
        "<serial type='pty'>": "<serial type='pty'><log file='/log'/>",
        "</serial>\n    <console": "</serial><serial type='pty'><target port='1'/></serial><console",
    }
    edit(daemon.api.lookupByName("vm"), by_hand)
    root = change(disk("b"), disk("c"), "console {}", 'console { target_type = "virtio" }', beside=storage)
    kept = ["devices/disk[serial='S1']/target[@dev='vdf']", "devices/serial/log", "devices/serial/target[@port='1']"]
    assert lacking(root, *kept, "devices/disk/target[@dev='vdg']") == []
    root = change("disk {\n volume_id = libvirt_volume.b.id\n scsi = true\n}", "console {}", beside=storage)
    assert not lacking(root, "devices/disk[serial='S1']/target[@bus='scsi']", "devices/serial/log")


def test_an_interface_keeps_its_mac_and_tuning_when_another_goes(change, daemon):
    first, second = (f'network_interface {{ bridge = "br{number}" }}' for number in range(2))
    mac = change(first, second).find("devices/interface[2]/mac").get("address")
    edit(daemon.api.lookupByName("vm"), {"<source bridge='br1'/>": "<source bridge='br1'/><mtu size='9000'/>"})
    assert not lacking(change(second), f"devices/interface/mac[@address='{mac}']/../mtu")
    assert not lacking(change(first, second), f"devices/interface[2]/mac[@address='{mac}']/../mtu")
    root = change(first, 'network_interface {\n bridge = "br1"\n mac = "52:54:00:00:00:09"\n}')
    assert not lacking(root, "devices/interface[2]/mac[@address='52:54:00:00:00:09']/../mtu")


def test_an_interface_keeps_its_mac_when_its_network_changes_as_another_comes(change):
    mac = change('network_interface { bridge = "br0" }').find("devices/interface/mac").get("address")
    late = 'resource "terraform_data" "x" { input = "br1" }\n'
    lines = ["network_interface { bridge = terraform_data.x.output }", 'network_interface { bridge = "br2" }']
    assert not lacking(change(*lines, beside=late), f"devices/interface[1]/mac[@address='{mac}']")


def test_a_boot_order_that_cannot_be_set_is_an_error(change, real, daemon):
    line = 'network_interface { bridge = "br0" }'
    change(line)
    edit(daemon.api.lookupByName("vm"), {"<boot dev='hd'/>": "", "</interface>": "<boot order='1'/></interface>"})
    assert not lacking(change(line, "memory = 64"), "devices/interface/boot")
    text = real_domain("vm", "running = false", line, 'boot_device { dev = ["cdrom"] }')
    assert "Conflicting boot orders" in real.write(text).apply_error()


def test_a_change_that_does_not_take_fails_and_restarts_nothing(real, daemon, monkeypatch):
    real.write(real_domain("vm", "memory = 64")).apply()
    run, defining = daemon.api.lookupByName("vm").ID(), libvirt.virConnect.defineXML
    monkeypatch.setattr(
        libvirt.virConnect, "defineXML", lambda api, text: defining(api, text.replace("98304", "65536"))
    )
    assert "did not store memory as planned" in real.write(real_domain("vm", "memory = 96", "vcpu = 2")).apply_error()
    handle = daemon.api.lookupByName("vm")
    assert (handle.ID(), definition(handle).findtext("vcpu")) == (run, "1")
    assert real.attributes("libvirt_domain.vm")["memory"] == 64


def network(*lines, subnet="192.0.2.0/24", name="n"):
    return "\n".join(['resource "libvirt_network" "n" {', f'name = "{name}"', f'addresses = ["{subnet}"]', *lines, "}"])


def test_a_network_keeps_its_reservations_and_records_when_it_is_replaced(real, daemon):
    real.write(network()).apply()
    old = daemon.api.networkLookupByName("n").XMLDesc(libvirt.VIR_NETWORK_XML_INACTIVE)
    by_hand = "<dns><host ip='192.0.2.9'><hostname>db</hostname></host></dns><portgroup name='g'/></network>"
    old = old.replace("</dhcp>", "<host mac='52:54:00:00:00:09' ip='192.0.2.9'/></dhcp>").replace("</network>", by_hand)
    daemon.api.networkDefineXML(old.replace("192.0.2.254", "192.0.2.99"))

    def replaced(text, name="n"):
        assert "1 added, 0 changed, 1 destroyed" in real.write(text).applied()
        real.assert_settled()
        return fromstring(daemon.api.networkLookupByName(name).XMLDesc())

    kept = ["ip/dhcp/host[@ip='192.0.2.9']", "dns/host/hostname", "portgroup"]
    root = replaced(network('mode = "route"', "mtu = 1400", 'domain = "lab.test"'))
    assert lacking(root, *kept, "ip/dhcp/range[@end='192.0.2.99']", "forward[@mode='route']") == []
    root = replaced(network(subnet="192.0.2.0/25", name="m"), "m")
    assert lacking(root, *kept, "ip[@prefix='25']/dhcp/range[@end='192.0.2.126']") == []
    for text in (
        network(subnet="198.51.100.0/24"),
        network("dhcp { enabled = false }"),
        network("dns { enabled = false }"),
    ):
        assert "Would lose settings that were made by hand" in real.write(text).plan_error()


def test_reservations_outlive_a_replacement_that_fails_half_way(real, daemon):
    real.write(network()).apply()
    old = daemon.api.networkLookupByName("n").XMLDesc(libvirt.VIR_NETWORK_XML_INACTIVE)
    daemon.api.networkDefineXML(old.replace("</dhcp>", "<host mac='52:54:00:00:00:09' ip='192.0.2.9'/></dhcp>"))
    daemon.api.networkDefineXML("<network><name>theirs</name><bridge name='taken0'/></network>")
    assert "already in use" in real.write(network('bridge = "taken0"')).apply_error()
    assert real.objects() == {}
    real.write(network('bridge = "free0"')).apply()
    real.assert_settled()
    root = fromstring(daemon.api.networkLookupByName("n").XMLDesc())
    assert lacking(root, "ip/dhcp/host[@ip='192.0.2.9']", "bridge[@name='free0']", "metadata") == ["metadata"]


def test_a_network_without_such_settings_takes_any_change(real, daemon):
    first = "lifecycle { create_before_destroy = true }"
    bridged = re.sub("addresses.*", "", network('mode = "bridge"', 'bridge = "br0"', name="m"))
    real.write(network()).apply()
    for text in (network(first, subnet="198.51.100.0/24", name="m"), bridged, network("dns { enabled = false }")):
        assert "1 added, 0 changed, 1 destroyed" in real.write(text).applied()
        real.assert_settled()


def test_a_pool_keeps_its_permissions_when_it_is_replaced(real, daemon, tmp_path):
    real.write(pool(tmp_path / "one")).apply()
    old = daemon.api.storagePoolLookupByName("p").XMLDesc(libvirt.VIR_STORAGE_XML_INACTIVE)
    mine = f"<target><path>{tmp_path}/one</path><permissions><mode>0700</mode></permissions></target>"
    daemon.api.storagePoolDefineXML(re.sub("(?s)<target>.*</target>", mine, old))
    real.write(pool(tmp_path / "two")).apply()
    assert (tmp_path / "two").stat().st_mode & 0o777 == 0o700
