"""One workspace's lock and state versions."""

from __future__ import annotations

import base64
import hashlib
import time
from contextlib import suppress
from functools import cached_property
from typing import Any, Final
from urllib.parse import quote

import httpx

from madang._base.diagnostics import DiagnosticError, error, failure
from madang._state.backends.cloud.api import CloudApi, printable, reason_in
from madang._state.backends.connection import RequestPurpose
from madang._state.backends.context import BackendContext
from madang._state.backends.known_versions import lineage_and_serial
from madang._state.backends.lock_info import LockInfo
from madang._state.backends.protocol import BackendError, LockHeld
from madang._state.backends.remote import lock_lost

_NO_UPLOADS: Final = "param is missing or the value is empty: state"
_STILL_PENDING: Final = "still pending"
_UNLOCK_PAUSES: Final = (0.2, 0.5, 1, 2, 4, 8, 15)


class CloudClient:
    guards_writes = False  # The lock is a user's, not a run's, so another run of the same user may have it by now.

    def __init__(self, api: CloudApi, workspace: str, context: BackendContext) -> None:
        self._api, self._workspace, self._environment = api, workspace, context.environment
        self._lock_id = f"{api.organization}/{workspace}"  # as Terraform and OpenTofu name it
        self.name = f"{api.host}/{self._lock_id}"
        self.path = f"{api.own}/workspaces/{quote(workspace, safe='')}"
        self._held: LockInfo | None = None
        self._stored: bytes | None = None  # as it was last read or written
        self._takes_uploads = True

    def find(self) -> dict[str, Any] | None:
        """The workspace as it is now. None if there is none, or if the token may not see it."""
        purpose = RequestPurpose(self.name, "read")
        response = self._api.send(purpose, "GET", self.path)
        return None if response.status_code == 404 else self._api.entry(purpose, response)

    @cached_property
    def _first_seen(self) -> dict[str, Any]:
        if found := self.find():
            return found
        detail = (
            f'{self._api.host} has no workspace "{self._workspace}" in the organization "{self._api.organization}", '
            "or the token may not see it. If it was renamed, use its new name. To start from an empty state, make it "
            'with "madang init -reconfigure", or with "madang workspace new" if it is chosen by tags or a prefix.'
        )
        raise BackendError(error("Workspace not found", detail))

    def _look(self) -> dict[str, Any]:
        """The workspace as it is now, by its id, since it may be renamed during an apply."""
        purpose = RequestPurpose(self.name, "read")
        return self._api.entry(purpose, self._api.send(purpose, "GET", self._at("").rstrip("/")))

    def _at(self, path: str) -> str:
        return f"workspaces/{quote(self._first_seen['id'], safe='')}/{path}"

    def check_runs_here(self) -> None:
        """Raise if the workspace wants its plans and applies to run on the service."""
        attributes, purpose = self._first_seen["attributes"], RequestPurpose(self.name, "read")
        mode = attributes.get("execution-mode") or ("remote" if attributes.get("operations") else "local")
        if mode == "local" or self._environment.get("TF_FORCE_LOCAL_BACKEND"):
            return
        entitlements = self._api.entry(purpose, self._api.send(purpose, "GET", f"{self._api.own}/entitlement-set"))
        if entitlements["attributes"].get("operations") is not False:
            detail = (
                f'{self.name} has the execution mode "{printable(str(mode))}": its runs take place on the service, '
                "with the variables and policies that are kept there. madang runs only on this machine. Set the "
                'workspace\'s execution mode to "local", or move the state out: change the backend, and run '
                '"madang init -migrate-state".'
            )
            raise failure("Remote execution is not supported", detail)

    def get(self) -> bytes | None:
        purpose = RequestPurpose(self.name, "read")
        response = self._api.send(purpose, "GET", self._at("current-state-version"))
        if response.status_code == 404:
            # It also says so to a token that may not read the state, which must not pass for an empty one.
            match self._look():
                case {"relationships": {"current-state-version": {"data": dict()}}} | {
                    "attributes": {"permissions": {"can-read-state-versions": False}}
                }:
                    raise purpose.failed("the token may see the workspace, but not its state")
            self._stored = None
        else:
            link = self._api.entry(purpose, response)["attributes"].get("hosted-state-download-url")
            self._api.check(purpose, response := self._api.follow(purpose, "GET", link))
            if not response.content:
                raise purpose.failed("its current version came with no content. The service may still be processing it")
            self._stored = response.content
        return self._stored

    def put(self, data: bytes) -> None:
        if self._held:
            if not _may_hold(self._held, self._look()):
                raise lock_lost(self.name)
            return self._make_version(data)
        try:  # The service takes a state only from the holder of the lock.
            self.lock(LockInfo.for_operation("write", self.name, self._environment))
            self._make_version(data)
        except LockHeld:
            raise RequestPurpose(self.name, "written").failed("another run holds its lock") from None
        finally:
            self.unlock()
        return None

    def _make_version(self, data: bytes) -> None:
        purpose, version = RequestPurpose(self.name, "written"), lineage_and_serial(data)
        assert version
        # The store has just checked that it replaces what this run has read, so a step back is meant.
        known = lineage_and_serial(self._stored or b"")
        is_forced = bool(known and (known[0] != version[0] or known[1] >= version[1]))
        digest = hashlib.md5(data, usedforsecurity=False).hexdigest()
        attributes = {"lineage": version[0], "serial": version[1], "md5": digest, "force": is_forced}
        if not (self._takes_uploads and self._upload(purpose, attributes, data)):
            # This also discards a version whose upload has failed, which would keep the workspace locked.
            response = self._create(purpose, attributes | {"state": base64.b64encode(data).decode()})
            # A repeated request is refused, since it meets its own serial.
            if response.status_code not in (409, 412, 422) or self.get() != data:
                self._api.check(purpose, response)
        self._stored = data

    def _create(self, purpose: RequestPurpose, attributes: dict[str, Any]) -> httpx.Response:
        body = {"data": {"type": "state-versions", "attributes": attributes}}
        return self._api.send(purpose, "POST", self._at("state-versions"), body)

    def _upload(self, purpose: RequestPurpose, attributes: dict[str, Any], data: bytes) -> bool:
        """Store the state through a link, which has no limit on its size. False if that did not work."""
        response = self._create(purpose, attributes)
        self._takes_uploads = _NO_UPLOADS not in reason_in(response)
        with suppress(DiagnosticError):
            link = self._api.entry(purpose, response)["attributes"].get("hosted-state-upload-url")
            return self._api.follow(purpose, "PUT", link, data).is_success
        return False

    def lock(self, info: LockInfo) -> None:
        purpose, path = RequestPurpose(self.name, "locked"), self._at("actions/lock")
        reason = f"{info.note}, {info.operation} by {info.who}, lock {info.id}"
        try:
            response = self._api.send(purpose, "POST", path, {"reason": reason})
        except DiagnosticError as problem:
            detail = f'If the request arrived after all, run "madang force-unlock {self._lock_id}".'
            raise BackendError(*problem.diagnostics, error("State not locked", detail)) from None
        if response.status_code == 409:
            given = printable(str(self._look()["attributes"].get("locked-reason") or reason_in(response)))
            if info.id not in given:  # Ours, if a repeated request met it.
                raise LockHeld(LockInfo(self._lock_id, "", given, "", "", "", self.name))
        else:
            self._api.check(purpose, response)
        self._held = info

    def unlock(self) -> None:
        info, self._held = self._held, None
        if info is None:
            return
        if not _may_hold(info, self._look()):
            raise lock_lost(self.name)
        purpose = RequestPurpose(f"{self.name} (lock {self._lock_id})", "unlocked")
        for pause in (*_UNLOCK_PAUSES, None):
            response = self._api.send(purpose, "POST", self._at("actions/unlock"))
            if pause is None or _STILL_PENDING not in reason_in(response):  # It takes in an upload in its own time.
                break
            time.sleep(pause)
        if response.status_code != 409 or _may_hold(info, self._look()):
            self._api.check(purpose, response)

    def force_unlock(self, lock_id: str) -> None:
        if lock_id != self._lock_id:
            raise failure("State not unlocked", f'The lock on {self.name} has the ID "{self._lock_id}".')
        purpose = RequestPurpose(self.name, "unlocked")
        self._api.check(purpose, self._api.send(purpose, "POST", self._at("actions/force-unlock")))


def _may_hold(info: LockInfo, workspace: dict[str, Any]) -> bool:
    """Whether the lock can still be this one. A server need not say why a workspace is locked."""
    attributes = workspace["attributes"]
    return attributes.get("locked") is not False and info.id in str(attributes.get("locked-reason") or info.id)
