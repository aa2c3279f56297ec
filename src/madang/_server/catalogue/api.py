"""The catalogue and requests, for ticket systems."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Row

from madang._language.values.json_codec import format_json
from madang._server.catalogue import offers, requests
from madang._server.catalogue.progress import as_json
from madang._server.core.fields import Id, Line
from madang._server.tables.catalogue import requests as table
from madang._server.web.guards import AsAdministrator, Call, SignedIn

router = APIRouter(prefix="/api/v1", tags=["Self-service"])


def _json(data: Any, status: int = 200) -> Response:
    """The language's numbers are exact, and the standard encoder does not take all of them."""
    return Response(format_json(data), status, media_type="application/json")


def _offer(row: Row[Any]) -> dict[str, Any]:
    return {
        name: getattr(row, name) for name in ("name", "title", "description", "commit", "days", "most_days", "is_open")
    }


def _request(call: Call, id_: int, status: int = 200) -> Response:
    with call.server.database.reading() as connection:
        return _json(as_json(call.server, connection, requests.request_of(connection, call.caller, id_)), status)


@router.get("/offers")
def list_offers(call: SignedIn) -> Any:
    with call.server.database.reading() as connection:
        return list(map(_offer, offers.all_offers(connection, with_closed=call.caller.is_administrator)))


@router.post("/offers", status_code=201)
def offer_module(call: AsAdministrator, new: offers.NewOffer) -> Any:
    """Also makes the workspace NAME-template. Give that one the credentials, approvers and policies."""
    offers.add(call.server, call.caller.name, new)
    return show_offer(call, new.name, 201)


@router.get("/offers/{offer}")
def describe_offer(call: SignedIn, offer: str) -> Any:
    """With the variables that a request gives."""
    return show_offer(call, offer)


def show_offer(call: Call, name: str, status: int = 200) -> Response:
    with call.server.database.reading() as connection:
        found = offers.offer_named(connection, name, with_closed=call.caller.is_administrator)
        fields = offers.form_of(call.server, connection, found).fields
    variables = [{key: value for key, value in field._asdict().items() if key != "control"} for field in fields]
    return _json(_offer(found) | {"variables": variables}, status)


@router.patch("/offers/{offer}", status_code=204)
def change_offer(call: AsAdministrator, offer: str, change: offers.OfferSettings) -> None:
    offers.change(call.server, call.caller.name, offer, change)


@router.post("/offers/{offer}/read", status_code=204)
def read_module_again(call: AsAdministrator, offer: str) -> None:
    """Offers the module as its branch has it now."""
    offers.read_again(call.server, call.caller.name, offer)


@router.post("/offers/{offer}/requests", status_code=201)
def make_request(
    call: SignedIn, offer: str, new: requests.NewRequest, idempotency_key: Annotated[Line | None, Header()] = None
) -> Any:
    """Sent again with the same Idempotency-Key, it answers 200 with the earlier request."""
    try:
        id_, is_new = requests.make(call.server, call.caller, offer, new, idempotency_key or None)
    except requests.WrongVariables as wrong:
        return JSONResponse({"error": str(wrong), "variables": wrong.problems}, wrong.status)
    return _request(call, id_, 201 if is_new else 200)


@router.get("/requests")
def list_requests(
    call: SignedIn, ticket: str = "", before: Id | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Any:
    """Yours, the newest first. An administrator sees everyone's."""
    query = requests.visible_to(call.caller).where(*[table.c.ticket == ticket] * bool(ticket)).limit(limit)
    with call.server.database.reading() as connection:
        rows = connection.execute(query if before is None else query.where(table.c.id < before)).all()
        return _json([as_json(call.server, connection, row, with_outputs=False) for row in rows])


@router.get("/requests/{request}")
def show_request(call: SignedIn, request: Id) -> Any:
    """A sensitive output is null."""
    return _request(call, request)


@router.post("/requests/{request}/extend")
def extend_request(call: SignedIn, request: Id, extension: requests.Extension) -> Any:
    with call.server.database.writing() as connection:
        requests.extend(connection, call.caller, request, extension.days)
    return _request(call, request)


@router.post("/requests/{request}/destroy", status_code=202)
def destroy_request(call: SignedIn, request: Id) -> Any:
    requests.withdraw(call.server, call.caller, request)
    return _request(call, request, 202)
