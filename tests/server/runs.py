"""A workspace with a git repository of its own, whose objects can be counted."""

import os
import subprocess
import time

from tests.server.served import unique
from tests.support.waiting import wait_until
from tests.workers.cluster import MODULE, PROVIDER

BUSY = ("queued", "planning", "applying")
THINGS = {"main.tf": MODULE, "providers/things.py": PROVIDER}
_GIT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Repository:
    def __init__(self, folder, files):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.commit(files)

    def git(self, *words):
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "protocol.file.allow=always"]
        done = subprocess.run(["git", *who, *words], cwd=self.folder, env=_GIT, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="A change"):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


class Workspace:
    """By default its root makes one object, which has the workspace's name. NAME in a file stands for that name."""

    def __init__(self, server, files=None, **settings):
        self.server, self.admin, self.name = server, server.admin, unique("ws")
        files = files or THINGS | {"terraform.tfvars": 'name = "NAME"\n'}
        files = {path: text.replace("NAME", self.name) for path, text in files.items()}
        self.repository = Repository(server.folder / "repositories" / self.name, files)
        self.admin.call(
            "POST", "/workspaces", {"name": self.name, "repository": str(self.repository.folder), **settings}
        )
        self.path = f"/workspaces/{self.name}"

    @classmethod
    def named(cls, server, name):
        """One that has been made in another way."""
        space = cls.__new__(cls)
        space.server, space.admin, space.name, space.path = server, server.admin, name, f"/workspaces/{name}"
        return space

    def set(self, name, value, kind="terraform", **more):
        self.admin.call("PUT", f"{self.path}/variables/{kind}/{name}", {"value": value, **more})

    def start(self, kind="apply", user=None, **more):
        return (user or self.admin).call("POST", f"{self.path}/runs", {"kind": kind, **more})["id"]

    def show(self, run):
        return self.admin.call("GET", f"{self.path}/runs/{run}")

    def log(self, run):
        return self.admin.get(f"{self.path}/runs/{run}/log").text

    def settled(self, run, status=None):
        """The run once it has ended or waits for an approval."""
        # The pause leaves the processor to the run.
        wait_until(lambda: self.show(run)["status"] not in BUSY or time.sleep(0.07), f"run {run}")
        found = self.show(run)
        assert status in (None, found["status"]), (found["status"], found["problem"], self.log(run))
        return found

    def run(self, status, kind="apply", **more):
        return self.settled(self.start(kind, **more), status)

    def act(self, run, action, user=None, status=None, **body):
        return (user or self.admin).call("POST", f"{self.path}/runs/{run}/{action}", body, status)

    def approve(self, run, user=None, status=None, **more):
        return self.act(run["id"], "approve", user, status, **{"digest": run["digest"], **more})

    def applied(self, run, **more):
        self.approve(run, **more)
        return self.settled(run["id"], "applied")

    def objects(self):
        return {id_: it for id_, it in self.server.team.objects().items() if it["name"].startswith(self.name)}

    def stored(self, unit=""):
        """The ids of the objects in a state."""
        answer = self.admin.get(f"/state/{self.name}/{unit}".rstrip("/"))
        resources = answer.json()["resources"] if answer.status_code == 200 else ()
        return {
            it["attributes"]["id"] for block in resources if block["mode"] == "managed" for it in block["instances"]
        }

    def wait_for_call(self, kind, suffix="", count=1):
        calls = self.server.team.calls
        wait_until(lambda: [it[0] for it in calls(kind)].count(self.name + suffix) >= count, f"a {kind}")

    def audited(self):
        return [(it["actor"], it["action"]) for it in self.admin.call("GET", f"/audit?workspace={self.name}")]
