"""`state restore` changes the state alone, after asking, and loses nothing."""

import json

import pytest

from madang._state.backends.local.locked_file import LockedFile
from tests.support.engines import Engine


def pending(name, run):
    return {
        "version": 1,
        "pending_creates": [{"address": f"terraform_data.{name}", "run": run}],
        "interrupted_runs": [run],
    }


def test_it_shows_what_changes_and_can_itself_be_undone(folder):
    first = folder.applied(gone=1, replaced=2)
    before, lineage = folder.objects(), folder.state()["lineage"]
    second = folder.applied("-replace=terraform_data.replaced", come=1, replaced=2)
    after = folder.objects()
    folder.run("plan", "-out=saved")
    _, forgotten, back, replaced, done = folder.restore(first).split("\n\n")
    assert "forgotten" in forgotten and forgotten.endswith("  terraform_data.come")
    assert "come back" in back and back.endswith("  terraform_data.gone")
    assert "earlier one" in replaced and replaced.endswith("  terraform_data.replaced")
    assert f"as serial {second + 1}" in done and (folder.objects(), folder.state()["lineage"]) == (before, lineage)
    assert "stale" in folder.refused("apply", "saved")
    assert "nothing was written" in folder.restore(first) and folder.state()["serial"] == second + 1
    folder.restore(second)
    assert folder.objects() == after and folder.commands()[:2] == ["state restore"] * 2


def test_it_needs_approval_and_the_lock(folder):
    first = str(folder.applied(a=1))
    folder.applied(b=1)
    stored = folder.read("terraform.tfstate")
    assert "-auto-approve" in folder.refused("state", "restore", "-input=false", first)
    held = LockedFile(folder.folder / "terraform.tfstate")
    assert "lock" in folder.refused("state", "restore", "-auto-approve", first)
    held.close()
    assert folder.read("terraform.tfstate") == stored
    messages = list(map(json.loads, folder.restore("-json", first).splitlines()))
    assert [len(item["objects"]) for item in messages if item["type"] == "state_restore"] == [2]


@pytest.mark.wide
def test_only_yes_restores(folder):
    first, second = folder.applied(a=1), folder.applied(b=1)
    asked = Engine("madang", folder.folder, folder.environment)
    assert "Cancelled" in asked.run("state", "restore", str(first), stdin="no\n", status=1).stdout
    assert folder.state()["serial"] == second
    asked.run("state", "restore", str(first), stdin="yes\n")
    assert list(folder.objects()) == ["terraform_data.a"]


def test_a_deleted_state_comes_back_under_a_serial_that_was_never_used(folder):
    first, second = folder.applied(a=1), folder.applied(a=2)
    lineage = folder.state()["lineage"]
    assert not folder.write(None, "terraform.tfstate").history()[0]["current"]
    folder.restore(first)
    assert (folder.state()["lineage"], folder.state()["serial"]) == (lineage, second + 1)


@pytest.mark.parametrize("damage", ['{"version": 4, "ser', ""])
def test_a_damaged_state_is_replaced_only_by_force(folder, damage):
    folder.applied(a=1)
    serial, backup = folder.applied(a=2), folder.read("terraform.tfstate.backup")
    folder.write(damage, "terraform.tfstate")
    assert folder.commands()[-2:] == ["apply", "apply"]
    assert "-force" in folder.refused("state", "restore", "-auto-approve", str(serial))
    folder.restore("-force", serial)
    folder.run("plan", "-detailed-exitcode")
    assert folder.read("terraform.tfstate.backup") == backup
    assert (damage in [path.read_text() for path in folder.kept()]) == bool(damage)


def test_another_lineage_takes_force(folder):
    first = folder.applied(a=1)
    lineage = folder.state()["lineage"]
    folder.write(json.dumps(folder.state() | {"lineage": "wrong", "serial": 40}), "wrong")
    folder.run("state", "push", "-force", "wrong")
    assert "another lineage" in folder.run("state", "history").stdout
    assert "-force" in folder.refused("state", "restore", "-auto-approve", str(first))
    folder.restore("-force", first)
    assert (folder.state()["lineage"], folder.state()["serial"]) == (lineage, 41)


def test_an_object_that_went_to_another_root_is_warned_of(folder):
    first = folder.applied(a=1, b=1)
    type(folder)("madang", folder.folder.with_name("other"), folder.environment).things(b=1)
    folder.run("state", "mv", "-to=../other", "terraform_data.b", "terraform_data.b")
    assert folder.commands()[0] == "state mv"
    assert "Objects were moved since" in folder.restore(first) and "madang" not in folder.state()


def test_a_serial_that_was_used_twice(folder):
    serial = folder.applied(a=1)
    folder.edit_state(resources=[]).restore(f"{serial}~1")
    assert list(folder.objects()) == ["terraform_data.a"] and folder.state()["serial"] == serial + 1


def test_what_may_exist_in_either_version_still_may(folder):
    folder.applied(a=1)
    folder.edit_state(madang=pending("then", "one"), serial=10).run("taint", "terraform_data.a")
    folder.edit_state(madang=pending("now", "two"), serial=20)
    assert "Objects may exist" in folder.run("state", "restore", "-auto-approve", "10").stderr
    found = [item["address"] for item in folder.state()["madang"]["pending_creates"]]
    assert found == ["terraform_data.now", "terraform_data.then"]


def test_only_a_later_move_is_warned_of(folder):
    first = folder.applied(a=1)
    folder.run("state", "mv", "terraform_data.a", "terraform_data.b")
    moved = folder.state()["serial"]
    for serial, is_later in ((moved, False), (first, True)):
        folder.run("state", "rm", "terraform_data.b")
        done = folder.run("state", "restore", "-auto-approve", str(serial))
        assert ("Objects were moved since" in done.stdout + done.stderr) == is_later
