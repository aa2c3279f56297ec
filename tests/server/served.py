"""A real `madang serve`, and its users. Each user is an HTTP client with their token, or with a browser's session."""

import re
import ssl
import subprocess
import uuid
from contextlib import ExitStack

import httpx

from tests.support.ports import free_port
from tests.support.waiting import wait_until

PASSWORD = "correct horse battery"


class User(httpx.Client):
    def call(self, method, path, body=None, status=None, **more):
        """A request under /api/v1, which must succeed or have this status. Gives its JSON."""
        response = self.request(method, f"/api/v1{path}", json=body, **more)
        assert response.status_code == status if status else response.is_success, (response.status_code, response.text)
        return response.json() if response.content else None

    def submit(self, action, status=None, **fields):
        """Send a form as a browser would, and follow where it leads."""
        proof = re.search(r'name="csrf_token" value="(\w+)"', self.get("/account").text)[1]
        response = self.post(action, data=fields | {"csrf_token": proof}, follow_redirects=True)
        assert response.status_code == (status or 200), response.text
        return response


class Served(ExitStack):
    """`admin` is the first administrator. `flags` and `environment` are the server's."""

    def __init__(self, folder, environment, *flags, certificate=None):
        super().__init__()
        self.folder, self.environment, self.certificate = folder, environment, certificate
        self.data = folder / "data"
        self.port, self.process = free_port(), None
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.port}"
        tls = ["--tls-cert", certificate, "--tls-key", certificate.with_suffix(".key")] if certificate else []
        self.flags = ["--listen", f"127.0.0.1:{self.port}", "--data-dir", self.data, "--rate-limit=10000", *tls, *flags]

    def __enter__(self):
        self.callback(self.kill)
        self.start()
        if link := re.search(r"/welcome/\w+", self.log()):
            self.admin = self._welcomed("admin", link[0])
        return self

    def start(self):
        starts = self.log().count("Serving at")
        with open(self.folder / "server.log", "a") as log:
            options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(["madang", "serve", *self.flags], env=self.environment, **options)
        wait_until(lambda: self.log().count("Serving at") > starts or self.process.poll() is not None, "the server")
        assert self.process.poll() is None, self.log()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        path = self.folder / "server.log"
        return path.read_text() if path.exists() else ""

    def client(self, token=None):
        verify = ssl.create_default_context(cafile=self.certificate) if self.certificate else False
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = self.enter_context(
            User(base_url=self.url, headers=headers, verify=verify, trust_env=False, timeout=30)
        )
        client.token = token
        return client

    def _welcomed(self, name, link):
        browser = self.client()
        assert browser.post(link, data={"password": PASSWORD}).status_code == 303
        user = self.client(re.search(r"madang_\w{48}", browser.submit("/account/tokens").text)[0])
        user.name, user.browser = name, browser
        return user

    def person(self, name=None, **more):
        """A user with a password. `.browser` is their session."""
        name = name or unique("user")
        return self._welcomed(name, self.admin.call("POST", "/users", {"name": name, **more})["invitation"])

    def program(self, workspace=None, role=None, reads_state=False):
        """A user who has only a token, which is quicker to make. With a role in a workspace, if one is named."""
        self.admin.call("POST", "/users", {"name": (name := unique("program")), "is_program": True})
        user = self.client(self.admin.call("POST", f"/users/{name}/tokens", {})["token"])
        user.name = name
        if role:
            self.admin.call("PUT", f"/workspaces/{workspace}/roles/{name}", {"role": role, "reads_state": reads_state})
        return user

    def workspace(self, **settings):
        return self.admin.call("POST", "/workspaces", {"name": unique("ws"), **settings})["name"]


def unique(start):
    return f"{start}-{uuid.uuid4().hex[:8]}"
