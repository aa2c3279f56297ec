"""A configuration and a state of Telmate's provider carry over. The states are written from its schemas."""

import json
from urllib.parse import quote

import pytest

from tests.support.proxmox.example import KEY

TELMATE = "registry.terraform.io/telmate/proxmox"
UUID = "0b6f7c1e-5d2a-4c3b-9e8f-7a6b5c4d3e2f"
PROVIDER = """
provider "proxmox" {
  pm_parallel = 2
  pm_timeout = 600
  pm_log_enable = false
  pm_log_file = "plugin.log"
  pm_log_levels = { _default = "debug", _capturelog = "" }
  pm_debug = false
  pm_otp = ""
  pm_http_headers = "X-Team,lab"
  pm_minimum_permission_check = false
}
"""
BODY = f"""
agent = 1
tags = "k8s,control"
full_clone = false
automatic_reboot = false
qemu_os = "other"
bios = "seabios"
memory = 4096
balloon = 2048
scsihw = "virtio-scsi-single"
hotplug = "network,disk,usb"
bootdisk = "scsi0"
os_type = "cloud-init"
clone_wait = 30
additional_wait = 15
ipconfig0 = "ip=192.0.2.11/24,gw=192.0.2.1"
ciuser = "ubuntu"
cipassword = "hunter22"
ciupgrade = true
sshkeys = <<EOT
{KEY}
EOT
network {{
  id = 0
  bridge = "vmbr0"
  model = "virtio"
  firewall = true
  tag = -1
}}
serial {{ id = 0 }}
"""
NESTED = """
disks {
  ide {
    ide0 {
      cloudinit { storage = "local-zfs" }
    }
  }
  scsi {
    scsi0 {
      disk {
        storage = "local-zfs"
        size = 20
        iothread = true
      }
    }
  }
}
lifecycle { ignore_changes = [disks[0].scsi[0].scsi0[0].disk[0].cache] }
"""
FLAT = """
disk {
  slot = "scsi0"
  storage = "local-zfs"
  size = "20G"
  iothread = true
}
disk {
  slot = "ide0"
  type = "cloudinit"
  storage = "local-zfs"
}
"""
SERVER = {
    "agent": 1,
    "balloon": 2048,
    "bios": "seabios",
    "boot": "order=scsi0",
    "bootdisk": "scsi0",
    "cipassword": "hunter22",
    "ciupgrade": 1,
    "ciuser": "ubuntu",
    "cores": 2,
    "cpu": "host",
    "description": "Managed by Terraform.\n",
    "hotplug": "network,disk,usb",
    "ide0": "local-zfs:vm-200-cloudinit,media=cdrom",
    "ipconfig0": "ip=192.0.2.11/24,gw=192.0.2.1",
    "kvm": 1,
    "memory": 4096,
    "net0": "virtio=BC:24:11:AA:BB:CC,bridge=vmbr0,firewall=1",
    "numa": 0,
    "onboot": 1,
    "ostype": "other",
    "protection": 0,
    "scsi0": "local-zfs:base-9000-disk-0/vm-200-disk-0,iothread=1,replicate=0,size=20G",
    "scsihw": "virtio-scsi-single",
    "serial0": "socket",
    "smbios1": f"uuid={UUID}",
    "sockets": 1,
    "sshkeys": quote(KEY + "\n", safe=""),
    "tablet": 1,
    "tags": "control;k8s",
}


def each(value, names):
    return dict.fromkeys(names.split(), value)


def bus(name, count, **used):
    empty = each([], "cdrom cloudinit disk passthrough")
    return [{f"{name}{n}": [] for n in range(count)} | {slot: [empty | blocks] for slot, blocks in used.items()}]


DISK = (
    {f"iops_{way}_{kind}": 0 for way in ("r", "wr") for kind in ("burst", "burst_length", "concurrent")}
    | {f"mbps_{way}_{kind}": 0 for way in ("r", "wr") for kind in ("burst", "concurrent")}
    | each("", "asyncio cache serial wwn")
    | each(False, "discard emulatessd readonly replicate")
    | {"backup": True, "format": "raw", "id": 0, "iothread": True, "linked_disk_id": 0}
    | {"size": "20G", "storage": "local-zfs"}
)
RC6 = (
    each("", "args default_ipv6_address hagroup hastate machine nameserver pool searchdomain startup")
    | each(None, "ci_wait cicustom clone_id cpu force_recreate_on_change_of os_network_config pxe agent_timeout")
    | each(None, "ssh_forward_ip ssh_private_key ssh_user target_nodes timeouts")
    | {f"ipconfig{n}": None for n in range(1, 16)}
    | each([], "disk efidisk hostpci pci pcis unused_disk usb usbs vga")
    | each(False, "automatic_reboot force_create full_clone numa protection reboot_required skip_ipv4 skip_ipv6")
    | each(True, "ciupgrade define_connection_info kvm onboot tablet")
    | {key: SERVER[key] for key in ("agent", "balloon", "bios", "boot", "bootdisk", "cipassword", "ciuser", "cores")}
    | {key: SERVER[key] for key in ("hotplug", "ipconfig0", "memory", "scsihw", "sockets", "tags")}
    | each("192.0.2.11", "default_ipv4_address ssh_host")
    | {"id": "pve/qemu/200", "vmid": 200, "name": "web", "target_node": "pve", "clone": "ubuntu-cloud"}
    | {"additional_wait": 15, "clone_wait": 30, "cpu_type": "host", "desc": "Managed by Terraform.", "vcpus": 0}
    | {"linked_vmid": 9000, "os_type": "cloud-init", "qemu_os": "other", "ssh_port": "22", "vm_state": "running"}
    | {"sshkeys": KEY + "\n", "serial": [{"id": 0, "type": "socket"}]}
    | {"smbios": [each("", "family manufacturer product serial sku version") | {"uuid": UUID}]}
    | {
        "network": [
            each(0, "id mtu queues rate tag")
            | {"bridge": "vmbr0", "firewall": True, "link_down": False, "model": "virtio"}
            | {"macaddr": "bc:24:11:aa:bb:cc"}
        ],
        "disks": [
            each([], "sata virtio")
            | {"ide": bus("ide", 4, ide0={"cloudinit": [{"storage": "local-zfs"}]})}
            | {"scsi": bus("scsi", 31, scsi0={"disk": [DISK]})}
        ],
    }
)
FLAT_DISK = DISK | {"disk_file": "", "iso": "", "passthrough": False, "slot": "scsi0", "type": "disk"}
LATER = (
    RC6
    | each(None, "cores cpu_type desc numa onboot sockets startup vcpus vm_state")
    | each([], "disks rng tpm_state")
    | {"agent_timeout": 90, "current_node": "pve", "description": "Managed by Terraform.", "power_state": "running"}
    | {"start_at_node_boot": True, "startup_shutdown": [each(-1, "order shutdown_timeout startup_delay")]}
    | {
        "cpu": [
            each(0, "limit units vcores")
            | {"affinity": "", "cores": 2, "flags": [], "numa": False, "sockets": 1, "type": "host"}
        ]
    }
    | {
        "disk": [
            FLAT_DISK | each("", "format size") | {"slot": "ide0", "type": "cloudinit", "iothread": False},
            FLAT_DISK,
        ]
    }
)


def carry_over(project, attributes, *blocks):
    # Older engines did not store which attributes the schema makes sensitive.
    secrets = [
        [{"type": "get_attr", "value": name}] for name in ("cipassword", "ssh_private_key") if attributes is LATER
    ]
    instance = {"schema_version": 0, "attributes": attributes, "sensitive_attributes": secrets, "private": "bnVsbA=="}
    resource = {"mode": "managed", "type": "proxmox_vm_qemu", "name": "a", "provider": f'provider["{TELMATE}"]'}
    state = {"version": 4, "terraform_version": "1.9.8", "serial": 3, "lineage": UUID, "outputs": {}}
    project.write(json.dumps(state | {"resources": [resource | {"instances": [instance]}]}), "terraform.tfstate")
    project.write(PROVIDER, "provider.tf").vm(BODY, *blocks)
    project.run("state", "replace-provider", "-auto-approve", TELMATE, "madang.local/python/proxmox")
    project.init()


@pytest.mark.parametrize(
    ("attributes", "blocks"),
    [
        (RC6, ("cores = 2", "onboot = true", NESTED)),
        (LATER, ("cpu { cores = 2 }", "start_at_node_boot = true", FLAT)),
    ],
    ids=["3.0.1-rc6", "3.0.2"],
)
def test_a_state_carries_over_to_an_empty_plan(project, pve, attributes, blocks):
    vm = pve.add_vm(200, "web", running=True, **SERVER)
    carry_over(project, attributes, *blocks)
    if attributes is LATER:
        project.assert_settled("-refresh=false")
    project.assert_settled()
    project.write(project.read("main.tf").replace("k8s,control", "k8s")).apply()
    assert [set(sent) for request, sent in pve.requests if request in pve.changes()] == [{"tags", "digest"}]
    assert (vm.boots, project.a["smbios_uuid"]) == (0, UUID)


def test_ha_and_devices_carry_over_too(project, pve):
    more = {"usb1": "mapping=stick", "cpu": "host,flags=+aes", "smbios1": f"base64=1,serial=YQ==,uuid={UUID}"}
    pve.add_vm(200, "web", running=True, **SERVER | more).ha = {"state": "started"}
    stored = LATER | {
        "hastate": "started",
        "automatic_reboot_severity": "error",
        "usb": [each("", "device_id host port_id") | {"id": 1, "mapping_id": "stick", "usb3": False}],
        "smbios": [LATER["smbios"][0] | {"serial": "a"}],
        "cpu": [LATER["cpu"][0] | {"flags": [{"aes": "on", "pbpe1gb": ""}]}],
    }
    blocks = ('usb {\nid = 1\nmapping_id = "stick"\n}', 'smbios { serial = "a" }', 'hastate = "started"')
    carry_over(project, stored, 'cpu {\ncores = 2\nflags { aes = "on" }\n}', "start_at_node_boot = true", FLAT, *blocks)
    project.assert_settled()


def test_a_vm_that_telmate_imported_is_not_replaced(project, pve):
    pve.add_vm(200, "web", running=True, **SERVER)
    carry_over(project, RC6 | each(None, "clone full_clone vmid"), "cores = 2", "onboot = true", NESTED)
    project.assert_settled()


def test_a_stale_state_does_not_adopt_a_stranger(project, pve):
    pve.add_vm(200, "someone-elses")
    carry_over(project, RC6, NESTED)
    assert "Cannot tell whether this is the same VM" in project.refused("destroy", "-auto-approve")
    assert pve.changes() == []
