"""Bounding the memory of a provider that keeps something of every call.

The plugin framework holds on to each call's context, loggers and all, so that StopProvider can cancel it. That list is
emptied by StopProvider alone, which with no call in flight does nothing else. In the older SDK the same call also
cancels what a provider's clients keep for their whole life, and the protocol does not tell the two apart.
"""

from __future__ import annotations

import asyncio
from typing import Final

from madang._providers.plugin.connection import PluginConnection
from madang._providers.plugin.endpoint import Endpoint
from madang._providers.plugin.process import PluginLaunch
from madang._providers.plugin.schema_loader import LoadedSchema

CALLS_BETWEEN_RELEASES: Final = 2000
# The framework alone serves these, and no call of theirs is slow enough to hold the others up.
_FRAMEWORK_ONLY: Final = frozenset({"hashicorp/null", "hashicorp/random"})


def can_release(launch: PluginLaunch, loaded: LoadedSchema) -> bool:
    """Whether StopProvider is known to be harmless to this provider while it is idle.

    Their releases on the older SDK all need the schema call. A process that we attach to may serve others too.
    """
    is_ours = not isinstance(launch.program, Endpoint)
    return is_ours and launch.source.short in _FRAMEWORK_ONLY and loaded.schema_call_optional


class ReleasingCalls:
    """Makes a provider's calls, and now and then lets those in flight end and has the provider drop what it kept."""

    def __init__(self, connection: PluginConnection) -> None:
        self._connection = connection
        self._made = self._in_flight = 0
        self._idle = asyncio.Event()
        self._releasing = asyncio.Lock()

    async def call(self, method: str, request: bytes) -> bytes:
        if self._made >= CALLS_BETWEEN_RELEASES:
            await self._release()
        self._made += 1
        self._in_flight += 1
        self._idle.clear()
        try:
            return await self._connection.call(method, request)
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()

    async def _release(self) -> None:
        async with self._releasing:
            if self._made >= CALLS_BETWEEN_RELEASES:
                await self._idle.wait()
                await self._connection.call("StopProvider", b"")
                self._made = 0
