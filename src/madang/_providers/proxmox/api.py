"""Single requests to the Proxmox VE API, and what its failures mean."""

import re
import ssl
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from threading import Lock, Semaphore
from typing import Any, Final
from urllib.parse import quote

import httpx

from madang import sdk
from madang._base.http import is_untrusted
from madang._providers.proxmox.sign_in import PasswordSignIn, Ticket

_LOCK_TROUBLE: Final = re.compile(
    r"can't lock file .* got timeout|got lock request timeout|is locked \((clone|create|migrate|disk)\)"
)
_RELAY_TROUBLE: Final = (502, 503, 504, 595, 596, 599)  # The last three are a node's failure to reach another.
_ADVICE: Final = {
    401: "Check pm_api_token_id and pm_api_token_secret, and that the token has not expired. Or check pm_user.",
    403: "Give the token or user this privilege. With privilege separation, a token does not have its user's.",
}


class ApiError(sdk.Error):
    """A request to the API failed."""


class Refused(ApiError):
    """The server said no, or a task failed."""

    def __init__(self, action: str, reason: str, status: int = 0, log: str = "") -> None:
        super().__init__("Proxmox reported an error", f"{action}: {reason}\n\n{_ADVICE.get(status, log)}".strip())
        self.reason, self.status = reason, status

    @property
    def is_lock_trouble(self) -> bool:
        return bool(_LOCK_TROUBLE.search(self.reason))


class Unanswered(ApiError):
    """No answer came, so the request may or may not have been carried out."""


class Api:
    """The HTTP client and the locks that the calls of one provider block share."""

    def __init__(
        self,
        url: httpx.URL,
        headers: Mapping[str, str],
        *,
        sign_in: PasswordSignIn | None,
        verify: ssl.SSLContext | bool,
        proxy: str | None,
        timeout: float,
        parallel: int | None,
    ) -> None:
        self.timeout = timeout
        self.clone_turn = Semaphore(parallel) if parallel else nullcontext()
        self.choosing_id, self.changing_ha = Lock(), Lock()
        self._vm_turns: dict[int, Lock] = {}
        self._sign_in = sign_in
        self.chosen_ids: set[int] = set()
        self.fingerprint: str | None = None
        self._client = httpx.Client(
            base_url=url,
            headers=headers,
            verify=verify,
            proxy=proxy,
            trust_env=False,
            timeout=httpx.Timeout(min(timeout, 120), connect=min(timeout, 10)),
            # The server drops a connection that is idle for five seconds, and a POST cannot be sent twice.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    def close(self) -> None:
        self._client.close()

    @property
    def is_root(self) -> bool:
        return self._sign_in is not None and self._sign_in.user == "root@pam"

    def turn_of(self, vmid: int) -> Lock:
        """The lock of whichever call changes this VM. No call holds two."""
        return self._vm_turns.setdefault(vmid, Lock())

    def request(self, method: str, path: str, parameters: Mapping[str, object]) -> Any:
        if self._sign_in is None:
            return self._send(method, path, parameters, None)
        ticket = self._sign_in.ticket(self._ask_for_ticket)
        try:
            return self._send(method, path, parameters, ticket)
        except Refused as problem:
            if problem.status != 401:
                raise
        return self._send(method, path, parameters, self._sign_in.ticket(self._ask_for_ticket, refused=ticket))

    def _ask_for_ticket(self, form: dict[str, str]) -> dict[str, Any] | None:
        try:
            return dict(self._send("POST", "/access/ticket", form, None))
        except Refused as problem:
            if problem.status != 401:
                raise
            return None

    def _send(self, method: str, path: str, parameters: Mapping[str, object], ticket: Ticket | None) -> Any:
        headers = {}
        if ticket:
            cookies = (self._client.headers.get("Cookie"), f"PVEAuthCookie={quote(ticket.cookie, safe='')}")
            headers = {"Cookie": "; ".join(filter(None, cookies)), "CSRFPreventionToken": ticket.csrf_token}
        files = {key: value for key, value in parameters.items() if isinstance(value, tuple)}  # as httpx takes them
        form = {key: str(value) for key, value in parameters.items() if value is not None and key not in files}
        has_body, action = method in ("POST", "PUT"), f"{method} {path}"
        try:
            response = self._client.request(
                method,
                path,
                data=form if has_body else None,
                params=None if has_body else form,
                headers=headers,
                files=files or None,
            )
        except httpx.HTTPError as problem:
            detail = f"{action} at {self._client.base_url.netloc.decode()}: {str(problem) or type(problem).__name__}"
            if is_untrusted(problem):
                detail += "\n\nName the cluster's CA certificate in SSL_CERT_FILE, or set pm_tls_insecure."
            raise Unanswered("Cannot reach Proxmox", detail) from None
        body: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            body = dict(response.json())
        if response.is_success:
            if "data" not in body:
                raise Unanswered("Not the Proxmox API", f"The answer to {action} is not the API's. Check pm_api_url.")
            return body["data"]
        # Before 8.4 the reason is only in the status line.
        reason = str(body.get("message") or response.reason_phrase).strip()
        reason += "".join(f"\n  {key}: {str(text).strip()}" for key, text in (body.get("errors") or {}).items())
        if response.status_code in _RELAY_TROUBLE:
            raise Unanswered("Cannot reach Proxmox", f"{action}: {response.status_code} {reason}")
        raise Refused(action, reason, response.status_code)


Context = sdk.Context[Api]
