"""Requests to HCP Terraform's API, within one organization."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Final
from urllib.parse import quote

import httpx

from madang._base.diagnostics import DiagnosticError, error
from madang._base.http import Retries
from madang._state.backends.connection import BackendConnection, RequestPurpose, Tls
from madang._state.backends.context import BackendContext
from madang._state.backends.protocol import BackendError

_MEDIA_TYPE: Final = "application/vnd.api+json"
_LONGEST_REASON: Final = 400


class CloudApi:
    """It finds the host's API and its token at the first request."""

    def __init__(self, host: str, organization: str, token: str, context: BackendContext) -> None:
        self.host, self.organization = host, organization
        self.own = f"organizations/{quote(organization, safe='')}"
        self._token, self._context = token, context
        self._connection = BackendConnection(context.environment, {}, Tls(), Retries(4, 0.5))

    @cached_property
    def _service(self) -> tuple[httpx.URL, str]:
        assert self._context.find_cloud_api
        try:
            url, authorization = self._context.find_cloud_api(self.host, self._token)
        except DiagnosticError as problem:
            raise BackendError(*problem.diagnostics) from None
        if authorization is None:
            raise BackendError(error("No token", f"There is no token for {self.host}. {self._how_to_sign_in}"))
        self._context.redactor.learn_credential(authorization.removeprefix("Bearer "))
        return httpx.URL(url.rstrip("/") + "/"), authorization

    @property
    def _how_to_sign_in(self) -> str:
        variable = "TF_TOKEN_" + self.host.replace("-", "__").replace(".", "_")
        return f'Run "madang login {self.host}"' + ("." if ":" in self.host else f", or set {variable}.")

    def send(
        self, purpose: RequestPurpose, method: str, path: str, body: Any = None, query: Mapping[str, str] | None = None
    ) -> httpx.Response:
        base, authorization = self._service
        url = base.join(path).copy_merge_params(query) if query else base.join(path)
        headers = {"Authorization": authorization, "Content-Type": _MEDIA_TYPE, "Accept": _MEDIA_TYPE}
        return self._connection.send(purpose, method, url, b"" if body is None else json.dumps(body).encode(), headers)

    def follow(self, purpose: RequestPurpose, method: str, link: object, body: bytes = b"") -> httpx.Response:
        """Use a link that the API gave. Only a download from the API's own host has the token."""
        base, authorization = self._service
        try:
            url = base.join(link) if isinstance(link, str) and link else None
        except httpx.InvalidURL:
            url = None
        if url is None or url.scheme not in ("https", base.scheme):
            raise purpose.failed("the server gave no link that is safe to follow")
        is_own = method == "GET" and (url.scheme, url.netloc) == (base.scheme, base.netloc)
        headers = {"Authorization": authorization} if is_own else {}
        headers |= {"Content-Type": "application/octet-stream"} if body else {"Accept": "application/json"}
        return self._connection.send(purpose, method, url, body, headers)

    def entry(self, purpose: RequestPurpose, response: httpx.Response) -> dict[str, Any]:
        """The one resource in an answer. Raises if the request failed."""
        return _checked(purpose, self._document(purpose, response).get("data"))

    def entries(self, purpose: RequestPurpose, path: str, query: Mapping[str, str]) -> Iterator[dict[str, Any]]:
        """The resources on all pages of a list."""
        page = 1
        while True:
            paging = {"page[number]": str(page), "page[size]": "100"}
            document = self._document(purpose, self.send(purpose, "GET", path, query={**query, **paging}))
            if not isinstance(found := document.get("data"), list):
                raise _not_understood(purpose)
            yield from (_checked(purpose, item) for item in found)
            match document:
                case {"meta": {"pagination": {"next-page": int(following)}}} if following > page and found:
                    page = following
                case _:
                    return

    def check(self, purpose: RequestPurpose, response: httpx.Response) -> None:
        if response.status_code == 401:
            raise purpose.failed(f"{self.host} did not accept the token. {self._how_to_sign_in}")
        if not response.is_success:
            said = self._context.redactor.text(reason_in(response))[:_LONGEST_REASON]
            raise purpose.failed(f"the server answered with status {response.status_code}" + (said and f": {said}"))

    def _document(self, purpose: RequestPurpose, response: httpx.Response) -> dict[str, Any]:
        self.check(purpose, response)
        with suppress(ValueError, RecursionError):
            if isinstance(document := response.json(), dict):
                return document
        raise _not_understood(purpose)


def reason_in(response: httpx.Response) -> str:
    """What the errors in an answer say, on one line."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        errors = response.json()["errors"]
        texts = (item if isinstance(item, str) else item.get("detail") or item.get("title") for item in errors)
        return printable(" ".join(texts))
    return ""


def printable(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _checked(purpose: RequestPurpose, found: Any) -> dict[str, Any]:
    match found:
        case {"id": str(), "attributes": dict()}:
            return dict(found)
    raise _not_understood(purpose)


def _not_understood(purpose: RequestPurpose) -> DiagnosticError:
    return purpose.failed("the answer is not one of HCP Terraform's API")
