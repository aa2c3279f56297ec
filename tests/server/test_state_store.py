"""What the server takes and refuses through the routes of the http backend."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.states import Stored, output, pending_in, resource, state


def test_a_write_needs_the_lock_of_its_own_holder(server, workspace, stored):
    other = Stored(server.program(workspace, "approve", True), workspace)
    stored.lock("one", Who="ada@laptop")
    stored.lock("one")
    assert other.lock("two", 423).json()["Who"] == "ada@laptop"
    stored.write(state(1), 409)
    other.write(state(1), 409, ID="one")
    stored.write(state(1), ID="one")
    assert stored.unlock("two", 423).json()["ID"] == "one"
    Stored(server.program(workspace, "plan", True), workspace).unlock("one", 403)
    other.unlock("one")
    assert "has been broken" in stored.write(state(2, "late"), 409, ID="one").text
    other.lock("two")
    other.write(state(2, "successor"), ID="two")
    stored.write(state(3, "late"), 409, ID="one")
    assert stored.read() == state(2, "successor")
    actions = [item["action"] for item in server.admin.call("GET", f"/audit?workspace={workspace}")]
    assert actions[:2] == ["state.written", "state.lock broken"]


def test_an_older_or_unrelated_state_is_taken_only_on_purpose(stored):
    stored.write(state(1, lineage="blank"))
    tag = stored.write(state(5, "a")).headers["etag"]
    assert stored.write(state(5, "a")).headers["etag"] == tag
    assert "has the serial 4" in stored.write(state(4, "b"), 409).text
    stored.write(state(5, "b"), 409)
    assert "another lineage" in stored.write(state(6, "b", lineage="other"), 409).text
    stored.write(state(6, "b"), 412, headers={"If-Match": '"999999"'})
    stored.write(state(6, "b"), 412, headers={"If-None-Match": "*"})
    stored.write(state(6, "b"), 400, headers={"Content-MD5": "1B2M2Y8AsgTpgAmY7PhCfg=="})
    stored.write(state(6, "b"), headers={"If-Match": tag})
    stored.write(state(2, "c"), force=True)
    stored.lock("push", Operation="state-push")
    stored.write(state(1, "d", lineage="other"), ID="push")
    assert stored.read() == state(1, "d", lineage="other")


def test_of_writers_at_one_moment_only_one_gets_through(each_server):
    workspace, admin = each_server.workspace(), each_server.admin

    def statuses(method, unit, bodies):
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(lambda body: admin.request(method, f"/state/{workspace}/{unit}", json=body), bodies)
            return sorted(answer.status_code for answer in answers)

    assert statuses("LOCK", "a", [{"ID": str(n)} for n in range(8)]) == [200] + [423] * 7
    assert statuses("POST", "b", [state(1, f"r{n}") for n in range(8)]) == [200] + [409] * 7
    assert statuses("POST", "b", [state(2, "same")] * 8) == [200] * 8


def test_pending_creates_outlast_an_engine_that_drops_them(stored):
    stored.write(state(1, pending="web"))
    stored.write(state(2, "db"))
    stored.write(state(2, "db"))
    assert pending_in(stored.read()) == ["random_pet.web"]
    stored.write(state(1, lineage="other"), force=True)
    assert pending_in(stored.read()) == ["random_pet.web"]
    stored.lock("one", Info="madang 1.0, process 1")
    stored.write(state(2, lineage="other"), ID="one")
    assert pending_in(stored.read()) == []


@pytest.mark.parametrize(
    "document",
    [
        state(1, "a"),
        state(1, pending="a"),
        {"serial": 1, "lineage": "x", "encrypted_data": "AAAA", "encryption_version": "v0"},
        state(1) | {"version": 5},
    ],
    ids=["object", "pending", "encrypted", "later format"],
)
def test_a_state_that_may_hold_an_object_keeps_its_workspace(server, workspace, stored, document):
    stored.write(document)
    assert stored.read() == document
    server.admin.call("DELETE", f"/workspaces/{workspace}", status=409)


def test_units_have_states_of_their_own(server, workspace, stored):
    Stored(server.admin, workspace, "live/vpc").write(state(1, "a"))
    assert server.admin.get(f"/state/{workspace}/live//vpc/").json() == state(1, "a")
    assert server.admin.get(stored.path).status_code == 204
    assert server.admin.get(f"{stored.path}/a%2F..%2Fb").status_code == 422
    assert server.admin.get("/state/misspelt").status_code == 403


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b'{"serial": 1}', b"[" * 100_000, json.dumps(state(-1)), json.dumps(state(2**70))],
    ids=range(7),
)
def test_what_is_no_state_and_no_lock_is_refused(server, stored, body):
    assert server.admin.post(stored.path, content=body).status_code == 422
    assert server.admin.request("LOCK", stored.path, content=body).status_code == 422


def test_another_states_secret_stays_hidden_when_its_place_is_dropped(server, workspace, stored):
    outputs, keyed = {"url": output("pg://hunter2")}, resource("user", key="hunter2", id="of-hunter2")
    stored.write(state(1, outputs=outputs, madang={"version": 1, "hidden": {"outputs": {"url": [[[], 5, 12]]}}}))
    stored.write(state(2, keyed, outputs=outputs))
    for part in ("outputs", "resources"):
        found = server.admin.call("GET", f"/workspaces/{workspace}/{part}")
        assert len(found) == 1 and "hunter2" not in json.dumps(found)
