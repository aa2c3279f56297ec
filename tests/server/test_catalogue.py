"""Offers, their forms, and requests from their first day to their expiry."""

import hmac
import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from madang._server.catalogue.module_form import ModuleForm
from tests.server.served import User, unique
from tests.support.engines import Engine
from tests.support.manual import ROOT
from tests.support.ports import free_port
from tests.support.units import write_tree
from tests.support.waiting import wait_until
from tests.workers.cluster import MODULE, PROVIDER

SECOND = 1 / 86400
VARIABLES = """
variable "team" {
  type = string
  validation {
    condition     = can(regex("^[a-z]+$", var.team))
    error_message = "Small letters only."
  }
  validation {
    condition     = can(file(var.team)) && local.never
    error_message = "Left to the plan."
  }
}
variable "size" {
  type    = number
  default = 0.5
  validation {
    condition     = var.size <= length(var.zones)
    error_message = "${var.size} is too many."
  }
}
variable "zones" {
  type    = list(string)
  default = ["a"]
}
variable "public" {
  type    = bool
  default = false
}
variable "tags" {
  type    = map(number)
  default = {}
}
variable "disk" {
  type    = object({ size = number })
  default = null
}
variable "password" {
  default   = "the default"
  sensitive = true
  validation {
    condition     = length(var.password) > 5
    error_message = "${var.password} is short."
  }
}
variable "token" {}
"""


@pytest.mark.parametrize(
    ("typed", "given", "problems"),
    [
        ({"size": "0.5", "zones": "a", "public": "false"}, {}, {}),
        ({"team": " ops\t", "zones": " a \r\n\r\nb", "size": "2"}, {"zones": ["a", "b"], "size": "2"}, {}),
        ({"tags": "a=1\n b = 2 ", "disk": '{"size": 3}'}, {"tags": {"a": "1", "b": "2"}, "disk": {"size": 3}}, {}),
        ({"team": ""}, None, {"team": "This is required."}),
        ({"team": "Ops", "size": "3"}, None, {"team": "Small letters only.", "size": "3 is too many."}),
        ({"size": "1,5", "tags": "a = x"}, None, {"size": "a number is required", "tags": "a number is required"}),
        ({"tags": "a = 1\na = 2", "disk": "{size = 3}"}, None, {"tags": "each name once", "disk": "not valid JSON"}),
        ({"tags": "a = Inf"}, None, {"tags": "must be finite"}),
        ({"password": "abc"}, None, {"password": "This does not pass the module's validation."}),
    ],
)
def test_a_form_reads_and_checks_what_was_typed(typed, given, problems):
    form = ModuleForm(json.dumps({"main.tf": VARIABLES}), preset=["token"])
    read, unreadable = form.read({"team": "ops", "token": "mine"} | typed)
    found = form.check(read)[1] | unreadable
    assert found.keys() == problems.keys() and all(text in found[name] for name, text in problems.items()), found
    assert given is None or read == {"team": "ops"} | given
    assert "no such variable" in form.check({"token": "mine"})[1]["token"]


def committed(folder, files):
    write_tree(folder, files)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "A change"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    return str(folder)


@pytest.fixture
def ticket_system():
    """It checks each call's signature, and refuses the first."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            signature = hmac.new(
                b"shared", f"{self.headers['Madang-Timestamp']}.".encode() + body, "sha256"
            ).hexdigest()
            assert self.headers["Madang-Signature"] == f"sha256={signature}"
            is_first = not listener.deliveries
            listener.deliveries.append(self.headers["Madang-Delivery"])
            listener.told += [] if is_first else [json.loads(body)]
            self.send_response(503 if is_first else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.told, listener.deliveries = [], []
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield listener
        listener.shutdown()


def offered(server, folder, files=None, **settings):
    files = files or {"module/main.tf": MODULE, "module/providers/things.py": PROVIDER}
    body = {"name": unique("offer"), "repository": committed(folder, files), "folder": "module"} | settings
    return server.admin.call("POST", "/offers", body)["name"]


def reaches(user, request, **wanted):
    wait_until(lambda: user.call("GET", f"/requests/{request['id']}").items() >= wanted.items(), wanted, 60)
    return user.call("GET", f"/requests/{request['id']}")


def latest_run(user, workspace):
    number = user.call("GET", f"/workspaces/{workspace}")["latest_run"]
    return (path := f"/workspaces/{workspace}/runs/{number}"), user.call("GET", path)


def test_a_ticket_through_to_its_expiry(each_server, ticket_system, tmp_path):
    server, callback = each_server, f"http://127.0.0.1:{ticket_system.server_port}/"
    offer = offered(server, tmp_path, days=1, most_days=2, callback=callback, callback_secret="shared")
    approver, system, stranger = server.program(f"{offer}-template", "approve"), server.program(), server.program()
    former = server.program(f"{offer}-template", "plan")
    path, name, key = f"/offers/{offer}/requests", unique("thing"), {"headers": {"Idempotency-Key": "T-1"}}
    ticket = {"ticket": "T-1", "variables": {"name": name, "value": '${file("x")} <b>', "secret": "marked-secret"}}
    assert system.call("POST", path, {"variables": {"nmae": "a"}}, 422, **key)["variables"].keys() == {"name", "nmae"}
    assert "at most 2 days" in system.call("POST", path, ticket | {"days": 3}, 422, **key)["error"]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: system.post(f"/api/v1{path}", json=ticket, **key), range(4)))
    assert sorted(it.status_code for it in answers) == [200, 200, 200, 201]
    assert len({it.json()["id"] for it in answers}) == 1
    system.call("POST", path, ticket | {"ticket": "T-2"}, 409, **key)

    # The module's branch moves on, and the request stays at the commit of its form.
    committed(tmp_path, {"module/main.tf": "broken {"})
    request = reaches(system, answers[0].json(), run_status="awaiting approval")
    for method, action in (("GET", ""), ("POST", "/destroy")):
        stranger.call(method, f"/requests/{request['id']}{action}", status=404)
    system.call("GET", f"/workspaces/{request['workspace']}", status=404)
    former.call("GET", f"/workspaces/{request['workspace']}")
    server.admin.call("DELETE", f"/workspaces/{offer}-template/roles/{former.name}")
    former.call("GET", f"/workspaces/{request['workspace']}", status=404)
    run_path, run = latest_run(approver, request["workspace"])
    approver.call("POST", f"{run_path}/approve", {"digest": run["digest"]})
    outputs = reaches(system, request, status="ready")["outputs"]
    assert server.team.objects()[outputs["id"]] == {"name": name, "value": '${file("x")} <b>'}
    page = system.get(f"/requests/{request['id']}").text
    assert outputs["secret"] is None and "marked-secret" not in page and "&lt;b&gt;" in page

    wait_until(lambda: ticket_system.told, "the callback")
    assert (
        ticket_system.deliveries[0] == ticket_system.deliveries[1]
        and ticket_system.told[0]["request"]["outputs"] == outputs
    )
    system.call("POST", f"/requests/{request['id']}/extend", {"days": 2 * SECOND})
    reaches(system, request, status="destroyed")
    wait_until(lambda: len(ticket_system.told) == 3, "the callbacks")
    assert [(it["event"], it["request"]["ticket"]) for it in ticket_system.told] == [
        (it, "T-1") for it in ("ready", "expiring", "destroyed")
    ]
    assert name not in server.team.made()


def test_a_request_from_the_form_and_its_withdrawal(server, tmp_path):
    offer = offered(
        server, tmp_path, {"module/main.tf": VARIABLES.replace(" && local.never", " || true")}, most_per_user=1
    )
    server.admin.call(
        "PUT", f"/workspaces/{offer}-template/variables/terraform/token", {"value": "t", "is_secret": True}
    )
    user = server.person()
    form = user.browser.get(f"/catalogue/{offer}").text
    assert "Small letters only." in form and "var.token" not in form and "the default" not in form
    fields = {
        "key": re.search(r'name="key" value="(\w+)"', form)[1],
        "var.team": "<Ops>",
        "var.password": "marked-secret",
    }
    refused = user.browser.submit(f"/catalogue/{offer}", 422, **fields).text
    assert 'value="&lt;Ops&gt;"' in refused and "marked-secret" not in refused
    pages = [user.browser.submit(f"/catalogue/{offer}", **fields | {"var.team": "ops"}).url for _ in range(2)]
    (request,) = user.call("GET", "/requests")
    assert pages[0] == pages[1] == request["url"]
    assert "the limit" in user.browser.submit(f"/catalogue/{offer}", 422, **{"var.team": "ops"}).text
    user.browser.submit(f"/requests/{request['id']}/destroy")
    reaches(user, request, status="destroyed")
    assert f"/requests/{request['id']}" in user.browser.get("/catalogue").text
    server.admin.browser.submit(f"/catalogue/{offer}/settings", title="Closed")
    user.call("POST", f"/offers/{offer}/requests", {}, 404)


def test_a_members_run_does_not_hold_up_a_requests_end(server, tmp_path):
    module = 'variable "a" { type = any }\nvariable "b" { type = map(string) }\n'
    module += 'resource "terraform_data" "it" {}\noutput "given" { value = [var.a, var.b] }\n'
    offer = offered(server, tmp_path, {"module/main.tf": module})
    admin, user, template = server.admin, server.program(), f"/workspaces/{offer}-template"
    path, body = f"/offers/{offer}/requests", {"variables": {"a": "1 + 1", "b": {"for": "me"}}}
    for odd in ("1e999", "NaN", "[" * 900 + "]" * 900):
        sent = {
            "content": f'{{"variables": {{"a": {odd}, "b": {{}}}}}}',
            "headers": {"Content-Type": "application/json"},
        }
        assert "A variable" in user.post(f"/api/v1{path}", **sent).json()["error"]
    assert "template of the offer" in admin.call("DELETE", template, status=409)["error"]
    admin.call("PATCH", template, {"folder": "other"})
    assert "has been moved" in user.call("POST", path, body, 409)["error"]
    admin.call("PATCH", template, {"folder": "module"})

    request = reaches(user, user.call("POST", path, body), run_status="awaiting approval")
    workspace, approver = f"/workspaces/{request['workspace']}", server.program(f"{offer}-template", "approve")
    admin.call(
        "PUT", f"/policies/{offer}", {"source": "from madang import policy", "workspaces": [f"{offer}-template"]}
    )
    assert f"must meet: {offer}" in approver.get(f"{workspace}/variables").text
    admin.call("DELETE", f"/policies/{offer}")
    run_path, run = latest_run(approver, request["workspace"])
    approver.call("POST", f"{run_path}/approve", {"digest": run["digest"]})
    assert reaches(user, request, status="ready")["outputs"] == {"given": ["1 + 1", {"for": "me"}]}

    user.call("POST", f"/requests/{request['id']}/destroy")
    behind = approver.call("POST", f"{workspace}/runs", {})
    reaches(user, request, status="destroyed")
    approver.call("POST", f"{workspace}/runs/{behind['id']}/stop")
    assert admin.get(f"/state/{request['workspace']}").json()["resources"] == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"module/main.tf": 'terraform {\n backend "s3" {}\n}'}, "share one state"),
        ({"module/main.tf": "variable {"}, "main.tf line 1"),
        ({"other/main.tf": ""}, "has no configuration"),
    ],
)
def test_a_module_that_cannot_be_offered(server, tmp_path, files, cause):
    body = {"name": (name := unique("offer")), "repository": committed(tmp_path, files), "folder": "module"}
    assert cause in server.admin.call("POST", "/offers", body, 422)["error"]
    server.admin.call("GET", f"/workspaces/{name}-template", status=404)


def test_the_demo_and_the_examples_ticket_system(peer_env, tmp_path):
    for name in ("server", "self-service"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    python, port, callback_port = Engine(sys.executable, tmp_path / "self-service", peer_env), free_port(), free_port()
    with python.start("../server/demo.py", str(port), stderr=subprocess.STDOUT) as demo:
        try:
            url, password = re.fullmatch(r"Open (\S+) .* (\S+)\n", demo.stdout.readline()).groups()
            admin = User(base_url=url, trust_env=False)
            admin.post("/sign-in", data={"name": "admin", "password": password})
            admin.submit("/settings/users", name="tickets", is_program="true")
            token = re.search(r"madang_\w{48}", admin.submit("/settings/users/tickets/tokens").text)[0]
            admin.submit(
                "/catalogue/sandbox/settings",
                is_open="true",
                callback=f"http://127.0.0.1:{callback_port}/",
                callback_secret="s",
            )
            variables = {
                "MADANG_URL": url,
                "MADANG_TOKEN": token,
                "CALLBACK_SECRET": "s",
                "CALLBACK_PORT": str(callback_port),
            }

            def send(ticket, status=0):
                return json.loads(
                    python.run("ticket_system.py", f"tickets/{ticket}.json", env=variables, status=status).stdout
                )

            assert send("create")["outputs"]["hosts"]["web"] == "web.search.example.com"
            assert "at most 8 CPUs" in send("too-big", 1)["reasons"][0]
            assert send("destroy") == {"status": "done", "outputs": {}}
            statuses = {it["name"]: it["latest_run_status"] for it in admin.call("GET", "/workspaces")}
            assert [statuses[name] for name in ("network", "web", "platform", "database")] == [
                "applied",
                *["awaiting approval"] * 2,
                "blocked by policy",
            ]
        finally:
            demo.terminate()
