"""A workspace's settings, variables and policies."""

from html import escape

MARKUP = '<script>alert("x")</script>'


def test_only_administrators_of_the_server_set_addresses(each_server):
    name = each_server.workspace(repository="https://git.example.com/a.git", repository_token="hidden-token")
    owner, path = each_server.program(name, "administer"), f"/workspaces/{name}"
    for field, value in {
        "repository": "https://other.example.com/a",
        "drift_webhook": "http://other.example.com",
        "pool": "prod",
    }.items():
        assert field in owner.call("PATCH", path, {field: value}, 403)["error"]
    changed = owner.call("PATCH", path, {"branch": "release/1", "folder": "\\envs\\prod\\", "pool": "default"})
    assert (changed["branch"], changed["folder"], changed["needs_approval"]) == ("release/1", "envs/prod", True)
    bad = [
        ("folder", "a/../.."),
        ("drift_webhook", "https://hooks.example.com:84430/"),
        ("branch", "--upload-pack=x"),
        ("repository", "ext::sh"),
        ("repository", "https://u:secret@a/b"),
    ]
    for field, value in bad:
        assert value not in each_server.admin.call("PATCH", path, {field: value}, 422)["error"]
    shown = [each_server.admin.browser.get(at).text for at in (f"/api/v1{path}", f"{path}/settings", "/settings/audit")]
    assert not any("hidden-token" in text for text in shown)
    assert [item["name"] for item in owner.call("GET", "/workspaces")] == [name]
    owner.call("DELETE", path)
    each_server.admin.call("GET", path, status=404)


def test_a_secret_is_write_only_and_encrypted(server):
    path, browser = f"/workspaces/{server.workspace(description=MARKUP)}/variables", server.admin.browser
    browser.submit(path, kind="environment", name="TOKEN", value="first-marked-secret", is_secret="true")
    server.admin.call("PUT", f"{path}/environment/TOKEN", {"value": "second-marked-secret"})
    shown = browser.submit(path, kind="terraform", name=" motd ", value=f"{MARKUP}\r\nmarked-plain").text
    assert MARKUP not in shown and escape(MARKUP).replace("&quot;", "&#34;") in shown
    assert [item["value"] for item in server.admin.call("GET", path)] == [f"{MARKUP}\nmarked-plain", None]
    assert "marked-secret" not in shown + browser.get(f"{path}?edit=environment/TOKEN").text + server.log()
    assert not any(b"marked-" in file.read_bytes() for file in server.data.glob("madang.db*"))
    for kind, name, body in [
        ("environment", "TF_CLI_ARGS", {}),
        ("environment", "TOKEN", {"value": ""}),
        ("terraform", "a", {"value": "é" * 70_000}),
        ("terraform", "1a", {}),
        ("terraform", "a", {"is_hcl": True}),
    ]:
        assert (
            "marked" not in server.admin.call("PUT", f"{path}/{kind}/{name}", {"value": "[marked"} | body, 422)["error"]
        )


def test_the_forms(server):
    browser, member = server.admin.browser, server.program()
    assert "name is not valid" in browser.submit("/new-workspace", 422, name="a b", description="kept").text
    name = server.workspace(drift_webhook="https://hooks.example.com/a")
    path = f"/workspaces/{name}"
    assert (
        "leave this empty" in browser.submit(f"{path}/settings", branch="dev", drift_webhook="", drift_minutes="").text
    )
    assert server.admin.call("GET", path).items() >= {"branch": "dev", "needs_approval": False}.items()
    assert "leave this empty" not in browser.submit(f"{path}/settings", clear_drift_webhook="true").text
    browser.submit(f"{path}/members", user=member.name, role="plan", reads_state="true")
    assert member.call("GET", path)["rights"] == ["lock the state", "plan", "read", "read the raw state"]
    browser.submit(f"{path}/members", user=member.name)
    member.call("GET", path, status=404)

    source = "from madang import policy\n"
    assert "line 2" in browser.submit("/settings/policies", 422, name=name, source=f"{source}def (").text
    browser.submit("/settings/policies", name=name, source=source, workspaces=f"{name},")
    assert f"must meet: {name}" in browser.get(f"{path}/variables").text
    browser.submit(f"/settings/policies/{name}/delete")
    for page in ("/", "/workspaces", "/api-reference", "/new-workspace", "/settings/users", "/settings/policies"):
        assert browser.get(page).status_code == 200
