"""Runs on workers: `python -m benchmarks.workers [scaling] [overhead] [size]`.

Temporal's development server, the workers and the client share this machine. States are on an http server in this
process, artifacts in a folder, and each unit makes one object through a provider in Python.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.state.backends.service import load
from tests.support import toolchain
from tests.workers.cluster import Team, Temporal


@contextmanager
def team_of(temporal: Temporal, units: dict, workers: int, slots: int):
    home = Path(tempfile.mkdtemp(dir=temporal.folder))
    environment = toolchain.offline_environment(home, temporal.folder / "cache")
    with load("http").start(home) as backend, Team(home, environment, temporal, backend) as team:
        for _ in range(workers):
            team.worker(f"--slots={slots}")
        yield team.units(**units)


def seconds_to_apply(team: Team, count: int) -> float:
    words = team.words("apply", "--worker-timeout=30") if team.workers else ["run", "--all", "--", "apply"]
    started = time.perf_counter()
    with team.client.start(*words, stderr=subprocess.STDOUT) as client:
        output = client.communicate()[0]
    seconds = time.perf_counter() - started
    assert client.returncode == 0 and len(team.made()) == len(team.objects()) == count, output[-2000:]
    return seconds


def scaling(temporal: Temporal) -> None:
    units, times = {f"u{number}": {"seconds": 20} for number in range(16)}, []
    for workers in (1, 4):
        with team_of(temporal, units, workers, slots=2) as team:
            times.append(seconds_to_apply(team, len(units)))
    print(f"16 units that wait 20 s, 2 slots a worker: one {times[0]:.1f} s, four {times[1]:.1f} s", end="")
    print(f", {times[0] / times[1]:.2f} times as fast")


def overhead(temporal: Temporal) -> None:
    """In a chain nothing runs side by side, so all that a unit costs is seen."""
    units = {f"u{number}": {"after": f"u{number - 1}"} if number else {} for number in range(20)}
    times: dict[int, list[float]] = {0: [], 1: []}
    for workers in (0, 1) * 3:
        with team_of(temporal, units, workers, slots=1) as team:
            times[workers].append(seconds_to_apply(team, len(units)))
    here, there = map(statistics.median, times.values())
    print(
        f"A chain of 20 units: {here:.1f} s locally, {there:.1f} s on a worker, {(there - here) / 20:.2f} s more a unit"
    )


def size(temporal: Temporal) -> None:
    units = {f"u{number}": {"after": f"u{number - 100}"} if number >= 100 else {} for number in range(1000)}
    with team_of(temporal, units, workers=2, slots=2) as team:
        seconds = seconds_to_apply(team, len(units))
        run = json.loads(team.runs("list", "--json").stdout)[0]["id"]
    found = json.loads(temporal.ask("workflow", "list", "-q", f"WorkflowId = '{run}'", "-o", "json").stdout)
    events, megabytes = (max(int(it[name]) for it in found) for name in ("historyLength", "historySizeBytes"))
    last = json.loads(temporal.ask("workflow", "show", "-w", run, "-o", "json").stdout)["events"][-1]
    payload = len(last["workflowExecutionCompletedEventAttributes"]["result"]["payloads"][0]["data"]) * 3 / 4
    print(f"1,000 units, 4 slots: {seconds:.0f} s, in {len(found)} histories", end="")
    print(f" of at most {events} events and {megabytes / 1e6:.1f} MB. The largest payload has {payload / 1e3:.0f} kB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Temporal(Path(folder)) as server:
        for part in (scaling, overhead, size):
            if not sys.argv[1:] or part.__name__ in sys.argv:
                part(server)
