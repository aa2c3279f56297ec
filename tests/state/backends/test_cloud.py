"""The cloud block and the remote backend, on a fake of HCP Terraform. tests/server has them on a real server."""

import json

import pytest

from tests.server.states import output, state
from tests.state.backends.fake_hcp import TOKEN, FakeHcp
from tests.support.web_server import write_certificate

THING = 'resource "terraform_data" "it" {}\noutput "workspace" { value = terraform.workspace }'
STATE = json.dumps(state(3, outputs={"a": output("kept")})).encode()


@pytest.fixture
def hcp(madang, tmp_path):
    fake = FakeHcp(certificate := write_certificate(tmp_path / "hcp.pem"))
    with fake.api, fake.archive:
        madang.environment |= {"SSL_CERT_FILE": str(certificate), f"TF_TOKEN_{fake.api.host}": TOKEN}
        madang.environment |= {"TF_CLOUD_HOSTNAME": fake.api.host, "TF_CLOUD_ORGANIZATION": "acme"}
        yield fake
        assert not any(authorization for *_, authorization in fake.archive.requests)


def cloud(workspaces):
    return f"terraform {{\n cloud {{\n workspaces {{ {workspaces} }}\n }}\n}}"


def remote(hcp, workspaces):
    settings = f'hostname = "{hcp.api.host}"\n organization = "acme"\n workspaces {{ {workspaces} }}'
    return f'terraform {{\n backend "remote" {{\n {settings}\n }}\n}}'


def test_a_saved_plan_is_applied_through_upload_links(madang, hcp):
    madang.write(THING).write("terraform {\n cloud {}\n}", "backend.tf").environment["TF_WORKSPACE"] = "web"
    madang.init().run("plan", "-out=p")
    madang.run("apply", "p")
    web = hcp.workspaces["web"]
    assert json.loads(web.state)["outputs"]["workspace"]["value"] == "web" and not web.is_locked
    assert "PUT" in [method for method, *_ in hcp.archive.requests]
    hcp.is_archive_full = True
    madang.write(STATE, "older.json").run("state", "push", "-force", "-lock=false", "older.json")
    assert json.loads(web.state)["lineage"] == "first" and not web.is_locked
    web.is_locked = True
    assert "ID: acme/web" in madang.refused("plan")


def test_remote_execution_is_refused_and_its_state_moves_out(madang, hcp):
    web = hcp.add("web", state=STATE)
    madang.write(THING).write(cloud('name = "web"'), "backend.tf").init()
    assert all("Remote execution is not supported" in madang.refused(command) for command in ("plan", "apply"))
    madang.write(None, "backend.tf").init("-migrate-state", "-force-copy")
    assert (madang.state()["serial"], madang.state()["outputs"]["a"]["value"]) == (3, "kept")
    assert web.state == STATE and not web.is_locked and not (madang.folder / ".terraform/environment").exists()


def test_workspaces_move_out_from_every_page_and_in_under_a_name(madang, hcp):
    for name in ("app-a", "my-app-b", "app-c", "app-d", "app-app-a"):
        hcp.add(name, state=STATE)
    hcp.workspaces["app-app-a"].state = STATE.replace(b"kept", b"its own")
    moved = ["a", "app-app-a", "c", "d"]
    madang.write(remote(hcp, 'prefix = "app-"'))
    assert "No workspace is selected" in madang.refused("init", "-input=false")
    madang.write("locals {}").init("-migrate-state", "-force-copy")
    assert sorted(path.parent.name for path in madang.folder.glob("*.d/*/terraform.tfstate")) == moved
    assert "its own" in madang.read("terraform.tfstate.d/app-app-a/terraform.tfstate")
    del hcp.workspaces["app-app-a"]
    madang.write(STATE, "terraform.tfstate").write(cloud('tags = ["new"]'))
    assert "Workspace needs a name" in madang.refused("init", "-input=false", "-force-copy")
    madang.run("init", "-input=false", "-force-copy", env={"TF_WORKSPACE": "main"})
    assert [name for name, it in hcp.workspaces.items() if it.tags == ["new"] and it.state] == ["main", *moved]


def test_a_state_that_cannot_be_seen_is_not_taken_for_an_empty_one(madang, hcp):
    web = hcp.add("web", mode="local", state=STATE)
    madang.write(THING).write(cloud('name = "web"'), "backend.tf").init()
    said = madang.refused("plan", env={f"TF_TOKEN_{hcp.api.host}": "wrong-token"})
    assert "did not accept the token" in said and "wrong-token" not in said
    web.is_unprocessed = True
    assert "no content" in madang.refused("plan")
    web.hides_state = True
    assert "but not its state" in madang.refused("plan") and not web.is_locked
    madang.write(None, ".terraform/environment")
    assert 'names the workspace "web"' in madang.refused("plan")
    del hcp.workspaces["web"]
    assert "Workspace not found" in madang.refused("output")


def test_a_renamed_workspace_gets_the_apply_and_is_not_made_again(madang, hcp):
    web = hcp.add("web", mode="local", state=STATE)
    web.next_name = "site"
    madang.write(THING).write(cloud('name = "web"'), "backend.tf").init().apply()
    assert len(json.loads(web.state)["resources"]) == 1 and not web.is_locked
    assert "Workspace not found" in madang.refused("init") and list(hcp.workspaces) == ["site"]
    madang.init("-reconfigure")
    assert list(hcp.workspaces) == ["site", "web"]


def test_tags_take_over_no_state_but_the_configurations_own(madang, hcp):
    own, other = hcp.add("web", state=STATE), hcp.add("prod", state=STATE)
    madang.write(cloud('name = "web"')).init().write(cloud('tags = ["new"]')).init("-force-copy")
    assert "Workspace is in use" in madang.refused("workspace", "new", "prod")
    assert (own.tags, other.tags) == (["new"], [])


def test_the_token_of_login_is_used(madang, hcp):
    del madang.environment[f"TF_TOKEN_{hcp.api.host}"], madang.environment["TF_CLI_CONFIG_FILE"]
    assert f"madang login {hcp.api.host}" in madang.write(cloud('name = "web"')).refused("init")
    madang.run("login", hcp.api.host, stdin=f"yes\n{TOKEN}\n")
    assert madang.init().run("workspace", "show").stdout.split() == ["web"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("terraform {\n cloud {}\n}", '"name" or "tags", or else TF_WORKSPACE'),
        (cloud("tags = 1"), "a list or a map of strings"),
        ('terraform {\n cloud { hostname = "https://example.test" }\n}', "has no https://"),
        ('terraform {\n cloud {}\n backend "local" {}\n}', "Duplicate backend block"),
    ],
    ids=["no workspace", "tags", "hostname", "with a backend"],
)
def test_a_mistake_in_the_block(madang, hcp, text, advice):
    assert advice in madang.write(text).refused("init") and not hcp.api.requests


def test_a_root_runs_after_the_one_whose_workspace_it_reads(madang, hcp):
    config = {"hostname": hcp.api.host, "organization": "acme", "workspaces": {"name": "network"}}
    reads = f'data "terraform_remote_state" "it" {{\n backend = "remote"\n config = {json.dumps(config)}\n}}\n'
    reads += 'output "read" { value = data.terraform_remote_state.it.outputs.workspace }'
    madang.write(remote(hcp, 'name = "app"') + f"\n{reads}", "app/main.tf")
    madang.write(cloud('name = "network"') + f"\n{THING}", "network/main.tf")
    madang.run("run", "--all", "--", "apply", "-auto-approve")
    assert json.loads(hcp.workspaces["app"].state)["outputs"]["read"]["value"] == "network"
