"""The server's routes and chores, put together and served."""

from __future__ import annotations

import logging
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import uvicorn
from fastapi import FastAPI
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from fastapi.telemetry import TelemetryConfig

from madang._base.version import VERSION
from madang._server import overview
from madang._server.catalogue import api as catalogue_api
from madang._server.catalogue import pages as catalogue_pages
from madang._server.catalogue.progress import advance_requests
from madang._server.cloud_api import organizations as cloud_organizations
from madang._server.cloud_api import states as cloud_states
from madang._server.cloud_api import workspaces as cloud_workspaces
from madang._server.core import background, outbox, tokens
from madang._server.core.background import Chore
from madang._server.core.server import Server
from madang._server.forges import api as forges_api
from madang._server.forges import pages as forges_pages
from madang._server.forges.following import follow_forges
from madang._server.operating import monitoring
from madang._server.people import accounts
from madang._server.people import api as people_api
from madang._server.people import pages as people_pages
from madang._server.runs import api as runs_api
from madang._server.runs import pages as runs_pages
from madang._server.runs.dispatcher import Dispatcher
from madang._server.runs.schedules import start_scheduled_runs
from madang._server.states import api as states_api
from madang._server.states import http_backend
from madang._server.states import pages as states_pages
from madang._server.web.error_answers import answer_errors
from madang._server.web.guards import Guard
from madang._server.web.limits import Limits, Rates
from madang._server.web.turns import Turns
from madang._server.workspaces import api as workspaces_api
from madang._server.workspaces import pages as workspaces_pages

ROUTERS: Final = (
    overview.router,
    catalogue_api.router,
    catalogue_pages.router,
    forges_api.router,
    forges_pages.router,
    monitoring.router,
    people_api.router,
    people_pages.router,
    runs_api.router,
    runs_pages.router,
    workspaces_api.router,
    workspaces_pages.router,
    http_backend.router,
    states_api.router,
    states_pages.router,
    cloud_organizations.router,
    cloud_workspaces.router,
    cloud_states.router,
)
CHORES: Final = (
    Chore(advance_requests, 0.5),
    Chore(follow_forges, 0.25),
    Chore(tokens.forget_expired, 3600),
    Chore(outbox.send_due, 0.5),
    Chore(start_scheduled_runs, 1),
)
_LAST_ANSWER_SECONDS: Final = 3


def guarded_routes() -> Iterator[tuple[APIRoute, Guard]]:
    for route in (route for router in ROUTERS for route in router.routes):
        assert isinstance(route, APIRoute)
        guards = [item.call for item in route.dependant.dependencies if isinstance(item.call, Guard)]
        assert len(guards) == 1, f"{route.path} needs one guard"
        yield route, guards[0]


def make_app(server: Server) -> FastAPI:
    list(guarded_routes())
    # FastAPI's own telemetry would record addresses and the texts of exceptions, which can hold secrets.
    silent: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(title="madang", version=VERSION, openapi_url=None, redirect_slashes=False, telemetry=silent)
    app.state.server, app.state.rates, app.state.answers = server, Rates(server.settings.rate), Counter[int]()
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", _Static(directory=Path(__file__).parent / "web" / "static"))
    app.add_middleware(Turns)
    app.add_middleware(Limits, answers=app.state.answers)
    answer_errors(app)
    return app


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Any:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


class _Serving(uvicorn.Server):
    """After a signal it answers until its runs have stored their states. A second signal ends it at once."""

    def __init__(self, config: uvicorn.Config, dispatcher: Dispatcher) -> None:
        super().__init__(config)
        self._dispatcher, self._is_draining = dispatcher, False

    def handle_exit(self, sig: int, frame: object) -> None:
        if self._is_draining:
            self.should_exit = self.force_exit = True
        else:
            self._is_draining = True
            threading.Thread(target=self._drain, daemon=True).start()

    def _drain(self) -> None:
        self._dispatcher.drain()
        self.should_exit = True


def serve(server: Server, listener: socket.socket, certificate: str | None, private_key: str | None) -> None:
    """Answer until a signal comes."""
    # Its log would quote addresses, which can hold an invitation, and exceptions, which can hold anything.
    logging.getLogger("uvicorn").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        make_app(server),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_LAST_ANSWER_SECONDS,
        ssl_certfile=certificate,
        ssl_keyfile=private_key,
    )
    config.load()
    if link := accounts.first_invitation(server):
        server.say(f"To become the administrator, open this link. It works once:\n\n  {link}\n")
    dispatcher = Dispatcher(server)
    for chore in (*CHORES, *dispatcher.chores):
        background.start(server, chore)
    server.say(f"Serving at {server.settings.url}")
    try:
        _Serving(config, dispatcher).run([listener])
    finally:
        server.stopping.set()
