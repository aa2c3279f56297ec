"""The connection to Temporal, through which nothing passes that is not encrypted, and who is listening on it."""

from __future__ import annotations

import asyncio
import dataclasses
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Final, NamedTuple, TypeVar

from temporalio import converter
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from madang._base.diagnostics import DiagnosticError, failure
from madang._base.version import VERSION
from madang._workers.keys import SharedKey

T = TypeVar("T")
_ENCODING: Final = b"binary/madang-sealed"
_PAYLOAD_NAME: Final = "A message in Temporal"
_CONNECT_SECONDS: Final = 10
_POLL_SECONDS: Final = 75  # A worker that lives asks for work at least once a minute.
_PASSING: Final = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.RESOURCE_EXHAUSTED,
)


class _Codec(converter.PayloadCodec):
    """A payload that is not sealed is read as None, so a run cannot be started or approved without the key.

    To refuse it would strand the run: the server writes one itself when a queued step is cancelled.
    """

    def __init__(self, key: SharedKey) -> None:
        self._key = key

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        sealed = (self._key.seal(zlib.compress(item.SerializeToString()), _PAYLOAD_NAME) for item in payloads)
        return [Payload(metadata={"encoding": _ENCODING}, data=data) for data in sealed]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return list(map(self._opened, payloads))

    def _opened(self, payload: Payload) -> Payload:
        if payload.metadata.get("encoding") != _ENCODING:
            return Payload(metadata={"encoding": b"binary/null"})
        return Payload.FromString(zlib.decompress(self._key.open(payload.data, _PAYLOAD_NAME)))


def data_converter(key: SharedKey) -> converter.DataConverter:
    return dataclasses.replace(
        converter.default(),
        payload_codec=_Codec(key),
        failure_converter_class=converter.DefaultFailureConverterWithEncodedAttributes,
    )


async def connect(address: str | None, key: SharedKey, environment: Mapping[str, str]) -> Client:
    """The namespace, TLS and the API key come from Temporal's own variables and its file of profiles."""
    try:
        options = ClientConfig.load_client_connect_config(override_env_vars=dict(environment))
        if not (target := address or options.pop("target_host", None)):
            raise failure("No Temporal server", "Name one with --temporal HOST:PORT, or in TEMPORAL_ADDRESS.")
        options["target_host"] = target
        # Its own log repeats, at length, what madang says of a server that is out of reach.
        runtime = Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await Client.connect(**options, data_converter=data_converter(key), runtime=runtime)
    except (RuntimeError, ValueError, OSError) as problem:
        reason = "It did not answer" if isinstance(problem, TimeoutError) else _last_cause(str(problem))
        raise failure("Cannot connect to Temporal", f"{address or 'TEMPORAL_ADDRESS'}: {reason}.") from None


def _last_cause(text: str) -> str:
    """The end of the chain of causes that the SDK's core prints."""
    if "InvalidContentType" in text:
        return "It does not speak TLS, which TEMPORAL_TLS, a certificate or an API key turns on"
    return text.rpartition("message: ")[2].strip('"}) ') or text


def refusal(problem: RPCError) -> DiagnosticError:
    return failure("Temporal refused the request", f"{problem.message.rstrip('.')} ({problem.status.name}).")


async def patiently(call: Callable[[], Awaitable[T]], tell: Callable[[], None]) -> T:
    """Repeat a request until Temporal is back. `tell` is called at each failure."""
    while True:
        try:
            return await call()
        except RPCError as problem:
            if problem.status not in _PASSING:
                raise
            tell()
            await asyncio.sleep(1)


def runs_queue(key_id: str) -> str:
    """Where the workflows wait. Every worker with the key serves it, whatever its pool and its version."""
    return f"madang/runs/{key_id}"


def roll_queue(pool: str) -> str:
    """A queue that never has work. A pool's workers poll it only so that Temporal lists them, whatever their keys."""
    return f"madang/roll/{pool}"


class KnownWorker(NamedTuple):
    version: str
    key_id: str
    name: str

    def identity(self) -> str:
        return " ".join(("madang", *self))


async def workers_of(client: Client, pool: str) -> list[KnownWorker]:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=roll_queue(pool)),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    pollers = (await client.workflow_service.describe_task_queue(request, retry=True)).pollers
    recent = (it.identity.split(" ", 3) for it in pollers if time.time() - it.last_access_time.seconds < _POLL_SECONDS)
    return [KnownWorker(*words[1:]) for words in recent if len(words) == 4]


async def lack_in(client: Client, pool: str, key_id: str, version: str = VERSION) -> str | None:
    """Why no worker of a pool can take this client's steps. None if one can."""
    workers = await workers_of(client, pool)
    if not workers:
        return f'The pool "{pool}" has no worker. Start one with "madang worker --pool {pool}".'
    if not (ours := [worker for worker in workers if worker.key_id == key_id]):
        theirs = ", ".join(sorted({worker.key_id for worker in workers}))
        return f'The workers of the pool "{pool}" have another key ({theirs}) than this client ({key_id}).'
    if all(worker.version != version for worker in ours):
        theirs = ", ".join(sorted({worker.version for worker in ours}))
        return f'The workers of the pool "{pool}" have madang {theirs}, and the run needs {version}.'
    return None
