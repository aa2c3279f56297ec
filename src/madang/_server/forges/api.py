"""Webhooks, forges and pull requests, for programs."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Path
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from madang._server.core.fields import Line, Model
from madang._server.forges import connections, pull_requests
from madang._server.forges.hints import take_webhook
from madang._server.tables.forges import forges
from madang._server.web.guards import AsAdministrator, Open, ToPlan, ToRead

router = APIRouter(tags=["Pull requests"])
Number = Annotated[int, Path(ge=1, lt=2**31)]


class Allowance(Model):
    commit: Line


@router.post("/hooks/{forge}", status_code=202)
async def webhook(call: Open, forge: str) -> Any:
    """Needs no user, but the signature or the token that the forge's secret gives."""
    body = await call.request.body()
    return {"result": await run_in_threadpool(take_webhook, call.server, forge, call.request.headers, body)}


@router.get("/api/v1/forges")
def list_forges(call: AsAdministrator) -> Any:
    with call.server.database.reading() as connection:
        return [
            row._asdict()
            for row in connection.execute(select(*forges.c["name", "kind", "url"]).order_by(forges.c.name))
        ]


@router.post("/api/v1/forges", status_code=201)
def connect_forge(call: AsAdministrator, new: connections.NewForge) -> Any:
    """Answers with the address and the secret for the repositories' webhooks. The secret is not shown again."""
    secret = connections.connect(call.server, call.caller.name, new)
    return {"webhook": call.server.link(f"/hooks/{new.name}"), "secret": secret}


@router.patch("/api/v1/forges/{forge}", status_code=204)
def change_token(call: AsAdministrator, forge: str, given: connections.ForgeToken) -> None:
    connections.change_token(call.server, call.caller.name, forge, given)


@router.delete("/api/v1/forges/{forge}", status_code=204)
def disconnect_forge(call: AsAdministrator, forge: str) -> None:
    connections.disconnect(call.server, call.caller.name, forge)


@router.get("/api/v1/workspaces/{workspace}/pull-requests")
def list_pull_requests(call: ToRead) -> Any:
    """The open ones that affect the workspace. One with no run waits to be allowed."""
    with call.server.database.reading() as connection:
        found = pull_requests.open_in(connection, call.workspace.id)
    return [
        {name: getattr(it, name) for name in ("number", "title", "author", "commit", "status")} | {"run": it.run_id}
        for it in found
    ]


@router.post("/api/v1/workspaces/{workspace}/pull-requests/{number}/allow", status_code=201)
def allow_commit(call: ToPlan, number: Number, given: Allowance) -> Any:
    """Plans that commit with the workspace's credentials. A later commit must be allowed anew."""
    with call.server.database.writing() as connection:
        return {"run": pull_requests.allow(connection, call.caller, call.workspace, number, given.commit)}
