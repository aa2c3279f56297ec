"""A command over Terragrunt files being run, and the flags that all such commands share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from madang._base.diagnostics import Diagnostics
from madang._base.records import dataclass
from madang._cli.long_flags import LongFlag, LongOptions
from madang._cli.terminal.view import View
from madang._flags.parsing import usage_error
from madang._operations.cancellation import Cancellation
from madang._stacks.terragrunt.context import CONFIG_NAME, StackContext

NO_EFFECT = "Accepted, and has no effect."
GLOBAL = (
    LongFlag("working-dir", "Work in this folder.", "DIR"),
    LongFlag("non-interactive", "Take yes for the answer to questions about the tree."),
    LongFlag("no-color", "Write no colour codes."),
    LongFlag("log-level", "error leaves out the notes on what each unit is doing.", "LEVEL"),
    LongFlag("log-format", "bare leaves the unit's name off its lines, and json makes a document of each.", "FORMAT"),
    LongFlag("log-disable", "Show only what the commands themselves print."),
    LongFlag("log-show-abs-paths", "Name units by their whole paths."),
    LongFlag("log-custom-format", NO_EFFECT, "FORMAT"),
    LongFlag("experiment", "Switch on hook-context-env. Other names have no effect.", "NAME", repeatable=True),
    LongFlag("experiment-mode", "The same as --experiment=hook-context-env."),
    LongFlag("strict-control", NO_EFFECT, "NAME", repeatable=True),
    LongFlag("strict-mode", NO_EFFECT),
    LongFlag("no-tip", NO_EFFECT, "NAME", repeatable=True),
    LongFlag("no-tips", NO_EFFECT),
)
READING = (
    LongFlag("config", f"The name of a unit's file. The default is {CONFIG_NAME}.", "PATH"),
    LongFlag("feature", "Set a feature flag. Repeatable.", "NAME=VALUE", repeatable=True),
    LongFlag("source", "Take the module from here instead.", "SOURCE"),
    LongFlag("source-map", "Take one source from another place. Repeatable.", "SOURCE=OTHER", repeatable=True),
    LongFlag("download-dir", "Keep the working copies here, not in .terragrunt-cache.", "DIR"),
)


def idle(switches: str, settings: str = "") -> tuple[LongFlag, ...]:
    """Flags that Terragrunt's command takes, and scripts therefore pass."""
    return (
        *(LongFlag(name, NO_EFFECT) for name in switches.split()),
        *(LongFlag(name, NO_EFFECT, "VALUE") for name in settings.split()),
    )


@dataclass(frozen=True, slots=True)
class StackCall:
    options: LongOptions
    view: View
    folder: Path  # absolute
    environment: Mapping[str, str]
    diagnostics: Diagnostics  # shown when the command ends; an error makes its status 1
    cancellation: Cancellation

    def context(self, arguments: Sequence[str] = ()) -> StackContext:
        download_dir = self.options.text("download-dir")
        return StackContext(
            folder=self.folder,
            started_in=Path.cwd(),
            environment=self.environment,
            say=lambda _, line: self.view.console.err(line),
            diagnostics=self.diagnostics,
            redactor=self.view.redactor,
            arguments=tuple(arguments),
            config_name=self.options.text("config") or CONFIG_NAME,
            features=self._pairs("feature"),
            source=self.options.text("source"),
            with_roots=self.options.switch("roots"),
            source_map=self._pairs("source-map"),
            download_dir=Path(os.path.normpath(self.folder / download_dir)) if download_dir else None,
        )

    def _pairs(self, flag: str) -> dict[str, str]:
        pairs = [text.partition("=") for text in self.options.all(flag)]
        if not all(equals for _, equals, _ in pairs):
            raise usage_error(f"--{flag} takes two things with an equals sign between them.")
        return {name: value for name, _, value in pairs}


@dataclass(frozen=True, slots=True)
class StackCommand:
    run: Callable[[StackCall], int]  # returns the exit status, or raises DiagnosticError for 1
    description: str
    flags: Sequence[LongFlag] = ()
    arguments: str = ""  # as in the usage line
    forwarding: bool = False  # whether flags after the first argument may be the engine's


def imported_to_run(module: str, name: str) -> Callable[[StackCall], int]:
    """A command's function in a module that needs an extra."""
    return lambda call: int(getattr(import_module(f"madang._cli.{module}"), name)(call))
