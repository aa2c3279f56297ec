"""Offering a module. Each offer has a template: a workspace of which each request gets a copy."""

from __future__ import annotations

import json
import posixpath
from typing import Annotated, Any, Final

from pydantic import Field
from sqlalchemy import Connection, Row, insert, select, update

from madang._base.diagnostics import DiagnosticError
from madang._language.config.sources import is_configuration
from madang._server.catalogue.module_form import ModuleForm, module_in
from madang._server.catalogue.templates import source_of
from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.core.fields import Line, Model, Text, WebAddress, fitting
from madang._server.core.server import Server
from madang._server.runs.repositories import revision
from madang._server.tables.catalogue import offers
from madang._server.tables.workspaces import variables, workspaces
from madang._server.workspaces import settings
from madang._stacks.terragrunt.context import CONFIG_NAME, JSON_CONFIG_NAME

SECRETS: Final = ("callback", "callback_secret")
MOST_DAYS: Final = 3650
Days = Annotated[float, Field(ge=0, le=MOST_DAYS)]
OfferName = Annotated[Line, fitting(r"[a-z0-9][a-z0-9-]{0,59}", "it has up to 60 small letters, digits and dashes")]


class OfferSettings(Model):
    """A change sets only the fields that it has."""

    title: Line = ""
    description: Text = ""
    days: Days = Field(default=0, description="How long a request lasts unless it says otherwise. 0 for ever.")
    most_days: Days = Field(default=0, description="The most that it may ask for. 0 for no limit.")
    notice_days: Days = Field(default=1, description="How long before the expiry notice is given.")
    most_per_user: Annotated[int, Field(ge=1, le=100_000)] = 20
    callback: WebAddress = Field(default="", description="Is told what becomes of each request. Write-only.")
    callback_secret: Line = Field(default="", description="Signs those calls. Write-only.")
    is_open: bool = True


class NewOffer(OfferSettings):
    name: OfferName
    repository: Annotated[settings.Repository, Field(min_length=1)]
    repository_token: Line = ""
    branch: settings.Branch = "main"
    folder: settings.Folder = "."
    needs_approval: bool = True


_WITH_TEMPLATE: Final = select(offers, workspaces.c.name.label("template")).join(workspaces).order_by(offers.c.name)


def all_offers(connection: Connection, *, with_closed: bool) -> list[Row[Any]]:
    return list(connection.execute(_WITH_TEMPLATE if with_closed else _WITH_TEMPLATE.where(offers.c.is_open)))


def offer_named(connection: Connection, name: str, *, with_closed: bool = False) -> Row[Any]:
    found = connection.execute(_WITH_TEMPLATE.where(offers.c.name == name)).first()
    if found is None or not (found.is_open or with_closed):
        raise NotFound("The catalogue has no such offer.")
    return found


def secret_of(server: Server, offer: Row[Any], name: str) -> str:
    return server.unseal(getattr(offer, f"sealed_{name}"), f"offer {name} {offer.name}")


def form_of(server: Server, connection: Connection, offer: Row[Any]) -> ModuleForm:
    own = connection.execute(
        select(variables.c.kind, variables.c.name).where(variables.c.workspace_id == offer.template_id)
    )
    preset = {
        name if kind == "terraform" else name.removeprefix("TF_VAR_")
        for kind, name in own
        if kind == "terraform" or name.startswith("TF_VAR_")
    }
    return ModuleForm(secret_of(server, offer, "files"), preset)


def add(server: Server, actor: str, new: NewOffer) -> None:
    where = new.model_dump(include={"repository", "repository_token", "branch", "folder", "needs_approval"})
    description = (
        f'The template of the offer "{new.name}". Its requests get these settings, variables, members and policies.'
    )
    own = {
        "description": description,
        "runs_on_push": False,
        "plans_pull_requests": False,
        "needs_other_approver": True,
    }
    template = settings.NewWorkspace.model_validate({"name": f"{new.name}-template", **own, **where})
    values = _columns(server, new.name, new.model_dump(include=set(OfferSettings.model_fields)))
    _check(values)
    with server.database.writing() as connection:
        if connection.scalar(select(offers.c.id).where(offers.c.name == new.name)):
            raise Conflict(f'There is an offer "{new.name}" already.')
        workspace = settings.create(server, connection, actor, template)
    try:
        module = _read_module(server, new.name, workspace)
    except Exception:
        with server.database.writing() as connection:
            settings.remove(connection, actor, workspace.id)
        raise
    with server.database.writing() as connection:
        connection.execute(insert(offers).values(name=new.name, template_id=workspace.id, **values, **module))
        audit.record(connection, actor, "offer.made", workspace.name, f"{new.name} at {module['commit']}")


def change(server: Server, actor: str, name: str, given: OfferSettings) -> None:
    if values := _columns(server, name, fields := given.model_dump(exclude_unset=True)):
        with server.database.writing() as connection:
            locked_row(connection, offers, offer_named(connection, name, with_closed=True).id)
            offer = offer_named(connection, name, with_closed=True)
            _check(offer._asdict() | values)
            connection.execute(update(offers).where(offers.c.id == offer.id).values(values))
            audit.record(connection, actor, "offer.changed", offer.template, f"{name}: {', '.join(fields)}")


def read_again(server: Server, actor: str, name: str) -> None:
    """Offer the module as its branch has it now. Earlier requests stay at their commits."""
    with server.database.reading() as connection:
        offer = offer_named(connection, name, with_closed=True)
        template = connection.execute(select(workspaces).where(workspaces.c.id == offer.template_id)).one()
    module = _read_module(server, name, template)
    with server.database.writing() as connection:
        connection.execute(update(offers).where(offers.c.id == offer.id).values(module))
        audit.record(connection, actor, "offer.read again", offer.template, f"{name} at {module['commit']}")


def _columns(server: Server, offer: str, values: dict[str, Any]) -> dict[str, Any]:
    sealed = {
        f"sealed_{name}": server.seal(values[name], f"offer {name} {offer}") if values[name] else None
        for name in values.keys() & SECRETS
    }
    return {name: value for name, value in values.items() if name not in SECRETS} | sealed


def _check(columns: dict[str, Any]) -> None:
    if columns["sealed_callback"] and not columns["sealed_callback_secret"]:
        raise Invalid("A callback needs a secret, by which the ticket system can tell that the call is ours.")
    if columns["most_days"] and not 0 < columns["days"] <= columns["most_days"]:
        raise Invalid("With a limit on the days, the usual number must be above 0 and within it.")


def _read_module(server: Server, offer: str, template: Row[Any]) -> dict[str, Any]:
    commit, _, entries = revision(server, template, "", "", is_on_branch=True)
    here = {posixpath.relpath(name, template.folder): data for name, kind, data in entries if kind != "folder"}
    files = {name: data for name, data in here.items() if "/" not in name and is_configuration(name)}
    if not files:
        raise Invalid(f'The folder "{template.folder}" has no configuration on the branch {template.branch}.')
    try:
        module = module_in(text := json.dumps({name: data.decode("utf-8-sig") for name, data in files.items()}))
    except UnicodeError:
        raise Invalid("A file of the module is not UTF-8 text.") from None
    except DiagnosticError as problem:
        first = problem.diagnostics[0]
        raise Invalid(f"The module cannot be read. {first.summary}, at {first.subject}: {first.detail}") from None
    if module.backend or not here.keys().isdisjoint((CONFIG_NAME, JSON_CONFIG_NAME)):
        raise Invalid(
            "The module has a backend of its own, or is a Terragrunt unit, so all requests would share one state."
        )
    return {"source": source_of(template), "commit": commit, "sealed_files": server.seal(text, f"offer files {offer}")}
