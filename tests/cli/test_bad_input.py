"""Mistakes get one error that says where and what; near misses get a suggestion; secrets stay out."""

import pytest

MISTAKES = {
    "variable": ('variable "region" { default = 1 }\nlocals { a = var.regoin }', 'Did you mean "region"'),
    "resource": ('resource "terraform_data" "web" {}\nlocals { a = terraform_data.wbe }', 'mean "terraform_data.web"'),
    "prefix": ("locals { name = 1 }\nlocals { a = locals.name }", 'Did you mean "local.name"'),
    "argument": ('\nresource "terraform_data" "a" { inptu = 1 }', 'Did you mean "input"'),
    "type": ('\nresource "terraform_dat" "a" {}', 'Did you mean "terraform_data"'),
    "block": ('\nresorce "terraform_data" "a" {}', 'Did you mean "resource"'),
    "function": ('\nlocals { a = uper("x") }', 'Did you mean "upper"'),
    "bare word": ("\nlocals { a = ubuntu }", "double quotes"),
    "count": ('\nresource "terraform_data" "a" { count = 1000001 }', "1,000,000"),
    "infinity": ('\nresource "terraform_data" "a" { input = [1 / 0] }', "infinite"),
    "cycle": ("\nlocals { a = local.a }", "cycle"),
    "backend": ('terraform {\nbackend "s4" {}\n}', "no backend"),
    "cloud": ('terraform {\nbackend "cloud" {}\n}', "Write a cloud block"),
}


@pytest.mark.parametrize(("text", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_one_error_with_place_excerpt_and_advice(madang, text, advice):
    errors = madang.write(text).refused("apply", "-auto-approve")
    assert errors.count("Error:") == 1 and "main.tf line 2" in errors
    assert text.split("\n")[1] in errors and advice in errors
    assert not madang.objects()


def test_instances_are_counted_across_modules(madang):
    madang.write('resource "terraform_data" "a" { count = 600000 }', "m/main.tf")
    madang.write('module "m" {\n source = "./m"\n count = 50\n}').init()
    assert "1,000,000" in madang.refused("plan")


def test_a_value_too_deep_to_read_back_is_never_stored(madang):
    chain = "".join(f"a{level} = [local.a{level - 1}]\n" for level in range(1, 600))
    madang.write(f'locals {{\na0 = 1\n{chain}}}\nresource "terraform_data" "a" {{ input = local.a599 }}')
    assert "500 levels" in madang.refused("apply", "-auto-approve") and madang.state() is None


def test_a_module_that_calls_itself(madang):
    assert "calls itself" in madang.write('module "m" { source = "./" }').refused("init")


def test_a_dropped_attribute_is_pointed_out(madang):
    madang.write(
        'variable "vm" { type = object({ memory = optional(number, 1) }) }\noutput "m" { value = var.vm.memory }'
    )
    shown = " ".join(madang.write("vm = { memroy = 8 }", "terraform.tfvars").apply().stdout.split())
    assert "memroy" in shown and 'Did you mean "memory"' in shown and "terraform.tfvars line 1" in shown
    assert madang.outputs() == {"m": 1}


@pytest.mark.parametrize(
    "written",
    [
        'key = "fig-77" oops',
        'key = ["fig-77"]',
        "key = “fig-77”",
        "key = fig-77",
        'key = {\n  a = "fig-77" "b"\n}',
        'key = "fig-77"\nkey = "fig-77"',
    ],
)
def test_a_mistake_beside_a_secret_does_not_show_it(madang, written):
    madang.write('variable "open" { default = 1 }\nvariable "key" {\n type = string\n sensitive = true\n}')
    errors = madang.write(f"open = 1\n{written}", "terraform.tfvars").refused("plan")
    assert "terraform.tfvars line" in errors and "fig-77" not in errors


def test_a_mistake_in_another_variable_is_shown(madang):
    madang.write('variable "open" {}\nvariable "key" { sensitive = true }')
    errors = madang.write('key = "fig-77"\nopen = 1 2\n', "terraform.tfvars").refused("plan")
    assert "open = 1 2" in errors and "fig-77" not in errors


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("paln", 'Did you mean "plan"'),
        ("plan -ot=x", 'Did you mean "-out"'),
        ("plan -parallelism=0", "whole number"),
        ("plan -lock-timeout=5", "units"),
        ("plan -var", "value must follow"),
        ("plan -var a", "NAME=VALUE"),
        ("plan -var-file=none", "none"),
        ("plan -target=a", "not a valid address"),
        ("plan -out=no/folder/p", "could not be written"),
        ("plan extra", "arguments"),
        ("apply main.tf", "not a saved plan"),
        ("apply -input=false", "-auto-approve"),
        ("-chdir=nowhere plan", "nowhere"),
    ],
)
def test_command_line_mistakes(madang, words, advice):
    assert advice in madang.write('resource "terraform_data" "a" {}').refused(*words.split())
    assert not madang.objects()


def test_a_plan_of_a_peer_is_refused_by_name(twins):
    twins.theirs.write('resource "terraform_data" "a" {}').run("plan", "-out=p.plan")
    assert "OpenTofu or Terraform" in twins.ours.refused("apply", str(twins.theirs.folder / "p.plan"))


def test_silent_mistakes_get_a_warning(madang):
    madang.write("""
        resource "terraform_data" "web" {
          provisioner "local-exec" {
            when    = destroy
            command = "true"
          }
          lifecycle { create_before_destroy = true }
        }
    """).apply()
    assert 'Did you mean "terraform_data.web"' in " ".join(
        madang.run("plan", "-target=terraform_data.wbe").stdout.split()
    )
    assert "provisioner will be skipped" in madang.run("plan", "-replace=terraform_data.web").stdout
    assert "provisioner will be skipped" not in madang.run("plan", "-destroy").stdout


def test_a_file_that_notepad_named_is_pointed_out(madang):
    assert "main.tf.txt does not count" in madang.write("", "main.tf.txt").refused("plan")
