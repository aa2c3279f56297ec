"""A fake of HCP Terraform's API, written from its manual. It does what madang's own server does not.

Its links lead to another host, its pages are short, it takes in an upload late, and it runs workspaces remotely.
"""

import base64
import hashlib
import json
import re
import ssl
from urllib.parse import parse_qsl, urlsplit

from tests.support.web_server import _Handler, _Server

TOKEN = "abc.atlasv1.secret-of-the-fake"


class Host(_Server):
    def __init__(self, certificate, answer):
        super().__init__(_Answering)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.answer = answer


class _Answering(_Handler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append((self.command, url.path, self.headers["Authorization"]))
        status, answer = self.server.answer(self, url.path, dict(parse_qsl(url.query)), body)
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET


def refusal(status, detail):
    return status, {"errors": [{"status": str(status), "title": "error", "detail": detail}]}


class Workspace:
    def __init__(self, name, mode="remote", tags=(), state=None):
        self.name, self.mode, self.tags, self.state = name, mode, list(tags), state
        self.id, self.is_locked, self.hides_state = f"ws-{name.encode().hex()}", False, False
        self.next_name = None  # which it gets once it is locked
        self.pending = None  # the attributes of a version that awaits its upload
        self.slow_unlocks, self.is_unprocessed = 0, False

    def entry(self):
        attributes = {"name": self.name, "execution-mode": self.mode, "locked": self.is_locked, "tag-names": self.tags}
        current = {"data": self.state and {"id": "sv-1", "type": "state-versions"}}
        related = {"current-state-version": current}
        return {"id": self.id, "attributes": attributes, "relationships": related}


class FakeHcp:
    """The organization "acme". `archive` is the host of its links, and refuses uploads while `is_archive_full`."""

    def __init__(self, certificate):
        self.api, self.archive = Host(certificate, self._api), Host(certificate, self._archive)
        self.workspaces, self.is_archive_full = {}, False

    def add(self, name, **more):
        return self.workspaces.setdefault(name, Workspace(name, **more))

    def _archive(self, request, path, query, body):
        workspace = self.workspaces[path.rpartition("/")[2]]
        if request.command == "GET":
            return 200, b"" if workspace.is_unprocessed else workspace.state
        if self.is_archive_full or not workspace.pending or workspace.pending["md5"] != hashlib.md5(body).hexdigest():
            return 400, b""
        workspace.state, workspace.pending, workspace.slow_unlocks = body, None, 1
        return 200, b""

    def _api(self, request, path, query, body):
        if path == "/.well-known/terraform.json":
            return 200, {"tfe.v2": "/elsewhere/v2/"}
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return refusal(401, "unauthorized")
        path, sent = path.removeprefix("/elsewhere/v2/"), json.loads(body or b"{}").get("data")
        if path == "organizations/acme/entitlement-set":
            return 200, {"data": {"id": "org-1", "attributes": {"operations": True}}}
        if path == "organizations/acme/workspaces":
            return self._create(sent) if sent else self._list(query)
        if found := self.workspaces.get(path.removeprefix("organizations/acme/workspaces/")):
            return 200, {"data": found.entry()}
        for workspace in list(self.workspaces.values()):
            if match := re.fullmatch(rf"workspaces/{workspace.id}(?:/(.+))?", path):
                return self._act(workspace, match[1], sent) if match[1] else (200, {"data": workspace.entry()})
        return refusal(404, "not found")

    def _create(self, sent):
        tags = [tag["attributes"]["name"] for tag in sent["relationships"].get("tags", {}).get("data", [])]
        mode = sent["attributes"].get("execution-mode", "remote")
        return 201, {"data": self.add(sent["attributes"]["name"], mode=mode, tags=tags).entry()}

    def _list(self, query):
        tags, page = set(query.get("search[tags]", "").split(",")) - {""}, int(query.get("page[number]", 1))
        found = [
            it for it in self.workspaces.values() if query.get("search[name]", "") in it.name and tags <= {*it.tags}
        ]
        paging = {"current-page": page, "next-page": page + 1 if found[2 * page :] else None}
        return 200, {"data": [it.entry() for it in found[2 * page - 2 : 2 * page]], "meta": {"pagination": paging}}

    def _act(self, workspace, action, sent):
        link = f"https://{self.archive.host}/v1/object/{workspace.name}"
        if action == "current-state-version":
            if workspace.hides_state or not workspace.state:
                return refusal(404, "not found")
            return 200, {"data": {"id": "sv-1", "attributes": {"hosted-state-download-url": link}}}
        if action == "relationships/tags":
            workspace.tags += [tag["attributes"]["name"] for tag in sent]
            return 204, b""
        if action == "actions/lock" and workspace.next_name:
            self.workspaces[workspace.next_name] = self.workspaces.pop(workspace.name)
            workspace.name, workspace.next_name = workspace.next_name, None
        if action == "state-versions":
            return self._store(workspace, sent["attributes"], link)
        if action == "actions/unlock" and (workspace.pending or workspace.slow_unlocks):
            workspace.slow_unlocks = 0
            return refusal(400, "Unable to unlock workspace. The latest state version is still pending.")
        if workspace.is_locked == (action == "actions/lock"):
            return refusal(409, "Unable to lock or unlock the workspace. It is locked by User grace, or by nobody.")
        workspace.is_locked = action == "actions/lock"
        return 200, {"data": workspace.entry()}

    def _store(self, workspace, given, link):
        old = json.loads(workspace.state or "null")
        if not workspace.is_locked:
            return refusal(409, "The workspace must be locked by the user.")
        if old and not given["force"] and (given["serial"] <= old["serial"] or given["lineage"] != old["lineage"]):
            return refusal(409, "The serial or the lineage does not follow the current state.")
        if "state" in given:
            workspace.state, workspace.pending = base64.b64decode(given["state"]), None
        else:
            workspace.pending = given
        return 201, {"data": {"id": "sv-2", "attributes": {"hosted-state-upload-url": link}}}
