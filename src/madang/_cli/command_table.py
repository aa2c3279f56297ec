"""Every command by name. A command's module is imported only when it is run."""

from __future__ import annotations

from collections.abc import Container, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from madang._cli.command import Command
    from madang._cli.stack_call import StackCommand

# Name: where it is under `commands`, and its line in the overview.
COMMANDS = {
    "init": ("init.INIT", "Prepare a folder: set up its backend, and install modules and providers"),
    "validate": ("validate.VALIDATE", "Check the configuration"),
    "plan": ("plan_apply.PLAN", "Show the changes that the configuration calls for"),
    "apply": ("plan_apply.APPLY", "Make those changes"),
    "destroy": ("plan_apply.DESTROY", "Destroy everything in the state"),
    "refresh": ("plan_apply.REFRESH", "Update the state to match what exists"),
    "watch": ("watch.WATCH", "Apply whenever Consul services change, or check for drift at intervals"),
    "output": ("output.OUTPUT", "Show the root module's outputs"),
    "show": ("show.SHOW", "Show the state, a saved plan or the configuration"),
    "get": ("init.GET", "Install modules"),
    "test": ("test.TEST", "Run the module's tests"),
    "fmt": ("fmt.FMT", "Rewrite files in the standard style"),
    "console": ("console.CONSOLE", "Try out expressions"),
    "graph": ("graph.GRAPH", "Draw the dependencies, for Graphviz"),
    "import": ("import_object.IMPORT", "Record an existing object in the state"),
    "query": ("query.QUERY", "Find existing objects, and write the blocks that adopt them"),
    "taint": ("state_edits.TAINT", "Mark an instance for replacement"),
    "untaint": ("state_edits.UNTAINT", "Take that mark off"),
    "state list": ("state.LIST", "List the resources in the state"),
    "state show": ("state.SHOW", "Show one instance in the state"),
    "state mv": ("state_edits.MOVE", "Change an address in the state, or move objects to another root"),
    "state finish-mv": ("state_edits.FINISH_MOVE", "Finish a move to another root that was cut short"),
    "state rm": ("state_edits.REMOVE", "Forget objects without destroying them"),
    "state pull": ("state.PULL", "Write the state to standard output"),
    "state push": ("state_edits.PUSH", "Store a file as the state"),
    "state replace-provider": ("state_edits.REPLACE_PROVIDER", "Hand resources in the state to another provider"),
    "state history": ("state_history.HISTORY", "List the state's versions, and who wrote each"),
    "state diff": ("state_history.DIFF", "Compare two versions of the state"),
    "state restore": ("state_history.RESTORE", "Bring back an earlier version of the state"),
    "force-unlock": ("state_edits.FORCE_UNLOCK", "Remove a lock that was left on the state"),
    "workspace list": ("workspace.LIST", "List the workspaces"),
    "workspace show": ("workspace.SHOW", "Name the selected workspace"),
    "workspace new": ("workspace.NEW", "Make a workspace"),
    "workspace select": ("workspace.SELECT", "Select a workspace"),
    "workspace delete": ("workspace.DELETE", "Delete a workspace"),
    "modules": ("providers.MODULES", "Show the modules that are called"),
    "providers": ("providers.TREE", "Show the providers that are needed"),
    "providers schema": ("providers.SCHEMA", "Write the providers' schemas"),
    "providers lock": ("providers.LOCK", "Record the providers' checksums for other platforms"),
    "providers mirror": ("providers.MIRROR", "Download the providers into a mirror"),
    "providers export": ("providers.EXPORT", "Lay out the Python providers as plugins for OpenTofu and Terraform"),
    "login": ("login.LOGIN", "Store a token for a registry"),
    "logout": ("login.LOGOUT", "Remove a stored token"),
    "metadata functions": ("metadata.FUNCTIONS", "Write the signatures of the built-in functions"),
    "version": ("version.VERSION", "Show the versions of madang and the providers"),
}
# The same under `stack_commands`, for Terragrunt's files.
STACK_COMMANDS = {
    "run": ("run.RUN", "Run a command in a Terragrunt unit, or with --all in a tree of them"),
    "run-all": ("run.RUN_ALL", "The same as run --all"),
    "exec": ("unit.EXEC", "Run a program with a unit's inputs"),
    "find": ("find.FIND", "Name the units, for programs"),
    "list": ("find.LIST", "Name the units, for people"),
    "dag graph": ("find.DAG_GRAPH", "Draw the units' dependencies, for Graphviz"),
    "render": ("render.RENDER", "Show a unit's configuration with everything resolved"),
    "hcl fmt": ("hcl.FORMAT", "Rewrite Terragrunt's files in the standard style"),
    "hcl validate": ("hcl.VALIDATE", "Check Terragrunt's files"),
    "stack generate": ("stacks.GENERATE", "Make the units of terragrunt.stack.hcl"),
    "stack run": ("run.RUN_ALL", "Make them, and run a command in each"),
    "stack output": ("stacks.OUTPUT", "Show their outputs"),
    "stack clean": ("stacks.CLEAN", "Remove them again"),
    "backend bootstrap": ("unit.BOOTSTRAP", "Create the S3 bucket that a unit keeps its state in"),
    "info print": ("unit.INFO", "Show where a unit's working copy is"),
    "worker": ("workers.WORKER", "Run the units that other machines send, through Temporal"),
    "runs list": ("workers.LIST", "List the runs on workers"),
    "runs show": ("workers.SHOW", "Show how far a run is, and what it waits for"),
    "runs attach": ("workers.ATTACH", "Follow a run's output"),
    "runs approve": ("workers.APPROVE", "Let a run apply its plans"),
    "runs cancel": ("workers.CANCEL", "Stop a run"),
    "runs resume": ("workers.RESUME", "Let an interrupted run go on"),
    "serve": ("server.SERVE", "Serve states, runs, approvals and a catalogue to a team"),
    "server invite": ("server.INVITE", "Let a user of the server choose a new password"),
    "server backup": ("server.BACKUP", "Write the server's database to a file"),
    "server restore": ("server.RESTORE", "Fill a new database from that file"),
}
# The other engines' commands that madang does not have, with what they are for.
UNSUPPORTED = {
    "stacks": "HCP Terraform Stacks",
    "catalog": "a catalog of modules",
    "browse": "Terragrunt's experiment browse-tui",
    "scaffold": "templates for new units",
    "backend delete": "a way to delete a state",
    "backend migrate": 'this command. Use "state pull" in one unit and "state push" in the other',
    "info strict": "Terragrunt's strict controls",
}
GLOBAL_FLAGS = {
    "-chdir": "As -chdir=DIR, run the command in that folder",
    "-help": "Show this list or, with a command, its flags",
    "-version": "The same as the version command",
    "-install-autocomplete": "Add completion to the start-up files of bash, zsh and fish",
    "-uninstall-autocomplete": "Take it out again",
}


def find_command(words: Sequence[str], among: Container[str] = COMMANDS) -> str | None:
    return next((name for name in (" ".join(words[:2]), " ".join(words[:1])) if name in among), None)


def load_command(name: str) -> Command:
    module, _, attribute = COMMANDS[name][0].partition(".")
    command: Command = getattr(import_module(f"madang._cli.commands.{module}"), attribute)
    return command


def load_stack_command(name: str) -> StackCommand:
    module, _, attribute = STACK_COMMANDS[name][0].partition(".")
    command: StackCommand = getattr(import_module(f"madang._cli.stack_commands.{module}"), attribute)
    return command


def overview(group: str = "") -> str:
    listed = {name: entry[1] for name, entry in (COMMANDS | STACK_COMMANDS).items() if name.startswith(group)}
    width = max(map(len, [*listed, *GLOBAL_FLAGS])) + 2
    return "\n".join(
        [
            "Usage: madang [-chdir=DIR] COMMAND [FLAGS] [ARGUMENTS]",
            "",
            *(f"  {name.ljust(width)}{summary}" for name, summary in listed.items()),
            "",
            *(f"  {flag.ljust(width)}{summary}" for flag, summary in GLOBAL_FLAGS.items()),
        ]
    )
