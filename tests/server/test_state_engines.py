"""Unchanged OpenTofu and Terraform, and madang, with their states on the server."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.runs import Workspace
from tests.server.served import unique
from tests.server.states import Stored, pending_in, state
from tests.support.engines import Engine
from tests.support.waiting import wait_until

THINGS = """
variable "n" { default = 1 }
resource "terraform_data" "it" { count = var.n }
output "ids" { value = terraform_data.it[*].id }
output "workspace" { value = terraform.workspace }
output "secret" {
  value     = 12345678901234567890
  sensitive = true
}
"""


def engines(server, user, folder):
    """The three, in one folder, with the user's token."""
    folder.mkdir(exist_ok=True)
    config = folder / "cli.tfrc"
    config.write_text(f'credentials "127.0.0.1:{server.port}" {{ token = "{user.token}" }}')
    own = {"TF_CLI_CONFIG_FILE": str(config), "TF_HTTP_PASSWORD": user.token, "TF_CLI_ARGS": "-no-color"}
    found = [Engine(program, folder, server.environment | own) for program in ("tofu", "terraform", "madang")]
    found[0].write(THINGS)
    return found


def block(server, kind, name, choice="name"):
    if kind == "http":
        addresses = "".join(f'{it}address = "{server.url}/state/{name}"\n' for it in ("", "lock_", "unlock_"))
        return f'terraform {{\n backend "http" {{\n{addresses} username = "token"\n }}\n}}'
    head = "cloud" if kind == "cloud" else 'backend "remote"'
    settings = f'hostname = "127.0.0.1:{server.port}"\n organization = "acme"'
    return f"terraform {{\n {head} {{\n {settings}\n workspaces {{ {choice} = {json.dumps(name)} }}\n }}\n}}"


def api(server, workspace, path):
    return server.admin.call("GET", f"/workspaces/{workspace}/{path}")


@pytest.mark.parametrize(
    ("backing", "kind"),
    [
        ("server", "http"),
        ("server", "cloud"),
        ("server", "remote"),
        ("large_server", "http"),
        ("large_server", "cloud"),
    ],
)
def test_three_engines_take_turns_and_keep_each_other_out(request, tmp_path, backing, kind):
    server = request.getfixturevalue(backing)
    workspace = server.workspace()
    three = engines(server, server.program(workspace, "approve", True), tmp_path)
    three[["remote", "http", "cloud"].index(kind)].write(block(server, kind, workspace), "backend.tf").init()
    ids = []
    for count, holder in enumerate(three, 1):
        with holder.start("apply", f"-var=n={count}", stdin=subprocess.PIPE) as applying, ThreadPoolExecutor() as pool:
            wait_until(lambda: api(server, workspace, "locks") or applying.poll() is not None, "the lock")
            refusals = list(pool.map(lambda it: it.attempt("plan"), [it for it in three if it is not holder]))
            out, err = applying.communicate("yes\n", timeout=60)
        assert applying.returncode == 0 and "1 added" in out, err
        assert all(it.returncode == 1 and "Error acquiring the state lock" in it.stderr for it in refusals), refusals
        outputs = {item["name"]: item["value"] for item in api(server, workspace, "outputs")}
        assert outputs["ids"][:-1] == ids and outputs["workspace"] == (workspace if kind == "cloud" else "default")
        ids = outputs["ids"]
    assert three[0].outputs() == outputs | {"secret": 12345678901234567890}
    assert [item["summary"] for item in api(server, workspace, "versions")] == ["1 added"] * 3
    if kind == "http":
        Stored(server.admin, workspace).lock("left-behind")
        three[1].run("force-unlock", "-force", "left-behind")
    assert api(server, workspace, "locks") == []


@pytest.mark.parametrize("program", range(3), ids=["tofu", "terraform", "madang"])
def test_a_state_moves_in_and_is_pushed_unlocked_and_read(server, tmp_path, program):
    name = unique("ws")
    engine = engines(server, server.admin, tmp_path)[program]
    engine.write(json.dumps(state(7, outputs={"a": {"value": "old", "type": "string"}})), "terraform.tfstate")
    engine.write(block(server, "remote", name), "backend.tf").init("-migrate-state", "-force-copy")
    stored = Stored(server.admin, name)
    assert stored.read()["outputs"]["a"]["value"] == "old"
    stored.lock("left-behind")
    engine.run("force-unlock", "-force", f"acme/{name}")
    engine.write(json.dumps(state(1, lineage="other", outputs={"a": {"value": "new", "type": "string"}})), "other.json")
    engine.run("state", "push", "-force", "other.json")
    reader = engines(server, server.program(name, "read", True), tmp_path / "reader")[program]
    config = {"hostname": f"127.0.0.1:{server.port}", "organization": "acme", "workspaces": {"name": name}}
    reader.write(f"""
        data "terraform_remote_state" "it" {{
          backend = "remote"
          config  = {json.dumps(config)}
        }}
        output "a" {{ value = data.terraform_remote_state.it.outputs.a }}
    """)
    assert 'a = "new"' in reader.run("plan").stdout


@pytest.mark.parametrize(("program", "form"), [(0, "tags"), (1, "map"), (1, "prefix"), (2, "tags")])
def test_workspace_commands(server, tmp_path, program, form):
    group, three = unique("g"), engines(server, server.admin, tmp_path)
    engine, start = three[program], f"{group}-" * (form != "prefix")
    tags = {"tags": [group], "map": [f"team={group}"], "prefix": []}[form]
    server.workspace(name=f"{group}-a", tags=tags)
    chosen = {"tags": [group], "map": {"team": group}, "prefix": f"{group}-"}[form]
    text = block(server, "remote", chosen, "prefix") if form == "prefix" else block(server, "cloud", chosen, "tags")
    engine.write(text, "backend.tf").run("init", stdin="1\n")
    engine.run("workspace", "new", f"{start}b")
    assert server.admin.call("GET", f"/workspaces/{group}-b")["tags"] == tags
    other = three[0 if engine.program == "madang" else 2]
    assert other.run("workspace", "list").stdout.split() == [f"{start}a", "*", f"{start}b"]
    engine.run("workspace", "select", f"{start}a")
    engine.run("workspace", "delete", f"{start}b")
    server.admin.call("GET", f"/workspaces/{group}-b", status=404)


def test_only_an_administrator_makes_a_workspace(server, tmp_path):
    tofu, _, madang = engines(server, server.program(server.workspace(), "administer", True), tmp_path)
    tofu.write(block(server, "cloud", unique("new")), "backend.tf")
    assert "Only an administrator" in madang.refused("init") and "Only an administrator" in tofu.refused("init")


def test_opentofu_leaves_a_pending_create_for_madang(server, tmp_path):
    workspace = server.workspace()
    tofu, _, madang = engines(server, server.admin, tmp_path)
    (stored := Stored(server.admin, workspace)).write(state(1, pending="web"))
    tofu.write(block(server, "http", workspace), "backend.tf").init().apply()
    assert "random_pet.web may exist" in " ".join((it := madang.run("plan")).stdout.split() + it.stderr.split())
    madang.apply("-acknowledge=all")
    assert pending_in(stored.read()) == [] and len(stored.read()["resources"]) == 1
    tofu.write(json.dumps(state(1, lineage="other")), "other.json").run("state", "push", "-force", "other.json")
    assert stored.read()["lineage"] == "other"


def test_an_encrypted_state_keeps_its_outputs_through_the_cloud_block(server, tmp_path):
    workspace = server.workspace()
    tofu, _, madang = engines(server, server.admin, tmp_path)
    tofu.environment["TF_ENCRYPTION"] = madang.environment["TF_ENCRYPTION"] = """
        key_provider "pbkdf2" "it" {
          passphrase = "at least sixteen characters"
          iterations = 200000
        }
        method "aes_gcm" "it" { keys = key_provider.pbkdf2.it }
        state { method = method.aes_gcm.it }
    """
    madang.write(block(server, "cloud", workspace), "backend.tf").init().apply()
    assert tofu.outputs()["workspace"] == workspace
    assert "cannot look inside" in server.admin.get(f"/workspaces/{workspace}/resources").text


def test_a_run_has_the_state_and_the_workspace_of_its_cloud_block(server):
    space = Workspace(server, {"main.tf": THINGS}, needs_approval=False)
    space.repository.commit({"backend.tf": block(server, "cloud", space.name)})
    space.run("applied")
    assert Stored(server.admin, space.name).read()["outputs"]["workspace"]["value"] == space.name
