"""Health, metrics, migrations, and backups."""

import json
import os
import sqlite3

import psycopg
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from madang._server.core.database import Database
from madang._server.core.server import Server, open_database
from madang._server.core.settings import ServerSettings
from madang._server.operating.backup import restore_backup, write_backup
from madang._server.runs.queue import start_run
from madang._server.tables import all_tables
from madang._server.tables.runs import runs
from madang._server.workspaces.settings import NewWorkspace, create
from tests.server.served import Served
from tests.support.engines import Engine


def test_health_needs_no_user_and_metrics_do(each_server):
    assert each_server.client().get("/health").json() == {"status": "ok"}
    monitor = each_server.program()

    def metrics():
        return dict(line.rsplit(" ", 1) for line in monitor.get("/metrics").text.splitlines() if line[0] != "#")

    before = metrics()
    each_server.workspace()
    after = metrics()
    assert int(after["madang_workspaces"]) == int(before["madang_workspaces"]) + 1
    assert 'madang_runs{status="interrupted"}' in after and int(after['madang_http_responses_total{code="200"}']) > 0


def test_the_migrations_make_the_tables_that_the_code_has(each_server):
    database = Database(each_server.environment.get("MADANG_DATABASE"), each_server.data)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []
    database.engine.dispose()


def test_a_restore_does_not_repeat_a_run_and_a_backup_migrates_nothing(tmp_path):
    key = {"MADANG_SERVER_KEY": os.urandom(32).hex()}
    old, new = (ServerSettings(data_dir=tmp_path / name, environment=key) for name in ("old", "new"))
    with (server := Server(old, print)).database.writing() as connection:
        workspace = create(server, connection, "ada", NewWorkspace(name="a", repository="/nowhere"))
        start_run(connection, workspace, kind="apply", trigger="push", author="ada")
    write_backup(server, tmp_path / "backup")
    restore_backup(database := open_database(new), server.key, tmp_path / "backup")
    with database.writing() as connection:
        assert connection.execute(runs.select()).one().status == "discarded"
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'another'")
    write_backup(other := Server(new, print, migrates=False), tmp_path / "backup")
    for opened in (server.database, database, other.database):
        opened.engine.dispose()


def test_a_backup_of_a_running_server_moves_to_postgresql_and_back(server, postgresql, tmp_path):
    name = server.workspace(description="Grüße")
    state = {"version": 4, "serial": 3, "lineage": "l", "outputs": {"a": {"value": "marked-secret", "type": "string"}}}
    assert server.admin.post(f"/state/{name}", content=json.dumps(state | {"resources": []})).is_success
    server.admin.call("PUT", f"/workspaces/{name}/variables/terraform/a", {"value": "kept"})
    server.admin.call("DELETE", f"/workspaces/{server.workspace()}")
    madang, key = Engine("madang", tmp_path, server.environment), (server.data / "server.key").read_text()
    there = {"MADANG_SERVER_KEY": key, "MADANG_DATABASE": postgresql(), "MADANG_DATA_DIR": "between"}
    here = {"MADANG_SERVER_KEY": key, "MADANG_DATA_DIR": "data"}

    assert "No server here" in madang.refused("server", "backup", "first", "--data-dir=mistyped")
    (tmp_path / "notes").write_text("mine")
    assert "is no backup" in madang.refused("server", "backup", "notes", "--data-dir", server.data)
    madang.run("server", "backup", "first", "--data-dir", server.data)
    whole = (tmp_path / "first").read_bytes()
    assert b"marked-secret" not in whole and name.encode() not in whole
    (tmp_path / "cut").write_bytes(whole[:-20])
    assert "Damaged backup" in madang.refused("server", "restore", "cut", env=there)
    assert "Wrong key" in madang.refused(
        "server", "restore", "first", env=there | {"MADANG_SERVER_KEY": os.urandom(32).hex()}
    )
    madang.run("server", "restore", "first", env=there)
    assert "not empty" in madang.refused("server", "restore", "first", env=there)
    with psycopg.connect(there["MADANG_DATABASE"]) as between:
        assert between.execute("SELECT count(*) FROM workspaces WHERE watched_paths IS NULL").fetchone()[0]
    madang.run("server", "backup", "second", env=there)
    madang.run("server", "restore", "second", env=here)

    with sqlite3.connect(server.data / "madang.db") as old, sqlite3.connect(tmp_path / "data/madang.db") as new:
        for query in ("SELECT * FROM users", "SELECT seq FROM sqlite_sequence WHERE name = 'workspaces'"):
            assert old.execute(query).fetchall() == new.execute(query).fetchall()
        # The copy must not take up the other tests' runs.
        new.executescript(
            "DELETE FROM requests; DELETE FROM runs; DELETE FROM outbox; UPDATE workspaces SET repository = ''"
        )
    with Served(tmp_path, server.environment | here) as restored:
        admin = restored.client(server.admin.token)
        assert admin.get(f"/state/{name}").json()["outputs"] == state["outputs"]
        assert admin.call("GET", f"/workspaces/{name}/variables")[0]["value"] == "kept"
        assert admin.call("GET", f"/workspaces/{name}")["description"] == "Grüße"
        assert "backup.restored" in admin.get("/api/v1/audit").text

    with sqlite3.connect(tmp_path / "data/madang.db") as new:
        new.execute("UPDATE alembic_version SET version_num = 'later'")
    assert "A later version of madang" in madang.refused("serve", "--listen=:0", env=here)
