"""Moving requests on: when their runs end, when notice is due, and when they expire."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select, update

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
from madang._server.runs.results import append_log, read_file
from madang._server.tables.catalogue import requests
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._server.web.rendering import timestamp
from madang._server.workspaces.settings import has_objects, has_unsettled_run, store

_DONE: Final = (statuses.APPLIED, statuses.NO_CHANGES)
_RETRY_SECONDS: Final = 3600
_NEEDS_APPROVER: Final = "Its destroy waits for an approver: a policy objects, or an object may exist or be left."
_NEEDS_RELEASE: Final = "Its destroy waits for an approver to release a run that was interrupted."
_Step = Callable[[Server, Connection, Row[Any], Row[Any]], None]

_OTHER: Final = runs.alias()
_IS_OWN: Final = _OTHER.c.workspace_id == requests.c.workspace_id
_UNSEEN: Final = _IS_OWN & (_OTHER.c.id > requests.c.seen_run_id) & _OTHER.c.kind.in_(statuses.CHANGING)
# Each request with the first of its runs whose end has not been acted on. Members may have queued more behind it.
_WITH_NEXT_RUN: Final = requests.outerjoin(workspaces).outerjoin(
    runs,
    (workspaces.c.latest_run_id > requests.c.seen_run_id)
    & (runs.c.id == select(func.min(_OTHER.c.id)).where(_UNSEEN).correlate(requests).scalar_subquery()),
)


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
    ids = select(column.id).select_from(_WITH_NEXT_RUN)
    is_destroying = column.status == asked.DESTROYING
    is_waiting = (column.destroy_run_id == runs.c.id) & (runs.c.status == statuses.AWAITING_APPROVAL)
    is_at_rest = runs.c.id.is_(None) | runs.c.status.in_((statuses.QUEUED, statuses.AWAITING_APPROVAL))
    due: list[tuple[ColumnElement[bool], _Step]] = [
        (runs.c.ended.is_not(None), _take_result),
        (column.workspace_id.is_(None) & column.status.not_in(asked.OVER), _close_without_workspace),
        (is_destroying & is_waiting & (column.reason != _NEEDS_APPROVER), _approve_destroy),
        (is_destroying & (column.reason == "") & exists().where(_IS_OWN, _OTHER.c.holds_queue), _ask_for_release),
        (column.notice_due <= now, _give_notice),
        ((column.expires <= now) & column.notice_due.is_(None) & is_at_rest, _expire),
    ]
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
    run = connection.execute(select(runs).select_from(_WITH_NEXT_RUN).where(requests.c.id == request.id)).one()
    is_empty = not (has_objects(connection, run.workspace_id) or has_unsettled_run(connection, run.workspace_id))
    status = _status_after(request, run, is_empty=is_empty)
    values: dict[str, Any] = {}
    if status in asked.OVER:
        values = {"expires": None, "notice_due": None}
    elif status == asked.DESTROY_FAILED and run.id == request.destroy_run_id:
        values = {"expires": time.time() + _RETRY_SECONDS}
    elif status != request.status and (status == asked.READY or request.expires is None):
        values = asked.lifetime(offer, request.days)
    if status != request.status or status == asked.FAILED:
        values["reason"] = "" if status in (asked.READY, asked.DESTROYED) else _reason(server, connection, run)
    _set(connection, request, seen_run_id=run.id, status=status, **values)
    if status != request.status:
        if status in asked.OVER:  # A schedule would make it again, or check a record for ever.
            store(server, connection, request.workspace_id, {"run_minutes": 0, "drift_minutes": 0})
        _tell(server, connection, request.id, offer, status)


def _status_after(request: Row[Any], run: Row[Any], *, is_empty: bool) -> str:
    """Apart from its first run and its destroy, a request's runs are those that members start by hand."""
    status: str = request.status
    if run.id == request.destroy_run_id:
        return asked.DESTROYED if is_empty else asked.DESTROY_FAILED
    if run.kind == statuses.DESTROY and status != asked.DESTROYING:
        return asked.DESTROYED if is_empty and run.status in _DONE else status
    if status in (asked.DESTROYING, asked.DESTROY_FAILED):
        return status
    if run.status in _DONE:
        return asked.READY
    if status == asked.READY or (is_empty and status in asked.OVER):
        return status
    is_refusal = run.status in (statuses.DISCARDED, statuses.BLOCKED, statuses.CANCELLED)
    return asked.REFUSED if is_empty and is_refusal else asked.FAILED


def _approve_destroy(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    """Its end was agreed to with the request. Only what an approver would have to weigh is left to one."""
    run = locked_row(connection, runs, request.destroy_run_id)
    if run is None or run.status != statuses.AWAITING_APPROVAL:
        return
    report = read_file(server, connection, run.id, "report")
    is_sure = all(item["is_known"] for item in report["pending"]) and not (report["strays"] or report["moved"])
    if overridable(report) or not is_sure:
        _set(connection, request, reason=_NEEDS_APPROVER)
    else:
        _set(connection, request, reason="")
        append_log(server, connection, run.id, f"\nIt needs no approval, as it ends request {request.id}.\n")
        statuses.move(connection, run, statuses.APPLYING, approver=run.author)
        audit.record(connection, "server", "run.approved", request.workspace, f"run {run.id}: {run.digest}")


def _ask_for_release(server: Server, connection: Connection, request: Row[Any], offer: Row[Any]) -> None:
    _set(connection, request, reason=_NEEDS_RELEASE)


def _reason(server: Server, connection: Connection, run: Row[Any]) -> str:
    if run.status in _DONE:
        return "Its state still holds objects, or ones that may exist."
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
