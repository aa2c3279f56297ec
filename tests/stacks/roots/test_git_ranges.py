"""The units that a git range affects."""

import json

import pytest

from tests.support.roots import LOCAL, calling, reading

DEEP = """
    variable "name" { default = "none" }
    locals {
      own   = file("${path.module}/own.txt")
      named = file("${path.module}/../../shared/${var.name}.txt")
    }
"""
MODULES = {
    "modules/outer": calling("../deep", "name = var.name") + 'variable "name" {}',
    "modules/deep": DEEP,
    "modules/deep/examples/x": calling("../.."),
    "modules/unused": "",
}
EDITS = [
    ("modules/deep/new.tf", ["a"]),
    ("modules/deep/own.txt", ["a"]),
    ("shared/one.txt", ["a"]),
    ("shared/two.txt", []),
    ("modules/deep/README.md", []),
    ("modules/deep/examples/x/new.tf", []),
    ("modules/unused/new.tf", []),
    ("env/b.tfvars", ["b"]),
    ("env/c.tfvars", []),
]


def test_roots_through_modules_variables_and_functions(tree):
    tree.commit(MODULES | {"a": LOCAL + calling("../modules/outer", 'name = "one"'), "b": LOCAL})
    tree.commit({"madang.roots.hcl": 'root "b" { var_files = ["../env/b.tfvars"] }'})
    more = [("a/x.auto.tfvars", ["a"]), ("a/other.tfvars", []), ("a/README.md", []), ("b/.terraform.lock.hcl", ["b"])]
    for name, expected in [*EDITS, *more]:
        assert tree.affected_by({name: "# edited"}) == expected, name
        assert tree.affected_by({name: None}) == expected, name


def test_terragrunt_units_through_modules_variables_and_functions(tree):
    extra = """
        terraform {
          extra_arguments "v" {
            commands           = ["plan"]
            optional_var_files = ["${get_terragrunt_dir()}/../env/b.tfvars"]
          }
        }
    """
    unit = 'terraform { source = "..//modules/outer" }\ninputs = { name = "one" }'
    tree.commit(MODULES | {"a/terragrunt.hcl": unit, "b/terragrunt.hcl": extra, "b": ""})
    for name, expected in EDITS:
        assert tree.affected_by({name: "# edited"}) == expected, name
        assert tree.affected_by({name: None}) == expected, name


@pytest.mark.parametrize(
    ("text", "read", "unread"),
    [
        ('locals { x = fileset("../data", "**/*.{yaml,yml}") }', "data/deep/x.yml", "data/x.json"),
        ('locals { x = [for n in ["x"] : filesha256("../data/${n}.bin")] }', "data/x.bin", "data/y.bin"),
        ('locals { x = file("../data/${data.a.b.c}.txt") }', "data/any.txt", "data/any.json"),
        ('locals { x = templatefile("t.tftpl", { n = "x" }) }', "data/x.txt", "data/y.txt"),
        ('resource "a" "b" {\n count = fileexists("../flag.txt") ? 1 : 0\n}', "flag.txt", "other.txt"),
        ('resource "a" "b" {\n for_each = toset(["x"])\n y = file("../${each.key}.txt")\n}', "x.txt", "y.txt"),
        (
            'resource "a" "b" {\n dynamic "d" {\n for_each = ["x"]\n content { y = file("../${d.value}.txt") }\n}\n}',
            "x.txt",
            "y.txt",
        ),
        ('data "archive_file" "z" { source_dir = "${path.module}/../src" }', "src/deep/x.py", "docs/x.md"),
        (calling("acme/lambda/aws", 'source_path = "../src"'), "src/x.py", "a/acme/lambda/aws/x.md"),
        ('resource "a" "b" { spec = "${path.module}/../api.yaml" }', "api.yaml", "a/api.yaml"),
        (reading("it", 'jsondecode(file("../state.json"))'), "state.json", "it/terraform.tfstate.md"),
        ('data "external" "z" { program = ["python3", "run.py"] }', "a/run.py", "a/other.py"),
        (
            'resource "a" "b" {\n provisioner "local-exec" { command = "sh ../go.sh ${self.id} ." }\n}',
            "go.sh",
            "a/x.md",
        ),
    ],
)
def test_files_that_are_read(tree, text, read, unread):
    tree.commit({"a": LOCAL + text, "b": LOCAL, "a/t.tftpl": '${file("../data/${n}.txt")}'})
    assert tree.affected_by({unread: "new"}) == []
    assert tree.affected_by({read: "new"}) == ["a"]
    assert tree.found("--filter", f"reading={read}") == ["a"]


def test_a_linked_file_and_a_flag_of_the_run(tree):
    tree.files({"a": LOCAL, "b": LOCAL + 'variable "x" {}', "common/shared.tf": "", "b/prod.tfvars": "x = 1"})
    (tree.folder / "a/shared.tf").symlink_to("../common/shared.tf")
    assert tree.commit().affected_by({"common/shared.tf": "# edited"}) == ["a"]
    assert json.loads(tree.run("find", "--json", "--reading").stdout)[0]["reading"] == [
        "a/main.tf",
        "a/shared.tf",
        "common/shared.tf",
    ]
    tree.commit({"b/prod.tfvars": "x = 2"})
    assert "Units: 1 succeeded" in tree.all("plan", "-var-file=prod.tfvars", flags=["--filter", "[HEAD~1...HEAD]"])


def test_a_removed_root_is_reported_and_a_removed_module_is_not(tree):
    tree.commit({"a": LOCAL, "b": LOCAL, "modules/c": LOCAL, "d": ""}).commit({"b": None, "modules/c": None, "d": None})
    assert "The git range removes b. " in tree.all("apply", flags=["--filter", "[HEAD~1...HEAD]"])


def test_a_link_to_a_folder_that_is_pointed_elsewhere(tree):
    tree.files({"a": LOCAL + calling("../current/net"), "b": LOCAL, "v1/net": "", "v2/net": ""})
    (link := tree.folder / "current").symlink_to("v1")
    tree.commit()
    link.unlink()
    link.symlink_to("v2")
    assert tree.affected_by({}) == ["a"]
    (tree.folder / "unused").symlink_to("v2")
    assert tree.affected_by({}) == []


def test_a_submodule_that_is_moved_on(tree):
    inner = type(tree)("madang", tree.folder / "shared", tree.environment).commit({"net": ""})
    tree.commit({"a": LOCAL + calling("../shared/net"), "b": LOCAL})
    inner.commit({"net": "# edited"})
    assert tree.affected_by({}) == ["a"]


def test_a_range_picks_no_root_outside_the_working_folder(tree):
    tree.commit({f"{name}/net": LOCAL + calling("../../lib") for name in ("prod", "staging")} | {"lib": ""})
    assert tree.affected_by({"lib": "# edited"}, "--working-dir", "staging") == ["staging/net"]


def test_a_variables_file_that_picks_no_root_is_pointed_out(tree):
    tree.commit({"a": LOCAL, "a/prod.tfvars": ""}).commit({"a/staging.tfvars": "", "a/terraform.tfvars": ""})
    flags = ["--filter", "[HEAD~1...HEAD]"]
    said = tree.all("plan", flags=flags)
    assert "a/staging.tfvars differs, but picks no root" in said and "terraform.tfvars" not in said
    assert "picks no root" not in tree.all("plan", "-var-file=prod.tfvars", flags=flags)
