"""The local state file: its mode, its backup, its lock against the peers, and damage."""

import json
import os
import time

import pytest

from tests.support.engines import Engine
from tests.support.waiting import wait_until

pytestmark = pytest.mark.wide

COUNTED = 'variable "n" { default = 1 }\nresource "terraform_data" "a" { count = var.n }\n'
HOLDING = """
resource "terraform_data" "hold" {
  provisioner "local-exec" { command = "touch held; while ! test -e release; do sleep 0.05; done" }
}
"""


def test_state_is_private_and_the_backup_is_the_previous_run(madang):
    madang.write(COUNTED).apply()
    first = madang.read("terraform.tfstate")
    madang.apply("-var", "n=2")
    assert madang.read("terraform.tfstate.backup") == first
    assert sorted(path.name for path in madang.folder.iterdir()) == [
        ".terraform.tfstate.history",
        "main.tf",
        "terraform.tfstate",
        "terraform.tfstate.backup",
    ]
    assert {path.stat().st_mode & 0o777 for path in madang.folder.glob("terraform.*")} == {0o600}


def test_the_serial_rises_only_with_a_change(madang):
    madang.write(COUNTED).apply()
    before = madang.state()
    madang.apply()
    assert madang.state() == before
    madang.apply("-var", "n=2")
    assert madang.state()["serial"] > before["serial"] and madang.state()["lineage"] == before["lineage"]


def test_a_plan_leaves_no_file_behind(madang):
    madang.write(COUNTED).run("plan")
    assert [path.name for path in madang.folder.iterdir()] == ["main.tf"]


def test_links_to_the_state_are_respected(madang):
    madang.write(COUNTED).apply()
    state = madang.folder / "terraform.tfstate"
    state.rename(madang.folder / "real")
    state.symlink_to("real")
    os.link(madang.folder / "real", madang.folder / "snapshot")
    before = madang.read("snapshot")
    madang.apply("-var", "n=2")
    assert state.is_symlink() and len(madang.objects()) == 2 and madang.read("snapshot") == before


@pytest.mark.parametrize(
    ("holder", "waiter"), [("madang", "tofu"), ("madang", "terraform"), ("tofu", "madang"), ("madang", "madang")]
)
def test_the_lock_holds_across_engines_and_saves_and_a_waiter_sees_the_result(peer_env, tmp_path, holder, waiter):
    first, second = (Engine(program, tmp_path, peer_env) for program in (holder, waiter))
    first.write(COUNTED + HOLDING)
    with first.start("apply", "-auto-approve") as holding:
        try:
            wait_until((tmp_path / "held").exists)
            waiting = second.start("apply", "-auto-approve", "-lock-timeout=60s", "-var", "n=2")
            time.sleep(1.5)  # long enough for the holder to have saved, so that the file has been replaced
            assert "Error acquiring the state lock" in second.refused("plan", "-no-color")
        finally:
            (tmp_path / "release").touch()
        holding.communicate()
    assert "1 added" in waiting.communicate()[0]
    assert len(first.objects()) == 3


def damaged(state):
    text = json.dumps(state)
    yield "cut", text[:200]
    yield "empty", ""
    yield "blank", "\n"
    yield "zeros", "\0" * 100
    yield "utf-16", text.encode("utf-16")
    yield "list", "[]"
    yield "no version", "{}"
    yield "newer", json.dumps(state | {"version": 5})
    yield "conflict", f"<<<<<<< HEAD\n{text}\n=======\n"
    yield "twice", json.dumps(state | {"resources": state["resources"] * 2})
    yield "bad provider", json.dumps(state | {"resources": [state["resources"][0] | {"provider": "?"}]})
    yield "no attributes", json.dumps(state | {"resources": [state["resources"][0] | {"instances": [{}]}]})
    yield "bad output", json.dumps(state | {"outputs": {"a": {"value": "x", "type": ["list", "string"]}}})


def test_damaged_state_is_refused_and_left_alone(madang):
    madang.write(COUNTED).apply()
    madang.apply("-var", "n=2")
    backup = madang.read("terraform.tfstate.backup")
    for name, data in damaged(madang.state()):
        data = data if isinstance(data, bytes) else data.encode()
        errors = madang.write(data, "terraform.tfstate").refused("apply", "-auto-approve")
        assert errors.count("Error:") == 1 and "terraform.tfstate.backup" in errors, name
        assert (madang.folder / "terraform.tfstate").read_bytes() == data
        assert madang.read("terraform.tfstate.backup") == backup


def test_state_that_cannot_be_saved_is_rescued(madang):
    madang.write(COUNTED).apply()
    (madang.folder / "blocked").mkdir()
    (madang.folder / "blocked" / "inner").touch()
    assert "errored.tfstate" in madang.refused("apply", "-auto-approve", "-var", "n=2", "-backup=blocked/inner/x")
    assert len(json.loads(madang.read("errored.tfstate"))["resources"][0]["instances"]) == 2


def test_terraform_keeps_its_own_addresses(madang):
    terraform = Engine("terraform", madang.folder, madang.environment)
    terraform.write('resource "null_resource" "a" {}').init().apply()
    madang.write('resource "null_resource" "b" {}', "b.tf").apply()
    assert "opentofu" not in madang.read("terraform.tfstate")
    terraform.run("plan", "-detailed-exitcode")
    madang.write(None, ".terraform.lock.hcl").init()
    terraform.run("plan", "-detailed-exitcode")


def test_a_local_backend_is_shared_with_the_peer_and_migrates(madang):
    tofu = Engine("tofu", madang.folder, madang.environment)
    madang.write(COUNTED).apply()
    madang.write('terraform {\n backend "local" {}\n}', "backend.tf")
    assert "madang init" in madang.refused("plan")
    assert "-force-copy" in madang.refused("init", "-input=false", "-backend-config=path=a/s.json")
    madang.run("init", "-backend-config=path=a/s.json", stdin="yes\n")
    tofu.run("plan", "-detailed-exitcode")
    madang.write('terraform {\n backend "local" { path = "b.json" }\n}', "backend.tf")
    assert "-migrate-state" in madang.refused("init")
    madang.init("-force-copy").run("plan", "-detailed-exitcode")
    tofu.run("plan", "-detailed-exitcode")
    assert json.loads(madang.read("b.json"))["lineage"] == json.loads(madang.read("a/s.json"))["lineage"]
