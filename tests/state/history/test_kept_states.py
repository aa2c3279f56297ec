"""The files that the local backend keeps: how many, how private, and that they are in nobody's way."""

import pytest

from tests.state.test_encryption import PLAIN, encrypt, in_the_clear, key, target
from tests.support.engines import Engine


def test_a_bounded_number_of_private_files(folder):
    folder.environment["MADANG_STATE_HISTORY"] = "3"
    serials = [folder.applied(a=number) for number in range(5)]
    assert [entry["serial"] for entry in folder.history()] == serials[:1:-1]
    assert [path.stat().st_mode & 0o777 for path in (folder.kept()[0].parent, *folder.kept())] == [0o700, *[0o600] * 3]
    assert f"It has {serials[4]}, {serials[3]}, {serials[2]}." in folder.refused("state", "diff", str(serials[0]))
    folder.environment["MADANG_STATE_HISTORY"] = "0"
    folder.applied(a=9)
    assert folder.kept() == [] and "no earlier state is kept" in folder.run("state", "history").stderr


def test_a_history_that_cannot_be_written_stops_no_apply(folder):
    folder.things(a=1).write("in the way", ".terraform.tfstate.history")
    assert "State not kept in its history" in folder.apply().stdout and "terraform_data.a" in folder.objects()
    folder.write(None, ".terraform.tfstate.history").things(a=2)
    assert "number of states" in folder.run("apply", "-auto-approve", env={"MADANG_STATE_HISTORY": "all"}).stdout


def test_each_workspace_has_its_own_which_goes_with_it(folder):
    folder.applied(a=1)
    folder.run("workspace", "new", "other")
    assert folder.history() == []
    folder.apply()
    folder.run("destroy", "-auto-approve")
    assert folder.commands() == ["destroy", "apply"]
    folder.run("workspace", "select", "default")
    folder.run("workspace", "delete", "other")
    assert folder.commands() == ["apply"] and list(folder.folder.glob("terraform.tfstate.d/*")) == []


def test_no_folder_is_made_where_it_would_be_a_workspace(folder):
    backend = 'terraform {\n backend "local" {\n path = "states/main.tfstate"\n workspace_dir = "states"\n }\n}'
    folder.things(a=1).write(backend, "backend.tf").init().apply()
    folder.run("state", "rm", "terraform_data.a")
    assert folder.commands() == ["state rm", "apply"]
    assert not any(path.is_dir() for path in folder.folder.glob("states/*"))


def test_kept_states_do_not_keep_a_destroyed_stack_from_being_cleaned(folder):
    unit = type(folder)("madang", folder.folder / ".terragrunt-stack/unit", folder.environment)
    unit.applied(a=1)
    assert "hold state" in folder.refused("stack", "clean")
    unit.run("destroy", "-auto-approve")
    assert len(unit.kept()) == 2
    folder.run("stack", "clean")
    assert not unit.folder.exists()


@pytest.mark.wide
def test_kept_states_follow_encryption_and_its_keys(folder):
    folder.write('resource "terraform_data" "a" { input = upper("jujube") }').apply()
    first = folder.state()["serial"]
    folder.run("taint", "terraform_data.a")
    folder.write(folder.read("terraform.tfstate"), "terraform.tfstate.1700000000.backup")
    encrypt(folder, key("old") + PLAIN + target("state", "aes_gcm.old", "unencrypted.plain")).apply()
    assert in_the_clear(folder) == []
    new = key("new", "another passphrase, longer")
    encrypt(folder, key("old") + new + target("state", "aes_gcm.new", "aes_gcm.old")).apply()
    encrypt(folder, new + target("state", "aes_gcm.new", more="enforced = true"))
    assert folder.commands() == ["apply", "apply", "taint", "apply"]
    folder.restore(first)
    assert in_the_clear(folder) == [] and not any("madang_change" in path.read_text() for path in folder.kept())


@pytest.mark.wide
def test_when_opentofu_has_changed_the_encryption(folder):
    tofu = Engine("tofu", folder.folder, folder.environment)
    folder.write('resource "terraform_data" "a" { input = upper("jujube") }').apply()
    first = folder.state()["serial"]
    encrypt(tofu, key("old") + PLAIN + target("state", "aes_gcm.old", "unencrypted.plain")).apply()
    encrypt(folder, key("old") + target("state", "aes_gcm.old")).apply()
    assert not any(b"JUJUBE" in path.read_bytes() for path in folder.kept()) and folder.commands()[-1] == "apply"
    new = key("new", "another passphrase, longer")
    encrypt(tofu, key("old") + new + target("state", "aes_gcm.new", "aes_gcm.old")).apply("-replace=terraform_data.a")
    oldest = encrypt(folder, new + target("state", "aes_gcm.new")).history()[-1]
    assert oldest["serial"] == first and "no configured key fits" in oldest["problem"]
    assert "no configured key fits" in folder.refused("state", "restore", "-auto-approve", oldest["reference"])
