"""The `madang` program: process-wide set-up, and finding the command to run."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Mapping, Sequence

from madang._cli.catalogue import COMMANDS, overview
from madang._limits import RECURSION_LIMIT

_HELP = ("-help", "--help", "-h")
_VERSION = ("-version", "--version", "-v")
_UNKNOWN_COMMAND = 127


def run() -> None:
    sys.setrecursionlimit(RECURSION_LIMIT)
    # Nearly all that a run allocates lives to its end, so frequent collections find nothing.
    gc.set_threshold(200_000, 20, 100)
    try:
        status = main(sys.argv[1:], dict(os.environ))
    except KeyboardInterrupt:
        status = 1
    gc.freeze()
    sys.exit(status)


def main(words: Sequence[str], environment: Mapping[str, str]) -> int:
    folder = "."
    while words and words[0].lstrip("-").partition("=")[0] == "chdir":
        folder, words = words[0].partition("=")[2], words[1:]
        if not os.path.isdir(folder):
            print(f'-chdir=DIR needs an existing folder, and "{folder}" is none.', file=sys.stderr)
            return 1
    if words and words[0] in _VERSION:
        words = ["version", *words[1:]]
    if words and words[0] in _HELP and len(words) > 1:
        words = [*words[1:], words[0]]
    name = next((name for name in (" ".join(words[:2]), " ".join(words[:1])) if name in COMMANDS), None)
    if name is None:
        return _no_command(words)

    from madang._cli.dispatch import dispatch

    rest = words[len(name.split()) :]
    return dispatch(name, rest, folder, environment, wants_help=any(word in _HELP for word in rest))


def _no_command(words: Sequence[str]) -> int:
    group = f"{words[0]} " if words and words[0] not in _HELP else ""
    if any(name.startswith(group) for name in COMMANDS):
        wants_help = any(word in _HELP for word in words)
        print(overview(group), file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 1 if group else _UNKNOWN_COMMAND
    from madang._diagnostics import suggestion

    hint = suggestion(words[0], {name.split()[0] for name in COMMANDS})
    print(f'madang has no command "{words[0]}".{hint} "madang -help" lists them.', file=sys.stderr)
    return 1
