"""The outputs of current states. They are stored apart, so that showing them opens no state."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from madang._language.values.json_codec import format_json
from madang._server.core.server import Server
from madang._server.states.contents import Contents
from madang._server.tables.states import states


class Output(NamedTuple):
    value: Any  # JSON data; None if it is sensitive, unless secrets were asked for
    is_sensitive: bool  # also if it holds another state's secret


def seal_outputs(server: Server, workspace_id: int, unit: str, contents: Contents) -> bytes:
    outputs = {
        name: [contents.document["outputs"][name].get("value"), output.is_secret]
        for name, output in sorted(contents.state.outputs.items())
    }
    return server.seal(format_json(outputs), f"outputs {workspace_id} {unit}")


def outputs_of(
    server: Server, connection: Connection, workspace_id: int, *, with_secrets: bool
) -> dict[str, dict[str, Output]]:
    """By unit, which is "" for a root, and then by name. A state that the client encrypts has none."""
    query = select(states).where(states.c.workspace_id == workspace_id, states.c.version_id.is_not(None))
    return {row.unit: _opened(server, row, with_secrets) for row in connection.execute(query.order_by(states.c.unit))}


def _opened(server: Server, state: Row[Any], with_secrets: bool) -> dict[str, Output]:
    stored = json.loads(server.unseal(state.sealed_outputs, f"outputs {state.workspace_id} {state.unit}"))
    return {
        name: Output(None if is_secret and not with_secrets else value, is_secret)
        for name, (value, is_secret) in stored.items()
    }
