"""The health check, and metrics in Prometheus's text format."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from sqlalchemy import Connection, func, select

from madang._base.version import VERSION
from madang._server.runs.statuses import QUEUED, STEPS
from madang._server.tables.catalogue import requests
from madang._server.tables.operating import facts, outbox
from madang._server.tables.runs import runs
from madang._server.tables.states import states
from madang._server.tables.workspaces import workspaces
from madang._server.web.guards import Open, SignedIn

router = APIRouter(tags=["Operating"])


@router.get("/health")
def health(call: Open) -> Any:
    """Needs no user. It answers 503 if the database does not."""
    with call.server.database.reading() as connection:
        connection.execute(select(facts.c.id).limit(1))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(call: SignedIn) -> PlainTextResponse:
    """They hold only counts, so the token of a user with no role is enough."""
    with call.server.database.reading() as connection:
        lines = list(_of_database(connection))
    answers = {f'code="{code}"': count for code, count in sorted(call.request.app.state.answers.copy().items())}
    lines += _metric("http_responses_total", "Answers of this process.", answers, "counter")
    lines += _metric("build_info", "The version of madang.", {f'version="{VERSION}"': 1})
    return PlainTextResponse("\n".join([*lines, ""]), media_type="text/plain; version=0.0.4")


def _metric(name: str, meaning: str, values: Mapping[str, float] | float | None, kind: str = "gauge") -> Iterator[str]:
    yield f"# HELP madang_{name} {meaning}"
    yield f"# TYPE madang_{name} {kind}"
    for labels, value in (values if isinstance(values, Mapping) else {"": values or 0}).items():
        yield f"madang_{name}{f'{{{labels}}}' if labels else ''} {value}"


def _of_database(connection: Connection) -> Iterator[str]:
    for name, table, known in (("runs", runs, sorted({*STEPS, *chain(*STEPS.values())})), ("requests", requests, [])):
        counts = dict(connection.execute(select(table.c.status, func.count()).group_by(table.c.status)).all())
        labelled = {f'status="{status}"': counts.get(status, 0) for status in (*known, *counts)}
        yield from _metric(name, f"The {name} with each status.", labelled)
    for name, meaning, column in (
        ("workspaces", "All workspaces.", workspaces.c.id),
        ("drifted_workspaces", "The workspaces in which drift has been found.", workspaces.c.drifted_at),
        ("locked_states", "The states that are locked.", states.c.lock),
        ("calls_waiting", "Webhooks and callbacks that have not been taken yet.", outbox.c.id),
    ):
        yield from _metric(name, meaning, connection.scalar(select(func.count(column))))
    oldest = connection.scalar(select(func.min(runs.c.created)).where(runs.c.status == QUEUED))
    yield from _metric(
        "oldest_queued_run_seconds", "How long the first queued run has waited.", oldest and round(time.time() - oldest)
    )
