"""The flags that send a run to workers."""

from functools import partial

from madang._cli.long_flags import LongFlag

# A variable such as TG_ENV is more likely to be the user's own.
_typed = partial(LongFlag, variable="")

CLUSTER = (
    _typed("temporal", "The Temporal server through which the workers are reached.", "HOST:PORT"),
    LongFlag(
        "artifacts",
        "The folder or s3:// URL that clients and workers share. The default serves one machine.",
        "STORE",
        variable="MADANG_ARTIFACTS",
    ),
    LongFlag("key-file", "The key that clients and workers share.", "PATH", variable="MADANG_KEY_FILE"),
)
DETACH = _typed("detach", "Do not follow the run.")
ON_WORKERS = (
    _typed(
        "pool",
        "Send the units that fit the pattern, or all others, to this pool. Repeatable.",
        "[PATTERN=]POOL",
        repeatable=True,
    ),
    _typed("wait-for-approval", 'Stop once the units are planned, until "runs approve".'),
    DETACH,
    _typed("env", "Give the workers this variable. Repeatable.", "NAME[=VALUE]", repeatable=True),
    _typed("send", "Send these files although git ignores them. Repeatable.", "PATTERN", repeatable=True),
    _typed("omit", "Do not send these files. Repeatable.", "PATTERN", repeatable=True),
    _typed("worker-timeout", "Give up a worker that is silent for so long. The default is 30.", "SECONDS"),
    _typed("keep-days", "Keep the run's artifacts, and let it wait, for so long. The default is 14.", "N"),
)
