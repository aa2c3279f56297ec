"""A run on workers gives what a local one gives."""

import json
import re
import zipfile

import pytest

import madang
from madang._plans.plan_file import decode_plan
from tests.support import toolchain
from tests.support.engines import Engine
from tests.support.units import write_tree
from tests.workers.cluster import LAB_PORT, MODULE, PROVIDER, run_id


def steady(text):
    """Without times, and without the folder of a local run's copy."""
    return re.sub(r" +\d+\.\ds| \d+s\b|/[0-9a-f]{32}(?=/repository)", "", text)


def assert_same(team, command, *flags, status=0):
    there, here = (run(command, "--parallelism=1", *flags, status=status) for run in (team.run, team.here))
    assert steady(there.stdout) == steady(here.stdout)
    return there, here


def test_plan_apply_and_destroy(team):
    team.units(net={}, app={"after": "net"}).worker()
    there, here = assert_same(team, "plan -detailed-exitcode", status=2)
    assert "[app]" in there.stdout and there.stderr.partition("\n")[2] == here.stderr
    team.run("apply")
    by_name = {item["name"]: (id_, item["value"]) for id_, item in team.objects().items()}
    assert by_name["app"][1] == by_name["net"][0]
    assert_same(team, "plan -detailed-exitcode")
    assert_same(team, "output -json")
    team.run("destroy")
    assert [name for name, _ in team.calls("delete")] == ["app", "net"] and not team.objects()


def test_a_failure_skips_its_dependents_and_filters_choose(team):
    team.units(a={"things": "many"}, b={"after": "a"}, c={}).worker()
    there, _ = assert_same(team, "plan", "--report-file=report.json", status=1)
    assert "a did not succeed" in there.stdout and "[a]" in there.stderr
    report = json.loads((team.tree / "report.json").read_text())
    assert {row["Name"]: row["Result"] for row in report} == {"a": "failed", "b": "early exit", "c": "succeeded"}
    team.run("apply", "--filter=c")
    assert team.made() == {"c": 1}


def test_units_whose_files_are_links_to_one_file_keep_their_own_outputs(team):
    team.units(a={}, b={}, c={"after": "a"}, d={"after": "b"})
    text = (team.tree / "a/terragrunt.hcl").read_text()
    write_tree(team.tree, {"common.hcl": text.replace('"a"', "basename(get_terragrunt_dir())")})
    for unit in (team.tree / name / "terragrunt.hcl" for name in "ab"):
        unit.unlink()
        unit.symlink_to("../common.hcl")
    team.here("apply")
    found = {item["name"]: (id_, item["value"]) for id_, item in team.objects().items()}
    assert (found["c"][1], found["d"][1]) == (found["a"][0], found["b"][0])
    team.worker()
    team.run("plan -detailed-exitcode")


def test_planned_outputs_and_saved_plans(team):
    team.units(net={"value": "one"}, app={"after": "net"}).worker()
    unit = team.tree / "app/terragrunt.hcl"
    unit.write_text(unit.read_text().replace("outputs.id", "outputs.value"))
    team.run("apply")
    team.units(net={"value": "two"})
    there, _ = assert_same(team, "plan", "--planned-outputs", "--out-dir=plans", "--json-out-dir=json")
    assert there.stdout.count('"one" -> "two"') == 4
    assert json.loads((team.tree / "json/app/tfplan.json").read_text())["variables"]["value"] == {"value": "two"}
    team.run("apply", "--out-dir=plans")
    assert [item["value"] for item in team.objects().values()] == ["two", "two"]
    assert "Saved plan is stale" in team.run("apply", "--out-dir=plans", status=1).stderr


def test_policies_come_along_from_outside_the_tree(team):
    team.units(a={}).worker()
    policy = team.folder / "rules.py"
    policy.write_text(
        "from madang import policy\n\n\n@policy.soft_mandatory\ndef nothing_new(plan):\n"
        "    for change in plan.changes:\n        yield change, 'It is new.'\n"
    )
    assert "nothing_new" in team.run(f"apply -policy={policy}", status=1).stdout
    assert "nothing_new" in team.run("apply", env={"MADANG_POLICY": str(policy)}, status=1).stdout
    assert not team.objects()
    team.run(f"apply -policy={policy} -override-policy=nothing_new")
    assert team.made() == {"a": 1}


def write_roots(team, **more):
    upstream = team.backend.settings(f"{team.name}/net")["address"]
    reader = (
        f'data "terraform_remote_state" "net" {{\n  backend = "http"\n  config = {{ address = "{upstream}" }}\n}}\n'
    )
    main = MODULE.replace("var.value", "data.terraform_remote_state.net.outputs.id")
    for name, text in {"net": MODULE, "app": main + reader, **more}.items():
        files = {
            "main.tf": text,
            "backend.tf": team.backend.block(f"{team.name}/{name}"),
            "providers/things.py": PROVIDER,
        }
        write_tree(team.tree / name, files | {"terraform.tfvars": f'name = "{name}"'})


def test_plain_roots_with_a_plugin_and_rounds(team):
    rounds = 'resource "random_integer" "n" {\n  min = 2\n  max = 2\n}\n'
    rounds += 'resource "things_thing" "more" {\n  count = random_integer.n.result\n  name = "more"\n}\n'
    write_roots(team, rounds=MODULE + rounds)
    program = toolchain.provider_executable("random")
    packed = team.folder / f"mirror/{toolchain.HOSTS[0]}/hashicorp/random"
    packed.mkdir(parents=True)
    with zipfile.ZipFile(packed / f"terraform-provider-random_{'_'.join(program.parts[-3:-1])}.zip", "w") as archive:
        archive.write(program, program.name)
    worker = team.worker(
        TF_CLI_CONFIG_FILE=str(toolchain.write_cli_config(team.folder / "cli", team.folder / "mirror"))
    )
    assert_same(team, "plan -converge")
    team.run("apply -converge")
    assert team.made() == {"net": 1, "app": 1, "rounds": 1, "more": 2}
    assert list(worker.folder.glob("providers/*/hashicorp/random"))
    history = team.here("state history -json", "--filter=net").stdout
    assert '"user":"ada"' in history.replace(" ", "")


def test_one_unit_asks_about_its_plan(team):
    team.units(a={}).worker()
    unit = Engine("madang", team.tree / "a", team.environment)
    flags = [*team.flags, "--pool", team.name]
    waiting = unit.run("apply", *flags, status=3)
    assert "things_thing.it[0] will be created" in waiting.stdout and not team.objects()
    team.runs("cancel", run_id(waiting))
    unit.run("apply", "-auto-approve", *flags)
    assert team.made() == {"a": 1}


def test_only_the_worker_in_the_lab_reaches_its_target(team):
    team.units(**{"net": {}, "gpu/vm": {"after": "net", "url": f"http://127.0.0.1:{LAB_PORT}/"}})
    office, lab = team.worker(), team.walled_in_worker(pool="lab")
    team.run("apply", "--pool", f"gpu/**={team.name}lab")
    assert team.calls("create") == [("net", office.name), ("vm", lab.name)]


def test_the_library(team):
    team.units(net={}, app={"after": "net"}, broken={"things": "many"}).worker()
    events, workers = [], madang.Workers(team.temporal.address, pool=team.name)
    options = {"environment": team.environment, "on_event": events.append, "workers": workers}
    stack = madang.Stack(team.tree, filters=["!broken"], **options)
    assert stack.outputs() == {"net": {}}
    plan = stack.plan()["net"].plan
    assert [(change.address, change.after["name"]) for change in plan.changes] == [("things_thing.it[0]", "net")]
    plan.save(team.folder / "net.plan")
    assert decode_plan((team.folder / "net.plan").read_bytes(), "net.plan").has_changes
    with pytest.raises(madang.StackError) as raised:
        madang.Stack(team.tree, **options).apply()
    units = raised.value.units
    assert {name: unit.status for name, unit in units.items()} == {
        "net": "succeeded",
        "app": "succeeded",
        "broken": "failed",
    }
    assert units["app"].outputs["value"] == units["net"].outputs["id"] == stack.outputs()["net"]["id"]
    assert "[broken]" in str(raised.value) and "count" in str(raised.value)
    assert ("create", "finished", "things_thing.it[0]", "app") in [
        (e.action, e.stage, e.address, e.unit) for e in events
    ]
    stack.destroy()
    assert not team.objects()
