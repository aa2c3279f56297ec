"""Running the units of a tree side by side, each once those before it have succeeded."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from madang._base.diagnostics import DiagnosticError, Severity, failure
from madang._base.records import dataclass, replace
from madang._engine.graph.ordering import inverted, sorted_by_need
from madang._stacks.discovery.generation import generate_stacks
from madang._stacks.discovery.queue import queue_of
from madang._stacks.discovery.selection import UnitSelection
from madang._stacks.run.arguments import is_auto_approved
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.run.runner import StackRunner
from madang._stacks.run.unit_queue import UnitQueue
from madang._stacks.terragrunt.context import is_destroying
from madang._stacks.unit_names import is_root, unit_name

_FOR_ONE_UNIT = ("import", "taint", "untaint", "console", "force-unlock")
_CONFIRMED = ("apply", "destroy", "state")
_ORDERED = ("plan", "apply", "destroy", "refresh")
_ALWAYS_AT_ONCE = 4
_PACE_SECONDS = 0.03
_IDLE_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class TreeRun:
    """The units that a command over a tree is to run."""

    needs: Mapping[Path, Sequence[Path]]  # in the order of the run, each with those that it waits for
    left_out: Sequence[UnitRunResult]
    is_destroy: bool


def run_tree(
    runner: StackRunner, selection: UnitSelection, *, generate: bool = True, validate: bool = True
) -> list[UnitRunResult] | None:
    """Run the command in each selected unit, and give the results in order. None if the user said no."""
    tree = choose_units(runner, selection, generate=generate, validate=validate)
    return run_units(runner, tree) if is_confirmed(runner, tree) else None


def run_units(runner: StackRunner, tree: TreeRun) -> list[UnitRunResult]:
    results = _Schedule(runner, tree.needs).run()
    for result in tree.left_out:
        result.started = result.ended = time.time()
    return [*(results[config] for config in tree.needs), *tree.left_out]


def choose_units(
    runner: StackRunner, selection: UnitSelection, *, generate: bool = True, validate: bool = True
) -> TreeRun:
    context = runner.context
    if context.command in _FOR_ONE_UNIT:
        raise failure("Not for a whole tree", f'"{context.command}" makes sense only in one unit. Leave out --all.')
    if generate:
        # A destroy must still find the units that a stack no longer describes.
        if runner.settings.source_update and not is_destroying(context.arguments):
            _clean_unless_state(runner)
        generate_stacks(runner.reader, selection, validate=validate)
    queue = queue_of(runner.reader, selection, needs_units=True)
    is_destroy = is_destroying(context.arguments) or _has_only_destroy_plans(runner, queue.needs)
    if runner.settings.auto_init and context.command in _ORDERED and any(map(is_root, queue.needs)):
        from madang._stacks.run.root_modules import download_modules

        if download_modules(runner, selection, queue.needs, is_destroy=is_destroy):
            queue = queue_of(runner.reader, selection, needs_units=True)
    needs: Mapping[Path, Collection[Path]] = queue.needs
    left_out = [UnitRunResult(config, UnitStatus.EXCLUDED, reason="exclude block") for config in sorted(queue.excluded)]
    if is_destroy:
        kept = queue.protected
        left_out += [
            UnitRunResult(at, UnitStatus.EXCLUDED, reason="exclude block", cause="prevent_destroy")
            for at in sorted(kept)
        ]
        needs = inverted({config: set(others) - kept for config, others in needs.items() if config not in kept})
    elif context.command == "apply" and not runner.settings.ignore_order:
        runner.needed_later = {other for others in needs.values() for other in others}
    order = sorted_by_need({config: sorted(needs[config]) for config in sorted(needs)})
    waits = {config: [] if runner.settings.ignore_order else sorted(needs[config]) for config in order}
    return TreeRun(waits, left_out, is_destroy)


def is_confirmed(runner: StackRunner, tree: TreeRun) -> bool:
    if not tree.needs or not _needs_approval(runner):
        return True
    names = "".join(f"\n  {unit_name(config, runner.context.folder)}" for config in tree.needs)
    return runner.frontend.confirm(f'"{runner.context.command}" would run in these units:{names}\nGo ahead?')


def _has_only_destroy_plans(runner: StackRunner, configs: Collection[Path]) -> bool:
    """Whether all saved plans are destroys. False also if they are encrypted."""
    if runner.context.command != "apply" or not runner.settings.out_dir:
        return False
    from madang._plans.plan_file import decode_plan

    paths = [path for path in map(runner.saved_plan, configs) if path and path.is_file()]
    with suppress(DiagnosticError, OSError):
        return bool(paths) and all(decode_plan(at.read_bytes(), at.name).options.mode == "destroy" for at in paths)
    return False


def _needs_approval(runner: StackRunner) -> bool:
    """Whether to ask before the run.

    Where nobody can be asked, a command goes ahead only if it changes nothing or carries its own approval.
    """
    context, settings = runner.context, runner.settings
    if context.command not in _CONFIRMED:
        return False
    if settings.may_ask:
        return True
    if context.command == "state":
        return context.arguments[1:2] not in (("list",), ("show",), ("pull",), ("history",), ("diff",))
    has_saved_plans = context.arguments[0] == "apply" and settings.out_dir
    return not (has_saved_plans or is_auto_approved(context.arguments, context.environment))


def _clean_unless_state(runner: StackRunner) -> None:
    """Delete the generated units, which drops those that a stack no longer describes."""
    from madang._stacks.run.stack_clean import clean_stacks

    try:
        clean_stacks(runner.context.folder, force=False)
    except DiagnosticError as problem:
        runner.frontend.report(None, [replace(item, severity=Severity.WARNING) for item in problem.diagnostics])


class _Pace:
    """Tells whether the running units leave the processor idle.

    More units help while those running wait for their services. While they compute, more only fight for the GIL.
    """

    def __init__(self) -> None:
        self._since = time.monotonic(), time.process_time()

    def is_idle(self) -> bool:
        (wall, used), now = self._since, (time.monotonic(), time.process_time())
        if now[0] - wall < _PACE_SECONDS:
            return False
        self._since = now
        return now[1] - used < (now[0] - wall) * _IDLE_SHARE


class _Schedule:
    def __init__(self, runner: StackRunner, needs: Mapping[Path, Collection[Path]]) -> None:
        self._runner = runner
        settings = runner.settings
        self._queue = UnitQueue(needs, ignore_errors=settings.ignore_errors, fail_fast=settings.fail_fast)
        self._ready = self._queue.ready
        self._results: dict[Path, UnitRunResult] = {}

    def run(self) -> dict[Path, UnitRunResult]:
        limit, running = self._runner.settings.parallelism, set[Future[UnitRunResult]]()
        pace, self._runner.has_threads = _Pace(), True
        with ThreadPoolExecutor(limit, "unit") as pool:
            while self._ready or running:
                room = min(limit, max(_ALWAYS_AT_ONCE, len(running) + pace.is_idle()))
                while self._ready and len(running) < room:
                    config = self._ready.popleft()
                    if skipped := self._skipped(config):
                        self._finish(skipped)
                    else:
                        running.add(pool.submit(self._runner.run_unit, config))
                finished, running = wait(running, _PACE_SECONDS if self._ready else None, FIRST_COMPLETED)
                for future in finished:
                    self._finish(future.result())
        return self._results

    def _finish(self, result: UnitRunResult) -> None:
        self._results[result.config] = result
        outcome = result.outcome
        self._queue.finish(
            result.config, has_failed=outcome is UnitStatus.FAILED, is_skipped=outcome is UnitStatus.SKIPPED
        )

    def _skipped(self, config: Path) -> UnitRunResult | None:
        now = time.time()
        if blocker := self._queue.blocker_of(config):
            cause = unit_name(blocker, self._runner.context.folder)
            return UnitRunResult(
                config, UnitStatus.SKIPPED, reason="ancestor error", cause=cause, started=now, ended=now
            )
        if self._runner.cancellation.is_cancelled:
            return UnitRunResult(config, UnitStatus.SKIPPED, cause="interrupted", started=now, ended=now)
        return None
