"""The real ansible-inventory, in a virtual environment of its own."""

import json
import subprocess

from tests.support.toolchain import ROOT, install_venv

VENV = ROOT / "ansible"


def install_ansible():
    install_venv(VENV, ["ansible-core==2.19.3"])


def read_inventory(inventory, folder):
    """Each group's hosts, and each host's variables, as Ansible reads them from a saved output."""
    (path := folder / "inventory.json").write_text(json.dumps(inventory))
    environment = {"HOME": str(folder), "LC_ALL": "C.UTF-8", "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true"}
    command = [VENV / "bin/ansible-inventory", "-i", path, "--list"]
    result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0 and "[WARNING]" not in result.stderr, result.stderr
    listing = json.loads(result.stdout)
    groups = {name: sorted(group["hosts"]) for name, group in listing.items() if "hosts" in group}
    return groups, listing["_meta"]["hostvars"]
