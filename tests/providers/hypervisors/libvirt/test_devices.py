"""A domain's devices, on a real libvirtd. What needs hardware or a server is seen on QEMU's command line."""

import re

import libvirt
import pytest

from tests.providers.hypervisors.libvirt import gpu_host
from tests.providers.hypervisors.libvirt.projects import (
    MIB,
    block,
    definition,
    disk,
    domain,
    edit,
    lacking,
    pool,
    real_domain,
    volume,
)

OVMF = "/usr/share/OVMF/OVMF_%s_4M.fd"


def running_with(daemon):
    """The command line with which QEMU was last started."""
    return daemon.file("/var/log/libvirt/qemu/vm.log").read_text().rpartition("starting up")[2]


def absent(text, *parts):
    return [part for part in parts if part not in text]


def test_a_vm_starts_with_the_community_providers_forms_and_loses_them_again(real, daemon, tmp_path):
    (tmp_path / "kernel").write_bytes(bytes(0x10000))
    (tmp_path / "a.ign").write_text("{}")
    fixed = [f'firmware = "{OVMF % "CODE"}"', 'machine = ""', 'emulator = "/usr/bin/qemu-system-x86_64"']
    fixed += [block("nvram", file=f"{tmp_path}/vars.fd", template=OVMF % "VARS"), 'timeouts { create = "1m30s" }']
    lines = [
        *(f'kernel = "{tmp_path}/kernel"', 'cmdline = [{ b = "2", _ = "rw quiet" }, { a = "1" }]', 'metadata = "<m>"'),
        *(f'coreos_ignition = "{tmp_path}/a.ign;1f"', 'fw_cfg_name = "opt/org.flatcar-linux/config"'),
        *('boot_device { dev = ["network"] }', 'boot_device { dev = ["hd"] }', 'video { type = "vga" }'),
        block("console", type="tcp", target_port="0"),
        block("console", type="file", target_type="virtio", target_port="1", source_path=f"{tmp_path}/log"),
        block("graphics", type="vnc", listen_type="address", websocket=-1),
        block("filesystem", source=str(tmp_path), target="nine"),
        block("filesystem", source=str(tmp_path), target="fast", driver="virtiofs", readonly=False),
        block("tpm", model="tpm-crb", backend_type="emulator", backend_version="2.0"),
    ]
    real.write(real_domain("vm", "memory = 64", *fixed, *lines)).apply()
    real.assert_settled()
    parts = ["-append 'rw quiet b=2 a=1'", f"name=opt/org.flatcar-linux/config,file={tmp_path}/a.ign", "telnet=on"]
    parts += ['"VGA"', f"{tmp_path}/vars.fd", "virtconsole", "websocket=", "security_model=mapped", "readonly=on"]
    parts += ['"tag":"fast"', "memory-backend-memfd", '"share":true', "tpm-crb", "-tpmdev emulator"]
    assert absent(running_with(daemon), *parts) == []
    root = definition(daemon.api.lookupByName("vm"))
    assert [node.get("dev") for node in root.iterfind("os/boot")] == ["network", "hd"]
    assert root.findtext("metadata/*") == "<m>" and (tmp_path / "log").exists()

    said = real.write(real_domain("vm", "memory = 64", *fixed, "console {}")).applied()
    assert "0 added, 1 changed" in said and "Restart needed" in said
    assert [part for part in parts if part in running_with(daemon)] == ['"VGA"', f"{tmp_path}/vars.fd"]
    real.assert_settled()


def test_secure_boot_and_the_default_console(real, daemon):
    real.write(real_domain("vm", "memory = 64", "secure_boot = true")).apply()
    assert absent(running_with(daemon), "smm=on", "property=secure,value=on", "isa-serial") == []
    assert ".ms.fd" in daemon.api.lookupByName("vm").XMLDesc()
    real.assert_settled()
    assert real.write(real_domain("vm", "memory = 64", "console {}")).changes() == {}
    assert real.write(real_domain("vm", "memory = 64", "secure_boot = false")).changes() == {
        "libvirt_domain.vm": "delete+create"
    }


def test_disks_get_their_settings_and_keep_their_names_and_serials(change, daemon, tmp_path):
    def drives(*lines):
        nodes = change(*lines, beside=storage).iterfind("devices/disk")
        return {
            node.find("source").get("file")[-1]: (node.find("target").get("dev"), node.findtext("serial"))
            for node in nodes
        }

    def tuned(name, **settings):
        return block("disk", file=f"{tmp_path}/pool/{name}", **settings)

    storage = pool(tmp_path / "pool") + "".join(volume(name, f"size = {MIB}") for name in "abcd")
    first = drives(disk("a"), disk("b"), disk("c"))
    assert len({serial for _, serial in first.values()} - {None}) == 3
    assert drives(disk("a"), disk("c")) == {name: first[name] for name in "ac"}
    fast = tuned("c", cache="none", io="native", discard="unmap", iothread=True, queues=2, read_iops_sec=500)
    scsi = tuned("d", scsi=True, wwn="05abcd0123456789", serial="mine", total_bytes_sec=MIB)
    assert drives(disk("a"), scsi, fast, disk("b")) == {**first, "b": ("vdd", first["b"][1]), "d": ("sda", "mine")}
    line = daemon.api.domainXMLToNative("qemu-argv", daemon.api.lookupByName("vm").XMLDesc())
    parts = ['"aio":"native"', '"direct":true', '"discard":"unmap"', '"iothread":"iothread1"', '"num-queues":2']
    assert absent(line, *parts, f'"wwn":{0x05ABCD0123456789}', f'"serial":"{first["c"][1]}"') == []
    limits = ["devices/disk/iotune[read_iops_sec='500']", f"devices/disk/iotune[total_bytes_sec='{MIB}']"]
    assert not lacking(definition(daemon.api.lookupByName("vm")), *limits)

    # The first block boots, so its disk needs the first name. What the blocks no longer say is undone.
    assert drives(disk("c"), disk("a")) == {"c": ("vda", first["c"][1]), "a": ("vdc", first["a"][1])}
    text = daemon.api.lookupByName("vm").XMLDesc()
    assert not re.search("cache=|io=|discard=|iothread=|queues=|iotune", text), text


def test_cards_of_the_host_and_urls(change, real, daemon):
    lines = [
        block("network_interface", **{kind: "eno1"}, bridge="", mac="")
        for kind in ("macvtap", "vepa", "private", "passthrough")
    ]
    url = "https://images.example.com:443/a%20b.iso?v=1"
    root = change(*lines, block("disk", url=url, file=""))
    sources = [
        (node.get("dev"), node.get("mode")) for node in root.iterfind("devices/interface[@type='direct']/source")
    ]
    assert sources == [("eno1", mode) for mode in ("bridge", "vepa", "private", "passthrough")]
    macs = [node.get("address") for node in root.iterfind("devices/interface/mac")]
    root = change(*lines[:3], block("network_interface", bridge="br0", mac=""))
    assert [node.get("address") for node in root.iterfind("devices/interface/mac")] == macs
    assert not lacking(root, "devices/interface[4][@type='bridge']") and root.find("devices/disk") is None
    change(block("disk", url=url))
    line = daemon.api.domainXMLToNative("qemu-argv", daemon.api.lookupByName("vm").XMLDesc())
    assert absent(line, f'"url":"{url}"', "scsi-cd") == []


def test_a_virtual_function_is_checked_like_any_pci_device(project, daemon, tmp_path, monkeypatch):
    texts, defining = [], libvirt.virConnect.defineXML
    monkeypatch.setattr(libvirt.virConnect, "defineXML", lambda api, text: texts.append(text) or defining(api, text))
    function = block("network_interface", sriov="41:00.0", vlan=100)
    project.on(gpu_host.describe(tmp_path / "host.xml"))
    assert "given to two VMs" in project.write(domain("a", function) + domain("b", function)).plan_error()
    project.write(domain("a", 'type = "qemu"', function)).apply()
    # libvirt shows no command line for such an interface, so the real daemon's schema and parser are the last word.
    root = definition(daemon.api.defineXMLFlags(texts[-1], libvirt.VIR_DOMAIN_DEFINE_VALIDATE))
    assert not lacking(root, "devices/interface[@type='hostdev'][@managed='yes']/vlan/tag[@id='100']")
    assert not lacking(root, "devices/interface/driver[@name='vfio']/../source/address[@bus='0x41']")


def test_values_that_only_the_apply_tells(real, daemon):
    late = "terraform_data.x.output"
    lines = [
        *(f"extra_xml = {late}.xml", f"kernel = {late}.path", f"cmdline = [{{ a = {late}.name }}]"),
        *(f"emulator = {late}.blank", f"cloudinit = {late}.blank", f"disk {{ file = {late}.path }}"),
        f"network_interface {{\n network_name = {late}.blank\n bridge = {late}.name\n mac = {late}.blank\n}}",
        *(f'dynamic "{kind}" {{\n for_each = {late}.one\n content {{}}\n}}' for kind in ("console", "tpm", "video")),
    ]
    for name in "ab":
        xml = f"<domain><title>{name}</title></domain>"
        values = block("input =", name=name, path=f"/{name}", blank="", one=[1], xml=xml)
        text = f'resource "terraform_data" "x" {{\n{values}\n}}\n' + real_domain("vm", "running = false", *lines)
        assert "Check put off" not in real.write(text).applied()
        real.assert_settled()
    paths = ["title[.='b']", "os[kernel='/b'][cmdline='a=b']", "devices/disk[serial]/source[@file='/b']", "devices/tpm"]
    assert not lacking(definition(daemon.api.lookupByName("vm")), *paths, "devices/interface/source[@bridge='b']")


def test_devices_that_were_added_by_hand(change, real, daemon):
    change("graphics {}")
    planned = {
        "/hand.img": "<disk type='file'><source file='/hand.img'/><target dev='vdz'/></disk>",
        "/hand.iso": "<disk type='file' device='cdrom'><source file='/hand.iso'/><target dev='sdy' bus='sata'/></disk>",
        "br9": "<interface type='bridge'><source bridge='br9'/></interface>",
        "eno9": "<interface type='direct'><source dev='eno9'/></interface>",
        "hand-share": "<filesystem><source dir='/srv'/><target dir='hand-share'/></filesystem>",
        "tpm": "<tpm><backend type='emulator'/></tpm>",
        "virtio": "<console type='pty'><target type='virtio'/></console>",
    }
    staying = {
        "disk[@device='cdrom']/target[@dev='sdx']": "<disk device='cdrom'><target dev='sdx' bus='sata'/></disk>",
        "disk/source[@protocol='rbd']": "<disk type='network'><source protocol='rbd' name='a/b'/>"
        "<target dev='vdy'/></disk>",
        "interface[@type='user']": "<interface type='user'/>",
        "hostdev[@type='usb']": "<hostdev type='usb'><source><vendor id='0x1234'/>"
        "<product id='0x1'/></source></hostdev>",
        "watchdog": "<watchdog model='i6300esb'/>",
        "graphics[@type='spice']": "<graphics type='spice'/>",
    }
    handle = daemon.api.lookupByName("vm")
    edit(handle, {"</devices>": "".join([*planned.values(), *staying.values(), "</devices>"])})
    said = real.said("plan")
    assert absent(said, *list(planned)[:-1]) == [] and "console" not in said
    # A plan that has not seen them does not remove them.
    real.write(
        real_domain(
            "vm", "running = false", "graphics {}", 'network_interface { bridge = "br0" }', 'disk { file = "/n" }'
        )
    )
    real.apply("-refresh=false")
    assert absent(handle.XMLDesc(), *planned) == []
    root = change("graphics {}")
    assert (
        lacking(root.find("devices"), *staying) == []
        and absent(handle.XMLDesc(), *list(planned)[:-1]) == list(planned)[:-1]
    )
    assert (
        len(root.findall("devices/console")) == 2
        and len(change("graphics {}", "console {}").findall("devices/console")) == 1
    )


def test_a_device_that_only_the_running_vm_has_is_named_before_it_goes(real, daemon, tmp_path):
    (tmp_path / "hand.img").write_bytes(bytes(MIB))
    real.write(real_domain("vm", "memory = 64", 'machine = "pc"')).apply()
    daemon.virsh("attach-disk", "vm", str(tmp_path / "hand.img"), "vdb")
    assert f'"vm" runs with the disk {tmp_path}/hand.img, which its definition does not have' in real.said("plan")
    real.write(real_domain("vm", "memory = 64", "restart_on_change = false")).apply()
    assert "hand.img" in daemon.api.lookupByName("vm").XMLDesc()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (block("disk", file="/a", io="native"), 'needs cache = "none"'),
        (block("disk", file="/a", total_iops_sec=1, read_iops_sec=1), "either the total"),
        (block("disk", url="https://me:secret@example.com/a.iso"), "no user name"),
        (block("network_interface", network_name="n", addresses=["192.0.2.9/24"]), "no prefix length"),
        (block("network_interface", network_name="n", hostname="a,b"), "starts with a letter"),
        (block("network_interface", sriov="eno1"), "PCI address"),
        ('secure_boot = true\nmachine = "pc"', "Secure Boot needs"),
        ('cmdline = [{ a = "1" }]', "needs a kernel"),
        ('timeouts { create = "5" }', "duration"),
        ('extra_xml = "<watchdog/>"', "must be a <domain>"),
        ('xml { xslt = "<a" }', "not well-formed"),
    ],
)
def test_mistakes_are_named(project, line, message):
    assert message in project.on("test:///default").write(domain("a", line)).said("validate", status=1)
