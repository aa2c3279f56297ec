"""A real Temporal server, worker processes, and a tree of units for them. `python -m` installs the server."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from tests.state.backends.aws import BUCKET, aws_client
from tests.state.backends.prefixes import install_prefix
from tests.support import toolchain
from tests.support.engines import Engine
from tests.support.ports import free_port
from tests.support.units import write_tree
from tests.support.waiting import is_running, wait_until

PREFIX = toolchain.ROOT / "temporal"
RELAY = (sys.executable, "-I", str(Path(__file__).with_name("relay.py")))
LAB_PORT = 8080  # in the namespace of a worker that is walled in
MODULE = """
terraform {
  required_providers {
    things = { source = "madang.local/python/things" }
  }
}

variable "name" {}
variable "value" { default = "" }
variable "url" { default = "" }
variable "seconds" { default = 0 }
variable "things" { default = 1 }
variable "secret" {
  default   = ""
  sensitive = true
}

resource "things_thing" "it" {
  count   = var.things
  name    = count.index == 0 ? var.name : "${var.name}${count.index}"
  value   = var.value
  secret  = var.secret
  seconds = var.seconds
  url     = var.url
}

output "id" { value = things_thing.it[0].id }
output "value" { value = things_thing.it[0].value }
output "secret" {
  value     = var.secret
  sensitive = true
}
"""
PROVIDER = Path(__file__).with_name("things.py").read_text()


def install():
    install_prefix(PREFIX, ["temporalio-cli==1.7.0"])


class Temporal:
    """The development server, with its database in a file, so that it can be killed and started again."""

    def __init__(self, folder):
        self.folder, self.port, self._process = folder, free_port(), None
        self.address = f"127.0.0.1:{self.port}"
        self._environment = {"HOME": str(folder), "PATH": os.defpath}

    def start(self):
        command = [PREFIX / "bin/temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--db-filename", self.folder / "temporal.db"]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        wait_until(lambda: self.ask("operator", "namespace", "describe", "-n", "default").returncode == 0, "Temporal")
        return self

    def ask(self, *words):
        command = [PREFIX / "bin/temporal", *words, "--address", self.address]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True)

    def kill(self):
        self._process.kill()
        self._process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def descendants(pid):
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (task / "children").read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


class Worker:
    def __init__(self, team, name, flags, environment, prefix=()):
        self.name, self.folder = name, team.folder / name
        self.folder.mkdir(exist_ok=True)
        self._log = self.folder.with_suffix(".log")
        self._command = [*prefix, "madang", "worker", "--work-dir", self.folder, *team.flags, *flags]
        self._environment = team.environment | {"WORKER": name, "TMPDIR": team.temporary} | environment
        self._frozen = []

    def start(self):
        with open(self._log, "w") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(self._command, cwd=self.folder, env=self._environment, **options)
        return self

    def ready(self):
        wait_until(lambda: "Serving" in self.log() or self.process.poll() is not None, self.name)
        assert self.process.poll() is None, self.log()
        return self

    def log(self):
        return self._log.read_text()

    def freeze(self):
        """Stop it and its steps, as a machine that hangs."""
        while self.process.poll() is None and (
            more := [pid for pid in (self.process.pid, *descendants(self.process.pid)) if pid not in self._frozen]
        ):
            self._signal(more, signal.SIGSTOP)
            self._frozen += more

    def thaw(self, number=signal.SIGCONT):
        self._signal(frozen := self._frozen, number)
        self._frozen = []
        return frozen

    def kill(self):
        """As a machine that loses its power."""
        self.freeze()
        killed = self.thaw(signal.SIGKILL)
        self.process.wait()
        wait_until(lambda: not any(map(is_running, killed[1:])), "its steps to end")

    def _signal(self, pids, number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


class Team(ExitStack):
    """A key, a pool's name and a tree of one test's own, on servers that tests share."""

    def __init__(self, folder, environment, temporal, backend=None, artifacts=None):
        super().__init__()
        self.folder, self.temporal, self.backend = folder, temporal, backend
        self.name = uuid.uuid4().hex[:8]
        self.things, self.workers = folder / "things", []
        self.temporary = self.enter_context(TemporaryDirectory(prefix="w", dir="/tmp"))
        for part in ("objects", "hold"):
            (self.things / part).mkdir(parents=True)
        (self.things / "calls").touch()
        self.artifacts = artifacts or str(folder / "artifacts")
        self.environment = environment | (backend.environment if backend else {})
        self.environment |= {"THINGS": str(self.things), "USER": "ada"}
        self.environment |= {"MADANG_WORKER_KEY": os.urandom(32).hex(), "MADANG_ARTIFACTS": self.artifacts}
        self.flags = ["--temporal", temporal.address] if temporal else []
        self.client = Engine("madang", folder / "repository", self.environment)
        self.tree = self.client.folder

    def worker(self, *flags, pool="", prefix=(), **environment):
        flags = flags if pool is None else ["--pool", self.name + pool, *flags]
        self.workers.append(worker := Worker(self, f"w{len(self.workers)}", flags, environment, prefix))
        self.callback(worker.kill)
        return worker.start().ready()

    def walled_in_worker(self, *flags, pool=""):
        """A worker in a network namespace, with a web server that only it can reach.

        It reaches Temporal and the states' server through a relay. Stopping `worker.link` cuts it off.
        """
        states = self.backend.environment.get("AWS_ENDPOINT_URL") or self.backend.settings("")["address"]
        ports = [self.temporal.port, urlsplit(states).port]
        sockets = [(str(port), f"{self.temporary}/{port}") for port in ports]
        link = self._started([*RELAY, *(place for pair in sockets for place in pair[::-1])])
        inside = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
        namespace = self._started([*inside, *RELAY, *(place for pair in sockets for place in pair)])
        enter = ["nsenter", f"--net=/proc/{namespace.pid}/ns/net"]
        self._started([*enter, sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", str(LAB_PORT)])
        worker = self.worker(*flags, pool=pool, prefix=enter)
        worker.link = link
        return worker

    def _started(self, command):
        options = {"cwd": self.temporary, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = self.enter_context(subprocess.Popen(command, **options))
        self.callback(process.kill)
        assert process.stdout.readline(), command
        return process

    def units(self, **units):
        """Write Terragrunt units. Each is given as its inputs, in which `after` names the unit that it needs."""
        config = "".join(f"    {k} = {json.dumps(v)}\n" for k, v in self.backend.settings(f"{self.name}/UNIT").items())
        files = {
            "module/main.tf": MODULE,
            "module/providers/things.py": PROVIDER,
            "root.hcl": f'remote_state {{\n  backend = "{self.backend.kind}"\n'
            '  generate = { path = "backend.tf", if_exists = "overwrite" }\n'
            f"  config = {{\n{config.replace('UNIT', '${path_relative_to_include()}')}  }}\n}}\n"
            'terraform { source = "${get_parent_terragrunt_dir()}/module" }\n',
        }
        for name, given in units.items():
            inputs = {key: json.dumps(value) for key, value in ({"name": name.rpartition("/")[2]} | given).items()}
            text = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
            if inputs.pop("after", None):
                text += f'dependency "up" {{ config_path = "{os.path.relpath(given["after"], name)}" }}\n'
                inputs.setdefault("value", "dependency.up.outputs.id")
            files[name] = text + "inputs = {\n" + "".join(f"  {k} = {v}\n" for k, v in inputs.items()) + "}\n"
        write_tree(self.tree, files)
        return self

    def words(self, command, *flags):
        own = ("--pool", self.name, "--worker-timeout", "4")
        return ["run", "--all", "--no-color", *self.flags, *own, *flags, "--", *command.split()]

    def run(self, command, *flags, **options):
        return self.client.run(*self.words(command, *flags), **options)

    def start(self, command, *flags):
        """Start a run, and give its id."""
        return self.run(command, "--detach", *flags).stdout.strip()

    @contextmanager
    def following(self, command, *flags):
        """A client whose output is read as it comes, both streams in one. It is killed in the end, or if it hangs."""
        with self.client.start(*self.words(command, *flags), stderr=subprocess.STDOUT) as client:
            (watchdog := threading.Timer(60, client.kill)).start()
            try:
                yield client
            finally:
                watchdog.cancel()
                client.kill()

    def runs(self, *words, **options):
        return self.client.run("runs", *words, *self.flags, **options)

    def shown(self, run):
        return json.loads(self.runs("show", run, "--json").stdout)

    def statuses(self, run):
        return {unit["name"]: unit["status"] for unit in self.shown(run)["units"]}

    def here(self, command, *flags, **options):
        """The same run on this machine, in a copy, so that it leaves nothing in the tree."""
        copy = shutil.copytree(self.tree, self.folder / uuid.uuid4().hex / self.tree.name, symlinks=True)
        words = ["run", "--all", "--no-color", *flags, "--", *command.split()]
        return Engine("madang", copy, self.environment).run(*words, **options)

    def stored(self, unit):
        """The ids in a unit's state, and whether it is locked."""
        if self.backend.kind == "http":
            server, path = self.state_server, f"/{self.name}/{unit}"
            data, is_locked = server.states.get(path), path in server.locks
        else:
            client, key = aws_client("s3", self.environment), f"{self.name}/{unit}/state"
            keys = [item["Key"] for item in client.list_objects_v2(Bucket=BUCKET, Prefix=key).get("Contents", ())]
            data = key in keys and client.get_object(Bucket=BUCKET, Key=key)["Body"].read()
            is_locked = f"{key}.tflock" in keys
        resources = json.loads(data)["resources"] if data else []
        return [item["attributes"]["id"] for it in resources for item in it["instances"]], is_locked

    @property
    def state_server(self):
        return self.backend.settings.__self__

    def objects(self):
        return {path.name: json.loads(path.read_text()) for path in (self.things / "objects").iterdir()}

    def made(self):
        return dict(Counter(item["name"] for item in self.objects().values()))

    def calls(self, kind):
        """Each call of this kind, as the object's name and the worker's."""
        lines = (line.split() for line in (self.things / "calls").read_text().splitlines())
        return [tuple(line[1:]) for line in lines if line[0] == kind]

    def hold(self, call):
        (self.things / "hold" / call).touch()

    def release(self, call):
        (self.things / "hold" / call).unlink()

    def worker_in(self, kind, name, count=1):
        """Wait for a call, and give the worker that is making it."""
        wait_until(lambda: sum(call[0] == name for call in self.calls(kind)) >= count, f"the {kind} of {name}")
        by = [call[1] for call in self.calls(kind) if call[0] == name][count - 1]
        return next(worker for worker in self.workers if worker.name == by)


def run_id(result):
    return re.search(r"\d{8}-\d{6}-[0-9a-f]{6}", result.stderr)[0]


if __name__ == "__main__":
    install()
    # py-rattler's threads sometimes crash the interpreter while it shuts down.
    sys.stdout.flush()
    os._exit(0)
