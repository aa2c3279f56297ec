"""A pull request's one comment, and its commit's status."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from sqlalchemy import Connection, Row, select, update

from madang._render.report.markdown import as_code
from madang._server.core.server import Server
from madang._server.forges.forge import CheckState, Forge
from madang._server.runs import statuses
from madang._server.runs.results import plan_markdown
from madang._server.tables.forges import forge_subjects
from madang._server.tables.forges import pull_request_plans as plans
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces

_ROOM: Final = 60_000  # GitHub takes 65,536 characters.
_LISTED: Final = 100
_GOOD: Final = (statuses.PLANNED, statuses.NO_CHANGES)
_PLANS: Final = (
    select(workspaces.c.name, plans.c.run_id, *runs.c["status", "summary", "problem", "ended"])
    .select_from(plans.join(workspaces))
    .outerjoin(runs, runs.c.id == plans.c.run_id)
    .order_by(workspaces.c.name)
)


def report(server: Server, forge: Forge, subject_id: int) -> bool:
    """Tell the forge what has changed. False while a plan is still to end."""
    marker = f"<!-- madang {server.key.id} -->"
    with server.database.reading() as connection:
        pull = connection.execute(select(forge_subjects).where(forge_subjects.c.id == subject_id)).one()
        found = connection.execute(_PLANS.where(plans.c.subject_id == pull.id)).all()
        progress = server.key.digest(
            repr([pull.commit, [(it.name, it.run_id, it.ended and it.status) for it in found]]).encode()
        )
        is_news = progress != pull.reported_comment and (bool(found) or pull.comment_id is not None)
        text = _comment(server, connection, pull, found) if is_news and pull.is_followed else ""
    if not pull.is_followed and pull.comment_id and " pending " in pull.reported_status:
        forge.keep_comment(pull.number, pull.comment_id, marker, f"{marker}\nIt was closed before it was planned.")
        _note(server, pull, reported_comment="", reported_status="")
    if text:
        comment_id = forge.keep_comment(pull.number, pull.comment_id, marker, f"{marker}\n{text}")
        _note(server, pull, comment_id=comment_id, reported_comment=progress)
    state, description, about = _check(found)
    if pull.is_followed and (told := f"{pull.commit} {state} {description}") != pull.reported_status:
        forge.set_status(pull.commit, pull.ref, state, description, _link(server, about) if about else server.link("/"))
        _note(server, pull, reported_status=told)
    return all(it.ended or not it.run_id for it in found)


def _note(server: Server, pull: Row[Any], **values: Any) -> None:
    with server.database.writing() as connection:
        connection.execute(update(forge_subjects).where(forge_subjects.c.id == pull.id).values(values))


def _link(server: Server, plan: Row[Any]) -> str:
    return server.link(f"/workspaces/{plan.name}/" + (f"runs/{plan.run_id}" if plan.run_id else "pull-requests"))


def _check(found: Sequence[Row[Any]]) -> tuple[CheckState, str, Row[Any] | None]:
    if not found:
        return "success", "No workspace is affected", None
    if bad := [it for it in found if it.ended and it.status not in _GOOD]:
        return "failure", f"{bad[0].name}: {bad[0].status}", bad[0]
    if waiting := [it for it in found if not it.run_id]:
        return "pending", "A member must allow this commit", waiting[0]
    if running := [it for it in found if not it.ended]:
        return "pending", "Planning", running[0]
    changing = [it for it in found if it.status == statuses.PLANNED]
    return (
        "success",
        f"Changes in {len(changing)} of {len(found)} workspaces" if changing else "No changes",
        (changing or found)[0],
    )


def _comment(server: Server, connection: Connection, pull: Row[Any], found: Sequence[Row[Any]]) -> str:
    if not found:
        return f"{pull.commit[:12]} affects no workspace."
    lines = [f"Plans of {pull.commit[:12]}. Nothing is applied before a merge.", ""]
    for plan in found[:_LISTED]:
        said = (
            "waits for a member to allow this commit" if not plan.run_id else plan.status if plan.ended else "planning"
        )
        more = plan.ended and (plan.problem or (plan.status == statuses.PLANNED and plan.summary))
        lines.append(
            f"- [{as_code(plan.name)}]({_link(server, plan)}): {said}" + (f", {as_code(more[:200])}" if more else "")
        )
    text = "\n".join([*lines, *[f"- and {len(found) - _LISTED} more"] * bool(found[_LISTED:])])
    for plan in (plan for plan in found if plan.ended and plan.status != statuses.NO_CHANGES):
        if markdown := plan_markdown(server, connection, plan.run_id):
            section = f"\n\n## {as_code(plan.name)}\n\n{markdown}"
            if len(text) + len(section) > _ROOM:
                return f"{text}\n\nThe other plans do not fit here. Their links lead to them."
            text += section
    return text
