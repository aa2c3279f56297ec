"""What each argument does on the server, and what a change of it does."""

import hashlib

import pytest

from madang._providers.proxmox import guest
from madang.conformance import check_provider
from tests.support.proxmox.example import KEY

CARD = 'network {\nid = 0\nmodel = "virtio"\nbridge = "vmbr0"\n}'
GPU = 'pci {\nid = 0\nmapping_id = "gpu"\npcie = true\n}'


def test_conformance_with_import(project, pve, tmp_path):
    first = project.vm(CARD, project.disks(scsi0=8), tags='"b,a"', ipconfig0='"ip=192.0.2.9/24"').read("main.tf")
    check_provider(
        "proxmox",
        first,
        first.replace("size = 8", 'size = "9G"').replace("b,a", "c"),
        folder=tmp_path / "kit",
        import_ids={"proxmox_vm_qemu": lambda vm: vm["id"]},
        drift=lambda: pve.vms[200].config.pop("net0"),
        environment=project.environment,
    )


def test_what_the_server_respells_is_no_change(project, pve):
    blocks = (
        'network {\nid = "0"\nmodel = "virtio"\nbridge = "vmbr1"\ntag = -1\nmacaddr = "02:aa:bb:cc:dd:ee"\n}',
        project.disks(scsi0='"20480M"', scsi1='"512M"'),
    )
    arguments = {
        "desc": '"Two lines, \\n& more = 100%"',
        "tags": '"Web, gpu;web k8s"',
        "memory": '"1024"',
        "hotplug": '"usb,network,disk"',
        "startup": '"up=5,order=2"',
        "nameserver": '"192.0.2.1, 192.0.2.2"',
        "ipconfig0": '"gw=192.0.2.1,ip=192.0.2.5/24"',
        "sshkeys": f"<<EOT\r\n  {KEY}\r\n\r\n{KEY}2\r\nEOT",
        "machine": '"q35"',
        "cipassword": '"hunter22"',
    }
    project.vm(*blocks, **arguments).apply()
    config = pve.vms[200].config
    assert (config["tags"], config["net0"]) == ("gpu;k8s;web", "virtio=02:AA:BB:CC:DD:EE,bridge=vmbr1")
    assert config["description"] == "Two lines,\n& more = 100%\n"
    assert config["scsi1"] == "local-zfs:vm-200-disk-1,replicate=0,size=512M"
    config.update(machine="pc-q35-9.0", memory="current=1024", agent="enabled=0,type=virtio")
    project.assert_settled()
    respelt = {"desc": None, "description": arguments["desc"], "tags": '"gpu;k8s;web"', "clone_wait": 3600}
    blocks = (blocks[0].replace("-1", "0").replace("aa", "AA"), project.disks(scsi0=20, scsi1='"0.5"'))
    project.vm(*blocks, **arguments | respelt).assert_settled()


def test_only_what_needs_a_reboot_gets_one(project, pve):
    project.vm(CARD, project.disks(scsi0=8)).apply()
    vm = pve.vms[200]
    vm.pending["sockets"] = "1"  # Someone else's.
    live = {"tags": '"new"', "desc": '"new"', "name": '"renamed"', "onboot": "true", "startup": '"order=1"'}
    blocks = (CARD.replace("vmbr0", "vmbr1"), project.disks(scsi0=9, scsi1=1))
    assert "Restart" not in project.vm(*blocks, **live).applied()
    assert (vm.boots, vm.config["tags"], vm.config["name"], vm.config["onboot"]) == (1, "new", "renamed", "1")

    assert "Reboot required" in project.vm(*blocks, **live, cores=2, automatic_reboot="false").applied()
    assert (vm.boots, vm.pending["cores"], project.a["reboot_required"]) == (1, "2", True)
    project.assert_settled()

    pve.fail("status/reboot", "it went wrong")
    project.vm(*blocks, **live, cores=2).apply(status=1)
    project.apply()
    assert (vm.boots, vm.config["cores"], project.a["reboot_required"]) == (2, "2", False)

    vm.obeys_acpi = False
    assert "powered off" in project.vm(*blocks, **live, cores=2, ciuser='"admin"').applied()
    assert vm.boots == 3
    project.vm(*blocks, **live, cores=4, vm_state='"stopped"').apply()
    assert (vm.running, vm.boots, vm.config["cores"], "ciuser" in vm.config) == (False, 3, "4", False)
    project.vm(*blocks, **live, cores=4, vm_state='"started"').assert_settled()


def test_a_reboot_is_not_lost_when_a_later_step_fails(project, pve):
    project.vm(project.disks(scsi0=8)).apply()
    pve.fail("resize", "out of space", in_task=True)
    project.vm(project.disks(scsi0=9), cores=2).apply(status=1)
    project.apply()
    assert (pve.vms[200].config["cores"], pve.vms[200].boots) == ("2", 2)


def test_the_blocks_of_later_releases(project, pve):
    pve.volumes.add("local:iso/tools.iso")
    blocks = (
        'cpu {\ncores = 3\ntype = "x86-64-v2-AES"\nlimit = 2\n}',
        "startup_shutdown { order = 3 }",
        'disk {\nslot = "scsi0"\nstorage = "local"\nsize = "10G"\nformat = "qcow2"\ndiscard = true\n}',
        'disk {\nslot = "ide0"\ntype = "cloudinit"\nstorage = "local-lvm"\n}',
        'disk {\nslot = "sata1"\ntype = "cdrom"\niso = "local:iso/tools.iso"\n}',
        'efidisk { storage = "local-lvm" }',
        "serial { id = 1 }",
        'vga { type = "serial0" }',
        'timeouts { create = "5m" }',
    )
    arguments = {"clone": None, "clone_id": 9000, "target_node": None, "target_nodes": '["pve2", "pve"]', "vmid": 0}
    arguments |= {"bios": '"ovmf"', "start_at_node_boot": "true", "power_state": '"running"', "os_type": '"cloud-init"'}
    project.vm(*blocks, **arguments).apply()
    config = pve.vms[100].config
    expected = {
        "cores": "3",
        "cpu": "x86-64-v2-AES",
        "cpulimit": "2",
        "startup": "order=3",
        "onboot": "1",
        "scsi0": "local:100/vm-100-disk-1.qcow2,discard=on,replicate=0,size=10G",
        "ide0": "local-lvm:vm-100-cloudinit,media=cdrom",
        "ide2": None,
        "sata1": "local:iso/tools.iso,media=cdrom,size=1G",
        "efidisk0": "local-lvm:vm-100-disk-0,efitype=4m,pre-enrolled-keys=0,size=1M",
        "serial0": "socket",
        "serial1": "socket",
        "vga": "serial0",
    }
    assert {key: config.get(key) for key in expected} == expected
    project.vm(*reversed(blocks), **arguments).assert_settled()
    project.vm(*(it.replace("ide0", "ide1").replace("cores = 3", "cores = 5") for it in blocks), **arguments).apply()
    assert ("ide0" in config, "ide1" in config, config["cores"], pve.vms[100].running) == (False, True, "5", True)
    project.assert_settled()


def test_a_card_keeps_its_address_when_another_goes(project, pve):
    cards = (
        'dynamic "network" {\nfor_each = %s\ncontent {\nid = network.value\nmodel = "virtio"\nbridge = "vmbr0"\n}\n}'
    )
    project.vm(cards % "[0, 1]").apply()
    second = pve.vms[200].config["net1"]
    project.vm(cards % "[1]").apply()
    assert ("net0" in pve.vms[200].config, pve.vms[200].config["net1"]) == (False, second)
    project.assert_settled()


@pytest.mark.parametrize("ignored", ["[network, disks, sshkeys, desc]", "all"])
def test_ignored_changes_are_left_alone(project, pve, ignored):
    blocks = (CARD, project.disks(scsi0=8), f"lifecycle {{ ignore_changes = {ignored} }}")
    project.vm(*blocks, sshkeys=f'"{KEY}"').apply()
    config = pve.vms[200].config
    by_hand = {"net1": "e1000=02:00:00:00:00:02", "scsi0": config["scsi0"].replace("8G", "99G"), "description": "x\n"}
    config.update(by_hand)
    project.vm(*blocks, sshkeys='""').assert_settled()
    project.vm(*blocks, sshkeys='""', tags='"new"').apply()
    assert by_hand.items() <= config.items() and config["sshkeys"]


def test_values_that_only_the_apply_tells(project, pve):
    def write(size, cores):
        project.write(f'resource "terraform_data" "x" {{ input = {{ size = {size}, cores = {cores} }} }}', "x.tf")
        late = "terraform_data.x.output"
        card = f'network {{\nid = 0\nmodel = "virtio"\ntag = {late}.cores\nbridge = "vmbr0"\n}}'
        return project.vm(card, project.disks(scsi0=f"{late}.size"), cores=f"{late}.cores", desc=f"{late}.cores")

    for size, cores in ((8, 2), (9, 2), (9, 3)):
        assert "put off" not in write(size, cores).applied()
    config = pve.vms[200].config
    assert (config["cores"], config["scsi0"][-2:], pve.vms[200].boots) == ("3", "9G", 2)
    project.assert_settled()


def test_pools_storages_and_nodes_change_in_place(project, pve):
    pve.pools |= {"one", "two"}
    project.vm(project.disks(scsi0=8), pool='"one"', full_clone="false").apply()
    vm = pve.vms[200]
    assert vm.pool == "one"
    project.vm(project.disks("ceph", scsi0=8), pool='"two"', full_clone="false", target_node='"pve2"').apply()
    assert pve.vms[200] is vm and project.a["id"] == "pve2/qemu/200"
    assert (vm.pool, vm.node, vm.config["scsi0"]) == ("two", "pve2", "ceph:vm-200-disk-0,replicate=0,size=8G")
    pve.privileges.remove("Pool.Audit")
    project.assert_settled()
    pve.privileges.add("Pool.Audit")
    vm.pool = None
    assert project.actions() == {"proxmox_vm_qemu.a": "update"}


@pytest.mark.parametrize("pve", [8, 9], indirect=True)
def test_the_agent_tells_the_address_of_the_first_card(project, pve):
    hook = 'provisioner "local-exec" { command = "echo ${self.ssh_host}:${self.ssh_port} > seen" }'
    project.environment["PATH"] = "/usr/bin:/bin"
    project.vm("connection { host = self.ssh_host }", hook, agent=1, ipconfig0='"ip=dhcp,ip6=auto"').apply()
    assert (project.read("seen"), project.a["default_ipv6_address"]) == ("198.51.100.200:22\n", "2001:db8::200")
    pve.vms[200].has_agent = False
    project.apply("-refresh-only")
    assert project.a["default_ipv4_address"] == "198.51.100.200"


def test_a_silent_agent_is_a_warning_and_can_be_left_unasked(project, pve):
    pve.fail("agent", "QEMU guest agent is not running", times=1000)
    project.vm(agent=1, define_connection_info="false").apply()
    assert not any("agent" in request for request, _ in pve.requests)
    assert "No address yet" in project.vm(agent=1, agent_timeout=1).applied()


def test_gpus_go_through_mappings(project, pve):
    assert "Resource mapping not found" in project.vm(GPU, machine='"q35"').refused("plan")
    pve.mappings["gpu"] = ["pve2"]
    assert "has 0 on pve" in project.refused("plan")
    pve.mappings["gpu"] = ["pve"]
    assert "Too few devices" in project.vm(GPU, machine='"q35"', count=2, vmid=None).refused("plan")
    assert "no API token" in project.vm('pci {\nid = 0\nraw_id = "0000:01:00"\n}').refused("plan")
    assert 'needs machine = "q35"' in project.vm(GPU).applied(status=1)
    assert pve.changes() == []
    project.vm(GPU, machine='"q35"').apply()
    assert pve.vms[200].config["hostpci0"] == "mapping=gpu,pcie=1"
    project.vm('pcis {\npci0 {\nmapping {\nmapping_id = "gpu"\npcie = true\n}\n}\n}', machine='"q35"').apply()
    project.assert_settled()
    assert pve.vms[200].boots == 1
    project.vm().apply()
    assert ("hostpci0" in pve.vms[200].config, pve.vms[200].boots) == (False, 2)


def test_a_template_from_a_cloud_image(project, pve):
    pve.remove_vm(9000)
    pve.images["https://images.test/noble.img"] = b"image"
    template = """
    resource "proxmox_vm_template" "t" {
      name           = "noble"
      target_node    = "pve"
      storage        = "local-zfs"
      image_url      = "https://images.test/noble.img"
      image_checksum = "sha256:%s"
    }
    """
    project.vm(project.disks(scsi0=8), clone="proxmox_vm_template.t.name", vmid=100, full_clone="false")
    assert "checksum mismatch" in project.write(template % "00", "t.tf").applied(status=1)
    assert (pve.vms, pve.volumes, project.objects()) == ({}, set(), {})
    assert "Warning" not in project.write(template % hashlib.sha256(b"image").hexdigest(), "t.tf").applied()
    assert pve.vms[100].config["scsi0"].startswith("local-zfs:base-101-disk-0/")
    pve.vms[101].config["memory"] = "64"
    assert "0 added, 1 changed, 0 destroyed" in project.applied()
    project.assert_settled()
    project.apply("-destroy")
    assert (pve.vms, pve.volumes) == ({}, set())


@pytest.mark.parametrize("start_seconds", [0, 0.3])
def test_an_apply_that_reboots_ends_when_the_vm_runs_again(project, pve, start_seconds):
    project.vm().apply()
    pve.restart_seconds, pve.start_seconds, vm = 0.3, start_seconds, pve.vms[200]
    project.vm(cores=2).apply()
    assert (vm.running, vm.is_starting, vm.boots) == (True, False, 2)


@pytest.mark.parametrize("start_seconds", [0, 0.3])
def test_a_vm_that_does_not_come_back_fails_the_apply_with_the_cause(project, pve, monkeypatch, start_seconds):
    monkeypatch.setattr(guest, "RESTART_PATIENCE", 0.2)
    project.vm().apply()
    pve.start_seconds, vm = start_seconds, pve.vms[200]
    vm.start_failure = "kvm: cannot allocate memory"
    said = project.vm(memory=9999).applied(status=1)
    assert "QEMU exited with code 1" in said and "kvm: cannot allocate memory" in said
    vm.start_failure = ""
    project.apply()
    assert vm.running
    project.assert_settled()


def test_a_tasks_log_is_shown_without_the_secrets_of_a_url(project):
    url = "https://user:hunter22@images.test/a.img?signature=hunter23"
    lines = ['name = "t"', 'target_node = "pve"', 'storage = "ceph"', f'image_url = "{url}"']
    project.write('resource "proxmox_vm_template" "t" {\n' + "\n".join(lines) + "\n}")
    said = project.refused("apply", "-auto-approve")
    assert "downloading https://images.test/a.img 404 Not Found" in said and "hunter2" not in said


@pytest.mark.parametrize("written", [{}, {"boot": '"order=scsi0;net0"', "bootdisk": '"scsi0"'}])
def test_a_cd_drive_leaves_the_boot_order_alone(project, pve, written):
    pve.volumes.add("local:iso/a.iso")

    def with_cds(*slots):
        blocks = (f'disk {{\nslot = "{slot}"\ntype = "cdrom"\niso = "local:iso/a.iso"\n}}' for slot in slots)
        project.vm(*blocks, **written).apply()
        project.assert_settled()
        return vm().config["boot"], vm().config.get("bootdisk"), vm().pending, vm().boots

    def vm():
        return pve.vms[200]

    expected = ("order=scsi0;net0", "scsi0", {}, 1) if written else ("order=scsi0", None, {}, 1)
    assert with_cds("ide0") == with_cds("ide0", "scsi3") == expected


def test_a_drive_that_is_made_anew_keeps_its_place_in_the_boot_order(project, pve):
    seed = 'disk {{\nslot = "ide2"\ntype = "cloudinit"\nstorage = "{}"\n}}'.format
    for storage in ("local-zfs", "ceph"):
        project.vm(seed(storage), boot='"order=scsi0;ide2"').apply()
        project.assert_settled()
    assert pve.vms[200].config["boot"] == "order=scsi0;ide2"


def test_a_token_with_rights_by_pool_moves_a_vm_between_pools(project, pve):
    pve.pools |= {"one", "two"}
    pve.rights_by_pool, pve.vms[9000].pool = True, "one"
    project.vm(pool='"one"').apply()
    project.vm(pool='"two"').apply()
    assert pve.vms[200].pool == "two"
    pve.rights_by_pool = False
    project.vm().apply()
    assert pve.vms[200].pool is None
