"""Servers that the tests share, so each test makes its own workspaces and users."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

import psycopg
import pytest

from tests.server.served import Served, unique
from tests.server.states import Stored
from tests.state.backends.service import load
from tests.support import toolchain
from tests.support.web_server import write_certificate
from tests.workers.cluster import Team, Temporal


@pytest.fixture(scope="session")
def postgresql(tmp_path_factory):
    """Makes a new database, and gives its URL."""
    with load("pg").start(tmp_path_factory.mktemp("pg")) as service:

        def new_database():
            with psycopg.connect(url := service.environment["PG_CONN_STR"], autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := unique('db').replace('-', '_'))}")
            return url.replace("/postgres?", f"/{name}?")

        yield new_database


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="session")
def new_server(request, tmp_path_factory, run_folder):
    """Starts a server of the test's own, on "sqlite" or on "postgresql with workers", over HTTPS.

    Its `environment` trusts its certificate, and names the folder of `team.things`. With workers, `team` has them.
    """

    @contextmanager
    def started(backing, *flags):
        folder = tmp_path_factory.mktemp("server")
        certificate = write_certificate(folder / "server.pem")
        environment = toolchain.offline_environment(folder, run_folder / "cache") | {"SSL_CERT_FILE": str(certificate)}
        has_workers = backing != "sqlite"
        with Team(folder, environment, request.getfixturevalue("temporal") if has_workers else None) as team:
            environment = dict(team.environment)
            if has_workers:
                environment |= {
                    "MADANG_DATABASE": request.getfixturevalue("postgresql")(),
                    "MADANG_SERVER_KEY": os.urandom(32).hex(),
                }
                team.worker("--pool=default", pool=None)
            with Served(folder, environment, *team.flags, *flags, certificate=certificate) as served:
                served.team, served.backing = team, backing
                yield served
                assert "Internal error" not in served.log(), served.log()

    return started


@pytest.fixture(scope="session")
def server(new_server):
    """On SQLite, with runs in child processes."""
    with new_server("sqlite") as served:
        yield served


@pytest.fixture(scope="session")
def large_server(new_server):
    with new_server("postgresql with workers") as served:
        yield served


@pytest.fixture(params=["server", "large_server"], ids=["sqlite", "postgresql"])
def each_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def web():
    """Another system, on loopback. `requests` has what was posted to it, and `credentials` what came with each GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

        def do_GET(self):
            self.server.credentials.append(self.headers["authorization"])
            self.send_error(404)

    with TCPServer(("127.0.0.1", 0), Handler) as other:
        other.requests, other.credentials, other.url = [], [], f"http://127.0.0.1:{other.server_address[1]}"
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield other
        other.shutdown()


@pytest.fixture
def workspace(server):
    return server.workspace()


@pytest.fixture
def stored(server, workspace):
    return Stored(server.admin, workspace)
