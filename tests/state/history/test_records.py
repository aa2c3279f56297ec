"""Each write says who made it, and no other write is taken for theirs."""

import hashlib
import json
import shutil
import zipfile
from datetime import UTC, datetime

import pytest

import madang as library
from tests.state.test_pending_creates import thing
from tests.support.crashes import kill_at
from tests.support.engines import Engine

POLICY = 'from madang import policy\n@policy.soft_mandatory\ndef never(plan):\n    yield "No."\n'
FAILING = 'resource "terraform_data" "bad" {\n provisioner "local-exec" { command = "exit 1" }\n}\n'


def test_every_command_is_recorded_by_its_name_alone(folder):
    folder.write('variable "word" { default = "" }', "variables.tf").applied("-var=word=quince", a=1, b=2)
    folder.run("taint", "terraform_data.a")
    folder.run("untaint", "terraform_data.a")
    folder.run("state", "mv", "terraform_data.a", "terraform_data.c")
    folder.write(folder.run("state", "pull").stdout, "pulled").run("state", "rm", "terraform_data.c")
    folder.run("import", "terraform_data.a", "quince")
    folder.run("state", "push", "-force", "pulled")
    folder.write('output "new" { value = 1 }', "outputs.tf").run("refresh")
    folder.run("destroy", "-auto-approve")
    history = folder.history()
    assert [entry["command"] for entry in history] == [
        *("destroy", "refresh", "state push", "import", "state rm", "state mv", "untaint", "taint", "apply")
    ]
    assert {(entry["user"], entry["status"], entry["via"]) for entry in history} == {("ada", "complete", None)}
    assert [entry["current"] for entry in history] == [True] + [False] * 8
    assert abs(datetime.now(UTC) - datetime.fromisoformat(history[0]["time"])).total_seconds() < 600
    assert [history[at]["counts"]["remove"] for at in (0, 4, 8)] == [2, 1, 0] and history[8]["counts"]["add"] == 2
    assert "quince" not in json.dumps(history) and "madang_change" not in folder.read("pulled")
    assert len(folder.history("-limit=2")) == 2 and "older ones" in folder.run("state", "history", "-limit=2").stdout


def test_an_apply_records_its_plan_and_overridden_policies(folder):
    folder.things(a=1).write(POLICY, "policies/never.py").run("plan", "-out=saved", "-override-policy=never")
    folder.run("apply", "saved", env={"GITHUB_ACTOR": "grace"})
    (entry,) = folder.history()
    assert entry["plan_digest"] == hashlib.sha256((folder.folder / "saved").read_bytes()).hexdigest()
    assert (entry["overridden_policies"], entry["user"]) == (["never"], "grace")
    assert "Overridden policies: never" in folder.run("state", "history").stdout


def test_what_changes_nothing_adds_no_entry(folder):
    assert folder.things(a=1).history() == []
    serial = folder.applied(a=1)
    assert folder.applied(a=1) == serial and len(folder.history()) == len(folder.kept()) == 1


def test_a_failed_apply_counts_what_it_did(folder):
    folder.write(FAILING + 'resource "terraform_data" "late" { input = terraform_data.bad.id }').apply(status=1)
    (entry,) = folder.history()
    assert (entry["status"], entry["counts"]["add"]) == ("failed", 1)


def test_a_migration_is_recorded_where_the_state_went(folder):
    folder.applied(a=1)
    folder.write('terraform {\n backend "local" { path = "state.json" }\n}', "backend.tf").init("-force-copy")
    assert folder.commands() == ["migration"]


def test_another_writer_is_never_taken_for_the_last_one(folder):
    first = folder.applied(a=1)
    old = folder.read("terraform.tfstate")
    folder.applied(a=2)
    folder.edit_state(resources=[])  # It keeps the record, and even the serial.
    assert [(it["reference"].partition("~")[2], it["user"]) for it in folder.history()][:2] == [
        ("", None),
        ("1", "ada"),
    ]
    folder.applied(b=1)
    folder.write(old, "terraform.tfstate")
    assert folder.commands() == [None, "apply", None, "apply", "apply"]
    assert [folder.history()[at]["reference"] for at in (0, -1)] == [str(first), f"{first}~1"]


@pytest.mark.parametrize("damage", [{"version": 2}, {"counts": {"add": "x"}}, {"time": "noon"}, {"user": 3}])
def test_a_record_that_cannot_be_read_stops_nothing(folder, damage):
    folder.applied(a=1)
    folder.edit_state(madang_change=folder.state()["madang_change"] | damage).applied(a=2)
    assert folder.commands() == ["apply", None, "apply"]


def test_a_name_cannot_steer_the_terminal(folder):
    folder.things(a=1).run("apply", "-auto-approve", env={"USER": "a\x1b[2J\nb\udcff"})
    assert "a?[2J?b?" in folder.run("state", "history").stdout


def test_the_library_has_all_three(folder):
    project = library.Project(folder.things(a=1, b=1).folder, environment=folder.environment)
    plan = project.plan()
    plan.save(folder.folder / "saved")
    project.apply(plan)
    folder.things(a=2, c=1)
    project.apply()
    latest, first = project.state_history()
    assert (first.user, first.command, first.via, first.time.tzinfo) == ("ada", "apply", "library", UTC)
    with zipfile.ZipFile(folder.folder / "saved") as saved:
        assert first.plan_digest == saved.comment.decode() != latest.plan_digest
    diff = project.state_diff(first.serial, latest)
    assert (diff.added, diff.removed) == (["terraform_data.c"], ["terraform_data.b"])
    assert diff.changed == {"terraform_data.a": ["input", "output"]} and "1 -> 2" in str(diff)
    assert project.restore_state(first).added == ["terraform_data.b"]
    assert project.state().serial == latest.serial + 1
    assert project.state_history(limit=1)[0].restored_serial == first.serial
    for wrong in (None, True, "x", 99):
        with pytest.raises(library.Error, match="serial"):
            project.state_diff(wrong)


def test_watch_says_so(folder):
    folder.things(a=1).run("watch", "-every=1m", "-once", "-auto-approve")
    assert [(entry["command"], entry["via"]) for entry in folder.history()] == [("apply", "watch")]


@pytest.mark.wide
def test_a_killed_apply_and_its_recovery(madang, scripted):
    madang.write('resource "scripted_thing" "a" { name = "a" }\n').init()
    kill_at(madang, scripted, "create a")
    history = json.loads(madang.run("state", "history", "-json").stdout)
    assert [(entry["command"], entry["status"]) for entry in history][-1] == ("apply", "unfinished")
    assert len(history) <= 2 and "killed" in madang.run("state", "history").stdout
    madang.apply("-acknowledge=all")
    madang.write(thing("a") + thing("b", name='"b"') + thing("c", "depends_on = [scripted_thing.b]", name='"c"'))
    stored = madang.read("terraform.tfstate")
    kill_at(madang, scripted, "create c")
    # As if no snapshot had been stored after the first, which the journal began with.
    madang.write(stored, "terraform.tfstate").run("plan")
    assert json.loads(madang.run("state", "history", "-json").stdout)[0]["command"] == "recovery"


@pytest.mark.wide
def test_turns_with_opentofu(folder):
    tofu = Engine("tofu", folder.folder, folder.environment)
    ours = folder.applied(a=1)
    folder.things(a=1, b=1)
    tofu.apply()
    theirs = folder.state()["serial"]
    folder.applied(a=1)
    assert [(entry["serial"], entry["user"]) for entry in folder.history()][1:] == [(theirs, None), (ours, "ada")]
    folder.things(a=1, b=1).restore(theirs)
    tofu.run("plan", "-detailed-exitcode")


@pytest.mark.wide
def test_a_state_of_the_release_enters_the_history(folder, request):
    shutil.copytree(
        request.config.rootpath / "tests/releases/recorded/8fd5e51/plain/applied", folder.folder, dirs_exist_ok=True
    )
    before = folder.objects()
    folder.run("state", "rm", next(iter(before)))
    assert folder.commands() == ["state rm", None]
    folder.restore(folder.history()[1]["serial"])
    assert folder.objects() == before
