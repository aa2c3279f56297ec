"""`state mv -to` that runs to its end, or is refused."""

import json
import shutil

import pytest

from madang._state.backends.local.locked_file import LockedFile
from tests.support.crashes import kill_at
from tests.support.engines import Engine
from tests.support.two_roots import CALL, MOVE, MOVED, OWN, STAYS, beside, ids_in, record_in

ENCRYPTION = """
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "%s is sixteen characters or more"
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    method "unencrypted" "before" {}
    state {
      method = method.aes_gcm.m
      fallback { method = method.unencrypted.before }
    }
  }
}
"""


def edit_state(engine, change):
    state = engine.state()
    change(state)
    engine.write(json.dumps(state), "terraform.tfstate")


def test_a_module_moves_and_no_engine_plans_a_change(roots):
    old, new = roots
    before, states = ids_in(old.state()), [root.state() for root in roots]
    assert old.run(*MOVE[:-1], "-dry-run", MOVE[-1]).stdout.startswith('Would move "module.app" to "module.app" in')
    assert [root.state() for root in roots] == states
    result = old.run(*MOVE)
    assert "Successfully moved 1" in result.stdout and "Warning" not in result.stdout + result.stderr
    assert ids_in(old.state()).keys() == {"terraform_data.stays"}
    assert {at: id_ for at, id_ in ids_in(new.state()).items() if at in MOVED} == {at: before[at] for at in MOVED}
    for root, state in zip(roots, states, strict=True):
        assert not record_in(root.state()) and root.state()["lineage"] == state["lineage"]
        assert [json.loads(path.read_text()) for path in root.folder.glob("terraform.tfstate.1*.backup")] == [state]
        beside(root, "tofu").run("plan", "-detailed-exitcode")
        root.run("plan", "-detailed-exitcode")


def test_each_history_has_the_move_as_one_change(roots):
    before = [len(json.loads(root.run("state", "history", "-json").stdout)) for root in roots]
    roots[0].run(*MOVE)
    for root, length, count in zip(roots, before, ("remove", "add"), strict=True):
        history = json.loads(root.run("state", "history", "-json").stdout)
        assert (len(history), history[0]["command"], history[0]["counts"][count]) == (length + 1, "state mv", 3)


def test_deposed_and_tainted_objects_go_along_and_only_inner_dependencies(roots):
    old, new = roots

    def change(state):
        first, second = next(block for block in state["resources"] if block["name"] == "vm")["instances"]
        first |= {"status": "tainted", "dependencies": [*first["dependencies"], "terraform_data.stays"]}
        state["resources"][-1]["instances"].append(second | {"deposed": "00000001"})

    edit_state(old, change)
    old.run(*MOVE, "module.web")
    objects = new.objects()
    assert objects["module.web.terraform_data.vm[0]"]["status"] == "tainted"
    assert objects["module.web.terraform_data.vm[0]"]["dependencies"] == ["module.web.terraform_data.net"]
    assert "module.web.terraform_data.vm[1] deposed" in objects and len(old.objects()) == 1


def test_configurations_that_have_not_followed_are_named(roots):
    old, new = roots
    old.write(CALL + STAYS)
    new.write(OWN + 'resource "terraform_data" "vm" { for_each = {} }')
    said = " ".join(old.run(*MOVE[:-1], "module.app.terraform_data.vm[1]", "terraform_data.vm[1]").stderr.split())
    assert "in another way: terraform_data.vm The next apply there would destroy them" in said
    assert "still has: module.app.terraform_data.vm Unless" in said
    assert "module.app.terraform_data.vm[0]" in old.objects() and "terraform_data.vm[1]" in new.objects()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-to=../new terraform_data.stays terraform_data.own", "already has something there"),
        ("-to=../new terraform_data.stay", "nothing at terraform_data.stay"),
        ("-to=. terraform_data.stays terraform_data.b", "Same state at both ends"),
        ("-to=../twin terraform_data.stays terraform_data.b", "Same state at both ends"),
        ("-to=../nwe module.app", "There is no folder"),
        ("-to=.. module.app", "no .tf files"),
        ("-to=../fresh module.app", "In ../fresh: main.tf line 2: Backend initialization required"),
        ("-to=../new -to-workspace=prod module.app", 'no workspace "prod"'),
        ("-to=../new -lock=false module.app", "needs the locks"),
        ("-to=../new -state-out=x module.app", "cannot be used with -state-out"),
        ("-to= module.app", "-to needs the folder"),
        ("-to-workspace=x module.app module.b", "goes with -to"),
        ("module.app", "give a SOURCE and a DESTINATION"),
    ],
)
def test_a_refusal_changes_nothing(roots, words, message):
    old, states = roots[0], [root.state() for root in roots]
    for name in ("twin", "fresh"):
        old.write('terraform {\n  backend "local" { path = "../old/terraform.tfstate" }\n}', f"../{name}/main.tf")
    if "twin" in words:
        old.run("-chdir=../twin", "init")
    assert message in old.refused("state", "mv", "-no-color", *words.split())
    assert [root.state() for root in roots] == states


def test_locks_are_taken_in_one_order_and_waited_for(roots):
    old, new = roots
    held = LockedFile(new.folder / "terraform.tfstate")
    assert "Error acquiring the state lock" in old.refused(*MOVE)
    with old.start(*MOVE[:-1], "-lock-timeout=60s", MOVE[-1]) as process:
        assert "Waiting for the lock" in process.stdout.readline()
        # "new" comes first, so the move does not hold "old" meanwhile, which a move the other way would need.
        LockedFile(old.folder / "terraform.tfstate").close()
        held.close()
        assert process.wait() == 0
    assert new.objects().keys() > MOVED


def test_each_root_has_its_own_workspace_and_data_folder(roots):
    old, new = roots
    new.run("workspace", "new", "prod")
    assert 'workspace "prod"' in old.run(*MOVE, env={"TF_DATA_DIR": str(old.folder / ".terraform")}).stdout
    assert set(new.run("state", "list").stdout.split()) == MOVED and len(new.objects()) == 1
    new.run("state", "mv", "-to=.", "-to-workspace=default", "module.app")
    assert new.objects().keys() > MOVED
    # TF_WORKSPACE holds for both, and is never taken for a new workspace.
    assert 'no workspace "prod"' in new.refused("state", "mv", "-to=../old", "module.app", env={"TF_WORKSPACE": "prod"})


@pytest.mark.wide
def test_objects_do_not_leave_encryption_unasked(roots):
    old, new = roots
    old.write(ENCRYPTION % "plum", "keys.tf")
    assert "-allow-unencrypted" in old.refused(*MOVE)
    old.run(*MOVE[:-1], "-allow-unencrypted", "terraform_data.stays")
    new.write(ENCRYPTION % "pear", "keys.tf")
    old.run(*MOVE)
    assert "10.0.0.0" not in new.read("terraform.tfstate")
    assert set(beside(new, "tofu").run("state", "list").stdout.split()) > MOVED


def test_a_borrowed_secret_stays_hidden(roots):
    old, new = roots
    places = {"module.app.terraform_data.net": [[[0, "input", "value"], 0, 11]]}
    edit_state(old, lambda state: state.update(madang={"version": 1, "hidden": {"objects": places}}))
    old.run(*MOVE)
    assert new.state()["madang"]["hidden"] == {"objects": places}
    assert "10.0.0.0" not in new.run("show").stdout


@pytest.mark.wide
def test_an_object_gets_the_provider_configuration_of_its_new_block(scripted, madang):
    new = Engine("madang", madang.folder.with_name("new"), madang.environment)
    block = (
        'provider "scripted" { alias = "%s" }\nresource "scripted_thing" "a" {\nname = "a"\nprovider = scripted.%s\n}'
    )
    madang.write(block % ("east", "east")).init().apply()
    new.write('resource "scripted_thing" "a" { provider = null }')
    assert "Another provider" in madang.refused("state", "mv", "-to=../new", "scripted_thing.a")
    new.write(block % ("main", "main")).init()
    assert '"].main takes the place of' in madang.run("state", "mv", "-to=../new", "scripted_thing.a").stdout
    assert new.state()["resources"][0]["provider"].endswith('scripted"].main')
    new.run("plan", "-detailed-exitcode")


@pytest.mark.wide
def test_a_journal_is_replayed_first_and_a_pending_create_stays(scripted, madang):
    text = 'resource "scripted_thing" "a" { name = "a" }\n'
    madang.write(text, "../new/main.tf")
    madang.write(text + 'resource "scripted_thing" "b" {\n name = "b"\n value = scripted_thing.a.id\n}').init()
    kill_at(madang, scripted, "create b")
    assert "cut short at scripted_thing.b" in madang.refused("state", "mv", "-to=../new", "scripted_thing.b")
    madang.run("state", "mv", "-to=../new", "scripted_thing.a")
    assert madang.run("-chdir=../new", "state", "list").stdout == "scripted_thing.a\n"
    assert "scripted_thing.b may exist" in madang.run("plan", "-no-color").stdout
    assert madang.objects() == {}


def test_a_destination_that_cannot_be_written_undoes_the_move(roots):
    old, new = roots
    before = ids_in(old.state())
    (new.folder / ".terraform.tfstate.new").mkdir()
    assert "Nothing was moved" in old.refused(*MOVE)
    assert ids_in(old.state()) == before and not record_in(old.state())
    shutil.rmtree(new.folder / ".terraform.tfstate.new")
    old.run(*MOVE)
