"""The cluster as one call of the provider sees it: tasks followed to their end, and locks waited for."""

import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Final
from urllib.parse import quote

from madang import sdk
from madang._providers.proxmox.api import ApiError, Context, Refused, Unanswered

_LOCK_PATIENCE: Final = 300
_OUTAGE_PATIENCE: Final = 30
_RELEASE_PATIENCE: Final = 60
_LOG_LINES_READ, _LOG_LINES_SHOWN = 50_000, 12
_URL_SECRETS: Final = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?\S+=\S+")
Request = tuple[str, dict[str, object]]


class Cluster:
    """The operations on a cluster that one call of the provider makes."""

    def __init__(self, ctx: Context, timeout: float | None = None) -> None:
        self.ctx = ctx
        self.api = ctx.connection
        self.timeout = timeout or self.api.timeout
        self._answers: dict[tuple[object, ...], Any] = {}

    def polls(self, seconds: float) -> Iterator[None]:
        """Yield until the time is up. The pauses grow with the wait, so that short work is seen to end at once."""
        start = time.monotonic()
        yield
        while (waited := time.monotonic() - start) < seconds:
            self.ctx.sleep(min(1.0, 0.01 + waited / 8) * random.uniform(0.7, 1.0))
            yield

    def get(self, path: str, /, **parameters: object) -> Any:
        """GET a path, trying up to three times if no answer comes."""
        for _ in range(2):
            with suppress(Unanswered):
                return self.api.request("GET", path, parameters)
        return self.api.request("GET", path, parameters)

    def ask(self, path: str, /, **parameters: object) -> Any:
        """GET a path once and remember the answer, for a check. None if the server refuses."""
        if (key := (path, *parameters.items())) not in self._answers:
            try:
                self._answers[key] = self.get(path, **parameters)
            except Refused:
                self._answers[key] = None
        return self._answers[key]

    def may(self, privilege: str, path: str) -> bool | None:
        """Whether the token has the privilege there. None if the server does not say."""
        granted = self.ask("/access/permissions", path=path)
        return None if granted is None else privilege in granted.get(path, {})

    def fingerprint(self) -> str | None:
        """The fingerprint of the cluster's certificate authority, which all its nodes share. Any token may read it."""
        if self.api.fingerprint is None:
            certificates = self.ask("/nodes/localhost/certificates/info") or ()
            ours = (entry.get("fingerprint") for entry in certificates if entry.get("filename") == "pve-root-ca.pem")
            self.api.fingerprint = next(ours, None)
        return self.api.fingerprint

    def run(
        self,
        method: str,
        path: str,
        parameters: dict[str, object] | None = None,
        *,
        if_unfinished: Callable[[], None] = lambda: None,
    ) -> None:
        """Make a change, and follow its task. `if_unfinished` is called if a task began and its end was not seen."""
        for _ in self.polls(min(self.timeout, _LOCK_PATIENCE)):
            try:
                answer = self.api.request(method, path, parameters or {})
                if isinstance(answer, str) and answer.startswith("UPID:"):
                    try:
                        outcome = self._outcome(answer)
                    except BaseException:
                        if_unfinished()
                        raise
                    if outcome.startswith("WARNINGS"):
                        self.ctx.warn("Proxmox task had warnings", self._log(answer) or f"See the log of {answer}")
                    elif outcome != "OK":
                        raise Refused(f"The task of {method} {path} failed", outcome, log=self._log(answer))
                return
            except Refused as problem:
                if not problem.is_lock_trouble:
                    raise
                last = problem
        raise last

    def _log(self, task: str) -> str:
        """The end of a task's log. Only that has what QEMU or a storage said."""
        try:
            entries = self.get(f"{_path_of(task)}/log", limit=_LOG_LINES_READ)
        except ApiError:
            return ""
        lines = [text for entry in entries if (text := entry["t"].strip()) and not text.startswith("TASK ")]
        shown = "".join(f"\n  {_URL_SECRETS.sub('', line)}" for line in lines[-_LOG_LINES_SHOWN:])
        return shown and f"Its log ends with:{shown}"

    def _outcome(self, task: str) -> str:
        path = f"{_path_of(task)}/status"
        heard = time.monotonic()
        for _ in self.polls(self.timeout):
            try:
                status = self.get(path)
            except Unanswered:
                if time.monotonic() - heard > _OUTAGE_PATIENCE:
                    raise
                continue
            heard = time.monotonic()
            if status["status"] == "stopped":
                return str(status.get("exitstatus"))
        detail = f"{task} was not seen to end within {self.timeout:g} s, and may still be running. See pm_timeout."
        raise sdk.Error("Proxmox task timed out", detail)

    def listed(self) -> dict[int, dict[str, Any]]:
        """The VMs and containers that the token may see. Names come from statistics, some seconds late."""
        return {int(entry["vmid"]): entry for entry in self.get("/cluster/resources", type="vm")}

    def storages(self, node: str) -> dict[str, dict[str, Any]] | None:
        """The node's storages that the token may see, by name. None if the server does not say."""
        entries = self.ask(f"/nodes/{quote(node, safe='')}/storage")
        return None if entries is None else {entry["storage"]: entry for entry in entries}

    def usable_storages(self, node: str) -> dict[str, dict[str, Any]]:
        return {name: entry for name, entry in (self.storages(node) or {}).items() if entry.get("enabled", 1)}

    def is_free(self, vmid: int) -> bool | None:
        """Whether no VM has this id, or None if the server does not say. Unlike `listed`, it needs no privileges."""
        try:
            return str(self.get("/cluster/nextid", vmid=vmid)) == str(vmid) or None
        except Refused as problem:
            return False if "already exists" in problem.reason else None

    def make_vm(self, wanted: int | None, request: Callable[[int], Request], record: Callable[[int], None]) -> int:
        """POST the request for the id, or for a free one. `record` is called once the VM exists, or may."""
        while True:
            vmid = wanted or self._next_id()
            was_free = self.is_free(vmid)
            try:
                self.run("POST", *request(vmid), if_unfinished=partial(record, vmid))
            except Unanswered:
                if was_free:
                    record(vmid)
                raise
            except Refused as problem:
                # The server reserves no id, so another client may get it first.
                if wanted or not re.search(rf"(VM|CT) {vmid}\b.*already exists", problem.reason):
                    raise
            else:
                record(vmid)
                return vmid

    def await_release(self, vmid: int | None) -> None:
        """Wait until the plan's deletion of this vmid is done.

        When a key of for_each is renamed, nothing orders the new VM after the deletion of the old.
        """
        if any(it.action == "delete" and getattr(it.before, "vmid", 0) == vmid for it in self.ctx.changes if vmid):
            for _ in self.polls(min(self.timeout, _RELEASE_PATIENCE)):
                if vmid not in self.listed():
                    return

    def _next_id(self) -> int:
        promised = {vmid for change in self.ctx.changes if sdk.known(vmid := getattr(change.after, "vmid", None))}
        with self.api.choosing_id:
            vmid = int(self.get("/cluster/nextid"))
            while vmid in promised or vmid in self.api.chosen_ids or self.is_free(vmid) is False:
                vmid += 1
            self.api.chosen_ids.add(vmid)
        return vmid

    def change_pool(self, vmid: int, old: str, new: str) -> None:
        """Move a VM between pools in one request: a token whose rights come from them has none on a VM in between."""
        pool = new or old
        # Only the newer form can name a nested pool.
        path, named = ("/pools", pool) if "/" in pool else (f"/pools/{quote(pool)}", None)
        how = {"delete": 1} if not new else {"allow-move": 1} if old else {}
        self.run("PUT", path, {"poolid": named, "vms": vmid, **how})

    def pool_of(self, vmid: int, stored: str) -> str:
        """A guest's pool. The list names one only to a token with Pool.Audit on it, and otherwise `stored` stands."""
        if (entry := self.listed().get(vmid)) is None:
            return stored
        return entry.get("pool") or (stored if stored and not self.sees_pool(stored) else "")

    def sees_pool(self, pool: str) -> bool:
        return any(entry["poolid"] == pool for entry in self.ask("/pools") or ())

    def replication_jobs(self, vmid: int) -> list[str]:
        return [entry["id"] for entry in self.ask("/cluster/replication") or () if int(entry["guest"]) == vmid]


def _path_of(task: str) -> str:
    return f"/nodes/{task.split(':')[1]}/tasks/{quote(task, safe='')}"
