"""A workspace's pull requests, and the administrators' page of forges."""

from __future__ import annotations

from fastapi import APIRouter, Response
from sqlalchemy import select

from madang._server.forges import connections, pull_requests
from madang._server.forges.api import Allowance, Number
from madang._server.tables.forges import forge_subjects, forges
from madang._server.web.guards import AsAdministrator, Call, Form, ToPlan, ToRead
from madang._server.web.rendering import go_to, page

router = APIRouter(include_in_schema=False)


@router.get("/workspaces/{workspace}/pull-requests")
def pull_requests_page(call: ToRead) -> Response:
    with call.server.database.reading() as connection:
        return page(call, "forges/pull_requests.html", pulls=pull_requests.open_in(connection, call.workspace.id))


@router.post("/workspaces/{workspace}/pull-requests/{number}/allow")
def allow_commit(call: ToPlan, number: Number, form: Form) -> Response:
    with call.server.database.writing() as connection:
        run_id = pull_requests.allow(
            connection, call.caller, call.workspace, number, Allowance.model_validate(form).commit
        )
    return go_to(f"/workspaces/{call.workspace.name}/runs/{run_id}")


def _forges(call: Call, name: str = "", secret: str = "") -> Response:
    failing = (
        select(forge_subjects).where(forge_subjects.c.problem != "").order_by(forge_subjects.c.id.desc()).limit(20)
    )
    with call.server.database.reading() as connection:
        found = connection.execute(select(*forges.c["name", "kind", "url"]).order_by(forges.c.name)).all()
        return page(
            call,
            "forges/forges.html",
            forges=found,
            failing=connection.execute(failing).all(),
            name=name,
            secret=secret,
        )


@router.get("/settings/forges")
def forges_page(call: AsAdministrator) -> Response:
    return _forges(call)


@router.post("/settings/forges")
def connect_forge(call: AsAdministrator, form: Form) -> Response:
    new = connections.NewForge.model_validate(form)
    return _forges(call, new.name, connections.connect(call.server, call.caller.name, new))


@router.post("/settings/forges/{forge}/token")
def change_token(call: AsAdministrator, forge: str, form: Form) -> Response:
    connections.change_token(call.server, call.caller.name, forge, connections.ForgeToken.model_validate(form))
    return go_to("/settings/forges")


@router.post("/settings/forges/{forge}/delete")
def disconnect_forge(call: AsAdministrator, forge: str) -> Response:
    connections.disconnect(call.server, call.caller.name, forge)
    return go_to("/settings/forges")
