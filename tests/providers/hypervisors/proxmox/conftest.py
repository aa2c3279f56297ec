import pytest

from tests.support.proxmox.server import Simulator
from tests.support.python_providers import InProcess, requiring

DISKS = """
disks {
  ide {
    ide2 {
      cloudinit { storage = "local-zfs" }
    }
  }
  scsi {
    %s
  }
}
"""


class Project(InProcess):
    def vm(self, *blocks, **arguments):
        """One VM, a. The arguments are HCL, and None leaves one out."""
        given = {"name": '"web"', "vmid": 200, "target_node": '"pve"', "clone": '"ubuntu-cloud"'} | arguments
        lines = [f"{name} = {value}" for name, value in given.items() if value is not None]
        return self.write('resource "proxmox_vm_qemu" "a" {\n' + "\n".join([*lines, *blocks]) + "\n}\n")

    @staticmethod
    def disks(storage="local-zfs", **sizes):
        slot = '{} {{\ndisk {{\nstorage = "{}"\nsize = {}\n}}\n}}\n'
        return DISKS % "".join(slot.format(name, storage, size) for name, size in sizes.items())

    def as_root(self, pve):
        pve.passwords["root@pam"] = "root's secret"
        self.environment |= {"PM_API_TOKEN_ID": "", "PM_USER": "root@pam", "PM_PASS": "root's secret"}
        return self

    def applied(self, *flags, status=0):
        """All that it printed, on one line."""
        result = self.apply(*flags, status=status)
        return " ".join((result.stdout + result.stderr).split())

    def assert_settled(self, *flags):
        result = self.attempt("plan", "-no-color", "-detailed-exitcode", *flags)
        assert result.returncode == 0, result.stdout + result.stderr

    @property
    def a(self):
        return self.attributes("proxmox_vm_qemu.a")


@pytest.fixture
def pve(request):
    with Simulator(version=getattr(request, "param", 9)) as simulator:
        simulator.add_template()
        yield simulator


@pytest.fixture
def project(pve, tmp_path):
    environment = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), **pve.environment}
    return Project("madang", tmp_path / "project", environment).write(requiring("proxmox"), "versions.tf")
