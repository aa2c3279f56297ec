"""Limits on the size and the rate of requests, and the headers that every answer carries."""

from __future__ import annotations

import threading
import time
from collections import Counter
from typing import Final

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_STATE: Final = 64  # MiB
# By the start of the path. A state comes in base64 through the API of the cloud block, and beside its JSON form.
_MEGABYTES: Final = {"/state/": LARGEST_STATE, "/api/v2/": 3 * LARGEST_STATE, "/hooks/": 8, "/": 1}
_BURST_SECONDS: Final = 5
_MOST_CALLERS: Final = 100_000
_HEADERS: Final = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Rates:
    """Each caller may make `rate` requests a second, and save up five seconds' worth."""

    def __init__(self, rate: int) -> None:
        self._step, self._lock = 1 / rate, threading.Lock()
        self._busy_until: dict[str, float] = {}

    def allows(self, who: str) -> bool:
        with self._lock:
            now = time.monotonic()
            if len(self._busy_until) > _MOST_CALLERS:
                self._busy_until = {name: until for name, until in self._busy_until.items() if until > now}
            if (until := max(self._busy_until.get(who, now), now) + self._step) > now + _BURST_SECONDS:
                return False
            self._busy_until[who] = until
            return True


class Limits:
    """`answers` counts the answers by their status."""

    def __init__(self, app: ASGIApp, answers: Counter[int]) -> None:
        self._app, self._answers = app, answers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        megabytes = next((size for start, size in _MEGABYTES.items() if scope["path"].startswith(start)), 0)
        too_large, received = f"A request here has at most {megabytes} MiB.", 0

        async def counted() -> Message:
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > megabytes << 20:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._answers[message["status"]] += 1
                headers = MutableHeaders(scope=message)
                for name, text in _HEADERS.items():
                    headers.setdefault(name, text)
            await send(message)

        if int(Headers(scope=scope).get("content-length") or 0) > megabytes << 20:
            return await JSONResponse({"error": too_large}, 413)(scope, receive, with_headers)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return await JSONResponse({"error": "The address holds a NUL."}, 400)(scope, receive, with_headers)
        return await self._app(scope, counted, with_headers)
