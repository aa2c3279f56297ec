"""The words and the environment of an engine's command, once extra_arguments have had their say."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from madang._base.booleans import parse_bool
from madang._base.diagnostics import DiagnosticError
from madang._flags.parsing import flag_values, preset_words
from madang._stacks.terragrunt.context import command_of
from madang._stacks.terragrunt.model import ExtraArguments, Unit
from madang._stacks.workdir.backend_settings import init_settings

WITHOUT_INIT = ("init", "version", "fmt", "login", "logout", "metadata")
_GROUPS = ("state", "workspace", "providers", "metadata")


def with_flags(words: Sequence[str], flags: Sequence[str]) -> list[str]:
    """The command with more flags. They go first, so that a flag that the user typed wins."""
    size = 2 if words[0] in _GROUPS and words[1:] and not words[1].startswith("-") else 1
    return [*words[:size], *flags, *words[size:]]


def has_flag(words: Sequence[str], name: str) -> bool:
    return any(word.startswith("-") and word.lstrip("-").partition("=")[0] == name for word in words)


def flags_of_tree(words: Sequence[str], auto_approve: bool) -> tuple[str, ...]:
    """The flags that Terragrunt adds to a command over a tree, as get_terraform_cli_args() shows them."""
    command = command_of(words)
    flags = ["-auto-approve"] * (auto_approve and command in ("apply", "destroy"))
    flags += ["-input=false"] * (command in ("apply", "import", "init", "plan", "refresh"))
    return tuple(flag for flag in flags if flag not in words)


def is_auto_approved(words: Sequence[str], environment: Mapping[str, str]) -> bool:
    given = (word.lstrip("-").partition("=") for word in [*_preset(words[0], environment), *words] if word[:1] == "-")
    values = [value for name, _, value in given if name == "auto-approve"]
    return bool(values) and parse_bool(values[-1] or "true") is True


def extra_flags(unit: Unit, words: Sequence[str], folder: Path) -> list[str]:
    """The flags that the unit's extra_arguments add to a command."""
    # A saved plan has its variables already. Terragrunt looks for it in the folder that the run is in.
    last = [word for word in words[1:] if not word.startswith("-")][-1:]
    has_plan = words[0] in ("apply", "destroy") and any(os.path.isfile(folder / word) for word in last)
    flags: list[str] = []
    for extra in _for_command(unit, command_of(words)):
        present = [name for name in extra.optional_var_files if os.path.exists(unit.folder / name)]
        files = [*_last_of_each(extra.required_var_files), *_last_of_each(present)]
        flags += (
            _without_variables(extra.arguments)
            if has_plan
            else [*extra.arguments, *(f"-var-file={name}" for name in files)]
        )
    return flags


def extra_environment(unit: Unit, command: str) -> dict[str, str]:
    return {name: value for extra in _for_command(unit, command) for name, value in extra.environment.items()}


def backend_flags(unit: Unit, environment: Mapping[str, str]) -> list[str]:
    """Each value of -backend-config that an init of the unit gets. The last one wins."""
    preset = _preset("init", {**environment, **extra_environment(unit, "init")})
    extra = extra_flags(unit, ["init"], unit.folder)
    return [*_values(preset, "backend-config"), *init_settings(unit.remote_state), *_values(extra, "backend-config")]


def state_flag(unit: Unit, environment: Mapping[str, str]) -> str | None:
    """The file that the unit's output command is told to read."""
    words = [*_preset("output", environment), *extra_flags(unit, ["output"], unit.folder)]
    return next(reversed(list(_values(words, "state"))), None)


def _preset(command: str, environment: Mapping[str, str]) -> list[str]:
    # The command itself reports text that cannot be split.
    with suppress(DiagnosticError):
        return preset_words(command, environment)
    return []


def _values(words: Sequence[str], flag: str) -> Iterator[str]:
    return (value for _, value in flag_values(words, flag))


def _for_command(unit: Unit, command: str) -> list[ExtraArguments]:
    return [extra for extra in unit.terraform.extra_arguments if command in extra.commands]


def _last_of_each(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(reversed(names)))[::-1]


def _without_variables(words: Sequence[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if word in ("-var", "-var-file"):
            next(rest, None)
        elif not word.startswith("-var"):
            yield word
