"""What the flags say that clients, workers and the server must agree on."""

from __future__ import annotations

from pathlib import Path

from madang._cli.stack_call import StackCall
from madang._workers.settings import Cluster


def cluster_of(call: StackCall) -> Cluster:
    options, key_file = call.options, call.options.text("key-file")
    artifacts = options.text("artifacts") or None
    return Cluster(
        address=options.text("temporal") or None,
        # As the shell would take them, whatever --working-dir says.
        artifacts=artifacts
        if artifacts is None or "://" in artifacts
        else str(Path(artifacts).expanduser().absolute()),
        key_file=Path(key_file).expanduser() if key_file else None,
    )
