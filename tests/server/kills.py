"""Kill the server at seeded moments of a run, and check that no object is lost or made twice.

`python -m pytest tests/server/kills.py` runs many seeds on both backings. CI runs a few, in test_run_kills.py.
"""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import pytest

from tests.server.runs import THINGS, Workspace
from tests.support.waiting import is_running, wait_until
from tests.workers.cluster import descendants

THINGS_MADE = 16  # in two batches


def kill(server, *, with_children):
    """With its children, as a machine that loses its power."""
    server.process.send_signal(signal.SIGSTOP)
    killed = []
    while with_children and (more := [pid for pid in descendants(server.process.pid) if pid not in killed]):
        killed += more
        _signal(more, signal.SIGSTOP)
    _signal(killed, signal.SIGKILL)
    server.kill()
    wait_until(lambda: not any(map(is_running, killed)), "its children to end")


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def trial(server, seed):
    chance = random.Random(seed)
    inputs = f'name = "NAME"\nthings = {THINGS_MADE}\nseconds = 0.3\n'
    space = Workspace(server, THINGS | {"terraform.tfvars": inputs}, needs_approval=False)
    run, made = space.start(), chance.choice([0, *range(1, THINGS_MADE, 3)])
    wait_until(lambda: len(space.objects()) >= made, "some objects")
    time.sleep(chance.uniform(0, 0.3 if made else 1.5))
    kill(server, with_children=chance.random() < 0.6)
    server.start()

    found = space.settled(run)
    assert found["status"] in ("applied", "interrupted")[: 1 + (server.backing == "sqlite")], space.log(run)
    # Each object that the state lacks is named, and the approver deletes it.
    for id_ in space.objects().keys() - space.stored():
        assert any(f'"{space.objects()[id_]["name"]}"' in item["text"] for item in found["may_exist"]), found
        (server.team.things / "objects" / id_).unlink()
    if found["status"] == "interrupted":
        space.act(run, "release", acknowledge=[item["number"] for item in found["may_exist"]])
        assert (last := space.run(None))["status"] in ("applied", "no changes"), space.log(last["id"])
    assert list(Counter(it["name"] for it in space.objects().values()).values()) == [1] * THINGS_MADE
    assert space.stored() == space.objects().keys()
    assert space.log(run).count("Apply complete") <= 1
    return found["status"]


@pytest.mark.parametrize("backing", ["sqlite", "postgresql with workers"])
def test_many_kills(new_server, backing):
    with new_server(backing) as server:
        print(Counter(trial(server, seed) for seed in range(int(os.environ.get("KILLS", "40")))))
