"""serve and server. Their help needs no extra, so the server is imported only to run them."""

from __future__ import annotations

from madang._cli.long_flags import LongFlag
from madang._cli.stack_call import StackCommand, imported_to_run
from madang._cli.worker_flags import CLUSTER, ON_WORKERS

_STORAGE = (
    LongFlag("data-dir", "Keep the key, the caches and the SQLite database here.", "DIR", variable="MADANG_DATA_DIR"),
    LongFlag("database", "Use this PostgreSQL database.", "URL", variable="MADANG_DATABASE"),
)
_URL = LongFlag("url", "The address by which users and runs reach the server.", "URL", variable="MADANG_URL")
SERVE = StackCommand(
    imported_to_run("server_commands.serve", "serve"),
    "Serve states, runs, approvals and a catalogue to a team.",
    (
        LongFlag("listen", "Listen here. The default is 127.0.0.1:8420.", "HOST:PORT", variable="MADANG_LISTEN"),
        _URL,
        LongFlag("tls-cert", "Serve HTTPS with this certificate.", "PATH", variable="MADANG_TLS_CERT"),
        LongFlag("tls-key", "Its private key, if that is in another file.", "PATH", variable="MADANG_TLS_KEY"),
        *_STORAGE,
        LongFlag("slots", "Work on at most N runs at once. The default is 4.", "N", variable="MADANG_SLOTS"),
        LongFlag(
            "rate-limit", "Requests a second for each caller. The default is 100.", "N", variable="MADANG_RATE_LIMIT"
        ),
        *CLUSTER,
        *(flag for flag in ON_WORKERS if flag.name == "worker-timeout"),
    ),
)
INVITE = StackCommand(
    imported_to_run("server_commands.serve", "invite"),
    "Print a link with which a user of the server chooses a new password.",
    (*_STORAGE, _URL),
    "USER",
)
BACKUP = StackCommand(
    imported_to_run("server_commands.backup", "backup"),
    "Write all of the server's database to one encrypted file. The server may be running.",
    _STORAGE,
    "FILE",
)
RESTORE = StackCommand(
    imported_to_run("server_commands.backup", "restore"),
    "Fill a new database from a backup. It needs the key of the server that made the backup.",
    _STORAGE,
    "FILE",
)
