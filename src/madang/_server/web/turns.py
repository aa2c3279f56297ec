"""Letting only a few requests read at once."""

from __future__ import annotations

import asyncio
from typing import Final

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_AT_ONCE: Final = 3


class Turns:
    """Reading mostly computes, so more threads would only take the GIL from each other, and from a transaction that
    every writer waits for. The others wait in order. A turn ends before the answer is sent, as a client may be slow.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._turns = app, asyncio.Semaphore(_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or scope["path"].startswith(("/health", "/static/")):
            return await self._app(scope, receive, send)
        has_turn: bool = await self._turns.acquire()

        def end_turn() -> None:
            nonlocal has_turn
            if has_turn:
                has_turn = False
                self._turns.release()

        async def answer(message: Message) -> None:
            end_turn()
            await send(message)

        try:
            return await self._app(scope, receive, answer)
        finally:
            end_turn()
