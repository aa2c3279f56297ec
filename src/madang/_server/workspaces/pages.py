"""The list of workspaces, a workspace's variables, members and settings, and the policies."""

from __future__ import annotations

from typing import Any, Final

from fastapi import APIRouter, Response
from pydantic import ValidationError

from madang._server.core.errors import Conflict, Invalid
from madang._server.core.fields import Model, Name
from madang._server.web.error_answers import field_errors
from madang._server.web.guards import AsAdministrator, Form, SignedIn, ToAdminister, ToRead
from madang._server.web.rendering import go_to, page
from madang._server.workspaces import policies, roles, settings, variables

router = APIRouter(include_in_schema=False)
_ROWS: Final = 50
_SWITCHES: Final = [name for name, it in settings.WorkspaceSettings.model_fields.items() if it.annotation is bool]


class _VariableForm(variables.VariableValue):
    kind: variables.Kind
    name: str


class _PolicyName(Model):
    name: Name


def _settings_in(form: dict[str, str]) -> dict[str, Any]:
    """A browser leaves out a box that is not ticked. An empty secret stays as it is, unless it is to be cleared."""
    given: dict[str, Any] = {name: text for name, text in form.items() if not name.startswith("clear_")}
    given = {name: text for name, text in given.items() if text or name not in settings.SECRETS}
    given |= {name: "" for name in settings.SECRETS if f"clear_{name}" in form}
    given |= {name: given[name] or 0 for name in ("run_minutes", "drift_minutes") if name in given}
    return given | {name: name in form for name in _SWITCHES}


def _problems(problem: ValidationError | Conflict) -> list[str]:
    return list(field_errors(problem.errors())) if isinstance(problem, ValidationError) else [str(problem)]


@router.get("/workspaces")
def workspaces_page(call: SignedIn, search: str = "", after: str = "") -> Response:
    with call.server.database.reading() as connection:
        found = connection.execute(settings.listed(call.caller, search, after).limit(_ROWS + 1)).all()
    return page(call, "workspaces/list.html", found=found[:_ROWS], has_more=len(found) > _ROWS, search=search)


@router.get("/new-workspace")
def new_workspace_page(call: AsAdministrator) -> Response:
    return page(call, "workspaces/new.html", values=settings.WorkspaceSettings().model_dump(), problems=[])


@router.post("/new-workspace")
def make_workspace(call: AsAdministrator, form: Form) -> Response:
    try:
        new = settings.NewWorkspace.model_validate(given := _settings_in(form))
        with call.server.database.writing() as connection:
            settings.create(call.server, connection, call.caller.name, new)
    except (ValidationError, Conflict) as problem:
        return page(call, "workspaces/new.html", 422, values=given, problems=_problems(problem))
    return go_to(f"/workspaces/{new.name}")


@router.get("/workspaces/{workspace}/settings")
def settings_page(call: ToAdminister, saved: bool = False) -> Response:
    return page(call, "workspaces/settings.html", values=call.workspace._asdict(), problems=[], saved=saved)


@router.post("/workspaces/{workspace}/settings")
def change_settings(call: ToAdminister, form: Form) -> Response:
    try:
        change = settings.WorkspaceSettings.model_validate(given := _settings_in(form))
        with call.server.database.writing() as connection:
            settings.change(call.server, connection, call.caller, call.workspace.id, change)
    except (ValidationError, Conflict) as problem:
        values = call.workspace._asdict() | given
        return page(call, "workspaces/settings.html", 422, values=values, problems=_problems(problem), saved=False)
    return go_to(f"/workspaces/{call.workspace.name}/settings?saved=true")


@router.post("/workspaces/{workspace}/delete")
def delete_workspace(call: ToAdminister, form: Form) -> Response:
    if form.get("name", "").strip() != call.workspace.name:
        raise Invalid("To delete the workspace, type its name.")
    with call.server.database.writing() as connection:
        settings.remove(connection, call.caller.name, call.workspace.id)
    return go_to("/workspaces")


@router.get("/workspaces/{workspace}/variables")
def variables_page(call: ToRead, edit: str = "") -> Response:
    with call.server.database.reading() as connection:
        found = variables.variables_of(call.server, connection, call.workspace.id)
        names = [row.name for row in policies.policies_for(connection, call.workspace.id)]
    edited = next((item for item in found if f"{item.kind}/{item.name}" == edit), None)
    return page(call, "workspaces/variables.html", variables=found, policies=names, edited=edited)


@router.post("/workspaces/{workspace}/variables")
def set_variable(call: ToAdminister, form: Form) -> Response:
    given = _VariableForm.model_validate(form)
    with call.server.database.writing() as connection:
        variables.set_variable(
            call.server, connection, call.caller.name, call.workspace, given.kind, given.name.strip(), given
        )
    return go_to(f"/workspaces/{call.workspace.name}/variables")


@router.post("/workspaces/{workspace}/variables/{kind}/{name}/delete")
def delete_variable(call: ToAdminister, kind: variables.Kind, name: str) -> Response:
    with call.server.database.writing() as connection:
        variables.remove_variable(connection, call.caller.name, call.workspace, kind, name)
    return go_to(f"/workspaces/{call.workspace.name}/variables")


@router.get("/workspaces/{workspace}/members")
def members_page(call: ToAdminister) -> Response:
    with call.server.database.reading() as connection:
        return page(call, "workspaces/members.html", members=roles.roles_in(connection, call.workspace.id))


@router.post("/workspaces/{workspace}/members")
def set_role(call: ToAdminister, form: Form) -> Response:
    user = form.pop("user", "").replace("\0", "?")
    with call.server.database.writing() as connection:
        roles.set_role(
            connection, call.caller.name, call.workspace, user, roles.Grant.model_validate(form) if form else None
        )
    return go_to(f"/workspaces/{call.workspace.name}/members")


@router.get("/settings/policies")
def policies_page(call: AsAdministrator, edit: str = "") -> Response:
    with call.server.database.reading() as connection:
        found = policies.all_policies(connection)
    return page(
        call, "workspaces/policies.html", policies=found, edited=next((it for it in found if it["name"] == edit), None)
    )


@router.post("/settings/policies")
def set_policy(call: AsAdministrator, form: Form) -> Response:
    name, names = _PolicyName(name=form.pop("name", "")).name, form.get("workspaces", "").replace(",", " ").split()
    with call.server.database.writing() as connection:
        policies.set_policy(
            connection, call.caller.name, name, policies.PolicySource.model_validate({**form, "workspaces": names})
        )
    return go_to("/settings/policies")


@router.post("/settings/policies/{name}/delete")
def delete_policy(call: AsAdministrator, name: str) -> Response:
    with call.server.database.writing() as connection:
        policies.remove_policy(connection, call.caller.name, name)
    return go_to("/settings/policies")
