"""Action blocks, with the real local provider. What Terraform 1.15 has is compared with it; the rest is from 1.16."""

import json
import os
import signal
import zipfile

import pytest

from tests.support.crashes import lose_journal
from tests.support.engines import Engine, Twins, steady
from tests.support.waiting import wait_until

pytestmark = pytest.mark.wide


def action(name, script, more=""):
    config = f'config {{\n command = "sh"\n arguments = ["-c", "{script}"]\n}}'
    return f'action "local_command" "{name}" {{\n{more}\n{config}\n}}\n'


def note(name, text="", more=""):
    return action(name, f"echo {text or name} >> notes", more)


def server(*triggers, body="", name="server", lifecycle=""):
    """Each trigger is its events, its actions and any further arguments."""
    blocks = []
    for events, names, *more in triggers:
        actions = ", ".join(f"action.local_command.{it}" for it in names.split())
        blocks.append("\n".join(["action_trigger {", f"events = [{events}]", f"actions = [{actions}]", *more, "}\n"]))
    return f'resource "terraform_data" "{name}" {{\n{body}\nlifecycle {{\n{lifecycle}\n{"".join(blocks)}}}\n}}\n'


def step(name, when="create"):
    return f'provisioner "local-exec" {{\n when = {when}\n command = "echo {name} >> notes"\n}}\n'


def notes(engine):
    path = engine.folder / "notes"
    found = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return found


DEPENDENT = f'resource "terraform_data" "dependent" {{\n input = terraform_data.server.id\n{step("dependent")}}}\n'
SIZE = 'variable "size" { default = 1 }\n'


def test_plans_and_runs_agree_with_terraform(madang, peer_env, tmp_path):
    twins = Twins(madang, Engine("terraform", tmp_path / "terraform", peer_env))
    triggers = (
        ("before_create, after_create", "first each[count.index]"),
        ("before_update, after_update", "first", "condition = var.size > 2"),
    )
    twins.write(
        SIZE
        + note("first", "size ${sensitive(var.size)}")
        + note("each", "each ${count.index} ${length(terraform_data.other.id)}", "count = 2")
        + 'resource "terraform_data" "other" {}\n'
        + server(*triggers, body="count = 2\n input = var.size")
    ).init()
    steps = [
        "",
        "",
        "-var=size=2",
        "-var=size=3",
        "-invoke=action.local_command.each",
        "-replace=terraform_data.server[1]",
    ]
    for flags, expected in zip(steps, (8, 0, 0, 4, 2, 4), strict=True):
        twins.run("plan", "-out=p.plan", *flags.split())
        ours, theirs = (
            sorted(json.dumps(item | {"provider_name": ""}, sort_keys=True) for item in planned)
            for result in twins.run("show", "-json", "p.plan")
            for planned in [steady(json.loads(result.stdout)).get("action_invocations", [])]
        )
        assert ours == theirs and len(ours) == expected
        ours, theirs = (
            [line for line in it.stdout.splitlines() if line.startswith("Apply complete")]
            for it in twins.run("apply", "-no-color", "p.plan")
        )
        assert ours == theirs
        assert sorted(notes(twins.ours)) == sorted(notes(twins.theirs))


def test_the_order_around_each_kind_of_change(madang):
    events = [f"{moment}_{change}" for change in ("create", "update", "destroy") for moment in ("before", "after")]
    madang.write(
        SIZE
        + "".join(note(event, f"{event} ${{caller.input}}") for event in events)
        + server(
            *zip(events, events, strict=True), body="input = var.size\n" + step("create") + step("destroy", "destroy")
        )
        + DEPENDENT
    ).init()
    shown = madang.apply().stdout
    assert "# Actions to be invoked before this change in order:" in shown and "Actions: 2 invoked." in shown
    assert notes(madang) == ["before_create 1", "create", "after_create 1", "dependent"]
    madang.apply("-var=size=2")
    assert notes(madang) == ["before_update 1", "after_update 2"]
    madang.apply("-replace=terraform_data.server")
    assert notes(madang) == [
        "before_destroy 2",
        "destroy",
        "after_destroy 2",
        "before_create 1",
        "create",
        "after_create 1",
    ]
    madang.run("destroy", "-auto-approve")
    assert notes(madang) == ["before_destroy 1", "destroy", "after_destroy 1"]


def test_an_action_can_name_its_resource_and_dependents_still_wait(madang):
    slow = action("a", "sleep 0.5; echo ${length(terraform_data.server.id)} >> notes")
    madang.write(slow + server(("after_create", "a")) + DEPENDENT).init().apply()
    assert notes(madang) == ["36", "dependent"]


def test_a_target_brings_what_its_actions_need(madang):
    other = 'resource "terraform_data" "other" { input = "made" }\nresource "terraform_data" "apart" {}\n'
    madang.write(note("a", "${terraform_data.other.output}") + server(("after_create", "a")) + other).init()
    madang.apply("-target=terraform_data.server")
    assert notes(madang) == ["made"] and "terraform_data.apart" not in madang.objects()


def test_an_action_that_shares_a_count_runs_for_the_instance_that_goes(madang):
    each = note("a", "bye ${count.index}", "count = var.size")
    madang.write(SIZE + each + server(("before_destroy", "a[count.index]"), body="count = var.size")).init()
    madang.apply("-var=size=2")
    madang.apply()
    assert notes(madang) == ["bye 1"]


def test_a_module_instance_that_goes_runs_its_destroy_actions(madang):
    inside = note("a", "${var.v} ${terraform_data.server.output}") + server(("before_destroy", "a"), body="input = 7")
    madang.write('variable "v" {}\n' + inside, "m/main.tf")
    call = SIZE + 'module "m" {\n source = "./m"\n count = var.size\n v = "bye ${count.index}"\n}'
    madang.write(call).init().apply("-var=size=2")
    madang.apply()
    assert notes(madang) == ["bye 1 7"]


@pytest.mark.parametrize(
    ("event", "on_failure", "status", "ran"),
    [
        ("before_create", "halt", "absent", []),
        ("after_create", "halt", None, []),
        ("after_create", "taint", "tainted", []),
        ("after_create", "continue", None, ["next", "dependent"]),
    ],
)
def test_a_failed_action(madang, event, on_failure, status, ran):
    trigger = (event, "bad next", f"on_failure = {on_failure}")
    result = (
        madang.write(action("bad", "exit 3") + note("next") + server(trigger) + DEPENDENT)
        .init()
        .apply(status=int(not ran))
    )
    assert madang.objects().get("terraform_data.server", {"status": "absent"}).get("status") == status
    is_owed = (event, on_failure) == ("after_create", "halt")
    assert notes(madang) == ran and ("madang" in (madang.state() or {})) == is_owed
    assert ("Actions still owed" in result.stderr) == is_owed


def test_invoke_runs_once_for_each_caller(madang):
    madang.write(note("a", "${caller.input}") + server(("after_update", "a"), body="count = 2\n input = count.index"))
    assert "no caller" in madang.init().refused("plan", "-invoke=action.local_command.a")
    madang.apply()
    madang.apply("-invoke=action.local_command.a")
    assert sorted(notes(madang)) == ["0", "1"]
    madang.apply("-invoke=action.local_command.a", "-target=terraform_data.server[1]")
    assert notes(madang) == ["1"]


@pytest.mark.parametrize("keeps_journal", [True, False])
def test_an_action_that_may_have_run_is_not_repeated_unasked(madang, keeps_journal):
    script = "echo ran >> notes; while [ ! -e go ]; do sleep 0.05; done"
    madang.write(action("a", script) + server(("before_create", "a"))).init()
    with madang.start("apply", "-auto-approve", start_new_session=True) as process:
        try:
            wait_until((madang.folder / "notes").exists)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            madang.write("", "go")
    if not keeps_journal:
        lose_journal(madang)
    refusal = madang.apply(status=1)
    assert "action.local_command.a may have run" in refusal.stdout and "Acknowledgement needed" in refusal.stderr
    assert notes(madang) == ["ran"]
    madang.apply("-acknowledge=action.local_command.a")
    assert notes(madang) == ["ran"] and "pending_creates" not in madang.state().get("madang", {})


def owed(engine):
    pending = engine.state().get("madang", {}).get("pending_creates", [])
    return [(item["address"].rpartition(".")[2], item["label"][1]) for item in pending if item.get("owed")]


@pytest.mark.parametrize("keeps_journal", [True, False])
def test_a_killed_apply_leaves_its_actions_owed(madang, keeps_journal):
    wait = action("wait", "touch waiting; while [ ! -e go ]; do sleep 0.05; done")
    madang.write(wait + note("a") + server(("after_create", "wait a"))).init()
    with madang.start("apply", "-auto-approve", start_new_session=True) as process:
        try:
            wait_until((madang.folder / "waiting").exists)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            madang.write("", "go")
    if not keeps_journal:
        lose_journal(madang)
    said = madang.apply("-acknowledge=action.local_command.wait").stdout
    assert "action.local_command.a is owed after a change of terraform_data.server" in said and notes(madang) == []
    madang.apply("-invoke=action.local_command.a")
    assert notes(madang) == ["a"] and owed(madang) == []


def test_a_change_that_fails_only_its_postcondition_owes_its_actions(madang):
    check = 'postcondition {\n condition = self.output != 1\n error_message = "no"\n}'
    body = "count = 2\n input = var.size"
    madang.write(SIZE + note("a", "${caller.input}") + server(("after_create", "a"), body=body, lifecycle=check))
    madang.init().apply(status=1)
    assert sorted(owed(madang)) == [("a", f"terraform_data.server[{index}]") for index in (0, 1)]
    madang.apply("-var=size=2")
    madang.apply("-invoke=action.local_command.a", "-target=terraform_data.server[0]")
    assert owed(madang) == [("a", "terraform_data.server[1]")]
    madang.run("destroy", "-auto-approve", "-var=size=2")
    assert owed(madang) == []


def test_a_change_that_will_be_tried_again_owes_nothing(madang):
    madang.write(note("a") + server(("after_create", "a"), body='provisioner "local-exec" { command = "false" }'))
    madang.init().apply(status=1)
    assert owed(madang) == []


REPLACED = {"body": "input = var.size\n triggers_replace = var.size", "lifecycle": "create_before_destroy = true"}


def test_a_deposed_object_is_not_destroyed_without_its_actions(madang):
    backup = action("backup", "test -e go && echo saved ${caller.input} >> notes")
    madang.write(SIZE + backup + server(("before_destroy", "backup"), **REPLACED)).init().apply()
    madang.apply("-var=size=2", status=1)
    assert "Actions to be invoked before" in madang.write("", "go").run("plan", "-var=size=2", "-out=p.plan").stdout
    madang.run("apply", "p.plan")
    assert notes(madang) == ["saved 1"] and list(madang.objects()) == ["terraform_data.server"]


def test_a_destroy_that_converge_puts_off_takes_its_actions_along(madang):
    user = 'resource "terraform_data" "user" { count = length(terraform_data.server.id) > 20 ? 1 : 0 }'
    triggers = ("before_destroy, after_destroy", "a")
    madang.write(SIZE + note("a", "${caller.input}") + server(triggers, **REPLACED) + user).init().apply("-converge")
    madang.apply("-converge", "-var=size=2")
    assert notes(madang) == ["1", "1"]


def test_a_destroy_knows_each_value(madang):
    trigger = ("before_destroy", "a", 'condition = each.value == "keep"')
    body = "for_each = local.all\n input = each.key"
    madang.write(
        'locals { all = { x = "keep", y = "no" } }\n' + note("a", "${caller.input}") + server(trigger, body=body)
    )
    madang.init().apply()
    madang.run("destroy", "-auto-approve")
    assert notes(madang) == ["x"]


def test_the_caller_of_a_create_has_what_the_apply_has_told_so_far(madang):
    caller = server(("before_create", "a"), body="input = terraform_data.other.id")
    madang.write(note("a", "${caller.input}") + caller + OTHER).init().apply()
    assert notes(madang) == [madang.objects()["terraform_data.other"]["attributes"]["id"]]


def test_exclude_leaves_out_a_resource_whose_actions_need_the_excluded(madang):
    madang.write(note("a", "${terraform_data.other.id}") + server(("after_create", "a")) + OTHER + DEPENDENT).init()
    assert madang.actions("-exclude=terraform_data.other") == {}


def test_invoke_with_a_target_passes_over_other_callers(madang):
    madang.write(note("a") + server(("after_update", "a")) + server(("after_update", "a"), name="b")).init().apply()
    madang.apply("-invoke=action.local_command.a", "-target=terraform_data.b")
    assert notes(madang) == ["a"]


def test_an_override_merges_into_the_config_block(madang):
    override = 'action "local_command" "a" {\n config { arguments = ["-c", "echo over >> notes"] }\n}'
    madang.write(note("a")).write(override, "override.tf").init().apply("-invoke=action.local_command.a")
    assert notes(madang) == ["over"]


def test_an_ephemeral_value_reaches_a_write_only_argument_and_nothing_else(scripted, madang):
    scripted.steer("actions")
    madang.write("""
        variable "secret" { ephemeral = true }
        ephemeral "scripted_thing" "token" {
          name  = "token"
          value = var.secret
        }
        action "scripted_thing" "a" {
          config {
            name     = "a"
            password = ephemeral.scripted_thing.token.result
          }
        }
    """).init()
    said = madang.run("plan", "-invoke=action.scripted_thing.a", "-var=secret=first-hunter2", "-out=p.plan").stdout
    with zipfile.ZipFile(madang.folder / "p.plan") as saved:
        said += "".join(saved.read(name).decode() for name in saved.namelist())
    said += madang.run("apply", "-json", "-var=secret=second-hunter2", "p.plan").stdout
    assert [entry["password"] for entry in scripted.log() if entry["call"] == "invoke"] == ["second-hunter2"]
    assert "signing in with" in said and "hunter2" not in said + madang.read("terraform.tfstate")


def test_a_secret_stays_out_of_the_plan_and_the_progress(madang):
    secret = 'variable "s" { sensitive = true }\n' + action("a", "echo got ${var.s}") + server(("after_create", "a"))
    shown = madang.write(secret).init().apply("-var=s=hunter2hunter2").stdout
    assert "got " in shown and "hunter2" not in shown


def test_a_policy_sees_the_actions(madang):
    policy = """
    from madang import policy

    @policy.hard_mandatory
    def no_shell(plan):
        for item in plan.invocations:
            yield f"{item.address} runs {item.config['command']} at {item.event} of {item.caller}"
    """
    madang.write(policy, "policies/shell.py").write(note("a") + server(("after_create", "a"))).init()
    result = madang.apply(status=1)
    assert "runs sh at after_create of terraform_data.server" in result.stdout and notes(madang) == []


EPHEMERAL = 'variable "e" {\n ephemeral = true\n default = "x"\n}\n'
OTHER = 'resource "terraform_data" "other" {}\n'


@pytest.mark.parametrize(
    ("text", "flag", "cause"),
    [
        (note("a", "${terraform_data.server.id}") + server(("before_create", "a")), "", "It can use caller"),
        (note("a", "${caller.id}") + server(("before_create", "a")), "", "only the create can tell caller.id"),
        (
            note("a") + OTHER + server(("after_create", "a", 'condition = terraform_data.other.id != ""')),
            "",
            "while planning",
        ),
        (note("a", more="count = 1") + server(("after_create", "a")), "", "pick one by its key"),
        (note("a", more="count = 1") + server(("after_create", "a[1]")), "", "no instance action.local_command.a[1]"),
        (note("a") + server(("after_create", "b")), "", "declares no action.local_command.b"),
        (note("a") + server(("after_lunch", "a")), "", "List one or more of before_create"),
        (note("a") + server(("after_update", "a", "on_failure = taint")), "", "needs the event after_create"),
        (note("a") + 'output "o" { value = action.local_command.a }', "", "An action has no value"),
        (EPHEMERAL + note("a", "${var.e}"), "", "is stored in the plan"),
        (note("a"), "-invoke=action.local_command.b", "does not have"),
        (note("a") + OTHER, "-invoke=terraform_data.other", "address of an action"),
        (note("a"), "-target=action.local_command.a", "use -invoke"),
        (note("a", "${terraform_data.other.id}") + OTHER, "-invoke=action.local_command.a", "known while planning"),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_mistakes_are_refused_while_planning(madang, text, flag, cause):
    madang.write(note("a")).init()
    assert cause in madang.write(text).refused("plan", *flag.split())
