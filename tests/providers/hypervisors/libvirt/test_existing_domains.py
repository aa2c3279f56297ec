"""VMs that something else defined: importing them, and the devices that they already have."""

import json
import re

import pytest

from tests.providers.hypervisors.libvirt import released
from tests.providers.hypervisors.libvirt.projects import MIB, block, edit, pool, real_domain, stylesheet, volume

MAC = "52:54:00:AA:00:01"
NETWORK = f"""<network><name>n</name><ip address='192.0.2.1' prefix='24'><dhcp>
  <range start='192.0.2.2' end='192.0.2.254'/><host mac='{MAC}' name='vm' ip='192.0.2.7'/></dhcp></ip></network>"""
# Written after what each program is seen to define. Neither was run.
COMMUNITY = f"""<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'><name>vm</name>
  <memory unit='MiB'>64</memory><os><type machine='pc'>hvm</type></os><features><pae/><acpi/><apic/></features><cpu/>
  <devices>
    <disk type='volume' device='disk'><driver name='qemu' type='qcow2'/><source pool='p' volume='a'/>
      <target dev='sda' bus='scsi'/><wwn>05abcd0123456789</wwn></disk><controller type='scsi' model='virtio-scsi'/>
    <disk type='file' device='cdrom'><source file='POOL/seed'/><target dev='hdd' bus='ide'/>
      <serial>cloudinit</serial></disk>
    <interface type='network'><mac address='{MAC}'/><source network='n'/><model type='e1000'/></interface>
    <console><target port='0'/></console><console><target type='virtio' port='1'/></console>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
    <graphics type='spice' autoport='yes'/><rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>
  </devices>
  <qemu:commandline><qemu:arg value='-fw_cfg'/>
    <qemu:arg value='name=opt/com.coreos/config,file=POOL/seed'/></qemu:commandline>
</domain>"""
VIRT_INSTALL = """<domain type='qemu'><name>vm</name><memory>65536</memory><vcpu>2</vcpu>
  <os firmware='efi'><type machine='q35'>hvm</type><boot dev='cdrom'/><boot dev='hd'/></os>
  <features><acpi/><apic/><vmport state='off'/></features><cpu mode='host-model'/>
  <devices>
    <disk type='file'><driver type='qcow2' discard='unmap'/><source file='POOL/a'/><target dev='vda'/></disk>
    <disk type='file' device='cdrom'><target dev='sda' bus='sata'/></disk>
    <interface type='direct'><source dev='eno1' mode='bridge'/><model type='virtio'/></interface>
    <filesystem><source dir='/srv'/><target dir='srv'/></filesystem><console type='pty'/>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
    <channel type='spicevmc'><target type='virtio' name='com.redhat.spice.0'/></channel>
    <graphics type='spice' port='-1' tlsPort='-1' autoport='yes'/>
    <video><model type='qxl'/></video><sound model='ich9'/>
    <tpm model='tpm-crb'><backend type='emulator'/></tpm><redirdev bus='usb' type='spicevmc'/>
  </devices></domain>"""


@pytest.fixture
def define(real, daemon, tmp_path):
    """Defines a VM on volumes of the state, and returns it with their configuration."""
    storage = pool(tmp_path / "pool") + volume("a", f"size = {MIB}") + volume("seed", kind="cloudinit_disk")
    real.write(storage, "storage.tf").apply()
    daemon.api.networkDefineXML(NETWORK).create()
    return lambda text: daemon.api.defineXML(text.replace("POOL", str(tmp_path / "pool")))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (COMMUNITY, ['addresses = ["192.0.2.7"]', "coreos_ignition", "cloudinit", "wwn"]),
        (VIRT_INSTALL, ["macvtap", "discard", "tpm"]),
    ],
    ids=["community", "virt-install"],
)
def test_generated_configuration_plans_no_change(real, define, text, said):
    handle = define(text)
    real.write('import {\n to = libvirt_domain.vm\n id = "vm"\n}\n').run("plan", "-generate-config-out=made.tf")
    made = real.read("made.tf")
    assert [part for part in said if part not in " ".join(made.split())] == [], made
    assert not re.search(r"network_id|emulator +=|target_port|nvram|= null|\bos\b +=", made), made
    before = handle.XMLDesc()
    assert "1 imported, 0 added, 0 changed" in (output := real.applied()) and "Warning" not in output, output
    real.assert_settled()
    # What has no block by default, or was never ours, need not be named.
    shorter = re.sub(
        r"(?ms)^  (console|video) \{(\n.*?^  )?\}|^ *(discard|wwn|hostname|addresses|coreos_ignition) [^\n]*", "", made
    )
    assert shorter.count("\n") < made.count("\n") and real.write(shorter, "made.tf").changes() == {}
    assert handle.XMLDesc() == before


@pytest.mark.parametrize("graphics", [[], [{"type": "spice", "listen_type": "none", "autoport": True, "websocket": 0}]])
def test_a_vm_of_the_community_provider_needs_no_change_under_its_configuration(
    real, daemon, define, tmp_path, graphics
):
    (handle := define(COMMUNITY)).create()
    run, folder, uuid = handle.ID(), tmp_path / "pool", daemon.api.networkLookupByName("n").UUIDString()
    xslt = stylesheet('<xsl:template match="interface/model"><model type="e1000"/></xsl:template>')
    console = {"type": "pty", "source_host": "127.0.0.1", "source_service": "0", "source_path": "", "target_port": "0"}
    interface = {"network_id": uuid, "network_name": "n", "bridge": "", "mac": MAC, "hostname": "vm", "addresses": []}
    stored = {
        "id": handle.UUIDString(),
        "name": "vm",
        "type": "qemu",
        "memory": 64,
        "machine": "pc",
        "firmware": "",
        "cloudinit": real.attributes("libvirt_cloudinit_disk.seed")["id"],
        "coreos_ignition": f"{folder}/seed;1f",
        "kernel": "",
        "cmdline": [],
        "cpu": [{"mode": "custom"}],
        "graphics": graphics,
        "xml": [{"xslt": xslt}],
        "disk": [{"volume_id": f"{folder}/a", "file": "", "url": "", "scsi": True, "wwn": "05abcd0123456789"}],
        "console": [console, console | {"target_type": "virtio", "target_port": "1"}],
        "network_interface": [interface],
        "persistent": True,
        "origin": "dmacvicar",
        "shutdown_timeout": 0,
    }
    state = json.loads(real.read("terraform.tfstate"))
    instances = [{"schema_version": 0, "attributes": stored}]
    state["resources"].append(state["resources"][0] | {"type": "libvirt_domain", "name": "vm", "instances": instances})
    real.write(json.dumps(state), "terraform.tfstate")
    lines = [
        *(
            "cloudinit = libvirt_cloudinit_disk.seed.id",
            f'coreos_ignition = "{folder}/seed;1f"',
            block("xml", xslt=xslt),
        ),
        *(block("disk", volume_id=f"{folder}/a", scsi=True), block("network_interface", network_id=uuid)),
        *(block("console", type="pty", target_port="0"), block("console", target_type="virtio", target_port="1")),
        "graphics {}" if graphics else "",
    ]
    real.write(real_domain("vm", "memory = 64", *lines)).assert_settled()
    real.write(real_domain("vm", "memory = 64", 'description = "new"', *lines)).apply()
    real.assert_settled()
    assert handle.ID() == run
    before = re.search("(?s)<devices>.*", handle.XMLDesc(2))[0]
    real.write(real_domain("vm", "memory = 96", *lines)).apply()
    assert re.search("(?s)<devices>.*", handle.XMLDesc(2))[0] == before
    real.apply("-destroy")
    assert MAC.lower() not in daemon.api.networkLookupByName("n").XMLDesc().lower()


def test_what_the_release_left_alone_stays(real, daemon):
    released.restore_project(real)
    released.restore_host(daemon)
    added = "<filesystem><source dir='/srv'/><target dir='srv'/></filesystem><tpm><backend type='emulator'/></tpm>"
    added += "<interface type='direct'><source dev='eno1'/></interface><console type='pty'/></devices>"
    edit(spare := daemon.api.lookupByName("spare"), {"</devices>": added, "</os>": "<kernel>/k</kernel></os>"})
    real.assert_settled()
    more = 'running  = false\nnetwork_interface { bridge = "br0" }\n' + block("filesystem", source="/a", target="a")
    real.write(real.read("main.tf").replace("running  = false", more)).apply()
    real.assert_settled()
    assert [
        part for part in ("'srv'", "<tpm", "eno1", "<console", "<kernel", "br0") if part not in spare.XMLDesc()
    ] == []
