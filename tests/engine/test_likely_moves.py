"""A plan notices that it deletes and creates the same object, and -generate-moves-out writes the moved blocks."""

import json
import re

import pytest

from madang import Error
from tests.engine.test_overlapping_moves import moved
from tests.support.engines import Engine
from tests.support.library import ProjectFolder

T = "terraform_data."
GENERATE = "-generate-moves-out=moves.tf"
MODULES = {
    "one": 'variable "v" {}\nresource "terraform_data" "x" { input = var.v }\n',
    "two": """
        variable "v" {}
        resource "terraform_data" "x" { input = var.v }
        resource "terraform_data" "y" { input = terraform_data.x.id }
        resource "terraform_data" "bare" {}
        output "id" { value = terraform_data.y.id }
    """,
    "nest": 'variable "v" {}\nmodule "in" {\n source = "../two"\n v = var.v\n}\n',
    "inner": 'variable "v" {}\nmodule "in" {\n source = "../one"\n v = var.v\n}\n',
    "twins": "".join(f'resource "terraform_data" "{name}" {{ input = 1 }}\n' for name in "pq"),
    "renamed": 'variable "v" {}\nresource "terraform_data" "x" { input = var.v }\n' + moved(T + "w", T + "x"),
}


def data(name, value=None, *more):
    lines = [*more, *([] if value is None else [f"input = {value}"])]
    return f'resource "terraform_data" "{name}" {{\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


def module(name, source, value=None, *more):
    lines = [f'source = "./{source}"', *more, *([] if value is None else [f"v = {value}"])]
    return f'module "{name}" {{\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


def each(*keys):
    return f"for_each = toset({json.dumps(keys)})"


AB = '["a", "b"][count.index]'
ODD = r'"q\"\\ $${x} %%{y}\né}"'
# Before, after, and the blocks, with "terraform_data." left out.
PLAIN = {
    "rename": (data("a", 1) + data("k", 2), data("b", 1) + data("k", 2), "a>b"),
    "all instances": (data("a", "count.index", "count = 3"), data("b", "count.index", "count = 3"), "a>b"),
    "count to for_each": (data("a", AB, "count = 2"), data("a", "each.key", each("a", "b")), 'a[0]>a["a"] a[1]>a["b"]'),
    "for_each to count": (data("a", "each.key", each("a", "b")), data("b", AB, "count = 2"), 'a["a"]>b[0] a["b"]>b[1]'),
    "changed key": (data("a", 1, each("x")), data("a", 1, each("y")), 'a["x"]>a["y"]'),
    "gained for_each": (data("a", 1), data("a", 1, each("y")), 'a>a["y"]'),
    "odd key": (data("a", 1), data("a", 1, f"for_each = toset([{ODD}])"), f"a>a[{ODD}]"),
    "into a module": (data("a", 1), module("m", "one", 1), "a>module.m.x"),
    "out of a module": (module("m", "one", 1), data("a", 1), "module.m.x>a"),
    "module call": (module("m", "two", 1), module("n", "two", 1), "module.m>module.n"),
    "module call with keys": (
        module("m", "nest", "count.index", "count = 2"),
        module("n", "nest", "count.index", "count = 2"),
        "module.m>module.n",
    ),
    "module keys": (
        module("m", "two", AB, "count = 2"),
        module("m", "two", "each.key", each("a", "b")),
        'module.m[0]>module.m["a"] module.m[1]>module.m["b"]',
    ),
    "module into module": (module("m", "two", 1), module("n", "nest", 1), "module.m>module.n.module.in"),
    "module that is still declared": (
        module("m", "one", 1),
        module("m", "one", 1, "count = 0") + module("n", "one", 1),
        "module.m>module.m[0] module.m[0]>module.n",
    ),
    "references": (
        data("vpc", 1) + data("net", f"[{T}vpc.id, count.index]", "count = 2"),
        data("main", 1) + data("sub", "[local.id, count.index]", "count = 2") + f"locals {{ id = {T}main.id }}",
        "net>sub vpc>main",
    ),
    "through an object that stays": (
        data("a", 1) + data("mid", None, f"triggers_replace = {T}a.id") + data("z", f"{T}mid.id"),
        data("b", 1) + data("mid", None, f"triggers_replace = {T}b.id") + data("y", f"{T}mid.id"),
        "a>b z>y",
    ),
    "twins by what they refer to": (
        data("a", 1) + data("b", 2) + data("p", f"{T}a.id") + data("q", f"{T}b.id"),
        data("c", 1) + data("d", 2) + data("s", f"{T}d.id") + data("t", f"{T}c.id"),
        "a>c b>d p>t q>s",
    ),
    "twins by what refers to them": (
        data("a", 1, "count = 2") + data("u", f'{{ n = {AB}, id = "<${{{T}a[1 - count.index].id}}>" }}', "count = 2"),
        data("a", 1, each("a", "b"))
        + data("u", f'{{ n = each.key, id = "<${{{T}a[each.key].id}}>" }}', each("a", "b")),
        'a[0]>a["b"] a[1]>a["a"] u[0]>u["a"] u[1]>u["b"]',
    ),
    "no arguments, but a user": (data("a") + data("u", f"{T}a.id"), data("b") + data("u", f"{T}b.id"), "a>b"),
    "twins that keep their keys": (data("a", 1, "count = 12"), data("b", 1, "count = 12"), "a>b"),
    "twins that keep their names": (module("m", "twins"), module("n", "twins"), "module.m>module.n"),
    "ignored difference": (
        data("a", 1, "triggers_replace = 5"),
        data("b", 2, "triggers_replace = 5", "lifecycle { ignore_changes = [input] }"),
        "a>b",
    ),
    "after an existing block": (data("a", 1), data("c", 1) + moved(T + "a", T + "b"), "b>c"),
    "beside an implied move": (
        data("a", 0) + data("b", 1),
        data("a", "count.index", "count = 2"),
        "a>a[0] b>a[1]",
    ),
    "inside a call that gains count": (
        module("m", "one", 1),
        module("m", "inner", 1, "count = 1"),
        "module.m>module.m[0] module.m[0].x>module.m[0].module.in.x",
    ),
    "out of a call inside one that gains count": (
        module("m", "inner", 1),
        module("m", "one", 1, "count = 1"),
        "module.m>module.m[0] module.m[0].module.in.x>module.m[0].x",
    ),
    "guarded": (
        data("a", 1),
        data("a", 1, each("k"), "lifecycle { prevent_destroy = true }"),
        'a>a["k"]',
    ),
}


@pytest.fixture
def site(tmp_path):
    folder = ProjectFolder.under(tmp_path)
    for name, text in MODULES.items():
        folder.write(text, f"{name}/main.tf")
    return folder


def refactored(engine, before, after):
    engine.write(before).init().apply()
    return engine.write(after).init()


def blocks_in(engine):
    found = re.findall(r"from = (.*)\n  to   = (.*)", engine.read("moves.tf").replace(T, ""))
    return " ".join(f"{source}>{destination}" for source, destination in found)


def warnings_of(site, **options):
    return {item.summary: item.detail.replace(T, "") for item in site.project().plan(**options).warnings}


@pytest.mark.parametrize("case", PLAIN)
def test_the_fewest_blocks_keep_every_object(site, case):
    before, after, blocks = PLAIN[case]
    shown = refactored(site, before, after).run("plan", "-no-color", GENERATE).stdout
    assert blocks_in(site) == blocks
    assert "0 to add, 0 to change, 0 to destroy" in shown and "Warning" not in shown
    site.run("fmt", "-check", "moves.tf")
    assert "0 added, 0 changed, 0 destroyed" in site.apply().stdout


@pytest.mark.wide
@pytest.mark.parametrize("case", PLAIN)
def test_the_other_engines_follow_the_blocks(madang, peer_env, case):
    for name, text in MODULES.items():
        madang.write(text, f"{name}/main.tf")
    refactored(madang, *PLAIN[case][:2]).run("plan", GENERATE)
    for program in ("tofu", "terraform"):
        shown = Engine(program, madang.folder, peer_env).init().run("plan", "-no-color").stdout
        assert "0 to add, 0 to change, 0 to destroy" in shown


REMOVED = f"removed {{\n from = {T}a\n lifecycle {{ destroy = %s }}\n}}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (data("a", 1), data("b", 2)),
        (data("a", 1), data("b", '"1"')),
        (data("a", "[1, 2]"), data("b", "[2, 1]")),
        (data("a", 1, "triggers_replace = 1"), data("b", 1)),
        (data("a", 1), data("b", 2, "lifecycle { ignore_changes = all }")),
        (data("a", 1), data("b", "timestamp()")),
        (data("p", 1) + data("a", f"{T}p.id"), data("q", 2) + data("b", f"{T}q.id")),
        (data("a", 1), data("b", 1) + REMOVED % "true"),
        (data("a", 1), data("b", 1) + REMOVED % "false"),
    ],
    ids=["value", "type", "order", "dropped", "all ignored", "unknown", "new parent", "removed", "forgotten"],
)
def test_another_object_is_no_move(site, before, after):
    assert warnings_of(refactored(site, before, after)) == {}
    assert "moves.tf was not written" in site.run("plan", GENERATE).stdout
    assert not (site.folder / "moves.tf").exists()


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (data("a", 1) + data("b", 1), data("c", 1), "a, b -> c: the arguments fit more"),
        (data("a", 1) + data("b", 1), data("c", 1) + data("d", 1), "a, b -> c, d: the arguments fit more"),
        (data("a", 1, "count = 2"), data("a", 1, each("x", "y")), 'a[0], a[1] -> a["x"], a["y"]: the arguments'),
        (
            data("a", 1) + data("u", f"{T}a.id"),
            data("c", 1) + data("v", f"{T}c.id") + data("w", f"{T}d.id") + data("d", 1, f"depends_on = [{T}v]"),
            "a -> c, d: the arguments fit more",
        ),
        (data("a"), data("b"), "a -> b: there is no argument"),
        (data("a", 1), data("a", 2, each("k")) + data("b", 1), "a -> b: no moved block can"),
        (data("a", 1), data("b", 1) + moved(T + "old", T + "b"), "a -> b: no moved block can"),
        (data("a", 1), module("m", "renamed", 1), "a -> module.m.x: no moved block can"),
        (
            data("a", 1) + data("b", 2, each("k")),
            data("b", 1) + data("c", 2, each("k")) + moved(T + 'b["k"]', T + 'c["k"]'),
            "a -> b: no moved block can",
        ),
    ],
    ids=["two old", "two of each", "new keys", "two new", "bare", "declared", "taken", "taken inside", "being emptied"],
)
def test_an_unclear_match_is_listed_and_not_written(site, before, after, line):
    told = warnings_of(refactored(site, before, after))
    assert list(told) == ["Objects may have moved"] and line in told["Objects may have moved"]
    site.run("plan", GENERATE)
    assert not (site.folder / "moves.tf").exists()


def test_a_block_covers_only_what_moves(site):
    refactored(site, data("a", "count.index", "count = 3"), data("b", "[0, 1, 9][count.index]", "count = 3"))
    site.run("taint", T + "a[0]")
    assert "a[0] -> b[0]: it is tainted" in warnings_of(site)["Objects may have moved"]
    assert "2 to add, 0 to change, 2 to destroy" in site.run("plan", "-no-color", GENERATE).stdout
    assert blocks_in(site) == "a[1]>b[1]"


def test_an_object_that_is_imported_again_is_kept(site):
    id_ = site.write(data("a")).init().apply() and site.objects()[T + "a"]["attributes"]["id"]
    site.write(data("b") + f'import {{\n to = {T}b\n id = "{id_}"\n}}\n')
    assert site.project().plan().likely_moves == {T + "a": T + "b"}
    assert "Plan: 0 to add, 0 to change, 0 to destroy" in site.run("plan", "-no-color", GENERATE).stdout


def test_every_front_end_is_told_and_no_secret_is_shown(site):
    refactored(site, data("a", 'sensitive("hunter2-x")'), data("b", 'sensitive("hunter2-x")'))
    shown = site.run("plan", "-no-color").stdout
    assert "\nPlan: 1 to add, 0 to change, 1 to destroy.\n" in shown and "hunter2" not in shown
    assert f"{T}a -> {T}b" in shown and "-generate-moves-out" in shown
    site.assert_says("warning", "Objects seem to have moved", f"{T}a -> {T}b", "plan")
    assert "plan everything with" in warnings_of(site, targets=[T + "a", T + "b"])["Objects seem to have moved"]
    assert site.project().plan().likely_moves == {T + "a": T + "b"}
    assert "does not follow" in site.run("plan", "-generate-moves-out=moves.txt").stdout
    plan = site.project().plan(generate_moves_out=site.folder / "moves.tf")
    assert plan.likely_moves == {} and "0 to destroy" in str(plan) and "hunter2" not in site.read("moves.tf")


def test_the_saved_plan_has_the_moves(site):
    refactored(site, data("a", 1), data("b", 1)).run("plan", GENERATE, "-out=p.plan")
    assert "0 added, 0 changed, 0 destroyed" in site.apply("p.plan").stdout
    assert list(site.objects()) == [T + "b"]


def test_what_the_flag_refuses(site):
    refactored(site, data("a", 1), data("b", 1)).write("# mine", "moves.tf")
    assert "moves.tf is there already" in site.refused("plan", GENERATE)
    assert site.read("moves.tf") == "# mine"
    for flag in ("-destroy", "-refresh-only", f"-target={T}b", f"-exclude={T}b"):
        assert "must see every delete" in site.refused("plan", "-generate-moves-out=new.tf", flag)
    for name in ("new.tf.json", "override.tf"):
        assert "neither JSON nor an override" in site.refused("plan", f"-generate-moves-out={name}")
    with pytest.raises(Error, match="could not be written"):
        site.project().plan(generate_moves_out=site.folder / "absent/new.tf")


def test_a_unit_gets_the_file_beside_its_own(madang):
    madang.write(data("a", 1), "module/main.tf").write('terraform { source = "../module" }', "unit/terragrunt.hcl")
    run = ("run", "--all", "--non-interactive", "--")
    madang.run(*run, "apply")
    shown = madang.write(data("b", 1), "module/main.tf").run(*run, "plan", "-no-color", GENERATE)
    assert "0 to add, 0 to change, 0 to destroy" in shown.stdout + shown.stderr
    assert f"to   = {T}b" in madang.read("unit/moves.tf")
    shown = madang.run(*run, "apply", "-no-color")
    assert "0 added, 0 changed, 0 destroyed" in shown.stdout + shown.stderr


THING = 'resource "scripted_thing" "{}" {{\n name = "n"\n {}\n}}\n'.format
NESTED = """
    password = "only written"
    set_block { key = "a" }
    set_block { key = "b" }
    list_attr = [{ secret = "s3cret" }]
    tags = { env = "dev" }
"""


def test_computed_nested_and_write_only_values_do_not_hide_a_move(madang, scripted):
    refactored(madang, THING("a", NESTED), THING("b", NESTED)).run("plan", GENERATE)
    assert blocks_in(madang) == "scripted_thing.a>scripted_thing.b"


@pytest.mark.parametrize("name", ["a", "b"])
def test_an_object_of_another_provider_configuration_is_another_object(madang, scripted, name):
    providers = 'provider "scripted" {}\nprovider "scripted" { alias = "west" }\n'
    refactored(madang, providers + THING("a", ""), providers + THING(name, f"provider = scripted.west\n{each('k')}"))
    shown = madang.run("plan", "-no-color").stdout
    assert "1 to add, 0 to change, 1 to destroy" in shown and "moved" not in shown


def test_the_provider_is_asked_once_for_each_match(madang, scripted):
    many = "count = 30\n value = count.index"
    refactored(madang, THING("a", many), THING("b", many))
    before = len(scripted.calls("plan"))
    assert "and 10 more" in madang.run("plan").stdout
    assert len(scripted.calls("plan")) - before <= 3 * 30  # the create, the delete and the match


def test_a_key_that_is_another_states_secret_is_neither_shown_nor_written(site):
    site.write('output "key" {\n value = "hunter2-key"\n sensitive = true\n}').init().apply()
    site.write(site.read("terraform.tfstate"), "other.json")
    remote = 'data "terraform_remote_state" "r" {\n backend = "local"\n config = { path = "other.json" }\n}\n'
    keyed = "for_each = toset([data.terraform_remote_state.r.outputs.key])"
    refactored(site, data("a", 1), remote + data("a", 1, keyed))
    shown = site.run("plan", "-no-color", GENERATE).stdout
    assert "no moved block can" in " ".join(shown.split()) and "hunter2" not in shown
    assert not (site.folder / "moves.tf").exists()


def test_a_deposed_object_is_no_match(site):
    site.write(data("a", 1)).init().apply()
    state = site.state()
    state["resources"][0]["instances"][0]["deposed"] = "00000001"
    site.write(json.dumps(state), "terraform.tfstate").write(data("b", 1))
    assert "1 to add, 0 to change, 1 to destroy" in str(site.project().plan()) and warnings_of(site) == {}


@pytest.mark.parametrize(
    ("rival", "flags", "status"),
    [
        ('lifecycle {\n precondition {\n condition = terraform_data.k.input == 0\n error_message = "no"\n}\n}', [], 1),
        ('count = terraform_data.k.id == "" ? 0 : 1', ["-converge"], 0),
    ],
    ids=["error", "deferral"],
)
def test_no_block_is_written_while_a_rival_is_missing_from_the_plan(site, rival, flags, status):
    refactored(site, data("a", 1), data("b", 1) + data("c", 1, rival) + data("k", 2))
    done = site.run("plan", "-no-color", GENERATE, *flags, status=status)
    assert "could not be planned yet" in done.stdout + done.stderr and not (site.folder / "moves.tf").exists()
