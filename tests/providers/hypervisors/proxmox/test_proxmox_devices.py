"""CPU tuning, USB, SMBIOS, the TPM and passthrough disks, and the configuration that is generated for them."""

from tests.support.proxmox.example import KEY

UUID = "0B6F7C1E-5D2A-4C3B-9E8F-7A6B5C4D3E2F"
TUNED = """
cpu {
  affinity = "0-3,8"
  flags {
    aes     = "on"
    pbpe1gb = "off"
  }
}
usb { host = "1a86:7523" }
usb {
  id         = 3
  mapping_id = "stick"
  usb3       = true
}
hostpci { host = "0000:0a:00" }
rng { period = 500 }
smbios { product = "a, b" }
tpm_state { storage = "local-lvm" }
disks {
  scsi {
    scsi4 {
      passthrough { file = "/dev/disk/by-id/a" }
    }
  }
}
"""


def test_what_only_root_may_set_is_set_repaired_and_removed(project, pve):
    pve.usb_mappings["stick"] = ["pve"]
    pve.volumes.add("/dev/disk/by-id/a")
    pve.vms[9000].config["cpu"] = "host,flags=+nested-virt,hidden=1"
    project.vm().apply()
    said, vm = project.vm(TUNED).refused("plan"), pve.vms[200]
    assert [what for what in ("usb0", "hostpci0", "a CPU affinity", "scsi4") if f"change {what}" not in said] == []
    assert said.count("Only root@pam") == 4

    assert "Restart needed" in project.as_root(pve).applied()
    expected = {
        "affinity": "0-3,8",
        "cpu": "host,flags=+nested-virt;+aes;-pdpe1gb,hidden=1",
        "usb0": "host=1a86:7523",
        "usb3": "mapping=stick,usb3=1",
        "hostpci0": "0000:0a:00",
        "rng0": "/dev/urandom,period=500",
        "smbios1": f"uuid={project.a['smbios_uuid']},product=YSwgYg==,base64=1",
        "scsi4": "/dev/disk/by-id/a,replicate=0,size=1G",
    }
    assert expected.items() <= vm.config.items() and vm.boots == 2
    project.assert_settled()

    for key in ("affinity", "usb0", "hostpci0", "rng0", "scsi4"):
        del vm.config[key]
    vm.config |= {"cpu": "host,flags=+nested-virt,hidden=1", "usb3": "spice"}
    project.apply()
    assert expected.items() <= vm.config.items()

    assert "Cannot change the TPM" in project.vm('tpm_state {\nstorage = "ceph"\nversion = "v1.2"\n}').refused("plan")
    nested = 'usbs {\nusb0 {\nport { port_id = "1-2" }\n}\nusb1 {\nspice {}\n}\n}'
    project.vm(nested, 'tpm_state { storage = "ceph" }', project.disks(scsi4=1)).apply()
    assert [vm.config.get(key) for key in ("affinity", "cpu", "usb0", "usb1", "usb3", "hostpci0", "rng0")] == [
        *(None, "host,flags=+nested-virt,hidden=1", "host=1-2", "host=spice", None, None, None)
    ]
    assert vm.config["tpmstate0"].startswith("ceph:") and vm.config["scsi4"].startswith("local-zfs:")
    assert vm.running and vm.config["smbios1"] == expected["smbios1"] and "/dev/disk/by-id/a" in pve.volumes
    project.assert_settled()


def test_a_vm_is_still_known_when_the_apply_that_changes_its_uuid_fails(project, pve):
    project.vm("smbios {}").apply()
    pve.fail("status/reboot", "it went wrong")
    project.vm(f'smbios {{ uuid = "{UUID}" }}').apply(status=1)
    project.apply()
    assert (pve.vms[200].config["smbios1"], project.a["smbios_uuid"]) == (f"uuid={UUID}", UUID.lower())
    project.assert_settled()


def test_values_that_only_the_apply_tells(project, pve):
    pve.volumes |= {"local:iso/a.iso", "local:iso/b.iso"}
    pve.mappings, pve.usb_mappings = {"xa": ["pve"], "xb": ["pve"]}, {"xa": ["pve"], "xb": ["pve"]}
    late = "${terraform_data.x.output}"
    blocks = (
        f'smbios {{ serial = "{late}" }}',
        f'usb {{ mapping_id = "x{late}" }}',
        f'pci {{\nid = 0\nmapping_id = "x{late}"\n}}',
        f'cpu {{\nflags {{ aes = "{late}" == "a" ? "on" : "off" }}\n}}',
        'disk {\nslot = "scsi0"\nstorage = "ceph"\nsize = 1\n}',
        'tpm_state { storage = "ceph" }',
    )
    project.vm(*blocks, clone=None, iso=f'"local:iso/{late}.iso"', hastate=f'"{late}" == "a" ? "" : "started"')
    for letter in "ab":
        assert (
            "put off" not in project.write(f'resource "terraform_data" "x" {{ input = "{letter}" }}', "x.tf").applied()
        )
    vm = pve.vms[200]
    assert (vm.config["hostpci0"], vm.config["cpu"], vm.under_ha, vm.boots) == (
        "mapping=xb",
        "host,flags=-aes",
        True,
        2,
    )
    project.assert_settled()


def test_the_plan_warns_of_just_the_changes_that_restart_the_vm(project, pve):
    def disk(slot, more=""):
        return f'disk {{\nslot = "{slot}"\nstorage = "ceph"\nsize = "4G"\n{more}\n}}'

    blocks = [disk("scsi0")]
    project.vm(*blocks).apply()
    for block, restarts in (
        (disk("scsi1"), False),
        (disk("sata0"), True),
        ("usb {}", False),
        ("balloon = 256", True),
        ('cpu {\nflags { aes = "on" }\n}', True),
    ):
        blocks.append(block)
        boots, said = pve.vms[200].boots, project.vm(*blocks).applied()
        assert ("Restart needed" in said, pve.vms[200].boots - boots) == (restarts, restarts), block
    manual = {"automatic_reboot": "false", "automatic_reboot_severity": '"error"'}
    said = project.vm(disk("scsi0", "discard = true"), *blocks[1:], **manual).applied(status=1)
    assert "the change of scsi0 needs a restart" in said and "Error: Reboot required" in said
    project.assert_settled()


def test_generated_configuration_names_each_thing_once_and_plans_no_change(project, pve):
    pve.mappings["gpu"] = ["pve"]
    pve.add_vm(301, "bare")
    settings = {
        "description": "By hand.\nTwo lines.\n",
        "onboot": 1,
        "startup": "order=2,up=5",
        "cores": 4,
        "cpu": "x86-64-v2-AES,flags=+aes",
        "bios": "ovmf",
        "machine": "q35",
        "boot": "order=scsi0;net0",
        "net0": "virtio=02:00:00:00:03:00,bridge=vmbr0,firewall=1",
        "net2": "e1000=02:00:00:00:03:02,bridge=vmbr1,tag=7",
        "scsi0": "local:300/vm-300-disk-0.qcow2,discard=on,size=10G",
        "scsi1": "/dev/disk/by-id/a,size=976762584K",
        "ide0": "none,media=cdrom",
        "ide2": "ceph:vm-300-cloudinit,media=cdrom",
        "efidisk0": "ceph:vm-300-disk-1,efitype=4m,pre-enrolled-keys=1,size=1M",
        "tpmstate0": "ceph:vm-300-disk-2,size=4M,version=v2.0",
        "hostpci0": "mapping=gpu,pcie=1",
        "hostpci1": "0000:0a:00",
        "usb0": "host=1-2",
        "serial0": "socket",
        "cipassword": "hunter22",
        "sshkeys": KEY.replace(" ", "%20") + "%0A",
        "ipconfig0": "ip=dhcp",
    }
    pve.add_vm(300, "old", running=True, **settings)
    project.write("".join(f'import {{\nto = proxmox_vm_qemu.v{it}\nid = "{it}"\n}}\n' for it in (300, 301)))
    project.run("plan", "-generate-config-out=made.tf")
    names = {line.split()[0] for line in project.read("made.tf").splitlines() if line.strip()}
    assert {"description", "onboot", "startup", "cores", "efidisk", "tpm_state", "passthrough", "vm_state"} <= names
    assert not names & {"desc", "start_at_node_boot", "power_state", "cipassword", "sockets", "args", "ipconfig1"}
    assert "2 imported, 0 added, 0 changed" in project.applied()
    project.assert_settled()
    assert pve.changes() == []
