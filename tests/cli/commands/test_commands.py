"""What the scenarios cannot compare with a peer: our own texts, and where we differ on purpose."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from madang._cli.completion import completions
from tests.support.engines import Engine


@pytest.fixture
def madang(tmp_path, peer_env):
    return Engine("madang", tmp_path / "project", peer_env)


def test_every_edit_of_the_state_has_a_backup_of_its_own(madang):
    madang.write('resource "terraform_data" "a" {}').apply()
    for old, new in ("ab", "bc", "cd"):
        madang.run("state", "mv", f"terraform_data.{old}", f"terraform_data.{new}")
    backups = sorted(madang.folder.glob("terraform.tfstate.[0-9]*.backup"))
    assert [json.loads(path.read_text())["resources"][0]["name"] for path in backups] == ["a", "b", "c"]


def test_a_move_to_a_file_that_cannot_be_read_changes_neither(madang):
    madang.write('resource "terraform_data" "a" {}').write("{", "other.tfstate").apply()
    before = madang.state()
    madang.refused("state", "mv", "-state-out=other.tfstate", "terraform_data.a", "terraform_data.a")
    assert (madang.state(), madang.read("other.tfstate")) == (before, "{")


def test_a_forced_push_makes_a_saved_plan_stale(madang):
    madang.write('resource "terraform_data" "a" {}').apply()
    madang.run("plan", "-destroy", "-out=p.plan")
    madang.run("state", "push", "-force", "-", stdin=json.dumps(madang.state() | {"resources": []}))
    assert "stale" in madang.refused("apply", "p.plan")


def test_import_reads_the_data_sources_that_it_needs(madang):
    outputs = {"n": {"value": 2, "type": "number"}}
    madang.write(json.dumps({"version": 4, "serial": 1, "lineage": "x", "outputs": outputs}), "other.tfstate")
    madang.write("""
        data "terraform_remote_state" "other" {
          backend = "local"
          config  = { path = "other.tfstate" }
        }
        resource "terraform_data" "a" { count = data.terraform_remote_state.other.outputs.n }
        resource "terraform_data" "b" { count = length(terraform_data.a[0].id) }
    """)
    madang.run("import", "terraform_data.a[1]", "x")
    assert "not known yet" in madang.refused("import", "terraform_data.b[0]", "x")
    assert madang.objects().keys() == {"terraform_data.a[1]"}


def test_import_refuses_a_provider_with_unknown_settings(madang):
    madang.write("""
        resource "terraform_data" "proxy" {}
        provider "tls" {
          proxy { url = terraform_data.proxy.id }
        }
        resource "tls_private_key" "a" {}
    """).init()
    assert "Provider configuration not known yet" in madang.refused("import", "tls_private_key.a", "x")


def test_select_is_the_way_out_of_a_damaged_selection(madang):
    madang.write("../x", ".terraform/environment").refused("workspace", "show")
    madang.run("workspace", "select", "default")
    assert madang.run("workspace", "show").stdout == "default\n"


def test_a_typed_console_goes_on_after_an_error(madang):
    keyboard, terminal = pty.openpty()
    with madang.start("console", stdin=terminal) as console:
        os.write(keyboard, b'nope()\nupper(\n"a")\nsensitive("hush")\nexit\n')
        out, err = console.communicate(timeout=60)
    os.close(keyboard), os.close(terminal)
    assert (console.returncode, out) == (0, '> > . "A"\n> (sensitive value)\n> ')
    assert "nope" in err


def test_console_calls_provider_functions_that_the_configuration_does_not(madang):
    madang.write('terraform {\n required_providers { time = { source = "hashicorp/time" } }\n}').init()
    assert madang.run("console", stdin='provider::time::rfc3339_parse("2024-02-29T00:00:00Z").day').stdout == "29\n"


def test_console_refuses_an_unfinished_entry(madang):
    assert madang.run("console", stdin="1\n[2,\n", status=1).stdout == "1\n"


def test_graph_draws_a_cycle(madang):
    madang.write("locals {\n a = local.b\n b = local.a\n c = local.a\n}").refused("graph")
    red = [
        line.split(" [")[0].strip() for line in madang.run("graph", "-draw-cycles").stdout.split("\n") if "red" in line
    ]
    assert red == ['"local.a" -> "local.b"', '"local.b" -> "local.a"']


def test_the_graph_of_a_plan_orders_its_changes(madang):
    madang.write("""
        resource "terraform_data" "a" { for_each = toset(["k"]) }
        resource "terraform_data" "b" { input = terraform_data.a }
    """).run("plan", "-out=p.plan")
    edges = [line.split("->") for line in madang.run("graph", "-plan=p.plan").stdout.splitlines() if "->" in line]
    assert any("terraform_data.b" in waiter and 'terraform_data.a[\\"k\\"]' in other for waiter, other in edges)


def test_fmt_writes_through_a_link_and_leaves_other_encodings_alone(madang):
    wide = "a=1\n".encode("utf-16")
    madang.write("a=1\n", "real.txt").write(wide, "wide.tf")
    (madang.folder / "link.tf").symlink_to("real.txt")
    assert "UTF-8" in madang.run("fmt", status=2).stderr
    assert (madang.read("real.txt"), (madang.folder / "wide.tf").read_bytes()) == ("a = 1\n", wide)


def test_login_and_logout(madang):
    stored = Path(madang.environment["HOME"], ".terraform.d/credentials.tfrc.json")
    madang.refused("login", "registry.example.com", stdin="no\n")
    assert "hush" not in madang.run("login", "registry.example.com", stdin="yes\nhush\n").stdout
    assert json.loads(stored.read_text()) == {"credentials": {"registry.example.com": {"token": "hush"}}}
    madang.run("logout", "registry.example.com")
    assert "hush" not in stored.read_text()


@pytest.mark.parametrize("name", ["catalog", "stacks"])
def test_unsupported_commands_say_so(madang, name):
    assert "not supported" in madang.refused(name)


def test_version_loads_neither_the_engine_nor_the_parser(tmp_path):
    code = "import sys; from madang._cli.main import main; main(['version'], {}); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert "madang._base.version" in words
    assert not {"asyncio", "madang._engine", "madang._language.hcl"} & set(words)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("madang work", ["worker", "workspace"]),
        ("madang state p", ["pull", "push"]),
        ("madang providers ", ["export", "lock", "mirror", "schema"]),
        ("madang -inst", ["-install-autocomplete"]),
        ("madang -chdir=. fmt -re", ["-recursive"]),
        ("madang workspace select ", ["default", "prod"]),
        ("madang apply p", ["p.plan"]),
        ("madang plan -var-file=t", ["terraform.tfstate.d/"]),
        ("madang nonsense ", []),
    ],
)
def test_completions(line, wanted, tmp_path, monkeypatch):
    (tmp_path / "terraform.tfstate.d/prod").mkdir(parents=True)
    (tmp_path / "p.plan").touch()
    monkeypatch.chdir(tmp_path)
    assert completions({"COMP_LINE": line + "ignored", "COMP_POINT": str(len(line))}) == wanted


def test_completion_is_installed_once_and_removed_without_trace(madang):
    home = Path(madang.environment["HOME"])
    assert "No shell" in madang.refused("-install-autocomplete")
    for name in (".bashrc", ".zshrc"):
        (home / name).write_bytes(b"# caf\xe9\n")
    madang.run("-install-autocomplete")
    madang.refused("-install-autocomplete")
    ask = ". ~/.bashrc; eval set -- $(complete -p madang); COMP_LINE='madang vali' bash -c \"$3\""
    assert subprocess.run(["bash", "-c", ask], env=madang.environment, capture_output=True).stdout == b"validate\n"
    madang.run("-uninstall-autocomplete")
    assert {(home / name).read_bytes() for name in (".bashrc", ".zshrc")} == {b"# caf\xe9\n"}
    madang.refused("-uninstall-autocomplete")


def test_init_from_a_module(twins):
    twins.write('resource "null_resource" "a" {}', "module/main.tf").write("", "new/.terraform/kept")
    twins.run("-chdir=new", "init", "-from-module=../module")
    twins.run("-chdir=new", "validate")
    assert twins.ours.read("new/main.tf") == twins.theirs.read("new/main.tf")
    twins.refuse("-chdir=new", "init", "-from-module=../module", error="not empty")
