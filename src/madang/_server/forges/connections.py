"""The forges that an administrator has connected, and which workspaces each repository on one has."""

from __future__ import annotations

import re
import secrets
from typing import Annotated, Any, Final, Literal

from pydantic import Field
from sqlalchemy import Connection, Row, delete, insert, select, update

from madang._server.core import audit
from madang._server.core.errors import Conflict, Invalid, NotFound
from madang._server.core.fields import Line, Model, Name, WebAddress, fitting
from madang._server.core.server import Server
from madang._server.forges.forge import Forge
from madang._server.forges.github import Gitea, GitHub
from madang._server.forges.gitlab import GitLab
from madang._server.tables.forges import forges
from madang._server.tables.workspaces import workspaces

KINDS: Final[dict[str, type[Forge]]] = {"gitea": Gitea, "forgejo": Gitea, "github": GitHub, "gitlab": GitLab}
_ADDRESS: Final = re.compile(r"(?:\w+://(?:[^/@]*@)?(\[[^]]*\]|[^/:]+)(?::\d*)?|[^/@]+@([^/:]+):)/?(.*?)(?:\.git)?/*")


class ForgeToken(Model):
    token: Annotated[Line, fitting(r"[!-~]+", "it is one word")] = Field(
        description="For comments and statuses. Write-only."
    )


class NewForge(ForgeToken):
    name: Name
    kind: Literal["gitea", "forgejo", "github", "gitlab"]
    url: Annotated[WebAddress, Field(min_length=1)] = Field(description="Its web address, such as https://github.com.")


def connect(server: Server, actor: str, new: NewForge) -> str:
    """Gives the secret for its webhooks."""
    if re.search(r"[@?#]", new.url):
        raise Invalid("A forge's address has no user name and no query.")
    secret = secrets.token_hex(24)
    sealed = {"sealed_token": server.seal(new.token, f"forge token {new.name}")}
    sealed["sealed_webhook_secret"] = server.seal(secret, f"forge secret {new.name}")
    with server.database.writing() as connection:
        if connection.scalar(select(forges.c.id).where(forges.c.name == new.name)):
            raise Conflict(f'There is a forge "{new.name}" already.')
        connection.execute(insert(forges).values(name=new.name, kind=new.kind, url=new.url.rstrip("/"), **sealed))
        audit.record(connection, actor, "forge.connected", "", f"{new.name}: {new.url}")
    return secret


def forge_named(connection: Connection, name: str) -> Row[Any]:
    if (found := connection.execute(select(forges).where(forges.c.name == name)).first()) is None:
        raise NotFound("There is no such forge.")
    return found


def change_token(server: Server, actor: str, name: str, given: ForgeToken) -> None:
    with server.database.writing() as connection:
        sealed = server.seal(given.token, f"forge token {name}")
        connection.execute(
            update(forges).where(forges.c.id == forge_named(connection, name).id).values(sealed_token=sealed)
        )
        audit.record(connection, actor, "forge.token set", "", name)


def disconnect(server: Server, actor: str, name: str) -> None:
    with server.database.writing() as connection:
        connection.execute(delete(forges).where(forges.c.id == forge_named(connection, name).id))
        audit.record(connection, actor, "forge.disconnected", "", name)


def webhook_secret(server: Server, forge: Row[Any]) -> str:
    return server.unseal(forge.sealed_webhook_secret, f"forge secret {forge.name}")


def open_forge(server: Server, forge: Row[Any], repository: str) -> Forge:
    token = server.unseal(forge.sealed_token, f"forge token {forge.name}")
    return KINDS[forge.kind](forge.url, token, repository, server.settings.environment)


def _host_and_path(url: str) -> tuple[str, str]:
    match = _ADDRESS.fullmatch(url.lower())
    return (match[1] or match[2], match[3]) if match else ("", url)


def _web_port(url: str) -> str | None:
    """Empty for the usual ones, and None over SSH."""
    match = re.match(r"(?i)https?://[^/]*?(?::(?:80|443|(\d+)))?(?:/|$)", url)
    return (match[1] or "") if match else None


def workspaces_of(connection: Connection, forge: Row[Any], repository: str) -> list[Row[Any]]:
    """Those whose repository this is, over HTTP or SSH. Only the first has a forge's own path before it."""
    host, start = _host_and_path(forge.url)
    places = {(host, path.lower().strip("/")) for path in (repository, f"{start}/{repository}")}
    query = select(workspaces).where(workspaces.c.repository.icontains(repository, autoescape=True))
    found = connection.execute(query.order_by(workspaces.c.name))
    ports = (None, _web_port(forge.url))  # Another forge may be on the same host.
    return [it for it in found if _host_and_path(it.repository) in places and _web_port(it.repository) in ports]
