"""Running one unit of a run to its result, and passing planned outputs on to the others."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from madang._base.diagnostics import diagnostics_of, failure, warning
from madang._base.files import write_atomically
from madang._base.records import replace
from madang._language.values.model import UNKNOWN, Value
from madang._language.values.redaction import Redactor
from madang._operations.cancellation import Cancellation
from madang._plans.model import PresumedInputs
from madang._stacks.discovery.tree import is_stack
from madang._stacks.run.arguments import flags_of_tree, has_flag, with_flags
from madang._stacks.run.error_rules import StepFailed
from madang._stacks.run.evaluation import EvaluatedUnit, UnitEvaluator, outputs_after
from madang._stacks.run.frontend import Frontend, OutputKind
from madang._stacks.run.resources import RunResources
from madang._stacks.run.results import UnitRunResult, UnitStatus
from madang._stacks.run.settings import JSON_FILE, PLAN_FILE, RunSettings
from madang._stacks.run.unit_run import UnitRun
from madang._stacks.terragrunt.context import StackContext
from madang._stacks.terragrunt.model import KnownAfterApply, Unit
from madang._stacks.unit_names import is_root, place_of, unit_name

if TYPE_CHECKING:
    from madang._stacks.run.handover import Handover
    from madang._stacks.run.remote_states import RemoteStates
    from madang._stacks.run.root_run import RootRun


_Act: TypeAlias = Callable[["UnitRun | RootRun", UnitRunResult], None]


class StackRunner(RunResources):
    def __init__(
        self, context: StackContext, settings: RunSettings, frontend: Frontend, cancellation: Cancellation
    ) -> None:
        if settings.in_tree:
            implied = (*context.implied_flags, *flags_of_tree(context.arguments, settings.auto_approve))
            context = replace(context, implied_flags=implied)
        super().__init__(context, settings, frontend, cancellation, self._as_output)
        self.has_threads = False  # whether units have been handed to other threads
        self._planned: dict[Path, Value | None] = {}
        self._may_apply_saved_plan = context.command == "apply" and bool(
            settings.out_dir or any(not word.startswith("-") for word in context.arguments[1:])
        )

    def saved_plan(self, config: Path) -> Path | None:
        """The place of a unit's plan under --out-dir."""
        out_dir = self.settings.out_dir
        return out_dir / unit_name(config, self.context.folder) / PLAN_FILE if out_dir else None

    def run_unit(self, config: Path) -> UnitRunResult:
        return self._attempt(config, self._run_command)

    def run_in_unit(self, config: Path, words: Sequence[str]) -> UnitRunResult:
        """Run another command in a unit that is evaluated as for the run's own."""
        return self._attempt(config, lambda work, _: work.run(words))

    def handover_of(self, config: Path) -> Handover:
        """What the units after this one know of it by now."""
        return self.outputs.handover_of(config, self._planned.get(self.outputs.key_of(config)))

    def take_over(self, config: Path, handover: Handover) -> None:
        """Learn of a unit that another process has run."""
        self.outputs.take_over(config, handover)
        if handover.after is not None:
            self._planned[self.outputs.key_of(config)] = handover.after

    def execute(self, config: Path, words: Sequence[str], *, in_copy: bool) -> UnitRunResult:
        def act(work: UnitRun | RootRun, _: UnitRunResult) -> None:
            assert isinstance(work, UnitRun)
            work.execute(words, in_copy=in_copy)

        return self._attempt(config, act)

    def _attempt(self, config: Path, act: _Act, *, is_dependency: bool = False) -> UnitRunResult:
        result = UnitRunResult(config, started=time.time())
        try:
            if is_root(config):
                self._run_root(config, result, act)
            else:
                self._run(config, result, act, is_dependency)
        except Exception as problem:
            if isinstance(problem, KnownAfterApply) and self.is_planning:
                self._defer(result, problem)
            else:
                self._fail(result, problem)
        result.ended = time.time()
        return result

    def _run(self, config: Path, result: UnitRunResult, act: _Act, is_dependency: bool) -> None:
        wants_plans = self.settings.planned_outputs and self.is_planning
        evaluator = UnitEvaluator(self.reader, self.outputs, self._planned_outputs, config, wants_plans)
        evaluated = evaluator.evaluate()
        unit = evaluated.unit
        if self._may_apply_saved_plan:
            evaluated = replace(evaluated, from_outputs=evaluator.inputs_from_outputs(unit))
        if self.context.with_roots:
            evaluated = replace(evaluated, remote_states=self._remote_states(config, evaluated.redactor).known)
        self.frontend.report(unit.folder, evaluated.warnings)
        # The queue has left out all others, but could not tell a condition that rests on outputs.
        is_queued = self.settings.in_tree and not is_dependency
        if unit.exclude and (unit.exclude.no_run or is_queued) and unit.exclude.covers(self.context.command):
            self.frontend.show(unit.folder, "Not run, because of its exclude block.", OutputKind.NOTE)
            result.outcome, result.reason = UnitStatus.EXCLUDED, "exclude block"
            return
        result.inputs, result.own_inputs = unit.inputs.keys(), unit.own_inputs
        with self.outputs.lock_of(config):
            try:
                work = UnitRun(self, evaluated, result, is_dependency=is_dependency)
                work.prepare()
                act(work, result)
            finally:
                self.outputs.learn(config, None)
        # Variables such as TF_WORKSPACE may give plan another state than output.
        has_one_state = not any(extra.environment for extra in unit.terraform.extra_arguments)
        self._pass_on(result, is_stored_state=has_one_state or evaluated.presumed != PresumedInputs())

    def _run_root(self, config: Path, result: UnitRunResult, act: _Act) -> None:
        from madang._stacks.roots.repository_roots import roots_of
        from madang._stacks.run.root_run import RootRun

        remote = self._remote_states(config, self.context.redactor.for_unit())
        with self.outputs.lock_of(config):
            try:
                act(RootRun(self, roots_of(self.reader).all[config], result, remote), result)
            finally:
                self.outputs.learn(config, None)
            self._pass_on(result, is_stored_state=True)

    def _remote_states(self, config: Path, redactor: Redactor) -> RemoteStates:
        from madang._stacks.run.remote_states import remote_states_of

        found = remote_states_of(
            self, config, self._planned_outputs, redactor, is_saved_apply=self._may_apply_saved_plan
        )
        self.frontend.report(place_of(config), found.warnings)
        return found

    def _pass_on(self, result: UnitRunResult, *, is_stored_state: bool) -> None:
        """Keep the outputs of a unit's plan for the units after it."""
        if self.is_planning and result.planned and not result.planned.plan.errored:
            plan = result.planned.plan
            self._planned[self.outputs.key_of(result.config)] = outputs_after(plan)
            self.outputs.learn_plan(result.config, plan)
            if is_stored_state:
                self.outputs.learn(result.config, plan.previous.state.outputs)
            if plan.round.deferred:
                result.outcome = UnitStatus.DEFERRED

    def _run_command(self, work: UnitRun | RootRun, result: UnitRunResult) -> None:
        words, settings, command = list(self.context.arguments), self.settings, self.context.arguments[0]
        name = unit_name(result.config, self.context.folder)
        saved = self.saved_plan(result.config)
        if settings.json_out_dir and command in ("plan", "show"):
            saved = saved or work.scratch_folder / PLAN_FILE
        if saved and command == "plan" and not has_flag(words, "out"):
            saved.parent.mkdir(parents=True, exist_ok=True)
            # If this plan fails, an older one must not pass for it.
            saved.unlink(missing_ok=True)
            words.append(f"-out={saved}")
        elif saved and command in ("apply", "show"):
            words.append(str(saved))
        elif saved and command == "destroy" and saved.exists():
            detail = f'It could destroy more than {saved} says. To apply the saved plans, run "apply -destroy".'
            raise failure("destroy takes no saved plan", detail)
        if settings.in_tree and command in ("apply", "destroy") and settings.auto_approve:
            words = with_flags(words, ["-auto-approve", "-input=false"])
        elif settings.in_tree and command in ("init", "plan", "refresh"):
            words = with_flags(words, ["-input=false"])
        work.run(words)
        if settings.json_out_dir and saved and command in ("plan", "show") and saved.exists():
            pieces: list[str] = []
            work.run(["show", "-json", str(saved)], pieces.append)
            (settings.json_out_dir / name).mkdir(parents=True, exist_ok=True)
            write_atomically(settings.json_out_dir / name / JSON_FILE, "".join(pieces).encode())

    def _as_output(self, unit: Unit, read: Callable[[], None]) -> None:
        work = UnitRun(self, EvaluatedUnit(unit), UnitRunResult(unit.config), is_dependency=True)
        work.prepare()
        work.in_place_of("output", read)

    def _planned_outputs(self, config: Path) -> Value | None:
        if self.settings.in_tree and self.context.command == "show":
            return UNKNOWN  # A saved plan has its own variables.
        config, key = self.outputs.unit_at(config), self.outputs.key_of(config)
        if (
            self.settings.planned_outputs
            and self.settings.plans_other_units
            and self.is_planning
            and not is_stack(config)
        ):
            # Another unit's thread may be planning it just now.
            with self.outputs.lock_of(config):
                if key not in self._planned:
                    self._plan_unseen(config)
        return self._planned.get(key)

    def _plan_unseen(self, config: Path) -> None:
        """Plan a dependency that is not part of the run, to learn its outputs."""
        self._planned[self.outputs.key_of(config)] = None
        self.frontend.show(place_of(config), "Planning, only to learn its outputs.", OutputKind.NOTE)
        result = self._attempt(
            config, lambda work, _: work.run(["plan", "-input=false"], lambda _: None), is_dependency=True
        )
        if result.outcome is UnitStatus.FAILED:
            del self._planned[self.outputs.key_of(config)]
            raise failure("Dependency could not be planned", f"--planned-outputs needs a plan of {config.parent}.")

    def _defer(self, result: UnitRunResult, problem: KnownAfterApply) -> None:
        result.outcome, result.status = UnitStatus.DEFERRED, 2 * has_flag(self.context.arguments, "detailed-exitcode")
        self._planned[self.outputs.key_of(result.config)] = UNKNOWN
        self.outputs.learn(result.config, {})
        if saved := self.saved_plan(result.config):
            saved.unlink(missing_ok=True)
        found = [warning("Unit deferred", item.detail or item.summary, item.subject) for item in problem.diagnostics]
        self.frontend.report(place_of(result.config), found)

    def _fail(self, result: UnitRunResult, problem: Exception) -> None:
        result.errors = [item for item in diagnostics_of(problem) if item.is_error]
        result.outcome, result.reason = UnitStatus.FAILED, "run error"
        result.status = problem.status if isinstance(problem, StepFailed) else 1
        result.cause = (
            self.context.redactor.text(result.errors[0].summary) if result.errors else f"exit status {result.status}"
        )
        if not isinstance(problem, StepFailed):
            self.frontend.report(place_of(result.config), diagnostics_of(problem))
