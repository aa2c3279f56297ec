"""Workers, clients and Temporal that die, hang or are missing."""

import asyncio
import signal
import sys
from pathlib import Path

import pytest

import madang
from tests.support.waiting import is_running, wait_until
from tests.workers.cluster import descendants


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_run_outlives_its_client(team, number):
    team.units(net={}, app={"after": "net"}).worker()
    team.hold("create-net")
    with team.following("apply") as client:
        run = client.stdout.readline().split()[1]
        assert any("Creating..." in line for line in client.stdout)  # while the step runs
        client.send_signal(number)
        client.wait()
    assert [unit["details"] for unit in team.shown(run)["units"]] == ["running", "after net"]
    team.release("create-net")
    attached = team.runs("attach", run).stdout
    assert attached.count("Creating...") == 2 and "Units: 2 succeeded." in attached


def test_ctrl_c_stops_the_run_in_good_order(team):
    team.units(net={}, app={"after": "net"}).worker()
    team.hold("create-net")
    with team.following("apply") as client:
        team.worker_in("create", "net")
        client.send_signal(signal.SIGINT)
        assert any("Stopping" in line for line in client.stdout if "[net]" in line)
        team.release("create-net")
        assert "1 skipped" in client.stdout.read() and client.wait() == 1
    assert team.made() == {"net": 1}
    team.run("apply")
    assert team.made() == {"net": 1, "app": 1}


def test_a_cancel_reaches_a_hook_and_nothing_outlasts_its_step(team):
    team.units(a={}, queued={}).worker("--slots=1")
    script = "nohup sleep 600 > /dev/null 2>&1 & echo $! >> $THINGS/left; sleep 600"
    hook = f'terraform {{\n before_hook "it" {{\n commands = ["apply"]\n execute = ["sh", "-c", "{script}"]\n}}\n}}\n'
    for unit in team.tree.glob("*/terragrunt.hcl"):
        unit.write_text(unit.read_text() + hook)
    run, left = team.start("apply"), team.things / "left"
    wait_until(lambda: left.exists() and left.read_text(), "the hook")
    assert "ended as cancelled" in team.runs("cancel", run).stdout
    assert sorted(team.statuses(run).values()) == ["failed", "skipped"]
    (pid,) = left.read_text().split()
    assert not is_running(pid) and not team.objects()


def test_the_library_starts_no_run_once_it_is_stopped(team):
    workers = madang.Workers(team.temporal.address, pool=team.name)
    stack = madang.AsyncStack(team.units(a={}).tree, environment=team.environment, workers=workers)

    async def story():
        call = asyncio.create_task(stack.apply())
        await asyncio.sleep(1)  # It waits for a worker.
        call.cancel()
        await asyncio.to_thread(team.worker)
        await asyncio.wait([call])

    asyncio.run(story())
    assert not Path(team.artifacts).exists()


def test_a_state_that_could_not_be_stored_is_recovered_by_resume(team):
    team.units(a={}).worker()
    team.hold("create-a")
    run, answer = team.start("apply"), team.state_server.answer
    team.worker_in("create", "a")
    team.state_server.answer = lambda method, *rest: (403, b"") if method == "POST" else answer(method, *rest)
    team.release("create-a")
    assert "Its journal was rescued" in team.runs("attach", run, status=1).stderr
    team.state_server.answer = answer
    team.runs("resume", run)
    assert team.stored("a") == (list(team.objects()), False) and team.made() == {"a": 1}


def test_a_worker_with_another_store_does_not_have_an_apply_tried_again(team):
    team.units(a={}).worker()
    team.hold("create-a")
    run = team.start("apply", "--worker-timeout=2")
    team.worker_in("create", "a").kill()
    team.worker(pool="other", MADANG_ARTIFACTS=str(team.folder / "other"))
    assert "use different stores" in " ".join(team.runs("attach", run, status=1).stderr.split())
    assert team.statuses(run) == {"a": "interrupted"}


def test_an_apply_goes_on_while_temporal_is_down_for_longer_than_the_timeout(team):
    worker = team.units(net={}, app={"after": "net"}).worker()
    team.hold("create-net")
    with team.following("apply", "--worker-timeout=2") as client:
        team.worker_in("create", "net")
        team.temporal.kill()
        assert any("Temporal does not answer" in line for line in client.stdout)
        team.release("create-net")
        wait_until(lambda: "succeeded" in worker.log())
        team.temporal.start()
        assert "Units: 2 succeeded." in client.stdout.read()
    assert team.made() == {"net": 1, "app": 1}


def test_a_dead_workers_plan_is_tried_elsewhere_and_its_lock_released(team):
    team.units(a={})
    first = team.worker()
    team.run("apply")
    team.hold("read-a")
    run = team.start("plan")
    team.worker_in("read", "a").kill()
    assert team.stored("a")[1]
    team.release("read-a")
    second = team.worker()
    done = team.runs("attach", run)
    assert "No changes" in done.stdout and "Releasing the lock" in done.stdout + done.stderr
    assert team.calls("read") == [("a", first.name), ("a", second.name)] and not team.stored("a")[1]


def test_a_cancelled_run_tells_of_the_lock_that_a_dead_workers_plan_has_left(team):
    team.units(a={}).worker()
    team.run("apply")
    team.hold("read-a")
    run = team.start("plan")
    team.worker_in("read", "a").kill()
    team.runs("cancel", run, "--detach")
    team.worker()
    assert "Its state may be locked" in team.runs("attach", run, status=1).stderr
    assert team.stored("a")[1] and len(team.calls("read")) == 1


def test_a_dead_workers_apply_waits_for_the_users_word(team):
    team.units(net={}, app={"after": "net"}, other={})
    team.worker("--slots=1"), team.worker("--slots=1")
    team.hold("create-net")
    run = team.start("apply")
    team.worker_in("create", "net").kill()
    team.release("create-net")
    report = team.runs("attach", run, status=1).stderr
    assert 'things_thing.it[0] may exist, with name "net"' in report and "is still locked" in report and "ID" in report
    assert team.statuses(run) == {"net": "interrupted", "other": "succeeded", "app": "waiting"}
    assert "Nothing to approve" in team.runs("approve", run, status=1).stderr

    assert "may exist" in team.runs("resume", run, status=1).stderr
    assert team.made() == {"net": 1, "other": 1}
    assert (
        'no object "net:things_thing.other"'
        in team.runs("resume", run, "--acknowledge=net:things_thing.other", status=1).stderr
    )
    (orphan,) = (id_ for id_, item in team.objects().items() if item["name"] == "net")
    (team.things / "objects" / orphan).unlink()
    assert "Units: 3 succeeded." in team.runs("resume", run, "--acknowledge=net:things_thing.it[0]").stdout
    assert team.made() == {"net": 1, "app": 1, "other": 1}


def test_a_step_whose_worker_alone_dies_saves_its_state(team):
    team.units(a={})
    worker = team.worker()
    team.hold("create-a")
    run = team.start("apply")
    team.worker_in("create", "a").process.kill()
    team.release("create-a")
    team.worker()
    assert "It has every object that was made" in team.runs("attach", run, status=1).stderr
    team.runs("resume", run)
    assert team.stored("a") == (list(team.objects()), False) and team.made() == {"a": 1}
    assert not [path for path in worker.folder.glob("units/*") if path.is_dir()]


@pytest.mark.parametrize("fault", [pytest.param("cut off", marks=pytest.mark.xdist_group("s3")), "frozen"])
def test_a_worker_that_comes_back_does_not_overwrite_its_successor(request, fault):
    team = request.getfixturevalue("team" if fault == "frozen" else "s3_team").units(a={"things": 2})
    first = team.worker() if fault == "frozen" else team.walled_in_worker()
    team.hold("create-a")
    run = team.start("apply -parallelism=1")
    team.worker_in("create", "a")
    first.freeze() if fault == "frozen" else first.link.send_signal(signal.SIGSTOP)
    steps, (orphan,) = descendants(first.process.pid), team.objects()
    second = team.worker()
    team.runs("attach", run, status=1)
    (team.things / "objects" / orphan).unlink()
    team.runs("resume", run, "--acknowledge=all", "--detach")
    assert team.worker_in("create", "a", count=2) is second

    # The successor holds the lock, and then has ended.
    first.thaw() if fault == "frozen" else first.link.send_signal(signal.SIGCONT)
    team.release("create-a")
    team.runs("attach", run)
    wait_until(lambda: not set(steps) & set(descendants(first.process.pid)), "the old step to end")
    assert sorted(team.stored("a")[0]) == sorted(team.objects()) and not team.stored("a")[1]
    assert team.made() == {"a": 1, "a1": 1}


def test_sigterm_drains_a_worker(team):
    first = team.units(net={}, app={"after": "net"}).worker()
    team.hold("create-net")
    run = team.start("apply")
    team.worker_in("create", "net").process.terminate()
    wait_until(lambda: "Draining: 1" in first.log())
    team.release("create-net")
    assert first.process.wait() == 0
    second = team.worker()
    team.runs("attach", run)
    assert team.calls("create") == [("net", first.name), ("app", second.name)]


def test_missing_workers_are_told_apart(team):
    team.units(none={}, key={}, version={})
    team.worker(pool="key", MADANG_WORKER_KEY="ab" * 32)
    older = "import sys, madang._base.version as v; v.VERSION = '0.0.1'; del sys.argv[0]; import madang.__main__"
    team.worker(pool="version", prefix=[sys.executable, "-c", older])
    pools = (f"--pool={name}={team.name}{name}" for name in ("key", "version"))
    said = team.client.refused(*team.words("apply", *pools))
    assert f'The pool "{team.name}" has no worker' in said
    assert f'"{team.name}key" have another key' in said and f'"{team.name}version" have madang 0.0.1' in said


def test_a_server_that_is_not_there(team):
    words = ["runs", "list", "--temporal", "127.0.0.1:1"]
    assert "Cannot connect to Temporal 127.0.0.1:1: Connection refused" in team.client.refused(*words)
    assert "No Temporal server" in team.client.refused("worker")
    assert "No such run" in team.client.refused("runs", "show", "nothing", *team.flags)
