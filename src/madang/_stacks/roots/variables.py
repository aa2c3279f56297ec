"""The values that a unit's variables would have in a run, as far as that can be told beforehand."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, Diagnostics
from madang._flags.parsing import flag_values, preset_words
from madang._language.config.inputs import Assignment, Input, InputSource, VariableFile, automatic_files, gather_inputs
from madang._language.config.model import Variable
from madang._language.values.model import UNKNOWN, Value
from madang._stacks.roots.module_folders import ModuleFolder
from madang._stacks.terragrunt.context import StackContext


def typed_flags(context: StackContext, command: str, *names: str) -> list[tuple[str, str]]:
    """These flags of a command, from TF_CLI_ARGS and, if it is the run's own command, from the command line."""
    words = context.arguments if context.arguments[:1] == (command,) else ()
    with suppress(DiagnosticError):  # The command itself reports text that cannot be split.
        words = (*preset_words(command, context.environment), *words)
    return list(flag_values(words, *names))


def typed_sources(context: StackContext) -> list[InputSource]:
    return list(as_sources(typed_flags(context, next(iter(context.arguments), "plan"), "var", "var-file")))


def as_sources(flags: Sequence[tuple[str, str]]) -> Iterator[InputSource]:
    for flag, text in flags:
        yield VariableFile(text) if flag == "var-file" else Assignment(*text.partition("=")[::2])


def given_values(
    module: ModuleFolder,
    sources: Sequence[InputSource],
    environment: Mapping[str, str],
    inputs: Callable[[], Mapping[str, Value] | None] = dict,
) -> Callable[[Variable], Value | None]:
    """What each root variable is given. `inputs` has a Terragrunt unit's, or None if they cannot be told."""

    @cache
    def gathered() -> Mapping[str, Input] | None:
        usable = [item for item in sources if isinstance(item, VariableFile) or item.name in module.variables]
        with suppress(DiagnosticError):  # which the unit's own run reports
            return gather_inputs(
                module.variables, usable, module.path, environment, Diagnostics(), keep_parse_errors=True
            )
        return None

    def given(variable: Variable) -> Value | None:
        if (found := gathered()) and variable.name in found:
            return found[variable.name].value
        values = None if found is None else inputs()
        return UNKNOWN if values is None else values.get(variable.name)

    return given


def variables_files(folder: Path, sources: Sequence[InputSource]) -> set[Path]:
    names = [*automatic_files(folder), *(item.path for item in sources if isinstance(item, VariableFile))]
    return both_spellings(folder, names)


def both_spellings(folder: Path, names: Sequence[str]) -> set[Path]:
    """Each file as it is named, and with its links followed: either may be what changes."""
    return {Path(spell(folder / name)) for name in names for spell in (os.path.normpath, os.path.realpath)}
