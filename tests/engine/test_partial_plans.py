"""-target and -exclude never destroy what an object outside the plan uses, and allow all else that OpenTofu does."""

import json

import pytest

FLEET = """
    variable "keys" {
      type    = list(string)
      default = ["a", "b"]
    }
    variable "generation" { default = 1 }
    resource "terraform_data" "network" {
      for_each         = toset(var.keys)
      input            = "10.0.0.0/${each.key}"
      triggers_replace = var.generation
    }
    resource "terraform_data" "server" {
      for_each = toset(var.keys)
      input    = %s
    }
"""
BY_ID = "terraform_data.network[each.key].id"
ONLY_B = '-var=keys=["b"]'
PAIR = 'resource "terraform_data" "network" { %s }\nresource "terraform_data" "server" { %s }\n'


def destroyed(engine, *flags):
    return sorted(
        at.replace("terraform_data.", "") for at, action in engine.actions(*flags).items() if "delete" in action
    )


@pytest.mark.parametrize(
    "use", [BY_ID, '"via ${terraform_data.network[each.key].output}"', f"md5({BY_ID})"], ids=["id", "part", "derived"]
)
def test_an_old_instance_that_is_in_use(madang, use):
    madang.write(FLEET % use).apply()
    told = madang.refused("plan", ONLY_B, "-target=terraform_data.network")
    assert 'terraform_data.network["a"] would be destroyed, but terraform_data.server["a"] uses it' in told
    assert destroyed(madang, ONLY_B, '-exclude=terraform_data.server["a"]') == []
    done = madang.apply(ONLY_B, '-target=terraform_data.server["b"]').stdout
    assert "Objects in use are kept" in done and len(madang.objects()) == 4
    assert destroyed(madang, ONLY_B, "-target=terraform_data.server") == ['network["a"]', 'server["a"]']


@pytest.mark.parametrize(
    "flags",
    [
        '-var=generation=2 -target=terraform_data.server["b"]',
        "-var=generation=2 -exclude=terraform_data.server",
        '-var=generation=2 -replace=terraform_data.network["b"] -target=terraform_data.network',
    ],
)
@pytest.mark.parametrize("lifecycle", ["", "lifecycle { create_before_destroy = true }"], ids=["plain", "create first"])
def test_a_replacement_of_what_is_in_use(madang, flags, lifecycle):
    madang.write((FLEET % BY_ID).replace("var.generation\n", f"var.generation\n{lifecycle}\n")).apply()
    told = madang.refused("plan", *flags.split())
    assert 'terraform_data.network["a"] would be replaced, but terraform_data.server["a"] uses it' in told


@pytest.mark.parametrize("how", ["-replace", "taint"])
def test_a_replacement_that_was_asked_for_goes_ahead(madang, how):
    address = 'terraform_data.network["a"]'
    madang.write(FLEET % BY_ID).apply()
    if how == "taint":
        madang.run("taint", address)
        assert "name it with -replace" in madang.refused("plan", '-target=terraform_data.server["b"]')
    done = madang.apply(f"-target={address}", *([] if how == "taint" else [f"-replace={address}"])).stdout
    assert f'terraform_data.server["a"], which uses {address}' in done and "1 added, 0 changed, 1 destroyed" in done
    assert "0 added, 1 changed, 0 destroyed" in madang.apply().stdout


def test_an_orphan_and_what_it_stands_on(madang):
    base = 'resource "terraform_data" "base" {}\n'
    madang.write(base + PAIR % ("input = terraform_data.base.id", "input = md5(terraform_data.network.id)")).apply()
    madang.write("")
    assert "terraform_data.server uses it" in madang.refused("plan", "-target=terraform_data.network")
    assert destroyed(madang, "-exclude=terraform_data.server") == []
    assert destroyed(madang, "-target=terraform_data.server") == ["server"]


def test_one_instance_of_a_module_that_another_uses(madang):
    madang.write(
        'variable "peer" {}\n' + PAIR % ("", "input = var.peer") + 'output "id" { value = terraform_data.network.id }',
        "m/main.tf",
    )
    madang.write('module "m" {\n source = "./m"\n count = 2\n peer = module.m[0].id\n}').init().apply()
    assert "module.m[1].terraform_data.server uses it" in madang.refused("plan", "-target=module.m[0]", "-destroy")
    assert len(destroyed(madang, "-destroy", "-target=module.m[1]")) == 2
    assert destroyed(madang, "-destroy", "-exclude=module.m[1]") == ["module.m[0].server"]


def replacing(*addresses):
    return [f"-replace={addresses[0]}", *(f"-target={address}" for address in addresses)]


@pytest.mark.wide
def test_safe_partial_plans_are_opentofus(twins):
    twins.write(PAIR % ("", "") + 'output "id" { value = terraform_data.network.id }', "m/main.tf")
    more = """
        resource "terraform_data" "first" {}
        resource "terraform_data" "after" { depends_on = [terraform_data.first] }
        resource "terraform_data" "record" { input = terraform_data.server["a"].id }
        module "m" {
          source   = "./m"
          for_each = toset(var.keys)
        }
        resource "terraform_data" "guest" {
          for_each = toset(var.keys)
          input    = module.m[each.key].id
        }
    """
    twins.write(FLEET % BY_ID + more).init().run("apply", "-auto-approve")
    for flags in (
        replacing('terraform_data.network["a"]', 'terraform_data.server["a"]'),
        replacing('terraform_data.server["b"]'),
        replacing('terraform_data.server["a"]'),
        replacing("terraform_data.first"),
        replacing('module.m["a"].terraform_data.server'),
        replacing('module.m["a"].terraform_data.network', 'terraform_data.guest["a"]'),
        ['-var=keys=["a"]', "-target=terraform_data.server"],
    ):
        assert destroyed(twins.ours, *flags) == destroyed(twins.theirs, *flags) != [], flags


def test_an_exclude_that_matches_nothing_spares_nothing(madang):
    madang.write(FLEET % BY_ID).apply()
    for address in ("terraform_data.sever", 'terraform_data.server["c"]'):
        told = madang.refused("destroy", "-auto-approve", f"-exclude={address}")
        assert f"Nothing is at {address}, and the plan destroys objects" in told
    assert "-exclude matches nothing" in madang.run("plan", "-exclude=terraform_data.sever").stdout


def test_a_refusal_does_not_count_every_pair(madang):
    keys = f"-var=keys={json.dumps([f'k{number}' for number in range(40)])}"
    madang.write(FLEET % "[for network in terraform_data.network : network.id]").apply(keys)
    told = madang.refused("plan", keys, "-var=generation=2", "-target=terraform_data.network")
    assert told.count("would be replaced") == 20 and "and at least 980 more" in told


def test_one_user_among_many_objects(madang):
    keys = [f"k{number}" for number in range(40)]
    madang.write(FLEET % BY_ID).apply(f"-var=keys={json.dumps([*keys, 'b'])}")
    servers = [f'-target=terraform_data.server["{key}"]' for key in keys[1:]]
    told = madang.refused("plan", ONLY_B, "-target=terraform_data.network", *servers)
    assert told.count("would be destroyed") == 1
    assert 'terraform_data.network["k0"] would be destroyed, but terraform_data.server["k0"] uses it' in told
