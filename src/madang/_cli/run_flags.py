"""The flags that say how units are run."""

from __future__ import annotations

import os
from pathlib import Path

from madang._base.records import replace
from madang._cli.long_flags import LongFlag
from madang._cli.stack_call import NO_EFFECT, idle
from madang._flags.parsing import Options, usage_error
from madang._stacks.run.settings import DEFAULT_PARALLELISM, DEFAULT_PROVIDER_LIMIT, RunSettings
from madang._stacks.terragrunt.model import AssumedRole

# They tune how Terragrunt starts an engine and shares its providers.
_IDLE_SWITCHES = (
    "dependency-fetch-output-from-state no-auto-provider-cache-dir no-cas no-discovery-auth-provider-cmd "
    "provider-cache summary-per-unit use-partial-parse-config-cache disable-command-validation"
)
_IDLE_SETTINGS = (
    "tf-path cas-clone-depth provider-cache-dir provider-cache-hostname provider-cache-port "
    "provider-cache-registry-names provider-cache-token version-manager-file-name"
)
ALL = LongFlag("all", "Every unit below the working folder.", aliases=("a",))
INPUTS_DEBUG = LongFlag("inputs-debug", "Write the inputs to terragrunt-debug.tfvars.json beside each unit's file.")
RUNNING = (
    LongFlag("planned-outputs", "Give each unit the outputs of its dependencies' plans, not of their states."),
    LongFlag("parallelism", f"Run at most N units at once. The default is {DEFAULT_PARALLELISM}.", "N"),
    LongFlag(
        "max-providers", f"Keep at most N provider processes alive. The default is {DEFAULT_PROVIDER_LIMIT}.", "N"
    ),
    LongFlag("out-dir", "Save each unit's plan under this folder, or apply the plans that are there.", "DIR"),
    LongFlag("json-out-dir", "Write each unit's plan as JSON under this folder.", "DIR"),
    LongFlag("fail-fast", "Start no further unit once one has failed."),
    LongFlag("queue-ignore-errors", "Run a unit even if one that it needs has failed."),
    LongFlag("queue-ignore-dag-order", "Run the units in any order."),
    LongFlag("no-auto-init", "Never run init unasked."),
    LongFlag("no-auto-approve", "Ask before each unit's changes."),
    LongFlag("no-auto-retry", "Ignore the retry blocks."),
    LongFlag("no-stack-generate", "Do not generate the units of stack files first."),
    LongFlag("no-stack-validate", "Only warn if a source has no unit's or stack's file."),
    LongFlag("source-update", "Download the sources again. State in the cache is kept."),
    LongFlag("destroy-dependencies-check", "Before destroying one unit, ask if others depend on it."),
    INPUTS_DEBUG,
    LongFlag("tf-forward-stdout", "Leave the unit's name off standard output."),
    LongFlag("backend-bootstrap", 'Do what "backend bootstrap" does first.'),
    *idle(_IDLE_SWITCHES, _IDLE_SETTINGS),
)
BUCKETS = (
    LongFlag("backend-require-bootstrap", "Fail if the state bucket would have to be created."),
    LongFlag("disable-bucket-update", "Never change a state bucket that exists."),
)
AUTHENTICATING = (
    LongFlag("auth-provider-cmd", "Take credentials from the JSON that this command prints.", "COMMAND"),
    LongFlag("iam-assume-role", "Assume this AWS role first.", "ARN"),
    LongFlag("iam-assume-role-duration", "For so many seconds.", "N"),
    LongFlag("iam-assume-role-session-name", "Under this session name.", "NAME"),
    LongFlag("iam-assume-role-web-identity-token", "With this token, or the token in this file.", "TOKEN"),
)
REPORTING = (
    LongFlag("summary-disable", "Leave out the table of results."),
    LongFlag(
        "drift-report", "After a plan of a tree, write what has changed, and where, to this file as JSON.", "PATH"
    ),
    LongFlag("report-file", "Write the results to this file.", "PATH"),
    LongFlag("report-format", "As csv or json. The default goes by the file's name.", "FORMAT"),
    LongFlag("report-schema-file", "Write the JSON schema of that report to this file.", "PATH"),
)


def with_those_of_run(*own: LongFlag) -> tuple[LongFlag, ...]:
    """A command's own flags, and those of `run` with no effect.

    Terragrunt gives several other commands all of run's flags, so scripts pass one set to each.
    """
    taken = {"planned-outputs", "max-providers", *(flag.name for flag in own)}
    others = (flag for flag in (*RUNNING, *BUCKETS, *AUTHENTICATING, *REPORTING) if flag.name not in taken)
    return (*own, *(replace(flag, help=NO_EFFECT) for flag in others))


def folder_of(options: Options, flag: str, base: Path) -> Path | None:
    name = options.text(flag)
    return Path(os.path.normpath(base / name)) if name else None


def settings_of(options: Options, folder: Path, *, in_tree: bool) -> RunSettings:
    if options.text("report-format") not in (None, "csv", "json"):
        raise usage_error("--report-format is csv or json.")
    return RunSettings(
        in_tree=in_tree,
        parallelism=options.count("parallelism", DEFAULT_PARALLELISM),
        provider_limit=options.count("max-providers", DEFAULT_PROVIDER_LIMIT),
        planned_outputs=options.switch("planned-outputs"),
        auto_init=not options.switch("no-auto-init"),
        auto_approve=not options.switch("no-auto-approve"),
        auto_retry=not options.switch("no-auto-retry"),
        source_update=options.switch("source-update"),
        bootstrap=options.switch("backend-bootstrap"),
        may_create_bucket=not options.switch("backend-require-bootstrap"),
        may_update_bucket=not options.switch("disable-bucket-update"),
        fail_fast=options.switch("fail-fast"),
        ignore_errors=options.switch("queue-ignore-errors"),
        ignore_order=options.switch("queue-ignore-dag-order"),
        inputs_debug=options.switch("inputs-debug"),
        hook_context=options.switch("experiment-mode") or "hook-context-env" in options.all("experiment"),
        out_dir=folder_of(options, "out-dir", folder),
        json_out_dir=folder_of(options, "json-out-dir", folder),
        role=_role(options),
        auth_command=options.text("auth-provider-cmd"),
    )


def _role(options: Options) -> AssumedRole | None:
    arn = options.text("iam-assume-role")
    if not arn:
        return None
    return AssumedRole(
        arn=arn,
        seconds=options.count("iam-assume-role-duration", 0) or None,
        session_name=options.text("iam-assume-role-session-name"),
        web_identity_token=options.text("iam-assume-role-web-identity-token"),
    )
