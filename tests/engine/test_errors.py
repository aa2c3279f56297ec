"""The engine's errors and warnings about a configuration: each has its title, and names its cause."""

import errno
import json
import os

import pytest

from madang._engine.walk import walker
from tests.support.library import PROVIDER
from tests.support.python_providers import InProcess


def data(name, *lines):
    return f'resource "terraform_data" "{name}" {{\n' + "\n".join(lines) + "\n}\n"


def importing(*lines, to="terraform_data.a"):
    return f"import {{\nto = {to}\n" + "\n".join(lines) + "\n}\n"


def moved(source, destination):
    return f"moved {{\nfrom = terraform_data.{source}\nto = terraform_data.{destination}\n}}\n"


def precondition(condition, message='"No."'):
    block = f"lifecycle {{\nprecondition {{\ncondition = {condition}\nerror_message = {message}\n}}\n}}"
    return "locals { no = false }\n" + data("a", block)


def triggered_by(reference):
    return data("b", f"lifecycle {{ replace_triggered_by = [{reference}] }}")


def provisioner(*lines):
    return data("a", 'provisioner "local-exec" {', *lines, "}")


A, LATER = data("a"), data("later")
UNKNOWN = "terraform_data.later.id"
EPHEMERAL = 'variable "e" {\nephemeral = true\ndefault = "x"\n}\n'
CHECK = """
check "c" {
  data "terraform_remote_state" "s" { backend = "local" }
  assert {
    condition     = data.terraform_remote_state.s.backend != ""
    error_message = "No."
  }
}
"""
MODULES = {
    "plain": 'output "o" { value = 1 }',
    "leaky": EPHEMERAL + 'output "o" { value = var.e }',
    "wide": data("a", "count = 1"),
}


def call(source, *lines):
    return f'module "m" {{\nsource = "./{source}"\n' + "\n".join(lines) + "\n}\n"


# The configuration, the title, and the fact that matters.
PLAN_ERRORS = [
    # References
    (CHECK + "locals { a = data.terraform_remote_state.s }", "Invalid reference", 'only inside check "c"'),
    (data("a", "for_each = {}") + "locals { a = terraform_data.a.id }", "Invalid reference", 'terraform_data.a["key"]'),
    (call("plain", "count = 1") + "locals { a = module.m[1].o }", "Invalid reference", "module.m has no instance [1]"),
    (call("plain", "lifecycle { enabled = false }") + "locals { a = module.m.o }", "Invalid reference", "not enabled"),
    ('data "terraform_data" "a" {}', "Unknown data source", "It has a resource type of that name"),
    ("locals { a = provider::nope::f() }", "Unknown provider", 'list "nope" in this module\'s required_providers'),
    # count, for_each and enabled
    (data("a", 'count = "many"'), "Invalid count argument", "a number is required"),
    (data("a", "count = 1.5"), "Invalid count argument", "a whole number from 0 up"),
    (data("a", "count = 1e9"), "Invalid count argument", "over the limit"),
    (EPHEMERAL + data("a", "count = length(var.e)"), "Invalid count argument", "It is ephemeral"),
    (data("a", "for_each = sensitive({})"), "Invalid for_each argument", "It is sensitive"),
    (data("a", "lifecycle { enabled = 1 }"), "Invalid enabled argument", "bool required"),
    # Values that a state cannot hold
    (EPHEMERAL + data("a", "input = var.e"), "Ephemeral value not allowed", "input is stored in state"),
    (data("a", "input = 1 / 0"), "Invalid argument value", "an infinite number"),
    ('output "o" { value = [1 / 0] }', "Invalid output value", "an infinite number"),
    ('output "o" {\ntype = number\nvalue = "x"\n}', "Invalid output value", "does not fit the output's type"),
    (EPHEMERAL + 'output "o" { value = var.e }', "Ephemeral output", "The root module's outputs are stored"),
    (call("leaky"), "Ephemeral output", "needs ephemeral = true"),
    # Conditions
    (precondition("local.no ? true : null"), "Invalid condition argument", "must not be null"),
    (precondition("[local.no]"), "Invalid condition argument", "bool required"),
    (precondition("local.no", "null"), "Invalid error_message argument", "must not be null"),
    (precondition("local.no", "[]"), "Invalid error_message argument", "string required"),
    (precondition("local.no", 'sensitive("x")'), "Resource precondition failed", "message is not shown"),
    (LATER + precondition("local.no", UNKNOWN), "Resource precondition failed", "not known until apply"),
    # moved and removed
    (moved("a", "a"), "Invalid moved block", "from and to are the same"),
    (moved("a", "b") + moved("a", "c"), "Ambiguous moved blocks", "also moves from terraform_data.a"),
    (moved("a", "c") + moved("b", "c"), "Ambiguous moved blocks", "also moves to terraform_data.c"),
    (moved("a", "b") + moved("b", "a"), "Moves form a cycle", "terraform_data.a to terraform_data.b"),
    (A + moved("a", "b"), "Moved object still declared", "moves terraform_data.a away"),
    (data("a", "count = 2") + moved("a[1]", "b"), "Moved object still declared", "moves terraform_data.a[1] away"),
    (call("plain") + "moved {\nfrom = module.m\nto = module.n\n}", "Moved object still declared", "module.m away"),
    (A + "removed { from = terraform_data.a }", "Removed object still declared", "terraform_data.a is removed"),
    (call("plain") + "removed { from = module.m }", "Removed object still declared", "module.m is removed"),
    # import
    (A + importing("id = null"), "Invalid import block", "cannot be null"),
    (
        data("a", "count = 1") + importing('id = "x"', to="terraform_data.a[sensitive(0)]"),
        "Invalid import block",
        "key cannot be sensitive",
    ),
    (A + LATER + importing(f"id = {UNKNOWN}"), "Invalid import block", "must be known while planning"),
    (A + importing('id = ""'), "Invalid id argument", "not empty"),
    (A + importing("id = []"), "Invalid id argument", "must be a string"),
    (A + LATER + importing(f"for_each = toset([{UNKNOWN}])", 'id = "x"'), "Invalid for_each argument", "-converge"),
    (data("a", "count = 1") + importing('id = "x"', to="terraform_data.a[0 + 0.5]"), "Invalid to argument", "whole"),
    (A + importing('for_each = ["x", "y"]', "id = each.value"), "Duplicate import", "terraform_data.a is also"),
    (A + importing('identity = { id = "x" }'), "Invalid identity argument", "only by id"),
    (importing('id = "x"'), "Import target not declared", "no block for terraform_data.a"),
]


@pytest.fixture
def engine(peer_env, tmp_path):
    made = InProcess("madang", tmp_path, peer_env)
    for name, text in MODULES.items():
        made.write(text, f"{name}/main.tf")
    return made


@pytest.mark.parametrize(("text", "title", "fact"), PLAN_ERRORS, ids=[f"{row[1]}: {row[2]}" for row in PLAN_ERRORS])
def test_a_plan_is_refused(engine, text, title, fact):
    engine.write(text).attempt("get")
    engine.assert_says("error", title, fact, "plan")


@pytest.mark.parametrize(
    ("text", "flag", "title", "fact"),
    [
        (A, "-replace=terraform_data.aa", "-replace matches nothing", 'Did you mean "terraform_data.a"?'),
        (A, "-target=terraform_data.aa", "-target matches nothing", 'Did you mean "terraform_data.a"?'),
        (data("a", "lifecycle { ignore_changes = [id] }"), "-lock=true", "Needless ignore_changes element", "id"),
    ],
)
def test_a_plan_warns(engine, text, flag, title, fact):
    engine.write(text).assert_says("warning", title, fact, "plan", flag)


@pytest.mark.parametrize(
    ("lines", "fact"),
    [
        (['command = ""'], "must be a string that is not empty"),
        (['command = "x"', 'interpreter = ["no-such-program"]'], '"no-such-program"'),
        (['command = "true"', 'working_dir = "absent"'], "could not be started"),
    ],
)
def test_a_local_command_that_cannot_start_taints_its_object(engine, lines, fact):
    engine.write(provisioner(*lines)).assert_says(
        "error", "local-exec provisioner error", fact, "apply", "-auto-approve"
    )
    assert engine.objects()["terraform_data.a"]["status"] == "tainted"


def test_a_trigger_with_a_key_of_another_type(engine):
    engine.write(data("a", "count = 1") + data("b")).apply()
    engine.write(data("a", "count = 1") + triggered_by("terraform_data.a[0.5]"))
    engine.assert_says("error", "Invalid replace_triggered_by argument", "A key is a string or a whole number", "plan")


def test_a_trigger_that_spells_a_key_as_an_attribute(engine):
    text = 'variable "v" { default = 1 }\n' + data("a", "input = tomap({ k = var.v })")
    engine.write(text + triggered_by("terraform_data.a.input.k")).apply()
    engine.assert_says("warning", "Trigger has no effect", 'written as ["key"]', "plan", "-var=v=2")


def test_a_move_cannot_be_targeted_in_part(engine):
    engine.write(A).apply()
    engine.write(data("b") + data("c") + moved("a", "b"))
    engine.assert_says(
        "error", "Moved objects left out of the plan", "terraform_data.b", "plan", "-target=terraform_data.c"
    )


def test_a_count_with_a_gap_cannot_be_generated(engine):
    engine.write(importing('id = "x"', to="terraform_data.a[1]"))
    engine.assert_says("error", "Cannot generate configuration", "by hand", "plan", "-generate-config-out=new.tf")
    assert not (engine.folder / "new.tf").exists()


@pytest.mark.parametrize(
    ("text", "address", "title", "fact"),
    [
        (A, "terraform_data.aa", "Import target not declared", 'resource "terraform_data" "aa" {}'),
        (data("a", "count = 1"), "terraform_data.a[1]", "Import target not declared", "next apply would destroy it"),
        (
            LATER + data("a", f"count = length({UNKNOWN})"),
            "terraform_data.a[0]",
            "Import target not known yet",
            "first",
        ),
    ],
)
def test_the_import_command_refuses_an_address(engine, text, address, title, fact):
    told = engine.write(text).refused("import", "-no-color", address, "x")
    assert f"Error: {title}" in told and fact in told
    assert not engine.objects()


@pytest.mark.parametrize(
    "text",
    [data("a", 'count = file("n")'), call("wide", 'count = file("n")')],
    ids=["resource", "module"],
)
def test_a_saved_plan_whose_count_has_changed_since(engine, text):
    engine.write(text).write("2", "n").init().run("plan", "-out=p.plan")
    engine.write("1", "n").assert_says("error", "Instances changed since the plan", "[1]", "apply", "p.plan")


def test_a_saved_plan_whose_value_has_changed_since(engine):
    engine.write(data("a", 'input = file("n")')).write("1", "n").run("plan", "-out=p.plan")
    title = "Provider produced inconsistent final plan"
    engine.write("2", "n").assert_says("error", title, "input has changed", "apply", "p.plan")
    assert not engine.objects()


def test_the_limit_on_instances_counts_all_blocks(engine, monkeypatch):
    monkeypatch.setattr(walker, "MAX_INSTANCES", 50)
    engine.write(data("a", "count = 40") + data("b", "count = 40"))
    engine.assert_says("error", "Too many instances", "over 50 instances", "plan")


def test_an_attribute_that_a_variable_drops(engine):
    engine.write('variable "v" { type = object({ size = optional(number) }) }')
    engine.assert_says("warning", "Attribute ignored", "sise", "plan", "-var=v={ sise = 1 }")


def test_a_reference_to_a_deprecated_attribute(madang):
    madang.write('resource "random_string" "a" { length = 1 }\noutput "o" { value = random_string.a.number }').init()
    madang.assert_says("warning", "Deprecated attribute", '"number"', "plan")


def test_a_target_that_leaves_a_needed_value_unknown(engine):
    engine.write(data("a", "count = 2") + data("b", "input = terraform_data.a[0].id"))
    targets = ("-target=terraform_data.a[1]", "-target=terraform_data.b")
    engine.assert_says("error", "Configuration is not fully known", "-target", "apply", "-auto-approve", *targets)
    assert set(engine.objects()) == {"terraform_data.a[1]"}


def with_cyclic_state(madang, other_type):
    """Two objects whose blocks are gone, each stored as depending on the other."""
    madang.write(A + f'resource "{other_type}" "b" {{}}').init().apply()
    state = madang.state()
    for resource, other in zip(state["resources"], reversed(state["resources"]), strict=True):
        resource["instances"][0]["dependencies"] = [f"{other['type']}.{other['name']}"]
    return madang.write(json.dumps(state), "terraform.tfstate").write("")


def test_deletes_that_wait_for_each_other(engine):
    with_cyclic_state(engine, "terraform_data")
    engine.assert_says("error", "Changes cannot be ordered", "delete terraform_data.b", "apply", "-auto-approve")
    assert len(engine.objects()) == 2


def test_an_order_between_providers_gives_way_to_a_cycle(madang):
    with_cyclic_state(madang, "null_resource")
    madang.assert_says("warning", "Order of changes relaxed", "delete null_resource.b", "apply", "-auto-approve")
    assert not madang.objects()


def test_no_change_starts_that_the_journal_cannot_hold(engine, monkeypatch):
    def fsync(descriptor, real=os.fsync):
        if os.readlink(f"/proc/self/fd/{descriptor}").endswith(".journal"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    engine.provider(PROVIDER).write('resource "demo_thing" "a" { name = "a" }').init()
    told = engine.refused("apply", "-auto-approve", "-no-color")
    assert "Error: Journal not writable" in told and "No space left" in told and "Error: Apply stopped" in told
    assert not list(engine.folder.glob("*.thing"))
