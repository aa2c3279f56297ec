"""Which state a backend's settings name, told without a client or a credential."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, Final, TypeVar

from madang._base.records import dataclass
from madang._state.backends.extras import needing_extra
from madang._state.backends.protocol import DEFAULT_WORKSPACE

T = TypeVar("T")

ANY: Final = "\0"  # in a setting or a path, a part that cannot be told yet
DEFAULT_CLOUD_HOST: Final = "app.terraform.io"

# A setting's text: its name, its default, and the variable that stands in for it.
_Setting = Callable[..., str]


@dataclass(frozen=True, slots=True)
class StateAddress:
    """The place of one state. Any of its texts may hold ANY."""

    kind: str
    container: str  # such as a bucket
    key: str
    # The server. One can go by several names, so it only decides between states that are otherwise alike.
    service: str = ""

    @property
    def is_known(self) -> bool:
        return ANY not in self.container + self.key

    def may_be(self, other: StateAddress) -> bool:
        return all(map(may_be_equal, (self.kind, self.container, self.key), (other.kind, other.container, other.key)))

    def likeliest(self, candidates: Iterable[tuple[StateAddress, T]]) -> list[T]:
        """Those of the candidates that may be this state, less any that fits worse than another."""
        fits = [
            ((other.key == self.key and ANY not in self.key, other.is_known, other.service == self.service), item)
            for other, item in candidates
            if self.may_be(other)
        ]
        if ANY in self.key:
            return [item for _, item in fits]
        best = max((rank for rank, _ in fits), default=None)
        return [item for rank, item in fits if rank == best]


def may_be_equal(first: str, second: str) -> bool:
    """Whether two texts can be the same, whatever ANY stands for in them."""
    if ANY in first and ANY in second:
        heads, tails = (sorted((text.split(ANY)[end] for text in (first, second)), key=len) for end in (0, -1))
        return heads[1].startswith(heads[0]) and tails[1].endswith(tails[0])
    pattern, text = (first, second) if ANY in first else (second, first)
    if ANY not in pattern:
        return first == second
    head, *middle, tail = pattern.split(ANY)
    # Taking the first place where each piece fits keeps many of them from costing exponential time.
    pieces = "".join(f"(?>.*?{re.escape(piece)})" for piece in middle)
    return re.fullmatch(f"{re.escape(head)}{pieces}.*{re.escape(tail)}", text, re.DOTALL) is not None


def either_text(first: str, second: str) -> str:
    """A text with ANY that both of these fit."""

    def shared(pairs: Iterable[tuple[str, str]]) -> int:
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    head = shared(zip(first, second, strict=False))
    tail = shared(zip(first[head:][::-1], second[head:][::-1], strict=False))
    return first if first == second else first[:head] + ANY + first[len(first) - tail :]


def state_address(
    kind: str, settings: Mapping[str, Any] | None, workspace: str, folder: Path, environment: Mapping[str, str]
) -> StateAddress:
    """The address of a workspace's state. `settings` is JSON data, or None if none of it can be told.

    A setting that the backend needs and that is missing counts as ANY, since `init` may be given it.
    """

    def setting(name: str, default: str = ANY, variable: str = "") -> str:
        found: Any = settings
        for step in name.split("."):
            found = found.get(step) if isinstance(found, Mapping) else found
        if settings is None:
            return ANY
        return str(found) if found is not None else environment.get(variable) or default

    if kind in ("cloud", "remote"):  # One is read through the other.
        return StateAddress("remote", *_cloud(setting, workspace, is_block=kind == "cloud"))
    if kind == "local":
        return StateAddress(kind, "", _local_path(setting, workspace, folder))
    return StateAddress(kind, *(_PARTS[kind](setting, workspace) if kind in _PARTS else (ANY, ANY, "")))


def _in_workspace(workspace: str, default: str, other: str) -> str:
    return either_text(default, other) if ANY in workspace else default if workspace == DEFAULT_WORKSPACE else other


def _local_path(setting: _Setting, workspace: str, folder: Path) -> str:
    named = f"{setting('workspace_dir', '') or 'terraform.tfstate.d'}/{workspace}/terraform.tfstate"
    path = _in_workspace(workspace, setting("path", "") or "terraform.tfstate", named)
    if path.startswith(ANY):
        return path
    return (os.path.normpath if ANY in path else os.path.realpath)(os.path.join(os.path.realpath(folder), path))


def _s3(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    key = setting("key")
    named = posixpath.normpath(posixpath.join(setting("workspace_key_prefix", "env:"), workspace, key))
    endpoint = setting("endpoints.s3", "") or setting("endpoint", "", "AWS_ENDPOINT_URL_S3")
    return setting("bucket"), _in_workspace(workspace, key, named), endpoint.rstrip("/")


def _gcs(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    prefix = setting("prefix", ANY if setting("bucket") == ANY else "")
    return setting("bucket").strip(), posixpath.normpath(f"/{prefix.strip('/')}/{workspace}").lstrip("/"), ""


def _azurerm(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    key = setting("key").strip()
    container = f"{setting('storage_account_name')}/{setting('container_name')}"
    return container, _in_workspace(workspace, key, f"{key}env:{workspace}"), ""


def _consul(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    path, agent = setting("path"), setting("address", "", "CONSUL_HTTP_ADDR")
    return "", _in_workspace(workspace, path, f"{path}-env:{workspace}"), f"{agent} {setting('datacenter', '')}"


def _http(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    return "", re.sub(r"(?<=://)[^/]*@", "", setting("address", ANY, "TF_HTTP_ADDRESS")), ""


def _cloud(setting: _Setting, workspace: str, *, is_block: bool) -> tuple[str, str, str]:
    prefix = setting("workspaces.prefix", "")
    chosen = ANY if workspace == DEFAULT_WORKSPACE else workspace.removeprefix(prefix)
    host = setting("hostname", DEFAULT_CLOUD_HOST, "TF_CLOUD_HOSTNAME" * is_block)
    organization = setting("organization", ANY, "TF_CLOUD_ORGANIZATION" * is_block)
    return organization, setting("workspaces.name", "") or prefix + chosen, host.lower()


def _kubernetes(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    cluster = " ".join(setting(name, "") for name in ("host", "config_context", "config_path"))
    return setting("namespace", "default", "KUBE_NAMESPACE"), f"{workspace}-{setting('secret_suffix')}", cluster


def _pg(setting: _Setting, workspace: str) -> tuple[str, str, str]:
    with needing_extra("pg"):
        from psycopg import Error
        from psycopg.conninfo import conninfo_to_dict

    written = setting("conn_str", "", "PG_CONN_STR")
    try:
        parts = {} if ANY in written else conninfo_to_dict(written)
    except (Error, UnicodeError):
        parts = {}
    schema = setting("schema_name", "terraform_remote_state", "PG_SCHEMA_NAME")
    key = f"{schema}.{setting('table_name', 'states', 'PG_TABLE_NAME')}/{workspace}"
    return str(parts.get("dbname") or ANY), key, f"{parts.get('host', '')}:{parts.get('port', 5432)}"


_PARTS: Final = {
    "azurerm": _azurerm,
    "consul": _consul,
    "gcs": _gcs,
    "http": _http,
    "kubernetes": _kubernetes,
    "pg": _pg,
    "s3": _s3,
}
