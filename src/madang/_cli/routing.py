"""Whether a command line is meant for Terragrunt's files. It imports little, since every command passes here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from madang._base.booleans import parse_bool
from madang._cli.command_table import COMMANDS, STACK_COMMANDS, find_command
from madang._flags import HELP_FLAGS

_ALIASES = {"fd": "find", "ls": "list", "hcl format": "hcl fmt"}
_GLOBAL_WITH_VALUE = {
    "working-dir",
    "log-level",
    "log-format",
    "log-custom-format",
    "experiment",
    "strict-control",
    "no-tip",
}
_ASK_FOR_UNITS = {
    "--all",
    "-a",
    "--working-dir",
    "--graph",
    "--filter",
    "--filter-affected",
    "--config",
    "--roots",
    "--temporal",
}
_ASKING_VARIABLES = ("TG_WORKING_DIR", "TG_CONFIG", "TERRAGRUNT_WORKING_DIR", "TERRAGRUNT_CONFIG")
_NEVER_FOR_UNITS = ("version", "fmt", "login", "logout", "metadata")


def stack_command(
    words: Sequence[str], folder: str, environment: Mapping[str, str], *, is_link: bool = False
) -> tuple[str, list[str]] | None:
    """The Terragrunt command that a command line means, with its words. None if it is the engine's own.

    Through a link named after an engine, its commands never read Terragrunt's files: Terragrunt may be calling.
    """
    size = 0
    while size < len(words) and _is_global_flag(words[size]):
        size += 2 if words[size].lstrip("-") in _GLOBAL_WITH_VALUE else 1
    leading, rest = words[:size], words[size:]
    if typed := find_command(rest, STACK_COMMANDS.keys() | _ALIASES):
        return _ALIASES.get(typed, typed), [*leading, *rest[len(typed.split()) :]]
    if is_link or not rest or rest[0] in _NEVER_FOR_UNITS or not any(name.split()[0] == rest[0] for name in COMMANDS):
        return None
    is_report = rest[0] == "show" and {"html", "markdown"}.intersection(word.lstrip("-") for word in rest)
    if is_report and os.path.isdir(os.path.join(folder, rest[-1])) and not rest[-2].startswith(("--out", "--work")):
        return "run-all", [*leading, f"--out-dir={rest[-1]}", *rest[:-1]]
    if (
        rest[0] == "watch"
        and _is_only_a_tree(folder)
        and not any(word.startswith(("-service", "--")) for word in words)
    ):
        leading = [*leading, "--all"]
    is_asked = leading or any(word.partition("=")[0] in _ASK_FOR_UNITS for word in rest)
    is_asked = is_asked or any(map(environment.get, _ASKING_VARIABLES))
    is_asked = is_asked or parse_bool(environment.get("TG_ALL") or "false") is not False
    if environment.get("MADANG_NO_TERRAGRUNT") or _is_working_copy(folder) or not (is_asked or _is_unit(folder)):
        return None
    if HELP_FLAGS.intersection(rest):
        return None
    return "run", [*leading, *rest]


def _is_global_flag(word: str) -> bool:
    if word.startswith("--"):
        return word not in ("--", "--help", "--version")
    return word[:1] == "-" and word[1:].partition("=")[0] in (*_GLOBAL_WITH_VALUE, "no-color", "non-interactive")


def _is_unit(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in ("terragrunt.hcl", "terragrunt.hcl.json"))


def _is_only_a_tree(folder: str) -> bool:
    """Whether the folder has no configuration of its own."""
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    return not _is_unit(folder) and not any(name.endswith((".tf", ".tofu", ".tf.json", ".tofu.json")) for name in names)


def _is_working_copy(folder: str) -> bool:
    """Whether the folder is a unit's working copy.

    It has a copy of the unit's file, and hooks call the engine there.
    """
    return os.path.exists(os.path.join(folder, ".terragrunt-module-manifest"))
