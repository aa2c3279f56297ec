"""What dmacvicar/libvirt 0.8.3 makes of main.tf: the host's objects, and its state.

That provider is not run. Both are written from its schema and from the XML that it is known to send.
"""

import json
import shutil
from io import BytesIO
from pathlib import Path

import pycdlib

from tests.providers.hypervisors.libvirt.daemon import IMAGES

POOL = f"{IMAGES}/lab"
SOURCE = "registry.terraform.io/dmacvicar/libvirt"
_RANDOM = "0b7e6a52-7c1f-4d0e-9a55-3f2c8e41d9b6"
_USER_DATA, _IGNITION = "#cloud-config\nhostname: web\n", '{"ignition":{"version":"3.4.0"}}'
_OVMF, _NVRAM = "/usr/share/OVMF/OVMF_CODE.fd", "/var/lib/libvirt/qemu/nvram/core_VARS.fd"
_WWN = "05abcd0123456789"

_NETWORKS = {
    "lab": """<domain name="lab.test"/><ip address="192.0.2.1" family="ipv4" prefix="24"><dhcp>
        <range start="192.0.2.2" end="192.0.2.254"/><host mac="52:54:00:AB:00:02" name="core" ip="192.0.2.20"/>
        </dhcp></ip>""",
    "named": """<dns enable="yes"><host ip="198.51.100.2"><hostname>a</hostname></host>
        <host ip="198.51.100.3"><hostname>b</hostname></host><srv service="etcd" protocol="tcp" target="a" port="2380"/>
        </dns><ip address="198.51.100.1" family="ipv4" prefix="24"/>""",
}
_DOMAIN = """<domain type="qemu"><name>{name}</name><memory unit="MiB">128</memory><vcpu>1</vcpu>
  <features><pae/><acpi/><apic/></features>{more}
  <devices>{devices}
    <interface type="network"><mac address="{mac}"/><source network="lab"/><model type="virtio"/></interface>
    <channel type="unix"><target type="virtio" name="org.qemu.guest_agent.0"/></channel>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
  </devices></domain>"""
_DOMAINS = {
    "web": {
        "mac": "52:54:00:AB:00:01",
        "more": '<os><type arch="x86_64" machine="pc">hvm</type></os><cpu/>',
        "devices": f"""<disk type="volume" device="disk"><driver name="qemu" type="qcow2"/>
            <source pool="lab" volume="root.qcow2"/><target dev="vda" bus="virtio"/></disk>
            <disk type="file" device="cdrom"><driver name="qemu" type="raw"/><source file="{POOL}/seed.iso"/>
            <target dev="hdd" bus="ide"/><serial>cloudinit</serial></disk>
            <console type="pty"><target type="serial" port="0"/></console>
            <console type="pty"><target type="virtio" port="1"/></console>
            <graphics type="spice" autoport="yes"><listen type="address" address="127.0.0.1"/></graphics>""",
    },
    "core": {
        "mac": "52:54:00:AB:00:02",
        "more": f"""<os><type arch="x86_64" machine="q35">hvm</type>
            <loader readonly="yes" secure="no" type="pflash">{_OVMF}</loader></os><cpu mode="maximum"/>
            <commandline xmlns="http://libvirt.org/schemas/domain/qemu/1.0"><arg value="-fw_cfg"/>
            <arg value="name=opt/com.coreos/config,file={POOL}/core.ign"/></commandline>""",
        "devices": f"""<disk type="volume" device="disk"><driver name="qemu" type="qcow2"/>
            <source pool="lab" volume="data.qcow2"/><target dev="sda" bus="scsi"/><wwn>{_WWN}</wwn></disk>
            <controller type="scsi" model="virtio-scsi"/><graphics type="spice" autoport="yes"/>""",
    },
}


def make(daemon, project):
    """Fill the host and the project's folder."""
    daemon.virsh(
        f"pool-define-as lab dir --target {POOL}; pool-start lab --build; pool-autostart lab;"
        "vol-create-as lab base.qcow2 8M --format qcow2; vol-create-as lab data.qcow2 8M --format qcow2;"
        "vol-create-as lab root.qcow2 16M --format qcow2 --backing-vol base.qcow2 --backing-vol-format qcow2"
    )
    _write_seed(daemon.file(f"{POOL}/seed.iso"))
    daemon.file(f"{POOL}/core.ign").write_text(_IGNITION)
    daemon.virsh("pool-refresh", "lab")
    for name, body in _NETWORKS.items():
        network = daemon.api.networkDefineXML(f'<network><name>{name}</name><bridge stp="on"/>{body}</network>')
        network.create()
        network.setAutostart(name == "named")
    for name, parts in _DOMAINS.items():
        daemon.api.defineXML(_DOMAIN.format(name=name, **parts)).create()
    resources = [
        {
            "mode": "managed",
            "type": f"libvirt_{address.partition('.')[0]}",
            "name": address.partition(".")[2],
            "provider": f'provider["{SOURCE}"]',
            "instances": [{"schema_version": 0, "attributes": attributes, "private": "bnVsbA=="}],
        }
        for address, attributes in _objects(daemon.api).items()
    ]
    state = {"version": 4, "terraform_version": "1.9.8", "serial": 9, "lineage": _RANDOM, "resources": resources}
    shutil.copy(Path(__file__).with_name("main.tf"), project.folder)
    return project.write(json.dumps(state), "terraform.tfstate")


def _write_seed(path):
    iso = pycdlib.PyCdlib()
    iso.new(vol_ident="cidata", joliet=3, rock_ridge="1.09")
    for name, text in {"user-data": _USER_DATA, "meta-data": "", "network-config": ""}.items():
        iso.add_fp(BytesIO(text.encode()), len(text), f"/{name[:4].upper()}.;1", rr_name=name, joliet_path=f"/{name}")
    iso.write(str(path))
    iso.close()


def _volume(name, size, **more):
    unset = dict.fromkeys(["source", "base_volume_id", "base_volume_name", "base_volume_pool"])
    return (
        unset | {"id": f"{POOL}/{name}", "name": name, "pool": "lab", "size": size, "format": "qcow2", "xml": []} | more
    )


def _network(api, name, subnet, **more):
    network = api.networkLookupByName(name)
    found = {"id": network.UUIDString(), "bridge": network.bridgeName(), "autostart": bool(network.autostart())}
    unset = {"domain": None, "mtu": None, "routes": [], "dnsmasq_options": [], "xml": []}
    return unset | found | {"name": name, "mode": "none", "addresses": [subnet]} | more


def _domain(api, name, disk, card, **more):
    unset = {name: [] for name in ("boot_device", "cmdline", "console", "filesystem", "graphics", "nvram")}
    unset |= {
        "tpm": [],
        "video": [],
        "xml": [],
        "metadata": None,
        "timeouts": None,
        "cloudinit": None,
        "firmware": None,
    }
    unset |= dict.fromkeys(["description", "kernel", "initrd", "coreos_ignition"], "")
    interface = dict.fromkeys(["bridge", "vepa", "private", "macvtap", "passthrough", "hostname"], "")
    interface |= {"network_name": "lab", "network_id": api.networkLookupByName("lab").UUIDString(), "addresses": []}
    return {
        **unset,
        "id": api.lookupByName(name).UUIDString(),
        "name": name,
        "type": "qemu",
        "arch": "x86_64",
        "memory": 128,
        "vcpu": 1,
        "running": True,
        "autostart": False,
        "qemu_agent": False,
        "fw_cfg_name": "opt/com.coreos/config",
        "emulator": "/usr/bin/qemu-system-x86_64",
        "disk": [dict.fromkeys(["block_device", "file", "url", "wwn"], "") | {"scsi": False} | disk],
        "network_interface": [interface | {"mac": _DOMAINS[name]["mac"], "wait_for_lease": False} | card],
        **more,
    }


def _objects(api):
    dns = {"enabled": False, "local_only": False, "forwarders": [], "hosts": [], "srvs": []}
    record = {"service": "etcd", "protocol": "tcp", "target": "a", "port": "2380", "domain": "", "weight": ""}
    hosts = [{"hostname": "a", "ip": "198.51.100.2"}, {"hostname": "b", "ip": "198.51.100.3"}]
    console = {"type": "pty", "source_host": "127.0.0.1", "source_path": "", "source_service": "0"}
    display = {"type": "spice", "autoport": True, "listen_address": "127.0.0.1", "listen_type": "address"}
    seed_id, ignition_id = f"{POOL}/seed.iso;{_RANDOM}", f"{POOL}/core.ign;{_RANDOM}"
    return {
        "pool.lab": {
            "id": api.storagePoolLookupByName("lab").UUIDString(),
            "name": "lab",
            "type": "dir",
            "path": None,
            "capacity": 9,
            "allocation": 1,
            "available": 8,
            "target": [{"path": POOL}],
            "source": [],
            "xml": [],
        },
        "volume.base": _volume("base.qcow2", 8 << 20, source="https://images.example.com/base.qcow2"),
        "volume.root": _volume("root.qcow2", 16 << 20, base_volume_id=f"{POOL}/base.qcow2"),
        "volume.data": _volume("data.qcow2", 8 << 20),
        "cloudinit_disk.seed": {
            "id": seed_id,
            "name": "seed.iso",
            "pool": "lab",
            "user_data": _USER_DATA,
            "meta_data": "",
            "network_config": "",
        },
        "ignition.core": {"id": ignition_id, "name": "core.ign", "pool": "lab", "content": _IGNITION},
        "network.lab": _network(api, "lab", "192.0.2.0/24", domain="lab.test", dhcp=[{"enabled": True}], dns=[dns]),
        "network.named": _network(
            api,
            "named",
            "198.51.100.0/24",
            dhcp=[{"enabled": False}],
            dns=[dns | {"enabled": True, "hosts": hosts, "srvs": [record | {"priority": ""}]}],
        ),
        "domain.web": _domain(
            api,
            "web",
            {"volume_id": f"{POOL}/root.qcow2"},
            {},
            machine="pc",
            cloudinit=seed_id,
            cpu=[{"mode": "custom"}],
            console=[
                console | {"target_type": it, "target_port": str(at)} for at, it in enumerate(["serial", "virtio"])
            ],
            graphics=[display | {"websocket": 0}],
        ),
        "domain.core": _domain(
            api,
            "core",
            {"volume_id": f"{POOL}/data.qcow2", "scsi": True, "wwn": _WWN},
            {"hostname": "core", "addresses": ["192.0.2.20"]},
            machine="q35",
            firmware=_OVMF,
            coreos_ignition=ignition_id,
            cpu=[{"mode": "maximum"}],
            nvram=[{"file": _NVRAM, "template": "/usr/share/OVMF/OVMF_VARS.fd"}],
        ),
    }
