"""Making a request, which gets a workspace of its own, and what its requester can do with it afterwards."""

from __future__ import annotations

import math
import re
import time
from typing import Any, Final

from pydantic import Field
from sqlalchemy import Connection, Row, Select, func, insert, select, update

from madang._language.eval.functions.tfvars import encode_expr
from madang._language.values.json_codec import format_json
from madang._language.values.model import Value
from madang._language.values.types import STRING
from madang._server.catalogue import offers as catalogue
from madang._server.catalogue.module_form import ModuleForm
from madang._server.catalogue.templates import copy_template, renew_from_template
from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.core.fields import Line, Model
from madang._server.core.rights import Caller
from madang._server.core.server import Server
from madang._server.core.tokens import DAY
from madang._server.runs import statuses
from madang._server.runs.queue import start_run, stop_run
from madang._server.states.outputs import outputs_of
from madang._server.tables.catalogue import offers, requests
from madang._server.tables.people import users
from madang._server.tables.runs import runs
from madang._server.tables.workspaces import workspaces
from madang._server.workspaces.variables import VariableValue, set_variable

PENDING, READY, FAILED, REFUSED = "pending", "ready", "failed", "refused"
DESTROYING, DESTROY_FAILED, DESTROYED = "destroying", "destroy failed", "destroyed"
OVER: Final = (REFUSED, DESTROYED)  # It has no object.
_LEVELS: Final = 50
WITH_FACTS: Final = (
    select(
        requests,
        offers.c.name.label("offer"),
        offers.c.title,
        users.c.name.label("requester"),
        workspaces.c.name.label("workspace"),
        workspaces.c.latest_run_id,
        runs.c.status.label("run_status"),
    )
    .select_from(requests.join(offers).join(users))
    .outerjoin(workspaces, workspaces.c.id == requests.c.workspace_id)
    .outerjoin(runs, runs.c.id == workspaces.c.latest_run_id)
)


class NewRequest(Model):
    variables: dict[str, Any] = Field(default_factory=dict)
    days: catalogue.Days | None = Field(default=None, description="How long it lasts, once it is ready.")
    ticket: Line = Field(default="", description="Your own name for it, which each callback repeats.")


class Extension(Model):
    days: catalogue.Days = Field(description="From now. 0 for ever, if the offer allows that.")


class WrongVariables(Invalid):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {text}" for name, text in sorted(problems.items())))
        self.problems = problems


def visible_to(caller: Caller) -> Select[Any]:
    query = WITH_FACTS.order_by(requests.c.id.desc())
    return query if caller.is_administrator else query.where(requests.c.requester_id == caller.user_id)


def request_of(connection: Connection, caller: Caller, id_: int) -> Row[Any]:
    if (found := connection.execute(visible_to(caller).where(requests.c.id == id_)).first()) is None:
        raise NotFound("You have no such request.")
    return found


def outputs_for(server: Server, connection: Connection, request: Row[Any]) -> dict[str, Any]:
    """A sensitive output has no value here."""
    if request.workspace_id is None or request.status in OVER:
        return {}
    return dict(outputs_of(server, connection, request.workspace_id, with_secrets=False).get("", {}))


def make(server: Server, caller: Caller, offer_name: str, new: NewRequest, key: str | None) -> tuple[int, bool]:
    """The request's id, and whether it is new. A key that the caller has used before gives the earlier request."""
    try:
        digest = server.key.digest(
            format_json([offer_name, _sorted(new.variables), repr(new.days), new.ticket]).encode()
        )
    except (UnicodeError, ValueError):
        raise Invalid("A variable holds something that is neither text nor a number.") from None
    with server.database.reading() as connection:
        if earlier := _earlier(connection, caller, key, digest):
            return earlier, False
        offer = catalogue.offer_named(connection, offer_name)
        form = catalogue.form_of(server, connection, offer)
    values, problems = form.check(new.variables)
    if problems:
        raise WrongVariables(problems)
    days = _allowed_days(offer, offer.days if new.days is None else new.days)
    given = {name: _variable(form, name, value) for name, value in values.items()}
    with server.database.writing() as connection:
        assert caller.user_id
        locked_row(connection, users, caller.user_id)  # One user's requests are made in turn.
        if earlier := _earlier(connection, caller, key, digest):
            return earlier, False
        own = {"offer_id": offer.id, "requester_id": caller.user_id}
        live = select(func.count()).select_from(requests).filter_by(**own).where(requests.c.status.not_in(OVER))
        if (connection.scalar(live) or 0) >= offer.most_per_user:
            raise Conflict(f"You have {offer.most_per_user} of these, which is the limit. Destroy one first.")
        row = {
            "idempotency_key": key,
            "digest": digest,
            "ticket": new.ticket,
            "commit": offer.commit,
            "status": PENDING,
        }
        # It expires even if it never gets ready, since a failed apply can leave objects.
        row |= own | lifetime(offer, days)
        id_ = connection.execute(insert(requests).values(row).returning(requests.c.id)).scalar_one()
        about = f"Request {id_} of {caller.name}" + f", {new.ticket}" * bool(new.ticket)
        workspace = copy_template(server, connection, caller.name, offer, f"{offer.name}-{id_}", about[:500])
        for name, variable in given.items():
            set_variable(server, connection, caller.name, workspace, "terraform", name, variable)
        connection.execute(update(requests).where(requests.c.id == id_).values(workspace_id=workspace.id))
        audit.record(connection, caller.name, "request.made", workspace.name, f"{id_}: {offer.name}")
        who: dict[str, Any] = {"trigger": "request", "author": caller.name, "author_id": caller.user_id}
        start_run(connection, workspace, kind="apply", commit=offer.commit, message=about, **who)
    return id_, True


def _sorted(data: Any, depth: int = 0) -> Any:
    if depth > _LEVELS:
        raise Invalid(f"A variable is nested more than {_LEVELS} levels deep.")
    if isinstance(data, float) and not math.isfinite(data):
        raise Invalid("A variable holds a number that is too large, or is none.")
    if isinstance(data, dict):
        return {key: _sorted(data[key], depth + 1) for key in sorted(data)}
    return [_sorted(item, depth + 1) for item in data] if isinstance(data, list) else data


def _earlier(connection: Connection, caller: Caller, key: str | None, digest: str) -> int | None:
    query = select(requests.c.id, requests.c.digest).filter_by(requester_id=caller.user_id, idempotency_key=key)
    if key is None or (found := connection.execute(query).first()) is None:
        return None
    if found.digest != digest:
        raise Conflict(f"This key was used for request {found.id}, which asked for something else.")
    return int(found.id)


def _variable(form: ModuleForm, name: str, value: Value) -> VariableValue:
    variable = form.variables[name]
    # For any other type, a run would read the requester's text as an expression.
    if isinstance(value, str) and (variable.constraint.type is STRING or not variable.typed):
        return VariableValue(value=value, is_secret=variable.is_secret)
    # Without quotes, this key would start a for expression.
    text = re.sub(r"(?m)^( *)for(?= +=)", r'\1"for"', encode_expr(value))
    return VariableValue(value=text, is_hcl=True, is_secret=variable.is_secret)


def _allowed_days(offer: Row[Any], days: float) -> float:
    if offer.most_days and not 0 < days <= offer.most_days:
        raise Invalid(f"This offer lasts for at most {offer.most_days:g} days.")
    return days


def lifetime(offer: Row[Any], days: float) -> dict[str, Any]:
    """The columns of a request that lasts so long from now."""
    expires = time.time() + days * DAY if days else None
    return {
        "days": days,
        "expires": expires,
        "notice_due": expires and expires - min(offer.notice_days, days / 2) * DAY,
    }


def locked_request(connection: Connection, id_: int) -> tuple[Row[Any], Row[Any]]:
    """A request and its offer. Its workspace is locked first, as it is by those who delete one."""
    if workspace_id := connection.scalar(select(requests.c.workspace_id).where(requests.c.id == id_)):
        locked_row(connection, workspaces, workspace_id)
    locked_row(connection, requests, id_)
    request = connection.execute(WITH_FACTS.where(requests.c.id == id_)).one()
    return request, catalogue.offer_named(connection, request.offer, with_closed=True)


def extend(connection: Connection, caller: Caller, id_: int, days: float) -> None:
    request, offer = locked_request(connection, request_of(connection, caller, id_).id)
    if request.status not in (PENDING, READY, FAILED):
        raise Conflict(f"The request cannot be extended: its status is {request.status}.")
    connection.execute(update(requests).where(requests.c.id == id_).values(lifetime(offer, _allowed_days(offer, days))))
    audit.record(connection, caller.name, "request.extended", request.workspace or "", f"{id_}: {days:g} days")


def withdraw(server: Server, caller: Caller, id_: int) -> None:
    with server.database.writing() as connection:
        destroy(server, connection, caller.name, request_of(connection, caller, id_).id, caller.user_id)


def destroy(server: Server, connection: Connection, actor: str, id_: int, user_id: int | None = None) -> None:
    """Stop what the request's workspace is doing, and destroy what it has. Asking twice does no harm."""
    request, offer = locked_request(connection, id_)
    if request.status in (*OVER, DESTROYING) or request.workspace_id is None:
        return
    workspace = renew_from_template(server, connection, offer.template_id, request.workspace_id)
    own = runs.c.workspace_id == workspace.id
    for run_id in connection.scalars(
        select(runs.c.id).where(own, runs.c.ended.is_(None)).order_by(runs.c.id.desc())
    ).all():
        stop_run(connection, run_id, actor)
    # The module that made the objects knows how to destroy them. Its workspace may have been run at a later commit.
    has_applied = runs.c.applied_at.is_not(None) | runs.c.status.in_((statuses.APPLYING, statuses.NO_CHANGES))
    applied = select(runs.c.commit).where(own, runs.c.kind.in_(statuses.CHANGING), has_applied)
    commit = connection.scalar(applied.order_by(runs.c.id.desc()).limit(1)) or request.commit
    run_id = start_run(
        connection,
        workspace,
        kind="destroy",
        trigger="request",
        author=actor,
        author_id=user_id,
        commit=commit,
        message=f"The end of request {id_}",
    )
    ending = {"status": DESTROYING, "reason": "", "destroy_run_id": run_id, "expires": None, "notice_due": None}
    connection.execute(update(requests).where(requests.c.id == id_).values(ending))
    audit.record(connection, actor, "request.ended", workspace.name, str(id_))
