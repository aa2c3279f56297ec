"""What keeps a run of roots from a wrong state, a wrong order or a stale plan."""

import json

import pytest

from tests.support.roots import LOCAL, backend, calling, reading

NET = LOCAL + 'variable "zone" { default = "east" }\noutput "zone" { value = var.zone }\n'
USING = 'resource "terraform_data" "app" { input = data.terraform_remote_state.net.outputs.zone }\n'
SAVED = ["--out-dir", "plans"]


def test_a_copied_root_is_refused_even_if_it_runs_alone(tree):
    shared = backend("local", 'path = "../one.tfstate"')
    tree.commit({"a": shared + 'resource "terraform_data" "a" {}'}).all("apply")
    tree.commit({"b": shared})
    assert "b and a have the same state" in tree.all("apply", flags=["--filter", "[HEAD~1...HEAD]"], status=1)
    assert "same state" in tree.refused("run", "--working-dir", "b", "--", "apply", "-auto-approve")
    assert len(json.loads(tree.read("one.tfstate"))["resources"]) == 1


def test_a_backend_flag_for_one_root_says_nothing_of_the_others(tree):
    tree.files({"a": LOCAL, "b": LOCAL})
    env = {"TF_CLI_ARGS_init": "-backend-config=path=../one.tfstate"}
    assert "Units: 1 succeeded" in tree.all("apply", flags=["--filter", "a"], env=env)
    assert "same state" in tree.all("apply", env=env, status=1)


def test_roots_need_a_data_folder_each(tree):
    tree.files({"a": LOCAL, "b": LOCAL})
    assert "share a data folder" in tree.all("plan", env={"TF_DATA_DIR": str(tree.folder / "data")}, status=1)
    assert "Units: 2 succeeded" in tree.all("plan", env={"TF_DATA_DIR": ".data"})


def test_the_history_says_that_a_stack_wrote_the_state(tree):
    tree.files({"net": NET}).all("apply")
    listed = tree.run("run", "--working-dir", "net", "--", "state", "history", "-json").stdout
    assert json.loads(listed)[0]["via"] == "stack"


def test_each_workspace_gets_the_json_of_its_own_plan(tree):
    tree.files({"a": LOCAL + 'output "in" { value = terraform.workspace }'})
    tree.write('root "a" { workspaces = ["w", "x", "y", "z"] }', "madang.roots.hcl")
    tree.all("plan", flags=["--json-out-dir", "json"])
    plans = [json.loads(tree.read(f"json/a@{name}/tfplan.json")) for name in "wxyz"]
    assert [plan["output_changes"]["in"]["after"] for plan in plans] == list("wxyz")


def test_a_saved_plan_is_checked_against_a_state_that_only_its_variables_name(tree):
    reader = reading("net", '{ path = "../${var.of}/terraform.tfstate" }') + 'variable "of" { default = "none" }\n'
    env = {"TF_VAR_of": "net"}
    tree.files({"net": NET, "app": reader + USING}).all("apply", env=env)
    tree.write('resource "terraform_data" "more" {}', "app/more.tf").all("plan", flags=SAVED, env=env)
    tree.all("apply", "-var=zone=west", flags=["--filter", "net"])
    assert "outputs that have changed" in tree.all("apply", flags=[*SAVED, "--filter", "app"], status=1)


@pytest.fixture
def downloading(tree, tmp_path):
    """A tree in which only a module from another repository reads the state of net."""
    library = type(tree)("madang", tmp_path / "library", tree.environment)
    library.commit({"main.tf": reading("net") + USING})
    return tree.commit({"net": NET, "app": LOCAL + calling(f"git::file://{library.folder}")})


def test_the_order_counts_a_module_that_is_still_to_be_downloaded(downloading):
    assert '[app] + input = "east"' in downloading.all("plan")
    downloading.all("apply")
    downloading.git("clean", "-fdX", "--", "app/.terraform")
    assert downloading.needs() == {}
    said = downloading.all("destroy")
    assert said.index("[app] Destroy complete") < said.index("[net] ")


def test_dependents_are_found_through_such_a_module(downloading):
    downloading.commit({"net/terraform.tfvars": 'zone = "west"'})
    assert '[app] + input = "west"' in downloading.all("plan", flags=["--filter", "...[HEAD~1...HEAD]"])


def test_a_destroy_does_not_start_without_the_modules_that_give_its_order(tree):
    tree.files({"net": NET}).all("apply")
    tree.files({"app": LOCAL + calling(f"git::file://{tree.folder}/nothing")})
    assert "1 succeeded, 1 failed" in tree.all("plan", status=1)
    assert "[net]" not in tree.all("destroy", status=1)
    assert tree.output("net", "zone") == "east"


def test_the_programs_of_units_elsewhere_in_the_repository_are_not_run(tree):
    unit = 'locals { x = run_cmd("touch", "ran") }\nterraform { source = "../plain//lib" }'
    tree.commit({"other/terragrunt.hcl": unit, "plain/a": LOCAL, "plain/lib": LOCAL})
    assert tree.found("--working-dir", "plain") == ["a"]
    assert not list(tree.folder.rglob("ran"))


def test_watch_repairs_nothing_after_a_failure_of_any_status(tree):
    hook = 'terraform {\n before_hook "h" {\n commands = ["plan"]\n execute = ["sh", "-c", "exit 3"]\n}\n}'
    tree.files({"net": NET, "unit/terragrunt.hcl": hook, "unit": ""})
    tree.run("watch", "--all", "--roots", "-every=1h", "-once", "-repair", status=1)
    assert not (tree.folder / "net/terraform.tfstate").exists()


def test_a_run_says_what_would_give_it_the_units_that_it_lacks(tree):
    tree.files({"net": NET, "madang.roots.hcl": 'root "net" { workspaces = ["prod"] }'})
    assert "workspace that TF_WORKSPACE names" in tree.all("plan", env={"TF_WORKSPACE": "porod"}, status=1)
    tree.write('dependency "net" { config_path = "../net" }', "unit/terragrunt.hcl")
    assert "add --roots" in tree.all("plan", status=1)
