"""server backup and server restore."""

from __future__ import annotations

from pathlib import Path

from madang._base.diagnostics import failure
from madang._cli.server_commands.serve import open_existing_server, settings_of
from madang._cli.stack_call import StackCall
from madang._flags.parsing import usage_error
from madang._server.core.server import open_database, stored_key
from madang._server.core.settings import KEY_VARIABLE
from madang._server.operating.backup import restore_backup, write_backup


def _file(call: StackCall) -> Path:
    if len(call.options.arguments) != 1:
        raise usage_error("Name one file.")
    return Path(call.options.arguments[0])


def backup(call: StackCall) -> int:
    file, server = _file(call), open_existing_server(call)
    write_backup(server, file)
    call.view.text(f"Wrote {file}. It opens only with the server's key, {server.key.id}, which is not in it.")
    return 0


def restore(call: StackCall) -> int:
    file, settings = _file(call), settings_of(call)
    if (key := stored_key(settings)) is None:
        detail = f"Copy server.key into {settings.data_dir} first, or give the key in {KEY_VARIABLE}."
        raise failure("The server's key is missing", detail)
    restore_backup(open_database(settings), key, file)
    call.view.text(f"Restored {file}. States are as they were then: plan each workspace that has been applied since.")
    return 0
