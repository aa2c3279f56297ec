"""Moving requests on: when their runs end, when notice is due, and when they expire."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Row, select, update

from madang._server.catalogue import requests as asked
from madang._server.catalogue.offers import secret_of
from madang._server.catalogue.requests import WITH_FACTS, locked_request
from madang._server.core import audit, outbox
from madang._server.core.background import describe
from madang._server.core.database import locked_row
from madang._server.core.server import Server
from madang._server.core.tokens import DAY
from madang._server.runs import statuses
from madang._server.runs.conclusions import overridable
from madang._server.runs.results import read_file
from madang._server.tables.catalogue import requests
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._server.web.rendering import timestamp
from madang._server.workspaces.settings import has_objects

_DONE: Final = (statuses.APPLIED, statuses.NO_CHANGES)
_RETRY_SECONDS: Final = 3600
_Step = Callable[[Server, Connection, Row[Any], Row[Any]], None]


def as_json(server: Server, connection: Connection, request: Row[Any], *, with_outputs: bool = True) -> dict[str, Any]:
    """What the API and the callbacks say of a request."""
    data = {
        name: getattr(request, name) for name in ("id", "offer", "ticket", "requester", "status", "reason", "workspace")
    }
    data |= {
        "run_status": request.run_status,
        "expires": timestamp(request.expires),
        "url": server.link(f"/requests/{request.id}"),
    }
    if with_outputs:
        data["outputs"] = {name: item.value for name, item in asked.outputs_for(server, connection, request).items()}
    return data


def advance_requests(server: Server) -> None:
    now, column = time.time(), requests.c
    due: list[tuple[ColumnElement[bool], _Step]] = [
        (runs.c.ended.is_not(None) & (runs.c.id > column.seen_run_id), _take_result),
        (column.workspace_id.is_(None) & column.status.not_in(asked.OVER), _close_without_workspace),
        (
            (column.destroy_run_id == runs.c.id)
            & (runs.c.status == statuses.AWAITING_APPROVAL)
            & (column.reason == ""),
            _approve_destroy,
        ),
        (column.notice_due <= now, _give_notice),
        ((column.expires <= now) & column.notice_due.is_(None), _expire),
    ]
    ids = (
        select(column.id)
        .outerjoin(workspaces, workspaces.c.id == column.workspace_id)
        .outerjoin(runs, runs.c.id == workspaces.c.latest_run_id)
    )
    for condition, step in due:
        with server.database.reading() as connection:
            found = connection.scalars(ids.where(condition)).all()
        for id_ in found:
            try:
                with server.database.writing() as connection:
                    request, offer = locked_request(connection, id_)
                    if connection.scalar(ids.where(condition, column.id == id_)):  # unless another process was first
                        step(server, connection, request, offer)
            except Exception as problem:  # One request must not hold up the others' expiry.
                server.say(f"Error in request {id_}: {describe(problem)}")
                server.stopping.wait(1)


def _set(connection: Connection, request: Row[Any], **values: Any) -> None:
    connection.execute(update(requests).where(requests.c.id == request.id).values(values))


def _tell(server: Server, connection: Connection, id_: int, offer: Row[Any], event: str) -> None:
    request = connection.execute(WITH_FACTS.where(requests.c.id == id_)).one()
    audit.record(connection, "server", f"request.{event}", request.workspace or "", str(id_))
    if url := secret_of(server, offer, "callback"):
        body = {"event": event, "request": as_json(server, connection, request)}
        outbox.enqueue(
            server, connection, f"request {id_}: {event}", url, secret_of(server, offer, "callback_secret"), body
        )


def _take_result(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    run = connection.execute(select(runs).where(runs.c.id == request.latest_run_id)).one()
    is_done, is_empty = run.status in _DONE, not _may_have_objects(connection, request.workspace_id)
    values: dict[str, Any] = {"reason": "" if is_done else _reason(server, connection, run)}
    if run.kind == "destroy" and (is_done or (is_empty and run.id == request.destroy_run_id)):
        values |= {"reason": "", "status": asked.DESTROYED, "expires": None, "notice_due": None}
    elif run.id == request.destroy_run_id:
        values |= {"status": asked.DESTROY_FAILED, "expires": time.time() + _RETRY_SECONDS}
    elif is_done:
        values |= {"status": asked.READY} | (
            asked.lifetime(offer, request.days) if request.status != asked.READY else {}
        )
    elif request.status in (asked.READY, asked.DESTROYED) or run.kind == "destroy":
        values = {"status": request.status}  # Someone has started that run by hand.
    elif is_empty and run.status in (statuses.DISCARDED, statuses.BLOCKED, statuses.CANCELLED):
        values |= {"status": asked.REFUSED, "expires": None, "notice_due": None}
    else:
        values |= {"status": asked.FAILED} | (asked.lifetime(offer, request.days) if request.expires is None else {})
    _set(connection, request, seen_run_id=run.id, **values)
    if values["status"] != request.status:
        _tell(server, connection, request.id, offer, values["status"])


def _may_have_objects(connection: Connection, workspace_id: int) -> bool:
    is_open = (runs.c.workspace_id == workspace_id) & (runs.c.ended.is_(None) | runs.c.holds_queue)
    return has_objects(connection, workspace_id) or bool(connection.scalar(select(runs.c.id).where(is_open).limit(1)))


def _approve_destroy(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    """Its end was agreed to with the request. Only what an approver would have to override is left to one."""
    run = locked_row(connection, runs, request.destroy_run_id)
    if run is None or run.status != statuses.AWAITING_APPROVAL:
        return
    report = read_file(server, connection, run.id, "report")
    if overridable(report) or not all(item["is_known"] for item in report["pending"]):
        _set(connection, request, reason="Its destroy waits for an approver: a policy objects, or an object may exist.")
    else:
        statuses.move(connection, run, statuses.APPLYING, approver=run.author)
        audit.record(connection, "server", "run.approved", request.workspace, f"run {run.id}: {run.digest}")


def _reason(server: Server, connection: Connection, run: Row[Any]) -> str:
    results = (read_file(server, connection, run.id, "report") or {}).get("policies", ())
    violations = [text for item in results if run.status == statuses.BLOCKED for text in item["violations"]]
    stopped = f"It was {run.status}{f' by {run.stopped_by}' if run.stopped_by else ''}."
    return "\n".join(list(dict.fromkeys(violations))[:10]).replace("\0", "") or run.problem or stopped


def _close_without_workspace(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    """Only a workspace with no object can have been deleted."""
    _set(
        connection, request, status=asked.DESTROYED, reason="Its workspace was deleted.", expires=None, notice_due=None
    )
    _tell(server, connection, request.id, offer, asked.DESTROYED)


def _give_notice(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    """If the server was down when it was due, the requester still gets its full time."""
    is_late = time.time() - request.notice_due > DAY / 24
    _set(connection, request, notice_due=None, expires=request.expires + is_late * (time.time() - request.notice_due))
    _tell(server, connection, request.id, offer, "expiring")


def _expire(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    asked.destroy(server, connection, "expiry", request.id)
