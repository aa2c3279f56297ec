"""From the units that a command has chosen to a run that workers can take: its files, its words and its pools."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from madang._base.diagnostics import Diagnostic, failure, warning
from madang._base.version import VERSION
from madang._engine.graph.ordering import reach
from madang._flags.parsing import usage_error
from madang._install.module_sources import split_source
from madang._install.os_errors import os_errors_as
from madang._stacks.discovery.tree import UnitTree, is_stack
from madang._stacks.run import settings as local
from madang._stacks.run.arguments import has_flag, with_flags
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.scheduling import TreeRun
from madang._stacks.terragrunt.layout import origin_of
from madang._stacks.unit_names import is_root, unit_name
from madang._state.history.git import CHECKOUT_VARIABLE, checkout_of
from madang._state.history.recorder import USER_VARIABLE, user_of
from madang._workers import run_state as states
from madang._workers import settings as limits
from madang._workers.artifacts import Artifacts
from madang._workers.bundle import bundle_of
from madang._workers.client.command_words import CommandWords, check_command
from madang._workers.client.local_state import refuse_local_state
from madang._workers.client.sources import Sources, environment_to_send
from madang._workers.run_state import Run, Unit
from madang._workers.settings import WorkersSettings, unit_matcher
from madang._workers.spec import RunSpec, UnitSpec

_DAY: Final = 86400
_CHANGING: Final = ("apply", "destroy", "refresh")
_ROLE: Final = ("arn", "seconds", "session_name", "web_identity_token")
_SETTINGS: Final = (
    *("in_tree", "provider_limit", "planned_outputs", "auto_retry", "bootstrap"),
    *("may_create_bucket", "may_update_bucket", "hook_context", "auth_command"),
)


@dataclass
class Submission:
    """A run that is ready but for its artifacts being stored."""

    run: Run
    spec: RunSpec
    files: list[Any]
    plans: Mapping[int, bytes]  # saved ones, by unit

    def store(self, artifacts: Artifacts) -> None:
        self.spec.sources = artifacts.put(self.files)
        self.run.spec = artifacts.put(asdict(self.spec))
        for at, plan in self.plans.items():
            self.run.units[at].plan = artifacts.put(plan)


def check_run(runner: StackRunner, workers: WorkersSettings) -> None:
    """Refuse what workers cannot do, before any unit is read."""
    context, settings = runner.context, runner.settings
    check_command(context.arguments, context.environment)
    local_only = {
        "--no-auto-approve": not settings.auto_approve and " To approve the plans, use --wait-for-approval.",
        "--no-auto-init": not settings.auto_init and " Each step starts from the files alone.",
        "--download-dir": context.download_dir and " A worker has its own folder.",
        "--inputs-debug": settings.inputs_debug and " A worker keeps no files.",
    }
    for flag, reason in local_only.items():
        if reason:
            raise usage_error(f"{flag} does not go with --temporal.{reason}")
    if workers.needs_approval and (context.arguments[0] not in ("apply", "destroy") or settings.out_dir):
        raise usage_error(
            "--wait-for-approval goes with apply or destroy, and makes its own plans: leave out --out-dir."
        )
    if context.arguments[0] == "destroy" and settings.out_dir:
        raise usage_error('destroy takes no saved plans. To apply those in --out-dir, run "apply -destroy".')


def prepare_run(runner: StackRunner, tree: TreeRun, workers: WorkersSettings) -> Submission:
    context, settings, configs = runner.context, runner.settings, list(tree.needs)
    if len(configs) > limits.MAX_UNITS:
        detail = f"The run has {len(configs)}, and the limit is {limits.MAX_UNITS}. Split it with --filter."
        raise failure("Too many units", detail)
    units = UnitTree(runner.reader, finds_roots=True)
    needs = _all_needs(units, configs)
    refuse_local_state(runner.reader, [config for config in needs if config in tree.needs or _is_read(units, config)])
    sources = Sources(units, needs, workers.send, workers.omit)
    spec = _spec(runner, workers, sources)
    spec.units = [asdict(_unit_spec(runner, config, needs)) for config in configs]
    spec.left_out = [[os.path.relpath(it.config, context.folder), it.reason, it.cause] for it in tree.left_out]
    sources.check_whole()
    context.diagnostics.add(*_unsent_variables(context.environment, spec.environment))
    place = {config: at for at, config in enumerate(configs)}
    names = [unit_name(config, context.folder) for config in configs]
    pools = _pools_of(names, workers, context.diagnostics.add)
    # Units that wait in a queue cannot be called back when another fails.
    usual = local.DEFAULT_PARALLELISM if settings.fail_fast else limits.DEFAULT_PARALLELISM
    run = Run(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}",
        version=VERSION,
        spec="",
        expiry=time.time() + workers.keep_days * _DAY,
        units=[
            Unit(name, pool, [place[other] for other in tree.needs[config]])
            for config, name, pool in zip(configs, names, pools, strict=True)
        ],
        command=context.command,
        folder=sources.folder.partition("/")[2],
        user=user_of(context.environment),
        state=states.PLANNING if workers.needs_approval else states.RUNNING,
        changes_state=context.command in _CHANGING,
        needs_approval=workers.needs_approval,
        passes_outputs=not tree.is_destroy,
        parallelism=workers.parallelism or usual,
        fail_fast=settings.fail_fast,
        ignore_errors=settings.ignore_errors,
        worker_timeout=workers.worker_timeout,
    )
    return Submission(run, spec, bundle_of(sources.files), _saved_plans(runner, configs))


def _all_needs(units: UnitTree, configs: list[Path]) -> dict[Path, list[Path]]:
    """The run's units and all that they depend on, each with its own dependencies."""
    needs, pending = dict[Path, list[Path]](), list(configs)
    while pending:
        if (config := pending.pop()) not in needs:
            needs[config] = [other for other in units.needs(config) if units.exists(other) and not is_stack(other)]
            pending += needs[config]
    return needs


def _is_read(units: UnitTree, config: Path) -> bool:
    edges = (edge for other in units.dependents.get(config, ()) for edge in units.outline(other).edges)
    return any(edge.config == config and not edge.only_orders for edge in edges)


def _unit_spec(runner: StackRunner, config: Path, needs: Mapping[Path, list[Path]]) -> UnitSpec:
    folder, has_roots = runner.context.folder, is_root(config) or runner.context.with_roots
    # Beside Terragrunt's units, or with planned outputs, a unit is also evaluated that the run's own only leads to.
    is_deep = runner.context.with_roots or runner.settings.planned_outputs
    related = () if not has_roots else reach(needs, needs[config]) if is_deep else needs[config]
    folders = {os.path.relpath(other.parent, folder) for other in (config, *related) if is_root(other)}
    return UnitSpec(
        config=os.path.relpath(config, folder), related=sorted(folders), is_needed_later=config in runner.needed_later
    )


def _spec(runner: StackRunner, workers: WorkersSettings, sources: Sources) -> RunSpec:
    context, settings = runner.context, runner.settings
    environment, typed = context.environment, list(context.arguments)
    if not settings.in_tree and context.command in ("plan", *_CHANGING) and not has_flag(typed, "input"):
        typed = with_flags(typed, ["-input=false"])
    words = CommandWords(typed, environment, context.folder, sources.place, in_two_steps=workers.needs_approval)
    commit, is_clean = checkout_of(context.folder, environment, ())

    def source(text: str) -> str:
        package = origin_of(text, context.folder).package
        return (
            "//".join(filter(None, (sources.place(package), split_source(text)[1])))
            if isinstance(package, Path)
            else text
        )

    return RunSpec(
        sources="",
        folder=sources.folder,
        words=words.words,
        presets=words.presets,
        units=[],
        environment={USER_VARIABLE: user_of(environment), CHECKOUT_VARIABLE: f"{commit or ''} {is_clean}"}
        | environment_to_send(environment, workers.environment),
        context={
            "config_name": context.config_name if settings.in_tree else os.path.basename(context.config_name),
            "features": dict(context.features),
            "with_roots": context.with_roots,
        },
        implied_flags=[flag for flag in context.implied_flags if flag == "-no-color"],
        source=context.source and source(context.source),
        source_map={name: source(text) for name, text in context.source_map.items()},
        settings={name: getattr(settings, name) for name in _SETTINGS},
        role={name: getattr(settings.role, name) for name in _ROLE} if settings.role else None,
        policies=list(map(sources.place, settings.policies.named(context.folder, environment))),
        overridden_policies=sorted(settings.policies.overrides),
        out_dir=str(settings.out_dir) if settings.out_dir else None,
        saves_plans=bool(settings.out_dir),
        saves_json=bool(settings.json_out_dir),
    )


def _saved_plans(runner: StackRunner, configs: list[Path]) -> dict[int, bytes]:
    paths = map(runner.saved_plan, configs if runner.context.arguments[0] == "apply" else ())
    with os_errors_as("Cannot read a saved plan"):
        return {at: path.read_bytes() for at, path in enumerate(paths) if path and path.exists()}


def _pools_of(names: list[str], workers: WorkersSettings, warn: Callable[[Diagnostic], None]) -> list[str]:
    """Each unit's pool. The first pattern that fits decides, and a pool with no pattern takes the rest."""
    rest = next((pool for pattern, pool in reversed(workers.pools) if not pattern), limits.DEFAULT_POOL)
    tests = [(pattern, unit_matcher(pattern), pool) for pattern, pool in workers.pools if pattern]
    for pattern, test, pool in tests:
        if not any(map(test, names)):
            warn(warning("Pool has no unit", f'No unit of this run fits "{pattern}", so it sends none to "{pool}".'))
    return [next((pool for _, test, pool in tests if test(name)), rest) for name in names]


def _unsent_variables(own: Mapping[str, str], sent: Mapping[str, str]) -> Iterator[Diagnostic]:
    if names := sorted(name for name in own if name.startswith("TF_VAR_") and name not in sent):
        detail = f"The workers have their own environment, and do not get {', '.join(names)}."
        yield warning("Variables not sent", f"{detail} To send them, add --env 'TF_VAR_*'.")
