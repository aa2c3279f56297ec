"""A workspace's variables. All are encrypted, and a secret one is given only to its runs."""

from __future__ import annotations

import re
from typing import Any, Final, Literal, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select

from madang._base.diagnostics import DiagnosticError, Source
from madang._language.hcl.files import parse_expression
from madang._server.core import audit
from madang._server.core.database import locked_row
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.core.fields import Model, Text
from madang._server.core.server import Server
from madang._server.tables.workspaces import variables, workspaces

Kind = Literal["terraform", "environment"]
_MOST: Final = 500
_MOST_KIB: Final = 120  # Each is in a run's environment, where Linux takes 128 KiB.
# They would switch off what the server itself decides, such as its policies.
_RESERVED: Final = re.compile(r"MADANG_.*|TF_CLI_ARGS.*|TG_.*|TERRAGRUNT_.*|PYTHON.*|(DY)?LD_.*")


class VariableValue(Model):
    value: Text
    is_secret: bool = False
    is_hcl: bool = False


class Variable(NamedTuple):
    kind: str
    name: str
    value: str | None  # None if it is secret, and not for a run
    is_secret: bool
    is_hcl: bool


def _purpose(workspace_id: int, kind: str, name: str, is_secret: bool) -> str:
    return f"variable {workspace_id} {kind} {name} {is_secret}"


def variables_of(server: Server, connection: Connection, workspace_id: int, *, for_run: bool = False) -> list[Variable]:
    query = (
        select(variables)
        .where(variables.c.workspace_id == workspace_id)
        .order_by(variables.c.kind.desc(), variables.c.name)
    )

    def value(row: Row[Any]) -> str | None:
        purpose = _purpose(workspace_id, row.kind, row.name, row.is_secret)
        return server.unseal(row.sealed_value, purpose) if for_run or not row.is_secret else None

    return [Variable(row.kind, row.name, value(row), row.is_secret, row.is_hcl) for row in connection.execute(query)]


def set_variable(
    server: Server, connection: Connection, actor: str, workspace: Row[Any], kind: Kind, name: str, given: VariableValue
) -> None:
    _check(kind, name, given)
    locked_row(connection, workspaces, workspace.id)
    own = variables.c.workspace_id == workspace.id
    this = own & (variables.c.kind == kind) & (variables.c.name == name)
    was_secret = bool(connection.scalar(select(variables.c.is_secret).where(this)))
    if was_secret and not given.value:  # as its form is when nothing has been typed
        raise Invalid(f"{name} is a secret, and has been kept. Give its new value, or delete it.")
    is_secret = given.is_secret or was_secret  # A new value for a secret is surely one too.
    _store(server, connection, workspace.id, Variable(kind, name, given.value, is_secret, given.is_hcl))
    if (connection.scalar(select(func.count()).where(own)) or 0) > _MOST:
        raise Conflict(f"A workspace has at most {_MOST} variables.")
    audit.record(connection, actor, "variable.set", workspace.name, f"{kind} {name}")


def _store(server: Server, connection: Connection, workspace_id: int, variable: Variable) -> None:
    kind, name, value, is_secret, is_hcl = variable
    this = {"workspace_id": workspace_id, "kind": kind, "name": name}
    connection.execute(delete(variables).filter_by(**this))
    sealed = server.seal(value or "", _purpose(workspace_id, kind, name, is_secret))
    connection.execute(insert(variables).values(**this, sealed_value=sealed, is_secret=is_secret, is_hcl=is_hcl))


def copy_variables(
    server: Server, connection: Connection, source: int, target: int, *, only_secrets: bool = False
) -> None:
    for variable in variables_of(server, connection, source, for_run=True):
        if variable.is_secret or not only_secrets:
            _store(server, connection, target, variable)


def _check(kind: Kind, name: str, given: VariableValue) -> None:
    if not re.fullmatch(r"[^\W\d][\w-]{0,199}" if kind == "terraform" else r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):
        raise Invalid("A variable's name has letters, digits and underscores, and does not start with a digit.")
    if kind == "environment" and _RESERVED.fullmatch(name):
        raise Invalid(f"{name} could change how a run is checked, so a workspace cannot set it.")
    if len(given.value.encode()) > _MOST_KIB << 10:
        raise Invalid(f"The value of {name} has more than {_MOST_KIB} KiB.")
    if given.is_hcl and kind == "environment":
        raise Invalid("An environment variable is plain text, not HCL.")
    try:
        if given.is_hcl:
            parse_expression(Source(name, given.value))
    except DiagnosticError as problem:
        raise Invalid(f"The value of {name} is not valid HCL: {problem.diagnostics[0].summary}.") from None


def remove_variable(connection: Connection, actor: str, workspace: Row[Any], kind: Kind, name: str) -> None:
    this = (variables.c.workspace_id == workspace.id) & (variables.c.kind == kind) & (variables.c.name == name)
    if not connection.execute(delete(variables).where(this)).rowcount:
        raise NotFound("There is no such variable.")
    audit.record(connection, actor, "variable.deleted", workspace.name, f"{kind} {name}")
