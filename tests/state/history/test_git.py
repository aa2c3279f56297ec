"""The commit and whether the tree was clean, from a git that may be missing, slow or set up to run programs."""

import os
import shutil
import subprocess

import pytest

from madang._state.history import git as asking


@pytest.fixture
def git(folder):
    def run(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        done = subprocess.run(command, cwd=folder.folder, env=folder.environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    folder.things(a=1)
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        run(*words)
    return run


def checkout(folder):
    return tuple(folder.history()[0][name] for name in ("git_commit", "git_clean"))


def test_what_a_run_leaves_does_not_make_the_tree_dirty(folder, git):
    folder.write("", ".terraform/left").run("plan", "-out=saved")
    folder.run("apply", "saved")
    assert checkout(folder) == (commit := git("rev-parse", "HEAD"), True)
    folder.write(None, "saved").run("taint", "terraform_data.a")
    assert checkout(folder) == (commit, True)
    folder.write("", "new.tf").run("untaint", "terraform_data.a")
    assert checkout(folder) == (commit, False)
    folder.write(None, "new.tf").applied(a=2)
    assert checkout(folder) == (commit, False) and f"{commit[:8]} dirty" in folder.run("state", "history").stdout


def test_the_usual_ignore_rule_covers_the_history_of_any_state(folder, git):
    folder.write("*.tfstate.*\n", ".gitignore").apply("-state=state.json", "-backup=-")
    assert list(folder.folder.glob(".state.json.tfstate.history/*"))
    assert git("ls-files", "--others", "--exclude-standard").split() == [".gitignore", "state.json"]


def test_a_repository_cannot_have_git_run_its_programs(folder, git, tmp_path):
    ran = tmp_path / "ran"
    folder.write("* filter=own\n", ".git/info/attributes")
    git("config", "core.fsmonitor", f"touch {ran}; false")
    git("config", "filter.own.clean", f"touch {ran}; cat")
    git("config", "filter.own.required", "true")
    os.utime(folder.folder / "main.tf", (1, 1))
    folder.apply()
    assert checkout(folder)[1] is True and not ran.exists()
    git("status")
    assert ran.exists()


@pytest.mark.parametrize("script", [None, "exit 3", "echo nonsense", "/bin/sleep 600 & wait"])
def test_a_git_that_does_not_answer_stops_nothing(folder, git, tmp_path, monkeypatch, script):
    monkeypatch.setattr(asking, "_SECONDS", 0.2)
    if script:
        (tmp_path / "git").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "git").chmod(0o755)
    folder.run("apply", "-auto-approve", env={"PATH": str(tmp_path)})
    assert checkout(folder) == (None, None) and folder.commands() == ["apply"]


def test_a_unit_is_asked_about_where_its_files_are(folder, git, tmp_path):
    (folder.folder / "module").mkdir()
    shutil.move(folder.folder / "main.tf", folder.folder / "module")
    folder.write(f'terraform {{ source = "../module" }}\ndownload_dir = "{tmp_path}/copies"\n', "unit/terragrunt.hcl")
    git("add", ".")
    git("commit", "-m", "second")
    unit = type(folder)("madang", folder.folder / "unit", folder.environment)
    unit.apply()
    assert checkout(unit)[0] == git("rev-parse", "HEAD") and unit.history()[0]["via"] == "stack"
