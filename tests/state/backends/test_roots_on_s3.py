"""A repository of plain roots with its states on SeaweedFS, a real S3 server."""

import json

from tests.state.backends.service import load
from tests.support.engines import Engine
from tests.support.roots import Tree, calling, reading

SERVICE = "s3"
MODULE = """
variable "parent" {}
resource "random_pet" "this" { keepers = { parent = var.parent } }
output "id" { value = random_pet.this.id }
"""


def test_first_plan_apply_affected_run_and_destroy(service, peer_env, tmp_path):
    peer_env |= service.environment

    def root(name, parent=None, module="node"):
        given = f"data.terraform_remote_state.{parent}.outputs.id" if parent else '"none"'
        reader = reading(parent, json.dumps(service.settings(parent)), "s3") if parent else ""
        output = 'output "id" { value = module.m.id }\n'
        return service.block(name) + reader + calling(f"../../modules/{module}", f"parent = {given}") + output

    def in_each_root(*words):
        return [Engine("tofu", tree.folder / name, peer_env).run(*words).stdout for name in roots]

    roots = {"live/net": root("net"), "live/db": root("db", "net"), "live/app": root("app", "db", "app")}
    tree = Tree("madang", tmp_path / "tree", peer_env).commit(roots | {"modules/node": MODULE, "modules/app": MODULE})
    assert tree.found("--dag") == list(roots)
    assert tree.all("plan", "-detailed-exitcode", status=2).count("Plan: 1 to add") == 3
    tree.all("apply")
    in_each_root("plan", "-detailed-exitcode")

    tree.commit().commit({"modules/app/more.tf": 'resource "random_id" "more" { byte_length = 2 }'})
    said = tree.all("apply", flags=["--filter", "[HEAD~1...HEAD]"])
    assert "[live/app] Apply complete! Resources: 1 added" in said and "Units: 1 succeeded" in said
    in_each_root("plan", "-detailed-exitcode")

    tree.all("destroy")
    assert in_each_root("state", "list") == ["", "", ""]


def test_planned_outputs_are_not_taken_for_a_state_of_the_same_name_on_another_server(service, peer_env, tmp_path):
    def reader(server):
        settings = service.settings("same") | {"endpoints": {"s3": server.environment["AWS_ENDPOINT_URL"]}}
        output = 'output "got" { value = data.terraform_remote_state.it.outputs.at }'
        return reading("it", json.dumps(settings), "s3") + output

    (tmp_path / "server").mkdir()
    with load("s3").start(tmp_path / "server") as other:
        theirs = Tree("madang", tmp_path / "theirs", peer_env | other.environment)
        theirs.files({"net": service.block("same") + 'output "at" { value = "theirs" }'}).all("apply")
        tree = Tree("madang", tmp_path / "tree", peer_env | service.environment)
        tree.files({"net": service.block("same") + 'output "at" { value = "ours" }'})
        said = tree.files({"near": reader(service), "far": reader(other)}).all("plan")
    assert '[near] + got = "ours"' in said and '[far] + got = "theirs"' in said
