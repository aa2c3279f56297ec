"""Nothing is deleted, adopted or forgotten by mistake, whatever fails."""

from copy import deepcopy

import pytest

from tests.support.proxmox.users import TOKEN_SECRET

LOCKED = "can't lock file '/var/lock/qemu-server/lock-200.conf' - got timeout"


def test_another_vm_is_never_taken_over(project, pve):
    other = pve.add_vm(300, "web", running=True)
    before = deepcopy(other)
    assert "import pve/qemu/300" in project.vm(vmid=300).refused("plan")
    project.apply("-destroy")
    assert "vmid given twice" in project.vm(count=2).refused("plan")
    assert "Another VM has this name" in project.vm(vmid=None).applied()
    assert project.a["id"] == "pve/qemu/100"
    assert "Another VM has this name" not in project.vm(force_create="true").applied()
    project.apply("-destroy")
    assert pve.vms[300] == before and sorted(pve.vms) == [300, 9000]


def test_a_vmid_that_is_taken_after_the_plan(project, pve):
    project.vm().run("plan", "-out=saved")
    pve.add_vm(200, "web")
    assert "already exists" in project.refused("apply", "saved")
    assert project.objects() == {} and pve.vms[200].boots == 0


def test_free_ids_are_shared_out_and_pm_parallel_limits_clones(project, pve):
    pve.clone_seconds = 0.03
    pve.fail("clone", "unable to create VM 100: config file already exists")
    project.write('provider "proxmox" { pm_parallel = 1 }', "provider.tf")
    project.vm(count=3, vmid=None, name='"web${count.index}"').apply()
    assert (sorted(pve.vms), pve.most_clones_at_once) == ([101, 102, 103, 9000], 1)


def test_a_later_vm_with_the_same_vmid_is_not_ours(project, pve):
    project.vm(vmid=None).apply()
    project.run("plan", "-destroy", "-out=saved")
    pve.remove_vm(100)
    twin = pve.add_vm(100, "web", running=True)
    assert "Cannot tell whether this is the same VM" in project.refused("plan")
    twin.config["name"] = "someone-elses"
    assert project.actions() == {"proxmox_vm_qemu.a": "create"}
    project.run("apply", "saved")
    assert pve.vms[100].running and project.objects() == {}


@pytest.mark.parametrize("pve", [8], indirect=True)
def test_only_the_servers_word_means_gone(project, pve):
    project.vm().apply()
    for status in (0, 401, 403, 500, 595):
        pve.faults.clear()
        pve.fail("GET .*/config", "storage 'x' does not exist", status=status, times=99)
        project.refused("apply", "-refresh-only", "-auto-approve")
    pve.faults.clear()
    pve.vms[200].node, pve.unlisted = "pve2", {200}
    project.refused("apply", "-refresh-only", "-auto-approve")
    pve.unlisted = set()
    project.apply("-refresh-only")
    assert project.a["id"] == "pve2/qemu/200"
    pve.remove_vm(200)
    pve.fail("GET .*/200/config", "Permission check failed", status=403)  # As for a token that has only a pool.
    assert project.actions() == {"proxmox_vm_qemu.a": "create"}


@pytest.mark.parametrize("step", ["GET .*/200/config", "POST .*/config", "resize", "status/start", "GET .*/tasks/"])
def test_a_failure_after_the_clone_leaves_the_vm_in_state(project, pve, step):
    pve.fail(step, "out of space", in_task=not step.startswith("GET"))
    project.vm(project.disks(scsi0=8), vmid=200)
    assert "out of space" in project.applied(status=1)
    (stored,) = project.objects().values()
    assert (stored["status"], stored["attributes"]["id"]) == ("tainted", "pve/qemu/200")
    assert "1 added, 0 changed, 1 destroyed" in project.applied()


def test_a_failed_clone_leaves_nothing_and_a_slow_one_is_kept(project, pve):
    pve.fail("clone", "clone failed: no space", in_task=True)
    assert "no space" in project.vm().applied(status=1)
    assert project.objects() == {}
    pve.clone_seconds = 60
    assert "timed out" in project.vm('timeouts { default = "100ms" }').applied(status=1)
    assert project.a["id"] == "pve/qemu/200"
    assert "locked" in project.applied("-destroy", status=1)
    assert project.a["id"] == "pve/qemu/200"


def test_lock_timeouts_and_short_outages_are_outlasted(project, pve):
    pve.fail("clone", "clone failed: cfs-lock 'storage-ceph' error: got lock request timeout", in_task=True)
    pve.fail("POST .*/config", LOCKED, times=2)
    pve.fail("resize|start", LOCKED, times=2, in_task=True)
    pve.fail("tasks", "", status=0, times=4)
    project.vm(project.disks(scsi0=8)).apply()
    assert not any(fault.times for fault in pve.faults) and pve.vms[200].running


def test_disks_are_never_deleted_or_shrunk(project, pve):
    assert "Cannot shrink" in project.vm(project.disks(scsi0=1)).applied(status=1)
    assert pve.changes() == []
    project.vm(project.disks(scsi0=8, scsi1=2)).apply()
    vm = pve.vms[200]
    pve.change(vm, {"scsi5": "local-zfs:1"})  # As a CSI driver does.
    volumes = set(pve.volumes)
    project.assert_settled()
    assert "Disk will be detached" in project.vm(project.disks(scsi0=8)).applied()
    project.vm().apply()
    assert pve.volumes == volumes and {"scsi0", "scsi5", "unused0"} <= vm.config.keys() and "scsi1" not in vm.config
    project.vm(project.disks(scsi0=8)).apply()
    assert pve.volumes == volumes
    assert "Cannot shrink" in project.vm(project.disks(scsi0=7)).refused("plan")
    project.apply("-destroy")
    assert 200 not in pve.vms


def test_a_clone_whose_answer_is_lost_is_recorded_only_if_the_id_was_free(project, pve):
    project.vm().run("plan", "-out=saved")
    pve.fail("clone", "", status=0, times=2)
    pve.add_vm(200, "web")
    project.refused("apply", "saved")
    assert project.objects() == {}
    pve.remove_vm(200)
    project.apply(status=1)
    assert project.a["id"] == "pve/qemu/200"
    assert "1 added, 0 changed, 0 destroyed" in project.applied()


def test_a_vmid_passes_to_another_address_but_a_vm_with_two_is_not_deleted(project, pve):
    project.vm(for_each='toset(["old"])').apply()
    assert "1 added, 0 changed, 1 destroyed" in project.vm(for_each='toset(["new"])').applied()
    project.vm(for_each='toset(["new", "twin"])').run("import", 'proxmox_vm_qemu.a["twin"]', "200")
    assert "still in use" in project.vm(for_each='toset(["new"])').refused("plan")


def test_no_vm_is_deleted_for_a_replacement_that_cannot_be_made(project, pve):
    project.vm().apply()
    assert 'Did you mean "ubuntu-cloud"' in project.vm(clone='"ubuntu-clod"').refused("plan")
    assert "Nothing to boot from" in project.vm(clone=None).refused("plan")
    assert project.vm(full_clone="false").actions() == {"proxmox_vm_qemu.a": "delete+create"}
    pve.add_template(9001)
    assert "Ambiguous template" in project.refused("plan")


def test_protection_stops_a_destroy_before_the_vm_is_stopped(project, pve):
    project.vm(protection="true").apply()
    assert "VM is protected" in project.applied("-destroy", status=1)
    assert pve.vms[200].running
    pve.vms[200].ha = {"state": "started"}
    project.vm().apply()
    project.apply("-destroy")
    assert list(pve.vms) == [9000]


def test_import_if_it_exists_makes_a_vm_whose_id_is_free(project, pve):
    project.vm().write('import {\n to = proxmox_vm_qemu.a\n id = "200"\n if_exists = true\n}', "import.tf")
    assert "1 added" in project.applied()
    project.run("state", "rm", "proxmox_vm_qemu.a")
    assert "1 imported, 0 added" in project.applied()


def test_import_never_replaces_and_refuses_what_is_no_vm(project, pve):
    project.vm(project.disks(scsi0=8), cipassword='"hunter22"', full_clone="false").apply()
    project.run("state", "rm", "proxmox_vm_qemu.a")
    for id_, reason in (("9000", "is a template"), ("pve/qemu/777", "no such object"), ("web", "Invalid id")):
        assert reason in project.refused("import", "proxmox_vm_qemu.a", id_)
    project.run("import", "proxmox_vm_qemu.a", "200")
    output = project.applied()
    assert "0 added, 1 changed, 0 destroyed" in output and "Restart" not in output
    assert (pve.vms[200].boots, "net0" in pve.vms[200].config) == (1, True)
    project.assert_settled()


def test_a_rate_keeps_all_its_digits(project, pve):
    project.vm('network {\nmodel = "virtio"\nbridge = "vmbr0"\nrate = 119.209289\n}').apply()
    assert "rate=119.209289" in pve.vms[200].config["net0"]
    project.assert_settled()


def test_secrets_stay_out_of_errors_and_logs(project, pve, tmp_path):
    pve.fail("POST .*/config", f"bad hunter22 from {TOKEN_SECRET}")
    logging = {"TF_LOG": "trace", "TF_LOG_PATH": str(tmp_path / "log")}
    result = project.vm(cipassword='"hunter22"').run("apply", "-auto-approve", status=1, env=logging)
    texts = [result.stdout, result.stderr, *(path.read_text() for path in tmp_path.glob("log"))]
    assert "bad " in result.stderr
    for variables, reason in (
        ({"PM_API_TOKEN_SECRET": f"{TOKEN_SECRET}x"}, "Check pm_api_token_id"),
        ({"PM_API_TOKEN_SECRET": f"{TOKEN_SECRET}\nx"}, "line break"),
        ({"PM_API_TOKEN_ID": f"a@pve!b={TOKEN_SECRET}"}, "user@pve!name"),
        ({"PM_API_TOKEN_ID": "", "PM_USER": "root@pam", "PM_PASS": "hunter22"}, "Check pm_user and pm_password"),
        ({"PM_HTTP_HEADERS": "Cookie: hunter22,x"}, "NAME,VALUE"),
        ({"PM_TLS_INSECURE": "false"}, "set pm_tls_insecure"),
        ({"PM_API_URL": "no address"}, "must be an address"),
    ):
        texts.append(project.refused("plan", env=variables))
        assert reason in texts[-1]
    assert not [text for text in texts if TOKEN_SECRET in text or "hunter22" in text]
    trusting = {"PM_TLS_INSECURE": "0", "SSL_CERT_FILE": str(pve.certificate)}
    project.run("plan", env=trusting | {"PM_API_URL": pve.url.removesuffix("api2/json")})


def test_mistakes_and_unsupported_arguments_are_refused(project):
    cases = {
        'hastate = "started"\nvm_state = "stopped"': "Make the two agree",
        'hagroup = "a"': "hagroup needs hastate",
        "pxe = true": "pxe needs a network block",
        'pxe = true\nboot = "order=scsi0"': "pxe needs a card in boot",
        'iso = "a:iso/b"\ndisk {\nslot = "ide2"\ntype = "cdrom"\n}': "takes the slot ide2",
        'iso = "a:iso/b,media=disk"': "iso cannot hold a comma",
        'cpu { affinity = "all" }': "must be cores of the node",
        'smbios { uuid = "1" }': "must be a UUID",
        'usb { host = "stick" }': "or a port such as",
        "usbs {\nusb0 {\ndevice {}\n}\n}": "needs device_id in usb0",
        'hostpci { host = "0A:00" }': "an address in lower case",
        'disk {\nslot = "scsi0"\npassthrough = true\ndisk_file = "ceph:20"\n}': "needs a path such as",
        'name = "my_vm"': "must be a DNS name",
        "vmid = 5": "vmid must be from 100",
        'desc = "a"\ndescription = "b"': "description and desc cannot both be set",
        "cores = 2\ncpu {}": "cores and cpu cannot both be set",
        "disks {}\ndisks {}": "disks may be given only once",
        'ipconfig0 = "192.0.2.5/24"': "Its keys are ip",
        'network {\nmodel = "virtio"\nbridge = "vmbr0,tag=7"\n}': "cannot hold a comma",
        'network {\nmodel = "virtio"\nmacaddr = "02:00"\n}': "six pairs",
        "serial { id = 0 }\nserial { id = 0 }": "has the id 0 twice",
        'disk {\nslot = "scsi0"\nstorage = "x"\nsize = "20 gigs"\n}': "must be a number of GiB",
        'disks {\nsata {\nsata0 {\npassthrough {\nfile = "/a"\niothread = true\n}\n}\n}\n}': "not possible in sata0",
    }
    resource = 'resource "proxmox_vm_qemu" "v{}" {{\ntarget_node = "pve"\n{}\n}}\n'
    text = project.write("".join(resource.format(*case) for case in enumerate(cases))).refused("validate", "-no-color")
    assert [reason for reason in cases.values() if reason not in text] == []
    assert "Write a network block" in project.vm(bridge='"vmbr0"').refused("validate", "-no-color")


def test_a_vm_is_not_deleted_with_a_disk_that_another_has_attached(project, pve):
    owner = project.vm(project.disks("ceph", scsi0=8, scsi1=50)).init().read("main.tf")
    project.apply()
    volume = pve.vms[200].config["scsi1"].partition(",")[0]
    lent = f'disk {{\nslot = "scsi1"\npassthrough = true\ndisk_file = "{volume}"\n}}'
    project.write(project.vm(lent, vmid=201, name='"user"').read("main.tf").replace('"a"', '"b"'), "b.tf")
    project.write(owner).apply()
    assert "proxmox_vm_qemu.b names it" in project.refused("plan", "-destroy", "-target=proxmox_vm_qemu.a")
    assert "proxmox_vm_qemu.b names it" in project.write("").refused("plan")
    assert "2 destroyed" in project.applied("-destroy")


def test_a_protected_vm_that_fails_to_start_can_be_replaced(project, pve):
    pve.fail("POST .*/status/start", "start failed", in_task=True)
    project.vm(protection="true").init().applied(status=1)
    assert "1 added, 0 changed, 1 destroyed" in project.applied()
    assert pve.vms[200].config["protection"] == "1"
    project.assert_settled()
