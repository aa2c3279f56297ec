import json

import pytest

from tests.support.python_providers import InProcess


class Folder(InProcess):
    def things(self, **inputs):
        blocks = (f'resource "terraform_data" "{name}" {{ input = {json.dumps(it)} }}\n' for name, it in inputs.items())
        return self.write("".join(blocks) + "locals {}\n")

    def applied(self, *flags, **inputs):
        """The serial after an apply of these."""
        self.things(**inputs).apply(*flags)
        return self.state()["serial"]

    def history(self, *flags):
        return json.loads(self.run("state", "history", "-json", *flags).stdout)

    def commands(self, *flags):
        return [entry["command"] for entry in self.history(*flags)]

    def diff(self, *words):
        return self.run("state", "diff", *map(str, words)).stdout

    def restore(self, *words):
        return self.run("state", "restore", "-auto-approve", *map(str, words)).stdout

    def edit_state(self, **changes):
        return self.write(json.dumps(self.state() | changes), "terraform.tfstate")

    def kept(self):
        return sorted(self.folder.glob(".terraform.tfstate.history/*"))


@pytest.fixture
def folder(peer_env, tmp_path):
    return Folder("madang", tmp_path / "root", peer_env | {"USER": "ada"})
