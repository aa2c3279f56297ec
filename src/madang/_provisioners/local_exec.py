"""The local-exec provisioner."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from contextlib import suppress

from madang._diagnostics import DiagnosticError, failure
from madang._provisioners.call import ProvisionerCall
from madang._provisioners.output import Lines
from madang._values.model import mapping_items, sequence_items

_LINES_IN_ERROR = 20


async def provision(call: ProvisionerCall) -> None:
    config = call.config
    command, folder = config["command"], config["working_dir"]
    if not isinstance(command, str) or not command:
        raise _failed("The command must be a string that is not empty.")
    interpreter = [item for item in sequence_items(config["interpreter"]) or () if isinstance(item, str)]
    extra = {name: item for name, item in (mapping_items(config["environment"]) or {}).items() if isinstance(item, str)}
    arguments = [*(interpreter or ["/bin/sh", "-c"]), command]
    quoted = " ".join(json.dumps(argument, ensure_ascii=False) for argument in arguments)
    call.say("Executing: (not shown, since quiet = true)" if config["quiet"] is True else f"Executing: [{quoted}]")
    try:
        process = await asyncio.create_subprocess_exec(
            *arguments,
            cwd=call.folder / folder if isinstance(folder, str) else call.folder,
            env={**call.environment, **extra},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
    except (OSError, ValueError) as problem:
        raise _failed("The command could not be started" + ("." if call.secret else f": {problem}.")) from None
    tail: deque[str] = deque(maxlen=_LINES_IN_ERROR)
    status = await _follow(process, Lines(call.say, tail.append))
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        output = "" if call.secret or not tail else " Its last output:\n  " + "\n  ".join(tail)
        raise _failed(f"The command {ending}.{output}")


async def _follow(process: asyncio.subprocess.Process, lines: Lines) -> int:
    assert process.stdout is not None
    try:
        while chunk := await process.stdout.read(1 << 16):
            lines.feed(chunk)
        lines.close()
        return await process.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.kill()
        raise


def _failed(detail: str) -> DiagnosticError:
    return failure("local-exec provisioner error", detail)
