"""Running a tree of plain roots."""

import json

import pytest

import madang
from tests.support.engines import Engine
from tests.support.roots import LOCAL, reading

NET = (
    LOCAL
    + """
variable "zone" { default = "east" }
resource "terraform_data" "net" { input = var.zone }
output "id" { value = terraform_data.net.id }
output "zone" { value = "${var.zone}-${terraform.workspace}" }
"""
)
APP = """
resource "terraform_data" "app" { input = data.terraform_remote_state.net.outputs.zone }
output "zone" { value = terraform_data.app.input }
"""
WITH_ID = 'resource "terraform_data" "link" { input = data.terraform_remote_state.net.outputs.id }\n'
WEST = {"net/terraform.tfvars": 'zone = "west"'}
SAVED = ["--out-dir", "plans"]


@pytest.fixture
def tree(tree):
    return tree.files({"net": NET, "app": reading("net") + APP})


def test_from_first_plan_to_destroy(tree, peer_env):
    tree.write(WITH_ID, "app/link.tf")
    said = tree.all("plan", "-detailed-exitcode", status=2)
    assert '[app] + input = "east-default"' in said and "[app] + input = (known after apply)" in said
    assert not list(tree.folder.rglob("*/terraform.tfstate.*")) and "Drift" not in said
    assert "Units: 2 succeeded" in tree.all("destroy")
    tree.all("apply")
    for name in ("net", "app"):
        Engine("tofu", tree.folder / name, peer_env).run("plan", "-detailed-exitcode")
    tree.all("plan", "-detailed-exitcode")
    said = tree.all("destroy")
    assert said.index("[app] Destroy complete") < said.index("[net] terraform_data.net: Destroying")
    assert "[app] Plan: 2 to add" in tree.all("plan")


def test_what_an_unknown_output_decides_is_deferred(tree):
    tree.write(
        'resource "terraform_data" "n" { count = length(data.terraform_remote_state.net.outputs.id) }', "app/n.tf"
    )
    assert "1 succeeded, 1 deferred" in tree.all("plan")


def test_planned_outputs(tree):
    tree.all("apply")
    said = tree.files(WEST).all("plan")
    assert "[app] No changes" in said and "about to change" in said
    said = tree.all("plan", flags=["--planned-outputs", "--filter", "app"])
    assert '"east-default" -> "west-default"' in said and "Drift" not in said


def test_a_change_to_an_output_that_is_not_used_is_no_news(tree):
    tree.all("apply")
    assert "about to change" not in tree.all("plan", "-replace=terraform_data.net", flags=SAVED)
    assert "Units: 2 succeeded" in tree.all("apply", flags=SAVED)


def test_a_new_output_comes_from_the_plan_unless_try_covers_it(tree):
    tree.all("apply")
    tree.write('output "new" { value = "fresh" }', "net/new.tf")
    tree.write('output "new" { value = try(data.terraform_remote_state.net.outputs.new, "old") }', "app/new.tf")
    assert '[app] + new = "old"' in tree.all("plan")
    tree.write('output "new" { value = data.terraform_remote_state.net.outputs.new }', "app/new.tf")
    assert '[app] + new = "fresh"' in tree.all("plan")


def test_a_saved_plan_from_known_planned_outputs_waits_for_them(tree):
    tree.all("plan", flags=SAVED)
    assert "Unable to find remote state" in tree.all("apply", flags=[*SAVED, "--filter", "app"], status=1)
    tree.all("apply", flags=SAVED)
    tree.all("plan", "-detailed-exitcode")
    tree.files(WEST).all("plan", flags=[*SAVED, "--planned-outputs"])
    alone = type(tree)("madang", tree.folder / "app", tree.environment)
    assert "outputs that were not applied" in alone.refused("apply", "../plans/app/tfplan.tfplan")
    tree.all("apply", flags=SAVED)
    assert tree.output("app", "zone") == "west-default"


def test_a_saved_plan_from_unknown_or_outdated_outputs_is_refused(tree):
    tree.write(WITH_ID, "app/link.tf").all("plan", flags=SAVED)
    assert "made from mock or unknown outputs" in tree.all("apply", flags=SAVED, status=1)
    tree.all("apply")
    tree.files(WEST).all("plan", flags=SAVED)
    assert "outputs that have changed" in tree.all("apply", flags=SAVED, status=1)


def test_a_planned_secret_stays_hidden(tree):
    tree.write('output "key" {\n value = "hunter2-hunter2"\n sensitive = true\n}', "net/key.tf")
    tree.write('resource "terraform_data" "k" { input = data.terraform_remote_state.net.outputs.key }', "app/key.tf")
    assert "hunter2" not in tree.all("plan", flags=SAVED)
    page = tree.run("show", "-html", "plans").stdout
    assert "hunter2" not in page and "terraform_data.k" in page


def test_workspaces_with_their_variables(tree):
    path = '{ workspace_dir = "../net/terraform.tfstate.d" }'
    tree.files({"app": reading("net", path, more="workspace = terraform.workspace") + APP})
    tree.files({"net/a.tfvars": 'zone = "north"', "net/b.tfvars": 'zone = "south"'})
    roots = 'root "*" { workspaces = ["a", "b"] }\nroot "net" { var_files = ["${workspace}.tfvars"] }'
    assert '[app@b] + input = "south-b"' in tree.write(roots, "madang.roots.hcl").all("plan")
    tree.all("apply", env={"TF_WORKSPACE": "a"})
    assert "2 to add" not in (said := tree.all("plan", flags=SAVED)) and "[app@a] No changes" in said
    tree.all("apply", flags=SAVED)
    assert [tree.output("app", "zone", env={"TF_WORKSPACE": name}) for name in "ab"] == ["north-a", "south-b"]
    assert "several workspaces" in tree.refused("run", "--working-dir", "app", "--", "plan")
    assert not (tree.folder / "net/.terraform/environment").exists()


def test_a_failed_root_holds_back_its_readers(tree):
    said = tree.write('output "bad" { value = var.nothing }', "net/bad.tf").all("apply", status=1)
    assert "1 failed, 1 skipped" in said


def test_a_mixed_tree(tree):
    state = f"""
remote_state {{
  backend  = "local"
  config   = {{ path = "{tree.folder}/unit.tfstate" }}
  generate = {{ path = "b.tf", if_exists = "overwrite" }}
}}
"""
    unit = state + 'dependency "app" { config_path = "../app" }\ninputs = { zone = dependency.app.outputs.zone }'
    tree.files({"unit/terragrunt.hcl": unit, "unit": 'variable "zone" {}\noutput "zone" { value = var.zone }'})
    tree.files({"last": reading("net", '{ path = "../unit.tfstate" }') + APP})
    assert tree.found("--roots", "--dag") == ["net", "app", "unit", "last"]
    assert '[last] + input = "east-default"' in tree.all("plan", flags=["--roots"])
    tree.all("apply", flags=["--roots"])
    assert tree.output("last", "zone") == "east-default"


def test_the_library(tree):
    stack = madang.Stack(tree.folder, environment=tree.environment)
    assert stack.units() == ["net", "app"]
    assert stack.plan()["app"].plan.has_changes
    assert stack.apply()["app"].outputs == stack.outputs()["app"] == {"zone": "east-default"}
    assert madang.Stack(tree.folder, filters=["nothing"], environment=tree.environment).apply() == {}
    assert list(stack.destroy()) == ["app", "net"]


FILES = """
resource "local_file" "lost" {
  filename = "lost.txt"
  content  = "one"
}
resource "terraform_data" "after_lost" { input = local_file.lost.id }
data "local_file" "news" { filename = "news.txt" }
resource "terraform_data" "reader" { input = data.local_file.news.content }
"""


def test_one_drift_report_tells_outside_from_the_files(tree):
    tree.files({"disk": LOCAL + FILES, "disk/news.txt": "old"}).all("apply")
    watch = ("watch", "-every=1h", "-once", "-no-color")
    assert "No changes." in tree.run(*watch).stdout
    tree.files({"disk/lost.txt": None, "disk/news.txt": "secret-news"} | WEST)
    said = tree.all("plan", flags=["--drift-report", "drift.json"])
    units = {unit["path"]: unit["changes"] for unit in json.loads(tree.read("drift.json"))["units"]}
    assert {name: {item["address"]: item["cause"] for item in found} for name, found in units.items()} == {
        "app": {},
        "disk": {
            "local_file.lost": "outside",
            "terraform_data.after_lost": "follows",
            "terraform_data.reader": "follows",
        },
        "net": {"terraform_data.net": "files", "output.zone": "files"},
    }
    assert "Changed outside: disk local_file.lost deleted; to create" in said
    watched = tree.run(*watch, status=2).stdout
    assert "Drift: 1 changed outside, 2 in the files, 2 besides." in watched and "secret-news" not in watched
    tree.run(*watch, "-repair")
    assert tree.read("disk/lost.txt") == "one" and tree.output("app", "zone") == "west-default"


def test_a_root_that_fails_does_not_keep_watch_from_the_others(tree):
    tree.all("apply")
    tree.files({"net/bad.tf": 'output "bad" { value = var.nothing }', "app/x.tf": 'output "x" { value = 1 }'})
    said = tree.run("watch", "--all", "-every=1h", "-once", "-repair", "-no-color", status=1).stdout
    assert "Not checked, or not wholly: net" in said and "output.x" in said and "Apply complete" not in said
