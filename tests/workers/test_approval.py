"""A run that stops after planning, and applies just what was approved."""

import json
import re
import signal

from tests.support.units import write_tree
from tests.workers.cluster import run_id

WAIT = "--wait-for-approval"


def digest_in(result):
    return re.search(r"runs approve \S+ (\w+)", result.stderr)[1]


def test_the_plans_wait_through_restarts_and_are_applied_as_they_were(team):
    worker = team.units(a={"value": "planned"}, b={}).worker()
    waiting = team.run("apply", WAIT, status=3)
    run, digest = run_id(waiting), digest_in(waiting)
    assert waiting.stdout.count("will be created") == 2 and not team.objects()
    team.units(a={"value": "edited since"})
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait() == 0
    team.temporal.kill()
    team.temporal.start()

    shown = team.runs("show", run)
    assert '"planned"' in shown.stdout and digest_in(shown) == digest
    assert re.search(rf"{run} +awaiting approval +apply +repository +ada", team.runs("list").stdout)
    team.worker()
    assert "These are other plans" in team.runs("approve", run, "0" * 20, status=1).stderr
    assert "give the plans' digest" in " ".join(team.runs("approve", run, status=1).stderr.split())
    assert not team.objects()
    applied = team.runs("approve", run, digest, env={"USER": "grace"})
    assert "Units: 2 succeeded." in applied.stdout
    assert sorted(item["value"] for item in team.objects().values()) == ["", "planned"]
    assert team.shown(run)["decisions"] == [f"{digest} approved by grace"]
    assert "has ended as succeeded" in team.runs("approve", run, digest, status=1).stderr
    assert {item["id"]: item["state"] for item in json.loads(team.runs("list", "--json").stdout)}[run] == "succeeded"


def test_a_stale_plan_is_not_applied(team):
    team.units(a={}).worker()
    waiting = team.run("apply", WAIT, status=3)
    team.run("apply")
    assert "Saved plan is stale" in team.runs("approve", run_id(waiting), digest_in(waiting), status=1).stderr
    assert team.made() == {"a": 1}


def test_a_plan_that_needs_unknown_outputs_gets_an_approval_of_its_own(team):
    team.units(net={}, app={"after": "net"}).worker()
    first = team.run("apply", WAIT, status=3)
    run = run_id(first)
    assert team.statuses(run) == {"net": "planned", "app": "waiting"}
    second = team.runs("approve", run, digest_in(first), status=3)
    assert team.made() == {"net": 1} and next(iter(team.objects())) in second.stdout
    team.runs("approve", run, digest_in(first), status=1)
    asked = {"env": {"TG_NON_INTERACTIVE": "false"}}
    team.runs("approve", run, stdin="no\n", status=1, **asked)
    assert team.made() == {"net": 1}
    assert "[app]   + resource" in team.runs("approve", run, stdin="yes\n", **asked).stdout
    assert team.made() == {"net": 1, "app": 1}

    assert "Units: 2 succeeded." in team.run("apply", WAIT).stdout  # Nothing changes, so nobody is asked.
    destroy = team.run("destroy", WAIT, status=3)
    team.runs("approve", run_id(destroy), digest_in(destroy))
    assert [name for name, _ in team.calls("delete")] == ["app", "net"]


def test_each_round_of_converge_gets_an_approval(team):
    more = 'resource "things_thing" "more" {\n  count = length(things_thing.it[0].id) / 16\n  name = "more"\n}\n'
    write_tree(team.units(a={}).tree, {"module/more.tf": more})
    team.worker()
    first = team.run("apply -converge", WAIT, status=3)
    second = team.runs("approve", run_id(first), digest_in(first), status=3)
    assert team.made() == {"a": 1}
    team.runs("approve", run_id(first), digest_in(second))
    assert team.made() == {"a": 1, "more": 2}


def test_a_cancelled_wait_applies_nothing(team):
    worker = team.units(a={}).worker()
    waiting = team.run("apply", WAIT, status=3)
    worker.process.terminate()
    worker.process.wait()
    assert "ended as cancelled" in team.runs("cancel", run := run_id(waiting)).stdout
    assert "has ended as cancelled" in team.runs("approve", run, digest_in(waiting), status=1).stderr
    team.worker()
    assert "cancelled by ada" in team.runs("attach", run, status=1).stderr
    assert not team.objects()


def test_a_failed_plan_leaves_nothing_to_approve(team):
    team.units(a={}, b={"things": "many"}).worker()
    assert "Units: 1 failed, 1 skipped." in team.run("apply", WAIT, status=1).stdout
    assert not team.objects()
