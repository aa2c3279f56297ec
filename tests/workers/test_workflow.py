"""The workflow on the real server, with steps that only say how they end.

`python -m tests.workers.test_workflow NAME` records its histories under recorded/NAME. A release's stay for good.
"""

import asyncio
import json
import sys
import tempfile
import time
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from temporalio import activity, workflow
from temporalio.client import WorkflowHistory
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Replayer, Worker

from madang._workers import run_state as states
from madang._workers.client.following import Follower
from madang._workers.client.runs import Execution, RunsClient
from madang._workers.connection import connect, data_converter, runs_queue
from madang._workers.keys import SharedKey
from madang._workers.run_state import Decision, Outcome, Run, Step, Unit, pool_queue
from madang._workers.settings import Cluster
from madang._workers.workflow import RUN_STEP, SETTLE_STEP, WORKFLOW, RunWorkflow
from tests.workers.cluster import Temporal

KEY = SharedKey(bytes(32))
RECORDED = Path(__file__).with_name("recorded")
TIMER = "timer_started_event_attributes"


class Script:
    """A unit named lost loses its first apply, and one named bad fails."""

    def __init__(self, run):
        self.run, self.steps = run, []

    @activity.defn(name=RUN_STEP)
    async def step(self, step: Step) -> Outcome:
        name = self.run.units[step.unit].name
        self.steps.append(f"{step.kind} {name}")
        if name == "lost" and step.changes_state and not step.lost:
            raise ApplicationError("gone", category=ApplicationErrorCategory.BENIGN)
        return Outcome(states.FAILED if name == "bad" else states.SUCCEEDED, plan=f"plan {name}", has_changes=True)

    @activity.defn(name=SETTLE_STEP)
    async def settle(self, step: Step) -> Outcome:
        return Outcome(states.LOST)


@asynccontextmanager
async def started(temporal, units, seconds=600, **settings):
    run = Run(uuid.uuid4().hex, "1", "", time.time() + seconds, units, "apply", "", "", changes_state=True, **settings)
    client, script = await connect(temporal.address, KEY, {}), Script(run)
    common = {"identity": "worker", "build_id": "1"}
    async with (
        Worker(client, task_queue=runs_queue(KEY.id), workflows=[RunWorkflow], activities=[script.settle], **common),
        Worker(client, task_queue=pool_queue("p", KEY.id, "1"), activities=[script.step], **common),
    ):
        handle = await client.start_workflow(WORKFLOW, run, id=run.id, task_queue=runs_queue(KEY.id))
        runs = RunsClient(client, KEY, Cluster(artifacts="none"), temporal.folder, {}, print)
        yield script, handle, Follower(runs, Execution(handle.result_run_id, run), lambda *_: None)


async def histories(client, handle):
    found, execution = [], handle.result_run_id
    while execution:
        found.append(await client.get_workflow_handle(handle.id, run_id=execution).fetch_history())
        execution = found[-1].events[-1].workflow_execution_continued_as_new_event_attributes.new_execution_run_id
    return found


async def long_story(temporal):
    """Plans, a wait, an apply that is lost, a wait, and more plans. With the histories as they were at each wait."""
    units = [Unit("net", "p", []), Unit("lost", "p", [0]), Unit("app", "p", [1])]
    recorded = {}
    async with started(temporal, units, state=states.PLANNING, needs_approval=True) as (script, handle, follower):
        client, run = follower._runs.client, await follower.follow()
        for number, word in enumerate(("approve", "resume", "approve")):
            while (
                not (latest := await client.get_workflow_handle(handle.id).fetch_history()).events[-1].HasField(TIMER)
            ):
                await asyncio.sleep(0.1)
            recorded[f"waiting-{number}"] = latest
            await handle.signal(word, Decision("mallory", "1", "another digest"))
            await handle.signal(word, Decision("ada", "1", run.digest))
            run = await follower.follow(has_decided=True)
        recorded |= {f"whole-{number}": history for number, history in enumerate(await histories(client, handle))}
    return script.steps, run, recorded


def test_only_the_lost_unit_and_those_after_it_are_planned_again(temporal):
    steps, run, _ = asyncio.run(long_story(temporal))
    assert steps == [
        *("plan net", "plan lost", "plan app", "apply net", "apply lost", "inspect lost"),
        *("plan lost", "plan app", "apply lost", "apply app"),
    ]
    assert run.state == states.SUCCEEDED and [text.split()[-1] for text in run.decisions] == ["ada"] * 3


def test_a_long_run_is_split_over_histories(temporal):
    units = [Unit("bad" if at == 20 else f"u{at}", "p", [at - 2] * (at > 1)) for at in range(24)]

    async def story():
        async with started(temporal, units, events_per_execution=30, parallelism=2) as (script, handle, follower):
            return script.steps, await follower.follow(), await histories(follower._runs.client, handle)

    steps, run, found = asyncio.run(story())
    assert sorted(steps) == sorted(f"run {unit.name}" for unit in units if unit.name != "u22")
    assert (run.state, run.units[22].status, run.units[22].blocker) == (states.FAILED, states.SKIPPED, 20)
    assert len(found) > 2 and max(len(history.events) for history in found) < 60


def test_fail_fast_remembers_a_failure_and_still_runs_a_resumed_unit(temporal):
    units = [Unit("a", "p", []), Unit("bad", "p", [], states.FAILED), Unit("resumed", "p", [], is_resumed=True)]

    async def story():
        async with started(temporal, units, fail_fast=True) as (script, _, follower):
            await follower.follow()
            return script.steps

    assert asyncio.run(story()) == ["run resumed"]


def test_a_cancel_calls_queued_steps_back(temporal):
    async def story():
        async with started(temporal, [Unit(name, "unserved", []) for name in "ab"], parallelism=2) as made:
            _, handle, follower = made
            while not (await handle.describe()).raw_description.pending_activities:
                await asyncio.sleep(0.05)
            await handle.signal("cancel", Decision("ada", "1", handle.id))
            return await asyncio.wait_for(follower.follow(), 3)

    run = asyncio.run(story())
    assert (run.state, [unit.status for unit in run.units]) == (states.CANCELLED, [states.SKIPPED] * 2)


def test_a_wait_expires(temporal):
    async def story():
        async with started(temporal, [Unit("a", "p", [], states.PLANNED)], 1, state=states.AWAITING_APPROVAL) as made:
            return made[0].steps, await made[2].follow(has_decided=True)

    steps, run = asyncio.run(story())
    assert (steps, run.state, run.units[0].status) == ([], states.EXPIRED, states.SKIPPED)


def replay(path, workflow_class):
    replayer = Replayer(workflows=[workflow_class], data_converter=data_converter(KEY), build_id="1")
    asyncio.run(replayer.replay_workflow(WorkflowHistory.from_json("recorded", path.read_text())))


def test_recorded_histories_replay():
    paths = sorted(RECORDED.glob("*/*.json"))
    assert len(paths) >= 10
    for path in paths:
        replay(path, RunWorkflow)


@workflow.defn(name=WORKFLOW, sandboxed=False)
class WithoutItsWait:
    @workflow.run
    async def run(self, run: Run) -> Run:
        return run


def test_the_replay_notices_a_changed_workflow():
    with pytest.raises(workflow.NondeterminismError):
        replay(RECORDED / "1/waiting-0.json", WithoutItsWait)


def without_places(data):
    """A history without the names of this machine's processes and files."""
    if isinstance(data, dict):
        return {key: without_places(it) for key, it in data.items() if key != "identity"}
    return list(map(without_places, data)) if isinstance(data, list) else data


if __name__ == "__main__":
    (folder := RECORDED / sys.argv[1]).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as home, Temporal(Path(home)) as server:
        for name, history in asyncio.run(long_story(server))[2].items():
            (folder / f"{name}.json").write_text(json.dumps(without_places(history.to_json_dict())) + "\n")
