"""exec, backend bootstrap and info print: what needs a unit, but none of the engine's commands."""

from __future__ import annotations

from pathlib import Path

from madang._cli.long_flags import LongFlag
from madang._cli.run_flags import ALL, AUTHENTICATING, BUCKETS, INPUTS_DEBUG, with_those_of_run
from madang._cli.selection_flags import FILTERING, selection_of
from madang._cli.stack_call import READING, StackCall, StackCommand, idle
from madang._cli.unit_runner import open_runner, own_config
from madang._flags.parsing import usage_error
from madang._stacks.discovery.queue import queue_of
from madang._stacks.run.results import exit_status
from madang._stacks.run.runner import StackRunner
from madang._stacks.terragrunt.model import Unit
from madang._stacks.unit_names import is_root
from madang._stacks.workdir.working_copy import locate


def _exec(call: StackCall) -> int:
    if not call.options.arguments:
        raise usage_error('Say which program to run, as in "madang exec -- env".')
    with open_runner(call, ["exec"], in_tree=False) as runner:
        in_copy = call.options.switch("in-download-dir")
        return exit_status([runner.execute(own_config(call), call.options.arguments, in_copy=in_copy)])


def _bootstrap(call: StackCall) -> int:
    in_tree = call.options.switch("all")
    with open_runner(call, ["bootstrap"], in_tree) as runner:
        for config in _terragrunt_units(call, runner, in_tree):
            unit = _with_its_backend(runner, config)
            runner.bootstrapper.bootstrap(unit, runner.outputs.environment_of(unit))
    return 0


def _info(call: StackCall) -> int:
    in_tree = call.options.switch("all") or bool(call.options.all("filter"))
    with open_runner(call, ["info"], in_tree) as runner:
        configs = _terragrunt_units(call, runner, in_tree)
        documents = [_described(runner, config) for config in configs]
    call.view.documents(documents, indent=2)
    return 0


def _terragrunt_units(call: StackCall, runner: StackRunner, in_tree: bool) -> list[Path]:
    configs = queue_of(runner.reader, selection_of(call.options)).needs if in_tree else [own_config(call)]
    return [config for config in configs if not is_root(config)]


def _described(runner: StackRunner, config: Path) -> dict[str, str]:
    unit = _with_its_backend(runner, config)
    copy, role = locate(runner.context, unit, in_tree=runner.settings.in_tree), runner.settings.role or unit.role
    return {
        "config_path": str(config),
        "download_dir": str(copy.cache_dir.parent),
        "iam_role": role.arn if role else "",
        "terraform_binary": "madang",
        "terraform_command": "print",
        "working_dir": str(copy.module_dir),
    }


def _with_its_backend(runner: StackRunner, config: Path) -> Unit:
    """Evaluate a unit far enough to know its backend. Outputs are read only if the place of its state rests on them."""
    return runner.reader.state_outline(config) or runner.reader.unit(config, runner.outputs.source_for(config))


EXEC = StackCommand(
    _exec,
    "Run any program with the unit's inputs and credentials in its environment.",
    (
        LongFlag("in-download-dir", "Run it in the working copy, not beside the unit's file."),
        *AUTHENTICATING,
        *READING,
        *idle("", "tf-path"),
        INPUTS_DEBUG,
    ),
    "-- PROGRAM [ARGUMENTS]",
    forwarding=True,
)
BOOTSTRAP = StackCommand(
    _bootstrap,
    "Create the S3 bucket and the lock table that remote_state names, if they are missing.",
    (ALL, *BUCKETS, *AUTHENTICATING, *FILTERING, *READING, *idle("backend-bootstrap fail-fast")),
)
INFO = StackCommand(
    _info,
    "Show where the unit's file and its working copy are, as JSON.",
    with_those_of_run(ALL, *AUTHENTICATING, *FILTERING, *READING),
)
