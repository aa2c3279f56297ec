"""The catalogue, an offer's form, a request, and the administrators' pages of offers."""

from __future__ import annotations

import secrets
import time
from typing import Any, Final

from fastapi import APIRouter, Response
from pydantic import ValidationError

from madang._base.diagnostics import DiagnosticError
from madang._language.values.json_codec import format_json
from madang._server.catalogue import offers, requests
from madang._server.core.background import describe
from madang._server.core.errors import Conflict, Invalid, Refused
from madang._server.core.fields import Id
from madang._server.core.rights import rights_in
from madang._server.tables.catalogue import requests as table
from madang._server.web.error_answers import field_errors
from madang._server.web.guards import AsAdministrator, Call, Form, SignedIn
from madang._server.web.rendering import go_to, page

router = APIRouter(include_in_schema=False)
_ROWS: Final = 50
_VARIABLE: Final = "var."


@router.get("/catalogue")
def catalogue_page(call: SignedIn, before: Id | None = None) -> Response:
    query = requests.visible_to(call.caller).limit(_ROWS + 1)
    with call.server.database.reading() as connection:
        found = connection.execute(query if before is None else query.where(table.c.id < before)).all()
        listed = offers.all_offers(connection, with_closed=call.caller.is_administrator)
    return page(call, "catalogue/list.html", offers=listed, requests=found[:_ROWS], has_more=len(found) > _ROWS)


def _request_form(call: Call, name: str, typed: dict[str, str], problems: dict[str, str]) -> Response:
    with call.server.database.reading() as connection:
        offer = offers.offer_named(connection, name)
        fields = offers.form_of(call.server, connection, offer).fields
    # With its own key, a form that is sent twice makes one request.
    values = {"offer": offer, "fields": fields, "typed": typed, "problems": problems, "key": secrets.token_hex(16)}
    return page(call, "catalogue/request_form.html", 422 if problems else 200, **values)


@router.get("/catalogue/{offer}")
def offer_page(call: SignedIn, offer: str) -> Response:
    return _request_form(call, offer, {}, {})


@router.post("/catalogue/{offer}")
def make_request(call: SignedIn, offer: str, form: Form) -> Response:
    with call.server.database.reading() as connection:
        module = offers.form_of(call.server, connection, offers.offer_named(connection, offer))
    given, problems = module.read(
        {name.removeprefix(_VARIABLE): it for name, it in form.items() if name.startswith(_VARIABLE)}
    )
    if problems := module.check(given)[1] | problems:
        return _request_form(call, offer, form, problems)
    try:
        new = requests.NewRequest.model_validate(
            {"variables": given, "days": form.get("days") or None, "ticket": form.get("ticket", "")}
        )
        id_, _ = requests.make(
            call.server, call.caller, offer, new, "".join(filter(str.isalnum, form.get("key", "")))[:64] or None
        )
    except (Invalid, Conflict, ValidationError) as problem:
        return _request_form(call, offer, form, {"": _told(problem)})
    return go_to(f"/requests/{id_}")


def _told(problem: Exception) -> str:
    if isinstance(problem, ValidationError):
        return " ".join(field_errors(problem.errors()))
    return describe(problem) if isinstance(problem, DiagnosticError) else str(problem)


@router.get("/requests/{request}")
def request_page(call: SignedIn, request: Id) -> Response:
    with call.server.database.reading() as connection:
        found = requests.request_of(connection, call.caller, request)
        offer = offers.offer_named(connection, found.offer, with_closed=True)
        outputs = requests.outputs_for(call.server, connection, found)
        sees_workspace = bool(found.workspace_id and rights_in(connection, call.caller, found.workspace_id))
    texts = {
        name: None if it.is_sensitive else it.value if isinstance(it.value, str) else format_json(it.value, 2)
        for name, it in outputs.items()
    }
    is_expiring = found.status == requests.READY and found.expires and (found.notice_due or 0) < time.time()
    values: dict[str, Any] = {"outputs": texts, "sees_workspace": sees_workspace, "is_expiring": is_expiring}
    return page(call, "catalogue/request.html", request=found, offer=offer, **values)


@router.post("/requests/{request}/extend")
def extend_request(call: SignedIn, request: Id, form: Form) -> Response:
    with call.server.database.writing() as connection:
        requests.extend(connection, call.caller, request, requests.Extension.model_validate(form).days)
    return go_to(f"/requests/{request}")


@router.post("/requests/{request}/destroy")
def destroy_request(call: SignedIn, request: Id) -> Response:
    requests.withdraw(call.server, call.caller, request)
    return go_to(f"/requests/{request}")


def _offer_in(form: dict[str, str], *switches: str) -> dict[str, Any]:
    """An empty secret stays as it is, unless it is to be cleared."""
    given: dict[str, Any] = {name: text for name, text in form.items() if text or name in ("title", "description")}
    if given.pop("clear_callback", None):
        given |= dict.fromkeys(offers.SECRETS, "")
    return given | {name: name in form for name in switches}


@router.get("/new-offer")
def new_offer_page(call: AsAdministrator) -> Response:
    values = offers.OfferSettings().model_dump() | {"branch": "main", "folder": ".", "needs_approval": True}
    return page(call, "catalogue/offer.html", offer=None, values=values, problem="")


@router.post("/new-offer")
def offer_module(call: AsAdministrator, form: Form) -> Response:
    try:
        offers.add(
            call.server,
            call.caller.name,
            new := offers.NewOffer.model_validate(given := _offer_in(form, "needs_approval")),
        )
    except (Refused, DiagnosticError, ValidationError) as problem:
        return page(call, "catalogue/offer.html", 422, offer=None, values=given, problem=_told(problem))
    return go_to(f"/catalogue/{new.name}/settings")


@router.get("/catalogue/{offer}/settings")
def offer_settings_page(call: AsAdministrator, offer: str) -> Response:
    with call.server.database.reading() as connection:
        found = offers.offer_named(connection, offer, with_closed=True)
    return page(call, "catalogue/offer.html", offer=found, values=found._asdict(), problem="")


@router.post("/catalogue/{offer}/settings")
def change_offer(call: AsAdministrator, offer: str, form: Form) -> Response:
    offers.change(call.server, call.caller.name, offer, offers.OfferSettings.model_validate(_offer_in(form, "is_open")))
    return go_to("/catalogue")


@router.post("/catalogue/{offer}/read")
def read_module_again(call: AsAdministrator, offer: str) -> Response:
    offers.read_again(call.server, call.caller.name, offer)
    return go_to(f"/catalogue/{offer}/settings")
