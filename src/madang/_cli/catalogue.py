"""Every command by name. A command's module is imported only when it is run."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from madang._cli.command import Command

# Name: where it is under `commands`, and its line in the overview.
COMMANDS = {
    "init": ("init.INIT", "Prepare a folder: set up its backend, and install modules and providers"),
    "validate": ("validate.VALIDATE", "Check the configuration"),
    "plan": ("changes.PLAN", "Show the changes that the configuration calls for"),
    "apply": ("changes.APPLY", "Make those changes"),
    "destroy": ("changes.DESTROY", "Destroy everything in the state"),
    "refresh": ("changes.REFRESH", "Update the state to match what exists"),
    "output": ("output.OUTPUT", "Show the root module's outputs"),
    "show": ("show.SHOW", "Show the state, a saved plan or the configuration"),
    "get": ("init.GET", "Install modules"),
    "state list": ("state.LIST", "List the resources in the state"),
    "version": ("version.VERSION", "Show the versions of madang and the providers"),
}


def load_command(name: str) -> Command:
    module, _, attribute = COMMANDS[name][0].partition(".")
    command: Command = getattr(import_module(f"madang._cli.commands.{module}"), attribute)
    return command


def overview(group: str = "") -> str:
    listed = {name: entry[1] for name, entry in COMMANDS.items() if name.startswith(group)}
    width = max(map(len, listed)) + 2
    return "\n".join(
        [
            "Usage: madang [-chdir=DIR] COMMAND [FLAGS] [ARGUMENTS]",
            "",
            *(f"  {name.ljust(width)}{summary}" for name, summary in listed.items()),
            "",
            '"madang COMMAND -help" describes one. -chdir runs it in another folder.',
        ]
    )
