"""`make test-boot`: a Debian guest, booted from examples/gpu-fleet under emulation. It takes minutes."""

import hashlib
import os
import subprocess
import time

from tests.providers.hypervisors.libvirt.guest import IMAGE
from tests.providers.hypervisors.libvirt.projects import GIB, fleet
from tests.support.waiting import wait_until
from tests.support.web_server import Answer

IP = "192.168.150.11"


def test_a_guest_boots_and_lets_in_the_cloud_init_key(tmp_path, environment, daemon, web):
    key, start = tmp_path / "key", time.monotonic()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    options = ["-F", os.devnull, "-i", key, "-oBatchMode=yes", "-oIdentityAgent=none", "-oConnectTimeout=20"]
    options += ["-oStrictHostKeyChecking=accept-new", f"-oUserKnownHostsFile={tmp_path}/known"]

    def ssh(command):
        words = daemon.in_its_network("ssh", *options, f"ops@{IP}", command)
        return subprocess.run(words, capture_output=True, text=True, timeout=900).stdout.strip()

    def reached(step):
        print(f"{time.monotonic() - start:4.0f} s  {step}", flush=True)

    web.answers["/debian"] = Answer(content := IMAGE.read_bytes())
    # Debian takes Ubuntu's settings.
    images = {"ubuntu24": {"source": f"{web.url}/debian", "checksum": hashlib.sha512(content).hexdigest()}}
    vm = {"ip": IP, "os": "ubuntu24", "memory": 768, "vcpu": 1, "disk_gib": 4}
    settings = {"gpu_passthrough": False, "install_packages": False, "vms": {"trainer": vm}}
    host, vms = fleet(tmp_path / "fleet", environment, daemon, images, **settings)
    reached("image stored")

    vms.set(ssh_public_key=key.with_suffix(".pub").read_text()).apply()
    assert vms.attributes('libvirt_domain.vm["trainer"]')["addresses"] == [IP]
    reached("applied, and the agent has reported the address")
    wait_until(lambda: ssh("hostname") == "trainer", seconds=600)
    reached("logged in")
    status = ssh("sudo cloud-init status --wait --long; sudo tail -n 30 /var/log/cloud-init-output.log")
    assert "status: done" in status, status
    assert ssh("test -d /sys/firmware/efi && sudo id -un && id -Gn").split() == ["root", "ops", "sudo"]
    assert int(ssh("findmnt -bno SIZE /")) > 3.5 * GIB
    attributes = vms.attributes('libvirt_domain.vm["trainer"]')
    by_id = f"/dev/disk/by-id/virtio-{attributes['disk'][0]['serial']}"
    assert ssh(f"readlink -e {by_id}") == "/dev/vda"
    # The example has no console block.
    assert "uart:16550A" in ssh("sudo grep ^0: /proc/tty/driver/serial")
    reached("cloud-init done")
    vms.assert_settled()

    vms.set(vms={"trainer": vm | {"disk_gib": 5}}).apply()
    assert ssh("echo kept >note; lsblk -bdno SIZE /dev/vda") == str(5 * GIB)
    reached("disk grown under the running guest")
    assert "VM switched off" not in vms.set(vms={"trainer": vm | {"disk_gib": 5, "memory": 1024}}).applied()
    wait_until(lambda: ssh("cat note") == "kept", seconds=600)
    assert int(ssh("free -m").split()[7]) > 900
    assert ssh(f"readlink -e {by_id}") == "/dev/vda"
    reached("restarted cleanly with more memory, and the same disk")

    vms.apply("-destroy")
    host.apply("-destroy")
    assert daemon.contents() == [] and not (tmp_path / "fleet/pool").exists()
    reached("destroyed")
