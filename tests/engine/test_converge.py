"""-converge, import with if_exists, and validate -portable."""

import json

import pytest

SEED = """
variable "size" { default = 2 }
resource "terraform_data" "seed" { input = var.size }
locals { size = terraform_data.seed.output }
"""
CONVERGE = ("apply", "-converge", "-no-color")


def deferred(madang, *flags):
    madang.run("plan", "-converge", "-out=p.plan", *flags)
    plan = json.loads(madang.run("show", "-json", "p.plan").stdout)
    changes = {item["address"]: "+".join(item["change"]["actions"]) for item in plan.get("resource_changes", [])}
    return {item["address"]: item["reason"] for item in plan.get("deferred", [])}, changes


def test_each_round_is_shown_and_approved(madang):
    madang.write('resource "terraform_data" "inner" {}\noutput "id" { value = terraform_data.inner.id }', "m/main.tf")
    madang.write(
        SEED
        + """
        resource "terraform_data" "first" { count = local.size }
        resource "terraform_data" "user" { input = terraform_data.first[0].id }
        module "m" {
          source   = "./m"
          for_each = toset(terraform_data.first[*].id)
        }
        resource "terraform_data" "free" {}
        output "modules" { value = length(module.m) }
        """
    ).init()
    assert "-converge" in madang.refused("plan")
    assert deferred(madang) == (
        {
            "terraform_data.first": "its count is known only after apply",
            "terraform_data.user": "the count of terraform_data.first is known only after apply",
            "module.m": "the count of terraform_data.first is known only after apply",
        },
        {"terraform_data.seed": "create", "terraform_data.free": "create"},
    )
    done = madang.run(*CONVERGE, stdin="yes\nyes\nno\n", status=1)
    assert (done.stdout.count("Do you want to perform"), len(madang.objects()), madang.outputs()) == (3, 5, {})
    madang.run("destroy", "-auto-approve")
    assert "7 added" in madang.run(*CONVERGE, "-auto-approve").stdout
    assert madang.outputs() == {"modules": 2}
    madang.run("plan", "-detailed-exitcode")


def test_deferred_objects_are_no_orphans_and_keep_what_they_use(madang):
    text = SEED + 'resource "terraform_data" "vm" {\n count = local.size\n input = %s\n}\n'
    madang.write(text % "terraform_data.net.id" + 'resource "terraform_data" "net" {}').init().apply("-converge")
    before = madang.objects()
    madang.write(text % "1")
    waiting, changes = deferred(madang, "-var=size=1")
    assert (sorted(waiting), changes) == (
        ["terraform_data.net", "terraform_data.vm"],
        {"terraform_data.seed": "update"},
    )
    assert "still deferred" in madang.run("apply", "p.plan").stdout
    assert {name: item for name, item in madang.objects().items() if "seed" not in name} == {
        name: item for name, item in before.items() if "seed" not in name
    }
    madang.run("plan", "-converge", "-var=size=3", "-out=p.plan")
    madang.run(*CONVERGE, "-auto-approve", "p.plan")
    assert sorted(madang.objects()) == ["terraform_data.seed", *(f"terraform_data.vm[{index}]" for index in range(3))]
    assert (
        madang.objects()["terraform_data.vm[0]"]["attributes"]["id"]
        == before["terraform_data.vm[0]"]["attributes"]["id"]
    )


def test_a_later_round_does_not_repeat_an_earlier_one_but_is_triggered_by_it(madang):
    madang.write(
        """
        resource "terraform_data" "always" {
          input            = 1
          triggers_replace = timestamp()
        }
        resource "terraform_data" "follower" {
          count = terraform_data.always.output
          lifecycle { replace_triggered_by = [terraform_data.always] }
        }
        """
    ).init().apply("-converge")
    assert "2 added, 0 changed, 2 destroyed" in madang.apply("-converge").stdout


def test_a_round_that_gains_nothing_ends_it(madang):
    madang.write(SEED + 'resource "terraform_data" "never" { count = length(uuid()) }').init()
    assert "terraform_data.never: its count" in madang.refused(*CONVERGE, "-auto-approve")
    assert list(madang.objects()) == ["terraform_data.seed"]


def test_a_provider_is_configured_only_once_its_settings_are_known(scripted, madang):
    provider = 'provider "scripted" { script = local.size > 0 ? [] : ["fail_configure"] }\n'
    madang.write(SEED + provider + 'resource "scripted_thing" "a" { name = "a" }').init()
    assert "the configuration of provider" in deferred(madang)[0]["scripted_thing.a"]
    assert scripted.calls("configure", "plan") == []
    madang.apply("-converge")
    madang.write(SEED + provider)
    assert deferred(madang, "-var=size=3")[1] == {"terraform_data.seed": "update"}
    madang.apply("-converge", "-var=size=3")
    assert scripted.calls() == ["create a", "delete a"]


def test_a_failed_read_with_unknown_settings_points_to_converge(scripted, madang):
    text = SEED + 'provider "scripted" { script = local.size > 0 ? [] : ["fail_configure"] }\n'
    thing = 'resource "scripted_thing" "a" { name = "a" }'
    madang.write(text + thing).init().apply()
    scripted.steer("fail_read")
    assert "-converge" not in madang.refused("plan")
    assert "-converge" in madang.refused("plan", "-var=size=3")
    assert "-converge" in madang.write(text).refused("plan", "-var=size=3")


@pytest.mark.wide
@pytest.mark.parametrize("source", ["scripted_thing.cluster.id", "data.scripted_thing.cluster.name"])
def test_a_destroy_reads_through_the_cluster_that_exists_not_its_pending_replacement(scripted, madang, source):
    madang.write(
        f"""
        resource "scripted_thing" "cluster" {{ name = "cluster" }}
        data "scripted_thing" "cluster" {{ name = scripted_thing.cluster.id }}
        provider "scripted" {{
          alias = "inside"
          label = {source}
        }}
        resource "scripted_thing" "app" {{
          provider = scripted.inside
          name     = "app"
        }}
        """
    ).init().apply()
    madang.run("taint", "scripted_thing.cluster")
    madang.run("destroy", "-auto-approve")
    label = next(call["label"] for call in scripted.log() if (call["call"], call["name"]) == ("create", "app"))
    assert label
    assert [call["label"] for call in scripted.log() if (call["call"], call["name"]) == ("read", "app")] == [label]
    assert scripted.calls()[-2:] == ["delete app", "delete cluster"]


IMPORT = (
    'import {\n to = scripted_thing.a\n id = %s\n if_exists = true\n}\nresource "scripted_thing" "a" { name = "a" }\n'
)


@pytest.mark.parametrize(("exists", "calls"), [(True, []), (False, ["create a"])])
def test_import_if_it_exists(scripted, madang, exists, calls):
    if exists:
        madang.write('resource "scripted_thing" "a" { name = "a" }').init().apply()
        madang.run("state", "rm", "scripted_thing.a")
    earlier = scripted.calls()
    madang.write(SEED + IMPORT % '"a-${local.size - 1}"').init()
    assert ("1 imported" in madang.apply("-converge").stdout) == exists
    assert scripted.calls()[len(earlier) :] == calls
    madang.run("plan", "-detailed-exitcode")


@pytest.mark.parametrize("call", ["import", "read"])
def test_another_error_is_not_taken_for_absence(scripted, madang, call):
    madang.write(IMPORT % '"a-1"').init()
    scripted.steer(f"fail_{call}")
    madang.apply(status=1)
    assert scripted.calls() == []


def test_portable_lists_each_use(madang):
    madang.write('variable "bus" { default = 39 }\noutput "o" { value = "0x27" }').init().run("validate", "-portable")
    madang.write('locals { a = [1, "${0x1f}"][0x0] }', "m/main.tf").write("bus = 0x27", "terraform.tfvars")
    madang.write("from madang import sdk\n@sdk.function\ndef one() -> int:\n    return 1\n", "providers/mine.py")
    madang.write(
        """\
        terraform {
          required_providers { mine = { source = "madang.local/python/mine" } }
        }
        module "m" { source = "./m" }
        resource "terraform_data" "a" {}
        import {
          to        = terraform_data.a
          id        = "a"
          if_exists = true
        }
        """,
        "more.tf",
    ).init().run("validate")
    lines = madang.run("validate", "-portable", status=1).stdout.splitlines()
    places = ["m/main.tf line 1", "m/main.tf line 1", "more.tf line 2", "more.tf line 9", "terraform.tfvars line 1"]
    assert [line.partition(":")[0] for line in lines[:-2]] == places
    assert json.loads(madang.run("validate", "-portable", "-json", status=1).stdout)["error_count"] == len(places)


def test_a_sensitive_input_stays_hidden_in_the_output(madang):
    madang.write(
        """
        variable "word" { sensitive = true }
        resource "terraform_data" "a" { input = { secret = var.word, open = "seen" } }
        """
    ).init()
    shown = [
        madang.apply("-var=word=plum-1").stdout,
        madang.run("plan", "-var=word=plum-2").stdout,
        madang.run("plan", "-var=word=plum-1", "-destroy").stdout,
        madang.run("show").stdout,
    ]
    assert all("plum" not in text and "seen" in text for text in shown)
