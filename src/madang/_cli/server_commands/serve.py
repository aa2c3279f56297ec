"""serve, and server invite."""

from __future__ import annotations

import ipaddress
import re
import socket
import ssl
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Final

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._base.user_folders import user_folder
from madang._cli.stack_call import StackCall
from madang._cli.terminal.service_log import log_line
from madang._cli.worker_cluster import cluster_of
from madang._flags.parsing import usage_error
from madang._server import app
from madang._server.core.database import SQLITE_FILE
from madang._server.core.errors import Refused
from madang._server.core.server import Server, stored_key
from madang._server.core.settings import DEFAULT_RATE, ServerSettings
from madang._server.people import accounts
from madang._state.backends.extras import needing_extra
from madang._workers.settings import DEFAULT_WORKER_TIMEOUT

_LISTEN: Final = "127.0.0.1:8420"
_DEFAULT_SLOTS: Final = 4


def settings_of(call: StackCall) -> ServerSettings:
    options, environment = call.options, call.environment
    data = user_folder(environment, "XDG_DATA_HOME", ".local/share")
    if not re.fullmatch(r"https?://[\w.:\[\]-]+", url := (options.text("url") or f"http://{_LISTEN}").rstrip("/")):
        raise usage_error("--url is the server's address with no path, such as https://madang.example.com.")
    if database := options.text("database") or None:
        with needing_extra("pg", "A server on PostgreSQL", "Extra not installed"):
            import_module("psycopg")
    if options.text("temporal"):
        import_module("madang._cli.worker_commands")
    return ServerSettings(
        data_dir=Path(options.text("data-dir") or data / "server").expanduser().resolve(),
        environment=environment,
        database=database,
        url=url,
        workers=cluster_of(call) if options.text("temporal") else None,
        worker_timeout=max(options.count("worker-timeout", DEFAULT_WORKER_TIMEOUT), 2),
        slots=options.count("slots", _DEFAULT_SLOTS),
        rate=options.count("rate-limit", DEFAULT_RATE),
    )


def open_server(call: StackCall, settings: ServerSettings, *, migrates: bool = True) -> Server:
    say = partial(log_line, call.view.console)

    return Server(settings, say, migrates=migrates)


def open_existing_server(call: StackCall) -> Server:
    """A slip in a path must not make a new server, whose backup would be empty.

    The database is not migrated: a server of an earlier version may be running on it.
    """
    settings = settings_of(call)
    if stored_key(settings) is None or not (settings.database or (settings.data_dir / SQLITE_FILE).exists()):
        raise failure("No server here", f"{settings.data_dir} has no key or no database. Name it with --data-dir.")
    return open_server(call, settings, migrates=False)


def serve(call: StackCall) -> int:
    settings, certificate, private_key = settings_of(call), call.options.text("tls-cert"), call.options.text("tls-key")
    _check_certificate(certificate, private_key)
    with _listener(call.options.text("listen") or _LISTEN) as listener:
        host, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(host).is_loopback
        if not call.options.text("url"):
            if not is_local:
                raise usage_error("Beyond this machine the server must know its address. Give it with --url.")
            settings = replace(
                settings, url=f"http{'s' * bool(certificate)}://{f'[{host}]' if ':' in host else host}:{port}"
            )
        server = open_server(call, settings)
        if not is_local and not settings.url.startswith("https:"):
            server.say(
                "Warning: passwords, tokens and states cross the network in the clear. Use --tls-cert, or a proxy."
            )
        app.serve(server, listener, certificate, private_key)
    return 0


def _check_certificate(certificate: str | None, private_key: str | None) -> None:
    if private_key and not certificate:
        raise usage_error("--tls-key goes with --tls-cert.")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, private_key, "")
    except OSError as problem:
        detail = f"{problem.strerror}. It takes a certificate and its unencrypted key, in PEM."
        raise failure("Cannot read the certificate", detail) from None


def _listener(place: str) -> socket.socket:
    host, _, port = place.rpartition(":")
    if not port.isdecimal() or int(port) > 0xFFFF:
        raise usage_error(f"--listen takes HOST:PORT, such as {_LISTEN}.")
    try:
        address = (host.strip("[]") or "127.0.0.1", int(port))
        listener = socket.create_server(
            address, family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as problem:
        raise failure("Cannot listen", f"{place}: {problem.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Its connections inherit this.
    return listener


def invite(call: StackCall) -> int:
    if len(call.options.arguments) != 1:
        raise usage_error("Name one user.")
    try:
        call.view.text(accounts.invite(open_existing_server(call), "server", call.options.arguments[0]))
    except Refused as problem:
        raise failure("No invitation", str(problem)) from None
    return 0
