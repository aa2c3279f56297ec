"""Signing in, tokens, limits and the audit log."""

import re
import sqlite3

import psycopg
import pytest

from tests.server.served import PASSWORD, unique
from tests.support.engines import Engine


def sign_in(server, name, password=PASSWORD, **more):
    browser = server.client()
    return browser, browser.post("/sign-in", data={"name": name, "password": password, **more})


def test_the_first_link_works_once_and_a_restart_prints_no_other(new_server):
    with new_server("sqlite", "--rate-limit=4") as server:
        (link,) = re.findall(r"/welcome/\w+", server.log())
        assert server.client().post(link, data={"password": "another password"}).status_code == 404
        server.kill()
        server.start()
        assert re.findall(r"/welcome/\w+", server.log()) == [link]
        assert (
            "needs one administrator" in server.admin.call("PATCH", "/users/admin", {"is_disabled": True}, 409)["error"]
        )
        statuses = [server.admin.get("/api/v1/me").status_code for _ in range(60)]
        assert statuses[:15] == [200] * 15 and 429 in statuses

        madang = Engine("madang", server.folder, server.environment)
        link = madang.run("server", "invite", "admin", "--data-dir", server.data, "--url", server.url).stdout.strip()
        assert server.client().post(link, data={"password": "short"}).status_code == 422
        assert server.client().post(link, data={"password": "another password"}).status_code == 303
        assert server.admin.browser.get("/account").headers["location"] == "/sign-in?next=%2Faccount"
        assert (
            "Wrong key"
            in madang.run(
                "serve", "--data-dir", server.data, "--listen=:0", env={"MADANG_SERVER_KEY": "ab" * 32}, status=1
            ).stderr
        )
        assert "--url" in madang.refused("serve", "--listen=0.0.0.0:0", "--data-dir", server.data)


def test_signing_in_and_guessing(each_server):
    user = each_server.person()
    browser, answer = sign_in(each_server, f" {user.name.upper()} ", next="//elsewhere.example.com/")
    assert answer.headers["location"] == "/" and {"HttpOnly", "Secure", "SameSite=lax"} <= set(
        answer.headers["set-cookie"].split("; ")
    )
    browser.submit("/account/password", old=PASSWORD, new="a se\u0301cond password")
    assert user.browser.get("/").status_code == 303 and browser.get("/").status_code == 200
    session = dict(browser.cookies)
    browser.submit("/sign-out")
    browser.cookies.update(session)
    assert browser.get("/").status_code == 303

    assert sign_in(each_server, user.name, "a s\xe9cond password")[1].status_code == 303
    assert [sign_in(each_server, user.name)[1].status_code for _ in range(6)] == [403] * 5 + [429]
    assert sign_in(each_server, user.name, "a s\xe9cond password")[1].status_code == 429
    assert sign_in(each_server, "my-password-by-mistake")[1].status_code == 403
    assert "by-mistake" not in each_server.admin.get("/api/v1/audit").text


def test_a_session_changes_nothing_without_its_csrf_token(server):
    browser, other = server.admin.browser, server.person().browser
    theirs = re.search(r'name="csrf_token" value="(\w+)"', other.get("/account").text)[1]
    for fields in ({}, {"csrf_token": theirs}, {"csrf_token": "é"}):
        assert browser.post("/settings/users", data={"name": "mallory", **fields}).status_code == 403
    browser.call("POST", "/users", {"name": "mallory"}, 403)
    assert "mallory" not in server.admin.get("/api/v1/users").text
    forged = server.client().post(
        "/sign-in", data={"name": "admin", "password": PASSWORD}, headers={"Sec-Fetch-Site": "cross-site"}
    )
    assert forged.status_code == 403


def test_tokens_are_revoked(each_server):
    user, other = each_server.program(), each_server.program()
    second = each_server.client(user.call("POST", "/tokens", {"description": "second", "days": 900})["token"])
    newest, first = user.call("GET", "/tokens")
    assert newest["expires"][:7] <= first["expires"][:7]
    other.call("DELETE", f"/tokens/{newest['id']}", status=404)
    assert second.call("GET", "/me")["name"] == user.name
    user.call("DELETE", f"/tokens/{newest['id']}")
    second.call("GET", "/me", status=401)
    each_server.admin.call("PATCH", f"/users/{user.name}", {"is_disabled": True})
    each_server.admin.call("PATCH", f"/users/{user.name}", {"is_disabled": False})
    user.call("GET", "/me", status=401)

    # The administrator has seen this one, and must not go on as the person who takes the name.
    link = each_server.admin.call("POST", f"/users/{other.name}/invitation")["invitation"]
    assert each_server.client().post(link, data={"password": PASSWORD}).status_code == 303
    other.call("GET", "/me", status=401)


def test_bad_requests_get_a_reason(each_server):
    admin = each_server.admin
    assert admin.post("/api/v1/users", content=b" " * (2 << 20)).status_code == 413
    assert (
        admin.post(
            "/api/v1/users", content=iter([b" " * (1 << 20)] * 2), headers={"Content-Type": "application/json"}
        ).status_code
        == 413
    )
    for body in (b"{", b"[]", b'{"name": "a b"}', b'{"nmae": "a"}', b'{"name": "\\ud800"}', b"\xff"):
        assert admin.post("/api/v1/users", content=body, headers={"Content-Type": "application/json"}).status_code in (
            400,
            422,
        )
    admin.call("POST", "/tokens", {"description": "a\0b"}, 422)
    admin.call("GET", "/workspaces/a%00", status=400)
    admin.call("DELETE", f"/tokens/{2**70}", status=422)
    admin.call("POST", "/users", {"name": "admin"}, 409)


def test_the_audit_log_can_only_grow(each_server):
    each_server.admin.call("POST", "/users", {"name": (name := unique("ada"))})
    entries = each_server.admin.call("GET", "/audit")
    assert ("admin", "user.added", name) in [(it["actor"], it["action"], it["detail"]) for it in entries]
    url = each_server.environment.get("MADANG_DATABASE")
    for statement in ("UPDATE audit SET actor = 'x'", "DELETE FROM audit", *["TRUNCATE audit"] * bool(url)):
        connection = psycopg.connect(url) if url else sqlite3.connect(each_server.data / "madang.db")
        with pytest.raises((psycopg.Error, sqlite3.Error), match="can only grow"):
            connection.execute(statement)
        connection.close()
