"""A real libvirtd in mount, PID and network namespaces of its own. All that it starts ends with it."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4
from xml.etree.ElementTree import fromstring

import libvirt

from tests.support.waiting import wait_until

IMAGES = "/var/lib/libvirt/images"
# Overlays keep its account, definitions and logs out of this machine's /etc and /var.
_SET_UP = """
mount -t tmpfs none layers
for top in etc var; do
  mkdir layers/$top layers/$top.work
  mount -t overlay none -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work /$top
done
mount -t tmpfs none /run
mount -t sysfs none /sys
for own in /etc/libvirt /var/lib/libvirt /var/log/libvirt /var/cache/libvirt; do
  mkdir -p $own
  mount -t tmpfs none $own
done
mkdir /var/lib/libvirt/dnsmasq /var/log/libvirt/qemu /run/lock
cp qemu.conf libvirtd.conf /etc/libvirt
getent group libvirt-qemu || echo libvirt-qemu:x:64055: >>/etc/group
getent passwd libvirt-qemu || echo libvirt-qemu:x:64055:64055::/:/bin/false >>/etc/passwd
: >/etc/resolv.conf
ip link set lo up
libvirtd &
wait
"""
_QEMU = """
user = "root"
group = "root"
security_driver = "none"
remember_owner = 0
namespaces = []
cgroup_controllers = []
stdio_handler = "file"
"""


class Daemon:
    def __init__(self, folder, process):
        self.folder, self.socket = folder, folder / "libvirt-sock"
        self.uri = f"qemu+unix:///system?socket={self.socket}"
        self._process = process
        wait_until(lambda: self.socket.exists() or process.poll() is not None)
        assert self.socket.exists(), (folder / "log").read_text()
        self.api = libvirt.open(self.uri)

    @property
    def uuid(self):
        return fromstring(self.api.getCapabilities()).findtext("host/uuid")

    def virsh(self, *words):
        return subprocess.run(["virsh", "-c", self.uri, *words], check=True, capture_output=True, text=True).stdout

    def file(self, path):
        """A path as the daemon sees it."""
        return Path(f"/proc/{self._process.pid}/root{path}")

    def in_its_network(self, *words):
        return ["nsenter", f"--net=/proc/{self._process.pid}/ns/net", *map(str, words)]

    def in_its_files(self, *words):
        return ["nsenter", f"--mount=/proc/{self._process.pid}/ns/mnt", *map(str, words)]

    def link_to(self, other, own_address, other_address):
        """Join the two daemons' networks with a cable, in place of an earlier one."""
        subprocess.run(self.in_its_network("ip", "link", "delete", "cable"), capture_output=True)
        peer = ["peer", "name", "cable", "netns", other._process.pid]
        subprocess.run(self.in_its_network("ip", "link", "add", "cable", "type", "veth", *peer), check=True)
        for host, address in ((self, own_address), (other, other_address)):
            script = f"ip address add {address} dev cable && ip link set cable up"
            subprocess.run(host.in_its_network("sh", "-c", script), check=True)

    def contents(self):
        everything = [*self.api.listAllDomains(), *self.api.listAllNetworks(), *self.api.listAllStoragePools()]
        return sorted([*(item.name() for item in everything), *self.nvram_files()])

    def nvram_files(self):
        return sorted(path.name for path in self.file("/var/lib/libvirt/qemu/nvram").iterdir())

    def clear(self):
        for domain in self.api.listAllDomains():
            is_persistent = domain.isPersistent()
            if domain.isActive():
                domain.destroy()
            if is_persistent:
                domain.undefineFlags(libvirt.VIR_DOMAIN_UNDEFINE_NVRAM | libvirt.VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA)
        for item in [*self.api.listAllNetworks(), *self.api.listAllStoragePools()]:
            if item.isActive():
                item.destroy()
            item.undefine()
        shutil.rmtree(self.file(IMAGES), ignore_errors=True)


@contextmanager
def running_daemon(host_uuid=None):
    # Not pytest's folder, which is too long for a socket's name.
    with TemporaryDirectory(prefix="libvirtd", dir="/tmp") as name:
        folder = Path(name)
        (folder / "layers").mkdir()
        (folder / "qemu.conf").write_text(_QEMU)
        # Left to itself it would take this machine's UUID from the firmware, as would every other daemon here.
        settings = {"unix_sock_dir": folder, "auth_unix_rw": "none", "host_uuid": host_uuid or uuid4()}
        (folder / "libvirtd.conf").write_text("".join(f'{name} = "{value}"\n' for name, value in settings.items()))
        alone = ["setpriv", "--pdeathsig=KILL", "unshare", "--mount", "--pid", "--net", "--kill-child", "--mount-proc"]
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        with (folder / "log").open("w") as log:
            options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen([*alone, "sh", "-ec", _SET_UP], **options)
        try:
            yield Daemon(folder, process)
        finally:
            process.kill()
            process.wait()
