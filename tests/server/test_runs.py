"""A run's way from a commit to an apply: the queue, approval, stopping, drift and schedules."""

import json
import re

from tests.server.runs import THINGS, Workspace
from tests.support.waiting import wait_until


def test_an_approved_plan_is_applied_and_the_next_run_waits_its_turn(each_server):
    space = Workspace(each_server, needs_other_approver=True)
    author, approver = (each_server.program(space.name, "approve") for _ in range(2))
    first, second = space.start(user=author), space.start("destroy", user=author)
    planned = space.settled(first, "awaiting approval")
    assert (planned["summary"], planned["commit"]) == ("1 to create", space.repository.git("rev-parse", "HEAD"))
    assert "things_thing.it[0]" in author.call("GET", f"{space.path}/runs/{first}/plan")["markdown"]
    # Neither of these reaches the plan that has been made.
    space.repository.commit({"later.auto.tfvars": "things = 3\n"})
    space.set("value", "later")
    space.approve(planned, author, 403)
    space.approve(planned, approver, 409, digest="0" * 20)
    assert (space.show(second)["status"], space.objects()) == ("queued", {})

    each_server.team.hold(f"create-{space.name}")
    space.approve(planned, approver)
    space.approve(planned, approver, 409)
    wait_until(lambda: "Creating" in space.log(first), "the live log")
    piece = author.call("GET", f"{space.path}/runs/{first}/log")
    assert (piece["status"], piece["is_whole"]) == ("applying", False)
    each_server.team.release(f"create-{space.name}")
    assert space.settled(first, "applied")["approver"] == approver.name
    rest = author.call("GET", f"{space.path}/runs/{first}/log?offset={piece['offset']}")
    assert (piece["text"] + rest["text"], rest["is_whole"]) == (space.log(first), True)
    assert list(space.objects().values()) == [{"name": space.name, "value": ""}]
    assert space.stored() == space.objects().keys()

    space.applied(space.settled(second, "awaiting approval"), user=approver)
    assert not space.objects() and not space.stored()
    assert space.audited().count((approver.name, "run.approved")) == 2


def test_a_plan_passes_the_queue_and_a_held_lock_and_a_changed_state_is_stale(server):
    space = Workspace(server)
    waiting = space.run("awaiting approval")
    space.repository.git("switch", "-qc", "idea")
    idea = space.repository.commit({"more.auto.tfvars": "things = 2\n"})
    space.repository.git("switch", "-q", "main")
    lock = {"ID": "mine"}
    server.admin.request("LOCK", f"/state/{space.name}", json=lock).raise_for_status()
    assert space.run("planned", "plan", commit=idea[:10])["summary"] == "2 to create"
    state = {"version": 4, "serial": 1, "lineage": "other", "outputs": {}, "resources": []}
    server.admin.post(f"/state/{space.name}?ID=mine", json=state).raise_for_status()
    server.admin.request("UNLOCK", f"/state/{space.name}", json=lock).raise_for_status()
    space.approve(waiting)
    space.settled(waiting["id"], "stale")
    assert "not on the branch" in space.run("failed", commit=idea)["problem"]
    assert "No such commit" in space.run("failed", "plan", commit="abcdef0123")["problem"]
    assert not space.objects()


def test_discarding_and_cancelling_lose_nothing(each_server):
    space, team = Workspace(each_server, needs_approval=False), each_server.team
    planner = each_server.program(space.name, "plan")
    planner.call("POST", f"{space.path}/runs", {"kind": "destroy"}, 403)
    team.hold(f"create-{space.name}")
    running, queued = space.start(), space.start(user=planner)
    space.wait_for_call("create")
    space.act(running, "stop", planner, 403)
    assert space.act(queued, "stop", planner)["status"] == "discarded"
    space.act(queued, "stop", planner, 409)
    space.act(running, "stop")
    wait_until(lambda: "nterrupt" in space.log(running), "the interruption")
    team.release(f"create-{space.name}")
    space.settled(running, "cancelled")
    assert len(space.objects()) == 1 and space.stored() == space.objects().keys()
    each_server.admin.request("LOCK", f"/state/{space.name}", json={"ID": "free"}).raise_for_status()


def test_a_repeated_request_starts_one_run_and_bad_ones_none(server):
    space, key = Workspace(server, folder="nowhere"), {"Idempotency-Key": "ticket-7"}
    runs = f"{space.path}/runs"
    first = server.admin.call("POST", runs, {}, 201, headers=key)
    assert server.admin.call("POST", runs, {}, 200, headers=key)["id"] == first["id"]
    server.admin.call("POST", runs, {"kind": "plan"}, 409, headers=key)
    for body in ({"kind": "import"}, {"commit": "--upload-pack=x"}, {"ref": "refs/pull/1/head"}):
        server.admin.call("POST", runs, body, 422)
    assert len(server.admin.call("GET", runs)) == 1
    assert space.settled(first["id"], "failed")["problem"] == "No such folder"
    server.admin.call("PATCH", space.path, {"branch": "gone"})
    assert "refs/heads/gone" in space.run("failed")["problem"]
    other = server.workspace()
    server.admin.call("POST", f"/workspaces/{other}/runs", {}, 409)
    server.admin.call("GET", f"/workspaces/{other}/runs/{first['id']}", status=404)


def test_drift_marks_the_workspace_calls_once_and_is_cleared(server, web):
    space = Workspace(server, needs_approval=False, run_minutes=60, drift_webhook=f"{web.url}/drift")
    wait_until(lambda: server.admin.call("GET", f"{space.path}/runs"), "the schedule")
    (scheduled,) = server.admin.call("GET", f"{space.path}/runs")
    assert space.settled(scheduled["id"], "applied")["trigger"] == "schedule"
    file = server.team.things / "objects" / next(iter(space.objects()))
    before = file.read_text()
    file.write_text(json.dumps({"name": space.name, "value": "by hand"}))
    for run in [space.start("drift") for _ in range(2)]:
        assert space.settled(run, "drifted")["drift"][0]["attributes"] == ["value"]
    assert server.admin.call("GET", space.path)["drifted_at"]
    wait_until(lambda: web.requests, "the webhook")

    file.write_text(before)
    space.repository.commit({"more.auto.tfvars": "things = 2\n"})  # A change in the files is no drift.
    space.run("no changes", "drift")
    assert server.admin.call("GET", space.path)["drifted_at"] is None
    (call,) = web.requests
    assert (call["workspace"], call["objects"][0]["address"]) == (space.name, "things_thing.it[0]")
    assert len(server.admin.call("GET", f"{space.path}/runs")) == 4


def test_the_pages_take_a_run_from_its_start_to_its_apply(server):
    hostile = "<script>alert(1)</script>"
    space = Workspace(server, THINGS | {"terraform.tfvars": f'name = "NAME"\nvalue = "{hostile}"\n'})
    browser = server.admin.browser
    assert "There is no run yet" in browser.get(space.path).text
    browser.submit(f"{space.path}/runs", 422, kind="destroy", name="another")
    first, again = (browser.submit(f"{space.path}/runs", kind="apply", key="k", message=hostile).url for _ in range(2))
    assert first == again
    space.settled(run := int(first.path.rpartition("/")[2]), "awaiting approval")
    page, plan = browser.get(first).text, browser.get(f"{first}/plan")
    assert hostile not in page + plan.text + browser.get(space.path).text and "&lt;script&gt;" in page
    assert "things_thing.it" in plan.text and plan.headers["content-security-policy"].startswith("sandbox ")
    assert first.path in browser.get("/").text
    browser.submit(f"{first}/approve", digest=re.search(r'name="digest" value="(\w+)"', page)[1])
    space.settled(run, "applied")
    assert "Apply complete" in browser.get(first).text
    assert "no older runs" in browser.get(f"{space.path}?before={run}").text
