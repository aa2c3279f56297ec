"""The Proxmox part of examples/homelab's route from an ISO, on the simulator. tests/clouds has the whole lab."""

import re
import shutil

from tests.support.proxmox.example import EXAMPLE, KEY


def test_the_vms_boot_from_the_talos_iso(project, pve, tmp_path):
    left_over = shutil.ignore_patterns(".terra*", "*.tfstate*")
    shutil.copytree(EXAMPLE.with_name("homelab"), project.folder, dirs_exist_ok=True, ignore=left_over)
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/id_ed25519.pub").write_text(KEY + "\n")
    # The state stays in a file, so that no S3 server is needed.
    project.write(None, "versions.tf").write(project.read("root.hcl").partition("remote_state")[0], "root.hcl")
    site = project.read("site.hcl").replace("boot_from_iso = false", "boot_from_iso = true")
    pve.remove_vm(9000)

    def run(text, *words):
        pve.images[re.search(r'"(https://\S+\.iso)"', text)[1]] = b"talos"
        project.write(text, "site.hcl").run("run", "--working-dir", "bootstrap", "--", *words)

    run(site, "apply", "-auto-approve")
    worker = pve.vms[821]
    assert sorted(vm.vmid for vm in pve.vms.values() if vm.running) == [811, 821, 822, 823]
    assert (worker.config["boot"], worker.config["ipconfig0"]) == ("order=scsi0;ide0", "gw=192.0.2.1,ip=192.0.2.21/24")
    assert worker.config["ide0"].startswith("local:iso/talos-1.11.2-nocloud.iso,media=cdrom")
    assert [worker.config[slot].rpartition("=")[2] for slot in ("scsi0", "virtio0")] == ["40G", "200G"]
    run(site, "plan", "-detailed-exitcode")

    run(site := site.replace("1.11.2", "1.11.3"), "apply", "-auto-approve")
    assert (pve.vms[821], worker.boots, "1.11.3" in worker.config["ide0"]) == (worker, 1, True)
    assert [volume for volume in pve.volumes if ":iso/" in volume] == ["local:iso/talos-1.11.3-nocloud.iso"]
    run(site, "destroy", "-auto-approve")
    assert (pve.vms, pve.volumes) == ({}, set())
