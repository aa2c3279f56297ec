"""The first page, with what needs the user's attention, and the page that describes the API."""

from __future__ import annotations

from typing import Any, Final

from fastapi import APIRouter, Response
from sqlalchemy import select, union_all

from madang._server.catalogue.requests import READY, WITH_FACTS
from madang._server.core.rights import Right, having
from madang._server.runs import statuses
from madang._server.tables.catalogue import requests
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._server.web.guards import SignedIn
from madang._server.web.rendering import page

router = APIRouter(include_in_schema=False)
_ROWS: Final = 15
_GONE_WRONG: Final = (statuses.FAILED, statuses.INTERRUPTED, statuses.BLOCKED, statuses.STALE)
_RUN: Final = select(*runs.c["id", "status", "kind", "author", "message", "summary", "created"], workspaces.c.name)
_LATEST_OR_HOLDING: Final = union_all(
    select(workspaces.c.latest_run_id).correlate(None),
    select(runs.c.id).where(runs.c.status == statuses.INTERRUPTED, runs.c.holds_queue).correlate(None),
)


@router.get("/")
def overview_page(call: SignedIn) -> Response:
    caller = call.caller
    may_read, may_approve = (having(caller, right, workspaces.c.id) for right in (Right.READ, Right.APPROVE))
    is_own = workspaces.c.needs_other_approver & runs.c.author_id.is_not_distinct_from(caller.user_id)
    queries = {
        "waiting": _RUN.join(workspaces)
        .where(runs.c.status == statuses.AWAITING_APPROVAL, may_approve, ~is_own)
        .order_by(runs.c.id),
        "failed": _RUN.join(workspaces, workspaces.c.id == runs.c.workspace_id)
        .where(runs.c.id.in_(_LATEST_OR_HOLDING), runs.c.status.in_(_GONE_WRONG), may_read)
        .order_by(runs.c.id.desc()),
        "drifted": select(workspaces.c.name, workspaces.c.drifted_at)
        .where(workspaces.c.drifted_at.is_not(None), may_read)
        .order_by(workspaces.c.drifted_at.desc()),
        "requests": WITH_FACTS.where(requests.c.requester_id == caller.user_id, requests.c.status == READY)
        .where(requests.c.notice_due.is_(None), requests.c.expires.is_not(None))
        .order_by(requests.c.expires),
        "some": select(workspaces.c.id).where(may_read),
    }
    with call.server.database.reading() as connection:
        found: dict[str, Any] = {
            name: connection.execute(query.limit(_ROWS + 1)).all() for name, query in queries.items()
        }
    return page(call, "overview.html", most=_ROWS, **found)


@router.get("/api/v1/openapi.json")
def openapi(call: SignedIn) -> Any:
    return call.request.app.openapi()


@router.get("/api-reference")
def api_page(call: SignedIn) -> Response:
    document, groups = call.request.app.openapi(), dict[str, list[Any]]()
    for path, methods in document["paths"].items():
        for method, item in methods.items():
            body = item.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            model = document["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], {})
            groups.setdefault(item.get("tags", ["Other"])[0], []).append((method.upper(), path, item, model))
    return page(call, "api_reference.html", groups=groups)
