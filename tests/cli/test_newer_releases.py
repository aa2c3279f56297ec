"""The levels that madang reports, and what Terraform 1.16 and OpenTofu 1.12 add to commands, from their manuals."""

import json

import pytest

from tests.support.engines import Engine

pytestmark = pytest.mark.wide

CHILD = """
    variable "name" {}
    locals { greeting = "hello ${var.name}" }
    resource "terraform_data" "a" { input = local.greeting }
    resource "terraform_data" "b" { input = terraform_data.a.id }
"""
ROOT = """
    module "app" {
      source   = "./app"
      for_each = toset(["x", "y"])
      name     = each.key
    }
    resource "terraform_data" "a--b" { depends_on = [module.app] }
"""


@pytest.mark.parametrize("constraint", [">= 1.17", "~> 1.16.0", "~> 1.15.0", "~> 1.13.0", "~> 1.12.0", "< 1.12"])
def test_each_release_since_the_first_level_satisfies_required_version(madang, constraint):
    assert "valid" in madang.write(f'terraform {{ required_version = "{constraint}" }}').run("validate").stdout


def test_what_is_still_to_come_is_refused(madang):
    assert "does not have Terraform Policy" in madang.refused("query", "-policies=rules")
    assert "none fits" in madang.write('terraform { required_version = ">= 1.18" }').refused("validate")


@pytest.mark.parametrize("name", ["tofu", "terraform"])
def test_an_older_engine_takes_turns_on_one_state(madang, name):
    madang.write('variable "n" {}\nresource "terraform_data" "a" { count = var.n }')
    peer = Engine(name, madang.folder, madang.environment)
    for count, engine in enumerate([madang, peer, madang, peer], 1):
        assert "1 added, 0 changed, 0 destroyed" in engine.apply(f"-var=n={count}").stdout


def test_the_console_evaluates_inside_a_module_instance(madang):
    madang.write(ROOT).write(CHILD, "app/main.tf").init().apply()
    lines = "local.greeting\nterraform_data.a.output\n"
    assert madang.run("console", '-scope=module.app["y"]', "-lock=false", stdin=lines).stdout == '"hello y"\n' * 2
    assert 'such as module.app["x"]' in madang.refused("console", "-scope=module.app")
    assert "no instance of a module" in madang.refused("console", "-scope=terraform_data.a")


def test_the_graph_as_a_mermaid_flowchart(madang):
    madang.write(ROOT).write(CHILD, "app/main.tf").init()
    assert madang.run("graph", "-format=mermaid").stdout.splitlines() == [
        "flowchart LR",
        '  n0["terraform_data.a--b"]',
        "  subgraph module.app",
        '    module.app.terraform_data.a["terraform_data.a"]',
        '    module.app.terraform_data.b["terraform_data.b"]',
        "  end",
        "  n0 --> module.app.terraform_data.b",
        "  module.app.terraform_data.b --> module.app.terraform_data.a",
    ]
    madang.run("plan", "-out=p")
    assert "module.app[#34;x#34;].terraform_data.a" in madang.run("graph", "-format=mermaid", "-plan=p").stdout
    assert "dot or mermaid" in madang.refused("graph", "-format=svg")


def test_an_override_names_every_instance_with_a_star(madang):
    counted = CHILD.replace("{ input = local.greeting }", "{ count = 2 }").replace("a.id", "a[0].id")
    madang.write(ROOT).write(counted + 'output "ids" { value = terraform_data.a[*].id }', "app/main.tf").init()
    overrides = {"[*].terraform_data.a[*]": "any", '["y"].terraform_data.a[1]': "one"}
    blocks = [
        f'override_resource {{\ntarget = module.app{at}\nvalues = {{ id = "{id_}" }}\n}}'
        for at, id_ in overrides.items()
    ]
    check = 'condition = concat(module.app["x"].ids, module.app["y"].ids) == ["any", "any", "any", "one"]'
    madang.write("\n".join([*blocks, f'run "a" {{\nassert {{\n{check}\nerror_message = "no"\n}}\n}}']), "a.tftest.hcl")
    assert "1 passed" in madang.run("test").stdout


def test_a_reference_to_a_deprecated_attribute_warns_however_the_instance_is_picked(madang):
    madang.write("""\
        resource "random_string" "a" {
          count  = 1
          length = 4
        }
        locals {
          fixed    = random_string.a[0].number
          computed = random_string.a[local.zero].number
          splat    = random_string.a[*].number
          current  = [random_string.a[*].numeric, { number = 1 }.number]
          zero     = 0
        }
    """).init()

    def warned(*flags):
        found = [json.loads(line).get("diagnostic") for line in madang.run("plan", "-json", *flags).stdout.splitlines()]
        return sorted(item["range"]["start"]["line"] for item in found if item and '"number"' in item["detail"])

    assert (warned(), warned("-deprecation=module:none")) == ([6, 7, 8], [])
