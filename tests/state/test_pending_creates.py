"""An object that may exist stays pending in the state until the user has seen to it."""

import json
import signal

import pytest

from madang._base.diagnostics import error
from madang._engine.apply.failed_creates import made_nothing
from tests.support.crashes import kill_at, lose_journal
from tests.support.engines import Engine
from tests.support.waiting import wait_until

JOURNAL = "terraform.tfstate.journal"


def thing(label="a", *lines, name='"a"'):
    return f'resource "scripted_thing" "{label}" {{\n name = {name}\n' + "".join(f"{it}\n" for it in lines) + "}\n"


def moved(old, new):
    return f"moved {{\n from = {old}\n to = {new}\n}}\n"


def importing(address, id_):
    return f'import {{\n to = {address}\n id = "{id_}"\n}}\n'


def pending(madang):
    return [item["address"] for item in madang.state().get("madang", {}).get("pending_creates", [])]


@pytest.fixture
def project(madang, scripted):
    return madang.write(thing()).init()


@pytest.fixture
def crashed(project, scripted):
    """Only the state knows that a-1 may have been made."""
    kill_at(project, scripted, "create a")
    lose_journal(project)
    return project


def test_the_state_alone_stops_a_second_create(crashed, scripted):
    assert 'scripted_thing.a may exist, with name "a"' in crashed.run("plan").stdout
    assert "Acknowledgement needed" in crashed.refused("apply", "-auto-approve")
    assert list(scripted.objects()) == ["a-1"]
    crashed.apply("-acknowledge=scripted_thing.a")
    assert pending(crashed) == [] and "may exist" not in crashed.run("plan").stdout


def test_an_apply_that_ends_well_leaves_no_trace(project):
    project.apply()
    assert "madang" not in project.state() and not (project.folder / JOURNAL).exists()


def test_creates_are_announced_ahead_only_while_they_are_quick_and_the_journal_takes_those_back(madang, scripted):
    quick = thing("quick", "count = 30", name='"quick${count.index}"')
    later = thing("later", "count = 20", "value = scripted_thing.a.id", name='"later${count.index}"')
    madang.write(quick + thing("a", "depends_on = [scripted_thing.quick]") + later).init()
    scripted.steer("hang_create:a")
    with madang.start("apply", "-auto-approve") as process:
        try:
            scripted.wait_for("create a")
            wait_until(lambda: pending(madang) == ["scripted_thing.a"], "the others to be taken back")
        finally:
            process.kill()
    for path in [*scripted.folder.glob("objects/*"), *madang.folder.glob("terraform.tfstate*")]:
        path.unlink()
    kill_at(madang, scripted, "create a")
    assert "scripted_thing.later[0]" in pending(madang)
    madang.run("state", "list")
    assert pending(madang) == ["scripted_thing.a"] and len(madang.objects()) == 30


RENAMES = {
    "moved": (thing("b") + moved("scripted_thing.a", "scripted_thing.b"), "scripted_thing.b"),
    "count": (thing("a", "count = 1"), "scripted_thing.a[0]"),
    "for_each": (thing("a", 'for_each = toset(["x"])'), 'scripted_thing.a["x"]'),
    "module": (
        'module "m" { source = "./m" }\n' + moved("scripted_thing.a", "module.m.scripted_thing.a"),
        "module.m.scripted_thing.a",
    ),
    "no moved block": (thing("b"), "scripted_thing.b"),
    "state mv": (thing("b"), "scripted_thing.b"),
}


@pytest.mark.wide
@pytest.mark.parametrize("kind", RENAMES)
@pytest.mark.parametrize("settled_by", ["command", "block"])
def test_it_follows_a_rename_and_an_import_settles_it(crashed, scripted, kind, settled_by):
    text, address = RENAMES[kind]
    crashed.write(thing(), "m/main.tf").write(text).init()
    if kind == "state mv":
        crashed.run("state", "mv", "scripted_thing.a", address)
        assert pending(crashed) == [address]
    assert "Acknowledgement needed" in crashed.refused("apply", "-auto-approve")
    if settled_by == "command":
        crashed.run("import", address, "a-1")
    else:
        crashed.write(text + importing(address, "a-1"))
    assert "may exist" not in crashed.apply().stdout
    assert list(scripted.objects()) == ["a-1"] and pending(crashed) == []


@pytest.mark.parametrize("kind", ["moved", "count", "for_each"])
def test_it_is_acknowledged_by_its_old_or_its_new_address(crashed, kind):
    text, address = RENAMES[kind]
    before = crashed.write(text).read("terraform.tfstate")
    for spelling in ("scripted_thing.a", address):
        crashed.write(before, "terraform.tfstate").apply(f"-acknowledge={spelling}")
        assert pending(crashed) == []


def test_a_block_with_no_instances_has_given_up_its_address(crashed, scripted):
    text = thing("a", "count = 0") + thing("b")
    assert "Acknowledgement needed" in crashed.write(text).refused("apply", "-auto-approve")
    crashed.write(text + importing("scripted_thing.b", "a-1")).apply()
    assert list(scripted.objects()) == ["a-1"] and pending(crashed) == []


def test_other_work_goes_on_and_another_import_does_not_settle_it(crashed, scripted):
    scripted.object_file("c-1").write_text(json.dumps({"id": "c-1", "name": "c"}))
    crashed.write(thing() + thing("b", name='"b"')).apply("-target=scripted_thing.b")
    crashed.write(thing("a", 'for_each = toset(["c"])', name="each.key"))
    crashed.run("import", 'scripted_thing.a["c"]', "c-1")
    crashed.run("state", "rm", "scripted_thing.b")
    assert pending(crashed) == ["scripted_thing.a"]


def test_an_acknowledgement_spares_the_create_that_had_the_address_before(madang, scripted):
    scripted.steer("fail_create:n0", "timeout_create:n1", "timeout_create:n2")
    madang.write(thing("a", "count = 3", name='"n${count.index}"')).init().apply(status=1)
    scripted.steer()
    for number in (0, 1):
        madang.run("state", "mv", f"scripted_thing.a[{number + 1}]", f"scripted_thing.a[{number}]")
    madang.write(thing("a", "count = 2", name='"n${count.index + 1}"'))
    refusal = madang.refused("apply", "-auto-approve", "-acknowledge=scripted_thing.a[1]")
    assert "might make scripted_thing.a[0] a second time" in refusal


def test_a_retry_does_not_acknowledge_what_the_attempt_before_it_left(madang, scripted):
    retry = 'retry "all" {\n retryable_errors = [".*"]\n max_attempts = 3\n sleep_interval_sec = 0\n}'
    madang.write(thing()).init().write(f"errors {{\n{retry}\n}}", "terragrunt.hcl")
    scripted.steer("timeout_create")
    for made in (["a-1"], ["a-1", "a-2"]):
        assert "Acknowledgement needed" in madang.refused("apply", "-auto-approve", "-acknowledge=all")
        assert sorted(scripted.objects()) == made


def test_one_without_a_key_moves_with_the_instances_of_its_resource(crashed, scripted):
    scripted.object_file("c-1").write_text(json.dumps({"id": "c-1", "name": "c"}))
    crashed.write(thing("a", 'for_each = toset(["c"])', name="each.key"))
    crashed.run("import", 'scripted_thing.a["c"]', "c-1")
    crashed.run("state", "mv", "scripted_thing.a", "scripted_thing.b")
    assert list(crashed.objects()) == ['scripted_thing.b["c"]'] and pending(crashed) == ["scripted_thing.b"]


def test_an_import_of_a_deposed_object_does_not_settle_it(madang, scripted):
    def version(number):
        return thing("a", f"replace = {number}", "lifecycle { create_before_destroy = true }")

    madang.write(version(1)).init().apply()
    scripted.steer("fail_delete")
    madang.write(version(2)).apply(status=1)
    scripted.steer("fail_delete", "timeout_create")
    madang.write(version(3)).apply(status=1)
    scripted.steer()
    assert "That is the object which the state has" in madang.refused("import", "scripted_thing.a", "a-1")
    madang.write(version(3) + importing("scripted_thing.a", "a-1"))
    assert "Acknowledgement needed" in madang.refused("apply", "-auto-approve")
    assert set(scripted.objects()) == {"a-1", "a-2", "a-3"}


def test_it_moves_to_another_state_file(crashed):
    crashed.run("state", "mv", "-state-out=other.tfstate", "scripted_thing.a", "scripted_thing.b")
    assert pending(crashed) == []
    assert "scripted_thing.b may exist" in crashed.run("plan", "-state=other.tfstate").stdout


@pytest.mark.wide
@pytest.mark.parametrize("create_first", ["false", "true"])
@pytest.mark.parametrize("settled_by", ["command", "block"])
def test_an_import_settles_a_killed_replacement(madang, scripted, create_first, settled_by):
    def version(number):
        lifecycle = f"lifecycle {{ create_before_destroy = {create_first} }}"
        return thing("a", f"replace = {number}", lifecycle) + 'output "id" { value = scripted_thing.a.id }\n'

    madang.write(version(1)).init().apply()
    kill_at(madang.write(version(2)), scripted, "create a")
    lose_journal(madang)
    assert set(madang.outputs().values()) == ({"a-1"} & scripted.objects().keys())
    if create_first == "true":
        assert "That is the object which the state has" in madang.refused("import", "scripted_thing.a", "a-1")
        madang.write(version(2) + importing("scripted_thing.a", "a-1"))
        assert "Acknowledgement needed" in madang.refused("apply", "-auto-approve")
    if settled_by == "command":
        madang.run("import", "scripted_thing.a", "a-2")
    madang.write(version(2) + importing("scripted_thing.a", "a-2") * (settled_by == "block")).apply()
    assert list(scripted.objects()) == ["a-2"] and list(madang.objects()) == ["scripted_thing.a"]
    assert madang.outputs() == {"id": "a-2"} and pending(madang) == []


def test_a_destroy_takes_the_rest_and_fails(crashed, scripted):
    crashed.write(thing() + thing("b", "count = 2", name='"b"')).apply("-target=scripted_thing.b")
    crashed.run("destroy", "-auto-approve", "-target=scripted_thing.b[0]")
    assert "Destroy incomplete" in crashed.refused("destroy", "-auto-approve")
    assert list(scripted.objects()) == ["a-1"]
    crashed.run("plan", "-destroy", "-out=p.plan")
    assert "Destroy incomplete" in crashed.refused("apply", "p.plan")
    crashed.run("destroy", "-auto-approve", "-acknowledge=all")


def test_every_form_of_a_plan_shows_it(crashed):
    crashed.run("plan", "-out=p.plan")
    for form in ("-no-color", "-markdown", "-html"):
        shown = crashed.run("show", form, "p.plan")
        assert "scripted_thing.a may exist" in shown.stdout + shown.stderr
    (item,) = json.loads(crashed.run("show", "-json", "p.plan").stdout)["pending_creates"]
    assert (item["address"], item["id_key"], item["id_value"]) == ("scripted_thing.a", "name", "a")


def test_a_sensitive_name_is_not_stored(madang, scripted):
    kill_at(madang.write(thing(name='sensitive("loquat")')).init(), scripted, "create loquat")
    assert pending(madang) == ["scripted_thing.a"] and "loquat" not in madang.read("terraform.tfstate")


def test_a_create_that_fails_once_it_is_told_to_stop(project, scripted):
    scripted.steer("hang_create")
    with project.start("apply", "-auto-approve") as process:
        wait_until(scripted.objects)
        process.send_signal(signal.SIGTERM)
        assert "scripted_thing.a may exist" in "".join(process.communicate())
    assert pending(project) == ["scripted_thing.a"]


@pytest.mark.parametrize(("word", "stays"), [("timeout_create", True), ("vanish_create", True), ("fail_create", False)])
def test_a_failed_create_is_believed_only_if_the_service_answered(project, scripted, word, stays):
    scripted.steer(word)
    project.apply(status=1)
    assert bool(pending(project)) == bool(scripted.objects()) == stays


@pytest.mark.parametrize(
    ("text", "stays"),
    [
        ("502 Bad Gateway", True),
        ("<title>504 Gateway Time-out</title>", True),
        ("https response error StatusCode: 504, RequestID: 1", True),
        ('StatusCode=502 -- Original Error: Code="Failed"', True),
        ('Code="GatewayTimeout"', True),
        ("unexpected status 504 with response: none", True),
        ("googleapi: Error 502: try again", True),
        ("Unexpected response code: 502", True),
        ("received an HTTP 504 response", True),
        ("VM 502 already exists", False),
        ("StatusCode: 400, no gateway on port 5040", False),
        ("502 Bad Gateway: dial tcp: connection refused", False),
    ],
)
def test_a_gateway_does_not_speak_for_its_service(text, stays):
    assert made_nothing([error("Create failed", text)], was_stopped=False) != stays


@pytest.mark.wide
@pytest.mark.parametrize("program", ["tofu", "terraform"])
def test_the_other_engines_use_the_state_and_the_journal_outlasts_their_write(madang, scripted, program):
    text = 'resource "terraform_data" "b" { input = 1 }\n'
    kill_at(madang.write(thing("a", "depends_on = [terraform_data.b]") + text).init(), scripted, "create a")
    madang.run("plan")
    other = Engine(program, madang.folder, madang.environment).write(text.replace("1", "2")).init()
    assert "0 added, 1 changed, 0 destroyed" in other.apply().stdout and pending(madang) == []
    assert "Acknowledgement needed" in madang.write(thing()).init().refused("apply", "-auto-approve")


@pytest.mark.wide
def test_another_engine_that_creates_it_again_does_not_settle_it(project, scripted):
    kill_at(project, scripted, "create a")
    Engine("tofu", project.folder, project.environment).apply()
    assert "scripted_thing.a may exist" in project.run("plan").stdout
    assert "may exist" not in project.apply("-acknowledge=all").stdout.partition("Apply complete")[2]
    assert not (project.folder / JOURNAL).exists()


@pytest.mark.parametrize("recovered_here", [False, True])
def test_an_old_journal_does_not_bring_back_what_was_settled_elsewhere(project, scripted, recovered_here):
    kill_at(project, scripted, "create a")
    if recovered_here:
        project.run("plan")
    journal = project.read(JOURNAL)
    project.write(None, JOURNAL).run("import", "scripted_thing.a", "a-1")
    assert "may exist" not in project.write(journal, JOURNAL).run("plan").stdout
    assert not (project.folder / JOURNAL).exists()


@pytest.mark.parametrize("is_imported", [False, True])
def test_an_object_that_was_made_is_reported_though_its_create_was_settled_elsewhere(madang, scripted, is_imported):
    madang.write(thing("first", name='"first"') + thing("a", "depends_on = [scripted_thing.first]")).init()
    kill_at(madang, scripted, "create a")
    journal, made = madang.read(JOURNAL), next(name for name in scripted.objects() if name.startswith("first"))
    madang.write(None, JOURNAL).write(thing("b", name='"first"')).run("state", "rm", "scripted_thing.first")
    if is_imported:
        madang.run("import", "scripted_thing.b", made)
    shown = " ".join(madang.write(journal, JOURNAL).run("plan").stdout.split())
    assert (f'scripted_thing.first, with id "{made}"' in shown) != is_imported
    assert ("already had all" in shown) == is_imported
    assert [path.read_text() for path in madang.folder.glob("*.unapplied")] == ([] if is_imported else [journal])


def test_an_id_that_holds_a_borrowed_secret_is_no_label(madang, scripted):
    secret = {"value": "loquat", "type": "string", "sensitive": True}
    madang.write(json.dumps({"version": 4, "serial": 1, "lineage": "l", "outputs": {"x": secret}}), "other.tfstate")
    remote = 'data "terraform_remote_state" "r" {\n backend = "local"\n config = { path = "other.tfstate" }\n}\n'
    first = thing("first", name="data.terraform_remote_state.r.outputs.x")
    madang.write(remote + first + thing("a", "depends_on = [scripted_thing.first]")).init()
    kill_at(madang, scripted, "create a")
    assert any("loquat" in name for name in scripted.objects())
    Engine("tofu", madang.folder, madang.environment).run("state", "rm", "scripted_thing.first")
    assert "loquat" not in madang.run("plan").stdout
    assert "scripted_thing.first" in pending(madang) and "loquat" not in json.dumps(madang.state()["madang"])


def test_a_pushed_state_and_a_new_backend_keep_it(crashed):
    bare = {name: part for name, part in crashed.state().items() if name != "madang"}
    crashed.write(json.dumps(bare), "bare.json").run("state", "push", "-force", "bare.json")
    assert pending(crashed) == ["scripted_thing.a"]
    crashed.write('terraform {\n backend "local" { path = "new.tfstate" }\n}', "backend.tf").init("-force-copy")
    assert "Acknowledgement needed" in crashed.refused("apply", "-auto-approve")


def test_a_workspace_with_one_is_not_empty(project, scripted):
    project.run("workspace", "new", "trial")
    scripted.steer("crash_create")
    project.apply(status=1)
    project.run("workspace", "select", "default")
    assert "scripted_thing.a (may exist)" in project.refused("workspace", "delete", "trial")


@pytest.mark.parametrize(
    ("field", "reason"), [({"version": 3}, "newer madang"), ({"version": 1, "pending_creates": [{}]}, "damaged")]
)
def test_a_field_that_cannot_be_read_is_refused(project, field, reason):
    project.write(json.dumps({"version": 4, "madang": field}), "terraform.tfstate")
    assert reason in project.refused("plan")
