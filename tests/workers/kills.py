"""Kills workers, the client and Temporal at seeded moments of an apply: `python -m tests.workers.kills [KILLS [SEED]]`.

It then does what the report tells a user to: it deletes the objects that may exist, and resumes. An object that is
neither in a state nor named in the report is lost, and a name that exists twice is doubled. Either fails.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.state.backends.aws import BUCKET
from tests.state.backends.service import load
from tests.support import toolchain
from tests.support.waiting import wait_until
from tests.workers.cluster import Team, Temporal

TARGETS = ("machine", "worker", "client", "server", "machine")
THINGS = 3


class Round:
    """One run over two chains of units, with up to so many kills."""

    def __init__(self, team, seed, kills):
        self.team, self.chance, self.left, self.counts = team, random.Random(seed), kills, Counter()
        self.names = [f"u{number}x" for number in range(kills + 1)]
        inputs = {"things": THINGS, "seconds": 0.3}
        needs = {name: {"after": before} for before, name in zip(self.names, self.names[2:], strict=False)}
        team.units(**{name: inputs | needs.get(name, {}) for name in self.names})
        team.worker("--slots=1"), team.worker("--slots=1")
        self.run = team.start("apply -parallelism=2", "--worker-timeout=3")
        self.log = team.enter_context(open(team.folder / "client.log", "w"))  # noqa: SIM115
        self.follow("attach")

    def follow(self, *words):
        words = ("runs", *words, self.run, *self.team.flags)
        self.client = self.team.client.start(*words, stdout=self.log, stderr=subprocess.STDOUT)
        self.team.callback(self.client.kill)

    def steps_started(self):
        return [worker.log().count("run started") for worker in self.team.workers]

    def play(self):
        while True:
            before = self.steps_started()
            wait_until(lambda: self.client.poll() is not None or self.steps_started() != before, "the run")  # noqa: B023
            if self.client.poll() is None:
                workers = zip(self.team.workers, before, self.steps_started(), strict=True)
                self.kill(next(worker for worker, old, new in workers if old != new))
            elif (shown := self.team.shown(self.run))["state"] == "interrupted":
                self.clear_up(shown["units"])
                self.follow("resume", "--acknowledge=all")
            elif shown["state"] == "running":
                self.follow("attach")
            else:
                assert shown["state"] == "succeeded", Path(self.log.name).read_text()[-3000:]
                return self.check()

    def kill(self, worker):
        if not self.left:
            return
        target, made = TARGETS[self.left % len(TARGETS)], len(self.team.calls("create"))
        # Most kills wait for objects to be in the making, and the others meet a step's start.
        if self.chance.random() < 0.8:
            wait_until(lambda: len(self.team.calls("create")) > made or self.client.poll() is not None, "a create")
        time.sleep(self.chance.uniform(0, 0.5))
        if self.client.poll() is not None:
            return
        self.left -= 1
        self.counts[f"kills of the {target}"] += 1
        if target == "client":
            self.client.kill()
        elif target == "server":
            self.team.temporal.kill()
            self.team.temporal.start()
        else:
            worker.kill() if target == "machine" else worker.process.kill()
            worker.process.wait()
            if self.chance.random() < 0.5 and target == "machine":  # It comes back without its disk.
                subprocess.run(["rm", "-rf", *worker.folder.iterdir()], check=True)
            worker.start().ready()

    def clear_up(self, units):
        for unit in (unit for unit in units if unit["status"] == "interrupted"):
            self.counts["interrupted units"] += 1
            ids = self.team.stored(unit["name"])[0]
            for id_, item in self.team.objects().items():
                if item["name"].startswith(unit["name"]) and id_ not in ids:
                    index = item["name"].removeprefix(unit["name"]) or 0
                    assert f"things_thing.it[{index}]" in unit["may_exist"], f"{item} is lost: {unit}"
                    (self.team.things / "objects" / id_).unlink()
                    self.counts["objects that were named as may exist"] += 1

    def check(self):
        states = [self.team.stored(name) for name in self.names]
        assert sorted(id_ for ids, _ in states for id_ in ids) == sorted(self.team.objects())
        assert self.team.made() == {f"{name}{index or ''}": 1 for name in self.names for index in range(THINGS)}
        assert not any(is_locked for _, is_locked in states)
        return self.counts + Counter(objects=len(self.team.objects()))


def main(kills=100, seed=1):
    counts = Counter()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        environment = toolchain.offline_environment(home, home / "cache")
        with Temporal(home) as temporal, load("s3").start(Path(tempfile.mkdtemp(dir=home))) as s3:
            while (left := kills - sum(count for what, count in counts.items() if what.startswith("kills"))) > 0:
                with Team(Path(tempfile.mkdtemp(dir=home)), environment, temporal, s3, f"s3://{BUCKET}/runs") as team:
                    counts += Round(team, seed, min(left, 10)).play()
                print(f"seed {seed}: {dict(sorted(counts.items()))}", flush=True)
                seed += 1
    print("Nothing was lost or doubled.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
