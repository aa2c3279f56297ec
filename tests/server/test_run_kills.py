"""Runs whose server or worker dies."""

import signal
from pathlib import Path

import pytest

from tests.server.kills import kill, trial
from tests.server.runs import THINGS, Workspace
from tests.server.served import Served
from tests.support.waiting import wait_until

# The second waits for the first.
TWO = THINGS | {
    "terraform.tfvars": 'name = "NAME"\n',
    "second.tf": 'resource "things_thing" "second" {\nname = "NAME-second"\nvalue = things_thing.it[0].id\n}\n',
}


@pytest.fixture(scope="module")
def small(new_server):
    with new_server("sqlite") as server:
        yield server


@pytest.fixture(scope="module")
def large(new_server):
    with new_server("postgresql with workers", "--worker-timeout=2") as server:
        yield server


def in_second_create(server):
    space = Workspace(server, TWO, needs_approval=False)
    server.team.hold(f"create-{space.name}-second")
    run = space.start()
    space.wait_for_call("create", "-second")
    return space, run


@pytest.mark.parametrize(("backing", "seed"), [("small", 0), ("small", 2), ("large", 0)])
def test_seeded_kills_lose_and_double_nothing(request, backing, seed):
    trial(request.getfixturevalue(backing), seed)


def test_after_a_power_cut_an_object_that_may_exist_is_not_made_again_unasked(small):
    space, run = in_second_create(small)
    kill(small, with_children=True)
    small.team.release(f"create-{space.name}-second")
    small.start()
    found = space.settled(run, "interrupted")
    assert [item["text"].split()[0] for item in found["may_exist"]] == ["things_thing.second"]
    assert "things_thing.second may exist" in small.admin.get(f"{space.path}/runs/{run}").text
    (second,) = space.objects().keys() - space.stored()

    again = space.run("awaiting approval")  # although the workspace asks for none
    space.approve(again, status=409)
    (small.team.things / "objects" / second).unlink()
    space.applied(again, acknowledge=True)
    assert len(space.objects()) == 2 and space.stored() == space.objects().keys()


def test_sigterm_lets_an_apply_store_its_state_and_a_plan_is_made_again(small):
    planning = Workspace(small, needs_approval=False)
    planning.run("applied")
    small.team.hold(f"read-{planning.name}")
    plan, (space, run) = planning.start(), in_second_create(small)
    planning.wait_for_call("read")
    small.process.send_signal(signal.SIGTERM)
    wait_until(lambda: "nterrupt" in space.log(run) and "nterrupt" in planning.log(plan), "the interruptions")
    small.team.release(f"read-{planning.name}")
    small.team.release(f"create-{space.name}-second")
    assert small.process.wait(30) == 0
    small.start()
    assert not space.settled(run, "interrupted")["holds_queue"]
    assert len(space.objects()) == 2 and space.stored() == space.objects().keys()
    planning.settled(plan, "no changes")


def test_two_processes_start_a_schedule_once_and_keep_the_order(large, tmp_path):
    with Served(tmp_path, large.environment, *large.team.flags, f"--url={large.url}"):
        space = Workspace(large, needs_approval=False, drift_minutes=60)
        first, second = space.start(), space.start("destroy")
        space.settled(second, "applied")
        found = {it["kind"]: space.settled(it["id"]) for it in large.admin.call("GET", f"{space.path}/runs")}
    assert len(large.admin.call("GET", f"{space.path}/runs")) == len(found) == 3
    assert (found["apply"]["summary"], found["destroy"]["summary"]) == ("1 to create", "1 to delete")
    assert space.log(first).count("Apply complete") == 1 and not space.objects()


def test_a_process_on_another_machine_takes_an_apply_over_once_its_lease_ends(large, tmp_path):
    space, run = in_second_create(large)
    large.kill()
    # With a data folder of its own, it cannot see that the first has died.
    with Served(tmp_path, large.environment, *large.flags, f"--data-dir={tmp_path}/data"):
        large.team.release(f"create-{space.name}-second")
        space.settled(run, "applied")
        assert len(space.objects()) == 2 and space.stored() == space.objects().keys()
    large.start()


def test_a_dead_workers_lock_holds_the_queue_until_an_approver_releases_it(large):
    (first,) = large.team.workers
    space, run = in_second_create(large)
    queued = space.start()
    first.kill()
    large.team.release(f"create-{space.name}-second")
    large.team.worker("--pool=default", pool=None)
    found = space.settled(run, "interrupted")
    assert found["holds_queue"] and "OperationTypeApply" in found["locks"][0]["text"]
    assert space.show(queued)["status"] == "queued"
    assert "still locked" in large.admin.get(f"{space.path}/runs/{run}").text
    assert f"{space.path}/runs/{run}" in large.admin.get("/").text
    # The machine comes back with its journal, which has the first object.
    first.start().ready()
    wait_until(lambda: list(Path(large.team.artifacts).glob(f"*/steps/{space.name}-*/*/journals")), "the journal")
    (second,) = (id_ for id_, item in space.objects().items() if item["name"].endswith("second"))
    (large.team.things / "objects" / second).unlink()
    ticks = {f"gone {item['number']}": "true" for item in found["may_exist"] if "thing.second" in item["text"]}
    large.admin.browser.submit(f"{space.path}/runs/{run}/release", **ticks)
    space.settled(queued, "applied")
    assert len(space.objects()) == 2 and space.stored() == space.objects().keys()
    assert {("admin", "run.released"), ("admin", "run.acknowledged")} <= set(space.audited())
