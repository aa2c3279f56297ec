"""What every backend must do, each against its own server on loopback."""

import json
import re
import sys
from contextlib import contextmanager

import pytest

from tests.state.backends.service import NAMES, load
from tests.state.backends.stores import backend_of, error_of, lock_info, snapshot
from tests.support.crashes import kill_at
from tests.support.engines import Engine
from tests.support.two_roots import MOVE, MOVED, beside, two_roots
from tests.support.waiting import wait_until

CONFIGURATION = """
variable "n" { default = 1 }
variable "hold" { default = "" }
resource "terraform_data" "a" { count = var.n }
resource "terraform_data" "hold" {
  count      = var.hold == "" ? 0 : 1
  depends_on = [terraform_data.a]
  provisioner "local-exec" {
    command = "touch ${var.hold}/held; while test -e ${var.hold}/held; do sleep 0.05; done"
  }
}
output "n" { value = "${terraform.workspace} 한글 ${var.n}" }
"""
STOPPED_MOVE = """
from madang._cli.main import run
from madang._operations.state_transfer import steps

def stop(*_):
    raise KeyboardInterrupt

steps.without = stop
run()
"""


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in NAMES])
def service(request, tmp_path_factory):
    with load(request.param).start(tmp_path_factory.mktemp(request.param)) as started:
        yield started


@pytest.fixture
def client(service, peer_env, tmp_path, request):
    """Makes an engine in a folder of its own, on this test's state."""
    name = re.sub(r"[^a-z]", "", request.node.originalname.removeprefix("test"))[:24]

    def make(folder, program="madang"):
        engine = Engine(program, tmp_path / folder, peer_env | service.environment)
        engine.state_name = name
        return engine.write(CONFIGURATION).write(service.block(name), "backend.tf").init()

    return make


@contextmanager
def holding(engine, *flags):
    flag = engine.folder / "held"
    with engine.start("apply", "-auto-approve", "-var", f"hold={engine.folder}", *flags) as process:
        try:
            wait_until(lambda: flag.exists() or process.poll() is not None, "the apply to hold the lock")
            assert process.poll() is None, process.communicate()
            yield process
        finally:
            flag.unlink(missing_ok=True)
            process.communicate()


def test_engines_take_turns_and_exclude_each_other(service, client):
    ours, theirs = client("ours"), client("theirs", "tofu" if service.peer_reaches else "madang")
    for turn, (first, second) in enumerate([(ours, theirs), (theirs, ours)], 2):
        with holding(first, "-var", f"n={turn}") as process:
            refusal = second.refused("plan", "-no-color")
        assert process.returncode == 0 and "Error acquiring the state lock" in refusal
        assert second is theirs or not service.keeps_holder or re.search(r"@\S+ has held the lock .* for \d", refusal)
        second.run("plan", "-detailed-exitcode", "-var", f"n={turn}", "-var", f"hold={first.folder}")
        second.apply("-var", f"n={turn}")
    # The folder itself passes to the peer with no new init.
    Engine(theirs.program, ours.folder, ours.environment).run("plan", "-detailed-exitcode", "-var", "n=3")


def test_racing_applies_have_one_winner_at_a_time(client, tmp_path):
    first = client("0")
    step = f"mkdir {tmp_path}/busy && sleep 0.1 && rmdir {tmp_path}/busy && echo >> {tmp_path}/wins"
    text = f'variable "who" {{}}\nresource "terraform_data" "a" {{\n triggers_replace = var.who\n provisioner "local-exec" {{ command = "{step}" }}\n}}'  # noqa: E501
    first.write(text)
    racers = [
        first.start("apply", "-auto-approve", "-lock-timeout=170s", "-var", f"who={number}") for number in range(8)
    ]
    results = [racer.communicate() for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 8, [errors for _, errors in results]
    assert len((tmp_path / "wins").read_text()) == 8
    # Each saw the state of the one before, so only one found it empty.
    assert sum("1 added, 0 changed, 0 destroyed" in output for output, _ in results) == 1


def test_a_killed_run_has_sent_a_snapshot_and_its_lock_is_explained(service, client):
    killed, elsewhere = client("killed"), client("elsewhere")
    with holding(killed, "-var", "n=5") as process:
        wait_until(lambda: "terraform_data.hold" in elsewhere.attempt("state", "list").stdout, "a snapshot")
        process.kill()
    if service.lock_outlives_process:
        refusal = elsewhere.refused("plan")
        assert "is dead" in refusal
        elsewhere.run("force-unlock", "-force", "not-the-id", status=1)
        elsewhere.run("force-unlock", "-force", re.search(r"force-unlock ([^\s\"]+)", refusal)[1])
    actions = elsewhere.actions("-var", "n=5", "-lock-timeout=60s")
    assert sorted(actions.values()) == ["delete"] + ["no-op"] * 5


def test_a_pending_create_reaches_another_machine(service, scripted, client):
    text = 'resource "scripted_thing" "a" { name = "a" }'
    killed, elsewhere = (client(folder).write(text).init() for folder in ("killed", "elsewhere"))
    kill_at(killed, scripted, "create a", "-lock=false")
    assert "Acknowledgement needed" in elsewhere.refused("apply", "-auto-approve")
    if service.peer_reaches:
        assert "1 to add" in client("theirs", "tofu").write(text).init().run("plan", "-no-color").stdout
    elsewhere.run("import", "scripted_thing.a", "a-1")
    assert "may exist" not in killed.run("plan", "-detailed-exitcode").stdout


@pytest.mark.parametrize("has_state", [False, True])
def test_no_run_writes_over_a_state_that_it_has_not_read(service, tmp_path, has_state):
    settings = service.settings(f"unread{has_state}".lower())
    first, second = (
        backend_of(service.kind, settings, tmp_path, service.environment).store("default") for _ in range(2)
    )
    first.read()
    if has_state:
        first.write(snapshot(1))
    second.read()
    second.write(snapshot(2, "the second's"))
    assert "since this" in error_of(first.write, snapshot(2))
    assert second.read().state.outputs["text"].value == "the second's"


def test_the_holder_of_the_lock_does_not_write_over_a_run_that_took_none(service, tmp_path):
    settings = service.settings("unlocked")
    holder, other = (
        backend_of(service.kind, settings, tmp_path, service.environment).store("default") for _ in range(2)
    )
    holder.lock(lock_info())
    try:
        holder.read()
        holder.write(snapshot(1))
        other.read()
        if service.kind in ("azurerm", "http"):  # These servers take no write without the lock.
            assert error_of(other.write, snapshot(2))
            return
        other.write(snapshot(2, "the other's"))
        for _ in ("a snapshot", "the final state"):
            assert "since this" in error_of(holder.write, snapshot(2))
        assert other.read().state.outputs["text"].value == "the other's"
    finally:
        holder.unlock()


def test_workspaces_migration_and_remote_state(service, client):
    engine = client("own")
    other = client("other", "tofu" if service.peer_reaches else "madang")
    engine.write(None, "backend.tf").init("-reconfigure").apply("-var", "n=2")
    partial = "".join(f"{key} = {json.dumps(value)}\n" for key, value in service.settings(engine.state_name).items())
    engine.write(f'terraform {{\n backend "{service.kind}" {{}}\n}}', "backend.tf").write(partial, "settings.hcl")
    engine.init("-backend-config=settings.hcl", "-force-copy")
    other.run("plan", "-detailed-exitcode", "-var", "n=2")

    workspace = "blue" if service.has_workspaces else "default"
    if service.has_workspaces:
        engine.run("workspace", "new", "blue")
        assert other.run("workspace", "list").stdout.split() == ["*", "default", "blue"]
        engine.apply("-var", "n=2")
        other.run("plan", "-detailed-exitcode", "-var", "n=2", env={"TF_WORKSPACE": "blue"})
        assert 'no workspace "bleu"' in engine.refused("apply", "-auto-approve", env={"TF_WORKSPACE": "bleu"})
        assert "bleu" not in engine.run("workspace", "list").stdout
    else:
        engine.refused("workspace", "new", "blue")
    reader = Engine("madang", engine.folder.parent / "reader", engine.environment).write(f"""
        data "terraform_remote_state" "a" {{
          backend   = "{service.kind}"
          workspace = "{workspace}"
          config    = {json.dumps(service.settings(engine.state_name))}
        }}
        output "n" {{ value = data.terraform_remote_state.a.outputs.n }}
    """)
    reader.apply()
    assert reader.outputs() == {"n": f"{workspace} 한글 2"}

    if service.has_workspaces:
        client("deleter").run("workspace", "delete", "-force", "blue")
        assert 'no workspace "blue"' in engine.refused("apply", "-auto-approve")
        engine.init()
        assert other.run("workspace", "list").stdout.split() == ["*", "default"]
    engine.apply("-var", "n=4")
    engine.write(None, "backend.tf").init("-migrate-state", "-force-copy")
    assert len(engine.objects()) == 4


def test_a_move_to_another_root_is_finished(service, peer_env, tmp_path):
    blocks = [service.block(name) for name in ("movefrom", "moveto")]
    old, new = two_roots(tmp_path, peer_env | service.environment, blocks, is_new_applied=False)
    # It fails after the destination's write, and so releases the locks that a kill would leave.
    beside(old, sys.executable).attempt("-c", STOPPED_MOVE, *MOVE)
    assert "Finished an interrupted move" in new.run("plan", "-no-color", "-target=module.app").stdout
    assert old.run("state", "list").stdout.split() == ["terraform_data.stays"]
    assert set(new.run("state", "list").stdout.split()) == MOVED
