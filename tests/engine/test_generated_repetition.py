"""-generate-config-out for imports with keys."""

import json

import pytest

from tests.support.engines import Engine

GENERATE = "-generate-config-out=new.tf"
THINGS = """
resource "scripted_thing" "a" {
  name      = "a"
  value     = "same"
  tags      = { env = "dev", "odd key" = "$${x}" }
  list_attr = [{ key = "p" }]
  single_block { key = "one" }
  list_block { key = "x" }
  list_block { key = "y" }
  map_block "first" { key = "m" }
}
resource "scripted_thing" "b" {
  name     = "b"
  value    = "same"
  anything = [1, { a = true }]
  single_block { key = "two" }
  map_block "second" { key = "m" }
}
"""
BY_KEY = """
import {
  for_each = { "for" = "a-1", "q\\"$${x}" = "b-1" }
  to       = scripted_thing.found[each.key]
  id       = each.value
}
locals { scripted_thing_found = "taken" }
"""
BY_INDEX = 'import {\n for_each = ["a-1", "b-1"]\n to = scripted_thing.found[each.key]\n id = each.value\n}\n'
BY_PROVIDER = """
provider "scripted" {
  alias    = "zone"
  for_each = toset(["a", "b", "c"])
}
import {
  for_each = toset(["a", "b"])
  provider = scripted.zone[each.key]
  to       = scripted_thing.found[each.key]
  id       = "${each.key}-1"
}
"""


def existing(madang, things, imports):
    madang.write(things).init().apply()
    return madang.write(None, "terraform.tfstate").write(imports)


@pytest.mark.parametrize(
    ("imports", "line", "peers"),
    [
        (BY_KEY, "for_each = local.scripted_thing_found_2", ()),
        pytest.param(BY_KEY, "for_each = local.", ("tofu",), marks=pytest.mark.wide),
        pytest.param(BY_INDEX, "count = length(local.", ("tofu",), marks=pytest.mark.wide),
        pytest.param(BY_PROVIDER, "provider = scripted.zone[each.value.provider]", ("tofu",), marks=pytest.mark.wide),
    ],
    ids=["keys", "keys with peers", "count", "provider instances"],
)
def test_one_block_describes_all_the_objects(madang, scripted, peer_env, imports, line, peers):
    shown = existing(madang, THINGS, imports).run("plan", "-no-color", GENERATE, "-out=p.plan").stdout
    assert "2 to import, 0 to add, 0 to change, 0 to destroy" in shown
    text = " ".join(madang.read("new.tf").split())
    assert line in text and text.count('"same"') == 1 and 'dynamic "list_block"' in text
    madang.run("fmt", "-check", "new.tf")
    for program in peers:
        peer = Engine(program, madang.folder.with_name(program), peer_env).write(imports)
        shown = peer.write(madang.read("new.tf"), "new.tf").init().run("plan", "-no-color").stdout
        assert "2 to import, 0 to add, 0 to change, 0 to destroy" in shown
    madang.apply("p.plan")
    madang.run("plan", "-detailed-exitcode")


def test_no_secret_is_written(madang, scripted):
    things = THINGS.replace('value    = "same"', 'secret = "hunter2"\n set_block { secret = "hunter3" }')
    things = things.replace('key = "x"', 'secret = "hunter4"').replace('key = "p"', 'secret = "hunter5"')
    single = 'import {\n to = scripted_thing.lone\n id = sensitive("hunter6-1")\n}\n'
    things += 'resource "scripted_thing" "c" { name = "hunter6" }'
    shown = existing(madang, things, BY_INDEX + single).run("plan", "-json", GENERATE).stdout
    text = madang.read("new.tf")
    assert "# sensitive" in text and "hunter" not in text.replace('"hunter6"', "")
    changes = [item["change"] for item in map(json.loads, shown.splitlines()) if item["type"] == "planned_change"]
    assert len(changes) == 3 and all(item["generated_config"] in text for item in changes)


@pytest.mark.parametrize(
    ("first", "second", "fact"),
    [("a[0]", 'a["x"]', "all have a string"), ("a", "a[0]", "or be only one"), ("a[0]", "a[2]", "with no gap")],
)
def test_keys_that_no_block_could_have(madang, first, second, fact):
    madang.write("".join(f'import {{\n to = terraform_data.{to}\n id = "x"\n}}\n' for to in (first, second)))
    madang.assert_says("error", "Cannot generate configuration", fact, "plan", GENERATE)
    assert not (madang.folder / "new.tf").exists()


def test_another_states_secret_is_not_written(madang, scripted):
    outputs = {"word": {"value": "quince-jelly", "type": "string", "sensitive": True}}
    madang.write(json.dumps({"version": 4, "lineage": "a", "serial": 1, "outputs": outputs}), "other.json")
    remote = 'data "terraform_remote_state" "s" {\n backend = "local"\n config = { path = "other.json" }\n}\n'
    imports = "import {\n for_each = %s\n to = scripted_thing.found[each.key]\n id = each.value\n}\n"
    word = "data.terraform_remote_state.s.outputs.word"
    existing(madang, THINGS.replace('"dev"', '"quince-jelly"'), remote + imports % f'{{ ({word}) = "a-1" }}')
    madang.assert_says("error", "Cannot generate configuration", "another state's secret", "plan", GENERATE)
    madang.write(remote + imports % f'{{ a = "a-1", b = {word} == "" ? "" : "b-1" }}').run("plan", GENERATE)
    assert "quince" not in madang.read("new.tf") and '"same"' in madang.read("new.tf")


@pytest.mark.parametrize("name", ["new.tf.json", "override.tf"])
def test_names_that_would_break_the_configuration(madang, name):
    madang.write('import {\n to = terraform_data.a\n id = "x"\n}\n')
    assert "neither JSON nor an override file" in madang.refused("plan", f"-generate-config-out={name}")
    assert not (madang.folder / name).exists()
