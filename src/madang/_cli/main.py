"""The `madang` program: process-wide set-up, and finding the command to run."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from madang._base.limits import RECURSION_LIMIT
from madang._base.pipes import WaitingInput, write_all
from madang._base.product import Product
from madang._cli.command_table import COMMANDS, STACK_COMMANDS, UNSUPPORTED, find_command, overview
from madang._cli.routing import stack_command
from madang._cli.terminal.console import say
from madang._flags import HELP_FLAGS

if TYPE_CHECKING:
    from madang._cli.terminal.console import Terminal
    from madang._operations.services import InUnit

_VERSION = ("-version", "--version", "-v")
_VERSION_PRESETS = frozenset({"TF_CLI_ARGS", "TF_CLI_ARGS_version"})
_COMPLETION = {"-install-autocomplete": True, "-uninstall-autocomplete": False}
_UNKNOWN_COMMAND = 127


def run() -> None:
    sys.setrecursionlimit(RECURSION_LIMIT)
    # Nearly all that a run allocates lives to its end, so frequent collections find nothing.
    gc.set_threshold(200_000, 20, 100)
    # In this order, a stream that was closed gets its own number back, which a file of ours would otherwise take.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if not os.get_blocking(0):
        sys.stdin = io.TextIOWrapper(io.BufferedReader(WaitingInput()))
    statuses: list[int] = []
    atexit.register(_leave_at_once, statuses)
    try:
        statuses.append(main(sys.argv[1:], dict(os.environ), Product.called_as(sys.argv[0])))
    except KeyboardInterrupt:
        statuses.append(1)
    sys.exit(statuses[0])


def _leave_at_once(statuses: Sequence[int]) -> None:
    """The last of the exit handlers. Taking the interpreter apart after it would only cost time."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            break  # the reader has gone
    if statuses:
        os._exit(statuses[0])


def main(words: Sequence[str], environment: Mapping[str, str], product: Product = Product.MADANG) -> int:
    if environment.get("COMP_LINE"):
        from madang._cli.completion import completions

        with suppress(BrokenPipeError):
            write_all(sys.stdout.fileno(), os.fsencode("".join(f"{word}\n" for word in completions(environment))))
        return 0
    folder = "."
    while words and words[0].lstrip("-").partition("=")[0] == "chdir":
        folder, words = words[0].partition("=")[2], words[1:]
        if not os.path.isdir(folder):
            return say(f'-chdir=DIR needs an existing folder, and "{folder}" is none.', 1)
    if words and words[0] in _VERSION:
        words = ["version", *words[1:]]
    if words and words[0] in HELP_FLAGS and len(words) > 1:
        words = [*words[1:], words[0]]
    if words and words[0] == "env":  # the old name
        words = ["workspace", *words[1:]]
    if words[1:] and words[0] == "state":
        words = ["state", {"ls": "list", "move": "mv", "remove": "rm"}.get(words[1], words[1]), *words[2:]]
    if len(words) == 1 and (flag := "-" + words[0].removeprefix("--").removeprefix("-")) in _COMPLETION:
        return _set_up_completion(environment, install=_COMPLETION[flag])
    if routed := stack_command(words, folder, environment, is_link=product.is_link):
        from madang._cli.stack_dispatch import dispatch_stack

        return dispatch_stack(*routed, folder, environment)
    name = find_command(words)
    if name is None:
        return _no_command(words)
    rest = words[len(name.split()) :]
    if name == "version" and set(rest) <= {"-json"} and _VERSION_PRESETS.isdisjoint(environment):
        from madang._cli.about import version_text

        with suppress(Exception):  # the whole command reports it
            return say(version_text(folder, product, as_json=bool(rest)))

    from madang._cli.dispatch import dispatch

    return dispatch(
        name, rest, folder, environment, product, wants_help=not HELP_FLAGS.isdisjoint(rest), in_unit=_in_unit
    )


def _in_unit(terminal: Terminal) -> InUnit:
    from madang._cli.unit_runner import unit_opener

    return unit_opener(terminal)


def _set_up_completion(environment: Mapping[str, str], *, install: bool) -> int:
    import shutil

    from madang._base.diagnostics import DiagnosticError
    from madang._cli.shell_setup import set_up_completion

    program = os.path.abspath(shutil.which(sys.argv[0]) or shutil.which("madang") or sys.argv[0])
    try:
        changed = set_up_completion(program, environment, install=install)
    except (DiagnosticError, OSError) as problem:
        return say(str(problem), 1)
    return say(f"Changed {', '.join(map(str, changed))}. It takes effect in a new shell.")


def _no_command(words: Sequence[str]) -> int:
    if name := find_command(words, UNSUPPORTED):
        return say(f'"{name}" is not supported: madang does not have {UNSUPPORTED[name]}.', 1)
    group = f"{words[0]} " if words and words[0] not in HELP_FLAGS else ""
    if any(name.startswith(group) for name in COMMANDS | STACK_COMMANDS):
        wants_help = not HELP_FLAGS.isdisjoint(words)
        return say(overview(group), 0 if wants_help else 1 if group else _UNKNOWN_COMMAND)
    from madang._base.diagnostics import suggestion

    hint = suggestion(words[0], {name.split()[0] for name in COMMANDS | STACK_COMMANDS})
    return say(f'madang has no command "{words[0]}".{hint} "madang -help" lists them.', 1)
