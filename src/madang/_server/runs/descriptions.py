"""What a run's jobs are given: the commit's files, the variables of its plan, the policies and a token."""

from __future__ import annotations

import posixpath
import re
from dataclasses import asdict
from typing import Any, Final

from sqlalchemy import Connection, Row, select

from madang._server.core import tokens
from madang._server.core.server import Server
from madang._server.runs import statuses
from madang._server.runs.jobs import Job
from madang._server.runs.repositories import Revision
from madang._server.runs.results import read_file
from madang._server.tables.runs import runs
from madang._server.workspaces.policies import policies_for
from madang._server.workspaces.variables import variables_of
from madang._state.history.git import CHECKOUT_VARIABLE
from madang._state.history.recorder import USER_VARIABLE
from madang._workers.spec import RunSpec, UnitSpec, WorkspaceSpec

WHAT_IS_PLANNED: Final = ("repository", "branch", "folder", "is_stack")
_ENDED_RUNS: Final = 20
_CHECKOUTS: Final = 8  # for each workspace's plans that are never applied


def inputs_of(server: Server, connection: Connection, workspace: Row[Any]) -> dict[str, Any]:
    """The settings that must be the same for a run's apply as for its plan."""
    found = variables_of(server, connection, workspace.id, for_run=True)
    # The folder has the repository's name, since configurations make state keys of that.
    name = re.split(r"[/:]", workspace.repository.rstrip("/").removesuffix("/.git"))[-1].removesuffix(".git")
    return {
        "top": f"tree/{name if name.strip('.') else 'repository'}",
        **{name: getattr(workspace, name) for name in WHAT_IS_PLANNED},
        "variables": [[it.name, it.value, it.is_hcl, it.is_secret] for it in found if it.kind == "terraform"],
        "environment": {it.name: it.value for it in found if it.kind == "environment"},
        "secrets": [it.value for it in found if it.kind == "environment" and it.is_secret],
    }


def applied_commit(connection: Connection, workspace_id: int) -> str:
    """The commit of the last run that began to apply. Empty if there is none."""
    query = select(runs.c.commit).where(runs.c.workspace_id == workspace_id, runs.c.applied_at.is_not(None))
    return connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) or ""


def sources_of(revision: Revision, top: str) -> list[Any]:
    # get_repo_root() looks for the first.
    return [[f"{top}/.git/HEAD", "file", b""], *([f"{top}/{name}", *rest] for name, *rest in revision.files)]


def checkout_of(run: Row[Any]) -> str:
    """Those that change a workspace have the same one, since a configuration may store its own path."""
    own = "" if run.kind in statuses.CHANGING else f"-{run.id % _CHECKOUTS}"
    return f"workspace-{run.workspace_id}{own}"


def issue_token(connection: Connection, run: Row[Any], job: Job, *, writes_state: bool) -> str:
    seconds = job.expiry - job.started
    return tokens.issue(
        connection, tokens.RUN, seconds, workspace_id=run.workspace_id, run_id=run.id, writes_state=writes_state
    )


def describe_job(
    server: Server, connection: Connection, run: Row[Any], workspace: Row[Any], job: Job, **more: Any
) -> tuple[RunSpec, list[Any]]:
    """`more` has fields of the WorkspaceSpec, with the token."""

    def file(name: str) -> Any:
        return read_file(server, connection, run.id, name)

    inputs, changes = file("inputs"), run.kind in statuses.CHANGING
    policies = policies_for(connection, workspace.id) if run.kind != statuses.DRIFT else ()
    # While one of them may still be at work, it holds the queue.
    ended = select(runs.c.id).where(runs.c.workspace_id == workspace.id, runs.c.kind.in_(statuses.CHANGING))
    ended = ended.where(runs.c.ended.is_not(None), runs.c.steps > 0).order_by(runs.c.id.desc()).limit(_ENDED_RUNS)
    if job.is_apply:
        acknowledged = [[item["unit"], item["address"]] for item in file("report")["pending"]]
        more |= {"saved": file("plans"), "overridden": run.overridden, "acknowledged": acknowledged}
    whole = WorkspaceSpec(
        name=workspace.name,
        server_url=server.settings.url,
        **{name: inputs[name] for name in ("top", "is_stack", "variables", "secrets")},
        is_destroy=run.kind == statuses.DESTROY,
        takes_locks=changes,
        policies={row.name: row.source for row in policies},
        lock_note=_lock_note(server, run.id),
        ended_runs=[_lock_note(server, id_) for id_ in connection.scalars(ended)] if changes else [],
        units=file("units"),
        **more,
    )
    spec = RunSpec(
        sources="",
        folder=posixpath.normpath(f"{inputs['top']}/{inputs['folder']}"),
        words={},
        presets={},
        units=[asdict(UnitSpec(config=""))],
        environment=inputs["environment"] | {USER_VARIABLE: run.author, CHECKOUT_VARIABLE: f"{run.commit} True"},
        context={},
        settings={},
        checkout=job.checkout,
        workspace=vars(whole),
    )
    return spec, file("sources")


def _lock_note(server: Server, run_id: int) -> str:
    return f"server-{server.key.id}/run-{run_id}"
