"""Forges for the tests, each with the repository acme/infra. `python -m` installs Gitea.

Gitea is the real program. The others are fakes, after GitHub's OpenAPI description and GitLab's API manual.
Each has the users bot and member, who may push, and stranger, who may not.
"""

import hmac
import itertools
import json
import os
import pwd
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shutil import copy
from urllib.parse import parse_qs, unquote, urlencode

import httpx

from tests.state.backends.prefixes import install_prefix
from tests.state.backends.service import running
from tests.support import toolchain
from tests.support.ports import free_port, listens
from tests.support.units import write_tree
from tests.support.waiting import wait_until

PREFIX = toolchain.ROOT / "gitea"
USERS = {"bot": 1, "member": 2, "stranger": 3}
PASSWORD = "a-long-password"
_SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
SKIP_TLS_VERIFY = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


def install():
    install_prefix(PREFIX, ["gitea==1.25.5"])


class Clone:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-b", "main")

    def git(self, *words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return subprocess.run(
            command, cwd=self.folder, env=environment, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, files):
        write_tree(self.folder, files)
        self.git("add", ".")
        self.git("commit", "-m", "A change")
        return self.git("rev-parse", "HEAD")


class Gitea:
    kind = "gitea"

    def __init__(self, url, tokens):
        self.url, self.tokens, self.token = url, tokens, tokens["bot"]
        self._api = httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=30)
        self._call("member", "POST", "/orgs", username="acme")

    def new_repository(self):
        """It replaces the last one, and its fork."""
        for user, owner in (("stranger", "stranger"), ("member", "acme")):
            self._api.delete(f"/repos/{owner}/infra", headers={"Authorization": f"token {self.tokens[user]}"})
        self._call("member", "POST", "/orgs/acme/repos", name="infra", default_branch="main")
        self._call("member", "PUT", "/repos/acme/infra/collaborators/bot", permission="write")

    def _call(self, user, method, path, **body):
        response = self._api.request(
            method, path, json=body or None, headers={"Authorization": f"token {self.tokens[user]}"}
        )
        assert response.is_success, response.text
        return response.content and response.json()

    def add_webhook(self, url, secret):
        config = {"url": url, "content_type": "json", "secret": secret}
        self._call(
            "member",
            "POST",
            "/repos/acme/infra/hooks",
            type="gitea",
            active=True,
            events=["push", "pull_request"],
            config=config,
        )

    def push(self, clone, user, branch):
        if user == "stranger" and not self._call(user, "GET", "/repos/acme/infra/forks"):
            self._call(user, "POST", "/repos/acme/infra/forks", name="infra")
        owner = "acme" if user == "member" else user
        clone.git(
            "push",
            self.url.replace("//", f"//{user}:{self.tokens[user]}@") + f"/{owner}/infra.git",
            f"HEAD:refs/heads/{branch}",
        )

    def open(self, user, branch):
        head = branch if user == "member" else f"{user}:{branch}"
        return self._call(user, "POST", "/repos/acme/infra/pulls", head=head, base="main", title="<b>A change</b>")[
            "number"
        ]

    def merge(self, number):
        headers = {"Authorization": f"token {self.tokens['member']}"}
        wait_until(
            lambda: (
                self._api.post(
                    f"/repos/acme/infra/pulls/{number}/merge", json={"Do": "merge"}, headers=headers
                ).is_success
            ),
            "the merge",
        )

    def comment(self, user, number, text):
        self._call(user, "POST", f"/repos/acme/infra/issues/{number}/comments", body=text)

    def comments(self, number):
        return [
            it["body"]
            for it in self._call("member", "GET", f"/repos/acme/infra/issues/{number}/comments")
            if it["user"]["login"] == "bot"
        ]

    def status(self, commit):
        found = self._call("member", "GET", f"/repos/acme/infra/commits/{commit}/status")["statuses"]
        return found and (found[0]["status"], found[0]["description"])


@contextmanager
def running_gitea():
    # Not under pytest's folder, which only its owner can enter: Gitea refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="madang-gitea-") as home:
        port, options = free_port(), {"cwd": home, "env": {"PATH": os.defpath, "HOME": home}}
        Path(home, "app.ini").write_text(_SETTINGS.format(home=home, port=port))
        program = [PREFIX / "bin/gitea", "--config", f"{home}/app.ini"]
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            subprocess.run(["chown", "-R", f"{nobody.pw_uid}", home], check=True)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            options["env"]["USER"] = "nobody"
            if not all(parent.stat().st_mode & 0o001 for parent in program[0].resolve().parents):
                program[0] = copy(program[0], home)
        with running([*program, "web"], Path(home, "log.txt"), lambda: listens(port), **options):
            url, tokens = f"http://127.0.0.1:{port}", {}
            for user in USERS:
                words = [
                    "admin",
                    "user",
                    "create",
                    "--username",
                    user,
                    "--password",
                    PASSWORD,
                    "--email",
                    f"{user}@example.com",
                ]
                words += [
                    "--must-change-password=false",
                    "--admin=false",
                    "--access-token",
                    "--access-token-scopes=all",
                ]
                made = subprocess.run([*program, *words], capture_output=True, text=True, check=True, **options)
                tokens[user] = re.search(r"[0-9a-f]{40}", made.stdout)[0]
            yield Gitea(url, tokens)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path, _, query = self.path.partition("?")
        body, fake = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.server
        if path.startswith("/acme/infra.git/"):
            variables = {
                "GIT_PROJECT_ROOT": str(fake.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": path.removeprefix("/acme"),
            }
            variables |= {
                "REQUEST_METHOD": self.command,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
            }
            variables |= {"HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "", "PATH": os.environ["PATH"]}
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\n"
                + subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
            )
            return
        page = int(parse_qs(query).get("page", [1])[0])
        status, answer = (
            (503, {})
            if fake.is_down
            else fake.answer(f"{self.command} {path}", self.headers, body and json.loads(body), page)
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PUT = do_PATCH = do_GET


class _Fake(ThreadingHTTPServer):
    """`deliveries` has each webhook that it has sent. Its pages hold one comment each."""

    token = "the-bots-token"

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url, self.is_down = folder, f"http://127.0.0.1:{self.server_port}", False
        self.heads, self.pulls, self.notes, self.statuses, self.deliveries = {}, {}, {}, {}, []
        self._ids, self._hook = itertools.count(1), None
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", folder / "infra.git"], check=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_webhook(self, url, secret):
        self._hook = url, secret

    def deliver(self, body, headers):
        return httpx.post(self._hook[0], content=body, headers=headers, verify=False, trust_env=False)

    def _send(self, payload):
        if self._hook:
            self.deliveries.append(self.signed(payload, self._hook[1]))
            assert self.deliver(*self.deliveries[-1]).status_code == 202

    def _set(self, ref, commit):
        self._clone.git("push", "--force", str(self.folder / "infra.git"), f"{commit}:{ref}")

    def push(self, clone, user, branch):
        self._clone, self.heads[user, branch] = clone, (commit := clone.git("rev-parse", "HEAD"))
        self._pushed(user, branch, commit)

    def _pushed(self, user, branch, commit):
        if user == "member":
            self._set(f"refs/heads/{branch}", commit)
            self._send(self.push_event(branch, commit))
        for number in [number for number, pull in self.pulls.items() if pull[:2] == [user, branch]]:
            self._set(self.REF.format(number), commit)
            self._send(self.pull_event(number))

    def open(self, user, branch):
        self.pulls[number := len(self.pulls) + 1] = [user, branch, True]
        self._set(self.REF.format(number), self.heads[user, branch])
        self._send(self.pull_event(number))
        return number

    def merge(self, number):
        self.pulls[number][2] = False
        self.heads["member", "main"] = self.heads[tuple(self.pulls[number][:2])]
        self._pushed("member", "main", self.heads["member", "main"])
        self._send(self.pull_event(number))

    def comment(self, user, number, text):
        id_ = next(self._ids)
        self.notes[id_] = {"id": id_, "body": text, self.AUTHOR: {"id": USERS[user]}, "on": number}
        return self.notes[id_]

    def comments(self, number):
        return [
            it["body"] for it in self.notes.values() if it["on"] == number and it[self.AUTHOR]["id"] == USERS["bot"]
        ]

    def status(self, commit):
        return self.statuses.get(commit)

    def _comments(self, method, number, body, page):
        if method == "POST":
            return 201, self.comment("bot", int(number), body["body"])
        return 200, [it for it in self.notes.values() if it["on"] == int(number)][page - 1 : page]

    def _edit(self, id_, body):
        if (note := self.notes.get(int(id_))) is None or note[self.AUTHOR]["id"] != USERS["bot"]:
            return 403 if note else 404, {}
        note["body"] = body["body"]
        return 200, note

    def _branch(self, name, field):
        return (200, {"commit": {field: head}}) if (head := self.heads.get(("member", unquote(name)))) else (404, {})


class FakeGitHub(_Fake):
    kind, REF, AUTHOR = "github", "refs/pull/{}/head", "user"

    def signed(self, payload, secret):
        body = urlencode({"payload": json.dumps(payload)}).encode()
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        return body, {"X-Hub-Signature-256": f"sha256={signature}", "Content-Type": "application/x-www-form-urlencoded"}

    def push_event(self, branch, commit):
        return {
            "ref": f"refs/heads/{branch}",
            "after": commit,
            "repository": {"full_name": "acme/infra"},
            "sender": {"login": "member"},
        }

    def pull_event(self, number):
        return {"number": number, "pull_request": {"number": number}, "repository": {"full_name": "acme/infra"}}

    def answer(self, request, headers, body, page):
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}
        match request.replace(" /api/v3/", "/").replace("/repos/acme/infra/", "/").split("/"):
            case ["GET", "user"]:
                return 200, {"id": USERS["bot"]}
            case ["GET", "pulls", number]:
                user, branch, is_open = self.pulls[int(number)]
                head = {"ref": branch, "sha": self.heads[user, branch], "repo": {"id": 1 if user == "member" else 2}}
                facts = {
                    "state": "open" if is_open else "closed",
                    "title": "<b>A change</b>",
                    "user": {"login": user, "id": USERS[user]},
                }
                return 200, facts | {"head": head, "base": {"ref": "main", "repo": {"id": 1}}}
            case ["GET", "branches", *name]:
                return self._branch("/".join(name), "sha")
            case ["GET", "collaborators", user, "permission"]:
                return 200, {"permission": "read" if user == "stranger" else "write"}
            case ["GET" | "POST" as method, "issues", number, "comments"]:
                return self._comments(method, number, body, page)
            case ["PATCH", "issues", "comments", id_]:
                return self._edit(id_, body)
            case ["POST", "statuses", commit] if body["state"] in ("error", "failure", "pending", "success"):
                self.statuses[commit] = body["state"], body["description"]
                return 201, {}
        return 404, {}


class FakeGitLab(_Fake):
    kind, REF, AUTHOR = "gitlab", "refs/merge-requests/{}/head", "author"

    def signed(self, payload, secret):
        return json.dumps(payload).encode(), {"X-Gitlab-Token": secret, "Content-Type": "application/json"}

    def push_event(self, branch, commit):
        facts = {"ref": f"refs/heads/{branch}", "after": commit, "user_username": "member"}
        return {"object_kind": "push", "project": {"path_with_namespace": "acme/infra"}, **facts}

    def pull_event(self, number):
        return {
            "object_kind": "merge_request",
            "project": {"path_with_namespace": "acme/infra"},
            "object_attributes": {"iid": number},
        }

    def answer(self, request, headers, body, page):
        if headers["PRIVATE-TOKEN"] != self.token:
            return 401, {}
        match request.replace(" /api/v4/", "/").replace("/projects/acme%2Finfra/", "/").split("/"):
            case ["GET", "user"]:
                return 200, {"id": USERS["bot"]}
            case ["GET", "merge_requests", number]:
                user, branch, is_open = self.pulls[int(number)]
                facts = {
                    "state": "opened" if is_open else "merged",
                    "title": "<b>A change</b>",
                    "sha": self.heads[user, branch],
                }
                facts |= {
                    "source_branch": branch,
                    "target_branch": "main",
                    "author": {"username": user, "id": USERS[user]},
                }
                return 200, facts | {"source_project_id": 1 if user == "member" else 2, "target_project_id": 1}
            case ["GET", "repository", "branches", name]:
                return self._branch(name, "id")
            case ["GET", "members", "all", user] if int(user) != USERS["stranger"]:
                return 200, {"access_level": 30}
            case ["GET" | "POST" as method, "merge_requests", number, "notes"]:
                return self._comments(method, number, body, page)
            case ["PUT", "merge_requests", _, "notes", id_]:
                return self._edit(id_, body)
            case ["POST", "statuses", commit]:
                if "ref" not in body and any(who != "member" and it == commit for (who, _), it in self.heads.items()):
                    return 404, {"message": "404 References for commit Not Found"}
                is_repeated = body["state"] == "pending" and self.statuses.get(commit, [""])[0] == "pending"
                if is_repeated or body["state"] not in (
                    "pending",
                    "running",
                    "success",
                    "failed",
                    "canceled",
                    "skipped",
                ):
                    return 400, {}
                self.statuses[commit] = body["state"].replace("failed", "failure"), body["description"]
                return 201, {}
        return 404, {}


if __name__ == "__main__":
    install()
    # py-rattler's threads sometimes crash the interpreter while it shuts down.
    sys.stdout.flush()
    os._exit(0)
