"""Finding, making, tagging and deleting workspaces. A workspace's id here is its name after "ws-"."""

from __future__ import annotations

import re
from typing import Annotated, Any, Final

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Row, select

from madang._server.cloud_api.documents import Entry, One, Part, Tag, Tags, answer, entry, listing
from madang._server.core.database import locked_row
from madang._server.core.errors import Invalid
from madang._server.core.fields import Line, Name
from madang._server.core.rights import Right, having
from madang._server.states.http_backend import Body
from madang._server.states.locks import lock_of
from madang._server.states.places import find_state
from madang._server.tables.workspaces import workspaces
from madang._server.web.guards import AsAdministrator, SignedIn, ToAdminister, ToRead, WorkspaceCall
from madang._server.workspaces import settings

router = APIRouter(prefix="/api/v2", include_in_schema=False)
BY_ID: Final = "/workspaces/ws-{workspace}"
_ALL: Final = "/organizations/{organization}/workspaces"
_BY_NAME: Final = _ALL + "/{workspace}"


class _Named(Part):
    name: Name


class _Related(Part):
    tags: Tags = Field(default_factory=Tags)
    tag_bindings: Tags = Field(default_factory=Tags)


class _New(Entry[_Named]):
    relationships: _Related = Field(default_factory=_Related)


def _entry(row: Row[*tuple[Any, ...]], attributes: dict[str, Any] | None = None) -> dict[str, Any]:
    # With "latest", a client of any version goes on.
    fixed = {"execution-mode": "local", "operations": False, "terraform-version": "latest"}
    return entry("workspaces", f"ws-{row.name}", {"name": row.name, "tag-names": row.tags} | fixed | (attributes or {}))


def described(call: WorkspaceCall) -> Response:
    with call.server.database.reading() as connection:
        lock = lock_of(find_state(connection, call.workspace.id, ""))
    rights = {
        "can-read-state-versions": Right.READ_STATE,
        "can-lock": Right.LOCK_STATE,
        "can-unlock": Right.LOCK_STATE,
        "can-force-unlock": Right.WRITE_STATE,
        "can-update": Right.ADMINISTER,
    }
    permissions = {name: right in call.rights for name, right in rights.items()} | {"can-force-delete": False}
    reason = f"{lock.holder}: {lock.info.note or lock.info.operation}" if lock else ""
    return answer(_entry(call.workspace, {"locked": bool(lock), "locked-reason": reason, "permissions": permissions}))


@router.get(_ALL)
def list_workspaces(
    call: SignedIn,
    name: Annotated[Line, Query(alias="search[name]")] = "",
    page: Annotated[int, Query(alias="page[number]", ge=1)] = 1,
    size: Annotated[int, Query(alias="page[size]", ge=1, le=100)] = 100,
) -> Response:
    query = select(workspaces.c.name, workspaces.c.tags).where(having(call.caller, Right.READ, workspaces.c.id))
    query = query.where(workspaces.c.name.icontains(name, autoescape=True)).order_by(workspaces.c.name)
    wanted = _tags_asked_for(call.request)
    with call.server.database.reading() as connection:
        found = [row for row in connection.execute(query) if wanted <= _tags_and_keys(row.tags)]
    return listing([_entry(row) for row in found[(page - 1) * size : page * size]], page, -(-len(found) // size) or 1)


def _tags_and_keys(tags: list[str]) -> set[str]:
    """Terraform also asks for the key of each binding as a plain tag."""
    return {*tags, *(tag.partition("=")[0] for tag in tags)}


def _tags_asked_for(request: Request) -> set[str]:
    asked = request.query_params
    keys = [name for name in asked if re.fullmatch(r"filter\[tagged\]\[\d+\]\[key\]", name)]
    bindings = (Tag(key=asked[name], value=asked.get(name.replace("[key]", "[value]"), "")).text for name in keys)
    return {*asked.get("search[tags]", "").split(","), *bindings} - {""}


@router.post(_ALL)
def make_workspace(call: AsAdministrator, body: Body) -> Response:
    given = One[_New].model_validate_json(body).data
    tags = [*given.relationships.tags.texts, *given.relationships.tag_bindings.texts]
    with call.server.database.writing() as connection:
        new = settings.NewWorkspace(name=given.attributes.name, tags=tags)
        return answer(_entry(settings.create(call.server, connection, call.caller.name, new)), 201)


@router.get(_BY_NAME)
@router.get(BY_ID)
def show_workspace(call: ToRead) -> Response:
    return described(call)


@router.patch(BY_ID)
def change_workspace(call: ToAdminister, body: Body) -> Response:
    """A client sets its own version on a workspace that it has made. That decides nothing here."""
    if One[Entry[dict[str, Any]]].model_validate_json(body).data.attributes.keys() - {"terraform-version"}:
        raise Invalid("A workspace's settings are changed on its page, or through /api/v1.")
    return described(call)


@router.delete(_BY_NAME, status_code=204)
@router.post(_BY_NAME + "/actions/safe-delete", status_code=204)
def delete_workspace(call: ToAdminister) -> None:
    with call.server.database.writing() as connection:
        settings.remove(connection, call.caller.name, call.workspace.id)


@router.post(BY_ID + "/relationships/tags", status_code=204)
def add_tags(call: ToAdminister, body: Body) -> None:
    _add(call, Tags.model_validate_json(body).texts)


@router.patch(BY_ID + "/tag-bindings")
def add_tag_bindings(call: ToAdminister, body: Body) -> Response:
    return _bindings(_add(call, Tags.model_validate_json(body).texts), "tag-bindings")


def _add(call: WorkspaceCall, added: list[str]) -> list[str]:
    """A binding replaces the one with its key."""
    keys = tuple(tag.partition("=")[0] + "=" for tag in added if "=" in tag)
    with call.server.database.writing() as connection:
        present = (locked_row(connection, workspaces, call.workspace.id) or call.workspace).tags
        tags = list(dict.fromkeys([*(tag for tag in present if not tag.startswith(keys)), *added]))
        settings.change(call.server, connection, call.caller, call.workspace.id, settings.WorkspaceSettings(tags=tags))
    return tags


@router.get(BY_ID + "/tag-bindings")
@router.get(BY_ID + "/effective-tag-bindings")
async def list_tag_bindings(call: ToRead) -> Response:
    return _bindings(call.workspace.tags, call.request.url.path.rpartition("/")[2])


def _bindings(tags: list[str], type_: str) -> Response:
    parts = enumerate(tag.partition("=") for tag in tags)
    return listing([entry(type_, f"tb-{number}", {"key": key, "value": value}) for number, (key, _, value) in parts])
