"""Versions, diffs, restore, outputs and search, through the API and the pages."""

import base64
import hashlib
import json
import time

from sqlalchemy import create_engine, text

from tests.server.served import unique
from tests.server.states import Stored, output, pending_in, resource, state


def versions(server, workspace):
    return server.admin.call("GET", f"/workspaces/{workspace}/versions?limit=1000")


def test_an_apply_is_one_version_and_old_ones_go(server, workspace, stored):
    stored.write(state(1, "a"))
    stored.lock("one")
    for serial, names in enumerate(["ab", "abc", "bcd"], 2):
        stored.write(state(serial, *names), ID="one")
    stored.unlock("one")
    listed = [(it["serial"], it["command"], it["summary"], it["is_current"]) for it in versions(server, workspace)]
    assert listed == [(4, "apply", "1 removed, 3 added", True), (1, "", "1 added", False)]
    for serial in range(5, 106):
        stored.write(state(serial))
    oldest = versions(server, workspace)[-1]["id"]
    with create_engine(f"sqlite:///{server.data}/madang.db").begin() as connection:
        aging = text("UPDATE state_versions SET created = :then WHERE id = :id")
        connection.execute(aging, {"then": time.time() - 91 * 86400, "id": oldest})
    stored.write(state(106))
    assert [item["serial"] for item in versions(server, workspace)] == list(range(106, 3, -1))


def test_values_take_the_raw_state_right_and_secrets_are_never_shown(server, workspace, stored):
    def version(serial, size, password, **more):
        db = resource("db", size=size, password=password, url=f"pg://{password}@db", **more)
        token = resource("token", id=f"id-of-{password}")
        return state(serial, db, token, outputs={"size": output(size), "password": output(password, bool(more))})

    stored.write(version(1, "small", "hunter2-old"))
    stored.write(version(2, "<large>", "hunter2-new", sensitive=["password"]))
    reader, raw = server.program(workspace, "read"), server.program(workspace, "read", True)
    home, newest = f"/workspaces/{workspace}", versions(server, workspace)[0]["id"]
    changed = {"address": "random_pet.db", "change": "changed", "previous_address": None}
    names = reader.call("GET", f"{home}/versions/{newest}/diff")
    assert names["objects"][0] == changed | {"attributes": ["password", "size", "url"]}
    assert names["outputs"] == [{"name": name, "change": "changed"} for name in ("password", "size")]
    assert "large" not in reader.get(f"{home}/history/{newest}").text
    values = raw.call("GET", f"{home}/versions/{newest}/diff")["objects"][0]["values"]
    assert values["size"] == ['"small"', '"<large>"'] and values["password"] == ["(sensitive value)"] * 2
    assert (
        "&lt;large&gt;" in raw.get(f"{home}/history/{newest}").text
        and "&lt;large&gt;" in reader.get(f"{home}/outputs").text
    )
    pages = ["resources", "outputs", "history", f"history/{newest}"]
    answers = ["resources", "outputs", "states", "versions", f"versions/{newest}/diff"]
    for path in [*(f"{home}/{it}" for it in pages), *(f"/api/v1{home}/{it}" for it in answers)]:
        assert (answer := raw.get(path)).status_code == 200 and "hunter2" not in answer.text, path
    assert raw.call("GET", "/search?q=hunter2") == []
    assert b"hunter2-new" not in b"".join(path.read_bytes() for path in server.data.glob("madang.db*"))
    assert "hunter2-new" in raw.get(f"{home}/history/{newest}/download").text
    assert server.admin.call("GET", f"/audit?workspace={workspace}")[0]["action"] == "state.downloaded"


def test_a_restore_keeps_what_may_exist(server, workspace, stored):
    stored.write(state(1, "a", "b", pending="then", outputs={"x": output("old")}))
    stored.lock("one", Info="madang 1.0, process 1")
    stored.write(state(5, "b", "c", pending="now"), ID="one")
    current, first = (item["id"] for item in versions(server, workspace))
    home, browser = f"/workspaces/{workspace}", server.admin.browser
    server.admin.call("POST", f"{home}/versions/{first}/restore", status=409)
    assert "is locked" in browser.get(f"{home}/resources").text
    browser.submit(f"{home}/force-unlock", status=409, id="another")
    browser.submit(f"{home}/force-unlock", id="one")
    assert "would be forgotten" in browser.get(f"{home}/history/{first}/restore").text
    browser.submit(f"{home}/history/{first}/restore", status=412, replaces=first)
    assert "back to 1" in browser.submit(f"{home}/history/{first}/restore", replaces=current).text
    now = stored.read()
    assert (now["serial"], [item["name"] for item in now["resources"]]) == (6, ["a", "b"])
    assert pending_in(now) == ["random_pet.now", "random_pet.then"] and now["outputs"]["x"]["value"] == "old"
    assert len(server.admin.call("GET", f"{home}/resources?q=may+exist")) == 2
    stored.write(state(1, "z", lineage="wrong"), force=True)
    server.admin.call("POST", f"{home}/versions/{first}/restore", status=409)
    server.admin.call("POST", f"{home}/versions/{first}/restore", {"force": True})
    assert (stored.read()["serial"], stored.read()["lineage"]) == (7, "first")
    server.admin.call("POST", f"/workspaces/{server.workspace()}/versions/{first}/restore", status=404)


def test_search_finds_only_what_the_caller_may_read(each_server):
    server, name = each_server, unique("Web").replace("-", "_")
    mine, other = server.workspace(), server.workspace()
    Stored(server.admin, mine, "eu/app").write(state(1, resource(name, id="I-0ABC\0", key="Ä%"), "gone"))
    Stored(server.admin, mine, "eu/app").write(state(2, resource(name, id="I-0ABC\0", key="Ä%")))
    Stored(server.admin, other).write(state(1, name))
    reader = server.program(mine, "read")
    found = {"workspace": mine, "unit": "eu/app", "address": f'random_pet.{name}["Ä%"]', "type": "random_pet"}
    for query in ({"q": name.lower()}, {"q": "i-0abc pet"}, {"q": "ä%"}, {"type": "random_pet"}):
        assert reader.call("GET", "/search", params=query) == [found | {"id": "I-0ABC\ufffd", "status": ""}]
    assert reader.call("GET", "/search?q=w%25b") == [] and len(server.admin.call("GET", f"/search?q={name}")) == 2
    page = reader.get(f"/search?q={name}").text
    assert mine in page and other not in page


def test_an_empty_workspace_shows_its_backend_block(server, workspace):
    for tab in ("resources", "outputs", "history"):
        assert (
            f'lock_address   = "{server.url}/state/{workspace}"'
            in server.admin.get(f"/workspaces/{workspace}/{tab}").text
        )


def test_the_cloud_api_takes_a_state_only_from_the_holder_of_its_lock(server, workspace, stored):
    at, other = f"/api/v2/workspaces/ws-{workspace}", server.program(workspace, "approve", True)

    def push(user, document, **more):
        data = json.dumps(document).encode()
        attributes = {"md5": hashlib.md5(data).hexdigest(), "state": base64.b64encode(data).decode()} | more
        return user.post(f"{at}/state-versions", json={"data": {"attributes": attributes}}).status_code

    assert push(server.admin, state(1)) == 409
    assert server.admin.post(f"{at}/actions/lock").status_code == 200
    stored.lock("through-http", 423)
    assert [push(other, state(1)), other.post(f"{at}/actions/unlock").status_code] == [409, 409]
    assert [push(server.admin, state(1), **bad) for bad in ({"md5": "0"}, {"state": "é"}, {"state": 1})] == [422] * 3
    assert [push(server.admin, state(serial, "a")) for serial in (2, 2, 1)] == [201, 201, 409]
    assert other.post(f"{at}/actions/force-unlock").status_code == 200
    assert push(server.admin, state(3)) == 409 and stored.read() == state(2, "a")
    assert server.admin.delete(f"/api/v2/organizations/acme/workspaces/{workspace}").status_code == 409
