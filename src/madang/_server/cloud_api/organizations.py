"""Discovery, and what a client asks before it comes to a workspace.

The server has no organizations and no projects, so it takes any name for either.
"""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from madang._server.cloud_api.documents import answer, entry, listing
from madang._server.core.fields import Line
from madang._server.web.guards import Open, SignedIn
from madang._server.web.rendering import go_to

router = APIRouter(include_in_schema=False)


@router.get("/.well-known/terraform.json")
async def discover(call: Open) -> Any:
    """It is part of signing in: `terraform login` asks before it has a token."""
    return dict.fromkeys(("state.v2", "tfe.v2", "tfe.v2.1", "tfe.v2.2"), "/api/v2/")


@router.get("/app/settings/tokens")
async def page_for_login(call: SignedIn) -> Response:
    """Where `terraform login` sends the browser."""
    return go_to("/account")


@router.get("/api/v2/ping")
async def ping(call: SignedIn) -> Response:
    return answer({})


@router.get("/api/v2/account/details")
async def show_account(call: SignedIn) -> Response:
    return answer(entry("users", f"user-{call.caller.user_id}", {"username": call.caller.name}))


@router.get("/api/v2/organizations/{organization}/entitlement-set")
async def show_entitlements(call: SignedIn) -> Response:
    return answer(entry("entitlement-sets", "org-madang", {"operations": False, "state-storage": True}))


@router.get("/api/v2/organizations/{organization}/projects")
async def list_projects(call: SignedIn, name: Annotated[Line, Query(alias="filter[names]")] = "") -> Response:
    return listing([entry("projects", "prj-madang", {"name": name or "Default Project"})])
