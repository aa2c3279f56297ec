"""Which of an organization's workspaces a configuration uses, and what it calls them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

from madang._base.diagnostics import failure
from madang._base.records import dataclass
from madang._state.backends.cloud.api import CloudApi
from madang._state.backends.cloud.client import CloudClient
from madang._state.backends.connection import RequestPurpose
from madang._state.backends.context import BackendContext
from madang._state.backends.protocol import DEFAULT_WORKSPACE
from madang._state.backends.remote import RemoteStore


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    """One workspace by its name, or all that have a prefix, tags or tag bindings."""

    name: str = ""
    only: str = ""  # what the configuration calls that one
    prefix: str = ""
    tags: tuple[str, ...] = ()
    bindings: tuple[tuple[str, str], ...] = ()
    project: str = ""


class CloudBackend:
    def __init__(self, api: CloudApi, selection: Selection, context: BackendContext) -> None:
        self.only = selection.only  # empty if it has many, none of which is "default"
        self._api, self._selection, self._context = api, selection, context
        # A workspace is deleted under its lock, which only the client that took it can release.
        self._client_of = cache(lambda name: CloudClient(api, name, context))
        self._listing = RequestPurpose(f"The workspaces of {api.host}/{api.organization}", "listed")

    def _remote_name(self, workspace: str) -> str:
        if self.only:
            if workspace not in (self.only, DEFAULT_WORKSPACE):
                detail = (
                    f'The configuration names one workspace, "{self._selection.name}", so there is no "{workspace}".'
                )
                raise failure("Workspaces not supported", detail)
            return self._selection.name
        if workspace == DEFAULT_WORKSPACE:
            detail = (
                'With tags or a prefix there is no default workspace. Choose one with "madang workspace select" or '
                'TF_WORKSPACE, or make one with "madang workspace new".'
            )
            raise failure("No workspace is selected", detail)
        # As in Terraform and OpenTofu, a name that has the prefix does not get it twice.
        return self._selection.prefix + workspace.removeprefix(self._selection.prefix)

    def client(self, workspace: str) -> CloudClient:
        return self._client_of(self._remote_name(workspace))

    def check_runs_here(self, workspace: str) -> None:
        self.client(workspace).check_runs_here()

    def store(self, workspace: str) -> RemoteStore:
        return RemoteStore(self.client(workspace), self._context)

    def workspaces(self) -> list[str]:
        if self.only:
            return [self.only]
        selection, prefix = self._selection, self._selection.prefix
        query = {"search[name]": prefix, "search[tags]": ",".join(selection.tags)}
        for number, (key, value) in enumerate(selection.bindings):
            query |= {f"filter[tagged][{number}][key]": key, f"filter[tagged][{number}][value]": value}
        if selection.project:
            if (project := self._project_id()) is None:
                return []
            query["filter[project][id]"] = project
        found = self._api.entries(self._listing, f"{self._api.own}/workspaces", {k: v for k, v in query.items() if v})
        names = (str(item["attributes"].get("name")) for item in found)
        return sorted({self._short_name(name) for name in names if name.startswith(prefix) and name != prefix})

    def _short_name(self, name: str) -> str:
        """The name without the prefix, unless that would stand for another workspace, or for none."""
        short = name.removeprefix(self._selection.prefix)
        return name if short == DEFAULT_WORKSPACE or self._remote_name(short) != name else short

    def _project_id(self) -> str | None:
        found = self._api.entries(
            self._listing, f"{self._api.own}/projects", {"filter[names]": self._selection.project}
        )
        return next((item["id"] for item in found if item["attributes"].get("name") == self._selection.project), None)

    def create_workspace(self, name: str) -> None:
        """Make it for local execution. One that is there already gets the tags, unless it has a state."""
        client, selection, api = self.client(name), self._selection, self._api
        purpose = RequestPurpose(client.name, "found or made")
        if client.find():
            if self._lacks_tags(name) and client.get():
                detail = (
                    f"{client.name} has a state, and lacks the tags or the project of this configuration, so its "
                    "objects may be another's. Choose another name. If it does belong here, give it the tags there."
                )
                raise failure("Workspace is in use", detail)
            self.add_tags(name)
            return
        related: dict[str, Any] = self._tag_entries()
        if selection.project:
            related["project"] = {"type": "projects", "id": self._project_id() or self._make_project(purpose)}
        new = _entry("workspaces", {"name": self._remote_name(name), "execution-mode": "local"})
        new["relationships"] = {kind: {"data": data} for kind, data in related.items() if data}
        api.check(purpose, api.send(purpose, "POST", f"{api.own}/workspaces", {"data": new}))

    def _lacks_tags(self, name: str) -> bool:
        return bool(self._selection.tags or self._selection.bindings) and name not in self.workspaces()

    def _tag_entries(self) -> dict[str, list[dict[str, Any]]]:
        selection = self._selection
        return {
            "tags": [_entry("tags", {"name": tag}) for tag in selection.tags],
            "tag-bindings": [_entry("tag-bindings", {"key": key, "value": value}) for key, value in selection.bindings],
        }

    def add_tags(self, name: str) -> None:
        if self._lacks_tags(name) and (found := self.client(name).find()):
            purpose, (tags, bindings) = RequestPurpose(self.client(name).name, "tagged"), self._tag_entries().values()
            method, part = ("POST", "relationships/tags") if tags else ("PATCH", "tag-bindings")
            path = f"workspaces/{quote(found['id'], safe='')}/{part}"
            self._api.check(purpose, self._api.send(purpose, method, path, {"data": tags or bindings}))

    def _make_project(self, purpose: RequestPurpose) -> str:
        body = {"data": _entry("projects", {"name": self._selection.project})}
        return str(self._api.entry(purpose, self._api.send(purpose, "POST", f"{self._api.own}/projects", body))["id"])

    def delete_workspace(self, name: str) -> None:
        client, snapshot = self.client(name), self.store(name).read()
        purpose = RequestPurpose(client.name, "deleted")
        client.unlock()  # The service deletes none that is locked. A safe deletion fails if an apply has come between.
        is_forced = snapshot and snapshot.state.has_managed_objects
        method, path = ("DELETE", client.path) if is_forced else ("POST", f"{client.path}/actions/safe-delete")
        self._api.check(purpose, self._api.send(purpose, method, path))


def _entry(type_: str, attributes: Mapping[str, str]) -> dict[str, Any]:
    return {"type": type_, "attributes": attributes}
