"""Workspaces in a service where each one is a stored state."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Protocol

from madang._backends.context import BackendContext
from madang._backends.protocol import DEFAULT_WORKSPACE
from madang._backends.remote import RemoteClient, RemoteStore, store_empty_state


class CloudClient(RemoteClient, Protocol):
    def delete(self) -> None: ...


class CloudService(Protocol):
    def client(self, workspace: str) -> CloudClient: ...

    def names(self) -> Iterable[str]: ...


class CloudBackend:
    def __init__(self, service: CloudService, context: BackendContext) -> None:
        self._service = service
        self._context = context
        # A workspace is deleted under its lock, which only the client that took it can use.
        self._client = cache(service.client)

    def store(self, workspace: str) -> RemoteStore:
        return RemoteStore(self._client(workspace), self._context)

    def workspaces(self) -> list[str]:
        return [DEFAULT_WORKSPACE, *sorted(set(self._service.names()) - {DEFAULT_WORKSPACE, ""})]

    def create_workspace(self, name: str) -> None:
        store_empty_state(self.store(name), self._context)

    def delete_workspace(self, name: str) -> None:
        self._client(name).delete()
