"""Modules, variables, outputs and dependencies, beside OpenTofu."""

import pytest

pytestmark = pytest.mark.wide

LEAF = """
    variable "name" { type = string }
    variable "spec" {
      type     = object({ size = optional(number, 1), disks = optional(list(object({ gb = optional(number, 8) })), [{}]) })
      default  = {}
      nullable = false
      validation {
        condition     = var.spec.size > 0
        error_message = "Too small."
      }
    }
    resource "terraform_data" "disk" {
      count = length(var.spec.disks)
      input = "${var.name}-${var.spec.disks[count.index].gb}"
    }
    resource "terraform_data" "vm" { input = { disks = terraform_data.disk[*].output, at = path.module } }
    output "vm" { value = terraform_data.vm.output }
    output "name" { value = var.name }
    output "nothing" { value = null }
"""


def test_nested_modules_grow_shrink_and_go(twins):
    twins.write(LEAF, "rack/leaf/main.tf").write(
        """
        variable "hosts" { type = map(any) }
        module "host" {
          source   = "./leaf"
          for_each = var.hosts
          name     = each.key
          spec     = each.value
        }
        output "hosts" { value = module.host }
        """,
        "rack/main.tf",
    ).write("""
        variable "racks" { default = 2 }
        variable "hosts" { default = { a = null, "b.c" = { size = 2, disks = [{ gb = 1 }, { gb = null }] } } }
        resource "terraform_data" "site" {}
        module "rack" {
          source     = "./rack"
          count      = var.racks
          hosts      = var.hosts
          depends_on = [terraform_data.site]
        }
        resource "terraform_data" "by_output" { input = try(module.rack[0].hosts["a"].name, "none") }
        resource "terraform_data" "by_whole" { input = length(module.rack) }
        output "all" { value = module.rack[*].hosts }
    """).init()
    twins.apply()
    twins.write("racks = 1\nhosts = { z = null }", "terraform.tfvars").apply()
    twins.write("racks = 0", "terraform.tfvars").apply()
    twins.write('resource "terraform_data" "site" {}').apply()


def test_modules_may_feed_each_other(twins):
    twins.write(
        """
        variable "peer" {}
        resource "terraform_data" "own" { input = path.module }
        resource "terraform_data" "link" { input = var.peer }
        output "id" { value = terraform_data.own.output }
        """,
        "side/main.tf",
    )
    text = """
        module "left" {{
          source = "./side"
          count  = 1
          peer   = module.right[{0}].id
        }}
        module "right" {{
          source = "./side"
          count  = 1
          peer   = module.left[{0}].id
        }}
    """
    twins.write(text.format("0")).init().apply()
    twins.write(text.format("count.index")).refuse("validate", error="Dependency cycle")


def test_outputs_change_kind_and_leave(twins):
    twins.write("""
        output "kept" { value = { a = toset([2, 1]), b = tomap({ x = null }) } }
        output "becomes_null" { value = 1 }
        output "becomes_secret" { value = "s" }
        output "goes" { value = 0.1 }
        output "always_null" { value = null }
    """).apply()
    twins.write("""
        resource "terraform_data" "a" { input = "x" }
        output "kept" { value = { a = toset([1, 2]), b = tomap({ x = null }) } }
        output "becomes_null" { value = null }
        output "always_null" { value = terraform_data.a.output == "x" ? null : 1 }
        output "becomes_secret" {
          value     = "s"
          sensitive = true
        }
    """).apply()
    twins.same_text("output", "-no-color")
    twins.apply("-destroy")


def test_stored_dependencies_reach_through_providers_locals_and_reads(scripted_twins):
    twins = scripted_twins.write(
        """
        terraform {
          required_providers {
            scripted = { source = "hashicorp/scripted" }
          }
        }
        resource "scripted_thing" "app" { name = "app" }
        """,
        "app/main.tf",
    )
    twins.write("""
        resource "scripted_thing" "cluster" { name = "cluster" }
        resource "scripted_thing" "unused" { name = "unused" }
        data "scripted_thing" "login" {
          name  = "login"
          value = scripted_thing.cluster.id
        }
        locals { label = true ? data.scripted_thing.login.result : scripted_thing.unused.id }
        provider "scripted" {
          alias = "inside"
          label = local.label
        }
        module "app" {
          source    = "./app"
          providers = { scripted = scripted.inside }
        }
    """).init()
    twins.apply()
    twins.apply("-destroy")
    for engine in twins.both:
        deletes = [entry for entry in engine.provider.log() if entry["call"] == "delete"]
        assert deletes[0]["name"] == "app" and deletes[0]["label"]


def test_provider_for_each_and_enabled(scripted_twins):
    twins = scripted_twins.write(
        'resource "scripted_thing" "inner" { name = "inner-${var.at}" }\nvariable "at" {}', "site/main.tf"
    )
    twins.write("""
        variable "used" { default = ["east", "west"] }
        provider "scripted" {
          alias    = "by"
          for_each = toset(["east", "west"])
          label    = each.key
        }
        resource "scripted_thing" "a" {
          for_each = toset(var.used)
          provider = scripted.by[each.key]
          name     = each.key
        }
        module "site" {
          source    = "./site"
          for_each  = toset(var.used)
          at        = each.key
          providers = { scripted = scripted.by[each.key] }
        }
        resource "terraform_data" "maybe" {
          lifecycle { enabled = length(var.used) > 1 }
        }
        output "off" { value = terraform_data.maybe == null }
    """).init()
    twins.apply()
    twins.write('used = ["east"]', "terraform.tfvars").apply()
    deletes = {entry["name"]: entry["label"] for entry in twins.ours.provider.log() if entry["call"] == "delete"}
    assert deletes == {"west": "west", "inner-west": "west"}


REFUSED = {
    "undeclared variable": ("locals { a = var.nope }", '"nope" is not an input variable'),
    "undeclared in an untaken branch": ("locals { a = true ? 1 : local.nope }", '"nope" is not a local value'),
    "undeclared inside try": ("locals { a = try(terraform_data.nope.id, 1) }", "declares no terraform_data.nope"),
    "unknown attribute inside try": (
        'resource "terraform_data" "a" {}\nlocals { a = try(terraform_data.a.nope, 1) }',
        'has no attribute "nope"',
    ),
    "key without count": (
        'resource "terraform_data" "a" {}\nlocals { a = terraform_data.a[0] }',
        "takes no key in brackets",
    ),
    "count without key": (
        'resource "terraform_data" "a" { count = 1 }\nlocals { a = terraform_data.a.id }',
        "pick an instance first",
    ),
    "count.index without count": (
        'resource "terraform_data" "a" { input = count.index }',
        "count.index is available only",
    ),
    "each without for_each": ('resource "terraform_data" "a" { input = each.key }', "each.key is available only"),
    "self outside": ('resource "terraform_data" "a" { input = self.id }', "self is available only"),
    "cycle of locals": ("locals {\n a = local.b\n b = local.a\n}", "Dependency cycle"),
    "count and for_each": (
        'resource "terraform_data" "a" {\n count = 1\n for_each = {}\n}',
        "Conflicting repetition arguments",
    ),
    "for_each over a list": ('resource "terraform_data" "a" { for_each = ["a"] }', "set of strings, not a tuple"),
    "for_each over numbers": ('resource "terraform_data" "a" { for_each = toset([1]) }', "not a set of number"),
    "for_each with null": ('resource "terraform_data" "a" { for_each = toset(["a", null]) }', "must not hold null"),
    "null for_each": ('resource "terraform_data" "a" { for_each = null }', "It must not be null"),
    "null count": ('resource "terraform_data" "a" { count = null }', "It must not be null"),
    "unknown count": (
        'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { count = length(terraform_data.a.id) }',
        "known only after apply",
    ),
    "unknown keys": (
        'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { for_each = toset([terraform_data.a.id]) }',
        "known only after apply",
    ),
    "mistake under count 0": (
        'resource "terraform_data" "a" {\n count = 0\n input = upper([])\n}',
        "in upper(): string required",
    ),
    "computed argument": ('resource "terraform_data" "a" { id = "x" }', '"id" is computed'),
    "unknown argument": ('resource "terraform_data" "a" { inputs = 1 }', 'no argument named "inputs"'),
    "unknown type": ('resource "terraform_dat" "a" {}', "Unknown resource type"),
    "duplicate resource": (
        'resource "terraform_data" "a" {}\nresource "terraform_data" "a" {}',
        '"a" is already declared',
    ),
    "duplicate local": ("locals { a = 1 }\nlocals { a = 2 }", "local.a is already declared"),
    "bad name": ('resource "terraform_data" "1a" {}', "Invalid resource name"),
    "reserved variable": ('variable "count" {}', "Reserved variable name"),
    "default of the wrong type": ('variable "a" {\n type = number\n default = "x"\n}', "Invalid default argument"),
    "reference in a default": ('variable "a" { default = local.b }\nlocals { b = 1 }', "Variables not allowed"),
    "missing variable": ('variable "a" {}', "No value for a required variable"),
    "output without value": ('output "a" {}', '"value" must be set'),
    "depends_on an attribute": (
        'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { depends_on = [terraform_data.a.id] }',
        "Invalid depends_on argument",
    ),
    "undeclared alias": (
        'resource "terraform_data" "a" { provider = terraform.other }',
        "Provider configuration not found",
    ),
    "future version": ('terraform { required_version = ">= 9" }', "Unsupported language version"),
    "two backends": ('terraform {\n backend "local" {}\n backend "local" {}\n}', "Duplicate backend block"),
    "backend before init": ('terraform {\n backend "local" {}\n}', "Backend initialization required"),
    "provider before init": ('resource "null_resource" "a" {}', "Provider not installed"),
    "module before init": ('module "m" { source = "./m" }', "Module not installed"),
    "destroy provisioner with a reference": (
        'locals { a = 1 }\nresource "terraform_data" "a" {\n provisioner "local-exec" {\n when = destroy\n command = local.a\n}\n}',
        "A destroy provisioner and its connection",
    ),
    "constant condition": (
        'output "a" {\n value = 1\n precondition {\n condition = true\n error_message = "x"\n}\n}',
        "refers to nothing",
    ),
    "top-level argument": ("a = 1", 'no argument named "a"'),
    "nested secret in an output": (
        'output "a" { value = { b = [sensitive(1)] } }',
        "Output refers to sensitive values",
    ),
}
ACCEPTED = {
    "sensitive count": 'resource "terraform_data" "a" { count = sensitive(1) }',
    "count as text": 'resource "terraform_data" "a" { count = "2" }',
    "sensitive values in for_each": 'resource "terraform_data" "a" {\n for_each = { k = sensitive(1) }\n triggers_replace = each.value\n}',
    "empty set": 'resource "terraform_data" "a" { for_each = toset([]) }',
    "refined count": 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { count = terraform_data.a.id == null ? 0 : 1 }',
    "odd keys": 'resource "terraform_data" "a" { for_each = toset(["", "a\\"b", "$${x}", "한", "a\\nb"]) }',
    "quoted references": 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" { depends_on = ["terraform_data.a"] }',
    "depends_on a variable": 'variable "a" { default = 1 }\nresource "terraform_data" "b" { depends_on = [var.a] }',
    "the long form": 'resource "terraform_data" "a" { input = 1 }\noutput "o" { value = resource.terraform_data.a.input }',
    "own name in a provisioner": 'resource "terraform_data" "a" {\n provisioner "local-exec" { command = "test -n ${terraform_data.a.id}" }\n}',
    "unused broken provider block": 'provider "terraform" { nonsense = 1 }',
    "escaped argument": 'resource "terraform_data" "a" {\n _ { input = 1 }\n}',
    "nothing but a comment": "# empty",
}


@pytest.mark.parametrize(("text", "error"), REFUSED.values(), ids=REFUSED)
def test_both_refuse(twins, text, error):
    twins.write("", "m/main.tf").write(text).refuse("apply", "-auto-approve", "-input=false", error=error)
    assert not twins.ours.objects()


@pytest.mark.parametrize("text", ACCEPTED.values(), ids=ACCEPTED)
def test_both_accept(twins, text):
    twins.write(text).apply()
