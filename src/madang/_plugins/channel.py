"""gRPC calls on a Unix socket, as bytes in and bytes out. The only module that imports grpc."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any, Final
from urllib.parse import quote

import grpc

_OPTIONS: Final = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.default_authority", "localhost"),
    # A repeated apply could create an object twice.
    ("grpc.enable_retries", 0),
    ("grpc.minimal_stack", 1),
    ("grpc.use_local_subchannel_pool", 1),
)
_LOST: Final = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class CallError(Exception):
    def __init__(self, problem: grpc.RpcError) -> None:
        super().__init__(problem.details() or problem.code().name)
        self.lost = problem.code() in _LOST
        self.unimplemented = problem.code() is grpc.StatusCode.UNIMPLEMENTED


class Channel:
    def __init__(self, socket: str) -> None:
        self._target = f"unix:{quote(socket)}"
        self._channel = grpc.aio.insecure_channel(self._target, _OPTIONS)
        self._methods: dict[str, Any] = {}
        self._blocking: grpc.Channel | None = None

    async def call(self, path: str, request: bytes) -> bytes:
        if path not in self._methods:
            self._methods[path] = self._channel.unary_unary(path)
        try:
            reply: bytes = await self._methods[path](request)
        except grpc.RpcError as problem:
            raise CallError(problem) from None
        return reply

    def call_blocking(self, path: str, request: bytes) -> bytes:
        if self._blocking is None:
            self._blocking = grpc.insecure_channel(self._target, _OPTIONS)
        method: Any = self._blocking.unary_unary(path)
        try:
            reply: bytes = method(request)
        except grpc.RpcError as problem:
            raise CallError(problem) from None
        return reply

    async def stream(self, path: str) -> AsyncIterator[bytes]:
        """The replies to an empty request, until the stream ends for any reason."""
        method: Any = self._channel.unary_stream(path)
        try:
            async for reply in method(b""):
                yield reply
        except grpc.RpcError:
            return

    async def close(self) -> None:
        if self._blocking is not None:
            self._blocking.close()
        await self._channel.close(None)
