"""Runs, for programs."""

from __future__ import annotations

from typing import Annotated, Any, Final

from fastapi import APIRouter, Header, Query
from fastapi.responses import JSONResponse

from madang._server.core.fields import Id
from madang._server.runs import actions, results, views
from madang._server.web.guards import ToApprove, ToPlan, ToRead, WorkspaceCall

router = APIRouter(prefix="/api/v1/workspaces/{workspace}/runs", tags=["Runs"])
_LOG_PIECE: Final = 256 << 10


def _shown(call: WorkspaceCall, run_id: int, status: int = 200) -> JSONResponse:
    with call.server.database.reading() as connection:
        run = actions.find_run(call, connection, run_id)
        link = call.server.link(f"/workspaces/{call.workspace.name}/runs/{run.id}")
        return JSONResponse(views.outline(run) | views.details(call, connection, run) | {"url": link}, status)


@router.get("")
def list_runs(
    call: ToRead, status: str = "", before: Id | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Any:
    """The newest first. `before` is the last id that you have."""
    with call.server.database.reading() as connection:
        return JSONResponse(
            list(map(views.outline, views.listed(connection, call.workspace.id, before, limit, status)))
        )


@router.post("", status_code=201)
def start_run(call: ToPlan, new: actions.NewRun, idempotency_key: Annotated[str | None, Header()] = None) -> Any:
    """A request that repeats an Idempotency-Key header starts nothing, and gets the same run with the status 200."""
    run_id, is_new = actions.start(call, new, "api", idempotency_key)
    return _shown(call, run_id, 201 if is_new else 200)


@router.get("/{run}")
def show_run(call: ToRead, run: Id) -> Any:
    """With its policies, and the objects that may exist. `ended` is null until it is over."""
    return _shown(call, run)


@router.get("/{run}/plan")
def show_plan(call: ToRead, run: Id) -> Any:
    """In Markdown. It is empty until there is one."""
    with call.server.database.reading() as connection:
        found = actions.find_run(call, connection, run)
        return {"digest": found.digest, "markdown": results.plan_markdown(call.server, connection, run)}


@router.get("/{run}/log")
def read_log(call: ToRead, run: Id, offset: Id = 0) -> Any:
    """A piece of the log. Ask again with the `offset` of the answer until `is_whole`."""
    with call.server.database.reading() as connection:
        found = actions.find_run(call, connection, run)
        text = results.read_log(call.server, connection, run, offset, _LOG_PIECE) if offset < found.log_size else ""
    end = offset + len(text)
    is_whole = bool(found.ended) and end >= found.log_size
    return JSONResponse({"text": text, "offset": end, "is_whole": is_whole, "status": found.status})


@router.post("/{run}/approve")
def approve_run(call: ToApprove, run: Id, approval: actions.Approval) -> Any:
    """Apply exactly the plan that has this digest."""
    actions.approve(call, run, approval)
    return _shown(call, run)


@router.post("/{run}/stop")
def stop_run(call: ToPlan, run: Id) -> Any:
    """Discard a run that waits, or cancel one that is running. For another's run you need the right to approve."""
    actions.stop(call, run)
    return _shown(call, run)


@router.post("/{run}/release")
def release_run(call: ToApprove, run: Id, release: actions.Release) -> Any:
    """Free the locks and the queue of an interrupted run that has stopped for good, and say what it did not make."""
    actions.release(call, run, release)
    return _shown(call, run)
