"""The start of a step's process. Its job comes on standard input, and its messages go to standard output."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import msgpack

from madang._base.limits import RECURSION_LIMIT
from madang._cli.terminal.signals import handle_interrupts
from madang._operations.cancellation import Cancellation
from madang._unit_job.channel import Channel
from madang._unit_job.job import UnitJob
from madang._workers.worker.work_folder import Checkout


def _stop_with_worker(source: Any, cancellation: Cancellation, channel: Channel) -> None:
    """The pipe ends when the worker dies. An apply then stops in good order, and saves its state."""
    source.read()
    channel.is_open = False
    cancellation.cancel()


def _job_class(job: dict[str, Any]) -> Any:
    if not job["spec"]["workspace"]:
        return UnitJob
    from madang._unit_job.workspace.job import WorkspaceJob

    return WorkspaceJob


def main() -> None:
    sys.setrecursionlimit(RECURSION_LIMIT)
    gc.set_threshold(200_000, 20, 100)
    # Hooks and providers must neither read the job nor write among the messages.
    source, channel, cancellation = open(os.dup(0), "rb", buffering=0), Channel(os.dup(1)), Cancellation()  # noqa: SIM115
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    handle_interrupts(lambda: cancellation.cancel() or True)
    checkout = Checkout(Path.cwd())
    try:
        given = msgpack.Unpacker(source, unicode_errors="surrogateescape", max_buffer_size=0)
        job, sources = given.unpack(), given.unpack()
        channel.send("ready")
        threading.Thread(target=_stop_with_worker, args=(source, cancellation, channel), daemon=True).start()
        channel.send("result", _job_class(job)(job, checkout.path, channel, cancellation).run(sources))
    finally:
        if not channel.is_open and not checkout.has_unsaved_state:
            checkout.wipe()
    if not channel.is_open:  # No worker is left to end what its hooks have started.
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


main()
