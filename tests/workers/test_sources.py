"""What goes to the workers, and what is refused before anything starts."""

import json
import subprocess

import pytest

from tests.support.engines import Engine
from tests.support.units import write_tree
from tests.workers.test_same_run import write_roots

LISTING = """resource "terraform_data" "it" {
  provisioner "local-exec" { command = "cd .. && find . -type f > $THINGS/files" }
}
"""


def git(team, *words):
    subprocess.run(["git", *words], cwd=team.tree, env=team.environment, check=True, capture_output=True)


def test_the_tree_goes_as_it_stands_without_ignored_files_and_states(team):
    write_tree(team.tree, {"a/main.tf": LISTING + team.backend.block(team.name), ".gitignore": "*.log\n"})
    write_tree(team.tree, {"tracked.txt": "", "deleted.txt": "", "old.tfstate": "{}", "big.iso": ""})
    git(team, "init")
    git(team, "add", ".")
    (team.tree / "deleted.txt").unlink()
    write_tree(team.tree, {"new.txt": "", "ignored.log": "", "wanted.log": "", "b/.terraform/cached.txt": ""})
    team.worker()
    team.run("apply", "--send=wanted.log", "--omit=*.iso")
    files = {name.removeprefix("./") for name in (team.things / "files").read_text().split()}
    sent = {".gitignore", ".git/HEAD", "tracked.txt", "new.txt", "wanted.log"}
    assert {name for name in files if not name.startswith("a/")} == sent


def test_an_ignored_file_that_a_unit_reads_is_not_left_behind_in_silence(team):
    write_roots(team)
    write_tree(team.tree, {".gitignore": "*.tfvars\n"})
    said = team.client.refused(*team.words("plan"))
    assert "files that git ignores" in said and "net/terraform.tfvars" in said
    team.worker()
    assert '"net"' in team.run("plan", "--send=**/*.tfvars").stdout


def test_only_the_named_variables_go_along(team):
    team.units(a={"secret": "x"}).worker(OWN="the worker's", TF_WORKSPACE="its", TF_DATA_DIR=str(team.folder / "d"))
    names = ("OWN", "NAMED", "OTHER", "MADANG_WORKER_KEY", "TF_WORKSPACE", "TF_DATA_DIR")
    text = json.dumps(" ".join(f"${{get_env('{name}', '-')}}" for name in names)).replace("'", '"')
    unit = team.tree / "a/terragrunt.hcl"
    unit.write_text(unit.read_text().replace('secret = "x"', f"value = {text}"))
    (team.folder / "more.tfvars").write_text("things = 2")
    caller = {"OWN": "mine", "NAMED": "sent", "OTHER": "kept", "TF_VAR_things": "3"}
    done = team.run("apply", "--env=NAMED", env=caller | {"TF_CLI_ARGS_apply": f"-var-file {team.folder}/more.tfvars"})
    assert [item["value"] for item in team.objects().values()] == ["the worker's sent - - - -"] * 2
    assert "do not get TF_VAR_things" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    "files",
    [
        {"a/main.tf": 'provider "random" {}'},
        {"a/main.tf": 'terraform {\n backend "local" {}\n}'},
        {"a": "", "a/main.tf": ""},
        {"a": 'remote_state {\n backend = "local"\n config = { path = "/shared/a" }\n}', "a/main.tf": ""},
    ],
)
def test_local_state_is_refused(team, files):
    write_tree(team.tree, files)
    assert team.client.refused(*team.words("apply")).endswith("a backend that the workers can reach. a")


def test_a_state_that_has_not_been_moved_to_its_new_backend_is_refused(team):
    root = Engine("madang", team.tree / "a", team.environment).write('resource "terraform_data" "it" {}')
    root.init().apply()
    root.write(team.backend.block(team.name), "backend.tf")
    assert "init -migrate-state" in team.client.refused(*team.words("apply"))
    root.init("-force-copy")
    team.worker()
    assert "No changes" in team.run("plan").stdout
    root.init("-force-copy", *(f"-backend-config={name}={url}" for name, url in team.backend.settings("other").items()))
    assert "init has recorded another state" in team.client.refused(*team.words("apply"))


def test_command_lines_that_workers_cannot_honour(team):
    team.units(a={})
    for command, flags, cause in [
        ("state list", [], "without --temporal"),
        ("plan -out=x", [], "--out-dir"),
        ("apply x.plan", [], "--out-dir"),
        ("plan -nonsense", [], "no flag -nonsense"),
        ("plan", ["--wait-for-approval"], "goes with apply or destroy"),
        ("plan", ["--pool=a=b c"], "no name of a pool"),
        ("plan", ["--pool=[=lab"], "is not valid"),
        ("plan", ["--env=UNSET"], "which is not set"),
        ("plan", ["--parallelism=1001"], "1 to 1000"),
        ("plan", ["--key-file=a/terragrunt.hcl"], "64 hexadecimal digits"),
    ]:
        assert cause in team.client.refused(*team.words(command, *flags))
    assert "goes with --temporal" in team.client.refused("run", "--all", "--wait-for-approval", "--", "apply")


def test_links_and_nested_repositories_mean_on_a_worker_what_they_mean_here(team):
    write_roots(team)
    write_tree(team.folder, {"outside.tfvars": 'name = "outside"'})
    (team.tree / "net/terraform.tfvars").unlink()
    (team.tree / "net/terraform.tfvars").symlink_to(team.folder / "outside.tfvars")
    team.units(**{"inner/unit": {"value": "TOP"}})
    unit = team.tree / "inner/unit/terragrunt.hcl"
    unit.write_text(unit.read_text().replace('"TOP"', "get_path_from_repo_root()"))
    git(team, "init"), git(team, "init", "inner")
    team.worker()
    team.run("apply", "--roots", "--filter=!app")
    assert {item["name"]: item["value"] for item in team.objects().values()} == {"outside": "", "unit": "unit"}

    write_tree(team.tree, {".gitignore": "private\n", "private/more.tf": ""})
    (team.tree / "module/more.tf").symlink_to("../private/more.tf")
    assert "private/more.tf" in team.client.refused(*team.words("plan"))


def test_a_workspace_that_was_selected_by_hand_in_a_unit_is_refused(team):
    write_tree(team.tree, {"a": "", "a/main.tf": team.backend.block(team.name)})
    Engine("madang", team.tree / "a", team.environment).run("init")
    (record,) = team.tree.glob("a/**/.terraform")
    (record / "environment").write_text("prod")
    assert "Name the one that you mean in TF_WORKSPACE. a" in team.client.refused(*team.words("apply"))
