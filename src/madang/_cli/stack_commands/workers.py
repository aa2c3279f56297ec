"""worker and runs. Their help needs no extra, so their code is imported only to run them."""

from __future__ import annotations

from madang._cli.long_flags import LongFlag
from madang._cli.run_flags import REPORTING
from madang._cli.stack_call import StackCommand, imported_to_run
from madang._cli.worker_flags import CLUSTER, DETACH

WORKER = StackCommand(
    imported_to_run("worker_commands.worker", "serve"),
    "Run the units of a pool. SIGTERM or Ctrl-C lets those that are running finish, and a second one interrupts them.",
    (
        *CLUSTER,
        LongFlag("pool", 'The pool to serve. The default is "default".', "POOL", variable="MADANG_POOL"),
        LongFlag("slots", "Run at most N units at once. The default is 4.", "N", variable="MADANG_SLOTS"),
        LongFlag("work-dir", "Keep checkouts and caches here.", "DIR", variable="MADANG_WORK_DIR"),
    ),
)
_JSON = LongFlag("json", "Write JSON.")
LIST = StackCommand(
    imported_to_run("worker_commands.runs", "list_runs"),
    "List the runs that have not ended, and the latest of the others.",
    (*CLUSTER, LongFlag("limit", "List so many of those that have ended. The default is 20.", "N"), _JSON),
)
SHOW = StackCommand(
    imported_to_run("worker_commands.runs", "show"),
    "Show how far each unit of a run is, the plans that wait for approval, and what an interrupted unit has left.",
    (*CLUSTER, _JSON),
    "RUN",
)
ATTACH = StackCommand(
    imported_to_run("worker_commands.runs", "attach"),
    "Show a run's output, follow it to its end, and exit as it does. Ctrl-C leaves the run going.",
    (
        *CLUSTER,
        LongFlag("out-dir", "Save the plans of a run that was started with --out-dir under this folder.", "DIR"),
        LongFlag("json-out-dir", "The same for --json-out-dir.", "DIR"),
        *REPORTING,
    ),
    "RUN",
)
APPROVE = StackCommand(
    imported_to_run("worker_commands.runs", "approve"),
    "Let a run apply the plans with this digest, and follow it. With no digest, show the plans and ask.",
    (*CLUSTER, DETACH, *REPORTING),
    "RUN [DIGEST]",
)
CANCEL = StackCommand(
    imported_to_run("worker_commands.runs", "cancel"),
    "Stop a run as a first Ctrl-C does: calls in flight finish, states are saved, and no further unit starts.",
    (*CLUSTER, DETACH),
    "RUN",
)
RESUME = StackCommand(
    imported_to_run("worker_commands.runs", "resume"),
    "Give up the workers of a run's interrupted units, release their locks, run those units again, and follow the run.",
    (
        *CLUSTER,
        LongFlag(
            "acknowledge",
            'Confirm that an object that "may exist", or "all" that the run names, does not. Repeatable.',
            "[UNIT:]ADDRESS",
            variable="",
        ),
        DETACH,
        *REPORTING,
    ),
    "RUN",
)
