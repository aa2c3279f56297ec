"""The manual's workflow for GitHub Actions: linted, and its scripts run in a local clone. `gh` is a stand-in."""

import subprocess

import pytest
import yaml

from tests.docs.sections import samples_under, write_files
from tests.support import toolchain
from tests.support.engines import Engine
from tests.support.roots import LOCAL, Tree

PAGE = "docs/roots.md"
(WORKFLOW,) = samples_under(PAGE, "Pull requests on GitHub Actions")


def lint(text):
    return subprocess.run([toolchain.ACTIONLINT / "bin/actionlint", "-"], input=text, capture_output=True, text=True)


def test_actionlint_accepts_it():
    done = lint(WORKFLOW.text)
    assert done.returncode == 0, done.stdout
    assert "base_rf" in lint(WORKFLOW.text.replace("base_ref", "base_rf")).stdout


def run_job(name, tree):
    job = yaml.safe_load(WORKFLOW.text)["jobs"][name]
    variables = {key: text.replace("${{ github.base_ref }}", "main") for key, text in job["env"].items()}
    shell, script = Engine("bash", tree.folder, tree.environment | variables), 'gh() { cat "$5"; }; pipx() { :; }\n'
    done = [shell.run("-e", "-c", script + step["run"]) for step in job["steps"] if "run" in step]
    tree.git("fetch", "--force", "--tags")
    tree.git("clean", "-fd")
    return done[-1].stdout


@pytest.mark.wide
def test_its_scripts_plan_and_apply_what_changed(peer_env, tmp_path):
    del peer_env["TG_NON_INTERACTIVE"]
    tree = Tree("madang", tmp_path / "clone", peer_env)
    write_files(samples_under(PAGE, "A repository of root modules"), tree)
    tree.commit({"other": LOCAL}).git("clone", "--bare", ".", "../origin.git")
    tree.git("remote", "add", "origin", "../origin.git")
    assert "Units: 3 succeeded" in run_job("apply", tree)

    tree.commit({"README.md": "Words."})
    assert "No changes" in run_job("plan", tree)
    tree.commit({"network/override.tf": 'resource "terraform_data" "net" { triggers_replace = 1 }'})
    comment = run_job("plan", tree)
    assert "terraform_data.net" in comment and "terraform_data.node" in comment and "other" not in comment
    assert "Units: 2 succeeded" in run_job("apply", tree)
    tree.git("checkout", "HEAD~1")
    assert "Units" not in run_job("apply", tree)
