"""A workspace's first tab, which lists its runs, and the page of a run."""

from __future__ import annotations

import os
from typing import Any, Final

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from madang._server.core.errors import Invalid, NotFound
from madang._server.core.fields import Id
from madang._server.runs import actions, results, statuses, views
from madang._server.web.guards import Form, ToApprove, ToPlan, ToRead, WorkspaceCall
from madang._server.web.rendering import go_to, page

router = APIRouter(prefix="/workspaces/{workspace}", include_in_schema=False)
_ROWS: Final = 25
_LOG_TAIL: Final = 100_000
# A process that runs the repository's code has made the page, so it gets no origin. Its own policy narrows this one.
_PLAN_POLICY: Final = (
    "sandbox allow-scripts; default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


def _to_run(call: WorkspaceCall, run_id: int) -> Response:
    return go_to(f"/workspaces/{call.workspace.name}/runs/{run_id}")


@router.get("")
def runs_page(call: ToRead, before: Id | None = None) -> Response:
    with call.server.database.reading() as connection:
        found = views.listed(connection, call.workspace.id, before, _ROWS + 1)
        held_by = views.holding_queue(connection, call.workspace.id)
    values: dict[str, Any] = {
        "runs": found[:_ROWS],
        "has_more": len(found) > _ROWS,
        "is_first": before is None,
        "held_by": held_by,
    }
    # With this key, a second click starts no second run.
    return page(call, "runs/list.html", **values, may_destroy=actions.may_destroy(call), key=os.urandom(12).hex())


@router.post("/runs")
def start_run(call: ToPlan, form: Form) -> Response:
    name, key = form.pop("name", "").strip(), form.pop("key", "")
    if (new := actions.NewRun.model_validate(form)).kind == statuses.DESTROY and name != call.workspace.name:
        raise Invalid("To destroy the workspace's objects, type its name.")
    return _to_run(call, actions.start(call, new, "page", key and f"{key} {new.model_dump_json()}")[0])


@router.get("/runs/{run}")
def run_page(call: ToRead, run: Id) -> Response:
    with call.server.database.reading() as connection:
        found = actions.find_run(call, connection, run)
        start = max(found.log_size - _LOG_TAIL, 0)
        log = results.read_log(call.server, connection, run, start, _LOG_TAIL)
        more = views.details(call, connection, found)
        held_by = views.holding_queue(connection, call.workspace.id) if found.status == statuses.QUEUED else None
    rights = {"may_stop": actions.may_stop(call, found), "is_own": actions.is_own(call, found)}
    return page(call, "runs/run.html", run=found, log=log, log_start=start, held_by=held_by, **more, **rights)


@router.get("/runs/{run}/plan")
def plan_page(call: ToRead, run: Id) -> Response:
    with call.server.database.reading() as connection:
        text = results.read_file(call.server, connection, actions.find_run(call, connection, run).id, "page")
    if text is None:
        raise NotFound("The run has no plan.")
    return HTMLResponse(text.encode(errors="replace"), headers={"content-security-policy": _PLAN_POLICY})


@router.get("/runs/{run}/log")
def whole_log(call: ToRead, run: Id) -> Response:
    with call.server.database.reading() as connection:
        size = actions.find_run(call, connection, run).log_size
        return PlainTextResponse(results.read_log(call.server, connection, run, 0, size))


@router.post("/runs/{run}/approve")
def approve_run(call: ToApprove, run: Id, form: Form) -> Response:
    override = [name.removeprefix("override ") for name in form if name.startswith("override ")]
    approval = actions.Approval(digest=form.get("digest", ""), override=override, acknowledge="acknowledge" in form)
    actions.approve(call, run, approval)
    return _to_run(call, run)


@router.post("/runs/{run}/stop")
def stop_run(call: ToPlan, run: Id) -> Response:
    actions.stop(call, run)
    return _to_run(call, run)


@router.post("/runs/{run}/release")
def release_run(call: ToApprove, run: Id, form: Form) -> Response:
    gone = [name.removeprefix("gone ") for name in form if name.startswith("gone ")]
    actions.release(call, run, actions.Release.model_validate({"acknowledge": gone}))
    return _to_run(call, run)
