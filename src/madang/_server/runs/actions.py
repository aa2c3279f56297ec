"""What users do with runs, by the pages or by the API: start, approve, stop, and release after an interruption."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from sqlalchemy import Connection, Row, select, update

from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Forbidden, Invalid, NotFound
from madang._server.core.fields import Id, Line, Model, fitting
from madang._server.core.rights import Right
from madang._server.runs import queue, statuses
from madang._server.runs.conclusions import overridable
from madang._server.runs.descriptions import WHAT_IS_PLANNED
from madang._server.runs.repositories import COMMIT
from madang._server.runs.results import append_log, read_file, sealed_file, store_files
from madang._server.states.locks import release_locks_of_run
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._server.web.guards import WorkspaceCall

Commit = Annotated[Line, AfterValidator(str.lower), fitting(f"({COMMIT})?", "it has 7 or more hexadecimal digits")]


class NewRun(Model):
    kind: Literal["apply", "destroy", "plan", "drift"] = Field(default="apply", description="A plan is never applied.")
    commit: Commit = Field(default="", description="By default the branch's head. Only a plan's may be off the branch.")
    message: Line = ""


class Approval(Model):
    digest: Line = Field(description="Of the plan that you have read.")
    override: list[Line] = Field(default_factory=list, description="The soft-mandatory policies that it may fail.")
    acknowledge: bool = Field(default=False, description="None of the objects under may_exist does exist.")


class Release(Model):
    acknowledge: list[Id] = Field(default_factory=list, description="The numbers of the objects that do not exist.")


def find_run(call: WorkspaceCall, connection: Connection, run_id: int, *, locks: bool = False) -> Row[Any]:
    query = select(runs).where(runs.c.id == run_id, runs.c.workspace_id == call.workspace.id)
    if (run := connection.execute(query.with_for_update(key_share=True) if locks else query).first()) is None:
        raise NotFound("The workspace has no such run.")
    return run


def may_destroy(call: WorkspaceCall) -> bool:
    return bool(Right.APPROVE in call.rights or (Right.PLAN in call.rights and call.workspace.needs_approval))


def may_stop(call: WorkspaceCall, run: Row[Any]) -> bool:
    return Right.APPROVE in call.rights or (Right.PLAN in call.rights and run.author_id == call.caller.user_id)


def is_own(call: WorkspaceCall, run: Row[Any]) -> bool:
    """Whether the caller may not approve it, being its author."""
    return bool(call.workspace.needs_other_approver and run.author_id == call.caller.user_id)


def start(call: WorkspaceCall, new: NewRun, trigger: str, key: str | None) -> tuple[int, bool]:
    """The run's id, and whether it is new. A request that repeats a key gets the run that it started before."""
    if new.kind == statuses.DESTROY and not may_destroy(call):
        raise Forbidden("This workspace applies with no approval, so only those who may approve can start a destroy.")
    if new.kind == statuses.DRIFT and new.commit:
        raise Invalid("A check for drift takes the head of the branch.")
    caller, request = call.caller, call.server.key.digest(new.model_dump_json().encode())
    with call.server.database.writing() as connection:
        if key:
            key = call.server.key.digest(f"{caller.user_id} {key}".encode(errors="replace"))
            locked_row(connection, workspaces, call.workspace.id)
            same = select(runs).where(runs.c.workspace_id == call.workspace.id, runs.c.idempotency_key == key)
            if earlier := connection.execute(same).first():
                if earlier.request_digest != request:
                    raise Conflict(f"This key has started run {earlier.id}, with another request.")
                return earlier.id, False
        origin = {"trigger": trigger, "author": caller.name, "author_id": caller.user_id}
        values: dict[str, Any] = new.model_dump() | origin | {"idempotency_key": key or None, "request_digest": request}
        return queue.start_run(connection, call.workspace, **values), True


def approve(call: WorkspaceCall, run_id: int, given: Approval) -> None:
    server, actor, name = call.server, call.caller.name, call.workspace.name
    with server.database.writing() as connection:
        if (run := find_run(call, connection, run_id, locks=True)).status != statuses.AWAITING_APPROVAL:
            raise Conflict(f'The run is "{run.status}", and does not wait for an approval.')
        if is_own(call, run):
            raise Forbidden("In this workspace, someone other than its author must approve a run.")
        if given.digest != run.digest:
            raise Conflict("That is not the digest of this run's plan.")
        report, inputs = (read_file(server, connection, run.id, it) for it in ("report", "inputs"))
        if changed := [it for it in WHAT_IS_PLANNED if inputs[it] != getattr(call.workspace, it)]:
            raise Conflict(f'The setting "{changed[0]}" has changed since this plan. Discard it, and start a new run.')
        if missing := [policy for policy in overridable(report) if policy not in given.override]:
            raise Conflict(f"The plan does not pass {', '.join(missing)}. To apply it all the same, override each.")
        if (doubts := [it for it in report["pending"] if not it["is_known"]]) and not given.acknowledge:
            raise Conflict(
                "The plan makes objects that may exist already. Look for each, and acknowledge that none does."
            )
        for policy in overridable(report):
            audit.record(connection, actor, "run.policy overridden", name, f"run {run.id}: {policy}")
        _record_acknowledged(call, connection, run, doubts)
        audit.record(connection, actor, "run.approved", name, f"run {run.id}: {run.digest}")
        append_log(server, connection, run.id, f"\nApproved by {actor}.\n")
        statuses.move(connection, run, statuses.APPLYING, approver=actor, overridden=overridable(report))


def stop(call: WorkspaceCall, run_id: int) -> None:
    with call.server.database.writing() as connection:
        if not may_stop(call, run := find_run(call, connection, run_id)):
            raise Forbidden("To stop someone else's run, you need the right to approve.")
        if not queue.stop_run(connection, run.id, call.caller.name):
            raise Conflict("The run has ended.")


def release(call: WorkspaceCall, run_id: int, given: Release) -> None:
    server, actor = call.server, call.caller.name
    with server.database.writing() as connection:
        run = find_run(call, connection, run_id, locks=True)
        if (left := read_file(server, connection, run.id, "left")) is None:
            raise Conflict("The run has left nothing to release.")
        if any(number >= len(left["pending"]) for number in given.acknowledge):
            raise Invalid("The run has no object with that number.")
        gone = [it for number, it in enumerate(left["pending"]) if number in given.acknowledge and not it["is_known"]]
        for item in gone:
            item["is_known"] = True
        _record_acknowledged(call, connection, run, gone)
        store_files(connection, sealed_file(server, run.id, "left", left))
        if run.holds_queue:
            release_locks_of_run(connection, run.id)
            connection.execute(update(runs).where(runs.c.id == run.id).values(holds_queue=False, released_by=actor))
            audit.record(connection, actor, "run.released", call.workspace.name, f"run {run.id}")


def _record_acknowledged(call: WorkspaceCall, connection: Connection, run: Row[Any], items: list[Any]) -> None:
    for item in items:
        detail = f"run {run.id}: {item['unit']}: {item['text']}".replace("\0", "")
        audit.record(connection, call.caller.name, "run.acknowledged", call.workspace.name, detail)
