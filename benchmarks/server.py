"""The server under 50 clients at once: `python -m benchmarks.server [sqlite|postgresql] [SECONDS]`.

It has 1,000 workspaces, each with a state of 20 objects, and 20,000 runs, which are copies of one real run.
Each client sends its next request as soon as it has an answer, over plain HTTP. Four in five requests read. The
writes add to counters in states that the clients compete for, set variables, and queue runs under keys that are sent
twice. In the end each must be there exactly once.
"""

import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import func, insert, select, update

from madang._server.core.server import Server
from madang._server.core.settings import ServerSettings
from madang._server.runs.results import append_log, read_file, read_log, sealed_file
from madang._server.tables.operating import audit
from madang._server.tables.people import users
from madang._server.tables.runs import run_files, runs
from madang._server.tables.workspaces import roles, workspaces
from madang._server.tables.workspaces import variables as all_variables
from tests.server.forges import Clone
from tests.server.served import Served
from tests.state.backends.service import load
from tests.support import toolchain
from tests.support.waiting import wait_until

WORKSPACES, RUNS, CLIENTS, COUNTERS = 1000, 20_000, 50, 10
NAMES = [f"site-{number:04}" for number in range(WORKSPACES)]
MODULE = 'resource "terraform_data" "vm" {\n  count = 20\n  input = count.index\n}\noutput "count" { value = 0 }\n'


def fill(served: Served, server: Server, members: list[str]) -> dict[str, list[int]]:
    """Gives each workspace's runs. Its last one waits for approval, so that those queued behind it stay there."""
    (clone := Clone(served.folder / "infra")).commit({"main.tf": MODULE})
    admin, first = served.admin, served.workspace(repository=str(clone.folder), needs_approval=False)
    real = admin.call("POST", f"/workspaces/{first}/runs", {})["id"]
    wait_until(lambda: admin.call("GET", f"/workspaces/{first}/runs/{real}")["status"] == "applied")
    state = admin.get(f"/state/{first}").json()
    for name in NAMES:
        served.workspace(name=name, repository=str(clone.folder))
        for instance in state["resources"][0]["instances"]:
            instance["attributes"]["id"] = str(uuid.uuid4())
        admin.post(f"/state/{name}", json=state).raise_for_status()
    found = defaultdict(list)
    with server.database.writing() as connection:
        model = connection.execute(select(runs).where(runs.c.id == real)).one()._asdict()
        report, log = read_file(server, connection, real, "report"), read_log(server, connection, real, 0, 10**6)
        ids = dict(connection.execute(select(workspaces.c.name, workspaces.c.id)).all())
        model = {name: value for name, value in model.items() if name != "id"} | {"log_size": 0}
        for number in range(RUNS):
            name = NAMES[number % WORKSPACES]
            waits = {"status": "awaiting approval", "ended": None} if number >= RUNS - WORKSPACES else {}
            run_id = connection.scalar(insert(runs).returning(runs.c.id), model | waits | {"workspace_id": ids[name]})
            connection.execute(insert(run_files), sealed_file(server, run_id, "report", report))
            append_log(server, connection, run_id, log)
            found[name].append(run_id)
        for name in NAMES:
            connection.execute(
                update(workspaces).where(workspaces.c.name == name).values(latest_run_id=found[name][-1])
            )
        for user in connection.scalars(select(users.c.id).where(users.c.name.in_(members))).all():
            grant = {"user_id": user, "role": "administer", "reads_state": True}
            connection.execute(insert(roles), [grant | {"workspace_id": ids[name]} for name in NAMES])
    return found


class Client:
    """One connection, in a few lines, since a full client would take more of the two cores than the server."""

    def __init__(self, port: int, token: str, seed: int, times: dict[str, list[float]], written: Counter) -> None:
        self.port, self.token, self.chance, self.times, self.written = port, token, random.Random(seed), times, written

    async def send(self, label: str, method: str, path: str, body=None, key: str = "", statuses=(200, 201, 204)):
        data, started = b"" if body is None else json.dumps(body).encode(), time.perf_counter()
        head = [f"{method} {path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {self.token}"]
        head += [
            "Content-Type: application/json",
            f"Content-Length: {len(data)}",
            *[f"Idempotency-Key: {key}"] * bool(key),
        ]
        self.writer.write("\r\n".join([*head, "", ""]).encode() + data)
        first, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower().split("\r\n")
        size = next((int(line.partition(":")[2]) for line in lines if line.startswith("content-length")), 0)
        answer, status = await self.reader.readexactly(size), int(first.split()[1])
        self.times[label].append(time.perf_counter() - started)
        assert status in statuses, (path, status, answer[:300])
        return status, answer

    async def work(self, seconds: float, own_runs: dict[str, list[int]]) -> None:
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            name = self.chance.choice(NAMES)
            home, run = f"/workspaces/{name}", self.chance.choice(own_runs[name])
            reads = {
                "page: overview": "/",
                "page: workspaces": f"/workspaces?after={name}",
                "page: a workspace's runs": home,
                "page: a run": f"{home}/runs/{run}",
                "page: resources": f"{home}/resources",
                "page: history": f"{home}/history",
                "page: search": f"/search?q={uuid.uuid4().hex[:6]}",
                "API: workspaces": f"/api/v1/workspaces?after={name}",
                "API: runs": f"/api/v1{home}/runs",
                "API: a run": f"/api/v1{home}/runs/{run}",
                "API: a log": f"/api/v1{home}/runs/{run}/log",
                "API: a state": f"/state/{name}",
            }
            if self.chance.random() < 0.9:
                label = self.chance.choice(list(reads))
                await self.send(label, "GET", reads[label])
            else:
                await self.chance.choice((self.count, self.set_variable, self.queue_run))(name)
        self.writer.close()

    async def count(self, _: str) -> None:
        path, lock = f"/state/{self.chance.choice(NAMES[:COUNTERS])}", {"ID": str(uuid.uuid4()), "Operation": "count"}
        if (await self.send("write: lock", "LOCK", path, lock, statuses=(200, 423)))[0] == 200:
            state = json.loads((await self.send("API: a state", "GET", path))[1])
            state["serial"] += 1
            state["outputs"]["count"]["value"] += 1
            await self.send("write: a state", "POST", f"{path}?ID={lock['ID']}", state)
            await self.send("write: lock", "UNLOCK", path, lock)
            self.written["states"] += 1

    async def set_variable(self, name: str) -> None:
        path = f"/api/v1/workspaces/{name}/variables/terraform/v{uuid.uuid4().hex}"
        await self.send("write: a variable", "PUT", path, {"value": "1"})
        self.written["variables"] += 1

    async def queue_run(self, name: str) -> None:
        for key in [uuid.uuid4().hex] * 2:
            await self.send("write: a run", "POST", f"/api/v1/workspaces/{name}/runs", {}, key)
        self.written["runs"] += 1


def stored(served: Served, server: Server) -> Counter:
    counters = (served.admin.get(f"/state/{name}").json()["outputs"]["count"]["value"] for name in NAMES[:COUNTERS])
    with server.database.reading() as connection:
        queued = connection.scalar(select(func.count()).where(runs.c.status == "queued"))
        variables = connection.scalar(select(func.count()).select_from(all_variables))
        assert variables == connection.scalar(select(func.count()).where(audit.c.action == "variable.set"))
    return Counter(states=sum(counters), variables=variables, runs=queued)


def main(backing: str = "sqlite", seconds: str = "30") -> None:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = toolchain.offline_environment(home, home / "cache") | {"MADANG_SERVER_KEY": os.urandom(32).hex()}
        if backing == "postgresql":
            environment["MADANG_DATABASE"] = stack.enter_context(load("pg").start(home)).environment["PG_CONN_STR"]
        served = stack.enter_context(Served(home, environment))
        server = Server(
            ServerSettings(data_dir=served.data, environment=environment, database=environment.get("MADANG_DATABASE")),
            print,
        )
        members, times, written = [served.program() for _ in range(CLIENTS)], defaultdict(list), Counter()
        own_runs = fill(served, server, [member.name for member in members])

        async def load_it() -> None:
            clients = (Client(served.port, member.token, seed, times, written) for seed, member in enumerate(members))
            await asyncio.gather(*(client.work(float(seconds), own_runs) for client in clients))

        asyncio.run(load_it())
        assert stored(served, server) == written, (stored(served, server), written)
    everything = [item for found in times.values() for item in found]
    for label, found in (*sorted(times.items()), ("all", everything)):
        median, slow = statistics.median(found) * 1000, statistics.quantiles(found, n=20)[-1] * 1000
        print(f"{label:26} {len(found):6} requests, median {median:4.0f} ms, 95th percentile {slow:4.0f} ms")
    print(f"{len(everything) / float(seconds):.0f} requests a second. Each write is there once: {dict(written)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
