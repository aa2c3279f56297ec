"""Workspaces, their variables and roles, and the policies, for programs."""

from __future__ import annotations

from typing import Annotated, Any, Final

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from sqlalchemy import Row

from madang._server.core.fields import Name
from madang._server.web.guards import AsAdministrator, SignedIn, ToAdminister, ToRead
from madang._server.web.rendering import timestamp
from madang._server.workspaces import policies, roles, settings, variables

router = APIRouter(prefix="/api/v1", tags=["Workspaces"])
_SHOWN: Final = ("name", *(name for name in settings.WorkspaceSettings.model_fields if name not in settings.SECRETS))


def _workspace(row: Row[Any]) -> dict[str, Any]:
    columns = row._asdict()
    found = {"drifted_at": timestamp(row.drifted_at), "latest_run": row.latest_run_id}
    return {name: columns[name] for name in (*_SHOWN, "watched_paths")} | found


@router.get("/workspaces")
def list_workspaces(
    call: SignedIn, search: str = "", after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Any:
    """Those in which you have a role, by name. `after` is the last name that you have."""
    with call.server.database.reading() as connection:
        rows = connection.execute(settings.listed(call.caller, search, after).limit(limit))
        return JSONResponse([_workspace(row) | {"latest_run_status": row.run_status} for row in rows])


@router.post("/workspaces", status_code=201)
def make_workspace(call: AsAdministrator, new: settings.NewWorkspace) -> Any:
    with call.server.database.writing() as connection:
        return _workspace(settings.create(call.server, connection, call.caller.name, new))


@router.get("/workspaces/{workspace}")
async def show_workspace(call: ToRead) -> Any:
    return _workspace(call.workspace) | {"rights": sorted(call.rights)}


@router.patch("/workspaces/{workspace}")
def change_workspace(call: ToAdminister, change: settings.WorkspaceSettings) -> Any:
    """Only an administrator of the server may set the repository, the pool and the webhook."""
    with call.server.database.writing() as connection:
        return _workspace(settings.change(call.server, connection, call.caller, call.workspace.id, change))


@router.delete("/workspaces/{workspace}", status_code=204)
def delete_workspace(call: ToAdminister) -> None:
    """Refused while its state holds an object."""
    with call.server.database.writing() as connection:
        settings.remove(connection, call.caller.name, call.workspace.id)


@router.get("/workspaces/{workspace}/variables")
def list_variables(call: ToRead) -> Any:
    """A secret's value is null."""
    with call.server.database.reading() as connection:
        return [item._asdict() for item in variables.variables_of(call.server, connection, call.workspace.id)]


@router.put("/workspaces/{workspace}/variables/{kind}/{name}", status_code=204)
def set_variable(call: ToAdminister, kind: variables.Kind, name: str, given: variables.VariableValue) -> None:
    """A secret stays one until it is deleted."""
    with call.server.database.writing() as connection:
        variables.set_variable(call.server, connection, call.caller.name, call.workspace, kind, name, given)


@router.delete("/workspaces/{workspace}/variables/{kind}/{name}", status_code=204)
def delete_variable(call: ToAdminister, kind: variables.Kind, name: str) -> None:
    with call.server.database.writing() as connection:
        variables.remove_variable(connection, call.caller.name, call.workspace, kind, name)


@router.get("/workspaces/{workspace}/roles")
def list_roles(call: ToAdminister) -> Any:
    with call.server.database.reading() as connection:
        return [row._asdict() for row in roles.roles_in(connection, call.workspace.id)]


@router.put("/workspaces/{workspace}/roles/{user}", status_code=204)
def give_role(call: ToAdminister, user: str, grant: roles.Grant) -> None:
    with call.server.database.writing() as connection:
        roles.set_role(connection, call.caller.name, call.workspace, user, grant)


@router.delete("/workspaces/{workspace}/roles/{user}", status_code=204)
def take_role_away(call: ToAdminister, user: str) -> None:
    with call.server.database.writing() as connection:
        roles.set_role(connection, call.caller.name, call.workspace, user, None)


@router.get("/policies")
def list_policies(call: AsAdministrator) -> Any:
    with call.server.database.reading() as connection:
        return policies.all_policies(connection)


@router.put("/policies/{name}", status_code=204)
def set_policy(call: AsAdministrator, name: Name, given: policies.PolicySource) -> None:
    with call.server.database.writing() as connection:
        policies.set_policy(connection, call.caller.name, name, given)


@router.delete("/policies/{name}", status_code=204)
def delete_policy(call: AsAdministrator, name: str) -> None:
    with call.server.database.writing() as connection:
        policies.remove_policy(connection, call.caller.name, name)
