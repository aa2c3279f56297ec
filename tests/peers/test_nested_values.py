"""Nested blocks, sets, unknown and sensitive values: the whole plan and state, step by step, beside OpenTofu."""

import pytest

pytestmark = pytest.mark.wide

MODES = """
    variable "key" { default = "k" }
    variable "more" { default = ["x", "y"] }
    resource "scripted_thing" "a" {
      name = "a"
      single_block { key = var.key }
      group_block { key = var.key }
      list_block { key = "first" }
      dynamic "list_block" {
        for_each = var.more
        content { key = "${list_block.key}-${list_block.value}" }
      }
      dynamic "set_block" {
        for_each = toset(var.more)
        iterator = item
        content {
          key    = item.key
          secret = var.key
        }
      }
      dynamic "map_block" {
        for_each = { left = var.key, right = "r" }
        labels   = [map_block.key]
        content { key = map_block.value }
      }
      single_attr = { key = var.key }
      list_attr   = [for name in var.more : { key = name }]
      set_attr    = [for name in var.more : { key = name, made = name == "x" ? "given" : null }]
      map_attr    = { for name in var.more : name => { secret = name } }
    }
    output "a" {
      value     = scripted_thing.a
      sensitive = true
    }
"""


def test_every_nesting_mode_through_its_life(scripted_twins):
    twins = scripted_twins.write(MODES).init()
    twins.apply()
    twins.write('more = ["y", "z", "x"]\nkey = "other"', "terraform.tfvars").apply()
    twins.write("more = []", "terraform.tfvars").apply()
    twins.apply("-destroy")


def test_unknown_values_in_blocks_sets_and_reads(scripted_twins):
    twins = scripted_twins.write("""
        variable "round" { default = 1 }
        resource "terraform_data" "seed" { input = { names = ["p", "q${var.round}"], one = "p" } }
        locals { seed = terraform_data.seed.output }
        resource "scripted_thing" "dynamic" {
          name = "dynamic"
          dynamic "list_block" {
            for_each = local.seed.names
            content { key = list_block.value }
          }
          dynamic "set_block" {
            for_each = toset(local.seed.names)
            content { key = set_block.value }
          }
        }
        resource "scripted_thing" "merging" {
          name = "merging"
          set_block { key = local.seed.one }
          set_block { key = "p" }
          tags      = { known = "x", later = "v-${local.seed.one}" }
          anything  = [local.seed.one, { n = length(local.seed.names) }]
          list_attr = [{ key = local.seed.one }]
          map_attr  = { for name in local.seed.names : name => { key = name } }
        }
        data "scripted_thing" "later" {
          name  = "later"
          value = local.seed.one
        }
        output "read" { value = data.scripted_thing.later.result }
        output "partly" { value = { a = 1, b = scripted_thing.merging.tags } }
    """).init()
    twins.apply()
    twins.apply("-var", "round=2")


def test_sensitivity_comes_and_goes_without_a_provider_call(scripted_twins):
    # The words are too short to be known by their text. Longer ones madang would hide in `result` too.
    text = """
        variable "word" {{
          default   = "fig"
          sensitive = {}
        }}
        resource "scripted_thing" "a" {{
          name     = "a"
          value    = var.word
          replace  = var.word
          tags     = {{ open = "x", closed = var.word }}
          anything = {{ deep = [1, var.word] }}
          list_block {{ key = var.word }}
          set_block {{ key = var.word }}
          dynamic "map_block" {{
            for_each = [var.word]
            labels   = ["only"]
            content {{ key = map_block.value }}
          }}
        }}
        resource "terraform_data" "copy" {{ triggers_replace = [scripted_thing.a.tags, scripted_thing.a.token] }}
    """
    twins = scripted_twins.write(text.format("false")).init()
    twins.apply()
    twins.write(text.format("true")).apply()
    assert twins.ours.provider.calls() == ["create a"]
    twins.apply("-var", "word=nut")
    twins.write(text.format("false")).apply("-var", "word=nut")


def test_a_sensitive_collection_marks_what_a_dynamic_block_makes(twins):
    twins.write("""
        variable "parts" {
          default   = ["a", "b"]
          sensitive = true
        }
        data "cloudinit_config" "seed" {
          gzip          = false
          base64_encode = false
          dynamic "part" {
            for_each = var.parts
            content { content = "fixed" }
          }
        }
        resource "terraform_data" "copy" { triggers_replace = data.cloudinit_config.seed.part }
    """).init().apply()


@pytest.mark.parametrize(
    "ignored",
    [
        "all",
        "[value, tags]",
        '[tags["a"], tags["new"], tags["gone"]]',
        "[list_block[0].key, set_block]",
        "[single_attr.key, map_attr]",
    ],
)
@pytest.mark.parametrize("script", ["[]", '["legacy"]'])
def test_ignore_changes(scripted_twins, ignored, script):
    twins = scripted_twins.write(f"""
        variable "v" {{ default = "old" }}
        resource "scripted_thing" "a" {{
          name   = "a"
          script = {script}
          value  = var.v
          tags   = var.v == "old" ? {{ a = "1", b = "1", gone = "1" }} : {{ a = "2", b = "2", new = "2" }}
          list_block {{ key = var.v }}
          list_block {{ key = var.v }}
          set_block {{ key = var.v }}
          single_attr = {{ key = var.v }}
          map_attr    = {{ (var.v) = {{ key = "k" }} }}
          lifecycle {{ ignore_changes = {ignored} }}
        }}
    """).init()
    twins.run("apply", "-auto-approve")
    twins.apply("-var", "v=new")


def test_write_only_and_ephemeral_values_are_never_stored(scripted_twins):
    twins = scripted_twins.write("""
        ephemeral "scripted_thing" "key" { name = "key" }
        provider "scripted" {
          alias = "keyed"
          label = ephemeral.scripted_thing.key.result
        }
        resource "scripted_thing" "a" {
          provider = scripted.keyed
          name     = "a"
          password = ephemeral.scripted_thing.key.result
        }
    """).init()
    twins.apply()
    twins.plan()
    assert twins.ours.objects()["scripted_thing.a"]["attributes"]["password"] is None
    twins.apply("-destroy")


def test_json_syntax_and_override_files(scripted_twins):
    twins = scripted_twins.write(
        """{
          "//": "a comment",
          "variable": {"names": {"type": "list(string)", "default": ["${not_a_template}"]}},
          "locals": {"joined": "${join(\\"-\\", var.names)}", "plain": {"a": [1, true, null]}},
          "resource": {"scripted_thing": {"a": {
            "count": 2, "name": "a${count.index}", "value": "${local.joined}", "anything": "${local.plain}",
            "list_block": [{"key": "one"}, {"key": "two"}],
            "map_block": {"left": {"key": "l"}},
            "dynamic": {"set_block": {"for_each": "${var.names}", "content": {"key": "${set_block.value}"}}},
            "depends_on": ["terraform_data.first"],
            "lifecycle": {"ignore_changes": ["tags"]}
          }}, "terraform_data": {"first": {}}},
          "output": {"value": {"value": "${scripted_thing.a[*].value}"}}
        }""",
        "main.tf.json",
    ).init()
    twins.apply()
    twins.write(
        """
        variable "names" { default = ["b", 2] }
        locals { plain = "replaced" }
        resource "scripted_thing" "a" {
          count = 1
          tags  = { ignored = "still" }
          list_block { key = "only" }
          lifecycle { create_before_destroy = true }
        }
        output "value" { sensitive = true }
        """,
        "a_override.tf",
    ).apply()


def test_ignoring_a_key_of_an_unknown_object_or_a_tuple_replaces_nothing(twins):
    twins.write("""
        variable "v" { default = 1 }
        resource "terraform_data" "seed" { input = { k = var.v } }
        resource "terraform_data" "object" {
          triggers_replace = terraform_data.seed.output
          lifecycle { ignore_changes = [triggers_replace["k"]] }
        }
        resource "terraform_data" "tuple" {
          triggers_replace = [var.v]
          lifecycle { ignore_changes = [triggers_replace["0"]] }
        }
    """).run("apply", "-auto-approve")
    twins.apply("-var", "v=2")
