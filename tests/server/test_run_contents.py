"""What a run is given, and what it is kept from: variables, secrets, policies, states and the repository's files."""

import base64
import json

from tests.server.runs import THINGS, Repository, Workspace
from tests.server.served import unique

SECRET, OTHER_SECRET = "plum-7f3a-secret", "pear-91bc-secret"
POLICIES = """
from madang import policy

@policy.soft_mandatory
def few(plan):
    if len(plan.changes) > 1:
        yield "Too many."

@policy.hard_mandatory
def tame(plan):
    for change in plan.changes:
        if change.after and change.after["value"] == "wild":
            yield change, "Too wild."
"""
NAMESAKES = "from madang import policy\nfew = tame = policy.advisory(lambda plan: None)\n"
UNIT = 'terraform { source = "../../module" }\n'
IN_MODULE = {f"module/{name}": text for name, text in THINGS.items()}


def test_variables_win_and_secrets_show_nowhere(each_server):
    extra = """
variable "sizes" { type = list(number) }
resource "terraform_data" "leak" {
  input = "${var.value} ${jsonencode(var.sizes)}"
  provisioner "local-exec" { command = "echo said $TF_VAR_value $CLOUD; env > $THINGS/NAME.env" }
}
"""
    hook = 'before_hook "h" {\ncommands = ["plan"]\nexecute = ["sh", "-c", "echo hook $CLOUD $TF_VAR_value"]\n}\n'
    flags = 'extra_arguments "e" {\ncommands = ["plan"]\narguments = ["-var", "value=flag"]\n}\n'
    files = {"extra.tf": extra, "z.auto.tfvars": 'name = "NAME"\nvalue = "file"\nsizes = []\n'}
    space = Workspace(each_server, THINGS | files | {"terragrunt.hcl": f"terraform {{\n{hook}{flags}}}\n"})
    space.set("value", SECRET, is_secret=True)
    space.set("sizes", "[1, 2 + 1]", is_hcl=True)
    space.set("misspelt", "x")
    space.set("CLOUD", OTHER_SECRET, "environment", is_secret=True)
    run = space.applied(space.run("awaiting approval"))["id"]
    assert [it["value"] for it in space.objects().values()] == [SECRET]
    assert f"{SECRET} [1,3]" in each_server.admin.get(f"/state/{space.name}").text
    log = space.log(run)
    assert "hook (sensitive value) (sensitive value)" in log and "said (sensitive value)" in log and "misspelt" in log

    space.set("value", "new-" + OTHER_SECRET[::-1], is_secret=True)
    places = [
        f"{start}{space.path}/runs/{it}{end}"
        for it in (run, space.run("planned", "plan")["id"])
        for start in ("", "/api/v1")
        for end in ("", "/plan", "/log")
    ]
    shown = "".join(each_server.admin.get(place).raise_for_status().text for place in places) + each_server.log()
    assert not [it for it in (SECRET, OTHER_SECRET, OTHER_SECRET[::-1]) if it in shown]
    environment = (each_server.team.things / f"{space.name}.env").read_text()
    own = [text for name, text in each_server.environment.items() if name.endswith(("_KEY", "_DATABASE"))]
    assert OTHER_SECRET in environment and own and not [it for it in [*own, "=madang_"] if it in environment]
    files = (path for path in each_server.data.rglob("*") if path.is_file() and "units" not in path.parts)
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_the_repository_has_no_say_in_the_servers_policies(server):
    name = unique("rules")
    flags = [f"-override-policy={it}" for it in ("few", f"{name}/few", "tame")]
    unit = (
        f'terraform {{\nextra_arguments "e" {{\ncommands = ["plan", "apply"]\narguments = {json.dumps(flags)}\n}}\n}}\n'
    )
    files = {"terragrunt.hcl": unit + 'inputs = { name = "NAME", things = 2 }\n', f"policies/{name}.py": NAMESAKES}
    space = Workspace(server, THINGS | files, needs_approval=False)

    def set_policies(source):
        server.admin.call("PUT", f"/policies/{name}", {"source": source, "workspaces": [space.name]})

    set_policies(POLICIES)
    run = space.run("awaiting approval")
    assert run["needs_override"] == [f"{name}/few"]
    assert "Too many." in server.admin.get(f"{space.path}/runs/{run['id']}").text
    space.approve(run, status=409)
    set_policies(POLICIES.replace("soft_", "hard_"))
    space.approve(run, override=run["needs_override"])
    space.settled(run["id"], "blocked by policy")
    assert not space.objects()

    set_policies(POLICIES)
    space.applied(space.run("awaiting approval"), override=[f"{name}/few"])
    assert ("admin", "run.policy overridden") in space.audited() and len(space.objects()) == 2
    space.set("value", "wild")
    blocked = space.run("blocked by policy")
    assert "Too wild." in server.admin.call("GET", f"{space.path}/runs/{blocked['id']}/plan")["markdown"]


def test_a_stack_is_applied_in_rounds_and_destroyed_in_reverse(large_server):
    after = 'dependency "net" { config_path = "../net" }\n'
    after += 'inputs = { name = "NAME-app", value = dependency.net.outputs.id }\n'
    files = {
        "live/net/terragrunt.hcl": UNIT + 'inputs = { name = "NAME-net" }\n',
        "live/app/terragrunt.hcl": UNIT + after,
    }
    # Its output is unknown in every plan.
    files["live/net/always.tf"] = 'resource "terraform_data" "now" { input = timestamp() }\n'
    space = Workspace(large_server, IN_MODULE | files | {"README": ""}, folder="live", is_stack=True)
    first, other = space.start(), space.start("destroy")
    planned = space.settled(first, "awaiting approval")
    assert planned["later_units"] == ["app"]
    space.repository.commit({"README": "newer"})
    following = space.settled(space.applied(planned)["followed_by"], "awaiting approval")
    assert (following["commit"], following["summary"]) == (planned["commit"], "1 to create")
    assert space.show(other)["status"] == "queued"
    space.applied(following)
    (app,) = space.stored("app")
    assert space.objects()[app]["value"] in space.stored("net")

    space.applied(space.settled(other, "awaiting approval"))
    deleted = [name for name, _ in large_server.team.calls("delete") if name.startswith(space.name)]
    assert deleted == [f"{space.name}-app", f"{space.name}-net"]


def test_roots_read_each_others_local_states_and_a_renamed_one_is_not_made_again_unasked(server):
    reads = """
data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "../net/own.tfstate" }
}
resource "terraform_data" "it" { input = data.terraform_remote_state.net.outputs.size }
output "size" { value = terraform_data.it.output }
"""
    net = 'terraform {\nbackend "local" { path = "own.tfstate" }\n}\nmodule "m" { source = "../../shared" }\n'
    files = {"live/net/main.tf": net + 'output "size" { value = 7 }\n', "live/app/main.tf": reads}
    files |= {"shared/main.tf": 'resource "terraform_data" "it" {}\n', "unrelated/main.tf": ""}
    space = Workspace(server, files, folder="live", is_stack=True, needs_approval=False)
    assert space.run("applied")["later_units"] == []
    assert server.admin.get(f"/state/{space.name}/app").json()["outputs"]["size"]["value"] == 7
    assert server.admin.call("GET", space.path)["watched_paths"] == ["live", "shared"]

    alone = server.workspace(repository=str(space.repository.folder), folder="live/app")
    failed = Workspace.named(server, alone).run("failed", "plan")
    assert failed["problem"] == "Local state of another workspace"
    space.repository.git("mv", "live/app", "live/web")
    space.repository.commit({})
    assert space.run("awaiting approval")["states_without_unit"] == ["app"]


def test_a_stack_is_found_stale_before_any_unit_is_applied(server):
    files = {f"live/{it}/terragrunt.hcl": UNIT + f'inputs = {{ name = "NAME-{it}" }}\n' for it in "ab"}
    space = Workspace(server, IN_MODULE | files, folder="live", is_stack=True)
    run = space.run("awaiting approval")
    state = {"version": 4, "serial": 1, "lineage": "other", "outputs": {}, "resources": []}
    server.admin.post(f"/state/{space.name}/b", json=state).raise_for_status()
    space.approve(run)
    assert space.settled(run["id"], "stale") and not space.objects()


def test_only_the_workspaces_own_states_get_the_token(server, web):
    def backend(address):
        return {"backend.tf": f'terraform {{\nbackend "http" {{ address = "{address}" }}\n}}\n'}

    files = THINGS | {"terraform.tfvars": 'name = "NAME"\n'}
    space = Workspace(server, files | backend(f"{web.url}/state/NAME"), needs_approval=False)
    space.run("planned", "plan")
    assert web.credentials and not any(web.credentials)
    space.repository.commit(backend(f"{server.url}/state/{server.workspace()}"))
    assert space.run("failed")["problem"] == "Backend not accessible"
    space.repository.commit(backend(f"{server.url}/state/{space.name}"))
    space.run("applied")
    assert space.stored() == space.objects().keys() != set()

    state = server.admin.get(f"/state/{space.name}").text
    copy = Workspace(server, files | {"terraform.tfstate": state}, needs_approval=False)
    assert copy.run("failed")["problem"] == "State file in the repository"


def test_a_changed_backend_is_noticed_and_a_shared_state_is_refused(server):
    def unit(state):
        backend = f'terraform {{\nbackend "http" {{ address = "{server.url}/state/{space.name}/{state}" }}\n}}\n'
        return backend + 'resource "terraform_data" "it" {}\n'

    space = Workspace(server, {"a/terragrunt.hcl": ""}, is_stack=True, needs_approval=False)
    space.repository.commit({"a/main.tf": unit("one")})
    space.run("applied")
    space.repository.commit({"a/main.tf": unit("two")})
    (changed,) = space.run("planned", "plan")["changed_backends"]
    assert (changed["before"], changed["now"]) == (f"/state/{space.name}/one", f"/state/{space.name}/two")
    space.repository.commit({"b/main.tf": unit("two"), "b/terragrunt.hcl": ""})
    assert space.run("failed", "plan")["problem"] == "Units share a state"


def test_a_renamed_unit_with_its_own_backend_is_noticed_even_after_a_failed_apply(server):
    def unit(name, more=""):
        login = f'username = "token"\npassword = "{server.admin.token}"'
        backend = f'backend "http" {{\naddress = "{server.url}/state/{bucket}/{name}"\n{login}\n}}'
        text = f'terraform {{\n{backend}\n}}\nresource "terraform_data" "it" {{\n{more}\n}}\n'
        return {f"{name}/main.tf": text, f"{name}/terragrunt.hcl": ""}

    bucket = server.workspace()
    files = unit("app", 'provisioner "local-exec" { command = "false" }')
    space = Workspace(server, files, is_stack=True, needs_approval=False)
    space.run("failed")
    space.repository.git("rm", "-qr", "app")
    space.repository.commit(unit("web"))
    run = space.run("awaiting approval")
    assert run["states_without_unit"] == ["app"]
    space.applied(run)
    assert space.run("no changes", "plan")["states_without_unit"] == []


def test_an_older_commit_waits_and_a_plan_of_another_folder_is_not_approved(server):
    space = Workspace(server, {"main.tf": "locals {}\n"}, needs_approval=False)
    older = space.repository.git("rev-parse", "HEAD")
    newer = space.repository.commit({"main.tf": 'resource "terraform_data" "it" {}\n'})
    space.run("applied")
    run = space.run("awaiting approval", commit=older, user=server.program(space.name, "plan"))
    assert run["goes_back_from"] == newer and "undoes" in server.admin.get(f"{space.path}/runs/{run['id']}").text
    space.admin.call("PATCH", space.path, {"folder": "other"})
    assert "folder" in json.dumps(space.approve(run, status=409)) and space.stored()


def test_the_repositorys_token_goes_to_its_host_and_into_no_file(server, web):
    name = server.workspace(repository=f"{web.url}/team/infra.git", repository_token=f"ada:{SECRET}")
    run = Workspace.named(server, name).run("failed")
    assert web.credentials == [f"Basic {base64.b64encode(f'ada:{SECRET}'.encode()).decode()}"]
    assert "not found" in run["problem"] and SECRET not in run["problem"]
    assert not [it for it in server.data.glob("mirrors/*/config") if "xtraHeader" in it.read_text()]


def test_the_apply_gets_submodules_and_what_the_plan_has_written(server):
    hook = 'terraform {\nbefore_hook "h" {\ncommands = ["plan"]\nexecute = ["./build"]\n}\n}\n'
    root = 'module "m" { source = "./vendor" }\nresource "terraform_data" "it" {\n'
    root += 'provisioner "local-exec" { command = "cat built" }\n}\n'
    space = Workspace(server, {"main.tf": root, "terragrunt.hcl": hook, "build": "#!/bin/sh\necho an archive >built\n"})
    space.admin.call("PATCH", space.path, {"needs_approval": False})
    (space.repository.folder / "build").chmod(0o755)
    module = Repository(
        space.repository.folder.with_name(unique("module")), {"main.tf": 'resource "terraform_data" "it" {}\n'}
    )
    space.repository.git("submodule", "-q", "add", f"../{module.folder.name}", "vendor")
    space.repository.commit({})
    run = space.run("applied")
    assert run["summary"] == "2 to create" and "an archive" in space.log(run["id"])
    space.repository.commit({".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = https://elsewhere.invalid/m\n'})
    assert "Submodule on another host" in space.run("failed")["problem"]


def test_a_plan_with_a_cloud_block_passes_a_held_lock(server):
    settings = f'hostname = "127.0.0.1:{server.port}"\norganization = "team"\nworkspaces {{ name = "NAME" }}\n'
    root = f'terraform {{\ncloud {{\n{settings}}}\n}}\nresource "terraform_data" "it" {{}}\n'
    space = Workspace(server, {"main.tf": root}, needs_approval=False)
    space.run("applied")
    server.admin.request("LOCK", f"/state/{space.name}", json={"ID": "mine"}).raise_for_status()
    assert not space.run("no changes", "plan")["states_without_unit"]
