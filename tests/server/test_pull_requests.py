"""From a pull request to an approved apply: on a real Gitea, and on fakes of GitHub and GitLab."""

from contextlib import contextmanager

import pytest

from tests.server.forges import Clone, FakeGitHub, FakeGitLab, running_gitea
from tests.server.served import unique
from tests.support.waiting import wait_until

MODULE = 'resource "terraform_data" "it" { input = "%s" }\n'
FILES = {
    "app/main.tf": 'module "m" { source = "../shared" }\n',
    "other/main.tf": MODULE % "other",
    "shared/main.tf": MODULE % "one",
}


@contextmanager
def connected(server, forge, tmp_path):
    """The workspaces of app/ and other/, which have been applied, and a clone."""
    (clone := Clone(tmp_path / "clone")).commit(FILES)
    forge.push(clone, "member", "main")
    body = {"name": (name := unique("forge")), "kind": forge.kind, "url": forge.url + "/", "token": forge.token}
    hook = server.admin.call("POST", "/forges", body)
    names = [
        server.workspace(repository=f"{forge.url}/acme/infra.git", folder=it, needs_approval=False)
        for it in ("app", "other")
    ]
    for workspace in names:
        server.admin.call("POST", f"/workspaces/{workspace}/runs", {})
    for workspace in names:
        wait_until(lambda: runs_of(server, workspace) == [("apply", "applied")], "the first run", 60)  # noqa: B023
        server.admin.call("PATCH", f"/workspaces/{workspace}", {"needs_approval": True})
    forge.add_webhook(hook["webhook"], hook["secret"])
    try:
        yield clone, *names
    finally:
        server.admin.call("DELETE", f"/forges/{name}")
        for workspace in names:  # Other tests' forges have the same host.
            server.admin.call("PATCH", f"/workspaces/{workspace}", {"repository": ""})


def runs_of(server, workspace):
    return [(it["kind"], it["status"]) for it in reversed(server.admin.call("GET", f"/workspaces/{workspace}/runs"))]


def status_becomes(forge, commit, *wanted):
    wait_until(lambda: forge.status(commit) == wanted, f"the status {wanted}", 60)


def story(server, forge, clone, app, other):
    commit = clone.commit({"shared/main.tf": "broken {"})
    forge.push(clone, "member", "feature/one")
    number = forge.open("member", "feature/one")
    status_becomes(forge, commit, "failure", f"{app}: failed")
    commit = clone.commit({"shared/main.tf": MODULE % "two"})
    forge.push(clone, "member", "feature/one")
    status_becomes(forge, commit, "success", "Changes in 1 of 1 workspaces")
    (comment,) = forge.comments(number)
    assert '"one" -> "two"' in comment and commit[:12] in comment and other not in comment

    forge.merge(number)
    wait_until(lambda: runs_of(server, app)[-1] == ("apply", "awaiting approval"), "the run of the merge", 60)
    run = server.admin.call("GET", f"/workspaces/{app}/runs")[0]
    assert (run["trigger"], run["author"]) == ("push", "member")
    server.program(app, "approve").call(
        "POST", f"/workspaces/{app}/runs/{run['id']}/approve", {"digest": run["digest"]}
    )
    wait_until(lambda: runs_of(server, app)[-1] == ("apply", "applied"), "the apply", 60)
    assert (
        server.admin.get(f"/state/{app}").json()["resources"][0]["instances"][0]["attributes"]["input"]["value"]
        == "two"
    )

    first = clone.commit({"app/more.tf": MODULE % "theirs"})
    forge.push(clone, "stranger", "theirs")
    number = forge.open("stranger", "theirs")
    status_becomes(forge, first, "pending", "A member must allow this commit")
    second = clone.commit({"app/more.tf": MODULE % "theirs again"})
    forge.push(clone, "stranger", "theirs")
    status_becomes(forge, second, "pending", "A member must allow this commit")
    assert (
        len(runs_of(server, app)) == 4
        and "&lt;b&gt;A change" in server.admin.get(f"/workspaces/{app}/pull-requests").text
    )
    member, allow = server.program(app, "plan"), f"/workspaces/{app}/pull-requests/{number}/allow"
    member.call("POST", allow, {"commit": first}, 409)
    member.call("POST", allow, {"commit": second})
    status_becomes(forge, second, "success", "Changes in 1 of 1 workspaces")
    assert "theirs again" in forge.comments(number)[0] and len(forge.comments(number)) == 1
    assert runs_of(server, other) == [("apply", "applied")]


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as forge:
        yield forge


def test_on_gitea(each_server, gitea, tmp_path):
    gitea.new_repository()
    with connected(each_server, gitea, tmp_path) as made:
        story(each_server, gitea, *made)


@pytest.mark.parametrize("fake", [FakeGitHub, FakeGitLab])
def test_on_a_fake(server, fake, tmp_path):
    with fake(tmp_path) as forge, connected(server, forge, tmp_path) as (clone, app, other):
        story(server, forge, clone, app, other)
        before = runs_of(server, app), forge.comments(1), forge.comments(2)
        for delivery in reversed(forge.deliveries):
            assert forge.deliver(*delivery).status_code == 202
        assert forge.deliver(*forge.signed(forge.pull_event(1), "another secret")).status_code == 401
        assert forge.deliver(forge.deliveries[0][0], {}).status_code == 401

        # The forge is down for a while, and a stranger has copied the comment's marker.
        clone.git("reset", "--hard", forge.heads["member", "main"])
        forge.is_down, commit = True, clone.commit({"other/main.tf": MODULE % "changed"})
        forge.push(clone, "member", "next")
        forge.comment("stranger", 3, forge.comments(1)[0])
        forge.comment("bot", 3, forge.comments(1)[0])  # as if its id had been lost
        assert forge.open("member", "next") == 3
        wait_until(lambda: "it answered 503" in server.admin.get("/settings/forges").text, "the failure")
        forge.is_down = False
        status_becomes(forge, commit, "success", "Changes in 1 of 1 workspaces")
        assert [other in text for text in forge.comments(3)] == [True]
        assert (runs_of(server, app), forge.comments(1), forge.comments(2)) == before
        forge.shutdown()
